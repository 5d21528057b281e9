"""Which experts a mixture of experts chooses for each token."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from torch import Tensor

from physics_r1.model.loading import model_family, named_parts
from physics_r1.model.prompts import Prompt


class Route(NamedTuple):
    """The start of a response, with a sampler's choices."""

    prompt: Prompt
    ids: list[int]
    experts: Tensor
    """[token, layer, choice], for each token but the last, which is never read."""


def routers(model: Any) -> list[Any]:
    return named_parts(model, model_family(model).router)


@contextmanager
def recording(routers: Sequence[Any]) -> Iterator[list[Tensor]]:
    """The list gains each router's choices [token, choice] as it runs."""
    choices: list[Tensor] = []
    with ExitStack() as hooks:
        for router in routers:
            hooks.enter_context(router.register_forward_hook(lambda _, __, output: choices.append(output[-1])))
        yield choices
