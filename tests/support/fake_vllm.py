"""A local server that runs our real routes and weight checks around a stand-in for vLLM, which fails on request."""

import asyncio
import json
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

import torch
import uvicorn
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse

from physics_r1.sampling.vllm import routes
from physics_r1.sampling.vllm.engine_options import INTAKE
from physics_r1.sampling.vllm.frames import Gauges
from physics_r1.sampling.vllm.intake import WeightIntake

MOST = 12
"""Responses that it runs at once."""

# These would import vLLM. No real server runs in a test's own process.
routes.sampling_params = lambda max_tokens, **settings: SimpleNamespace(max_tokens=max_tokens, **settings)
routes.adapter_request = str
routes._gauges = lambda engine: Gauges(len(engine.running), MOST, len(engine.running) / 16)


def token_at(position):
    """Counted from the start of the prompt, so that a token that is lost or repeated shows."""
    return 10 + position % 50


class Model(torch.nn.Module):
    """It has one weight, which is the log-prob of every token."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.full((2,), -0.5), requires_grad=False)

    def load_weights(self, weights):
        for name, tensor in weights:
            if name == "weight":
                self.weight.copy_(tensor)


class Worker(WeightIntake):
    device = torch.device("cpu")

    def __init__(self):
        self.model = Model()
        self.take_adapter = self.take_weights

    def get_model(self):
        return self.model

    def reload_weights(self, weights_iterator):
        self.model.load_weights(weights_iterator)


class Engine:
    """What `routes.py` uses of vLLM's `AsyncLLM`."""

    def __init__(self):
        self.worker, self.version, self.paused, self.errored = Worker(), "default", False, False
        self.renderer = self.output_processor = self
        self.request_states, self.added = {}, []
        self.steps_left = float("inf")
        self.expand = list
        """Turns a prompt's ids into those that it reads."""
        self.next_token = lambda state: token_at(len(state.prompt) + len(state.detokenizer.output_token_ids))
        """None breaks the response off."""

    @property
    def running(self):
        return [] if self.paused else list(self.request_states.values())[:MOST]

    def step(self):
        if not self.running or not self.steps_left:
            return
        self.steps_left -= 1
        for state in self.running:
            ids, log_probs = state.detokenizer.output_token_ids, state.logprobs_processor.logprobs
            if (token := self.next_token(state)) is not None:
                ids.append(token)
                log_probs.logprobs.append(self.worker.model.weight[0].item())
            if token is None or token in state.params.stop_token_ids or len(ids) == state.params.max_tokens:
                state.final = SimpleNamespace(outputs=[SimpleNamespace(token_ids=ids, logprobs=log_probs)])
                del self.request_states[state.request_id]

    async def render_cmpl_async(self, prompts, skip_mm_cache=False):
        return [prompt | {"prompt_token_ids": self.expand(prompt["prompt_token_ids"])} for prompt in prompts]

    async def add_request(self, name, rendered, params, lora_request):
        assert not self.paused, "vLLM 0.35 refuses requests while it is paused"
        state = SimpleNamespace(request_id=name, prompt=rendered["prompt_token_ids"], params=params, final=None)
        state.adapter, state.rendered, state.get_nowait = lora_request, rendered, lambda: state.final
        state.detokenizer = SimpleNamespace(output_token_ids=[])
        state.logprobs_processor = SimpleNamespace(logprobs=SimpleNamespace(logprobs=[]))
        self.request_states[name] = state
        self.added.append(state)
        return state

    async def abort(self, names, internal):
        for name in names:
            self.request_states.pop(name, None)

    async def pause_generation(self, mode, clear_cache):
        self.paused = True

    async def resume_generation(self):
        self.paused = False

    async def get_weight_version(self):
        return self.version

    async def update_weight_version(self, version):
        self.version = version

    async def collective_rpc(self, method, args=()):
        getattr(self.worker, method)(*args)


class FakeVllm:
    def __init__(self, model: Path, port=0):
        listener = socket.create_server(("127.0.0.1", port))
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self.config = {
            "model_config": {
                "model": str(model),
                "served_model_name": str(model),
                "max_model_len": 100_000,
                "logprobs_mode": "processed_logprobs",
                "generation_config": "vllm",
                "quantization": None,
            },
            "lora_config": None,
            "parallel_config": {"worker_extension_cls": INTAKE},
            "weight_transfer_config": {"backend": "nccl"},
        }
        self.engine = Engine()
        self.state = SimpleNamespace(engine_client=self.engine)
        self.asked, self.posts = [], []
        """Every path; and (path, body) of each post to vLLM's own routes."""
        self.held = set()
        """Paths that get no answer while they are in here."""
        self.statuses = {}
        self._routes, self._dead = routes.GuardedRoutes(self._vllm), False
        config = uvicorn.Config(self._app, interface="asgi3", lifespan="off", log_config=None, log_level="critical")
        self._web = uvicorn.Server(config)
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listener)), daemon=True)
        self._thread.start()

    def bodies(self, path):
        return [body for asked, body in self.posts if asked == path]

    def die(self):
        self._dead = True
        self._thread.join()

    async def _serve(self, listener):
        serving = asyncio.create_task(self._web.serve([listener]))
        while not (self._dead and self._web.started):
            self.engine.step()
            await asyncio.sleep(0.005)
        self._web.servers[0].close()
        await asyncio.sleep(0.01)  # For a connection that it has just accepted.
        for connection in list(self._web.server_state.connections):
            connection.transport.abort()
        serving.cancel()

    async def _app(self, scope, receive, send):
        self.asked.append(path := scope["path"])
        while path in self.held:
            await asyncio.sleep(0.01)
        if status := self.statuses.get(path):
            return await PlainTextResponse("the engine has died", status)(scope, receive, send)
        await self._routes(scope | {"app": self}, receive, send)

    async def _vllm(self, scope, receive, send):
        if scope["method"] == "POST":
            self.posts.append((scope["path"], json.loads(await Request(scope, receive).body())))
        answers = {
            "/server_info": {"vllm_config": self.config},
            "/v1/models": {"data": [{"id": self.config["model_config"]["served_model_name"]}]},
            "/get_world_size": {"world_size": 1},
        }
        await JSONResponse(answers.get(scope["path"], {}))(scope, receive, send)
