"""Filters and searches the rollouts of a whole run or eval."""

import re
from typing import Any

from markupsafe import Markup
from starlette.responses import Response

from physics_r1.pages.charts import line_chart
from physics_r1.runs.reading.lists import TRAITS
from physics_r1.runs.reading.search import LONGEST_PHRASE
from physics_r1.viewer.subjects.sampled import Sampled
from physics_r1.viewer.visit import Visit

ORDERS = {
    "latest first": "step DESC, split, key",
    "earliest first": "step, split DESC, key",
    "shortest": "tokens NULLS LAST, key",
    "longest": "tokens DESC NULLS LAST, key",
    "best paid": "reward DESC NULLS LAST, key",
    "worst paid": "reward NULLS LAST, key",
}
_TRAITS = TRAITS | {
    "truncated": "truncated",
    "trained on": "trained",
    "wrong, yet paid": "reward > 0 AND status != 'correct'",
}
_EQUAL = {"problem": "id", "split": "split", "verdict": "status", "form": "form", "reason": "reason"}
_SHOWN, _AROUND = 50, 70


def rollouts(visit: Visit) -> Response:
    subject = visit.of(Sampled)
    visit.follow(0.3)
    index, phrase = subject.index, visit.get("q").strip()[:LONGEST_PHRASE]
    where, values = _filters(visit, subject)
    if phrase:
        files = [row["file"] for row in index.rows(f"SELECT DISTINCT file FROM rollouts WHERE {where}", **values)]
        stated = dict(index.stated).items()
        values["named"] = [name for name, each in stated if phrase.lower() in f"{name}\n{each.problem}".lower()]
        values["found"] = subject.search.keys(phrase, files)
        where += f" AND ({_among('key', 'found', 'BIGINT')} OR {_among('id', 'named')})"
    counts = f"SELECT step, split, count(*) AS rollouts, count(*) FILTER ({where}) AS found FROM rollouts GROUP BY ALL"
    steps = index.rows(f"{counts} ORDER BY step", **values)
    shown = visit.paged(total := sum(each["found"] for each in steps), _SHOWN)
    order = ORDERS.get(visit.get("order"), ORDERS["latest first"])
    rows = index.rows(f"FROM rollouts WHERE {where} ORDER BY {order} LIMIT {_SHOWN} OFFSET {shown.start}", **values)
    shares = [(each["step"], each["found"] / each["rollouts"]) for each in steps if each["split"] == "train"]
    everything = sum(each["rollouts"] for each in steps)
    charted = len(shares) > 1 and 0 < total < everything and not visit.get("step")
    return visit.page(
        "rollouts",
        rows=[row | {"snippet": _snippet(text, phrase)} for row, text in zip(rows, index.responses(rows), strict=True)],
        total=total,
        everything=everything,
        shown=shown,
        phrase=phrase,
        chart=charted and line_chart([shares], True, lambda _, step: visit.here(step=step), (1150, 90)),
        choices=_choices(subject),
    )


def _filters(visit: Visit, subject: Sampled) -> tuple[str, dict[str, Any]]:
    """What a visitor has typed reaches the query only as a value."""
    values: dict[str, Any] = {name: visit.get(name) for name in _EQUAL if visit.get(name)}
    conditions = [f"{_EQUAL[name]} = ${name}" for name in values]
    if trait := _TRAITS.get(visit.get("trait")):
        conditions.append(trait)
    if steps := re.fullmatch(r"\s*(\d{0,9})\s*(?:([-–:]|\.\.)\s*(\d{0,9}))?\s*", visit.get("step")):
        first, ranged, last = steps.groups()
        conditions += [f"step {'>=' if ranged else '='} {int(first)}"] if first else []
        conditions += [f"step <= {int(last)}"] if last else []
    else:
        visit.notes.append(f"'{visit.get('step')[:40]}' is no step, so it is ignored. Write 12, or 10-20.")
    term = visit.get("term", "reward")
    measured = term if term in ("reward", "advantage") else "terms[$term]"
    bounds = {"min_tokens": "tokens >=", "max_tokens": "tokens <=", "min": f"{measured} >=", "max": f"{measured} <="}
    for name, comparison in bounds.items():
        if (bound := visit.number(name, int if "tokens" in name else float)) is not None:
            conditions.append(f"{comparison} ${name}")
            values[name] = bound
    if "term" in visit.query and not values.keys() & {"min", "max"}:
        conditions.append(f"{measured} != 0")
    if any("$term" in each for each in conditions):
        values["term"] = term
    for field in ("source", "topic"):
        if wanted := visit.get(field):
            values[field] = [name for name, each in subject.records().items() if getattr(each, field) == wanted]
            conditions.append(_among("id", field))
    return " AND ".join(f"({each})" for each in conditions) or "true", values


def _among(column: str, name: str, kind: str = "VARCHAR") -> str:
    return f"{column} IN (SELECT unnest(from_json(${name}, '[\"{kind}\"]')))"


def _choices(subject: Sampled) -> dict[str, list[str]]:
    [found] = subject.index.rows(
        "SELECT list(DISTINCT status) AS verdicts, list(DISTINCT split) AS splits FROM rollouts"
    )
    terms = subject.index.rows("SELECT DISTINCT unnest(map_keys(terms)) AS term FROM rollouts ORDER BY 1 LIMIT 100")
    problems = list(subject.records().values())
    return {
        "verdict": sorted(found["verdicts"] or ()),
        "split": sorted(found["splits"] or ()),
        **{
            name: sorted(filter(None, {getattr(each, name) for each in problems}))[:300] for name in ("source", "topic")
        },
        "trait": list(_TRAITS),
        "term": ["advantage", *(each["term"] for each in terms)],
        "order": list(ORDERS)[1:],
    }


def _snippet(response: str, phrase: str) -> Markup:
    """Around the phrase, or else the end, where the answer stands."""
    if not (phrase and (found := re.search(re.escape(phrase), response, re.IGNORECASE))):
        return Markup.escape("…" * (len(response) > _AROUND) + response[-_AROUND:])
    before = response[max(0, found.start() - _AROUND // 3) : found.start()]
    after = response[found.end() : found.end() + 2 * _AROUND]
    return Markup("{}{}<mark>{}</mark>{}").format("…" * (found.start() > len(before)), before, found[0], after)
