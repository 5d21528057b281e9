"""Renders the sbatch script. It holds the resolved recipes, so Slurm's copy of it is what freezes them."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import jinja2

from physics_r1.config import Recipe
from physics_r1.config.cluster import Cluster
from physics_r1.config.loading import shipped
from physics_r1.launch.layout import CPUS_PER_RANK, array_layout
from physics_r1.launch.slurm.container import container_words
from physics_r1.runs.study import without_seed
from physics_r1.runtime.errors import EXIT_REQUEUE
from rewards.inputs.yaml_text import yaml_text

_PLAIN = re.compile(r"[A-Za-z0-9_@%+=:,./-]+")
_ESCAPES = {"\\": "\\\\", "'": "\\'", "\n": "\\n", "\t": "\\t"}
_WARNING_SECONDS = 600


def shell_word(text: object) -> str:
    """One word of bash, on one line: sbatch refuses a script that holds a carriage return, even in quotes."""
    word = str(text)
    if _PLAIN.fullmatch(word):
        return word
    return "$'" + "".join(map(_escaped, word)) + "'"


def sbatch_option(option: str) -> str:
    """`--name=value` as sbatch reads it in a script. It knows quotes and backslashes, but expands nothing."""
    name, _, value = option.partition("=")
    if not value or _PLAIN.fullmatch(value):
        return option
    return name + '="' + re.sub(r'["\\]', r"\\\g<0>", value) + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return "".join(f"\\x{byte:02x}" for byte in os.fsencode(character))


def job_name(folder: Path) -> str:
    return re.sub(r"[^A-Za-z0-9._+-]+", "-", folder.name)[:64].strip("-") or "physics-r1"


@dataclass(frozen=True)
class Command:
    """A job that runs `physics-r1 ARGUMENTS` on one node, with all its GPUs."""

    name: str
    arguments: Sequence[str]
    job_folder: Path
    """For the script and the log."""
    saves_in: Sequence[Path]
    """What changes there counts as progress."""
    then: Sequence[str] = ()
    """A module and its arguments, to run once the command has ended well."""


@dataclass(frozen=True)
class Script:
    text: str
    job_folder: Path
    name: str
    """By which Slurm will list the job."""
    log: str
    """Slurm's pattern for the file of what is said before the script opens its log."""


def is_array(runs: Sequence[Recipe], folder: Path) -> bool:
    return [Path(run.output_dir) for run in runs] != [folder]


def render_script(runs: Sequence[Recipe], cluster: Cluster, folder: Path) -> Script:
    """The job that trains `runs`. They form an array unless `folder` is the only run's own."""
    layout, array = array_layout(runs, cluster), is_array(runs, folder)
    limit = f"%{cluster.array_limit}" if cluster.array_limit else ""
    sizes = {
        "array": f"0-{len(runs) - 1}{limit}" if array else None,
        "nodes": cluster.nodes,
        "ntasks-per-node": layout.ranks_per_node,
        "cpus-per-task": layout.cpus_per_rank,
    }
    recipes = [run.model_dump() for run in runs]
    shared = {key: value for key, value in recipes[0].items() if all(each[key] == value for each in recipes)}
    if array:
        shared.pop("output_dir", None)
    tasks = [
        {
            "folder": recipe["output_dir"],
            "group": cluster.wandb_group or _group(Path(recipe["output_dir"]), folder),
            "own": {key: value for key, value in recipe.items() if key not in shared},
        }
        for recipe in recipes
    ]
    inputs = [path for run in runs for path in _inputs(run)]
    values = {"shared": shared, "tasks": tasks, "layout": layout, "container": container_words(cluster, folder, inputs)}
    return _render("train.sbatch.j2", cluster, job_name(folder), folder / "job", sizes, values)


def render_command(command: Command, cluster: Cluster, abridged: bool = False) -> Script:
    """`abridged` leaves out the lines that all our scripts have."""
    cpus = cluster.cpus_per_node or CPUS_PER_RANK * max(1, cluster.gpus_per_node)
    sizes = {"nodes": 1, "ntasks-per-node": 1, "cpus-per-task": cpus}
    named = [part for word in command.arguments for part in (word, word.partition("=")[2])]
    container = container_words(cluster, command.job_folder.parent, [*named, *command.saves_in])
    values = {"command": command, "cpus": cpus, "abridged": abridged, "container": container}
    return _render("command.sbatch.j2", cluster, command.name, command.job_folder, sizes, values)


def _group(run: Path, study: Path) -> str:
    """The seeds of an arm share one, so that W&B can draw their mean."""
    return "/".join(filter(None, [study.name, without_seed(run.name) if run != study else ""]))


def _inputs(run: Recipe) -> list[str]:
    """A reward's files are copied into the run's folder."""
    return [run.model.name, run.model.weights, *run.data.sources.values(), *run.data.benchmarks]


def _render(
    template: str, cluster: Cluster, name: str, folder: Path, sizes: Mapping[str, object], values: Mapping[str, object]
) -> Script:
    array = bool(sizes.get("array"))
    log = str(folder).replace("%", "%%") + ("/slurm-%A_%a.log" if array else "/slurm-%j.log")
    # Slurm drops backslashes from this name. The script opens the run's log itself, so little is lost.
    log = os.devnull if "\\" in log else log
    options = {
        "job-name": name,
        "partition": cluster.partition,
        "account": cluster.account,
        **sizes,
        "gres": cluster.gres,
        "mem": cluster.memory,
        "time": cluster.time,
        "signal": f"B:USR1@{min(_WARNING_SECONDS, cluster.seconds // 4)}",
        "output": log if log.isprintable() else None,
        "open-mode": "append",
    }
    lines = [f"--{key}={value}" for key, value in options.items() if value is not None] + ["--requeue", *cluster.sbatch]
    shared = {
        "options": lines,
        "array": array,
        "abridged": False,
        "cluster": cluster,
        "pyxis": cluster.runtime == "pyxis",
        "hub_cache": _hub_cache() if cluster.offline else None,
        "python": cluster.container_python if cluster.container else sys.executable,
        "working_folder": Path.cwd(),
        "exit_requeue": EXIT_REQUEUE,
    }
    *_, last_name = (line.partition("=")[2] for line in lines if line.startswith("--job-name="))
    return Script(_templates().get_template(template).render({**shared, **values}), folder, last_name, log)


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped("slurm")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"word": shell_word, "option": sbatch_option, "yaml": _compact_yaml}
    return templates


def _hub_cache() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_HUB_CACHE).absolute()


def _compact_yaml(settings: Mapping[str, object]) -> str:
    """A key to a line at the top level, so that two such texts can be joined."""
    # Every line of a value is indented, so no value can end the here-document that holds it.
    return "".join(
        f"{key}: {yaml_text(value, default_flow_style=True, width=120)}"
        if isinstance(value, dict)
        else yaml_text({key: value}, default_flow_style=False, width=120)
        for key, value in settings.items()
    ).rstrip("\n")
