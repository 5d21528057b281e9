"""Lays prompts and responses out in one row of tokens, without padding.

Each response sees its own prompt and itself, and nothing else.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from physics_r1.model.loading import figure_token, model_family, prompt_positions
from physics_r1.model.prompts import Prompt, PromptBuilder

Entry = tuple[Prompt, Sequence[NDArray[Any]]]
"""A prompt and the token ids of responses to it."""


@dataclass(frozen=True)
class Layout:
    lengths: list[int]
    """Of the row's segments, in order."""
    parents: list[int | None]
    """The earlier segment that each one continues: a response its prompt, and a prompt the start that it shares."""
    ahead: dict[int, Tensor] = field(default_factory=dict)
    """By segment, [token]: how many later tokens each also sees. Only for figures that are read both ways."""


@dataclass(frozen=True)
class Row:
    ids: Tensor
    """[token]"""
    positions: Tensor
    """[axis, token]"""
    layout: Layout
    prompts: list[Prompt]
    figure_places: Tensor
    """[figure token]: its place in the row."""
    sources: Tensor
    """[scored token]: the place in the row whose output predicts it."""
    targets: Tensor
    """[scored token]"""
    scored: Tensor
    """[response token]: its index among the scored tokens. Equal responses to one prompt are scored once."""
    pixels: dict[str, Tensor] | None = None
    """Of its figures, where they were prepared ahead."""
    filler: bool = False
    """It holds no rollout, and only keeps this rank in step with the others."""


def pack(entries: Sequence[Entry], model: Any, builder: PromptBuilder, packed: bool) -> Row:
    """The row is a tree: the start that all prompts share, then the rest of each prompt, then its responses.

    It works on the CPU alone. Unless `packed`, the row gets the model's own causal attention, so only the first entry
    may have a response.
    """
    prompts = [prompt for prompt, _ in entries]
    tree = _Tree()
    shared = builder.shared_start(prompts) if packed else 0
    root = tree.add(prompts[0].ids[:shared], prompt_positions(model, prompts[0])[:, :shared], None) if shared else None
    sources: list[Tensor] = []
    targets: list[Tensor] = []
    scored: list[Tensor] = []
    count = 0
    for prompt, responses in entries:
        positions = prompt_positions(model, prompt)
        segment = tree.add(prompt.ids[shared:], positions[:, shared:], root)
        prompt_end = tree.end
        places: dict[tuple[int, ...], Tensor] = {}
        for response in responses:
            ids = tuple(np.asarray(response).tolist())
            if ids not in places:
                places[ids], count = torch.arange(count, count + len(ids)), count + len(ids)
                fed = len(ids) - 1  # The last token predicts nothing.
                targets.append(torch.tensor(ids))
                sources += [torch.tensor([prompt_end - 1]), torch.arange(tree.end, tree.end + fed)]
                if fed:
                    tree.add(ids[:fed], (positions.max() + 1 + torch.arange(fed)).expand(len(positions), -1), segment)
            scored.append(places[ids])
    row, lengths = torch.cat(tree.ids), [len(segment) for segment in tree.ids]
    in_figure = row == figure_token(model)
    [figure_places] = torch.where(in_figure)
    parts = enumerate(in_figure.split(lengths)) if model_family(model).figures_both_ways else ()
    layout = Layout(lengths, tree.parents, {index: _rest_of_figure(part) for index, part in parts if part.any()})
    columns = torch.cat(sources), torch.cat(targets), torch.cat(scored)
    return Row(row, torch.cat(tree.positions, 1), layout, prompts, figure_places, *columns)


def _rest_of_figure(in_figure: Tensor) -> Tensor:
    """[token]: how many tokens of its own figure follow it."""
    _, run, counts = in_figure.unique_consecutive(return_inverse=True, return_counts=True)
    return (counts.cumsum(0)[run] - 1 - torch.arange(len(run))) * in_figure


@dataclass
class _Tree:
    ids: list[Tensor] = field(default_factory=list)
    positions: list[Tensor] = field(default_factory=list)
    parents: list[int | None] = field(default_factory=list)
    end: int = 0

    def add(self, ids: Sequence[int], positions: Tensor, parent: int | None) -> int:
        """Append a segment that follows on `parent`, and return its index."""
        self.ids.append(torch.tensor(ids))
        self.positions.append(positions)
        self.parents.append(parent)
        self.end += len(ids)
        return len(self.ids) - 1
