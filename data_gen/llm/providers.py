"""Reads a hosted model's name, finds its address and key, and sends one request through its provider's SDK."""

import base64
import io
import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from data_gen.errors import InputError
from data_gen.llm.chat import Chat, Outcome, Reply, outcome_of
from data_gen.llm.structured import has_free_keys, system_text
from data_gen.pictures import open_picture

MODEL_NAMES = "anthropic:MODEL, openai:MODEL, or openai:MODEL@http://HOST:PORT/v1 for a compatible server"
_OWN_ADDRESSES = {"openai": "https://api.openai.com/v1", "anthropic": "https://api.anthropic.com"}
_MAX_SIDE = 2000
_MAX_BYTES = 3_500_000


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}:{self.model}" + (f"@{self.url}" if self.url else "")

    @property
    def address(self) -> str:
        return self.url or os.environ.get(f"{self.provider.upper()}_BASE_URL") or _OWN_ADDRESSES[self.provider]

    @property
    def is_public(self) -> bool:
        """It is the provider's own service, and not a server that the user has named."""
        return self.address.rstrip("/") == _OWN_ADDRESSES[self.provider]

    @property
    def key_variable(self) -> str:
        return f"{self.provider.upper()}_API_KEY"

    def key(self) -> str | None:
        """Only a server of the user's own may go without."""
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.is_public:
            raise InputError(f"{self} needs an API key. Set the environment variable {self.key_variable}.")
        if not re.fullmatch(r"[!-~]*", key):
            raise InputError(f"{self.key_variable} holds a space or a character that no key has. Copy the key again.")
        return key or None


def parse_endpoint(name: str) -> Endpoint | None:
    """The hosted model that `name` stands for, or None where it is a hub id or a folder."""
    if re.fullmatch(r"claude-[\w.-]+", name) and not os.path.exists(name):  # noqa: PTH110
        return Endpoint("anthropic", name)
    if re.match("https?://", name):
        raise InputError(f"An address alone names no model. Write {MODEL_NAMES}.")
    match = re.fullmatch(r"(openai|anthropic):(.*?)(?:@(https?://.*))?", name, re.IGNORECASE)
    if not match:
        return None
    provider, model, url = match.groups()
    if url and ("@" in url or "?" in url):
        raise InputError(f"A model's address is stored with its results. Pass the key in {provider.upper()}_API_KEY.")
    if not model or re.search(r"@[\w.-]+:\d", model) or (url and not _has_host(url)):
        raise InputError(f"'{name}' names no model and server. Write {MODEL_NAMES}.")
    return Endpoint(provider.lower(), model, url and url.rstrip("/"))


def _has_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def encode_picture(path: Path) -> tuple[str, str]:
    """The media type and Base64 of the picture: upright, on white, and within the providers' limits."""
    try:
        picture = open_picture(path)
    except InputError as error:
        raise InputError(f"A problem cannot be sent: {error}.") from None
    picture.thumbnail((_MAX_SIDE, _MAX_SIDE))
    for kind in ("png", "jpeg"):
        encoded = io.BytesIO()
        picture.save(encoded, kind, quality=90)
        if encoded.tell() <= _MAX_BYTES:
            break
    return f"image/{kind}", base64.b64encode(encoded.getvalue()).decode()


class Provider(Protocol):
    sdk: Any
    """The SDK's module. Both name their errors alike."""
    optional: dict[str, str]
    """What a request can do without, besides sampling settings, each with the words by which a server refuses it."""

    def send(self, chat: Chat[Any], without: frozenset[str], retries: int) -> Reply[Any]: ...


def connect(endpoint: Endpoint, timeout: float) -> Provider:
    return OpenAi(endpoint, timeout) if endpoint.provider == "openai" else Anthropic(endpoint, timeout)


def _options(sdk: Any, endpoint: Endpoint, timeout: float) -> dict[str, Any]:
    limits = sdk.Timeout(timeout, connect=min(timeout, 10))
    return {"api_key": endpoint.key() or "none", "base_url": endpoint.address, "timeout": limits}


