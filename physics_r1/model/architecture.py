"""What a model's config.json says, read without torch: its family, its sizes, and whether it can be used at all."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from data_gen.errors import InputError
from physics_r1.config import schema
from physics_r1.hub.models import model_folder
from physics_r1.model.families import families, family_of
from physics_r1.model.families.family import Block, Config, Family, head_sizes, text_config

_NO_WRITERS = ("Classification", "MaskedLM", "QuestionAnswering", "RewardModel")


@dataclass(frozen=True)
class Architecture:
    """Exact for the known families, and close for their like. Sizes count numbers, not bytes."""

    family: Family
    blocks: tuple[tuple[Block, Block], ...]
    """Of each decoder layer."""
    hidden: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    context: int | None
    tied: bool
    vision_parameters: int

    @property
    def layers(self) -> int:
        return len(self.blocks)

    @property
    def parameters(self) -> int:
        return self.language_parameters + self.vision_parameters

    @property
    def language_parameters(self) -> int:
        embeddings = self.vocabulary * self.hidden * (1 if self.tied else 2)
        return sum(block.matrices + block.small for block in self._all) + self.hidden + embeddings

    @property
    def adapter_parameters(self) -> int:
        """Of a LoRA adapter of rank 1."""
        return sum(inputs + outputs for block in self._all for inputs, outputs in block.linears)

    @property
    def layer_parameters(self) -> int:
        """In the matrices of an average decoder layer."""
        return sum(block.matrices for block in self._all) // self.layers

    @property
    def active_parameters(self) -> int:
        """In the matrices of all layers that one token passes through."""
        return sum(block.matrices - block.experts + block.chosen for block in self._all)

    @property
    def has_experts(self) -> bool:
        return any(block.experts for block in self._all)

    @property
    def attention_layers(self) -> int:
        return sum(bool(block.cached) for block in self._all)

    @property
    def query_width(self) -> int:
        return self.heads * self.head_size

    @property
    def key_width(self) -> int:
        return self.kv_heads * self.head_size

    @property
    def intermediate(self) -> int:
        """The width of a dense feed-forward block that would do as much work as the last layer's."""
        block = self.blocks[-1][1]
        return (block.matrices - block.experts + block.chosen) // (3 * self.hidden)

    @property
    def kept(self) -> int:
        """What the layer that keeps most keeps of each token for the backward pass, on the plain path."""
        return max(first.kept + second.kept for first, second in self.blocks)

    @property
    def tunable(self) -> bool:
        return self.family.tuned and not any(block.window for block in self._all)

    def cache(self, tokens: int) -> int:
        """What a sampler keeps of one sequence."""
        return sum(block.cached * min(tokens, block.window or tokens) + block.state for block in self._all)

    @property
    def _all(self) -> list[Block]:
        return [block for layer in self.blocks for block in layer]


def known_config(settings: schema.Model) -> Config | None:
    """From the model's folder or the cache, or else the sizes that its family knows by its name. Uses no network."""
    with suppress(InputError, OSError, ValueError):  # A malformed name and a damaged file have checks of their own.
        if folder := model_folder(settings):
            return _read(folder)
    return next((family.published[settings.name] for family in families() if settings.name in family.published), None)


def read_architecture(folder: Path) -> Architecture | None:
    return architecture_of(known_config(schema.Model(name=str(folder))))


def architecture_of(config: Config | None) -> Architecture | None:
    """None for a config of another shape."""
    with suppress(LookupError, TypeError, AttributeError, ZeroDivisionError):
        return _architecture(config or {})
    return None


def unfit_to_train(config: Config) -> str | None:
    """Why this model cannot be trained, as the end of a sentence about it."""
    if isinstance(quantised := config.get("quantization_config"), dict):
        method = quantised.get("quant_method") or "its own way"
        return (
            f"is quantised ({method}), and such weights cannot be trained. Name the model that it was made from. "
            "For rollouts in 8 bits, set sampler.precision=fp8"
        )
    return unfit_to_write(config)


def unfit_to_write(config: Config) -> str | None:
    """Why this model cannot write a response token by token, as the end of a sentence about it."""
    text, advice = text_config(config), "Use a decoder-only chat model"
    if config.get("is_encoder_decoder"):
        return f"has an encoder and a decoder, and cannot continue its prompt. {advice}"
    if text.get("use_bidirectional_attention") in (True, "all") or text.get("is_causal") is False:
        return f"is an encoder: its tokens see later ones, so it cannot write. {advice}"
    for name in config.get("architectures") or ():
        if str(name).endswith(_NO_WRITERS):
            return f"is a {name}, which writes no text. {advice}"
    return None


def _read(folder: Path) -> Config:
    config = json.loads((folder / "config.json").read_bytes())
    if not isinstance(config, dict) or not isinstance(text_config(config), dict):
        raise ValueError("config.json holds no settings")
    return config


def _architecture(config: Config) -> Architecture:
    family = family_of(config)
    text = {**family.defaults, **text_config(config)}
    heads, kv_heads, head_size = head_sizes(text)
    return Architecture(
        family=family,
        blocks=tuple(family.layer(text, index) for index in range(text["num_hidden_layers"])),
        hidden=text["hidden_size"],
        heads=heads,
        kv_heads=kv_heads,
        head_size=head_size,
        vocabulary=text["vocab_size"],
        context=text.get("max_position_embeddings"),
        tied=config.get("tie_word_embeddings", text.get("tie_word_embeddings", False)),
        vision_parameters=family.tower(config) if config.get("vision_config") else 0,
    )
