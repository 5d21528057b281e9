"""What every family promises, at every level and in every form."""

import io
import math
import re
from collections import Counter
from random import Random

import pytest
from PIL import Image

from data_gen.audit import lexical_matches
from data_gen.ipg.families import LEVELS, NAMES, family
from data_gen.ipg.formulas.numerals import read_amount
from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Givens
from data_gen.ipg.modelling.working import Algebra
from data_gen.ipg.posing.answers import Drawn
from data_gen.ipg.posing.pose import Posed
from data_gen.ipg.posing.stream import first_sound, fresh_problem
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.request import Form, Split, split_of
from rewards import grade


def sound(name, level, form=Form.NUMERIC, split=Split.ALL, figures=None, seed=0):
    rejections = Counter()
    made = first_sound(name, level, seed, figures, form, split, rejections)
    assert form is Form.SYMBOLIC or not rejections[Reason.DISAGREE]
    assert not rejections[Reason.NO_SOLUTION]
    return made


def redrawn(problem):
    notes = problem.metadata
    return Drawn(notes["family"], notes["level"], int(notes["draw"][1:]), notes["form"] == "symbolic")


def is_right(response, problem):
    return bool(grade(response, problem.answer, unit=problem.unit))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("name", NAMES)
def test_the_solution_earns_the_reward_and_each_trap_is_well_off(name, level):
    problem = sound(name, level).problem
    assert is_right(problem.solution, problem)
    assert "#" not in problem.solution
    *leads, last = problem.answer.split("; ")
    assert len(problem.sub_questions or [""]) == len(leads) + 1
    assert problem.metadata["traps"]
    for trap in problem.metadata["traps"]:
        assert abs(read_amount(trap["answer"]).number / read_amount(last).number - 1) > 0.049
        assert not is_right(rf"\boxed{{{'; '.join([*leads, trap['answer']])}}}", problem)


@pytest.mark.parametrize("level", [1, 4])
@pytest.mark.parametrize("name", NAMES)
def test_a_formula_uses_the_stated_symbols_and_the_grader_tells_it_from_a_trap(name, level):
    problem = sound(name, level, Form.SYMBOLIC).problem
    stated = re.search(r"some or all of (.*?)\. ", problem.problem)[1]
    letters = re.sub(r"\\(frac|left|right|sqrt|sin|cos|ln)|[{}]", " ", problem.answer.replace("_{", "_"))
    assert set(re.findall(r"\\?[A-Za-z]+(?:_\d)?", letters)) <= set(re.findall(r"\$(.*?)\$", stated))
    assert is_right(rf"\boxed{{3({problem.answer}) - 2({problem.answer})}}", problem)
    assert not is_right(rf"\boxed{{\frac{{101}}{{100}}({problem.answer})}}", problem)
    assert not is_right(rf"\boxed{{{problem.metadata['traps'][0]['answer']}}}", problem)


@pytest.mark.parametrize("name", ["circuits", "lenses", "wedges"])
def test_the_wrong_options_come_from_traps_and_the_answer_takes_every_rank(name):
    ranks = set()
    for seed in range(10):
        problem = sound(name, 2, Form.CHOICE, seed=seed).problem
        values = dict(zip("ABCD", (read_amount(each).number for each in problem.choices), strict=True))
        traps = {each["shortcut"]: read_amount(each["answer"]).number for each in problem.metadata["traps"]}
        mistakes = problem.metadata["mistakes"]
        assert set(values) - set(mistakes) == {problem.answer}
        offered = {traps[mistake]: values[letter] for letter, mistake in mistakes.items() if mistake in traps}
        assert offered and list(offered) == pytest.approx(list(offered.values()), rel=0.006)
        ranks.add(sorted(map(abs, values.values())).index(abs(values[problem.answer])))
    assert len(ranks) > 2


@pytest.mark.parametrize("name", NAMES)
def test_only_the_figure_and_the_twin_hold_the_layout(name, tmp_path):
    made = sound(name, 5, figures=tmp_path)
    problem, twin = made.problem, made.problem.metadata["text_twin"]
    layout = redrawn(problem).setup.in_words().strip()
    assert layout in twin and layout not in problem.problem
    assert problem.problem.startswith("<image>") and not re.search("<image>|figure", twin)
    assert 250 < max(Image.open(io.BytesIO(made.figure)).size) < 1300


