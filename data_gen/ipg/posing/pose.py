"""Makes the problem that belongs to a draw's number, or rejects the draw."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Final

from data_gen.ipg import picture
from data_gen.ipg.formulas.numerals import read_amount, write_number
from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import with_unit
from data_gen.ipg.modelling.setup import listed
from data_gen.ipg.posing.answers import Drawn
from data_gen.ipg.posing.options import options, usual_sizes
from data_gen.ipg.record import Made
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.request import Form, Split, split_of
from data_gen.ipg.verifier import GOLD_FIGURES
from data_gen.problem import MARKER, Problem
from rewards import check_gold

FORMAT: Final = 1
SOURCE = "ipg-families"
RANKS = 4
"""A draw's number, modulo this, is the rank of the answer among the options."""
_TWO_PARTS = 0.3
_CEILINGS = {"": 1, "°": 90}
"""Of an efficiency, and of an angle to a normal."""


@contextmanager
def _degenerate_rejected() -> Iterator[None]:
    """Round givens can land exactly on a pole or a critical angle. One such draw must not end a long run."""
    try:
        yield
    except (ArithmeticError, ValueError) as error:
        raise Rejected(Reason.NO_SOLUTION, f"its values are degenerate ({error})") from error


class Posed:
    """Raises `Rejected` unless the draw is a sound problem of `split`, on which both methods agree."""

    @_degenerate_rejected()
    def __init__(self, family: str, level: int, form: Form, draw: int, split: Split = Split.ALL) -> None:
        self.drawn = drawn = Drawn(family, level, draw, form is Form.SYMBOLIC)
        self.family, self.form, self.draw = family, form, draw
        self.structure = f"{family}-{picture.digest(drawn.setup.structure().encode())}"
        if split not in (Split.ALL, split_of([self.structure])):
            raise Rejected(Reason.OFF_REQUEST, "this structure is kept for the other split")
        drawn.solve()
        self.asked = self._choose()
        last = self.asked[-1]
        self.notes: dict[str, Any] = {}
        self.fields = self._choice(last) if form is Form.CHOICE else {}
        drawn.check_clear_of_borders(self.asked)
        drawn.check_simulation(self.asked)
        traps = {shortcut: write_number(value, GOLD_FIGURES) for shortcut, value in drawn.traps[last].items()}
        if form is Form.SYMBOLIC:
            self.fields["answer"], traps = drawn.formula(last)
        elif form is Form.NUMERIC:
            units = [drawn.setup.asks[name].unit for name in self.asked]
            self.fields["answer"] = "; ".join(write_number(drawn.answers[name], GOLD_FIGURES) for name in self.asked)
            self.fields["unit"] = "; ".join(units).strip() if any(units) else None
        self.notes["traps"] = [{"shortcut": shortcut, "answer": answer} for shortcut, answer in traps.items()]
        if fault := check_gold(self.fields):
            raise Rejected(Reason.GOLD, fault)

    def _choose(self) -> list[str]:
        drawn = self.drawn
        last = drawn.random.choice(list(drawn.traps))
        leads = [name for name in drawn.answers if drawn.setup.asks[name].lead]
        if self.form is Form.NUMERIC and leads and drawn.random.random() < _TWO_PARTS:
            return [drawn.random.choice(leads), last]
        return [last]

    def _choice(self, name: str) -> dict[str, Any]:
        drawn, unit = self.drawn, self.drawn.setup.asks[name].unit
        usual = usual_sizes(self.family, drawn.level).get(unit, [])
        offered = options(drawn.answers[name], drawn.traps[name], self.draw % RANKS, usual, drawn.random)
        if unit in _CEILINGS and max(read_amount(each).number for each in offered) >= _CEILINGS[unit]:
            raise Rejected(Reason.CHOICES, "an option is impossible")
        mistakes = dict(zip("ABCD", offered.values(), strict=True))
        self.notes["mistakes"] = {letter: mistake for letter, mistake in mistakes.items() if mistake}
        return {"answer": min(mistakes, key=mistakes.__getitem__), "choices": [with_unit(n, unit) for n in offered]}

    def made(self, figures: Path | None) -> Made:
        """With `figures`, it has a figure, which is named in that folder but not written."""
        if figures is None:
            return Made(self.problem(pictured=False))
        problem, figure = self.problem(pictured=True), Figure()
        self.drawn.setup.draw(figure)
        content = picture.encode(figure.finished(), self.labels())
        name = picture.digest(content)
        update = {
            "images": [str(figures.absolute() / f"{name}.png")],
            "metadata": problem.metadata | {"figure_digest": name},
        }
        return Made(problem.model_copy(update=update), content)

    def labels(self) -> dict[str, str]:
        """What ties a picture to this problem, whichever fonts it was drawn with."""
        return {"shows": picture.digest(self.drawn.setup.in_words().encode())}

    def problem(self, pictured: bool) -> Problem:
        """All but the picture."""
        setup, parts = self.drawn.setup, self._parts()
        question = " ".join(parts) if len(parts) == 1 else f"(a) {parts[0]}\n(b) {parts[1]}"
        in_words, shown = (
            re.sub(r"\n +", "\n", f"{setup.story(layout)}\n\n{question}")
            for layout in (setup.in_words(), setup.caption())
        )
        statement = f"{MARKER}\n{shown}" if pictured else in_words
        metadata = {
            "family": self.family,
            "level": self.drawn.level,
            "structure": self.structure,
            "family_format": FORMAT,
            "form": str(self.form),
            "draw": f"d{self.draw}",  # As text, which no table rounds.
            **self.notes,
            **({"text_twin": in_words} if pictured else {}),
        }
        return Problem(
            id="ipg-" + picture.digest(repr((statement, in_words, self.fields.get("choices"))).encode()),
            problem=statement,
            sub_questions=parts if len(parts) > 1 else None,
            solution=self._solution(),
            language="en",
            source=SOURCE,
            topic=setup.topic,
            difficulty=2 * self.drawn.level,
            metadata=metadata,
            **self.fields,
        )

    def _parts(self) -> list[str]:
        asks = [self.drawn.setup.asks[name] for name in self.asked]
        if self.form is not Form.SYMBOLIC:
            unit = {"": "", "°": ", in degrees"} if self.form is Form.NUMERIC else {ask.unit: "" for ask in asks}
            return [f"Find {ask.what}{unit.get(ask.unit, f', in {ask.unit}')}." for ask in asks]
        givens = self.drawn.givens.stated.values()
        values = listed(f"{given} = {replace(given, symbolic=False)}" for given in givens)
        return [
            f"Find {asks[0].what}, as an exact formula in some or all of {listed(givens)}. "
            f"It need only hold for values close to {values}. Use these values to decide what happens and "
            "which sign each quantity has, but keep the symbols in the answer, and write no absolute values."
        ]

    def _solution(self) -> str:
        drawn = self.drawn
        rows = []
        for step, numbers in drawn.work.steps:
            for number in numbers:
                step = step.replace("#", f"{round(float(number), 10) + 0:.4g}", 1)
            rows.append(step.replace("+ -", "- "))
        for name in self.asked:
            what, unit, *_ = drawn.setup.asks[name]
            rows.append(f"So {what} is {with_unit(write_number(drawn.answers[name], GOLD_FIGURES), unit)}.")
        ending = "The same steps with symbols give" if self.form is Form.SYMBOLIC else "The answer is"
        rows = [f"{number}. {row}" for number, row in enumerate(rows, 1)]
        box = re.sub(r"× 10\^(-?\d+)", r"\\times 10^{\1}", self.fields["answer"])
        return "\n".join([*rows, f"{ending} $\\boxed{{{box}}}$."])
