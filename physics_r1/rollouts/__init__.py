"""Asks a model N times. Training, validation, evals and the curriculum all sample through `driver.py`.

For a finished model, start with `model_spec.py`, which says what `--model` names, then `local.py` or `hosted.py`.
"""
