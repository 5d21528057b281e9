"""The problems that a run trained and validated on, as far as they can still be found."""

from contextlib import suppress
from pathlib import Path

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.config.begun import moved
from physics_r1.config.loading import shipped
from physics_r1.problems.decisions import FILE, decisions_file
from physics_r1.problems.readable import readable_problems
from physics_r1.runs.folder import DATA_KEYS, find_data, own_copy, read_run

FRESH = Path("fresh", "problems.jsonl")


def data_files(folder: Path) -> dict[str, Path]:
    """By recipe key. A run of an earlier release has no copy of its own, and its files may be gone."""
    files = {}
    for key in DATA_KEYS:
        with suppress(InputError, KeyError, TypeError, AttributeError):
            if content := (read_run(folder) or {})["hashes"][key]:
                copy = own_copy(folder, str(content))
                if file := copy if copy.is_file() and copy.parent.parent == folder else find_data(folder, key):
                    files[key] = file
    return files


def run_problems(folder: Path) -> dict[str, Problem]:
    files = filter(Path.is_file, [*data_files(folder).values(), folder / FRESH])
    return {problem.id: problem for file in files for problem in readable_problems(file)[0]}


def run_decisions(folder: Path, key: str = "data.train") -> Path:
    """They go to the run's pool, where the next build finds them, unless that is gone or comes with the package."""
    with suppress(InputError, KeyError, TypeError, AttributeError, OSError):
        pool = Path(moved((read_run(folder) or {})["recipe"], folder)[key])
        file = decisions_file(pool)
        if pool.is_absolute() and pool.is_file() and not file.resolve().is_relative_to(shipped("recipes").resolve()):
            return file
    return folder / FILE
