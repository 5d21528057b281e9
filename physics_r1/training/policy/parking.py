"""Moves the trainer's state to host memory while a sampler has the GPU, and back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, UntypedStorage

from physics_r1.sampling.protocol import Sampler, Weights


class Parking:
    """Empties and refills the tensors' storages in place, so that ZeRO's many views of its flat buffers stay valid."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._copies: dict[UntypedStorage, Tensor] = {}
        """Kept from step to step. They are not pinned: torch would round each up to a power of two."""
        self.parked: list[UntypedStorage] = []

    def storages(self, tensors: Iterable[Tensor]) -> list[UntypedStorage]:
        """Those on the device, each once."""
        return list(dict.fromkeys(tensor.untyped_storage() for tensor in tensors if tensor.device == self._device))

    def park(self, changing: Iterable[Tensor], constant: Iterable[Tensor]) -> None:
        """The `constant` tensors are copied only the first time."""
        if self.parked:
            return
        changed = dict.fromkeys(self.storages(changing))
        wanted = [each for each in changed | dict.fromkeys(self.storages(constant)) if each.resizable() and len(each)]
        self._copies = {each: self._copies[each] for each in wanted if each in self._copies}
        for storage in wanted:
            if storage not in self._copies:
                self._copies[storage] = self._bytes(storage).to("cpu", copy=True)
            elif storage in changed:
                self._copies[storage].copy_(self._bytes(storage))
            storage.resize_(0)
            self.parked.append(storage)
        torch.cuda.empty_cache()

    def unpark(self) -> None:
        while self.parked:
            self._refill(self.parked[-1])
            self.parked.pop()

    def readable(self, tensor: Tensor) -> Tensor:
        """The tensor, or where it is parked, its values in host memory."""
        storage = tensor.untyped_storage()
        if len(storage) or storage not in self._copies:
            return tensor
        values = torch.empty(0, dtype=tensor.dtype)
        return values.set_(
            self._copies[storage].untyped_storage(), tensor.storage_offset(), tensor.shape, tensor.stride()
        )

    @contextmanager
    def visiting(self, tensors: Iterable[Tensor]) -> Iterator[None]:
        """Within this, these tensors are back on the device, to be read."""
        visitors = set(self.storages(tensors)).intersection(self.parked)
        for storage in visitors:
            self._refill(storage)
        try:
            yield
        finally:
            for storage in visitors:
                storage.resize_(0)

    def _refill(self, storage: UntypedStorage) -> None:
        storage.resize_(len(self._copies[storage]))
        self._bytes(storage).copy_(self._copies[storage])

    def _bytes(self, storage: UntypedStorage) -> Tensor:
        return torch.empty(0, dtype=torch.uint8, device=self._device).set_(storage)


class TakingTurns:
    """A sampler that has the GPU to itself: the trainer is parked from `publish` until `sleep`."""

    def __init__(self, make: Callable[[], Sampler], park: Callable[[], None], unpark: Callable[[], None]) -> None:
        park()  # An engine sizes its cache by the memory that it finds free.
        self._sampler, self._park, self._unpark = make(), park, unpark

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sampler, name)

    def publish(self, weights: Weights, version: int) -> None:
        self._park()
        self._sampler.publish(weights, version)

    def sleep(self) -> None:
        self._sampler.sleep()
        self._unpark()
