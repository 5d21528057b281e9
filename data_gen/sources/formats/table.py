"""A user's own CSV, JSON or Parquet file, with a mapping from our fields to its columns."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.problem import MISSING_FIGURES, TEXT_ONLY, Problem, names_picture
from data_gen.sources.cells import text
from data_gen.sources.source import Row, Source
from data_gen.tables.quoted_list import decoded
from rewards.inputs.columns import column_key

_SEVERAL = ("problem", "answer", "unit", "choices", "sub_questions", "images")
_ABSENT = object()


def parse_columns(pairs: Sequence[str]) -> dict[str, str]:
    """From `FIELD=COLUMN` texts."""
    columns: dict[str, str] = {}
    for pair in pairs:
        field, _, column = (part.strip() for part in pair.partition("="))
        if not field or not column or field.lower() in columns:
            raise InputError(
                f"'{pair}' is no column mapping. Write FIELD=COLUMN once for each field: problem=Question."
            )
        columns[field.lower()] = column
    return columns


def table_source(columns: Mapping[str, str]) -> Source:
    """A column that is named like a field needs no mapping. `a,b` joins columns, and `a.b` looks inside one."""
    for field in columns.keys() - Problem.model_fields.keys():
        close = difflib.get_close_matches(field, Problem.model_fields, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else "Our field comes first, and then the file's column."
        raise InputError(f"A problem has no field '{field}'. {hint} The fields: {', '.join(Problem.model_fields)}.")
    header = header_of(columns.get("problem", "problem"))
    return Source("table", "your table", "", ("*",), (header,), partial(_convert, columns))


def header_of(mapping: str) -> str:
    """A column's own name may hold a comma or a dot, so only a plain one can be looked for as the header."""
    return (mapping if re.search(r"[,.] |\.$", mapping) else re.split("[,.]", mapping)[0]).strip().lower()


def top_columns(columns: Mapping[str, str], row: Row) -> dict[str, bool]:
    """Each mapped column, and whether this row has it."""
    return {name: _cell(row, name) is not _ABSENT for field in columns for name in _names(field, columns[field], row)}


def columns_aside(problems: Iterable[Problem]) -> dict[str, bool]:
    """Those that went into `metadata`, and whether they name a picture in a problem that has no figure."""
    columns: dict[str, bool] = {}
    for each in problems:
        bare = not each.images and MISSING_FIGURES not in each.metadata
        for key in each.metadata.keys() - {MISSING_FIGURES, TEXT_ONLY, "instruction"}:
            columns[key] = columns.get(key, False) or (bare and names_picture(each.metadata[key]))
    return dict(sorted(columns.items()))


def _convert(columns: Mapping[str, str], row: Row, folder: Path) -> Row:
    return mapped(columns, row)


def mapped(columns: Mapping[str, str], row: Row) -> Row:
    """The row with our names for the mapped columns."""
    fields: Row = {}
    used = set()
    for field, mapping in columns.items():
        names = _names(field, mapping, row)
        cells = [None if (cell := _cell(row, name)) is _ABSENT else cell for name in names]
        used |= {column_key(name) for name in names}
        fields[field] = cells[0] if len(cells) == 1 else _joined(field, cells)
    others = {key: value for key, value in row.items() if column_key(key) not in used}
    return {f"{key} (column)" if column_key(key) in fields else key: value for key, value in others.items()} | fields


def _joined(field: str, cells: list[Any]) -> Any:
    filled = [cell for cell in cells if text(cell)]
    if field == "choices" and filled != cells[: len(filled)]:
        raise ValueError("an option is empty, so the later ones would get other letters")
    if field == "problem":
        return "\n\n".join(map(text, filled))
    return (cells if filled else None) if field == "unit" else filled


def _names(field: str, mapping: str, row: Row) -> list[str]:
    whole = field not in _SEVERAL or _cell(row, mapping) is not _ABSENT
    return [mapping] if whole else [name.strip() for name in mapping.split(",")]


def _cell(row: Any, name: str) -> Any:
    row = {str(number): item for number, item in enumerate(row)} if isinstance(row, list) else row
    if not isinstance(row, dict):
        return _ABSENT
    cells = {column_key(key): value for key, value in row.items()}
    outer, dot, inner = name.partition(".")
    if column_key(name) in cells or not dot:
        return cells.get(column_key(name), _ABSENT)
    return _cell(decoded(cells.get(column_key(outer))), inner)
