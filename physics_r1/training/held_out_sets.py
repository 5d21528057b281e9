"""The validation problems and the named sets as one pool, and the figures that their scores give."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from data_gen.problem import Problem
from physics_r1.model.prompts import PromptBuilder
from physics_r1.training.problems import Pool, Pools
from rewards import Verdict

_MOST_VALUES = 32
"""A file may give each problem a source of its own, and a tracker draws a chart for each key."""


class HeldOutSets:
    """They are sampled in one round, so that no engine waits for the last response of a set."""

    def __init__(self, pools: Pools, builder: PromptBuilder) -> None:
        sets: dict[str | None, Sequence[Problem]] = {None: list(pools.validation.problems.values())}
        self._origins = {
            self.id_of(name, problem.id): (name, problem)
            for name, problems in (sets | pools.validation_sets).items()
            for problem in problems
        }
        self.pool = Pool([each.model_copy(update={"id": key}) for key, (_, each) in self._origins.items()], builder)

    @staticmethod
    def id_of(name: str | None, problem_id: str) -> str:
        """In the pool, as two sets may number their problems alike."""
        return f"{problem_id} of data.validation_sets.{name}" if name else problem_id

    def row_keys(self, key: str) -> dict[str, str]:
        """What names a problem of the pool in the run's rollouts."""
        name, problem = self._origins[key]
        return {"id": problem.id} | ({"set": name} if name else {})

    def figures(self, responses: Iterable[tuple[str, Verdict, bool]]) -> dict[str, Any]:
        """From each response's id in the pool, its verdict and whether it was cut off. Bare keys are the main set's."""
        by_set: dict[str | None, list[tuple[Problem, Verdict, bool]]] = defaultdict(list)
        for key, verdict, truncated in responses:
            name, problem = self._origins[key]
            by_set[name].append((problem, verdict, truncated))
        main = by_set[None]
        figures: dict[str, Any] = {
            "problems": len({problem.id for problem, _, _ in main}),
            "truncated_share": fmean(truncated for _, _, truncated in main),
            "grader_errors": sum(not verdict.graded for own in by_set.values() for _, verdict, _ in own),
        }
        accuracies = {}
        for name, own in by_set.items():
            accuracies[f"set/{name}" if name else "accuracy"] = fmean(verdict.correct for _, verdict, _ in own)
            for field in "source", "topic":
                shares = _by_value((getattr(problem, field), verdict.correct) for problem, verdict, _ in own)
                prefix = f"set/{name}/{field}" if name else field
                accuracies |= {f"{prefix}/{value}": share for value, share in shares.items()}
        return {"accuracy": accuracies["accuracy"]} | figures | accuracies


def _by_value(outcomes: Iterable[tuple[str | None, bool]]) -> dict[str, float]:
    """The accuracy for each of the commonest values."""
    found = defaultdict(list)
    for value, correct in outcomes:
        if value:
            found[value].append(correct)
    commonest = sorted(found, key=lambda value: (-len(found[value]), value))[:_MOST_VALUES]
    return {value: fmean(found[value]) for value in sorted(commonest)}
