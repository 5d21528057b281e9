"""The jobs of a study as steps that wait for each other: which of them are missing, and how those are queued."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from data_gen.errors import InputError
from physics_r1.config.cluster import Cluster
from physics_r1.launch.slurm.commands import drop_pending
from physics_r1.launch.slurm.receipts import Queue, Receipt
from physics_r1.launch.slurm.script import Command, Script, render_command
from physics_r1.launch.slurm.submission import hand_over
from physics_r1.runs.study import JobKind

_REPORT_SECONDS = 3600
_FOR_GPU_JOBS = ("--gres", "--gpu", "--mem", "--cpus-per-gpu", "--exclusive", "--signal")
_FOR_THEIR_NODES = ("--constraint", "--nodelist", "--partition", "--qos", "--reservation")


@dataclass(eq=False)
class Step:
    kind: JobKind
    subject: Path
    """What it makes, for the user."""
    job_folder: Path
    work: Callable[[], str]
    """A digest of what it is to do."""
    command: Command | None = None
    """None for a run: those are queued together."""
    after: Sequence["Step"] = ()
    """They must end well, or for the report only end."""
    others: Sequence[Path] = ()
    """The folders of jobs that write where it does."""
    state: Literal["new", "queued", "finished"] = "new"
    id: str = ""

    @property
    def waits_for(self) -> list[str]:
        return [step.id for step in self.after if step.state != "finished"]

    def settle(self, queue: Queue, is_done: Callable[[], bool]) -> "Step":
        """Find its state. A job in the queue stays if it does the same work after the same jobs."""
        receipt, open_ = queue.live(self.job_folder), [step for step in self.after if step.state != "finished"]
        if not receipt:
            self.state = "finished" if not open_ and is_done() else "new"
        elif receipt.work in (None, self.work()):
            if all(step.state == "queued" and step.id in receipt.waits_for for step in open_):
                self.state, self.id = "queued", receipt.id
        elif self.kind in ("pool", "train"):
            raise InputError(
                f"Job {receipt.id} is already queued or running for {self.subject}, with other settings. "
                f"Wait for it, run `scancel {receipt.id}`, or choose another output_dir."
            )
        return self


def report_nodes(cluster: Cluster, gpus: int = 0) -> Cluster:
    """Little of one node, for a short time."""
    dropped = _FOR_GPU_JOBS + (_FOR_THEIR_NODES if cluster.cpu_partition else ())
    return cluster.model_copy(
        update={
            "partition": cluster.cpu_partition or cluster.partition,
            "gpus_per_node": gpus,
            "cpus_per_node": 1,
            "memory": cluster.memory and "8G",
            "time": "1:00:00" if cluster.seconds > _REPORT_SECONDS else cluster.time,
            "sbatch": [option for option in cluster.sbatch if not option.startswith(dropped)],
        }
    )


@dataclass
class Chain:
    """Queues steps in their order. A waiting job that is out of date is dropped once its successor is queued."""

    queue: Queue
    cluster: Cluster
    typed: str
    on_queued: Callable[[Step], None]
    replaced: list[str] = field(default_factory=list)

    def __enter__(self) -> "Chain":
        return self

    def __exit__(self, *error: object) -> None:
        # All at once, or the end of an old eval would start the old report.
        drop_pending(self.replaced)

    def add_command(self, step: Step) -> None:
        assert step.command
        if step.kind != "report":
            self.add([step], render_command(step.command, self.cluster))
            return
        try:
            self.add([step], render_command(step.command, report_nodes(self.cluster)))
        except InputError:
            if self.cluster.cpu_partition or not self.cluster.gpus_per_node:
                raise
            # Many GPU partitions take no job without a GPU.
            self.add([step], render_command(step.command, report_nodes(self.cluster, gpus=1)))

    def add(self, steps: Sequence[Step], script: Script, array: bool = False) -> None:
        """One job, or an array with a task for each step."""
        waits_for = list(dict.fromkeys(job for step in steps for job in step.waits_for))
        folders = [folder for step in steps for folder in (step.job_folder, *step.others)]
        behind = list(dict.fromkeys(job for folder in folders for job in self.queue.in_the_way(folder)))
        works = [step.work() for step in steps]
        needs, follows = ([], waits_for + behind) if steps[0].kind == "report" else (waits_for, behind)
        job = hand_over(script, needs, follows)
        for task, (step, work) in enumerate(zip(steps, works, strict=True)):
            if earlier := self.queue.live(step.job_folder):
                self.replaced.append(earlier.id)
            step.id = f"{job}_{task}" if array else job
            receipt = Receipt(step.id, script.name, work, waits_for, behind, self.typed, str(Path.cwd()))
            # A pool may serve other studies, and they are to wait for this job.
            for folder in (step.job_folder, *(step.others if step.kind == "pool" else ())):
                receipt.write(folder)
        for step in steps:
            self.on_queued(step)
