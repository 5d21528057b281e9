"""The checks that need no torch, which `submit` and `doctor` share: settings, sizes, records and leaks."""

import math
import os
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from data_gen.errors import InputError
from data_gen.problem import Problem, read_problems
from data_gen.usable import in_words, unusable
from physics_r1.config import Recipe, schema
from physics_r1.launch.checks.findings import Finding, attempt
from physics_r1.launch.checks.memory import check_memory
from physics_r1.launch.checks.output_folder import check_disk, is_finished
from physics_r1.launch.checks.packages import check_packages
from physics_r1.launch.checks.sources import architecture, check_sources, has_data
from physics_r1.launch.layout import Layout
from physics_r1.model.architecture import Architecture
from physics_r1.problems.benchmarks import cached_file
from physics_r1.runs.folder import dropped_at_start
from physics_r1.runtime.errors import reward_errors
from physics_r1.sampling.vllm.engine_options import engine_options
from rewards import RewardConfigError
from rewards.config import read_config

_BLIND = "it has a figure, and this model reads only text. Use a vision-language model"
_GOLDS_PER_WORKER = 2000
_MOST_WORKERS = 4  # A login node is shared.


def check_settings(
    runs: Sequence[Recipe], layout: Layout, offline: bool, coming: Container[str] = ()
) -> Iterator[Finding]:
    """For pinned recipes. They read no data and write nothing."""
    yield from check_packages(runs, layout.on_gpu)
    for reward in dict.fromkeys(recipe.reward for recipe in runs):
        yield from attempt("reward", check_reward(reward))
    for recipe in {repr(recipe.algorithm): recipe for recipe in runs}.values():
        yield from attempt("algorithm", check_own_functions(recipe))
    sized = [(recipe, architecture(recipe.model)) for recipe in runs]
    for recipe, model in sized:
        yield from attempt("data", check_sources(recipe, offline, coming))
        yield from check_batch(recipe, layout)
        if recipe.sampler.resolved_kind(layout.on_gpu) != "transformers":
            yield from attempt("sampler", check_engine(recipe, layout, model))
        if layout.on_gpu and model:
            yield from check_memory(recipe, model, layout)
        elif layout.on_gpu:
            yield Finding(
                "warning", "memory", "No estimate: the model's config.json is not here, or is of a new shape."
            )
    yield from attempt("disk", check_disk(sized, layout.on_gpu))


def check_reward(reward: str) -> Iterator[Finding]:
    """Its file, its functions and their parameters, and its judge's key."""
    with reward_errors():
        config = read_config(reward)
        if config.has_function:
            from rewards import load_reward  # It loads the grader, and a dry run is to be quick.

            load_reward(reward)
    if config.judge:
        from data_gen.llm import ChatClient

        try:
            ChatClient(config.judge).endpoint.key()
        except InputError as error:
            yield Finding("warning", "reward", f"{error} The run cannot ask its judge without it.")


def check_own_functions(recipe: Recipe) -> Iterator[Finding]:
    if (own := recipe.algorithm.own_functions) or recipe.algorithm.parameters:
        from physics_r1.training.objective.check import check_objective  # It loads torch, as a user's loss does.

        check_objective(recipe.algorithm, recipe.rollout.group_size)
        yield Finding("ok", "algorithm", f"Your own {' and '.join(own)} worked on made-up numbers.")


def check_batch(recipe: Recipe, layout: Layout) -> Iterator[Finding]:
    prompts, ranks = recipe.rollout.prompts, layout.ranks
    per_update = prompts // recipe.optimizer.updates * recipe.rollout.group_size
    if prompts % ranks or per_update < ranks:
        multiple = math.lcm(ranks, recipe.optimizer.updates)
        while multiple // recipe.optimizer.updates * recipe.rollout.group_size < ranks:
            multiple *= 2
        yield Finding(
            "warning",
            "batch",
            f"{prompts} groups, and updates of {per_update} rollouts, do not spread evenly over {ranks} ranks, so some "
            f"would wait. Set rollout.prompts={math.ceil(prompts / multiple) * multiple}.",
        )
    else:
        text = f"{prompts // ranks} groups on each rank (of {ranks}), and updates of {per_update} rollouts."
        yield Finding("ok", "batch", text)


