"""Which groups make a batch, with the real collector and driver on engines in virtual time."""

import json
import threading
from collections import Counter
from statistics import fmean

import numpy as np
import pytest
from simulated_engines import Card, Engines, World, collector_on

from data_gen.problem import Problem
from physics_r1.config import load_recipe
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.collecting.collector import TRAINING
from physics_r1.training.collecting.group_sampler import Round
from physics_r1.training.collecting.history import chance_of_turn
from physics_r1.training.collecting.order import Order
from physics_r1.training.collecting.stream import Stream

SMALL = ["steps=1000", "rollout.prompts=8", "rollout.group_size=8", "rollout.max_tokens=3000", "rollout.revisit=1"]
CARD = Card(cache=20_000, cached_token_seconds=1e-6)  # It holds about five groups, so it fills and evicts.


class Run:
    def __init__(self, *overrides, world=None, engines=2, card=CARD, remote=False, stream=None, step=0):
        self.world, self.recipe = world or World(400, median=400), load_recipe("quickstart", [*SMALL, *overrides])
        self.engines = Engines(self.world, engines, card, remote, tick=0.5)
        self.collector, self.group_sampler = collector_on(self.recipe, self.world, self.engines)
        self.stream, self.step = stream or Stream(), step

    def batches(self, count):
        batches = []
        for _ in range(count):
            batches.append(self.collector.collect(self.stream, self.step))
            self.group_sampler.sleep()
            self.stream, self.step = batches[-1].stream, self.step + 1
        return batches

    def first_mixed(self, count):
        """From the simulated policy itself, with no engine: each group's problem and lengths."""
        order, settings, found, place = Order(self.recipe, self.world), self.recipe.rollout, [], 0
        while len(found) < count:
            problem, seed = order.first_from(place, Stream()).problem, derive_seed(self.recipe.seed, "rollout", place)
            made = [self.world.response(int(problem.id), seed + number) for number in range(settings.group_size)]
            if len({correct for _, correct in made}) > 1:
                found.append((problem.id, [min(length, settings.max_tokens) for length, _ in made]))
            place += 1
        return found


def shapes(batches):
    return [(group.problem_id, [len(row.ids) for row in group.rollouts]) for each in batches for group in each.groups]


@pytest.mark.parametrize("staleness", [0, 1, 3])
@pytest.mark.parametrize(("engines", "remote"), [(1, False), (5, False), (3, True)])
def test_batches_are_the_first_mixed_groups_whatever_their_lengths(staleness, engines, remote):
    run = Run(f"rollout.staleness={staleness}", engines=engines, remote=remote)
    assert shapes(run.batches(6)) == run.first_mixed(48)


def test_long_responses_are_not_dropped_more_often_even_where_many_grow_too_old():
    run = Run("rollout.staleness=1", engines=12)
    batches = run.batches(12)
    assert sum(batch.discarded_tokens for batch in batches) > sum(
        len(row.ids)
        for batch in batches
        for group in batch.sampled
        if group not in batch.groups
        for row in group.rollouts
    )
    trained = [length for _, lengths in shapes(batches) for length in lengths]
    expected = [length for _, lengths in run.first_mixed(96) for length in lengths]
    assert sum(length > 1000 for length in trained) == sum(length > 1000 for length in expected) > 30


@pytest.mark.parametrize("staleness", [0, 1, 2])
@pytest.mark.parametrize("remote", [False, True])
def test_each_token_keeps_its_version_and_none_is_too_old(staleness, remote):
    ages, continued = set(), 0
    for step, batch in enumerate(Run(f"rollout.staleness={staleness}", engines=8, remote=remote).batches(8)):
        for row in (row for group in batch.groups for row in group.rollouts):
            assert (np.diff(row.versions) >= 0).all()
            ages |= set(step - row.versions)
            continued += row.versions[0] != row.versions[-1]
    assert ages == set(range(staleness + 1))
    assert bool(continued) == bool(staleness)


def test_servers_sample_the_next_batch_during_the_update():
    run = Run("rollout.staleness=1", remote=True)
    driver, [first] = run.group_sampler.driver, run.batches(1)
    driver.usage(TRAINING)
    ticks = threading.Semaphore(0)
    driver.on_tick = ticks.release
    run.collector.sample_ahead(0)
    assert all(ticks.acquire(timeout=60) for _ in range(20))
    driver.pause()
    assert driver.usage(TRAINING).tokens > 5000
    assert shapes([first, *run.batches(2)]) == run.first_mixed(24)


def test_a_checkpoint_holds_partial_rollouts_token_for_token():
    run = Run("rollout.staleness=2", "rollout.probe=4")
    run.batches(3)
    state, tokens = run.stream.stored()
    read = Stream.read(json.loads(json.dumps(state)), tokens)
    assert any(group.completions.keys() - set(group.ended) for group in read.begun)
    for before, after in zip(run.stream.begun, read.begun, strict=True):
        assert (before.ended, before.scores, before.since) == (after.ended, after.scores, after.since)
        for number, row in before.completions.items():
            assert np.array_equal(row.versions, after.completions[number].versions)
    resumed = Run("rollout.staleness=2", "rollout.probe=4", stream=read, step=3, engines=3)
    assert shapes(resumed.batches(2)) == shapes(run.batches(2))


