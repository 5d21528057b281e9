"""What every sampler takes and gives. Requests go in, and responses come out one at a time."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from physics_r1.model.prompts import Prompt

FORCED = -1
"""In place of a version, for a token that was written into a response and not drawn. It stays out of the loss."""

_FULL = 0.95  # Of the cache. A response that starts above this would only be evicted as the others grow.
QUEUED = 16  # Responses that wait in an engine. More would belong to it before it has room for them.


@dataclass(frozen=True)
class Request:
    """Sample `count` responses to one prompt, from the whole distribution less the banned tokens.

    Training never sets `top_p` or `top_k`, which would bias the gradient.
    """

    prompt: Prompt
    count: int
    max_tokens: int
    """New ones, without those that are `begun`."""
    temperature: float
    """0 is greedy."""
    seed: int
    """The transformers sampler draws response i from `seed + i` alone. vLLM, which that slows, has one per engine."""
    top_p: float = 1.0
    """Keep the fewest likeliest tokens that hold this share of what `top_k` has left."""
    top_k: int = 0
    """Keep this many of the likeliest tokens. 0 keeps all."""
    begun: Sequence[int] = ()
    """The response so far. The sampler reads it after the prompt, and gives only what follows."""


@dataclass(frozen=True, eq=False)
class Completion:
    """A response, or as much of it as there is."""

    ids: NDArray[np.int32]
    log_probs: NDArray[np.float32]
    """Of each token, after temperature, bans, top-k and top-p."""
    versions: NDArray[np.int32]
    """Of the weights that drew each token, as `publish` numbered them."""
    truncated: bool
    """It does not end with a stop token."""

    @classmethod
    def of(cls, ids: ArrayLike, log_probs: ArrayLike, versions: ArrayLike, truncated: bool) -> Self:
        """`versions` may be one number for all tokens."""
        tokens = np.array(ids, np.int32)
        return cls(tokens, np.array(log_probs, np.float32), np.full(tokens.shape, versions, np.int32), truncated)

    def then(self, rest: "Completion") -> "Completion":
        ids, versions = np.concatenate([self.ids, rest.ids]), np.concatenate([self.versions, rest.versions])
        return Completion(ids, np.concatenate([self.log_probs, rest.log_probs]), versions, rest.truncated)


class Output(NamedTuple):
    key: int
    """The request's."""
    number: int
    """Which of its responses, from 0."""
    completion: Completion


class Load(NamedTuple):
    """How busy one engine is. Each response counts as one."""

    running: int
    waiting: int
    """Added and not begun, or evicted from the cache."""
    room: int
    """How many more it would like now. It takes any number."""
    cache: float | None = None
    """The share of its key-value cache that is in use."""

    @classmethod
    def of_queue(cls, running: int, waiting: int, most: int, cache: float) -> Self:
        """For an engine that runs up to `most` responses, and starts a waiting one as soon as it fits."""
        room = max(0, min(QUEUED, most + QUEUED // 2 - running) - waiting) if cache < _FULL else 0
        return cls(running, waiting, room, cache)


class Weights(Protocol):
    """The policy as a sampler sees it. Every rank must make the same calls, as ZeRO-3 gathers shards in them."""

    @property
    def has_adapter(self) -> bool: ...

    def named_tensors(self) -> Iterator[tuple[str, torch.Tensor]]:
        """Each whole parameter of a fully trained model, valid until the next is asked for."""

    def save(self, folder: Path) -> None:
        """Write the adapter, or else the whole model, in Hugging Face's layout. It is there for all ranks on return."""


class Sampler(Protocol):
    """One rank's engines. `rollouts/driver.py` calls it, from one thread at a time."""

    name: str
    """For the run's log."""
    ranks_per_engine: int
    """Neighbouring ranks that share an engine. They all make the same calls, and get the same outputs."""
    remote: bool
    """It has its own hardware and samples between calls. Only `publish` and `close` may then use collectives."""
    repeats: bool
    """The same calls give the same outputs, as `advance` does a fixed amount of work and ignores the clock."""

    def publish(self, weights: Weights, version: int) -> None:
        """Sample from these weights from now on, or raise if the engines do not hold them. Called on all ranks.

        Only a remote sampler may have requests under way. They go on from the next token.
        """

    def loads(self) -> list[Load]:
        """One for each engine that this rank feeds. Servers are dealt to the ranks, so there may be none."""

    def add(self, key: int, request: Request, engine: int = 0) -> None:
        """Queue a request on one of the engines of `loads`. No key is used twice."""

    def advance(self, enough: Callable[[], bool]) -> list[Output]:
        """Sample until `enough()`, or until nothing is left, and return the responses that have ended.

        `enough` is asked between tokens. A sampler that is not remote samples at least one.
        """

    def unfinished(self) -> list[Output]:
        """What there is of each response that `advance` has not returned. Those without a token are left out."""

    def abort(self, keys: Collection[int]) -> list[Output]:
        """Forget these requests, and return their part of `unfinished`. Keys that it does not know are ignored."""

    def sleep(self) -> None:
        """Give GPU memory back to the trainer. Nothing is under way, and a `publish` comes before the next `add`."""

    def close(self) -> None: ...
