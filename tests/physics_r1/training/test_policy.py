"""The policy's packed passes, against the plain model one row at a time."""

import pytest
import torch
from plain_model import check_against_plain, entries_of
from runs import Parts, tiny_recipe, write_pool
from tiny_models import save_text_model

from physics_r1.runtime.errors import RunError
from physics_r1.sampling.transformers.sampler import TransformersSampler
from physics_r1.training.learner import MicroBatch
from physics_r1.training.policy.forward import fuse_norms


@pytest.mark.parametrize(
    ("kind", "options", "packed"),
    [
        ("llama", {"tie_word_embeddings": True}, True),
        ("qwen2", {}, True),
        ("qwen3", {}, True),
        ("qwen2", {"use_sliding_window": True, "sliding_window": 16, "max_window_layers": 1}, True),
        ("gemma3_text", {"sliding_window": 16, "tie_word_embeddings": True}, True),
        ("mistral", {"sliding_window": 16}, False),
        ("granite", {"logits_scaling": 4.0}, False),
    ],
)
def test_log_probs_and_gradients_are_those_of_the_plain_model(tmp_path, kind, options, packed):
    parts = Parts(tiny_recipe(save_text_model(tmp_path / "model", kind, **options), tmp_path))
    assert parts.policy.packed == packed
    check_against_plain(parts)


@pytest.mark.parametrize("frozen", [True, False])
@pytest.mark.parametrize("system", ["null", "You are a careful physicist."])
def test_rows_with_no_one_and_several_figures_share_a_pass(vision_model, tmp_path, frozen, system):
    write_pool(tmp_path, figures=(2, 0, 1))
    parts = Parts(tiny_recipe(vision_model, tmp_path, f"model.freeze_vision={frozen}", f"prompt.system={system}"))
    assert parts.policy.packed
    check_against_plain(parts)


@pytest.mark.parametrize("kind", ["llama", "qwen2", "qwen3", "qwen3_vl"])
def test_the_norms_that_a_gpu_fuses_give_the_plain_models_gradient(vision_model, tmp_path, kind):
    model = vision_model if kind == "qwen3_vl" else save_text_model(tmp_path / "model", kind)
    parts = Parts(tiny_recipe(model, tmp_path, "model.gradient_checkpointing=true"))
    fuse_norms(parts.policy.model)
    with torch.profiler.profile() as profile:
        parts.policy.log_probs(entries_of(parts, parts.random_groups(1)))
    norms = sum("norm" in name for name, _ in parts.policy.model.get_decoder().named_parameters())
    assert [event.name for event in profile.events()].count("aten::rms_norm") == norms
    check_against_plain(parts)


def test_an_adapters_inputs_stay_in_bfloat16(text_model, tmp_path):
    parts, seen = Parts(tiny_recipe(text_model, tmp_path, "model.lora_rank=4", "model.dtype=bfloat16")), []
    adapter = parts.policy.model.get_decoder().layers[0].mlp.down_proj.lora_A["default"]
    adapter.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].dtype))
    parts.policy.log_probs(entries_of(parts, parts.random_groups(1)))
    assert (seen, adapter.weight.dtype) == ([torch.bfloat16], torch.float32)


def test_no_pass_waits_for_cudnn_to_plan_a_new_length(text_model, tmp_path):
    torch.backends.cuda.enable_cudnn_sdp(True)
    parts = Parts(tiny_recipe(text_model, tmp_path))
    assert not torch.backends.cuda.cudnn_sdp_enabled()
    torch.backends.cuda.enable_cudnn_sdp(True)
    TransformersSampler(parts.policy.model, parts.builder, torch.float32, 1)
    assert not torch.backends.cuda.cudnn_sdp_enabled()


