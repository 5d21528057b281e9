"""Remembers which job was queued for a folder, so that none is queued twice."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path

from data_gen.errors import InputError
from data_gen.files import write_whole
from physics_r1.launch.slurm.commands import Listed, listed_jobs
from physics_r1.runs.failure import ended_well

_FILE = "submitted.json"


@dataclass(frozen=True)
class Receipt:
    id: str
    name: str
    """Slurm uses an id again in time, and so do other clusters."""
    work: str | None = None
    """A digest of what the job is to do. Earlier releases wrote only the id and the name."""
    waits_for: Sequence[str] = ()
    behind: Sequence[str] = ()
    """Earlier jobs for the same folder, which may still be running."""
    command: str | None = None
    """What queued it, as a line for a shell in `working_folder`."""
    working_folder: str | None = None

    def write(self, job_folder: Path) -> None:
        # The job is queued by now, and the command's own lock still keeps a second one out.
        with suppress(OSError):
            write_whole(job_folder / _FILE, json.dumps(asdict(self)) + "\n")


def read_receipt(job_folder: Path) -> Receipt | None:
    with suppress(OSError, ValueError, TypeError):
        stored = json.loads((job_folder / _FILE).read_bytes())
        return Receipt(**{field.name: stored[field.name] for field in fields(Receipt) if field.name in stored})
    return None


def log_of(job_folder: Path, job: str) -> Path:
    return job_folder / f"slurm-{job}.log"


class Queue:
    """Slurm's jobs at one moment, by the folders that they were queued for. It asks Slurm at most once."""

    def __init__(self) -> None:
        self._read: dict[Path, Receipt | None] = {}

    @cached_property
    def _jobs(self) -> dict[str, Listed]:
        return listed_jobs() or {}

    def receipt(self, job_folder: Path) -> Receipt | None:
        if job_folder not in self._read:
            self._read[job_folder] = read_receipt(job_folder)
        return self._read[job_folder]

    def live(self, job_folder: Path) -> Receipt | None:
        """That of the job which waits or runs."""
        receipt = self.receipt(job_folder)
        listed = receipt and self._jobs.get(receipt.id)
        return receipt if receipt and listed and listed.live and listed.name == receipt.name else None

    def in_the_way(self, job_folder: Path) -> list[str]:
        """The jobs that must end before another may start on the folder."""
        receipt = self.receipt(job_folder)
        earlier = [job for job in (receipt.behind if receipt else ()) if job in self._jobs and self._jobs[job].live]
        return earlier + ([receipt.id] if receipt and self.live(job_folder) else [])

    def has_done(self, job_folder: Path, work: str) -> bool:
        receipt = self.receipt(job_folder)
        return receipt is not None and receipt.work == work and ended_well(log_of(job_folder, receipt.id))

    def refuse_second_job(self, folder: Path, setting: str) -> None:
        if receipt := self.live(folder / "job"):
            raise InputError(
                f"Job {receipt.id} is already queued or running for {folder}. "
                f"Wait for it, run `scancel {receipt.id}`, or choose another {setting}."
            )

    def refuse_if_overtaken(self) -> None:
        """For after the checks, which take a while."""
        if any(read_receipt(folder) != receipt for folder, receipt in self._read.items()):
            raise InputError("Another `submit` has just queued jobs for this folder. Run the command again.")
