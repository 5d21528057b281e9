"""Intervals, paired tests and agreement. Values are each problem's share of right samples."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

ALPHA = 0.05
POWER = 0.8
FEW_DIFFERENCES = 10
_Z = float(stats.norm.isf(ALPHA / 2))
_RESAMPLES = 20_000

Families = Sequence[Hashable] | None
"""For each value, its family. Translations of one problem are one family, as they are not independent evidence."""


@dataclass(frozen=True)
class Paired:
    n: int
    a: float
    b: float
    delta: float
    """B minus A."""
    ci: tuple[float, float]
    a_only: int
    """Problems on which A does better. A family counts once: a model tends to solve all of it or none."""
    b_only: int
    mcnemar_p: float
    """Exact, two-sided."""
    sign_p: float
    """One-sided, for B above A."""


def interval(values: Sequence[float], families: Families = None, samples: int = 1) -> tuple[float, float]:
    """Wilson's 95% interval, at the number of independent trials that would give the same variance."""
    totals, mean = _totals(values, families), math.fsum(values) / len(values)
    variance = math.fsum((total - mean * size) ** 2 for total, size in totals) / len(values) ** 2
    trials = min(mean * (1 - mean) / variance, len(values) * samples) if variance > 1e-18 else len(totals)
    centre = mean + _Z**2 / (2 * trials)
    half = _Z * math.sqrt(mean * (1 - mean) / trials + _Z**2 / (4 * trials**2))
    scale = 1 + _Z**2 / trials
    return max(0.0, min(mean, (centre - half) / scale)), min(1.0, max(mean, (centre + half) / scale))


def paired(a: Sequence[float], b: Sequence[float], families: Families = None, alpha: float = ALPHA) -> Paired:
    differences = [second - first for first, second in zip(a, b, strict=True)]
    n, ci = len(a), difference_interval(differences, families, alpha=alpha)
    return Paired(n, sum(a) / n, sum(b) / n, sum(differences) / n, ci, **sign_tests(differences, families))


def sign_tests(differences: Sequence[float], families: Families = None) -> dict[str, Any]:
    """The last four fields of `Paired`. A family counts once, for the side that does better on the whole of it."""
    totals = [total for total, _ in _totals(differences, families)]
    wins, losses = sum(each > 1e-12 for each in totals), sum(each < -1e-12 for each in totals)
    both_ways, one_way = (
        float(stats.binomtest(wins, wins + losses, alternative=side).pvalue) if wins + losses else 1.0
        for side in ("two-sided", "greater")
    )
    return {"a_only": losses, "b_only": wins, "mcnemar_p": both_ways, "sign_p": one_way}


def difference_interval(
    differences: Sequence[float], families: Families = None, resamples: int = _RESAMPLES, alpha: float = ALPHA
) -> tuple[float, float]:
    """The paper's paired percentile bootstrap. With few differences that is too narrow, and Agresti-Min's is used."""
    totals = _totals(differences, families)
    if sum(abs(total) > 1e-12 for total, _ in totals) < FEW_DIFFERENCES:
        size = len(differences) + 2
        mean = sum(differences) / size
        squares = 1 + 2 * mean**2 + sum((total - mean * count) ** 2 for total, count in totals)
        half = float(stats.norm.isf(alpha / 2)) * math.sqrt(squares) / size
        observed = sum(differences) / len(differences)
        return max(-1.0, min(observed, mean - half)), min(1.0, max(observed, mean + half))
    # Drawing how often each distinct value comes up is the same as drawing problems, at any number of them.
    kinds = sorted(Counter((round(total, 9), size) for total, size in totals).items())
    shares = np.array([count for _, count in kinds]) / len(totals)
    draws = np.random.default_rng(0).multinomial(len(totals), shares, resamples)
    sums, sizes = (draws @ np.array([kind for kind, _ in kinds])).T
    low, high = np.quantile(sums / sizes, [alpha / 2, 1 - alpha / 2])
    return float(low), float(high)


def pass_at(k: int, samples: int, correct: int) -> float:
    """The unbiased estimate of the chance that one of `k` samples is right."""
    return 1 - math.comb(samples - correct, k) / math.comb(samples, k)


def kappa(pairs: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's. None where chance alone would give full agreement."""
    n, first, second = len(pairs), sum(a for a, _ in pairs), sum(b for _, b in pairs)
    chance = first * second + (n - first) * (n - second)
    return None if chance == n * n else (n * sum(a == b for a, b in pairs) - chance) / (n * n - chance)


def _totals(values: Sequence[float], families: Families) -> list[tuple[float, int]]:
    """Each family's sum and size."""
    if families is None:
        return [(value, 1) for value in values]
    members = defaultdict(list)
    for family, value in zip(families, values, strict=True):
        members[family].append(value)
    return [(sum(each), len(each)) for each in members.values()]
