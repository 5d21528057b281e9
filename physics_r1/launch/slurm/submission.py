"""Hands a script to Slurm, and checks and queues a command that stands alone, such as an eval."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_gen.files import write_whole
from physics_r1.config.cluster import Cluster
from physics_r1.launch.checks.cluster import with_cluster_checks
from physics_r1.launch.checks.findings import Finding, Tell, distinct, report
from physics_r1.launch.slurm.commands import require_sbatch, sbatch
from physics_r1.launch.slurm.receipts import Queue, Receipt
from physics_r1.launch.slurm.script import Command, Script, job_name, render_command
from physics_r1.runtime.errors import RunError

REFUSAL = "Nothing was submitted."


def hand_over(script: Script, needs: Sequence[str] = (), follows: Sequence[str] = ()) -> str:
    """Store the script in its job's folder, queue it as `sbatch` says, and return the job's id."""
    file = script.job_folder / "job.sbatch"
    try:
        write_whole(file, script.text)
    except OSError as error:
        raise RunError(f"Cannot write to {file.parent}: {error.strerror}. This job was not submitted.") from None
    return sbatch(file, script.log, needs, follows)


def errors_last(findings: Iterable[Finding]) -> list[Finding]:
    """For a dry run, whose end is all that stays on the screen."""
    return sorted(distinct(findings), key=lambda finding: ("ok", "warning", "error").index(finding.level))


@dataclass(frozen=True)
class CommandJob:
    """One of our other commands, on one node."""

    folder: Path
    setting: str
    """What the user changes to get another folder."""
    check: Callable[[Cluster, bool], Iterator[Finding]]
    """Is told whether it may use the network."""
    elsewhere: Sequence[Path] = ()
    """Other folders in which the job saves its work."""
    needs: Sequence[str] = ()
    """The jobs that must first end well."""

    def script(self, arguments: Sequence[str], cluster: Cluster) -> Script:
        places = [self.folder, *self.elsewhere]
        return render_command(Command(job_name(self.folder), arguments, self.folder / "job", places), cluster)

    def findings(self, cluster: Cluster, fetch: bool) -> Iterator[Finding]:
        return with_cluster_checks(self.check(cluster, fetch), cluster)

    def submit(self, arguments: Sequence[str], cluster: Cluster, tell: Tell) -> str:
        require_sbatch()
        queue = Queue()
        queue.refuse_second_job(self.folder, self.setting)
        report(self.findings(cluster, not cluster.offline), tell, REFUSAL)
        queue.refuse_if_overtaken()
        script = self.script(arguments, cluster)
        job = hand_over(script, self.needs)
        Receipt(job, script.name, waits_for=self.needs).write(script.job_folder)
        return job
