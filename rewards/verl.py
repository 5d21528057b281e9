"""A reward function for verl: point `reward.custom_reward_function.path` at this file."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from rewards.answers.extracting.thinking import RecentResponses, opens_thinking
from rewards.reward import load_reward, problem_record
from rewards.verdict import Status

_load = cache(load_reward)
_recent: defaultdict[str, RecentResponses] = defaultdict(RecentResponses)


def compute_score(
    data_source: str,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    reward: str = "binary",
    thinking_open: bool | None = None,
    **_: Any,
) -> dict[str, float]:
    """`score` is the reward. verl logs the other keys, which are the same for every response.

    `extra_info` may hold any field of a problem record, such as `unit` or `choices`.

    verl shows neither the rendered prompt nor why a response ended. So unless `thinking_open` is given, or `extra_info`
    has the prompt as text, this process's responses to the data source show whether the template opens `<think>`.
    A response is cut off where `extra_info` says so, as an agent loop of your own can.
    """
    # verl's own data scripts keep the worked solution under "answer", so the gold has to win.
    record = problem_record(extra_info or {}, ground_truth)
    if thinking_open is None:
        _recent[data_source].add(solution_str)
        prompts = [prompt for key in ("prompt", "raw_prompt") if isinstance(prompt := record.get(key), str)]
        thinking_open = any(map(opens_thinking, prompts)) or _recent[data_source].thinking_open
    cut_off = bool(record.get("cut_off") or record.get("truncated") or record.get("finish_reason") == "length")
    tokens = record.get("tokens")
    score = _load(reward).score(solution_str, record, thinking_open=thinking_open, cut_off=cut_off, tokens=tokens)
    return {
        "score": score.reward,
        "acc": float(score.verdict.correct),
        "ungradable": float(score.verdict.status is Status.UNGRADABLE),
        **{f"term_{name}": score.terms[name] for name in _load(reward).terms},
    }
