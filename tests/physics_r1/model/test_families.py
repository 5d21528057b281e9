"""Each family at a tiny size with its real classes, against the model by itself."""

from unittest.mock import patch

import pytest
import torch
from plain_model import check_against_plain, own_log_probs, sampler_differences
from runs import Parts, read_lines, tiny_recipe, train, write_pool
from safetensors.torch import load_file
from tiny_models import FAMILIES, NEWER_FAMILIES, SMALL_FIGURES, TEXT_MODELS, WITHOUT_FIGURES

from physics_r1.config import schema
from physics_r1.model.architecture import read_architecture
from physics_r1.model.loading import load_model
from physics_r1.runs.export import export_model, find_checkpoint
from physics_r1.sampling.blocking import sample
from physics_r1.sampling.protocol import Request
from physics_r1.sampling.transformers.sampler import TransformersSampler
from physics_r1.training.policy import attention

ROUNDING, BFLOAT16_ROUNDING = 2e-5, 0.2
SHORT = "prompt.instruction=Box it."
GEMMA4 = {"sliding_window": 12, "global_head_dim": 32, "hidden_size_per_layer_input": 0}
each_family = pytest.mark.parametrize("family", FAMILIES)


def recipe_for(family, family_model, folder, *overrides):
    write_pool(folder, figures=(0,) if family in WITHOUT_FIGURES else (2, 0, 0, 1))
    return tiny_recipe(family_model(family), folder, SHORT, SMALL_FIGURES, *overrides)


def sampler_gap(parts, tokens=50):
    """The largest difference from the trainer, over unlike prompts, begun responses, and rows that fork and end."""
    sampler = TransformersSampler(parts.policy.model, parts.builder, parts.policy.dtype, 64)
    requests = [
        Request(parts.pool.prompt(name), 3, tokens - 9 * n, 0.9, n, begun=range(40, 40 + begun))
        for n, (name, begun) in enumerate([("p0", 0), ("p1", 0), ("p2", 1), ("p3", 20)])
    ]
    with patch.object(parts.builder, "stop_ids", []):
        groups = sample(sampler, requests)
    return max(float(each.max()) for each in sampler_differences(parts, requests, groups))


@each_family
def test_packed_rows_and_the_sampler_give_the_models_own_log_probs(family, family_model, tmp_path, monkeypatch):
    """Prompts and responses are longer than Gemma's window, and than a chunk of Qwen3.5's recurrence."""
    monkeypatch.setattr(attention, "_QUERIES_AT_ONCE", 24)
    settings = "rollout.max_tokens=90", "prompt.system=You are a careful physicist.", "model.freeze_vision=false"
    parts = Parts(recipe_for(family, family_model, tmp_path, *settings, "model.gradient_checkpointing=true"))
    assert parts.policy.packed and f"family is {parts.policy.family.name}." in parts.policy.path
    log_probs, gradients = check_against_plain(parts, ROUNDING)
    gap = sampler_gap(parts)
    print(f"{family}: log-probs {log_probs:.0e}, gradients {gradients:.0e}, sampler {gap:.0e}")
    assert gap < ROUNDING


@pytest.mark.parametrize("family", NEWER_FAMILIES)
def test_so_do_they_in_bfloat16_which_a_gpu_takes(family, family_model, tmp_path):
    """The weights stay in float32, so every layer must work under autocast."""
    parts = Parts(recipe_for(family, family_model, tmp_path, "model.dtype=bfloat16"))
    errors = *check_against_plain(parts, BFLOAT16_ROUNDING), sampler_gap(parts, 30)
    assert min(errors) > ROUNDING and max(errors) < BFLOAT16_ROUNDING


@pytest.mark.parametrize("kind", TEXT_MODELS)
def test_so_do_the_models_without_a_vision_tower(kind, tmp_path):
    model = FAMILIES["llama"](tmp_path / "model", kind, **TEXT_MODELS[kind])
    parts = Parts(tiny_recipe(model, tmp_path, SHORT, "rollout.max_tokens=30"))
    assert parts.policy.packed
    check_against_plain(parts, ROUNDING)
    assert sampler_gap(parts, 30) < ROUNDING


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("gemma2", {"sliding_window": 12}),
        ("gemma4_text", {**GEMMA4, "layer_types": ["sliding_attention", "full_attention"]}),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}),
        ("mixtral", {"num_local_experts": 4, "sliding_window": 12}),
    ],
)
def test_an_unknown_family_takes_the_plain_path_and_says_what_it_costs(kind, settings, tmp_path):
    parts = Parts(tiny_recipe(FAMILIES["llama"](tmp_path / "model", kind, **settings), tmp_path, SHORT))
    assert not parts.policy.packed and "unknown family" in parts.policy.path and "8 times" in parts.policy.path
    check_against_plain(parts)
    assert sampler_gap(parts) < ROUNDING


