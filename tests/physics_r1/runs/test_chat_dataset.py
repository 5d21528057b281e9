"""`export --rollouts`, read by `datasets` and trained on by TRL."""

import shutil
from pathlib import Path

import datasets
import pytest
import transformers
import trl
from runs import read_lines, tiny_recipe, train, write_lines, write_pool
from trl import SFTConfig, SFTTrainer
from typer.testing import CliRunner

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.cli import app
from physics_r1.model.loading import load_prompt_builder


def export(*arguments):
    return CliRunner().invoke(app, ["export", "--rollouts", *map(str, arguments)], catch_exceptions=False)


def right(run):
    lines = [line for path in run.glob("rollouts/step-*") for line in read_lines(path)]
    return {(line["id"], line["response"]) for line in lines if line["status"] == "correct" and not line["truncated"]}


def text(turn):
    return turn["content"] if isinstance(turn["content"], str) else turn["content"][0]["text"]


def load(out, cache):
    place = {"path": str(out)} if out.is_dir() else {"path": out.suffix[1:].rstrip("l"), "data_files": str(out)}
    return datasets.load_dataset(**place, split="train", cache_dir=cache)


def sft_trainer(model, dataset, folder):
    settings = {"max_steps": 2, "max_length": None, "use_cpu": True, "bf16": False, "save_strategy": "no"}
    trainer = SFTTrainer(str(model), SFTConfig(folder, report_to=[], **settings), train_dataset=dataset)
    if "images" in dataset.column_names:
        trainer.processing_class.image_processor.do_resize = False  # The test's figures are below its usual minimum.
    return trainer


@pytest.mark.parametrize(("figures", "out"), [((0,), "sft.jsonl"), ((1,), "sft.parquet")])
def test_trl_gives_the_template_the_arguments_of_the_run(vision_model, tmp_path, figures, out):
    """Without them, Qwen3.5's own template would open the thinking, and the model would learn to close it at once."""
    model, run = shutil.copytree(vision_model, tmp_path / "model"), tmp_path / "run"
    shutil.copy(Path(trl.__file__).parent / "chat_templates" / "qwen3_5_think.jinja", model / "chat_template.jinja")
    problems = {problem.id: problem for problem in read_problems(write_pool(tmp_path, figures))}
    settings = "steps=1", "algorithm.filter=none", "rollout.prompts=2", "rollout.group_size=2"
    recipe = tiny_recipe(model, tmp_path, *settings, "prompt.chat_template_kwargs.enable_thinking=false")
    train(recipe)
    line = {"response": "\\boxed{A}", "status": "correct", "truncated": False}
    write_lines(run / "rollouts" / "step-000001.jsonl", [line | {"id": name} for name in problems])
    export(run, "--out", tmp_path / out)

    dataset, builder = load(tmp_path / out, tmp_path / "cache"), load_prompt_builder(recipe.model, recipe.prompt)
    trainer = sft_trainer(model, dataset, tmp_path / "trl")
    batch = trainer.data_collator([trainer.train_dataset[0]])
    [ids], [labels] = batch["input_ids"], batch["labels"]
    assert ids[labels == -100].tolist() == builder.build(problems[dataset[0]["id"]]).ids
    assert builder.tokenizer.decode(ids[labels != -100]) == "\\boxed{A}<|im_end|>\n"


@pytest.mark.parametrize(
    ("model", "figures", "out"),
    [("text_model", (0,), "sft.jsonl"), ("vision_model", (0,), "sft.parquet"), ("vision_model", (1, 0, 2), "sft")],
)
def test_trl_trains_on_the_right_responses_with_the_prompts_of_the_run(request, tmp_path, model, figures, out):
    model, run, out = request.getfixturevalue(model), tmp_path / "run", tmp_path / out
    problems = {problem.id: problem for problem in read_problems(write_pool(tmp_path, figures))}
    recipe = tiny_recipe(model, tmp_path, "steps=1", "rollout.group_size=32", "prompt.system=Be brief.")
    train(recipe)
    # Few responses of a random model are right and whole, so each training problem gets one more, twice.
    held_out = {line["id"] for line in read_lines(run / "rollouts" / "validation-000000.jsonl")}
    line = {"response": "Up.</think>\\boxed{A}", "status": "correct", "truncated": False}
    write_lines(run / "rollouts" / "step-000002.jsonl", [line | {"id": name} for name in [*problems] * 2])
    export(run, "--out", out)

    dataset = load(out, tmp_path / "cache")
    builder = load_prompt_builder(recipe.model, recipe.prompt)
    opening = "<think>\n" * builder.sees_images
    expected = [(name, opening + response) for name, response in right(run) if name not in held_out]
    assert sorted((row["id"], text(row["completion"][0])) for row in dataset) == sorted(expected)
    assert ("images" in dataset.column_names) == any(figures)

    trainer = sft_trainer(model, dataset, tmp_path / "trl")
    for row, prepared in zip(dataset, trainer.train_dataset, strict=True):
        batch = trainer.data_collator([prepared])
        [ids], [labels], prompt = batch["input_ids"], batch["labels"], builder.build(problems[row["id"]])
        assert ids[labels == -100].tolist() == prompt.ids
        assert opening + builder.tokenizer.decode(ids[labels != -100]) == text(row["completion"][0]) + "<|im_end|>\n"
        if prompt.images:
            assert batch["pixel_values"].equal(builder.pixels(prompt.images)["pixel_values"])
    assert trainer.train().training_loss > 0
    before = transformers.AutoModel.from_pretrained(model).get_input_embeddings().weight
    assert not trainer.model.get_input_embeddings().weight.equal(before)

    with pytest.raises(InputError, match=r"exists already|is not empty"):
        export(run, "--out", out)
    if any(figures):
        with pytest.raises(InputError, match="cannot hold these problems' figures"):
            export(run, "--out", tmp_path / "new.jsonl")
    for path in run.glob("rollouts/step-*"):
        path.unlink()
    with pytest.raises(InputError, match="no right response"):
        export(run, "--out", tmp_path / "new")
    assert not list(tmp_path.glob("new*"))
