"""Qwen3.5, dense or with experts. Three layers in four have linear attention, and the fourth gated full attention.

Linear attention is a gated delta net: a short convolution, and then a state that each token updates. A packed row gives
both the borders of its segments, and a response starts from its prompt's state. Positions are as in Qwen3-VL.
"""

from dataclasses import replace

from physics_r1.model.families.family import Block, Config, Family, attention, routed_experts
from physics_r1.model.families.qwen3_vl import LARGE_TOWER

_CHUNK = 64  # Tokens between the states that the backward pass keeps.
_9B = {
    "model_type": "qwen3_5",
    "tie_word_embeddings": False,
    "text_config": {
        "vocab_size": 248320,
        "hidden_size": 4096,
        "intermediate_size": 12288,
        "num_hidden_layers": 32,
        "num_attention_heads": 16,
        "num_key_value_heads": 4,
        "head_dim": 256,
        "linear_conv_kernel_dim": 4,
        "linear_key_head_dim": 128,
        "linear_value_head_dim": 128,
        "linear_num_key_heads": 16,
        "linear_num_value_heads": 32,
        "max_position_embeddings": 262144,
    },
    "vision_config": LARGE_TOWER | {"out_hidden_size": 4096},
}


def _layer(text: Config, index: int) -> tuple[Block, Block]:
    kinds = text.get("layer_types")
    full = kinds[index] == "full_attention" if kinds else (index + 1) % text.get("full_attention_interval", 4) == 0
    return _gated_attention(text, index) if full else _delta_net(text), routed_experts(text, index)


def _gated_attention(text: Config, index: int) -> Block:
    plain = attention(text, index, head_norms=True)
    (hidden, queries), *others = plain.linears
    return replace(plain, linears=[(hidden, 2 * queries), *others], kept=plain.kept + 3 * queries)


def _delta_net(text: Config) -> Block:
    hidden, heads, taps = text["hidden_size"], text["linear_num_value_heads"], text["linear_conv_kernel_dim"]
    key_size, value_size = text["linear_key_head_dim"], text["linear_value_head_dim"]
    values = heads * value_size
    mixed, state = 2 * text["linear_num_key_heads"] * key_size + values, values * key_size
    # As torch's own operations keep it, in float32 and so twice over. flash-linear-attention's kernels keep less.
    recurrence = 2 * (heads * (10 * key_size + 6 * _CHUNK) + 7 * values + state // _CHUNK)
    return Block(
        linears=[(hidden, mixed), (hidden, values), (hidden, heads), (hidden, heads), (values, hidden)],
        small=hidden + mixed * taps + 2 * heads + value_size,
        kept=2 * hidden + 2 * mixed + recurrence,
        state=2 * state + mixed * taps,
    )


FAMILY = Family(
    "Qwen3.5",
    ("qwen3_5", "qwen3_5_text", "qwen3_5_moe", "qwen3_5_moe_text"),
    recurrence="linear_attn",
    keeps_figures=True,
    router="mlp.gate",
    unadapted=("shared_expert_gate",),
    layer=_layer,
    published={"Qwen/Qwen3.5-9B": _9B},
)
