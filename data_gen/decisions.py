"""Reads a decisions file: a user's verdicts on an audit's pairs and on single problems."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.sources.cells import text
from data_gen.tables.decimal_commas import golds_with_decimal_points
from data_gen.tables.rows import read_rows
from rewards.inputs.backslashes import lost_backslash
from rewards.inputs.columns import column_key

ON_PAIRS = ("duplicate", "neighbour")
ON_PROBLEMS = ("new_gold", "keep", "drop")
"""`keep` says that the gold is right, and changes nothing."""
_SPELLINGS = {"neighbor": "neighbour", "review": ""}


@dataclass(frozen=True)
class Decision:
    pool_id: str
    verdict: str
    eval_id: str = ""
    benchmark: str = ""
    answer: str = ""
    unit: str = ""
    """With `answer`, the whole of a new gold."""
    question: str = ""
    """The digest of what the problem asked when this was decided, as an id may come to mean another problem."""
    where: str = field(default="", compare=False)
    named: bool = field(default=True, compare=False)
    """The user named its file, so an unknown id is a mistake. A file that was only found may outlive its problems."""
    typed: bool = field(default=False, compare=False)
    """The viewer did not write it, so nothing has checked it against its problem yet."""

    @property
    def key(self) -> tuple[str, str, str]:
        """What it is about."""
        return self.pool_id, self.benchmark, self.eval_id

    def unknown(self, ids: set[str]) -> InputError:
        # A pool recipe puts the source's name before each id.
        longer = sorted(name for name in ids if name.partition("/")[2] == self.pool_id != "")
        mend = f"Did you mean '{longer[0]}'?" if longer else "Correct the id, or remove the row."
        return InputError(f"{self.where}: the pool has no problem '{self.pool_id}'. {mend}")


def read_decisions(path: Path, named: bool = True) -> list[Decision]:
    """A row whose verdict is empty or `review` decides nothing, so an edited `matches.jsonl` will do."""
    rows = read_rows(str(path.expanduser().absolute()), required="pool_id")
    return [decision for place, row in rows if (decision := decision_of(row, f"{path}, {place}", named))]


def decision_of(cells: Mapping[str, Any], where: str, named: bool = True) -> Decision | None:
    row = {column_key(key): text(value) for key, value in cells.items()}
    row["unit"] = row.get("unit") or row.get("units", "")
    verdict = column_key(row.get("verdict", ""))
    verdict = _SPELLINGS.get(verdict, verdict)
    needed = ("pool_id", "verdict") if verdict in ON_PROBLEMS else ("pool_id", "eval_id", "verdict")
    if missing := [name for name in needed if name not in row]:
        raise InputError(f"{where} has no '{missing[0]}'. It has {', '.join(map(str, cells))}; add it.")
    if not verdict and row["verdict"].lower() in ("", "review"):
        return None
    if verdict not in ON_PAIRS + ON_PROBLEMS:
        raise InputError(
            f"{where}: '{row['verdict'][:40]}' is no verdict. Write duplicate or neighbour for a pair, and new_gold, "
            "keep or drop for a problem."
        )
    if verdict == "new_gold" and not row.get("answer"):
        raise InputError(f"{where}: new_gold needs the gold. Put it in 'answer', and its unit in 'unit'.")
    own = ("eval_id", "benchmark") if verdict in ON_PAIRS else ("answer", "unit") if verdict == "new_gold" else ()
    fields = {name: row.get(name, "") for name in ("pool_id", "question", *own)}
    if fault := lost_backslash(fields.get("answer", ""), None):
        raise InputError(f"{where}: 'answer' {fault}.")
    if answer := fields.get("answer"):
        try:
            fields["answer"] = golds_with_decimal_points([(where, answer)], True, ()).get(where, answer)
        except ValueError as error:
            raise InputError(str(error)) from None
    return Decision(verdict=verdict, where=where, named=named, typed="time" not in row, **fields)
