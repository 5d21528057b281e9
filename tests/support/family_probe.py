"""Holds a real vLLM engine to the trainer, for each recipe in a folder: `python -m family_probe FOLDER`.

A process can hold only one engine, so each recipe gets a fork of this one, which has done the slow imports.
"""

import json
import multiprocessing
import sys
import traceback
from pathlib import Path

import torch
from plain_model import sampler_differences
from runs import Parts
from sampler_probe import update
from vllm_processes import cpu_build

from physics_r1.config import load_recipe
from physics_r1.model.loading import load_config
from physics_r1.sampling.blocking import sample
from physics_r1.sampling.protocol import Request
from physics_r1.sampling.vllm.colocated import ColocatedSampler, _import_vllm
from physics_r1.training.policy import packing

_BEGUN = list(range(40, 70))


def gaps(parts, requests, groups):
    return [each.mean().item() for each in sampler_differences(parts, requests, groups)]


def measure(recipe):
    """The engine first reads our saved model, then takes new weights, and then takes more as a server does."""
    parts = Parts(recipe)
    sampler = ColocatedSampler(recipe, parts.builder, parts.ranks, seed=0)
    parts.builder.stop_ids = []
    if cpu_build():  # Its attention lets no token of a figure see a later one, as Gemma's do.
        packing._rest_of_figure = lambda in_figure: 0 * in_figure
    prompts, temperature = [parts.pool.prompt(name) for name in parts.pool.ids[:2]], recipe.rollout.temperature
    requests = [Request(prompt, 2, 16, temperature, 0, begun=begun) for prompt in prompts for begun in ([], _BEGUN)]
    figures, groups = {"gaps": [], "stale_gaps": []}, None
    for version in range(3):
        update(parts.policy.model, version)
        if groups:
            figures["stale_gaps"] += gaps(parts, requests, groups)
        if version == 2 and not parts.policy.has_adapter:
            sampler._engine.collective_rpc("take_weights", args=sampler._published.write(parts.policy))
            sampler._forget_old_weights()
        else:
            sampler.sleep()
            sampler.publish(parts.policy, version)
        groups = sample(sampler, requests)
        figures["gaps"] += gaps(parts, requests, groups)
    return figures


def _write_figures(path):
    try:
        figures = measure(load_recipe(path))
    except Exception:  # Only this recipe's test is to fail.
        figures = {"error": traceback.format_exc()}
    path.with_suffix(".json").write_text(json.dumps(figures))


def main(folder):
    # With these instructions, linear attention expects packed weights, and the lane's plugin leaves them plain.
    torch.cpu._is_avx512_bf16_supported = lambda: False
    _import_vllm()
    import vllm.plugins

    vllm.plugins.load_general_plugins()
    import vllm.v1.engine.llm_engine
    import vllm.v1.worker.gpu_worker

    for path in sorted(folder.glob("*.yaml")):
        [name] = load_config(load_recipe(path).model).architectures
        # Given a class, vLLM does not start another Python to inspect it.
        vllm.ModelRegistry.register_model(name, vllm.ModelRegistry.models[name].load_model_cls())
        process = multiprocessing.get_context("fork").Process(target=_write_figures, args=(path,))
        process.start()
        process.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
