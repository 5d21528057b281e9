"""The processes of one run, and the few things that they say to each other."""

import os
import socket
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from accelerate import Accelerator

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.runtime.errors import RunError, Stopped
from physics_r1.runtime.outputs import file_errors
from physics_r1.runtime.signals import StopRequest

T = TypeVar("T")


class Ranks:
    """Joins the process group that the launcher's environment describes, if there is one."""

    def __init__(self, recipe: Recipe) -> None:
        timeout = timedelta(minutes=recipe.distributed.timeout_minutes)
        on_gpu = torch.cuda.is_available()
        backend = "nccl" if on_gpu else "gloo"
        if on_gpu:
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
        count = int(os.environ.get("WORLD_SIZE", "1"))
        # torch's sockets have no password, so a run on one machine keeps them off the network.
        self.on_one_machine = alone = count in (1, int(os.environ.get("LOCAL_WORLD_SIZE", "1")))
        if alone:
            os.environ.setdefault("GLOO_SOCKET_IFNAME", socket.if_indextoname(1))
        if not dist.is_initialized():
            if count > 1 and alone and "TORCHELASTIC_RUN_ID" not in os.environ:  # torchrun has its own store.
                rank = int(os.environ["RANK"])
                store = loopback_store(int(os.environ["MASTER_PORT"]), rank, count, timeout)
                dist.init_process_group(backend, store=store, rank=rank, world_size=count, timeout=timeout)
            elif count > 1:
                dist.init_process_group(backend, timeout=timeout)
            elif recipe.distributed.zero:  # DeepSpeed needs a group even for one rank.
                dist.init_process_group(backend, store=dist.HashStore(), rank=0, world_size=1, timeout=timeout)
                os.environ.update(RANK="0", WORLD_SIZE="1")
                os.environ.setdefault("LOCAL_RANK", "0")
        self.accelerator = Accelerator(
            cpu=not on_gpu,
            mixed_precision="no",
            log_with=list(recipe.trackers) or None,
            project_dir=recipe.output_dir,
        )
        self.rank: int = dist.get_rank() if dist.is_initialized() else 0
        self.count: int = dist.get_world_size() if dist.is_initialized() else 1
        self.device = torch.device("cuda", torch.cuda.current_device()) if on_gpu else torch.device("cpu")
        # Objects travel over the CPU, so that they take no GPU memory while the engine holds most of it.
        self._group: Any = dist.new_group(backend="gloo", timeout=timeout) if self.count > 1 else None
        self._shared: Exception | None = None

    @property
    def first(self) -> bool:
        return self.rank == 0

    def gather(self, value: T) -> list[T]:
        """Every rank's value, on every rank."""
        if self.count == 1:
            return [value]
        values: list[Any] = [None] * self.count
        dist.all_gather_object(values, value, group=self._group)
        return values

    def barrier(self) -> None:
        self.gather(None)

    def here(self, work: Callable[[], T]) -> T:
        """Run `work`, which makes no collective call, on every rank. If it fails on one, it fails on all."""
        failure = None
        try:
            with file_errors():
                result = work()
        except (InputError, RunError) as error:
            failure = error
        if failure := next(filter(None, self.gather(failure)), None):
            raise self.on_all(failure)
        return result

    def each(self, work: Callable[[], T]) -> list[T]:
        """As `here`, with every rank's result."""
        return self.gather(self.here(work))

    def once(self, work: Callable[[], T]) -> T:
        """Run `work` on the first rank, and give all ranks its result or its failure."""
        return self.each(lambda: work() if self.first else None)[0]  # type: ignore[return-value]

    def check_stop(self, stop: StopRequest) -> None:
        """Raise `Stopped` on all ranks if any was told to stop."""
        if number := next(filter(None, self.gather(stop.signal)), None):
            raise self.on_all(Stopped(number))

    def on_all(self, cause: Exception) -> Exception:
        """Note that every rank is raising `cause`, so that they can still save together and one can speak for all."""
        self._shared = cause
        return cause

    def is_on_all(self, cause: Exception) -> bool:
        return self.count == 1 or cause is self._shared

    def close(self) -> None:
        self.barrier()
        if dist.is_initialized():
            dist.destroy_process_group()


def loopback_store(port: int, rank: int = 0, count: int = 1, timeout: timedelta = timedelta(minutes=5)) -> Any:
    """Rank 0 serves it, on any free port for 0. Unless it is handed a socket, torch listens on every address."""
    if rank:
        return dist.TCPStore("127.0.0.1", port, count, False, timeout)
    listener = socket.create_server(("127.0.0.1", port))
    port = listener.getsockname()[1]
    return dist.TCPStore("127.0.0.1", port, count, True, timeout, master_listen_fd=listener.detach())
