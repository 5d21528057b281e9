"""Notices a rank that has died or frozen. Its peers would otherwise wait for it until their collective timed out.

Each rank runs one of torch's stores, and the others ask it now and then. A store answers from a thread in C++, so it
answers however long its rank computes, waits or holds the interpreter's lock.
"""

import os
import selectors
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from ipaddress import ip_address
from typing import NamedTuple

import torch.distributed as dist

from physics_r1.runtime.errors import RunError, listed
from physics_r1.runtime.ranks import Ranks, loopback_store

_TICK = 0.5  # Seconds.
_ASKS = 20  # In the time that a rank may stay silent.
_LINGER = 3.0  # Seconds for the others to see who went first, before this rank goes too.
_CONNECT = timedelta(seconds=60)
_FOR_EVER = timedelta(days=7)


class _Peer(NamedTuple):
    name: str
    store: dist.Store
    line: socket.socket
    """Idle. It closes when the peer's process ends."""


class Watch:
    """All ranks make it together. `leave` is called from another thread, and has to end the process."""

    def __init__(self, ranks: Ranks, silence_minutes: float, leave: Callable[[RunError], object]) -> None:
        self._ranks, self._minutes, self._leave = ranks, silence_minutes, leave
        self._closed = threading.Event()
        self._asking: tuple[_Peer] | None = None
        """A new tuple for each question, while it has no answer."""
        self._judge = threading.Thread(target=self._judge_peers, daemon=True)
        self._peers = self._connect() if ranks.count > 1 else []
        if self._peers:
            threading.Thread(target=self._ask_peers, daemon=True).start()
            self._judge.start()

    def look_for_cause(self) -> None:
        """After an unexplained error, which may be how a collective reports a lost rank. Returns if none is lost."""
        if self._peers:
            self._judge.join(2 * _LINGER)

    def close(self) -> None:
        """Called on all ranks. After it, any of them may exit."""
        self._ranks.barrier()
        self._closed.set()
        self._ranks.barrier()

    def _connect(self) -> list[_Peer]:
        alone = self._ranks.on_one_machine
        self._store = loopback_store(0) if alone else dist.TCPStore("localhost", 0, is_master=True)
        own = socket.gethostname(), "127.0.0.1" if alone else _own_address(), self._store.port
        peers = []
        for rank, (host, address, port) in enumerate(self._ranks.gather(own)):
            if rank != self._ranks.rank:
                try:
                    line = socket.create_connection((address, port), _CONNECT.total_seconds())
                    store = dist.TCPStore(address, port, timeout=_CONNECT, wait_for_workers=False)
                except (OSError, dist.DistError) as error:
                    print(f"Warning: rank {rank} is not watched, at {address}: {error}", file=sys.stderr, flush=True)
                    continue
                store.set_timeout(_FOR_EVER)
                peers.append(_Peer(f"{rank} on {host}", store, line))
        return peers

    def _ask_peers(self) -> None:
        while not self._closed.wait(60 * self._minutes / _ASKS):
            for peer in self._peers:
                self._asking = (peer,)
                with suppress(dist.DistError):  # It has ended, and its line says so.
                    peer.store.check(["alive"])
                self._asking = None

    def _judge_peers(self) -> None:
        """Silence is counted in ticks, so that a job that was suspended as a whole blames nobody when it goes on."""
        lines = selectors.DefaultSelector()
        for peer in self._peers:
            lines.register(peer.line, selectors.EVENT_READ, peer.name)
        asked, ticks = None, 0
        while True:
            ended = [key.data for key, _ in lines.select(_TICK)]
            asking = self._asking
            asked, ticks = asking, ticks + 1 if asking and asking is asked else 0
            if self._closed.is_set():
                return
            if ended:
                self._lost(f"Rank {listed(ended)} has ended. If it gave no cause, it was killed: is memory short?")
            if asking and ticks * _TICK >= 60 * self._minutes:
                self._lost(
                    f"Rank {asking[0].name} has not answered for {self._minutes:g} minutes "
                    "(distributed.silence_minutes). Its process is stopped, or its node is down or cut off."
                )

    def _lost(self, cause: str) -> None:
        time.sleep(_LINGER)
        self._leave(RunError(f"{cause} The same command continues from the last checkpoint."))


def _own_address() -> str:
    """The one by which this node reaches the first. Connecting a datagram socket sends nothing."""
    master = os.environ["MASTER_ADDR"]
    family, kind, _, _, place = socket.getaddrinfo(master, os.environ["MASTER_PORT"], type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(place)
        address = str(probe.getsockname()[0])
    return master if ip_address(address).is_loopback else address  # The first node may know its own name as 127.0.1.1.
