"""Fills a batch with graded groups of rollouts. Start with `window.py`, which is DAPO's dynamic sampling."""
