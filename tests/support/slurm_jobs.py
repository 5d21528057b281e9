"""Watches jobs on the Slurm that scripts/start_slurm.sh starts."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest


def require_slurm():
    config = Path(os.environ.get("SLURM_CONF", "/etc/slurm/slurm.conf"))
    if not shutil.which("sbatch") or not config.is_file() or "start_slurm.sh" not in config.read_text():
        pytest.skip("needs the Slurm that scripts/start_slurm.sh starts; these jobs are not for a shared cluster")
    if subprocess.run(["scontrol", "ping"], capture_output=True).returncode:
        pytest.skip("Slurm is not running: run scripts/start_slurm.sh as root")


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def until(condition, what, pause=0.1):
    deadline = time.monotonic() + 900
    while not condition():
        assert time.monotonic() < deadline, f"never came to pass: {what}"
        time.sleep(pause)


def until_ended(jobs):
    """One after the other, so that the patience is for each."""
    for job in jobs:
        until(lambda: not job.is_queued, f"{job.id} ends", 1)  # noqa: B023


def submitted(output):
    """The jobs that `submit` says it has queued."""
    return [Job(*found) for found in re.findall(r"^Submitted job (\w+).* Its log: (.*)/slurm-", output, re.MULTILINE)]


class Job:
    def __init__(self, number, folder):
        self.id, self.folder, self.run = number, Path(folder), Path(folder).parent

    def field(self, name):
        return slurm("squeue", "-h", "-t", "all", "-j", self.id, "-O", f"{name}:40")

    @property
    def is_queued(self):
        """Unlike `field`, this still answers once Slurm has forgotten the job."""
        return self.id in slurm("squeue", "-h", "--array", "-o", "%i").split()

    @property
    def log(self):
        path = self.folder / f"slurm-{self.id}.log"
        return path.read_text() if path.exists() else ""

    @property
    def notes(self):
        path = self.run.with_suffix(".notes")
        return path.read_text().splitlines() if path.exists() else []

    def warn(self):
        slurm("scancel", "--batch", "--signal=USR1", self.id)

    def settled(self):
        """The state in which this start of the job leaves it."""
        until(lambda: self.log and self.field("State") not in ("RUNNING", "COMPLETING"), f"{self.id} ends")
        return self.field("State")

    def restart(self):
        """Skip the two minutes for which Slurm holds a requeued job."""
        assert self.settled() == "PENDING", self.log
        starts = self.log.count(" starts on ")
        time.sleep(1.1)  # Nodes refuse a start in the very second in which the last one was revoked.
        slurm("scontrol", "update", f"JobId={self.id}", "StartTime=now")
        until(lambda: self.log.count(" starts on ") > starts, f"{self.id} starts again")
