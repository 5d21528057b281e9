"""The page of one run, or of several overlaid."""

import base64
import io
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from physics_r1.pages.mathematics import Typesetter
from physics_r1.pages.page import excerpt, render
from physics_r1.runs.report.history import History, Series
from physics_r1.runs.report.warnings import warnings_of

COLOURS = ("#2563eb", "#ea580c", "#059669", "#9333ea", "#db2777", "#0891b2", "#a16207", "#475569")
DASHES = ("solid", "dashed", "dotted")
_GREY = "#64748b"
_CURVES = {
    "validation/accuracy": "Held-out accuracy",
    "accuracy": "Training accuracy, before the filter",
    "reward": "Reward",
    "entropy": "Entropy",
    "length": "Response length, in tokens",
    "kept_share": "Informative groups",
    "truncated_share": "Truncated responses",
    "no_answer_share": "Responses with no final answer",
    "clip_share": "Clipped tokens",
    "grad_norm": "Gradient norm",
    "kl": "KL divergence from the base model",
    "logprob_gap": "Sampler-trainer gap, in log-probability",
    "seconds": "Seconds a step",
}
_PHASES = {"sample": "Sampling", "update": "Updating", "grade": "Grading", "publish": "Moving weights"}


def line_style(index: int) -> tuple[str, str]:
    """A run's colour and dashes."""
    return COLOURS[index % len(COLOURS)], DASHES[index // len(COLOURS) % len(DASHES)]


def curves(runs: Sequence[Series], shares: bool, bands: Sequence[Sequence[tuple[int, float, float]]] = ()) -> str:
    """A `data:` address of an SVG picture, with one line for each run. A band is a step's low and high end."""
    figure = Figure(figsize=(3.6, 2.1))
    axes = figure.add_axes((0.16, 0.19, 0.81, 0.74))
    for index, band in enumerate(bands):
        steps, lows, highs = ([point[part] for point in band] for part in range(3))
        axes.fill_between(steps, lows, highs, color=line_style(index)[0], alpha=0.16, linewidth=0)
    for index, series in enumerate(runs):
        colour, dashes = line_style(index)
        steps, values = [step for step, _ in series], [value for _, value in series]
        marker = "o" if len(series) <= 12 else None
        axes.plot(steps, values, color=colour, linestyle=dashes, linewidth=1.5, marker=marker, markersize=3)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    if shares:
        axes.yaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    axes.set_xlabel("step", color=_GREY, fontsize=8, labelpad=2)
    axes.yaxis.get_offset_text().set(color=_GREY, fontsize=8)
    axes.tick_params(colors=_GREY, labelsize=8, length=0)
    axes.grid(axis="y", color="#e2e8f0", linewidth=0.7)
    axes.spines[:].set_visible(False)
    picture = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "physics-r1"}):
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(picture.getvalue()).decode()


def run_page(runs: Sequence[History]) -> Iterator[str]:
    terms = sorted({name for run in runs for line in run.metrics for name in line if name.startswith("reward/")})
    titles = _CURVES | {name: f"Reward term: {name[7:]}" for name in terms if len(terms) > 1}
    series = {name: [run.series(name) for run in runs] for name in titles}
    charts = {
        titles[name]: curves(lines, name.endswith(("accuracy", "_share")))
        for name, lines in series.items()
        if any(lines)
    }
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
