"""Compares two scalars: numbers, quantities or formulas."""

import math
from dataclasses import dataclass

from rewards.answers.comparing.equivalence import proportion, same_formula
from rewards.answers.reading.formula import Formula, formula_of
from rewards.answers.reading.latex import UnreadableError
from rewards.answers.reading.parse import parse
from rewards.answers.reading.tree import Node, Sum, bare, factors_of, row_of
from rewards.answers.reading.units import Unit, WrittenUnit, conversion
from rewards.answers.reading.values import Certainty, Scalar

DEGREE, PERCENT = (("degree", 1),), (("percent", 1),)
_PLAIN_RATIOS: dict[Unit, float] = {DEGREE: math.pi / 180, PERCENT: 0.01, (("permille", 1),): 1e-3, (("ppm", 1),): 1e-6}


@dataclass(frozen=True, slots=True)
class Rules:
    """What a comparison needs to know beyond the two values."""

    tolerance: float
    difference: bool = False
    """Whether a temperature is a difference, for which 1 K is 1 °C."""


def same_scalar(gold: Scalar, given: Scalar, rules: Rules) -> bool:
    """Letters may be a unit or symbols, so this tries each reading that the two sides together allow."""
    if gold.unit is None or not gold.certainty:
        return _same_without_unit(gold, given, rules)
    if given.unit and (
        given.certainty is Certainty.CERTAIN or not gold.magnitude.symbols - given.magnitude.symbols - {"±"}
    ):
        converted = in_gold_unit(gold, given, rules)
        if converted is not None and _same(gold.magnitude, gold.magnitude_node, converted, given, rules):
            return True
        if converted is not None and _same_with_273(gold, given, rules):
            return True
        if given.certainty is Certainty.CERTAIN or (given.certainty and not gold.magnitude.symbols):
            return False
    if given.whole is None:
        return False
    if any(
        _same(gold.magnitude, gold.magnitude_node, each, given, rules) for each in _bare_readings(gold, given.whole)
    ):
        return True
    # 13/3 m may be a mass after all, and then 13m/3 is the same.
    if gold.certainty is Certainty.LIKELY and gold.whole and gold.whole.symbols and given.unit is None:
        return same_formula(gold.whole, given.whole, rules.tolerance)
    return False


def _same_with_273(gold: Scalar, given: Scalar, rules: Rules) -> bool:
    """Textbooks put 0 °C at 273 K. Near the zero of either scale, the missing 0.15 is more than the tolerance."""
    found = gold.unit and given.unit and conversion(given.unit, gold.unit, rules.difference)
    if not found or not math.isclose(abs(found.offset), 273.15):
        return False
    converted = given.magnitude.converted(found.factor / gold.scale, round(found.offset) / gold.scale)
    return same_formula(gold.magnitude, converted, rules.tolerance)


def in_gold_unit(gold: Scalar, given: Scalar, rules: Rules) -> Formula | None:
    """The given magnitude in the gold's unit, or None if the dimensions differ."""
    assert gold.unit and given.unit
    # Against a temperature in °C, "25 C" and "25°" can mean nothing else.
    if gold.unit.words == ("°C",) and given.unit.words in (("C",), ("°",)) and not given.unit.divided:
        return given.magnitude
    found = conversion(given.unit, gold.unit, rules.difference)
    return found and given.magnitude.converted(found.factor * given.scale / gold.scale, found.offset / gold.scale)


def _bare_readings(gold: Scalar, given: Formula) -> list[Formula]:
    """A value without a unit is read in the gold's, with or without the power of ten that is kept with it."""
    readings = [given] if gold.scale == 1 else [given, given.converted(1 / gold.scale)]
    unit = gold.unit.readings[0] if gold.unit else ()
    if unit == DEGREE and "radians" in given.traits:
        readings.append(given.converted(1 / _PLAIN_RATIOS[DEGREE]))
    if unit == PERCENT:
        readings.append(given.converted(100 / gold.scale))
    if gold.unit and given.symbols and (multiple := _multiple_of(gold.unit, given)) is not None:
        readings.append(Formula(lambda point: multiple / gold.scale, frozenset(), rounded=True))
    return readings


def _multiple_of(unit: WrittenUnit, given: Formula) -> complex | None:
    """A gold may be in units of a symbol of its problem, such as p_0. The answer then has that as a factor."""
    if len(unit.words) != 1 or "_" not in unit.words[0]:
        return None
    try:
        return proportion(formula_of(parse(unit.words[0])), given)
    except UnreadableError:
        return None


def _same_without_unit(gold: Scalar, given: Scalar, rules: Rules) -> bool:
    if gold.unit and given.unit and given.certainty:
        converted = in_gold_unit(gold, given, rules)
        if converted is not None and same_formula(gold.magnitude, converted, rules.tolerance):
            return True
        if given.certainty is Certainty.CERTAIN and not gold.whole:
            return False
    if gold.whole is None:
        return False
    readings = _bare_readings(gold, given.whole) if given.whole else []
    if given.unit and given.certainty and (given.certainty is Certainty.CERTAIN or not gold.whole.symbols):
        for each in _unitless_readings(gold.whole, given.magnitude, given.unit):
            readings += [each] if gold.scale == 1 else [each, each.converted(1 / gold.scale)]
    return any(_same(gold.whole, gold.node, each, given, rules) for each in readings)


def _unitless_readings(gold: Formula, magnitude: Formula, unit: WrittenUnit) -> list[Formula]:
    """Many golds leave their unit to the problem's text, so the number counts as it stands. A percentage does not."""
    ratio = _PLAIN_RATIOS.get(unit.readings[0])
    if ratio is None:
        return [] if unit.words == ("e",) else [magnitude]
    as_written = unit.readings[0] == DEGREE and "radians" not in gold.traits
    return [magnitude.converted(ratio), *([magnitude] if as_written else [])]


def _same(gold: Formula, gold_node: Node, reading: Formula, given: Scalar, rules: Rules) -> bool:
    if "±" not in gold.symbols | reading.symbols:
        return same_formula(gold, reading, rules.tolerance)
    ours, theirs = _is_measured(gold, gold_node), _is_measured(given.magnitude, given.magnitude_node)
    if ours != theirs:
        # An uncertainty that only one side gives is set aside.
        return same_formula(gold.given({"±": 0}), reading.given({"±": 0}), rules.tolerance)
    # ∓3 is the same pair as ±3.
    return same_formula(gold, reading, rules.tolerance) or all(
        same_formula(gold.given({"±": sign}), reading.given({"±": -sign}), rules.tolerance) for sign in (1, -1)
    )


def _is_measured(formula: Formula, node: Node) -> bool:
    """Whether it is a number with a small uncertainty, and not a pair of solutions."""
    if formula.symbols != {"±"}:
        return False
    head = bare(row_of(factors_of(bare(node))[:1]))
    if not isinstance(head, Sum) or len(head.terms) != 2 or head.terms[1][0] != "±":
        return False
    centre, high = formula.given({"±": 0}).constant, formula.given({"±": 1}).constant
    irrational = formula_of(head.terms[1][1]).constant
    if centre is None or high is None or irrational is None:
        return False
    return abs(high - centre) <= 0.25 * abs(centre) and float(f"{abs(irrational):.6g}") == float(
        f"{abs(irrational):.12g}"
    )
