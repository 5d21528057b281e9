"""Turns a batch of groups into optimizer updates."""

import statistics
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from physics_r1.config import Recipe
from physics_r1.runtime.devices import upload
from physics_r1.runtime.errors import DeadEnd
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.groups import Group, Rollout
from physics_r1.training.monitoring.costs import Tracer
from physics_r1.training.objective.batching import Piece, Update, plan_updates
from physics_r1.training.objective.losses import LossInputs, policy_loss, token_means
from physics_r1.training.policy.packing import Entry, Row
from physics_r1.training.policy.policy import Policy
from physics_r1.training.problems import Pool

_MAX_DROPPED_IN_A_ROW = 3


@dataclass(eq=False)
class MicroBatch:
    pieces: list[Piece]
    old_log_probs: Tensor | None = None
    """None while the policy has not moved, when the training pass itself gives them."""
    reference_log_probs: Tensor | None = None

    @property
    def rollouts(self) -> list[Rollout]:
        return [rollout for piece in self.pieces for rollout in piece.rollouts]

    def loss_inputs(self, log_probs: Tensor, entropy: Tensor) -> LossInputs:
        """Forced tokens are left out here, so that no loss, ratio or mean can see them."""
        assert self.old_log_probs is not None
        rollouts, on_device = self.rollouts, partial(upload, device=log_probs.device)
        masks = [rollout.drawn for rollout in rollouts]
        places = on_device(torch.from_numpy(np.flatnonzero(np.concatenate(masks))))
        sampled = on_device(torch.from_numpy(np.concatenate([rollout.sampler_log_probs for rollout in rollouts])))

        def drawn(values: Tensor) -> Tensor:
            return values.index_select(0, places)

        return LossInputs(
            drawn(log_probs),
            drawn(entropy),
            drawn(self.old_log_probs),
            drawn(sampled),
            None if self.reference_log_probs is None else drawn(self.reference_log_probs),
            on_device(torch.tensor([value for piece in self.pieces for value in piece.advantages])),
            [int(mask.sum()) for mask in masks],
        )


