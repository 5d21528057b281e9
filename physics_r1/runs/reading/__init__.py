"""Reads a run's stored rollouts: an index to query, a text search, and the lists of what to read first.

Start with `index.py`. `report` and `view` both build on it, and nothing here writes a file.
"""
