"""Turns a family's draws into problems. `pose.py` makes one, `stream.py` many, and `verifier.py` checks a record."""
