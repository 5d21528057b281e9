"""From a packed row to its responses' log-probabilities, on the plain path: through transformers' own model."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import rms_norm
from torch.utils.checkpoint import checkpoint
from transformers import GradientCheckpointingLayer
from trl.kernels import ChunkedLogProbFunction

from physics_r1.model.loading import autocast, position_ids
from physics_r1.model.vision import Vision
from physics_r1.runtime.devices import upload
from physics_r1.training.policy.attention import packed_inputs
from physics_r1.training.policy.packing import Row

_VOCABULARY_CHUNK = 8192
BANNED = -1e4  # Its exponential is 0. With -inf, the entropy would be 0 x inf.


class PlainForward(torch.nn.Module):
    """Scores the distribution that the samplers draw from: the same temperature, and the same tokens banned."""

    def __init__(
        self, model: Any, vision: Vision, dtype: torch.dtype, temperature: float, banned_ids: list[int], packed: bool
    ) -> None:
        super().__init__()
        self.model, self.vision, self.dtype = model, vision, dtype
        self.temperature, self.banned_ids, self.packed = temperature, banned_ids, packed
        _add_log_probs(model.get_output_embeddings(), model.config.get_text_config(), temperature, banned_ids)

    def forward(self, row: Row) -> tuple[Tensor, Tensor]:
        """Log-probabilities and entropies, each [response token], in float32."""
        columns = row.ids[None], row.positions[:, None], row.sources, row.targets, row.scored
        ids, positions, sources, targets, scored = (upload(column, self.model.device) for column in columns)
        inputs = self.vision.inputs(row.prompts, ids, row.pixels) | {"position_ids": position_ids(positions)}
        # Without a mask, transformers would take a figure's repeated positions for the starts of packed sequences.
        inputs |= packed_inputs(row.layout, ids.device) if self.packed else {"attention_mask": torch.ones_like(ids)}
        with autocast(self.model, self.dtype):
            hidden = self.model.base_model(input_ids=ids, **inputs, use_cache=False).last_hidden_state
            # The backward pass of `index_select` adds in a fixed order on a CPU, and that of indexing does not.
            log_probs, entropy = self.model.get_output_embeddings()(hidden[0].index_select(0, sources), targets)
        return log_probs.index_select(0, scored), entropy.index_select(0, scored)


def enable_checkpointing(model: Any, leaving: Collection[Any] = ()) -> None:
    """Recompute each layer in the backward pass. transformers does so only in training mode, which allows dropout."""

    def forward(plain: Callable[..., Any], *args: Any, **options: Any) -> Any:
        if not torch.is_grad_enabled():
            return plain(*args, **options)
        return checkpoint(partial(plain, **options), *args, use_reentrant=False)

    for layer in model.modules():
        if isinstance(layer, GradientCheckpointingLayer) and layer not in leaving:
            layer.forward = partial(forward, layer.forward)


def fuse_norms(model: Any) -> None:
    """For a packable model on a GPU: each RMS norm is one kernel, where transformers makes up to eight passes."""

    def forward(norm: Any, hidden: Tensor) -> Tensor:
        # Autocast would widen the result to float32. The kernel sums in float32 anyway, and takes only one dtype.
        with torch.autocast(hidden.device.type, enabled=False):
            return rms_norm(hidden, hidden.shape[-1:], norm.weight.to(hidden.dtype), norm.variance_epsilon)

    for norm in model.get_decoder().modules():
        # Gemma's and Qwen3.5's norms, which call this `eps`, add 1 to their weights in float32. They are left alone.
        if type(norm).__name__.endswith("RMSNorm") and hasattr(norm, "variance_epsilon"):
            norm.forward = partial(forward, norm)


def _add_log_probs(head: Any, config: Any, temperature: float, banned_ids: list[int]) -> None:
    """Let the head take targets, and score them from tiles of the logits, which are never held whole.

    It has to be the head's own call, as that is what ZeRO-3 gathers its weight for.
    """
    logits = head.forward
    softcap = getattr(config, "final_logit_softcapping", None)
    scale = getattr(config, "logit_scale", None) or 1 / (getattr(config, "logits_scaling", None) or 1)

    def forward(hidden: Tensor, targets: Tensor | None = None) -> Any:
        if targets is None:
            return logits(hidden)
        bias = head.bias
        if banned_ids:
            bans = hidden.new_zeros(head.out_features)
            bans[banned_ids] = BANNED
            bias = bans if bias is None else bias + bans
        wanted = ("log_probs", "entropy")
        return ChunkedLogProbFunction.apply(
            hidden, head.weight, bias, targets, temperature, _VOCABULARY_CHUNK, softcap, scale, wanted
        )[:2]

    head.forward = forward
