"""The response record, the reader of responses made here or elsewhere, and the journal that saves ours."""

import os
import re
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import write_failure
from data_gen.llm import Outcome
from data_gen.llm.chat import outcome_of
from data_gen.sources.formats.table import header_of, mapped, top_columns
from data_gen.tables.delimited import MAX_LINE_CHARACTERS
from data_gen.tables.rows import MissingColumn, Rows, read_rows
from physics_r1.runtime.errors import RunError, listed
from physics_r1.runtime.outputs import json_line, read_lines
from rewards.inputs.columns import column_key

_FIELDS = (
    "id",
    "response",
    "sample",
    "truncated",
    "finish_reason",
    "thinking_open",
    "without_figure",
    "tokens",
    "error",
)
_MAP = "For other names, add --column response=NAME or --column id=NAME."
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False, "": False, "none": False}


@dataclass(frozen=True, slots=True)
class Response:
    id: str
    sample: int
    content: bytes
    """UTF-8. As text, one Greek letter would double the memory of a response of 16,000 tokens."""
    truncated: bool = False
    thinking_open: bool = False
    without_figure: bool = False
    tokens: int | None = None
    error: str | None = None
    """Why there is no response. Such a record is asked again by a rerun."""
    question: str | None = None
    """The digest of what was asked."""
    figures: tuple[str | None, ...] | None = None
    """The digest of each of the problem's figures, where that is known."""
    thinking_known: bool = False
    """`thinking_open` was stated. Otherwise the other responses may show it."""

    @property
    def text(self) -> str:
        return self.content.decode()

    def line(self) -> str:
        optional = ("truncated", "thinking_open", "without_figure", "tokens", "error")
        record = {"id": self.id, "sample": self.sample, "response": self.text}
        record |= {name: value for name in optional if (value := getattr(self, name))}
        record |= {"thinking_open": self.thinking_open} if self.thinking_known else {}
        record |= {} if self.figures is None else {"figure_digests": self.figures}
        record |= {"question_digest": self.question} if self.question else {}
        return json_line(record)


Responses = dict[tuple[str, int], Response]
"""By problem id and sample number."""


class Journal:
    """Saves responses as they come. Each process has a file of its own, so a kill cuts off only its last line."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._started = time.time_ns()

    def add(self, responses: Iterable[Response]) -> None:
        path = self.folder / f"{self._started}-{os.getpid()}.jsonl"
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with path.open("a", encoding="utf-8") as file:
                file.writelines(response.line() for response in responses)
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise RunError(
                f"Cannot write {path}: {write_failure(error)}. Make room, and run the same command."
            ) from None

    def read(self) -> Responses:
        return {(response.id, response.sample): response for response in self}

    def __iter__(self) -> Iterator[Response]:
        """One at a time. A line that was cut off is left out, and so is asked again."""
        for path in self.files():
            yield from read_lines(path, None, response_of)

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*-[0-9]*.jsonl"))

    def clear(self) -> None:
        for path in self.files():
            path.unlink()
        with suppress(OSError):
            self.folder.rmdir()


def encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def read_responses(
    path: Path, known: Collection[str] | None = None, columns: Mapping[str, str] | None = None
) -> Responses:
    """Refuses repeated ids, and those that are not `known`. A problem's samples are numbered from 0."""
    responses: Responses = {}
    places: dict[tuple[str, int], str] = {}
    unknown, repeated = [], []
    for place, row in _rows(path, columns or {}):
        try:
            response = response_of(row, known)
        except ValueError as error:
            raise InputError(f"{path}, {place}: {error}") from None
        if len(response.content) >= MAX_LINE_CHARACTERS:
            raise InputError(f"{path}, {place} is longer than {MAX_LINE_CHARACTERS:,} characters. Shorten it.")
        key = response.id, response.sample
        if known is not None and response.id not in known:
            unknown.append(f"'{response.id}' ({place})")
        elif key in places:
            repeated.append(f"'{response.id}' ({places[key]} and {place})")
        responses[key], places[key] = response, place
    faults = []
    if unknown:
        example = next(iter(known or ()), "")
        faults.append(f"These ids are not in the benchmark, whose own are like '{example}': {listed(unknown)}.")
    if repeated:
        faults.append(f"These ids are repeated: {listed(repeated)}. Remove the copies, or number them in 'sample'.")
    if faults or not responses:
        raise InputError(f"{path}: {' '.join(faults) or 'it holds no responses.'}")
    return responses


