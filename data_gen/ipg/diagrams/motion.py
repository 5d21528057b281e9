"""Graphs, flights and river crossings."""

from data_gen.ipg.diagrams.canvas import LIGHT, Canvas, Point, towards


def speed_graph(c: Canvas) -> None:
    c.arrow(0, 7.2)
    c.arrow(0, 3.4j)
    c.text(7.2, "time", 1)
    c.text(3.4j, "speed", 1j)
    cruises = "t2" in c.values
    start, end = 2.7j * c.ratio("u", "v"), 6.5 / (1 + c.ratio("t2", "t1")) if cruises else 5
    c.line(start, end + 2.7j, width=3)
    c.dashed(end, end + 2.7j)
    c.label("u", start, -1)
    if "v" in c.marks:
        c.dashed(2.7j, end + 2.7j)
    c.label("v", 2.7j, -1)
    c.span("t1", -0.3j, end - 0.3j, -1j)
    if cruises:
        c.line(end + 2.7j, 6.5 + 2.7j, width=3)
        c.dashed(6.5, 6.5 + 2.7j)
        c.span("t2", end - 0.3j, 6.5 - 0.3j, -1j)


def flight(start: Point, degrees: float, by: Point) -> list[Point]:
    """The parabola that leaves `start` at this angle, and ends `by` further on."""
    tangent = by.real * towards(degrees) / towards(degrees).real
    return [start + tangent * n / 51 + (by - tangent) * (n / 51) ** 2 for n in range(52)]


def _launch(c: Canvas, end: Point) -> list[Point]:
    angle = c.degrees("theta")
    path = flight(0, angle, end)
    c.ground(-0.6, end.real + 1)
    c.dashed(*path)
    c.arrow(0, 2 * towards(angle))
    c.label("u", 1.6 * towards(angle), -1 + 1j)
    c.angle("theta", 0, 0, angle, 0.9)
    c.disc(0.1j, 0.12)
    return path


def level_flight(c: Canvas) -> None:
    path = _launch(c, 7)
    c.span("R", -0.4j, 7 - 0.4j, -1j)
    c.span("H", 3.5, 3.5 + 1j * path[25].imag, 1)


def wall(c: Canvas) -> None:
    way = 1 + 1j * c.ratio("y", "x")
    hit = way * min(6, 4.5 / way.imag)
    _launch(c, hit)
    c.block(hit.real + 0.12, size=complex(0.24, hit.imag + 0.9))
    c.span("x", -0.4j, hit.real - 0.4j, -1j)
    c.span("y", hit.real + 0.6, hit + 0.6, 1)


def cliff(c: Canvas) -> None:
    reach = c.ratio("x", "H")
    height = min(3.6, 6.5 / reach)
    top, splash = 1j * height, reach * height
    c.shape(0, top, top - 1.2, -1.2)
    c.line(0, splash + 1.5)
    c.text(splash + 1, "sea", 1j)
    c.dashed(*flight(top + 0.1j, 0, splash - top - 0.1j))
    c.vector("u", top + 0.1j, top + 1.6 + 0.1j, 1j)
    c.disc(top + 0.1j, 0.1)
    c.span("H", -1.5, top - 1.5, -1)
    c.span("x", -0.3j, splash - 0.3j, -1j)


def _river(c: Canvas, heading: float) -> None:
    c.shape(0, 7, 7 + 3.2j, 3.2j, fill=LIGHT, width=0)
    c.ground(0, 7)
    c.ground(7 + 3.2j, 3.2j)
    c.span("d", 7.3, 7.3 + 3.2j, 1)
    half = 0.75 * c.ratio("c", "u")
    c.vector("c", 5.4 - half + 1.2j, 5.4 + half + 1.2j, -1j)
    c.text(5.4 + 1.25j, "current", 1j)
    way, stern = towards(heading), 3.4 + 0.15j
    c.shape(*(stern + way * corner for corner in (-0.15j, 0.5 - 0.18j, 0.85, 0.5 + 0.18j, 0.15j)), fill=255)
    c.arrow(stern + 0.9 * way, stern + 2.4 * way)
    c.label("u", stern + 2.4 * way, 1j, "relative to the water: ")


def river_straight(c: Canvas) -> None:
    _river(c, 90)


def river_upstream(c: Canvas) -> None:
    _river(c, 90 + c.degrees("theta"))
