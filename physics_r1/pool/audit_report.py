"""The audit's page: the funnel by stage and source, the counts at other thresholds, and each pair side by side."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, product
from pathlib import Path
from typing import Any

from markupsafe import Markup

from data_gen.audit import AuditResult, AuditSettings, Match
from data_gen.audit.evidence.reading import UNSPACED, content, plain, read
from data_gen.audit.matches import STAGES, WITHIN_POOL, Sweep
from data_gen.problem import Problem
from physics_r1.pages.mathematics import Typesetter
from physics_r1.pages.page import Thumbnails, excerpt, render
from physics_r1.pool.compared import likelihood

MOST_LISTED = 3_000
_MOST_SOURCES = 30
_MOST_CHARACTERS = 6_000
_RESPELLED = 4
_ORDER = ("review", "duplicate", "neighbour", "repeat")
_PIECE = re.compile(
    r"(?:\$\$[^$]{1,1500}\$\$|\$[^$]{1,1500}\$|\\\(.{1,300}?\\\)|\\\[.{1,600}?\\\]|\\SI\{[^{}]{0,80}\}\{[^{}]{0,80}\}"
    rf"|[{UNSPACED}]|[^\s${UNSPACED}]+|\$)\s*",
    re.DOTALL,
)


def audit_page(
    title: str,
    pool: Sequence[Problem],
    against: Mapping[str, Sequence[Problem]],
    result: AuditResult,
    settings: AuditSettings,
) -> Iterator[str]:
    problems = {(name, each.id): each for name, group in {**against, WITHIN_POOL: pool}.items() for each in group}
    pairs = sorted(
        [*result.matches, *result.within_pool],
        key=lambda match: (_ORDER.index(_kind(match)), -likelihood(match.scores)),
    )
    typesetter, figures = Typesetter(), Thumbnails()

    def entry(match: Match) -> dict[str, Any]:
        sides = problems[WITHIN_POOL, match.pool_id], problems[match.benchmark, match.eval_id]
        ours, theirs = (excerpt(content(side).replace("<image>", "").strip(), _MOST_CHARACTERS) for side in sides)
        return {
            "match": match,
            "kind": _kind(match),
            "preview": plain(ours[:400])[:160],
            "sides": [
                {"problem": side, "text": text, "figures": [figures.address(path) for path in side.images]}
                for side, text in zip(sides, with_differences_marked(ours, theirs, typesetter), strict=True)
            ],
        }

    return render(
        Path(__file__).with_name("audit.html.j2"),
        title=title,
        settings=settings,
        benchmarks={name: _benchmark_row(name, len(group), result) for name, group in against.items()},
        funnel=funnel(pool, result),
        stages=[stage for stage in STAGES if any(match.stage == stage for match in result.matches)],
        sweeps=[(sweep, counts_by_threshold(sweep)) for sweep in result.sweeps],
        kinds=[kind for kind in _ORDER if any(_kind(match) == kind for match in pairs)],
        entries=map(entry, pairs[:MOST_LISTED]),
        pairs=len(pairs),
        unlisted=max(0, len(pairs) - MOST_LISTED),
    )


def with_differences_marked(first: str, second: str, typesetter: Typesetter) -> tuple[Markup, Markup]:
    """A difference of format alone, such as `$2\\,\\text{m}$` for `2 m`, is not marked."""
    pieces = [_PIECE.findall(text) for text in (first, second)]
    left, right = ([read(piece).identity for piece in side] for side in pieces)
    shown: tuple[list[Markup], list[Markup]] = [], []
    for _, *ends in SequenceMatcher(None, left, right, autojunk=False).get_opcodes():
        for texts in _in_step(pieces[0][ends[0] : ends[1]], pieces[1][ends[2] : ends[3]]):
            differ = read(texts[0]).identity != read(texts[1]).identity
            for side, text in zip(shown, texts, strict=True):
                words = text.rstrip()
                form = Markup("<mark>{}</mark>{}" if differ and words else "{}{}")
                side.append(form.format(typesetter.text(words), text[len(words) :]))
    return Markup().join(shown[0]), Markup().join(shown[1])


def _in_step(left: list[str], right: list[str]) -> list[tuple[str, str]]:
    """Two runs of pieces as their start, middle and end, where a start or an end says the same in other pieces."""
    if left == right:
        return [("".join(left), "".join(right))]
    a, b = _alike(_starts(left), _starts(right))
    c, d = _alike(_ends(left[a:]), _ends(right[b:]))
    cuts = (0, a, len(left) - c, len(left)), (0, b, len(right) - d, len(right))
    return [("".join(left[i:j]), "".join(right[k:m])) for (i, j), (k, m) in zip(*map(pairwise, cuts), strict=True)]


def _starts(pieces: list[str]) -> dict[int, str]:
    """By their number of pieces, the longest first."""
    return {size: "".join(pieces[:size]) for size in range(min(len(pieces), _RESPELLED), 0, -1)}


def _ends(pieces: list[str]) -> dict[int, str]:
    return {size: "".join(pieces[-size:]) for size in range(min(len(pieces), _RESPELLED), 0, -1)}


def _alike(left: dict[int, str], right: dict[int, str]) -> tuple[int, int]:
    """The sizes of the first two runs that say the same."""
    return next(((a, b) for a, b in product(left, right) if read(left[a]).identity == read(right[b]).identity), (0, 0))


def funnel(pool: Sequence[Problem], result: AuditResult) -> list[tuple[str, Counter[str]]]:
    """For the whole pool, then each source: its `problems`, those that each stage removed, and what is left."""
    removed, in_review = result.removed, result.in_review
    repeats, left = {match.pool_id for match in result.within_pool}, {problem.id for problem in result.clean}
    sources = Counter(problem.source or "not given" for problem in pool)
    rows: dict[str, Counter[str]] = {name: Counter() for name, _ in sources.most_common(_MOST_SOURCES)}
    others: Counter[str] = Counter()
    for problem in pool:
        row = rows.get(problem.source or "not given", others)
        row.update(["problems", *([removed[problem.id].stage, "removed"] if problem.id in removed else [])])
        row.update(left=problem.id in left, repeats_left=problem.id in repeats and problem.id in left)
        row.update(review=problem.id in in_review, repeats=problem.id in repeats)
    by_source = [*rows.items(), *[("others", others)] * bool(others)] if len(sources) > 1 else []
    return [("All", sum(rows.values(), others)), *by_source]


def counts_by_threshold(sweep: Sweep) -> list[tuple[float, int]]:
    """How many pool problems reach each of some thresholds, among them those in use."""
    lowest = min(sweep.thresholds.values())
    steps = [0.75 + step / 40 for step in range(10)] if lowest > 0.75 else [step / 10 for step in range(1, 10)]
    steps += [lowest / 2] if lowest <= 0.1 else []
    values = sorted(sweep.highest)
    thresholds = sorted({round(threshold, 4) for threshold in (*steps, *sweep.thresholds.values())})
    return [(threshold, len(values) - bisect_left(values, threshold - 1e-6)) for threshold in thresholds]


def _benchmark_row(name: str, size: int, result: AuditResult) -> dict[str, int]:
    copies = [match for match in result.matches if match.benchmark == name and match.verdict == "duplicate"]
    return {
        "size": size,
        "copied": len({match.eval_id for match in copies}),
        "copies": len({match.pool_id for match in copies}),
    }


def _kind(match: Match) -> str:
    return "repeat" if match.benchmark == WITHIN_POOL else match.verdict
