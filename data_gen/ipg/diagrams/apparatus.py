"""Rods, beams, trolleys, pipes, circuits and lenses."""

from data_gen.ipg.diagrams.canvas import WHITE, Canvas, towards


def beads(c: Canvas) -> None:
    c.line(0, 7.4, width=4)
    for number, name in enumerate("ABC", 1):
        x = 6.8 * c.ratio(f"x{number}", "x3")
        c.disc(x, 0.25)
        c.text(x + 0.25j, name, 1j)
        c.label(f"m{number}", x + 0.61j, 1j)
        c.span(f"x{number}", -0.75j * number, x - 0.75j * number, 1j if x > 1.3 else -1)
        if f"x{number}" in c.marks:
            c.dashed(x - 0.25j, x - 0.75j * number)
            c.line(0, -0.75j * number, width=1)


def trolleys(c: Canvas) -> None:
    c.ground(-0.3, 7.3)
    for number, (name, x, way) in enumerate((("A", 0.8, 1), ("B", 6.2, -1)), 1):
        c.block(x + 0.2j, size=1.3 + 0.6j)
        for wheel in (-0.4, 0.4):
            c.disc(x + wheel + 0.14j, 0.14, WHITE)
        c.text(x + 0.52j, name)
        c.label(f"m{number}", x + 0.8j, 1j)
        tail, length = x + 0.85 * way + 0.5j, 2 * c.ratio(f"u{number}", "u1")
        c.arrow(tail, tail + length * way)
        c.label(f"u{number}", tail - 0.1 * way + 0.08j, way + 1j)


def ladder(c: Canvas) -> None:
    slope = c.degrees("theta")
    way = towards(slope)
    top = 4.2 * way
    c.ground(-1, top.real)
    c.ground(top.real, top + 0.4j)
    c.line(0, top, width=5)
    c.angle("theta", 0, 0, slope, 0.55)
    c.label("m", top / 2, -1 + 1j)


def beam(c: Canvas) -> None:
    c.block(3.5, size=7 + 0.2j)
    for x in (0, 7):
        c.shape(x, x - 0.25 - 0.45j, x + 0.25 - 0.45j)
    load = 7 * c.ratio("x", "L")
    c.block(load + 0.2j, size=0.5 + 0.5j, fill=140)
    c.label("m", load + 0.3 + 0.5j, 1, "load: ")
    c.label("M", 3.5 - 0.02j, -1j, "beam: ")
    c.span("x", 1j, load + 1j, 1j)
    c.span("L", -0.8j, 7 - 0.8j, -1j)


def pipe(c: Canvas) -> None:
    narrowing = c.ratio("d2", "d1")
    bore = 0.9j * narrowing
    wall = (0.9j, 3.4 + 0.9j, 4.4 + bore, 7.6 + bore)
    c.shape(*wall, *(point.conjugate() for point in wall[::-1]), width=0)
    c.line(*wall)
    c.line(*(point.conjugate() for point in wall))
    c.span("d1", -0.2 - 0.9j, -0.2 + 0.9j, -1)
    c.span("d2", 7.8 - bore, 7.8 + bore, 1)
    c.vector("v1", 1.45, 2.15, 1j)
    c.label("p1", 1.8 - 0.2j, -1j)
    c.arrow(4.5, 4.5 + 0.7 / narrowing**2)


def network(c: Canvas) -> None:
    c.line(1.35j, 2.4j, 1.1 + 2.4j)
    c.line(2.2 + 2.4j, 3.3 + 2.4j)
    for side, lead in ((3.3, 4.1), (6, 5.2)):
        c.line(lead + 1.7j, side + 1.7j, side + 3.1j, lead + 3.1j)
    c.line(6 + 2.4j, 6.7 + 2.4j, 6.7, 0, 1.15j)
    c.line(-0.35 + 1.35j, 0.35 + 1.35j)
    c.line(-0.17 + 1.15j, 0.17 + 1.15j, width=4)
    c.label("V", -0.4 + 1.25j, -1)
    for junction in (3.3, 6):
        c.disc(junction + 2.4j, 0.05, fill=0)
    for number, (name, at) in enumerate((("X", 1.65 + 2.4j), ("Y", 4.65 + 3.1j), ("Z", 4.65 + 1.7j)), 1):
        c.block(at - 0.2j, size=1.1 + 0.4j, fill=WHITE)
        c.text(at, name)
        c.label(f"R{number}", at + 0.2j, 1j)


def slab(c: Canvas) -> None:
    incidence = c.degrees("theta1")
    c.shape(-3, 3, 3 - 2j, -3 - 2j)
    c.dashed(2.2j, -1.7j)
    source, inside = 2.6 * towards(90 + incidence), towards(c.degrees("theta2") - 90)
    out = inside * 2 / -inside.imag
    c.line(source, 0, out)
    c.arrow(source, 0.7 * source)
    c.arrow(out, out - source / 2)
    c.angle("theta1", 0, 90, 90 + incidence, 0.9)
    c.label("n", -1.7 - 1j, prefix="n = ")
    c.span("t", 3.3, 3.3 - 2j, 1)


def lens(c: Canvas) -> None:
    if "u" not in c.values:
        c.dashed(-3, 3)
    first = 1 / (1 + c.ratio("R1", "R2")) if "R1" in c.values else 0.5
    face = [complex(0.44 * (1 - (n / 10) ** 2), 0.14 * n) for n in range(-10, 11)]
    left = (complex(-first * point.real, -point.imag) for point in face)
    c.shape(*(complex((1 - first) * point.real, point.imag) for point in face), *left)
    c.label("f", 1.4j, 1j, "f = ")
    c.label("n", 1.4j + 0.36j * ("f" in c.marks), 1j, "n = ")


def pin_and_screen(c: Canvas) -> None:
    """Heights have a scale of their own, as in any ray diagram."""
    heights, distances = c.ratio("h_i", "h_o"), c.ratio("v", "u")
    # The two are equal, unless one holds the unknown and is a little off.
    magnification = max(heights, distances, key=lambda ratio: abs(ratio - c.values["v"] / c.values["u"]))
    pin, tall = -7.4 / (1 + magnification), 1.15j / max(1, magnification)
    screen, tip = 7.4 + pin, -magnification * (pin + tall)
    c.dashed(pin, screen)
    c.arrow(pin, pin + tall, width=3)
    c.label("h_o", pin - 0.1 + tall / 2, -1)
    c.block(screen + 0.16 - 1.4j, size=0.12 + 2.8j)
    c.text(screen + 1.4j, "screen", 1j)
    c.arrow(screen, tip, width=3)
    c.label("h_i", (screen + tip) / 2 + 0.25, 1, "image: ")
    c.line(pin + tall, tip, width=1)
    c.line(pin + tall, tall, tip, width=1)
    c.span("u", pin - 1.7j, -1.7j, -1j)
    c.span("v", -1.7j, screen - 1.7j, -1j)