def check_engine(recipe: Recipe, layout: Layout, model: Architecture | None) -> Iterator[Finding]:
    """For a run that samples with vLLM."""
    limit = engine_options(recipe)["max_model_len"]
    size = recipe.sampler.tensor_parallel
    if recipe.sampler.resolved_kind(layout.on_gpu) == "vllm" and layout.ranks_per_node % size:
        text = f"sampler.tensor_parallel ({size}) must divide the {layout.ranks_per_node} ranks of a node."
        yield Finding("error", "sampler", text)
    if model and (model.heads % size or (model.kv_heads % size and size % model.kv_heads)):
        text = f"The model's {model.heads} heads and {model.kv_heads} key heads do not split over {size} GPUs."
        yield Finding("error", "sampler", f"{text} Change sampler.tensor_parallel.")
    if model and model.context and limit == recipe.sequence_limit > model.context:
        text = f"prompt.max_tokens and rollout.max_tokens add up to {limit:,}, and the model reads {model.context:,}."
        yield Finding("error", "sampler", f"{text} Lower one.")


def check_records(runs: Sequence[Recipe]) -> Iterator[Finding]:
    """Their golds and figures. Each file is read once for each reward, however many runs share it."""
    cases = [
        (source, run.reward, run.data.unusable, run.grading.timeout_seconds, _blind(run.model))
        for run in runs
        for source in run.data.sources.values()
        if has_data(run.data) and not _continues(run, source)
    ]
    for case in dict.fromkeys(cases):
        yield from attempt("data", _check_file(*case))


def check_held_out(runs: Sequence[Recipe]) -> Iterator[Finding]:
    """The check for leaks that each job makes before its first step, for pinned recipes. It needs no model."""
    cases: dict[str, Recipe] = {}
    for run in runs:
        if has_data(run.data) and (run.data.benchmarks or run.data.validation or run.data.validation_sets):
            # The seeds of a sweep share one check. A run that has begun may have been let in by other rules.
            begun = Path(run.output_dir, "run.json").exists() and run.output_dir
            cases.setdefault(repr((run.data, run.prompt.examples, run.model.weights, begun)), run)
    for run in cases.values():
        yield from attempt("leaks", _check_leaks(run))


def _continues(recipe: Recipe, source: str) -> bool:
    """A run keeps the problems that it began with. A folder that cannot be read is another check's to report."""
    with suppress(InputError):
        return dropped_at_start(recipe, source) is not None
    return False


def _blind(settings: schema.Model) -> bool:
    model = architecture(settings)
    return model is not None and not model.vision_parameters


def _check_file(source: str, reward: str, policy: str, timeout: float, blind: bool) -> Iterator[Finding]:
    from rewards import GradingPool  # It loads the grader, and a dry run is to be quick.

    problems = read_problems(source)
    workers = min(_MOST_WORKERS, 1 + len(problems) // _GOLDS_PER_WORKER)
    try:
        with GradingPool(reward, workers, timeout) as grader:
            found = {name: fault.cause for name, fault in unusable(problems, grader).items()}
    except RewardConfigError as error:
        yield Finding("error", "reward", str(error))
        return
    if blind:
        found = {each.id: _BLIND for each in problems if each.images} | found
    faults = {problem.id: found[problem.id] for problem in problems if problem.id in found}
    if not faults:
        figures = sum(len(problem.images) for problem in problems)
        yield Finding("ok", "data", f"{source}: {len(problems):,} problems with gradable golds, {figures:,} figures.")
        return
    said = in_words(source, faults, len(problems))
    if len(faults) == len(problems):
        yield Finding("error", "data", said)
    elif policy == "drop":
        yield Finding("warning", "data", f"{said}\nThe run leaves them out.")
    else:
        yield Finding("error", "data", f"{said}\nMend them, or set data.unusable=drop to leave them out.")


def _check_leaks(run: Recipe) -> Iterator[Finding]:
    from physics_r1.runs.held_out import refuse_leaks  # Slow to import, and a dry run is to be quick.

    def problems(source: str | None) -> list[Problem]:
        return [each for each in (read_problems(source) if source else ()) if all(map(os.path.isfile, each.images))]

    if is_finished(run):
        return  # Nothing is trained, and an eval reports what its pool held.
    cached = list(filter(cached_file, run.data.benchmarks))  # `check_sources` reports the others.
    run = run.with_keys("data", benchmarks=cached)
    named = {name: problems(source) for name, source in run.data.validation_sets.items()}
    warnings = refuse_leaks(run, problems(run.data.train), problems(run.data.validation), named)
    for warning in warnings:
        yield Finding("warning", "leaks", warning.removeprefix("Warning: "))
    if cached and not warnings:
        yield Finding("ok", "leaks", f"{run.data.train} has no problem of {', '.join(cached)}.")
