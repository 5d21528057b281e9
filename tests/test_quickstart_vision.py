"""The shipped problems of `quickstart-vision`. `scripts/check_quickstart.py` measures what a model learns from them."""

from collections import Counter
from itertools import groupby

import numpy as np

from data_gen.pictures import open_picture
from data_gen.problem import question_text, read_problems
from physics_r1.config import load_recipe
from physics_r1.runs.held_out import refuse_leaks

RECIPE = load_recipe("quickstart-vision")
TRAIN, HELD_OUT = map(read_problems, RECIPE.data.sources.values())


def test_without_its_figure_a_problem_can_only_be_guessed():
    assert len({question_text(problem) for problem in TRAIN + HELD_OUT}) == 1
    for problems in (TRAIN, HELD_OUT):
        assert Counter(problem.answer for problem in problems) == dict.fromkeys("234", len(problems) // 3)


def test_each_gold_is_the_number_of_coloured_loops_in_a_figure_of_one_tile():
    for problem in TRAIN + HELD_OUT:
        [figure] = map(open_picture, problem.images)
        assert figure.width * figure.height == RECIPE.prompt.max_pixels
        heights = (np.ptp(np.asarray(figure), axis=2) > 50).sum(axis=0)
        assert sum(wide for wide, _ in groupby(heights > heights.max() / 2)) == int(problem.answer), problem.id


def test_no_held_out_figure_looks_like_one_of_trainings():
    assert refuse_leaks(RECIPE, TRAIN, HELD_OUT) == []
