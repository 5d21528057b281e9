"""What every optimizer offers, the schedule and AdamW that they share, and the one without DeepSpeed."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from physics_r1.config import schema
from physics_r1.runtime.ranks import Ranks


class Optimizer(Protocol):
    module: Callable[..., Any]
    """The scorer, wrapped for its ranks."""

    def accumulating(self, last: bool) -> AbstractContextManager[Any]:
        """Around a micro-batch's forward and backward pass. `last` marks the end of the update."""

    def backward(self, loss: Tensor) -> None:
        """Add this loss's gradient. The result is the mean over ranks."""

    def step(self, rate: float) -> float | None:
        """Clip and apply the gradient, and return its norm. A non-finite one is dropped instead, giving None."""

    def whole(self, parameter: Tensor) -> AbstractContextManager[Any]:
        """Within this, the parameter is not sharded."""

    def tensors(self) -> list[Tensor]:
        """All that it holds between updates, which may include the weights."""

    def save(self, folder: Path) -> dict[Path, Any]:
        """What this rank has to `torch.save` in `folder`, by file. Its tensors are the optimizer's own, not copies."""

    def load(self, folder: Path) -> None: ...


def learning_rate(settings: schema.Optimizer, done: int, steps: int) -> float:
    """The rate for the step after `done` steps. It is a function of the step, so there is no schedule to save."""
    if done < settings.warmup_steps:
        return settings.learning_rate * (done + 1) / settings.warmup_steps
    share = (done - settings.warmup_steps) / (steps - settings.warmup_steps)
    factors = {"constant": 1.0, "linear": 1 - share, "cosine": (1 + math.cos(math.pi * share)) / 2}
    return settings.learning_rate * factors[settings.schedule]


def adamw(module: torch.nn.Module, settings: schema.Optimizer) -> torch.optim.AdamW:
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    return torch.optim.AdamW(
        trained, settings.learning_rate, settings.betas, weight_decay=settings.weight_decay, fused=True
    )


class PlainOptimizer:
    """One process, or data parallelism in which every rank holds everything."""

    def __init__(self, scorer: torch.nn.Module, settings: schema.Optimizer, ranks: Ranks) -> None:
        scorer.to(ranks.device)
        self.module: Any = ranks.accelerator.prepare_model(scorer) if ranks.count > 1 else scorer
        self._adamw = adamw(scorer, settings)
        self._max_norm = settings.max_grad_norm
        self._ranks = ranks

    def accumulating(self, last: bool) -> AbstractContextManager[Any]:
        return nullcontext() if last or self._ranks.count == 1 else self.module.no_sync()

    def backward(self, loss: Tensor) -> None:
        loss.backward()

    def step(self, rate: float) -> float | None:
        [group] = self._adamw.param_groups
        group["lr"] = rate
        norm = float(torch.nn.utils.clip_grad_norm_(group["params"], self._max_norm))
        if math.isfinite(norm):
            self._adamw.step()
        self._adamw.zero_grad()
        return norm if math.isfinite(norm) else None

    def whole(self, parameter: Tensor) -> AbstractContextManager[Any]:
        return nullcontext()

    def tensors(self) -> list[Tensor]:
        return [tensor for state in self._adamw.state.values() for tensor in state.values()]

    def save(self, folder: Path) -> dict[Path, Any]:
        return {folder / "optimizer.pt": self._adamw.state_dict()} if self._ranks.first else {}

    def load(self, folder: Path) -> None:
        self._adamw.load_state_dict(torch.load(folder / "optimizer.pt", map_location="cpu", weights_only=True))
