"""The gap and its guard. The FP8 figures are those of `scripts/bench_fp8_gap.py`, or a third for a large model."""

import math

import numpy as np
import pytest
from runs import Parts, tiny_recipe

from physics_r1.sampling.protocol import FORCED
from physics_r1.training.monitoring.diagnoses import gap_fault


@pytest.mark.parametrize(
    ("gap", "earlier", "stops"),
    [
        pytest.param(0.15, [], False, id="rounding, on a small model"),
        pytest.param(0.27, [], False, id="rounding that bfloat16 could not explain"),
        pytest.param(0.07, [0.05, 0.05], False, id="a rise with the entropy"),
        pytest.param(0.05, [0.008, 0.008], False, id="a run that goes on in FP8"),
        pytest.param(0.59, [], True, id="stale weights from the start"),
        pytest.param(0.2, [0.05, 0.05], True, id="stale weights, under five times the usual gap"),
        pytest.param(math.nan, [], True, id="lost weights"),
    ],
)
def test_the_guard_expects_fp8s_rounding_and_no_more(gap, earlier, stops):
    assert bool(gap_fault(gap, earlier, None, "fp8")) == stops


def test_the_limit_follows_the_precision_unless_it_is_set():
    assert "sampler.max_gap (0.25)" in gap_fault(0.27, [], None, "model")
    assert "set sampler.precision=model" in gap_fault(0.27, [], 0.2, "fp8")
    assert gap_fault(0.9, [0.05], 1, "fp8") is None


def test_the_gap_counts_the_tokens_that_the_current_weights_drew_and_no_others(text_model, tmp_path):
    parts = Parts(tiny_recipe(text_model, tmp_path))
    groups = parts.random_groups(2)
    for group in groups:
        for row in group.rollouts:
            row.versions[:] = np.resize([2, FORCED, 3], len(row.ids))
            own = parts.policy.log_probs([(parts.pool.prompt(group.problem_id), [row.ids])]).numpy()
            row.sampler_log_probs[:] = own + np.resize([5, np.nan, 0.25], len(row.ids))
    assert parts.learner.measure_gaps(groups, 3) == pytest.approx({"logprob_gap": 0.25, "logprob_gap_text": 0.25})
    assert parts.learner.measure_gaps(groups, 4) == {}
