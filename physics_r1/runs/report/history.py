"""Reads what a run has written so far. It changes nothing, so the run may still be training."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from physics_r1.runs.folder import read_run
from physics_r1.runtime.outputs import read_lines
from rewards.inputs.settings import flatten

_HUGE = 1e100
"""Larger values are left out, like infinity and NaN: the arithmetic of charts would overflow."""
_VALIDATING = ("temperature", "top_p", "top_k", "grader")

Line = dict[str, Any]
Series = list[tuple[int, float]]


@dataclass(frozen=True)
class History:
    name: str
    folder: Path
    settings: dict[str, Any]
    """The recipe by dotted key, with the sampling and the grader that validation really had."""
    metrics: list[Line]
    validation: list[Line]
    stopped: str | None = None
    """Why it ended early."""
    notes: Sequence[str] = ()
    """On the lines that could not be read."""

    def series(self, name: str) -> Series:
        """A metric by step. `validation/accuracy` is the held-out one."""
        lines, key = (self.validation, name[11:]) if name.startswith("validation/") else (self.metrics, name)
        values = ((line["step"], line.get(key)) for line in lines)
        return [(step, value) for step, value in values if isinstance(value, int | float) and abs(value) < _HUGE]

    def total(self, name: str) -> float:
        return sum(value for _, value in self.series(name))

    def sample_groups(self, count: int = 2) -> list[tuple[int, list[Line]]]:
        """Groups from the first, the middle and the latest step, and where possible those that it trained on."""
        files = [path for path in sorted(self.folder.glob("rollouts/step-*.jsonl")) if path.stem[5:].isdigit()]
        chosen = []
        for path in dict.fromkeys([files[0], files[len(files) // 2], files[-1]] if files else []):
            groups: dict[tuple[bool, str], list[Line]] = {}
            for line in read_lines(path, None):
                key = not line.get("trained"), str(line.get("group"))
                if key in groups or sum(other[0] == key[0] for other in groups) < count:
                    groups.setdefault(key, []).append(line)
            chosen += [(int(path.stem[5:]), groups[key]) for key in sorted(groups)[:count]]
        return chosen


def read_histories(folders: Sequence[Path]) -> list[History]:
    """Each is named by as much of its path as tells it from the others."""
    paths = list(dict.fromkeys(folder.expanduser().resolve() for folder in folders))
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return [_read(path, "/".join(path.parts[-depth:])) for path in paths]


def _read(folder: Path, name: str) -> History:
    run = read_run(folder) if folder.is_dir() else None
    if run is None and not (folder / "metrics.jsonl").is_file():
        advice = "An eval has its report.html already" if (folder / "eval.json").exists() else "Give a run's output_dir"
        raise InputError(f"{folder} is not a run: it has no run.json. {advice}.")
    if run and not isinstance(run.get("recipe"), dict):
        raise InputError(f"{folder / 'run.json'} is damaged, or is not ours: it holds no recipe.")
    notes: list[str] = []
    metrics, validation = (_by_step(folder / f"{file}.jsonl", notes) for file in ("metrics", "validation"))
    try:
        stopped = json.loads((folder / "summary.json").read_bytes()).get("stopped")
    except (OSError, ValueError, AttributeError):
        stopped = None
    settings = flatten(run["recipe"]) if run else {}
    # The recipe may leave these to the model, and runs are compared by their held-out accuracy.
    for line in validation[-1:]:
        settings |= {f"validation.{key}": line.get(key, settings.get(f"validation.{key}")) for key in _VALIDATING}
    return History(name, folder, settings, metrics, validation, stopped, notes)


def _by_step(path: Path, notes: list[str]) -> list[Line]:
    try:
        lines = list(read_lines(path, "It is left out"))
    except InputError as fault:
        lines = list(read_lines(path, None))
        whole = path.read_bytes().endswith(b"\n")
        notes.append(str(fault) if whole else f"The last line of {path.name} is half written, and is left out.")
    steps = {line["step"]: line for line in lines if isinstance(line.get("step"), int)}
    return [steps[step] for step in sorted(steps)]
