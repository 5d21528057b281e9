"""The composer's diagrams, measured and held against the numbers of their stories."""

import cmath
import math
from contextlib import suppress
from itertools import combinations, count, islice
from random import Random

import pytest
from generated import LIBRARY

from data_gen.ipg.composer.compose import Composer
from data_gen.ipg.diagrams.apparatus import ladder
from data_gen.ipg.diagrams.canvas import Canvas, towards
from data_gen.ipg.rejection import Rejected
from data_gen.ipg.request import Request, Split
from data_gen.ipg.scenes import scenes_for
from data_gen.ipg.scenes.story import Story

DRAWN = {scene.name: scene for scene in scenes_for(LIBRARY) if scene.draws}


class Measured(Canvas):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.spans, self.angles, self.arrows, self.lines, self.solids, self.paths = {}, {}, [], [], [], []

    def span(self, name, start, end, *rest):
        self.spans[name] = abs(end - start)

    def angle(self, name, corner, start, end, *rest):
        self.angles[name] = math.radians(end - start)

    def arrow(self, start, end, width=2):
        self.arrows.append(end - start)

    def line(self, *points, width=2):
        self.lines.append(points)

    def shape(self, *points, **style):
        self.solids.append(points)

    def dashed(self, *points):
        self.paths.append(points)


def sheets(name, many=12):
    def draw():
        for seed in count():
            with suppress(Rejected):
                DRAWN[name].tell(story := Story(Random(seed), LIBRARY))
                canvas = Measured(dict.fromkeys(story.values, "1"), story.values, {})
                for _, sketch in story.sketches:
                    sketch(canvas)
                yield canvas, story.values

    return islice(draw(), many)


@pytest.mark.parametrize("name", DRAWN)
def test_marked_angles_are_true_and_marked_lengths_share_a_scale(name):
    for canvas, values in sheets(name, 80 if name == "track" else 12):
        assert canvas.angles == pytest.approx({key: values[key] for key in canvas.angles})
        spans = {key: length / values[key] for key, length in canvas.spans.items() if key in values}
        for one, other in combinations(spans, 2):
            assert spans[one] == pytest.approx(spans[other], rel=0.01), (one, other)


def test_an_image_is_inverted_and_as_tall_as_the_lens_makes_it():
    for canvas, values in sheets("lens_image"):
        pin, image = canvas.arrows
        assert image / pin == pytest.approx(-values["h_i"] / values["h_o"])
        (_, lens, tip), focus = canvas.lines[-1], values["f"] * canvas.spans["u"] / values["u"]
        assert lens.imag * tip.real / (lens - tip).imag == pytest.approx(focus)


def test_a_ray_bends_by_snells_law():
    for canvas, values in sheets("glass_slab"):
        source, _, out = canvas.lines[0]
        assert (-source.real / abs(source)) / (out.real / abs(out)) == pytest.approx(values["n"])


@pytest.mark.parametrize(
    ("name", "first", "second"), [("head_on", "u1", "u2"), ("narrowing_pipe", "v1", "v2"), ("river_crossing", "c", "u")]
)
def test_arrows_are_in_proportion_to_their_speeds(name, first, second):
    for canvas, values in sheets(name):
        assert abs(canvas.arrows[0] / canvas.arrows[1]) == pytest.approx(values[first] / values[second])


def test_a_boat_that_is_steered_upstream_moves_straight_across():
    across = [sum(canvas.arrows).real for canvas, values in sheets("river_crossing") if "theta" in values]
    assert across
    assert across == pytest.approx([0] * len(across), abs=1e-9)


def test_a_ball_follows_its_own_parabola_to_the_wall():
    for canvas, values in sheets("at_a_wall"):
        for point in canvas.paths[0]:
            point *= values["x"] / canvas.spans["x"]
            time = point.real / values["u_x"]
            assert point.imag == pytest.approx(values["u_y"] * time - values["g"] * time**2 / 2, abs=1e-6)


def test_a_speed_graph_has_its_speeds_and_times_to_scale():
    for canvas, values in sheets("pulling_away"):
        start, end = canvas.lines[0]
        assert start.imag / end.imag == pytest.approx(values["u"] / values["v"])
        assert end.real == pytest.approx(canvas.spans["t1"])


@pytest.mark.parametrize(("name", "held"), [("lowered_crate", False), ("winch", True)])
def test_a_rope_that_moves_ends_on_a_drum_or_on_nothing(name, held):
    for canvas, values in sheets(name):
        start, end = canvas.lines[0]
        assert cmath.phase(end - start) == pytest.approx(values["theta"])
        touched = [solid for solid in canvas.solids[2:] if min(abs(point - end) for point in solid) < 0.1]
        assert [len(solid) > 20 for solid in touched] == [True] * held
        assert held or len(canvas.solids) == 2  # The ramp and the crate.


@pytest.mark.parametrize("degrees", [53, 61.2, 73.7])
def test_an_unknown_is_drawn_near_its_size_but_too_far_off_to_be_graded_right(degrees):
    canvas = Measured({}, {"theta": math.radians(degrees)}, {"theta": "?"})
    ladder(canvas)
    assert 0.03 < abs(math.degrees(canvas.angles["theta"]) / degrees - 1) < 0.08


def test_no_choice_can_be_made_by_measuring_the_picture():
    def asked(choices):
        composer, found = Composer(Request(1, split=Split.ALL), LIBRARY), set()
        for _ in range(40):
            with suppress(Rejected):
                made = composer.attempt(DRAWN["ladder"], pictured=True, choices=choices)
                found.add(made.problem.metadata["signature"].rpartition(".")[2])
        return found

    assert "theta" in asked(choices=False)
    assert asked(choices=True) in ({"N"}, {"m"}, {"N", "m"})


@pytest.mark.parametrize(("at", "clear"), [(0, False), (0.3 + 0.3j, False), (0.8 - 0.8j, True), (3 + 3j, True)])
def test_a_line_may_not_strike_through_a_label(at, clear):
    canvas = Canvas({}, {}, {})
    canvas.line(-2 * towards(45), 2 * towards(45))
    canvas.text(at, "2.5 kg")
    assert canvas.is_clear() == clear
