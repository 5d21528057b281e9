"""What a run and an eval share: rollouts, indexed in the background, and the lists that follow from them."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cached_property
from pathlib import Path
from typing import Any

from data_gen.decisions import Decision
from data_gen.problem import Problem
from physics_r1.problems.decisions import is_pending
from physics_r1.runs.reading.index import RolloutFile, RolloutIndex
from physics_r1.runs.reading.lists import Lists, reading_lists
from physics_r1.runs.reading.search import Search
from physics_r1.viewer.subjects.subject import Entry, Shared, Subject


class Sampled(Subject):
    """It looks at the disk only when a page asks, so a forgotten viewer costs a login node nothing."""

    def __init__(self, path: Path, name: str, shared: Shared) -> None:
        super().__init__(path, name, shared)
        self.index = RolloutIndex()
        self._background, self._asking = ThreadPoolExecutor(2), threading.Lock()
        self._jobs: dict[Callable[[], None], Future[None]] = {}
        self._closed = False
        self._files: int | None = None
        self._lists: tuple[int, Lists] | None = None

    def rollout_files(self) -> list[RolloutFile]:
        raise NotImplementedError

    def files_of(self, split: str, step: int) -> list[RolloutFile]:
        raise NotImplementedError

    def records(self) -> Mapping[str, Problem]:
        """The problems in full, as far as they can be found."""
        raise NotImplementedError

    @cached_property
    def search(self) -> Search:
        return Search(self.index)

    def problem(self, name: str) -> Problem | None:
        return self.records().get(name) or self.as_stated(name)

    def as_stated(self, name: str) -> Problem | None:
        stated = self.index.stated.get(name)
        return stated and Problem.model_construct(id=name, problem=stated.problem, answer=stated.gold, unit=stated.unit)

    def awaits(self, decision: Decision) -> bool:
        return is_pending(decision, self.problem(decision.pool_id))

    def entries(self) -> dict[str, Entry]:
        query = """SELECT id, max(split) AS split, sum(passes)::BIGINT AS passes, sum(graded)::BIGINT AS graded
            FROM sampled GROUP BY id ORDER BY id"""
        records, entries = self.records(), {}
        for row in self.index.rows(query):
            if problem := records.get(row["id"]) or self.as_stated(row["id"]):
                state = "" if row["split"] == "eval" else row["split"]
                entries[row["id"]] = Entry(problem, state, passes=row["passes"], rollouts=row["graded"])
        return entries | {name: Entry(each, "not sampled") for name, each in records.items() if name not in entries}

    def notes(self) -> list[str]:
        return [*super().notes(), *self.index.notes()]

    def state(self) -> dict[str, Any]:
        done = len(self.index.files)
        indexing = self._files is None or done < self._files
        version = f"{super().state()['version']}.{self.index.version}.{self._lists and self._lists[0]}"
        return {"version": version, "indexing": [done, self._files or 0] if indexing else None}

    def follow(self, seconds: float = 0) -> None:
        wait([self._start(self._catch_up)], seconds)

    def lists(self, seconds: float | None = None) -> Lists | None:
        """If they take longer than that, the last ones, or None."""
        if seconds is None:  # A job that is under way may have begun before the latest change.
            wait(list(self._jobs.values()))
        if (job := self._start(self._list)) in wait([job], seconds).done:
            job.result()
        return self._lists and self._lists[1]

    def close(self) -> None:
        self._closed = True
        self._background.shutdown(wait=False, cancel_futures=True)

    def _start(self, job: Callable[[], None]) -> Future[None]:
        with self._asking:
            if job not in self._jobs or self._jobs[job].done():
                self._jobs[job] = self._background.submit(job)
            return self._jobs[job]

    def _catch_up(self) -> None:
        files = self.rollout_files()
        self._files = len(files)
        self.index.follow(files, lambda: self._closed)

    def _list(self) -> None:
        self._start(self._catch_up).result()
        if not self._closed and (version := self.index.version) != (self._lists and self._lists[0]):
            self._lists = version, reading_lists(self.index, self.records(), self.shared.agreement)
