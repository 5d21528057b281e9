"""Which metrics of a run are drawn, and under what titles."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from physics_r1.runs.report.history import History, Series

# A name that ends in a slash stands for a family: each metric whose name begins so.
_TITLES = {
    "validation/accuracy": "Held-out accuracy",
    "accuracy": "Training accuracy, before the filter",
    "reward": "Reward",
    "validation/set/": "Held-out accuracy by set",
    "validation/source/": "Held-out accuracy by source",
    "validation/topic/": "Held-out accuracy by topic",
    "reward/": "Reward by term",
    "level/": "Level of each family",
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
    "update_tokens_per_second": "Trained tokens a second, for each GPU",
    "discarded_tokens": "Sampled tokens thrown away",
    "engine_busy_share": "Time that the engines were busy",
    "engine_busy_share/": "Time that each engine was busy",
    "engine_cache_share": "KV cache in use",
}
_NEED_SEVERAL = ("reward/", "engine_busy_share/")
"""A lone member would repeat the whole."""
_WITHIN_SET = re.compile(r"validation/set/([^/]+)/(source|topic)/")
_MOST_LINES = 8


class Curve(NamedTuple):
    name: str
    title: str
    lines: list[Series]
    """One for each run, or else for each of the `labels`."""
    labels: Sequence[str] = ()

    @property
    def shares(self) -> bool:
        return bool(re.search(r"^validation/|accuracy$|_share(/|$)|^effective_sample_size$", self.name))


def curves_of(runs: Sequence[History]) -> list[Curve]:
    """Those that any of the runs has. A lone run draws the members of a family together."""
    names = {name for run in runs for line in run.metrics for name in line}
    names |= {f"validation/{name}" for run in runs for line in run.validation for name in line}
    titles, members = dict(_TITLES), defaultdict(list)
    for name in sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)):
        if part := _WITHIN_SET.match(name):
            titles[part[0]] = f"Held-out accuracy by {part[2]}, in {part[1]}"
        if family := max(
            (each for each in titles if each.endswith("/") and name.startswith(each)), key=len, default=""
        ):
            members[family].append(name)

    def drawn() -> Iterator[Curve]:
        for name, title in titles.items():
            own = members[name] if len(members[name]) > (name in _NEED_SEVERAL) else []
            if not name.endswith("/"):
                yield Curve(name, title, [run.series(name) for run in runs])
            elif len(runs) == 1:
                for some in (own[start : start + _MOST_LINES] for start in range(0, len(own), _MOST_LINES)):
                    yield Curve(name, title, list(map(runs[0].series, some)), [each[len(name) :] for each in some])
            elif len(own) <= _MOST_LINES:
                for each in own:
                    yield Curve(each, f"{title}: {each[len(name) :]}", [run.series(each) for run in runs])

    return [curve for curve in drawn() if any(curve.lines)]
