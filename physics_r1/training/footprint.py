"""The trainer's memory on one GPU, by arithmetic. Imports no ML library.

`doctor` predicts with it, and the update chooses by it how many layers to recompute. `scripts/trace_memory.py` holds it
to the real code.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from physics_r1.config import Recipe, schema
from physics_r1.model.architecture import Architecture

RESERVE = 3 * 2**30
"""For the CUDA context, kernels and communication buffers."""
ZERO_BUCKET = 50_000_000
"""Gradients that ZeRO reduces at once."""
_FILLED = 0.92  # Of the room for kept layers. The rest is for the gaps that the allocator leaves between tensors.
_ROW_LENGTHS = 32
_HEAD_BLOCK = 2048
_PLAIN_TILE = 4096 * 8192


def trained_parameters(settings: schema.Model, model: Architecture) -> int:
    if settings.lora_rank:
        return settings.lora_rank * model.adapter_parameters
    return model.language_parameters if settings.freeze_vision else model.parameters


def value_bytes(settings: schema.Model, on_gpu: bool) -> int:
    """The size of a number in the dtype that passes compute in."""
    return 2 if settings.resolved_dtype(on_gpu) == "bfloat16" else 4


def parks_trainer(distributed: schema.Distributed, sampler_kind: str, on_gpu: bool) -> bool:
    """Whether the trainer's state waits in host memory during rollouts. Servers do not need its GPU."""
    setting = distributed.park_trainer
    return on_gpu and sampler_kind == "vllm" if setting == "auto" else setting and sampler_kind != "server"


