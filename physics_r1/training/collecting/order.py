"""Which problem stands at each place of the stream: the pool in a seeded order, less those that are skipped."""

from functools import lru_cache
from random import Random

import numpy as np
from numpy.typing import NDArray

from data_gen.problem import Problem
from physics_r1.config import Recipe
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.collecting.history import History, chance_of_turn
from physics_r1.training.problems import Pool


class Order:
    def __init__(self, recipe: Recipe, pool: Pool) -> None:
        self._recipe, self.pool = recipe, pool

    def first_from(self, place: int, history: History) -> tuple[int, Problem]:
        """The first problem that gets its turn, at this place or later."""
        ids = self.pool.ids
        while True:
            epoch, index = divmod(place, len(ids))
            problem = self.pool.problems[ids[_epoch_order(self._recipe.seed, epoch, len(ids))[index]]]
            if self._gets_turn(problem, place, history):
                return place, problem
            place += 1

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
