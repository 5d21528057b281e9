"""The cluster file: what to ask Slurm for, and how to prepare a node."""

import difflib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator, model_validator

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.config.loading import shipped
from physics_r1.config.schema import Section
from rewards.inputs.settings import UNSET, Key, Layer, Loader, plain

_OWN_OPTIONS = {
    "--nodes": "the key 'nodes'",
    "--time": "the key 'time'",
    "--array": "submit's --seeds and --sweep",
    **dict.fromkeys(("--gpus", "--gpus-per-node", "--gpus-per-task"), "the key 'gpus_per_node'"),
    **dict.fromkeys(("--ntasks", "--ntasks-per-node"), "the keys 'nodes' and 'gpus_per_node'"),
    "--cpus-per-task": "the key 'cpus_per_node'",
    **dict.fromkeys(("--output", "--error"), "the logs in the run's job/ folder"),
}
_WRITTEN_SECRET = re.compile(r"\b(\w*(?:API_KEY|TOKEN|SECRET|ACCESS_KEY|PASSWORD))=[\"']?[^\s\"'$`;]")
_SLURMS_OWN = ("qos", "constraint", "reservation", "exclusive", "exclude", "nodelist", "mail_user", "mail_type")
_OTHER_NAMES = {
    **dict.fromkeys(("gpus", "gres"), "gpus_per_node"),
    **dict.fromkeys(("image", "apptainer", "singularity", "pyxis"), "container"),
    **dict.fromkeys(("max_jobs", "max_parallel", "max_concurrent", "throttle"), "array_limit"),
    "cpus": "cpus_per_node",
    "mem": "memory",
    "mounts": "container_mounts",
}


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("an #SBATCH line cannot hold a line break or a control character. Remove it")
    return text


Line = Annotated[str, Field(min_length=1), AfterValidator(_one_line)]


