"""`physics-r1 submit`: queue a run or a study on Slurm, or an `eval`, a `curriculum` or a `pool`."""

import difflib
import os
import shlex
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from data_gen.errors import InputError
from physics_r1.cli.train import OverridesArgument, RecipeArgument
from physics_r1.runtime.progress import say

if TYPE_CHECKING:
    from physics_r1.config.cluster import Cluster
    from physics_r1.launch.checks.findings import Finding
    from physics_r1.launch.slurm.evals import StudyEvals
    from physics_r1.launch.slurm.submission import CommandJob

CLUSTER_HELP = "A cluster file, or a shipped one: 1x1, 1x8, 2x8, 2x8-servers."
PASS_ON = {"allow_extra_args": True, "ignore_unknown_options": True}
WORDS = "physics_r1.words"
"""Under this key, a command's context has all that was typed after the program's name."""
_NOT_FOR_STUDIES = ("--model", "--out", "--responses", "--column", "--label")
_KINDS = {"pool": ", the pool", "base": ", the base model's evals", "eval": ", an eval", "report": ", the report"}
ClusterOption = Annotated[str | None, typer.Option(metavar="FILE", help=CLUSTER_HELP)]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Print the plan and the job script. Writes nothing.")]


def submit(
    context: typer.Context,
    recipe: RecipeArgument,
    overrides: OverridesArgument = None,
    cluster: ClusterOption = None,
    seeds: Annotated[str | None, typer.Option(metavar="1,2,3", help="One run for each seed.")] = None,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=A,B", help="One run for each value. Give it again for every combination."),
    ] = None,
    pool: Annotated[
        list[str] | None,
        typer.Option(metavar="RECIPE", help="Build this pool first, and train on it. Again for each KEY=VALUE of it."),
    ] = None,
    evals: Annotated[
        list[str] | None,
        typer.Option(
            "--eval",
            metavar="BENCHMARK",
            help="Evaluate each run and the base model, and write a report. Again for each benchmark or KEY=VALUE.",
        ),
    ] = None,
    base: Annotated[bool, typer.Option(help="Whether --eval covers the base model.")] = True,
    dry_run: DryRunOption = False,
) -> None:
    """Check a run or a whole study, and queue it on Slurm. The same command continues it.

    With --eval it takes the options of `physics-r1 eval` too, such as --samples 8 or --checkpoint all,best.
    """
    from physics_r1.config.cluster import example_for
    from physics_r1.launch.slurm.design import Request, design

    (recipe, *overrides), flags = _without_eval_options(context, [recipe, *(overrides or ())])
    if flags and not evals:
        raise InputError(f"{flags[0]} is an option of the evals. Name their benchmark with --eval, or leave it out.")
    asked = _study_evals(context, evals, flags, base) if evals else None
    typed = shlex.join(["physics-r1", *context.meta[WORDS]])
    wanted = design(Request(recipe, overrides, seeds, sweep or (), pool or (), asked, typed))
    nodes = _nodes(cluster, example_for(recipe, wanted.runs[0]))
    from physics_r1.launch.slurm import planning

    if dry_run:
        from physics_r1.launch.slurm.dry_run import overview, scripts
        from physics_r1.launch.slurm.receipts import Queue

        plan = planning.Plan(wanted, nodes, Queue(), fetch=False)
        say("\n".join(overview(plan)))
        _show(scripts(plan), plan.findings(thorough=False))
        return
    planning.submit(wanted, nodes, say, lambda step: _announce(step.id, step.job_folder, _KINDS.get(step.kind, "")))
    say(f"To see where it stands: physics-r1 status {shlex.quote(str(wanted.study.folder))}")


def submit_eval(context: typer.Context, cluster: ClusterOption = None, dry_run: DryRunOption = False) -> None:
    """Check an eval, and queue it on one Slurm node.

    It takes all that `physics-r1 eval` takes. If --model is a run whose job is queued or running, it waits for that.
    """
    from physics_r1.evaluation.options import options_of
    from physics_r1.launch.slurm.evals import eval_job

    job = eval_job(options_of(_parameters(context, "eval")))
    _submit(job, ["eval", *context.args], _nodes(cluster, "1x1"), dry_run)


