"""What a step says that it cost. Times are given here, never measured."""

import gzip
import json
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from runs import Parts, read_lines, rollout, tiny_recipe, train
from torch.utils.flop_counter import FlopCounterMode

from physics_r1.model.loading import load_model
from physics_r1.rollouts.dispatcher import Usage
from physics_r1.training.groups import Group
from physics_r1.training.monitoring import costs
from physics_r1.training.objective.batching import Piece
from physics_r1.training.policy import policy

SAMPLER = SimpleNamespace(ranks_per_engine=1, remote=False)


def test_the_flops_of_the_products_are_those_that_torch_counts(text_model, tmp_path):
    parts = Parts(tiny_recipe(text_model, tmp_path))
    with FlopCounterMode(display=False) as counter:
        load_model(parts.recipe.model, torch.float32)(torch.zeros(1, 50, dtype=torch.long), logits_to_keep=30)
    piece = Piece(Group("p", 20, 0, []), [rollout(ids=[1] * 30)], [0.0])
    products, attention = costs.forward_flops(parts.policy.architecture, [piece])
    assert products == counter.get_flop_counts()["Global"][torch.ops.aten.mm]
    assert attention == 2 * 4 * 128 * 50**2 / 2  # Layers x two products x query width x the causal half of all pairs.


@pytest.mark.parametrize(("rank", "passes"), [(0, 3), (4, 2)])
def test_rates_and_shares_match_the_sums_by_hand(text_model, tmp_path, monkeypatch, rank, passes):
    monkeypatch.setattr(costs, "matrix_rate", lambda *_: 1e8)
    monkeypatch.setattr(costs, "memory_rate", lambda *_: 1e7)
    parts = Parts(tiny_recipe(text_model, tmp_path, f"model.lora_rank={rank}"))
    meter, vocabulary = costs.Costs(parts.recipe, parts.ranks, parts.policy), len(parts.builder.tokenizer)
    engines = {"busy": {(0, 0): 2.0, (1, 0): 1.0}, "cache": {(0, 0): 1.6, (1, 0): 0.4}}
    usage = Usage(seconds=2.0, tokens=10, pairs=4 * 12 + 6 * 13, longest=6, **engines)
    groups = [Group("p", 10, 0, [rollout(1, [1] * 4), rollout(0, [1] * 6)])] * 4
    found = meter.metrics(parts.learner.plan(groups), 4.0, usage, SAMPLER)

    layers, head, pairs = 2 * 64 * (2 * 128 + 2 * 64 + 3 * 128), vocabulary * 64, 4 * 12 + 6 * 13
    read = 4 * (pairs * 2 * 2 * 64 + 6 * (layers + head))
    products, attention = 2 * (20 * layers + 10 * head), 4 * 2 * 128 * (pairs + 50)
    flops = 4 * (passes * products + 3 * attention) + 2 * (products + attention)  # The second update's old log-probs.
    expected = {
        "sample_tokens_per_second": 5,
        "sample_ceiling_share": read / 1e7 / 2,
        "engine_busy_share": 0.75,
        "engine_busy_share/0": 1,
        "engine_busy_share/1": 0.5,
        "engine_cache_share": 0.5,
        "update_tokens_per_second": 20,
        "update_ceiling_share": flops / 1e8 / 4,
    }
    assert found == pytest.approx(expected, rel=1e-3)


def test_each_step_logs_its_costs_and_one_is_traced(text_model, tmp_path):
    train(tiny_recipe(text_model, tmp_path, "profile_step=2"))
    for line in read_lines(tmp_path / "run" / "metrics.jsonl"):
        for phase in "sample", "update":
            names = f"{phase}_tokens_per_second", f"{phase}_ceiling_share", f"memory_{phase}_gib"
            assert min(line[name] for name in names) > 0
    events = {
        path.name: {event.get("name") for event in json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]}
        for path in (tmp_path / "run" / "traces").iterdir()
    }
    assert sorted(events) == [f"step-000002-{part}.json.gz" for part in ("old-log-probs", "sample", "update")]
    assert ["aten::_fused_adamw_" in names for _, names in sorted(events.items())] == [False, False, True]


def test_a_long_phase_is_traced_only_at_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(costs, "_TRACE_SECONDS", 0)
    tracer = costs.Tracer(tmp_path)
    tracer.begin(1)
    with tracer("update"):
        torch.ones(1).sin()
        tracer.tick()
        torch.ones(1).cos()
    text = gzip.decompress((tmp_path / "step-000001-update.json.gz").read_bytes())
    assert b"aten::sin" in text and b"aten::cos" not in text


def test_the_next_row_is_packed_while_this_one_is_in_use(text_model, tmp_path, monkeypatch):
    parts, packed, pack = Parts(tiny_recipe(text_model, tmp_path)), threading.Semaphore(0), policy.pack
    monkeypatch.setattr(policy, "pack", lambda *arguments: (pack(*arguments), packed.release())[0])
    rows = parts.policy.rows([[(parts.pool.prompt("p0"), [np.arange(length)])] for length in (1, 2, 3)])
    assert len(next(rows).targets) == 1
    assert [packed.acquire(timeout=60), packed.acquire(timeout=60), packed.acquire(blocking=False)] == [1, 1, 0]
    assert [len(row.targets) for row in rows] == [2, 3]
