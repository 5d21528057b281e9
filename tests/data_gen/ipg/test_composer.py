"""The offline composer."""

import io
import re
from collections import Counter

import numpy as np
import pytest
from generated import LIBRARY, PUCK, composed, written
from PIL import Image
from scipy import stats

from data_gen.ipg.composer.compose import Composer
from data_gen.ipg.diagrams.canvas import Canvas
from data_gen.ipg.formulas.numerals import read_amount
from data_gen.ipg.program import read_program
from data_gen.ipg.rejection import Rejected
from data_gen.ipg.report import Report
from data_gen.ipg.request import Form, Request, Split
from data_gen.ipg.scenes import scenes_for
from data_gen.ipg.scenes.survey import usual_sizes
from rewards import grade

SCENES = scenes_for(LIBRARY)


@pytest.fixture(scope="module")
def problems():
    return composed(600, seed=1, form=Form.MIXED)


def some_of(scene, count, pictured=False, choices=False):
    composer, made = Composer(Request(1, split=Split.ALL), LIBRARY), []
    for _ in range(40 * count):
        try:
            made.append(composer.attempt(scene, pictured, choices))
        except Rejected:
            continue
        if len(made) == count:
            return made
    pytest.fail(f"{scene.name} gave only {len(made)} problems")


def test_every_scene_writes_clean_sentences():
    for scene in SCENES:
        for made in some_of(scene, 4 + scene.weight):
            text = made.problem.problem
            assert not re.search(r"[\[\]<>$~|{}]|%s|  | [.,?]|,,|,\.|\.\.|\b(\w+) \1\b|\ba [aeio]|[.?] [a-z]", text), (
                text
            )
            assert text[0].isupper(), text
            assert text[-1] in ".?", text


def test_problems_are_distinct_deep_and_of_both_forms(problems):
    assert len({problem.problem for problem in problems}) == len({problem.id for problem in problems}) == 600
    assert {len(problem.metadata["formulas"]) for problem in problems} == {1, 2, 3, 4, 5, 6}
    assert {problem.topic for problem in problems} == set(LIBRARY.chapters)
    assert 250 < sum(bool(problem.choices) for problem in problems) < 350
    assert any("conservation" in problem.metadata for problem in problems)


def test_difficulty_grows_with_the_formula_count(problems):
    means = [np.mean([p.difficulty for p in problems if len(p.metadata["formulas"]) == count]) for count in range(1, 7)]
    assert all(np.diff(means) > 1)


def test_the_grader_takes_a_rounded_answer_and_no_wrong_option(problems):
    for problem in problems[:200]:
        if problem.choices:
            right = [
                letter
                for letter, option in zip("ABCD", problem.choices, strict=True)
                if grade(rf"\boxed{{{option}}}", problem.answer, choices=problem.choices)
            ]
            assert right == [problem.answer]
        else:
            number = read_amount(problem.answer).number
            assert grade(rf"\boxed{{{number:.3g} {problem.unit or ''}}}", problem.answer, unit=problem.unit)
            assert not grade(rf"\boxed{{{number * 1.1:.4g}}}", problem.answer, unit=problem.unit)


def test_neither_its_letter_nor_its_rank_nor_its_ratios_give_the_right_option_away(problems):
    letters, ranks, guessed = Counter(), Counter(), []
    for problem in (problem for problem in problems if problem.choices):
        numbers, right = np.array([read_amount(text).number for text in problem.choices]), "ABCD".index(problem.answer)
        letters[right] += 1
        ranks[int((numbers < numbers[right]).sum())] += 1
        half_doublings = 2 * np.log2(numbers[:, None] / numbers)
        round_ratios = (abs(half_doublings - half_doublings.round()) < 0.02).sum(axis=1)
        guessed.append(round_ratios.argmax() == right)
    for counts in (letters, ranks):
        assert stats.chisquare([counts[index] for index in range(4)]).pvalue > 0.001
    assert np.mean(guessed) < 0.35


def test_a_wrong_option_is_what_its_mistake_gives():
    problem = written(**PUCK, seed=0)
    # By hand, from d = u²/(2 mu g) = 15.3 m.
    expected = {"a factor of two left out": 30.6, "a half put in": 30.6, "a factor of two put in": 7.65,
                "a square left out": 2.55}  # fmt: skip
    options = dict(zip("ABCD", problem.choices, strict=True))
    single = {name: options[letter] for letter, name in problem.metadata["mistakes"].items() if name in expected}
    assert single
    assert single == {name: f"{expected[name]} m" for name in single}


