"""Credit for the parts of a problem that are right, as P1-VL (arXiv 2602.09443) gives it."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import accumulate

from rewards.answers.judge import gold_of, judge_each_part, text_of
from rewards.errors import RewardConfigError
from rewards.terms.term import Attempt, Term
from rewards.verdict import Record


def _weights(record: Record) -> list[float]:
    """What each of the gold's parts is worth: its marks, or 1 where the record has none."""
    parts = gold_of(record).parts
    metadata = record.get("metadata")
    fields = {**(metadata if isinstance(metadata, Mapping) else {}), **record}
    # HiPhO's own name is `points`, which elsewhere may be anything.
    key = "points" if fields.get("marks") is None else "marks"
    written = text_of(fields.get(key)).strip("[] ").replace(",", ";")
    try:
        marks = [float(mark) for mark in written.split(";")] if written else []
    except ValueError:
        marks = [math.nan, math.nan]
    # One mark is the whole problem's.
    if len(marks) < 2 or len(parts) < 2:
        return [1.0] * len(parts)
    if all(0 <= mark < math.inf for mark in marks) and any(marks):
        if len(marks) == len(parts):
            return marks
        # "x = 0, y = 1; 5 s" has three parts, of which two share the first mark.
        answers = list(accumulate(part.apart and at > 0 for at, part in enumerate(parts)))
        if len(marks) == answers[-1] + 1:
            sizes = Counter(answers)
            return [marks[answer] / sizes[answer] for answer in answers]
    elif key == "marks":
        raise RewardConfigError(
            f"Problem {record.get('id')}: marks is {str(fields[key])[:80]}. It needs a number for each part, none of "
            "them negative, such as [1, 0.5]."
        )
    if key == "marks" and len(marks) != text_of(record.get("answer")).count(";") + 1:
        raise RewardConfigError(
            f"Problem {record.get('id')} has {len(marks)} marks, and its gold has {len(parts)} parts. Give a mark for "
            "each part, and put a semicolon between parts."
        )
    return [1.0] * len(parts)


def _parts(attempt: Attempt) -> float:
    if attempt.verdict.correct:
        return float(not attempt.judged)
    weights = _weights(attempt.record)
    right = judge_each_part(attempt.found, attempt.record)
    # Every part right in an answer that is wrong: something else, such as a hedge, has spoilt it.
    if not any(right) or all(right):
        return 0.0
    return sum(weight for weight, is_right in zip(weights, right, strict=True) if is_right) / sum(weights)


def _is_usable(record: Record) -> bool:
    """Reads the marks, so that bad ones stop a run as it starts."""
    return bool(_weights(record)) or bool(gold_of(record).letters)


TERMS = {"parts": Term(_parts, _is_usable)}