def test_a_shared_start_a_prompt_and_equal_responses_each_pass_through_the_model_once(text_model, tmp_path):
    parts, lengths = Parts(tiny_recipe(text_model, tmp_path)), []
    embeddings = parts.policy.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: lengths.append(inputs[0].shape[1]))
    first, second = parts.pool.prompt("p0"), parts.pool.prompt("p1")
    scored = parts.policy.log_probs([(first, [[5, 6, 7], [8, 9], [5, 6, 7]]), (second, [[5, 6, 7]])])
    shared = len(parts.builder.tokenizer.encode("<|im_start|>user\nWhich way does body "))
    assert (len(scored), lengths) == (11, [len(first.ids) + len(second.ids) - shared + 2 + 1 + 2])


@pytest.mark.parametrize(("frozen", "passes"), [(True, 2), (False, 3)])
def test_a_frozen_tower_sees_each_prompts_figures_once(vision_model, tmp_path, frozen, passes):
    write_pool(tmp_path, figures=(1, 2))
    parts, calls = Parts(tiny_recipe(vision_model, tmp_path, f"model.freeze_vision={frozen}")), []
    if frozen and not parts.policy.vision.cached:
        pytest.skip("This version of transformers takes no image features.")
    parts.policy.model.model.visual.register_forward_pre_hook(lambda *_: calls.append("tower"))
    for _ in range(3):
        parts.policy.log_probs(entries_of(parts, parts.random_groups(2)))
    assert len(calls) == passes


@pytest.mark.slow
def test_smolvlms_cached_features_give_what_its_pixels_do(tmp_path):
    write_pool(tmp_path, figures=(2, 1))
    parts = Parts(tiny_recipe("HuggingFaceTB/SmolVLM-256M-Instruct", tmp_path, "prompt.max_pixels=262144"))
    entries = entries_of(parts, parts.random_groups(2))
    cached = parts.policy.log_probs(entries)
    parts.policy.vision.cached = False
    assert torch.allclose(cached, parts.policy.log_probs(entries), atol=1e-3)


def test_checkpointing_recomputes_the_language_layers_and_not_the_frozen_tower(vision_model, tmp_path):
    write_pool(tmp_path, figures=(1,))
    parts = Parts(tiny_recipe(vision_model, tmp_path, "model.gradient_checkpointing=true"))
    model, calls = parts.policy.model, []
    model.model.visual.blocks[0].attn.register_forward_pre_hook(lambda *_: calls.append("vision"))
    model.get_decoder().layers[0].self_attn.register_forward_pre_hook(lambda *_: calls.append("language"))
    parts.policy.accumulate(entries_of(parts, parts.random_groups(1)), lambda log_probs, _: log_probs.sum(), last=True)
    assert calls == ["vision", "language", "language"]
    assert all((parameter.grad is None) == ("visual" in name) for name, parameter in model.named_parameters())


def test_the_full_logits_are_never_held(tmp_path):
    vocabulary = 70_000
    parts = Parts(tiny_recipe(save_text_model(tmp_path / "model", vocab_size=vocabulary), tmp_path))
    with torch.profiler.profile(profile_memory=True) as profile:
        parts.policy.accumulate(
            [(parts.pool.prompt("p0"), [[1] * 600])], lambda log_probs, _: log_probs.sum(), last=True
        )
    assert 0 < max(event.self_cpu_memory_usage for event in profile.events()) < 600 * vocabulary * 4 / 4


@pytest.mark.parametrize(("rate", "clips"), [(0.0, False), (1e-3, True)])
def test_gspo_clips_when_the_policy_moves_and_never_on_noise(tmp_path, rate, clips):
    model = save_text_model(tmp_path / "model", attention_dropout=0.5)
    parts = Parts(tiny_recipe(model, tmp_path, "model.dtype=bfloat16", "optimizer.micro_batch_tokens=100"))
    metrics = parts.learner.learn(parts.random_groups(4), 0, rate, lambda gaps: None)
    assert metrics["updates"] == 2
    assert (metrics["clip_share"] > 0) == clips


