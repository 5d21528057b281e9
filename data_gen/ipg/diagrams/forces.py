"""Blocks, strings and pulleys."""

import math

from data_gen.ipg.diagrams.canvas import LIGHT, Canvas, Point, towards


def atwood(c: Canvas) -> None:
    c.ground(1.3 + 0.9j, -1.3 + 0.9j)
    c.disc(0, 0.55, LIGHT)
    c.line(0, 0.9j)
    for name, x, y, size in (("m1", -0.55, -1.8, 0.8 + 0.8j), ("m2", 0.55, -2.4, 0.6 + 0.6j)):
        c.line(x, complex(x, y))
        c.block(complex(x, y - size.imag), size=size)
        c.label(name, complex(x * 1.75, y - size.imag / 2), x * 2)
    if "h" in c.marks:
        c.ground(-1.8 - 4j, 1.8 - 4j)
    c.span("h", -0.55 - 2.6j, -0.55 - 4j, -1)


def table(c: Canvas) -> None:
    c.shape(0, 4.5, 4.5 - 3j, -3j)
    c.block(1.4, size=1 + 0.6j)
    c.label("m1", 1.4 + 0.6j, 1j)
    c.label("mu", 1.4 - 0.05j, -1j, "μₖ = ")
    c.disc(4.85 + 0.02j, 0.28, 255)
    c.line(4.5 - 0.2j, 4.85 + 0.02j)
    c.line(1.9 + 0.3j, 4.85 + 0.3j)
    c.line(5.13, 5.13 - 1.1j)
    c.shape(4.8 - 1.1j, 5.46 - 1.1j, 5.36 - 1.75j, 4.9 - 1.75j, fill=200)
    c.label("m2", 5.5 - 1.4j, 1)
    c.ground(-0.3 - 3j, 6.3 - 3j)
    c.span("h", 5.13 - 1.75j, 5.13 - 3j, 1)


def _crate_on_ramp(c: Canvas, rope_end: float) -> Point:
    """Returns the direction up the ramp."""
    slope = c.degrees("theta")
    up = towards(slope)
    c.shape(0, 6 * up, 6 * up.real)
    c.block(3 * up, slope, 1 + 0.7j)
    c.line(up * (3.5 + 0.35j), up * (rope_end + 0.35j))
    c.label("m", up * (3 + 0.8j), -1 + 1j)
    c.angle("theta", 0, 0, slope, 1.2)
    return up


def lowered(c: Canvas) -> None:
    """The rope runs on out of the picture: tied to anything, it could not lower the crate."""
    up = _crate_on_ramp(c, 6.2)
    c.dashed(up * (6.2 + 0.35j), up * (7 + 0.35j))
    c.text(up * (5.6 + 0.45j), "rope", -1 + 1j)
    c.arrow(up * (2.3 + 0.35j), up * (1.3 + 0.35j))
    c.text(up * (1.3 + 0.45j), "motion", -1 + 1j)


def winched(c: Canvas) -> None:
    up = _crate_on_ramp(c, 5.7)
    drum = up * (5.7 + 0.65j)
    c.shape(5.45 * up, drum, 5.95 * up, fill=90)
    c.disc(drum, 0.3)
    c.disc(drum, 0.04, fill=0)
    c.text(drum + 0.32j, "winch", 1j)
    c.label("mu", 4.6 * up.real + 0.1j, 1j, "μₖ = ")


def cables(c: Canvas) -> None:
    slope = c.degrees("theta")
    right = 3.2 * towards(slope)
    left = -right.conjugate()
    c.line(left, 0, right)
    c.ground(left + 0.5j, left - 0.8j)
    c.ground(right - 0.8j, right + 0.5j)
    c.dashed(left, right)
    c.angle("theta", left, -slope, 0, 1.1)
    c.line(0, -0.4j)
    c.block(-1.1j, size=0.7 + 0.7j)
    c.label("m", 0.4 - 0.75j, 1)


def _dragged(c: Canvas, upwards: bool) -> None:
    slope = c.degrees("theta")
    c.ground(-3.5, 3.5)
    c.block(0, size=1.5 + 1j)
    c.label("m", 0.5j)
    c.label("mu", -0.2j, -1j, "μₖ = ")
    side = 1 if upwards else -1
    grip = 0.75 * side + 0.6j
    end = grip + 2.4 * towards(slope if upwards else 180 - slope)
    c.arrow(*((grip, end) if upwards else (end, grip)))
    c.label("F", end, side + 1j)
    c.dashed(grip, grip + 2.2 * side)
    start = 0 if upwards else 180 - slope
    c.angle("theta", grip, start, slope if upwards else 180, 1.1)


def pulled(c: Canvas) -> None:
    _dragged(c, upwards=True)


def pushed(c: Canvas) -> None:
    _dragged(c, upwards=False)


def pendulum(c: Canvas) -> None:
    swing = c.degrees("theta")
    bob = 3.4 * towards(swing - 90)
    c.ground(1.2, -1.2)
    c.dashed(0, -3.4j)
    c.line(0, bob)
    c.disc(bob, 0.18)
    c.angle("theta", 0, -90, swing - 90, 1.1)
    c.label("L", 0.62 * bob, 1 + 1j)
    c.label("m", bob + 0.2, 1)


def cone(c: Canvas) -> None:
    swing = c.degrees("theta")
    bob = 3.4 * towards(swing - 90)
    turns = [2 * math.pi * n / 60 for n in range(61)]
    c.dashed(*(complex(bob.real * math.cos(turn), bob.imag + 0.4 * math.sin(turn)) for turn in turns))
    c.ground(1.2, -1.2)
    c.dashed(0, 1j * bob.imag)
    c.line(0, bob)
    c.disc(bob, 0.18)
    c.angle("theta", 0, -90, swing - 90, 0.55 if swing > 50 else 1)
    c.label("L", 0.5 * bob, 1 + 1j)
    c.label("m", bob + 0.2, 1)
