"""The page of one eval."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from data_gen.problem import MARKER, question_text, unescaped
from physics_r1.evaluation.leaks import leak_notes
from physics_r1.evaluation.results import SCORES, Result
from physics_r1.evaluation.summary import natural_order
from physics_r1.evaluation.wording import COUNTS, benchmark_text, golds_text, limits_text, sampling_text
from physics_r1.pages.mathematics import Typesetter
from physics_r1.pages.page import Thumbnails, excerpt, render

MOST_LISTED = 10_000
_RESPONSE_CHARACTERS = 24_000_000
_MOST_GROUPS = 24
_MOST_OPTIONS = 200


def eval_page(summary: Mapping[str, Any], results: Sequence[Result]) -> Iterator[str]:
    listed = results[:MOST_LISTED]
    # Each has its own budget, or the first long responses would leave none for the later problems.
    questions, responses, figures = Typesetter(), Typesetter(), Thumbnails()
    most = _RESPONSE_CHARACTERS // len(listed)

    def entry(result: Result) -> dict[str, Any]:
        problem, question = result.problem, unescaped(question_text(result.problem).replace(MARKER, "")).strip()
        gold = problem.answer and questions.answer(excerpt(problem.answer, 2000))
        shows_solution = problem.solution and result.gold_origin != "given"
        return {
            "result": result,
            "facets": result.facets(),
            "flags": _flags(result),
            "preview": questions.text(_opening(question)),
            "question": questions.text(excerpt(question, 12_000)),
            "figures": [figures.address(path) for path in problem.images],
            "gold": gold,
            "unit": problem.unit and questions.answer(problem.unit),
            "answer": result.answer and questions.answer(result.answer),
            "solution": shows_solution and responses.text(excerpt(problem.solution or "", most)),
            "response": result.response and responses.text(excerpt(result.response.text, most)),
        }

    return render(
        Path(__file__).with_name("eval.html.j2"),
        summary=summary,
        benchmark=benchmark_text(summary),
        titles=SCORES,
        count_words=COUNTS,
        golds=golds_text(summary),
        sampling=summary["sampling"] and f"{sampling_text(summary)} · {limits_text(summary)}",
        leak_notes=leak_notes(summary),
        breakdowns={name: _largest(groups) for name, groups in summary["breakdowns"].items() if len(groups) > 1},
        filters={
            name: list(groups) for name, groups in summary["breakdowns"].items() if 1 < len(groups) <= _MOST_OPTIONS
        },
        flags=sorted({flag for result in listed for flag in _flags(result)}),
        entries=map(entry, listed),
        unlisted=len(results) - len(listed),
        budgets={"formulas": (questions, responses), "figures": figures},
    )


def _flags(result: Result) -> list[str]:
    """What the list can be filtered by."""
    rulings = {name: result.rulings[name] for name in ("strict", "liberal") if name in result.rulings}
    flags = [f"{name}: {ruling.status.replace('_', ' ')}" for name, ruling in rulings.items()]
    if len({ruling.correct for ruling in rulings.values() if ruling.decided}) > 1:
        flags.append("strict and liberal disagree")
    return flags + ["without a figure"] * result.without_figure + ["without options"] * result.is_open_form


def _opening(question: str) -> str:
    """Cut before a formula, and not within one."""
    start = " ".join(question[:400].replace("$$", "$").split())[:160]
    return start.rpartition("$")[0] if start.count("$") % 2 else start


def _largest(groups: Mapping[str, Any]) -> dict[str, Any]:
    kept = sorted(groups, key=lambda name: -groups[name]["n"])[:_MOST_GROUPS]
    return {name: groups[name] for name in sorted(kept, key=natural_order)}
