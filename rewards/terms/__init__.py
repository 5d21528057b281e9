"""The shipped terms that a reward adds up. Start with `term.py`."""
