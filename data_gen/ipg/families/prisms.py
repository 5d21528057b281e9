"""A ray through cemented prisms of different glasses, with silvered faces and total internal reflection."""

import math
from contextlib import suppress
from itertools import combinations, pairwise
from random import Random

import networkx as nx
import numpy as np

from data_gen.ipg.diagrams.canvas import towards
from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Givens
from data_gen.ipg.modelling.setup import Ask, Setup, graph_key, listed, ring_key
from data_gen.ipg.modelling.working import Number, Work, require
from data_gen.ipg.rejection import Reason, Rejected

Polygon = list[complex]
"""Convex and anticlockwise."""
Edge = tuple[complex, complex]

# Prisms, the fewest and the most faces that the ray meets after it enters, and the fewest total reflections.
_LEVELS = {1: (1, 2, 2, 1), 2: (2, 3, 4, 1), 3: (3, 5, 6, 1), 4: (4, 7, 9, 2), 5: (5, 10, 14, 3)}
_FOR_FORMULAS = {**_LEVELS, 3: (3, 4, 5, 1), 4: (4, 6, 8, 1), 5: (4, 8, 12, 2)}
_INDICES = (1.3, 1.35, 1.4, 1.45, 1.5, 1.6, 1.7, 1.8, 1.9, 2.0)
_NORMALS = (1, 1j, 1 + 1j, 1 - 1j)
_SCALE, _LAYER, _AIMS = 0.7, 1e-5, 25
ONE_GLASS, LEAVES, UNBENT, FROM_FACE = (
    "the ray is not bent between two glasses",
    "the ray is never totally reflected",
    "the ray is not bent where it enters",
    "the angle of incidence is measured from the face",
)


