"""Turns a draft, from the composer or from a model, into a verified problem record with its worked solution."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import Any

from data_gen.ipg import picture
from data_gen.ipg.distractors import Question, distractors
from data_gen.ipg.formulas import latex
from data_gen.ipg.formulas.expression import Values, evaluate
from data_gen.ipg.formulas.library import Library
from data_gen.ipg.formulas.numerals import Amount, amount, write_number
from data_gen.ipg.formulas.units import read_unit
from data_gen.ipg.program import Program
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.verifier import FORMAT, GOLD_FIGURES, OPTION_FIGURES, solve, verify
from data_gen.problem import Problem


@dataclass(frozen=True)
class Draft:
    statement: str
    program: Program
    givens: Mapping[str, Amount]
    """In the order in which the statement has them."""
    unit: str
    source: str
    topic: str
    notes: Mapping[str, Any] = field(default_factory=dict)
    meanings: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    figure: bytes | None = None
    only_in_figure: Sequence[str] = ()
    question: Question | None = None


@dataclass(frozen=True)
class Made:
    problem: Problem
    figure: bytes | None = None


def is_of_family(problem: Problem) -> bool:
    """A family made it, so it has no program."""
    return problem.metadata.get("family") is not None and problem.metadata.get("program") is None


def whole_statement(problem: Problem) -> str:
    """What two problems may not share. Two of a family may have one text and different figures."""
    return str(problem.metadata.get("text_twin") or problem.problem)


def finish(draft: Draft, library: Library, choices: Random | None, figures: Path = Path()) -> Problem:
    """With `choices`, the problem is multiple choice. Its picture is named in `figures`, but not written."""
    program, unit = draft.program, draft.unit
    texts = [draft.statement, unit, *(line.text for line in program.lines)]
    texts += [given.text for given in draft.givens.values()]
    if not "".join("".join(texts).split()).isprintable():
        raise Rejected(Reason.RECORD, "it holds a character that cannot be printed")
    values = solve(program, draft.givens, unit)
    number = read_unit(unit).from_si(values[program.answer])
    givens = [f"{name} = {given.text}" for name, given in draft.givens.items()]
    metadata: dict[str, Any] = {
        "generator_format": FORMAT,
        "formulas": list(program.formulas),
        "signature": program.signature,
        "program": "\n".join(line.text for line in program.lines),
        "givens": givens,
        **draft.notes,
    }
    fields: dict[str, Any]
    if choices:
        options = [
            (amount(number, unit, OPTION_FIGURES), ""),
            *distractors(program, draft.givens, values, unit, draft.question, choices),
        ]
        choices.shuffle(options)
        mistakes = {letter: mistake for letter, (_, mistake) in zip("ABCD", options, strict=True)}
        box = next(letter for letter, mistake in mistakes.items() if not mistake)
        del mistakes[box]
        metadata["mistakes"] = mistakes
        fields = {"answer": box, "choices": [option.text for option, _ in options]}
    else:
        box = latex.quantity(number, unit, GOLD_FIGURES)
        fields = {"answer": write_number(number, GOLD_FIGURES), "unit": unit or None}
        if balance := balance_of(program, values, unit):
            metadata["conservation"] = balance
    if draft.figure:
        metadata |= {"only_in_figure": list(draft.only_in_figure), "figure_digest": picture.digest(draft.figure)}
        fields["images"] = [str(figures.absolute() / f"{metadata['figure_digest']}.png")]
    units = {**{name: given.unit for name, given in draft.givens.items()}, **draft.units, program.answer: unit}
    problem = Problem(
        id="ipg-" + hashlib.sha256(repr((draft.statement, givens, fields.get("choices"))).encode()).hexdigest()[:16],
        problem=draft.statement,
        solution=write_solution(program, values, draft.meanings, units, box),
        language="en",
        source=draft.source,
        topic=draft.topic,
        difficulty=difficulty(program),
        metadata=metadata,
        **fields,
    )
    verify(problem, library, draft.figure)
    return problem


def difficulty(program: Program) -> int:
    """From 1 to 10: a point for each formula, and one for every 8 of the program's length."""
    return min(10, len(program.formulas) + program.length // 8)


def balance_of(program: Program, values: Values, unit: str) -> dict[str, Any] | None:
    """Where the last step is a conservation law with one term proportional to the answer: its terms, in `unit`.

    The reward puts the answer itself into the sum, so every term is divided by the answer's coefficient.
    """
    step, scale = program.steps[-1], read_unit(unit)
    if not step.formula or not step.formula.conserves or scale.offset:
        return None
    answer, arguments = values[program.answer], step.arguments(values)
    sides = [step.formula.equation.left_terms, step.formula.equation.right_terms]
    once, twice = (
        [[evaluate(term, {**arguments, step.unknown: times * answer}) for term in side] for side in sides]
        for times in (1, 2)
    )
    moved = [(s, t) for s in (0, 1) for t in range(len(sides[s])) if once[s][t] != twice[s][t]]
    if len(moved) != 1:
        return None
    side, index = moved[0]
    if not once[side][index] or not math.isclose(twice[side][index], 2 * once[side][index]):
        return None
    factor = scale.from_si(answer) / once[side][index]
    into, out = ([float(f"{term * factor:.8g}") for term in once[which]] for which in (1 - side, side))
    if abs(sum(into)) < 0.25 * abs(out[index]):
        return None  # The reward's tolerance is a share of what goes in, and would punish a rounded right answer.
    return {"quantity": step.formula.conserves, "in": into, "out": out, "answer_index": index, "tol": 0.05}


def write_solution(
    program: Program, values: Values, meanings: Mapping[str, str], units: Mapping[str, str], box: str
) -> str:
    """`meanings` and `units` are by variable, where they are known."""
    rows = []
    for number, step in enumerate(program.steps, 1):
        target, formula = str(step.target), step.formula
        if formula:
            symbol = formula.symbols[step.unknown]
            known = ", ".join(
                f"${latex.symbol(name)} = {_shown(value, formula.symbols[name].unit)}$"
                for name, value in step.arguments(values).items()
            )
            rows.append(
                f"{number}. Find {meanings.get(target, f'the {symbol.meaning}')}. As {formula.when}, "
                f"${latex.relation(formula.equation)}$. With {known}, this gives "
                f"${latex.symbol(step.unknown)} = {_shown(values[target], symbol.unit)}$."
            )
        else:
            shown = {name: _shown(values[name], units.get(name)) for name in (*step.reads, target)}
            working = latex.expression(step.trees[""], shown)
            rows.append(
                f"{number}. Find {meanings.get(target, f'${latex.symbol(target)}$')}: ${working} = {shown[target]}$."
            )
    return "\n".join([*rows, f"The answer is $\\boxed{{{box}}}$."])


def _shown(value: float, unit: str | None) -> str:
    """To four figures, without the zeros that would only pad an exact value."""
    number = read_unit(unit or "").from_si(value)
    figures = len(f"{abs(number):.3e}".partition("e")[0].replace(".", "").rstrip("0"))
    return latex.quantity(number, unit or "", max(1, figures))
