"""The first page of each kind of subject, and of a folder that holds several."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from data_gen.errors import InputError
from physics_r1.pages.charts import line_chart, line_style
from physics_r1.runs.failure import cause_of
from physics_r1.runs.report.curves import Curve, curves_of
from physics_r1.runs.report.history import History, read_histories
from physics_r1.runs.report.warnings import warnings_of
from physics_r1.runs.study import is_study, read_study
from physics_r1.viewer.subjects.run import Run
from physics_r1.viewer.subjects.subject import Subject
from physics_r1.viewer.visit import NotFound, Visit

_OVERLAID, _MOST_OVERLAID = 3, 24


def home(visit: Visit) -> Response:
    if visit.subject or "in" in visit.query:
        return RedirectResponse(visit.url(next(iter(visit.of(Subject).tabs))))
    site = visit.site
    evals = [name for name, (kind, path) in site.found.items() if kind == "eval" and path in site.roots]
    if len(evals) == len(site.roots) == 2:
        return RedirectResponse(visit.url("/compare", a=evals[0], b=evals[1]))
    return RedirectResponse(visit.url("/all"))


def state(visit: Visit) -> Response:
    if not visit.subject:
        return JSONResponse({"version": ""})
    visit.subject.follow(0.2)
    return JSONResponse(visit.subject.state())


def run(visit: Visit) -> Response:
    subject = visit.of(Run)
    history = subject.history()
    failure = None if history.stopped else cause_of(subject.path)
    return visit.page(
        "run",
        notes=[*([f"Its last job failed: {failure}"] if failure else []), *warnings_of(history)],
        history=history,
        charts=_charts(visit, curves_of([history]), lambda line: subject.name),
    )


def evaluation(visit: Visit) -> Response:
    from physics_r1.evaluation.leaks import leak_notes
    from physics_r1.evaluation.results import SCORES
    from physics_r1.viewer.subjects.evals import Eval

    subject = visit.of(Eval)
    summary = subject.summary()
    others = [name for name, (kind, _) in visit.site.look().items() if kind == "eval" and name != subject.name]
    notes = [*(leak_notes(summary) if "leaks" in summary else ()), *summary.get("warnings", ())]
    statuses = Counter(line.get("strict_status") or "ungraded" for line in subject.results().values())
    return visit.page("eval", notes=notes, summary=summary, titles=SCORES, others=others, statuses=statuses)


def pool(visit: Visit) -> Response:
    from physics_r1.viewer.subjects.pool import Pool

    subject = visit.of(Pool)
    manifest, entries = subject.manifest(), subject.entries().values()
    notes = [] if "files" in manifest else ["This pool is not finished. It is shown as its stages have left it."]
    return visit.page(
        "pool",
        notes=[*notes, *(warning for stage in manifest.get("stages", ()) for warning in stage.get("warnings", ()))],
        stages=manifest.get("stages", ()),
        states=Counter(each.state for each in entries),
        kinds=Counter(each.kind for each in entries),
        reasons=Counter(each.reason for each in entries if each.reason).most_common(),
        passes=sorted(Counter(each.passes for each in entries if each.passes is not None).items()),
        sources=Counter(each.problem.source for each in entries if not each.reason).most_common(30),
        in_review=sum(pair.verdict == "review" and pair.key not in visit.decided for pair in subject.pairs()),
    )


def everything(visit: Visit) -> Response:
    """Reads only the small files of each."""
    site, visit.subject = visit.site, None
    runs: dict[str, History] = {}
    evals: dict[str, dict[str, Any]] = {}
    for name, (kind, path) in site.look().items():
        try:
            if kind == "run":
                [runs[name]] = read_histories([path])
            elif kind == "eval":
                reader = Subject(path, name, site.shared)
                evals[name] = reader.read_json(path / "eval.json") | reader.read_json(path / "summary.json")
        except InputError as fault:
            visit.notes.append(str(fault))
    names = list(runs)[:_MOST_OVERLAID]
    return visit.page(
        "all",
        runs=[
            {"name": name, "history": each, "style": line_style(number), "failure": cause_of(each.folder)}
            for number, (name, each) in enumerate(runs.items())
        ],
        waiting=_waiting(visit),
        charts=_charts(visit, curves_of([runs[name] for name in names])[:_OVERLAID], names.__getitem__),
        evals=evals,
        others={name: kind for name, (kind, _) in site.found.items() if kind not in ("run", "eval")},
        is_study=len(site.roots) == 1 and is_study(site.roots[0]),
    )


def study(visit: Visit) -> Response:
    """The study's own report, made afresh."""
    from physics_r1.evaluation.study.answer import read_answer
    from physics_r1.evaluation.study.page import study_page

    if len(visit.site.roots) > 1:
        raise NotFound("Several folders are no study. View the one folder that holds its runs.")
    return HTMLResponse("".join(study_page(read_answer(read_study(visit.site.roots[0])))))


def _waiting(visit: Visit) -> list[str]:
    """The runs of a study that have not started."""
    root = visit.site.roots[0]
    with suppress(InputError):
        runs = read_study(root).runs if len(visit.site.roots) == 1 else []
        return [each.folder.name for each in runs if not (each.folder / "run.json").exists()]
    return []


def _charts(visit: Visit, curves: Sequence[Curve], run_of: Callable[[int], str]) -> list[tuple[Curve, str]]:
    """`run_of` gives the subject of each line."""

    def chart(curve: Curve) -> str:
        split = "validation" if curve.name.startswith("validation/") else None

        def link(line: int, step: int) -> str:
            return visit.url("/step", run_of(line), step=step, split=split)

        return line_chart(curve.lines, curve.shares, link, labels=curve.labels)

    return [(curve, chart(curve)) for curve in curves]
