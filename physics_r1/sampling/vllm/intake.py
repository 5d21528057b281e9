"""Loads new weights inside each of vLLM's workers, and proves that they arrived.

vLLM fuses, shards and may quantise a tensor, so what it holds cannot be compared with what the trainer holds. The
proof has two parts that need no knowledge of its layout. A checksum of all that reaches its loader must equal the
trainer's. And each tensor that it samples with is spoilt beforehand, in one element, and must be whole afterwards.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from safetensors import safe_open

from physics_r1.runtime.errors import RunError, listed
from physics_r1.sampling.vllm.requests import adapter_request

NamedTensor = tuple[str, torch.Tensor]

_CHUNK = 2**22
_MIXER = 0x2545F4914F6CDD1D


class Checksum:
    """Of named tensors, in any order. It depends on every bit and its place, and is the same on any device."""

    def __init__(self, device: torch.device) -> None:
        self._factors = torch.empty(0, dtype=torch.int64, device=device)
        self._sum = 0

    def __str__(self) -> str:
        return f"{self._sum % 2**64:016x}"

    def passing(self, tensors: Iterable[NamedTensor]) -> Iterator[NamedTensor]:
        """Takes in each tensor on its way."""
        for name, tensor in tensors:
            self.add([(name, tensor)])
            yield name, tensor

    def add(self, tensors: Iterable[NamedTensor]) -> "Checksum":
        for name, tensor in tensors:
            words = tensor.detach().contiguous().view(-1).view(torch.int16 if tensor.element_size() > 1 else torch.int8)
            factors = self._odd_factors(min(len(words), _CHUNK))
            sums = [(part.to(factors.device) * factors[: len(part)]).sum() for part in words.split(_CHUNK)]
            described = repr((name, tuple(tensor.shape), torch.stack(sums).tolist()))
            self._sum += int.from_bytes(hashlib.blake2b(described.encode(), digest_size=8).digest())
        return self

    def _odd_factors(self, count: int) -> torch.Tensor:
        """Scattered over 64 bits, so that a step up in one weight and a step down in another do not cancel."""
        if len(self._factors) < count:
            factors = torch.arange(1, count + 1, device=self._factors.device)
            for _ in range(3):
                factors = factors * _MIXER
                factors ^= factors >> 29
            self._factors = factors | 1
        return self._factors


def stored_tensors(folder: Path) -> Iterator[NamedTensor]:
    for path in sorted(folder.glob("*.safetensors")):
        with safe_open(path, "pt") as file:
            yield from ((name, file.get_tensor(name)) for name in file.keys())  # noqa: SIM118 (It is no dict.)


class WeightIntake:
    """vLLM adds these methods to its worker, where `collective_rpc` reaches them."""

    _arrived: Checksum | None = None

    def expect_weights(self: Any) -> None:
        """Whole weights then come by any of vLLM's ways, and `confirm_weights` ends the update."""
        model = self.get_model()
        first, self._arrived = self._arrived is None, Checksum(self.device)
        if first:
            load = model.load_weights
            model.load_weights = lambda weights, **options: _load_all(load, self._arrived.passing(weights), options)
        _spoil(_sampled_with(model))

    def confirm_weights(self: Any, checksum: str) -> None:
        _confirm(self._arrived, checksum, _spoilt(_sampled_with(self.get_model())))

    def take_weights(self: Any, folder: str, checksum: str) -> None:
        _require(folder)
        self.expect_weights()
        self.reload_weights(weights_iterator=stored_tensors(Path(folder)))
        self.confirm_weights(checksum)

    def take_adapter(self: Any, folder: str, checksum: str) -> None:
        from vllm.lora.lora_model import LoRAModel

        _require(folder)
        request, arrived, build = adapter_request(folder), Checksum(self.device), LoRAModel.from_lora_tensors
        for number in self.list_loras():
            self.remove_lora(number)
        manager = self.model_runner.lora_manager._adapter_manager
        # With no other adapter there, the new one goes to the first slot of each layer.
        layers = {name: layer for name, layer in manager.modules.items() if hasattr(layer, "lora_b_stacked")}
        slots = {name: layer.lora_b_stacked[0] for name, layer in layers.items()}
        _spoil(slots)

        def counted(*, tensors: dict[str, torch.Tensor], **options: Any) -> Any:
            arrived.add(tensors.items())
            return build(tensors=tensors, **options)

        with patch.object(LoRAModel, "from_lora_tensors", counted):
            self.add_lora(request)
        _confirm(arrived, checksum, _spoilt(slots))
        # vLLM passes over a part that it has no layer for. It regroups those of experts, and keeps the originals.
        adapter = manager.get_adapter(request.lora_int_id)
        used = {id(manager._get_lora_layer_weights(adapter, name)) for name in manager.modules}
        if unused := [name for name, part in adapter.loras.items() if id(part) not in used and ".experts" not in name]:
            raise RunError(f"vLLM would sample without the adapter's {listed(unused)}. Set sampler.kind=transformers.")


def _load_all(load: Any, tensors: Iterator[NamedTensor], options: dict[str, Any]) -> Any:
    """A loader may stop short of tensors that it has no use for."""
    loaded = load(tensors, **options)
    for _ in tensors:
        pass
    return loaded


def _require(folder: str) -> None:
    if not Path(folder).is_dir():
        raise RunError(f"There is no folder {folder}. Every node and server must see output_dir at that path.")


def _sampled_with(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """A lone number is a scale that vLLM sets itself."""
    return {name: each for name, each in model.named_parameters() if each.is_floating_point() and each.numel() > 1}


def _corner(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.data[(0,) * tensor.ndim]


@torch.inference_mode()  # vLLM may have made them in that mode, and then no other can write to them.
def _spoil(tensors: Mapping[str, torch.Tensor]) -> None:
    for tensor in tensors.values():
        _corner(tensor).copy_(torch.tensor(torch.nan))


def _spoilt(tensors: Mapping[str, torch.Tensor]) -> list[str]:
    return [name for name, tensor in tensors.items() if _corner(tensor).float().isnan()]


def _confirm(arrived: Checksum | None, checksum: str, spoilt: list[str]) -> None:
    if str(arrived) != checksum:
        raise RunError(f"The new weights did not arrive: their checksum is {arrived} in vLLM, not {checksum}.")
    if spoilt:
        raise RunError(f"The new weights did not arrive in vLLM's {listed(spoilt)}, or they hold NaN.")
