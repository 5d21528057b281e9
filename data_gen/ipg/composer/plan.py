"""Picks a story's unknown, and the program that finds it: forwards, or backwards from a measured result."""

import ast
from dataclasses import dataclass
from functools import lru_cache

from data_gen.ipg.formulas.equation import equation
from data_gen.ipg.formulas.numerals import Amount, amount
from data_gen.ipg.formulas.units import read_unit
from data_gen.ipg.program import Line, Program, line_name, read_program
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.request import Request
from data_gen.ipg.scenes.story import Story

_BACKWARDS = 0.5
_LONG_WAY_BACK = 0.3
"""For more than three steps: few would measure a thing so indirectly."""


@dataclass(frozen=True)
class Plan:
    program: Program
    givens: dict[str, Amount]
    result: str
    """The last quantity that the story must reach: the unknown, or what was measured."""
    expected: float
    """The unknown's value in the story."""


def make_plan(story: Story, request: Request) -> Plan:
    options = [result for result in story.results() if not request.refusal(result[2], story.library)]
    if not options:
        raise Rejected(Reason.OFF_REQUEST, "the story has no result of the kind asked for")
    ((result, steps, _),) = story.random.choices(options, [len(formulas) ** 3 for _, _, formulas in options])
    reads = [name for step in steps for name in step.reads]
    givens = {name: stated for name in reads if (stated := story.quantities[name].amount)}
    paths = [path for name in givens if story.quantities[name].askable and (path := _path(name, steps, reads))]
    texts, unknown = [step.text for step in steps], result
    if paths and story.random.random() < (_BACKWARDS if len(steps) <= 3 else _LONG_WAY_BACK):
        path = story.random.choice(paths)
        unknown = path[0][0]
        _loosen(story, unknown)
        unit = story.quantities[result].unit
        del givens[unknown]
        givens[result] = amount(read_unit(unit).from_si(story.values[result]), unit, 3)
        undone = [step for _, step in path]
        texts = [step.text for step in steps if step not in undone] + [_undo(step, name) for name, step in path[::-1]]
    names = {*reads, result}
    texts += [line.text for line in story.lines if not line.target and names.issuperset(line.reads)]
    return Plan(read_program("\n".join(texts), story.library), givens, result, story.values[unknown])


def _path(name: str, steps: list[Line], reads: list[str]) -> list[tuple[str, Line]]:
    """The steps from `name` to the result. Empty unless each can be undone on its own, which needs a single route."""
    path = []
    for step in steps:
        if name in step.reads:
            if reads.count(name) > 1 or (step.formula and name not in map(line_name, step.trees.values())):
                return []
            path.append((name, step))
            name = str(step.target)
    return path


@lru_cache(maxsize=4096)
def _undo(step: Line, name: str) -> str:
    if not step.formula:
        return f"{name} = {ast.unparse(equation(step.text).rearranged(name)[0])}"
    kept = [f"{symbol}={ast.unparse(tree)}" for symbol, tree in step.trees.items() if line_name(tree) != name]
    return f"{name} = {step.formula.id}({', '.join([f'{step.unknown}={step.target}', *kept])})"


def _loosen(story: Story, name: str) -> None:
    """Move the unknown off its round value, which would give the answer away, and tell the story again."""
    unit, moved = read_unit(story.quantities[name].unit), {name}
    story.values[name] = unit.to_si(unit.from_si(story.values[name]) * story.random.uniform(0.97, 1.03))
    for line in story.lines:
        if not moved.isdisjoint(line.reads):
            result = line.run(story.values)
            if line.target:
                story.values[line.target] = result
                moved.add(line.target)
