"""A line between the first rank and the others, apart from theirs, so that a thread can use it while they train."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch.distributed as dist

from physics_r1.runtime.ranks import Ranks

T = TypeVar("T")
U = TypeVar("U")


class Channel:
    """Without `ranks`, this process is alone. Otherwise all of them make it, and make each call, together."""

    def __init__(self, ranks: Ranks | None = None, timeout_minutes: float = 240.0) -> None:
        self._ranks = ranks
        self.rank, self.count = (ranks.rank, ranks.count) if ranks else (0, 1)
        timeout = timedelta(minutes=timeout_minutes)
        self._group: Any = dist.new_group(backend="gloo", timeout=timeout) if self.count > 1 else None

    def ask(self, value: T, answer: Callable[[list[T]], list[U]]) -> U:
        """The first rank turns every rank's value into an answer for each. Nobody gets another's."""
        if self.count == 1:
            return answer([value])[0]
        values: Any = None if self.rank else [None] * self.count
        dist.gather_object(value, values, dst=0, group=self._group)
        own: list[Any] = [None]
        dist.scatter_object_list(own, None if self.rank else answer(values), src=0, group=self._group)
        return own[0]

    def share(self, make: Callable[[], T]) -> T:
        """What `make` gives on the first rank."""
        value: list[Any] = [None if self.rank else make()]
        if self.count > 1:
            dist.broadcast_object_list(value, src=0, group=self._group)
        return value[0]

    def on_all(self, cause: Exception) -> Exception:
        return self._ranks.on_all(cause) if self._ranks else cause
