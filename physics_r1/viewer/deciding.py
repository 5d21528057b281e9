"""Writes the decisions file: one line a decision, the latest last. Two viewers may share it."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from data_gen.decisions import Decision, decision_of
from data_gen.errors import InputError
from data_gen.files import locked_file, writing_to
from data_gen.tables.rows import read_rows
from physics_r1.runtime.outputs import write_lines

Key = tuple[str, str, str]
_Rows = list[dict[str, Any]]
_SETTING = "file with --decisions"
_ATTEMPTS = 20
_writing = threading.Lock()


def decide(path: Path, row: dict[str, str]) -> None:
    """An earlier decision on the same thing is kept within the line, for `undo` to put back."""
    new = row | {"time": datetime.now(UTC).isoformat(timespec="seconds")}

    def change(rows: _Rows) -> _Rows:
        earlier = [each for each in rows if _key(each) == _key(new)]
        return [each for each in rows if each not in earlier] + [new | ({"replaces": earlier[-1]} if earlier else {})]

    _change(path, change)


def undo(path: Path, key: Key) -> None:
    def change(rows: _Rows) -> _Rows:
        after = (each.get("replaces") if _key(each) == key else each for each in rows)
        return [each for each in after if isinstance(each, dict)]

    _change(path, change)


def _key(row: dict[str, Any]) -> Key | None:
    decision: Decision | None = decision_of(row, "The decision")
    return decision.key if decision else None


def _change(path: Path, change: Callable[[_Rows], _Rows]) -> None:
    """A line that a person has added, or a key that they have added to one, stays as it is."""
    with _writing:
        for attempt in range(_ATTEMPTS):
            locked = False
            try:
                with locked_file(path, _SETTING), writing_to(path, _SETTING):
                    locked = True
                    rows = change([row for _, row in read_rows(str(path), "pool_id")] if path.is_file() else [])
                    return write_lines(path, rows) if rows else path.unlink(missing_ok=True)
            except InputError:
                if locked or attempt == _ATTEMPTS - 1:
                    raise
                time.sleep(0.05)  # The other viewer needs only a moment.