@pytest.mark.parametrize("count", [1, 6])
def test_the_formula_count_is_obeyed(count):
    assert [len(problem.metadata["formulas"]) for problem in composed(10, formulas=(count, count))] == [count] * 10


def test_each_chapter_can_be_asked_for():
    for chapter in LIBRARY.chapters:
        assert [problem.topic for problem in composed(3, chapters=(chapter,))] == [chapter] * 3


def test_the_splits_share_no_scene_and_no_set_of_formulas_whatever_the_seeds():
    train, test = (composed(300, seed=seed, split=split) for seed, split in ((1, Split.TRAIN), (2, Split.TEST)))
    for key in ("scene", "formulas"):
        one, other = ({str(problem.metadata[key]) for problem in each} for each in (train, test))
        assert len(other) >= 18
        assert not one & other
    for problems in (train, test):
        assert most_of_one_scene(problems) <= 30
        assert len({problem.metadata["scene"] for problem in problems if problem.difficulty >= 9}) > 1


def most_of_one_scene(problems):
    return max(Counter(problem.metadata["scene"] for problem in problems).values())


def test_no_scene_passes_a_tenth_of_a_file_of_any_length(problems):
    assert all(most_of_one_scene(problems[:count]) <= count / 10 for count in range(10, 601))
    assert most_of_one_scene(composed(30, diagrams=1, split=Split.TRAIN)) <= 3


def test_too_few_scenes_share_a_file_evenly():
    assert most_of_one_scene(composed(12, chapters=("gravitation",))) == 4


def test_the_held_out_scenes_stay_the_same():
    """To move one would put yesterday's training problems into today's test set."""
    assert [scene.name for scene in SCENES if scene.held_out] == [
        "at_a_wall", "bouncing_ball", "carnot_engine", "chase", "conical_pendulum", "glass_slab", "head_on", "hill_run",
        "loaded_beam", "lowered_crate", "resistor_network", "spun_up", "submerged_block", "table_and_pulley",
        "tilted_plank", "train_whistle", "two_moons", "two_ships",
    ]  # fmt: skip


def test_every_drawn_scene_can_keep_a_given_for_the_picture_alone():
    drawn = [scene for scene in SCENES if scene.draws]
    assert len(drawn) >= 8
    for scene in drawn:
        made = some_of(scene, 6, pictured=True)
        assert any(each.problem.metadata["only_in_figure"] for each in made), scene.name
        for each in made:
            notes, image = each.problem.metadata, Image.open(io.BytesIO(each.figure))
            assert each.problem.problem.count("<image>") == 1
            assert 100 < image.width < 1400
            assert image.getextrema() == (0, 255)
            texts = [given.partition(" = ")[2] for given in notes["givens"]]
            for text in texts[len(texts) - len(notes["only_in_figure"]) :]:
                assert texts.count(text) > 1 or not re.search(rf" {re.escape(text)}[ ,.)]", each.problem.problem)


def test_a_label_puts_ink_on_the_picture_and_may_not_lie_on_another():
    def sheet(text):
        canvas = Canvas({"m": text}, {}, {"x": "? m"})
        canvas.line(-2 - 1j, 2 + 1j)
        canvas.label("m", 1 - 0.5j)
        canvas.label("neither given nor asked for", 1 - 0.5j)
        canvas.label("x", -1 + 0.5j)
        return canvas

    canvas = sheet("2.5 kg")
    assert canvas.labels == {"m": "2.5 kg"}
    assert canvas.render().tobytes() != sheet("2.6 kg").render().tobytes()
    assert canvas.is_legible()
    canvas.text(1.2 - 0.5j, "mat")
    assert not canvas.is_legible()


def test_no_option_is_impossible_at_sight():
    statement = "A stone moves at 17 m/s horizontally and 15 m/s downwards. Find its speed."
    for seed in range(30):
        problem = written(
            statement, ["v_x = 17 m/s", "v_y = 15 m/s"], "v = speed_from_components(v_x, v_y)", "m/s", seed
        )
        assert min(read_amount(option).number for option in problem.choices) >= 17
    statement = "Water flows at 2.0 m/s in a wide pipe, and at 3.0 m/s where it narrows to 6.0 cm. How wide was it?"
    program = "d1 = continuity(v1, v2, d2)\nrequire(d1 > d2)"
    for seed in range(30):
        problem = written(statement, ["v1 = 2.0 m/s", "v2 = 3.0 m/s", "d2 = 6.0 cm"], program, "cm", seed)
        assert min(read_amount(option).number for option in problem.choices) >= 6


