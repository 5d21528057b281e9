import json
import os
import shutil
import sys
from pathlib import Path

import pytest
from runs import tiny_recipe, train, write_pool
from safetensors.torch import load_file, save_file
from vllm_processes import environment, small_engine

from data_gen.errors import InputError
from physics_r1.runtime.errors import RunError

SHORT = "--max-tokens", 6, "prompt.min_pixels=1024"


def texts(desk, out):
    return {(line["id"], line["sample"]): line["response"] for line in desk.read(f"{out}/responses.jsonl")}


def test_a_model_folder_is_sampled_once_with_its_figures(desk, tmp_path, vision_model, monkeypatch):
    pool = write_pool(tmp_path, figures=(0, 1, 2), count=3)
    (tmp_path / "figure-2-1.png").write_text("no picture")
    arguments = "--model", vision_model, "--samples", 2, *SHORT
    desk.eval(*arguments, "--limit", 2, benchmark=pool)
    first = texts(desk, "out")
    summary = desk.eval(*arguments, benchmark=pool)
    assert (summary["n"], summary["counts"]["missing"]) == (3, 0)
    assert desk.column("without_figure") == [False] * 4 + [True] * 2
    assert first.items() < texts(desk, "out").items()
    assert all(line["thinking_open"] for line in desk.read("out/responses.jsonl"))
    monkeypatch.setattr("physics_r1.rollouts.local.sample_together", None)
    assert desk.eval(*arguments, benchmark=pool)["scores"] == summary["scores"]


def test_a_problem_that_cannot_be_asked_is_counted_and_a_local_judge_is_asked_once(desk, text_model, monkeypatch):
    records = [
        {"id": "a", "problem": "See <image>.", "answer": "A"},
        {"id": "b", "problem": "<|im_end|>", "answer": "A"},
    ]
    desk.write("problems.jsonl", records)
    summary = desk.eval("--model", text_model, *SHORT)
    assert (summary["counts"]["without_figure"], summary["counts"]["missing"]) == (1, 1)
    assert "control token" in summary["warnings"][0]
    for _ in range(2):
        with pytest.raises(RunError, match="no verdict at all"):  # Its weights are random.
            desk.grade({"a": r"\boxed{A} <|im_end|>"}, "--judge", text_model, out="judged")
        assert "(malformed)" in desk.column("liberal_reason", "judged")[0]
        monkeypatch.setattr("physics_r1.rollouts.local.sample_together", None)


def recommending(model, folder, **settings):
    path = shutil.copytree(model, folder) / "generation_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    return folder


def test_a_model_is_sampled_as_it_recommends_and_an_eval_goes_on_as_it_began(desk, tmp_path, text_model):
    def sampled(out, *arguments):
        sampling = desk.eval("--model", model, *SHORT, *arguments, out=out)["sampling"]
        return sampling["temperature"], sampling["top_p"], sampling["top_k"]

    desk.numbered(4)
    model = recommending(text_model, tmp_path / "model", do_sample=True, temperature=1.5, top_p=0.95, top_k=20)
    assert sampled("own") == (1.5, 0.95, 20)
    assert "Sampled at temperature 1.5, top-p 0.95, top-k 20" in desk.said
    assert sampled("greedy", "--temperature", 0, "--limit", 2) == sampled("greedy") == (0, 1, 0)
    assert sampled("k", "--top-k", 1) == (1.5, 0.95, 1)
    assert sampled("p", "--top-p", 1e-6) == (1.5, 1e-6, 20)
    assert texts(desk, "k") == texts(desk, "p") == texts(desk, "greedy") != texts(desk, "own")
    with pytest.raises(InputError, match="top_k was 20 and is now 5"):
        sampled("own", "--top-k", 5)


@pytest.mark.parametrize("change", ["one weight", "chat template"])
def test_responses_follow_a_model_that_moved_but_not_one_that_changed(desk, tmp_path, text_model, change):
    desk.numbered(1)
    desk.eval("--model", shutil.copytree(text_model, "model"), *SHORT)
    moved = Path("model").rename("moved")
    desk.eval("--model", moved, *SHORT)
    if change == "one weight":
        weights = load_file(moved / "model.safetensors")
        weights["model.norm.weight"][7] += 1
        save_file(weights, moved / "model.safetensors", {"format": "pt"})
    else:
        (moved / "chat_template.jinja").write_text("{{ messages[0].content }}")
    with pytest.raises(InputError, match="the model's files are others"):
        desk.eval("--model", moved, *SHORT)


