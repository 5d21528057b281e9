"""Holds the tuned path to the plain one, on this machine and with this model, before a run relies on it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from physics_r1.config import Recipe
from physics_r1.model.architecture import Architecture
from physics_r1.model.prompts import PromptBuilder
from physics_r1.runtime.devices import upload
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.footprint import Footprint
from physics_r1.training.paths import why_untuned
from physics_r1.training.policy.forward import PlainForward
from physics_r1.training.policy.packing import Entry, Row, pack
from physics_r1.training.policy.tuned.forward import TunedForward

# All layers run the same kernels. With a few, two gradients fit in memory, and rounding has little room to grow.
_LAYERS = 4
_SHARED_START = 20
_RESPONSES = (37, 2), (70, 1), (150,)  # In tokens: more than one of the attention kernel's tiles, and less.
_ROUNDING = {torch.float32: (1e-3, 1e-4), torch.bfloat16: (0.25, 0.12)}
"""The relative errors that rounding explains: in any one weight's gradient, and in the median one. In bfloat16,
pretrained models have shown up to 0.09 and 0.04. A wrong mask or a lost term gives 0.5 or more."""
_NEGLIGIBLE = 0.05  # Of the median gradient's norm. A smaller one, as of a key's bias, is mostly rounding.


def choose_path(
    plain: PlainForward, recipe: Recipe, model: Architecture | None, builder: PromptBuilder, ranks: Ranks
) -> tuple[TunedForward | None, str]:
    """The tuned scorer if it is wanted and passes on every rank, and a sentence for the run's log."""
    setting, on_gpu = recipe.optimizer.tuned, ranks.device.type == "cuda"
    if setting is False or (setting == "auto" and not on_gpu):
        return None, "The update takes the plain path."
    tuned, error = None, 0.0
    try:
        if unfit := why_untuned(recipe, model):
            raise _Unfit(unfit)
        assert model
        if on_gpu and plain.dtype != torch.bfloat16:
            raise _Unfit("its attention kernel needs bfloat16")
        tuned = TunedForward(plain, Footprint(recipe, model, ranks.count, tuned=True))
        error, fault = _largest_error(plain, tuned, builder), None
    except _Unfit as cause:
        fault = str(cause)
    except Exception as cause:  # A missing compiler, kernel or instruction each has a kind of its own.
        fault = f"it failed with {type(cause).__name__}: {' '.join(str(cause).split())[:300]}"
    if fault := next(filter(None, ranks.gather(fault)), None):
        return None, f"The update takes the plain path, which is slower. The tuned one cannot be used: {fault}."
    return tuned, f"The update takes the tuned path. On a test row it is within {error:.1e} of the plain one."


def compile_ahead(tuned: TunedForward, builder: PromptBuilder) -> None:
    """For a reference model, which runs only forward."""
    row = pack(_short_row(builder), tuned.model, builder, packed=True)
    with _first_layers(tuned.model), torch.no_grad():
        for length in _lengths(tuned, row):
            tuned(row, length)


class _Unfit(Exception):
    pass


def _lengths(tuned: TunedForward, row: Row) -> range:
    """All that this row can be padded to. The longest is first, as kernels are laid out for the first size seen."""
    footprint, shortest = tuned.footprint, tuned.footprint.padded(len(row.ids))
    return range(max(shortest, footprint.longest_row), shortest - 1, -footprint.row_step)


