"""Wrong options: the results of two typical mistakes, and of both together.

Were each option one mistake away from the answer, a policy could pick the one at the hub without any physics. The four
corners of a square have no hub. Squares are drawn so that each corner is as likely to be the answer, whatever its size.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from random import Random

from data_gen.ipg.bounds import bounds
from data_gen.ipg.formulas.equation import Equation, equation
from data_gen.ipg.formulas.expression import Values
from data_gen.ipg.formulas.numerals import Amount, amount
from data_gen.ipg.formulas.units import read_unit
from data_gen.ipg.program import Line, Program, line_name
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.sizes import Sizes
from data_gen.ipg.verifier import OPTION_FIGURES, OPTION_GAP

_MISREMEMBERED = (
    (r"\bsin\(", "cos(", "sine for cosine"),
    (r"\bcos\(", "sin(", "cosine for sine"),
    (r"\btan\(", "sin(", "sine for tangent"),
    (r"\*(sin|cos)\(\w+\)", "", "a vector left unresolved"),
    (r"/2(?![\w.])", "", "a half left out"),
    (r"(?<=[ (])2\*", "", "a factor of two left out"),
    (r"(?<==)([^2+-]+)$", r"\1/2", "a half put in"),
    (r"(?<==)([^2+-]+)$", r"\1*2", "a factor of two put in"),
    (r"\^2(?![\w.])", "", "a square left out"),
    (r"\bsqrt\(", "(", "a root left out"),
    (r"\*g\b", "", "g left out"),
    (r"\((m1) \+ m2\)", r"\1", "a mass left out"),
    (r"\(m1 \+ (m2)\)", r"\1", "a mass left out"),
    (" - ", " + ", "a wrong sign"),
    (r" \+ ", " - ", "a wrong sign"),
)
_SLIP_SHARE = 0.15
"""The weight of the slips on one side of the answer, against 1 for the typical mistakes there."""
_REMEMBERED = 30
LAYOUTS = 8
"""The answer has one of four ranks, and the options are centred under or over the usual size."""
_FARTHEST = 2.9
"""The largest ratio of two options. Where they lie further apart, the answer is mostly a middle one."""


@dataclass(frozen=True)
class _Mistake:
    name: str
    givens: Values = field(default_factory=dict)
    equations: Mapping[Line, Equation] = field(default_factory=dict)
    factor: float = 1.0

    def then(self, other: "_Mistake") -> "_Mistake":
        name = f"{self.name}, twice" if self.name == other.name else f"{self.name}, and {other.name}"
        changes = {**self.givens, **other.givens}, {**self.equations, **other.equations}
        return _Mistake(name, *changes, self.factor * other.factor)


@dataclass
class Question:
    """What the composer remembers of one scene's problems with one unknown, to keep their options fair."""

    usual: Sizes
    layout: int
    """That of the next options. It holds until a problem can meet it, so that all layouts are as common."""
    _weights: list[list[float]] = field(default_factory=list)

    def keeps(self, weights: list[float], random: Random) -> bool:
        """`weights` are those of a problem's squares, by layout. One with less than is usual is kept less often."""
        self._weights = [*self._weights[-_REMEMBERED:], weights]
        mean = math.fsum(each[self.layout] for each in self._weights) / len(self._weights)
        return random.random() * mean < weights[self.layout]


