"""A decoding cache that is not copied for each new token, or for each row that forks or ends."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers.cache_utils import Cache, DynamicLayer, DynamicSlidingWindowLayer

from physics_r1.model.attention import plain_attention

_FIRST_ROOM = 32


class DecodingCache(Cache):
    def __init__(self, prompts: Sequence[Any], lengths: list[int], most_rows: int, apart: bool) -> None:
        """Each row starts as one of the caches `prompts`, as if padded on the left to the longest.

        With `apart`, a prompt's keys are neither padded nor copied to its rows, and the model must be given `attend`.
        That takes a call for each prompt, which pays on a CPU: there, reading the copies takes a quarter of the time.
        """
        longest, layers = lengths.index(max(lengths)), []
        for own in zip(*(prompt.layers for prompt in prompts), strict=True):
            if type(own[0]) in (DynamicLayer, DynamicSlidingWindowLayer) and own[0].is_initialized:
                layers.append(_Keys(own, max(lengths), most_rows, apart and not own[0].is_sliding))
            else:
                layers.append(_joined(own, longest))
        super().__init__(layers=layers)
        self._sort_rows(torch.arange(len(prompts)))

    def branch(self, parents: Tensor, most_rows: int) -> Tensor:
        """Go on with a copy of each of the rows `parents`, which are sorted. There will never be over `most_rows`.

        The copies are put in the order that moves the fewest. Returns, for each new row, its index in `parents`.
        """
        count = len(parents)
        stays = parents < count
        stays[1:] &= parents[1:] != parents[:-1]
        order = torch.full_like(parents, -1)
        order[parents[stays]] = stays.nonzero()[:, 0]
        holes, movers = (order < 0).nonzero()[:, 0], (~stays).nonzero()[:, 0]
        order[holes] = movers
        if len(holes) or count != len(self._owners):
            origins, sources = parents[order], parents[movers]
            for layer in self.layers:
                if isinstance(layer, _Keys):
                    layer.move(sources, holes, count, most_rows)
                else:
                    layer.reorder_cache(origins)
            self._sort_rows(self._owners[origins.cpu()])
        return order

    def attend(self, module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Tensor:
        """The rows of a prompt read its keys together, and then each its own. The two are weighed by their sums."""
        prompts = self.layers[module.layer_idx].prompts
        if not prompts:
            return plain_attention(module, query, key, value, mask, **options)
        kernel, scale = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu, options.get("scaling")
        # [row, key head, query, size]: the query heads that share a key head count as its queries.
        queries = query.to(value.dtype).reshape(*key.shape[:2], -1, key.shape[3])
        own, own_sums = kernel(queries, key, value, scale=scale)
        together = queries[self._by_owner].transpose(0, 1).flatten(1, 2)[None]
        parts = together.split([count * queries.shape[2] for count in self._counts], 2)
        results = [kernel(part, *prompts[owner], scale=scale) for owner, part in zip(self._live, parts, strict=True)]
        shared, shared_sums = (
            torch.cat(column, 2)[0].unflatten(1, (len(queries), -1)).transpose(0, 1)[self._places]
            for column in zip(*results, strict=True)
        )
        weighed = own.float().lerp(shared.float(), (shared_sums - own_sums).sigmoid()[..., None])
        return weighed.to(value.dtype).reshape(len(queries), 1, query.shape[1], -1)

    def _sort_rows(self, owners: Tensor) -> None:
        """`owners` [row] is each row's prompt."""
        self._owners, self._by_owner = owners, owners.argsort(stable=True)
        self._places = self._by_owner.argsort()
        self._live, self._counts = (each.tolist() for each in owners.unique(return_counts=True))


class _Keys(DynamicLayer):
    """The keys and values of one layer of full or sliding attention."""

    def __init__(self, prompts: Sequence[Any], length: int, most_rows: int, apart: bool) -> None:
        super().__init__()
        self.is_sliding, self.is_initialized, self.device = prompts[0].is_sliding, True, prompts[0].values.device
        self._window: int | None = prompts[0].sliding_window if self.is_sliding else None
        self._rows, self._most_rows, self._length, self._added = len(prompts), most_rows, length, 0
        # Under autocast, keys leave the rotary embedding in float32.
        pairs = [(prompt.keys.to(prompt.values.dtype), prompt.values) for prompt in prompts]
        self.prompts = pairs if apart else []
        self._filled = 0 if apart else max(keys.shape[2] for keys, _ in pairs)
        self._stores = [self._empty(each, self._filled + _FIRST_ROOM) for each in pairs[0]]
        """Keys and values [row, head, token, size], with room for further rows and tokens."""
        for store, column in zip(self._stores, zip(*pairs, strict=True), strict=True) if not apart else ():
            store[: self._rows, :, : self._filled] = _padded(column)

    def get_seq_length(self) -> int:
        return self._length

    def get_mask_sizes(self, query_length: int) -> tuple[int, int]:
        seen = min(self._length, self._window - 1) if self._window else self._length
        return seen + query_length, self._length - seen

    def move(self, sources: Tensor, holes: Tensor, rows: int, most_rows: int) -> None:
        self._rows, self._most_rows = rows, most_rows
        for store in self._stores if len(holes) else ():
            store[holes, :, : self._filled] = store[sources, :, : self._filled]

    def update(self, keys: Tensor, values: Tensor, *args: Any, **options: Any) -> tuple[Tensor, Tensor]:
        seen = min(self._filled, self._window - 1) if self._window else self._filled
        if self._filled == self._stores[0].shape[2]:
            room = seen + max(_FIRST_ROOM, min(seen, self._added) // 2)
            for index, store in enumerate(self._stores):
                self._stores[index] = self._empty(store, room)
                self._stores[index][: self._rows, :, :seen] = store[: self._rows, :, self._filled - seen :]
            self._filled = seen
        keys_seen, values_seen = (
            store[: self._rows, :, self._filled - seen : self._filled + 1] for store in self._stores
        )
        keys_seen[:, :, -1:], values_seen[:, :, -1:] = keys, values
        self._filled, self._length, self._added = self._filled + 1, self._length + 1, self._added + 1
        return keys_seen, values_seen

    def _empty(self, like: Tensor, tokens: int) -> Tensor:
        return like.new_empty(self._most_rows, like.shape[1], tokens, like.shape[3])


def _joined(layers: Sequence[Any], longest: int) -> Any:
    """Any other kind of layer, such as the states of linear attention, as one of transformers' own with a row each."""
    joined = copy.copy(layers[longest])
    for name in ("keys", "values"):
        if getattr(joined, name, None) is not None:
            setattr(joined, name, _padded([getattr(layer, name) for layer in layers]))
    for name in ("conv_states", "recurrent_states"):
        for index, state in getattr(joined, name, {}).items():
            if state is not None:
                getattr(joined, name)[index] = torch.cat([getattr(layer, name)[index] for layer in layers])
    return joined


def _padded(rows: Sequence[Tensor]) -> Tensor:
    """Each [1, head, token, size], on the left."""
    width = max(row.shape[2] for row in rows)
    return torch.cat([pad(row, (0, 0, width - row.shape[2], 0)) for row in rows])
