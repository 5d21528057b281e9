"""Whole runs of tiny models, for what depends on how responses stream: budgets, stops and ranks."""

import signal
from pathlib import Path

import numpy as np
import pytest
from runs import read_lines, run_command, tiny_overrides, tiny_recipe, train

from physics_r1.runtime.errors import Stopped
from physics_r1.runtime.signals import StopRequest
from physics_r1.sampling.protocol import FORCED
from physics_r1.sampling.transformers.sampler import TransformersSampler
from physics_r1.training.learner import Learner


def logged(run, step):
    return read_lines(Path(run) / "rollouts" / f"step-{step:06d}.jsonl")


def test_a_budget_closes_the_thinking_and_the_response_then_answers(vision_model, tmp_path, monkeypatch):
    trained, learn = [], Learner.learn
    monkeypatch.setattr(
        Learner, "learn", lambda self, groups, *rest: trained.extend(groups) or learn(self, groups, *rest)
    )
    settings = "rollout.thinking_budget=2", "rollout.max_tokens=12", "rollout.group_size=16", "steps=1"
    train(tiny_recipe(vision_model, tmp_path, *settings))
    rows = [row for group in trained for row in group.rollouts]
    forced = [row for row in rows if FORCED in row.versions]
    assert 0 < len(forced) < len(rows)
    assert {tuple(np.flatnonzero(~row.drawn)) for row in forced} == {(2, 3, 4, 5)}
    assert any(row.correct for row in forced)
    for name in "step-000001", "validation-000001":
        long = [line for line in read_lines(tmp_path / f"run/rollouts/{name}.jsonl") if line["tokens"] > 5]
        assert all("</think>" in line["response"] for line in long)
    [metrics] = read_lines(tmp_path / "run/metrics.jsonl")
    assert 0 < metrics["budget_share"] < 1
    assert metrics["logprob_gap"] < 1e-5


@pytest.mark.parametrize("staleness", [0, 1])
def test_a_stop_in_the_middle_of_the_stream_loses_nothing(text_model, tmp_path, monkeypatch, staleness):
    settings = f"rollout.staleness={staleness}", "rollout.probe=4", "steps=3", "checkpoint.every=0"
    settings += ("sampler.batch_size=16",)
    train(tiny_recipe(text_model, tmp_path, *settings, f"output_dir={tmp_path / 'whole'}"))
    stop, advance = StopRequest(), TransformersSampler.advance

    def signalling(*arguments):
        if (tmp_path / "run/metrics.jsonl").exists():
            stop.signal = signal.SIGUSR1
        return advance(*arguments)

    with monkeypatch.context() as patched, pytest.raises(Stopped):
        patched.setattr(TransformersSampler, "advance", signalling)
        train(tiny_recipe(text_model, tmp_path, *settings), stop)
    assert len(read_lines(tmp_path / "run/metrics.jsonl")) == 1
    train(tiny_recipe(text_model, tmp_path, *settings))
    assert all(logged(tmp_path / "run", step) == logged(tmp_path / "whole", step) for step in (1, 2, 3))


@pytest.mark.slow
def test_two_ranks_sample_the_batches_of_one_with_probes_and_fresh_problems(text_model, tmp_path):
    settings = ["rollout.probe=4", "steps=3", "optimizer.learning_rate=0", "fresh.families=circuits", "fresh.share=0.2"]
    settings += ["fresh.form=choice", "sampler.batch_size=16"]
    train(tiny_recipe(text_model, tmp_path, *settings, f"output_dir={tmp_path / 'one'}"))
    result = run_command(
        "train", "quickstart", *tiny_overrides(text_model, tmp_path, *settings), "distributed.processes=2"
    )
    assert result.returncode == 0, result.stderr
    assert all(logged(tmp_path / "run", step) == logged(tmp_path / "one", step) for step in (1, 2, 3))
    assert {"engine_busy_share/0", "engine_busy_share/1"} < read_lines(tmp_path / "run/metrics.jsonl")[0].keys()
