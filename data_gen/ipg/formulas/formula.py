"""One formula: its equation, its symbols, and when it may be used."""

import ast
import math
from collections.abc import Mapping
from dataclasses import dataclass

from data_gen.ipg.formulas.equation import Equation
from data_gen.ipg.formulas.expression import Function, Values, evaluate
from data_gen.ipg.formulas.units import read_unit
from data_gen.ipg.rejection import Reason, Rejected


@dataclass(frozen=True, slots=True)
class Symbol:
    meaning: str
    kind: str
    """A key of `KINDS`, or empty where the symbol has its own unit and range."""
    unit: str
    low: float
    high: float
    worked: float
    """Its value in an example worked apart from the code. Like the range, in SI units."""

    def allows(self, value: float) -> bool:
        return self.low - 1e-9 * abs(self.low) <= value <= self.high + 1e-9 * abs(self.high)

    def range_text(self) -> str:
        unit = read_unit(self.unit)
        return f"{unit.from_si(self.low):g} to {unit.from_si(self.high):g} {self.unit}".strip()


@dataclass(frozen=True, eq=False)
class Formula:
    id: str
    chapter: str
    equation: Equation
    symbols: Mapping[str, Symbol]
    when: str
    """Its conditions of use, in words that can follow "As"."""
    requires: tuple[ast.expr, Function] | None
    """Those of them that the values can show."""
    conserves: str | None

    def solve(self, unknown: str, values: Values) -> float:
        """The one value of `unknown` that is in range and meets the conditions. Everything is in SI units."""
        for name, value in values.items():
            if not self.symbols[name].allows(value):
                raise self._out_of_range(name, value)
        symbol = self.symbols[unknown]
        roots = self.equation.roots(unknown, values, symbol.low, symbol.high)
        if not roots:
            raise Rejected(Reason.NO_SOLUTION, f"{self.id} gives no finite {symbol.meaning} for these values")
        usable = [root for root in roots if self._applies({**values, unknown: root})]
        if self.requires and not usable:
            condition = ast.unparse(self.requires[0])
            raise Rejected(Reason.CONDITION, f"{self.id} holds when {self.when}, which needs {condition}")
        allowed = [root for root in usable if symbol.allows(root)]
        if not allowed:
            raise self._out_of_range(unknown, max(usable))
        if len(allowed) > 1:
            both = " and ".join(f"{root:.4g}" for root in allowed[:2])
            raise Rejected(Reason.AMBIGUOUS, f"{self.id} allows {both} for the {symbol.meaning}")
        return allowed[0]

    def admits(self, values: Values) -> bool:
        """Whether the values are in range and meet the conditions, whether or not they solve the equation."""
        return all(self.symbols[name].allows(value) for name, value in values.items()) and self._applies(values)

    def _applies(self, values: Values) -> bool:
        verdict = evaluate(self.requires[1], values) if self.requires else True
        return bool(verdict) and not math.isnan(verdict)

    def _out_of_range(self, name: str, value: float) -> Rejected:
        symbol = self.symbols[name]
        shown = f"{read_unit(symbol.unit).from_si(value):.4g} {symbol.unit}".strip()
        detail = f"in {self.id}, the {symbol.meaning} is {shown}, outside {symbol.range_text()}"
        return Rejected(Reason.IMPLAUSIBLE, detail)
