"""Qwen2 and Qwen2.5: a Llama with biases on its queries, keys and values."""

from physics_r1.model.families.family import Block, Config, Family, attention, feed_forward


def layer(text: Config, index: int) -> tuple[Block, Block]:
    return attention(text, index, biases=True), feed_forward(text)


FAMILY = Family("Qwen2", ("qwen2",), tuned=True, layer=layer, defaults={"use_sliding_window": False})