def test_groups_that_a_checkpoint_of_format_1_carried_open_the_next_batch():
    rollouts = [
        {"ids": [7, 8], "sampler_log_probs": [-1, -2], "truncated": False, "reward": reward, "terms": {}}
        | {"verdict": [status, "", "1"]}
        for reward, status in [(1.0, "correct"), (0.0, "wrong")] * 4
    ]
    carried = [{"problem_id": "5", "prompt_tokens": 9, "version": 0, "rollouts": rollouts}]
    stream = Stream.read({"cursor": 30, "sampled": 30, "accepted": 9, "history": {}, "carried": carried}, b"")
    [batch] = Run("rollout.staleness=1", stream=stream, step=1).batches(1)
    assert shapes([batch])[0] == ("5", [2] * 8)
    assert batch.stream.cursor == 30 + len(batch.sampled) - 1


def test_what_a_full_engine_gives_back_is_sampled_to_its_end_in_validation_too():
    run = Run(card=Card(cache=8000, cached_token_seconds=1e-6))
    given_back, abort = [], run.engines.abort
    run.engines.abort = lambda keys: given_back.extend(keys) or abort(keys)
    groups = run.group_sampler.groups(Round(run.world, [(name, 0) for name in run.world.ids[:40]], 4, 9000, 1.0, 0))
    assert given_back
    for number, group in enumerate(groups):
        assert [len(row.ids) for row in group.rollouts] == [run.world.response(number, seed)[0] for seed in range(4)]


def test_probes_spare_most_rollouts_of_groups_that_agree_and_never_shorten_a_trained_group():
    settings = "rollout.group_size=16", "rollout.prompts=32"
    plain, probed = (Run(*settings, f"rollout.probe={size}", world=World(400, median=5)).batches(4) for size in (0, 4))
    assert {len(group.rollouts) for batch in probed for group in batch.groups} == {16}
    assert {len(group.rollouts) for batch in probed for group in batch.sampled if group not in batch.groups} == {4}
    wasted = [fmean(batch.discarded_tokens for batch in batches) for batches in (plain, probed)]
    assert wasted[1] < 0.7 * wasted[0]


def test_a_problem_that_has_been_mixed_goes_on_although_its_probes_agree():
    world = World(50, median=20)
    world.rates[:] = 0.1
    stream = Stream(history=dict.fromkeys(world.ids[:25], (6, 10)))
    [batch] = Run("rollout.group_size=16", "rollout.probe=2", "rollout.prompts=16", world=world, stream=stream).batches(
        1
    )
    agreeing = [group for group in batch.sampled if len({row.correct for row in group.rollouts[:2]}) == 1]
    assert {(int(group.problem_id) < 25, len(group.rollouts)) for group in agreeing} == {(True, 16), (False, 2)}


def test_nothing_starts_beyond_a_batch_that_is_sure_to_be_full():
    run, started = Run(card=Card()), Counter()
    add = run.engines.add
    run.engines.add = lambda key, request, engine: (
        started.update([(run.step, request.seed)]) or add(key, request, engine)
    )
    run.batches(10)
    assert max(started.values()) <= 2  # A spare may be stopped, and then be needed after all.


def test_a_batch_that_finds_nothing_stops_at_the_cap():
    world = World(400, median=20)
    world.rates[:] = 0
    run = Run("rollout.max_rounds=3", world=world)
    [batch] = run.batches(1)
    assert (len(batch.groups), len(batch.sampled)) == (0, 48)
    assert run.group_sampler.driver.usage(TRAINING).tokens == batch.discarded_tokens
    assert batch.discarded_tokens == sum(len(row.ids) for group in batch.sampled for row in group.rollouts)


def three_kinds(*overrides):
    world = World(60, median=5)
    world.rates = np.repeat([0, 0.5, 1], 20)
    return Run("rollout.revisit=0.1", *overrides, world=world)


def turns(batches, kind):
    asked = Counter(group.problem_id for batch in batches for group in batch.sampled)
    return [count for name, count in asked.items() if int(name) // 20 == kind]


def test_problems_that_are_always_right_or_wrong_get_few_turns_but_some():
    batches = three_kinds().batches(60)
    for kind in 0, 2:
        assert len(turns(batches, kind)) == 20
        assert 40 < sum(turns(batches, kind)) < sum(turns(batches, 1)) / 5


def test_a_problem_comes_back_for_good_once_the_model_can_solve_it():
    run = three_kinds()
    run.batches(20)
    run.world.rates[:20] = 0.5
    batches = run.batches(150)[-30:]
    assert sum(turns(batches, 0)) > 0.8 * sum(turns(batches, 1))


@pytest.mark.parametrize("setting", ["rollout.revisit=1", "algorithm.filter=none", "algorithm.filter=reward"])
def test_turned_off_every_problem_has_one_turn_an_epoch(setting):
    batches = three_kinds(setting).batches(20)
    counts = [count for kind in range(3) for count in turns(batches, kind)]
    assert batches[-1].stream.cursor == sum(counts)
    assert max(counts) - min(counts) <= 1


@pytest.mark.parametrize(
    ("metadata", "low", "high"),
    [
        ({}, 1, 1),
        ({"pass_count": 1, "rollouts": 16}, 1, 1),
        ({"pass_count": 0, "rollouts": 16}, 0, 0.1),
        ({"pass_count": 16, "rollouts": 16}, 0, 0.1),
        ({"pass_count": "many", "rollouts": 16}, 1, 1),
        ({"pass_count": 17, "rollouts": 16}, 1, 1),
    ],
)
def test_curriculum_counts_stand_in_until_the_run_has_its_own(metadata, low, high):
    problem = Problem(id="p", problem="?", metadata=metadata)
    assert low <= chance_of_turn({}, problem, 16) <= high
    assert chance_of_turn({"p": (8, 8)}, problem, 16) == 1
