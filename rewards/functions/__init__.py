"""A user's functions as reward terms. Start with `function.py`.

`importing.py` finds a function, and `conventions.py` gives it the arguments that it was written for.
"""
