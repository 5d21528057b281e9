"""`physics-r1 pool`: build a training pool from a recipe."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

_Until = StrEnum("_Until", ["import", "decisions", "gradable", "deduplicate", "audit", "curriculum"])


def pool(
    recipe: Annotated[
        str,
        typer.Argument(help="quickstart-pool, physr1corp, physr1corp-generated, physcorp-rebuild, or a YAML file."),
    ],
    overrides: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as output_dir=my-pool curriculum=null.")
    ] = None,
    until: Annotated[
        _Until | None, typer.Option(help="Stop after this stage, to run the rest on another node.")
    ] = None,
) -> None:
    """Build a training pool: import, clean, audit, filter, mix and split.

    Finished stages are cached, so the same command continues.
    """
    from physics_r1.config.pool import load_pool_recipe

    resolved = load_pool_recipe(recipe, overrides or ())
    from physics_r1.pool.building import build_pool
    from physics_r1.pool.plan import Plan

    build_pool(Plan(resolved), until, partial(print, flush=True))
