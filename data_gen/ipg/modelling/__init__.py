"""What a family is written with. Start at `setup.py`."""
