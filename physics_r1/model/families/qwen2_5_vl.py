"""Qwen2.5-VL: Qwen2's layers, with three axes of positions (time, row and column) that the model works out itself."""

from physics_r1.model.families import qwen2
from physics_r1.model.families.family import Config, Family, linear, text_config


def _tower(config: Config) -> int:
    """Its blocks are gated, its norms have no bias, and it learns no positions."""
    vision = config["vision_config"]
    width, inner = vision["hidden_size"], vision["intermediate_size"]
    block = 4 * linear(width, width) + 2 * linear(width, inner) + linear(inner, width) + 2 * width
    patches = 3 * vision.get("temporal_patch_size", 2) * vision.get("patch_size", 14) ** 2 * width
    merged = width * vision.get("spatial_merge_size", 2) ** 2
    projector = width + linear(merged, merged) + linear(merged, text_config(config)["hidden_size"])
    return int(patches + vision["depth"] * block + projector)


FAMILY = Family(
    "Qwen2.5-VL",
    ("qwen2_5_vl",),
    tuned=True,
    keeps_figures=True,
    layer=qwen2.layer,
    tower=_tower,
    defaults=qwen2.FAMILY.defaults,
)
