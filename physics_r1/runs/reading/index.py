"""A table of rollouts in DuckDB, held in memory. The responses stay in their files, and a row says where.

So there is no cache to keep private, to share between two readers or to find room for. Each file is indexed by
itself, and again when it changes, which is how a growing or a rewound run is followed.
"""

import itertools
import json
import math
import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from physics_r1.problems.consensus import LONGEST_ANSWER
from physics_r1.runs.reading.traits import form_of, repeated_share

Line = dict[str, Any]
Row = dict[str, Any]
Stamp = tuple[int, int, int] | None

_COLUMNS = {
    "key": "BIGINT",  # Never used again, even by the same line of a file that has changed.
    "file": "INTEGER",
    "split": "VARCHAR",
    "step": "INTEGER",
    "grp": "INTEGER",
    "id": "VARCHAR",
    "sample": "BIGINT",  # In an eval.
    "status": "VARCHAR",
    "answer": "VARCHAR",
    "reason": "VARCHAR",
    "reward": "DOUBLE",
    "advantage": "DOUBLE",
    "terms": "MAP(VARCHAR, DOUBLE)",
    "tokens": "BIGINT",
    "truncated": "BOOLEAN",
    "trained": "BOOLEAN",
    "policy_step": "BIGINT",
    "repeated": "DOUBLE",
    "form": "VARCHAR",
    "fingerprint": "BIGINT",
    "start": "BIGINT",  # Of the line, in bytes.
    "size": "BIGINT",
    "text_start": "BIGINT",  # Of the response, as JSON spells it.
    "text_size": "BIGINT",
}
_VIEWS = """
CREATE VIEW groups AS
SELECT file, split, step, grp, id, count(*) AS rollouts, count(*) FILTER (status = 'correct') AS passes,
    count(*) FILTER (status IN ('correct', 'wrong', 'no_answer', 'truncated')) AS graded, avg(tokens) AS tokens,
    min(policy_step) AS policy_step, sum(fingerprint) AS fingerprint
FROM rollouts GROUP BY ALL;
-- A surplus group is written twice: in the step that sampled it, and in the step that trained on it.
CREATE VIEW sampled AS
FROM groups QUALIFY step = min(step) OVER (PARTITION BY split, id, policy_step, fingerprint);
"""
# No file is read, written or downloaded, and a login node is shared.
_SETTINGS = "SET temp_directory = ''; SET enable_external_access = false"
_ROWS_AT_ONCE = 5_000
_ESCAPE = re.compile(rb"\\u(?!00[01])[0-9a-f]{4}")
_RESPONSE = re.compile(rb'"response"\s*:\s*"')


def stamp_of(path: Path) -> Stamp:
    """Changes with the file."""
    try:
        return _stamp(path.stat())
    except (OSError, ValueError):
        return None


@dataclass(frozen=True)
class RolloutFile:
    path: Path
    split: str
    step: int
    complete: Callable[[Line], Line] = dict
    """Adds what a line lacks of a run's keys."""
    beside: Path | None = None
    """A file that `complete` draws on."""

    def stamps(self) -> tuple[Stamp, Stamp]:
        return stamp_of(self.path), stamp_of(self.beside) if self.beside else None


class Stated(NamedTuple):
    """A problem as its rollouts give it."""

    problem: str
    gold: str | None
    unit: str | None


@dataclass
class Indexed:
    source: RolloutFile
    number: int
    stamps: tuple[Stamp, Stamp]
    notes: list[str] = field(default_factory=list)
    escaped: bool = False
    """Whether some line spells its characters as JSON's \\uXXXX."""


