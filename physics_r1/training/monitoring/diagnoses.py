"""Why a run cannot go on, and what to change: a sampler that is off the policy, empty batches, or no memory."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import torch

from physics_r1.config import Recipe
from physics_r1.runtime.errors import RunError
from physics_r1.training.groups import Group
from physics_r1.training.monitoring.metrics import Stopwatch, rollout_metrics
from physics_r1.training.objective.advantages import is_informative


class _Expected(NamedTuple):
    noise: float
    """Rounding alone gives a gap of up to about this, so a rise that stays below it is no jump."""
    jump: float
    """Times the run's median."""
    limit: float


# FP8 rounds several times as coarsely, but as steadily. Five times its usual gap would let stale weights through.
_EXPECTED = {"model": _Expected(0.02, 5.0, 0.25), "fp8": _Expected(0.1, 2.0, 0.4)}


def gap_fault(gap: float, earlier: Sequence[float], limit: float | None, precision: str = "model") -> str | None:
    """Why this batch's sampler-trainer log-probability gap cannot be put down to rounding, or None."""
    expected = _EXPECTED[precision]
    limit = limit or expected.limit
    usual = statistics.median(earlier) if earlier else None
    if not gap <= limit:
        found = f"{gap:.3g}, above sampler.max_gap ({limit:g})"
    # A user who raises the limit to 1 or more has chosen to go on regardless.
    elif usual is not None and limit < 1 and gap > max(expected.noise, expected.jump * usual):
        found = f"{gap:.3g}, up from {usual:.3g}"
    else:
        return None
    coarse = "FP8 may also be too coarse for this model: set sampler.precision=model. " if precision == "fp8" else ""
    return (
        f"The sampler's log-probabilities differ from the trainer's by {found}. The batch was not trained on. "
        f"The sampler may hold stale weights, or read the prompt differently. {coarse}Run the same command to start it "
        "afresh; to go on regardless, set sampler.max_gap=1 or more."
    )


def stall_message(groups: list[Group], recipe: Recipe) -> str:
    """Why batches came out empty, and what to change."""
    shares = rollout_metrics(groups, recipe)
    advice = []
    if shares["judge_failures"]:
        advice.append(
            f"The judge failed on {shares['judge_failures']} responses: their `reason` in rollouts/ says why."
        )
    elif shares["grader_errors"]:
        advice.append(f"The grader failed on {shares['grader_errors']} responses: raise grading.timeout_seconds.")
    if shares["truncated_share"] > 0.5:
        advice.append("Most responses were cut off: raise rollout.max_tokens.")
    elif (shares["no_answer_share"] or 0) > 0.5:
        advice.append("Most responses marked no final answer: check prompt.instruction, or add prompt.examples.")
    if shares["all_right_share"] > 0.5:
        advice.append("The model solves these problems already: use harder ones.")
    elif shares["all_wrong_share"] > 0.5:
        advice.append("The problems are too hard: use easier ones, a stronger model or a larger rollout.group_size.")
    if any(is_informative(group, "reward") for group in groups):
        advice.append("Rewards did differ within groups: to train on those, set algorithm.filter=reward.")
    return (
        f"Nothing to learn from: {recipe.rollout.max_empty_batches} batches in a row had no informative group. "
        f"Of {len(groups)} groups, {shares['all_right_share']:.0%} were all right, {shares['all_wrong_share']:.0%} all "
        f"wrong, and {shares['truncated_group_share']:.0%} had truncated responses.\n" + "\n".join(advice)
    )


@contextmanager
def memory_errors(recipe: Recipe, stopwatch: Stopwatch) -> Iterator[None]:
    """Says which setting to lower when memory runs out."""
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        # torch's CPU allocator has no kind of error of its own.
        if not (isinstance(error, torch.OutOfMemoryError | MemoryError) or "DefaultCPUAllocator" in str(error)):
            raise
        raise RunError(f"Out of memory {_advice(recipe, stopwatch.phase)} Any checkpoint so far is whole.") from None


def _advice(recipe: Recipe, phase: str | None) -> str:
    if phase == "update":
        # With `auto`, a shorter row would only keep more layers, and fill the card again.
        first = "" if recipe.model.gradient_checkpointing is True else "Set model.gradient_checkpointing=true first. "
        return (
            f"in an update. {first}Lower optimizer.micro_batch_tokens ({recipe.optimizer.micro_batch_tokens}). "
            "A micro-batch holds at least one response, so after that only a lower rollout.max_tokens helps."
        )
    if phase:
        return (
            f"while sampling. Lower sampler.batch_size ({recipe.sampler.batch_size}) with the transformers sampler, "
            f"or sampler.gpu_memory ({recipe.sampler.gpu_memory or 'worked out'}) with vLLM."
        )
    return (
        "while loading or saving the model. Set model.lora_rank, distributed.zero=3 or distributed.offload_optimizer. "
        "`physics-r1 doctor` has an estimate."
    )
