"""Which problems are wanted."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from random import Random

from data_gen.ipg.formulas.library import Library
from data_gen.ipg.scenes import Scene
from data_gen.ipg.scenes.survey import held_out_formulas

MAX_FORMULAS = 6
_HELD_OUT_ONE_IN = 8


class Form(StrEnum):
    NUMERIC = "numeric"
    CHOICE = "choice"
    SYMBOLIC = "symbolic"
    """Only the families have it."""
    MIXED = "mixed"


class Split(StrEnum):
    ALL = "all"
    TRAIN = "train"
    TEST = "test"


@dataclass(frozen=True)
class Request:
    count: int
    seed: int = 0
    chapters: tuple[str, ...] = ()
    formulas: tuple[int, int] = (1, MAX_FORMULAS)
    form: Form = Form.NUMERIC
    diagrams: float = 0.0
    """The share of problems with a diagram."""
    split: Split = Split.TRAIN

    def takes(self, scene: Scene) -> bool:
        held_out = split_of([scene.formula]) is Split.TEST if scene.formula else scene.held_out
        return self.split is Split.ALL or held_out == (self.split is Split.TEST)

    def refusal(self, formulas: Collection[str], library: Library) -> str | None:
        """Why a problem that uses this set of formulas is not wanted."""
        if not self.formulas[0] <= len(formulas) <= self.formulas[1]:
            return f"it uses {len(formulas)} different formulas, and not {self.formulas[0]} to {self.formulas[1]}"
        if self.chapters and not any(library.formulas[name].chapter in self.chapters for name in formulas):
            return f"it uses no formula from {', '.join(self.chapters)}"
        if self.split is not Split.ALL and split_of_formulas(formulas) is not self.split:
            return "this set of formulas is kept for the other split; use another set"
        return None

    def topic(self, formulas: Collection[str], library: Library) -> str:
        """Of the chapters asked for, the one with most of the formulas; in a tie, the more advanced."""
        counts = Counter(library.formulas[name].chapter for name in formulas)
        return max(counts, key=lambda name: (name in self.chapters, counts[name], library.chapters.index(name)))

    def wants_choices(self, random: Random) -> bool:
        return self.form is Form.CHOICE or (self.form is Form.MIXED and random.random() < 0.5)


def split_of_formulas(formulas: Collection[str]) -> Split:
    """A held-out scene takes its sets of formulas with it, so that training does not meet them in other words."""
    return Split.TEST if frozenset(formulas) in held_out_formulas() else split_of(formulas)


def split_of(names: Collection[str]) -> Split:
    """It depends on the set alone, so files made with any seeds and flags keep the two sides apart."""
    digest = hashlib.sha256("+".join(sorted(names)).encode()).digest()
    return Split.TRAIN if digest[0] % _HELD_OUT_ONE_IN else Split.TEST
