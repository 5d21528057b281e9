"""Simulates a learner on fresh problems: levels that follow it, against an even mix of all levels.

python scripts/bench_levels.py [--json] [--steps 40] [--steepness 3]

The real collector draws the problems and moves the levels. The learner has a skill in each family, measured in levels,
which grows with each informative group. Its log-odds on a problem are `steepness` times its skill less the problem's
difficulty. That is the problem's level, give or take a third of one.
"""

import argparse
import json
from collections.abc import Iterable
from random import Random
from statistics import fmean
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.special import expit
from simulated_engines import Card, Engines, World, collector_on

from data_gen.ipg.families import LEVELS
from data_gen.problem import Problem
from physics_r1.config import load_recipe
from physics_r1.problems.supply import Draw
from physics_r1.training.collecting.stream import Stream
from physics_r1.training.levels import Fresh

LEVELS_A_GROUP = 0.006  # About two levels in a run.


class Learner(World):
    """The policy, and the supply of its problems. With `fixed`, a problem's level is random whatever was asked for."""

    waited = 0.0

    def __init__(self, families: Iterable[str], steepness: float, fixed: bool, seed: int) -> None:
        super().__init__(size=1)
        random = Random(seed)
        self.skills = {family: random.uniform(0.5, 3.5) for family in families}
        self._steepness, self._fixed, self._seed = steepness, fixed, seed

    def problem(self, draw: Draw) -> Problem:
        random = Random(f"{self._seed} {draw}")
        difficulty = (random.choice(LEVELS) if self._fixed else draw.level) + random.gauss(0, 1 / 3)
        return Problem(id=str(draw), problem="?", metadata={"family": draw.family, "difficulty": difficulty})

    def wish(self, draws: Iterable[Draw]) -> None:
        """Its problems take no time to make."""

    def admit(self, problem: Problem) -> None:
        self.problems[problem.id] = problem

    def forget_fresh(self) -> None:
        self.problems.clear()

    def prompt_of(self, problem: Problem) -> Any:
        lead = self.skills[problem.metadata["family"]] - problem.metadata["difficulty"]
        return SimpleNamespace(ids=range(1), thinking_open=False, problem=expit(self._steepness * lead))

    def response(self, problem: Any, seed: int) -> tuple[int, bool]:
        return 1, np.random.default_rng(seed).random() < problem


def informative_share(steps: int, steepness: float, fixed: bool, seed: int, *overrides: str) -> float:
    settings = ["fresh.families=all", "fresh.share=1", f"rollout.revisit={1 if fixed else 0.1}", *overrides]
    recipe = load_recipe("qwen3-vl-8b", [f"seed={seed}", f"steps={steps}", *settings])
    learner: Any = Learner(recipe.fresh.names, steepness, fixed, seed)
    collector, _ = collector_on(recipe, learner, Engines(learner, 8, Card()), Fresh(recipe, learner))
    stream, kept, sampled = Stream(), 0, 0
    for step in range(steps):
        batch = collector.collect(stream, step)
        stream, kept, sampled = batch.stream, kept + len(batch.groups), sampled + len(batch.sampled)
        for group in batch.groups:
            learner.skills[learner.problems[group.problem_id].metadata["family"]] += LEVELS_A_GROUP
    return kept / sampled


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true", help="End with a line of JSON.")
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--steepness", type=float, nargs="+", default=[2, 3, 4], help="Log-odds for each level.")
    options, rows = parser.parse_args(), []
    for steepness in options.steepness:
        following, mix = (
            fmean(informative_share(options.steps, steepness, fixed, seed) for seed in range(options.seeds))
            for fixed in (False, True)
        )
        rows.append({"steepness": steepness, "following": following, "fixed": mix, "ratio": following / mix})
        print(f"Steepness {steepness:g}: {following:.0%} informative against {mix:.0%}, {following / mix:.2f} times")
    if options.json:
        print(json.dumps({"simulated": True, "learners": rows}))


if __name__ == "__main__":
    main()
