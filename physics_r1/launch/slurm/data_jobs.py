"""Checks and queues `curriculum` and `pool`, and fetches what a pool needs."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from data_gen.errors import InputError
from data_gen.files import file_hash
from data_gen.llm import parse_endpoint
from data_gen.problem import read_problems
from data_gen.sources.formats import find_format
from data_gen.sources.source import fetch_copy
from data_gen.tables.rows import hub_dataset
from physics_r1.config import Recipe
from physics_r1.config.cluster import Cluster
from physics_r1.config.pool import PoolRecipe
from physics_r1.hub.datasets import fetch_dataset
from physics_r1.hub.models import embedder_is_cached, fetch_embedder
from physics_r1.launch.checks.findings import Finding, attempt
from physics_r1.launch.checks.packages import check_packages
from physics_r1.launch.checks.sources import check_model, not_cached, prefetch_each, prefetch_model
from physics_r1.launch.slurm.evals import check_benchmarks, check_named_model
from physics_r1.launch.slurm.submission import CommandJob
from physics_r1.pool.auditing import name_and_copy
from physics_r1.pool.building import check_files
from physics_r1.pool.curriculum.filtering import STORE, Job
from physics_r1.pool.curriculum.settings import Settings
from physics_r1.pool.plan import STAGES, Plan
from physics_r1.pool.sources import local_copy
from physics_r1.pool.stages import Unfinished
from physics_r1.problems.benchmarks import cached_file, fetch_benchmark, load_benchmark
from physics_r1.rollouts.model_spec import find_model
from physics_r1.runs.evals import eval_name


def curriculum_job(job: Job) -> CommandJob:
    def check(cluster: Cluster, fetch: bool) -> Iterator[Finding]:
        yield from attempt("model", _check_sampling(job.settings, cluster, fetch))
        dataset = hub_dataset(job.pool)
        if file := job.file or (dataset and fetch and fetch_dataset(dataset)):
            yield Finding("ok", "data", f"{job.pool}: {len(read_problems(file)):,} problems.")
        else:
            advice = f"Run `physics-r1 prefetch RECIPE data.train={job.pool}` where there is internet."
            yield not_cached("data", job.pool, cluster.offline, advice)

    return CommandJob(
        job.out.absolute().parent / STORE, "folder for --out", lambda *given: attempt("data", check(*given))
    )


def pool_job(recipe: PoolRecipe, until: str | None) -> CommandJob:
    plan = Plan(recipe)
    stores = [plan.store] * bool(recipe.curriculum.store)
    return CommandJob(
        plan.folder, "output_dir", lambda *given: attempt("data", _check_pool(plan, until, *given)), stores
    )


def check_study_pool(recipe: PoolRecipe, runs: Sequence[Recipe], cluster: Cluster, fetch: bool) -> Iterator[Finding]:
    """The runs' own check for leaks has to wait for the pool, and would then stop them all."""
    yield from pool_job(recipe, None).check(cluster, fetch)
    audited = {eval_name(name_and_copy(entry)[0]) for entry in recipe.audit.against}
    for name in dict.fromkeys(name for run in runs for name in run.data.benchmarks):
        if eval_name(name) not in audited:
            text = f"The pool is not audited against {name}, and the runs will not start if it holds such a problem."
            yield Finding("warning", "leaks", f"{text} Add it to audit.against in the pool's recipe.")


def is_built(recipe: PoolRecipe) -> bool:
    """Whether `pool` would leave the pool as it is. It uses no network."""
    with suppress(Unfinished, InputError, OSError, ValueError, KeyError, TypeError):  # The checks name what is wrong.
        plan = Plan(recipe)
        manifest = json.loads((plan.folder / "manifest.json").read_bytes())
        sources = [local_copy(name, each) for name, each in recipe.sources.items() if each.path]
        benchmarks = [copy or cached_file(name) for name, copy in map(name_and_copy, recipe.audit.against)]
        whole = all(file_hash(plan.folder / name) == file["sha256"] for name, file in manifest["files"].items())
        if whole and all([*sources, *benchmarks]) and manifest["recipe"]["split"] == recipe.split.model_dump():
            return [done.sha256 for done in plan.run(read_only=True)] == [each["sha256"] for each in manifest["stages"]]
    return False


