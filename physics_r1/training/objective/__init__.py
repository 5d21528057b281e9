"""The mathematics of a step, as pure functions: `advantages.py`, then `batching.py`, then `losses.py`.

`functions.py` calls the advantage and the loss that a recipe names, be they ours or the user's.
"""
