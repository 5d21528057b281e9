"""Dynamic sampling over the part of the stream that is under way: what to start, what to stop, and what is a batch.

A batch is the first informative groups in the stream's order, however they finish. So a group's own lengths never
decide whether it is trained on. Everything else here only decides how soon the batch is full.
"""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.config import Recipe
from physics_r1.problems.supply import Draw
from physics_r1.rollouts.tasks import Task
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.collecting.history import chance_of_dissent, remember
from physics_r1.training.collecting.order import Order, Turn
from physics_r1.training.collecting.stream import Begun, Stream
from physics_r1.training.groups import Group
from physics_r1.training.levels import adjusted
from physics_r1.training.objective.advantages import is_informative

_MEMORY = 0.7  # The weight that the share of informative groups keeps from one batch to the next.
_LIKELY = 0.5  # Probes that agree are followed by the rest of their group, if it is this likely to be mixed.
_SPARE = 1.0  # In standard deviations. A shortfall waits for one more long response, which costs more than spares do.
_SURPLUS = 2.0  # Groups are stopped once those before them are enough by this many more.


@dataclass(eq=False)
class Slot(Task):
    place: int = 0
    draw: Draw | None = None
    informative: bool = False
    """By the scores so far."""


@dataclass(frozen=True)
class Batch:
    groups: list[Group]
    """To train on."""
    sampled: list[Group]
    """All that the stream passed on the way, before the filter."""
    discarded_tokens: int
    """Of the groups that were filtered out, and of those beyond the batch that could not be kept."""
    stream: Stream
    """As it stands afterwards."""
    fresh: list[Problem]
    """The problems of those `sampled` groups that are not from the pool."""


