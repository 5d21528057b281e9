"""Simulates the time to sample a batch of `qwen3-vl-8b`: the real collector against the schedule of commit 5a643be.

python scripts/bench_schedule.py [--json] [--gpus 8] [--staleness 1] [--fp8] [KEY=VALUE ...]

Both have the same engines, which share their GPUs with the trainer: see `simulated_engines.py`. Partial rollouts pay
for being read again after each update. The first batches, in which both learn the share of mixed groups, do not count.
"""

import argparse
import json
import math
from statistics import fmean

from simulated_engines import FP8, Card, Engines, World, collector_on

from physics_r1.config import Recipe, load_recipe
from physics_r1.runtime.seeds import derive_seed
from physics_r1.sampling.blocking import sample
from physics_r1.sampling.protocol import Request
from physics_r1.training.collecting.collector import TRAINING
from physics_r1.training.collecting.order import Order
from physics_r1.training.collecting.stream import Stream

WARM_UP = 2
PROBE = 4


def in_rounds(recipe: Recipe, world: World, engines: Engines, batches: int) -> dict[str, float]:
    """Each round is sized for the shortfall, dealt to the engines in advance, and waits for its slowest response."""
    settings, count = recipe.rollout, len(engines.engines)
    order = Order(recipe, world)

    def request(place: int) -> Request:
        """The very problem and responses that the collector gets at this place."""
        prompt, seed = (
            world.prompt_of(order.first_from(place, Stream()).problem),
            derive_seed(recipe.seed, "rollout", place),
        )
        return Request(prompt, settings.group_size, settings.max_tokens, settings.temperature, seed)

    place, sampled, accepted, seconds, tokens = 0, 0.0, 0.0, [], []
    for _ in range(WARM_UP + batches):
        sampled, accepted, start, first, kept, made = 0.7 * sampled, 0.7 * accepted, engines.time, place, 0, 0
        while kept < settings.prompts and place - first < settings.most_groups:
            size = math.ceil((settings.prompts - kept) * 1.1 * (sampled + 1) / (accepted + 1))
            size = min(size, settings.most_groups - (place - first))
            places = range(place, place := place + size + -size % count)
            groups = sample(engines, list(map(request, places)))
            mixed = sum(len({row.ids[0] for row in group}) > 1 for group in groups)
            sampled, accepted, kept = sampled + len(groups), accepted + mixed, kept + mixed
            made += sum(len(row.ids) for group in groups for row in group)
        seconds.append(engines.time - start)
        tokens.append(made)
    return {"seconds": fmean(seconds[WARM_UP:]), "tokens": fmean(tokens[WARM_UP:])}


def streamed(recipe: Recipe, world: World, engines: Engines, batches: int) -> dict[str, float]:
    collector, group_sampler = collector_on(recipe, world, engines)
    stream, usages, discarded = Stream(), [], []
    warm_up = WARM_UP + recipe.rollout.staleness
    for step in range(warm_up + batches):
        batch = collector.collect(stream, step)
        group_sampler.sleep()
        assert len(batch.groups) == recipe.rollout.prompts
        stream = batch.stream
        usages.append(group_sampler.driver.usage(TRAINING))
        discarded.append(batch.discarded_tokens)
    usages = usages[warm_up:]
    engine_seconds = len(engines.engines) * sum(usage.seconds for usage in usages)
    return {
        "seconds": fmean(usage.seconds for usage in usages),
        "tokens": fmean(usage.tokens for usage in usages),
        "discarded_tokens": fmean(discarded[warm_up:]),
        "busy_share": sum(sum(usage.busy.values()) for usage in usages) / engine_seconds,
        "cache_share": sum(sum(usage.cache.values()) for usage in usages) / engine_seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--json", action="store_true", help="End with a line of JSON.")
    parser.add_argument("--gpus", type=int, default=8)
    parser.add_argument("--staleness", type=int, default=1, help="For partial rollouts.")
    parser.add_argument("--batches", type=int, default=12)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["on_policy", "partial", "probing"], help="This arm and the baseline.")
    parser.add_argument("--fp8", action="store_true")
    parser.add_argument("overrides", nargs="*", help="Recipe keys for all arms, such as rollout.prompts=192.")
    options = parser.parse_args()
    world, stale = World(seed=options.seed), f"rollout.staleness={options.staleness}"
    arms = {"baseline": [], "on_policy": [], "partial": [stale], "probing": [stale, f"rollout.probe={PROBE}"]}
    arms, figures = {name: arms[name] for name in (["baseline", options.only] if options.only else arms)}, {}
    for name, overrides in arms.items():
        recipe = load_recipe("qwen3-vl-8b", [f"seed={options.seed}", "steps=100000", *options.overrides, *overrides])
        engines = Engines(world, options.gpus, FP8 if options.fp8 else Card())
        figures[name] = own = (in_rounds if name == "baseline" else streamed)(recipe, world, engines, options.batches)
        shares = [f"{own[f'{what}_share']:.0%} {what}" for what in ("busy", "cache") if f"{what}_share" in own]
        speed = f"{figures['baseline']['seconds'] / own['seconds']:.2f} times as fast"
        print(f"{name}: {own['seconds']:.0f} s a batch, {speed}", f"{own['tokens']:,.0f} tokens", *shares, sep=", ")
    if options.json:
        ratios = {name: round(figures["baseline"]["seconds"] / figures[name]["seconds"], 3) for name in list(arms)[1:]}
        print(json.dumps(ratios | {"simulated": True, "gpus": options.gpus, "arms": figures}))


if __name__ == "__main__":
    main()
