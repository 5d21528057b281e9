"""The pieces of a track, drawn one after another from left to right. All their lengths have one scale."""

import math
from dataclasses import dataclass

from data_gen.ipg.diagrams.canvas import LIGHT, WHITE, Canvas, Point, towards
from data_gen.ipg.diagrams.motion import flight
from data_gen.ipg.rejection import Reason, Rejected

_ROOM = {
    "h_ramp": 3, "L_ramp": 5.5, "d_push": 4, "L_string": 3.4, "d_patch": 5, "h_rise": 2, "h_dip": 2, "H": 3.4,
    "x_land": 5.5, "R_air": 5.5, "r_loop": 1.6, "d_stop": 5, "d_slope": 5,
}  # fmt: skip
"""The most that each length may take up on the sheet."""


@dataclass
class Pen:
    body: str
    at: Point = 0

    def move(self, by: Point) -> Point:
        """Go on, and return where the piece starts."""
        start, self.at = self.at, self.at + by
        return start


def _metres(c: Canvas) -> dict[str, float]:
    lengths = {name: c.values[name] for name in _ROOM if name in c.values}
    if "t_ramp" in c.values:
        lengths["L_ramp"] = c.values["v_incline"] * c.values["t_ramp"] / 2
    return lengths


def _length(c: Canvas, name: str, least: float) -> float:
    """On the sheet. Under `least`, the piece would have no room for its body or its label."""
    metres = _metres(c)
    scale = min(_ROOM[each] / metres[each] for each in metres)
    if (length := scale * (c.size(name) if name in c.values else metres[name])) < least:
        raise Rejected(Reason.FIGURE, "its lengths differ too much to be drawn to one scale")
    return length


def level(c: Canvas, pen: Pen, length: float = 1.5) -> None:
    c.ground(pen.move(length), pen.at)


def _tag(c: Canvas, at: Point, name: str, mass: str = "m") -> None:
    c.label(mass, at, 1j)
    c.text(at + 0.36j * (mass in c.marks), name, 1j)


def _body(c: Canvas, foot: Point, name: str, shift: float = 0) -> None:
    c.block(foot)
    _tag(c, foot + shift + 0.5j, name)


def _wedge(c: Canvas, foot: Point, top: Point) -> None:
    """A slope whose foot is rounded into the level track."""
    way = (top - foot) / abs(top - foot)
    flat, steep = foot - math.copysign(0.6, way.real), foot + 0.6 * way
    curve = (flat * (1 - t) ** 2 + 2 * foot * t * (1 - t) + steep * t**2 for t in (n / 10 for n in range(11)))
    c.shape(*curve, top, complex(top.real, foot.imag))


def _bend(start: Point, by: Point) -> list[Point]:
    return [start + by.real * n / 24 + 1j * by.imag * (1 - math.cos(math.pi * n / 24)) / 2 for n in range(25)]


def sliding(c: Canvas, pen: Pen) -> None:
    _body(c, pen.at + 0.6, pen.body)
    c.vector("u", pen.at + 1.2 + 0.25j, pen.at + 2.5 + 0.25j, 1j)
    level(c, pen, 2.8)


def curved_ramp(c: Canvas, pen: Pen) -> None:
    radius = _length(c, "h_ramp", 0.9) / (1 + towards(200).imag)
    centre = pen.at + radius * (1 + 1j)
    c.arc(centre, radius, 188, 270)
    start = centre + radius * towards(200)
    c.block(start, -70, 0.55 + 0.4j)
    _tag(c, start + 1.25, pen.body)
    if "h_ramp" in c.marks:
        c.dashed(pen.at - 0.4, pen.at + radius)
        c.dashed(complex(pen.at.real - 0.4, start.imag), start)
    c.span("h_ramp", pen.at - 0.4, complex(pen.at.real - 0.4, start.imag), -1)
    pen.move(radius)
    level(c, pen, 0.7)


