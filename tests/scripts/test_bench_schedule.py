import json

import bench_schedule
import pytest
from simulated_engines import Card, Engines, World

from physics_r1.sampling.blocking import sample
from physics_r1.sampling.protocol import Request


def test_a_simulated_engine_takes_the_time_that_its_costs_add_up_to():
    world, card = World(1, median=1e9), Card()
    engines = Engines(world, 1, card, tick=0.01)
    sample(engines, [Request(world.prompt_of(world.problems["0"]), 16, 1000, 1.0, 0)])
    decoding = sum(card.step_seconds + card.cached_token_seconds * (500 + 16 * made) for made in range(1000))
    assert engines.time == pytest.approx(500 / card.prefill_rate + decoding, abs=0.02)


def test_the_last_line_has_each_ratio_to_the_baseline(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["bench_schedule.py", "--json", "--batches=1", "--gpus=2", "rollout.prompts=4"])
    bench_schedule.main()
    figures = json.loads(capsys.readouterr().out.splitlines()[-1])
    for arm in "on_policy", "partial", "probing":
        ratio = figures["arms"]["baseline"]["seconds"] / figures["arms"][arm]["seconds"]
        assert figures[arm] == pytest.approx(ratio, abs=1e-3)
