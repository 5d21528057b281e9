"""One rank's part in sampling: it feeds its engines, grades what it is handed, and reports."""

import itertools
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent import futures
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from enum import Enum, auto
from typing import NamedTuple

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.model.prompts import Prompt, PromptBuilder
from physics_r1.rollouts.tasks import Asking
from physics_r1.runtime.errors import RunError, reward_errors
from physics_r1.runtime.outputs import file_errors
from physics_r1.sampling.protocol import FORCED, Completion, Load, Output, Request, Sampler
from rewards import Score
from rewards.answers.extracting.thinking import closing_tag

NOTHING = Completion.of([], [], [], truncated=True)


class Job(NamedTuple):
    """Responses to one problem that all stand at the same token."""

    key: int
    engine: int
    asking: str
    problem: Problem
    seed: int
    numbers: range
    begun: Completion


class Grading(NamedTuple):
    key: int
    asking: str
    problem: Problem
    thinking_open: bool
    completions: list[Completion]


@dataclass
class Orders:
    jobs: list[Job] = field(default_factory=list)
    gradings: list[Grading] = field(default_factory=list)
    aborts: list[int] = field(default_factory=list)
    last: bool = False
    failure: Exception | None = None


class State(Enum):
    ENDED = auto()
    ABORTED = auto()
    GOING = auto()


class Piece(NamedTuple):
    key: int
    number: int
    completion: Completion
    """From the response's first token."""
    state: State


@dataclass
class Report:
    """What has happened since the last one."""

    prompts: dict[int, tuple[int, bool] | str] = field(default_factory=dict)
    """By job: the prompt's length and whether it opens the thinking, or why there is none."""
    pieces: list[Piece] = field(default_factory=list)
    scores: dict[int, list[Score]] = field(default_factory=dict)
    worked: list[tuple[float, float | None]] = field(default_factory=list)
    """By engine: the seconds in which it sampled, and how full its cache was."""
    grading_seconds: float = 0.0
    """Spent waiting for scores."""
    seconds: float = 0.0
    loads: list[Load] = field(default_factory=list)
    failure: Exception | None = None
    leaving: bool = False


@dataclass
class _Leg:
    """One request to the sampler. A job takes several where its thinking has a budget."""

    job: Job
    prompt: Prompt
    left: set[int]