def _rows(path: Path, columns: Mapping[str, str]) -> Rows:
    """With our names for the `columns`. JSON leaves out what is empty, so one is absent only if no row has it."""
    if others := columns.keys() - _FIELDS:
        raise InputError(
            f"A response has no field '{min(others)}'. Our field comes first, and then the file's column. "
            f"The fields: {', '.join(_FIELDS)}."
        )
    absent, found = dict.fromkeys(columns.values()), dict[str, None]()
    try:
        # An absolute path is never mistaken for a dataset's id.
        source, header = str(path.expanduser().absolute()), header_of(columns.get("response", "response"))
        for place, row in read_rows(source, header, any_size=True):
            if absent:
                found |= dict.fromkeys(row)
                absent = {name: None for name, has in top_columns(columns, row).items() if name in absent and not has}
            if columns.get("id") in absent:
                break
            yield place, mapped(columns, row) if columns else row
    except MissingColumn as error:
        raise InputError(f"{error}\n{_MAP}") from None
    if absent and found:
        raise InputError(f"{path} lacks the column {listed(map(repr, absent))}. Found: {', '.join(found)[:1000]}.")


def numbered_from_zero(responses: Responses) -> Responses:
    """Files made elsewhere may count their samples from 1, name them by seed, or count on through the file."""
    most = max(Counter(name for name, _ in responses).values(), default=0)
    if all(sample < most for _, sample in responses):
        return responses
    counts: dict[str, int] = {}
    renumbered = {}
    for (name, _), response in sorted(responses.items()):
        counts[name] = counts.get(name, -1) + 1
        renumbered[name, counts[name]] = replace(response, sample=counts[name])
    return renumbered


def response_of(row: dict[str, Any], known: Collection[str] | None = None) -> Response:
    fields: dict[str, Any] = {}
    for key, cell in row.items():
        name, value = column_key(key), cell if cell == cell else None  # Python writes a table's empty cell as NaN.
        if name in ("id", "response", "sample") and fields.get(name, value) != value:
            raise ValueError(f"'{name}' is there twice, once as '{key}'. Remove one.")
        fields[name] = value
    for name in ("id", "response"):
        if name not in fields or (name == "id" and fields[name] in (None, "")):
            found = ", ".join(row)
            raise ValueError(f"'{name}' is missing. A record is {{id, response}}; this one has: {found}. {_MAP}")
    name, text = str(fields["id"]), fields["response"]
    if known is not None and name not in known:
        # Tables turn a column of whole numbers into floats.
        name = re.sub(r"^(\d+)\.0$", r"\1", name.strip())
    if isinstance(text, list | dict | bool):
        raise ValueError("'response' must be text. Give each sample a record of its own, numbered in 'sample'.")
    ending = next(filter(None, map(fields.get, ("finish_reason", "stop_reason", "done_reason"))), None)
    absent, outcome, figures = text is None, outcome_of(ending), fields.get("figure_digests")
    error = None if text and not absent else fields.get("error") or ("the response is null" if absent else None)
    cut = outcome is Outcome.TRUNCATED or _flag(fields, "truncated")
    if outcome is Outcome.FAILED and not cut:
        error = f"the server broke off its reply ({ending!s:.60})"
    return Response(
        name,
        _count(fields, "sample") or 0,
        encoded("" if absent or error else str(text)),
        cut,
        _flag(fields, "thinking_open"),
        _flag(fields, "without_figure"),
        fields["tokens"] if type(fields.get("tokens")) is int else None,
        encoded(str(error)).decode() if error else None,
        str(fields["question_digest"]) if fields.get("question_digest") else None,
        tuple(figures) if isinstance(figures, list) else None,
        fields.get("thinking_open") not in (None, ""),
    )


def _flag(fields: dict[str, Any], name: str) -> bool:
    value = str(fields.get(name)).strip().lower().removesuffix(".0")
    if value not in _TRUTH:
        raise ValueError(f"'{name}' is {fields[name]!r:.60}. Write true or false.")
    return _TRUTH[value]


def _count(fields: dict[str, Any], name: str) -> int | None:
    if fields.get(name) in (None, ""):
        return None
    with suppress(ValueError):
        number = float(str(fields[name]).replace(",", "."))
        if number >= 0 and number.is_integer():
            return int(number)
    raise ValueError(f"'{name}' is {fields[name]!r:.60}. Write a whole number, from 0.")
