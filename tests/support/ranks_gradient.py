"""Run under a launcher: saves the gradient of one update on fixed rollouts, as each set-up in a JSON list gives it."""

import json
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import torch
from runs import Parts
from tuning import without_kernels

from physics_r1.config import load_recipe
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.learner import MicroBatch
from physics_r1.training.policy.tuned.layer import compilations


def update_gradient(parts, wrong_divisor=False):
    """The gradient before clipping, and what each rank held: its rollouts and its figures."""
    with torch.no_grad():
        for index, (name, parameter) in enumerate(parts.policy.model.named_parameters()):
            if "lora_B" in name:  # At zero, half of the adapter would have no gradient.
                values = torch.randn(
                    getattr(parameter, "ds_shape", parameter.shape), generator=torch.manual_seed(index)
                )
                set_parameter(parts, parameter, 0.05 * values)
    groups, compiled = parts.random_groups(3), compilations()
    groups[0].rollouts.pop()
    [update] = parts.learner.plan(groups)
    held = [[piece for pieces in own for piece in pieces] for own in update.micro_batches]
    rollouts = [sum(len(piece.rollouts) for piece in pieces) for pieces in held]
    figures = [sum(len(parts.pool.problems[piece.group.problem_id].images) for piece in pieces) for pieces in held]
    if wrong_divisor:  # Each rank's own mean, averaged over ranks: right only while ranks hold equal numbers.
        update = replace(update, responses=rollouts[parts.ranks.rank] * parts.ranks.count)
    if parts.policy.tuned and parts.ranks.device.type == "cuda" and not parts.recipe.distributed.zero:
        parts.policy.accumulate = never_waiting(parts.policy.accumulate)
    parts.learner.accumulate(update, [MicroBatch(pieces) for pieces in update.micro_batches[parts.ranks.rank]])
    vars(parts.policy).pop("accumulate", None)
    trained = [parameter for parameter in parts.policy.model.parameters() if parameter.requires_grad]
    if parts.recipe.distributed.zero:
        from deepspeed.utils import safe_get_full_grad

        gradients = [safe_get_full_grad(parameter) for parameter in trained]
    else:
        gradients = [parameter.grad for parameter in trained]
    gradient = torch.cat([each.flatten().float() for each in gradients])
    norm = parts.policy.optimizer.step(0.0)
    path = {"tuned": bool(parts.policy.tuned), "path": parts.policy.path, "compilations": compilations() - compiled}
    return {"gradient": gradient, "norm": norm, "rollouts": rollouts, "figures": figures, **path}


def never_waiting(work):
    def run(*arguments, **options):
        torch.cuda.set_sync_debug_mode("error")
        work(*arguments, **options)
        torch.cuda.set_sync_debug_mode("default")

    return run


def parked_and_back(parts):
    policy = parts.policy

    def weights():
        return [tensor.cpu().clone() for _, tensor in policy.named_tensors()]

    def state():
        own = [getattr(parameter, "ds_tensor", parameter) for parameter in policy.model.parameters()]
        return [tensor for tensor in own + policy.optimizer.tensors() if tensor.device == parts.ranks.device]

    before, held = weights(), [tensor.detach().clone() for tensor in state()]
    policy.park()
    same_weights = all(map(torch.equal, before, weights()))
    left = sum(len(tensor.untyped_storage()) for tensor in state())
    policy.unpark()
    same_state = all(torch.allclose(*pair, 0, 0, equal_nan=True) for pair in zip(held, state(), strict=True))
    return {"parked": {"bytes_left": left, "same_weights": same_weights, "same_state": same_state}}


def set_parameter(parts, parameter, values):
    if parts.recipe.distributed.zero == 3:
        import deepspeed

        with deepspeed.zero.GatheredParameters([parameter], modifier_rank=0):
            parameter.data.copy_(values)
    else:
        parameter.data.copy_(values)


def poisoned_update(parts):
    """A NaN on the last rank alone, and then a sound update. Says which of them changed the weights."""

    def weights():
        return torch.cat([tensor.flatten().float() for _, tensor in parts.policy.named_tensors()])

    entries = [(parts.pool.prompt("p1"), [parts.random_groups(1)[0].rollouts[0].ids])]
    result = {}
    for name, factor in ("poisoned", torch.nan if parts.ranks.rank else 1.0), ("sound", 1.0):
        before = weights()
        parts.policy.accumulate(entries, lambda log_probs, _: factor * log_probs.sum(), last=False)  # noqa: B023
        parts.policy.accumulate(entries, lambda log_probs, _: log_probs.sum(), last=True)
        norm = parts.policy.optimizer.step(1e-2)
        after = weights()
        result[name] = {"norm": norm, "changed": not torch.equal(before, after), "finite": bool(after.isfinite().all())}
    return result


def scale_zero_down():
    """To the tiny model, so that its weights are released and overflow buckets as a large model's do."""
    from physics_r1.training.backends import zero

    zero.SIZES |= {"reduce_bucket_size": 5000, "stage3_prefetch_bucket_size": 5000}
    zero.SIZES |= {"stage3_max_reuse_distance": 20_000, "stage3_max_live_parameters": 20_000}
    zero.SIZES["stage3_param_persistence_threshold"] = 100


if __name__ == "__main__":
    scale_zero_down()
    jobs, results, ranks = json.loads(Path(sys.argv[1]).read_text()), {}, None
    for name, job in jobs.items():
        recipe = load_recipe("quickstart", job["overrides"])
        ranks = ranks or Ranks(recipe)
        with nullcontext() if ranks.device.type == "cuda" else without_kernels():
            parts = Parts(recipe, ranks)
            results[name] = update_gradient(parts, job["wrong_divisor"]) | parked_and_back(parts)
            results[name] |= poisoned_update(parts)
    if ranks.first:
        torch.save(results, sys.argv[2])
    ranks.close()