def test_the_samplers_copy_keeps_its_rotary_frequencies_in_float32(text_model, tmp_path):
    copy = Parts(tiny_recipe(text_model, tmp_path, "model.dtype=bfloat16", "model.lora_rank=4")).policy.unsharded_copy()
    assert {parameter.dtype for parameter in copy.parameters()} == {torch.bfloat16}
    assert {buffer.dtype for buffer in copy.buffers()} == {torch.float32}


def test_small_updates_are_not_rounded_away_in_bfloat16(text_model, tmp_path):
    parts = Parts(tiny_recipe(text_model, tmp_path, "model.dtype=bfloat16"))
    weight = parts.policy.model.get_decoder().layers[0].mlp.up_proj.weight
    before = weight.clone()
    parts.learner.learn(parts.random_groups(2), 0, 1e-6, lambda gaps: None)
    assert (weight != before).float().mean() > 0.99


def test_lora_never_writes_to_the_base_and_publishes_only_the_adapter(text_model, tmp_path):
    parts = Parts(tiny_recipe(text_model, tmp_path, "model.lora_rank=4", "model.dtype=bfloat16"))
    before = {name: tensor.clone() for name, tensor in parts.policy.named_tensors()}
    for step in range(3):
        parts.learner.learn(parts.random_groups(4), 0, 1e-2, lambda gaps: None)
        parts.policy.save(tmp_path / f"published-{step}")
    assert all(torch.equal(tensor, before[name]) != ("lora" in name) for name, tensor in parts.policy.named_tensors())
    assert [path.name for path in (tmp_path / "published-2").glob("*.safetensors")] == ["adapter_model.safetensors"]


@pytest.mark.parametrize("rank", [0, 4])
def test_the_reference_stays_the_base_model(text_model, tmp_path, rank):
    parts = Parts(tiny_recipe(text_model, tmp_path, f"model.lora_rank={rank}", "algorithm.kl=0.1"))
    groups = parts.random_groups(4)
    entries = entries_of(parts, groups)
    base = parts.policy.log_probs(entries)
    for _ in range(2):
        metrics = parts.learner.learn(groups, 0, 1e-2, lambda gaps: None)
    assert metrics["kl"] > 1e-4
    assert torch.allclose(parts.policy.reference_log_probs(entries), base, atol=1e-6)


@pytest.mark.parametrize("where", ["loss", "gradient"])
def test_a_non_finite_update_never_reaches_the_weights(text_model, tmp_path, where):
    parts = Parts(tiny_recipe(text_model, tmp_path))
    before = [tensor.clone() for _, tensor in parts.policy.named_tensors()]
    losses = {
        "loss": lambda log_probs, _: log_probs.sum() + torch.inf,
        "gradient": lambda log_probs, _: (0 * log_probs).sqrt().sum(),
    }
    parts.policy.accumulate(entries_of(parts, parts.random_groups(1)), losses[where], last=True)
    assert parts.policy.optimizer.step(1.0) is None
    assert all(map(torch.equal, before, (tensor for _, tensor in parts.policy.named_tensors())))
    [update] = parts.learner.plan(parts.random_groups(2))
    parts.learner.accumulate(update, [MicroBatch(pieces) for pieces in update.micro_batches[0]])
    assert parts.policy.optimizer.step(1e-3) > 0


def test_three_dropped_updates_in_a_row_stop_the_run(text_model, tmp_path):
    parts = Parts(tiny_recipe(text_model, tmp_path))
    parts.policy.model.get_output_embeddings().weight.register_hook(lambda gradient: gradient * torch.nan)
    assert parts.learner.learn(parts.random_groups(4), 0, 1e-3, lambda gaps: None)["dropped_updates"] == 2
    with pytest.raises(RunError, match="3 updates in a row"):
        parts.learner.learn(parts.random_groups(4), 0, 1e-3, lambda gaps: None)
