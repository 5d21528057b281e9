"""Scores a run's rollouts with another reward, and counts the groups that it would have ranked differently."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.config import Recipe
from physics_r1.rollouts.grader import check_judge, open_grader
from physics_r1.runs.folder import find_data, read_run
from physics_r1.runs.records import fresh_problems
from physics_r1.runtime.outputs import read_lines
from physics_r1.runtime.progress import progress, say
from rewards import GRADER_VERSION, Response, Score, Status, Verdict
from rewards.answers.extracting.extract import extract
from rewards.answers.extracting.thinking import closes_unopened, reply_of
from rewards.verdict import Record

_DIGITS = 9  # Sums of the same terms in another order differ in their last bits.


class _Stored(NamedTuple):
    group: int
    response: Response
    score: Score


@dataclass
class Rescored:
    run: str
    run_reward: str
    reward: str
    steps: int = 0
    rollouts: int = 0
    ungraded: int = 0
    """Rollouts that either reward failed on, which are left out of the rest."""
    groups: int = 0
    changed: int = 0
    """Groups in which two rollouts swap places, or a tie is made or broken."""
    reversed: int = 0
    """Those of them with a swap."""
    gained: int = 0
    """Those whose rewards were all equal, and now differ."""
    lost: int = 0
    """Those whose rewards differed, and are now all equal."""
    _sums: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, before: Sequence[Score], after: Sequence[Score]) -> None:
        """One group."""
        pairs = [pair for pair in zip(before, after, strict=True) if all(each.verdict.graded for each in pair)]
        old, new = ([round(pair[side].reward, _DIGITS) for pair in pairs] for side in (0, 1))
        orders = set(zip(_orders(old), _orders(new), strict=True))
        self.rollouts += len(before)
        self.ungraded += len(before) - len(pairs)
        self.groups += 1
        self.changed += any(one != other for one, other in orders)
        self.reversed += any(one * other < 0 for one, other in orders)
        self.gained += len(set(old)) == 1 < len(set(new))
        self.lost += len(set(new)) == 1 < len(set(old))
        for side, when in enumerate(("before", "after")):
            self._sums[f"reward_{when}"] += sum(pair[side].reward for pair in pairs)
            self._sums[f"accuracy_{when}"] += sum(pair[side].verdict.correct for pair in pairs)
        moves = zip(_advantages(old), _advantages(new), strict=True)
        self._sums["advantage_change"] += sum(abs(one - other) for one, other in moves)

    def to_json(self) -> dict[str, Any]:
        counts = {name: value for name, value in vars(self).items() if name != "_sums"}
        graded = self.rollouts - self.ungraded
        return counts | {name: total / graded if graded else None for name, total in self._sums.items()}

    def __str__(self) -> str:
        share = self.changed / (self.groups or 1)
        lines = [
            f"{self.run}: {self.rollouts:,} rollouts of {self.steps:,} steps, scored by '{self.run_reward}' and now by "
            f"'{self.reward}'.",
            f"The ranking changes in {self.changed:,} of {self.groups:,} groups ({share:.1%}).",
            f"  {self.reversed:,} have two rollouts in the opposite order.",
            f"  {self.gained:,} had equal rewards, and now teach something.",
            f"  {self.lost:,} now have equal rewards, and teach nothing.",
        ]
        if self.ungraded < self.rollouts:
            lines.append(
                "An advantage moves by {advantage_change:.3f} on average. The mean reward goes from "
                "{reward_before:.3f} to {reward_after:.3f}, and the accuracy from {accuracy_before:.1%} to "
                "{accuracy_after:.1%}.".format_map(self.to_json())
            )
        if self.ungraded:
            lines.append(f"{self.ungraded:,} rollouts are left out, as one of the rewards could not grade them.")
        return "\n".join(lines)


def rescore(folder: Path, recipe: Recipe, reward: str) -> Rescored:
    """`recipe` is that of the run in `folder`. One step's rollouts are in memory at a time."""
    files = sorted(folder.glob("rollouts/step-[0-9]*.jsonl"))
    if not files:
        raise InputError(f"{folder} has no rollouts of a training step. Wait for its first, or name another run.")
    result, records, lacking = Rescored(str(folder), recipe.reward, reward), _records(folder), set[str]()
    check_judge(reward, recipe.grading)
    with open_grader(reward, recipe.grading, folder) as grader:
        if grader.needs_ids:
            say("A run keeps the number of each response's tokens and not their ids, so completion_ids are stand-ins.")
        with progress("Scoring", len(files)) as advance:
            for file in files:
                rows = list(read_lines(file, "Remove it", _stored))
                lacking |= {row.response.record["id"] for row in rows} - records.keys()
                groups = _groups(rows, records)
                grader.progress = result.steps, recipe.steps
                futures = [grader.submit([row.response for row in group]) for group in groups]
                for group, future in zip(groups, futures, strict=True):
                    result.add([row.score for row in group], future.result())
                result.steps += 1
                advance(1)
    if lacking:
        say(f"The run's data lacks {len(lacking):,} of its problems, so only their statement, gold and unit count.")
    if {start.get("grader", 1) for start in (read_run(folder) or {}).get("starts", ())} - {GRADER_VERSION}:
        say("An earlier grader gave the run's rewards. To see what that alone changes, leave out --reward.")
    return result


def _records(folder: Path) -> dict[str, Record]:
    pool = read_problems(file) if (file := find_data(folder, "data.train")) else []
    return {problem.id: problem.record() for problem in [*pool, *fresh_problems(folder)]}


def _stored(line: dict[str, Any]) -> _Stored:
    record = {"id": str(line["id"]), "problem": line["problem"], "answer": line["gold"], "unit": line["unit"]}
    response = Response(str(line["response"]), record, False, bool(line["truncated"]), int(line["tokens"]))
    verdict = Verdict(Status(line["status"]), line["reason"], line["answer"])
    return _Stored(int(line["group"]), response, Score(float(line["reward"]), verdict, {}))


def _groups(rows: Sequence[_Stored], records: Mapping[str, Record]) -> list[list[_Stored]]:
    opened, groups = _thinking_open(rows), defaultdict(list)
    for row in rows:
        record = records.get(row.response.record["id"], row.response.record)
        groups[row.group].append(row._replace(response=row.response._replace(record=record, thinking_open=opened)))
    return list(groups.values())


def _thinking_open(rows: Iterable[_Stored]) -> bool:
    """A run does not store whether its prompts opened `<think>`. What it made of each response shows that."""
    opened = False
    for _, response, score in rows:
        if reply_of(response.text, True) is not None or reply_of(response.text, False) is None:
            opened |= closes_unopened(response.text)
        elif score.verdict.answer is not None:
            return False
        else:
            opened |= score.verdict.reason == extract(response.text, True).missing
    return opened


def _orders(rewards: Sequence[float]) -> list[int]:
    return [(one > other) - (one < other) for one, other in combinations(rewards, 2)]


def _advantages(rewards: Sequence[float]) -> list[float]:
    """In standard deviations of the group, as GRPO has them."""
    if len(set(rewards)) < 2:
        return [0.0] * len(rewards)
    mean, spread = fmean(rewards), stdev(rewards)
    return [(each - mean) / spread for each in rewards]
