"""The page of a study: its answer first, then the table, the curves, the cost and the problems that flipped."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any
from urllib.parse import quote

from data_gen.errors import InputError
from data_gen.problem import MARKER
from physics_r1.evaluation.comparing.finished import Finished
from physics_r1.evaluation.comparing.paired import flipped
from physics_r1.evaluation.comparing.seeds import Seeds
from physics_r1.evaluation.comparing.table import Cell, Table
from physics_r1.evaluation.comparing.table_text import corrected_text, power_text
from physics_r1.evaluation.folder import QUESTIONS, EvalFolder
from physics_r1.evaluation.results import SCORES
from physics_r1.evaluation.study.answer import Answer
from physics_r1.evaluation.wording import span_text
from physics_r1.pages.charts import curves, line_style
from physics_r1.pages.mathematics import Typesetter
from physics_r1.pages.page import excerpt, render
from physics_r1.runs.records import named_accuracies
from physics_r1.runs.report.history import Series
from physics_r1.runs.report.warnings import warnings_of
from physics_r1.runs.study import Eval
from physics_r1.runtime.outputs import read_lines

_MOST_FLIPS = 25
"""Listed in each direction, for each arm and benchmark."""
_CURVES = {
    "accuracy": "Training accuracy, before the filter",
    "reward": "Reward",
    "entropy": "Entropy",
    "length": "Response length, in tokens",
    "truncated_share": "Truncated responses",
}


def study_page(answer: Answer, folder: Path | None = None) -> Iterator[str]:
    """Its links start from the `folder` that it lies in. Without one it has none."""
    table, typesetter = answer.table, Typesetter()
    tables = [table, *answer.against_untrained]
    return render(
        Path(__file__).with_name("study.html.j2"),
        answer=answer,
        titles=SCORES,
        styles={arm: line_style(index) for index, arm in enumerate(answer.outcomes)},
        findings=findings(answer),
        tables=[{"table": each, "columns": _columns(each), "corrected": corrected_text(each)} for each in tables],
        charts=_charts(answer),
        warnings_of=warnings_of,
        flips=list(_flips(table)),
        most_flips=_MOST_FLIPS,
        span=lambda ends, sign="": span_text(ends, sign).replace("-", "−"),
        short=lambda text: text.replace(f"{answer.study.folder}/", ""),
        link=lambda path: folder and path.exists() and quote(os.path.relpath(path, folder)),
        typeset=lambda text: typesetter.text(excerpt(str(text).replace(MARKER, ""), 4000)),
        typeset_answer=lambda text: typesetter.answer(excerpt(str(text), 400)),
    )


def findings(answer: Answer) -> list[str]:
    """The answer in words, benchmark by benchmark."""
    table, lines = answer.table, []
    for benchmark in table.benchmarks:
        score = _main_score(table, benchmark)
        column = table.column(benchmark, score)
        gains = {arm: cell.difference for arm, cell in column.items() if cell.difference}
        said = []
        for arm, gain in gains.items():
            verdict = ("beats" if gain.delta > 0 else "is worse than") if gain.is_clear else "cannot be told from"
            size = f"{100 * gain.delta:+.1f} points (95% CI {span_text(gain.ci, '+')})"
            leak = ", but problems have leaked" * (column[arm].leak or column[table.baseline].leak)
            said.append(f"{arm} {verdict} {table.baseline}{leak}: {size}.")
        if said:
            lines.append(f"On {benchmark}, {SCORES[score].lower()}: {' '.join(said)} {power_text(column)}")
    return lines


def _main_score(table: Table, benchmark: str) -> str:
    """A judge decides more problems, if it has seen every eval."""
    evals = [each for row in table.rows.values() for each in row.get(benchmark, ())]
    return "liberal" if all(each.scores.get("liberal") for each in evals) else "strict"


def _columns(table: Table) -> list[dict[str, Any]]:
    columns = ((benchmark, score, table.column(benchmark, score)) for benchmark in table.benchmarks for score in SCORES)
    return [
        {"benchmark": benchmark, "score": score, "cells": cells, "reach": _reach(cells), "power": power_text(cells)}
        for benchmark, score, cells in columns
        if cells
    ]


def _reach(cells: dict[str, Cell]) -> float:
    """Half the width of the axis that the differences are drawn on."""
    return 1.05 * max([0.01, *(abs(end) for cell in cells.values() if cell.difference for end in cell.difference.ci)])


def _charts(answer: Answer) -> dict[str, str]:
    """By title. Each has a list of arms, of which each has a series for each seed."""
    study, arms = answer.study, answer.outcomes.values()
    shown: dict[str, tuple[list[list[Series]], bool]] = {}
    for benchmark in sorted({each.benchmark for run in study.runs for each in run.evals()}):
        series = [[_scores([*arm.base_evals(), *run.evals()], benchmark) for run in arm.runs] for arm in study.arms]
        if any(sum(step > 0 for step, _ in own) > 1 for seeds in series for own in seeds):
            shown[f"{benchmark}, strict"] = series, True
    lines = (line for own in arms for each in own if each.history for line in each.history.validation)
    sets = sorted({name for line in lines for name in named_accuracies(line)})
    titles = {"validation/accuracy": "Held-out accuracy"} | {
        f"validation/set/{name}": f"Held out: {name}" for name in sets
    }
    for name, title in (titles | _CURVES).items():
        series = [[each.history.series(name) for each in own if each.history] for own in arms]
        shown[title] = series, name in titles or name.endswith(("accuracy", "_share"))
    return {title: _chart(series, shares) for title, (series, shares) in shown.items() if any(map(any, series))}


def _chart(arms: Sequence[Sequence[Series]], shares: bool) -> str:
    means, bands = [], []
    for seeds in arms:
        values = defaultdict(list)
        for step, value in sorted(point for series in seeds for point in series):
            values[step].append(value)
        means.append([(step, fmean(own)) for step, own in values.items()])
        bands.append([(step, min(own), max(own)) for step, own in values.items()])
    return curves(means, shares, bands)


def _scores(evals: Sequence[Eval], benchmark: str) -> Series:
    """By step, from the evals that are over the same problems as the latest."""
    summaries = {}
    for each in evals:
        if each.benchmark == benchmark and not each.best:
            with suppress(InputError):  # It has not finished, and the curve goes without it.
                summaries[each.step] = EvalFolder(each.folder).summary()
    problems = summaries[max(summaries)]["problems_digest"] if summaries else None
    same = {step: own["strict"] for step, own in summaries.items() if own["problems_digest"] == problems}
    return [(step, share) for step, share in same.items() if share is not None]


def _flips(table: Table) -> Iterator[dict[str, Any]]:
    for benchmark in table.benchmarks:
        score = _main_score(table, benchmark)
        arms = [arm for arm, cell in table.column(benchmark, score).items() if cell.difference]
        sides = {arm: Seeds(row.get(benchmark, ())).having(score) for arm, row in table.rows.items()}
        questions = _questions(sides[table.baseline].first) if arms else {}
        for arm in arms:
            flips = flipped(sides[table.baseline], sides[arm], score)
            yield {
                "benchmark": benchmark,
                "score": score,
                "arm": arm,
                "sides": {name: sides[name].evals for name in (table.baseline, arm)},
                "questions": questions,
                "gained": [flip for flip in flips if flip.b > flip.a],
                "lost": [flip for flip in flips if flip.b < flip.a],
            }


def _questions(finished: Finished) -> dict[str, str]:
    """An eval of an earlier release has not kept them."""
    return dict(read_lines(finished.path / QUESTIONS, None, lambda line: (line["id"], line["problem"])))