class Prisms(Setup):
    topic = "optics"
    shortcuts = (ONE_GLASS, LEAVES, UNBENT, FROM_FACE)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        count, *self.demands = (_FOR_FORMULAS if givens.symbolic else _LEVELS)[level]
        self.size = width, height = random.randint(6, 8) + level // 2, random.randint(5, 7) + level // 2
        self.outline = [0j, complex(width), complex(width, height), 1j * height]
        for _ in range(random.randint(1, 2)):
            self.outline = max(_cut(random, self.outline, _NORMALS[2:]), key=_area)
        self.pieces = [self.outline]
        while len(self.pieces) < count:
            self.pieces.sort(key=_area)
            self.pieces += _cut(random, self.pieces.pop(), _NORMALS)
        self.faces = [[(edge[0], _normal(edge)) for edge in _edges(piece)] for piece in self.pieces]
        self.corners = {corner for piece in self.pieces for corner in piece}
        doors = [1j * y for y in range(height) if 1j * y not in self.corners and self._piece(1j * y + 0.01) is not None]
        require(doors, "the ray has no face to enter by")
        faces = [edge for edge in _edges(self.outline) if _distance(doors[0], edge)]
        self.mirrors = random.sample(faces, random.choice((0, 0, 1, 1) if level < 3 else (0, 1, 2, 2)))
        values, self.symbolic = random.sample(_INDICES, count), givens.symbolic
        self.indices = [givens.draw("n_1 n_2 n_3 n_4 n_5" if count > 1 else "n", "", [value]) for value in values]
        for _ in range(_AIMS):  # Few rays take a long way, and aiming again costs less than new glass.
            self.door, self.tilt = random.choice(doors), random.choice((1, -1))
            self.angle = givens.state("theta", "°", random.randrange(15, 65, 5))
            with suppress(Rejected):
                found = self.solve(Work(givens.values))
                if not self.symbolic or self._indices_in(found, givens.values) > (level > 2):
                    break
        else:
            raise Rejected(Reason.CONDITION, "no ray takes a long enough way")
        leaving = "the angle between the ray that finally leaves the glass and the normal of the face where it leaves"
        self.asks = {"sine": Ask(f"the sine of {leaving}", "")}
        if not givens.symbolic:
            self.asks = {
                "angle": Ask(leaving, "°", lead=level > 2),
                "path": Ask("the total length of the ray's path inside the glass", "cm"),
            }

    def _indices_in(self, found: dict[str, Number], values: dict[str, float]) -> int:
        """How many indices the exit angle depends on. A formula with only one can be guessed."""
        moved = (self.solve(Work(values | {each.symbol: each.value + 1e-4})) for each in self.indices)
        return sum(not math.isclose(each.get("sine", 0), found.get("sine", 0)) for each in moved)

    def _piece(self, point: complex) -> int | None:
        inside = (all(_dot(point - start, normal) < 0 for start, normal in faces) for faces in self.faces)
        return next((number for number, each in enumerate(inside) if each), None)

    def _is_silvered(self, point: complex) -> bool:
        return any(_distance(point, edge) < 1e-3 for edge in self.mirrors)

    def structure(self) -> str:
        graph = nx.Graph()
        for number, piece in enumerate(self.pieces):
            ring = []
            for edge, following in pairwise([*_edges(piece), _edges(piece)[0]]):
                face = "door" if not _distance(self.door, edge) else str(self._is_silvered(sum(edge) / 2))
                ring += [face, f"{np.angle(_normal(following) / _normal(edge), deg=True):.0f}"]
            graph.add_node(number, kind=min(ring_key(ring), ring_key(ring[::-1])))
        for (one, a), (other, b) in combinations(enumerate(self.pieces), 2):
            if len({z for z in (*a, *b) if all(min(_distance(z, e) for e in _edges(p)) < 1e-9 for p in (a, b))}) > 1:
                graph.add_edge(one, other)
        return graph_key(graph)

    def solve(self, work: Work) -> dict[str, Number]:
        """Follows the direction times the index, of which a face keeps the part along it."""
        sin, cos = (work.sin(self.angle), work.cos(self.angle))[:: -1 if work.shortcut == FROM_FACE else 1]
        point, piece, path, reflections = self.door, self._piece(self.door + 0.01), 0.0, 0
        assert piece is not None
        tilt = work.value(work(self.angle))
        first = index = work(self.indices[piece])
        k = [index * cos, index * self.tilt * sin]
        if work.shortcut != UNBENT:
            k = [work.sqrt(index**2 - sin**2), self.tilt * sin]
        work.say(
            "By Snell's law the ray enters at #° to the normal.", abs(np.angle(complex(*map(work.value, k)), True))
        )
        known = [cos, sin]  # Where the ray regains an earlier direction, its formula needs no new radical.
        for hits in range(1, self.demands[1] + 1 + 20 * bool(work.shortcut)):
            way = complex(*map(work.value, k))
            way /= abs(way)
            ahead = [(start, normal) for start, normal in self.faces[piece] if _dot(way, normal) > 1e-9]
            far, normal = min(((_dot(z - point, n) / _dot(way, n), n) for z, n in ahead), key=lambda hit: hit[0])
            point, path = point + far * way, path + far
            work.demand(all(abs(point - z) > 0.15 for z in self.corners), "the ray grazes a corner")
            beyond = self._piece(point + 1e-6 * normal)
            other = 1 if beyond is None else first if work.shortcut == ONE_GLASS else work(self.indices[beyond])
            nx_, ny = round(normal.real), round(normal.imag)
            square, across = nx_**2 + ny**2, k[0] * nx_ + k[1] * ny
            left = across**2 + square * (other**2 - index**2)
            known += [*k, k[0] + k[1], k[0] - k[1]]
            at = "At (#, #) it meets a face at #° to the normal, and"
            numbers = point.real, point.imag, math.degrees(math.acos(min(1, _dot(way, normal) / abs(normal))))
            silvered, total = self._is_silvered(point), work.value(left) <= 0
            if silvered or total:
                if total and not silvered and beyond is None and work.shortcut == LEAVES:
                    return {"path": path}
                work.say(f"{at} is {'reflected by the silver' if silvered else 'totally reflected'}.", *numbers)
                reflections, change = reflections + (not silvered), -2 * across
            elif beyond is None:
                work.say(f"{at} leaves the glass.", *numbers)
                work.demand(hits >= self.demands[0] and reflections >= self.demands[2], "the ray's way is too plain")
                sine = work.size(k[0] * ny - k[1] * nx_) * work.sqrt(square) / square
                degrees = math.degrees(math.asin(min(1, work.value(sine))))
                if not work.shortcut and any(math.isclose(degrees, each) for each in (tilt, 90 - tilt)):
                    return {"path": path}  # The angle could be guessed.
                return {"sine": sine, "angle": degrees, "path": path}
            else:
                work.say(f"{at} passes into the glass of index {self.indices[beyond]}.", *numbers)
                piece, index, change = beyond, other, work.sqrt(left, known) - across
            k = [work.tidy(k[0] + change * nx_ / square), work.tidy(k[1] + change * ny / square)]
        raise Rejected(Reason.CONDITION, "the ray stays in the glass too long")

    def simulate(self) -> dict[str, float]:
        """Moves a particle in the potential -n²/2, blurred over a thin layer at each face, by no law of optics."""
        starts, ends = np.array([edge for piece in self.pieces for edge in _edges(piece)]).T
        momentum, path, inside = towards(self.tilt * self.angle.value), 0.0, False
        point = self.door - 0.05 * momentum
        for _ in range(20_000):
            feet = starts + (ends - starts) * ((point - starts) / (ends - starts)).real.clip(0, 1)
            foot = complex(feet[abs(feet - point).argmin()])
            if (gap := abs(point - foot)) > 1.5 * _LAYER:
                point += (gap - _LAYER) * momentum / abs(momentum)
                path += (gap - _LAYER) * inside
                continue
            normal, sides = (point - foot) / gap, [self._piece(point), self._piece(2 * foot - point)]
            here, there = (1 if side is None else self.indices[side].value ** 2 for side in sides)
            rise, step = here - (-5 if self._is_silvered(foot) else there), _LAYER / 80
            while abs(height := _dot(point - foot, normal) / _LAYER) < 1.6:
                if abs(height) < 1:
                    momentum += normal * rise * math.cos(height * math.pi / 2) ** 2 / (2 * _LAYER) * step
                point += momentum * step
            if not (inside := self._piece(point) is not None):
                sine = abs((momentum / normal).imag / abs(momentum))
                return {"sine": sine, "angle": math.degrees(math.asin(sine)), "path": path}
        return {}

    def story(self, layout: str) -> str:
        what = "A glass prism stands" if len(self.pieces) == 1 else "Glass prisms, joined without gaps, stand"
        return (
            f"{what} in air, whose refractive index is 1. {layout} The ray stays in the plane of the cross-section. "
            "Ignore the weak reflected ray wherever light can pass through a face."
        )

    def caption(self) -> str:
        silver = " A thick black face is silvered." * bool(self.mirrors)
        return (
            "The figure shows the cross-section to scale, with the refractive indices, and a ray of light about to "
            f"enter. All corners, and the point of entry, are on the grid.{silver}"
        )

    def in_words(self) -> str:
        def points(polygon: Polygon) -> str:
            return listed(f"({z.real:g}, {z.imag:g})" for z in polygon)

        rows = [
            f"The glass of index {n} has the corners {points(p)}."
            for p, n in zip(self.pieces, self.indices, strict=True)
        ]
        rows += [f"The outer face between {points(list(edge))} is silvered." for edge in self.mirrors]
        return (
            f"Coordinates in the cross-section are in cm, with x to the right and y upwards. {' '.join(rows)} A ray of "
            f"light arrives at {points([self.door])} from the left, heading {self.angle} "
            f"{'above' if self.tilt > 0 else 'below'} the x direction."
        )

    def draw(self, figure: Figure) -> None:
        for piece, index in zip(self.pieces, self.indices, strict=True):
            figure.shape(*(_SCALE * z for z in piece), fill=round(305 - 45 * index.value), width=0)
        xs, ys = (
            {_SCALE * n: str(n) for n in range(low, high + 1)} for low, high in zip((-3, 0), self.size, strict=True)
        )
        figure.axes(xs, ys, ("x (cm)", "y (cm)"), gap=0.3)
        for piece, index in zip(self.pieces, self.indices, strict=True):
            figure.line(*(_SCALE * z for z in (*piece, piece[0])))
            figure.note(f"{'n = ' * (not self.symbolic)}{index.label}", _SCALE * sum(piece) / len(piece), [0, 1j, -1j])
        for start, end in self.mirrors:
            figure.line(_SCALE * start, _SCALE * end, width=7)
        door, degrees = _SCALE * self.door, self.tilt * self.angle.value
        source = door - min(1.9, 1.2 / abs(towards(degrees).imag)) * towards(degrees)
        figure.line(source, door)
        figure.arrow(source, (source + door) / 2)
        figure.dashed(door - 2, door)
        figure.arc(door, 0.75, 180, 180 + degrees, width=1)
        figure.note(self.angle.label, [door - 1.2, door - 1.55], [-1j * self.tilt, 1j * self.tilt])


