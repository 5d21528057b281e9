"""The problem record, its reader and its writer."""

import hashlib
import json
import os
import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, MutableSequence, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from data_gen.errors import InputError, first_fault
from data_gen.files import write_whole
from data_gen.tables.decimal_commas import golds_with_decimal_points
from data_gen.tables.quoted_list import quoted_list
from data_gen.tables.rows import TABLES, MissingColumn, read_rows
from rewards.inputs.backslashes import lost_backslash, with_backslashes
from rewards.inputs.columns import column_key, is_empty, lettered_golds, with_unit_and_choices

MAX_STATEMENT_CHARACTERS = 200_000
MARKER = "<image>"
ESCAPED_MARKER = "&lt;image&gt;"
"""Stands for the marker's own characters. It does not hold the marker, so no count of markers includes it."""
MISSING_FIGURES = "missing_figures"
"""In `metadata`: how many figures the statement needs that the copy does not hold."""
TEXT_ONLY = "text_only"
"""In `metadata`: the user has chosen to have the problem asked without those figures."""

_TEXTS = ("problem", "solution", "choices", "sub_questions")
_FIGURE_COLUMN = re.compile(
    r"(?:question_)?(?:image|img|figure|fig|picture|diagram)s?(?:_?(?:path|file|file_?name|name|url|list)s?)?(?:_?(\d\d?))?"
)
_PICTURE = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|bmp|tiff?|svg|eps)\W{0,3}$|[/\\][0-9a-f]{64}$")
_CHATS = {"messages", "conversations"}


