"""A paraxial ray among small lenses and mirrors that stand off the axis, so that it meets some and misses others."""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from random import Random

import numpy as np

from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Given, Givens, tidy_values
from data_gen.ipg.modelling.setup import Ask, Setup
from data_gen.ipg.modelling.working import Number, Work, require

# Lenses, whether a mirror follows them, and the fewest elements that the ray meets and that it misses.
_LEVELS = {1: (2, False, 2, 0), 2: (3, False, 2, 1), 3: (3, True, 5, 1), 4: (5, True, 7, 2), 5: (7, True, 10, 2)}
_KINDS = {
    (False, 1): "converging lens",
    (False, -1): "diverging lens",
    (True, 1): "concave mirror",
    (True, -1): "convex mirror",
    (True, 0): "plane mirror",
}
_REACH, _ACROSS, _UP = 8, 0.68, 0.46
ALL_MET, CENTRED, ONE_WAY, CONVERGING = (
    "the ray meets every lens",
    "all elements are centred on y = 0",
    "the lenses do not bend the ray on its way back",
    "every lens converges",
)


@dataclass
class Element:
    name: str
    x: int
    y: int
    half: int
    mirror: bool
    power: int
    """The sign of the focal length."""
    focal: Given | None


class Bench(Setup):
    topic = "optics"
    shortcuts = (ALL_MET, CENTRED, ONE_WAY, CONVERGING)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        lenses, mirrored, *self.least = _LEVELS[level]
        self.symbolic = givens.symbolic
        self.dx, self.dy = givens.draw("d", "cm", (5, 10, 20)), givens.draw("h", "mm", (0.5, 1, 1, 2))
        *places, self.length = accumulate(random.choice((2, 2, 3)) for _ in range(lenses + mirrored + 1))
        focals, self.elements = tidy_values(2 * self.dx.value, 9 * self.dx.value), []
        for number, x in enumerate(places, 1):
            mirror = number > lenses
            power = random.choice((1, 0, -1) if mirror else (1, 1, -1))
            focal = givens.draw("f_1 f_2" if level < 5 else "f", "cm", focals, (1, 2)) if power else None
            y, half = random.randint(-3, 3), 5 if mirror else random.randint(2, 4)
            self.elements.append(Element("M" if mirror else f"L{number}", x, y, half, mirror, power, focal))
        self.start = random.randint(-4, 4)
        self.aim = self.start + random.choice((0, 0, 1, -1, 2, -2))
        self.asks = {"y": Ask("the y-coordinate of the point at which the ray lands on a screen", "mm", signed=True)}

    def structure(self) -> str:
        heights = [self.start, self.aim, *(each.y for each in self.elements)]
        steps = min([int(np.sign(way * (b - a))) for a, b in pairwise(heights)] for way in (1, -1))
        return f"{[_KINDS[each.mirror, each.power] for each in self.elements]} {steps}"

    def solve(self, work: Work) -> dict[str, Number]:
        """A bent ray meets the focal plane where the parallel ray through the centre does."""
        d, h, met, missed = work(self.dx), work(self.dy), 0, 0
        x, y, slope = 0, self.start * h, (self.aim - self.start) * h / (self.elements[0].x * d)
        work.say("Follow the ray's height y and its slope, in mm for each cm that it travels. It starts with #.", slope)
        work.say("An element centred on y = c changes the slope by (c - y)/f, with f < 0 if it diverges or is convex.")
        end = self.length
        for step, each in enumerate([*self.elements, *self.elements[-2::-1]]):
            back = step >= len(self.elements)
            if back and end:
                break
            x, y = each.x, work.tidy(y + slope * abs(each.x - x) * d)
            inside = each.half - abs(work.value(y / h) - each.y)
            clear = 0.5 if inside < 0 and each.power < 0 else 0.12  # Inward arrowheads are drawn past the rim.
            work.demand(abs(inside) > clear and abs(work.value(y / h)) < _REACH + 4, "the ray grazes a rim, or strays")
            if inside < 0 and work.shortcut != ALL_MET:
                work.say(f"It misses {each.name}, at y = # mm.", y)
                missed += 1
                continue
            if each.focal and not (back and work.shortcut == ONE_WAY):
                focal = work(each.focal) * (1 if work.shortcut == CONVERGING and not each.mirror else each.power)
                focus = each.y * h * int(work.shortcut != CENTRED) + slope * focal
                slope = (focus - y) / focal
            met += each.mirror or abs(work.value(y / h) - each.y) > 0.1  # Through its centre, a lens does nothing.
            end = 0 if each.mirror else end
            work.say(
                f"It meets {each.name} at y = # mm, and goes {'back' if each.mirror else 'on'} with slope #.", y, slope
            )
        work.demand(met >= self.least[0] and missed >= self.least[1], "the ray's way is too plain")
        y += slope * abs(end - x) * d
        require(abs(work.value(y / h)) > 0.5 or work.shortcut, "the ray lands close to y = 0")
        return {"y": y}

    def simulate(self) -> dict[str, float]:
        """Traces the ray through spherical surfaces with Snell's law, all heights shrunk to make it paraxial."""
        across, up, glass = self.dx.value, self.dy.value * 1e-3, 1.5
        x, y, way = 0, self.start * up, 1
        angle = math.atan2((self.aim - self.start) * up, self.elements[0].x * across)
        while ahead := [each for each in self.elements[::way] if way * (each.x - x) > 0]:
            each = ahead[0]
            x, y = each.x, y + math.tan(angle) * abs(each.x - x) * across
            if abs(height := y - each.y * up) < each.half * up:
                radius = each.power * each.focal.value * (2 if each.mirror else glass - 1) if each.focal else math.inf
                tilt = math.asin(height / radius)
                if each.mirror:
                    angle, way = angle - 2 * tilt, -way
                else:  # A curved face, and then a flat one.
                    angle = math.asin(glass * math.sin(math.asin(math.sin(angle + tilt) / glass) - tilt))
        return {"y": 1e3 * (y + math.tan(angle) * abs(self.length * (way > 0) - x) * across)}

    def story(self, layout: str) -> str:
        return (
            "Thin optical elements stand between two screens of unlimited height, all at right angles to the x-axis. "
            f"{layout} The optical axis of each element is parallel to the x-axis and passes through its midpoint. "
            "The elements have no mounts that could block light. All angles are small."
        )

    def caption(self) -> str:
        mirror = " The mirror M faces left." * self.elements[-1].mirror
        return (
            "The figure shows each element's position, its full extent and the magnitude of its focal length. It also "
            "shows the first stretch of a ray of light. The two axes have different scales. The ends of this stretch "
            "and of each element are on the grid. A lens ends at the tips of its two arrowheads. It converges if "
            f"they point outwards, and diverges if they point inwards.{mirror}"
        )

    def in_words(self) -> str:
        rows = [f"The screens are at x = 0 and x = {self.dx * self.length}. Between them are:"]
        for each in self.elements:
            focal = f" with a focal length of magnitude {each.focal}" if each.focal else ""
            extent = f"from y = {self.dy * (each.y - each.half)} to y = {self.dy * (each.y + each.half)}"
            kind = _KINDS[each.mirror, each.power] + " that faces the screen at x = 0" * each.mirror
            rows.append(f"- a {kind}{focal}, at x = {self.dx * each.x}, reaching {extent}.")
        aim = f"x = {self.dx * self.elements[0].x}, y = {self.dy * self.aim}"
        return "\n".join([*rows, f"A ray of light starts at x = 0, y = {self.dy * self.start}, heading for {aim}."])

    def draw(self, figure: Figure) -> None:
        xs = {_ACROSS * x: (self.dx * x).tick for x in range(self.length + 1)}
        ys = {_UP * y: (self.dy * y).tick for y in range(-_REACH, _REACH + 1)}
        figure.axes(xs, ys, ("x", "y") if self.symbolic else ("x (cm)", "y (mm)"), gap=0.25)
        for x in (0, _ACROSS * self.length):
            figure.line(complex(x, -_UP * _REACH), complex(x, _UP * _REACH), width=5)
        for each in self.elements:
            low, high = (complex(_ACROSS * each.x, _UP * (each.y + side * each.half)) for side in (-1, 1))
            figure.ground(low, high) if each.mirror else figure.line(low, high)
            for end, side in () if each.mirror else ((low, -1j), (high, 1j)):
                back = end - 0.13 * side * each.power
                figure.line(back - 0.12, end, back + 0.12)
            kind = f": {_KINDS[True, each.power].split()[0]}" * each.mirror
            figure.note(each.name + kind, high + 0.22j, [1j, 1j - 1])
            if each.focal:
                figure.note(each.focal.label, low - 0.22j, [-1j])
        start, aim = 1j * _UP * self.start, complex(_ACROSS * self.elements[0].x, _UP * self.aim)
        figure.line(start, aim)
        figure.arrow(start, (start + aim) / 2)


FAMILY = Bench
