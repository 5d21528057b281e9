"""Checks evals before they are queued, and words those of a study's runs and of its base model."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from data_gen.errors import InputError
from data_gen.llm import parse_endpoint
from data_gen.tables.rows import hub_dataset
from physics_r1.config import Recipe, schema
from physics_r1.config.cluster import Cluster
from physics_r1.evaluation.collection import open_collection, problems_of
from physics_r1.evaluation.folder import EvalFolder
from physics_r1.evaluation.options import Options
from physics_r1.evaluation.plan import planned
from physics_r1.launch.checks.findings import Finding, attempt
from physics_r1.launch.checks.sources import check_model, not_cached
from physics_r1.launch.slurm.receipts import Queue
from physics_r1.launch.slurm.submission import CommandJob
from physics_r1.problems.benchmarks import cached_file, load_benchmark, named_source
from physics_r1.rollouts.model_spec import find_model, overridden, plain_recipe
from physics_r1.runs.checkpoints import Checkpoints
from physics_r1.runs.evals import eval_name

_WITHOUT_INTERNET = (
    "Leave it out of the job, and run `physics-r1 eval` with it on the login node: what has been sampled is kept."
)


def eval_job(options: Options) -> CommandJob:
    training = _training_job(options)
    check = partial(_check_eval, options, training)
    return CommandJob(options.out.absolute(), "--out", check, needs=[training] if training else [])


@dataclass(frozen=True)
class StudyEvals:
    """What `submit` was told with `--eval`."""

    options: Options
    """Its model and its folder are stand-ins."""
    flags: Sequence[str]
    """The options of `eval`, as words."""
    with_base: bool

    @property
    def checkpoints(self) -> list[str]:
        choices = [choice.strip().lower() for choice in (self.options.checkpoint or "last").split(",")]
        for choice in choices:
            if not (choice in ("last", "best", "all") or (choice.isascii() and choice.isdecimal())):
                raise InputError(
                    f"--checkpoint cannot be '{choice}'. Give last, best, all or steps, such as all,best. "
                    "The base model is evaluated in any case."
                )
        return list(dict.fromkeys(str(int(choice)) if choice.isdecimal() else choice for choice in choices))

    def of_run(self, run: Recipe) -> Options:
        """A run that goes on later gets new folders, as they are named by their step."""
        choices = list(dict.fromkeys(str(run.steps) if each == "last" else each for each in self.checkpoints))
        options = self._of(run, run.output_dir, Path(run.output_dir) / "evals", [])
        if len(choices) == len(options.benchmarks) == 1 and choices != ["all"]:
            best = choices == ["best"]
            name = eval_name(options.benchmark, run.steps if best else int(choices[0]), best)
            options = replace(options, out=options.out / name)
        return replace(options, checkpoint=",".join(choices))

    def of_base(self, run: Recipe, model: str, folder: Path) -> Options:
        """The weights that the run starts from, asked as it asks them. The job will find them as `model`."""
        own = plain_recipe(schema.Model(name=run.model.name))
        with suppress(InputError):  # The run's checks report that.
            own = find_model(run.model.weights).recipe
        keys = {"model": {"revision", "dtype"}, "prompt": schema.Prompt.model_fields.keys() - {"max_tokens"}}
        unset, wanted = (recipe.model_dump(mode="json", include=keys) for recipe in (own, run))
        overrides = [
            f"{section}.{key}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for section in wanted
            for key, value in wanted[section].items()
            if value != unset[section][key]
        ]
        out = folder if self.options.further else folder / eval_name(self.options.benchmark)
        return self._of(run, model, out, overrides)

    def arguments(self, options: Options) -> list[str]:
        model = ["--model", str(options.model), *(["--checkpoint", options.checkpoint] if options.checkpoint else [])]
        return ["eval", *options.benchmarks, *model, "--out", str(options.out), *self.flags, *options.overrides]

    def check(self, runs: Sequence[Recipe], coming: set[str], cluster: Cluster, fetch: bool) -> Iterator[Finding]:
        """The benchmarks that are `coming` will be written by the pool's job."""
        names = [name for name in self.options.benchmarks if name not in coming]
        if self.options.data:
            yield Finding("warning", "leaks", f"With --data, the pool is not checked for problems of {names[0]}.")
        else:
            yield from check_benchmarks(names, cluster, fetch)
        for judge in self.options.judge:
            yield from attempt("model", check_named_model(judge, None, cluster, fetch, _WITHOUT_INTERNET))
        yield from attempt("eval", _check_overrides(self.options))
        for run in runs:
            yield from self._check_checkpoints(run)

    def _of(self, run: Recipe, model: str, out: Path, overrides: list[str]) -> Options:
        # A model that needed several GPUs for an engine in training needs them here too.
        engine = [f"sampler.tensor_parallel={size}"] if (size := run.sampler.tensor_parallel) > 1 else []
        overrides = [*overrides, *engine, *self.options.overrides]
        return replace(self.options, model=model, out=out, checkpoint=None, overrides=overrides)

    def _check_checkpoints(self, run: Recipe) -> Iterator[Finding]:
        every, keep = run.checkpoint.every, run.checkpoint.keep
        saved = [*(range(every, run.steps, every) if every else ()), run.steps]
        advice = f"To keep all {len(saved)}, set checkpoint.keep={run.steps}."
        for choice in self.checkpoints:
            if choice == "best" and not (run.data.validation or run.data.validation_size):
                yield Finding("error", "eval", "A run without validation problems has no best checkpoint.")
            elif choice == "all" and keep < len(saved):
                yield Finding("warning", "eval", f"A run keeps only its last {keep} checkpoints and its best. {advice}")
            elif choice.isdecimal() and not Checkpoints(Path(run.output_dir)).path(int(choice)).is_dir():
                if int(choice) not in saved:
                    text = (
                        f"No checkpoint is saved at step {choice}, with steps={run.steps} and checkpoint.every={every}."
                    )
                    yield Finding("error", "eval", text)
                elif int(choice) not in saved[-keep:]:
                    yield Finding("error", "eval", f"The checkpoint of step {choice} will have been removed. {advice}")


