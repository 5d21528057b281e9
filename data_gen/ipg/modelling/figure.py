"""A family's figure: a canvas with squared paper, circuit symbols, and labels that find a free place."""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise

import numpy as np
from PIL import Image

from data_gen.ipg.diagrams.canvas import Canvas, Point, towards
from data_gen.ipg.rejection import Reason, Rejected

AROUND = tuple(towards(degrees) for degrees in (90, 270, 0, 180, 45, 135, 315, 225))
_GRID = 196


class Figure(Canvas):
    def __init__(self) -> None:
        super().__init__({}, {}, {})
        self._notes: list[tuple[str, list[tuple[Point, Point]]]] = []

    def note(self, text: str, at: Point | Sequence[Point], sides: Iterable[Point] = AROUND) -> None:
        """A label at the first of these places, and on the first side of it, that no line and no other label takes."""
        places = at if isinstance(at, Sequence) else [at]
        self._notes.append((text, [(place, side) for side in sides for place in places]))

    def grid(self, xs: Sequence[float], ys: Sequence[float]) -> None:
        """Faint lines, which a label may cross."""
        lines = [(complex(x, ys[0]), complex(x, ys[-1]), 0.005 + 0j) for x in xs]
        lines += [(complex(xs[0], y), complex(xs[-1], y), 0.005j) for y in ys]
        for start, end, half in lines:
            self.shape(start - half, end - half, end + half, start + half, fill=_GRID, width=0)

    def axes(self, xs: Mapping[float, str], ys: Mapping[float, str], titles: tuple[str, str], gap: float = 0) -> None:
        """Squared paper with a tick's text at each line. The scales stand `gap` outside it."""
        self.grid(list(xs), list(ys))
        corner = complex(min(xs) - gap, min(ys) - gap)
        right, top = complex(max(xs) + 0.5, corner.imag), complex(corner.real, max(ys) + 0.5)
        for end, title, side in ((right, titles[0], 1), (top, titles[1], 1j)):
            self.arrow(corner, end, width=1)
            self.text(end, title, side)
        ticks = [(complex(x, corner.imag), -1j, text) for x, text in xs.items()]
        for at, side, text in [*ticks, *((complex(corner.real, y), -1, text) for y, text in ys.items())]:
            self.line(at, at + 0.07 * side, width=1)
            self.text(at + 0.08 * side, text, side)

    def component(self, kind: str, centre: Point, way: Point) -> tuple[Point, Point]:
        """Draws the Schemdraw element of this name along `way`, and returns its two ends."""
        strokes, length = _symbol(kind)
        for points, filled in strokes:
            placed = [centre + (point - length / 2) * way * 0.7 for point in points]
            self.shape(*placed, fill=0) if filled else self.line(*placed)
        return centre - 0.35 * length * way, centre + 0.35 * length * way

    def wire(self, start: Point, end: Point, parts: Sequence[tuple[str, int, str]]) -> None:
        """With components on it, each as its kind, 1 or -1 for the way that it faces, and its label."""
        way, last = (end - start) / abs(end - start), start
        for number, (kind, sense, label) in enumerate(parts):
            centre = start + (end - start) * (0.5 + 0.36 * (number - (len(parts) - 1) / 2))
            near, far = self.component(kind, centre, way * sense)[::sense]
            self.line(last, near)
            last, side = far, (-1j if number else 1j) if way.real else 1
            if label:
                self.note(label, centre + 0.3 * side, [side])
        self.line(last, end)

    def field(self, at: Point, sense: int) -> None:
        """A field out of the page, or for -1 into it."""
        self.arc(at, 0.1, width=1)
        if sense > 0:
            self.disc(at, 0.02, fill=0)
        for stroke in (0.07 + 0.07j, 0.07 - 0.07j) if sense < 0 else ():
            self.line(at - stroke, at + stroke, width=1)

    def finished(self) -> Image.Image:
        strokes = [pair for points, _, width in self._shapes if width for pair in pairwise(points)]
        ink = np.concatenate([np.linspace(a, b, 2 + int(abs(b - a) / 0.06)) for a, b in strokes])
        for text, places in self._notes:
            half = self._half(text) + 0.03
            for place, side in places:
                self.text(place, text, side)
                apart = ink - self._texts[-1][0]
                if self.is_legible() and not ((abs(apart.real) < half.real) & (abs(apart.imag) < half.imag)).any():
                    break
                self._texts.pop()
            else:
                raise Rejected(Reason.FIGURE, f"the label {text} has no free place")
        if not self.is_legible():
            raise Rejected(Reason.FIGURE, "two labels overlap")
        return self.render()


@cache
def _symbol(kind: str) -> tuple[list[tuple[list[Point], bool]], float]:
    """The strokes of an element, each with whether it is filled, and the element's length."""
    from schemdraw import elements  # It loads Matplotlib, which a problem without a figure does not need.

    segments, strokes = getattr(elements, kind)().segments, []
    for segment in segments:
        if hasattr(segment, "radius"):
            circle = [complex(*segment.center) + segment.radius * towards(15 * step) for step in range(25)]
            strokes.append((circle, False))
            continue
        filled = hasattr(segment, "verts")
        points = [complex(*point) for point in (segment.verts if filled else segment.path)]
        runs = [list(run) for lifted, run in groupby(points, lambda point: math.isnan(point.real)) if not lifted]
        strokes += [(run, filled) for run in runs if len(run) > 1]
    return strokes, segments[0].path[-1][0]