def distractors(
    program: Program, givens: Mapping[str, Amount], values: Values, unit: str, question: Question | None, random: Random
) -> list[tuple[Amount, str]]:
    """Three options, each with its mistake."""
    scale = read_unit(unit)
    right = scale.from_si(values[program.answer])

    def chance(number: float) -> float:
        """How likely a number is as the answer. An exact answer is round more often than a mistake's result is."""
        return 1 if not question else 0 if _is_round(number) else question.usual.density(number)

    if not (own := chance(right)):
        raise Rejected(Reason.CHOICES, "the answer would stand out among any options")
    low, high = map(scale.from_si, bounds(program, givens, values[program.answer], unit, _FARTHEST))

    def outcome(mistake: _Mistake) -> float:
        number = scale.from_si(_rerun(program, values, mistake)) * mistake.factor
        return number if 1 / _FARTHEST < number / right < _FARTHEST and _apart(number, right) else math.nan

    def believable(number: float) -> bool:
        return low < number < high and chance(number) > 0 and _conceivable(program, values, scale.to_si(number))

    def layout(a: float, b: float, c: float) -> int:
        over = question and math.log(abs(right * a * b * c)) / 4 > question.usual.median
        return (a < right) + (b < right) + (c < right) + 4 * bool(over)

    sizes = [(1.09 * 1.07 ** (step + random.random())) ** way for step in range(6) for way in (1, -1)]
    slips = [_Mistake("a numerical slip", factor=size) for size in sizes]
    # Mistakes that raise the answer weigh as much as those that lower it.
    singles = []
    for mistakes, share in ((_mistakes(program, givens, values), 1), (slips, _SLIP_SHARE)):
        results = [(each, outcome(each)) for each in mistakes]
        for side in ([each for each in results if each[1] < right], [each for each in results if each[1] > right]):
            singles += [(mistake, n, share / len(side), chance(n)) for mistake, n in side if believable(n)]
    # Weighted by its least usual corner, a square is as likely to be drawn from any of the four.
    squares: list[list[tuple[float, _Mistake, float, _Mistake, float]]] = [[] for _ in range(LAYOUTS)]
    for (first, a, one, at_a), (second, b, other, at_b) in combinations(singles, 2):
        c = a * b / right
        close = max(a / b, b / a, c / right, right / c) < _FARTHEST
        if close and low < c < high and _apart(a, b) and _apart(c, right) and (at_c := chance(c)):
            fairness = min(own, at_a, at_b, at_c) / own
            squares[layout(a, b, c)].append((one * other * fairness, first, a, second, b))
    if question and not question.keeps([sum(square[0] for square in each) for each in squares], random):
        raise Rejected(Reason.CHOICES, "its options would hint at the answer")
    for wanted in [question.layout] if question else random.sample(range(LAYOUTS), LAYOUTS):
        for _, first, a, second, b in sorted(squares[wanted], key=lambda square: random.expovariate(square[0])):
            c = outcome(both := first.then(second))
            if believable(c) and _apart(a, c) and _apart(b, c) and layout(a, b, c) == wanted:
                if question:
                    question.layout = random.randrange(LAYOUTS)
                chosen = ((a, first), (b, second), (c, both))
                return [(amount(number, unit, OPTION_FIGURES), mistake.name) for number, mistake in chosen]
    raise Rejected(Reason.CHOICES, "there are too few believable wrong options")


def _apart(a: float, b: float) -> bool:
    return abs(a - b) > OPTION_GAP * max(abs(a), abs(b))


def _is_round(number: float) -> bool:
    return f"{abs(number):.{OPTION_FIGURES - 1}e}"[OPTION_FIGURES] == "0"


def _conceivable(program: Program, values: Values, option: float) -> bool:
    """It is in its quantity's range, as an efficiency is under 1, and no condition rules it out."""
    last, trial = program.steps[-1], {**values, program.answer: option}
    if not all(line.arguments(trial)[""] for line in program.lines if not line.target):
        return False
    if not (formula := last.formula):
        return True
    if formula.symbols[last.unknown].kind == "friction" and values[program.answer] < 1 < option:
        return False
    return formula.admits({**last.arguments(values), last.unknown: option})


def _mistakes(program: Program, givens: Mapping[str, Amount], values: Values) -> Iterator[_Mistake]:
    for step in program.steps:
        if not step.formula:
            continue
        symbols = step.formula.symbols
        for wrong, mistake in _misremembered(step.formula.equation.text):
            if step.unknown in wrong.names:
                yield _Mistake(mistake, equations={step: wrong})
        for symbol, tree in step.trees.items():
            if symbols[symbol].kind == "friction" and line_name(tree) in givens:
                yield _Mistake("friction left out", {line_name(tree): 0.0})
            if symbols[symbol].unit == symbols[step.unknown].unit and line_name(tree) not in givens:
                yield _Mistake("a step skipped", equations={step: equation(f"{step.unknown} = {symbol}")})
    for name, given in givens.items():
        if given.si != given.number:
            yield _Mistake("a unit left unconverted", {name: given.number})
    for first, second in combinations(givens, 2):
        if givens[first].unit == givens[second].unit:
            yield _Mistake("two givens mixed up", {first: values[second], second: values[first]})


@lru_cache(maxsize=1024)
def _misremembered(text: str) -> list[tuple[Equation, str]]:
    return [
        (equation(text[: found.start()] + found.expand(new) + text[found.end() :]), mistake)
        for old, new, mistake in _MISREMEMBERED
        for found in re.finditer(old, text)
    ]


def _rerun(program: Program, start: Values, mistake: _Mistake) -> float:
    """As a student would: without regard to ranges or conditions."""
    values, changed = {**start, **mistake.givens}, set(mistake.givens)
    for step in program.steps:
        if step not in mistake.equations and changed.isdisjoint(step.reads):
            continue
        target, arguments = str(step.target), step.arguments(values)
        changed.add(target)
        if step.formula:
            relation = mistake.equations.get(step, step.formula.equation)
            root = relation.root_near(step.unknown, arguments, start[target])
            values[target] = root if relation.holds({**arguments, step.unknown: root}, 1e-4) else math.nan
        else:
            values[target] = arguments[""]
    return values[program.answer]
