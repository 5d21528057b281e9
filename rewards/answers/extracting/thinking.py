"""Separates a response's reply from its thinking."""

import re
from collections import deque

_OPENS = re.compile(
    r"<(?:think|thinking|reasoning|seed:think)>|◁think▷|\[THINK\]|<\|begin_of_thought\|>|<\|channel>thought",
    re.IGNORECASE,
)
_CLOSES = re.compile(
    r"</(?:think|thinking|reasoning|seed:think)>|◁/think▷|\[/THINK\]|<\|end_of_thought\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>",
    re.IGNORECASE,
)
_RECENT = 500


def opens_thinking(prompt: str) -> bool:
    """Whether a rendered prompt ends in `<think>`, so that its response starts inside the thinking."""
    return any(not prompt[opened.end() :].strip() for opened in _OPENS.finditer(prompt, max(0, len(prompt) - 60)))


def closes_unopened(response: str) -> bool:
    """Whether it closes a thinking block that it never opened, which shows that its prompt did."""
    close = _CLOSES.search(response)
    return close is not None and "<|channel|>" not in response and not _OPENS.search(response, 0, close.start())


class RecentResponses:
    """Tells from a policy's responses whether its chat template opens the thinking, where a trainer shows no prompt."""

    def __init__(self) -> None:
        self._closed: deque[bool] = deque(maxlen=_RECENT)

    def add(self, response: str) -> None:
        self._closed.append(closes_unopened(response))

    @property
    def thinking_open(self) -> bool:
        # Many may be cut off before they close, while a model that does not think writes the tag far more seldom.
        return 10 * self._closed.count(True) >= len(self._closed) > 0


def closing_tag(response: str, thinking_open: bool = False) -> str | None:
    """What would end the thinking in which this response stands, or None if it is not thinking."""
    if reply_of(response, thinking_open) is not None:
        return None
    if "<|channel|>analysis" in response:
        return "<|end|><|start|>assistant<|channel|>final<|message|>"
    tag = ["<think>", *_OPENS.findall(response)][-1]
    if "channel" in tag:  # Gemma 4's.
        return "<channel|>"
    return tag.replace("begin", "end") if "begin" in tag else f"{tag[0]}/{tag[1:]}"


def reply_of(response: str, thinking_open: bool = False) -> str | None:
    """What follows the last thinking block, or None if the thinking never closes."""
    start = 0
    for close in _CLOSES.finditer(response):
        start = close.end()
    if not start and (thinking_open or "<|channel|>analysis" in response):
        return None
    opened = _OPENS.search(response, start)
    if opened is None:
        return response[start:]
    return response[start : opened.start()] if response[start : opened.start()].strip() else None
