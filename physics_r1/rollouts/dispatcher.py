"""The first rank's part in sampling: it keeps the tasks up to date, and deals work to whichever engine has room."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from physics_r1.rollouts.station import NOTHING, Grading, Job, Orders, Piece, Report, State
from physics_r1.rollouts.tasks import Asking, Plan, Task
from physics_r1.sampling.protocol import QUEUED, Load, Sampler

Engine = tuple[int, int]
"""The first rank that feeds it, and its place among that rank's."""


@dataclass
class Usage:
    """What sampling for one kind of plan has cost."""

    seconds: float = 0.0
    grading_seconds: float = 0.0
    """The part of `seconds` in which the first rank only waited for scores."""
    tokens: int = 0
    pairs: float = 0.0
    """Of a query and a key."""
    longest: int = 0
    """The most tokens that one response got at a stretch."""
    busy: dict[Engine, float] = field(default_factory=lambda: defaultdict(float))
    """Seconds."""
    cache: dict[Engine, float] = field(default_factory=lambda: defaultdict(float))
    """Seconds, each times the share of the cache that was in use."""


@dataclass
class _Given:
    task: Task
    asking: str
    rank: int
    numbers: list[int]
    place: int = 0


class Dispatcher:
    """Jobs of an earlier plan may still run on servers. Their tasks are kept up to date all the same."""

    def __init__(self, sampler: Sampler, askings: Mapping[str, Asking]) -> None:
        self.usage: dict[str, Usage] = defaultdict(Usage)
        self.version = 0
        self._sampler, self._askings = sampler, askings
        self._keys = itertools.count()
        self._jobs: dict[int, _Given] = {}
        self._gradings: dict[int, _Given] = {}
        self._changed: dict[Task, str] = {}

    def adopt(self, plan: Plan, asking: str) -> None:
        self._changed |= dict.fromkeys(plan.tasks, asking)

    def clear(self) -> None:
        self._jobs, self._gradings, self._changed = {}, {}, {}

    def absorb(self, reports: Sequence[Report], asking: str) -> None:
        usage = self.usage[asking]
        usage.seconds += reports[0].seconds
        usage.grading_seconds += reports[0].grading_seconds
        for rank, report in self._leaders(reports):
            for place in range(len(report.loads)):
                seconds, cache = report.worked[place] if report.worked else (0.0, None)
                usage.busy[rank, place] += seconds
                if cache is not None:
                    usage.cache[rank, place] += seconds * cache
            for key, prompt in report.prompts.items():
                task = self._jobs[key].task
                if isinstance(prompt, str):
                    task.fault = prompt
                else:
                    task.prompt_tokens, task.thinking_open = prompt
            for piece in report.pieces:
                self._take(piece)
        for report in reports:
            for key, scores in report.scores.items():
                given = self._gradings.pop(key)
                given.task.scores |= zip(given.numbers, scores, strict=True)
                self._changed[given.task] = given.asking

    def orders(self, reports: Sequence[Report], plan: Plan, asking: str, until_done: bool) -> list[Orders]:
        """For each rank."""
        changed, self._changed = self._changed, {}
        unwanted = set(plan.review([task for task, name in changed.items() if name == asking]))
        last = plan.done if until_done else any(report.leaving for report in reports)
        orders = [Orders(last=last) for _ in reports]
        loads = {(rank, place): load for rank, own in self._leaders(reports) for place, load in enumerate(own.loads)}
        crowded = self._crowded_out(loads)
        for key, given in self._jobs.items():
            if given.task in unwanted or key in crowded or (last and not self._sampler.remote):
                for own in self._sharing(orders, given.rank):
                    own.aborts.append(key)
        if last:
            self._changed = changed
            return orders
        for task, name in changed.items():
            self._grade(task, name, orders)
        # Such a sampler starts a whole batch or none, and the scores that are about to come may spare it one.
        if not (self._sampler.repeats and self._gradings and not self._jobs):
            self._deal(loads, plan, asking, orders)
        return orders

    def _leaders(self, reports: Sequence[Report]) -> list[tuple[int, Report]]:
        return list(enumerate(reports))[:: self._sampler.ranks_per_engine]

    def _sharing(self, orders: list[Orders], rank: int) -> list[Orders]:
        return orders[rank : rank + self._sampler.ranks_per_engine]

    def _take(self, piece: Piece) -> None:
        given, number = self._jobs[piece.key], piece.number
        task, usage = given.task, self.usage[given.asking]
        before = len(task.completions.get(number, NOTHING).ids)
        new = len(piece.completion.ids) - before
        usage.tokens, usage.longest = usage.tokens + new, max(usage.longest, new)
        usage.pairs += new * (task.prompt_tokens + before + new / 2)
        task.completions[number] = piece.completion
        if piece.state is State.GOING:
            return
        if piece.state is State.ENDED:
            task.ended.add(number)
        task.running.discard(number)
        given.numbers.remove(number)
        if not given.numbers:
            del self._jobs[piece.key]
        self._changed[task] = given.asking

    def _grade(self, task: Task, asking: str, orders: list[Orders]) -> None:
        if not (grader := self._askings[asking].grader) or task.graded:
            return
        out = {number for given in self._gradings.values() if given.task is task for number in given.numbers}
        if not grader.needs_groups:
            numbers = sorted(task.ended - task.scores.keys() - out)
        else:
            numbers = [] if out or len(task.ended) < len(task.numbers) else list(task.numbers)
        if numbers:
            key, completions = next(self._keys), [task.completions[number] for number in numbers]
            self._gradings[key] = given = _Given(task, asking, key % len(orders), numbers)
            orders[given.rank].gradings.append(Grading(key, asking, task.problem, task.thinking_open, completions))

    def _crowded_out(self, loads: Mapping[Engine, Load]) -> set[int]:
        """Responses grow, and a full engine evicts its newest. Those go back to the plan, for any engine with room."""
        excess = {engine: load.waiting - QUEUED for engine, load in loads.items() if load.waiting > QUEUED}
        keys = set()
        for key, given in reversed(self._jobs.items()) if excess and not self._sampler.repeats else ():
            if (engine := (given.rank, given.place)) in excess:
                excess[engine] -= len(given.numbers)
                if excess[engine] >= 0:
                    keys.add(key)
        return keys

    def _deal(self, loads: Mapping[Engine, Load], plan: Plan, asking: str, orders: list[Orders]) -> None:
        dealt: Counter[Engine] = Counter()
        while free := [engine for engine, load in loads.items() if dealt[engine] < load.room]:
            if (task := plan.next()) is None:
                return
            engine = rank, place = min(free, key=lambda each: loads[each].running + loads[each].waiting + dealt[each])
            task.since = self.version if task.since is None else task.since
            for numbers in _alike(task):
                key, begun = next(self._keys), task.completions.get(numbers.start, NOTHING)
                self._jobs[key] = _Given(task, asking, rank, list(numbers), place)
                for own in self._sharing(orders, rank):
                    own.jobs.append(Job(key, place, asking, task.problem, task.seed, numbers, begun))
                task.running.update(numbers)
                dealt[engine] += len(numbers)


def _alike(task: Task) -> Iterator[range]:
    """Neighbours that have not begun go together, and each of the others alone."""
    start, numbers = None, task.lacking
    fresh = {number for number in numbers if not len(task.completions.get(number, NOTHING).ids)}
    for number in numbers:
        start = number if start is None else start
        if not {number, number + 1} <= fresh:
            yield range(start, number + 1)
            start = None
