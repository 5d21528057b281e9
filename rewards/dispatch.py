"""The thread that keeps a pool's workers busy, replaces those that hang or die, and settles the futures."""

import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import wait
from typing import Any

from rewards.errors import RewardConfigError, RewardFunctionError
from rewards.functions.conventions import Progress
from rewards.judging import Judging
from rewards.verdict import Record, Response, Score, Status, Verdict, token_count
from rewards.worker import Message, Needs, Worker, score_from

# Generous, as a user's module may load a model from a slow shared disk.
_START_SECONDS = 600.0
_START_ATTEMPTS = 3
_AT_ONCE = 64  # Responses that one worker awaits an async function for.
_ERRORS = {"function_error": RewardFunctionError, "record_error": RewardConfigError}


@dataclass(eq=False)
class _Request:
    """One call of the pool."""

    size: int
    progress: Progress = (0, 1)
    future: Future[list[Any]] = field(default_factory=Future)
    results: dict[int, Any] = field(default_factory=dict)


@dataclass(eq=False)
class _Job:
    """What one worker does whole: a response, a group that a function sees together, or the check of a gold."""

    request: _Request
    start: int
    responses: list[Response]
    gold: Record | None = None
    alone: bool = False
    """It was with others when something failed, and nobody knows whose fault that was."""
    crashed: bool = False
    asking: dict[int, Future[Verdict]] = field(default_factory=dict)


