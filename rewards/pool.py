"""Grades in killable processes, so that one response can never hang a run."""

import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, Self

from rewards.errors import RewardConfigError, RewardFunctionError
from rewards.verdict import Record, Score, Status, Verdict
from rewards.worker import Worker

Message = dict[str, Any]
Item = tuple[str, Record, bool] | tuple[str, Record, bool, bool] | tuple[str, Record, bool, bool, Sequence[int] | None]
"""A response, its problem's record, whether the prompt opened `<think>`, whether it was cut off, and its token ids."""

# Generous, as a user's module may load a model from a slow shared disk.
_START_SECONDS = 600.0
_START_ATTEMPTS = 3


class GradingPool:
    """Worker processes that score with one reward. Threads may share a pool; their calls take turns."""

    def __init__(self, reward: str, workers: int = 2, timeout: float = 10.0) -> None:
        if workers < 1 or not 0 < timeout < 1e6:
            raise RewardConfigError(f"Grading needs a worker and a positive timeout, not {workers} and {timeout} s.")
        self._reward = str(reward)
        self._timeout = timeout
        self._folder = Path.cwd()
        self._lock = threading.Lock()
        self._failed_starts = 0
        self._term_names: list[str] = []
        self._workers = [Worker(self._reward, self._folder) for _ in range(workers)]
        self._thread = ThreadPoolExecutor(1)

    @property
    def needs_groups(self) -> bool:
        """Whether a term looks at a response's whole group, so that `submit` must be given whole groups."""
        return False

    def submit(self, items: Sequence[Item]) -> Future[list[Score]]:
        """As `score`, for responses to one problem, without waiting."""
        return self._thread.submit(self.score, items)

    def score(self, items: Sequence[Item]) -> list[Score]:
        """Score each (response, record, thinking_open) or (response, record, thinking_open, cut_off), in order.

        One that hangs or crashes has status `timeout`.
        """
        jobs = [
            {"response": item[0], "record": dict(item[1]), "thinking_open": item[2], "cut_off": any(item[3:4])}
            for item in items
        ]
        return [self._score(reply) for reply in self._run(jobs)]

    def check_golds(self, records: Sequence[Record]) -> list[str | None]:
        """For each record, why its gold is unusable, or None."""
        replies = self._run([{"record": dict(record)} for record in records])
        return [reply.get("lost") or reply["fault"] for reply in replies]

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        workers, self._workers = self._workers, []
        for worker in workers:
            worker.kill()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _score(self, reply: Message) -> Score:
        if "lost" in reply:
            return Score(0.0, Verdict(Status.TIMEOUT, reply["lost"]), dict.fromkeys(self._term_names, 0.0))
        status, reason, answer = (reply["verdict"][key] for key in ("status", "reason", "answer"))
        return Score(reply["reward"], Verdict(Status(status), reason, answer), reply["terms"])

    def _run(self, jobs: list[Message]) -> list[Message]:
        replies: dict[int, Message] = {}
        waiting = deque(range(len(jobs)))
        crashed: set[int] = set()
        with self._lock:
            if not self._workers:
                raise RuntimeError("The grading pool is closed.")
            # A call that ended in an exception leaves replies on their way, which must not be taken for ours.
            for worker in [worker for worker in self._workers if worker.job is not None]:
                self._replace(worker)
            while len(replies) < len(jobs):
                self._hand_out(jobs, waiting)
                self._collect(replies, waiting, crashed)
        return [replies[index] for index in range(len(jobs))]

    def _hand_out(self, jobs: list[Message], waiting: deque[int]) -> None:
        for worker in list(self._workers):
            if waiting and worker.ready and worker.job is None:
                worker.job = waiting[0]
                if worker.send(jobs[worker.job]):
                    waiting.popleft()
                    worker.since = time.monotonic()
                else:
                    self._replace(worker)

    def _collect(self, replies: dict[int, Message], waiting: deque[int], crashed: set[int]) -> None:
        busy = [worker for worker in self._workers if worker.job is not None or not worker.ready]
        deadlines = [worker.since + (self._timeout if worker.ready else _START_SECONDS) for worker in busy]
        spoke = wait([worker.connection for worker in busy], max(0.0, min(deadlines) - time.monotonic()))
        now = time.monotonic()
        for worker, deadline in zip(busy, deadlines, strict=True):
            if worker.connection not in spoke and now < deadline:
                continue
            reply = worker.receive() if worker.connection in spoke else None
            if worker.job is None:
                self._finish_start(worker, reply)
            elif reply is None and worker.connection in spoke and worker.job not in crashed:
                # Something else may have killed the process, so the response gets a second one.
                crashed.add(worker.job)
                waiting.appendleft(worker.job)
                self._replace(worker)
            elif reply is None:
                cause = "crashed" if worker.connection in spoke else f"took more than {self._timeout:g} s"
                replies[worker.job] = {"lost": f"the grading process {cause}"}
                self._replace(worker)
            else:
                replies[worker.job], worker.job = reply, None
                if "function_error" in reply:
                    raise RewardFunctionError(reply["function_error"])
                if "record_error" in reply:
                    raise RewardConfigError(reply["record_error"])

    def _finish_start(self, worker: Worker, reply: Message | None) -> None:
        if reply is None:
            self._failed_starts += 1
            self._replace(worker)
            if self._failed_starts >= _START_ATTEMPTS * len(self._workers):
                self.close()
                raise RewardConfigError(
                    f"Grading processes keep dying as they load '{self._reward}' (exit {worker.process.returncode})."
                )
        elif "config_error" in reply:
            self.close()
            raise RewardConfigError(reply["config_error"])
        else:
            worker.ready, self._failed_starts, self._term_names = True, 0, reply["terms"]

    def _replace(self, worker: Worker) -> None:
        worker.kill()
        self._workers[self._workers.index(worker)] = Worker(self._reward, self._folder)
