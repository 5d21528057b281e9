"""The vocabulary of the loop: a rollout, and a group of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from physics_r1.rollouts.tasks import Task
from physics_r1.sampling.protocol import FORCED
from rewards import Score, Status


@dataclass(frozen=True, eq=False)
class Rollout:
    """One sampled and graded response."""

    ids: NDArray[np.int32]
    sampler_log_probs: NDArray[np.float32]
    truncated: bool
    score: Score
    versions: NDArray[np.int32]
    """For each token, how many steps the policy that drew it had taken. `FORCED` for one that was not drawn."""

    @property
    def correct(self) -> bool:
        return self.score.verdict.correct

    @property
    def graded(self) -> bool:
        """False where the grader failed, which says nothing about the response."""
        return self.score.verdict.status not in (Status.TIMEOUT, Status.UNGRADABLE)

    @property
    def drawn(self) -> NDArray[np.bool_]:
        """For each token, whether the policy chose it. The others closed its thinking at the budget."""
        return np.not_equal(self.versions, FORCED)


@dataclass(frozen=True, eq=False)
class Group:
    """The rollouts of one problem. Ranks exchange these; each builds the prompt and its pixels for itself."""

    problem_id: str
    prompt_tokens: int
    version: int
    """How many steps the policy had taken when its first rollout began."""
    rollouts: list[Rollout]

    @classmethod
    def of(cls, task: Task) -> Self:
        """The task's responses that have a score."""
        scored = ((task.completions[number], task.scores[number]) for number in sorted(task.scores))
        rollouts = [Rollout(row.ids, row.log_probs, row.truncated, score, row.versions) for row, score in scored]
        return cls(task.problem.id, task.prompt_tokens, task.since or 0, rollouts)
