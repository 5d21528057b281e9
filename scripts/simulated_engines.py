"""Engines in virtual time, with the costs of Qwen3-VL-8B on an H100, and a pool of simulated problems to run on them.

They follow vLLM's scheduler: first come, first served, and the newest response is evicted when the cache is full.
"""

from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from data_gen.problem import Problem
from physics_r1.config import Recipe
from physics_r1.rollouts.driver import Driver
from physics_r1.runtime.channel import Channel
from physics_r1.sampling.protocol import Completion, Load, Output, Request
from physics_r1.training.collecting.collector import Collector
from physics_r1.training.collecting.group_sampler import GroupSampler
from physics_r1.training.levels import Fresh
from physics_r1.training.monitoring.metrics import Stopwatch
from rewards import Score, Status, Verdict

PROMPT_TOKENS = 500
_SCORES = [Score(0.0, Verdict(Status.WRONG, ""), {}), Score(1.0, Verdict(Status.CORRECT, ""), {})]


@dataclass(frozen=True)
class Card:
    cache: int = 380_000
    """Tokens."""
    step_seconds: float = 6.3e-3
    cached_token_seconds: float = 61e-9
    prefill_rate: float = 35_000
    most_running: int = 512
    watermark: float = 0.05


FP8 = Card(860_000, 3.4e-3, 31e-9, 50_000)


class World:
    """The pool, the policy and the grader. Each problem has a pass rate, and a usual length for its responses."""

    needs_groups = False
    context = None

    def __init__(self, size: int = 20_000, median: float = 4500, seed: int = 0) -> None:
        random = np.random.default_rng(seed)
        self.ids = list(map(str, range(size)))
        self.problems = {name: Problem(id=name, problem="?") for name in self.ids}
        self.rates = random.beta(0.24, 0.24, size)  # Half of the groups of 16 are mixed.
        self.medians = median * random.lognormal(0, 0.55, size)  # With the 0.43 below, a spread of 0.7.

    def response(self, problem: int, seed: int) -> tuple[int, bool]:
        """Its length without a limit, and whether it is right."""
        random = np.random.default_rng(seed)
        return max(1, int(self.medians[problem] * random.lognormal(0, 0.43))), random.random() < self.rates[problem]

    def prompt_of(self, problem: Problem) -> Any:
        return SimpleNamespace(ids=range(PROMPT_TOKENS), thinking_open=False, problem=int(problem.id))

    def decode(self, ids: list[int]) -> str:
        return ""

    def submit(self, items: Sequence[tuple[Any, ...]]) -> Future[list[Score]]:
        """Every token of a response says whether it is right."""
        scores: Future[list[Score]] = Future()
        scores.set_result([_SCORES[ids[-1]] for *_, ids in items])
        return scores


@dataclass(eq=False)
class _Response:
    key: int
    number: int
    base: float
    """Its tokens in the cache before it has any of its own. A request's responses share the prompt."""
    length: int
    ends: bool
    correct: bool
    made: float = 0

    def output(self, versions: list[tuple[int, int]]) -> Output:
        stamps = np.empty(made := int(self.made), np.int32)
        for start, version in versions:
            stamps[start:] = version
        ended = self.ends and made == self.length
        return Output(
            self.key, self.number, Completion.of(np.full(made, self.correct), np.zeros(made), stamps, not ended)
        )


