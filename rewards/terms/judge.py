"""Where the rules cannot decide, and the term that pays for what a judge accepts there.

That depends on the gold alone. If an unreadable answer went to the judge too, a policy could choose its grader.
"""

from rewards.answers.comparing.compare import is_words
from rewards.answers.judge import choices_of, gold_of, judge_each_part, text_of
from rewards.inputs.placeholders import misfiled_gold
from rewards.terms.term import Attempt, Term
from rewards.verdict import Record, Status


def beyond_rules(record: Record) -> bool:
    """The gold is an answer, and not an empty cell or a wrong option, but the rules cannot read it."""
    answer, unit = text_of(record.get("answer")), text_of(record.get("unit"))
    return bool(gold_of(record).fault and answer.strip() and not choices_of(record) and not misfiled_gold(answer, unit))


def is_undecided(attempt: Attempt) -> bool:
    """The rules cannot read the gold, or the answer differs from it only where it is words."""
    if attempt.verdict.status is not Status.WRONG:
        return attempt.verdict.status is Status.UNGRADABLE and beyond_rules(attempt.record)
    if not _has_words(attempt.record):
        return False
    right = judge_each_part(attempt.found, attempt.record)
    return all(is_right or is_words(part) for is_right, part in zip(right, gold_of(attempt.record).parts, strict=True))


def _has_words(record: Record) -> bool:
    gold = gold_of(record)
    return not gold.letters and any(map(is_words, gold.parts))


def _judge(attempt: Attempt) -> float:
    return float(attempt.judged and attempt.verdict.correct)


TERMS = {"judge": Term(_judge, lambda record: beyond_rules(record) or _has_words(record))}
