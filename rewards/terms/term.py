"""The shape of a reward term, and the simplest term: 1 for a right answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from rewards.answers.extracting.extract import Found
from rewards.answers.judge import gold_of
from rewards.answers.offered import readings
from rewards.answers.reading.latex import UnreadableError
from rewards.answers.reading.parts import Part
from rewards.verdict import Record, Verdict


@dataclass(frozen=True)
class Attempt:
    """One graded response, as every term sees it."""

    response: str
    record: Record
    found: Found
    verdict: Verdict
    cut_off: bool = False
    tokens: Sequence[int] | int | None = None
    """Their ids, or else how many there are."""
    judged: bool = False
    """The verdict is a judge's, so the `judge` term pays for it, and `answer` and `parts` do not."""

    @cached_property
    def parts(self) -> list[Part]:
        """The parts of the final answer. Empty if there is no answer, or it cannot be read."""
        gold = gold_of(self.record)
        try:
            options = [parts for _, parts in readings(self.found, gold)]
        except UnreadableError:
            return []
        return min(options, key=lambda parts: len(parts) != len(gold.parts))


def _always(record: Record) -> bool:
    return True


@dataclass(frozen=True, slots=True)
class Term:
    """One ingredient of a reward, before weighting."""

    value: Callable[[Attempt], float]
    applies: Callable[[Record], bool] = _always
    """Whether the problem holds what the term checks against. Where it does not, the value is 0."""


def _answer(attempt: Attempt) -> float:
    return float(attempt.verdict.correct and not attempt.judged)


BINARY_TERMS = {"answer": Term(_answer)}