def _edges(polygon: Polygon) -> list[Edge]:
    return list(pairwise([*polygon, polygon[0]]))


def _dot(one: complex, other: complex) -> float:
    return one.real * other.real + one.imag * other.imag


def _normal(edge: Edge) -> complex:
    """Outwards, with parts of 0, 1 or -1."""
    along = edge[1] - edge[0]
    return along * -1j / max(abs(along.real), abs(along.imag))


def _distance(point: complex, edge: Edge) -> float:
    seen = (point - edge[0]) / (edge[1] - edge[0])
    return round(abs(seen - min(1, max(0, seen.real))) * abs(edge[1] - edge[0]), 12)


def _area(polygon: Polygon) -> float:
    return sum((a.conjugate() * b).imag for a, b in _edges(polygon)) / 2


def _cut(random: Random, polygon: Polygon, normals: tuple[complex, ...]) -> list[Polygon]:
    """The two parts on either side of a random line, with all corners on the grid and neither part a sliver."""
    for _ in range(40):
        normal = random.choice(normals)
        reach = [round(_dot(corner, normal)) for corner in polygon]
        level, outline = random.randint(min(reach), max(reach)), []
        for a, b in _edges(polygon):
            here, there = _dot(a, normal) - level, _dot(b, normal) - level
            outline += [a, (a * there - b * here) / (there - here) + 0] if here * there < 0 else [a]
        parts = [[z for z in outline if side * (_dot(z, normal) - level) >= 0] for side in (1, -1)]
        if all(z.real.is_integer() and z.imag.is_integer() for z in outline) and all(
            _area(part) > 0.35 * sum(abs(b - a) for a, b in _edges(part)) + 1e-9 and _area(part) > 4 for part in parts
        ):
            return [[complex(int(z.real), int(z.imag)) for z in part] for part in parts]
    raise Rejected(Reason.CONDITION, "the glass is too small to cut")


FAMILY = Prisms
