"""Qwen3-MoE: the language model of Qwen3-VL-MoE, without figures."""

from physics_r1.model.families import qwen3
from physics_r1.model.families.family import Family

FAMILY = Family("Qwen3-MoE", ("qwen3_moe",), router="mlp.gate", layer=qwen3.layer, defaults=qwen3.FAMILY.defaults)
