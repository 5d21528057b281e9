"""One step and one group. Each reads only its own file, so a longer run makes neither slower."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from starlette.responses import HTMLResponse, Response

from physics_r1.pages.mathematics import Typesetter
from physics_r1.runs.reading.index import Row
from physics_r1.viewer.subjects.run import Run
from physics_r1.viewer.subjects.sampled import Sampled
from physics_r1.viewer.visit import NotFound, Visit
from rewards.answers.extracting.thinking import reply_of

KINDS = ("mixed", "all wrong", "all right")
_GROUPS_SHOWN, _ROLLOUTS_SHOWN = 200, 64
_IN_FILES = "file IN (SELECT unnest(from_json($files, '[\"INTEGER\"]')))"


def step(visit: Visit) -> Response:
    subject, (split, number) = visit.of(Run), _place(visit)
    history = subject.history()
    lines = history.metrics if split == "train" else history.validation
    steps = [line["step"] for line in lines]
    if not (files := _files(subject, split, number)):
        visit.notes.append(f"No rollouts are stored for step {number}. The run has not got there, or was rewound.")
    rows = subject.index.rows(f"FROM rollouts WHERE {_IN_FILES} ORDER BY grp, key", files=files)
    groups = summaries(rows)
    chosen = [each for each in groups if visit.get("kind") in ("", each["kind"])]
    shown = visit.paged(len(chosen), _GROUPS_SHOWN)
    return visit.page(
        "step",
        step=number,
        split=split,
        metrics=next((line for line in lines if line["step"] == number), {}),
        before=max((each for each in steps if each < number), default=None),
        after=min((each for each in steps if each > number), default=None),
        has_other=bool(subject.files_of("validation" if split == "train" else "train", number)),
        kinds={kind: sum(each["kind"] == kind for each in groups) for kind in KINDS},
        groups=chosen[shown.start : shown.stop],
        shown=shown,
        total=len(chosen),
    )


def group(visit: Visit) -> Response:
    subject, (split, number) = visit.of(Sampled), _place(visit)
    files, wanted = _files(subject, split, number), visit.number("group") or 0
    rows = subject.index.rows(f"FROM rollouts WHERE {_IN_FILES} AND grp = $grp ORDER BY key", files=files, grp=wanted)
    # An eval's groups are numbered in each of its journals, and after a rewind a number may mean another problem.
    if (name := visit.get("id")) and (split == "eval" or not rows or rows[0]["id"] != name):
        rows = subject.index.rows(f"FROM rollouts WHERE {_IN_FILES} AND id = $id ORDER BY key", files=files, id=name)
    if not rows:
        raise NotFound(f"Step {number} has no such group. The run may have been rewound since this address was made.")
    [count] = subject.index.rows(f"SELECT max(grp) + 1 AS groups FROM rollouts WHERE {_IN_FILES}", files=files)
    at = next((n for n, row in enumerate(rows) if row["key"] & 0xFFFFFFFF == visit.number("line")), 0)
    visit.query.setdefault("page", str(1 + at // _ROLLOUTS_SHOWN))
    shown = visit.paged(len(rows), _ROLLOUTS_SHOWN)
    return visit.page(
        "group",
        step=number,
        split=split,
        summary=summary_of(rows),
        problem=subject.problem(rows[0]["id"]),
        groups=count["groups"],
        rollouts=with_responses(subject, rows[shown.start : shown.stop]),
        shown=shown,
    )


def thinking(visit: Visit) -> Response:
    """Typeset only when it is unfolded, as a group's thinking can hold thousands of formulas."""
    subject = visit.of(Sampled)
    key = visit.get("key")
    rows = (
        subject.index.rows("FROM rollouts WHERE key = $key", key=int(key)) if key.isdecimal() and len(key) < 18 else []
    )
    # A viewer that was started again numbers the rollouts anew.
    if not rows or str(rows[0]["fingerprint"]) != visit.get("fingerprint"):
        raise NotFound("That rollout has been replaced.")
    return HTMLResponse(Typesetter().text(with_responses(subject, rows)[0]["thinking"]))


def summaries(rows: Iterable[Row]) -> list[dict[str, Any]]:
    """Of rows that come group by group."""
    return [summary_of(list(own)) for _, own in groupby(rows, itemgetter("file", "grp"))]


def summary_of(rows: Sequence[Row]) -> dict[str, Any]:
    passes = sum(row["status"] == "correct" for row in rows)
    tokens = [row["tokens"] for row in rows if row["tokens"] is not None]
    return {name: rows[0][name] for name in ("id", "step", "split", "grp", "trained")} | {
        "rows": rows,
        "passes": passes,
        "kind": KINDS[0] if 0 < passes < len(rows) else KINDS[1 + bool(passes)],
        "tokens": round(sum(tokens) / len(tokens)) if tokens else None,
    }


def with_responses(subject: Sampled, rows: Sequence[Row]) -> list[Row]:
    """Each with its `thinking` and its `reply`, which is empty if the thinking never ends."""
    found = []
    for row, response in zip(rows, subject.index.responses(rows), strict=True):
        reply = reply_of(response, thinking_open=row["reason"] == "the thinking never closes")
        cut = len(response) if reply is None else response.rfind(reply)
        thought = response[:cut].strip().removeprefix("<think>").removesuffix("</think>").strip()
        found.append(row | {"thinking": thought, "reply": response[cut:].strip()})
    return found


def _place(visit: Visit) -> tuple[str, int]:
    split = visit.get("split")
    return split if split in ("validation", "eval") else "train", max(0, visit.number("step") or 0)


def _files(subject: Sampled, split: str, number: int) -> list[int]:
    return [subject.index.add(file).number for file in subject.files_of(split, number)]
