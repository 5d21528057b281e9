"""A run whose `model.name` is another run."""

import shutil

import pytest
import torch
import transformers
from runs import read_lines, tiny_recipe, train, write_lines

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.rollouts.model_spec import find_model
from physics_r1.runs.continuing import as_begun, check_folder
from physics_r1.runs.export import export_model, find_checkpoint
from physics_r1.runs.lineage import seen_by, training_digest
from physics_r1.runs.source import with_source

STILL = "steps=1", "optimizer.learning_rate=0"
OTHERS = [
    {"id": f"q{n}", "problem": f"Pick a letter for crate {n}.", "answer": "A", "choices": list("wxyz")}
    for n in range(9)
]


@pytest.fixture(scope="module")
def earlier(text_model, tmp_path_factory):
    """A whole run, `rank-0`, and a LoRA run, `rank-4`."""
    folder = tmp_path_factory.mktemp("earlier")
    for rank in 0, 4:
        settings = f"model.lora_rank={rank}", f"output_dir={folder / f'rank-{rank}'}", "optimizer.learning_rate=1e-2"
        train(tiny_recipe(text_model, folder, *settings))
    return folder


def logits(run, out, choice=None):
    recipe, checkpoint = find_checkpoint(run, choice)
    export_model(recipe, checkpoint, out, merge=True)
    model, reader = (
        kind.from_pretrained(out) for kind in (transformers.AutoModelForCausalLM, transformers.AutoTokenizer)
    )
    return model(**reader("Which way?", return_tensors="pt")).logits


@pytest.mark.parametrize(("before", "after"), [(0, 0), (0, 4), (4, 4), (4, 0)])
def test_a_run_starts_from_anothers_weights_and_needs_that_run_no_more(earlier, tmp_path, before, after):
    source, run = shutil.copytree(earlier / f"rank-{before}", tmp_path / "first"), tmp_path / "run"
    first, second = (logits(source, tmp_path / f"at-{step}", step) for step in "12")
    assert not torch.allclose(first, second, atol=1e-3)
    write_lines(tmp_path / "pool.jsonl", OTHERS)
    settings = *STILL, f"model.lora_rank={after}", "model.checkpoint=1"
    train(tiny_recipe(source, tmp_path, *settings))
    with pytest.raises(InputError, match="holds another run"):
        train(tiny_recipe(source, tmp_path, *settings, "model.checkpoint=2"))

    shutil.rmtree(source / "checkpoints" / "step-000001")
    assert check_folder(as_begun(tiny_recipe(source, tmp_path, *settings, "model.checkpoint=last"))[0]) == []
    shutil.rmtree(source)
    train(tiny_recipe(source, tmp_path, *settings, "steps=2"))
    assert torch.allclose(logits(run, tmp_path / "out"), first, atol=1e-5)
    assert max(line["logprob_gap"] for line in read_lines(run / "metrics.jsonl")) < 1e-4
    assert "an earlier run" in (tmp_path / "out" / "README.md").read_text()

    old = read_problems(earlier / "pool.jsonl")
    start = find_model(str(run), "base")
    assert bool(start.adapter) == bool(before)
    for model in run / "checkpoints" / "step-000002", tmp_path / "out", tmp_path / start.name:
        assert {name for seen in seen_by(model) for name in seen.hits(old)} == {problem.id for problem in old}


def test_a_third_run_outlives_both_and_its_digest_follows_its_source(earlier, text_model, tmp_path):
    source = shutil.copytree(earlier / "rank-0", tmp_path / "first")
    expected = logits(source, tmp_path / "expected")
    for name, model in {"second": source, "third": tmp_path / "second", "fresh": text_model}.items():
        train(tiny_recipe(model, tmp_path, *STILL, "model.lora_rank=4", f"output_dir={tmp_path / name}"))
    assert len({training_digest(tmp_path / name, "step 1") for name in ("second", "third", "fresh")}) == 3
    shutil.rmtree(source)
    shutil.rmtree(tmp_path / "second")
    assert torch.allclose(logits(tmp_path / "third", tmp_path / "out"), expected, atol=1e-5)


@pytest.mark.parametrize("rank", [0, 4])
def test_a_benchmark_that_the_earlier_run_trained_on_is_refused(earlier, tmp_path, rank):
    write_lines(tmp_path / "pool.jsonl", OTHERS)
    with pytest.raises(InputError, match=r"was itself trained on \d+ problems"):
        train(tiny_recipe(earlier / f"rank-{rank}", tmp_path, f"data.benchmarks={earlier / 'pool.jsonl'}"))


def test_an_exported_adapter_is_a_source_and_mistakes_are_named(earlier, text_model, tmp_path):
    export_model(*find_checkpoint(earlier / "rank-4"), tmp_path / "adapter", merge=False)
    model = with_source(tiny_recipe(tmp_path / "adapter", tmp_path, "model.lora_rank=4"))[0].model
    assert (model.name, model.adapter) == (str(text_model), str(tmp_path / "adapter"))
    for name, setting, said in [
        (earlier / "rank-4", "model.lora_rank=8", "set model.lora_rank=4 model.lora_alpha=8"),
        (earlier / "rank-0", "model.checkpoint=7", "Choose one of: last, best, 1, 2"),
        (earlier / "rank-0", f"output_dir={earlier / 'rank-0'}", "is this run itself"),
        (text_model, "model.checkpoint=best", "is for a run"),
    ]:
        with pytest.raises(InputError, match=said):
            train(tiny_recipe(name, tmp_path, setting))
    assert not (tmp_path / "run").exists()
