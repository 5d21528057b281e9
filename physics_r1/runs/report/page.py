"""The page of one run, or of several overlaid."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from physics_r1.pages.charts import curves, line_style
from physics_r1.pages.mathematics import Typesetter
from physics_r1.pages.page import excerpt, render
from physics_r1.runs.reading.lists import Lists
from physics_r1.runs.report.history import History, Series
from physics_r1.runs.report.warnings import warnings_of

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
    "masked_share": "Tokens masked by the off-policy correction",
    "effective_sample_size": "Effective sample size, as a share",
    "budget_share": "Responses whose thinking was closed by the budget",
    "probed_out_share": "Groups ended by the probe",
    "fresh_share": "Fresh problems",
    "seconds": "Seconds a step",
    "sample_tokens_per_second": "Sampled tokens a second, for each GPU",
    "discarded_tokens": "Sampled tokens thrown away",
    "engine_busy_share": "Time that the engines were busy",
    "engine_cache_share": "KV cache in use",
}
_FAMILIES = {"reward/": "Reward term", "level/": "Level", "validation/set/": "Held out"}
"""Each metric that begins so has a curve."""
_PHASES = {"sample": "Sampling", "update": "Updating", "grade": "Grading", "publish": "Moving weights"}


class Curve(NamedTuple):
    name: str
    title: str
    lines: list[Series]
    """One for each run, or for each of a lone run's engines."""

    @property
    def shares(self) -> bool:
        return self.name.endswith(("accuracy", "_share")) or self.name.startswith("validation/set/")


def curves_of(runs: Sequence[History]) -> list[Curve]:
    """Those that any of the runs has."""
    names = {name for run in runs for line in run.metrics for name in line}
    names |= {f"validation/{name}" for run in runs for line in run.validation for name in line}
    titles = dict(_CURVES)
    for start, title in _FAMILIES.items():
        own = sorted(name for name in names if name.startswith(start))
        titles |= {name: f"{title}: {name.removeprefix(start)}" for name in own if len(own) > 1 or start != "reward/"}
    found = {name: Curve(name, title, [run.series(name) for run in runs]) for name, title in titles.items()}
    engines = sorted(name for name in names if name.startswith("engine_busy_share/"))
    if len(runs) == 1 and len(engines) > 1:
        lines = list(map(runs[0].series, engines))
        found["engine_busy_share"] = Curve(
            "engine_busy_share", f"Time that each of {len(lines)} engines was busy", lines
        )
    return [curve for curve in found.values() if any(curve.lines)]


def run_page(runs: Sequence[History], lists: Sequence[Lists] = ()) -> Iterator[str]:
    """`lists` are what to read first in each run."""
    charts = {curve.title: curves(curve.lines, curve.shares) for curve in curves_of(runs)}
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
