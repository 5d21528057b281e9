"""What a scene writes into: quantities, the steps between them, sentences and a sketch."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from data_gen.ipg.diagrams.canvas import Canvas
from data_gen.ipg.formulas.library import Library
from data_gen.ipg.formulas.numerals import Amount, amount, read_amount
from data_gen.ipg.formulas.units import read_unit
from data_gen.ipg.program import Line, read_line
from data_gen.ipg.rejection import Reason, Rejected

T = TypeVar("T")

CONSTANTS = {
    "g": ("g", ["9.8 m/s²", "9.81 m/s²", "9.8 m/s²", "10 m/s²"]),
    "G": ("G", ["6.67 × 10^-11 N m²/kg²"]),
    "R_gas": ("R", ["8.31 J/(mol K)", "8.314 J/(mol K)"]),
    "k_e": ("the Coulomb constant k", ["8.99 × 10^9 N m²/C²", "9.0 × 10^9 N m²/C²"]),
}
"""A step may use these without introducing them. The statement always gives their values."""


@dataclass(slots=True)
class Quantity:
    meaning: str
    """A noun phrase that leaves no doubt, such as "the speed of the block at the foot of the ramp"."""
    unit: str
    stage: int
    told: int = 0
    """How many sentences it takes to set it up."""
    amount: Amount | None = None
    step: Line | None = None
    askable: bool = True
    question: str = ""


class Story:
    def __init__(self, random: Random, library: Library) -> None:
        self.random, self.library = random, library
        self.quantities: dict[str, Quantity] = {}
        self.values: dict[str, float] = {}
        """In SI units."""
        self.lines: list[Line] = []
        self.sentences: list[str] = []
        self.assumptions: Callable[[str], Sequence[str]] | None = None
        """From as much of the story as a problem tells, the wordings of an idealisation that closes it."""
        self.sketches: list[tuple[int, Callable[[Canvas], None]]] = []
        self.stage = 0
        self.may_vary = True
        """Whether its words may be swapped for synonyms."""

    def pick(self, *options: T) -> T:
        return self.random.choice(options)

    def next_stage(self) -> None:
        """A problem that tells of a stage must need something from it."""
        self.stage += 1

    def say(self, *templates: str) -> None:
        """One of these wordings.

        `<a|b>` is either; `[ at $v]` stays only if v is given; `[ at $v~ slowly]` has an else.
        """
        self.sentences.append(self.random.choice(templates))

    def sketch(self, draw: Callable[[Canvas], None]) -> None:
        self.sketches.append((self.stage, draw))

    def given(self, name: str, meaning: str, low: float, high: float, unit: str = "", figures: int = 2) -> float:
        """Draw a value, in `unit`, and return it. The problem may give it or ask for it."""
        wide = low > 0 and high > 4 * low
        taken = {each.amount.number for each in self.quantities.values() if each.amount}
        for _ in range(4):  # With two equal numbers, a solver could mix them up and still be right.
            number = low * (high / low) ** self.random.random() if wide else self.random.uniform(low, high)
            if (stated := amount(number, unit, figures)).number not in taken:
                break
        return self._state(name, meaning, stated, askable=True)

    def known(self, name: str, meaning: str, text: str) -> float:
        """A value from the tables, which is never the unknown."""
        return self._state(name, meaning, read_amount(text), askable=False)

    def find(
        self,
        name: str,
        meaning: str,
        call: str,
        unit: str | None = None,
        question: str = "",
        within: Sequence[float] = (0, math.inf),
        askable: bool = True,
    ) -> float:
        """Add a step, and return its result in `unit`. A result outside `within` ends the story."""
        step = self._run(f"{name} = {call}")
        if unit is None:
            unit = step.formula.symbols[step.unknown].unit if step.formula else self.quantities[step.reads[0]].unit
        self._add(name, Quantity(meaning, unit, self.stage, len(self.sentences), None, step, askable, question))
        number = read_unit(unit).from_si(self.values[name])
        if not within[0] < number < within[1]:
            raise Rejected(Reason.IMPLAUSIBLE, f"{meaning} would be {number:.3g} {unit}")
        return number

    def require(self, condition: str) -> None:
        """Something that must hold for the story to happen as it is told."""
        self._run(f"require({condition})")

    def results(self) -> Iterator[tuple[str, list[Line], frozenset[str]]]:
        """Each computed quantity that may be asked for, with the steps that lead to it and their formulas."""
        sources: dict[str, set[str]] = {}
        for name, quantity in self.quantities.items():
            sources[name] = {name}.union(*(sources[read] for read in quantity.step.reads)) if quantity.step else {name}
            if quantity.step and quantity.askable:
                steps = [line for line in self.lines if line.target in sources[name]]
                if {self.quantities[source].stage for source in sources[name]}.issuperset(range(quantity.stage)):
                    yield name, steps, frozenset(step.formula.id for step in steps if step.formula)

    def _run(self, text: str) -> Line:
        line = read_line(text, self.library)
        for name in line.reads:
            if name not in self.values:
                self.known(name, CONSTANTS[name][0], self.random.choice(CONSTANTS[name][1]))
                self.quantities[name].stage = -1
        result = line.run(self.values)
        if line.target:
            self.values[line.target] = result
        self.lines.append(line)
        return line

    def _state(self, name: str, meaning: str, stated: Amount, askable: bool) -> float:
        self._add(name, Quantity(meaning, stated.unit, self.stage, amount=stated, askable=askable))
        self.values[name] = stated.si
        return stated.number

    def _add(self, name: str, quantity: Quantity) -> None:
        if self.quantities.setdefault(name, quantity) is not quantity:
            raise ValueError(f"The scene uses the name {name} twice.")