class Learner:
    def __init__(
        self,
        recipe: Recipe,
        policy: Policy,
        pool: Pool,
        ranks: Ranks,
        check_stop: Callable[[], None],
        tracer: Tracer | None = None,
    ) -> None:
        self._recipe, self._policy, self._pool, self._ranks = recipe, policy, pool, ranks
        self._check_stop, self._tracer = check_stop, tracer or Tracer(Path())
        self._dropped_in_a_row = 0

    def learn(
        self, groups: list[Group], version: int, rate: float, before_first_update: Callable[[dict[str, float]], None]
    ) -> dict[str, float | None]:
        """Run the batch's updates. `before_first_update` gets the gaps while the weights are still untouched."""
        updates = self._ranks.here(lambda: self.plan(groups))  # A user's advantage may fail.
        own = [[MicroBatch(pieces) for pieces in update.micro_batches[self._ranks.rank]] for update in updates]
        self._policy.measure_memory()
        with self._tracer("old-log-probs"):
            for index, micro_batches in enumerate(own):
                self._score(micro_batches, old=index > 0)
        totals: Counter[str] = Counter()
        norms = []
        with self._tracer("update"):
            for index, (update, micro_batches) in enumerate(zip(updates, own, strict=True)):
                sums = self.accumulate(update, micro_batches)
                if index == 0:
                    before_first_update(self._gaps([batch for batches in own for batch in batches], version))
                if (norm := self._step(rate)) is not None:
                    norms.append(norm)
                    totals.update(sums | {"tokens": update.tokens})
        tokens, loss = totals.pop("tokens", 0), totals.pop("loss", 0)
        return {
            "loss": loss / len(norms) if norms else None,
            **token_means(totals, tokens),
            "grad_norm": statistics.fmean(norms) if norms else None,
            "updates": len(norms),
            "dropped_updates": len(updates) - len(norms),
        }

    def plan(self, groups: list[Group]) -> list[Update]:
        return plan_updates(groups, self._recipe, self._ranks.count, self._policy.packed)

    def accumulate(self, update: Update, micro_batches: list[MicroBatch]) -> dict[str, float]:
        """Leave the update's gradient in the policy, and return its loss and its sums over all ranks."""
        sums: dict[str, Tensor] = {}  # They stay on the device until the end, so that no micro-batch waits for it.
        for micro_batch, row in self._with_rows(micro_batches):
            loss_of = partial(self._loss, update, micro_batch, sums)
            self._policy.accumulate(row, loss_of, last=micro_batch is micro_batches[-1])
        return self._summed({name: value.item() for name, value in sums.items()})

    def measure_gaps(self, groups: list[Group], version: int) -> dict[str, float]:
        """The gaps on rollouts that are not trained on."""
        pieces = [[Piece(group, [rollout], [0.0])] for group in groups for rollout in group.rollouts]
        pieces += [[]] * (-len(pieces) % self._ranks.count)
        micro_batches = [MicroBatch(own) for own in pieces[self._ranks.rank :: self._ranks.count]]
        for micro_batch, row in self._with_rows(micro_batches):
            micro_batch.old_log_probs = self._policy.log_probs(row)
        return self._gaps(micro_batches, version)

    def _score(self, micro_batches: list[MicroBatch], old: bool) -> None:
        """The same micro-batches as in the update: with other shapes, rounding alone would cross GSPO's clips."""
        reference = bool(self._recipe.algorithm.kl)
        for micro_batch, row in self._with_rows(micro_batches) if old or reference else ():
            if old:
                micro_batch.old_log_probs = self._policy.log_probs(row)
            if reference:
                micro_batch.reference_log_probs = self._policy.reference_log_probs(row)

    def _with_rows(self, micro_batches: list[MicroBatch]) -> Iterator[tuple[MicroBatch, Row]]:
        rows = self._policy.rows([self._entries(micro_batch) for micro_batch in micro_batches])
        for pair in zip(micro_batches, rows, strict=True):
            self._tracer.tick()
            self._check_stop()
            yield pair

    def _entries(self, micro_batch: MicroBatch) -> list[Entry]:
        return [
            (self._pool.prompt(piece.group.problem_id), [rollout.ids for rollout in piece.rollouts])
            for piece in micro_batch.pieces
        ]

    def _loss(
        self, update: Update, batch: MicroBatch, sums: dict[str, Tensor], log_probs: Tensor, entropy: Tensor
    ) -> Tensor:
        if batch.old_log_probs is None:
            batch.old_log_probs = log_probs.detach()
        divisors = update.responses, update.tokens, self._recipe.rollout.max_tokens
        loss, token_sums = policy_loss(batch.loss_inputs(log_probs, entropy), self._recipe.algorithm, *divisors)
        for name, value in (token_sums | {"loss": loss.detach()}).items():
            sums[name] = sums.get(name, 0) + value.double()
        return loss

    def _step(self, rate: float) -> float | None:
        norm = self._policy.optimizer.step(rate)
        self._dropped_in_a_row = 0 if norm is not None else self._dropped_in_a_row + 1
        if self._dropped_in_a_row == _MAX_DROPPED_IN_A_ROW:
            cause = (
                f"{_MAX_DROPPED_IN_A_ROW} updates in a row had a non-finite loss or gradient. "
                "None reached the weights. Lower optimizer.learning_rate, or set model.dtype=float32."
            )
            raise self._ranks.on_all(DeadEnd(cause))
        return norm

    def _gaps(self, micro_batches: Sequence[MicroBatch], version: int) -> dict[str, float]:
        """Mean absolute difference between the sampler's and the trainer's log-probabilities.

        Only tokens that these very weights drew count, such as the end of a response that an earlier step began.
        """
        sums: Counter[str] = Counter()
        for batch in filter(lambda batch: batch.pieces, micro_batches):
            assert batch.old_log_probs is not None
            parts = batch.old_log_probs.cpu().split(
                [piece.tokens - piece.group.prompt_tokens for piece in batch.pieces]
            )
            for piece, own in zip(batch.pieces, parts, strict=True):
                sampled = np.concatenate([rollout.sampler_log_probs for rollout in piece.rollouts])
                fresh = np.concatenate([rollout.versions for rollout in piece.rollouts]) == version
                part = (own - torch.from_numpy(sampled)).abs()[torch.from_numpy(fresh)]
                kind = "images" if self._pool.problems[piece.group.problem_id].images else "text"
                for name in ("logprob_gap", f"logprob_gap_{kind}") if len(part) else ():
                    sums.update({name: part.sum().item(), f"tokens {name}": len(part)})
        totals = self._summed(sums)
        return {name: total / totals[f"tokens {name}"] for name, total in totals.items() if " " not in name}

    def _summed(self, sums: Mapping[str, float]) -> dict[str, float]:
        totals: Counter[str] = Counter()
        for other in self._ranks.gather(sums):
            totals.update(other)
        return dict(totals)
