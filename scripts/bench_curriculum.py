"""Measures how much the curriculum filter raises the share of informative groups in training.

The filter's own counts would say 100%. So the trainer's collector samples every problem afresh, with other seeds.
"""

import argparse
import random
from pathlib import Path
from statistics import fmean

from data_gen.problem import read_problems
from physics_r1.config import load_recipe
from physics_r1.evaluation.statistics import interval
from physics_r1.model.loading import load_prompt_builder
from physics_r1.pool.curriculum.counts import apply_band, count_passes
from physics_r1.pool.curriculum.settings import curriculum_settings
from physics_r1.rollouts.driver import Driver
from physics_r1.rollouts.grader import open_grader
from physics_r1.runtime.channel import Channel
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.transformers.sampler import TransformersSampler
from physics_r1.training.collecting.collector import Collector
from physics_r1.training.collecting.group_sampler import GroupSampler
from physics_r1.training.collecting.stream import Stream
from physics_r1.training.monitoring.metrics import Stopwatch
from physics_r1.training.objective.advantages import is_informative
from physics_r1.training.policy.policy import Policy
from physics_r1.training.problems import Pool

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--recipe", default="quickstart")
parser.add_argument("--problems", type=int, default=120, help="A random part of the recipe's pool.")
parser.add_argument("--store", type=Path, default=Path("runs/bench-curriculum"), help="Keeps the filter's rollouts.")
arguments = parser.parse_args()

one_epoch = [f"rollout.prompts={arguments.problems}", "optimizer.updates=1", "algorithm.filter=none"]
recipe = load_recipe(arguments.recipe, one_epoch)
problems = random.Random(0).sample(read_problems(recipe.data.train), arguments.problems)
settings = curriculum_settings(recipe=arguments.recipe)
kept, dropped = apply_band(count_passes(problems, settings, arguments.store, "--store"), settings.band)

builder, ranks = load_prompt_builder(recipe.model, recipe.prompt), Ranks(recipe)
policy = Policy(recipe, builder, ranks)
sampler = TransformersSampler(policy.model, builder, policy.dtype, recipe.sampler.batch_size)
with open_grader(recipe.reward, recipe.grading) as grader:
    group_sampler = GroupSampler(Driver(sampler, builder, Channel()), policy, grader, Stopwatch())
    groups = Collector(recipe, Pool(problems, builder), group_sampler).collect(Stream(), 0).sampled
informative = {group.problem_id: float(is_informative(group, "correctness")) for group in groups}

parts = {"all problems": list(informative), "kept": [problem.id for problem in kept]}
for each in dropped:
    parts.setdefault(f"dropped, as {each.reason}", []).append(each.id)
print(f"{recipe.model.name}, {settings.band.rollouts} rollouts. Informative groups among fresh ones:")
for part, names in parts.items():
    if shares := [informative[name] for name in names]:
        low, high = interval(shares, names)
        print(f"  {part}: {sum(shares):.0f} of {len(shares)}, {fmean(shares):.1%} (95% CI {low:.1%} to {high:.1%})")