class RolloutIndex:
    """Threads may share it."""

    def __init__(self) -> None:
        self._database = duckdb.connect(config={"threads": 2})
        columns = ", ".join(f"{name} {kind}" for name, kind in _COLUMNS.items())
        self._database.execute(f"{_SETTINGS}; CREATE TABLE rollouts ({columns}); {_VIEWS}")
        self._numbers, self._writing = itertools.count(), threading.Lock()
        self._reading: dict[Path, threading.Lock] = defaultdict(threading.Lock)
        self.files: dict[Path, Indexed] = {}
        """Replaced, never changed, so that it can be read without a lock."""
        self.stated: dict[str, Stated] = {}
        self.version = 0
        """Goes up with every change."""

    def follow(self, files: Sequence[RolloutFile], stopped: Callable[[], bool] = lambda: False) -> None:
        """Hold these files as they are now, and no others."""
        for path in self.files.keys() - {file.path for file in files}:
            self._replace(path, None, [])
        for file in itertools.takewhile(lambda _: not stopped(), files):
            self.add(file)

    def add(self, file: RolloutFile) -> Indexed:
        """Read it, unless it is unchanged."""
        with self._reading[file.path]:
            stamps, known = file.stamps(), self.files.get(file.path)
            if not known or known.stamps != stamps:
                known = Indexed(file, next(self._numbers), stamps)
                self._replace(file.path, known, list(self._batches(known)))
            return known

    def rows(self, query: str, **values: object) -> list[Row]:
        """A list among the `values` is passed as JSON, which is far quicker: read it with `from_json`."""
        given = {name: json.dumps(each) if isinstance(each, list) else each for name, each in values.items()}
        with self._database.cursor() as cursor:
            cursor.execute(query, given)
            names = [column[0] for column in cursor.description or ()]
            return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()]

    def responses(self, rows: Iterable[Row]) -> Iterator[str]:
        """For each row. It is empty if its file has changed since."""
        files = self.by_number()
        for row in rows:
            found = ""
            with suppress(OSError, KeyError), files[row["file"]].source.path.open("rb") as file:
                if is_unchanged(files[row["file"]], file.fileno()):
                    found = _text(_parsed(os.pread(file.fileno(), row["size"], row["start"])).get("response")) or ""
            yield found

    def by_number(self) -> dict[int, Indexed]:
        return {each.number: each for each in self.files.values()}

    def notes(self) -> list[str]:
        return sorted(note for each in self.files.values() for note in each.notes)

    def _replace(self, path: Path, new: Indexed | None, batches: Sequence[str]) -> None:
        with self._writing, self._database.cursor() as cursor:
            cursor.begin()
            if old := self.files.get(path):
                cursor.execute("DELETE FROM rollouts WHERE file = ?", [old.number])
            for batch in batches:
                insert = (
                    f"INSERT INTO rollouts SELECT row.* FROM unnest(from_json(?, '{json.dumps([_COLUMNS])}')) t(row)"
                )
                cursor.execute(insert, [batch])
            cursor.commit()
            self.files = {other: each for other, each in (self.files | {path: new}).items() if each}
            self.version += 1

    def _batches(self, indexed: Indexed) -> Iterator[str]:
        rows = self._read(indexed)
        while batch := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            yield json.dumps(batch)

    def _read(self, indexed: Indexed) -> Iterator[Row]:
        source, start, damaged, groups = indexed.source, 0, [], dict[tuple[str, str], int]()
        name = f"{source.path.parent.name}/{source.path.name}"
        if source.path.is_symlink() and source.path.resolve().parent != source.path.parent.resolve():
            indexed.notes.append(f"{name} is a link that leads out of its folder, and is not read.")
            return
        try:
            with source.path.open("rb", buffering=1 << 20) as file:
                for number, raw in enumerate(file, 1):
                    if line := _parsed(raw):
                        line = source.complete(line)
                        indexed.escaped = indexed.escaped or (raw.isascii() and bool(_ESCAPE.search(raw)))
                        row = self._row(line, source) | _places(raw, start)
                        group = groups.setdefault((str(line.get("group")), row["id"]), len(groups))
                        yield row | {"key": (indexed.number << 32) + number, "file": indexed.number, "grp": group}
                    elif raw.strip() and not raw.endswith(b"\n"):
                        indexed.notes.append(f"The last line of {name} is half written, and is left out.")
                    elif raw.strip():
                        damaged.append(number)
                    start += len(raw)
        except FileNotFoundError:
            return
        except OSError as error:
            indexed.notes.append(f"{name} cannot be read: {error.strerror}.")
        if damaged:
            indexed.notes.append(f"{len(damaged):,} damaged lines of {name} are left out. The first is {damaged[0]}.")

    def _row(self, line: Line, source: RolloutFile) -> Row:
        response, name = _text(line.get("response")) or "", _text(line.get("id")) or ""
        answer, reward, terms = _text(line.get("answer")), _number(line.get("reward")), line.get("terms")
        self.stated[name] = Stated(_text(line.get("problem")) or "", _text(line.get("gold")), _text(line.get("unit")))
        tokens, drawn = _number(line.get("tokens")), _number(line.get("policy_step"))
        return {
            "split": source.split,
            "step": source.step,
            "id": name,
            "sample": int(_number(line.get("sample")) or 0),
            "status": _text(line.get("status")) or "ungraded",
            "answer": answer and answer[:LONGEST_ANSWER],
            "reason": (_text(line.get("reason")) or "")[:LONGEST_ANSWER],
            "reward": reward,
            "advantage": _number(line.get("advantage")),
            "terms": {_text(key): _number(each) for key, each in terms.items()} if isinstance(terms, dict) else {},
            "tokens": None if tokens is None else int(tokens),
            "truncated": line.get("truncated") is True,
            "trained": line.get("trained") is True,
            "policy_step": source.step - (source.split == "train") if drawn is None else int(drawn),
            "repeated": repeated_share(response) if reward and reward > 0 else None,
            "form": form_of(answer, response),
            "fingerprint": hash((len(response), response[:200], response[-200:])) >> 24,
        }


def is_unchanged(indexed: Indexed, descriptor: int) -> bool:
    return _stamp(os.fstat(descriptor)) == indexed.stamps[0]


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _parsed(raw: bytes) -> Line:
    """Empty for a damaged line."""
    try:
        line = json.loads(raw)
    except (ValueError, RecursionError):
        return {}
    return line if isinstance(line, dict) else {}


def _places(raw: bytes, start: int) -> Row:
    """Within a JSON string every quote has a backslash before it, so neither search can end inside one."""
    first = key.end() if (key := _RESPONSE.search(raw)) else len(raw)
    ends = (raw.find(after, first) for after in (b'", "', b'","'))
    last = next((end for end in ends if end >= 0), len(raw))
    return {"start": start, "size": len(raw), "text_start": start + first, "text_size": last - first}


def _text(value: object) -> str | None:
    """Without half of a surrogate pair, which neither a page nor DuckDB can hold."""
    if value is None or (isinstance(value, str) and value.isascii()):
        return value
    return str(value).encode(errors="replace").decode()


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and abs(value) < 1e15 and math.isfinite(value) else None
