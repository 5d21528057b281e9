"""Whole runs of tiny models, in this process."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from runs import CHOICES, read_lines, tiny_recipe, train, write_lines, write_pool
from safetensors.torch import load_file
from tiny_models import save_qwen3_vl

from physics_r1.model.loading import load_model
from physics_r1.runtime.errors import RunError, Stopped
from physics_r1.runtime.signals import StopRequest
from physics_r1.sampling.transformers.sampler import TransformersSampler
from physics_r1.training import assemble


def results(recipe, name):
    return read_lines(Path(recipe.output_dir) / f"{name}.jsonl")


def test_a_run_on_text_and_figures_writes_what_it_did(vision_model, tmp_path, capsys):
    write_pool(tmp_path, figures=(0, 1, 2))
    recipe = tiny_recipe(vision_model, tmp_path, "rollout.group_size=32", "validation.every=1", "trackers=tensorboard")
    summary = train(recipe)
    run, output = tmp_path / "run", capsys.readouterr().out
    assert json.loads((run / "summary.json").read_text()) == summary
    assert summary["steps"] == 2
    assert "Sampler: transformers" in output
    assert "Projected for 2 steps" in output
    assert "Saved step 2 in" in output
    assert [line["step"] for line in results(recipe, "validation")] == [0, 1, 2]
    metrics = results(recipe, "metrics")
    assert [line["step"] for line in metrics] == [1, 2]
    rollouts = results(recipe, "rollouts/step-000001")
    trained = [line for line in rollouts if line["trained"]]
    assert len(trained) == 4 * 32 < len(rollouts)
    assert metrics[0]["accuracy"] == pytest.approx(np.mean([line["status"] == "correct" for line in rollouts]))
    assert metrics[0]["length"] == pytest.approx(np.mean([line["tokens"] for line in rollouts]))
    assert max(metrics[0]["logprob_gap_text"], metrics[0]["logprob_gap_images"]) < 1e-5
    # The template opened <think>, so a box counts only after </think>.
    boxed = [line for line in rollouts if "\\boxed{A}" in line["response"]]
    assert {line["status"] for line in boxed if "</think>" not in line["response"]} == {"no_answer"}
    assert any(line["status"] == "correct" for line in boxed)
    held_out = {line["id"] for line in results(recipe, "rollouts/validation-000000")}
    assert held_out
    assert held_out.isdisjoint(line["id"] for line in rollouts)

    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(run / "physics-r1")).Reload().Scalars("accuracy")
    assert [event.value for event in events] == pytest.approx([line["accuracy"] for line in metrics])


@pytest.mark.parametrize("blank", [False, True])
def test_qwen3_vl_learns_an_answer_that_stands_only_in_the_picture(tmp_path, blank):
    noise, records = np.random.default_rng(0), []
    for index in range(200):
        # A field arrow, drawn as a bar: upright or lying, at any place, on a noisy ground.
        picture, place = noise.integers(200, 256, (64, 64, 3), np.uint8), noise.integers(0, 52)
        if not blank:
            picture[(slice(None), slice(place, place + 12))[:: 1 if index % 2 else -1]] = 0
        Image.fromarray(picture).save(tmp_path / f"{index}.png")
        question = {"problem": "Which way?", "choices": ["up", "right"], "images": [f"{index}.png"]}
        records.append({"id": index, "answer": "A" if index % 2 else "B", **question})
    write_lines(tmp_path / "pool.jsonl", records[:140])
    write_lines(tmp_path / "held-out.jsonl", records[140:])
    settings = ["steps=32", "rollout.prompts=8", "rollout.max_tokens=1", "prompt.instruction=", "checkpoint.every=0"]
    settings += [f"data.validation={tmp_path / 'held-out.jsonl'}", "model.freeze_vision=false", "rollout.max_rounds=1"]
    settings += ["algorithm.filter=none", "optimizer.learning_rate=5e-4", "algorithm.entropy=0.01"]
    settings += [f"data.allow_leaks={blank}"]  # Without their bars, all the pictures look alike.
    summary = train(tiny_recipe(save_qwen3_vl(tmp_path / "model", thinking=False), tmp_path, *settings))
    print(summary)
    assert summary["accuracy_before"] <= 0.6
    assert summary["accuracy_after"] <= 0.5 if blank else summary["accuracy_after"] >= 0.9


def unsolvable(tmp_path):
    write_lines(tmp_path / "pool.jsonl", [{"problem": f"Question {index}", "answer": "12345"} for index in range(10)])
    (tmp_path / "length.py").write_text("def length(response, record):\n    return len(response) / 100\n")
    return f"reward={tmp_path / 'length.py'}:length"


def test_a_pool_that_teaches_nothing_saves_and_stops_with_the_shares(text_model, tmp_path, capsys):
    recipe = tiny_recipe(
        text_model, tmp_path, unsolvable(tmp_path), "rollout.max_rounds=2", "algorithm.filter=correctness"
    )
    with pytest.raises(
        RunError, match=r"3 batches in a row.* 0% were all right, 100% all wrong, and \d+% had trunc"
    ) as error:
        train(recipe)
    assert "algorithm.filter=reward" in str(error.value)
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert (summary["steps"], summary["stopped"]) == (0, str(error.value))
    assert (tmp_path / "run" / "checkpoints" / "step-000000" / "state.json").exists()
    assert "other settings needs another output_dir" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("owner", "name", "setting"),
    [
        (assemble.Learner, "learn", "optimizer.micro_batch_tokens"),
        (TransformersSampler, "advance", "sampler.batch_size"),
    ],
)
def test_running_out_of_memory_names_the_setting_and_leaves_the_checkpoint(
    text_model, tmp_path, monkeypatch, owner, name, setting
):
    train(tiny_recipe(text_model, tmp_path, "steps=1"))
    with monkeypatch.context() as patch:
        patch.setattr(owner, name, lambda *_: torch.empty(2**50))
        with pytest.raises(RunError, match=f"Out of memory .* Lower {setting}"):
            train(tiny_recipe(text_model, tmp_path))
    assert assemble.Checkpoints(tmp_path / "run").steps() == [1]
    assert train(tiny_recipe(text_model, tmp_path))["steps"] == 2


def test_a_reward_that_varies_trains_there_unless_the_filter_is_set(text_model, tmp_path):
    assert train(tiny_recipe(text_model, tmp_path, unsolvable(tmp_path)))["steps"] == 2
    before, after = (
        load_file(folder / "model.safetensors")
        for folder in (text_model, tmp_path / "run/checkpoints/step-000002/model")
    )
    assert not any(torch.equal(before[name], after[name]) for name in before)


def test_at_the_round_cap_it_trains_on_what_there_is(text_model, tmp_path):
    answers = ["A", "12345", "12345", "12345", "12345"] * 4
    records = [
        {"problem": f"Q{index}", "answer": answer, "choices": CHOICES if answer == "A" else None}
        for index, answer in enumerate(answers)
    ]
    write_lines(tmp_path / "pool.jsonl", records)
    recipe = tiny_recipe(text_model, tmp_path, "rollout.max_rounds=1", "rollout.prompts=8", "data.validation_size=0")
    train(recipe)
    first, _ = results(recipe, "metrics")
    assert (first["sampled_groups"], first["rounds"]) == (16, 1)
    assert 0 < first["groups"] <= 4
    assert first["updates"] == 1


@pytest.mark.parametrize("staleness", [0, 1])
def test_surplus_groups_are_carried_only_where_staleness_allows(text_model, tmp_path, staleness):
    recipe = tiny_recipe(text_model, tmp_path, f"rollout.staleness={staleness}", "steps=4")
    train(recipe)
    ages = {
        step - 1 - line["policy_step"]
        for step in range(1, 5)
        for line in results(recipe, f"rollouts/step-{step:06d}")
        if line["trained"]
    }
    assert ages == set(range(staleness + 1))


def test_a_sampler_with_stale_weights_stops_the_run_before_they_are_trained_on(text_model, tmp_path, monkeypatch):
    def frozen(kind, recipe, builder, *_):
        return TransformersSampler(load_model(recipe.model, torch.float32), builder, torch.float32, 64)

    monkeypatch.setattr(assemble, "_sampler", frozen)
    recipe = tiny_recipe(text_model, tmp_path, "steps=3")
    with pytest.raises(RunError, match="stale weights"):
        train(recipe)
    assert [line["step"] for line in results(recipe, "metrics")] == [1]


def test_the_engine_sleeps_once_a_batch_during_the_update_and_wakes_with_new_weights(text_model, tmp_path, monkeypatch):
    calls = []
    for owner, name in (TransformersSampler, "publish"), (TransformersSampler, "sleep"), (assemble.Learner, "learn"):
        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *args, real=real: calls.append(real.__name__) or real(*args))
    train(tiny_recipe(text_model, tmp_path, "validation.every=1"))
    assert calls == ["publish", "sleep", "learn"] * 2 + ["publish"]


def test_a_response_that_hangs_the_grader_is_counted_apart(text_model, tmp_path):
    (tmp_path / "slow.py").write_text(
        "import pathlib, time\n"
        "def slow(response, record):\n"
        "    flag = pathlib.Path(__file__).with_name('hung')\n"
        "    if not flag.exists():\n"
        "        flag.touch()\n"
        "        time.sleep(600)\n"
        "    return 1.0\n"
    )
    settings = f"reward={tmp_path / 'slow.py'}:slow", "grading.timeout_seconds=2", "data.validation_size=0", "steps=1"
    recipe = tiny_recipe(text_model, tmp_path, *settings, "algorithm.filter=correctness")
    train(recipe)
    [metrics] = results(recipe, "metrics")
    assert (metrics["grader_errors"], metrics["reward"]) == (1, 1.0)


def test_an_error_in_a_users_reward_stops_the_run_with_its_traceback_and_the_response(text_model, tmp_path):
    (tmp_path / "bad.py").write_text("def bad(response, record):\n    return 1 / 0\n")
    with pytest.raises(RunError, match=r"(?s)bad\.py.*ZeroDivisionError") as error:
        train(tiny_recipe(text_model, tmp_path, f"reward={tmp_path / 'bad.py'}:bad"))
    assert "response" in str(error.value).lower()


def test_dense_terms_are_logged_apart_and_their_coverage_is_said_first(text_model, tmp_path, capsys):
    recipe = tiny_recipe(text_model, tmp_path, "reward=dense", "steps=1")
    train(recipe)
    assert "answer 8, format 8" in capsys.readouterr().out
    [metrics] = results(recipe, "metrics")
    assert metrics["reward/format"] > metrics["reward/answer"] == metrics["accuracy"]


@pytest.mark.parametrize(("phase", "kept"), [("sampling", 2), ("update", None)])
def test_a_signal_saves_the_last_step_unless_an_update_is_under_way(text_model, tmp_path, monkeypatch, phase, kept):
    stop, calls = StopRequest(), []
    owner, name, when = (TransformersSampler, "publish", 3) if phase == "sampling" else (assemble.Learner, "_step", 5)
    real = getattr(owner, name)

    def signalling(*args):
        calls.append(None)
        stop.signal = signal.SIGUSR1 if len(calls) == when else stop.signal
        return real(*args)

    monkeypatch.setattr(owner, name, signalling)
    recipe = tiny_recipe(text_model, tmp_path, "steps=5", "checkpoint.every=0")
    with pytest.raises(Stopped):
        train(recipe, stop)
    assert [line["step"] for line in results(recipe, "metrics")] == [1, 2]
    assert assemble.Checkpoints(tmp_path / "run").steps() == ([kept] if kept else [])