class Station:
    """It raises none of our errors. The first goes into the report, so that all ranks raise it together."""

    def __init__(
        self, sampler: Sampler, builder: PromptBuilder, askings: Mapping[str, Asking], clock: Callable[[], float]
    ) -> None:
        self._sampler, self._builder, self._askings, self._clock = sampler, builder, askings, clock
        self._keys = itertools.count()
        self._legs: dict[int, _Leg] = {}
        self._grading: dict[int, futures.Future[list[Score]]] = {}
        self._report, self._since = Report(), clock()

    def resume(self) -> None:
        """The time since the last report was not spent on sampling."""
        self._since = self._clock()

    def report(self) -> Report:
        with self._guarded():
            self._report.loads = self._sampler.loads()
            for key in [key for key, work in self._grading.items() if work.done()]:
                self._report.scores[key] = self._grading.pop(key).result()
        report, self._report, now = self._report, Report(), self._clock()
        report.seconds, self._since = now - self._since, now
        return report

    def follow(self, orders: Orders) -> None:
        with self._guarded():
            self._abort(set(orders.aborts))
            for key, name, problem, opened, completions in orders.gradings:
                grader, record, rows = self._askings[name].grader, problem.record(), []
                for completion in completions:
                    ids = completion.ids.tolist()
                    rows.append((self._builder.decode(ids), record, opened, completion.truncated, ids))
                assert grader
                self._grading[key] = grader.submit(rows)
            for job in orders.jobs:
                self._start(job)
            if orders.last:
                self._report.pieces += [self._piece(output, State.GOING) for output in self._sampler.unfinished()]

    def advance(self, seconds: float, ready: Callable[[], bool] = lambda: True) -> None:
        """Sample for about this long, and until `ready()`. With nothing to sample, wait for a score."""
        start = self._clock()
        with self._guarded():
            if self._legs and not self._report.failure:
                loads = self._sampler.loads()
                outputs = self._sampler.advance(lambda: self._clock() >= start + seconds and ready())
                spent = self._clock() - start
                self._report.worked = [(spent * bool(load.running + load.waiting), load.cache) for load in loads]
                for output in outputs:
                    self._leg_ended(output)
        self._await_scores(start + seconds - self._clock())

    def clear(self) -> None:
        """Leave the engines empty, and forget the scores that are still to come."""
        with self._guarded():
            self._sampler.abort(list(self._legs))
        self._legs.clear()
        self._grading.clear()
        self._report = Report()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with file_errors(), reward_errors():
                yield
        except (InputError, RunError) as error:
            self._report.failure = self._report.failure or error

    def _await_scores(self, seconds: float) -> None:
        start, pending = self._clock(), self._grading.values()
        if self._sampler.repeats:  # Which tick a score comes in must not depend on the clock.
            futures.wait(pending)
        elif self._legs or self._report.pieces or seconds <= 0:
            return
        elif pending:
            futures.wait(pending, seconds, futures.FIRST_COMPLETED)
        else:
            time.sleep(seconds)
        self._report.grading_seconds += (self._clock() - start) * bool(pending)

    def _start(self, job: Job) -> None:
        try:
            prompt = self._askings[job.asking].prompt(job.problem)
        except InputError as fault:
            self._report.prompts[job.key] = str(fault)
            self._report.pieces += [Piece(job.key, number, job.begun, State.ABORTED) for number in job.numbers]
        else:
            self._report.prompts[job.key] = len(prompt.ids), prompt.thinking_open
            self._go_on(job, prompt)

    def _go_on(self, job: Job, prompt: Prompt) -> None:
        asking, begun = self._askings[job.asking], job.begun
        limit = min(asking.max_tokens, self._builder.context - len(prompt.ids) if self._builder.context else 2**31)
        # Where the context shortens a response, it is the thinking that gives way.
        budget = max(1, asking.thinking_budget - (asking.max_tokens - limit)) if asking.thinking_budget else limit
        if begun.truncated and len(begun.ids) == budget < limit:
            begun = begun.then(self._closing(begun, prompt, limit - budget))
        if not begun.truncated or len(begun.ids) >= limit:
            self._report.pieces += [Piece(job.key, number, begun, State.ENDED) for number in job.numbers]
            return
        tokens = (budget if len(begun.ids) < budget else limit) - len(begun.ids)
        seed, key = job.seed + job.numbers.start, next(self._keys)
        request = Request(prompt, len(job.numbers), tokens, seed=seed, **asdict(asking.decoding))
        self._sampler.add(key, replace(request, begun=begun.ids.tolist()), job.engine)
        self._legs[key] = _Leg(job._replace(begun=begun), prompt, set(job.numbers))

    def _closing(self, begun: Completion, prompt: Prompt, room: int) -> Completion:
        tag = closing_tag(self._builder.decode(begun.ids.tolist()), prompt.thinking_open)
        ids = self._builder.tokenizer.encode(f"\n{tag}\n\n", add_special_tokens=False)[:room] if tag else []
        return Completion.of(ids, [0.0] * len(ids), FORCED, truncated=True)

    def _piece(self, output: Output, state: State) -> Piece:
        job = self._legs[output.key].job
        return Piece(job.key, job.numbers[output.number], job.begun.then(output.completion), state)

    def _leg_ended(self, output: Output) -> None:
        leg, (_, number, completion, _) = self._legs[output.key], self._piece(output, State.ENDED)
        leg.left.remove(number)
        if not leg.left:
            del self._legs[output.key]
        self._go_on(leg.job._replace(numbers=range(number, number + 1), begun=completion), leg.prompt)

    def _abort(self, jobs: Collection[int]) -> None:
        if not (keys := [key for key, leg in self._legs.items() if leg.job.key in jobs]):
            return
        for output in self._sampler.abort(keys):
            self._report.pieces.append(piece := self._piece(output, State.ABORTED))
            self._legs[output.key].left.remove(piece.number)
        for leg in map(self._legs.pop, keys):
            self._report.pieces += [Piece(leg.job.key, each, leg.job.begun, State.ABORTED) for each in sorted(leg.left)]
