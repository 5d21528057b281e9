"""Whole `physics-r1 train` runs of the probe model, on problems with no, one and several figures."""

import json
import runpy
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import safetensors.torch
import yaml
from PIL import Image
from vllm_processes import run_ranks, small_engine

from physics_r1.config import load_recipe


def write_recipe(model: Path, folder: Path) -> Path:
    """The reward is a response's length, so that a random model has something to learn."""
    noise = np.random.default_rng(0)
    with (folder / "problems.jsonl").open("w") as file:
        for number in range(24):
            images = [f"figure-{number}-{place}.png" for place in range(number % 3)]
            for name in images:
                pixels = noise.integers(0, 256, (4, 4, 3), dtype=np.uint8)
                Image.fromarray(pixels).resize((70 + 5 * number, 100)).save(folder / name)
            problem = {"problem": f"Which of these is force {number}?", "answer": "A", "images": images}
            print(json.dumps(problem | {"choices": ["weight", "drag", "lift", "thrust"]}), file=file)
    (folder / "length.py").write_text("def reward(response, record):\n    return len(response) / 100\n")
    settings = {
        "output_dir": str(folder / "run"),
        "steps": 3,
        "reward": "length.py:reward",
        "model": {"name": str(model), "dtype": "float32"},
        "data": {"train": "problems.jsonl", "validation_size": 4},
        "prompt": {"max_tokens": 512, "min_pixels": 64 * 64, "max_pixels": 256 * 256},
        "rollout": {"prompts": 8, "group_size": 4, "max_tokens": 16, "temperature": 0.7},
        "algorithm": {"filter": "reward"},
        "optimizer": {"learning_rate": 3e-3, "updates": 2},
        "sampler": {"kind": "transformers", "gpu_memory": 0.2, "engine_options": small_engine()},
        "distributed": {"processes": 1},
        "checkpoint": {"every": 0},
        "grading": {"workers": 1},
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(settings))
    return folder / "recipe.yaml"


def train(recipe: Path, *overrides, timeout=900, **variables):
    """Each step's metrics."""
    resolved = load_recipe(recipe, overrides)
    run_ranks(["-m", "physics_r1", "train", recipe, *overrides], recipe.parent, timeout=timeout, **variables)
    return metrics(Path(resolved.output_dir))


def train_and_watch(recipe: Path, *overrides):
    """On one rank. Each step's metrics, and for each step the versions of the tokens of each trained rollout."""
    seen = recipe.with_name("versions.jsonl")
    run_ranks(["-m", "probe_runs", seen, "train", recipe, *overrides], recipe.parent)
    return metrics(recipe.with_name("run")), [json.loads(line) for line in seen.read_text().splitlines()]


def assert_some_went_on_under_new_weights(versions):
    """At staleness 1."""
    drawn = [(step, [each for each in row if each >= 0]) for step, rows in enumerate(versions) for row in rows]
    assert all(row == sorted(row) and step - 1 <= row[0] and row[-1] <= step for step, row in drawn)
    mixed = sum(row[0] < row[-1] for _, row in drawn)
    print(f"{mixed} of {len(drawn)} trained responses have tokens of two versions")
    assert mixed


def metrics(run: Path):
    path = run / "metrics.jsonl"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def weight_change(model: Path, run: Path) -> float:
    """The largest change in a weight at the last checkpoint. An adapter's B matrices start at zero."""
    saved = max(run.glob("checkpoints/step-*")) / "model"
    if (saved / "adapter_model.safetensors").exists():
        adapter = safetensors.torch.load_file(saved / "adapter_model.safetensors")
        return max(tensor.abs().max().item() for name, tensor in adapter.items() if "lora_B" in name)
    before, after = (safetensors.torch.load_file(folder / "model.safetensors") for folder in (model, saved))
    return max((after[name] - tensor.to(after[name].dtype)).abs().max().item() for name, tensor in before.items())


def main(seen: Path):
    from physics_r1.training.learner import Learner

    learn = Learner.learn

    def watched(learner, groups, *arguments):
        with seen.open("a") as file:
            print(json.dumps([rollout.versions.tolist() for group in groups for rollout in group.rollouts]), file=file)
        return learn(learner, groups, *arguments)

    with patch.object(Learner, "learn", watched):
        runpy.run_module("physics_r1", run_name="__main__")


if __name__ == "__main__":
    main(Path(sys.argv.pop(1)))