def prefetch_pool(recipe: PoolRecipe) -> Iterator[Finding]:
    plan = Plan(recipe)
    for each in recipe.sources.values():
        if each.path and hub_dataset(each.path):
            yield from prefetch_each("data", [each.path], partial(_fetch_source, each.format))
    benchmarks = [name for name, copy in map(name_and_copy, recipe.audit.against) if not copy]
    yield from prefetch_each("benchmark", benchmarks, fetch_benchmark)
    yield from prefetch_each("embedder", _embedders(plan), fetch_embedder)
    if recipe.gradable.reader and not parse_endpoint(recipe.gradable.reader):
        yield from attempt("model", prefetch_model(find_model(recipe.gradable.reader).recipe.model))
    if plan.curriculum:
        yield from attempt("model", prefetch_model(plan.curriculum.spec.recipe.model))


def _check_pool(plan: Plan, until: str | None, cluster: Cluster, fetch: bool) -> Iterator[Finding]:
    """A stage that has finished needs neither its model nor its judge any more."""
    recipe, wanted = plan.recipe, STAGES[: STAGES.index(until or STAGES[-1]) + 1]
    check_files(plan)
    lacking = []
    for name, source in recipe.sources.items():
        if source.path and not local_copy(name, source):
            if fetch:
                _fetch_source(source.format, source.path)
            else:
                lacking.append("import")
                yield not_cached("data", source.path, cluster.offline)
    for name, copy in map(name_and_copy, recipe.audit.against if "audit" in wanted else ()):
        if copy:
            yield Finding("ok", "benchmark", f"{name}: {len(load_benchmark(name, copy).problems):,} problems.")
        else:
            yield from check_benchmarks([name], cluster, fetch)
            lacking += [] if cached_file(name) else ["audit"]
    pending = _pending(plan, wanted, lacking[0] if lacking else None)
    yield Finding("ok", "stages", f"To run: {', '.join(pending) or 'none. The job only writes the pool'}.")
    if "gradable" in pending and recipe.gradable.reader:
        yield from _check_helper(recipe.gradable.reader, "gradable", cluster, fetch)
    if "audit" in pending:
        for name in _embedders(plan):
            if not embedder_is_cached(name):
                yield not_cached("embedder", name, cluster.offline)
        if recipe.audit.judge:
            yield from _check_helper(recipe.audit.judge, "audit", cluster, fetch)
    if "curriculum" in pending and plan.curriculum:
        yield from attempt("model", _check_sampling(plan.curriculum, cluster, fetch))


def _pending(plan: Plan, wanted: Sequence[str], lacks_input: str | None) -> list[str]:
    """The first stage that is not finished, and those after it. One that lacks an input is not even looked up."""
    first = lacks_input
    try:
        if lacks_input != STAGES[0]:
            list(plan.run(STAGES[STAGES.index(lacks_input) - 1] if lacks_input else wanted[-1], read_only=True))
    except Unfinished as stage:
        first = str(stage)
    return [name for name in wanted[wanted.index(first) :] if plan.has(name)] if first else []


def _fetch_source(format_name: str, location: str) -> Path:
    return fetch_copy(find_format(format_name).source, location)


def _embedders(plan: Plan) -> Sequence[str]:
    return plan.audit.models if plan.has("audit") else ()


def _check_helper(name: str, stage: str, cluster: Cluster, fetch: bool) -> Iterator[Finding]:
    instead = (
        f"First run the same `physics-r1 pool` with --until {stage} on the login node: the job then finds that stage "
        "finished."
    )
    return attempt("model", check_named_model(name, None, cluster, fetch, instead))


def _check_sampling(settings: Settings, cluster: Cluster, fetch: bool) -> Iterator[Finding]:
    recipe, gpus = settings.spec.recipe, cluster.gpus_per_node
    yield from check_packages([recipe], bool(gpus))
    yield from check_model(recipe.model, cluster.offline, fetch)
    processes = recipe.distributed.processes or gpus
    if gpus and (processes > gpus or processes % recipe.sampler.tensor_parallel):
        raise InputError(
            f"{processes} processes with sampler.tensor_parallel={recipe.sampler.tensor_parallel} do not fit a node "
            f"of {gpus} GPUs. Change that or distributed.processes."
        )
