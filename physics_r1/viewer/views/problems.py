"""Problems: the lists of what to read first, all of them to browse, one with its history, and their figures."""

import io
from collections import Counter
from collections.abc import Callable
from typing import Any

from starlette.responses import JSONResponse, Response

from data_gen.errors import InputError
from data_gen.pictures import open_picture, picture_suffix
from physics_r1.pages.charts import line_chart
from physics_r1.viewer.subjects.sampled import Sampled
from physics_r1.viewer.subjects.subject import Entry, Subject
from physics_r1.viewer.views.groups import summaries, with_responses
from physics_r1.viewer.visit import NotFound, Visit

_FACETS: dict[str, Callable[[Entry], object]] = {
    "state": lambda each: each.state,
    "reason": lambda each: each.reason,
    "source": lambda each: each.problem.source,
    "topic": lambda each: each.problem.topic,
    "difficulty": lambda each: each.problem.difficulty,
    "passes": lambda each: each.passes,
    "kind": lambda each: each.kind,
    "figure": lambda each: "with a figure" if each.problem.images else "without a figure",
}
_SHOWN, _LISTED, _MOST_OPTIONS = 30, 30, 300
_AS_THEY_ARE = {".png": "png", ".jpg": "jpeg", ".gif": "gif", ".webp": "webp"}
_LARGEST_BYTES, _LONGEST_SIDE = 2_000_000, 2000


def first(visit: Visit) -> Response:
    visit.follow(0.3)
    lists = visit.of(Subject).decided_lists(1.5)
    if lists:
        visit.follow(0)
    return visit.page("first", notes=lists["notes"] if lists else (), lists=lists, most=visit.number("most") or _LISTED)


def first_as_json(visit: Visit) -> Response:
    return JSONResponse(visit.of(Subject).decided_lists())


def browse(visit: Visit) -> Response:
    visit.follow(0.5)
    everything = list(visit.of(Subject).entries().values())
    entries, words = everything, visit.get("q").strip().lower()
    if words:
        entries = [each for each in entries if words in f"{each.problem.id}\n{each.problem.problem}".lower()]
    for name, facet in _FACETS.items():
        entries = [each for each in entries if str(facet(each)) == visit.get(name)] if visit.get(name) else entries
    shown = visit.paged(len(entries), _SHOWN)
    return visit.page(
        "problems",
        entries=entries[shown.start : shown.stop],
        total=len(entries),
        everything=len(everything),
        shown=shown,
        choices={name: _options(everything, facet) for name, facet in _FACETS.items()},
    )


def one(visit: Visit) -> Response:
    subject, name = visit.of(Subject), visit.get("id")
    visit.follow(0.7)
    if not (problem := subject.problem(name)):
        raise NotFound(f"There is no problem '{name}' here, or its rollouts have not been indexed yet.")
    if not isinstance(subject, Sampled):
        return visit.page("problem", entry=subject.entries()[name], groups=[], chart=None, ends=[])
    query = """FROM rollouts SEMI JOIN (FROM sampled WHERE id = $id) USING (file, grp) WHERE id = $id
        ORDER BY step, file, grp, key"""
    groups = summaries(subject.index.rows(query, id=name))
    for group in groups:
        group["answers"] = Counter((row["answer"], row["status"]) for row in group["rows"]).most_common(4)
    by_step = {each["step"]: each for each in groups}
    rates = [(step, each["passes"] / len(each["rows"])) for step, each in by_step.items()]

    def address(_: int, step: int) -> str:
        return visit.url("/group", step=step, split=by_step[step]["split"], group=by_step[step]["grp"], id=name)

    ends = groups[:1] + groups[1:][-1:]
    return visit.page(
        "problem",
        entry=Entry(problem, passes=sum(g["passes"] for g in groups), rollouts=sum(len(g["rows"]) for g in groups)),
        groups=groups,
        chart=line_chart([rates], True, address, (440, 170)) if len(rates) > 1 else None,
        ends=with_responses(subject, [typical(each) for each in ends]),
    )


def typical(group: dict[str, Any]) -> dict[str, Any]:
    """A rollout with the group's commonest answer."""
    answers = Counter((row["answer"], row["status"]) for row in group["rows"])
    return dict(max(group["rows"], key=lambda row: (row["answer"] is not None, answers[row["answer"], row["status"]])))


def figure(visit: Visit) -> Response:
    """Named by its problem, never by a path. Only a picture is ever sent."""
    subject, name = visit.of(Subject), visit.get("id")
    if "side" in visit.query:
        from physics_r1.viewer.subjects.audited import Audited

        problem = visit.of(Audited).side(visit.get("benchmark"), name)
    else:
        problem = subject.problem(name)
    file = subject.figure(problem, visit.number("n") or 0) if problem else "is missing"
    if isinstance(file, str):
        raise NotFound(f"The figure {file}.")
    headers = {"Cache-Control": "private, max-age=60"}
    if (kind := _AS_THEY_ARE.get(picture_suffix(file) or "")) and file.stat().st_size <= _LARGEST_BYTES:
        return Response(file.read_bytes(), headers=headers, media_type=f"image/{kind}")
    try:
        picture, content = open_picture(file), io.BytesIO()
    except InputError:
        raise NotFound("The figure is no picture that can be read.") from None
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    picture.save(content, "png", compress_level=1)
    return Response(content.getvalue(), headers=headers, media_type="image/png")


def _options(entries: list[Entry], facet: Callable[[Entry], object]) -> list[tuple[Any, int]]:
    """The values with their counts. A facet that tells no two problems apart has none."""
    counts = Counter(map(facet, entries))
    given = [(value, count) for value, count in counts.most_common(_MOST_OPTIONS) if value not in (None, "")]
    return sorted(given, key=lambda pair: (isinstance(pair[0], str), pair[0])) if len(counts) > 1 else []
