"""What a run's folder holds of its problems and rollouts, under ids that are the same in both."""

import re
from collections import ChainMap
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.config.begun import moved
from physics_r1.config.loading import shipped
from physics_r1.problems.decisions import FILE, decisions_file
from physics_r1.problems.readable import readable_problems
from physics_r1.runs.folder import data_hashes, find_data, own_copy, read_run
from physics_r1.runs.reading.index import Line, RolloutFile, Stamp, stamp_of
from physics_r1.runs.records import fresh_file

_TRAIN, _VALIDATION = "data.train", "data.validation"
_FILE_NAME = re.compile(r"(step|validation)-(\d{1,9})\.jsonl")
_DAMAGED = (InputError, KeyError, TypeError, AttributeError, OSError)


class StoredRun:
    """Two files may use one id for different problems. The held-out one is then called `SET:ID`, as in a named set."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.notes: dict[Path, list[str]] = {}
        """On each problem file that has been read."""
        self._fresh: tuple[Stamp, dict[str, Problem]] = None, {}

    @cached_property
    def data_files(self) -> dict[str, Path]:
        """By recipe key. A run of an earlier release has no copy of its own, and its files may be gone."""
        files = {}
        with suppress(*_DAMAGED):
            for key, content in data_hashes((read_run(self.folder) or {})["hashes"]).items():
                copy = own_copy(self.folder, Path(content).name)
                if file := copy if copy.is_file() else find_data(self.folder, key):
                    files[key] = file
        return files

    def problems(self) -> Mapping[str, Problem]:
        """Those that it was given, and the fresh ones that it has generated so far."""
        if (stamp := stamp_of(file := fresh_file(self.folder))) != self._fresh[0]:
            self._fresh = stamp, self._read(file)
        return ChainMap(*self._given.values(), self._fresh[1])

    def problem(self, name: str) -> Problem | None:
        """The fresh problems grow with the run, so they are read only for one of their own."""
        return ChainMap(*self._given.values()).get(name) or self.problems().get(name)

    def rollout_files(self) -> list[RolloutFile]:
        """The latest first."""
        names = filter(None, (_FILE_NAME.fullmatch(path.name) for path in self.folder.glob("rollouts/*.jsonl")))
        files = [self.rollout_file("train" if name[1] == "step" else name[1], int(name[2])) for name in names]
        return sorted(files, key=lambda file: (-file.step, file.split))

    def rollout_file(self, split: str, step: int) -> RolloutFile:
        if split == "train":
            return RolloutFile(self.folder / "rollouts" / f"step-{step:06d}.jsonl", split, step)
        return RolloutFile(self.folder / "rollouts" / f"validation-{step:06d}.jsonl", split, step, self._held_out)

    @cached_property
    def decisions_file(self) -> Path:
        return self._decisions_on(_TRAIN)

    def takes_decisions(self, name: str) -> bool:
        """Not on a problem that was generated for the run, nor on one whose decisions would lie in another file."""
        if _TRAIN not in self._given or name in self._given[_TRAIN]:
            return True
        return name in self._given.get(_VALIDATION, ()) and name not in self._clashes.values() and self._one_pool

    @cached_property
    def _one_pool(self) -> bool:
        return self._decisions_on(_VALIDATION) == self.decisions_file

    def _decisions_on(self, key: str) -> Path:
        """They go to the run's pool, where the next build finds them, unless that is gone or comes with the package."""
        with suppress(*_DAMAGED):
            pool = Path(moved((read_run(self.folder) or {})["recipe"], self.folder)[key])
            file = decisions_file(pool)
            if (
                pool.is_absolute()
                and pool.is_file()
                and not file.resolve().is_relative_to(shipped("recipes").resolve())
            ):
                return file
        return self.folder / FILE

    @cached_property
    def _as_in_files(self) -> dict[str, dict[str, Problem]]:
        return {key: self._read(file) for key, file in self.data_files.items()}

    @cached_property
    def _clashes(self) -> dict[str, str]:
        trained, held_out = (self._as_in_files.get(key, {}) for key in (_TRAIN, _VALIDATION))
        differing = (name for name, each in held_out.items() if trained.get(name, each).problem != each.problem)
        return {name: f"validation:{name}" for name in differing}

    @cached_property
    def _given(self) -> dict[str, dict[str, Problem]]:
        """By recipe key."""
        given = dict(self._as_in_files)
        for key in given.keys() - {_TRAIN}:
            own = None if key == _VALIDATION else key.rpartition(".")[2]
            named = ((self._held_out_id(own, name), each) for name, each in given[key].items())
            given[key] = {name: each.model_copy(update={"id": name}) for name, each in named}
        return given

    def _held_out(self, line: Line) -> Line:
        return line | {"id": self._held_out_id(line.get("set"), str(line.get("id", "")))}

    def _held_out_id(self, named_set: str | None, name: str) -> str:
        return f"{named_set}:{name}" if named_set else self._clashes.get(name, name)

    def _read(self, file: Path) -> dict[str, Problem]:
        problems, self.notes[file] = readable_problems(file)
        return {problem.id: problem for problem in problems}
