"""A run whose golds are sentences, with a judge that fails on some answers."""

import json

import pytest
from fake_chat import Answer, FakeChat, skip_waits
from runs import read_lines, tiny_recipe, train, write_lines

from data_gen.errors import InputError

GOLD = "Friction does negative work on the ball and turns its motion into heat"


def mark(call):
    """A random model's answers, sorted by their length."""
    rest = len(json.loads(call.turns[0])["final_answer"]) % 3
    return {"reason": "", "verdict": ["no", "yes"][rest - 1]} if rest else Answer("down", 500)


def test_sentences_are_trained_on_with_a_judge_and_its_failures_are_left_out(text_model, tmp_path, monkeypatch):
    skip_waits(monkeypatch)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-a-real-key")
    write_lines(tmp_path / "pool.jsonl", [{"problem": f"Why, in case {index}?", "answer": GOLD} for index in range(10)])
    with FakeChat(mark) as server:
        keys = f"reward.terms.judge.model={server.model()}", "reward.terms.judge=0.5", "steps=1", "grading.workers=1"
        assert train(tiny_recipe(text_model, tmp_path, *keys))["steps"] == 1
        with pytest.raises(InputError, match=r"reward was 'binary terms.judge=0.5 .* is now 'binary terms.judge=0.7"):
            train(tiny_recipe(text_model, tmp_path, *keys, "reward.terms.judge=0.7"))
    run = tmp_path / "run"
    lines, [metrics] = read_lines(run / "rollouts/step-000001.jsonl"), read_lines(run / "metrics.jsonl")
    failed = [line for line in lines if line["status"] == "ungradable"]
    assert metrics["judge_failures"] == len(failed) > 0 and {line["advantage"] for line in failed} == {0}
    assert {line["reward"] for line in lines if line["status"] == "correct"} == {0.5}
    held_out = [line for file in run.glob("rollouts/validation-*") for line in read_lines(file)]
    assert all("judge" in line["reason"] or line["status"] == "no_answer" for line in held_out)
    assert json.loads((run / "run.json").read_text())["resolved_reward"]["terms"]["judge"]["weight"] == 0.5
    assert not any(b"sk-not-a-real-key" in path.read_bytes() for path in run.rglob("*") if path.is_file())
