"""The page of one run, or of several overlaid."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from physics_r1.pages.charts import curves, line_style
from physics_r1.pages.mathematics import Typesetter
from physics_r1.pages.page import excerpt, render
from physics_r1.runs.reading.lists import Lists
from physics_r1.runs.report.curves import curves_of
from physics_r1.runs.report.history import History
from physics_r1.runs.report.warnings import warnings_of

_PHASES = {
    "sample": "Sampling",
    "update": "Updating",
    "grade": "Grading",
    "publish": "Moving weights",
    "save": "Saving",
}


def run_page(runs: Sequence[History], lists: Sequence[Lists] = ()) -> Iterator[str]:
    """`lists` are what to read first in each run."""
    charts = [(curve, curves(curve.lines, curve.shares)) for curve in curves_of(runs)]
    keys = dict.fromkeys(key for run in runs for key in run.settings if key != "output_dir")
    typesetter = Typesetter()
    return render(
        Path(__file__).with_name("run.html.j2"),
        runs=[
            {
                "history": run,
                "style": line_style(index),
                "held_out": run.series("validation/accuracy"),
                "warnings": warnings_of(run),
                "times": _times(run),
                "groups": run.sample_groups(),
            }
            for index, run in enumerate(runs)
        ],
        charts=charts,
        lists=list(zip(runs, lists, strict=False)),
        differences=[key for key in keys if len({repr(run.settings.get(key)) for run in runs}) > 1],
        typeset=lambda text: typesetter.text(excerpt(str(text), 6000)),
        typeset_answer=lambda text: typesetter.answer(str(text)),
        duration=_duration,
    )


def _times(run: History) -> dict[str, Any]:
    """Seconds by phase."""
    phases = {title: run.total(f"seconds_{phase}") for phase, title in _PHASES.items()}
    other = max(0.0, run.total("seconds") - sum(phases.values()))
    return phases | {"Validating": run.total("validation/seconds"), "Other": other}


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