def incline(c: Canvas, pen: Pen) -> None:
    slope = c.degrees("theta")
    up, out, foot = towards(180 - slope), towards(90 - slope), pen.at
    start = foot + _length(c, "L_ramp", 2.2) * up
    _wedge(c, foot, start + 0.5 * up)
    c.block(start, -slope)
    _tag(c, start + 0.5 * up + 0.6 * out - 0.25, pen.body)
    c.span("L_ramp", start + 0.75 * out, foot + 0.75 * out, 1 + 1j)
    c.angle("theta", foot, 180 - slope, 180)
    c.label("mu_ramp", foot + 2 * up.real - 0.05j, -1j, "ramp: μₖ = ")
    level(c, pen, 1.2)


def launcher(c: Canvas, pen: Pen) -> None:
    c.ground(pen.at + 0.9j, pen.at)
    c.spring(pen.at + 0.25j, pen.at + 1.3 + 0.25j)
    c.label("k_launch", pen.at - 0.2j, 1 - 1j, "k = ")
    _body(c, pen.at + 1.65, pen.body)
    level(c, pen, 2.9)


def pushed(c: Canvas, pen: Pen, force: str = "F") -> None:
    c.arrow(pen.at + 0.25j, pen.at + 1.15 + 0.25j)
    c.label(force, pen.at + 0.25j, -1, "" if force == "F" else "average force ")
    _body(c, pen.at + 1.5, pen.body)
    far = _length(c, "d_push", 0.5) if "d_push" in c.values else 1
    c.span("d_push", pen.at + 1.5 - 0.4j, pen.at + 1.5 + far - 0.4j, -1j, "pushed ")
    level(c, pen, 2.2 + far)


def shot(c: Canvas, pen: Pen) -> None:
    c.disc(pen.at + 0.25j, 0.08, fill=0)
    c.label("m_bullet", pen.at - 0.1 + 0.25j, -1)
    c.vector("u_bullet", pen.at + 0.2 + 0.25j, pen.at + 1.6 + 0.25j, 1j)
    _body(c, pen.at + 2.4, pen.body)
    level(c, pen, 3.2)


def swing(c: Canvas, pen: Pen) -> None:
    angle, string = c.degrees("theta_bob"), _length(c, "L_string", 1.6)
    pivot = pen.at + 2.2 + (string + 0.25) * 1j
    bob = pivot + string * towards(-90 - angle)
    c.ground(pivot + 0.6, pivot - 0.6)
    c.line(pivot, bob)
    c.dashed(pivot, pivot - string * 1j)
    c.dashed(*(pivot + string * towards(-90 - angle * n / 15) for n in range(16)))
    c.disc(bob, 0.17)
    c.angle("theta_bob", pivot, -90 - angle, -90, 0.8)
    c.label("L_string", 0.3 * pivot + 0.7 * bob, -1 + 1j)
    c.label("m_bob", bob - 0.2, -1)
    _body(c, pen.at + 2.72, pen.body, shift=0.3)
    level(c, pen, 3.8)


def burst(c: Canvas, pen: Pen) -> None:
    c.block(pen.at + 1.9 + 0.15j, size=1 + 0.4j, fill=LIGHT)
    for wheel in (1.6, 2.2):
        c.disc(pen.at + wheel + 0.1j, 0.1, WHITE)
    _tag(c, pen.at + 1.9 + 0.55j, "cart", "m_cart")
    c.vector("v_cart", pen.at + 1.2 + 0.3j, pen.at + 0.3j, 1j)
    c.spring(pen.at + 2.4 + 0.3j, pen.at + 3.15 + 0.3j)
    _body(c, pen.at + 3.5, pen.body)
    level(c, pen, 4.4)


def _rough(c: Canvas, pen: Pen, length: float, friction: str) -> None:
    c.block(pen.at + length / 2 - 0.12j, size=length + 0.12j, fill=90)
    if friction in c.marks:
        c.label(friction, pen.at + length / 2 + 0.1j, 1j, "μₖ = ")
    else:
        c.text(pen.at + length / 2 + 0.1j, "rough", 1j)
    level(c, pen, length)


