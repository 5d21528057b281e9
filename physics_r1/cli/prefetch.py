"""`physics-r1 prefetch`: cache what a recipe needs, for nodes without internet."""

from itertools import chain
from typing import Annotated

import typer

from physics_r1.cli.train import OverridesArgument, RecipeArgument


def prefetch(
    recipe: RecipeArgument,
    overrides: OverridesArgument = None,
    evals: Annotated[
        list[str] | None,
        typer.Option("--eval", metavar="BENCHMARK", help="Fetch this benchmark too. Give it for each."),
    ] = None,
) -> None:
    """Download a recipe's models, datasets and benchmarks. It takes pool recipes too."""
    from physics_r1.config import load_recipe
    from physics_r1.config.pool import is_pool_recipe, load_pool_recipe
    from physics_r1.launch.checks import sources
    from physics_r1.launch.checks.findings import report
    from physics_r1.problems.benchmarks import fetch_benchmark
    from physics_r1.runs.source import with_source

    if is_pool_recipe(recipe):
        from physics_r1.launch.slurm.data_jobs import prefetch_pool

        needs = prefetch_pool(load_pool_recipe(recipe, overrides or ()))
    else:
        needs = sources.prefetch(with_source(load_recipe(recipe, overrides or ()))[0])
    findings = chain(needs, sources.prefetch_each("benchmark", evals or (), fetch_benchmark))
    report(findings, print, "Not everything was fetched.")
