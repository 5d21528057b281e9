"""Lets fresh problems follow the policy: each family's level rises when it is passed, and falls when it is failed."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from random import Random
from statistics import fmean
from typing import NamedTuple

from data_gen.ipg.families import LEVELS
from data_gen.problem import Problem
from physics_r1.config import Recipe, schema
from physics_r1.problems.supply import Draw, Supply
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.groups import Group

_MEMORY = 0.9  # The weight that a family's share of informative groups keeps with each new group.


class Standing(NamedTuple):
    """A family's."""

    level: int
    groups: int = 0
    """Seen at this level since it was last decided."""
    passed: float = 0.0
    """The sum of those groups' accuracies."""
    informative: float = 1.0
    """A fading share of its groups."""
    drawn: tuple[int, ...] = (0,) * len(LEVELS)
    """By level, the number of its next problem."""


Levels = Mapping[str, Standing]
"""By family. One that is absent has not been drawn from."""


def standing_of(levels: Levels, family: str, settings: schema.Fresh) -> Standing:
    return levels.get(family, Standing(settings.start_level))


def adjusted(levels: Levels, groups: Iterable[tuple[Draw, Group, bool]], settings: schema.Fresh) -> Levels:
    """After a batch has passed these groups, each with whether it was informative."""
    after = dict(levels)
    for (family, level, number), group, informative in groups:
        old = standing_of(after, family, settings)
        drawn = tuple(
            max(count, number + 1) if each == level else count for each, count in zip(LEVELS, old.drawn, strict=True)
        )
        after[family] = new = old._replace(drawn=drawn)
        if level == old.level and (verdicts := [rollout.correct for rollout in group.rollouts if rollout.graded]):
            share = _MEMORY * old.informative + (1 - _MEMORY) * informative
            after[family] = new._replace(groups=old.groups + 1, passed=old.passed + fmean(verdicts), informative=share)
    return {family: _decided(standing, settings) for family, standing in after.items()}


def _decided(standing: Standing, settings: schema.Fresh) -> Standing:
    if standing.groups < settings.groups:
        return standing
    accuracy = standing.passed / standing.groups
    level = standing.level + (accuracy > settings.raise_above) - (accuracy < settings.lower_below)
    return standing._replace(level=level if level in LEVELS else standing.level, groups=0, passed=0.0)


class Fresh:
    """Draws the stream's fresh problems, and keeps the supply ahead of it."""

    def __init__(self, recipe: Recipe, supply: Supply) -> None:
        self.supply, self._settings, self._recipe = supply, recipe.fresh, recipe
        settings, self._families = recipe.rollout, recipe.fresh.names
        # A batch looks at about twice the groups that it trains on, and a family's turns are random.
        looked_at = 2 * settings.prompts * (settings.staleness + 1) * recipe.fresh.share
        self._stock = math.ceil(1.5 * looked_at / len(self._families)) + 1

    def draw(self, place: int, levels: Levels, taken: Collection[Draw]) -> tuple[Draw, Problem]:
        """`taken` are under way. A family that teaches little, as at an end of its levels, gets fewer turns."""
        standings = [standing_of(levels, family, self._settings) for family in self._families]
        weights = [max(self._recipe.rollout.revisit, standing.informative) for standing in standings]
        [index] = Random(derive_seed(self._recipe.seed, "family", place)).choices(range(len(weights)), weights)
        family, level = self._families[index], standings[index].level
        draw = Draw(family, level, _under_way(standings[index], family, level, taken).stop)
        problem = self.supply.problem(draw)
        self.look_ahead(levels, [*taken, draw])
        return draw, problem

    def look_ahead(self, levels: Levels, taken: Collection[Draw]) -> None:
        wishes = sorted(wish for family in self._families for wish in self._wishes(family, levels, taken))
        self.supply.wish(draw for _, draw in wishes)

    def _wishes(self, family: str, levels: Levels, taken: Collection[Draw]) -> Iterator[tuple[int, Draw]]:
        """Each with how soon it may be needed. The levels on either side are stocked too, as the next may be one."""
        standing = standing_of(levels, family, self._settings)
        for level in LEVELS:
            if (distance := abs(level - standing.level)) <= 1:
                begun = _under_way(standing, family, level, taken)
                for number in range(begun.start, begun.stop + self._stock):
                    yield number - begun.stop + distance * self._stock, Draw(family, level, number)


def _under_way(standing: Standing, family: str, level: int, taken: Collection[Draw]) -> range:
    """Their numbers. They are drawn again if no batch reaches them."""
    start = standing.drawn[LEVELS.index(level)]
    return range(start, max([start, *(draw.number + 1 for draw in taken if draw[:2] == (family, level))]))