def submit_curriculum(context: typer.Context, cluster: ClusterOption = None, dry_run: DryRunOption = False) -> None:
    """Check a curriculum filter, and queue it on one Slurm node.

    It takes all that `physics-r1 curriculum` takes.
    """
    from physics_r1.launch.slurm.data_jobs import curriculum_job
    from physics_r1.pool.curriculum.filtering import job_of

    job = curriculum_job(job_of(_parameters(context, "curriculum")))
    _submit(job, ["curriculum", *context.args], _nodes(cluster, "1x8"), dry_run)


def submit_pool(context: typer.Context, cluster: ClusterOption = None, dry_run: DryRunOption = False) -> None:
    """Check a pool's unfinished stages, and queue them on one Slurm node.

    It takes all that `physics-r1 pool` takes.
    """
    from physics_r1.config.pool import load_pool_recipe
    from physics_r1.launch.slurm.data_jobs import pool_job

    given = _parameters(context, "pool")
    job = pool_job(load_pool_recipe(given["recipe"], given["overrides"] or ()), given["until"])
    _submit(job, ["pool", *context.args], _nodes(cluster, "1x8"), dry_run)


def _without_eval_options(context: typer.Context, words: list[str]) -> tuple[list[str], list[str]]:
    """The words that are no options, and the options of `eval` with their values, in one order however typed."""
    own, theirs = (
        {name: each for each in command.params for name in (*each.opts, *each.secondary_opts) if name[0] == "-"}
        for command in (context.command, _command(context, "eval"))
    )
    others, options, rest = [], [], iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if not word.startswith("--"):
            others.append(word)
        elif name in _NOT_FOR_STUDIES:
            raise InputError(f"A study's evals take no {name}. For an eval of your own, use `physics-r1 submit eval`.")
        elif name not in theirs:
            close = difflib.get_close_matches(name, {*own, *theirs}.difference(_NOT_FOR_STUDIES), n=1)
            raise InputError(f"There is no option {name}." + "".join(f" Did you mean {each}?" for each in close))
        else:
            options.append([name, *([value] if equals else islice(rest, not getattr(theirs[name], "is_flag", False)))])
    if not others:
        raise InputError("Name a recipe, such as quickstart or a YAML file.")
    return others, [word for option in sorted(options, key=lambda option: option[0]) for word in option]


def _study_evals(context: typer.Context, names: list[str], flags: list[str], with_base: bool) -> "StudyEvals":
    from physics_r1.evaluation.options import options_of
    from physics_r1.launch.slurm.evals import StudyEvals

    split = ([name] if "=" in name or os.path.isfile(name) else name.split(",") for name in names)  # noqa: PTH113
    words = dict.fromkeys(filter(None, (word.strip() for each in split for word in each)))
    benchmarks_first = sorted(words, key=lambda word: "=" in word and not os.path.isfile(word))  # noqa: PTH113
    options = options_of(_parameters(context, "eval", ["--model=-", "--out=-", *benchmarks_first, *flags]))
    if "--checkpoint" in flags:  # It is worked out for each run.
        del flags[(place := flags.index("--checkpoint")) : place + 2]
    return StudyEvals(options, flags, with_base)


def _command(context: typer.Context, name: str) -> Any:
    root: Any = context.find_root()
    return root.command.commands[name]


def _parameters(context: typer.Context, command: str, words: list[str] | None = None) -> dict[str, Any]:
    given = list(context.args) if words is None else words
    return dict(_command(context, command).make_context(command, given, context.find_root()).params)


def _submit(job: "CommandJob", arguments: list[str], nodes: "Cluster", dry_run: bool) -> None:
    if dry_run:
        _show(job.script(arguments, nodes).text, job.findings(nodes, fetch=False))
    else:
        _announce(job.submit(arguments, nodes, say), job.folder / "job")


def _show(script: str, findings: Iterable["Finding"]) -> None:
    """What is missing comes last, and does not stop a dry run."""
    from physics_r1.launch.slurm.submission import errors_last

    print(script, end="", flush=True)
    for finding in errors_last(findings):
        say(finding)


def _announce(job: str, job_folder: Path, kind: str = "") -> None:
    from physics_r1.launch.slurm.receipts import log_of

    print(f"Submitted job {job}{kind}. Its log: {log_of(job_folder, job)}", flush=True)


def _nodes(cluster: str | None, shipped: str) -> "Cluster":
    from physics_r1.config.cluster import load_cluster

    if cluster is None:
        say(f"Using the shipped cluster file {shipped}. Give your own with --cluster.")
    return load_cluster(cluster or shipped)
