"""Qwen3-VL-MoE: Qwen3-VL with a mixture of experts in place of each feed-forward block.

A layer's experts are two fused tensors. Every pass uses both whole, whichever experts it chooses, so ranks stay in step
and no weight lacks a gradient. They and the router are no linear layers, so adapters go on the attention alone.
"""

from physics_r1.model.families import qwen3
from physics_r1.model.families.family import Family
from physics_r1.model.families.qwen3_vl import EDITIONS, LARGE_TOWER

_30B_A3B = {
    "model_type": "qwen3_vl_moe",
    "tie_word_embeddings": False,
    "text_config": {
        "vocab_size": 151936,
        "hidden_size": 2048,
        "intermediate_size": 6144,
        "num_hidden_layers": 48,
        "num_attention_heads": 32,
        "num_key_value_heads": 4,
        "head_dim": 128,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "moe_intermediate_size": 768,
        "max_position_embeddings": 262144,
    },
    "vision_config": LARGE_TOWER | {"out_hidden_size": 2048, "deepstack_visual_indexes": [8, 16, 24]},
}

FAMILY = Family(
    "Qwen3-VL-MoE",
    ("qwen3_vl_moe",),
    keeps_figures=True,
    router="mlp.gate",
    transposed=("experts.gate_up_proj", "experts.down_proj"),
    layer=qwen3.layer,
    published={f"Qwen/Qwen3-VL-30B-A3B-{edition}": _30B_A3B for edition in EDITIONS},
)
