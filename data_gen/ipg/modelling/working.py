"""The arithmetic of an exact solution. One piece of code gives a number with `Work`, and a formula with `Algebra`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np
import sympy
from sympy.polys.fields import FracField
from sympy.polys.matrices import DomainMatrix
from sympy.polys.rings import PolyElement

from data_gen.ipg.modelling.givens import Given
from data_gen.ipg.rejection import Reason, Rejected

Number = Any
"""A float, or a SymPy expression. Constants in a solution are integers or `Fraction`s, so that both stay exact."""
HALF = Fraction(1, 2)
TOO_LONG = "the formula is too long to write down"
_MOST_TERMS, _MOST_RADICALS = 70, 2


def require(condition: object, otherwise: str) -> None:
    """Drops a draw that is ill posed, or too easy for its level."""
    if not condition:
        raise Rejected(Reason.CONDITION, otherwise)


class Linear:
    """A sum of multiples of named unknowns. The term named "" is the constant."""

    def __init__(self, terms: Mapping[str, Number] | str = "") -> None:
        self.terms = ({terms: 1} if terms else {}) if isinstance(terms, str) else terms

    def __getitem__(self, name: str) -> Number:
        return self.terms.get(name, 0)

    def __add__(self, other: "Linear | Number") -> "Linear":
        terms = other.terms if isinstance(other, Linear) else {"": other}
        return Linear({**self.terms, **{name: self[name] + factor for name, factor in terms.items()}})

    def __sub__(self, other: "Linear | Number") -> "Linear":
        return self + other * -1

    def __mul__(self, factor: Number) -> "Linear":
        return Linear({name: term * factor for name, term in self.terms.items()})

    def at(self, unknowns: Mapping[str, Number]) -> Number:
        return sum(factor * (unknowns[name] if name else 1) for name, factor in self.terms.items())


def unknowns_of(equations: Iterable[Linear]) -> list[str]:
    return list(dict.fromkeys(name for equation in equations for name in equation.terms if name))


class Work:
    """One solution: the values of the givens, the shortcut taken if any, and the steps."""

    def __init__(self, values: Mapping[str, float], shortcut: str = "") -> None:
        self.values, self.shortcut = values, shortcut
        self.steps: list[tuple[str, Sequence[Number]]] = []

    def __call__(self, given: Given) -> Number:
        return given.times * self.values[given.symbol]

    @property
    def plain(self) -> "Work":
        """The same in floats, for a search among regimes."""
        return Work(self.values, self.shortcut)

    def say(self, step: str, *numbers: Number) -> None:
        """Adds a step, with a # for each number. Two solutions are in one regime if their steps read the same."""
        self.steps.append((step, numbers))

    def demand(self, condition: object, otherwise: str) -> None:
        """`require`, of the right solution only."""
        require(condition or self.shortcut, otherwise)

    def value(self, number: Number) -> float:
        return float(number)

    def size(self, number: Number) -> Number:
        return -number if self.value(number) < 0 else number

    def tidy(self, number: Number) -> Number:
        return number

    def sin(self, degrees: Given) -> Number:
        return math.sin(math.radians(self(degrees)))

    def cos(self, degrees: Given) -> Number:
        return math.cos(math.radians(self(degrees)))

    def log(self, number: Number) -> Number:
        return math.log(number)

    def sqrt(self, number: Number, known: Iterable[Number] = ()) -> Number:
        """`known` may hold the root, in a form without the radical."""
        return math.sqrt(number)

    def solve(self, equations: Sequence[Linear]) -> dict[str, Number]:
        """The unknowns that make each of `equations` zero."""
        names = unknowns_of(equations)
        rows = np.array([[each[name] for name in (*names, "")] for each in equations], float)
        require(len(names) == len(rows) and np.linalg.cond(rows[:, :-1]) < 1e10, "the equations leave something open")
        return dict(zip(names, np.linalg.solve(rows[:, :-1], -rows[:, -1]).tolist(), strict=True))


