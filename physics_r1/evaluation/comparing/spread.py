"""How far a mean over problems and seeds may be from the truth. `Shares` has a row a seed and a column a problem.

Other problems would give another mean, and so would other seeds. The first part is measured over the problems, once
the seeds are averaged. It already holds the luck of each response, which also makes seeds differ. So the second part
is only what the seeds differ by beyond that luck. Each part gets Student's t at its own degrees of freedom, and the
two margins add in squares. One t for both (Satterthwaite's) covers only 92% where the parts are of a size.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from physics_r1.evaluation.statistics import ALPHA, FEW_DIFFERENCES, POWER, interval

Shares = NDArray[np.float64]
_LEAST_P = 1e-15


@dataclass(frozen=True)
class Part:
    variance: float
    freedom: float

    def margin(self, alpha: float) -> float:
        return -float(special.stdtrit(self.freedom, alpha / 2)) * math.sqrt(self.variance)


@dataclass(frozen=True)
class Difference:
    delta: float
    """B minus A."""
    problems: Part
    seeds: Part

    def margin(self, alpha: float = ALPHA) -> float:
        return math.hypot(self.problems.margin(alpha), self.seeds.margin(alpha))

    def interval(self, alpha: float = ALPHA) -> tuple[float, float]:
        return max(-1.0, self.delta - self.margin(alpha)), min(1.0, self.delta + self.margin(alpha))

    def p(self) -> float:
        """Two-sided: the `alpha` at which the interval ends at zero."""
        if self.margin(_LEAST_P) <= abs(self.delta):
            return _LEAST_P
        if self.margin(1) >= abs(self.delta) - 1e-12:
            return 1.0
        return math.exp(optimize.brentq(lambda x: self.margin(math.exp(x)) - abs(self.delta), math.log(_LEAST_P), 0))

    def detectable(self, alpha: float = ALPHA) -> float:
        """The true difference at which the interval would leave out zero with the chance `POWER`."""
        return self.margin(alpha) * float(1 - special.ndtri(POWER) / special.ndtri(alpha / 2))


def difference(a: Shares, b: Shares, families: Sequence[Hashable], lone_seed: bool = False) -> Difference:
    """A side of one row is a fixed model, unless it is a `lone_seed`. Its seeds then vary as the other side's do."""
    columns = _numbered(families)
    gaps = b.mean(axis=0) - a.mean(axis=0)
    totals, squares = np.bincount(columns, gaps), _squares(gaps, columns)
    differing = totals[np.abs(totals) > 1e-12]
    if len(differing) < FEW_DIFFERENCES or squares < 1e-18:
        # A few differences say little about their own spread. As Agresti and Min do, add one more.
        squares += float(np.mean(differing**2) if len(differing) else 1) / len(gaps) ** 2
    if lone_seed and min(len(a), len(b)) == 1:
        # A few seeds that agree by chance would here speak for both sides, so only half is put down to luck.
        other = _seed_part([a, b], columns, share_of_luck=0.5)
        seeds = Part(other.variance * (len(a) + len(b)), other.freedom)
    else:
        seeds = _seed_part([a, b], columns)
    return Difference(float(gaps.mean()), Part(squares, max(1, len(totals) - 1)), seeds)


def score_interval(shares: Shares, families: Sequence[Hashable], samples: int) -> tuple[float, float]:
    """Wilson's, widened by the seeds' part. `samples` counts a problem's responses in all seeds."""
    mean, wider = float(shares.mean()), _seed_part([shares], _numbered(families)).margin(ALPHA)
    low, high = interval(shares.mean(axis=0).tolist(), families, samples)
    return max(0.0, mean - math.hypot(mean - low, wider)), min(1.0, mean + math.hypot(high - mean, wider))


def _seed_part(sides: Sequence[Shares], columns: NDArray[np.intp], share_of_luck: float = 1) -> Part:
    sides = [side for side in sides if len(side) > 1]
    seen = [float(side.mean(axis=1).var(ddof=1)) / len(side) for side in sides]
    luck = sum(_squares(row, columns) / (len(side) * (len(side) - 1)) for side in sides for row in side - side.mean(0))
    luck *= share_of_luck * (1 + 1 / max(1, int(columns.max())))  # A row's mean has taken a degree of freedom.
    if sum(seen) <= luck + 1e-18:
        return Part(0.0, 1)
    welch = sum(seen) ** 2 / sum(own**2 / (len(side) - 1) for own, side in zip(seen, sides, strict=True))
    return Part(sum(seen) - luck, welch)


def _squares(values: NDArray[np.float64], columns: NDArray[np.intp]) -> float:
    """The variance of the values' mean, if whole families are drawn."""
    totals = np.bincount(columns, values - values.mean())
    return float(totals @ totals) / len(values) ** 2


def _numbered(families: Sequence[Hashable]) -> NDArray[np.intp]:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(family, len(numbers)) for family in families], np.intp)
