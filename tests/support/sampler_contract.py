"""What a real vLLM sampler must do, judged from the figures of `sampler_probe.py`."""

from physics_r1.sampling.protocol import Load
from physics_r1.training.monitoring.diagnoses import gap_fault

ROUNDING = {"float32": 1e-5, "bfloat16": 0.02}
"""The largest mean gap in log-probability that rounding explains, for the probe model."""
FP8_ROUNDING = 0.008, 0.1
"""The least and the largest."""


def samples_from_each_new_version(figures, dtype):
    gaps = [gap for versions in figures["gap"].values() for gap in versions]
    assert all(gap < ROUNDING[dtype] for gap in gaps), f"log-probs differ from the published weights': {figures['gap']}"
    assert min(figures["gap_to_old_weights"]) > 3 * ROUNDING[dtype], "the old weights fit the samples too"


def reads_figures_as_the_trainer_does(figures, dtype):
    mean = {kind: sum(versions) / len(versions) for kind, versions in figures["gap"].items()}
    assert max(mean["one figure"], mean["three figures"]) < 2 * mean["text"], f"figures widen the gap: {mean}"
    assert min(figures["gap_to_blank_figures"]) > 2 * mean["text"], "blank figures fit the samples too"


def never_samples_a_banned_token(figures, dtype):
    assert figures["expected_without_ban"] > 10, "the model is not fond enough of banned tokens to tell"
    assert figures["banned"] == 0, "banned tokens were sampled"


def ends_at_a_stop_token_or_the_limit(figures, dtype):
    assert figures["stopped"] and figures["truncated"], "responses ended in only one way"
    assert figures["stopped"] + figures["truncated"] == figures["responses"], "a response ended for no reason"


def is_greedy_at_temperature_zero(figures, dtype):
    assert figures["greedy_responses"] == 2, "a greedy request got another number of responses"
    assert figures["greedy_shortfall"] < 4 * ROUNDING[dtype], "a greedy token was not the likeliest"


def stamps_each_token_with_its_version(figures, dtype):
    assert figures["versions"] == [[0], [1], [2]], f"tokens have the versions {figures['versions']}"
    if "gap_to_own_version" in figures:  # Only a server has responses under way while it takes weights.
        assert figures["gap_to_other_version"] > 3 * figures["gap_to_own_version"], "a token has another version"


def gives_each_response_as_it_ends(figures, dtype):
    assert figures["ended_first"] == [[2, 0, 3], [2, 1, 3]], "short responses did not come out before a long one"
    assert figures["left"] == [1], f"an abort left {figures['left']}"


def reports_its_load(figures, dtype):
    """The probe's engine runs 32 responses at once, and is given 41."""
    before, during, after = (Load(*load) for load in figures["loads"])
    assert before.running + before.waiting == 41, f"responses are missing from {before}"
    assert during[:3] == (32, 9, 0) and 0 < during.cache < 1, f"a full engine reports {during}"
    assert after == (0, 0, 16, 0), f"an empty engine reports {after}"


def aborts_and_continues(figures, dtype):
    assert len(figures["aborted"]) == 32 and 8 <= min(figures["aborted"]) <= max(figures["aborted"]) < 7000
    gaps = [figures[name] for name in ("gap_of_aborted", "gap_of_continued", "gap_to_own_version") if name in figures]
    assert max(gaps) < ROUNDING[dtype], f"parts of responses have wrong log-probs: {gaps}"
    assert figures["gap_without_begun"] > 3 * figures["gap_of_continued"], "the response so far made no difference"


def never_repeats_its_draws(figures, dtype):
    assert figures["draws"] == figures["distinct_draws"] > 2, "the same request got the same response twice"


def notices_weights_that_did_not_arrive(figures, dtype):
    """Faults are planted only in the CPU lane."""
    for fault, said in figures.get("said_of_faults", {}).items():
        assert said is None if fault == "none" else "did not arrive" in str(said), f"with the fault '{fault}': {said}"
    assert figures.get("gap_after_faults", 0) < FP8_ROUNDING[1], "a good publish did not mend a bad one"


def refuses_a_prompt_that_it_reads_differently(figures, dtype):
    assert "read another prompt" in str(figures["other_prompt"]), "other prompt ids went unnoticed"


def leaves_nothing_behind(figures, dtype):
    assert not figures["scratch_left"], "published/ is still there"
    assert figures["generator_untouched"], "the trainer's random generator was changed"
    assert figures["threads_and_stream_untouched"], "the trainer was left on other CPU threads or another CUDA stream"


CONTRACT = [
    samples_from_each_new_version,
    reads_figures_as_the_trainer_does,
    never_samples_a_banned_token,
    ends_at_a_stop_token_or_the_limit,
    is_greedy_at_temperature_zero,
    stamps_each_token_with_its_version,
    gives_each_response_as_it_ends,
    reports_its_load,
    aborts_and_continues,
    never_repeats_its_draws,
    notices_weights_that_did_not_arrive,
    refuses_a_prompt_that_it_reads_differently,
    leaves_nothing_behind,
]


def rounds_as_fp8_does(figures, dtype):
    """A wider gap than bfloat16's shows that the weights were quantised, and a still wider one that they were stale."""
    gaps = [gap for versions in figures["gap"].values() for gap in versions]
    usual = sum(gaps) / len(gaps)
    assert FP8_ROUNDING[0] < usual and max(gaps) < FP8_ROUNDING[1], f"FP8 does not explain the gaps: {figures['gap']}"
    assert figures["gap_of_continued"] < FP8_ROUNDING[1], "continued responses have wrong log-probs"
    for gap in figures["gap_to_old_weights"]:
        assert gap_fault(gap, gaps, None, "fp8"), f"the guard would let old weights pass, at {gap} against {usual}"


FP8_CONTRACT = [
    rounds_as_fp8_does,
    stamps_each_token_with_its_version,
    notices_weights_that_did_not_arrive,
    never_samples_a_banned_token,
    ends_at_a_stop_token_or_the_limit,
    refuses_a_prompt_that_it_reads_differently,
    leaves_nothing_behind,
]
