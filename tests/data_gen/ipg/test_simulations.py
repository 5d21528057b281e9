"""The scenes' physics against simulations that know no formula of the library."""

from random import Random

import pytest
from simulations import SIMULATIONS, Setup

from data_gen.ipg.composer.plan import make_plan
from data_gen.ipg.formulas.library import MECHANICS, shipped_library
from data_gen.ipg.rejection import Rejected
from data_gen.ipg.request import Request, Split
from data_gen.ipg.scenes import scenes_for
from data_gen.ipg.scenes.story import Story
from data_gen.ipg.verifier import solve

LIBRARY = shipped_library()
SCENES = {scene.name: scene for scene in scenes_for(LIBRARY)}
TOLERANCE = 1e-3
MORE = {"track": 120, "drive": 12}
"""Further stories, for the scenes with the most forms."""


def planned(scene, count):
    """Stories, each with a problem's plan and the values that its program computes."""
    random = Random(scene.name)
    while count:
        story = Story(random, LIBRARY)
        try:
            scene.tell(story)
            plan = make_plan(story, Request(1, split=Split.ALL))
            values = solve(plan.program, plan.givens, story.quantities[plan.program.answer].unit)
        except Rejected:
            continue
        count -= 1
        yield story, plan, values


def observe(name, story, **changed):
    drawn = {key: story.values[key] for key, quantity in story.quantities.items() if not quantity.step}
    return SIMULATIONS[name](Setup(" ".join(story.sentences), {**drawn, **changed}))


def test_every_mechanics_scene_has_a_simulation():
    mechanics = {
        name
        for name, scene in SCENES.items()
        if all(
            line.formula.chapter in MECHANICS
            for story, _, _ in planned(scene, 3)
            for line in story.lines
            if line.formula
        )
    }
    assert mechanics == SIMULATIONS.keys()


@pytest.mark.parametrize("name", sorted(SIMULATIONS))
def test_a_simulation_observes_all_that_can_be_asked_and_confirms_the_gold(name, record_property):
    errors = []
    for story, plan, values in planned(SCENES[name], 6 + 2 * SCENES[name].weight + MORE.get(name, 0)):
        seen = observe(name, story)
        pairs = [
            (key, seen[key], story.values[key]) for key, each in story.quantities.items() if each.step and each.askable
        ]
        if (unknown := plan.program.answer) != plan.result:
            # A problem that works backwards: its gold, put into the simulation, must give the stated measurement.
            seen = observe(name, story, **{unknown: values[unknown]})
        pairs.append((f"{plan.result}, when {unknown} is asked", seen[plan.result], values[plan.result]))
        for key, simulated, computed in pairs:
            assert computed == pytest.approx(simulated, rel=TOLERANCE), key
            errors.append(abs(computed / simulated - 1))
    record_property("values", len(errors))
    record_property("largest_error", float(max(errors)))
