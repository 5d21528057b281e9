"""The secret that a run shares with its vLLM servers, and the guard that asks for it.

It lives only in the environment, which no other user can read. vLLM's own key is not enough: it guards /v1, /v2,
/inference and /cohere, and leaves open the routes that replace weights, such as /collective_rpc and /update_weights.
"""

import hmac
import os
import re
from collections.abc import Awaitable, Callable, MutableMapping
from typing import Any

from data_gen.errors import InputError

VARIABLE = "PHYSICS_R1_SERVER_SECRET"
_MAKE_ONE = f"`export {VARIABLE}=$(openssl rand -hex 32)`"

Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]


def read_secret() -> str | None:
    secret = os.environ.get(VARIABLE, "").strip()
    if secret and not re.fullmatch(r"[!-~]{16,}", secret):
        raise InputError(f"{VARIABLE} needs 16 or more ASCII characters, without spaces. Make one with {_MAKE_ONE}.")
    return secret or None


def require_secret() -> str:
    if secret := read_secret():
        return secret
    raise InputError(
        f"A server needs a secret, or anyone who reaches it could replace its weights. Run {_MAKE_ONE}, and give "
        "`serve` and `train` the same value. A job from `physics-r1 submit` makes its own."
    )


class RequireSecret:
    """ASGI middleware that refuses every request without the secret, whatever its path or method."""

    def __init__(self, app: Callable[[Message, Receive, Send], Awaitable[None]]) -> None:
        self._app = app
        self._expected = f"Bearer {require_secret()}".encode()

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        given = dict(scope.get("headers", ())).get(b"authorization", b"")
        if scope["type"] == "lifespan" or hmac.compare_digest(given, self._expected):
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await send({"type": "http.response.start", "status": 401, "headers": [(b"www-authenticate", b"Bearer")]})
            await send({"type": "http.response.body", "body": b"Unauthorized"})
