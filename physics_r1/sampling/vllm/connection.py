"""HTTP calls to a vLLM server that never hang: they run on one event loop, beside a watch on the server's health."""

import asyncio
import ssl
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Sequence
from concurrent import futures
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NoReturn, TypeVar
from urllib.parse import urlsplit

import httpx

from data_gen.errors import InputError
from physics_r1.runtime.errors import RunError
from physics_r1.sampling.vllm.secret import VARIABLE, read_secret

T = TypeVar("T")

TICK = 0.02
"""Seconds between looks at work that runs in the background."""
_FIRST_ANSWER = 5.0
"""Seconds to wait for a starting server, which may accept a connection long before it answers."""
_SILENCE = 90.0
"""Seconds that a health check may take."""


class Refused(RunError):
    """The server answered, with an error."""


class WrongSecret(RunError):
    """The server takes no request from this run, so waiting or asking for something else is no use."""


@cache
def event_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="vLLM servers", daemon=True).start()
    return loop


def start(work: Coroutine[Any, Any, T]) -> futures.Future[T]:
    return asyncio.run_coroutine_threadsafe(work, event_loop())


async def first_of(*works: Awaitable[T]) -> T:
    """The result or the failure of the first to end. The others are cancelled."""
    tasks = [asyncio.ensure_future(work) for work in works]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def fail_after(seconds: float, message: str) -> NoReturn:
    """In parts, so that a time in which this process stood still counts for little against the server."""
    for _ in range(10):
        await asyncio.sleep(seconds / 10)
    raise RunError(message)


class Server:
    def __init__(self, url: str, timeout: float) -> None:
        """`timeout` is the seconds that it may take to start, or to load weights."""
        self.url = url.rstrip("/").removesuffix("/v1")
        if "@" in url:  # It is not repeated.
            raise InputError(f"An address in sampler.urls holds a password. Remove it, and set {VARIABLE}.")
        try:
            self.address = urlsplit(str(httpx.URL(self.url)))
            usable = self.address.scheme in ("http", "https") and self.address.hostname and self.address.port != 0
        except (ValueError, httpx.InvalidURL):
            usable = False
        if not usable:
            raise InputError(f"'{url}' in sampler.urls is not an address. Write it as http://HOST:PORT.")
        self.name = f"The vLLM server at {self.url}"
        self.timeout = timeout
        self._secret = read_secret()
        self._client = httpx.AsyncClient(
            headers={"Authorization": f"Bearer {self._secret}"} if self._secret else {},
            timeout=None,
            trust_env=False,  # A proxy in the environment is for the internet.
            verify=ssl.create_default_context() if self.address.scheme == "https" else False,
            # A connection that the server closes just as it is used again would look like its death.
            limits=httpx.Limits(max_keepalive_connections=0),
        )

    def ask(self, path: str, body: dict[str, Any] | None = None) -> str:
        """GET, or POST `body`, and wait for as long as the server is healthy, up to its timeout."""
        return ask_all([self], path, body)[0]

    def has_started(self, since: float) -> bool:
        """Raises `RunError` once the time that it had from `since` is up."""
        try:
            start(first_of(self.send("/health"), fail_after(min(self.timeout, _FIRST_ANSWER), "no answer"))).result()
            return True
        except WrongSecret:
            raise
        except RunError as error:
            if time.monotonic() - since < self.timeout:
                return False
            raise RunError(
                f"{self.name} did not start in {self.timeout:.0f} s ({error.__cause__ or 'not healthy'}). "
                "Start it with `physics-r1 serve`, and check sampler.urls, or raise sampler.timeout_minutes."
            ) from None

    async def send(self, path: str, body: dict[str, Any] | None = None) -> str:
        """With no limit on the wait."""
        async with self.stream(path, body) as answer:
            await answer.aread()
            return answer.text

    @asynccontextmanager
    async def stream(self, path: str, body: dict[str, Any] | None) -> AsyncIterator[httpx.Response]:
        try:
            async with self._client.stream("GET" if body is None else "POST", self.url + path, json=body) as answer:
                if answer.status_code != 200:
                    await answer.aread()
                    raise self._refusal(path, answer)
                yield answer
        except (httpx.HTTPError, OSError) as error:
            raise RunError(f"{self.name} is gone: {error!r}. See its log, and start it again.") from error

    async def watch(self) -> NoReturn:
        """Tells a slow server from a dead or frozen one, by raising `RunError`."""
        silence = min(self.timeout, _SILENCE)
        frozen = self.frozen(f"has answered no health check for {silence:.0f} s")
        while True:
            await asyncio.sleep(min(2.0, silence / 10))
            await first_of(self.send("/health"), fail_after(silence, frozen))

    async def patience(self, task: str) -> Any:
        """Raises `RunError` when there is no more use in waiting for `task`."""
        late = f"{self.name} did not finish {task} in {self.timeout:.0f} s."
        await first_of(self.watch(), fail_after(self.timeout, f"{late} See its log, or raise sampler.timeout_minutes."))

    def frozen(self, sign: str) -> str:
        return f"{self.name} is frozen: it {sign}. See its log, and start it again."

    def _refusal(self, path: str, answer: httpx.Response) -> RunError:
        if answer.status_code == 401:
            fault = "has another secret than this run" if self._secret else "needs its secret"
            return WrongSecret(f"{self.name} {fault}. Set {VARIABLE} to the value that it was started with.")
        # A proxy's error page may quote the request.
        text = answer.text.replace(self._secret, "...") if self._secret else answer.text
        cause = " ".join(text.split())[:1000].rstrip(".") or answer.reason_phrase
        return Refused(f"{self.name} answered {path} with status {answer.status_code}: {cause}. See its log.")


def ask_all(servers: Sequence[Server], path: str, body: dict[str, Any] | None = None) -> list[str]:
    """The same call to several servers at once."""
    calls = [start(first_of(server.send(path, body), server.patience(path))) for server in servers]
    try:
        return [call.result() for call in calls]
    finally:
        for call in calls:
            call.cancel()


def wait_until(done: Callable[[], bool], server: Server, task: str) -> None:
    """For work outside the event loop that depends on `server`. `done` blocks for up to a tick."""
    patience = start(server.patience(task))
    try:
        while not done():
            if patience.done():
                patience.result()
    finally:
        patience.cancel()