@pytest.mark.parametrize("rank", [0, 4], ids=["whole", "lora"])
@pytest.mark.parametrize("family", NEWER_FAMILIES)
def test_a_run_resumes_and_exports_what_it_trained(family, rank, family_model, tmp_path):
    settings = f"model.lora_rank={rank}", "algorithm.filter=none", "algorithm.entropy=0.1", "rollout.prompts=2"
    recipe = recipe_for(family, family_model, tmp_path, *settings, "rollout.group_size=4")
    train(recipe.model_copy(update={"steps": 1}))
    train(recipe)
    lines = read_lines(tmp_path / "run" / "metrics.jsonl")
    assert [line["step"] for line in lines] == [1, 2] and all(line["logprob_gap"] < ROUNDING for line in lines)
    assert all(line.get("routing_gap") == (0 if "moe" in family else None) for line in lines)

    _, checkpoint = find_checkpoint(tmp_path / "run")
    export_model(recipe, checkpoint, tmp_path / "export", merge=True)
    parts = Parts(recipe, checkpoint=checkpoint)
    prompt, response = parts.pool.prompt("p0"), list(range(30, 60))
    exported, base = (
        own_log_probs(load_model(model, torch.float32), parts.builder, prompt, response, recipe.rollout.temperature)
        for model in (schema.Model(name=str(tmp_path / "export")), recipe.model)
    )
    assert torch.allclose(parts.policy.log_probs([(prompt, [response])]), exported, atol=ROUNDING)
    assert (exported - base).abs().max() > 1e-3


@each_family
def test_the_sizes_are_those_of_the_real_classes(family, family_model, tmp_path):
    parts = Parts(recipe_for(family, family_model, tmp_path, "model.lora_rank=1"))
    sizes, counts = read_architecture(family_model(family)), [0, 0]
    for parameter in parts.policy.model.parameters():
        counts[parameter.requires_grad] += parameter.numel()
    assert [sizes.parameters, sizes.adapter_parameters] == counts


def test_experts_are_saved_and_published_with_their_axes_as_vllm_reads_them(family_model, tmp_path):
    policy = Parts(recipe_for("qwen3_vl_moe", family_model, tmp_path)).policy
    policy.save(tmp_path / "saved")
    name = "model.language_model.layers.0.mlp.experts.gate_up_proj"
    own = policy.model.get_parameter(name)
    for weights in load_file(tmp_path / "saved" / "model.safetensors"), dict(policy.named_tensors()):
        assert weights[name].shape == (4, 64, 192) and torch.equal(weights[name], own.mT)


def test_gemmas_tower_is_saved_and_published_with_its_names_as_vllm_reads_them(family_model, tmp_path):
    policy = Parts(recipe_for("gemma3", family_model, tmp_path)).policy
    policy.save(tmp_path / "saved")
    for weights in load_file(tmp_path / "saved" / "model.safetensors"), dict(policy.named_tensors()):
        assert {"vision_tower.vision_model." in name for name in weights if "vision_tower" in name} == {True}


def test_the_routing_gap_counts_the_experts_that_differ(family_model, tmp_path):
    parts = Parts(recipe_for("qwen3_vl_moe", family_model, tmp_path))
    sampler = TransformersSampler(parts.policy.unsharded_copy(), parts.builder, torch.float32, 8, is_copy=True)
    sampler.publish(parts.policy, 0)
    parts.builder.stop_ids = [0]
    sample(sampler, [Request(parts.pool.prompt(name), 2, 12, 1.0, 0) for name in ("p0", "p1")])
    assert parts.policy.routing_gap(sampler.routes) == 0
    with torch.no_grad():  # Of four experts, the last of two layers now takes the two that it left.
        parts.policy.model.get_decoder().layers[1].mlp.gate.weight.neg_()
    assert parts.policy.routing_gap(sampler.routes) == 0.5
