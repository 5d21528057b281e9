"""What grading and scoring take and return."""

from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import Any, NamedTuple

GRADER_VERSION = 2
"""Goes up with each release that changes a verdict. Scores that record no version were made by version 1."""

Record = Mapping[str, Any]
"""A problem's fields (`answer`, `unit`, `choices`, ...). Absent ones are missing or None."""
JUDGE_FAILED = "the judge gave no verdict"
"""Begins the reason of a response that a judge was asked about in vain."""


class Status(StrEnum):
    """How grading ended. Only the first three say anything about the response."""

    CORRECT = "correct"
    WRONG = "wrong"
    NO_ANSWER = "no_answer"
    UNGRADABLE = "ungradable"
    TIMEOUT = "timeout"


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of grading one response against one gold."""

    status: Status
    reason: str
    answer: str | None = None
    """The final answer as the response wrote it."""

    @property
    def correct(self) -> bool:
        return self.status is Status.CORRECT

    @property
    def graded(self) -> bool:
        """False where the grader failed, which says nothing about the response."""
        return self.status not in (Status.TIMEOUT, Status.UNGRADABLE)

    @property
    def judge_failed(self) -> bool:
        return self.status is Status.UNGRADABLE and self.reason.startswith(JUDGE_FAILED)

    def __bool__(self) -> bool:
        # Otherwise `if grade(...)` would accept every response.
        return self.correct


@dataclass(frozen=True, slots=True)
class Score:
    """A response's reward, with what it was made from."""

    reward: float
    verdict: Verdict
    terms: dict[str, float]
    """Each term's value before weighting; 0 where it does not apply. `mine/units` is one that `mine` has named."""


class Response(NamedTuple):
    """One response to score."""

    text: str
    record: Record
    thinking_open: bool = False
    """The prompt opened `<think>`."""
    cut_off: bool = False
    tokens: Sequence[int] | int | None = None
    """Their ids, or else how many there are."""
    ruling: Verdict | None = None
    """The judge's, once it has been asked."""


def in_groups(responses: Iterable[Response]) -> list[list[Response]]:
    """Neighbours with the same question and gold are a group, unless their records differ in `group`."""
    names = "problem", "prompts", "answer", "unit", "choices", "group"
    # As text, since a record may hold arrays, which == compares by element.
    return [list(group) for _, group in groupby(responses, lambda each: repr(list(map(each.record.get, names))))]


def token_count(tokens: Sequence[int] | int | None) -> int | None:
    return len(tokens) if isinstance(tokens, Sized) else tokens
