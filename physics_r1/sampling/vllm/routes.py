"""The routes that `physics-r1 serve` adds to vLLM. `feed.py` and `server.py` call them.

A run holds one stream open, on which tokens come back, and posts its orders beside it. vLLM's own routes would need a
connection for each request and JSON for each token, and could not continue a response to a prompt with figures.
"""

import asyncio
import base64
import io
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from PIL import Image
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from physics_r1.runtime.errors import RunError
from physics_r1.sampling.vllm.frames import Gauges, Piece, write_frame
from physics_r1.sampling.vllm.requests import adapter_request, check_prompt, continued, renderer_input, sampling_params
from physics_r1.sampling.vllm.secret import RequireSecret

_PREFIX = "/physics-r1/"
_FRAME_SECONDS = 0.05
_RUNNING, _CACHE = "vllm:num_requests_running", "vllm:kv_cache_usage_perc"


def _gauges(engine: Any) -> Gauges:
    """With data parallelism, each gauge has a value for each replica."""
    from prometheus_client import REGISTRY

    metrics = REGISTRY.restricted_registry([_RUNNING, _CACHE]).collect()
    values = {metric.name: [sample.value for sample in metric.samples] for metric in metrics}
    most = engine.vllm_config.scheduler_config.max_num_seqs * len(values[_RUNNING])
    return Gauges(int(sum(values[_RUNNING])), most, sum(values[_CACHE]) / len(values[_CACHE]))


@dataclass
class _Response:
    queue: Any
    """vLLM puts the whole response here when it ends."""
    sent: int = 0


@dataclass
class _Stream:
    engine: Any
    name: str
    open: dict[int, _Response] = field(default_factory=dict)

    def news(self) -> list[Piece]:
        """Tokens are read where vLLM keeps them. Its own streaming would make several objects for each."""
        pieces, states = [], self.engine.output_processor.request_states
        for ticket, response in list(self.open.items()):
            if final := response.queue.get_nowait():
                ids, log_probs = final.outputs[0].token_ids, final.outputs[0].logprobs
                del self.open[ticket]
            else:
                state = states[response.queue.request_id]
                ids, log_probs = state.detokenizer.output_token_ids, state.logprobs_processor.logprobs
            if final or len(ids) > response.sent:
                sent, response.sent = response.sent, len(ids)
                pieces.append(Piece(ticket, ids[sent:], log_probs.logprobs[sent:], bool(final)))
        return pieces

    async def abort(self, tickets: list[int]) -> None:
        if known := [self.open.pop(ticket).queue.request_id for ticket in tickets if ticket in self.open]:
            await self.engine.abort(known, internal=True)


class Routes:
    """ASGI middleware. Requests for other paths go on to vLLM."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._posts: dict[str, Callable[..., Awaitable[None]]] = {
            "orders": self._orders,
            "try": self._try,
            "pause": self._pause,
            "resume": self._resume,
        }
        self._engine: Any = None
        self._adapter: Any = None
        self._stream: _Stream | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = scope["path"].partition(_PREFIX)[2] if scope.get("method") == "POST" else None
        if route != "stream" and route not in self._posts:
            return await self._app(scope, receive, send)
        self._engine, request = scope["app"].state.engine_client, Request(scope, receive)
        if route == "stream":
            return await self._send_frames(request, send)
        try:
            await self._posts[route](**await request.json())
            answer = PlainTextResponse("")
        except Exception as error:  # vLLM has no one kind of error, and the run shows this to its user.
            logging.getLogger("vllm").exception("%s failed", scope["path"])
            answer = PlainTextResponse(str(error) or repr(error), 500)
        await answer(scope, receive, send)

    async def _send_frames(self, request: Request, send: Send) -> None:
        """A new stream ends the last, whose run may have died without hanging up."""
        self._stream = stream = _Stream(self._engine, (await request.json())["stream"])
        await send({"type": "http.response.start", "status": 200, "headers": []})
        told = None
        try:
            while self._stream is stream and not self._engine.errored and not await request.is_disconnected():
                gauges, pieces = _gauges(self._engine), stream.news()
                if pieces or gauges != told:
                    told = gauges
                    await send({"type": "http.response.body", "body": write_frame(gauges, pieces), "more_body": True})
                await asyncio.sleep(_FRAME_SECONDS)
        finally:
            await stream.abort(list(stream.open))
        await send({"type": "http.response.body"})

    async def _orders(self, stream: str, orders: list[dict[str, Any]]) -> None:
        if (own := self._stream) is None or own.name != stream:
            raise RunError("Another run has taken the server over")
        held = await self._engine.get_weight_version()
        for order in orders:
            if "abort" in order:
                await own.abort(order["abort"])
                continue
            if held != str(order["version"]):
                raise RunError(f"It holds version {held} of the weights, and this run published {order['version']}")
            rendered = await self._render(**order["prompt"])
            for ticket, begun, max_tokens in order["responses"]:
                params = sampling_params(max_tokens, **order["settings"])
                queue = await self._engine.add_request(
                    f"{stream}-{ticket}", continued(rendered, begun), params, lora_request=self._adapter
                )
                own.open[ticket] = _Response(queue)

    async def _try(self, prompt: dict[str, Any]) -> None:
        # The engine never sees this prompt, so the renderer must not count on it having the figures.
        await self._render(**prompt, skip_mm_cache=True)

    async def _render(
        self, ids: list[int], bare_ids: list[int], figures: list[str], options: dict[str, Any], **how: bool
    ) -> dict[str, Any]:
        images = [await asyncio.to_thread(_picture, figure) for figure in figures]
        [rendered] = await self._engine.renderer.render_cmpl_async([renderer_input(bare_ids, images, options)], **how)
        check_prompt(rendered, ids, len(figures), "It")
        return dict(rendered)

    async def _pause(self, nccl: bool) -> None:
        """Empties every cache. From vLLM 0.34 on, it also lends the KV cache's memory to the new weights."""
        if self._stream:
            await self._stream.abort(list(self._stream.open))
        await self._engine.update_weight_version("none")
        await self._engine.pause_generation(mode="abort", clear_cache=True)
        if nccl:
            await self._engine.collective_rpc("expect_weights")

    async def _resume(self, version: int, checksum: str, folder: str | None, adapter: bool) -> None:
        """With no folder, the weights have come over NCCL. A server that has not got them stays paused."""
        if folder:
            await self._engine.collective_rpc("take_adapter" if adapter else "take_weights", args=(folder, checksum))
        else:
            await self._engine.collective_rpc("confirm_weights", args=(checksum,))
        self._adapter = adapter_request(folder) if folder and adapter else None
        await self._engine.update_weight_version(str(version))
        await self._engine.resume_generation()


class GuardedRoutes(RequireSecret):
    """One middleware, so that no order of vLLM's can put the routes outside the guard."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__(Routes(app))


def _picture(encoded: str) -> Image.Image:
    return Image.open(io.BytesIO(base64.b64decode(encoded)), formats=["PNG"]).convert("RGB")
