"""A run's folder, which may still be training."""

from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path

from data_gen.problem import Problem
from physics_r1.runs.reading.index import RolloutFile, rollout_file, rollout_files
from physics_r1.runs.reading.problems import FRESH, data_files, run_decisions
from physics_r1.runs.report.history import History, read_histories
from physics_r1.viewer.subjects.sampled import Sampled


class Run(Sampled):
    kind = "run"
    tabs = {  # noqa: RUF012
        "/run": "Overview",
        "/first": "Read first",
        "/rollouts": "Rollouts",
        "/problems": "Problems",
        "/decisions": "Decisions",
    }

    def watched(self) -> list[Path]:
        return [self.path / name for name in ("run.json", "metrics.jsonl", "validation.jsonl", "summary.json")]

    def history(self) -> History:
        return self.kept("history", self.watched(), lambda: read_histories([self.path])[0])

    def rollout_files(self) -> list[RolloutFile]:
        return rollout_files(self.path)

    def files_of(self, split: str, step: int) -> list[RolloutFile]:
        return [file] if (file := rollout_file(self.path, split, step)).path.is_file() else []

    def records(self) -> Mapping[str, Problem]:
        fresh = self.kept("fresh", [self.path / FRESH], lambda: self.read_problems(self.path / FRESH))
        return ChainMap(*self._given().values(), fresh)

    def problem(self, name: str) -> Problem | None:
        """The fresh problems grow with the run, so they are read only for one of their own."""
        return next((each[name] for each in self._given().values() if name in each), None) or super().problem(name)

    def folders(self) -> list[Path]:
        return [self.path, *(file.parent for file in self._data().values())]

    def own_decisions(self) -> Path:
        return self._decisions()["data.train"]

    def takes_decisions(self, name: str) -> bool:
        """Not on a problem that was generated for the run, nor on one whose decisions would lie in another file."""
        given, files = self._given(), self._decisions()
        keys = [key for key, problems in given.items() if name in problems]
        return any(files[key] == files["data.train"] for key in keys) if given else super().takes_decisions(name)

    def _decisions(self) -> dict[str, Path]:
        keys = "data.train", "data.validation"
        return self.kept("decisions", self.watched()[:1], lambda: {key: run_decisions(self.path, key) for key in keys})

    def _data(self) -> dict[str, Path]:
        return self.kept("data", self.watched()[:1], lambda: data_files(self.path))

    def _given(self) -> dict[str, dict[str, Problem]]:
        """By recipe key."""
        files = self._data()
        return self.kept(
            "given", files.values(), lambda: {key: self.read_problems(each) for key, each in files.items()}
        )