class Dispatcher:
    """Other threads only leave it things to do. All else is its own thread's."""

    def __init__(self, start: Callable[[], Worker], workers: int, timeout: float, judging: Judging | None) -> None:
        self.needs: Future[Needs] = Future()
        """Known once a worker has loaded the reward."""
        self._start, self._timeout, self._judging = start, timeout, judging
        self._jobs: dict[Worker, list[_Job]] = {start(): [] for _ in range(workers)}
        self._waiting: deque[_Job] = deque()
        self._failed_starts = 0
        self._lock = threading.Lock()
        self._inbox: deque[Callable[[], None]] = deque()
        self._open: set[_Request] = set()
        self._ended: Exception | None = None
        self._bell, self._ringer = socket.socketpair()
        self._ringer.setblocking(False)
        self._thread = threading.Thread(target=self._run, name="grading", daemon=True)
        self._thread.start()

    def score(self, groups: Sequence[list[Response]], progress: Progress) -> Future[list[Score]]:
        request = _Request(sum(map(len, groups)), progress)
        return self._accept(request, partial(self._queue, request, groups))

    def check_golds(self, records: Sequence[Record]) -> Future[list[str | None]]:
        request = _Request(len(records))
        jobs = [_Job(request, index, [], record) for index, record in enumerate(records)]
        return self._accept(request, partial(self._waiting.extend, jobs))

    def close(self) -> None:
        with self._lock:
            self._ended = self._ended or RuntimeError("The grading pool is closed.")
            self._ring()
        for worker in list(self._jobs):
            worker.process.kill()  # The thread may be in the middle of a message.
        if threading.current_thread() is not self._thread:  # A future's callback may close the pool.
            self._thread.join()

    def _accept(self, request: _Request, queue: Callable[[], None]) -> Future[list[Any]]:
        with self._lock:
            if self._ended:
                request.future.set_exception(self._ended)
            elif not request.size:
                request.future.set_result([])
            else:
                self._open.add(request)
                self._inbox.append(queue)
                self._ring()
        return request.future

    def _ring(self) -> None:
        with suppress(OSError):  # It is closed, or has rung often enough.
            self._ringer.send(b"!")

    def _run(self) -> None:
        failure = None
        try:
            while not self._ended:
                while self._inbox and self.needs.done():
                    self._inbox.popleft()()
                self._hand_out()
                self._collect()
        except Exception as error:  # Raised again for each caller.
            failure = error
        with self._lock:
            failure, self._ended = None if self._ended else failure, self._ended or failure
            self._ringer.close()
        self._bell.close()
        for worker in self._jobs:
            worker.kill()
        if self._judging:
            self._judging.close()
        if not self.needs.done():
            self.needs.set_exception(self._ended)
        for request in list(self._open):
            if not failure:
                request.future.cancel()
            self._settle(request, failure)

    def _queue(self, request: _Request, groups: Sequence[list[Response]]) -> None:
        needs, start = self.needs.result(), 0
        if needs.judge and not self._judging:
            self._settle(request, RewardConfigError("The reward has a judge term, and the pool was handed no judge."))
            return
        for group in groups:
            group = [each if needs.ids else each._replace(tokens=token_count(each.tokens)) for each in group]
            for responses in [group] if needs.groups else ([each] for each in group):
                self._waiting.append(_Job(request, start, responses))
                start += len(responses)

    def _hand_out(self) -> None:
        idle = [worker for worker, jobs in self._jobs.items() if worker.ready and not jobs]
        for index, worker in enumerate(idle):
            if not (jobs := self._take(-(-len(self._waiting) // (len(idle) - index)))):
                return
            first = jobs[0]
            groups = {"groups": [job.responses for job in jobs], "progress": first.request.progress}
            if worker.send(groups | {"timeout": self._timeout} if first.responses else {"gold": first.gold}):
                self._jobs[worker], worker.since = jobs, time.monotonic()
            else:
                self._waiting.extendleft(reversed(jobs))
                self._replace(worker)

    def _take(self, share: int) -> list[_Job]:
        """One job, or up to `share` where an async function can work on them at once."""
        jobs: list[_Job] = []
        while self._waiting and len(jobs) < share and sum(len(job.responses) for job in jobs) < _AT_ONCE:
            job = self._waiting[0]
            if job.request.future.done():  # Its caller has cancelled it, or another of its jobs has failed.
                self._settle(self._waiting.popleft().request)
                continue
            if jobs and not (self._mixes(job) and self._mixes(jobs[0])):
                break
            if jobs and job.request.progress != jobs[0].request.progress:
                break
            jobs.append(self._waiting.popleft())
        return jobs

    def _mixes(self, job: _Job) -> bool:
        return self.needs.result().overlaps and bool(job.responses) and not job.alone

    def _collect(self) -> None:
        deadlines = {worker: self._deadline(worker) for worker, jobs in self._jobs.items() if jobs or not worker.ready}
        patience = max(0.0, min(deadlines.values()) - time.monotonic()) if deadlines else None
        spoke = wait([self._bell, *(worker.connection for worker in deadlines)], patience)
        if self._bell in spoke:
            self._bell.recv(1 << 16)
        now = time.monotonic()
        for worker, deadline in deadlines.items():
            # Another thread may have held the interpreter since the wait ended.
            has_spoken = worker.connection in spoke or (now >= deadline and worker.connection.poll())
            if not has_spoken and now < deadline:
                continue
            reply = worker.receive() if has_spoken else None
            if self._ended:
                return
            jobs, self._jobs[worker] = self._jobs[worker], []
            if worker.ready:
                self._finish(jobs, reply, crashed=has_spoken)
            else:
                self._finish_start(worker, reply)
            if reply is None:
                self._replace(worker)

    def _deadline(self, worker: Worker) -> float:
        if not worker.ready:
            return worker.since + _START_SECONDS
        # An async function has its own time limit, which should come first as it costs no process.
        responses = sum(len(job.responses) for job in self._jobs[worker]) or 1
        return worker.since + self._timeout * responses * (1 + self.needs.result().overlaps)

    def _finish_start(self, worker: Worker, reply: Message | None) -> None:
        if reply is None:
            self._failed_starts += 1
            if self._failed_starts >= _START_ATTEMPTS * len(self._jobs):
                worker.kill()
                raise RewardConfigError(
                    f"Grading processes keep dying as they load '{worker.reward}' (exit {worker.process.returncode})."
                )
        elif "config_error" in reply:
            raise RewardConfigError(reply["config_error"])
        else:
            worker.ready, self._failed_starts = True, 0
            if not self.needs.done():
                self.needs.set_result(Needs(**reply))

    def _finish(self, jobs: list[_Job], reply: Message | None, crashed: bool) -> None:
        first = jobs[0]
        errors = [kind(reply[key]) for key, kind in _ERRORS.items() if reply and key in reply]
        if len(jobs) > 1 and (reply is None or errors):
            for job in reversed(jobs):
                job.alone = True
                self._waiting.appendleft(job)
        elif errors:
            self._settle(first.request, errors[0])
        elif reply is None and crashed and not first.crashed:
            # Something else may have killed the process, so the job gets a second one.
            first.crashed = True
            self._waiting.appendleft(first)
        elif reply is None:
            cause = "the grading process " + ("crashed" if crashed else f"took more than {self._timeout:g} s")
            terms, verdict = self.needs.result().terms, Verdict(Status.TIMEOUT, cause)
            self._keep(first, [Score(0.0, verdict, dict.fromkeys(terms, 0.0)) for _ in first.responses] or [cause])
        elif "fault" in reply:
            self._keep(first, [reply["fault"]])
        else:
            for job, result in zip(jobs, reply["groups"], strict=True):
                if "questions" in result:
                    self._ask(job, result["questions"])
                else:
                    self._keep(job, list(map(score_from, result["scores"])))

    def _ask(self, job: _Job, answers: list[str | None]) -> None:
        """The job goes back to a worker with the judge's rulings, so that every term sees the final verdict."""
        assert self._judging

        def ruled(future: Future[Verdict]) -> None:
            with self._lock:
                self._inbox.append(partial(self._resume, job))
                self._ring()

        asked = [(index, answer) for index, answer in enumerate(answers) if answer is not None]
        job.asking = {index: self._judging.ask(job.responses[index].record, answer) for index, answer in asked}
        for future in job.asking.values():
            future.add_done_callback(ruled)

    def _resume(self, job: _Job) -> None:
        if not job.asking or not all(future.done() for future in job.asking.values()):
            return
        rulings, job.asking = job.asking, {}
        for index, future in rulings.items():
            if error := future.exception():
                self._settle(job.request, error)
                return
            job.responses[index] = job.responses[index]._replace(ruling=future.result())
        self._waiting.appendleft(job)

    def _keep(self, job: _Job, results: Sequence[Any]) -> None:
        job.request.results.update(enumerate(results, job.start))
        if len(job.request.results) == job.request.size:
            self._settle(job.request)

    def _settle(self, request: _Request, error: BaseException | None = None) -> None:
        if request not in self._open:
            return
        self._open.remove(request)
        # This call is also what tells `concurrent.futures.wait` of a cancelled future.
        if not request.future.set_running_or_notify_cancel():
            return
        if error:
            request.future.set_exception(error)
        else:
            request.future.set_result([request.results[index] for index in range(request.size)])

    def _replace(self, worker: Worker) -> None:
        worker.kill()
        del self._jobs[worker]
        self._jobs[self._start()] = []
