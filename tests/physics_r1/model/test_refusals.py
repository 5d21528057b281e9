"""A model that cannot work is refused before the first step, with the cause."""

import json
import shutil

import pytest
import torch
import transformers
from runs import tiny_recipe, train, write_pool
from tiny_models import save_text_model, tokenizer

from data_gen.errors import InputError
from physics_r1.config import load_recipe
from physics_r1.launch.checks.sources import check_sources
from physics_r1.sampling.vllm.engine_options import engine_options
from physics_r1.training.policy import recurrence


def assert_refused(model, folder, cause, *overrides):
    with pytest.raises(InputError, match=cause):
        train(tiny_recipe(model, folder, *overrides))
    assert not (folder / "run" / "metrics.jsonl").exists()


def edited(model, folder, **settings):
    copy = shutil.copytree(model, folder / "model")
    (copy / "config.json").write_text(json.dumps(json.loads((copy / "config.json").read_text()) | settings))
    return copy


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("bert", {}, "is a bert encoder"),
        ("modernbert", {}, "is a modernbert encoder"),
        ("clip", {}, "writes no text"),
        ("t5", {}, "has an encoder and a decoder"),
        ("bart", {}, "has an encoder and a decoder"),
        ("gemma3_text", {"use_bidirectional_attention": True}, "its tokens see later ones"),
        ("llama", {"architectures": ["LlamaForSequenceClassification"]}, "SequenceClassification, which writes no"),
    ],
)
def test_a_model_that_writes_no_text_is_known_by_its_config(kind, settings, cause, tmp_path):
    transformers.AutoConfig.for_model(kind, **settings).save_pretrained(tmp_path / "model")
    tokenizer(thinking=False).save_pretrained(tmp_path / "model")
    assert_refused(tmp_path / "model", tmp_path, cause)


@pytest.mark.parametrize("rank", [0, 4])
def test_a_quantised_model_is_refused_by_the_run_and_before_the_queue(text_model, tmp_path, rank):
    model = edited(text_model, tmp_path, quantization_config={"quant_method": "awq", "bits": 4})
    assert_refused(model, tmp_path, r"is quantised \(awq\)", f"model.lora_rank={rank}")
    findings = check_sources(tiny_recipe(model, tmp_path), offline=True)
    assert ["quantised" in finding.text for finding in findings if finding.level == "error"] == [True]


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (None, "has no chat template"),
        ("{{ raise_exception('System role not supported') }}", "refuses the prompt .System role not supported"),
        ("{% for %}", "refuses the prompt"),
    ],
)
def test_a_missing_or_refusing_template(text_model, tmp_path, template, cause):
    file = edited(text_model, tmp_path) / "chat_template.jinja"
    file.write_text(template) if template else file.unlink()
    assert_refused(file.parent, tmp_path, cause)


def test_linear_attention_in_a_float32_engine():
    assert engine_options(load_recipe("qwen3.5-9b"))["dtype"] == "bfloat16"
    with pytest.raises(InputError, match=r"linear attention of Qwen/Qwen3\.5-9B in float32"):
        engine_options(load_recipe("qwen3.5-9b", ["model.dtype=float32"]))


def test_figures_for_a_text_model(text_model, tmp_path):
    write_pool(tmp_path, figures=(1,))
    assert_refused(text_model, tmp_path, "reads only text")


def test_weights_that_are_not_finite(text_model, tmp_path):
    model = transformers.AutoModelForCausalLM.from_pretrained(folder := edited(text_model, tmp_path))
    model.model.norm.weight.data = torch.full_like(model.model.norm.weight, torch.nan)
    model.save_pretrained(tmp_path / "spoilt")
    shutil.copy(tmp_path / "spoilt" / "model.safetensors", folder)
    assert_refused(folder, tmp_path, "not finite")


def test_a_head_that_the_trainer_would_scale_wrongly(tmp_path):
    """The trainer applies a `logit_scale`, which a Mistral ignores."""
    model = save_text_model(tmp_path / "model", "mistral", logit_scale=2.0)
    assert_refused(model, tmp_path, "trainer's log-probabilities differ from the model's own")


def test_packed_rows_that_lose_a_prompts_state_are_refused_and_train_unpacked(family_model, tmp_path, monkeypatch):
    recur = recurrence._recur
    monkeypatch.setattr(recurrence, "_recur", lambda *inputs, continued: recur(*inputs, continued=False))
    assert_refused(family_model("qwen3_5"), tmp_path, "packed log-probabilities differ.*optimizer.packing=false")
    settings = (
        "optimizer.packing=false",
        "steps=1",
        "algorithm.filter=none",
        "rollout.prompts=2",
        "rollout.group_size=2",
    )
    assert train(tiny_recipe(family_model("qwen3_5"), tmp_path, *settings))["steps"] == 1
