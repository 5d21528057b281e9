"""The things that can be viewed, one kind a file. Start with `subject.py`."""
