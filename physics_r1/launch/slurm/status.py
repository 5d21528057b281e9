"""Where a study or a run stands, from its files and one call of squeue. It needs no sacct, and works without Slurm."""

import fcntl
import json
import os
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from data_gen.errors import InputError
from physics_r1.launch.slurm.commands import Listed, listed_jobs
from physics_r1.launch.slurm.receipts import Receipt, log_of, read_receipt
from physics_r1.launch.slurm.tables import aligned
from physics_r1.runs.failure import cause_in, dead_end, ended_well, latest_log
from physics_r1.runs.study import FILE, Eval, Run, Study, find_study, read_study
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.outputs import read_lines

_PATIENCE_SECONDS = 5
_RECENT_STEPS = 5
_SLURMS_CAUSES = {
    "CANCELLED": "It was cancelled.",
    "NODE_FAIL": "Its node failed.",
    "OUT_OF_MEMORY": "It ran out of host memory. Raise 'memory' in the cluster file.",
    "TIMEOUT": "It reached its time limit.",
    "PREEMPTED": "It was pre-empted.",
}
_NEVER_BY_ITSELF = ("JobHeld", "launch failed", "PartitionConfig", "PartitionNodeLimit", "PartitionTimeLimit")


@dataclass
class JobStatus:
    name: str
    folder: Path
    state: str = "not submitted"
    """Or pending, running, finished, failed, cancelled, stopped, or unknown where Slurm cannot be asked."""
    job: str | None = None
    slurm_state: str | None = None
    reason: str | None = None
    """Slurm's, for a job that waits."""
    cause: str | None = None
    command: str | None = None
    """That continues it, once it has ended early."""
    log: Path | None = None


@dataclass
class RunStatus(JobStatus):
    arm: str | None = None
    seed: int | None = None
    step: int = 0
    steps: int | None = None
    accuracy: float | None = None
    """Of the last step's rollouts."""
    validation_accuracy: float | None = None
    seconds_left: float | None = None
    """Of training, at the pace of the last few steps."""
    evals: dict[str, float | None] = field(default_factory=dict)
    """The strict score by the folder's name. None for one that has not finished."""


@dataclass
class Status:
    folder: Path
    runs: list[RunStatus]
    jobs: list[JobStatus]
    """The pool's, the evals' and the report's."""
    report: Path | None
    warning: str | None


def status_of(folder: Path) -> Status:
    """`folder` is a study, one of its runs, or a run by itself."""
    folder = Path(os.path.abspath(folder.expanduser()))  # noqa: PTH100 (Links stay as they are.)
    study, whole = _study_of(folder)
    # Listing everybody's jobs takes seconds on a large cluster. A colleague's study needs it.
    receipts = [file for run in study.runs for file in run.folder.glob("job/submitted.json")]
    only_mine = all(file.stat().st_uid == os.getuid() for file in (study.folder, *receipts))
    try:
        slurm, warning = listed_jobs(_PATIENCE_SECONDS, only_mine), None
    except RunError as error:
        slurm, warning = None, str(error)
    asked = _Asker(study, slurm)
    runs = [(arm.name, run) for arm in study.arms for run in arm.runs if whole or run.folder == folder]
    job_folders = {f"evals of {asked.name(run.folder)}": run.folder / "job" / "eval" for _, run in runs}
    if whole:
        bases = {f"evals of {arm.base.name}": folder / "job" / arm.base.name for arm in study.arms if arm.base}
        pool = {"pool": folder / "job" / "pool"} if study.pool else {}
        job_folders = pool | bases | job_folders | {"report": folder / "job" / "report"}
    jobs = [asked.job(JobStatus(name, place), place) for name, place in job_folders.items() if read_receipt(place)]
    page = folder / "report.html"
    return Status(folder, [asked.run(*each) for each in runs], jobs, page if page.is_file() else None, warning)


def status_lines(status: Status) -> Iterator[str]:
    rows = [["run", "state", "job", "step", "accuracy", "held out", "time left", "evals"]]
    for run in status.runs:
        scores = (f"{name} {_percent(score)}" for name, score in run.evals.items() if score is not None)
        progress = [f"{run.step}/{run.steps or '?'}", _percent(run.accuracy), _percent(run.validation_accuracy)]
        rows.append([run.name, _state(run), run.job or "-", *progress, _time(run.seconds_left), ", ".join(scores)])
    yield from aligned(rows)
    if status.jobs:
        yield ""
        yield from aligned([[each.name, _state(each), each.job or "-"] for each in status.jobs])
    everything = [*status.runs, *status.jobs]
    for each in everything:
        if each.cause:
            yield f"\n{each.name}: {each.cause}"
            yield from [f"  The log: {each.log}"] if each.log else []
    for command in dict.fromkeys(each.command for each in everything if each.command):
        yield f"\nTo continue: {command}"
    yield from [f"\nThe report: {status.report}"] if status.report else []
    yield from [f"\nWarning: {status.warning}"] if status.warning else []


def _study_of(folder: Path) -> tuple[Study, bool]:
    """And whether all of it is meant."""
    if not (folder / FILE).exists():
        with suppress(InputError):
            around = find_study(folder.parent) if (folder.parent / FILE).exists() else None
            if around and any(run.folder == folder for run in around.runs):
                return around, False
    return read_study(folder), True


