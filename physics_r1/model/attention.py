"""Lets a caller bring its own attention to a model's forward pass, as packed rows and the decoding cache do."""

from collections.abc import Callable
from typing import Any

from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from physics_r1.model.loading import model_family

_NAME = "physics_r1"


def open_attention(model: Any) -> bool:
    """Make the language model accept an `attend` argument, if its family allows. Without one it is unchanged.

    `attend` takes the place of `plain_attention` in every layer.
    """
    text = model.config.get_text_config()
    if model_family(model).packs:
        AttentionInterface.register(_NAME, _dispatch)
        AttentionMaskInterface.register(_NAME, AttentionMaskInterface()["sdpa"])
        model.set_attn_implementation(_NAME if text is model.config else {"text_config": _NAME})
    return bool(text._attn_implementation == _NAME)


def plain_attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Tensor:
    """[row, head, token, size] to [row, token, head, size]."""
    return AttentionInterface()["sdpa"](module, query, key, value, mask, **options)[0]


def _dispatch(*inputs: Any, attend: Callable[..., Tensor] = plain_attention, **options: Any) -> tuple[Tensor, None]:
    return attend(*inputs, **options), None
