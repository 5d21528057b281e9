"""Qwen3-VL: Qwen3's layers, with three axes of positions (time, row and column) that the model works out itself.

Features from the middle of its tower are added to the output of the first layers.
"""

from physics_r1.model.families import qwen3
from physics_r1.model.families.family import Config, Family

_PATCHES = {"num_heads": 16, "patch_size": 16, "temporal_patch_size": 2, "num_position_embeddings": 2304}
SMALL_TOWER = _PATCHES | {"depth": 24, "hidden_size": 1024, "intermediate_size": 4096}
LARGE_TOWER = _PATCHES | {"depth": 27, "hidden_size": 1152, "intermediate_size": 4304}


def _published(layers: int, hidden: int, inner: int, heads: int, small: bool) -> Config:
    text = {"num_hidden_layers": layers, "hidden_size": hidden, "intermediate_size": inner}
    text |= {"num_attention_heads": heads, "num_key_value_heads": 8, "head_dim": 128}
    tower, middle = (SMALL_TOWER, [5, 11, 17]) if small else (LARGE_TOWER, [8, 16, 24])
    return {
        "model_type": "qwen3_vl",
        "tie_word_embeddings": small,
        "text_config": text | {"vocab_size": 151936, "max_position_embeddings": 262144},
        "vision_config": tower | {"out_hidden_size": hidden, "deepstack_visual_indexes": middle},
    }


_SIZES = {
    "2B": _published(28, 2048, 6144, 16, small=True),
    "4B": _published(36, 2560, 9728, 32, small=True),
    "8B": _published(36, 4096, 12288, 32, small=False),
}
EDITIONS = ("Thinking", "Instruct")

FAMILY = Family(
    "Qwen3-VL",
    ("qwen3_vl",),
    tuned=True,
    keeps_figures=True,
    layer=qwen3.layer,
    published={f"Qwen/Qwen3-VL-{size}-{edition}": config for size, config in _SIZES.items() for edition in EDITIONS},
)
