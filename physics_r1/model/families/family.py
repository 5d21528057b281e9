"""What a family may say about itself, and the parts that its sizes are made of. The defaults are a Llama's."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

Config = Mapping[str, Any]
"""A config.json, or a section of one."""


@dataclass(frozen=True)
class Block:
    """Half of a decoder layer, with its norm. Sizes count numbers, not bytes."""

    linears: Sequence[tuple[int, int]]
    """The inputs and outputs of each linear layer. These take adapters."""
    small: int
    """The parameters of norms, biases, routers and the like."""
    kept: int
    """What transformers' own layer keeps of each token for the backward pass."""
    experts: int = 0
    """The parameters of all routed experts."""
    chosen: int = 0
    """Those of them that one token passes through."""
    cached: int = 0
    """The keys and values that a sampler keeps of each token."""
    window: int | None = None
    """How many tokens back it sees."""
    state: int = 0
    """What a sampler keeps of each sequence, however long."""

    @property
    def matrices(self) -> int:
        return sum(inputs * outputs for inputs, outputs in self.linears) + self.experts


def text_config(config: Config) -> Config:
    return config.get("text_config") or config


def head_sizes(text: Config) -> tuple[int, int, int]:
    """Query heads, key heads, and the size of one."""
    heads = text["num_attention_heads"]
    return heads, text.get("num_key_value_heads") or heads, text.get("head_dim") or text["hidden_size"] // heads


def attention(text: Config, index: int, *, head_norms: bool = False, biases: bool = False) -> Block:
    hidden, (heads, key_heads, size) = text["hidden_size"], head_sizes(text)
    queries, keys = heads * size, key_heads * size
    kinds = text.get("layer_types")
    slides = kinds[index] == "sliding_attention" if kinds else text.get("use_sliding_window", True)
    return Block(
        linears=[(hidden, queries), (hidden, keys), (hidden, keys), (queries, hidden)],
        small=hidden + 2 * size * head_norms + (queries + 2 * keys) * biases,
        kept=6 * queries + 2 * hidden,
        cached=2 * keys,
        window=text.get("sliding_window") if slides else None,
    )


def feed_forward(text: Config, width: str = "intermediate_size") -> Block:
    hidden, inner = text["hidden_size"], text[width]
    return Block([(hidden, inner), (hidden, inner), (inner, hidden)], small=hidden, kept=4 * inner + 2 * hidden)


def routed_experts(text: Config, index: int) -> Block:
    """Or a dense block, where this layer has no experts. A shared expert, which every token passes, is dense too."""
    hidden, count = text["hidden_size"], text.get("num_experts") or text.get("num_local_experts")
    if not count or index in (text.get("mlp_only_layers") or ()) or (index + 1) % text.get("decoder_sparse_step", 1):
        return feed_forward(text)
    inner, chosen = text.get("moe_intermediate_size") or text["intermediate_size"], text["num_experts_per_tok"]
    shared = "shared_expert_intermediate_size"
    dense = feed_forward(text, shared) if text.get(shared) else Block([], hidden, 2 * hidden)
    return replace(
        dense,
        small=dense.small + hidden * (count + bool(dense.linears)),
        kept=dense.kept + chosen * (4 * inner + 3 * hidden) + 2 * count,
        experts=count * 3 * hidden * inner,
        chosen=chosen * 3 * hidden * inner,
    )


def linear(inputs: int, outputs: int) -> int:
    return (inputs + 1) * outputs


def vision_transformer(vision: Config) -> tuple[int, int]:
    """Its width, and the parameters of its blocks and patches. Some configs leave out what is as in a ViT-Base."""
    width = vision.get("embed_dim") or vision.get("hidden_size", 768)
    inner = vision.get("intermediate_size", 4 * width)
    depth = vision.get("depth") or vision.get("num_hidden_layers", 12)
    block = 4 * linear(width, width) + linear(width, inner) + linear(inner, width) + 4 * width
    side = vision.get("patch_size", 16)
    places = vision.get("num_position_embeddings") or (vision.get("image_size", 0) // side) ** 2
    patches = linear(3 * vision.get("temporal_patch_size", 1) * side**2, width) + places * width
    return width, patches + depth * block + 2 * width


def merging_tower(config: Config) -> int:
    """A tower whose projector merges neighbouring patches, as Qwen's do."""
    vision = config["vision_config"]
    width, tower = vision_transformer(vision)
    merged = width * vision.get("spatial_merge_size", 2) ** 2
    projector = linear(merged, merged) + linear(merged, text_config(config)["hidden_size"])
    # Qwen3-VL also projects some middle layers, and normalises those after merging their patches.
    return int(tower + projector + len(vision.get("deepstack_visual_indexes") or ()) * (projector + 2 * merged))


def _plain_layer(text: Config, index: int) -> tuple[Block, Block]:
    return attention(text, index), routed_experts(text, index)


@dataclass(frozen=True)
class Family:
    name: str
    model_types: tuple[str, ...]
    """As config.json names the whole model, or its language model."""

    packs: bool = True
    """Rollouts may share a row and a prompt: tokens meet only in attention, or in `recurrence`."""
    tuned: bool = False
    """Its layers are a Llama's, give or take biases and head norms, so the compiled layer can stand in for them."""
    recurrence: str | None = None
    """The name of a layer's gated delta net, whose convolution and state run from token to token."""
    figures_both_ways: bool = False
    """The tokens of a figure also see that figure's later tokens."""
    keeps_figures: bool = False
    """A frozen tower's features can be computed for each prompt alone, and kept."""

    router: str | None = None
    """The name of a layer's module that chooses experts. Its last output is the choice."""
    unadapted: tuple[str, ...] = ()
    """The names of linear layers in the language model that take no adapter."""
    transposed: tuple[str, ...] = ()
    """The names of weights whose last two axes are swapped in published files, and so in what vLLM takes."""
    renamed: tuple[str, str] = ("", "")
    """The start of some weights' names in transformers' model, and what vLLM takes in its place."""

    layer: Callable[[Config, int], tuple[Block, Block]] = _plain_layer
    """The sizes of a layer, from the language model's config and the layer's index."""
    tower: Callable[[Config], int] = merging_tower
    """The parameters of the vision tower and its projector, from the whole config."""
    defaults: Config = field(default_factory=dict)
    """What published configs leave out for the language model, as transformers fills it in."""
    published: Mapping[str, Config] = field(default_factory=dict)
    """By hub name, the sizes of the models that the shipped recipes use, for estimates without a download."""