class Problem(BaseModel):
    """One physics problem: the only shape that crosses package borders."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str
    problem: str = Field(min_length=1, max_length=MAX_STATEMENT_CHARACTERS)
    """The statement. `<image>` marks where a figure goes; without markers, figures come first."""
    answer: str | None = None
    unit: str | None = None
    tolerance: float | None = Field(default=None, ge=0, lt=1)
    answer_kind: str | None = None
    sub_questions: list[str] | None = None
    choices: list[str] | None = None
    images: list[str] = Field(default_factory=list)
    """Absolute in memory, relative to the file on disk."""
    solution: str | None = None
    language: str | None = None
    pair_id: str | None = None
    source: str | None = None
    topic: str | None = None
    difficulty: int | float | str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)

    @field_validator("id", "answer", "unit", "pair_id", "source", "topic", mode="before")
    @classmethod
    def _text(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, list) and info.field_name in ("answer", "unit"):
            return "; ".join("" if part is None else str(part) for part in value)
        return str(value) if isinstance(value, int | float) else value

    @field_validator("sub_questions", "choices", "images", mode="before")
    @classmethod
    def _list(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, str):
            value = _cell_as_list(value, "[\n|;]" if info.field_name == "images" else "\n")
            if info.field_name == "choices" and len(value) == 1:
                raise ValueError('write the options as a JSON list, such as ["1 m", "2 m"], or one on each line')
        if isinstance(value, list):
            return [str(item) if isinstance(item, int | float) else item for item in value]
        return value

    @field_validator("answer", "unit")
    @classmethod
    def _no_lost_backslash(cls, value: str | None) -> str | None:
        # JSON reads the start of \frac, \beta, \times and \rho as control characters.
        if value and re.search(r"[\f\x08]|\t(?:imes|heta|ext|au|an)|\r(?:ho|ight|m)", value):
            raise ValueError("it holds a control character. In JSON, a LaTeX backslash is written \\\\")
        return value

    @field_validator("tolerance", mode="before")
    @classmethod
    def _share(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        number = value.replace(",", ".")  # It is below 1, or 100%, so a comma cannot part thousands.
        return float(number[:-1]) / 100 if number.endswith("%") else number

    @field_validator("difficulty", mode="before")
    @classmethod
    def _number_where_possible(cls, value: Any) -> Any:
        if isinstance(value, str) and re.fullmatch(r"\d{1,9}([.,]\d+)?([eE][-+]\d\d?)?", value):
            value = float(value.replace(",", "."))
        return int(value) if isinstance(value, float) and value.is_integer() else value

    @property
    def pair(self) -> str | None:
        """What twins share. A table may write a `pair_id` of 7 as 7.0, and an absent one as N/A."""
        name = re.sub(r"^(\d+)\.0$", r"\1", self.pair_id or "")
        return None if re.fullmatch(r"(?i)\W*(?:n/?a|nan|none|null)?\W*", name) else name

    def record(self) -> dict[str, Any]:
        """The fields that are set, as plain data."""
        return self.model_dump(mode="json", exclude_defaults=True)


def read_problems(source: str | Path) -> list[Problem]:
    """Read a JSON Lines, JSON, CSV, TSV, Excel or Parquet file, or a Hugging Face dataset."""
    folder = Path(source).expanduser().absolute().parent
    problems: list[Problem] = []
    places: dict[str, str] = {}
    copies: Counter[str] = Counter()
    for place, row in _rows(str(source)):
        try:
            fields = record_fields(row)
            if "id" not in fields:
                digest = content_id(fields)
                copies[digest] += 1
                fields["id"] = digest if copies[digest] == 1 else f"{digest}-{copies[digest]}"
            problem = Problem.model_validate(fields)
        except ValidationError as error:
            raise InputError(f"{source}, {place}: {first_fault(error)}.") from None
        except ValueError as error:
            raise InputError(f"{source}, {place}: {error}") from None
        except RecursionError:
            raise InputError(f"{source}, {place}: a cell holds JSON that is nested too deeply.") from None
        if problem.id in places:
            raise InputError(f"{source}, {place}: the id '{problem.id}' is also on {places[problem.id]}. Rename one.")
        places[problem.id] = place
        if problem.images:
            paths = [os.path.normpath(folder / image.replace("\\", "/")) for image in problem.images]
            problem = problem.model_copy(update={"images": paths})
        problems.append(problem)
    if not problems:
        raise InputError(f"{source} holds no problems.")
    settle_golds(problems, list(places.values()), str(source))
    return problems


def settle_golds(problems: MutableSequence[Problem], places: Sequence[str], file: str) -> list[str]:
    """Mend the golds that only their whole file explains, and say what was done. `places` are of the last problems."""
    indexes = dict(zip(places, range(len(problems) - len(places), len(problems)), strict=True))
    options, values = [], []
    for place, index in indexes.items():
        if (problem := problems[index]).answer and problem.choices:
            options.append((place, problem.answer, problem.choices if re.search(r"\d", problem.answer) else ["", ""]))
        elif problem.answer:
            values.append((place, problem.answer))
    statements = (problems[index].problem for index in indexes.values())
    in_cells = file.lower().endswith(TABLES)
    try:
        changes = {
            "were an option's position, and are its letter": lettered_golds(options),
            "had a decimal comma, and have a point": golds_with_decimal_points(values, in_cells, statements),
        }
    except ValueError as error:
        raise InputError(f"{file}, {error}") from None
    for place, gold in (item for golds in changes.values() for item in golds.items()):
        problems[indexes[place]] = problems[indexes[place]].model_copy(update={"answer": gold})
    return [f"{len(golds):,} golds of {Path(file).name} {change}" for change, golds in changes.items() if golds]


def question_text(problem: Problem) -> str:
    """The statement with its sub-questions and options, as a model is asked it."""
    asked = all(text in problem.problem for text in problem.sub_questions or ())
    parts = [] if asked else [f"({number}) {text}" for number, text in enumerate(problem.sub_questions or (), 1)]
    options = [f"{letter}. {text}" for letter, text in zip(string.ascii_uppercase, problem.choices or (), strict=False)]
    return "\n".join([problem.problem, *parts, *options])


def unescaped(text: str) -> str:
    """For text that has been split at its markers."""
    return text.replace(ESCAPED_MARKER, MARKER)


def names_picture(cell: object) -> bool:
    """By a file's suffix, or by the name that an embedded picture gets in the cache."""
    last = cell[-1] if isinstance(cell, list) and cell else cell
    return isinstance(last, str) and (last.startswith("data:image/") or bool(_PICTURE.search(last[-70:])))


def write_problems(path: Path, problems: Iterable[Problem]) -> None:
    """Write JSON Lines, with image paths relative to the file."""
    write_whole(path, (problem_line(problem, path) for problem in problems))


def problem_line(problem: Problem, file: Path) -> str:
    record = problem.record()
    if problem.images:
        record["images"] = [os.path.relpath(image, file.absolute().parent) for image in problem.images]
    return json.dumps(record, ensure_ascii=False) + "\n"


