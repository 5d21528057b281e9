"""From a group's rewards to what it teaches. Pure functions."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from physics_r1.config import Recipe
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.groups import Group
from physics_r1.training.objective.functions import Function


def unscaled(rewards: NDArray[np.float64]) -> NDArray[np.float64]:
    return rewards - rewards.mean()


def scaled(rewards: NDArray[np.float64]) -> NDArray[np.float64]:
    return unscaled(rewards) / (rewards.std(ddof=1) + 1e-4)


ADVANTAGES: dict[str, Callable[..., Any]] = {"scaled": scaled, "unscaled": unscaled}


def overlong_share(length: int, limit: int, buffer: int) -> float:
    """0 up to the last `buffer` tokens of the limit, then rising linearly to 1."""
    return min(1.0, max(0.0, (length - (limit - buffer)) / buffer))


def shaped_rewards(group: Group, recipe: Recipe) -> NDArray[np.float64]:
    """[rollout]: the reward less the overlong penalty."""
    limit, buffer, penalty = recipe.rollout.max_tokens, recipe.rollout.buffer, recipe.algorithm.overlong_penalty
    return np.array(
        [row.score.reward - penalty * overlong_share(len(row.ids), limit, buffer) for row in group.rollouts]
    )


def group_advantages(group: Group, recipe: Recipe) -> NDArray[np.float64]:
    """[rollout]: shaped rewards, compared within the group. An ungraded rollout gets 0 and moves no other."""
    graded = np.array([rollout.graded for rollout in group.rollouts])
    rewards = shaped_rewards(group, recipe)[graded]
    if recipe.algorithm.shuffle_rewards:
        rewards = np.random.default_rng(derive_seed(recipe.seed, group.problem_id, group.version)).permutation(rewards)
    advantages = np.zeros(len(graded))
    if len(rewards) > 1:
        rows = [(row.correct, len(row.ids), row.truncated) for row in group.rollouts if row.graded]
        correct, lengths, truncated = map(np.array, zip(*rows, strict=True))
        inputs = {"rewards": rewards, "correct": correct, "lengths": lengths, "truncated": truncated}
        advantages[graded] = advantages_by(Function.of(recipe.algorithm, "advantage", ADVANTAGES), inputs)
    return advantages


def advantages_by(function: Function, inputs: Mapping[str, NDArray[Any]]) -> NDArray[np.float64]:
    """Each input is [rollout], and so is the result."""
    rewards = inputs["rewards"].tolist()
    result = function(inputs)
    with suppress(TypeError, ValueError):
        advantages = np.asarray(result, np.float64)
        if advantages.shape == (len(rewards),) and np.isfinite(advantages).all():
            return advantages
    raise function.fault(f"returned {result!r} for the rewards {rewards}. Return one finite number for each.")


def is_informative(group: Group, rule: str) -> bool:
    """Dynamic sampling's filter. It never sees the overlong penalty, which makes an all-wrong group look mixed."""
    graded = [rollout for rollout in group.rollouts if rollout.graded]
    if rule == "none":
        return True
    if rule == "reward":
        return len({rollout.score.reward for rollout in graded}) > 1
    # Where the reward pays for parts, a group teaches something even if nobody has them all.
    return len({(rollout.correct, rollout.score.terms.get("parts")) for rollout in graded}) > 1
