"""A study's folder: its arms, their runs and their evals. `submit` writes `study.json`, and the rest read it.

    STUDY/study.json
    STUDY/reward-dense_seed-1/                          a run
    STUDY/reward-dense_seed-1/evals/BENCHMARK-step-64/  one of its evals
    STUDY/base/BENCHMARK/                               an eval of the untrained model

A folder of runs without `study.json`, as earlier releases left a sweep, is read as a study too.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field, PlainSerializer

from data_gen.errors import InputError
from data_gen.files import write_whole
from physics_r1.runs.evals import parse_eval_name
from physics_r1.runtime.outputs import refuse_later_format

FORMAT = 1
FILE = "study.json"
JobKind = Literal["pool", "base", "train", "eval", "report"]
_SEED = re.compile(r"(?:^|[-_.])seed[-_=]?(\d+)(?=$|[-_.])")

# Stored relative to the study's folder, so that a study can be moved or copied.
_Place = Annotated[
    Path,
    AfterValidator(lambda path, info: Path(os.path.normpath(info.context / path)) if info.context else path),
    PlainSerializer(lambda path, info: os.path.relpath(path, info.context) if info.context else str(path)),
]


@dataclass(frozen=True)
class Eval:
    folder: Path
    benchmark: str
    """As the folder's name has it."""
    step: int
    """0 is the untrained model."""
    best: bool = False
    """It is of the best checkpoint up to `step`."""

    @property
    def finished(self) -> bool:
        return (self.folder / "summary.json").is_file()


class Run(BaseModel):
    folder: _Place
    """It holds no `run.json` until the run has started."""
    seed: int | None
    steps: int | None = None
    """How far it is to go. This and the seed are None where no file says."""

    def evals(self) -> list[Eval]:
        """Those that have begun, by benchmark and step."""
        found = _evals_in(self.folder / "evals")
        evals = (Eval(place, name, step, best) for place, name, step, best in found if step is not None)
        return sorted(evals, key=lambda each: (each.benchmark, each.step, each.best))


class Arm(BaseModel):
    """The runs that differ only in their seed."""

    name: str
    overrides: dict[str, str] = Field(default_factory=dict)
    """Its value of each swept key, as typed."""
    fixed: list[str] = Field(default_factory=list)
    """The other overrides that it was submitted with."""
    base: _Place | None = None
    """The folder of its untrained model's evals. Arms with one model and one prompt share it."""
    runs: list[Run] = Field(default_factory=list)

    def base_evals(self) -> list[Eval]:
        return [Eval(place, name, 0) for place, name, _, _ in sorted(_evals_in(self.base))] if self.base else []


class Job(BaseModel):
    kind: JobKind
    folder: _Place
    """It holds the log, `slurm-ID.log`."""
    id: str


class Study(BaseModel):
    folder: Path = Field(exclude=True)
    arms: list[Arm]
    """In the order of the command, so the first is the natural baseline."""
    left_out: list[Arm] = Field(default_factory=list)
    """Runs that an earlier submission named and the latest did not. They are in no report."""
    benchmarks: list[str] = Field(default_factory=list)
    """As the evals' folders name them. Empty where nobody said, and then every eval counts."""
    checkpoints: list[str] = Field(default_factory=lambda: ["last"])
    """Those to evaluate: `last`, `best`, `all` or steps. The first that is not `all` is the study's result."""
    pool: _Place | None = None
    """The folder of the pool, if the study builds one."""
    pins: dict[str, str] = Field(default_factory=dict)
    """The commit of each hub model and the cached file of each hub dataset, for runs that are added later."""
    command: str | None = None
    """The latest submission, as a line for a shell in `working_folder`."""
    working_folder: _Place | None = None
    jobs: list[Job] = Field(default_factory=list)
    """All that were ever queued, oldest first."""

    @property
    def runs(self) -> list[Run]:
        return [run for arm in self.arms for run in arm.runs]

    def write(self) -> None:
        content = {"format": FORMAT} | self.model_dump(mode="json", context=self.folder)
        write_whole(self.folder / FILE, json.dumps(content, indent=2) + "\n")


def _evals_in(folder: Path) -> Iterator[tuple[Path, str, int | None, bool]]:
    return ((file.parent, *parse_eval_name(file.parent.name)) for file in folder.glob("*/eval.json"))


def without_seed(name: str) -> str:
    return _SEED.sub("", name).lstrip("-_.")


def is_study(folder: Path) -> bool:
    """False for a lone run that was given no evals to wait for."""
    return (folder / FILE).is_file() or bool(_runs_in(folder))


def find_study(folder: Path) -> Study | None:
    """A lone run is a study of one run."""
    folder = Path(os.path.abspath(folder.expanduser()))  # noqa: PTH100 (Links stay as they are.)
    if not (folder / FILE).exists():
        return _from_folders(folder)
    try:
        content = json.loads((folder / FILE).read_bytes())
        refuse_later_format(folder, int(content["format"]), FORMAT)
        return Study.model_validate(content | {"folder": folder}, context=folder)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / FILE} is damaged, or is not ours. Remove it, and submit again.") from None


def read_study(folder: Path) -> Study:
    if study := find_study(folder):
        return study
    raise InputError(f"{folder} is no study and no run: it holds no {FILE}, no run.json and no folder of a run.")


def _runs_in(folder: Path) -> list[Path]:
    return sorted(filter(_is_run, folder.glob("*/")))


def _is_run(folder: Path) -> bool:
    """One that is still queued has only its job's receipt, as an eval or a pool may have. Their scripts differ."""
    with suppress(OSError):
        if (folder / "run.json").is_file():
            return True
        script = folder / "job" / "job.sbatch"
        queued = script.with_name("submitted.json").is_file()
        return queued and (not script.exists() or b" -m physics_r1 train " in script.read_bytes())
    return False


def _from_folders(folder: Path) -> Study | None:
    arms: dict[str, Arm] = {}
    for place in [folder] * _is_run(folder) + _runs_in(folder):
        name, run = "" if place == folder else place.name, Run(folder=place, seed=None)
        if seed := _SEED.search(name):
            name, run.seed = without_seed(name), int(seed[1])
        with suppress(OSError, ValueError, KeyError, TypeError):  # Whoever opens the run reports that.
            recipe = json.loads((place / "run.json").read_bytes())["recipe"]
            run.seed, run.steps = int(recipe["seed"]), int(recipe["steps"])
        arms.setdefault(name, Arm(name=name or folder.name, overrides=_overrides_in(name))).runs.append(run)
    return Study(folder=folder, arms=list(arms.values())) if arms else None


def _overrides_in(name: str) -> dict[str, str]:
    """From `reward-dense_optimizer.learning_rate-1e-6`. Keys and values may both hold `_` and `-`."""
    if not name:
        return {}
    from physics_r1.config.loading import RECIPES

    keys = "|".join(re.escape(".".join(key)) for key in RECIPES.fields)
    before, *parts = re.split(rf"(?:^|_)({keys}|algorithm|sampler\.engine_options\.\w+)-", name)
    return {} if before else dict(zip(parts[::2], parts[1::2], strict=True))