class OpenAi:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        import openai

        self.sdk: Any = openai
        self.optional = {
            "schema": "response_format|json_schema|schema|grammar",
            "max_tokens": r"\buse\W+max_completion_tokens",
        }
        self._model, self._public = endpoint.model, endpoint.is_public
        self._client: Any = openai.OpenAI(**_options(openai, endpoint, timeout))

    def send(self, chat: Chat[Any], without: frozenset[str], retries: int) -> Reply[Any]:
        system = system_text(chat)
        messages: list[dict[str, Any]] = [{"role": "system", "content": system}] if system else []
        for message in chat.messages:
            content = message.content if isinstance(message.content, str) else list(map(self._part, message.parts))
            messages.append({"role": message.role, "content": content})
        # OpenAI's reasoning models refuse the old name. DeepSeek, Ollama and others silently ignore the new one.
        limit = "max_completion_tokens" if self._public or "max_tokens" in without else "max_tokens"
        options: dict[str, Any] = {"model": self._model, "messages": messages}
        options["extra_body"] = chat.sampling(without)  # The SDK has no argument for top_k, which vLLM takes.
        if chat.template_arguments:
            options["extra_body"] |= {"chat_template_kwargs": dict(chat.template_arguments)}
        if chat.schema and "schema" not in without:
            shape = {"name": re.sub(r"\W", "_", chat.schema.__name__), "schema": chat.schema.model_json_schema()}
            options["response_format"] = {"type": "json_schema", "json_schema": shape}
        completions = self._client.with_options(max_retries=retries).chat.completions
        try:
            answer = completions.create(**options, **{limit: chat.max_tokens})
        except self.sdk.BadRequestError as error:
            if "model output limit was reached" in error.message:  # All of it went into reasoning.
                return _reply("", "length", 0, chat.max_tokens)
            if "maximum context length" not in error.message:
                raise
            # vLLM refuses a limit that the context has no room for. Given none, it uses the room that there is.
            answer = completions.create(**options)
        choice, usage = answer.choices[0], answer.usage
        tokens = (usage.prompt_tokens or 0, usage.completion_tokens or 0) if usage else (0, 0)
        return _reply(choice.message.content or "", choice.finish_reason, *tokens, choice.message.refusal)

    @staticmethod
    def _part(part: str | Path) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        kind, data = encode_picture(part)
        return {"type": "image_url", "image_url": {"url": f"data:{kind};base64,{data}"}}


class Anthropic:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        import anthropic

        self.sdk: Any = anthropic
        self.optional = {"schema": "output_config|output.format|schema|grammar"}
        self._model = endpoint.model
        self._client: Any = anthropic.Anthropic(**_options(anthropic, endpoint, timeout))

    def send(self, chat: Chat[Any], without: frozenset[str], retries: int) -> Reply[Any]:
        messages = [
            {"role": message.role, "content": [self._part(part) for part in message.parts if str(part).strip()]}
            for message in chat.messages
        ]
        options: dict[str, Any] = {}
        if system := system_text(chat):
            options["system"] = system
        options["extra_body"] = chat.sampling(without)  # The SDK has dropped them, and older models honour them.
        if chat.schema and "schema" not in without and not has_free_keys(chat.schema.model_json_schema()):
            shape = self.sdk.transform_schema(chat.schema.model_json_schema())
            options["output_config"] = {"format": {"type": "json_schema", "schema": shape}}
        answer = self._client.with_options(max_retries=retries).messages.create(
            model=self._model, messages=messages, max_tokens=chat.max_tokens, **options
        )
        text = "".join(block.text for block in answer.content if block.type == "text")
        tokens = (answer.usage.input_tokens or 0, answer.usage.output_tokens or 0) if answer.usage else (0, 0)
        reply = _reply(text, answer.stop_reason, *tokens)
        if answer.stop_reason == "schema_enforcement_failed":
            return replace(reply, outcome=Outcome.MALFORMED, error="it does not fit the schema")
        return reply

    @staticmethod
    def _part(part: str | Path) -> dict[str, Any]:
        if isinstance(part, str):
            return {"type": "text", "text": part}
        kind, data = encode_picture(part)
        return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def _reply(
    text: str, ending: str | None, input_tokens: int, output_tokens: int, refusal: str | None = None
) -> Reply[Any]:
    outcome = Outcome.REFUSED if refusal else outcome_of(ending) or Outcome.FAILED
    error = {
        Outcome.REFUSED: f"refused: {refusal or ('the model declined' if ending == 'refusal' else 'a content filter')}",
        Outcome.TRUNCATED: "cut off at the token limit",
        Outcome.FAILED: f"the server broke off its reply ({ending or 'it gave no finish reason'})",
    }.get(outcome, "")
    if outcome is Outcome.OK and not text.strip():
        outcome, error = Outcome.FAILED, "the server's reply was empty"
    # JSON can carry half of a surrogate pair, which no file can.
    return Reply(outcome, text.encode(errors="replace").decode(), None, error, int(input_tokens), int(output_tokens))
