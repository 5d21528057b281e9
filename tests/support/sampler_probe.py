"""Measures a vLLM sampler against a plain forward pass in transformers: `python -m sampler_probe FOLDER`."""

import copy
import dataclasses
import hashlib
import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from vllm_cpu_plugin import FAULT_FILE, FAULTS

from data_gen.problem import Problem
from physics_r1.config import Recipe, load_recipe
from physics_r1.model.loading import load_model, load_prompt_builder
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.blocking import sample
from physics_r1.sampling.choose import engine_sampler
from physics_r1.sampling.protocol import Request

TEMPERATURE = 0.7
QUESTION = "A block slides down a smooth ramp, starting from rest. How fast is it at the bottom? " * 3
"""Longer than a block of the KV cache, so that a cache from older weights would be used."""
FIGURES = {"text": [], "one figure": [(200, 130)], "three figures": [(90, 150), (260, 70), (128, 128)]}


def save_probe_model(folder: Path) -> Path:
    """A tiny Qwen3-VL that is fond of the banned tokens, and comes with a top-k that no sampler may apply."""
    import transformers
    from tiny_models import VISION, favour, save_qwen3_vl

    model = transformers.AutoModelForImageTextToText.from_pretrained(save_qwen3_vl(folder))
    favour(model, transformers.AutoTokenizer.from_pretrained(folder), [*VISION, "<|im_end|>"], 0.7)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.ndim == 2 and "embed" not in name:
                parameter[:, 1:] *= 2  # Or the response would hardly depend on the prompt.
    model.generation_config.update(do_sample=True, top_k=2, top_p=0.5, repetition_penalty=1.5)
    model.save_pretrained(folder)
    return folder


def probe_recipe(model: Path, folder: Path, lora_rank=0, dtype="float32", **sampler) -> Recipe:
    return Recipe(
        output_dir=str(folder / "run"),
        model={"name": str(model), "dtype": dtype, "lora_rank": lora_rank, "freeze_vision": bool(lora_rank)},
        data={"train": "unused"},
        prompt={"max_tokens": 1024, "min_pixels": 64 * 64, "max_pixels": 256 * 256},
        rollout={"max_tokens": 7000},
        sampler=sampler,
    )


class ModelWeights:
    """The `Weights` protocol at its strictest: a tensor is spoilt once the next is asked for."""

    def __init__(self, model, ranks):
        self.model, self.ranks = model, ranks
        self.has_adapter = hasattr(model, "peft_config")

    def named_tensors(self):
        for name, parameter in self.model.named_parameters():
            tensor = parameter.detach().to("cpu", copy=True)  # Where a parked trainer has it.
            yield name, tensor
            tensor.fill_(torch.nan)

    def save(self, folder):
        self.ranks.once(lambda: self.model.save_pretrained(folder))


def build_prompts(builder, folder: Path):
    prompts, noise = {}, np.random.default_rng(0)
    folder.mkdir(parents=True, exist_ok=True)
    for kind, sizes in FIGURES.items():
        if sizes and not builder.sees_images:
            continue
        paths = [folder / f"{width}x{height}.png" for width, height in sizes]
        for path, size in zip(paths, sizes, strict=True):
            Image.fromarray(noise.integers(0, 256, (4, 4, 3), dtype=np.uint8)).resize(size).save(path)
        text = "".join(f"Figure {number}: <image> " for number in range(len(sizes))) + QUESTION
        prompts[kind] = builder.build(Problem(id=kind, problem=text, images=[str(path) for path in paths]))
    return prompts


@torch.no_grad()
def next_token_logits(model, builder, prompt, response):
    """[token, vocabulary]. The model works out positions and image features for itself."""
    ids = torch.tensor([[*prompt.ids, *map(int, response)]])
    inputs = {"input_ids": ids, **builder.pixels(prompt.images)}
    if prompt.grids is not None:
        inputs["mm_token_type_ids"] = (ids == model.config.image_token_id).int()
    logits = model(**{name: value.to(model.device) for name, value in inputs.items()}).logits
    return logits[0, len(prompt.ids) - 1 : -1].cpu() / TEMPERATURE


def differences(model, builder, prompt, group, begun=()):
    """For each token, how far the sampler's log-prob is from this model's."""
    found = []
    for completion in group:
        logits = next_token_logits(model, builder, prompt, [*begun, *completion.ids])[len(begun) :]
        logits[:, builder.banned_ids] = -torch.inf
        expected = logits.log_softmax(-1)[range(len(completion.ids)), completion.ids.tolist()]
        found.append(expected - torch.tensor(completion.log_probs))
    return torch.cat(found).abs()


def gap(model, builder, prompt, group, begun=()):
    return differences(model, builder, prompt, group, begun).mean().item()


def update(model, seed):
    noise = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                size = 0.05 if hasattr(model, "peft_config") else 0.02
                parameter += size * torch.randn(parameter.shape, generator=noise).to(parameter.device)