def record_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    """Sort a row's values into the record's fields, and the rest into `metadata`."""
    fields: dict[str, Any] = {}
    others: dict[str, Any] = {}
    # A figure, an option or a unit that slipped into `metadata` would silently change the problem.
    for key, value in _with_images(with_unit_and_choices(row)).items():
        name = {"image": "images"}.get(name := column_key(key), name)
        if name in ("answer", "unit", *_TEXTS):
            value = _as_typed(name, value)
        if isinstance(value, str):
            value = value.replace("\r\n", "\n").replace("\xa0", " ").rstrip().lstrip(" \n")
            # macOS keeps accents apart. In a file's name, or an id that another file uses, they have to stay so.
            value = value if name in ("id", "images") else unicodedata.normalize("NFC", value)
        if is_empty(value) and (value != {} or name in Problem.model_fields):
            continue
        if name in fields:
            raise ValueError(f"'{name}' is given twice. Remove or rename '{key}'.")
        if name in Problem.model_fields:
            fields[name] = value
        else:
            others[key.strip()] = value
    if "problem" not in fields:
        found = ", ".join([*fields, *others]) or "nothing"
        raise ValueError(
            f"the statement is missing. It goes in 'problem'; this record has: {found}. {_how_to_import(row)}"
        )
    metadata = fields.get("metadata", {})
    if isinstance(metadata, str) and metadata.startswith("{"):
        try:
            metadata = json.loads(metadata)
        except json.JSONDecodeError as error:
            raise ValueError(f"'metadata' is not valid JSON ({error.msg}).") from None
    if not isinstance(metadata, dict):
        metadata = {"metadata": metadata}
    kept_apart = {f"{key} (column)" if key in metadata else key: value for key, value in others.items()}
    fields["metadata"] = metadata | kept_apart
    try:
        json.dumps(fields, ensure_ascii=False, default=str).encode()
    except UnicodeEncodeError:
        raise ValueError("the text holds half of a surrogate pair, such as \\ud835. Remove it.") from None
    return fields


def _rows(source: str) -> Iterable[tuple[str, dict[str, Any]]]:
    try:
        yield from read_rows(source, required="problem")
    except MissingColumn as error:
        raise InputError(f"{error}\n{_how_to_import({})}") from None


def _how_to_import(row: Mapping[str, Any]) -> str:
    found = set(map(column_key, row))
    layout = "verl" if found >= {"prompt", "reward_model"} else "messages" if found & _CHATS else None
    how = f"--format {layout}" if layout else "--column problem=NAME"
    kind = f"It is in the {layout} layout" if layout else "For other columns"
    return f"{kind}{':' if layout else ','} run `physics-r1 import FILE {how} --out problems.jsonl`, and use that file."


def _as_typed(name: str, value: Any) -> Any:
    """A text gets back the backslashes that JSON has surely taken. A gold is never guessed at."""
    if isinstance(value, list):
        return [_as_typed(name, item) for item in value]
    if not isinstance(value, str):
        return value
    # No model sees a solution, so a doubt there is not worth stopping for.
    if name != "solution" and (fault := lost_backslash(value, False if name in _TEXTS else None)):
        raise ValueError(f"'{name}' {fault}.")
    return with_backslashes(value)


def _with_images(row: dict[str, Any]) -> dict[str, Any]:
    """`figure`, `image_path`, `image_1` and the like are the figures of a row that has no `images`."""
    named = {key: found for key in row if (found := _FIGURE_COLUMN.fullmatch(column_key(key)))}
    if any(column_key(key) in ("image", "images") and not is_empty(row[key]) for key in named):
        return row
    columns = sorted((key for key in named if names_picture(row[key])), key=lambda key: int(named[key][1] or 0))
    if not columns:
        return row
    cells = [row[key] for key in columns]
    figures = [figure for cell in cells for figure in (cell if isinstance(cell, list) else [cell])]
    others = {key: cell for key, cell in row.items() if key not in columns}
    return others | {"images": cells[0] if len(cells) == 1 else figures}


def _cell_as_list(cell: str, separators: str) -> Any:
    if cell.startswith("["):
        try:
            return quoted_list(cell) or json.loads(cell)
        except json.JSONDecodeError:
            if "\n" not in cell:  # Or it may be one interval on each line.
                raise ValueError('this is not a JSON list; write it as ["first", "second"]') from None
    return [item.strip() for item in re.split(separators, cell) if item.strip()]


def content_id(fields: Mapping[str, Any]) -> str:
    content = Problem.model_validate({**fields, "id": ""}).model_dump_json(include={"problem", "choices", "images"})
    return hashlib.sha256(content.encode()).hexdigest()[:12]
