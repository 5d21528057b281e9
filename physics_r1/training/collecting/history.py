"""What a problem's earlier groups say about its next one: whether it gets its turn, and whether a probe goes on."""

from collections.abc import Iterable, Mapping, Sequence
from math import prod

from data_gen.problem import Problem
from physics_r1.training.groups import Group

History = Mapping[str, Sequence[float]]
"""Right and wrong rollouts by problem id. Older ones count for less, as the model has changed since."""

_KEPT = 0.5  # The weight of a problem's counts so far, when a new group of it comes.
_PRIOR = 0.3  # Of a beta distribution, on both sides: most problems are nearly always right, or nearly always wrong.


def remember(history: History, groups: Iterable[tuple[Problem, Group]]) -> History:
    known = dict(history)
    for problem, group in groups:
        right, wrong = _counts(known, problem)
        verdicts = [rollout.correct for rollout in group.rollouts if rollout.graded]
        known[problem.id] = _KEPT * right + verdicts.count(True), _KEPT * wrong + verdicts.count(False)
    return known


def chance_of_turn(history: History, problem: Problem, group_size: int) -> float:
    """1 for a problem as promising as an unknown one. For others it falls quickly with the chance of a mixed group."""
    right, wrong = _counts(history, problem)
    promise = _chance_of_mixed(right, wrong, group_size) / _chance_of_mixed(0, 0, group_size)
    return min(1.0, promise) ** 3


def chance_of_dissent(history: History, problem: Problem, correct: bool, agreeing: int, more: int) -> float:
    """That one of `more` rollouts has the other verdict, after so many have all been `correct`, or all not."""
    same, other = _counts(history, problem)[:: 1 if correct else -1]
    return 1 - _chance_of_run(same + agreeing, other, more)


def _chance_of_mixed(right: float, wrong: float, size: int) -> float:
    return 1 - _chance_of_run(right, wrong, size) - _chance_of_run(wrong, right, size)


def _chance_of_run(same: float, other: float, size: int) -> float:
    return prod((same + _PRIOR + drawn) / (same + other + 2 * _PRIOR + drawn) for drawn in range(size))


def _counts(history: History, problem: Problem) -> Sequence[float]:
    """Until the run has sampled a problem, the counts that `curriculum` left in its record stand in."""
    if problem.id in history:
        return history[problem.id]
    passes, rollouts = problem.metadata.get("pass_count"), problem.metadata.get("rollouts")
    if isinstance(passes, int) and isinstance(rollouts, int) and 0 <= passes <= rollouts < 2**31:
        return passes, rollouts - passes
    return 0, 0
