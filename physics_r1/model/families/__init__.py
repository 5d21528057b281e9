"""What is special about each family of models. Imports no ML library.

A family is one file here with a `FAMILY`, which is found by itself. Start with `family.py`.
"""

from dataclasses import replace
from functools import cache
from importlib import import_module
from pkgutil import iter_modules

from physics_r1.model.families.family import Config, Family, text_config

UNKNOWN = Family("an unknown family", (), packs=False)


@cache
def families() -> tuple[Family, ...]:
    modules = (import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__))
    return tuple(module.FAMILY for module in modules if hasattr(module, "FAMILY"))


def family_of(config: Config) -> Family:
    """From a config.json. An unknown vision tower on a known language model, as in LLaVA, counts as the latter."""
    known = {kind: family for family in families() for kind in family.model_types}
    if family := known.get(config.get("model_type", "")):
        return family
    if family := known.get(text_config(config).get("model_type", "")):
        return replace(family, keeps_figures=False)
    return UNKNOWN
