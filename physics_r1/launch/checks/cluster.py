"""What a cluster file allows, and its author hardly meant."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Sequence

from physics_r1.config import Recipe
from physics_r1.config.cluster import Cluster
from physics_r1.launch.checks.findings import Finding


def with_cluster_checks(
    findings: Iterable[Finding], cluster: Cluster, runs: Sequence[Recipe] = ()
) -> Iterator[Finding]:
    """The cluster file's findings, then the others. This machine's packages say nothing of an image's."""
    yield from _check_setup(cluster)
    yield from _check_sizes(cluster, max((run.grading.workers for run in runs), default=1))
    if image := cluster.container:
        is_file = image.endswith((".sif", ".sqsh")) and "://" not in image
        if is_file and not os.path.exists(image):  # noqa: PTH110 (Path's raises for a long name.)
            yield Finding("error", "cluster", f"There is no image {image}. Correct 'container'.")
        else:
            yield Finding("ok", "cluster", f"Jobs run in {image}, by {cluster.runtime}. Its packages are not checked.")
    yield from (each for each in findings if not (image and each.topic == "packages"))


def _check_setup(cluster: Cluster) -> Iterator[Finding]:
    parsed = subprocess.run(["bash", "-n"], input="\n".join(cluster.setup), capture_output=True, text=True)
    if parsed.returncode:
        cause = parsed.stderr.splitlines()[0].removeprefix("bash: ")
        yield Finding("error", "cluster", f"The 'setup' lines are not valid bash: {cause}. Correct them.")


def _check_sizes(cluster: Cluster, graders: int) -> Iterator[Finding]:
    if cluster.time.isdecimal():
        number = int(cluster.time)
        text = f"'time: {number}' is {number} minutes to Slurm. For hours, write {number}:00:00."
        yield Finding("warning", "cluster", text)
    if cluster.memory is None and not any(option.startswith("--mem") for option in cluster.sbatch):
        text = "The cluster file asks for no memory, and Slurm's default may be a few GB. Set 'memory', such as 700G."
        yield Finding("warning", "cluster", f"{text} 0 is all that a node has.")
    # Each GPU has a rank, an engine and its grading workers.
    needed = cluster.gpus_per_node * (2 + graders)
    if cluster.cpus_per_node and cluster.cpus_per_node < needed:
        text = f"{cluster.cpus_per_node} CPUs are too few to keep {cluster.gpus_per_node} GPUs busy."
        yield Finding("warning", "cluster", f"{text} Set cpus_per_node to {needed} or more.")
