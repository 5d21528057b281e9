"""Sampling with vLLM. Start with `colocated.py` for an engine on the training GPUs, or `server.py` for servers.

Two files run inside vLLM: `intake.py` in each of its workers, and `routes.py` in a server's web process.
"""
