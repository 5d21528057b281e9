"""Builds one rank's parts in the order that finds mistakes soonest, and runs the loop."""

from contextlib import ExitStack
from dataclasses import asdict
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

import torch
import transformers

from data_gen.errors import InputError
from data_gen.files import locked
from physics_r1.config import Recipe
from physics_r1.model.architecture import architecture_of
from physics_r1.model.loading import load_prompt_builder, model_commit
from physics_r1.model.prompts import PromptBuilder
from physics_r1.rollouts.driver import Driver
from physics_r1.rollouts.grader import check_judge, open_grader
from physics_r1.runs.checkpoints import Checkpoints
from physics_r1.runs.continuing import as_begun, check_folder
from physics_r1.runs.folder import read_run, record_start
from physics_r1.runs.provenance import input_hashes
from physics_r1.runs.records import Records, fresh_file
from physics_r1.runs.source import keep_source
from physics_r1.runtime.channel import Channel
from physics_r1.runtime.ranks import Ranks
from physics_r1.runtime.seeds import derive_seed
from physics_r1.runtime.signals import StopRequest
from physics_r1.sampling.choose import engine_sampler, sampler_kind
from physics_r1.sampling.protocol import Sampler
from physics_r1.sampling.transformers.sampler import TransformersSampler
from physics_r1.training.collecting.collector import Collector
from physics_r1.training.collecting.group_sampler import GroupSampler
from physics_r1.training.footprint import parks_trainer
from physics_r1.training.fresh import fresh_summary, open_fresh
from physics_r1.training.held_out_sets import HeldOutSets
from physics_r1.training.learner import Learner
from physics_r1.training.levels import Fresh
from physics_r1.training.loop import Loop
from physics_r1.training.monitoring.costs import Costs
from physics_r1.training.monitoring.diagnoses import memory_errors
from physics_r1.training.monitoring.metrics import Stopwatch
from physics_r1.training.monitoring.reporter import Reporter
from physics_r1.training.objective.check import check_objective
from physics_r1.training.paths import routing_note
from physics_r1.training.policy.parking import TakingTurns
from physics_r1.training.policy.policy import Policy
from physics_r1.training.problems import Pools, load_pool, reward_coverage
from physics_r1.training.resume import RunState, find_run_state
from physics_r1.training.saving import Saver
from physics_r1.training.validation import Validation


def run_rank(recipe: Recipe, ranks: Ranks, stop: StopRequest) -> dict[str, Any]:
    """Train to the recipe's last step, from wherever `output_dir` stands, and return the summary."""
    transformers.utils.logging.disable_progress_bar()
    stopwatch = Stopwatch()
    with memory_errors(recipe, stopwatch), ExitStack() as closing:
        return _run(recipe, ranks, stop, stopwatch, closing)


