"""Keeps finished replies on disk, so that no call is paid for twice."""

import hashlib
import json
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import file_hash, write_failure, write_whole
from data_gen.llm.chat import Chat, Outcome, Reply, Shape
from data_gen.llm.structured import read_value, system_text

_FORMAT = 1
"""It is part of the key, so that a release never reads another's files."""


class ReplyCache:
    """One file for each reply, so that several processes can share a folder. With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None, model: str) -> None:
        self._folder, self._model = folder, model

    def key(self, chat: Chat[Any]) -> str:
        turns = [
            [message.role, *(part if isinstance(part, str) else [file_hash(part)] for part in message.parts)]
            for message in chat.messages
        ]
        temperature = None if chat.temperature is None else float(chat.temperature)
        asked = [self._model, system_text(chat), turns, chat.max_tokens, temperature, chat.variant]
        cuts = chat.sampling(without=["temperature"]).items()
        arguments = sorted((chat.template_arguments or {}).items())
        return hashlib.sha256(json.dumps([_FORMAT, *asked, *cuts, *arguments]).encode()).hexdigest()

    def get(self, key: str, chat: Chat[Shape]) -> Reply[Shape] | None:
        if self._folder is None:
            return None
        try:
            stored = json.loads((self._folder / key[:2] / f"{key}.json").read_bytes())
            reply = read_value(chat, Reply(**{**stored, "outcome": Outcome(stored["outcome"]), "cached": True}))
        except (OSError, ValueError, TypeError, KeyError):  # Absent or damaged: either way it is asked again.
            return None
        # Earlier releases kept empty and cut-off replies too.
        return reply if reply.outcome.finished and (reply.text.strip() or reply.error) else None

    def put(self, key: str, reply: Reply[Any]) -> None:
        if self._folder is None or not reply.outcome.finished:
            return
        stored = {name: getattr(reply, name) for name in ("outcome", "text", "error", "input_tokens", "output_tokens")}
        try:
            write_whole(self._folder / key[:2] / f"{key}.json", json.dumps(stored))
        except OSError as error:
            cause = write_failure(error)
            raise InputError(f"Cannot write to {self._folder}: {cause}. Fix that, and run again.") from None
