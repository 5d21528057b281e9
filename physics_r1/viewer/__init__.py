"""`physics-r1 view`: a local web app over a run, a study, an eval, a pool, an audit or a problem file.

Start with `app.py`, which lists the pages. `subjects/` read each kind of folder, and `views/` make pages of them.
Nothing here imports an ML library, and the only file that it writes is the decisions file.
"""
