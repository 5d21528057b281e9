"""The curriculum's page: how often each pass count occurs, and the pass rates by difficulty, source and topic."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from physics_r1.pages.page import render
from physics_r1.pool.curriculum.counts import Count
from physics_r1.pool.curriculum.settings import Band, Settings

_MOST_GROUPS = 40


def curriculum_page(counts: Sequence[Count], settings: Settings, warnings: Sequence[str]) -> Iterator[str]:
    band, sampled = settings.band, [count for count in counts if not count.fault]
    frequency = Counter(count.passes for count in sampled)
    suspects = [(count.commonest.strength, count) for count in sampled if count.commonest and count.suspect]
    return render(
        Path(__file__).with_name("curriculum.html.j2"),
        spec=settings.spec,
        band=band,
        whole=_row("all", sampled, band),
        histogram=[(passes, frequency[passes]) for passes in range(band.rollouts + 1)],
        tallest=max(frequency.values()),
        breakdowns={name: rows for name in ("difficulty", "source", "topic") if (rows := by(name, sampled, band))},
        never_solved=Counter(count.suspect for count in sampled if not count.passes),
        suspects=[count for _, count in sorted(suspects, key=lambda pair: -pair[0])],
        unusable=[count for count in counts if count.fault],
        warnings=warnings,
    )


def by(field: str, counts: Sequence[Count], band: Band) -> list[dict[str, Any]]:
    """A row for each of the field's commonest values, in their order. None where no problem has the field."""
    groups: dict[Any, list[Count]] = {}
    for count in counts:
        groups.setdefault(getattr(count.problem, field), []).append(count)
    if groups.keys() == {None}:
        return []
    common = sorted(groups, key=lambda value: -len(groups[value]))
    shown = sorted(common[:_MOST_GROUPS], key=lambda value: (value is None, isinstance(value, str), value))
    rows = [_row("not given" if value is None else str(value), groups[value], band) for value in shown]
    others = [count for value in common[_MOST_GROUPS:] for count in groups[value]]
    return rows + ([_row("others", others, band)] if others else [])


def _row(name: str, counts: Sequence[Count], band: Band) -> dict[str, Any]:
    return {
        "name": name,
        "n": len(counts),
        "rate": sum(count.passes for count in counts) / (len(counts) * band.rollouts),
        "kept": sum(not count.dropped(band) for count in counts),
    }
