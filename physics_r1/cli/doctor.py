"""`physics-r1 doctor`: find what would stop a run."""

from functools import partial
from typing import Annotated

import typer

from data_gen.errors import InputError
from physics_r1.cli.submit import CLUSTER_HELP
from physics_r1.cli.train import OverridesArgument, RecipeArgument


def doctor(
    recipe: RecipeArgument,
    overrides: OverridesArgument = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="FILE", help=f"Check for its GPUs, not this machine's. {CLUSTER_HELP}")
    ] = None,
) -> None:
    """Check packages, GPUs, memory, batch sizes, data and disk space for a run."""
    from physics_r1.config import load_recipe
    from physics_r1.config.cluster import example_for, load_cluster
    from physics_r1.config.pool import is_pool_recipe
    from physics_r1.launch.checks.findings import report

    if is_pool_recipe(recipe):
        raise InputError(f"{recipe} is a pool recipe. Check it with `physics-r1 submit pool {recipe} --dry-run`.")
    resolved, nodes = load_recipe(recipe, overrides or ()), None if cluster is None else load_cluster(cluster)
    from physics_r1.launch.checks.doctor import examine

    findings = examine(resolved, nodes, load_cluster(example_for(recipe, resolved)))
    report(findings, partial(print, flush=True), "This run would not get through.")
    print("Found nothing that would stop this run.")
