"""Everything that would stop a run, found without loading its weights."""

import os
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

import torch
from huggingface_hub import constants

from physics_r1.config import Recipe
from physics_r1.config.cluster import Cluster
from physics_r1.launch.checks.cluster import with_cluster_checks
from physics_r1.launch.checks.findings import Finding, attempt, in_units
from physics_r1.launch.checks.memory import check_cpu_memory, check_memory, estimate_memory
from physics_r1.launch.checks.output_folder import check_output
from physics_r1.launch.checks.preflight import check_held_out, check_records, check_settings
from physics_r1.launch.checks.sources import architecture, as_its_run, fetch_for_checks, has_data
from physics_r1.launch.layout import Layout, cluster_layout
from physics_r1.model.architecture import known_config
from physics_r1.model.families import family_of
from physics_r1.training.paths import packing_note, routing_note, why_untuned
from physics_r1.training.problems import load_pool_alone, reward_coverage


def examine(recipe: Recipe, cluster: Cluster | None, example: Cluster | None = None) -> Iterator[Finding]:
    """For the cluster's nodes, or else for this machine. Where that has no GPU, the `example`'s stand in."""
    offline = bool(cluster and cluster.offline) or constants.HF_HUB_OFFLINE
    if cluster:
        layout = cluster_layout(recipe, cluster)
    else:
        cards = [torch.cuda.get_device_properties(index) for index in range(torch.cuda.device_count())]
        smallest = min((card.total_memory for card in cards), default=None)
        layout = Layout(1, recipe.distributed.processes or len(cards) or 1, bool(cards), smallest)
        yield from _check_gpus(recipe, layout, cards)
    if not offline:
        yield from fetch_for_checks(recipe)
    settings: list[Finding] = []
    recipe = as_its_run(recipe, settings.append)
    settings += check_settings([recipe], layout, offline)
    yield from with_cluster_checks(settings, cluster, [recipe]) if cluster else settings
    yield from _check_path(recipe, layout)
    if not layout.on_gpu:
        yield from _estimate_without_gpus(recipe, layout, example)
    yield from attempt("folder", check_output(recipe, layout))
    if not has_data(recipe.data):
        return
    if any(finding.topic == "model" and finding.level == "error" for finding in settings):
        yield from check_records([recipe])
        yield from check_held_out([recipe])
    else:
        yield from attempt("data", _check_pool(recipe))


def _check_gpus(recipe: Recipe, layout: Layout, cards: list[Any]) -> Iterator[Finding]:
    kind, count = recipe.sampler.resolved_kind(layout.on_gpu), len(cards)
    if kind == "server" and not recipe.sampler.urls:
        yield Finding("error", "sampler", "sampler.urls is empty. Set it, or add --cluster with sampling nodes.")
    if not count:
        cause = "torch finds no GPU" if torch.version.cuda or torch.version.hip else "this torch is built for CPUs only"
        text = f"The run would use {os.cpu_count()} CPU cores, as {cause}. On a login node, add --cluster."
        yield Finding("error" if kind == "vllm" else "warning", "GPUs", text)
        return
    names = ", ".join(dict.fromkeys(f"{card.name} ({in_units(card.total_memory)})" for card in cards))
    yield Finding("ok", "GPUs", f"{count} x {names}")
    if layout.ranks > count:
        yield Finding("error", "GPUs", f"distributed.processes is {layout.ranks}, with {count} GPUs. Lower it.")
    if recipe.model.dtype != "float32" and any(card.major < 8 for card in cards):
        yield Finding("warning", "GPUs", "These GPUs have no bfloat16 of their own. Set model.dtype=float32.")


def _check_path(recipe: Recipe, layout: Layout) -> Iterator[Finding]:
    if not (config := known_config(recipe.model)):
        return
    family, model = family_of(config), architecture(recipe.model)
    # A recipe that samples with vLLM is meant for GPUs, even if this machine has none.
    for_gpus = layout.on_gpu or recipe.sampler.resolved_kind(on_gpu=False) != "transformers"
    update = "On a GPU, the update" if for_gpus and not layout.on_gpu else "The update"
    if model and for_gpus and estimate_memory(recipe, model, layout.ranks).tuned:
        path = f"{update} takes the tuned path, if that passes its check at the start."
    elif for_gpus and (cause := why_untuned(recipe, model)):
        path = f"{update} takes the plain path, which is slower. The tuned one cannot be used: {cause}."
    else:
        path = f"{update} takes the plain path."
    yield Finding("ok" if family.packs else "warning", "family", f"{packing_note(recipe, family)} {path}")
    if note := routing_note(model, recipe.sampler.resolved_kind(layout.on_gpu)):
        yield Finding("ok", "family", note)
    if family.recurrence and for_gpus and not find_spec("fla"):
        text = "Linear attention would run as a loop in torch, which is slow. `pip install flash-linear-attention`."
        yield Finding("warning", "family", text)


def _estimate_without_gpus(recipe: Recipe, layout: Layout, example: Cluster | None) -> Iterator[Finding]:
    if not (model := architecture(recipe.model)):
        return
    if recipe.sampler.resolved_kind(on_gpu=False) == "transformers":
        yield check_cpu_memory(recipe, model, layout.ranks)
    elif example:
        for finding in check_memory(recipe, model, cluster_layout(recipe, example)):
            text = f"On the example cluster: {finding.text}"  # The user's own GPUs may be others.
            yield replace(finding, level="ok" if finding.level == "ok" else "warning", text=text)


def _check_pool(recipe: Recipe) -> Iterator[Finding]:
    pools = load_pool_alone(recipe)
    yield Finding("warning" if pools.dropped or pools.warnings else "ok", "data", pools.summary())
    yield Finding("ok", "reward", reward_coverage(recipe.reward, pools.train))