class Window:
    """The driver's plan for training. It fills the batch of one step, and works ahead as far as staleness allows."""

    def __init__(self, recipe: Recipe, order: Order, stream: Stream, spares: bool) -> None:
        """`spares`: start more groups than are expected to be needed, as an engine has room for them at little cost."""
        self._recipe, self._order, self._stream = recipe, order, replace(stream, begun=())
        self._spare = _SPARE if spares else 0.0
        self.tasks = [self._reopened(group) for group in stream.begun]
        self._retired: list[Slot] = []
        self._step = self._batches = self._wanted = self._sure = 0
        self._rate = self._mean = self._variance = 0.0
        self._end: int | None = None

    @property
    def done(self) -> bool:
        return self._end is not None

    def aim(self, step: int, version: int) -> None:
        """Fill the batch that follows `step` steps, with weights that have taken `version`."""
        self._step, self._end, self._wanted = step, None, 0
        self._batches = max(1, min(version + self._recipe.rollout.staleness + 1, self._recipe.steps) - step)
        self._retire(0, step)

    def review(self, changed: Collection[Task]) -> Iterable[Task]:
        for slot in changed:
            assert isinstance(slot, Slot)
            if slot.fault and (slot.prompt_tokens or not slot.draw):  # Its prompt has been built before.
                raise InputError(slot.fault)
            if slot.fault:  # A fresh problem that is too long is passed over, as every resume would meet it again.
                slot.numbers = ()
            if slot.numbers:
                self._judge(slot)
        if not changed and self._wanted:
            return ()
        self._end = None
        if end := self._latest_end():
            self._retire(end, self._step + 1)
            self._end = end if all(slot.graded for slot in self.tasks[:end]) else None
        return self.tasks[self._forecast() :] + self._retired

    def next(self) -> Task | None:
        for slot in self.tasks[: self._wanted]:
            if len(slot.ended) + len(slot.running) < len(slot.numbers):
                return slot
        if self._wanted < len(self.tasks) or self._enough(len(self.tasks), self._spare):
            return None
        place = self.tasks[-1].place + 1 if self.tasks else self._stream.cursor
        self.tasks.append(slot := self._opened(self._order.first_from(place, self._stream, self._draws())))
        self._count(slot)
        self._wanted += 1
        return slot

    def take_batch(self) -> Batch:
        passed, self.tasks = self.tasks[: self._end], self.tasks[self._end :]
        sampled = {slot: Group.of(slot) for slot in passed}
        groups = [group for slot, group in sampled.items() if slot.informative]
        pooled = [(slot.problem, group) for slot, group in sampled.items() if not slot.draw]
        fresh = [(slot.draw, group, slot.informative) for slot, group in sampled.items() if slot.draw]
        discarded = sum(slot.tokens for slot in [*self._retired, *(slot for slot in passed if not slot.informative)])
        self._retired = []
        self._stream = replace(
            self._stream,
            cursor=passed[-1].place + 1,
            sampled=self._stream.sampled * _MEMORY + len(sampled),
            accepted=self._stream.accepted * _MEMORY + len(groups),
            history=remember(self._stream.history, pooled),
            levels=adjusted(self._stream.levels, fresh, self._recipe.fresh),
        )
        # Problems that have not begun are drawn again, so a run does not depend on how far it has looked ahead.
        while self.tasks and self.tasks[-1].since is None:
            self.tasks.pop()
        if self._order.fresh:
            self._order.fresh.look_ahead(self._stream.levels, self._draws())
        asked = [slot for slot in passed if slot.numbers]
        stream = replace(self._stream, begun=tuple(map(_frozen, self.tasks)))
        problems = [slot.problem for slot in asked if slot.draw]
        return Batch(groups, [sampled[slot] for slot in asked], discarded, stream, problems)

    def _draws(self) -> list[Draw]:
        return [slot.draw for slot in self.tasks if slot.draw]

    def _opened(self, turn: Turn) -> Slot:
        place, problem, draw = turn
        settings, size = self._recipe.rollout, self._recipe.rollout.group_size
        if settings.probe and not all(self._goes_on(problem, correct, settings.probe) for correct in (True, False)):
            size = settings.probe
        return Slot(problem, derive_seed(self._recipe.seed, "rollout", place), range(size), place=place, draw=draw)

    def _reopened(self, group: Begun) -> Slot:
        slot = self._opened(self._order.again(group))
        if slot.problem.id != group.problem_id:  # A later release generates another problem from this draw.
            return slot
        return replace(
            slot,
            numbers=range(group.size),
            completions=dict(group.completions),
            ended=set(group.ended),
            scores=dict(group.scores),
            since=group.since,
            prompt_tokens=group.prompt_tokens,
            thinking_open=group.thinking_open,
        )

    def _judge(self, slot: Slot) -> None:
        """The decision after a probe is the same in whichever order its rollouts end."""
        group, size = Group.of(slot), self._recipe.rollout.group_size
        slot.informative = is_informative(group, self._recipe.algorithm.filter)
        if len(slot.numbers) < size and (slot.informative or slot.graded):
            verdicts = [rollout.correct for rollout in group.rollouts if rollout.graded]
            if slot.informative or len(verdicts) < 2 or self._goes_on(slot.problem, verdicts[0], len(verdicts)):
                slot.numbers = range(size)

    def _goes_on(self, problem: Problem, correct: bool, agreeing: int) -> bool:
        settings = self._recipe.rollout
        more = settings.group_size - settings.probe
        return chance_of_dissent(self._stream.history, problem, correct, agreeing, more) >= _LIKELY

    def _retire(self, start: int, step: int) -> None:
        """A group that is too old for `step` starts again, whether or not it had finished, and keeps its place."""
        for index, slot in enumerate(self.tasks[start:], start):
            if slot.since is not None and step - slot.since > self._recipe.rollout.staleness:
                self._retired.append(slot)
                self.tasks[index] = self._opened(Turn(slot.place, slot.problem, slot.draw))

    def _latest_end(self) -> int | None:
        """How many groups the batch passes at most, if that is known yet."""
        settings, found = self._recipe.rollout, 0
        for count, slot in enumerate(self.tasks, 1):
            found += slot.informative
            if found == settings.prompts or count == settings.most_groups:
                return count
        return None

    def _forecast(self) -> int:
        """Works out how many groups are worth starting, and returns how many are worth going on with."""
        graded = [slot.informative for slot in self.tasks if slot.graded]
        self._rate = (self._stream.accepted + sum(graded) + 1) / (self._stream.sampled + len(graded) + 2)
        self._sure, self._mean, self._variance = 0, 0.0, 0.0
        self._wanted = len(self.tasks)
        for count, slot in enumerate(self.tasks, 1):
            self._count(slot)
            if self._enough(count, self._spare):
                self._wanted = min(self._wanted, count)
            if self._enough(count, self._spare + _SURPLUS):
                return count
        return len(self.tasks)

    def _count(self, slot: Slot) -> None:
        if slot.informative or (self._recipe.algorithm.filter == "none" and slot.numbers):
            self._sure += 1
        elif not slot.graded:
            # Most mixed groups show it early: the k-th rollout is the first to dissent about as often as 1 / (k - 1).
            shown = _harmonic(len(slot.scores) - 1) / _harmonic(len(slot.numbers) - 1)
            chance = 1 - (1 - self._rate) / (1 - self._rate * shown)
            self._mean, self._variance = self._mean + chance, self._variance + chance * (1 - chance)

    def _enough(self, count: int, deviations: float) -> bool:
        settings = self._recipe.rollout
        expected = self._sure + max(0.0, self._mean - deviations * math.sqrt(self._variance))
        return expected >= self._batches * settings.prompts or count >= self._batches * settings.most_groups


def _frozen(slot: Slot) -> Begun:
    known = slot.since, slot.prompt_tokens, slot.thinking_open, tuple(sorted(slot.ended))
    rollouts = dict(slot.completions), dict(slot.scores)
    return Begun(slot.place, slot.problem.id, len(slot.numbers), *known, *rollouts, slot.draw)


@cache
def _harmonic(count: int) -> float:
    return sum(1 / number for number in range(1, count + 1))
