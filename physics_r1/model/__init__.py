"""Loads a model, and turns a problem into what it reads: chat turns, token ids and pixels.

Start with `prompts.py`. Training, the curriculum and evals all build their prompts there.
`families/` says what is special about each kind of model. It and `architecture.py` import no torch.
"""
