"""vLLM servers on hardware of their own. They are dealt to the ranks to feed, and the first rank sends the weights."""

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

from data_gen.errors import InputError
from physics_r1.config import Recipe, schema
from physics_r1.model.prompts import PromptBuilder
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.protocol import Load, Output, Request, Weights
from physics_r1.sampling.vllm.connection import TICK, Refused, Server, ask_all
from physics_r1.sampling.vllm.engine_options import FP8_OPTIONS, INTAKE, engine_options
from physics_r1.sampling.vllm.feed import Feed, write_prompt
from physics_r1.sampling.vllm.weights import Layout, NcclTransfer, Published

_ADVICE = "Start it with `physics-r1 serve` and this run's recipe and overrides."


def check_fit(server: Server, recipe: Recipe, nccl: bool) -> None:
    try:
        config = json.loads(server.ask("/server_info?config_format=json"))["vllm_config"]
        misfits = list(_misfits(config, recipe, nccl))
    except (Refused, ValueError, LookupError, TypeError):
        raise InputError(f"{server.name} does not show its settings, so it cannot take weights. {_ADVICE}") from None
    if misfits:
        raise InputError(f"{server.name} does not fit this run: {'; '.join(misfits)}. {_ADVICE}")


def _misfits(config: dict[str, Any], recipe: Recipe, nccl: bool) -> Iterator[str]:
    model, adapters, rank = config["model_config"], config["lora_config"], recipe.model.lora_rank
    # Offline, vLLM turns a hub id into the path of its cached copy, and keeps the id as the served name.
    if recipe.model.name not in (model["model"], model["served_model_name"]):
        yield f"it serves {model['model']}, not {recipe.model.name}"
    if model["max_model_len"] < recipe.sequence_limit:
        yield f"it takes {model['max_model_len']} tokens, and prompt and response need {recipe.sequence_limit}"
    if model["logprobs_mode"] != "processed_logprobs":
        yield f"it returns {model['logprobs_mode']}, not processed_logprobs"
    if model["generation_config"] != "vllm":
        yield "it applies the model's own generation settings"
    if _in_fp8(model) != _in_fp8(engine_options(recipe)):
        how = "samples" if _in_fp8(model) else "does not sample"
        yield f"it {how} in FP8, and sampler.precision is {recipe.sampler.precision}"
    if rank and (not adapters or adapters["max_lora_rank"] < rank):
        yield f"it takes no adapter of rank {rank}"
    if adapters and not rank:
        yield "it serves adapters, and whole weights would overwrite their base"
    if config["parallel_config"]["worker_extension_cls"] != INTAKE:
        yield "it cannot check the weights that it is sent"
    if nccl and not config["weight_transfer_config"]:
        yield "it takes no weights over NCCL"


def _in_fp8(settings: dict[str, Any]) -> bool:
    return settings.get("quantization") == FP8_OPTIONS["quantization"]


