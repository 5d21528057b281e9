"""Finds the answer that a problem's rollouts agree on, and says whether that puts its gold in doubt.

Two answers agree if the grader accepts one with the other as its gold. Answers are untrusted, so they are only ever
read by a grading process, and only a few dozen comparisons are made for one problem.
"""

import json
import math
import re
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from rewards import Status, Verdict

if TYPE_CHECKING:
    from rewards import GradingPool

LONGEST_ANSWER = 300
_SPELLINGS = 24
_CANDIDATES = 4
_PROBLEMS_AT_ONCE = 32
_REMEMBERED = 200_000
_OTHER_OPTION = "another option"
GOLD_FIELDS = ("answer", "unit", "choices", "tolerance", "answer_kind")
_NUMBER = re.compile(
    r"\s*[-+−]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+|\s*(?:\\times|\\cdot|×)\s*10\^\{?[-+]?\d+\}?)?(?![\d.])"
)
_VALUES = re.compile(r"it is ([-+.\de]+)( in the gold's unit)?, not ([-+.\de]+)$")
_FACTORS = {"2": 2.0, "4": 4.0, "3": 3.0, "√2": math.sqrt(2), "π": math.pi, "2π": 2 * math.pi, "4π": 4 * math.pi}
_FACTORS |= {f"{10**power:,}": 10.0**power for power in (1, 2, 3, 4, 5, 6, 9, 12)} | {"g (9.8)": 9.81}
_UNIT_FACTORS = {
    "degrees for radians": 180 / math.pi,
    "km/h for m/s": 3.6,
    "minutes for seconds": 60.0,
    "hours for seconds": 3600.0,
    "electronvolts for joules": 6.2415e18,
}
_TRIED_RATIOS = (-1, 2, 1 / 2, 4, 1 / 4, 1000, 1 / 1000, 10, 1 / 10, 2 * math.pi, 1 / (2 * math.pi), 2**0.5, 2**-0.5)

_Question = tuple[Mapping[str, Any], str]
"""A gold's record, and an answer to grade against it."""


@dataclass
class Tally:
    """The final answers to one problem as they were written, by their verdict."""

    record: Mapping[str, Any]
    right: Counter[str] = field(default_factory=Counter)
    wrong: Counter[str] = field(default_factory=Counter)

    def add(self, status: str, answer: str | None, count: int = 1) -> None:
        if status in (Status.CORRECT, Status.WRONG):
            (self.right if status == Status.CORRECT else self.wrong)[(answer or "")[:LONGEST_ANSWER]] += count

    @property
    def may_be_suspect(self) -> bool:
        return self.wrong.total() > max(1, 2 * self.right.total())


@dataclass(frozen=True)
class Consensus:
    """The commonest answer."""

    answer: str
    count: int
    answered: int
    """Rollouts that gave any final answer."""
    passes: int
    unit: str | None = None
    """With `answer`, how it would stand as the gold."""
    suspect: bool = False
    cause: str | None = None
    """How it differs from the gold, where that is a known kind of mistake."""

    @property
    def strength(self) -> float:
        """Suspects are ranked by this. Few rollouts count for less. A known cause adds nothing: models slip so too."""
        return (self.count - self.passes) / (self.answered + 2)

    def record(self) -> dict[str, Any]:
        common = {"commonest_answer": self.answer, "commonest_unit": self.unit, "commonest_count": self.count}
        return common | {"answered": self.answered, "suspect": self.suspect, "cause": self.cause}

    @classmethod
    def from_record(cls, line: Mapping[str, Any], passes: int) -> "Consensus | None":
        """None for the counts of an earlier release."""
        with suppress(KeyError, TypeError, ValueError):
            counts = int(line["commonest_count"]), int(line["answered"]), passes
            return cls(str(line["commonest_answer"]), *counts, line["commonest_unit"], line["suspect"], line["cause"])
        return None


