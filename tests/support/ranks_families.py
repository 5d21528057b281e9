"""Run on two ranks: for each recipe in a folder, an update under ZeRO, a sample, a checkpoint and a resume."""

import sys
from pathlib import Path
from unittest.mock import patch

import torch
from plain_model import sampler_differences
from ranks_gradient import scale_zero_down, update_gradient
from runs import Parts

from physics_r1.config import load_recipe
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.blocking import sample
from physics_r1.sampling.protocol import Request
from physics_r1.sampling.transformers.sampler import TransformersSampler

RESPONSE = list(range(30, 50))


def own_prompt(parts):
    """The first rank's has figures, and the second's has none."""
    return parts.pool.prompt(f"p{parts.ranks.rank}")


def learn(parts):
    """The log-probs of `RESPONSE`, after an update on it."""
    entries = [(own_prompt(parts), [RESPONSE])]
    parts.policy.accumulate(entries, lambda log_probs, _: -log_probs.sum(), last=True)
    parts.policy.optimizer.step(1e-3)
    return parts.policy.log_probs(entries)


def sampled(parts):
    sampler = TransformersSampler(parts.policy.unsharded_copy(), parts.builder, torch.float32, 8, is_copy=True)
    sampler.publish(parts.policy, 1)
    requests = [Request(own_prompt(parts), 1, 6, parts.recipe.rollout.temperature, 0)]
    with patch.object(parts.builder, "stop_ids", []):
        groups = sample(sampler, requests)
    [differences] = sampler_differences(parts, requests, groups)
    return {"gap": float(differences.max()), "routing_gap": parts.policy.routing_gap(sampler.routes)}


def measure(recipe, ranks, checkpoint):
    parts = Parts(recipe, ranks)
    figures = update_gradient(parts) | {"at_checkpoint": learn(parts)} | sampled(parts)
    parts.policy.save(checkpoint / "model")
    for path, contents in parts.policy.optimizer.save(checkpoint).items():
        torch.save(contents, path)
    ranks.barrier()
    return figures | {"unbroken": learn(parts), "resumed": learn(Parts(recipe, ranks, checkpoint))}


if __name__ == "__main__":
    scale_zero_down()
    ranks = None
    for path in sorted(Path(sys.argv[1]).glob("*.yaml")):
        recipe = load_recipe(path)
        ranks = ranks or Ranks(recipe)
        figures = measure(recipe, ranks, path.with_suffix(""))
        if ranks.first:
            torch.save(figures, path.with_suffix(".pt"))
    ranks.close()
