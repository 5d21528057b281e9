"""The models that judge, hosted or local."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Protocol

from data_gen.errors import InputError
from data_gen.llm import Chat, ChatClient, Outcome, Reply, Usage, parse_endpoint
from data_gen.llm.cache import ReplyCache
from data_gen.llm.chat import Shape
from data_gen.llm.structured import read_value, system_text
from data_gen.problem import MAX_STATEMENT_CHARACTERS, Problem
from physics_r1.evaluation.options import Options
from physics_r1.problems.benchmarks import digest
from physics_r1.rollouts.model_spec import find_model
from physics_r1.rollouts.responses import Journal
from physics_r1.runtime.progress import progress

_TIMEOUT_SECONDS = 300.0
_MORE_ROOM = 4


class Judge(Protocol):
    name: str
    usage: Usage

    def check(self) -> None:
        """Raise `InputError` now for what would stop it later."""

    def ask(self, chats: Sequence[Chat[Shape]], what: str) -> list[Reply[Shape]]:
        """The replies, in order. The chats share their system message and schema."""


def open_judge(name: str, cache: Path, options: Options) -> Judge:
    if not parse_endpoint(name):
        return LocalJudge(name, cache)
    timeout = options.timeout or _TIMEOUT_SECONDS
    return HostedJudge(ChatClient(name, cache, concurrency=options.concurrency, timeout=timeout))


def _with_room(
    ask: Callable[[Sequence[Chat[Shape]]], list[Reply[Shape]]],
    chats: Sequence[Chat[Shape]],
    has_cached: Callable[[Chat[Shape]], bool] = lambda chat: False,
) -> list[Reply[Shape]]:
    """A reasoning model may spend its tokens before it rules, so a reply that is cut off gets more, once."""
    longer = [replace(chat, max_tokens=_MORE_ROOM * chat.max_tokens) for chat in chats]
    # A reply that was cut off is not cached, so a rerun looks for the longer one first.
    replies = ask([roomy if has_cached(roomy) else chat for chat, roomy in zip(chats, longer, strict=True)])
    cut = [index for index, reply in enumerate(replies) if reply.outcome is Outcome.TRUNCATED]
    for index, reply in zip(cut, ask([longer[index] for index in cut]) if cut else (), strict=True):
        replies[index] = reply
    return replies


class HostedJudge:
    def __init__(self, client: ChatClient) -> None:
        self._client, self.name, self.usage = client, client.name, client.usage

    def check(self) -> None:
        self._client.check()

    def ask(self, chats: Sequence[Chat[Shape]], what: str) -> list[Reply[Shape]]:
        return _with_room(partial(self._ask, what=what), chats, self._client.has_cached)

    def _ask(self, chats: Sequence[Chat[Shape]], what: str) -> list[Reply[Shape]]:
        replies = {}
        with progress(what, len(chats)) as advance:
            for index, reply in self._client.ask_each(chats):
                replies[index] = reply
                advance(1)
        return [replies[index] for index in range(len(chats))]


class LocalJudge:
    """It decodes greedily, so even a malformed reply is kept: asking again would give the same."""

    def __init__(self, name: str, cache: Path) -> None:
        self._spec = find_model(name)
        self.name, self.usage = self._spec.name, Usage()
        self._keys = ReplyCache(None, f"{self.name} {digest(self._spec.contents())}")
        self._journal = Journal(cache / "local")

    def check(self) -> None:
        from physics_r1.hub.models import fetch_config, model_folder

        model = self._spec.recipe.model
        if not (model_folder(model) or fetch_config(model)):
            raise InputError(f"The judge {self.name} is not in the cache, and the hub cannot be reached.")

    def ask(self, chats: Sequence[Chat[Shape]], what: str) -> list[Reply[Shape]]:
        return _with_room(self._ask, chats)

    def _ask(self, chats: Sequence[Chat[Shape]]) -> list[Reply[Shape]]:
        keys, saved = list(map(self._keys.key, chats)), self._journal.read()
        new = {key: chat for key, chat in zip(keys, chats, strict=True) if (key, 0) not in saved}
        texts = {key: str(chat.messages[-1].content) for key, chat in new.items()}
        wanted = [
            (Problem(id=key, problem=text), [0]) for key, text in texts.items() if len(text) <= MAX_STATEMENT_CHARACTERS
        ]
        if wanted:
            from physics_r1.rollouts.local import sample_locally

            recipe = self._spec.recipe
            prompt = recipe.prompt.model_copy(
                update={"system": system_text(chats[0]), "instruction": "", "examples": []}
            )
            recipe = recipe.model_copy(update={"prompt": prompt})
            sample_locally(replace(self._spec, recipe=recipe, max_tokens=chats[0].max_tokens), wanted, self._journal)
            saved = self._journal.read()
        self.usage.requests += len(wanted)
        self.usage.cached += len(chats) - len(new)
        replies: list[Reply[Shape]] = []
        for key, chat in zip(keys, chats, strict=True):
            response = saved.get((key, 0))
            if response is None or response.error:
                replies.append(Reply(Outcome.FAILED, error=(response and response.error) or "the question is too long"))
            elif response.truncated:
                # Without thinking, a verdict of that length is a loop, which more room would not end.
                thinks = response.thinking_open or "<think>" in response.text
                outcome = Outcome.TRUNCATED if thinks else Outcome.MALFORMED
                replies.append(Reply(outcome, response.text, error="cut off at the token limit"))
            else:
                replies.append(read_value(chat, Reply(Outcome.OK, response.text)))
            self.usage.output_tokens += (response.tokens or 0) if response and new.pop(key, None) else 0
        return replies
