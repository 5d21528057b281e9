"""Draws from the families until a draw is sound: once for training, or again and again for `generate`."""

from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import product
from pathlib import Path
from random import Random

from data_gen.files import write_whole
from data_gen.ipg import picture
from data_gen.ipg.posing.pose import RANKS, Posed
from data_gen.ipg.record import Made, whole_statement
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.request import Form, Request, Split
from data_gen.problem import Problem

_PATIENCE, _TRIES_OF_A_RANK = 50_000, 40


def fresh_problem(
    family: str, level: int, seed: int | str, figures: Path | None = None, form: Form | str = Form.NUMERIC
) -> Problem:
    """A checked problem of the train split, which depends on the arguments alone. Its figure is put in `figures`."""
    made = first_sound(family, level, seed, figures, Form(form), Split.TRAIN, Counter())
    if made.figure:
        write_whole(Path(made.problem.images[0]), made.figure)
    return made.problem


def first_sound(
    family: str,
    level: int,
    seed: int | str,
    figures: Path | None,
    form: Form,
    split: Split,
    rejections: Counter[str],
    seen: Container[str] = (),
) -> Made:
    random = Random(f"{family} {level} {seed}")
    if form is Form.MIXED:
        form = random.choice((Form.NUMERIC, Form.CHOICE, Form.SYMBOLIC))
    # Chosen with each draw, the rank would favour the side on which most traps lie. It is given up only when it fails.
    rank, unfair = random.randrange(RANKS), 0
    for _ in range(_PATIENCE):
        try:
            made = Posed(family, level, form, random.getrandbits(48) * RANKS + rank, split).made(figures)
        except Rejected as rejection:
            rejections[rejection.reason] += 1
            if rejection.reason is Reason.CHOICES and (unfair := unfair + 1) % _TRIES_OF_A_RANK == 0:
                rank = random.randrange(RANKS)
            continue
        if _key(made) not in seen:
            return made
        rejections[Reason.DUPLICATE] += 1
    raise Rejected(Reason.OFF_REQUEST, f"{family} has no more distinct {form} problems at level {level}")


class FamilyStream:
    """Each family at each level in turn, so that any part of a file holds them evenly."""

    def __init__(self, request: Request, families: Sequence[str], levels: Sequence[int], figures: Path) -> None:
        self.request, self.figures = request, figures
        self.rejections: Counter[str] = Counter()
        self.shortfall = ""
        self._turns = [
            (family, levels[(turn + place) % len(levels)])
            for turn, (place, family) in product(range(len(levels)), enumerate(families))
        ]

    def __iter__(self) -> Iterator[Made]:
        request, seen, drawn = self.request, set[str](), 0
        random, turns = Random(f"families {request.seed}"), list[tuple[str, int]]()
        for number in range(request.count):
            turns = turns or self._turns[::-1]
            family, level = turns.pop()
            # At random within what is due, as a fixed beat would give the figures to the same families every time.
            pictured = drawn + random.random() < request.diagrams * (number + 1)
            seed, figures = f"{request.seed} {number}", self.figures if pictured else None
            try:
                made = first_sound(family, level, seed, figures, request.form, request.split, self.rejections, seen)
            except Rejected as rejection:
                self.shortfall = f"{rejection.detail}. Widen --family or --level"
                return
            seen.add(_key(made))
            drawn += pictured
            yield made


def _key(made: Made) -> str:
    return picture.digest(whole_statement(made.problem).encode())
