"""Calls a judge on threads of its own, so that no grading process waits for the network."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

from rewards.verdict import Record, Verdict

Judge = Callable[[Record, str], Verdict]
"""Gives the verdict on a problem's record and a final answer. It blocks, and several threads call it."""


class Judging:
    def __init__(self, judge: Judge, calls: int) -> None:
        self._judge, self._calls, self._closed = judge, calls, False
        self._waiting: SimpleQueue[tuple[str, Record, str, Future[Verdict]] | None] = SimpleQueue()
        self._asking: dict[str, Future[Verdict]] = {}
        # An executor's threads would hold up the program's end until the slowest call returned.
        for _ in range(calls):
            threading.Thread(target=self._work, name="judge", daemon=True).start()

    def ask(self, record: Record, answer: str) -> Future[Verdict]:
        """From one thread. Responses that give the same answer at the same time share a call."""
        key = repr((record, answer))
        if (future := self._asking.get(key)) is None:
            future = self._asking[key] = Future()
            self._waiting.put((key, record, answer, future))
        return future

    def close(self) -> None:
        self._closed = True
        for _ in range(self._calls):
            self._waiting.put(None)

    def _work(self) -> None:
        while (question := self._waiting.get()) and not self._closed:
            key, record, answer, future = question
            try:
                try:
                    verdict = self._judge(record, answer)
                finally:
                    del self._asking[key]
                future.set_result(verdict)
            except Exception as error:  # Raised again for whoever wants the score.
                future.set_exception(error)
