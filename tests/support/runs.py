"""Small problem files, recipes and training parts for tests."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from data_gen.problem import read_problems
from physics_r1.config import load_recipe
from physics_r1.model.loading import load_prompt_builder
from physics_r1.runtime.ranks import Ranks
from physics_r1.runtime.signals import StopRequest
from physics_r1.training.assemble import run_rank
from physics_r1.training.groups import Group, Rollout
from physics_r1.training.learner import Learner
from physics_r1.training.policy.policy import Policy
from physics_r1.training.problems import Pool
from rewards import Score, Status, Verdict

CHOICES = ["up", "down", "left", "right"]
TINY = [
    "steps=2",
    "model.lora_rank=0",
    "prompt.system=null",
    "prompt.examples=[]",
    "prompt.min_pixels=1024",
    "rollout.prompts=4",
    "rollout.group_size=8",
    "rollout.max_tokens=8",
    "rollout.temperature=0.9",
    "optimizer.learning_rate=1e-3",
    "optimizer.updates=2",
    "optimizer.schedule=constant",
    "optimizer.warmup_steps=0",
    "algorithm=gspo-dapo",
    "grading.workers=1",
    "validation.every=0",
    "checkpoint.every=1",
]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_pool(folder, figures=(0,), count=10):
    """Multiple-choice problems whose answer is A. Problem `i` has `figures[i % len(figures)]` noisy pictures."""
    noise, records = np.random.default_rng(0), []
    for index in range(count):
        names = [f"figure-{index}-{number}.png" for number in range(figures[index % len(figures)])]
        for number, name in enumerate(names):
            Image.fromarray(noise.integers(0, 256, (64 + 32 * number, 96, 3), np.uint8)).save(folder / name)
        text = f"Which way does body {index} go{'?' * (1 + index % 3)}"
        records.append({"id": f"p{index}", "problem": text, "answer": "A", "choices": CHOICES, "images": names})
    return write_lines(folder / "pool.jsonl", records)


def tiny_overrides(model, folder, *overrides):
    pool = folder / "pool.jsonl"
    if not pool.exists():
        write_pool(folder)
    return [*TINY, f"model.name={model}", f"data.train={pool}", f"output_dir={folder / 'run'}", *overrides]


def tiny_recipe(model, folder, *overrides):
    return load_recipe("quickstart", tiny_overrides(model, folder, *overrides))


def train(recipe, stop=None):
    """Run in this process, and return the summary."""
    return run_rank(recipe, Ranks(recipe), stop or StopRequest())


def command(*arguments):
    return [sys.executable, "-P", "-m", "physics_r1", *map(str, arguments)]


def run_command(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, timeout=600, **options)


class Parts:
    """A policy and a learner, without a sampler."""

    def __init__(self, recipe, ranks=None, checkpoint=None):
        self.recipe = recipe
        self.builder = load_prompt_builder(recipe.model, recipe.prompt)
        self.ranks = ranks or Ranks(recipe)
        self.pool = Pool(read_problems(recipe.data.train), self.builder)
        self.policy = Policy(recipe, self.builder, self.ranks, checkpoint)
        self.learner = Learner(recipe, self.policy, self.pool, self.ranks, lambda: None)

    def random_groups(self, count, size=4, seed=0):
        """Groups with random tokens, lengths and rewards. Their sampler log-probabilities are made up."""
        random = np.random.default_rng(seed)
        groups = []
        for name in self.pool.ids[:count]:
            lengths = random.integers(1, self.recipe.rollout.max_tokens + 1, size)
            rollouts = [
                rollout(
                    reward=random.random(),
                    ids=random.integers(0, 256, length),
                    log_probs=random.normal(-7, 1, length),
                    truncated=length == self.recipe.rollout.max_tokens,
                )
                for length in lengths
            ]
            groups.append(Group(name, len(self.pool.prompt(name).ids), 0, rollouts))
        return groups


def rollout(reward=0.0, ids=(1,), log_probs=None, truncated=False, status=None):
    status = status or (Status.CORRECT if reward > 0.5 else Status.WRONG)
    versions = np.zeros(len(ids), np.int32)
    log_probs = np.zeros(len(ids)) if log_probs is None else log_probs
    score = Score(float(reward), Verdict(status, ""), {"answer": float(reward)})
    return Rollout(np.array(ids, np.int32), np.array(log_probs, np.float32), bool(truncated), score, versions)


def gradient(model):
    import torch

    return torch.cat([parameter.grad.flatten() for parameter in model.parameters() if parameter.requires_grad])


def relative_error(found, expected):
    return float((found - expected).norm() / expected.norm())
