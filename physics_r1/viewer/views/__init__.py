"""Each function here answers one path of `app.py`, most of them with a template of the same name."""
