"""The responses that one engine has under way, token by token."""

import itertools
from array import array
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from physics_r1.model.prompts import PromptBuilder
from physics_r1.runtime.errors import RunError
from physics_r1.sampling.protocol import Completion, Load, Output, Request


@dataclass(eq=False, slots=True)
class Response:
    key: int
    numbers: range
    """Greedy responses would all be the same, so one stands for them all."""
    request: Request
    ids: "array[int]" = field(default_factory=lambda: array("i"))
    log_probs: "array[float]" = field(default_factory=lambda: array("f"))
    versions: "array[int]" = field(default_factory=lambda: array("i"))
    """Filled in only when the version changes or the response is read."""


class Responses:
    def __init__(self, builder: PromptBuilder, engine: str) -> None:
        self._builder, self._engine = builder, engine
        self._tickets = itertools.count()
        self._ended: list[Response] = []
        self.open: dict[int, Response] = {}
        """By ticket: the number that the engine knows a response by."""
        self.version = -1

    def add(self, key: int, request: Request) -> list[int]:
        """The new tickets."""
        size = 1 if request.temperature else request.count
        starts = range(0, request.count, size)
        added = {next(self._tickets): Response(key, range(start, start + size), request) for start in starts}
        self.open |= added
        return list(added)

    def extend(self, ticket: int, ids: list[int], log_probs: list[float], ended: bool) -> None:
        """Called for each response at each engine step. Tokens that were on their way at an abort are ignored."""
        if response := self.open.get(ticket):
            response.ids.fromlist(ids)
            response.log_probs.fromlist(log_probs)
            if ended:
                self._ended.append(self.open.pop(ticket))

    def renew(self, version: int) -> None:
        """Later tokens are of this version. All get new tickets, so no older token can arrive and pass for one."""
        for response in self._held():
            self._stamp(response)
        self.open = {next(self._tickets): response for response in self.open.values()}
        self.version = version

    def load(self, running: int, most: int, cache: float) -> Load:
        """The engine's own figures lag behind an add or an abort."""
        running = min(running, len(self.open))
        return Load.of_queue(running, len(self.open) - running, most, cache if self.open else 0.0)

    def take_ended(self) -> list[Output]:
        ended, self._ended = self._ended, []
        outputs = self._outputs(ended)
        for response in ended:
            stopped = response.ids and response.ids[-1] in self._builder.stop_ids
            if not stopped and len(response.ids) != response.request.max_tokens:
                raise RunError(
                    f"{self._engine} broke off a response, with {len(response.ids)} of "
                    f"{response.request.max_tokens} tokens. See its log."
                )
        return outputs

    def unfinished(self) -> list[Output]:
        return self._outputs(self._held())

    def drop(self, keys: Collection[int]) -> tuple[list[int], list[Output]]:
        """The tickets for the engine to abort, and what there is of these requests' responses."""
        keys = set(keys)
        dropped = [response for response in self._held() if response.key in keys]
        tickets = [ticket for ticket, response in self.open.items() if response.key in keys]
        self._ended = [response for response in self._ended if response.key not in keys]
        for ticket in tickets:
            del self.open[ticket]
        return tickets, self._outputs(dropped)

    def _held(self) -> list[Response]:
        return [*self._ended, *self.open.values()]

    def _stamp(self, response: Response) -> None:
        response.versions.extend(array("i", [self.version]) * (len(response.ids) - len(response.versions)))

    def _outputs(self, responses: Iterable[Response]) -> list[Output]:
        outputs = []
        for response in filter(lambda response: response.ids, responses):
            self._stamp(response)
            truncated = response.ids[-1] not in self._builder.stop_ids
            completion = Completion.of(response.ids, response.log_probs, response.versions, truncated)
            for banned in self._builder.banned_ids:
                if banned in completion.ids:
                    raise RunError(
                        f"{self._engine} sampled the banned token {banned}. Check the weights for divergence."
                    )
            outputs += [Output(response.key, number, completion) for number in response.numbers]
        return outputs
