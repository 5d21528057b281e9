"""Grades in killable processes, so that one response can never hang a run."""

from collections.abc import Sequence
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, Self

from rewards.dispatch import Dispatcher
from rewards.errors import RewardConfigError
from rewards.judging import Judge, Judging
from rewards.reward import Purpose
from rewards.verdict import Record, Response, Score, in_groups
from rewards.worker import Worker

Item = (
    tuple[str, Record, bool]
    | tuple[str, Record, bool, bool]
    | tuple[str, Record, bool, bool, Sequence[int] | int | None]
    | Response
)
"""The first fields of a `Response`."""


class GradingPool:
    """Worker processes that score with one reward. Threads may share a pool.

    Args:
        timeout: Seconds for each response. The wait for a judge does not count.
        judge: For a reward with a `judge` term: gives the verdict on a record and a final answer.
        judge_calls: How many threads call it at once.
    """

    def __init__(
        self,
        reward: str,
        workers: int = 2,
        timeout: float = 10.0,
        *,
        judge: Judge | None = None,
        judge_calls: int = 8,
        purpose: Purpose = "reward",
    ) -> None:
        if workers < 1 or not 0 < timeout < 1e6:
            raise RewardConfigError(f"Grading needs a worker and a positive timeout, not {workers} and {timeout} s.")
        self.progress = (0, 1)
        """The steps taken and the steps in all, for a function that reads TRL's `trainer_state`."""
        start = partial(Worker, str(reward), purpose, Path.cwd())
        self._dispatcher = Dispatcher(start, workers, timeout, Judging(judge, judge_calls) if judge else None)

    @property
    def needs_groups(self) -> bool:
        """Whether a function sees a response's whole group, so that `submit` must be given whole groups."""
        return self._dispatcher.needs.result().groups

    @property
    def needs_ids(self) -> bool:
        """Whether a function is given the ids of the tokens, and not only their number."""
        return self._dispatcher.needs.result().ids

    def submit(self, items: Sequence[Item]) -> Future[list[Score]]:
        """Score responses to one problem without waiting. Errors come through the future, and `close` cancels it."""
        return self._dispatcher.score([_responses(items)], self.progress)

    def score(self, items: Sequence[Item]) -> list[Score]:
        """Score each item, in order. One that hangs or crashes has status `timeout`."""
        return _waited_for(self._dispatcher.score(in_groups(_responses(items)), self.progress))

    def check_golds(self, records: Sequence[Record]) -> list[str | None]:
        """For each record, why its gold is unusable, or None."""
        return _waited_for(self._dispatcher.check_golds([dict(record) for record in records]))

    def close(self) -> None:
        self._dispatcher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _responses(items: Sequence[Item]) -> list[Response]:
    return [Response(*item)._replace(record=dict(item[1])) for item in items]


def _waited_for(future: Future[list[Any]]) -> list[Any]:
    try:
        return future.result()
    finally:
        future.cancel()  # After Ctrl-C, nobody wants the rest.
