"""Talks to Slurm's commands."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from data_gen.errors import InputError
from physics_r1.runtime.errors import RunError

_CLIENT_SETTINGS = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_CLUSTERS", "SLURM_JWT")
_VARIABLES = {"time": "TIMELIMIT", "mem": "MEM_PER_NODE", "array": "ARRAY_INX", "requeue": "NO_REQUEUE"}
"""Where the variable that overrules an option is not named after it."""
_ENDED = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


@dataclass(frozen=True)
class Listed:
    """A job as squeue shows it."""

    name: str
    state: str = "PENDING"
    reason: str = "None"

    @property
    def live(self) -> bool:
        return self.state not in _ENDED and self.reason != "DependencyNeverSatisfied"


def require_sbatch() -> None:
    if not shutil.which("sbatch"):
        raise InputError(
            "sbatch is not on the PATH. Run this on the cluster's login node, after `module load slurm` where that is "
            "needed. --dry-run prints the script, and `physics-r1 train` runs without Slurm."
        )


def sbatch(script: Path, log: str, needs: Sequence[str] = (), follows: Sequence[str] = ()) -> str:
    """Queue the script and return the job's id.

    It starts once the jobs that it `needs` have ended well, and those that it `follows` have ended in any way. If one
    that it needs fails, Slurm drops it, where it would otherwise wait for ever.
    """
    # The script names the log too, unless the name holds what an #SBATCH line cannot.
    command = ["sbatch", "--parsable", f"--output={log}", str(script)]
    if waits := [":".join([kind, *jobs]) for kind, jobs in (("afterok", needs), ("afterany", follows)) if jobs]:
        command[-1:-1] = [f"--dependency={','.join(waits)}", "--kill-on-invalid-dep=yes"]
    environment = _environment(_overruling(script))
    try:
        reply = subprocess.run(command, capture_output=True, text=True, errors="replace", env=environment)
    except OSError as error:
        raise RunError(f"sbatch cannot be started: {error.strerror}.") from None
    # Sites wrap sbatch, and their wrappers print banners or ignore --parsable.
    job = re.search(r"^(?:Submitted batch job )?([0-9]+)(?:;\S+| on cluster \S+)?$", reply.stdout, re.MULTILINE)
    said = f"{reply.stderr}{reply.stdout}".strip() or f"sbatch exited with status {reply.returncode}."
    if reply.returncode:
        raise InputError(
            f"Slurm refused the job:\n{said}\nCheck the cluster file against `sinfo`. The script: {script}"
        )
    if not job:
        raise RunError(f"sbatch gave no job id. Look at `squeue --me` before you submit again. It said:\n{said}")
    return job[1]


def drop_pending(jobs: Sequence[str]) -> None:
    """One that has started meanwhile runs on."""
    if jobs:
        with suppress(OSError):  # Then it runs before its successor, which finds the work done.
            command = ["scancel", "--quiet", "--state=PENDING", *jobs]
            subprocess.run(command, capture_output=True, env=_environment(_filters("SCANCEL_")))


def listed_jobs(timeout: float | None = None, only_mine: bool = False) -> dict[str, Listed] | None:
    """By id, all jobs that wait, run or have just ended. An array's tasks are `12_0`. None where there is no Slurm."""
    if not shutil.which("squeue"):
        return None
    command = ["squeue", "--noheader", "--all", "--array", "--states=all", "--format=%i %j\t%T\t%r"]
    command += [f"--user={os.getuid()}"] * only_mine
    environment = _environment(_filters("SQUEUE_"))
    try:
        reply = subprocess.run(
            command, capture_output=True, text=True, errors="replace", env=environment, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired):
        raise RunError("Slurm does not answer, so it is not known which jobs are queued.") from None
    if reply.returncode:
        said = " ".join(reply.stderr.split()) or f"status {reply.returncode}"
        raise RunError(f"squeue failed ({said}), so it is not known which jobs are queued.")
    lines = (line.partition(" ") for line in reply.stdout.splitlines())
    return {job: Listed(*fields.rsplit("\t", 2)) for job, _, fields in lines}


def _filters(prefix: str) -> set[str]:
    """A user's defaults would hide jobs."""
    return {name for name in os.environ if name.startswith(prefix)}


def _overruling(script: Path) -> set[str]:
    """sbatch puts variables such as SBATCH_PARTITION, which many profiles set, above the script's own lines."""
    options = re.findall(r"^#SBATCH \W*--([a-z-]+)", script.read_text(errors="replace"), re.MULTILINE)
    return {f"SBATCH_{_VARIABLES.get(option, option.upper().replace('-', '_'))}" for option in options}


def _environment(without: set[str]) -> dict[str, str]:
    """Inside an interactive job, its CPU bindings and sizes would be handed on to the new job's steps."""
    inside_job = "SLURM_JOB_ID" in os.environ
    return {
        name: value
        for name, value in os.environ.items()
        if name not in without and (not (inside_job and name.startswith("SLURM_")) or name in _CLIENT_SETTINGS)
    }
