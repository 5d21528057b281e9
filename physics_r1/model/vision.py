"""What a model is given for a prompt's figures: their pixels, or a frozen tower's features, computed once."""

import hashlib
import inspect
from collections import OrderedDict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map
from transformers.modeling_outputs import BaseModelOutputWithPooling

from physics_r1.model.loading import autocast, figure_token, model_family
from physics_r1.model.prompts import Prompt, PromptBuilder
from physics_r1.runtime.devices import upload

_MARKS = ("token_type_ids", "mm_token_type_ids")  # What models call the argument that marks a figure's tokens.
_CACHE_BYTES = 2**31  # In CPU memory. A figure of 1,024 tokens takes 32 MB on the 8B model, and a SmolVLM tile 0.15 MB.

Pixels = dict[str, Tensor]


class Vision:
    def __init__(self, model: Any, builder: PromptBuilder, dtype: torch.dtype, *, frozen: bool = False) -> None:
        """`frozen` says that the tower neither changes nor has to be run by all ranks together."""
        self._model, self._builder, self._dtype = model, builder, dtype
        self.frozen = frozen
        arguments = inspect.signature(model.base_model.forward).parameters
        self._marks = [name for name in _MARKS if name in arguments]
        self.cached = frozen and "mm_encoder_outputs" in arguments and model_family(model).keeps_figures
        """The model's own forward pass can be given features in place of pixels."""
        self._digests: WeakKeyDictionary[Prompt, bytes] = WeakKeyDictionary()
        self._cache: OrderedDict[bytes, tuple[Any, Any]] = OrderedDict()
        """By the digest of a prompt's figures. The one used last comes last."""
        self._cached_bytes = 0

    def pixels(self, prompts: Sequence[Prompt]) -> Pixels:
        """On the CPU."""
        return self._builder.pixels([image for prompt in prompts for image in prompt.images])

    def prepare(self, prompts: Iterable[Prompt]) -> None:
        """Run a frozen tower on these prompts now. It waits for the GPU, which a micro-batch should not."""
        room = _CACHE_BYTES
        for prompt in dict.fromkeys(prompt for prompt in prompts if prompt.images):
            room -= (size := _bytes(self._features(prompt)))
            if room < size:  # More would push out those that are needed first.
                return

    def inputs(self, prompts: Sequence[Prompt], ids: Tensor, pixels: Pixels | None = None) -> dict[str, Any]:
        """The model's arguments for these prompts' figures, which stand in the one row `ids` [1, token]."""
        if not any(prompt.images for prompt in prompts):
            return {}
        marks = dict.fromkeys(self._marks, (ids == figure_token(self._model)).long())
        if not self.cached:
            return marks | self._uploaded(pixels or self.pixels(prompts))
        first, deeper = zip(*self._from_cache(prompts), strict=True)
        # A tower gives one tensor for all figures, or a list with an item for each.
        features: Any = torch.cat(first) if isinstance(first[0], Tensor) else list(chain(*first))
        joined = BaseModelOutputWithPooling(pooler_output=features)
        joined.deepstack_features = [list(chain(*layer)) for layer in zip(*deeper, strict=True)]
        return marks | {"mm_encoder_outputs": {"image": joined}}

    def features(self, prompts: Sequence[Prompt], pixels: Pixels | None = None) -> list[Tensor]:
        """[figure token, width] for the input layer, and then for each layer whose output Qwen3-VL adds features to."""
        each = self._from_cache(prompts) if self.frozen else [self._encode(pixels or self.pixels(prompts))]
        layers = zip(*([first, *deeper] for first, deeper in each), strict=True)
        return [torch.cat([part.flatten(0, -2) for part in tree_leaves(layer)]) for layer in layers]

    def _from_cache(self, prompts: Sequence[Prompt]) -> Any:
        return self._uploaded([self._features(prompt) for prompt in prompts if prompt.images])

    def _uploaded(self, tensors: Any) -> Any:
        return tree_map(lambda tensor: upload(tensor, self._model.device), tensors)

    def _encode(self, pixels: Pixels) -> tuple[Any, Any]:
        with autocast(self._model, self._dtype):
            output = self._model.base_model.get_image_features(**self._uploaded(pixels), return_dict=True)
        return output.pooler_output, getattr(output, "deepstack_features", [])

    def _features(self, prompt: Prompt) -> tuple[Any, Any]:
        """Prompts with the same figures share them, whatever their text, and however often they are built."""
        if prompt not in self._digests:
            self._digests[prompt] = _digest(prompt)
        if (key := self._digests[prompt]) not in self._cache:
            with torch.no_grad():
                features = self._encode(self.pixels([prompt]))
            self._cached_bytes += _bytes(features)
            while self._cache and self._cached_bytes > _CACHE_BYTES:
                self._cached_bytes -= _bytes(self._cache.popitem(last=False)[1])
            self._cache[key] = tree_map(lambda part: part.cpu().pin_memory() if part.is_cuda else part, features)
        self._cache.move_to_end(key)
        return self._cache[key]


def _digest(prompt: Prompt) -> bytes:
    digest = hashlib.sha256(repr([image.size for image in prompt.images]).encode())
    for image in prompt.images:
        digest.update(image.tobytes())
    return digest.digest()


def _bytes(features: Any) -> int:
    return sum(part.nbytes for part in tree_leaves(features))
