"""The files in which a run reports: metrics, validation, rollouts and the summary. Only the first rank writes."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import write_whole
from data_gen.problem import Problem, problem_line, write_problems
from physics_r1.runs.folder import disk_errors
from physics_r1.runtime.outputs import json_line, read_lines, write_lines

_ADVICE = "Remove it: the checkpoints do not depend on it"


class Records:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._fresh: set[str] = set()

    def rewind(self, step: int) -> None:
        """Forget what happened after the checkpoint of `step`, as it is about to happen again."""
        with disk_errors(self.folder):
            for name in ("metrics", "validation"):
                if (self.folder / f"{name}.jsonl").exists():
                    kept = [line for line in self.read(name) if line["step"] <= step]
                    write_lines(self.folder / f"{name}.jsonl", kept)
            for path in (self.folder / "rollouts").glob("*-[0-9]*.jsonl"):
                number = path.stem.rpartition("-")[2]
                if number.isdigit() and int(number) > step:
                    path.unlink()
            for path in (self.folder / "rollouts").glob(".*.partial"):
                path.unlink()
            (self.folder / "summary.json").unlink(missing_ok=True)
            if problems := fresh_problems(self.folder):  # They all stay, but for a line that was cut off.
                write_problems(fresh_file(self.folder), problems)
                self._fresh = {problem.id for problem in problems}

    def read(self, name: str) -> list[dict[str, Any]]:
        return list(read_lines(self.folder / f"{name}.jsonl", _ADVICE, _counted, appended=True))

    def append(self, name: str, line: dict[str, Any]) -> None:
        _append(self.folder / f"{name}.jsonl", json_line(line))

    def add_fresh(self, problems: list[Problem]) -> None:
        path, new = fresh_file(self.folder), {each.id: each for each in problems if each.id not in self._fresh}
        with disk_errors(path):
            if self._fresh:
                _append(path, "".join(problem_line(problem, path) for problem in new.values()))
            else:
                write_problems(path, new.values())
        self._fresh |= new.keys()

    def write(self, name: str, lines: Iterator[dict[str, Any]]) -> None:
        path = self.folder / f"{name}.jsonl"
        with disk_errors(path):
            write_lines(path, lines)

    def write_summary(self, summary: dict[str, Any]) -> None:
        with disk_errors(self.folder / "summary.json"):
            write_whole(self.folder / "summary.json", json.dumps(summary, indent=2) + "\n")

    def read_summary(self) -> dict[str, Any] | None:
        path = self.folder / "summary.json"
        try:
            return _counted({**json.loads(path.read_bytes())}, "steps") if path.exists() else None
        except (ValueError, TypeError):
            raise InputError(f"{path} is damaged. {_ADVICE}.") from None


def fresh_file(run: Path) -> Path:
    return run / "fresh" / "problems.jsonl"


def fresh_problems(run: Path) -> list[Problem]:
    """Those that the run has generated and sampled so far."""
    path = fresh_file(run).absolute()

    def problem(line: dict[str, Any]) -> Problem:
        return Problem.model_validate(line | {"images": [str(path.parent / name) for name in line.get("images", ())]})

    return list(read_lines(path, "Remove that line", problem, appended=True))


def best_step(validations: list[dict[str, Any]]) -> int | None:
    """The trained step with the highest validation accuracy; of equals, the earliest."""
    trained = [line for line in validations if line["step"] > 0]
    return max(trained, key=lambda line: line["accuracy"])["step"] if trained else None


def named_accuracies(line: dict[str, Any]) -> dict[str, float]:
    """Of a line of `validation.jsonl`, by the set's name."""
    return {key[4:]: value for key, value in line.items() if key.startswith("set/") and key.count("/") == 1}


def _append(path: Path, text: str) -> None:
    with disk_errors(path), path.open("a", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def _counted(record: dict[str, Any], counter: str = "step") -> dict[str, Any]:
    if not isinstance(record.get(counter), int):
        raise ValueError(counter)
    return record
