"""Which problem stands at each place of the stream: the pool in a seeded order, less those that are skipped.

Fresh problems take their share of the places, evenly spread.
"""

from collections.abc import Collection
from functools import lru_cache
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from data_gen.problem import Problem
from physics_r1.config import Recipe
from physics_r1.problems.supply import Draw
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.collecting.history import History, chance_of_turn
from physics_r1.training.collecting.stream import Begun, Stream
from physics_r1.training.levels import Fresh
from physics_r1.training.problems import Pool


class Turn(NamedTuple):
    place: int
    problem: Problem
    draw: Draw | None = None
    """Where it is fresh."""


class Order:
    def __init__(self, recipe: Recipe, pool: Pool, fresh: Fresh | None = None) -> None:
        self._recipe, self.pool, self.fresh = recipe, pool, fresh

    def first_from(self, place: int, stream: Stream, taken: Collection[Draw] = ()) -> Turn:
        """The first problem that gets its turn, at this place or later. `taken` stand between the cursor and it."""
        ids = self.pool.ids
        while True:
            if self.fresh and self.pool_places(place + 1) == self.pool_places(place):
                draw, problem = self.fresh.draw(place, stream.levels, taken)
                return Turn(place, problem, draw)
            epoch, index = divmod(self.pool_places(place), len(ids))
            problem = self.pool.problems[ids[_epoch_order(self._recipe.seed, epoch, len(ids))[index]]]
            if self._gets_turn(problem, place, stream.history):
                return Turn(place, problem)
            place += 1

    def again(self, group: Begun) -> Turn:
        if group.draw and self.fresh:
            return Turn(group.place, self.fresh.supply.problem(group.draw), group.draw)
        return Turn(group.place, self.pool.problems[group.problem_id])

    def pool_places(self, place: int) -> int:
        """How many of those before this one are the pool's."""
        return place - int(place * self._recipe.fresh.share) if self._recipe.fresh.families else place

    def _gets_turn(self, problem: Problem, place: int, history: History) -> bool:
        settings = self._recipe.rollout
        if self._recipe.algorithm.filter != "correctness":
            return True
        chance = max(settings.revisit, chance_of_turn(history, problem, settings.group_size))
        return Random(derive_seed(self._recipe.seed, "turn", place)).random() < chance


@lru_cache(2)
def _epoch_order(seed: int, epoch: int, size: int) -> NDArray[np.int64]:
    # The legacy generator's stream is frozen, so a resume under another NumPy keeps the order.
    return np.random.RandomState(derive_seed(seed, "epoch", epoch)).permutation(size)
