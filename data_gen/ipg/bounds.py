"""The range in which an answer must lie, as a reader can tell without working it out."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations

from data_gen.ipg.formulas.expression import Values
from data_gen.ipg.formulas.numerals import Amount
from data_gen.ipg.formulas.units import read_unit
from data_gen.ipg.program import Program
from data_gen.ipg.rejection import Rejected

_FACTORS = (0.4, 2.5, 0.1, 10)


def bounds(
    program: Program, givens: Mapping[str, Amount], answer: float, unit: str, reach: float
) -> tuple[float, float]:
    """In SI units, and at most the factor `reach` from the answer.

    A reader compares the answer with each like given, with the sum of two, and with each weight. Such a landmark is a
    bound if no change of one given takes the answer past it: a speed after friction stays under the speed before.
    """
    stated = {name: given.si for name, given in givens.items()}
    low, high = sorted((answer / reach, answer * reach))
    landmarks = _landmarks(givens, stated, unit)
    above = {key: mark > answer for key, mark in landmarks.items() if low < mark < high}
    variants = _variants(program, givens, stated)
    while above and (values := next(variants, None)):
        moved = _landmarks(givens, values, unit)
        above = {key: side for key, side in above.items() if (moved[key] > values[program.answer]) == side}
    return (
        max([low, *(landmarks[key] for key, side in above.items() if not side)]),
        min([high, *(landmarks[key] for key, side in above.items() if side)]),
    )


def _landmarks(givens: Mapping[str, Amount], values: Values, unit: str) -> dict[tuple[str, ...], float]:
    like = _alike(givens, unit)
    found: dict[tuple[str, ...], float] = {
        names: math.fsum(values[name] for name in names) for count in (1, 2) for names in combinations(like, count)
    }
    if "g" in givens and read_unit(unit).dimension == read_unit("N").dimension:
        found |= {(name, "g"): values[name] * values["g"] for name in _alike(givens, "kg")}
    return found


def _alike(givens: Mapping[str, Amount], unit: str) -> list[str]:
    wanted = read_unit(unit)
    units = {name: read_unit(given.unit) for name, given in givens.items()}
    return [
        name for name, each in units.items() if (each.dimension, each.angular) == (wanted.dimension, wanted.angular)
    ]


def _variants(program: Program, givens: Mapping[str, Amount], stated: Values) -> Iterator[Values]:
    """The problem with one given changed, where it still has a solution and like givens keep their order."""
    for factor in _FACTORS:
        for name, old in stated.items():
            others = [stated[other] for other in _alike(givens, givens[name].unit) if other != name]
            if all((other < old) == (other < old * factor) for other in others):
                try:
                    values = program.run({**stated, name: old * factor})
                except Rejected:
                    continue
                if values[program.answer] >= 0 or program.steps[-1].formula:
                    yield values