def rough_patch(c: Canvas, pen: Pen) -> None:
    length = _length(c, "d_patch", 0.8)
    c.span("d_patch", pen.at - 0.4j, pen.at + length - 0.4j, -1j)
    _rough(c, pen, length, "mu_patch")
    level(c, pen, 0.5)


def step(c: Canvas, pen: Pen, name: str) -> None:
    height = _length(c, name, 0.45)
    run, rise = max(1.6, 2 * height), height * (1j if name == "h_rise" else -1j)
    start = pen.move(run + rise)
    c.line(*_bend(start, run + rise))
    if name in c.marks:
        c.dashed(start + 0.3, start + run + 0.4)
    c.span(name, start + run + 0.2, start + run + 0.2 + rise, 1)
    level(c, pen, 1.5 if name in c.marks else 0.6)


def target(c: Canvas, pen: Pen, name: str) -> None:
    c.block(pen.at + 1, size=0.55 + 0.55j)
    _tag(c, pen.at + 1 + 0.55j, name, "m_target")
    level(c, pen, 2.1)


def edge(c: Canvas, pen: Pen) -> None:
    level(c, pen, 0.5)
    top, foot, far = pen.at, pen.at - 1j * _length(c, "H", 0.6), _length(c, "x_land", 0.6)
    c.line(top, foot)
    c.ground(foot - 0.6, foot + far + 0.6)
    c.dashed(*flight(top, 0, foot + far - top))
    c.span("H", top + far + 0.4, foot + far + 0.4, 1)
    if "H" in c.marks:
        c.dashed(top, top + far + 0.5)
    c.span("x_land", foot - 0.4j, foot + far - 0.4j, -1j)


def mat(c: Canvas, pen: Pen) -> None:
    length = max(3, 1.2 * _length(c, "d_stop", 0))
    c.text(pen.at + length / 2 - 0.2j, "mat", -1j)
    _rough(c, pen, length, "mu_stop")


def slope(c: Canvas, pen: Pen) -> None:
    level(c, pen, 0.7)
    angle, foot = c.degrees("phi"), pen.at
    _wedge(c, foot, foot + max(3.2, 1.2 * _length(c, "d_slope", 0)) * towards(angle))
    c.angle("phi", foot, 0, angle)
    c.label("mu_slope", foot + 1.7 - 0.05j, -1j, "slope: μₖ = ")


def buffer(c: Canvas, pen: Pen) -> None:
    c.line(pen.at + 0.6 + 0.05j, pen.at + 0.6 + 0.5j)
    c.spring(pen.at + 0.6 + 0.27j, pen.at + 2.2 + 0.27j)
    c.label("k_buffer", pen.at + 2.2 - 0.2j, -1 - 1j, "k = ")
    level(c, pen, 2.2)
    c.ground(pen.at, pen.at + 0.9j)


def jump(c: Canvas, pen: Pen) -> None:
    level(c, pen, 0.6)
    lip, angle = pen.at, c.degrees("beta")
    far = _length(c, "R_air", 2.2)
    c.line(lip - 0.2, lip, lip + 0.25 * towards(angle), width=4)
    c.dashed(*flight(lip, angle, far))
    c.angle("beta", lip, 0, angle, 0.7)
    c.span("R_air", lip - 0.4j, lip + far - 0.4j, -1j)
    level(c, pen, far + 0.4)


def loop(c: Canvas, pen: Pen) -> None:
    radius = _length(c, "r_loop", 0.45)
    centre = pen.at + 0.4 + radius * (1 + 1j)
    c.arc(centre, radius)
    if "r_loop" in c.marks:
        c.arrow(centre, centre + radius * 1j, width=1)
        c.disc(centre, 0.03, fill=0)
        c.label("r_loop", centre + radius * 1j, 1j, "radius ")
    level(c, pen, 2 * radius + 0.8)
