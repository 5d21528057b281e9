"""Reads `finished` evals, gathers them into sets of `seeds`, and sets those side by side.

Two sets are `paired`, and many make a `table`. `spread.py` is the mathematics of their intervals.
"""
