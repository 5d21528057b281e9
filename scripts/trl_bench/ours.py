"""Our side."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np

from physics_r1.config import Recipe
from physics_r1.model.loading import load_prompt_builder
from physics_r1.runtime.ranks import Ranks
from physics_r1.runtime.signals import StopRequest
from physics_r1.sampling.blocking import sample
from physics_r1.sampling.choose import sampler_kind
from physics_r1.sampling.protocol import Output, Request
from physics_r1.sampling.transformers.sampler import TransformersSampler
from physics_r1.sampling.vllm.colocated import ColocatedSampler
from physics_r1.training.assemble import run_rank
from physics_r1.training.groups import Group, Rollout
from physics_r1.training.learner import Learner
from physics_r1.training.loop import Loop
from physics_r1.training.policy.policy import Policy
from physics_r1.training.problems import Pool
from rewards import Score, Status, Verdict
from trl_bench.step import Step
from trl_bench.work import GROUP, Result, Work, clock, peak_bytes, warm_ups


def measure(work: Work) -> Result:
    recipe, case = work.recipe, work.case
    builder, ranks = load_prompt_builder(recipe.model, recipe.prompt), Ranks(recipe)
    policy, responses = Policy(recipe, builder, ranks), work.responses(builder)
    for _ in range(warm_ups() + 1):
        pool = Pool(work.problems, builder)  # A new one, so that no figure's features are left from the warm-up.
        groups = [
            Group(name, len(pool.prompt(name).ids), 0, [_rollout(ids, index % 2) for index, ids in enumerate(rows)])
            for name, rows in zip(pool.ids, responses, strict=False)
        ]
        start = clock()
        learned = Learner(recipe, policy, pool, ranks, lambda: None).learn(groups, 0, 1e-6, lambda gaps: None)
        update_seconds = clock() - start
    assert learned["grad_norm"], "the update had no gradient"
    peak, start = peak_bytes(), clock()
    requests = [
        Request(builder.build(problem), GROUP, case.sampled_tokens, recipe.rollout.temperature, seed * GROUP)
        for seed, problem in enumerate(work.problems[: case.sampled_groups])
    ]
    sampler = TransformersSampler(policy.model, builder, policy.dtype, recipe.sampler.batch_size)
    sampled = [completion for group in sample(sampler, requests) for completion in group]
    return Result(
        update_seconds,
        sum(len(ids) for rows in responses for ids in rows),
        peak,
        clock() - start,
        sum(len(completion.ids) for completion in sampled),
        sorted(pool.prompt(group.problem_id).ids for group in groups),
    )


def whole_step(step: Step) -> dict[str, Any]:
    """The metrics of a run's second step. The run is the real one, less its checkpoints."""
    recipe = step.recipe()
    kind = ColocatedSampler if sampler_kind(recipe.sampler) == "vllm" else TransformersSampler
    add, advance, lengths = kind.add, kind.advance, iter([*step.lengths(warm_up=True), *step.lengths()])
    size = recipe.rollout.group_size

    def add_singly(sampler: Any, key: int, request: Request, engine: int) -> None:
        with patch.object(sampler._builder, "stop_ids", []):
            for number in range(request.count):
                single = replace(request, count=1, max_tokens=next(lengths), seed=request.seed + number)
                add(sampler, key * size + number, single, engine)

    def advance_to_the_lengths(sampler: Any, enough: Callable[[], bool]) -> list[Output]:
        with patch.object(sampler._builder, "stop_ids", []):
            outputs = advance(sampler, enough)
        return [Output(*divmod(key, size), replace(completion, truncated=False)) for key, _, completion in outputs]

    with patch.multiple(kind, add=add_singly, advance=advance_to_the_lengths):
        train_until(recipe, lambda model, done: done == recipe.steps)
    return json.loads(Path(recipe.output_dir, "metrics.jsonl").read_text().splitlines()[-1])


def train_until(recipe: Recipe, done: Callable[[Any, int], bool]) -> None:
    """A whole run, in which `done(model, step)` is asked after each step in place of validation and checkpoints."""

    def ask(loop: Loop) -> None:
        if loop.run_state.step and done(loop.policy.model, loop.run_state.step):
            raise _Done

    with patch.object(Loop, "_validate_and_save", ask), suppress(_Done):
        run_rank(recipe, Ranks(recipe), StopRequest())


class _Done(Exception):
    pass


def _rollout(ids: list[int], reward: float) -> Rollout:
    score = Score(reward, Verdict(Status.CORRECT if reward else Status.WRONG, ""), {})
    tokens = np.array(ids, np.int32)
    return Rollout(tokens, np.full(len(ids), -20, np.float32), False, score, np.zeros_like(tokens))
