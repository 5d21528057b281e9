"""What is asked of a chat model, what comes back, and what the providers' words for the end of a reply mean."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Generic, Literal, TypeVar

from pydantic import BaseModel

Shape = TypeVar("Shape", bound=BaseModel)
SAMPLING = ("temperature", "top_p", "top_k")


@dataclass(frozen=True)
class Message:
    role: Literal["user", "assistant"]
    content: str | Sequence[str | Path]
    """Text, or pieces of text and image files in their order."""

    @property
    def parts(self) -> Sequence[str | Path]:
        return [self.content] if isinstance(self.content, str) else self.content


@dataclass(frozen=True)
class Chat(Generic[Shape]):
    messages: Sequence[Message]
    system: str | None = None
    schema: type[Shape] | None = None
    """Ask for JSON of this shape, and read it into `Reply.value`."""
    max_tokens: int = 4096
    temperature: float | None = 0.0
    """None leaves it to the model. So does a model's refusal of it."""
    variant: int | str = 0
    """Never sent. Chats that differ only in this are asked, and cached, apart."""
    words: Sequence[str] = ()
    """In place of a schema: a reply that says none of these, after its thinking, is malformed."""
    top_p: float | None = None
    top_k: int | None = None
    template_arguments: Mapping[str, object] | None = None
    """For the chat template of an OpenAI-compatible server, such as vLLM's."""

    def sampling(self, without: Collection[str] = ()) -> dict[str, float]:
        """The sampling settings that are set, by the names that the providers share."""
        return {name: value for name in SAMPLING if name not in without and (value := getattr(self, name)) is not None}


class Outcome(StrEnum):
    OK = "ok"
    REFUSED = "refused"
    TRUNCATED = "truncated"
    MALFORMED = "malformed"
    """It did not fit the schema, even after the model was shown its mistake."""
    FAILED = "failed"
    """No whole reply came, in spite of retries. An empty one counts as none."""

    @property
    def finished(self) -> bool:
        """Asking again would not help, so the reply is cached."""
        return self in (Outcome.OK, Outcome.REFUSED)


@dataclass(frozen=True)
class Reply(Generic[Shape]):
    outcome: Outcome
    text: str = ""
    value: Shape | None = None
    """Set when the chat had a schema and the outcome is OK."""
    error: str = ""
    """Why the outcome is not OK."""
    input_tokens: int = 0
    output_tokens: int = 0
    cached: bool = False


@dataclass
class Usage:
    """What one client has spent. Cached replies cost no tokens."""

    requests: int = 0
    """The SDK's own retries of a request are not counted."""
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


_ENDINGS = {
    Outcome.TRUNCATED: re.compile(r"length|max_?\w*tokens|context_window|token_limit|repetition"),
    Outcome.REFUSED: re.compile(r"refusal|content_filter|safety|recitation|prohibited"),
    Outcome.FAILED: re.compile(r"abort|error|cancel|time_?out|insufficient_system|interrupt|incomplete|pause|tool_"),
    Outcome.OK: re.compile(r"stop|eos|end_?turn|complete|finished"),
}


def outcome_of(finish_reason: object) -> Outcome | None:
    """None where it is absent, or a word that no provider is known to use."""
    word = str(finish_reason).lower()
    return next((outcome for outcome, words in _ENDINGS.items() if words.search(word)), None)
