"""What looks wrong in a run, in plain words. A trend compares the first quarter of the steps with the last."""

from collections.abc import Iterator
from statistics import fmean

from physics_r1.runs.report.history import History

_FEWEST_STEPS = 4


def warnings_of(run: History) -> list[str]:
    stopped = [f"The run stopped early. {run.stopped}"] if run.stopped else []
    leaks = ["data.allow_leaks is set, so the held-out problems may have been trained on."]
    leaks *= bool(run.settings.get("data.allow_leaks"))
    return [*stopped, *leaks, *_trends(run), *_levels(run), *run.notes]


def _ends(run: History, name: str) -> tuple[float, float] | None:
    values = [value for _, value in run.series(name)]
    span = max(2, len(values) // 4)
    return (fmean(values[:span]), fmean(values[-span:])) if len(values) >= _FEWEST_STEPS else None


def _trends(run: History) -> Iterator[str]:
    entropy, reward, accuracy, length = (_ends(run, name) for name in ("entropy", "reward", "accuracy", "length"))
    if entropy and entropy[1] < 0.35 * entropy[0]:
        learning = accuracy and accuracy[1] - accuracy[0] > 0.1
        lead = "Accuracy has risen meanwhile. If it stalls, lower" if learning else "Lower"
        yield (
            f"Entropy is collapsing: it fell from {entropy[0]:.2f} to {entropy[1]:.2f}, so the model explores little. "
            f"{lead} optimizer.learning_rate, or raise algorithm.clip_high or algorithm.entropy."
        )
    if entropy and entropy[1] > max(2.5 * entropy[0], 1.0):
        yield f"Entropy rose from {entropy[0]:.2f} to {entropy[1]:.2f}. Read the latest groups for gibberish."
    if reward and accuracy and reward[1] - reward[0] > 0.05 and accuracy[1] - accuracy[0] < 0.01:
        yield (
            f"Reward is rising ({reward[0]:.2f} to {reward[1]:.2f}) while accuracy is not ({accuracy[0]:.1%} to "
            f"{accuracy[1]:.1%}). The model may be gaming the reward: see which of its terms grows."
        )
    if accuracy and accuracy[1] < accuracy[0] - 0.1:
        yield f"Training accuracy fell from {accuracy[0]:.1%} to {accuracy[1]:.1%}. Lower optimizer.learning_rate."
    held_out = run.series("validation/accuracy")
    if accuracy and len(held_out) > 1 and accuracy[1] - accuracy[0] > 0.1 and held_out[-1][1] <= held_out[0][1]:
        yield (
            f"Training accuracy is rising, and held-out accuracy is not ({held_out[0][1]:.1%} to "
            f"{held_out[-1][1]:.1%}). The model may be learning the pool by heart."
        )
    if length and length[1] < 0.3 * length[0]:
        yield f"Responses shrank from {length[0]:,.0f} to {length[1]:,.0f} tokens. Check that they still reason."


def _levels(run: History) -> Iterator[str]:
    def lately(name: str) -> float | None:
        values = [value for _, value in run.series(name)][-3:]
        return fmean(values) if values else None

    if (truncated := lately("truncated_share") or 0) > 0.25:
        yield f"{truncated:.0%} of the latest responses are truncated. Raise rollout.max_tokens."
    elif (silent := lately("no_answer_share") or 0) > 0.25:
        yield f"{silent:.0%} of the latest responses mark no final answer. Check prompt.instruction."
    if (kept := lately("kept_share")) is not None and kept < 0.2:
        level = "easy" if (lately("all_right_share") or 0) > (lately("all_wrong_share") or 0) else "hard"
        yield f"Only {kept:.0%} of the latest groups are informative: the pool is too {level} for this model."
    if (gap := lately("logprob_gap") or 0) > 0.1:
        yield f"Sampler and trainer differ by {gap:.2f} in log-probability, so the rollouts are off-policy."
    if dropped := run.total("dropped_updates"):
        yield f"{dropped:,.0f} updates had a non-finite loss or gradient, and were dropped."
    if failed := run.total("grader_errors"):
        yield f"The grader failed on {failed:,.0f} responses. Raise grading.timeout_seconds."
