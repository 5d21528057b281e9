"""The values that a problem states: as numbers, or as multiples of a few symbols."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random

_GREEK = {"alpha": "α", "beta": "β", "theta": "θ", "mu": "μ", "omega": "ω"}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉", "_")


def with_unit(number: str, unit: str) -> str:
    return number + ("" if unit in ("", "°") else " ") + unit


@dataclass(frozen=True)
class Given:
    symbol: str
    """As SymPy names it, such as `mu_1`."""
    base: float
    unit: str
    symbolic: bool
    times: int = 1

    @property
    def value(self) -> float:
        return self.times * self.base

    def __mul__(self, times: int) -> "Given":
        return replace(self, times=self.times * times)

    def __str__(self) -> str:
        """As a statement has it."""
        if not self.symbolic or not self.times:
            return self.label
        return "$" + self._multiple(re.sub("|".join(_GREEK), r"\\\g<0>", self.symbol)) + "$"

    @property
    def label(self) -> str:
        """As a figure has it."""
        if not self.symbolic:
            return with_unit(f"{self.value:g}", self.unit)
        return self._multiple(re.sub("[a-z]{2,}", lambda name: _GREEK[name[0]], self.symbol).translate(_SUBSCRIPTS))

    @property
    def tick(self) -> str:
        """As an axis has it, whose title gives the unit."""
        return self.label if self.symbolic else f"{self.value:g}"

    def named(self, symbol: str) -> str:
        """Such as `g = 9.8 m/s^2`, for a constant that keeps its usual letter."""
        return str(self) if self.symbolic else f"{symbol} = {self}"

    def _multiple(self, symbol: str) -> str:
        return {0: "0", 1: symbol, -1: f"-{symbol}"}.get(self.times, f"{self.times}{symbol}")


class Givens:
    def __init__(self, random: Random, symbolic: bool) -> None:
        self._random, self.symbolic = random, symbolic
        self.stated: dict[str, Given] = {}

    def state(self, symbol: str, unit: str, value: float) -> Given:
        self.stated[symbol] = Given(symbol, value, unit, self.symbolic)
        return self.stated[symbol]

    def draw(self, symbols: str, unit: str, values: Sequence[float], multiples: Sequence[int] = (1, 2, 3)) -> Given:
        """One of `values`. In a symbolic problem each of `symbols` is used once, and then multiples of the first."""
        first, *_ = names = symbols.split()
        if free := [name for name in names if name not in self.stated]:
            return self.state(free[0], unit, self._random.choice(values))
        if self.symbolic:
            return self.stated[first] * self._random.choice(multiples)
        return self.state(f"{first}#{len(self.stated)}", unit, self._random.choice(values))

    @property
    def values(self) -> dict[str, float]:
        return {symbol: given.base for symbol, given in self.stated.items()}


def tidy_values(low: float, high: float) -> list[float]:
    """The numbers in this range that a problem setter would choose."""
    leading = (1, 1.2, 1.5, 1.8, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9)
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    return [value for power in powers for each in leading if low <= (value := float(f"{each}e{power}")) <= high]
