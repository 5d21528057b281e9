"""How new weights reach a vLLM engine: through a scratch folder, or over NCCL with TRL's client."""

import json
import os
import queue
import shutil
import socket
import threading
import uuid
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlencode

import torch

from physics_r1.runtime.errors import RunError
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.protocol import Weights
from physics_r1.sampling.vllm.connection import TICK, Server, wait_until
from physics_r1.sampling.vllm.intake import Checksum, NamedTensor, stored_tensors

Layout = list[tuple[str, str, list[int]]]
"""Each tensor's name, dtype and shape. A server must know them all before the first arrives."""


class Published:
    """The scratch folder."""

    def __init__(self, output_dir: str, ranks: Ranks) -> None:
        self._root = Path(output_dir, "published").absolute()
        self._ranks = ranks

    def write(self, weights: Weights) -> tuple[str, str]:
        """The folder and its checksum. Called on all ranks. Replaces the last version, and what a killed run left."""
        # A name is never used twice: servers know adapters by name, and network file systems cache by path.
        folder = self._root / self._ranks.once(lambda: uuid.uuid4().hex[:12])
        self.clear()
        self._ranks.barrier()
        weights.save(folder)
        return str(folder), self._ranks.once(lambda: str(Checksum(self._ranks.device).add(stored_tensors(folder))))

    def clear(self) -> None:
        if self._ranks.first:
            shutil.rmtree(self._root, ignore_errors=True)


class NcclTransfer:
    """Sends whole weights from the first rank's GPU to a server's.

    NCCL waits for ever for a peer that has died. So the client runs in a thread that can be left behind.
    """

    def __init__(self, server: Server, device: torch.device) -> None:
        self._server, self._device = server, device
        self._client: Any = None
        self._finish(_in_background(self._connect))

    def send(self, layout: Layout, tensors: Iterator[NamedTensor]) -> Checksum:
        """`tensors` is read on this thread, and to its end whatever happens, as other ranks gather along with it."""
        checksum = Checksum(self._device)
        handover: queue.Queue[NamedTensor | None] = queue.Queue(maxsize=2)
        sending = _in_background(lambda: self._broadcast(layout, handover))

        def hand_over(item: NamedTensor | None) -> None:
            def taken() -> bool:
                with suppress(queue.Full):
                    handover.put(item, timeout=TICK)
                    return True
                return sending.done()

            wait_until(taken, self._server, "taking weights")

        try:
            for (name, tensor), (_, dtype, _) in zip(tensors, layout, strict=True):
                copy = tensor.detach().to(self._device, getattr(torch, dtype), copy=True)
                checksum.add([(name, copy)])  # It also waits for the copy, which the client reads on other streams.
                hand_over((name, copy))
                if sending.done():
                    break
            hand_over(None)
            self._finish(sending)
        except RunError:
            self.close()  # Ends a broadcast that is stuck on the GPU, where it would block the checkpoint.
            for _ in tensors:
                pass
            raise
        return checksum

    def close(self) -> None:
        if self._client is not None and self._client.communicator is not None:
            self._client.communicator.destroy()
            self._client.close_communicator()

    def _connect(self) -> None:
        from trl.generation.vllm_client import VLLMClient

        # The address that reaches the server is one that it can reach. vLLM's own guess needs a route to the internet.
        port = self._server.address.port or (443 if self._server.address.scheme == "https" else 80)
        with socket.create_connection((self._server.address.hostname, port), self._server.timeout) as route:
            host, family = route.getsockname()[0], route.family
        os.environ.setdefault("VLLM_HOST_IP", host)
        with socket.create_server((host, 0), family=family) as free:
            group_port = free.getsockname()[1]
        watched = _WatchedSession(self._server)

        class Client(VLLMClient):
            def check_server(self, *arguments: Any) -> None:
                """The constructor's first call. TRL's own goes round the session, and so would lack the secret."""
                self.session = watched

            def get_server_info(self) -> dict[str, Any]:
                """TRL 1.21 refuses every quantised engine. Ours quantises the weights that it is sent."""
                config: dict[str, Any] = super().get_server_info()
                config["model_config"]["quantization"] = None
                return config

        self._client = Client(base_url=self._server.url, group_port=group_port)
        self._client.init_communicator(self._device)

    def _broadcast(self, layout: Layout, handover: queue.Queue[NamedTensor | None]) -> None:
        def tensors() -> Iterator[NamedTensor]:
            while item := handover.get():
                if item[1].is_cuda:
                    item[1].record_stream(torch.cuda.current_stream())  # Or the next copy could take its memory early.
                yield item

        if self._device.type == "cuda":
            torch.cuda.set_device(self._device)  # Each thread starts on the first GPU.
        self._client.update_named_params(layout, tensors())

    def _finish(self, work: futures.Future[None]) -> None:
        try:
            wait_until(lambda: bool(futures.wait([work], TICK).done), self._server, "its part of the weight transfer")
            work.result()
        except Exception as error:  # TRL raises plain `Exception`s.
            raise RunError(
                f"Weights could not be sent over NCCL to {self._server.url}: {error}\nThe server needs GPUs of its "
                "own, and the trainer's version of vLLM. sampler.transfer=disk needs no NCCL."
            ) from None


def _in_background(work: Callable[[], None]) -> futures.Future[None]:
    """A daemon thread, because the interpreter waits for an executor's threads before it exits."""
    future: futures.Future[None] = futures.Future()

    def run() -> None:
        try:
            work()
            future.set_result(None)
        except Exception as error:  # Raised again by whoever takes the result.
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class _WatchedSession:
    """Takes the place of the client's `requests` session, which has no secret or timeout, and repeats failures."""

    def __init__(self, server: Server) -> None:
        self._server = server

    def get(self, url: str, params: dict[str, str] | None = None) -> Any:
        return self._ask(f"{url}?{urlencode(params)}" if params else url, None)

    def post(self, url: str, **options: Any) -> Any:
        return self._ask(url, options.get("json") or {})

    def _ask(self, url: str, body: dict[str, Any] | None) -> Any:
        text = self._server.ask(url.removeprefix(self._server.url), body)
        return SimpleNamespace(status_code=200, text=text, json=lambda: json.loads(text))
