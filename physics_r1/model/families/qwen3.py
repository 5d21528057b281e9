"""Qwen3: a Llama that normalises each head's queries and keys."""

from physics_r1.model.families import qwen2
from physics_r1.model.families.family import Block, Config, Family, attention, routed_experts


def layer(text: Config, index: int) -> tuple[Block, Block]:
    return attention(text, index, head_norms=True), routed_experts(text, index)


FAMILY = Family("Qwen3", ("qwen3",), tuned=True, layer=layer, defaults=qwen2.FAMILY.defaults)
