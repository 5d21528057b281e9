"""How often a frozen vision tower runs."""

import pytest
import torch
from runs import tiny_recipe, write_pool

from data_gen.problem import read_problems
from physics_r1.model import vision
from physics_r1.model.loading import load_model, load_prompt_builder


@pytest.fixture
def parts(vision_model, tmp_path):
    """A frozen tower, a function that builds the prompt of a problem, and a list with an item for each pass."""
    problems = read_problems(write_pool(tmp_path, figures=(1,), count=70))
    recipe, passes = tiny_recipe(vision_model, tmp_path), []
    model, builder = load_model(recipe.model, torch.float32), load_prompt_builder(recipe.model, recipe.prompt)
    model.model.visual.register_forward_pre_hook(lambda *_: passes.append("tower"))

    def prompt(number, **changes):
        return builder.build(problems[number].model_copy(update=changes))

    return vision.Vision(model, builder, torch.float32, frozen=True), prompt, passes


def test_a_figure_is_encoded_once_whatever_its_text_and_however_many_follow(parts):
    tower, prompt, passes = parts
    first = [tower.features([prompt(number)])[0] for number in range(70)]
    assert not torch.equal(first[0], first[1])
    for number in (0, 69):
        assert torch.equal(tower.features([prompt(number, problem="Why?")])[0], first[number])
    assert len(passes) == 70


def test_a_full_cache_drops_the_figure_that_was_used_longest_ago(parts, monkeypatch):
    tower, prompt, passes = parts
    monkeypatch.setattr(vision, "_CACHE_BYTES", 2 * sum(layer.nbytes for layer in tower.features([prompt(0)])))
    tower.prepare(map(prompt, range(5)))
    counts = []
    for number in (1, 0, 2, 0, 1):
        tower.features([prompt(number)])
        counts.append(len(passes))
    assert counts == [2, 2, 3, 3, 4]
