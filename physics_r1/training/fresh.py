"""Starts a run's source of fresh problems, and keeps them apart from what is held out."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.config import Recipe
from physics_r1.model.prompts import PromptBuilder
from physics_r1.problems.benchmarks import load_benchmark
from physics_r1.problems.supply import Draw, Supply
from physics_r1.training.levels import Fresh, Levels, standing_of


@contextmanager
def open_fresh(
    recipe: Recipe, builder: PromptBuilder, validation: Iterable[Problem], figures: Path, levels: Levels
) -> Iterator[Fresh]:
    """Raises `InputError` unless the model can be asked a problem of each family."""
    settings = recipe.fresh if builder.sees_images else recipe.fresh.model_copy(update={"figures": 0.0})
    with closing(Supply(settings, recipe.seed, figures, _held_out(recipe, validation))) as supply:
        for family in settings.names:
            problem = supply.problem(Draw(family, standing_of(levels, family, settings).level, 0))
            try:
                builder.build(problem, recipe.rollout.max_tokens)
            except InputError as error:
                raise InputError(f"A fresh {family} problem cannot be asked: {error}.") from None
        fresh = Fresh(recipe, supply)
        fresh.look_ahead(levels, ())
        supply.waited = 0.0
        yield fresh


def fresh_summary(recipe: Recipe) -> str:
    settings = recipe.fresh
    return f"{settings.share:.0%} of the problems are generated fresh, from: {', '.join(settings.names)}."


def _held_out(recipe: Recipe, validation: Iterable[Problem]) -> Callable[[Problem], bool]:
    """A benchmark keeps its whole structures. Validation problems may have relatives, as they may in a pool."""
    from data_gen.ipg.record import whole_statement  # It loads the generator, which other runs do not need.

    benchmarks = [problem for name in recipe.data.benchmarks for problem in load_benchmark(name).problems]
    structures = {str(problem.metadata.get("structure")) for problem in benchmarks if not recipe.data.allow_leaks}
    statements = set(map(whole_statement, [*benchmarks, *validation]))
    return lambda problem: problem.metadata["structure"] in structures or whole_statement(problem) in statements
