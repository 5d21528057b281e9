"""How usual a size is for the answer to some kind of question. Options of unusual size can be struck out at sight."""

import math
import statistics
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_CELLS = 48


def density(value: float, usual: list[float]) -> float:
    """`usual` holds logarithms. Zero beyond all of them, which keeps out a sine above 1 and an acceleration above g."""
    size = math.log(abs(value))
    if not min(usual) < size < max(usual):
        return 0
    return float(np.exp(-(((np.array(usual) - size) / (0.35 * np.std(usual))) ** 2) / 2).sum())


@dataclass
class Sizes:
    """`density` as a table, for many look-ups."""

    logarithms: list[float]

    @cached_property
    def _range(self) -> tuple[float, float]:
        return min(self.logarithms), max(self.logarithms)

    @cached_property
    def _table(self) -> list[float]:
        low, high = self._range
        return [density(math.exp(low + (high - low) * (n + 0.5) / _CELLS), self.logarithms) for n in range(_CELLS)]

    @cached_property
    def median(self) -> float:
        """Of the logarithms."""
        return statistics.median(self.logarithms)

    @property
    def spread(self) -> float:
        """The largest over the smallest."""
        return math.exp(self._range[1] - self._range[0])

    def density(self, value: float) -> float:
        (low, high), size = self._range, math.log(abs(value))
        return self._table[int((size - low) / (high - low) * _CELLS)] if low < size < high else 0
