"""A draw's exact answers, the answers of its traps, and the checks that make them safe as golds."""

import math
from collections.abc import Sequence
from random import Random

import sympy

from data_gen.ipg.families import family
from data_gen.ipg.modelling.givens import Givens
from data_gen.ipg.modelling.working import TOO_LONG, Algebra, Work, require
from data_gen.ipg.rejection import Reason, Rejected
from rewards import grade

TRAP_GAP = 0.05
AGREEMENT = 1e-3
_NUDGE, _NUDGES, _MOST_MOVED = 0.01, 3, 0.12
_LONGEST_FORMULA = 420


class Drawn:
    """One draw of a family. Its number `draw` fixes everything about it."""

    def __init__(self, name: str, level: int, draw: int, symbolic: bool) -> None:
        self.level, self.random = level, Random(f"{name} {level} {draw}")
        self.givens = Givens(self.random, symbolic)
        self.setup = family(name)(self.random, level, self.givens)
        self.work = Work(self.givens.values)
        self.answers: dict[str, float] = {}
        self.traps: dict[str, dict[str, float]] = {}
        """For each quantity that is fit to be the question, the shortcuts that miss it and what they give."""

    def solve(self) -> None:
        found = self.setup.solve(self.work)
        self.answers = {name: _settled(found[name]) for name in self.setup.asks if abs(found.get(name, 0)) > 1e-7}
        traps: dict[str, dict[str, float]] = {name: {} for name in self.answers if not self.setup.asks[name].lead}
        for shortcut in self.setup.shortcuts:
            try:
                results = self.setup.solve(Work(self.givens.values, shortcut))
            except Rejected:
                continue  # This shortcut leads nowhere, so it tempts nobody.
            for name in traps.keys() & results.keys():
                value = _settled(results[name])
                misses = all(apart(value, other, TRAP_GAP) for other in (self.answers[name], *traps[name].values()))
                if misses and (value >= 0 or self.setup.asks[name].signed):
                    traps[name][shortcut] = value
        self.traps = {name: each for name, each in traps.items() if len(each) >= (2 if self.level > 2 else 1)}
        if not self.traps:
            raise Rejected(Reason.NO_TRAP, "the simpler models give nearly the right answer")

    def check_clear_of_borders(self, names: Sequence[str]) -> None:
        """With all givens a per cent off, either way, the same things happen, and the answers move little."""
        for _ in range(_NUDGES):
            for values in self._nudged():
                work = Work(values)
                moved = self.setup.solve(work)
                if [step for step, _ in work.steps] != [step for step, _ in self.work.steps]:
                    raise Rejected(Reason.BORDER, "slightly other values would lead to another regime")
                if any(apart(moved.get(name, 0), self.answers[name], _MOST_MOVED) for name in names):
                    raise Rejected(Reason.ILL_CONDITIONED, "rounding would change the answer beyond the tolerance")

    def _nudged(self) -> list[dict[str, float]]:
        """The givens, each moved a little by itself, and then each moved the other way."""
        values = self.givens.values
        moves = {name: self.random.choice((-1, 1)) * self.random.uniform(0.5, 1) * _NUDGE for name in values}
        return [{name: value * (1 + way * moves[name]) for name, value in values.items()} for way in (1, -1)]

    def check_simulation(self, names: Sequence[str]) -> None:
        simulated = self.setup.simulate()
        for name in names:
            _check_agrees(simulated.get(name, math.nan), self.answers[name], "the simulation", AGREEMENT)

    def formula(self, name: str) -> tuple[str, dict[str, str]]:
        """The answer in LaTeX, and likewise the first of its traps."""
        right = self._expression(name, "")
        sums = [each for each in right.atoms(sympy.Add) if each.free_symbols]
        require(sums, "the formula is only a number times a product of symbols")
        gold = _latex(right)
        require(len(gold) <= _LONGEST_FORMULA, TOO_LONG)
        for values in self._nudged():  # At the stated values, an accident such as sin 45° = cos 45° could hide a fault.
            _check_agrees(Algebra(values).value(right), self.setup.solve(Work(values))[name], "the formula", 1e-7)
        # This form is equal to the gold only where the radicals are real, as those that a solver finds may be.
        real = right.replace(
            lambda each: each.is_Pow and not each.exp.is_Integer, lambda root: sympy.Abs(root, evaluate=False)
        )
        if not grade(rf"\boxed{{\frac{{2 ({_latex(real)})}}{{2}}}}", gold):
            raise Rejected(Reason.GOLD, "the grader does not know the answer in another form")
        shortcut = next(iter(self.traps[name]))
        trap = _latex(self._expression(name, shortcut))
        if grade(rf"\boxed{{{trap}}}", gold):
            raise Rejected(Reason.GOLD, "the grader takes the trap's formula for the answer")
        return gold, {shortcut: trap}

    def _expression(self, name: str, shortcut: str) -> sympy.Expr:
        algebra = Algebra(self.givens.values, shortcut)
        return algebra.tidy(self.setup.solve(algebra)[name])


def _check_agrees(value: float, exact: float, method: str, tolerance: float) -> None:
    if not math.isclose(value, exact, rel_tol=tolerance):
        raise Rejected(Reason.DISAGREE, f"{method} gives {value:.5g}, and not {exact:.5g}")


def apart(one: float, other: float, gap: float) -> bool:
    return abs(one - other) > gap * max(abs(one), abs(other))


def _settled(number: float) -> float:
    """Without the last digits, which differ between machines, and would decide how 1.2345 is rounded."""
    return float(f"{round(float(number), 14):.10g}")


def _latex(formula: sympy.Expr) -> str:
    return str(sympy.latex(formula, ln_notation=True))
