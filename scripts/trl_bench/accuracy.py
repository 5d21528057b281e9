"""The time from a process's start to a held-out accuracy on the quickstart task."""

import time
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from data_gen.problem import read_problems
from physics_r1.config import Recipe
from physics_r1.model.loading import compute_dtype, load_prompt_builder
from physics_r1.runs.held_out import split
from physics_r1.sampling.blocking import sample
from physics_r1.sampling.protocol import Request
from physics_r1.sampling.transformers.sampler import TransformersSampler
from rewards import load_reward

TARGET = 0.62  # The base model's 41.7% and 20 points.
_EVERY = 2  # Steps.


@dataclass
class Race:
    seconds: float = 0.0
    """Less the evaluations, which are the same code for both trainers."""
    steps: int = 0
    accuracy: float = 0.0

    @property
    def reached(self) -> bool:
        return self.accuracy >= TARGET


def race(side: str, recipe: Recipe, start: float, limit: float) -> Race:
    """Train until the target, or until the first step that ends after `limit` seconds."""
    result = Race()

    def done(model: Any, step: int) -> bool:
        nonlocal start
        now = time.time()
        if step % _EVERY and now - start <= limit:
            return False
        result.seconds, result.steps, result.accuracy = now - start, step, held_out_accuracy(model, recipe)
        start += time.time() - now
        print(f"{side}, seed {recipe.seed}: {result.accuracy:.1%} at step {step}, {result.seconds:.0f} s", flush=True)
        return result.reached or result.seconds > limit

    import_module(f"trl_bench.{side}").train_until(recipe, done)
    return result


def held_out_accuracy(model: Any, recipe: Recipe) -> float:
    builder, reward = load_prompt_builder(recipe.model, recipe.prompt), load_reward("binary")
    _, problems = split(read_problems(recipe.data.train), recipe.data.validation_size)
    sampler = TransformersSampler(model, builder, compute_dtype(recipe.model, model.device), len(problems))
    requests = [Request(builder.build(problem), 1, recipe.rollout.max_tokens, 0, 0) for problem in problems]
    groups = sample(sampler, requests)
    scores = [
        reward.score(builder.decode(completion.ids.tolist()), problem.record())
        for problem, [completion] in zip(problems, groups, strict=True)
    ]
    return sum(score.verdict.correct for score in scores) / len(problems)