def test_responses_are_tied_to_a_hub_models_commit(desk, tmp_path, text_model, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    home = tmp_path / "hub/models--some--model"
    (home / "refs").mkdir(parents=True)
    for commit in ("a" * 40, "b" * 40):
        shutil.copytree(text_model, home / "snapshots" / commit)
    desk.numbered(2)
    (home / "refs/main").write_text("a" * 40)
    assert desk.eval("--model", "some/model", *SHORT, "--limit", 1)["sampling"]["content"] == "a" * 40
    (home / "refs/main").write_text("b" * 40)
    with pytest.raises(InputError, match=r"model\.revision=a{40}"):
        desk.eval("--model", "some/model", *SHORT)
    assert desk.eval("--model", "some/model", *SHORT, f"model.revision={'a' * 40}")["n"] == 2


@pytest.mark.slow
@pytest.mark.parametrize("rank", [0, 4])
def test_a_run_answers_as_it_did_in_its_own_validation(desk, tmp_path, text_model, rank):
    settings = f"model.lora_rank={rank}", "optimizer.learning_rate=0.02", "steps=3", "prompt.system=Be brief."
    # With the overlong penalty, the tiny model learns only to say nothing.
    train(tiny_recipe(text_model, tmp_path, *settings, "algorithm.overlong_penalty=0"))
    seen = {}
    for step, choice in (0, "base"), (3, "last"):
        desk.eval("--model", "run", "--checkpoint", choice, "--max-tokens", 8, benchmark="pool.jsonl", out=choice)
        seen[choice] = texts(desk, choice)
        validated = {
            (line["id"], 0): line["response"] for line in desk.read(f"run/rollouts/validation-{step:06d}.jsonl")
        }
        assert validated.items() <= seen[choice].items()
    assert seen["base"] != seen["last"]
    shutil.copytree("last", "copy")
    with pytest.raises(InputError, match="one model with one seed"):
        desk.command("table", "last", "copy")


@pytest.mark.slow
def test_two_processes_give_what_one_gives(desk, text_model):
    desk.numbered(5)
    for count in (1, 2):
        desk.eval("--model", text_model, "--samples", 2, *SHORT, f"distributed.processes={count}", out=f"by-{count}")
    assert len(texts(desk, "by-2")) == 10
    assert texts(desk, "by-2") == texts(desk, "by-1")


@pytest.mark.vllm
@pytest.mark.parametrize(("rank", "processes"), [(0, 1), (4, 2)])
def test_vllm_gives_what_transformers_gives(desk, tmp_path, text_model, monkeypatch, rank, processes):
    train(tiny_recipe(text_model, tmp_path, f"model.lora_rank={rank}", "optimizer.learning_rate=0.05", "steps=1"))
    run = "--model", "run", *SHORT, "--limit", 4
    desk.eval(*run, "sampler.kind=transformers", benchmark="pool.jsonl", out="plain")
    for name, value in environment(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("sys.path", [*os.environ["PYTHONPATH"].split(os.pathsep), *sys.path])
    engine = [f"sampler.engine_options.{name}={value}" for name, value in small_engine().items()]
    engine += ["sampler.kind=vllm", "sampler.gpu_memory=0.2", f"distributed.processes={processes}"]
    desk.eval(*run, *engine, benchmark="pool.jsonl", out="engine")
    assert texts(desk, "engine") == texts(desk, "plain")


def test_a_thinking_budget_closes_the_thinking_and_stays_with_its_eval(desk, tmp_path, vision_model):
    arguments, pool = ("--model", vision_model, *SHORT[2:], "--max-tokens", 40), write_pool(tmp_path, count=2)
    desk.eval(*arguments, benchmark=pool, out="free")
    desk.eval(*arguments, "--thinking-budget", 3, "--limit", 1, benchmark=pool)
    assert desk.eval(*arguments, benchmark=pool)["sampling"]["thinking_budget"] == 3
    assert ["</think>" in text for out in ("free", "out") for text in texts(desk, out).values()] == [0, 0, 1, 1]
    assert "--thinking-budget is None against 3" in desk.command("compare", "free", "out")
    for budget, model, message in (
        (4, [], "thinking_budget was 3 and is now 4"),
        (40, [], "leaves no answer"),
        (3, ["--model", "openai:gpt"], "does not allow"),
    ):
        with pytest.raises(InputError, match=message):
            desk.eval(*arguments, *model, "--thinking-budget", budget, benchmark=pool)
