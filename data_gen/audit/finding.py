"""The default preset: gathers the evidence on each pair from wording, figures and embeddings, and gives its verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from data_gen.audit.evidence import terms
from data_gen.audit.evidence.embedding import Embedder
from data_gen.audit.evidence.figures import FigureIndex, Figures
from data_gen.audit.evidence.held_out import Entry, HeldOut, passages
from data_gen.audit.evidence.signals import Signals, scores_of
from data_gen.audit.evidence.structures import SAME_STRUCTURE, Structures
from data_gen.audit.evidence.twins import CAPTION_WORDS, Copies, Twins
from data_gen.audit.matches import Findings, Match, Progress, Stage, Sweep, Verdict
from data_gen.audit.settings import AuditSettings
from data_gen.problem import Problem

_LOWEST_CONTAINMENT = 0.1
"""The first threshold at which the report counts."""

ByFamily = dict[int, dict[str, float]]


class Evidence(NamedTuple):
    ours: Entry
    theirs: Entry
    same: bool
    """The same words, numbers, options and pixels."""
    twin: str | None
    """Why it is the same problem all the same, where that is certain."""
    scores: Mapping[str, float]
    """`figure` is there only if the two have a figure alike."""


class Ruling(NamedTuple):
    stage: Stage
    verdict: Verdict
    reason: str


def ruling(pair: Evidence, settings: AuditSettings) -> Ruling | None:
    if pair.same:
        return Ruling("lexical", "duplicate", "the same text and numbers")
    ruled = _by_likeness(pair, settings)
    if pair.twin and not (ruled and ruled.verdict == "duplicate"):
        return Ruling("lexical", "duplicate", pair.twin)
    return ruled


def _by_likeness(pair: Evidence, settings: AuditSettings) -> Ruling | None:
    by_text = _by_text(pair, settings)
    shortest, longest = sorted((pair.ours.reading.length, pair.theirs.reading.length))
    if "figure" in pair.scores:
        if by_text and by_text.verdict == "duplicate":
            return by_text._replace(reason=f"{by_text.reason}, and the same figure")
        if by_text or not shortest:
            return Ruling("figure", "duplicate", "the same figure, with a like text or none")
        return Ruling("figure", "review", "the same figure, with another text")
    if by_text and pair.ours.problem.images and pair.theirs.problem.images and longest <= CAPTION_WORDS:
        return Ruling(by_text.stage, "review", "a like short text, but other figures")
    return by_text


def _by_text(pair: Evidence, settings: AuditSettings) -> Ruling | None:
    share, score = pair.scores.get("containment", 0), pair.scores.get("score", 0)
    if share >= terms.DUPLICATE_AT:
        return Ruling("lexical", "duplicate", _how_worded(pair))
    if score >= settings.duplicate_at:
        return Ruling("embedding", "duplicate", "the same problem in other words")
    if score >= settings.review_at:
        return Ruling("embedding", "review", "perhaps the same problem in other words")
    if share >= terms.REVIEW_AT and not settings.models:
        return Ruling("lexical", "review", "part of the wording is the same")
    return None


def _how_worded(pair: Evidence) -> str:
    ours, theirs = pair.ours.reading, pair.theirs.reading
    if ours.wording == theirs.wording:
        return "the same wording" + (", with other numbers" if ours.numbers != theirs.numbers else "")
    if max(ours.length, theirs.length) > 1.5 * min(ours.length, theirs.length):
        return "one holds the other's wording"
    return "nearly the same wording"


def default_findings(
    pool: Sequence[Entry],
    name: str,
    benchmark: Sequence[Problem],
    embedders: Sequence[Embedder],
    figures: Figures,
    settings: AuditSettings,
    progress: Progress,
) -> Findings:
    held_out = HeldOut(benchmark)
    copies, drawings = Copies(held_out, figures), FigureIndex(benchmark, figures)
    twins = Twins(benchmark, figures).of([entry.problem for entry in pool])
    by_id = {entry.problem.id: entry for entry in held_out.entries}
    entries = [held_out.without_template(entry) for entry in pool]
    lexical = terms.Containment(held_out).above([each.reading.wording for each in entries], _LOWEST_CONTAINMENT)
    scored = _scored(entries, held_out, embedders, settings.review_at)
    worded = Sweep("containment", [], {"duplicate": terms.DUPLICATE_AT})
    combined = Sweep("score", [], {"duplicate": settings.duplicate_at, "review": settings.review_at})
    matches, structures = [], Structures(benchmark)
    for done, (entry, shares, (highest, families)) in enumerate(zip(entries, lexical, scored, strict=True), 1):
        worded.highest.append(max(shares.values(), default=0))
        combined.highest.append(highest)
        for family, share in shares.items():
            if share >= terms.REVIEW_AT:
                found = families.setdefault(family, {})
                found["containment"] = max(share, found.get("containment", 0))
        pairs = {each.problem.id: dict(families[f]) for f in families for each in held_out.nearest(f, entry)}
        for other, likeness in drawings.alike(entry.problem).items():
            pairs.setdefault(other, {})["figure"] = likeness
        same = {each.problem.id for each in copies.of(entry)}
        for other in same:
            pairs.setdefault(other, {})["containment"] = 1.0
        twin = twins.get(entry.problem.id, {})
        if shared := structures.shared(entry.problem):
            twin = {shared: SAME_STRUCTURE, **twin}
        for other in twin:
            pairs.setdefault(other, {})
        pairs = {
            other: each for other, each in pairs.items() if other in same or not structures.differ(entry.problem, other)
        }
        for other, scores in sorted(pairs.items(), key=lambda pair: (pair[0] not in same, *_rank(pair[1]), pair[0])):
            if ruled := ruling(Evidence(entry, by_id[other], other in same, twin.get(other), scores), settings):
                matches.append(Match(entry.problem.id, other, name, ruled.stage, ruled.verdict, scores, ruled.reason))
        progress(f"Comparing with {name}", done, len(entries))
    if embedders:
        return Findings(matches, [combined, worded])
    return Findings(matches, [Sweep(worded.score, worded.highest, {**worded.thresholds, "review": terms.REVIEW_AT})])


def _rank(scores: dict[str, float]) -> tuple[float, ...]:
    return tuple(-scores.get(name, 0) for name in ("score", "containment", "figure"))


def _scored(
    entries: Sequence[Entry], held_out: HeldOut, embedders: Sequence[Embedder], floor: float
) -> Iterator[tuple[float, ByFamily]]:
    """For each entry, its highest score, and the signals of its best passage for each family that reaches `floor`."""
    if not embedders or not held_out.families:
        yield from ((0.0, {}) for _ in entries)
        return
    parts = [passages(entry.text) if entry.reading.wording else [] for entry in entries]
    signals = Signals(held_out, embedders)
    texts = [text for each in parts for text in each]
    signals.prepare(texts)
    results = _scored_passages(texts, signals, floor)
    for each in parts:
        found = [next(results) for _ in each]
        pairs = sorted((pair for _, families in found for pair in families.items()), key=lambda pair: pair[1]["score"])
        yield max((highest for highest, _ in found), default=0.0), dict(pairs)


def _scored_passages(texts: Sequence[str], signals: Signals, floor: float) -> Iterator[tuple[float, ByFamily]]:
    for start in range(0, len(texts), signals.step):
        measured = signals.of(texts[start : start + signals.step])
        scores = scores_of(measured)
        shown = {"score": scores} | measured.signals
        for row, own in enumerate(scores):
            reached = np.flatnonzero(own >= floor).tolist()
            yield float(own.max()), {f: {name: float(each[row, f]) for name, each in shown.items()} for f in reached}