@dataclass(frozen=True)
class _Asker:
    study: Study
    slurm: dict[str, Listed] | None

    def name(self, folder: Path) -> str:
        return folder.name if folder == self.study.folder else os.path.relpath(folder, self.study.folder)

    def run(self, arm: str, run: Run) -> RunStatus:
        folder = run.folder
        status = RunStatus(self.name(folder), folder, arm=arm, seed=run.seed, steps=run.steps)
        metrics, validations = (_lines(folder / f"{name}.jsonl") for name in ("metrics", "validation"))
        if metrics:
            status.step, status.accuracy = metrics[-1]["step"], metrics[-1].get("accuracy")
        if validations:
            status.validation_accuracy = validations[-1].get("accuracy")
        status.evals = {each.folder.name: _score(each) for each in run.evals()}
        self.job(status, folder / "job")
        reached = _field(folder / "summary.json", "steps")
        if status.state not in ("pending", "running"):
            if reached is not None and reached >= (run.steps or 0):
                status.state, status.cause, status.command = "finished", None, None
            elif _is_written_to(folder):
                status.state, status.cause, status.command = "running", None, None
            elif stopped := dead_end(folder):
                status.state, status.command = "failed", None
                status.cause = f"{stopped} A run with other settings needs another folder."
            elif status.state in ("not submitted", "finished") and (folder / "run.json").is_file():
                status.state = "stopped"
                status.command = self._typed(None) or shlex.join(["physics-r1", "train", str(folder / "recipe.yaml")])
        seconds = [line["seconds"] for line in metrics[-_RECENT_STEPS:] if isinstance(line.get("seconds"), int | float)]
        if seconds and run.steps and status.state != "finished":
            status.seconds_left = round(fmean(seconds) * max(0, run.steps - status.step), 1)
        return status

    def job(self, status: JobStatus, job_folder: Path) -> JobStatus:
        receipt, log = read_receipt(job_folder), latest_log(job_folder)
        # A script that was given to sbatch by hand leaves a log, and no receipt.
        if log and not (receipt and log.stat().st_mtime < (job_folder / "submitted.json").stat().st_mtime):
            status.job = log.stem.removeprefix("slurm-")
        status.job = status.job or (receipt.id if receipt else None)
        if status.job is None:
            return status
        listed = (self.slurm or {}).get(status.job)
        if listed and receipt and listed.name != receipt.name:
            listed = None
        status.log = log if (log := log_of(job_folder, status.job)).is_file() else None
        status.slurm_state = listed.state if listed else None
        if listed and listed.live:
            status.state = "running" if listed.state in ("RUNNING", "COMPLETING", "CONFIGURING") else "pending"
            status.reason = listed.reason if status.state == "pending" and listed.reason != "None" else None
            if listed.reason.startswith(_NEVER_BY_ITSELF):
                status.cause = f"It will not start by itself: {listed.reason}. See `scontrol show job {status.job}`."
        elif status.log and ended_well(status.log):
            status.state = "finished"
        else:
            status.state, status.cause = self._ending(status.log, listed, receipt)
            status.command = self._continuing(status.job, job_folder, receipt) if status.cause else None
        return status

    def _ending(self, log: Path | None, listed: Listed | None, receipt: Receipt | None) -> tuple[str, str | None]:
        said, known = cause_in(log) if log else None, _SLURMS_CAUSES.get(listed.state) if listed else None
        if said:
            cancelled = said.startswith("Ended by Slurm")
            return "cancelled" if cancelled else "failed", known if cancelled and known else said
        if self.slurm is None:
            return "unknown", None
        if log:
            return "failed", known or "Its job is gone, and the log shows no end. It was killed, or lost its node."
        if listed and listed.state == "FAILED":
            return "failed", "Its job ended before it could open its log. Can the nodes write to this folder?"
        waited = receipt and receipt.waits_for
        return (
            "cancelled",
            f"It never started{', as a job that it needs has failed or it' if waited else '. It'} was cancelled.",
        )

    def _continuing(self, job: str, job_folder: Path, receipt: Receipt | None) -> str:
        if typed := self._typed(receipt):
            return typed
        task = job.partition("_")[2]
        script = (job_folder.parents[1] / "job" if task else job_folder) / "job.sbatch"
        return shlex.join(["sbatch", *([f"--array={task}"] if task else []), str(script)])

    def _typed(self, receipt: Receipt | None) -> str | None:
        """The study's latest command, as an earlier one might leave runs out."""
        source = self.study if self.study.command else receipt
        if not (source and source.command and source.working_folder):
            return None
        here = Path(source.working_folder).resolve() == Path.cwd()
        return source.command if here else f"cd {shlex.quote(str(source.working_folder))} && {source.command}"


def _lines(path: Path) -> list[dict[str, Any]]:
    return [line for line in read_lines(path, None) if isinstance(line.get("step"), int)]


def _field(path: Path, key: str) -> float | None:
    with suppress(OSError, ValueError, KeyError, TypeError):
        return float(json.loads(path.read_bytes())[key])
    return None


def _score(found: Eval) -> float | None:
    return _field(found.folder / "summary.json", "strict")


def _is_written_to(run: Path) -> bool:
    """`train` holds this lock, with or without Slurm."""
    try:
        with (run / ".lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _state(status: JobStatus) -> str:
    return f"{status.state} ({status.reason})" if status.reason else status.state


def _percent(share: float | None) -> str:
    return f"{share:.1%}" if isinstance(share, int | float) else "-"


def _time(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    hours, minutes = divmod(-int(-seconds // 60), 60)
    return f"{hours} h {minutes:02d} min" if hours else f"{minutes} min"