class Algebra(Work):
    """Each decision is taken as the values of the symbols demand."""

    def __call__(self, given: Given) -> Number:
        return given.times * sympy.Symbol(given.symbol, positive=True)

    def value(self, number: Number) -> float:
        return _evaluated(number, self.values)

    def sin(self, degrees: Given) -> Number:
        return sympy.sin(self(degrees))

    def cos(self, degrees: Given) -> Number:
        return sympy.cos(self(degrees))

    def log(self, number: Number) -> Number:
        return sympy.log(self.tidy(number))

    def sqrt(self, number: Number, known: Iterable[Number] = ()) -> Number:
        square = self.value(number)
        for each in known:
            if math.isclose(self.value(each) ** 2, square, rel_tol=1e-11):
                return self.size(each)
        if not (number := sympy.S(number)).free_symbols:
            return sympy.sqrt(number)
        require(len(_radicals(number)) <= _MOST_RADICALS, TOO_LONG)
        top, bottom = map(self._root, _lowest_terms(number))
        return top / bottom

    def _root(self, polynomial: PolyElement) -> sympy.Expr:
        """Of its size, with squares taken out of the radical."""
        scale, factors = polynomial.sqf_list()
        outside = sympy.Mul(*(each.as_expr() ** (power // 2) for each, power in factors))
        inside = math.prod((each for each, power in factors if power % 2), start=polynomial.ring.one).as_expr()
        return self.size(outside) * sympy.sqrt(abs(int(scale))) * sympy.sqrt(self.size(inside))

    def tidy(self, number: Number) -> Number:
        if not (number := sympy.S(number)).free_symbols:
            return number
        top, bottom = _lowest_terms(number)
        return _factored(top) / _factored(bottom)

    def solve(self, equations: Sequence[Linear]) -> dict[str, Number]:
        names = unknowns_of(equations)
        rows = [[sympy.S(each[name]) for name in (*names, "")] for each in equations]
        field = _field([entry for row in rows for entry in row])
        entries = [[field.from_expr(entry) for entry in row] for row in rows]
        reduced, pivots = DomainMatrix(entries, (len(rows), len(names) + 1), field.to_domain()).rref(method="GJ")
        require(pivots == tuple(range(len(names))), "the equations leave something open")
        return {name: -row[-1].as_expr() for name, row in zip(names, reduced.to_list(), strict=True)}


def _lowest_terms(number: sympy.Expr) -> tuple[PolyElement, PolyElement]:
    """The numerator and the denominator, with sin² + cos² = 1."""
    field = _field([number])
    fraction = field.from_expr(number)
    top, bottom = fraction.numer, fraction.denom
    require(len(top) + len(bottom) <= _MOST_TERMS, TOO_LONG)
    generators = dict(zip(field.symbols, field.ring.gens, strict=True))
    for cosine in (each for each in field.symbols if isinstance(each, sympy.cos)):
        circle = generators[cosine] ** 2 + generators[sympy.sin(*cosine.args)] ** 2 - 1
        top, bottom = top.rem(circle), bottom.rem(circle)
    return top.cancel(bottom)


def _radicals(number: sympy.Expr) -> set[sympy.Expr]:
    return {each.base for each in number.atoms(sympy.Pow) if not each.exp.is_Integer and each.free_symbols}


def _field(numbers: Iterable[sympy.Expr]) -> FracField:
    """Rational functions of the symbols, radicals and function values. They cancel far faster than expressions do."""
    found, waiting = set(), list(numbers)
    while waiting:
        each = waiting.pop()
        if each.is_Add or each.is_Mul or (each.is_Pow and each.exp.is_Integer):
            waiting += each.args
        elif each.is_Pow:
            require(each.exp.q == 2, TOO_LONG)
            found.add(sympy.sqrt(each.base))
        elif not each.is_Rational:
            found |= {each, sympy.sin(*each.args)} if isinstance(each, sympy.cos) else {each}
    # Cosines come first, so that it is their squares which a remainder replaces.
    return FracField(sorted(found, key=lambda each: (not isinstance(each, sympy.cos), str(each))), sympy.ZZ)


def _factored(polynomial: PolyElement) -> sympy.Expr:
    """With the factor that all its terms share taken out."""
    if not polynomial:
        return sympy.S.Zero
    shared = polynomial.ring({tuple(map(min, zip(*polynomial.monoms(), strict=True))): polynomial.content()})
    return sympy.Mul(shared.as_expr(), polynomial.exquo(shared).as_expr())


def _evaluated(number: Number, values: Mapping[str, float]) -> float:
    """Many times faster than `subs`. An angle's value is in degrees."""
    if not isinstance(number, sympy.Expr) or number.is_Rational:
        return float(number)
    if number.is_Symbol:
        return values[number.name]
    parts = [_evaluated(part, values) for part in number.args]
    if isinstance(number, sympy.sin | sympy.cos):
        parts = [math.radians(parts[0])]
    if number.is_Add or number.is_Mul:
        return math.fsum(parts) if number.is_Add else math.prod(parts)
    return float(getattr(math, {"Abs": "fabs"}.get(name := type(number).__name__, name.lower()))(*parts))
