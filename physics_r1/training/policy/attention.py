"""Makes transformers' own layers take a packed row, in which each segment sees those that it continues, and itself."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import scaled_dot_product_attention

from physics_r1.model.attention import open_attention
from physics_r1.model.loading import model_family, named_parts
from physics_r1.runtime.devices import upload
from physics_r1.training.policy.packing import Layout
from physics_r1.training.policy.recurrence import add_packed_forward

_QUERIES_AT_ONCE = 1024  # Where a mask is needed. It then covers these queries, and only the keys that they can see.


def enable_packing(model: Any) -> bool:
    """Make the language model accept `packed_inputs`, if its family allows. Without those it is unchanged."""
    for net in named_parts(model, model_family(model).recurrence):
        add_packed_forward(net)
    return open_attention(model)


def packed_inputs(layout: Layout, device: torch.device) -> dict[str, Any]:
    # transformers hands on a mask of four axes unread. It would build any other, of the row's length squared.
    unread = torch.ones(1, 1, 1, 1, dtype=torch.bool, device=device)
    return {"attend": _attend, "layout": layout, "attention_mask": unread}


def _attend(module: Any, query: Tensor, key: Tensor, value: Tensor, _: Any, layout: Layout, **options: Any) -> Tensor:
    """[1, head, token, size] to [1, token, head, size]. No mask over the whole row is ever built."""
    repeats, scale, window = query.shape[1] // key.shape[1], options.get("scaling"), options.get("sliding_window")
    # Under autocast, queries and keys leave the rotary embedding in float32.
    queries = query.to(value.dtype).split(layout.lengths, 2)
    keys = key.to(value.dtype).repeat_interleave(repeats, 1).split(layout.lengths, 2)
    values = value.repeat_interleave(repeats, 1).split(layout.lengths, 2)
    outputs: list[Tensor] = []
    contexts: dict[int, tuple[Tensor, Tensor]] = {}
    for index, (own_query, own_key, own_value) in enumerate(zip(queries, keys, values, strict=True)):
        if (parent := layout.parents[index]) is not None:
            earlier_key, earlier_value = contexts[parent]
            own_key, own_value = torch.cat([earlier_key, own_key], 2), torch.cat([earlier_value, own_value], 2)
        if index in layout.parents:
            contexts[index] = own_key, own_value
        if index in layout.ahead or (window and window < own_key.shape[2]):
            output = _masked(own_query, own_key, own_value, layout.ahead.get(index), window, scale)
        else:
            causal = causal_lower_right(own_query.shape[2], own_key.shape[2])
            output = scaled_dot_product_attention(own_query, own_key, own_value, causal, scale=scale)
        outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, 1)


def _masked(
    query: Tensor, key: Tensor, value: Tensor, ahead: Tensor | None, window: int | None, scale: float | None
) -> Tensor:
    """The queries are the last of the keys. Each sees `window` keys back, itself included, and its count `ahead`."""
    places = torch.arange(key.shape[2] - query.shape[2], key.shape[2])
    bounds = torch.stack(
        [(places + 1 - (window or key.shape[2])).clamp(0), places if ahead is None else places + ahead]
    )
    outputs = []
    for queries, own in zip(query.split(_QUERIES_AT_ONCE, 2), bounds.split(_QUERIES_AT_ONCE, 1), strict=True):
        start, end = int(own.min()), int(own.max()) + 1
        (first, last), seen = upload(own, query.device)[..., None], torch.arange(start, end, device=query.device)
        inputs = queries, key[:, :, start:end], value[:, :, start:end], (first <= seen) & (seen <= last)
        outputs.append(scaled_dot_product_attention(*inputs, scale=scale))
    return torch.cat(outputs, 2)
