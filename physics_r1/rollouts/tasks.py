"""What the driver is asked for: a plan, which hands out tasks, each the responses to one problem."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from data_gen.problem import Problem
from physics_r1.model.decoding import Decoding
from physics_r1.model.prompts import Prompt
from physics_r1.sampling.protocol import Completion
from rewards import GradingPool, Score


@dataclass(frozen=True)
class Asking:
    """How a plan's problems are asked and graded. Each rank has its own, under the same name."""

    name: str
    prompt: Callable[[Problem], Prompt]
    decoding: Decoding
    max_tokens: int
    """Fewer, where the model's context ends first."""
    thinking_budget: int | None = None
    """Thinking that is still open after this many tokens is closed."""
    grader: GradingPool | None = None


@dataclass(eq=False)
class Task:
    """The plan sets the first three fields, and may add to `numbers` later. The driver fills in the others."""

    problem: Problem
    seed: int
    numbers: Sequence[int]
    """Of the responses that are wanted."""
    completions: dict[int, Completion] = field(default_factory=dict)
    """Those that have not `ended` go on from where they stand."""
    ended: set[int] = field(default_factory=set)
    scores: dict[int, Score] = field(default_factory=dict)
    running: set[int] = field(default_factory=set)
    since: int | None = None
    """The version of the weights when its first response began."""
    prompt_tokens: int = 0
    thinking_open: bool = False
    fault: str | None = None
    """Why its prompt cannot be built."""

    @property
    def lacking(self) -> list[int]:
        return [number for number in self.numbers if number not in self.ended and number not in self.running]

    @property
    def graded(self) -> bool:
        return len(self.scores) == len(self.numbers)

    @property
    def tokens(self) -> int:
        return sum(len(completion.ids) for completion in self.completions.values())


class Plan(Protocol):
    """Decides what is sampled. Only the first rank's is used."""

    @property
    def tasks(self) -> Iterable[Task]:
        """Those that it holds. Their responses that have ended without a score are graded."""

    @property
    def done(self) -> bool: ...

    def review(self, changed: Collection[Task]) -> Iterable[Task]:
        """Take note of news, and name the running tasks to stop. They keep what they have."""

    def next(self) -> Task | None:
        """An engine has room: a task that lacks responses, if any is worth starting."""


class InOrder:
    """For a plan that samples every task to its end. One that an engine has given back goes before the others."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._new = iter(tasks)
        self._back: dict[Task, None] = {}

    def note(self, changed: Iterable[Task]) -> None:
        self._back |= {task: None for task in changed if task.since is not None and task.lacking and not task.fault}

    def next(self) -> Task | None:
        for task in self._back:
            del self._back[task]
            return task
        return next(self._new, None)