class Agreement:
    """Remembers its comparisons, so that following a run costs only the new ones. Threads may share it."""

    def __init__(self, checker: "GradingPool | None" = None) -> None:
        """Without a `checker` it starts its own when one is first needed, and `close` ends that."""
        self._checker, self._own = checker, checker is None
        self._known: dict[tuple[str, str], Verdict] = {}
        self._starting, self._comparing = threading.Lock(), threading.Lock()

    @property
    def checker(self) -> "GradingPool":
        from rewards import GradingPool

        with self._starting:
            self._checker = self._checker or GradingPool("binary", 1)
            return self._checker

    def close(self) -> None:
        if self._own and self._checker:
            self._checker.close()

    def find(self, tallies: Sequence[Tally], seconds: float = math.inf) -> Iterator[Consensus | None]:
        """One for each tally, or None where no rollout answered. It ends early if the time is up."""
        deadline = time.monotonic() + seconds
        for start in range(0, len(tallies), _PROBLEMS_AT_ONCE):
            if time.monotonic() > deadline:
                return
            some = tallies[start : start + _PROBLEMS_AT_ONCE]
            with self._comparing:
                if len(self._known) > _REMEMBERED:
                    self._known.clear()
                found = list(map(self._judged, some, self._clusters(some)))
            yield from found

    def _clusters(self, tallies: Sequence[Tally]) -> list[list[Counter[str]]]:
        """For each tally, sets of wrong answers that agree with their first, the largest set first."""
        found: list[list[Counter[str]]] = [[] for _ in tallies]
        for _ in range(_CANDIDATES):
            turns = [
                (tally, own, leader) for tally, own in zip(tallies, found, strict=True) if (leader := _next(tally, own))
            ]
            others = [[each for each, _ in tally.wrong.most_common(_SPELLINGS) if each] for tally, _, _ in turns]
            questions = [
                (_as_gold(leader, tally.record), each)
                for (tally, _, leader), spellings in zip(turns, others, strict=True)
                for each in spellings
            ]
            verdicts = iter(self._grade(questions))
            for (tally, own, leader), spellings in zip(turns, others, strict=True):
                alike = [each for each in spellings if next(verdicts).correct]
                own.append(Counter({each: tally.wrong[each] for each in [leader, *alike]}))
        return [sorted(own, key=lambda cluster: -cluster.total()) for own in found]

    def _judged(self, tally: Tally, clusters: list[Counter[str]]) -> Consensus | None:
        passes, answered = tally.right.total(), tally.right.total() + tally.wrong.total()
        if not clusters or clusters[0].total() <= passes:
            unit = tally.record.get("unit")
            return Consensus(tally.record["answer"], passes, answered, passes, unit) if passes else None
        answer, count = re.sub(r"(?<=\d)\.$", "", next(iter(clusters[0]))), clusters[0].total()
        as_gold = _as_gold(answer, tally.record)
        found = Consensus(answer, count, answered, passes, as_gold["unit"])
        second = max((each.total() for each in clusters[1:] if each.keys().isdisjoint(clusters[0])), default=1)
        stands_out = not passes and 3 * count >= answered and count >= 2 * second and count >= 3
        if count < 2 or count <= 2 * passes or not (2 * count > answered or stands_out):
            return found
        verdict, itself = self._grade([(tally.record, answer), (as_gold, answer)])
        # One that is right by itself was refused for the rest of its response, and one that is no gold is unreadable.
        if verdict.status != Status.WRONG or not itself.correct or "cannot be read" in verdict.reason:
            return found
        cause = self._cause(answer, verdict.reason, tally.record)
        telling = cause not in (None, _OTHER_OPTION)  # Every wrong choice is another option.
        return replace(_in_gold_form(found, verdict.reason, tally.record), suspect=count > 2 or telling, cause=cause)

    def _cause(self, answer: str, reason: str, record: Mapping[str, Any]) -> str | None:
        part = f", in {named[0]}" if (named := re.match(r"part \d+", reason)) else ""
        if reason.startswith("it picks"):
            return _OTHER_OPTION
        if reason.startswith("the gold has"):
            return "another number of parts"
        if record.get("choices"):
            return "none of the options"
        if (number := _NUMBER.match(answer)) and self._grade([(record, number[0])])[0].correct:
            return "a unit: the same number in another"
        if "wrong dimension" in reason:
            return f"a unit of another dimension{part}"
        if values := _VALUES.search(reason):
            cause = _between(float(values[1]), float(values[3]))
            return cause and cause + part
        # The reason gives no values for a formula, so the gold is tried at each usual multiple.
        value = str(record.get("answer")).rpartition("=")[2].replace("$", "")
        scaled = [({**record, "answer": rf"{ratio:.6g}\cdot\left({value}\right)"}, answer) for ratio in _TRIED_RATIOS]
        fits = (ratio for ratio, verdict in zip(_TRIED_RATIOS, self._grade(scaled), strict=True) if verdict.correct)
        return _between(ratio, 1) if (ratio := next(fits, None)) else None

    def _grade(self, questions: Sequence[_Question]) -> list[Verdict]:
        golds = [{name: record.get(name) for name in GOLD_FIELDS} for record, _ in questions]
        keys = [(json.dumps(gold), answer) for gold, (_, answer) in zip(golds, questions, strict=True)]
        if new := {key: gold for key, gold in zip(keys, golds, strict=True) if key not in self._known}:
            scores = self.checker.score([(rf"\boxed{{{key[1]}}}", gold, False) for key, gold in new.items()])
            self._known |= {key: score.verdict for key, score in zip(new, scores, strict=True)}
        return [self._known[key] for key in keys]


