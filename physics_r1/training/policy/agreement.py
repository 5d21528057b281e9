"""Holds the trainer's log-probabilities to the model's own, before a run relies on them."""

from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from data_gen.errors import InputError
from physics_r1.model.loading import autocast, refusing_failure
from physics_r1.model.prompts import Prompt, PromptBuilder
from physics_r1.model.vision import Vision
from physics_r1.training.policy.forward import PlainForward
from physics_r1.training.policy.packing import Entry, pack

_SHARED_START = 16
_RESPONSE = 10
_ROUNDING = {torch.float32: 1e-3, torch.bfloat16: 0.5}
"""The mean difference that rounding explains. On random tokens, a flipped choice of experts adds much to it."""


def check_agreement(scorer: PlainForward, builder: PromptBuilder, name: str) -> None:
    """Raises `InputError` unless `scorer` gives what the model gives alone, with its own positions, masks and head."""
    entries = _entries(builder)
    rollouts = [(prompt, response) for prompt, responses in entries for response in responses]
    rows: list[list[Entry]] = [entries] if scorer.packed else [[(prompt, [ids])] for prompt, ids in rollouts]
    advice = "Set optimizer.packing=false." if scorer.packed else "It needs a family of its own: see docs/models.md."
    with torch.no_grad(), refusing_failure(f"The model '{name}' cannot be trained. A test pass", advice):
        expected = torch.cat([_alone(scorer, builder, prompt, response) for prompt, response in rollouts])
        found = torch.cat([scorer(pack(row, scorer.model, builder, scorer.packed))[0] for row in rows])
    if not expected.isfinite().all():
        raise InputError(f"The logits of the model '{name}' are not finite. Check its weights, or model.dtype.")
    if not (gap := float((found - expected).abs().mean()) * scorer.temperature) <= _ROUNDING[scorer.dtype]:
        raise InputError(
            f"The model '{name}' cannot be trained: the trainer's {'packed ' * scorer.packed}log-probabilities differ "
            f"from the model's own by {gap:.2g}, which rounding does not explain. {advice}"
        )


def _entries(builder: PromptBuilder) -> list[Entry]:
    """A prompt of text with two responses, and one with a figure if the model takes any. They share their start."""
    random, filler = np.random.default_rng(0), builder.filler()
    start, text, *responses = builder.random_tokens(random, _SHARED_START, 3, *[_RESPONSE] * 3)
    plain = replace(filler, ids=[*start.tolist(), *text.tolist()], images=[], grids=None)
    return [(plain, responses[:2]), (replace(filler, ids=[*start.tolist(), *filler.ids]), responses[2:])]


def _alone(scorer: PlainForward, builder: PromptBuilder, prompt: Prompt, response: NDArray[np.integer]) -> Tensor:
    model = scorer.model
    ids = torch.tensor([[*prompt.ids, *response.tolist()]], device=model.device)
    with autocast(model, scorer.dtype):
        logits = model(input_ids=ids, **Vision(model, builder, scorer.dtype).inputs([prompt], ids), use_cache=False)
    scaled = logits.logits[0, len(prompt.ids) - 1 : -1].float() / scorer.temperature
    scaled[:, scorer.banned_ids] = -torch.inf
    return scaled.log_softmax(-1).gather(1, ids[0, len(prompt.ids) :, None])[:, 0]
