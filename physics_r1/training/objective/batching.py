"""Divides a batch into updates, and an update into each rank's micro-batches. Pure functions, the same on all ranks."""

import heapq
import math
from dataclasses import dataclass

import numpy as np

from physics_r1.config import Recipe
from physics_r1.training.groups import Group, Rollout
from physics_r1.training.objective.advantages import group_advantages


@dataclass(frozen=True, eq=False)
class Piece:
    """Rollouts of one group that go through the model together, after one copy of their prompt."""

    group: Group
    rollouts: list[Rollout]
    advantages: list[float]

    @property
    def tokens(self) -> int:
        return self.group.prompt_tokens + sum(len(rollout.ids) for rollout in self.rollouts)


@dataclass(frozen=True)
class Update:
    micro_batches: list[list[list[Piece]]]
    """[rank][micro-batch][piece]. Ranks have equally many, so some may be empty."""
    responses: int
    """The divisor of a sequence-level mean. Masked responses count, so that masking one enlarges no other."""
    tokens: int
    """The divisor of a token-level mean: the tokens in the loss, which are those that the policy drew."""


def plan_updates(groups: list[Group], recipe: Recipe, ranks: int, packed: bool) -> list[Update]:
    """A batch that fell short makes fewer updates, not smaller ones. Unless `packed`, each rollout goes alone."""
    count = math.ceil(len(groups) / (recipe.rollout.prompts // recipe.optimizer.updates))
    budget = recipe.optimizer.micro_batch_tokens if packed else 0
    updates = []
    for members in np.array_split(np.arange(len(groups)), count):
        pieces = [piece for index in members for piece in _pieces(groups[index], recipe, budget)]
        if pieces:
            responses = sum(len(groups[index].rollouts) for index in members)
            tokens = sum(int(rollout.drawn.sum()) for piece in pieces for rollout in piece.rollouts)
            updates.append(Update(_deal(pieces, budget, ranks), responses, tokens))
    return updates


def _pieces(group: Group, recipe: Recipe, budget: int) -> list[Piece]:
    pieces: list[Piece] = []
    rows = zip(group.rollouts, group_advantages(group, recipe).tolist(), strict=True)
    for rollout, advantage in sorted(rows, key=lambda row: -len(row[0].ids)):
        if not rollout.graded or not rollout.drawn.any() or (rollout.truncated and recipe.algorithm.mask_truncated):
            continue
        piece = next((piece for piece in pieces if piece.tokens + len(rollout.ids) <= budget), None)
        if piece is None:
            pieces.append(piece := Piece(group, [], []))
        piece.rollouts.append(rollout)
        piece.advantages.append(advantage)
    return pieces


def _deal(pieces: list[Piece], budget: int, ranks: int) -> list[list[list[Piece]]]:
    """The fewest rounds of one micro-batch a rank that keep within the budget, with the load spread evenly."""
    pieces = sorted(pieces, key=lambda piece: -piece.tokens)
    needed = sum(min(1.0, piece.tokens / budget) if budget else 1.0 for piece in pieces)
    rounds = math.ceil(needed / ranks)
    while not (bins := _fill(pieces, rounds * ranks, budget)):
        rounds += 1
    # Ranks wait for each other after each micro-batch, so those of like size run at the same time.
    bins.sort(key=lambda pieces: -sum(piece.tokens for piece in pieces))
    return [bins[rank::ranks] for rank in range(ranks)]


def _fill(pieces: list[Piece], count: int, budget: int) -> list[list[Piece]] | None:
    bins: list[list[Piece]] = [[] for _ in range(count)]
    loads = [(0, index) for index in range(count)]
    for piece in pieces:
        load, index = loads[0]
        if load and load + piece.tokens > budget:
            return None
        bins[index].append(piece)
        heapq.heapreplace(loads, (load + piece.tokens, index))
    return bins