class ServerSampler:
    ranks_per_engine = 1
    remote = True
    repeats = False

    def __init__(self, recipe: Recipe, builder: PromptBuilder, ranks: Ranks, check_stop: Callable[[], None]) -> None:
        """All ranks call `check_stop` while they wait for the servers to start."""
        self._servers = ranks.here(lambda: _servers(recipe.sampler))
        self._nccl = ranks.here(
            lambda: _uses_nccl(recipe.sampler.transfer, recipe.model.lora_rank, ranks.device.type == "cuda")
        )
        route = "adapters" if recipe.model.lora_rank else "weights over NCCL" if self._nccl else "weights through disk"
        self.name = f"vLLM at {', '.join(server.url for server in self._servers)} ({route})"
        self._recipe, self._builder, self._ranks = recipe, builder, ranks
        self._published = Published(recipe.output_dir, ranks)
        self._transfers: dict[Server, NcclTransfer] = {}
        self._layout: Layout = []
        self._loading = False
        self._news = threading.Condition()
        since = time.monotonic()
        while not ranks.once(lambda: all(server.has_started(since) for server in self._servers)):
            check_stop()
            time.sleep(min(1.0, self._servers[0].timeout / 10))
        ranks.once(self._meet)
        own = self._servers[ranks.rank :: ranks.count]
        self._feeds = ranks.here(lambda: [Feed(server, builder, self._news) for server in own])

    def publish(self, weights: Weights, version: int) -> None:
        # The servers sample on while the files are written.
        folder, checksum = (None, "") if self._nccl else self._published.write(weights)
        self._ranks.here(self._pause_feeds)
        self._ranks.once(lambda: ask_all(self._servers, "/physics-r1/pause", {"nccl": self._nccl}))
        if self._nccl:
            checksum = self._send(weights)
        update = {"version": version, "checksum": checksum, "folder": folder, "adapter": weights.has_adapter}
        self._loading = True
        self._ranks.once(lambda: ask_all(self._servers, "/physics-r1/resume", update))
        self._loading = False
        if not weights.has_adapter:  # vLLM reads an adapter again if it has had to give up its slot.
            self._published.clear()
        for feed in self._feeds:
            feed.resume(version)

    def _pause_feeds(self) -> None:
        for feed in self._feeds:
            feed.pause()

    def loads(self) -> list[Load]:
        return [feed.load() for feed in self._feeds]

    def add(self, key: int, request: Request, engine: int = 0) -> None:
        self._feeds[engine].add(key, request)

    def advance(self, enough: Callable[[], bool]) -> list[Output]:
        """It does not wait for a token, or a frozen server would keep a stop from being noticed."""
        with self._news:
            while any(feed.responses.open for feed in self._feeds):
                self._news.wait(TICK)
                for feed in self._feeds:
                    feed.check()
                if enough():
                    break
            return [output for feed in self._feeds for output in feed.responses.take_ended()]

    def unfinished(self) -> list[Output]:
        with self._news:
            return [output for feed in self._feeds for output in feed.responses.unfinished()]

    def abort(self, keys: Collection[int]) -> list[Output]:
        return [output for feed in self._feeds for output in feed.abort(keys)]

    def sleep(self) -> None:
        """A server holds none of the trainer's memory."""

    def close(self) -> None:
        for feed in self._feeds:
            feed.close()
        for transfer in self._transfers.values():
            transfer.close()
        # A slow server may yet read the weights, and is left with none if they are gone. The next run deletes them.
        if not self._loading:
            self._published.clear()

    def _meet(self) -> None:
        for server in self._servers:
            check_fit(server, self._recipe, self._nccl)
        # A server that reads prompts differently is found now, and not after the weights have been sent.
        ask_all(self._servers, "/physics-r1/try", {"prompt": write_prompt(self._builder.filler(), self._builder)})
        if self._nccl:
            self._transfers = {server: NcclTransfer(server, self._ranks.device) for server in self._servers}

    def _send(self, weights: Weights) -> str:
        """Returns the checksum, on the first rank."""
        if not self._layout:
            dtype = self._recipe.model.resolved_dtype(self._ranks.device.type == "cuda")
            self._layout = [(name, dtype, list(tensor.shape)) for name, tensor in weights.named_tensors()]
        for server in self._servers:
            tensors = weights.named_tensors()
            # The other ranks only take part in gathering shards, which `send` sees through even when it fails.
            transfer = self._transfers.get(server)
            work: Callable[[], object]
            work = partial(transfer.send, self._layout, tensors) if transfer else partial(deque[Any], tensors, 0)
            checksum = self._ranks.here(work)
        return str(checksum)


def _servers(settings: schema.Sampler) -> list[Server]:
    if not settings.urls:
        raise InputError("sampler.kind=server needs sampler.urls. Start a server with `physics-r1 serve`.")
    servers = [Server(url, settings.timeout_minutes * 60) for url in settings.urls]
    return list({server.url: server for server in servers}.values())


def _uses_nccl(transfer: str, lora_rank: int, on_gpu: bool) -> bool:
    if lora_rank or transfer == "disk":
        return False
    if transfer == "nccl" and not on_gpu:
        raise InputError("sampler.transfer=nccl needs a GPU. Set sampler.transfer=disk.")
    return on_gpu