def _largest_error(plain: PlainForward, tuned: TunedForward, builder: PromptBuilder) -> float:
    """Between the two on a short row, forward and backward. Raises `_Unfit` where rounding does not explain it.

    The row is filled to each length in turn. So the kernels that the run will use are compiled here, and checked.
    """
    largest, entries = 0.0, _short_row(builder)
    row, (limit, median_limit) = pack(entries, plain.model, builder, packed=True), _ROUNDING[plain.dtype]
    with _first_layers(plain.model), _adapters_at_work(plain.model):
        expected = _outcome(plain.model, lambda: plain(row))
        norms = {name: tensor.norm(dtype=torch.float32) for name, tensor in expected.items()}
        floor = _NEGLIGIBLE * torch.stack(list(norms.values())).median()
        for length in _lengths(tuned, row):
            score = _filled(tuned, entries, builder, length, room=length - len(row.ids))
            found = _outcome(plain.model, score)
            if lost := expected.keys() ^ found.keys():
                raise _Unfit(f"only one of the two paths gives {min(lost)}")
            with torch.no_grad():
                if not torch.equal(score()[0].diff(), found["the log-probabilities"]):
                    raise _Unfit("it gave two sets of log-probabilities for one row")
            errors = []
            for name, tensor in expected.items():
                errors.append(float((found.pop(name) - tensor).norm(dtype=torch.float32) / norms[name].maximum(floor)))
                if not errors[-1] <= limit:
                    raise _Unfit(f"it differs from the plain path by {errors[-1]:.1%} in {name}")
            if median(errors) > median_limit:
                raise _Unfit(f"it differs from the plain path by {median(errors):.1%} in most gradients")
            largest = max(largest, *errors)
    return largest


def _short_row(builder: PromptBuilder) -> list[Entry]:
    """Prompts with a shared start, and responses of unlike lengths. Two have a figure, if the model takes them."""
    random, filler = np.random.default_rng(0), builder.filler()
    [start], entries = builder.random_tokens(random, _SHARED_START), list[Entry]()
    for base, lengths in zip((filler, filler, replace(filler, ids=[], images=[], grids=None)), _RESPONSES, strict=True):
        images = [Image.fromarray(random.integers(0, 256, (*image.size, 3), np.uint8)) for image in base.images]
        own, *responses = builder.random_tokens(random, 3, *lengths)
        entries.append((replace(base, ids=[*start.tolist(), *own.tolist(), *base.ids], images=images), responses))
    return entries


def _filled(
    tuned: TunedForward, entries: list[Entry], builder: PromptBuilder, length: int, room: int
) -> Callable[[], tuple[Tensor, Tensor]]:
    """Scores the short row with its last entry repeated into the `room`, and takes the mean of those copies.

    Padding has no gradient. It would hide a fault in a long row's later tokens, or in the sum over the head's blocks.
    """
    prompt, [response] = entries[-1]
    repeats = room // (len(prompt.ids) + len(response))
    row = pack([*entries, *[entries[-1]] * repeats], tuned.model, builder, packed=True)
    first = len(row.scored) - (1 + repeats) * len(response)

    def score() -> tuple[Tensor, Tensor]:
        both = torch.stack(tuned(row, length))
        log_probs, entropy = torch.cat([both[:, :first], both[:, first:].unflatten(1, (-1, len(response))).mean(1)], 1)
        return log_probs, entropy

    return score


def _outcome(model: Any, score: Callable[[], tuple[Tensor, Tensor]]) -> dict[str, Tensor]:
    log_probs, entropy = score()
    # Steps from token to token: beside the size of a log-probability, a wrong one would be a small relative error.
    outcome = {"the log-probabilities": log_probs.detach().diff(), "the entropies": entropy.detach()}
    weights = upload(torch.randn(2, len(log_probs), generator=torch.Generator().manual_seed(0)), log_probs.device)
    trained = {name: parameter for name, parameter in model.named_parameters() if parameter.requires_grad}
    loss = (weights[0] * log_probs + weights[1] * entropy).sum()
    gradients = zip(trained, torch.autograd.grad(loss, list(trained.values()), allow_unused=True), strict=True)
    return outcome | {f"the gradient of {name}": gradient for name, gradient in gradients if gradient is not None}


@contextmanager
def _first_layers(model: Any) -> Iterator[None]:
    decoder = model.get_decoder()
    layers, decoder.layers = decoder.layers, decoder.layers[:_LAYERS]
    try:
        yield
    finally:
        decoder.layers = layers


@contextmanager
def _adapters_at_work(model: Any) -> Iterator[None]:
    """A new adapter's B is zero, which would hide any fault in its forward pass and in the gradient of its A."""
    own = {parameter: parameter.data for name, parameter in model.named_parameters() if "lora_B" in name}
    random = torch.Generator().manual_seed(0)
    for parameter, values in own.items():
        parameter.data = (0.02 * torch.randn(values.shape, generator=random)).to(values)
    try:
        yield
    finally:
        for parameter, values in own.items():
            parameter.data = values