def free_memory(ranks):
    return torch.cuda.mem_get_info()[0] if ranks.device.type == "cuda" else 0


def threads_and_stream(ranks):
    return torch.get_num_threads(), torch.cuda.current_stream() if ranks.device.type == "cuda" else None


def measure_updates(sampler, model, builder, prompts, ranks):
    """Three versions of the weights. The last is published to an engine that has not slept."""
    figures = {"gap": {}, "gap_to_old_weights": [], "tokens": 0, "banned": 0, "stopped": 0, "truncated": 0}
    requests = [Request(prompt, 4, 24, TEMPERATURE, seed) for seed, prompt in enumerate(prompts.values())]
    history, figures["versions"] = hashlib.sha256(), []
    for version in range(3):
        old = copy.deepcopy(model)
        if version == 1:
            awake = free_memory(ranks)
            sampler.sleep()
            figures["bytes_freed_by_sleep"] = free_memory(ranks) - awake
        if version:
            update(model, version)
        sampler.publish(ModelWeights(model, ranks), version)
        groups = sample(sampler, requests)
        figures["versions"].append(sorted({int(v) for group in groups for each in group for v in each.versions}))
        for (kind, prompt), group in zip(prompts.items(), groups, strict=True):
            figures["gap"].setdefault(kind, []).append(gap(model, builder, prompt, group))
            if version:
                figures["gap_to_old_weights"].append(gap(old, builder, prompt, group))
            elif prompt.images:
                blank = [Image.new("RGB", image.size, "white") for image in prompt.images]
                blanked = dataclasses.replace(prompt, images=blank)
                figures.setdefault("gap_to_blank_figures", []).append(gap(model, builder, blanked, group))
            for completion in group:
                history.update(completion.ids.tobytes())
                figures["tokens"] += len(completion.ids)
                figures["banned"] += sum(token in builder.banned_ids for token in completion.ids)
                figures["stopped"] += completion.ids[-1] in builder.stop_ids and not completion.truncated
                figures["truncated"] += len(completion.ids) == 24 and completion.truncated
                chances = next_token_logits(model, builder, prompt, completion.ids).softmax(-1)
                expected = chances[:, builder.banned_ids].sum().item()
                figures["expected_without_ban"] = figures.get("expected_without_ban", 0) + expected
    return figures | {"responses": 3 * 4 * len(prompts), "digest": history.hexdigest()}


def advance_until(sampler, done):
    outputs = []
    while not done():
        outputs += sampler.advance(lambda: True)
    return outputs


def measure_streaming(sampler, model, builder, prompt, ranks):
    """Responses that would go on for minutes are aborted, and continued under new weights.

    Only the last rank of each engine is ever told that it has done enough.
    """
    stop_ids, builder.stop_ids = builder.stop_ids, []
    told = (ranks.rank + 1) % sampler.ranks_per_engine == 0
    sampler.add(0, Request(prompt, 40, 7000, TEMPERATURE, 0))
    sampler.add(1, Request(prompt, 1, 7000, TEMPERATURE, 0))
    [before] = sampler.loads()
    while len(sampler.unfinished()) < 32 or min(len(each.completion.ids) for each in sampler.unfinished()) < 8:
        sampler.advance(lambda: told)
    [during] = sampler.loads()
    parts = [output.completion for output in sampler.abort([0, 99])]
    sampler.add(2, Request(prompt, 2, 3, TEMPERATURE, 0))
    short = []
    while len(short) < 2:
        short += sampler.advance(lambda: told)
    left = [output.key for output in sampler.abort([1, 2])]
    figures = {
        "loads": [before, during, *sampler.loads()],
        "aborted": [len(part.ids) for part in parts],
        "gap_of_aborted": gap(model, builder, prompt, parts[:2]),
        "ended_first": sorted([key, number, len(completion.ids)] for key, number, completion in short),
        "left": left + [output.key for output in sampler.unfinished()],
    }
    builder.stop_ids = stop_ids
    sampler.sleep()
    update(model, 3)
    sampler.publish(ModelWeights(model, ranks), 3)
    begun = parts[0].ids.tolist()
    [group] = sample(sampler, [Request(prompt, 4, 24, TEMPERATURE, 0, begun=begun)])
    return figures | {
        "gap_of_continued": gap(model, builder, prompt, group, begun),
        "gap_without_begun": gap(model, builder, prompt, group),
    }


def measure_draws(sampler, prompt):
    """The same request again and again, at a temperature where no two responses are alike by chance."""
    groups = [sample(sampler, [Request(prompt, 2, 12, 2.0, 0)])[0] for _ in range(3)]
    long = [tuple(each.ids) for group in groups for each in group if len(each.ids) > 4]
    return {"draws": len(long), "distinct_draws": len(set(long))}