@dataclass(frozen=True)
class Footprint:
    """All in bytes on one of `ranks` GPUs."""

    recipe: Recipe
    model: Architecture
    ranks: int
    tuned: bool

    @cached_property
    def weights(self) -> float:
        recipe, zero = self.recipe, self.recipe.distributed.zero
        frozen = self.model.parameters - (0 if recipe.model.lora_rank else self._trained)
        # Without ZeRO, trained weights are float32. With it, that copy is among the optimizer's shards.
        own = frozen * self._size + self._trained * (self._size if zero else 4)
        return own / (self.ranks if zero == 3 else 1) + self.reference

    @property
    def reference(self) -> float:
        """The base model that a KL term needs beside fully trained weights."""
        return self.model.parameters * self._size if self.recipe.algorithm.kl and not self.recipe.model.lora_rank else 0

    @property
    def optimizer(self) -> float:
        distributed = self.recipe.distributed
        if not distributed.zero:
            return 8 * self._trained
        return 0 if distributed.offload_optimizer else 12 * self._trained / self.ranks

    @property
    def gradients(self) -> float:
        distributed = self.recipe.distributed
        if not distributed.zero:
            return 4 * self._trained * (2 if self.ranks > 1 else 1)  # Data parallelism copies them into its buckets.
        # With an offloaded optimizer, ZeRO-2 still sums its shard of them on the GPU, and ZeRO-3 does not.
        return 0 if distributed.zero == 3 and distributed.offload_optimizer else 4 * self._trained / self.ranks

    @property
    def state(self) -> float:
        return self.weights + self.optimizer + self.gradients

    @property
    def between_updates(self) -> float:
        """ZeRO-3 keeps its buffer of gradients."""
        return self.state if self.recipe.distributed.zero == 3 else self.state - self.gradients

    @property
    def offloaded(self) -> float:
        """In host memory: float32 weights, their gradients and AdamW's two moments."""
        return 16 * self._trained / self.ranks if self.recipe.distributed.offload_optimizer else 0

    def saving(self, ranks_on_node: int, parked: bool) -> float:
        """In host memory on the first node, while a checkpoint is written.

        The first rank gathers the weights. Unless they are parked, other tensors leave the GPU one buffer at a time.
        """
        zero = self.recipe.distributed.zero
        weights = (self.model.parameters if self._whole else self._trained) * (self._size if zero else 4)
        if parked:
            return weights
        if not zero:
            return weights + 4 * min(self._trained, self.model.vocabulary * self.model.hidden)
        shard = 4 * self._trained / self.ranks
        first = max(shard, self._trained * self._size) if zero == 2 else shard  # ZeRO-2's own copy of the weights.
        return weights + first + (ranks_on_node - 1) * shard

    @property
    def longest_row(self) -> int:
        """In tokens, with its padding."""
        return self.padded(self._row_limit)

    @cached_property
    def row_step(self) -> int:
        """The tuned path pads rows to a multiple of this, so that there are few lengths and little padding."""
        return 64 * math.ceil(self._row_limit / _ROW_LENGTHS / 64)

    @property
    def head_block(self) -> int:
        """Tokens whose logits the tuned path holds at once."""
        return min(_HEAD_BLOCK, 4 * self.row_step)

    def padded(self, tokens: int) -> int:
        return self.row_step * math.ceil(tokens / self.row_step)

    def peak(self, capacity: float) -> float:
        """Of an update on the longest rows, where the trainer may use `capacity`."""
        return self.state + self.activations(self.longest_row, self.kept_layers(capacity, self.longest_row))

    def kept_layers(self, capacity: float, tokens: int, keys: int | None = None) -> int:
        """How many layers need not be recomputed, for a row whose segments see `keys` keys together."""
        setting = self.recipe.model.gradient_checkpointing
        if setting is False:
            return self.model.layers
        if setting is True or not self.tuned:
            return 0
        room = _FILLED * (capacity - self.state - self.activations(tokens, 0, keys))
        return max(0, min(self.model.layers, int(room // self._kept_layer(tokens))))

    def activations(self, tokens: int, kept: int, keys: int | None = None) -> float:
        """The most that a micro-batch adds to the state."""
        inputs = self.model.layers * tokens * self.model.hidden * self._residual_size
        at_work = max(self._head_at_work(tokens), self._layer_at_work(tokens, keys or tokens))
        if self.recipe.distributed.zero == 2 and self._whole:
            # A rank holds the gradients of its own share of the layers until the pass ends, in place of their inputs.
            at_work += max(0, self.model.layers * self.model.layer_parameters * self._size - inputs) / self.ranks
        return inputs + kept * self._kept_layer(tokens) + at_work + self._zero_at_work

    @property
    def _row_limit(self) -> int:
        """A rollout that is longer than a micro-batch goes alone."""
        return max(self.recipe.optimizer.micro_batch_tokens, self.recipe.sequence_limit)

    @cached_property
    def _trained(self) -> int:
        return trained_parameters(self.recipe.model, self.model)

    @property
    def _size(self) -> int:
        return value_bytes(self.recipe.model, on_gpu=True)

    @property
    def _whole(self) -> bool:
        return not self.recipe.model.lora_rank

    @property
    def _residual_size(self) -> int:
        return 4 if self._whole and not self.recipe.distributed.zero else self._size

    def _kept_layer(self, tokens: int) -> float:
        """What a layer keeps for the backward pass, beside its input."""
        model, rank = self.model, self.recipe.model.lora_rank
        if self.tuned:  # The outputs of its products and of attention.
            values = 2 * model.query_width + 2 * model.key_width + model.hidden + 2 * model.intermediate + 7 * rank
            kept = tokens * (values * self._size + 4 * model.heads)
        else:
            kept = tokens * model.kept * self._size
        # ZeRO-3 cannot release gathered weights that the plain path has saved. Autocast's copies are saved likewise.
        held = not self.tuned and (self.recipe.distributed.zero == 3 or self._residual_size > self._size)
        return kept + (model.layer_parameters * self._size if held else 0)

    def _layer_at_work(self, tokens: int, keys: int) -> float:
        """One layer in the backward pass: its activations, their gradients and its weights' gradients."""
        model = self.model
        mlp = tokens * (4 * model.intermediate + 3 * model.hidden)
        # Each segment has its own copy of the keys that it sees, and the kernel a gradient of them for each query head.
        attention = keys * (2 * model.query_width + 4 * model.key_width) + tokens * 6 * model.query_width
        weights = model.layer_parameters * (self._residual_size if self._whole else 0)
        return self._kept_layer(tokens) + max(mlp, attention) * self._size + weights

    def _head_at_work(self, tokens: int) -> float:
        model = self.model
        logits = 2 * self.head_block * model.vocabulary if self.tuned else _PLAIN_TILE
        # The weight's gradient is summed in float32. Beside it stands a narrower copy of it, or of the weight.
        weight = model.vocabulary * model.hidden * (4 + self._size) if self._whole else 0
        return (logits + 6 * tokens * model.hidden) * self._size + weight

    @property
    def _zero_at_work(self) -> float:
        zero = self.recipe.distributed.zero
        bucket = ZERO_BUCKET * 4 if zero else 0
        gathered = self.model.vocabulary * self.model.hidden + 2 * self.model.layer_parameters if zero == 3 else 0
        return bucket + gathered * self._size
