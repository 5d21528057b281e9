"""Families of problems whose structure is drawn at random. Each module here is one, and names its class `FAMILY`."""

import pkgutil
from importlib import import_module
from typing import TYPE_CHECKING

from data_gen.errors import InputError

if TYPE_CHECKING:
    from data_gen.ipg.modelling.setup import Setup

NAMES = tuple(sorted(module.name for module in pkgutil.iter_modules(__path__)))
LEVELS = range(1, 6)


def family(name: str) -> type["Setup"]:
    return import_module(f"{__name__}.{name}").FAMILY


def families_named(names: list[str]) -> tuple[str, ...]:
    """Each may be `all`, or several with commas between them."""
    wanted = {name.strip().lower() for each in names for name in each.split(",")}
    if unknown := sorted(wanted - {"all", *NAMES}):
        raise InputError(f"There is no family '{unknown[0]}'. Choose all, or from: {', '.join(NAMES)}.")
    return tuple(name for name in NAMES if wanted & {"all", name})