def _run(recipe: Recipe, ranks: Ranks, stop: StopRequest, stopwatch: Stopwatch, closing: ExitStack) -> dict[str, Any]:
    recipe, notes = ranks.once(lambda: as_begun(recipe))
    folder, reporter = Path(recipe.output_dir), Reporter(recipe, ranks)
    closing.callback(reporter.close)
    hashes = ranks.once(lambda: input_hashes(recipe))
    ranks.once(lambda: check_folder(recipe, hashes))
    for note in notes:
        reporter.say(note)
    if (summary := ranks.once(Records(folder).read_summary)) and summary["steps"] == recipe.steps:
        reporter.say(
            f"{folder} has finished its {recipe.steps} steps. Raise steps to go on, or choose another output_dir."
        )
        return summary
    kind = ranks.here(lambda: sampler_kind(recipe.sampler))
    ranks.here(lambda: _check_packages(recipe))
    ranks.here(lambda: check_objective(recipe.algorithm, recipe.rollout.group_size))
    pinned = ranks.once(lambda: _pinned(recipe))
    builder = ranks.here(lambda: load_prompt_builder(pinned.model, recipe.prompt))
    ranks.once(lambda: check_judge(recipe.reward, recipe.grading))
    grader = closing.enter_context(open_grader(recipe.reward, recipe.grading, folder))
    pools = load_pool(recipe, builder, grader, ranks)
    reporter.say(pools.summary())
    reporter.say(ranks.once(lambda: reward_coverage(recipe.reward, pools.train)))
    ranks.check_stop(stop)

    ranks.here(lambda: closing.enter_context(locked(folder, "output_dir")) if ranks.first else None)
    # Checked again under the lock, as another job may have begun since.
    for note in ranks.once(lambda: check_folder(recipe, hashes)):
        reporter.say(note)
    checkpoints = Checkpoints(folder)
    run_state, checkpoint = find_run_state(checkpoints, recipe, ranks, reporter.say)
    fresh = ranks.here(lambda: _fresh(recipe, builder, pools, run_state, closing) if ranks.first else None)
    if fresh:
        reporter.say(fresh_summary(recipe))
    ranks.once(lambda: keep_source(recipe))
    policy = Policy(pinned, builder, ranks, checkpoint)
    costs = Costs(recipe, ranks, policy)
    stopwatch.watch = costs.watching_memory
    sampler = _sampler(kind, pinned, builder, ranks, policy, run_state.step, stop)
    driver = Driver(sampler, builder, Channel(ranks, recipe.distributed.timeout_minutes), stop)
    closing.callback(driver.close)
    driver.on_tick = costs.tracer.tick
    group_sampler = GroupSampler(driver, policy, grader, stopwatch)
    place = f"{ranks.count} x {torch.cuda.get_device_name() if ranks.device.type == 'cuda' else 'CPU'}"
    reporter.say(f"Training {recipe.model.name} on {place} in {str(policy.dtype)[6:]}. Sampler: {sampler.name}.")
    reporter.say(policy.path)
    if routing := routing_note(architecture_of(policy.model.config.to_dict()), kind):
        reporter.say(routing)
    if checkpoint:
        reporter.say(f"Resuming from {checkpoint}.")

    facts = {"step": run_state.step, "hardware": place, "sampler": sampler.name, "dropped": len(pools.dropped)}
    facts["update"] = "tuned" if policy.tuned else "plain"
    run_id = ranks.once(lambda: record_start(recipe, hashes, pinned.model.revision, pools.validation.ids, **facts))
    if pools.dropped:
        ranks.once(lambda: Records(folder).write("dropped", map(asdict, pools.dropped)))
    validation = ranks.here(lambda: Validation(pinned, HeldOutSets(pools, builder), group_sampler))
    for note in ranks.once(validation.prepare):
        reporter.say(note)
    reporter.begin(run_state.step, run_id, builder)
    collector = Collector(recipe, pools.train, group_sampler, fresh)
    learner = Learner(recipe, policy, pools.train, ranks, lambda: ranks.check_stop(stop), costs.tracer)
    channel, parks = Channel(ranks, recipe.distributed.timeout_minutes), isinstance(sampler, TakingTurns)
    saved = run_state.step if checkpoint else None
    saver = closing.enter_context(Saver(checkpoints, policy, ranks, channel, parks, saved, reporter.saved))
    parts = pools, policy, group_sampler, collector, learner, validation, saver, reporter, stopwatch, costs
    summary = Loop(recipe, ranks, *parts, run_state).run()
    if None not in (summary["accuracy_before"], summary["accuracy_after"]):
        reporter.say(
            f"Held-out accuracy went from {summary['accuracy_before']:.1%} to {summary['accuracy_after']:.1%}."
        )
    reporter.say(f"Finished {summary['steps']} steps. The run is in {folder}.")
    return summary


def _fresh(recipe: Recipe, builder: PromptBuilder, pools: Pools, state: RunState, closing: ExitStack) -> Fresh | None:
    """It starts before the model loads, so that the first batch's problems are there in time."""
    if not recipe.fresh.families:
        return None
    figures = fresh_file(Path(recipe.output_dir)).with_name("images")
    validation = chain(pools.validation.problems.values(), *pools.validation_sets.values())
    return closing.enter_context(open_fresh(recipe, builder, validation, figures, state.stream.levels))


def _check_packages(recipe: Recipe) -> None:
    needed = {tracker: f"trackers has {tracker}" for tracker in map(str, recipe.trackers)}
    if recipe.distributed.zero:
        needed["deepspeed"] = f"distributed.zero is {recipe.distributed.zero}"
    for package, why in needed.items():
        if find_spec(package) is None:
            raise InputError(f"{why}, but {package} is not installed. Install the extra: `pip install '.[{package}]'`.")


def _pinned(recipe: Recipe) -> Recipe:
    """The recipe with its model at one commit: the one that the run began with, even if the hub has moved on."""
    folder = Path(recipe.output_dir)
    run = read_run(folder)
    commit = run["model_commit"] if run and Checkpoints(folder).steps() else model_commit(recipe.model)
    return recipe.with_keys("model", revision=commit)


def _sampler(
    kind: str, recipe: Recipe, builder: PromptBuilder, ranks: Ranks, policy: Policy, step: int, stop: StopRequest
) -> Sampler:
    parked = parks_trainer(recipe.distributed, kind, on_gpu=ranks.device.type == "cuda")

    def make() -> Sampler:
        if kind != "transformers":
            seed = derive_seed(recipe.seed, "engine", step)
            growth = 0 if parked or step else policy.moment_bytes()
            return engine_sampler(kind, recipe, builder, ranks, seed, lambda: ranks.check_stop(stop), growth)
        batch_size = recipe.sampler.batch_size
        # Ranks decode for different lengths of time, so they cannot gather ZeRO-3's shards for each token.
        if parked or recipe.distributed.zero == 3:
            return TransformersSampler(policy.unsharded_copy(), builder, policy.dtype, batch_size, is_copy=True)
        return TransformersSampler(policy.model, builder, policy.dtype, batch_size, vision=policy.vision)

    return TakingTurns(make, policy.park, policy.unpark) if parked else make()
