"""The driver as training uses it: with the policy's current weights, timed, and giving groups."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from data_gen.errors import InputError
from physics_r1.model.decoding import Decoding
from physics_r1.rollouts.driver import Driver
from physics_r1.rollouts.tasks import Asking, InOrder, Plan, Task
from physics_r1.sampling.protocol import Weights
from physics_r1.training.groups import Group
from physics_r1.training.monitoring.metrics import Stopwatch
from physics_r1.training.problems import Pool
from rewards import GradingPool


@dataclass(frozen=True)
class Round:
    """Problems that are all sampled to the end, as in validation. It is the same on all ranks."""

    pool: Pool
    problems: Sequence[tuple[str, int]]
    """Each problem's id and seed."""
    count: int
    max_tokens: int
    temperature: float
    version: int
    """How many steps the policy has taken."""
    top_p: float = 1.0
    top_k: int = 0
    grader: GradingPool | None = None
    """In place of the run's reward."""
    thinking_budget: int | None = None


class GroupSampler:
    def __init__(self, driver: Driver, weights: Weights, grader: GradingPool, stopwatch: Stopwatch) -> None:
        self.driver, self.sampler, self.grader = driver, driver.sampler, grader
        self._weights, self._stopwatch = weights, stopwatch
        self._published: int | None = None

    def publish(self, version: int) -> None:
        with self._stopwatch("publish"):
            self.driver.pause()
            if self._published != version:
                self.driver.publish(self._weights, version)
                self._published = version

    def run(self, plan: Plan, asking: Asking) -> None:
        """Raises `Stopped` on all ranks if any was told to stop."""
        with self._stopwatch("sample"):
            self.driver.run(plan, asking)

    def groups(self, round: Round) -> list[Group]:
        """The round's groups, in its order."""
        plan = _Whole([Task(round.pool.problems[name], seed, range(round.count)) for name, seed in round.problems])
        decoding, grader = Decoding(round.temperature, round.top_p, round.top_k), round.grader or self.grader
        self.publish(round.version)
        self.run(plan, Asking("round", round.pool.prompt_of, decoding, round.max_tokens, round.thinking_budget, grader))
        return self.driver.channel.share(lambda: list(map(Group.of, plan.tasks)))

    def sleep(self) -> None:
        if not self.sampler.remote:
            self.sampler.sleep()
            self._published = None


class _Whole:
    def __init__(self, tasks: list[Task]) -> None:
        self.tasks, self._queue, self._left = tasks, InOrder(tasks), set(tasks)

    @property
    def done(self) -> bool:
        return not self._left

    def review(self, changed: Collection[Task]) -> Iterable[Task]:
        self._queue.note(changed)
        for task in changed:
            if task.fault:
                raise InputError(task.fault)
            if task.graded:
                self._left.discard(task)
        return ()

    def next(self) -> Task | None:
        return self._queue.next()