G = "g = 9.8 m/s^2"
BOUNDED = {
    "a speed after friction": (
        "A puck at 6.0 m/s crosses 3.0 m of ice, of friction coefficient 0.20. Take g = 9.8 m/s^2. Find its speed.",
        ["u = 6.0 m/s", "d = 3.0 m", "mu = 0.20", G],
        "a = sliding_deceleration(mu, g)\nv = speed_after_slowing(u, a, s=d)", "m/s", 0, 6,
    ),
    "a parallel resistance": (
        "Resistors of 12 Ω and 40 Ω are in parallel. Find their resistance.",
        ["R1 = 12 Ω", "R2 = 40 Ω"], "R = parallel_resistors(R1, R2)", "Ω", 0, 12,
    ),
    "a resistor in series with a parallel pair": (
        "A resistor of 20 Ω is in series with a parallel pair of 30 Ω and 45 Ω. Find the total resistance.",
        ["R1 = 20 Ω", "R2 = 30 Ω", "R3 = 45 Ω"],
        "R_p = parallel_resistors(R1=R2, R2=R3)\nR = series_resistors(R1, R2=R_p)", "Ω", 20, 50,
    ),
    "a tension between two weights": (
        "Masses of 7.0 kg and 2.0 kg hang over a pulley. Take g = 9.8 m/s^2. Find the tension.",
        ["m1 = 7.0 kg", "m2 = 2.0 kg", G],
        "a = atwood_acceleration(m1, m2, g)\nT = support_accelerating_up(m=m2, g=g, a=a)", "N", 19.6, 68.6,
    ),
    "an efficiency": (
        "A Carnot engine works between 900 K and 280 K. Find its efficiency in per cent.",
        ["T_h = 900 K", "T_c = 280 K"], "eta = carnot_efficiency(T_c, T_h)", "%", 0, 100,
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", BOUNDED)
def test_options_keep_within_the_bounds_that_the_givens_imply(name):
    *problem, low, high = BOUNDED[name]
    numbers = [read_amount(option).number for seed in range(20) for option in written(*problem, seed).choices]
    assert low <= min(numbers) < max(numbers) <= high


def test_no_option_stands_a_ladder_at_an_angle_at_which_it_would_slip():
    (scene,) = (scene for scene in SCENES if scene.name == "ladder")
    options = [read_amount(text) for made in some_of(scene, 60, choices=True) for text in made.problem.choices]
    angles = [option.number for option in options if option.unit == "°"]
    assert angles
    assert 50 < min(angles) < max(angles) < 78


def test_over_many_problems_of_a_scene_the_option_nearest_to_the_usual_size_is_right_by_chance():
    (scene,), right = (scene for scene in SCENES if scene.name == "hanging_lamp"), []
    usual = {name: sizes.median for (name, _), sizes in usual_sizes(scene, LIBRARY).items()}
    for problem in (made.problem for made in some_of(scene, 300, choices=True)):
        sizes = np.log([read_amount(text).number for text in problem.choices])
        unknown = read_program(problem.metadata["program"], LIBRARY).answer
        right.append("ABCD"[abs(sizes - usual[unknown]).argmin()] == problem.answer)
    assert np.mean(right) < 0.325  # Three standard errors above chance.


def test_the_report_agrees_with_scipy_and_with_a_plain_count(problems):
    report = Report(LIBRARY)
    for problem in problems:
        report.add(problem)
    summary = report.summary()
    counts = np.array([len(problem.metadata["formulas"]) for problem in problems])
    lengths = np.array([read_program(problem.metadata["program"], LIBRARY).length for problem in problems])
    means = [lengths[counts == count].mean() for count in range(1, 7)]
    for name, fit in (
        ("per_problem", stats.linregress(counts, lengths)),
        ("of_means", stats.linregress(range(1, 7), means)),
    ):
        expected = {"slope": fit.slope, "intercept": fit.intercept, "r_squared": fit.rvalue**2}
        assert summary["blueprint"][name] == pytest.approx(expected)
    used = Counter(name for problem in problems for name in problem.metadata["formulas"])
    assert {name: n for each in summary["chapters"].values() for name, n in each["formulas"].items() if n} == used
    assert summary["signatures"] == len({problem.metadata["signature"] for problem in problems})
    assert summary["mean_formulas"] == pytest.approx(counts.mean())