@pytest.mark.parametrize("name", NAMES)
def test_even_the_first_level_has_structures_for_both_splits(name):
    assert split_of([sound(name, 1, split=Split.TEST).problem.metadata["structure"]]) is Split.TEST
    assert {split_of([fresh_problem(name, 1, seed).metadata["structure"]]) for seed in range(4)} == {Split.TRAIN}


def test_the_leak_guard_goes_by_structure_and_not_by_the_shared_wording():
    test = [sound(name, 1, split=Split.TEST).problem for name in ("wedges", "cycles", "pulleys")]
    train = [fresh_problem(each.metadata["family"], 1, seed) for each in test for seed in range(3)]
    assert not lexical_matches(train, test)
    others = (sound("wedges", 1, split=Split.TEST, seed=seed).problem for seed in range(1, 40))
    variant = next(each for each in others if each.metadata["structure"] == test[0].metadata["structure"])
    assert [(match.eval_id, match.kind) for match in lexical_matches([variant], test)] == [(test[0].id, "variant")]


def test_a_circuit_keeps_its_structure_when_relabelled_but_not_with_a_diode_turned():
    circuit = redrawn(sound("circuits", 4).problem).setup
    key, renamed = circuit.structure(), dict(zip(circuit.nodes, reversed(circuit.nodes), strict=True))
    Random(0).shuffle(circuit.branches)
    for number, branch in enumerate(circuit.branches):
        ends = renamed[branch.start], renamed[branch.end]
        branch.name, (branch.start, branch.end) = f"X{number}", ends if branch.part in ("B", "D") else ends[::-1]
    assert circuit.structure() == key
    diode = next(branch for branch in circuit.branches if branch.part == "D")
    diode.start, diode.end = diode.end, diode.start
    assert circuit.structure() != key


def test_a_mirror_image_and_another_first_corner_are_the_same_structure():
    pulleys, cycle = (redrawn(sound(name, 4).problem).setup for name in ("pulleys", "cycles"))
    keys = pulleys.structure(), cycle.structure()
    pulleys.loads.reverse()
    pulleys.discs.reverse()
    cycle.corners.append(cycle.corners.pop(0))
    assert (pulleys.structure(), cycle.structure()) == keys
    cycle.corners.reverse()
    assert cycle.structure() != keys[1]


@pytest.mark.parametrize("name", NAMES)
def test_a_draw_is_dropped_if_the_simulation_is_one_per_cent_off(name, monkeypatch):
    draw, simulate = int(sound(name, 2).problem.metadata["draw"][1:]), family(name).simulate
    monkeypatch.setattr(family(name), "simulate", lambda self: {k: 1.01 * v for k, v in simulate(self).items()})
    with pytest.raises(Rejected, match=Reason.DISAGREE):
        Posed(name, 2, Form.NUMERIC, draw)


def test_a_draw_whose_arithmetic_breaks_down_is_dropped(monkeypatch):
    monkeypatch.setattr(family("cycles"), "solve", lambda self, work: {"W": math.asin(1 + 1e-15)})
    with pytest.raises(Rejected, match="degenerate"):
        Posed("cycles", 1, Form.NUMERIC, 0)


def test_a_formula_that_is_right_only_at_the_stated_values_is_dropped(monkeypatch):
    drawn = redrawn(sound("wedges", 1, Form.SYMBOLIC).problem)
    drawn.solve()
    angle = drawn.givens.values["theta"]
    monkeypatch.setattr(
        Algebra, "cos", lambda self, each: self.sin(each) * round(1e12 / math.tan(math.radians(angle))) / 10**12
    )
    with pytest.raises(Rejected, match=Reason.DISAGREE):
        drawn.formula("X" if "X" in drawn.traps else next(iter(drawn.traps)))


def test_a_radical_loses_its_squares_with_the_sign_that_the_values_give():
    givens = Givens(Random(0), symbolic=True)
    stated = givens.state("a", "", 2), givens.state("b", "", 5)
    algebra = Algebra(givens.values)
    a, b = map(algebra, stated)
    assert algebra.sqrt((a * a - 2 * a * b + b * b) * 4 / (a * a)) == 2 * (b - a) / a


def test_a_label_moves_off_a_line_and_a_figure_without_room_is_dropped():
    def crowded(places):
        figure = Figure()
        figure.line(-1 + 0j, 1 + 0j)
        figure.note("12 kg", places, [0])
        return figure.finished()

    assert crowded([0j, 2j]).height > 100
    with pytest.raises(Rejected, match="no free place"):
        crowded([0j])