class Cluster(Section):
    partition: Line | None = None
    """Slurm's default unless set."""
    cpu_partition: Line | None = None
    """For a study's report, which needs no GPU. `partition` unless set."""
    account: Line | None = None
    """Your default account unless set."""
    nodes: PositiveInt = 1
    """All nodes of one run, those that sample included."""
    sampling_nodes: NonNegativeInt = 0
    """How many of them run vLLM servers."""
    gpus_per_node: NonNegativeInt
    """Each is one rank. With 0, a node runs `distributed.processes` ranks on its CPUs."""
    gpu_type: Line | None = None
    """As `sinfo -o %G` names it, such as h100. Any unless set."""
    gpu_memory_gb: PositiveFloat | None = None
    """One card's size, against which the memory estimate is checked."""
    cpus_per_node: PositiveInt | None = None
    """Four for each rank unless set."""
    memory: str | None = None
    """Of each node, such as 900G. Slurm's default unless set."""
    time: str = "24:00:00"
    """The limit of one stretch, in Slurm's notation. A run that needs longer requeues itself."""
    array_limit: PositiveInt | None = None
    """The most runs of one submission that train at once."""
    container: Line | None = None
    """An image in which this package is installed. Without one, jobs use the Python that submitted them."""
    container_runtime: Literal["apptainer", "singularity", "pyxis"] | None = None
    """Unless set, Apptainer for a `.sif` file or a folder, and Pyxis for any other image."""
    container_mounts: list[Line] = Field(default_factory=list)
    """Folders that the job needs besides those that its recipe names, each as `PATH` or `PATH:TARGET`."""
    container_python: Line = "python3"
    """The image's Python."""
    local_disk: Line | None = None
    """A folder on each node's own disk, for compiled kernels. `$SLURM_TMPDIR` or /tmp unless set."""
    wandb_project: Line | None = None
    """`$WANDB_PROJECT` or physics-r1 unless set."""
    wandb_group: Line | None = None
    """`$WANDB_RUN_GROUP` unless set, or else the run's name without its seed."""
    offline: bool = False
    """The nodes have no internet."""
    setup: list[str] = Field(default_factory=list)
    """Shell lines that run first, such as `module load cuda`."""
    sbatch: list[Line] = Field(default_factory=list)
    """Further options, such as `--qos=high`."""

    @property
    def seconds(self) -> int:
        return _seconds(self.time)

    @property
    def gres(self) -> str | None:
        return ":".join(filter(None, ["gpu", self.gpu_type, str(self.gpus_per_node)])) if self.gpus_per_node else None

    @property
    def runtime(self) -> str | None:
        if not self.container or self.container_runtime:
            return self.container_runtime
        is_apptainers = self.container.endswith(".sif") or self.container.startswith(("oras://", "library://"))
        return "apptainer" if is_apptainers or Path(self.container).is_dir() else "pyxis"

    @field_validator("gpu_type")
    @classmethod
    def _one_word(cls, name: str | None) -> str | None:
        if name and not re.fullmatch(r"[\w.+-]+", name):
            raise ValueError("write only the type, such as h100 where `sinfo -o %G` shows gpu:h100:8")
        return name

    @field_validator("local_disk")
    @classmethod
    def _on_any_node(cls, folder: str | None) -> str | None:
        if folder and not re.fullmatch(r"(?=[/$])(?:[\w./+-]|\$\w|\$\{\w+\})+", folder):
            raise ValueError("write a whole path without spaces, such as /scratch/local or $TMPDIR")
        return folder

    @field_validator("time")
    @classmethod
    def _slurm_time(cls, time: str) -> str:
        if not _seconds(time):
            raise ValueError("give a limit above zero")
        return time

    @field_validator("memory")
    @classmethod
    def _slurm_size(cls, size: str | None) -> str | None:
        match = re.fullmatch(r"0|([0-9]+) ?([KMGT])(?:I?B)?", (size or "0").upper())
        if not match:
            raise ValueError("write a whole number with its unit, such as 900G, or 0 for all of the node's memory")
        return f"{match[1]}{match[2]}" if match[1] else size

    @field_validator("setup", "sbatch", "container_mounts", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        if isinstance(value, dict) or (isinstance(value, list) and not all(isinstance(line, str) for line in value)):
            raise ValueError("each item is one line of text. Put quotes around a line that holds ': '")
        return [value.strip()] if isinstance(value, str) else value

    @field_validator("setup")
    @classmethod
    def _no_secret(cls, lines: list[str]) -> list[str]:
        if secret := _WRITTEN_SECRET.search("\n".join(lines)):
            raise ValueError(
                f"{secret[1]} would be copied into every job script. Export it in your shell: the job inherits it"
            )
        return lines

    @field_validator("sbatch")
    @classmethod
    def _long_options(cls, options: list[str]) -> list[str]:
        for option in options:
            name = option.partition("=")[0]
            if not re.fullmatch(r"--[a-z][a-z-]*", name):
                raise ValueError(f"write '{option}' as --name=value or --name, one option in each item")
            if name in _OWN_OPTIONS:
                raise ValueError(f"remove {name}, and use {_OWN_OPTIONS[name]}")
        return options

    @model_validator(mode="after")
    def _a_node_trains(self) -> Self:
        if self.sampling_nodes >= self.nodes:
            raise ValueError(f"'nodes' counts the sampling nodes too. Set it to {self.sampling_nodes + 1} or more")
        return self

    @model_validator(mode="after")
    def _no_key_is_idle(self) -> Self:
        if self.gpu_type and not self.gpus_per_node:
            raise ValueError("'gpu_type' needs GPUs. Raise 'gpus_per_node', or remove it")
        if not self.container and (self.container_runtime or self.container_mounts):
            raise ValueError("name the image in 'container', or remove the other container keys")
        return self


class _Clusters(Loader[Cluster]):
    schema = Cluster
    what = "cluster file"
    examples = shipped("slurm") / "clusters"
    error = InputError
    depth = 0
    if_missing = "Add it, with 0 for nodes without a GPU"

    def files(self, path: Path, extending: Sequence[Path] = ()) -> Iterator[Layer]:
        """Every value is taken as typed. YAML reads `time: 24:00:00` as 86400, and `account: 0123` as 83."""
        unset = {str(key) for key, value in self.read(path).items() if value is None}
        typed = self.read(path, as_typed=True)
        yield path, {name: UNSET if name in unset or value == "" else value for name, value in typed.items()}

    def value(self, key: Key, kind: Any, value: Any, folder: Path) -> Any:
        """An image that is a file is looked for beside the cluster file."""
        if key == ("container",) and isinstance(value, str):
            image = folder / os.path.expanduser(value)  # noqa: PTH111 (Path's may raise.)
            return str(image) if os.path.exists(image) else value  # noqa: PTH110
        return value.lower() if key == ("container_runtime",) and isinstance(value, str) else value

    def hint(self, dotted: str, also: Iterable[str] = ()) -> str:
        if (key := plain(dotted)) in _SLURMS_OWN:
            return f"Slurm's other options go in a list, such as 'sbatch: [--{key.replace('_', '-')}=...]'."
        close = difflib.get_close_matches(_OTHER_NAMES.get(key, key), Cluster.model_fields, n=1)
        return f"Did you mean '{close[0]}'?" if close else f"The keys are: {', '.join(Cluster.model_fields)}."


_CLUSTERS = _Clusters()


def load_cluster(name_or_path: str) -> Cluster:
    """Read a shipped cluster file, or the user's."""
    return _CLUSTERS.load(_CLUSTERS.files(_CLUSTERS.find(name_or_path)))


def example_for(recipe_name: str, recipe: Recipe) -> str:
    """The shipped cluster file that stands in when none is given."""
    named = [name for name in _CLUSTERS.shipped() if Path(recipe_name).stem.endswith(f"-{name}")]
    if recipe.sampler.kind == "server" and not recipe.sampler.urls:
        return "2x8-servers"
    if named and "servers" not in named[0]:
        return named[0]
    return "1x8" if recipe.distributed.zero else "1x1"


def _seconds(time: str) -> int:
    match = re.fullmatch(r"(?:([0-9]{1,4})-)?([0-9]{1,6}(?::[0-9]{1,2}){0,2})", time)
    if not match:
        raise ValueError("write hours:minutes:seconds or days-hours, such as 12:00:00 or 2-00")
    parts = [int(part) for part in match[2].split(":")]
    if match[1] is None and len(parts) == 2:
        raise ValueError(f"Slurm would read {time} as minutes and seconds. Write {time}:00 for hours, or 00:{time}")
    units = (60,) if match[1] is None and len(parts) == 1 else (3600, 60, 1)
    return int(match[1] or 0) * 86400 + sum(part * unit for part, unit in zip(parts, units, strict=False))
