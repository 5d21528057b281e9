"""What every family implements."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from random import Random
from typing import ClassVar, NamedTuple

import networkx as nx

from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Givens
from data_gen.ipg.modelling.working import Number, Work


class Ask(NamedTuple):
    what: str
    """The words after "Find"."""
    unit: str
    lead: bool = False
    """It is a step on the way, which is asked only as the first of two parts."""
    signed: bool = False
    """It may be negative. Otherwise a shortcut that makes it so tempts nobody."""


class Setup(ABC):
    """One apparatus, with its structure and its values drawn at random. Any method may drop it with `require`."""

    topic: ClassVar[str]
    shortcuts: ClassVar[Sequence[str]]
    """The tempting simpler models. `solve` takes the one that `work.shortcut` names."""
    asks: dict[str, Ask]
    """What may be asked, by the names under which `solve` and `simulate` return it."""

    @abstractmethod
    def __init__(self, random: Random, level: int, givens: Givens) -> None: ...

    @abstractmethod
    def structure(self) -> str:
        """The same for two draws that differ only in their values, their labels or by a mirror."""

    @abstractmethod
    def solve(self, work: Work) -> dict[str, Number]:
        """The exact method."""

    @abstractmethod
    def simulate(self) -> dict[str, float]:
        """The numerical method, which shares no equation with the exact one."""

    @abstractmethod
    def story(self, layout: str) -> str:
        """The statement up to the question. `layout` is `caption()` or `in_words()`."""

    @abstractmethod
    def caption(self) -> str:
        """How to read the figure."""

    @abstractmethod
    def in_words(self) -> str:
        """All that the figure shows."""

    @abstractmethod
    def draw(self, figure: Figure) -> None: ...


def graph_key(graph: nx.Graph) -> str:
    """Equal for graphs that differ only in the names of their nodes. Each node has a `kind`."""
    return str(nx.weisfeiler_lehman_graph_hash(graph, node_attr="kind", iterations=5))


def ring_key(items: Sequence[str]) -> str:
    """Equal for rings that differ only in where they start."""
    return min(" ".join([*items[start:], *items[:start]]) for start in range(len(items)))


def listed(items: Iterable[object]) -> str:
    *most, last = map(str, items)
    return f"{', '.join(most)} and {last}" if most else last
