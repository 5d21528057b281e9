"""The tokens a second of an engine that is in the middle of a long round.

Such a round takes a quarter of an hour, and at its start all responses are short and cheap. So the engine's cache is
filled at once, with responses as far along as running ones are, and the clock starts when it has read them.
"""

from random import Random
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np

from data_gen.problem import read_problems
from physics_r1.config import load_recipe
from physics_r1.model.loading import compute_dtype, load_model, load_prompt_builder
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.choose import engine_sampler, sampler_kind
from physics_r1.sampling.protocol import Request
from trl_bench.step import SPREAD, Step
from trl_bench.work import clock, response_lengths

ENGINES = {
    # What commit 5a643be gave vLLM for `qwen3-vl-8b`, or left to its fallbacks.
    "before": [
        "sampler.gpu_memory=0.55",
        "sampler.engine_options.max_num_seqs=128",
        "sampler.engine_options.max_num_batched_tokens=2048",
        "sampler.engine_options.watermark=0",
    ],
    "bfloat16": [],
    "fp8": ["sampler.precision=fp8"],
}
_SETTLING, _TIMED = 1 / 40, 1 / 4
"""Tokens for each running response, as shares of the median length."""


def running_ages(lengths: list[int], count: int) -> list[int]:
    """The quantiles of how many tokens a response has, at a random moment at which it is running."""
    still_running = (np.array(lengths) > np.arange(max(lengths))[:, None]).sum(1).cumsum()
    return np.searchsorted(still_running, (np.arange(count) + 0.5) / count * still_running[-1]).tolist()


def measure(step: Step, name: str) -> dict[str, float]:
    recipe = load_recipe("qwen3-vl-8b", ["distributed.zero=0", *ENGINES[name], *step.offline(), *step.overrides])
    builder, ranks = load_prompt_builder(recipe.model, recipe.prompt), Ranks(recipe)
    builder.stop_ids = []
    sampler: Any = engine_sampler(sampler_kind(recipe.sampler), recipe, builder, ranks, seed=0)
    model = load_model(recipe.model, compute_dtype(recipe.model, ranks.device))
    sampler.publish(SimpleNamespace(has_adapter=False, named_tensors=model.named_parameters), 0)
    config, core = sampler._engine.vllm_config, sampler._engine.engine_core
    cache = config.cache_config.num_gpu_blocks * config.cache_config.block_size

    prompts = [builder.build(problem) for problem in read_problems(recipe.data.train)]
    lengths, random = response_lengths(1000, step.median, SPREAD, step.longest), Random(0)
    group_size = recipe.rollout.group_size
    each = np.mean(running_ages(lengths, 100)) + np.mean([len(prompt.ids) for prompt in prompts]) / group_size
    running = min(config.scheduler_config.max_num_seqs, int(cache * (1 - config.scheduler_config.watermark) / each))
    ages = running_ages(lengths, running)
    random.shuffle(ages)
    requests = []
    for place, age in enumerate([*ages, *[0] * running]):  # Fresh responses wait for those that end.
        prompt, begun = prompts[place // group_size % len(prompts)], random.choices(range(256), k=age)
        length = random.choice([length for length in lengths if length > age])
        requests.append(Request(prompt, 1, length - age, recipe.rollout.temperature, place, begun=begun))

    marks: list[tuple[float, int]] = []
    tokens, original = 0, core.get_output
    borders = [running * step.median * share for share in (_SETTLING, _SETTLING + _TIMED)]

    def count_tokens() -> Any:
        nonlocal tokens
        outputs = original()
        tokens += sum(len(output.new_token_ids) for output in outputs.outputs)
        if tokens >= borders[len(marks)]:
            marks.append((clock(), tokens))
        return outputs

    with patch.object(core, "get_output", count_tokens):
        for key, request in enumerate(requests):
            sampler.add(key, request)
        sampler.advance(lambda: len(marks) == len(borders))
    (start, before), (end, after) = marks
    return {
        "tokens_per_second": (after - before) / (end - start),
        "cache_tokens": cache,
        "running_responses": running,
        "gpu_memory": config.cache_config.gpu_memory_utilization,
    }