def _next(tally: Tally, clusters: list[Counter[str]]) -> str | None:
    """The commonest wrong answer that is in no cluster yet, unless the outcome is settled without it."""
    left = [
        (each, n) for each, n in tally.wrong.most_common(_SPELLINGS) if each and not any(each in c for c in clusters)
    ]
    best = max([tally.right.total(), *(cluster.total() for cluster in clusters)])
    return left[0][0] if left and 2 * best <= tally.right.total() + tally.wrong.total() else None


def _is_bare(answer: str) -> bool:
    """It names no unit, and so is read in the gold's."""
    without_numbers = re.sub(r"\\(?:times|cdot|[dt]?frac|sqrt|pi|approx)|(?<=\d)[eE](?=[-+]?\d)", "", answer)
    return not re.search(r"[^\W\d_]|[°%]", without_numbers.rpartition("=")[2])


def _as_gold(answer: str, record: Mapping[str, Any]) -> dict[str, Any]:
    return {**record, "answer": answer, "unit": record.get("unit") if _is_bare(answer) else None}


def _in_gold_form(found: Consensus, reason: str, record: Mapping[str, Any]) -> Consensus:
    """Options by their letters, and a bare number with the unit that the gold has in its own text."""
    if picked := re.fullmatch(r"it picks (.+), not .+", reason):
        return replace(found, answer=picked[1], unit=None)
    gold = str(record.get("answer"))
    number = _NUMBER.match(gold) if re.match(r"it is \S+ in the gold's unit", reason) else None
    if number and not found.unit and _is_bare(found.answer):
        return replace(found, answer=found.answer + gold[number.end() :])
    return found


def _between(value: float, gold: float) -> str | None:
    """The known mistake that turns one number into the other."""
    if not (value and gold and math.isfinite(value / gold) and value / gold):
        return None
    if math.isclose(abs(value - gold), 273.15, abs_tol=1):
        return "a unit: kelvin for degrees Celsius"
    ratio, sign = abs(value / gold), "a sign, and " * (value / gold < 0)
    size = max(ratio, 1 / ratio)
    if size < 1.015:
        return "a sign" if sign else "rounding"
    causes = {f"a factor of {name}": factor for name, factor in _FACTORS.items()}
    causes |= {f"a unit: {name}": factor for name, factor in _UNIT_FACTORS.items()}
    cause = min(causes, key=lambda name: abs(math.log(size / causes[name])))
    if math.isclose(size, causes[cause], rel_tol=0.012):
        return sign + cause
    return "rounding" if size < 1.035 and not sign else None
