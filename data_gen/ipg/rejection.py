"""Why a problem is not kept."""

from enum import StrEnum


class Reason(StrEnum):
    RECORD = "malformed record"
    SYNTAX = "forbidden syntax"
    UNITS = "wrong units"
    NO_SOLUTION = "no solution"
    AMBIGUOUS = "several solutions"
    IMPLAUSIBLE = "implausible value"
    CONDITION = "condition of use fails"
    WRONG_ANSWER = "wrong answer"
    UNUSED_FORMULA = "unused formula"
    UNUSED_GIVEN = "unused given"
    ILL_CONDITIONED = "ill-conditioned"
    MISSING_GIVEN = "given not stated"
    STRAY_NUMBER = "stray number"
    QUESTIONS = "not one question"
    CHOICES = "faulty choices"
    FIGURE = "faulty figure"
    GOLD = "ungradable gold"
    STATEMENT = "edited statement"
    NO_TRAP = "no trap"
    BORDER = "near a regime's border"
    DISAGREE = "the methods disagree"
    DUPLICATE = "duplicate"
    OFF_REQUEST = "not what was asked for"
    BLIND_SOLVER = "blind solver disagrees"
    BAD_REPLY = "unreadable reply"
    NO_REPLY = "no reply"


class Rejected(Exception):
    """The detail is written so that a model, or a person, can mend the problem from it."""

    def __init__(self, reason: Reason, detail: str) -> None:
        detail = detail.encode(errors="backslashreplace").decode()  # It quotes text that may hold half a character.
        super().__init__(f"{reason}: {detail}")
        self.reason, self.detail = reason, detail