def measure_update_in_flight(sampler, model, builder, prompt, ranks):
    """Each token of a response that outlives its weights is scored by the version that it is stamped with."""

    def newest():
        return [output.completion.versions[-3:].tolist() for output in sampler.unfinished()]

    stop_ids, builder.stop_ids = builder.stop_ids, []
    models = {3: copy.deepcopy(model), 4: model}
    sampler.add(3, Request(prompt, 2, 7000, TEMPERATURE, 0))
    advance_until(sampler, lambda: newest() == [[3] * 3] * 2)
    update(model, 4)
    sampler.publish(ModelWeights(model, ranks), 4)
    advance_until(sampler, lambda: newest() == [[4] * 3] * 2)
    group = [output.completion for output in sampler.abort([3])]
    builder.stop_ids = stop_ids
    stamps = np.concatenate([completion.versions for completion in group])
    errors = {version: differences(each, builder, prompt, group) for version, each in models.items()}
    return {
        "gap_to_own_version": max(errors[version][stamps == version].mean().item() for version in models),
        "gap_to_other_version": min(errors[version][stamps != version].mean().item() for version in models),
    }


def measure_faults(sampler, model, builder, prompt, ranks):
    """What each publish says, when the only change is the least that bfloat16 can show."""
    said = {}
    for version, fault in enumerate([*FAULTS, "none"], start=5):
        with torch.no_grad():
            trained = next(each for each in reversed(list(model.parameters())) if each.requires_grad)
            trained.view(-1)[-1] = 1e-6 * version
        try:
            with planted(fault, ranks):
                sampler.publish(ModelWeights(model, ranks), version)
            said[fault] = None
        except RunError as error:
            said[fault] = str(error)
    [group] = sample(sampler, [Request(prompt, 4, 24, TEMPERATURE, 0)])
    return {"said_of_faults": said, "gap_after_faults": gap(model, builder, prompt, group)}


@contextmanager
def planted(fault, ranks):
    """Through a file, as a server's workers are other processes. Only the last rank's worker reads it."""
    path = Path(os.environ[FAULT_FILE])
    ranks.once(lambda: path.write_text(fault))
    try:
        yield
    finally:
        ranks.once(path.unlink)


def measure_requests(sampler, model, builder, prompt):
    [greedy] = sample(sampler, [Request(prompt, 2, 8, 0.0, 0)])
    logits = next_token_logits(model, builder, prompt, greedy[0].ids)
    logits[:, builder.banned_ids] = -torch.inf
    shortfall = logits.max(-1).values - logits[range(len(logits)), greedy[0].ids.tolist()]
    figures = {"greedy_responses": len(greedy), "greedy_shortfall": shortfall.max().item(), "other_prompt": None}
    try:
        sample(sampler, [Request(dataclasses.replace(prompt, ids=prompt.ids[:-1]), 1, 1, 1.0, 0)])
    except RunError as error:
        figures["other_prompt"] = str(error)
    return figures


def main(folder: Path):
    recipe = load_recipe(folder / "probe.yaml")
    ranks = Ranks(recipe)
    builder = load_prompt_builder(recipe.model, recipe.prompt)
    prompts = build_prompts(builder, folder / f"figures-{ranks.rank}")
    model = load_model(recipe.model, torch.float32)
    torch.manual_seed(0)
    if recipe.model.lora_rank:
        from peft import LoraConfig, get_peft_model

        layers = r".*(?<!vision_model\.encoder)\.layers\.\d+\..*_proj"
        model = get_peft_model(model, LoraConfig(r=recipe.model.lora_rank, lora_alpha=8, target_modules=layers))
    model.to(ranks.device).eval()
    torch.manual_seed(ranks.rank)  # As in a run, the ranks' own generators differ.
    generator, untouched = torch.get_rng_state(), threads_and_stream(ranks)
    sampler = engine_sampler(recipe.sampler.kind, recipe, builder, ranks, seed=ranks.rank)
    figures = measure_updates(sampler, model, builder, prompts, ranks)
    last = list(prompts.values())[-1]
    figures |= measure_streaming(sampler, model, builder, last, ranks) | measure_draws(sampler, prompts["text"])
    if sampler.remote:
        figures |= measure_update_in_flight(sampler, model, builder, last, ranks)
    if FAULT_FILE in os.environ:
        figures |= measure_faults(sampler, model, builder, last, ranks)
    figures |= measure_requests(sampler, model, builder, last)
    ranks.barrier()
    sampler.close()
    ranks.barrier()
    figures["generator_untouched"] = torch.equal(generator, torch.get_rng_state())
    figures["threads_and_stream_untouched"] = untouched == threads_and_stream(ranks)
    figures["scratch_left"] = Path(recipe.output_dir, "published").exists()
    everyone = ranks.gather(figures)
    if ranks.first:
        (folder / "probe.json").write_text(json.dumps(everyone, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
