"""Tries a recipe's advantage and loss on made-up numbers, so that a bad one is refused before the first step."""

import numpy as np
import torch
from torch import Tensor

from data_gen.errors import InputError
from physics_r1.config.schema import Algorithm
from physics_r1.runtime.errors import RunError
from physics_r1.training.objective.advantages import ADVANTAGES, advantages_by
from physics_r1.training.objective.functions import Function, imported
from physics_r1.training.objective.losses import LOSSES, LossInputs, loss_arguments, token_losses

_LENGTHS = [3, 5, 2]
_ADVANTAGES = [1.2, -0.4, -0.8]


def check_objective(algorithm: Algorithm, group_size: int) -> None:
    """It reads the user's files anew."""
    imported.cache_clear()
    advantage, loss = Function.of(algorithm, "advantage", ADVANTAGES), Function.of(algorithm, "loss", LOSSES)
    try:
        _check_advantage(advantage, group_size)
        _check_loss(loss, algorithm)
    except RunError as fault:
        raise InputError(str(fault)) from None
    for name in algorithm.parameters:
        if not (advantage.takes(name) or loss.takes(name)):
            raise InputError(f"Neither {advantage.label} nor {loss.label} takes algorithm.parameters.{name}.")


def _check_advantage(function: Function, size: int) -> None:
    """Equal rewards are where a division by the deviation goes wrong. Even a filtered run logs such groups."""
    for correct in np.arange(size) == 0, np.zeros(size, bool), np.ones(size, bool):
        inputs = {"rewards": correct.astype(float), "correct": correct, "lengths": 10 + np.arange(size)}
        inputs["truncated"] = np.zeros(size, bool)
        function.check_arguments(inputs)
        advantages_by(function, inputs)


def _check_loss(function: Function, algorithm: Algorithm) -> None:
    numbers = torch.rand(4, sum(_LENGTHS), generator=torch.Generator().manual_seed(0))

    def result(first: int, last: int) -> Tensor:
        """[2, token]: the losses and their gradient, for a micro-batch of those responses."""
        values, entropy, step, gap = numbers[:, sum(_LENGTHS[:first]) : sum(_LENGTHS[:last])]
        log_probs, old = (-1 - values).requires_grad_(), -1 - values + (step - 0.5) / 2
        advantages = torch.tensor(_ADVANTAGES[first:last])
        inputs = LossInputs(log_probs, entropy, old, old + gap / 10, None, advantages, _LENGTHS[first:last])
        function.check_arguments(arguments := loss_arguments(inputs, algorithm))
        losses, _ = token_losses(function, arguments)
        gradient = torch.autograd.grad(losses.sum(), log_probs, allow_unused=True)[0] if losses.requires_grad else None
        if gradient is None:
            raise function.fault("returned losses without a gradient. Compute them from log_probs or ratio, in torch.")
        return torch.stack([losses.detach(), gradient])

    together = result(0, len(_LENGTHS))
    if not together.isfinite().all():
        raise function.fault("gave a loss or a gradient that is not finite, on ordinary numbers.")
    apart = torch.cat([result(first, first + 1) for first in range(len(_LENGTHS))], 1)
    if not torch.allclose(together, apart, rtol=1e-4, atol=1e-6):
        raise function.fault(
            "gives a response another loss when others share its micro-batch, so the gradient would depend on "
            "optimizer.micro_batch_tokens and on the ranks. Take no mean or sum across responses: the run averages."
        )
