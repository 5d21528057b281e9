import runpy

import pytest
import torch
import transformers
from exports import plain_logits
from huggingface_hub import ModelCard
from runs import read_lines, tiny_recipe, train, write_pool
from typer.testing import CliRunner

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.cli import app
from physics_r1.training import assemble


def export(*arguments):
    return CliRunner().invoke(app, ["export", *map(str, arguments)], catch_exceptions=False)


@pytest.mark.parametrize("rank", [0, 4])
def test_an_export_gives_the_trained_policys_logits_in_plain_transformers(vision_model, tmp_path, monkeypatch, rank):
    policies, real = [], assemble.Policy
    monkeypatch.setattr(assemble, "Policy", lambda *args: policies.append(real(*args)) or policies[0])
    problem = read_problems(write_pool(tmp_path, figures=(1, 0)))[0]
    recipe = tiny_recipe(vision_model, tmp_path, f"model.lora_rank={rank}", "rollout.group_size=16")
    train(recipe)

    def logits(folder):
        model = transformers.AutoModelForImageTextToText.from_pretrained(folder)
        return plain_logits(model, transformers.AutoProcessor.from_pretrained(folder), recipe, problem)

    expected = plain_logits(
        policies[0].model, transformers.AutoProcessor.from_pretrained(vision_model), recipe, problem
    )
    for name, options in {"plain": [], "merged": ["--merge"], "earlier": ["--checkpoint", "1", "--merge"]}.items():
        export(tmp_path / "run", "--out", tmp_path / name, *options)
        assert torch.allclose(logits(tmp_path / name), expected, atol=1e-5) == (name != "earlier")
    assert not torch.allclose(logits(vision_model), expected, atol=1e-3)
    assert (tmp_path / "plain" / "adapter_config.json").exists() == bool(rank)
    assert not (tmp_path / "merged" / "adapter_config.json").exists()

    card = ModelCard.load(tmp_path / "plain" / "README.md")
    assert (card.data.library_name, card.data.pipeline_tag) == (
        "peft" if rank else "transformers",
        "image-text-to-text",
    )
    last = read_lines(tmp_path / "run" / "validation.jsonl")[-1]
    assert f"| 2 | {last['accuracy']:.1%} | 2 |" in card.text and "| Not stated | 8 |" in card.text
    assert not any(private in card.content for private in (str(tmp_path), str(vision_model), "Which way"))
    (tmp_path / "usage.py").write_text(card.text.partition("```python\n")[2].partition("```")[0])
    usage = runpy.run_path(tmp_path / "usage.py", {"FOLDER": tmp_path / "plain"})
    assert torch.allclose(plain_logits(usage["model"], usage["processor"], recipe, problem), expected, atol=1e-5)


def test_export_refuses_what_would_overwrite_or_mislead(text_model, tmp_path):
    train(tiny_recipe(text_model, tmp_path, "steps=1"))
    run, out = tmp_path / "run", tmp_path / "out"
    with pytest.raises(InputError, match="is not empty"):
        export(run, "--out", tmp_path)
    with pytest.raises(InputError, match="neither a run nor a checkpoint"):
        export(tmp_path, "--out", out)
    with pytest.raises(InputError, match="Choose one of: last, best, 1"):
        export(run, "--out", out, "--checkpoint", "7")
    (run / "checkpoints/step-000001/model/config.json").write_text("{}")
    with pytest.raises(InputError, match="is damaged"):
        export(run / "checkpoints/step-000001", "--out", out)
    assert not out.exists()
