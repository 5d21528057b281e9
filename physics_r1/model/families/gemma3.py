"""Gemma 3: five layers in six see only a window of the latest tokens, and the tokens of a figure see each other.

A figure is one square of a fixed number of tokens, and positions have one axis. Each block has a second norm after it.
"""

from dataclasses import replace

from physics_r1.model.families.family import Block, Config, Family, attention, feed_forward, vision_transformer

_DEFAULTS = {
    "vocab_size": 262208,
    "num_attention_heads": 8,
    "num_key_value_heads": 4,
    "head_dim": 256,
    "sliding_window": 4096,
    "max_position_embeddings": 131072,
    "tie_word_embeddings": True,
}


def _layer(text: Config, index: int) -> tuple[Block, Block]:
    slides = {"use_sliding_window": bool((index + 1) % text.get("sliding_window_pattern", 6))}
    first, second = (
        replace(block, small=block.small + text["hidden_size"], kept=block.kept + 6 * text["hidden_size"])
        for block in (attention({**text, **slides}, index, head_norms=True), feed_forward(text))
    )
    return first, second


def _tower(config: Config) -> int:
    width, tower = vision_transformer(config["vision_config"])
    return int(tower + width + width * config["text_config"]["hidden_size"])


FAMILY = Family(
    "Gemma 3",
    ("gemma3", "gemma3_text"),
    figures_both_ways=True,
    keeps_figures=True,
    renamed=("model.vision_tower.", "model.vision_tower.vision_model."),
    layer=_layer,
    tower=_tower,
    defaults=_DEFAULTS,
)
