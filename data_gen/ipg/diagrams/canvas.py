"""A sheet for line drawings, with y upwards. It writes only the values that are given, and notes which.

A sketch takes its angles and proportions from the story, through `size`, so that it cannot contradict the numbers.
"""

import cmath
import importlib.util
import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations, pairwise
from pathlib import Path
from random import Random

from PIL import Image, ImageDraw, ImageFont

Point = complex
_UNIT, _FONT, _MARGIN, _OVERSAMPLE = 56, 16, 14, 2
LIGHT, SHADED, WHITE = 232, 200, 255
_ASKEW = (0.04, 0.07)


def towards(degrees: float) -> Point:
    return cmath.rect(1, math.radians(degrees))


@cache
def _font() -> ImageFont.FreeTypeFont:
    # Matplotlib ships the font, so a picture does not depend on what a machine has installed.
    package = importlib.util.find_spec("matplotlib")
    assert package and package.origin
    path = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf"
    return ImageFont.truetype(path, _FONT * _OVERSAMPLE, layout_engine=ImageFont.Layout.BASIC)


class Canvas:
    def __init__(self, givens: Mapping[str, str], values: Mapping[str, float], unknown: Mapping[str, str]) -> None:
        self.marks = {**givens, **unknown}
        """What is written beside each quantity, if the sketch has a place for it."""
        self.values = values
        """In SI units, for as much of the story as is told."""
        self.shows_answer = False
        """Whether the size of the unknown can be estimated by eye."""
        self._givens, self._unknown = givens, unknown
        self.labels: dict[str, str] = {}
        self._shapes: list[tuple[Sequence[Point], int | None, int]] = []
        self._texts: list[tuple[Point, str]] = []

    def size(self, name: str) -> float:
        """The value to draw. The unknown's is a little off: too little to mislead, too much to pass as the answer."""
        value = self.values[name]
        if name not in self._unknown:
            return value
        self.shows_answer, random = True, Random(f"{value:.6g}")
        return value * (1 + random.choice((-1, 1)) * random.uniform(*_ASKEW))

    def ratio(self, name: str, other: str) -> float:
        return self.size(name) / self.size(other)

    def degrees(self, name: str) -> float:
        return math.degrees(self.size(name))

    def line(self, *points: Point, width: int = 2) -> None:
        self._shapes.append((points, None, width))

    def shape(self, *points: Point, fill: int = LIGHT, width: int = 2) -> None:
        self._shapes.append(((*points, points[0]), fill, width))

    def dashed(self, *points: Point) -> None:
        """Along a curve given by many points, or a straight line given by two."""
        if len(points) == 2:
            count = 2 * max(1, round(abs(points[1] - points[0]) / 0.22)) + 1
            points = tuple(points[0] + (points[1] - points[0]) * step / count for step in range(count + 1))
        for start in range(0, len(points) - 1, 2):
            self.line(points[start], points[start + 1], width=1)

    def arc(self, centre: Point, radius: float, start: float = 0, end: float = 360, width: int = 2) -> None:
        self.line(*(centre + radius * towards(start + (end - start) * step / 48) for step in range(49)), width=width)

    def disc(self, centre: Point, radius: float, fill: int = SHADED) -> None:
        self.shape(*(centre + radius * towards(7.5 * step) for step in range(48)), fill=fill)

    def block(self, foot: Point, slope: float = 0, size: Point = 0.7 + 0.5j, fill: int = SHADED) -> None:
        """`foot` is the middle of its base."""
        half, tall = size.real / 2, size.imag * 1j
        self.shape(*(foot + corner * towards(slope) for corner in (-half, half, half + tall, tall - half)), fill=fill)

    def ground(self, start: Point, end: Point) -> None:
        """A fixed surface, hatched on its right as one goes from `start` to `end`."""
        self.line(start, end)
        count = max(1, round(abs(end - start) / 0.2))
        stroke = (end - start) / abs(end - start) * (-0.1 - 0.13j)
        for step in range(1, count + 1):
            point = start + (end - start) * step / count
            self.line(point, point + stroke, width=1)

    def spring(self, start: Point, end: Point) -> None:
        side = (end - start) / abs(end - start) * 0.13j
        coils = (start + (end - start) * (0.1 + 0.8 * (step + 0.5) / 10) + side * (-1) ** step for step in range(10))
        self.line(start, start + (end - start) * 0.1, *coils, start + (end - start) * 0.9, end)

    def arrow(self, start: Point, end: Point, width: int = 2) -> None:
        back = (start - end) / abs(start - end) * 0.16
        self.line(start, end + back / 2, width=width)
        self.shape(end, end + back * (1 + 0.35j), end + back * (1 - 0.35j), fill=0, width=1)

    def text(self, at: Point, text: str, side: Point = 0) -> None:
        """Centred on `at`, or clear of it towards `side`."""
        half = self._half(text) + 0.08 + 0.04j
        shift = complex(
            *(size * max(-1, min(1, 2 * way)) for size, way in ((half.real, side.real), (half.imag, side.imag)))
        )
        self._texts.append((at + shift, text))

    def label(self, name: str, at: Point, side: Point = 0, prefix: str = "") -> None:
        if name in self._givens:
            self.labels[name] = self._givens[name]
        if name in self.marks:
            self.text(at, prefix + self.marks[name], side)

    def vector(self, name: str, start: Point, end: Point, side: Point = 0) -> None:
        self.arrow(start, end)
        self.label(name, (start + end) / 2 if side else end, side or (end - start) / abs(end - start))

    def span(self, name: str, start: Point, end: Point, side: Point, prefix: str = "") -> None:
        """A dimension line, if its length is given or asked for. Its label is beside it, or behind its start."""
        if name in self.marks:
            middle, tick = (start + end) / 2, (end - start) / abs(end - start) * 0.1j
            for point in (start, end):
                self.arrow(middle, point, width=1)
                self.line(point - tick, point + tick, width=1)
            behind = cmath.isclose(side, (start - end) / abs(start - end))
            self.label(name, (start if behind else middle) + 0.06 * side, side, prefix)

    def angle(self, name: str, corner: Point, start: float, end: float, radius: float = 1.0) -> None:
        if name in self.marks:
            half, way = self._half(self.marks[name]), towards((start + end) / 2)
            across = abs(half.real * way.imag) + abs(half.imag * way.real)
            radius = max(radius, across / math.tan(math.radians(end - start) / 2) - 0.15)
            self.arc(corner, radius, start, end, width=1)
            self.label(name, corner + (radius + 0.45) * way)

    def is_legible(self) -> bool:
        """No text lies on another."""
        boxes = [(at, self._half(text)) for at, text in self._texts]
        return not any(
            abs((a - b).real) < (one + other).real and abs((a - b).imag) < 0.8 * (one + other).imag
            for (a, one), (b, other) in combinations(boxes, 2)
        )

    def is_clear(self) -> bool:
        """No line strikes through a text."""
        strokes = [pair for points, _, width in self._shapes if width for pair in pairwise(points)]
        boxes = [(at, self._half(text)) for at, text in self._texts]
        return not any(_crosses(a - at, b - at, half - 0.06j) for at, half in boxes for a, b in strokes)

    def render(self) -> Image.Image:
        points = [point for shape, _, _ in self._shapes for point in shape]
        points += [at + sign * self._half(text) for at, text in self._texts for sign in (-1, 1)]
        xs, ys = [point.real for point in points], [point.imag for point in points]
        left, top = min(xs) - _MARGIN / _UNIT, max(ys) + _MARGIN / _UNIT

        def pixel(point: Point) -> tuple[int, int]:
            # The offset keeps a level line off the halves, where rounding would tilt it.
            shifted = (point - complex(left, top)).conjugate() * _UNIT * _OVERSAMPLE + 0.01 + 0.01j
            return round(shifted.real), round(shifted.imag)

        image = Image.new("L", pixel(complex(max(xs), min(ys)) + (1 - 1j) * _MARGIN / _UNIT), WHITE)
        pen = ImageDraw.Draw(image)
        for shape, fill, width in self._shapes:
            if fill is not None:
                pen.polygon(list(map(pixel, shape)), fill=fill)
            if width:
                # Pillow shifts an even width by the line's direction, which would put a kink between two halves.
                path = sorted(map(pixel, shape)) if len(shape) == 2 else list(map(pixel, shape))
                pen.line(path, fill=0, width=width * _OVERSAMPLE, joint="curve")
        for at, text in self._texts:
            pen.text(pixel(at), text, fill=0, font=_font(), anchor="mm")
        return image.reduce(_OVERSAMPLE)

    def _half(self, text: str) -> Point:
        return complex(_font().getlength(text) / _OVERSAMPLE, _FONT * 1.2) / _UNIT / 2


def _crosses(a: Point, b: Point, half: Point) -> bool:
    """Whether the segment meets the box around the origin: neither an axis nor the segment's own line parts them."""
    if min(a.real, b.real) > half.real or max(a.real, b.real) < -half.real:
        return False
    if min(a.imag, b.imag) > half.imag or max(a.imag, b.imag) < -half.imag:
        return False
    way = b - a
    return abs((a.conjugate() * way).imag) <= abs(way.imag) * half.real + abs(way.real) * half.imag
