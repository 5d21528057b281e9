"""A reward function for TRL's GRPOTrainer: `reward_funcs=PhysicsReward()`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rewards.answers.extracting.thinking import RecentResponses, opens_thinking
from rewards.errors import RewardConfigError
from rewards.naming import RewardName
from rewards.reward import Reward, load_reward, problem_record
from rewards.verdict import Response, in_groups

_GOLD_COLUMNS = ("answer", "gold", "ground_truth", "solution")


class PhysicsReward:
    """Scores completions against the dataset's columns, which are the fields of a problem record.

    Args:
        reward: A shipped reward's name, a YAML file or `file.py:function`.
        gold_column: Unless given, the first of answer, gold, ground_truth and solution that the dataset has.
        thinking_open: Whether the chat template opens `<think>`, so that only what follows `</think>` counts. Unless
            given, a prompt that is text shows it. For a conversation, the completions so far do.
    """

    def __init__(
        self, reward: str | Path = "binary", gold_column: str | None = None, thinking_open: bool | None = None
    ):
        self._settings = (reward, gold_column, thinking_open)
        self._reward: Reward = load_reward(reward)
        self._recent = RecentResponses()
        self._stop_tokens: set[int] = set()
        # TRL logs each function under its name.
        self.__name__ = "physics_" + re.sub(r"\W", "_", Path(RewardName.parse(str(reward)).base).stem)

    def __reduce__(self) -> tuple[Any, ...]:
        # Terms are closures, so another process loads them anew.
        return type(self), self._settings

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        """One reward for each completion. None, which TRL leaves out, where the gold cannot be graded against."""
        _, gold_column, thinking_open = self._settings
        wanted = (gold_column,) if gold_column else _GOLD_COLUMNS
        gold = next((name for name in wanted if name in columns), None)
        if gold is None:
            raise RewardConfigError(
                f"The dataset has no column {' or '.join(map(repr, wanted))}. Name the golds' column with gold_column."
            )
        # TRL passes a few things of its own beside the columns, such as trainer_state.
        lists = {name: v for name, v in columns.items() if isinstance(v, list) and len(v) == len(completions)}
        texts = list(map(_text, completions))
        for text, _ in texts:
            self._recent.add(text)
        ids = lists.get("completion_ids")
        cut_off = self._cut_off(ids or [[] for _ in texts])
        responses = []
        for index, (text, already_split) in enumerate(texts):
            record = problem_record({name: values[index] for name, values in lists.items()}, columns[gold][index])
            opened = thinking_open
            if opened is None and isinstance(prompt := record.get("prompts"), str):
                opened = opens_thinking(prompt)
            elif opened is None:
                # TRL takes out thinking that closes. What it leaves of a cut-off completion is thinking that did not.
                opened = self._recent.thinking_open or (cut_off[index] and any(split for _, split in texts))
            tokens = ids[index] if ids else None
            responses.append(Response(text, record, opened and not already_split, cut_off[index], tokens))
        scores = (score for group in in_groups(responses) for score in self._reward.score_group(group))
        return [score.reward if score.verdict.graded else None for score in scores]

    def _cut_off(self, completions: Sequence[Sequence[int]]) -> list[bool]:
        """TRL tells neither its limit nor its stop tokens, but any completion shorter than another ends in one."""
        longest = max(map(len, completions), default=0)
        self._stop_tokens.update(ids[-1] for ids in completions if 0 < len(ids) < longest)
        return [bool(self._stop_tokens and len(ids) and ids[-1] not in self._stop_tokens) for ids in completions]


def _text(completion: Any) -> tuple[str, bool]:
    """The last thing that the model said, and whether TRL has already taken its thinking out."""
    if isinstance(completion, str):
        return completion, False
    message: Mapping[str, Any] = next(
        (m for m in reversed(completion) if m.get("role", "assistant") == "assistant"), {}
    )
    content = message.get("content") or ""
    if not isinstance(content, str):
        content = "".join(block.get("text") or "" for block in content)
    thinking = message.get("reasoning_content") or message.get("thinking")
    return (f"<think>{thinking}</think>{content}", True) if thinking else (content, False)
