"""Feeds one vLLM server: orders go out and tokens come in on the event loop, whatever the rank is doing."""

import asyncio
import base64
import io
import threading
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent import futures
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

from PIL import Image

from physics_r1.model.prompts import Prompt, PromptBuilder
from physics_r1.runtime.errors import RunError
from physics_r1.sampling.protocol import Load, Output, Request
from physics_r1.sampling.vllm.connection import Server, event_loop, first_of, start
from physics_r1.sampling.vllm.frames import Gauges, read_frames
from physics_r1.sampling.vllm.requests import sampling_settings
from physics_r1.sampling.vllm.responses import Responses

_STALL = 300.0
"""Seconds that a busy engine may go without a token. Its first requests compile kernels."""
_LOOKS = 30
_ORDERS_A_POST = 16

_FIGURES: WeakKeyDictionary[Prompt, list[str]] = WeakKeyDictionary()
"""A prompt is sent again with each response that is continued."""


def write_prompt(prompt: Prompt, builder: PromptBuilder) -> dict[str, Any]:
    if prompt not in _FIGURES:
        _FIGURES[prompt] = [_png(image) for image in prompt.images]
    ids = {"ids": prompt.ids, "bare_ids": prompt.bare_ids}
    return {**ids, "figures": _FIGURES[prompt], "options": builder.image_options}


class Feed:
    """It holds every token that has come, so an abort or a checkpoint needs no answer from the server."""

    def __init__(self, server: Server, builder: PromptBuilder, news: threading.Condition) -> None:
        """`news` guards `responses`, and is notified when tokens come."""
        self.responses = Responses(builder, server.name)
        self._server, self._builder, self._news = server, builder, news
        self._name = uuid.uuid4().hex
        self._orders: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._gauges = Gauges(0, 0, 0.0)
        self._still, self._paused = 0, False
        opened = asyncio.Event()
        self._running = start(first_of(self._read(opened), self._write(), server.watch(), self._watch_tokens()))
        self._wait(start(first_of(opened.wait(), server.patience("its first frame"))))

    def check(self) -> None:
        """Raises `RunError` if the server has failed."""
        if self._running.done():
            self._running.result()

    def load(self) -> Load:
        with self._news:
            return self.responses.load(*self._gauges)

    def add(self, key: int, request: Request) -> None:
        described = self._described(request)
        with self._news:
            self._order(described, request, self.responses.add(key, request))

    def abort(self, keys: Collection[int]) -> list[Output]:
        with self._news:
            tickets, outputs = self.responses.drop(keys)
        if tickets:
            self._post({"abort": tickets})
        return outputs

    def pause(self) -> None:
        """Before the server drops its requests to take new weights. No order may be on its way then."""
        self._paused = True
        self._wait(start(first_of(self._orders.join(), self._server.patience("taking requests"))))

    def resume(self, version: int) -> None:
        """Each response goes on from its last token here. The new weights read it afresh."""
        with self._news:
            self.responses.renew(version)
            by_key = defaultdict(list)
            for ticket, response in self.responses.open.items():
                by_key[response.key].append(ticket)
            for tickets in by_key.values():
                request = self.responses.open[tickets[0]].request
                self._order(self._described(request), request, tickets)
        self._paused = False

    def close(self) -> None:
        """Hanging up makes the server drop this run's requests."""
        self._running.cancel()

    def _described(self, request: Request) -> dict[str, Any]:
        prompt, settings = write_prompt(request.prompt, self._builder), sampling_settings(request, self._builder)
        return {"prompt": prompt, "settings": settings}

    def _order(self, described: dict[str, Any], request: Request, tickets: Iterable[int]) -> None:
        so_far = {ticket: self.responses.open[ticket].ids for ticket in tickets}
        responses = [(ticket, [*request.begun, *ids], request.max_tokens - len(ids)) for ticket, ids in so_far.items()]
        self._post({"version": self.responses.version, **described, "responses": responses})

    def _post(self, order: dict[str, Any]) -> None:
        event_loop().call_soon_threadsafe(self._orders.put_nowait, order)

    def _wait(self, work: futures.Future[Any]) -> None:
        try:
            futures.wait([work, self._running], return_when=futures.FIRST_COMPLETED)
            self.check()
            work.result()
        finally:
            work.cancel()

    async def _read(self, opened: asyncio.Event) -> NoReturn:
        async with self._server.stream("/physics-r1/stream", {"stream": self._name}) as answer:
            async for gauges, pieces in read_frames(answer.aiter_bytes()):
                with self._news:
                    self._gauges = gauges
                    for piece in pieces:
                        self.responses.extend(*piece)
                    self._news.notify_all()
                if pieces:
                    self._still = 0
                opened.set()
        await self._server.send("/health")  # It says so if the engine has died.
        raise RunError(f"{self._server.name} was taken over by another run. A server serves one run at a time.")

    async def _write(self) -> NoReturn:
        """One post at a time, so that an abort never overtakes its request."""
        while True:
            orders = [await self._orders.get()]
            orders += [self._orders.get_nowait() for _ in range(min(self._orders.qsize(), _ORDERS_A_POST - 1))]
            await self._server.send("/physics-r1/orders", {"stream": self._name, "orders": orders})
            for _ in orders:
                self._orders.task_done()

    async def _watch_tokens(self) -> NoReturn:
        """An engine can freeze behind a healthy web server, so one with work must make tokens."""
        stall = min(self._server.timeout, _STALL)
        while self._still < _LOOKS:
            await asyncio.sleep(stall / _LOOKS)
            self._still = self._still + 1 if self.responses.open and not self._paused else 0
        raise RunError(self._server.frozen(f"has requests, and has made no token for {stall:.0f} s"))


def _png(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=1)  # Lossless, so the server sees the trainer's pixels.
    return base64.b64encode(file.getvalue()).decode()
