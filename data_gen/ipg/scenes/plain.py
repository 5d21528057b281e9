"""A bare scene for each formula of a user's chapter, which no written scene knows."""

from functools import partial

from data_gen.errors import InputError
from data_gen.ipg.formulas.formula import Formula, Symbol
from data_gen.ipg.formulas.numerals import NUMERAL, value_of
from data_gen.ipg.formulas.units import read_unit, respell
from data_gen.ipg.scenes.registry import Scene
from data_gen.ipg.scenes.story import Story

_LITERAL = str.maketrans("<>[]$", "‹›()＄")


def plain_scene(formula: Formula) -> Scene:
    for words in (formula.when, *(symbol.meaning for symbol in formula.symbols.values())):
        if any(map(value_of, NUMERAL.finditer(respell(words)))):
            raise InputError(
                f"Chapter {formula.chapter}, formula '{formula.id}': a statement would take the number in "
                f"'{words[:80]}' for a given. Write it in words, or make it a symbol."
            )
    return Scene(f"plain:{formula.id}", partial(_tell, formula=formula), weight=2, formula=formula.id)


def _tell(s: Story, formula: Formula) -> None:
    s.may_vary = False  # In another field, "lift" is no elevator.
    _derive(s, formula, {}, [])


def _derive(s: Story, formula: Formula, names: dict[tuple[str, str], str], used: list[Formula]) -> str:
    """Within a chapter, symbols with the same meaning and unit are one quantity, so formulas chain through them."""
    used.append(formula)
    (result, outcome), *inputs = formula.symbols.items()
    for key, symbol in inputs:
        if _identity(symbol) in names:
            continue
        sources = [
            other
            for other in s.library.added
            if other.chapter == formula.chapter
            and other not in used
            and _identity(next(iter(other.symbols.values()))) == _identity(symbol)
            and not any(_identity(each) in map(_outcome, used) for each in other.symbols.values())
        ]
        if sources and s.random.random() < 0.6:
            _derive(s, s.pick(*sources), names, used)
        else:
            _draw(s, names.setdefault(_identity(symbol), f"{key}_{len(s.quantities)}"), symbol)
    s.say(f"<Suppose|Assume> that {formula.when.translate(_LITERAL)}.")
    name = names.setdefault(_identity(outcome), f"{result}_{len(s.quantities)}")
    arguments = ", ".join(f"{key}={names[_identity(symbol)]}" for key, symbol in inputs)
    s.find(name, f"the {outcome.meaning}", f"{formula.id}({arguments})", within=(-1e60, 1e60))
    return name


def _draw(s: Story, name: str, symbol: Symbol) -> None:
    """Near the worked value, the one value known to make sense. A range within 2% marks a constant."""
    unit = read_unit(symbol.unit)
    low, worked, high = (unit.from_si(value) for value in (symbol.low, symbol.worked, symbol.high))
    if high - low < 0.02 * abs(worked) or symbol.kind == "count":
        s.known(name, f"the {symbol.meaning}", f"{worked:.6g} {symbol.unit}".strip())
    else:
        near = sorted((worked / 2, worked * 2)) if worked else (low, high)
        s.given(name, f"the {symbol.meaning}", max(low, near[0]), min(high, near[1]), symbol.unit, figures=3)


def _identity(symbol: Symbol) -> tuple[str, str]:
    return symbol.meaning, symbol.unit


def _outcome(formula: Formula) -> tuple[str, str]:
    return _identity(next(iter(formula.symbols.values())))
