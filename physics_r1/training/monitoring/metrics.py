"""What is logged about rollouts and time."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from statistics import fmean
from typing import Any

from physics_r1.config import Recipe
from physics_r1.training.groups import Group
from physics_r1.training.objective.advantages import is_informative, shaped_rewards
from rewards import Status


class Stopwatch:
    def __init__(self) -> None:
        self.watch: Callable[[str], AbstractContextManager[Any]] = nullcontext
        """Entered around each phase, with its name."""
        self._seconds: dict[str, float] = defaultdict(float)
        self._start = time.perf_counter()
        self.phase: str | None = None
        """The one that is running, or that failed."""

    @contextmanager
    def __call__(self, phase: str) -> Iterator[None]:
        start, self.phase = time.perf_counter(), phase
        with self.watch(phase):
            yield
        self.phase = None
        self._seconds[phase] += time.perf_counter() - start

    def move(self, seconds: float, phase: str, to: str) -> None:
        """Count some of a phase's seconds under another name."""
        seconds = min(seconds, self._seconds[phase])
        self._seconds[phase] -= seconds
        self._seconds[to] += seconds

    def lap(self) -> dict[str, float]:
        """The seconds since the last lap, in all and by phase."""
        now = time.perf_counter()
        seconds = {"seconds": now - self._start} | {f"seconds_{phase}": spent for phase, spent in self._seconds.items()}
        self._seconds.clear()
        self._start = now
        return {name: round(spent, 3) for name, spent in seconds.items()}


def rollout_metrics(groups: list[Group], recipe: Recipe) -> dict[str, Any]:
    """Of groups as they were sampled, before the filter. Rollouts that the grader failed on are only counted.

    With probing, means over rollouts are of the probes. Mixed groups have more rollouts, and would weigh more.
    """
    fair = slice(recipe.rollout.probe or None)
    rollouts = [rollout for group in groups for rollout in group.rollouts[fair]]
    graded = [rollout for rollout in rollouts if rollout.graded]
    verdicts = [{rollout.correct for rollout in group.rollouts if rollout.graded} for group in groups]
    shaped = [
        reward
        for group in groups
        for reward, rollout in zip(shaped_rewards(group, recipe)[fair], group.rollouts[fair], strict=True)
        if rollout.graded
    ]
    terms = dict.fromkeys(name for rollout in graded for name in rollout.score.terms)
    columns: dict[str, list[Any]] = {
        "accuracy": [rollout.correct for rollout in graded],
        "reward": [rollout.score.reward for rollout in graded],
        **{f"reward/{name}": [row.score.terms[name] for row in graded if name in row.score.terms] for name in terms},
        "shaped_reward": shaped,
        "no_answer_share": [rollout.score.verdict.status is Status.NO_ANSWER for rollout in graded],
        "kept_share": [is_informative(group, recipe.algorithm.filter) for group in groups],
        "all_right_share": [found == {True} for found in verdicts],
        "all_wrong_share": [found == {False} for found in verdicts],
        "truncated_group_share": [any(rollout.truncated for rollout in group.rollouts) for group in groups],
        "truncated_share": [rollout.truncated for rollout in rollouts],
        "length": [len(rollout.ids) for rollout in rollouts],
    }
    if recipe.rollout.probe:
        columns["probed_out_share"] = [len(group.rollouts) < recipe.rollout.group_size for group in groups]
    if recipe.rollout.thinking_budget:
        columns["budget_share"] = [not rollout.drawn.all() for rollout in rollouts]
    means = {name: fmean(values) if values else None for name, values in columns.items()}
    failed = [rollout.score.verdict for group in groups for rollout in group.rollouts if not rollout.graded]
    return means | {"grader_errors": len(failed), "judge_failures": sum(each.judge_failed for each in failed)}
