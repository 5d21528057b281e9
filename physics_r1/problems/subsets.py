"""Chooses problems by their fields: `topic=optics,waves`, `language!=en`, `difficulty>=3`."""

import difflib
import operator
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import Any

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.problems.questions import answer_format
from physics_r1.runtime.errors import listed
from rewards.inputs.columns import column_key

_CONDITION = re.compile(r"\s*([^=!<>]*[^=!<>\s])\s*(==?|!=|<=?|>=?)\s*(.*?)\s*", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

Value = float | str


def conditions(texts: Sequence[str]) -> list[str]:
    """In one spelling and order, so that the same subset is known again."""
    return sorted({"".join(_parts(text)) for text in texts})


def subset(name: str, problems: list[Problem], where: Sequence[str]) -> list[Problem]:
    """Those that meet every condition. A field or a value that no problem has is taken for a slip."""
    if not where:
        return problems
    records = list(map(_fields, problems))
    marks = [_meets(name, records, condition) for condition in where]
    if not (kept := [problem for problem, *met in zip(problems, *marks, strict=True) if all(met)]):
        either = " Every --where must hold. For either of two values, write FIELD=A,B." if len(where) > 1 else ""
        raise InputError(f"No problem of {name} has {' and '.join(where)}.{either}")
    return kept


def _parts(text: str) -> tuple[str, str, str]:
    if not (found := _CONDITION.fullmatch(text)):
        raise InputError(f"--where '{text}' is no condition. Write topic=optics,waves, language!=en or difficulty>=3.")
    field, sign, value = found.groups()
    if sign in _ORDERS and isinstance(_value(value), str):
        raise InputError(f"--where '{text}' compares with '{value}', which is no number.")
    return column_key(field), sign.replace("==", "="), value.casefold()


def _meets(name: str, records: list[dict[str, Any]], condition: str) -> list[bool]:
    field, sign, text = _parts(condition)
    known = list(dict.fromkeys(key for record in records for key in record))
    if field not in known:
        close = difflib.get_close_matches(field, known, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else f"They have: {', '.join(known)[:600]}."
        raise InputError(f"No problem of {name} has the field '{field}'. {hint}")
    cells = [record.get(field) for record in records]
    values = [list(map(_value, cell if isinstance(cell, list) and cell else [cell])) for cell in cells]
    if sign in _ORDERS:
        return [any(isinstance(each, float) and _ORDERS[sign](each, float(text)) for each in own) for own in values]
    present = Counter(each for own in values for each in own)
    # A value may itself hold a comma.
    wanted = [text] if _value(text) in present else text.split(",")
    if absent := [each for each in wanted if _value(each) not in present]:
        shown = listed(f"{each:g}" if isinstance(each, float) else repr(each) for each, _ in present.most_common())
        raise InputError(f"No problem of {name} has the {field} '{absent[0].strip()}'. There are: {shown}.")
    chosen = set(map(_value, wanted))
    return [chosen.isdisjoint(own) == (sign == "!=") for own in values]


def _fields(problem: Problem) -> dict[str, Any]:
    """What is in `metadata` goes by its own name too, unless a field has that."""
    inner = _flat(problem.metadata)
    own = _flat(problem.record()) | {"answer_format": answer_format(problem)}
    return {key: cell for key, cell in inner.items() if key not in Problem.model_fields} | own


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, cell in record.items():
        name = prefix + column_key(str(key))
        flat |= _flat(cell, f"{name}.") if isinstance(cell, dict) else {name: cell}
    return flat


def _value(cell: object) -> Value:
    """3, 3.0 and "3" are one value, and so are "Optics" and "optics"."""
    text = unicodedata.normalize("NFC", "" if cell in (None, []) else str(cell)).strip().casefold()
    return float(text) if re.fullmatch(r"[-+]?(?:[0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)", text) else text
