"""Queues studies, runs, evals and data jobs on Slurm, and says where they stand. Start with `planning.py`."""
