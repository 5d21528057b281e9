"""The loss of an update: each token's loss, times its sampler weight, plus KL and entropy, averaged."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from physics_r1.config.schema import Algorithm
from physics_r1.runtime.devices import upload
from physics_r1.training.objective.functions import Function

# Far beyond any clip. An infinite ratio would turn a clipped token's zero gradient into NaN.
_MAX_LOG_RATIO = 20.0


@dataclass(frozen=True)
class LossInputs:
    """One micro-batch. Tensors of shape [token] hold the drawn tokens of its responses, end to end."""

    log_probs: Tensor
    """[token], under the policy being trained."""
    entropy: Tensor
    """[token]"""
    old_log_probs: Tensor
    """[token], under the policy as it was at the start of the step."""
    sampler_log_probs: Tensor
    """[token]"""
    reference_log_probs: Tensor | None
    """[token], under the base model."""
    advantages: Tensor
    """[response]"""
    lengths: list[int]
    """[response]"""

    @cached_property
    def response(self) -> Tensor:
        """[token]: which response each belongs to."""
        counts = upload(torch.tensor(self.lengths), self.log_probs.device)
        # Without the size, this would wait for the GPU.
        return torch.repeat_interleave(counts, output_size=len(self.log_probs))

    @cached_property
    def token_lengths(self) -> Tensor:
        return self.response_sum(torch.ones_like(self.response))

    def response_sum(self, values: Tensor) -> Tensor:
        """[token] -> [token]: for each token, the sum over its response."""
        return values.new_zeros(len(self.lengths)).index_add(0, self.response, values)[self.response]


def clipped(ratio: Tensor, advantages: Tensor, clip_low: float, clip_high: float) -> tuple[Tensor, Tensor]:
    """PPO's loss. A token whose ratio has moved past a clip, the way its advantage points, gets no gradient."""
    free, bounded = ratio * advantages, ratio.clamp(1 - clip_low, 1 + clip_high) * advantages
    return -torch.minimum(free, bounded), bounded < free


def cispo(log_probs: Tensor, ratio: Tensor, advantages: Tensor, clip_high: float) -> tuple[Tensor, Tensor]:
    """The capped ratio is only a weight, so every token keeps a gradient."""
    return -ratio.detach().clamp(max=1 + clip_high) * advantages * log_probs, ratio > 1 + clip_high


LOSSES: dict[str, Callable[..., Any]] = {"clipped": clipped, "cispo": cispo}


def policy_loss(
    inputs: LossInputs, algorithm: Algorithm, responses: int, tokens: int, limit: int
) -> tuple[Tensor, dict[str, Tensor]]:
    """This micro-batch's share of an update's loss, and sums over its tokens for the log.

    `responses` and `tokens` count the whole update on all ranks, so the shares add up to the same loss however the
    update is divided. `limit` is the longest that a response may be.
    """
    losses, at_clip = token_losses(Function.of(algorithm, "loss", LOSSES), loss_arguments(inputs, algorithm))
    sums = ({} if at_clip is None else {"clip_share": at_clip.sum()}) | {"entropy": inputs.entropy.detach().sum()}

    if algorithm.correction_cap is not None:
        weights, masked = sampler_weights(inputs, algorithm)
        losses = losses * weights
        sums |= {"masked_share": masked.sum(), "correction_weight": weights.double().sum()}
        sums["squared_weights"] = weights.double().square().sum()
    if inputs.reference_log_probs is not None:
        drift = inputs.reference_log_probs - inputs.log_probs
        divergence = drift.exp() - drift - 1
        # The token's ratio makes the gradient, and not only the value, an estimate of that of KL(policy || base).
        losses = losses + algorithm.kl * _ratio(inputs.log_probs - inputs.old_log_probs) * divergence
        sums["kl"] = divergence.detach().sum()

    if algorithm.average == "sequence":
        loss = (losses / inputs.token_lengths).sum() / responses
    else:
        loss = losses.sum() / (tokens if algorithm.average == "token" else responses * limit)
    if algorithm.entropy:
        loss = loss - algorithm.entropy * inputs.entropy.sum() / tokens
    return loss, sums


def token_means(sums: Mapping[str, float], tokens: float) -> dict[str, float]:
    """The metrics from `policy_loss`'s sums over a step."""
    means = {name: total / tokens for name, total in sums.items()}
    if (squares := means.pop("squared_weights", None)) is not None:
        means["effective_sample_size"] = means["correction_weight"] ** 2 / squares if squares else 0.0
    return means


def sampler_weights(inputs: LossInputs, algorithm: Algorithm) -> tuple[Tensor, Tensor]:
    """Each [token]: trainer probability / sampler probability, held to its range, and whether it was masked."""
    level, _, treatment = algorithm.correction.partition("_")
    log_ratio = inputs.old_log_probs - inputs.sampler_log_probs
    ratio = (inputs.response_sum(log_ratio) if level == "sequence" else log_ratio).exp()
    bounded = ratio.clamp(algorithm.correction_floor, algorithm.correction_cap)
    # A NaN is in no range and is not masked either: it has to reach the check for a non-finite loss.
    masked = ((ratio < bounded) | (ratio > bounded)) & (treatment == "mask")
    return bounded.masked_fill(masked, 0), masked


def loss_arguments(inputs: LossInputs, algorithm: Algorithm) -> dict[str, Any]:
    """What a loss function can ask for. Each tensor is [token]."""
    log_ratio = inputs.log_probs - inputs.old_log_probs
    if algorithm.ratio == "sequence":
        # GSPO's token form: the response's ratio in value, and the token's own in gradient. A gradient through the
        # response's mean would give all its tokens the mean of their sampler weights.
        log_ratio = inputs.response_sum(log_ratio.detach()) / inputs.token_lengths + (log_ratio - log_ratio.detach())
    return {
        "ratio": _ratio(log_ratio),
        "advantages": inputs.advantages[inputs.response],
        "log_probs": inputs.log_probs,
        "old_log_probs": inputs.old_log_probs,
        "sampler_log_probs": inputs.sampler_log_probs,
        "entropy": inputs.entropy,
        "lengths": inputs.token_lengths,
        "response_sum": inputs.response_sum,
        "clip_low": algorithm.clip_low,
        "clip_high": algorithm.clip_high,
    }


def token_losses(function: Function, arguments: Mapping[str, Any]) -> tuple[Tensor, Tensor | None]:
    """Each [token]: the losses, and which tokens were clipped if the function says so."""
    result = function(arguments)
    parts = result if isinstance(result, tuple) and len(result) == 2 else (result,)
    for part in parts:
        if not isinstance(part, Tensor) or part.shape != arguments["ratio"].shape:
            found = f"shape {list(part.shape)}" if isinstance(part, Tensor) else f"a {type(part).__name__}"
            raise function.fault(
                f"returned {found} for {len(arguments['ratio'])} tokens. Return a tensor with one loss for each token."
            )
    return parts[0], parts[1] if len(parts) == 2 else None


def _ratio(log_ratio: Tensor) -> Tensor:
    return log_ratio.clamp(max=_MAX_LOG_RATIO).exp()
