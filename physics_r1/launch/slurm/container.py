"""How a job enters its image, with Apptainer or with Pyxis, and which folders it takes along."""

import os
from collections.abc import Iterable
from pathlib import Path

from data_gen.errors import InputError
from physics_r1.config.cluster import Cluster


def container_words(cluster: Cluster, output: Path, inputs: Iterable[object]) -> list[str]:
    """Options of srun for Pyxis, or the command that comes before the image. Of the `inputs`, paths are mounted."""
    if not cluster.container:
        return []
    mounts = [mount if ":" in mount else f"{mount}:{mount}" for mount in cluster.container_mounts]
    mounts[:0] = [f"{folder}:{folder}" for folder in _folders(output, inputs)]
    if cluster.runtime == "pyxis":
        image = cluster.container.removeprefix("docker://")
        options = {"image": image, "mounts": ",".join(mounts), "workdir": Path.cwd()}
        return [f"--container-{name}={value}" for name, value in options.items()]
    gpus = ["--nv"] * bool(cluster.gpus_per_node)
    return [str(cluster.runtime), "exec", "--no-privs", *gpus, "--pwd", str(Path.cwd()), "--bind", ",".join(mounts)]


def _folders(output: Path, inputs: Iterable[object]) -> list[Path]:
    """A file brings its folder, where its figures lie. A link brings its target."""
    from huggingface_hub import constants

    named = [constants.HF_HOME, constants.HF_HUB_CACHE, constants.HF_ASSETS_CACHE, Path.cwd(), *inputs]
    there = [Path(str(name)).absolute() for name in named if os.path.exists(str(name))]  # noqa: PTH110 (Long names.)
    given = [output, *(path if path.is_dir() else path.parent for path in there)]
    folders = {*given, *map(Path.resolve, given)} - {Path("/")}
    outermost = sorted(folder for folder in folders if folders.isdisjoint(folder.parents))
    for folder in outermost:
        if set(str(folder)) & set(",:"):
            raise InputError(f"A container cannot mount {folder}, as its name holds a comma or a colon. Rename it.")
    return outermost