class _Engine:
    def __init__(self, card: Card) -> None:
        self.card, self.time, self.used, self.read_tokens = card, 0.0, 0.0, 0.0
        self.running: list[_Response] = []
        self.waiting: deque[_Response] = deque()

    def run_until(self, time: float) -> list[_Response]:
        card, ended = self.card, []
        while self.time < time:
            self._schedule()
            if not (count := len(self.running)):
                self.time = time
                break
            each = card.step_seconds + card.cached_token_seconds * self.used
            nearest = min(response.length - response.made for response in self.running)
            steps = max(1, int(min(nearest, (card.cache - self.used) / count, (time - self.time) / each + 1)))
            self.time += steps * (each + card.cached_token_seconds * count * steps / 2)
            self.used += steps * count
            for response in self.running:
                response.made += steps
            if steps == nearest:
                ended += self.remove(lambda response: response.made == response.length)
        return ended

    def remove(self, gone: Callable[[_Response], bool]) -> list[_Response]:
        removed = list(filter(gone, [*self.running, *self.waiting]))
        self.running = [response for response in self.running if not gone(response)]
        self.waiting = deque(response for response in self.waiting if not gone(response))
        self.used = sum(response.base + response.made for response in self.running)
        return removed

    def evict(self) -> None:
        self.waiting.appendleft(newest := self.running.pop())
        self.used -= newest.base + newest.made

    def _schedule(self) -> None:
        card = self.card
        while self.used + len(self.running) > card.cache:
            self.evict()
        while self.waiting and len(self.running) < card.most_running:
            tokens = self.waiting[0].base + self.waiting[0].made
            if self.running and self.used + tokens + len(self.running) + 1 > card.cache * (1 - card.watermark):
                return
            self.running.append(self.waiting.popleft())
            self.used, self.read_tokens = self.used + tokens, self.read_tokens + tokens
            self.time += tokens / card.prefill_rate


class Engines:
    """A `Sampler`. Each call of `advance` is `tick` seconds long. A real one is far shorter, and wastes less."""

    name, ranks_per_engine, repeats = "simulated", 1, False

    def __init__(self, world: World, count: int, card: Card, remote: bool = False, tick: float = 2.0) -> None:
        self.remote, self.time = remote, 0.0
        self.engines = [_Engine(card) for _ in range(count)]
        self._world, self._tick, self._version = world, tick, 0
        self._versions: dict[_Response, list[tuple[int, int]]] = {}
        """From which token on each version drew a response."""

    def publish(self, weights: Any, version: int) -> None:
        self._version = version
        for engine in self.engines:
            while engine.running:  # They are read again under the new weights.
                engine.evict()
        for response, versions in self._versions.items():
            versions.append((int(response.made), version))

    def loads(self) -> list[Load]:
        return [
            Load.of_queue(len(each.running), len(each.waiting), each.card.most_running, each.used / each.card.cache)
            for each in self.engines
        ]

    def add(self, key: int, request: Request, engine: int = 0) -> None:
        prompt: Any = request.prompt
        for number in range(request.count):
            length, correct = self._world.response(prompt.problem, request.seed + number)
            left, base = length - len(request.begun), len(prompt.ids) / request.count + len(request.begun)
            response = _Response(key, number, base, min(left, request.max_tokens), left <= request.max_tokens, correct)
            self.engines[engine].waiting.append(response)
            self._versions[response] = [(0, self._version)]

    def advance(self, enough: Callable[[], bool]) -> list[Output]:
        self.time += self._tick
        ended = [response for engine in self.engines for response in engine.run_until(self.time)]
        return [response.output(self._versions.pop(response)) for response in ended]

    def unfinished(self) -> list[Output]:
        return [response.output(versions) for response, versions in self._versions.items() if response.made]

    def abort(self, keys: Collection[int]) -> list[Output]:
        gone = set(keys)
        removed = [response for engine in self.engines for response in engine.remove(lambda each: each.key in gone)]
        outputs = [response.output(self._versions.pop(response)) for response in removed]
        return [output for output in outputs if len(output.completion.ids)]

    def sleep(self) -> None:
        assert not self._versions, "An engine sleeps only when it is empty."

    def close(self) -> None:
        """There is nothing to shut down."""


def collector_on(
    recipe: Recipe, world: Any, engines: Engines, fresh: Fresh | None = None
) -> tuple[Collector, GroupSampler]:
    """The real collector and driver."""
    driver = Driver(engines, world, Channel(), clock=lambda: engines.time)
    group_sampler = GroupSampler(driver, world, world, Stopwatch())
    return Collector(recipe, world, group_sampler, fresh), group_sampler
