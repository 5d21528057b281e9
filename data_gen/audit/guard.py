"""The quick check that no held-out problem is trained on. It needs no model. An audit removes all it finds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from data_gen.audit.evidence.figures import Figures
from data_gen.audit.evidence.held_out import Entry, HeldOut, entry_of, sentences, statement_and_options
from data_gen.audit.evidence.reading import read
from data_gen.audit.evidence.structures import SAME_STRUCTURE, Structures
from data_gen.audit.evidence.terms import DUPLICATE_AT, Containment
from data_gen.audit.evidence.twins import CAPTION_WORDS, Copies, Twins
from data_gen.problem import Problem

Kind = Literal["same", "twin", "variant", "alike"]


@dataclass(frozen=True, slots=True)
class LexicalMatch:
    pool_id: str
    eval_id: str
    kind: Kind
    """`same` has the same text, numbers, options and figures, in any format. A `twin` is the same problem, edited or
    translated. A `variant` has the wording, with other numbers or another figure. One that is `alike` shares much
    of the wording and not the numbers, and may ask something else."""
    reason: str

    @property
    def is_twin(self) -> bool:
        """It is the very problem, with its numbers."""
        return self.kind in ("same", "twin")


def leaks(pool: Sequence[Problem], held_out: Sequence[Problem]) -> list[LexicalMatch]:
    """The matches that a benchmark must not have in a pool."""
    return [match for match in lexical_matches(pool, held_out) if match.kind != "alike"]


def lexical_matches(pool: Sequence[Problem], held_out: Sequence[Problem]) -> list[LexicalMatch]:
    """At most one match for each pool problem, in the pool's order: the closest. Figures are read only of matches."""
    if not pool or not held_out:
        return []
    benchmark, figures = HeldOut(held_out), Figures()
    copies, twins = Copies(benchmark, figures), Twins(held_out, figures).of(pool)
    entries = [benchmark.without_template(entry_of(problem)) for problem in pool]
    near = Containment(benchmark).above([entry.reading.wording for entry in entries], DUPLICATE_AT)
    matches, structures = [], Structures(held_out)
    for entry, families in zip(entries, near, strict=True):
        name = entry.problem.id
        own = [pair for pair in twins.get(name, {}).items() if not structures.differ(entry.problem, pair[0])]
        if same := copies.of(entry):
            matches.append(LexicalMatch(name, same[0].problem.id, "same", "the same text and numbers"))
        elif own:
            matches.append(LexicalMatch(name, own[0][0], "twin", own[0][1]))
        elif shared := structures.shared(entry.problem):
            matches.append(LexicalMatch(name, shared, "variant", SAME_STRUCTURE))
        else:
            ranked = sorted(families, key=lambda family: (-families[family], family))
            alike = [other for family in ranked for other in benchmark.nearest(family, entry)]
            alike = [other for other in alike if not structures.differ(entry.problem, other.problem.id)]
            matches += _closest(entry, alike, figures)
    return matches


def _closest(entry: Entry, alike: Sequence[Entry], figures: Figures) -> list[LexicalMatch]:
    problem = entry.problem
    for other in alike:
        if _edited(entry, other) and not figures.differ(problem, other.problem):
            return [LexicalMatch(problem.id, other.problem.id, "twin", "the same numbers in nearly the same words")]
    alike = [
        other
        for other in alike
        if max(entry.reading.length, other.reading.length) > CAPTION_WORDS or not figures.differ(problem, other.problem)
    ]
    for other in alike:
        if _renumbered(entry, other):
            return [LexicalMatch(problem.id, other.problem.id, "variant", "the same wording with other values")]
    return [LexicalMatch(problem.id, other.problem.id, "alike", "much of the same wording") for other in alike[:1]]


def _renumbered(one: Entry, other: Entry) -> bool:
    """But for the numbers, one holds the other's whole statement."""
    texts = (statement_and_options(each.problem)[0] for each in (one, other))
    shorter, longer = sorted(texts, key=lambda text: read(text).length)
    return all(
        f" {words} " in f" {read(longer).wording} " for each in sentences(shorter) if (words := read(each).wording)
    )


def _edited(one: Entry, other: Entry) -> bool:
    """Words have changed or moved, and the shorter text's numbers are all there."""
    shorter, longer = sorted((one.reading, other.reading), key=lambda reading: reading.length)
    return shorter.wording != longer.wording and Counter(shorter.numbers.split()) <= Counter(longer.numbers.split())
