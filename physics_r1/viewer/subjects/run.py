"""A run's folder, which may still be training."""

from collections.abc import Mapping
from pathlib import Path

from data_gen.problem import Problem
from physics_r1.runs.reading.index import RolloutFile
from physics_r1.runs.reading.stored import StoredRun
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

    @property
    def stored(self) -> StoredRun:
        return self.kept("stored", [self.path / "run.json"], lambda: StoredRun(self.path))

    def watched(self) -> list[Path]:
        return [self.path / name for name in ("run.json", "metrics.jsonl", "validation.jsonl", "summary.json")]

    def history(self) -> History:
        return self.kept("history", self.watched(), lambda: read_histories([self.path])[0])

    def rollout_files(self) -> list[RolloutFile]:
        return self.stored.rollout_files()

    def files_of(self, split: str, step: int) -> list[RolloutFile]:
        return [file] if (file := self.stored.rollout_file(split, step)).path.is_file() else []

    def records(self) -> Mapping[str, Problem]:
        return self.stored.problems()

    def problem(self, name: str) -> Problem | None:
        return self.stored.problem(name) or self.as_stated(name)

    def notes(self) -> list[str]:
        return [*super().notes(), *(note for notes in list(self.stored.notes.values()) for note in notes)]

    def folders(self) -> list[Path]:
        return [self.path, *(file.parent for file in self.stored.data_files.values())]

    def own_decisions(self) -> Path:
        return self.stored.decisions_file

    def takes_decisions(self, name: str) -> bool:
        return super().takes_decisions(name) and self.stored.takes_decisions(name)
