"""Advantages, the filter and the loss, against values worked by hand."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from runs import rollout

from physics_r1.config import load_recipe, schema
from physics_r1.training.backends.plain import learning_rate
from physics_r1.training.groups import Group
from physics_r1.training.monitoring.diagnoses import gap_fault
from physics_r1.training.objective.advantages import group_advantages, is_informative, overlong_share, shaped_rewards
from physics_r1.training.objective.batching import plan_updates
from physics_r1.training.objective.losses import LossInputs, policy_loss, token_means
from rewards import Status

RECIPE = load_recipe("qwen3-vl-8b")


def group(*rollouts, name="p"):
    return Group(name, 10, 0, list(rollouts))


def test_advantages_use_the_sample_deviation():
    advantages = group_advantages(group(rollout(1), rollout(0), rollout(0), rollout(0)), RECIPE)
    assert advantages == pytest.approx([0.75 / 0.5001, *[-0.25 / 0.5001] * 3])


def test_a_grader_timeout_is_not_taken_for_a_wrong_answer():
    timed_out = rollout(0, status=Status.TIMEOUT)
    assert not is_informative(group(rollout(1), rollout(1), timed_out), "correctness")
    mixed = group(rollout(1), timed_out, rollout(0))
    assert group_advantages(mixed, RECIPE) == pytest.approx([0.707, 0, -0.707], abs=1e-3)
    [update] = plan_updates([mixed], RECIPE, 1, True)
    assert update.tokens == 2


@pytest.mark.parametrize(("length", "share"), [(1, 0), (10240, 0), (10752, 0.25), (11264, 0.5), (12288, 1)])
def test_the_overlong_penalty_grows_over_the_last_2048_tokens(length, share):
    assert overlong_share(length, RECIPE.rollout.max_tokens, RECIPE.rollout.buffer) == share


def test_a_length_penalty_moves_advantages_but_does_not_make_an_all_wrong_group_mixed():
    wrong = group(rollout(0), rollout(0, ids=[1] * 12288))
    assert group_advantages(wrong, RECIPE) == pytest.approx([0.707, -0.707], abs=1e-3)
    assert not is_informative(wrong, "correctness")
    assert not is_informative(wrong, "reward")


def test_shaping_terms_do_not_make_an_all_wrong_group_mixed_unless_asked():
    shaped = group(rollout(0.1), rollout(0.0))
    assert [is_informative(shaped, rule) for rule in ("correctness", "reward", "none")] == [False, True, True]


def test_shuffled_rewards_keep_their_values_and_lose_their_meaning():
    recipe = load_recipe("qwen3-vl-8b", ["algorithm.shuffle_rewards=true"])
    firsts = [group_advantages(group(rollout(1), rollout(0), name=str(name)), recipe)[0] for name in range(400)]
    assert {round(abs(first), 3) for first in firsts} == {0.707}
    assert abs(sum(firsts)) / 400 < 0.1


def loss_and_gradient(algorithm, log_ratios, advantages, sampler_shift=0.0):
    log_probs = torch.tensor([value for row in log_ratios for value in row], requires_grad=True)
    zeros = torch.zeros_like(log_probs)
    inputs = LossInputs(
        log_probs, zeros, zeros, zeros - sampler_shift, None, torch.tensor(advantages), list(map(len, log_ratios))
    )
    loss, _ = policy_loss(inputs, algorithm, len(log_ratios), len(log_probs), 10)
    loss.backward()
    return loss.item(), log_probs.grad.tolist()


def test_gspo_clips_whole_responses_by_their_mean_log_ratio():
    # The first response's tokens are far out, but cancel. The second's mean is past the upper clip.
    loss, gradient = loss_and_gradient(RECIPE.algorithm, [[0.5, -0.5], [0.001] * 3], [1.0, 2.0])
    assert loss == pytest.approx(-(1 + 2 * 1.0004) / 2)
    assert gradient == pytest.approx([-0.25, -0.25, 0, 0, 0])


def test_dapo_clips_tokens_higher_above_than_below_and_weighs_them_alike():
    dapo = load_recipe("qwen3-vl-8b", ["algorithm=dapo"]).algorithm
    loss, gradient = loss_and_gradient(dapo, [[math.log(1.25), math.log(1.3)], [math.log(0.75)]], [1.0, -1.0])
    assert loss == pytest.approx(-(1.25 + 1.28 - 0.8) / 3)
    assert gradient == pytest.approx([-1.25 / 3, 0, 0])


@pytest.mark.parametrize(("shift", "weight"), [(-0.01, math.exp(-0.01)), (5.0, 2.0)])
def test_sampler_weights_neither_vanish_nor_explode_over_12000_tokens(shift, weight):
    _, gradient = loss_and_gradient(RECIPE.algorithm, [[0.0] * 12000], [1.0], shift)
    assert sum(gradient) == pytest.approx(-weight, rel=1e-3)


@pytest.mark.parametrize("algorithm", ["gspo", "gspo-dapo"])
def test_under_gspo_each_token_gets_its_own_sampler_weight(algorithm):
    # The first response's ratio is exp(2e-4), inside the clips. The second's weight of 5 is capped at 2.
    weights, log_ratios = [0.1, 1, 1.9, 5, 0.5], [[0.3, -0.3, 6e-4], [0.0, 0.0]]
    objective = load_recipe("qwen3-vl-8b", [f"algorithm={algorithm}"]).algorithm
    loss, gradient = loss_and_gradient(objective, log_ratios, [1.5, -1.0], torch.tensor(weights).log())
    first, second = -1.5 * math.exp(2e-4) / 3 / 2, 1 / 2 / 2  # -advantage x ratio / length / responses
    assert gradient == pytest.approx([0.1 * first, first, 1.9 * first, 2 * second, 0.5 * second], rel=1e-5)
    assert loss == pytest.approx(3 * first + 2.5 * second, rel=1e-5)


@pytest.mark.parametrize("algorithm", ["dapo", "gspo-dapo"])
def test_a_right_answer_at_the_limit_earns_more_than_a_short_wrong_one(algorithm):
    at_the_limit = group(rollout(1, ids=[1] * 12288), rollout(0), rollout(1), rollout(0, ids=[1] * 12288))
    rewards = shaped_rewards(at_the_limit, load_recipe("qwen3-vl-8b", [f"algorithm={algorithm}"]))
    assert list(rewards) == [0.5, 0, 1, -0.5]


@pytest.mark.parametrize(
    ("correction", "weights"),
    [
        ("token_truncate", [0.4, 1, 2, 2, 1.5]),
        ("token_mask", [0, 1, 0, 0, 1.5]),
        ("sequence_truncate", [0.75, 0.75, 0.75, 2, 2]),
        ("sequence_mask", [0.75, 0.75, 0.75, 0, 0]),
    ],
)
def test_ratios_out_of_range_are_truncated_or_masked_and_the_log_says_what_is_left(correction, weights):
    settings = ["algorithm=dapo", f"algorithm.correction={correction}", "algorithm.correction_floor=0.4"]
    log_probs, zeros = torch.zeros(5, requires_grad=True), torch.zeros(5)
    sampled = -torch.tensor([0.25, 1, 3, 4, 1.5]).log()
    inputs = LossInputs(log_probs, zeros, zeros, sampled, None, torch.ones(2), [3, 2])
    loss, sums = policy_loss(inputs, load_recipe("qwen3-vl-8b", settings).algorithm, 2, 5, 10)
    loss.backward()
    assert (-5 * log_probs.grad).tolist() == pytest.approx(weights)
    logged = token_means({name: value.item() for name, value in sums.items()}, 5)
    assert logged["masked_share"] == weights.count(0) / 5
    assert logged["correction_weight"] == pytest.approx(sum(weights) / 5)
    assert logged["effective_sample_size"] == pytest.approx(sum(weights) ** 2 / 5 / sum(w * w for w in weights))


def test_a_mask_does_not_hide_a_sampler_that_gives_nan():
    masking = load_recipe("qwen3-vl-8b", ["algorithm.correction=token_mask"]).algorithm
    assert math.isnan(loss_and_gradient(masking, [[0.0]], [1.0], math.nan)[0])
    assert loss_and_gradient(masking, [[0.0]], [1.0], 200.0) == (0, [0])


def test_a_huge_clipped_ratio_gives_no_nan():
    assert loss_and_gradient(RECIPE.algorithm, [[200.0]], [1.0])[1] == [0]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    lengths=st.lists(st.lists(st.integers(1, 90), min_size=2, max_size=6), min_size=1, max_size=8),
    budget=st.integers(1, 400),
    ranks=st.integers(1, 5),
    packed=st.booleans(),
)
def test_every_rollout_is_planned_once_within_the_budget_with_equal_counts_on_all_ranks(lengths, budget, ranks, packed):
    changes = {"optimizer": schema.Optimizer(micro_batch_tokens=budget), "rollout": schema.Rollout(prompts=8)}
    groups = [group(*(rollout(ids=[1] * length) for length in row)) for row in lengths]
    updates = plan_updates(groups, RECIPE.model_copy(update=changes), ranks, packed)
    assert len(updates) == math.ceil(len(groups) / 2)
    planned = []
    for update in updates:
        assert len({len(own) for own in update.micro_batches}) == 1
        members = []
        for pieces in (pieces for own in update.micro_batches for pieces in own):
            rollouts = [row for piece in pieces for row in piece.rollouts]
            assert len(rollouts) <= 1 or (packed and sum(piece.tokens for piece in pieces) <= budget)
            members += rollouts
        assert (update.responses, update.tokens) == (len(members), sum(len(row.ids) for row in members))
        planned += members
    assert sorted(map(id, planned)) == sorted(id(row) for each in groups for row in each.rollouts)


@pytest.mark.parametrize(
    ("gap", "earlier", "limit", "stops"),
    [
        (0.015, [], 0.25, False),
        (0.3, [], 0.25, True),
        (math.nan, [], 0.25, True),
        (0.03, [0.01, 0.012], 0.25, False),
        (0.08, [0.01, 0.012], 0.25, True),
        (1e-4, [1e-7], 0.25, False),
        (0.5, [0.01], 1.0, False),
    ],
)
def test_the_gap_stops_a_run_when_it_is_large_or_jumps(gap, earlier, limit, stops):
    assert bool(gap_fault(gap, earlier, limit)) == stops


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [("constant", [0.5, 1, 1, 1, 1]), ("linear", [0.5, 1, 1, 2 / 3, 1 / 3]), ("cosine", [0.5, 1, 1, 0.75, 0.25])],
)
def test_the_rate_warms_up_and_falls(schedule, rates):
    optimizer = schema.Optimizer(learning_rate=1, warmup_steps=2, schedule=schedule)
    assert [learning_rate(optimizer, done, 5) for done in range(5)] == pytest.approx(rates)
