"""The Infinite Problem Generator: physics problems whose answers are computed, and then checked.

`composer` and `agents` each make a `record.Draft` from the `formulas`, and one `verifier` judges both.
The `families` are written with `modelling`, and `posing` makes their problems and checks them.
"""