def have_finished(options: Options) -> bool:
    """All the evals of one command."""
    with suppress(InputError):  # A checkpoint is missing, which the job will say.
        return all(EvalFolder(each.out).finished() for each in planned(options))
    return False


def check_folders(options: Options) -> Iterator[Finding]:
    """Whether the evals of one command can begin or go on in their folders. Their model must be there."""
    for each in planned(options):
        folder = EvalFolder(each.out)
        folder.refuse_foreign_files(each.responses)
        if each.data or cached_file(each.benchmark):
            benchmark = load_benchmark(each.benchmark, each.data)
            problems_of(benchmark, open_collection(each, benchmark, folder).description)
    yield from ()


def check_benchmarks(names: Sequence[str], cluster: Cluster, fetch: bool) -> Iterator[Finding]:
    def check(name: str) -> Iterator[Finding]:
        if cached_file(name) or not (named_source(name) or hub_dataset(name)) or (fetch and not cluster.offline):
            yield Finding("ok", "benchmark", f"{name}: {len(load_benchmark(name).problems):,} problems.")
        else:
            advice = f"Run `physics-r1 prefetch RECIPE --eval {name}` where there is internet, with the same HF_HOME."
            yield not_cached("benchmark", name, cluster.offline, advice)

    for name in names:
        yield from attempt("benchmark", check(name))
    if len(set(map(eval_name, names))) < len(names):
        yield Finding("error", "benchmark", "Two benchmarks have one name, and would share a folder. Rename one.")


def check_named_model(
    name: str, checkpoint: str | None, cluster: Cluster, fetch: bool, without_internet: str
) -> Iterator[Finding]:
    """A model as `--model` names it. `without_internet` is what to do about one that the nodes cannot reach."""
    if not (endpoint := parse_endpoint(name)):
        yield from check_model(find_model(name, checkpoint).recipe.model, cluster.offline, fetch)
    elif cluster.offline and endpoint.is_public:
        raise InputError(f"{endpoint} cannot be reached from nodes without internet. {without_internet}")
    else:
        endpoint.key()


def _check_eval(options: Options, training: str | None, cluster: Cluster, fetch: bool) -> Iterator[Finding]:
    def check_models() -> Iterator[Finding]:
        for choice in dict.fromkeys(each.checkpoint for each in planned(options)):
            yield from check_named_model(str(options.model), choice, cluster, fetch, _WITHOUT_INTERNET)

    if not options.data:
        yield from check_benchmarks(options.benchmarks, cluster, fetch)
    if training:
        yield Finding("ok", "model", f"{options.model} is trained by job {training}, for which the eval waits.")
    elif options.model:
        yield from attempt("model", check_models())
    for judge in options.judge:
        yield from attempt("model", check_named_model(judge, None, cluster, fetch, _WITHOUT_INTERNET))
    yield from attempt("folder", _check_overrides(options) if training else check_folders(options))


def _check_overrides(options: Options) -> Iterator[Finding]:
    """All that can be checked before the model is there."""
    EvalFolder(options.out).refuse_foreign_files()
    overridden(plain_recipe(schema.Model(name=str(options.model))), options.overrides)
    yield from ()


def _training_job(options: Options) -> str | None:
    """Checkpoints that are there already need no waiting for."""
    if not options.model or parse_endpoint(options.model):
        return None
    run = Path(options.model).expanduser()

    def is_there(choice: str) -> bool:
        saved = choice.isdecimal() and Checkpoints(run).path(int(choice)).is_dir()
        return saved or (choice == "base" and (run / "run.json").exists())

    if all(is_there(choice.strip()) for choice in (options.checkpoint or "last").split(",")):
        return None
    receipt = Queue().live(run / "job")
    return receipt.id if receipt else None
