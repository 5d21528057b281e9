"""A charged particle crossing a patchwork of electric and magnetic fields, in an order that has to be found."""

import cmath
import math
from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise, product
from random import Random
from typing import NamedTuple

import numpy as np

from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Given, Givens, tidy_values
from data_gen.ipg.modelling.integrating import until_outside
from data_gen.ipg.modelling.setup import Ask, Setup
from data_gen.ipg.modelling.working import Number, Work, require
from data_gen.ipg.rejection import Reason, Rejected

Cell = tuple[int, int]

# Columns, rows, and the fewest stretches in fields. With one row, the regions are endless strips.
_LEVELS = {1: ((2, 3), 1, 2), 2: ((3, 4), 1, 3), 3: ((3,), 2, 4), 4: ((3, 4), 3, 6), 5: ((4,), 3, 9)}
_STRIPS = {1: ((2, 3), 1, 2), 2: ((3,), 1, 3), 3: ((3, 4), 1, 4), 4: ((4,), 1, 5), 5: ((5,), 1, 7)}
"""For formulas, which would otherwise nest a radical at each corner."""
_WAYS = {1: "+x", -1: "-x", 1j: "+y", -1j: "-y"}
_SCALE, _FAR, _LONGEST, _TURNS = 0.6, 1000, 18, 20
NO_WORK, ALL_ALIKE, OTHER_SIGN, FIRST_ROW = (
    "the electric fields are left out",
    "all magnetic fields bend the path the same way",
    "the magnetic force points the other way",
    "the particle stays in the row of regions that it enters",
)


class Field(NamedTuple):
    kind: str
    way: complex
    """For B, 1 is out of the page."""
    size: Given | None


class Leg(NamedTuple):
    place: list[Number]
    velocity: list[Number]
    time: float


class Patchwork(Setup):
    topic = "electricity-and-magnetism"
    shortcuts = (NO_WORK, ALL_ALIKE, OTHER_SIGN, FIRST_ROW)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        columns, rows, self.least = (_STRIPS if givens.symbolic else _LEVELS)[level]
        self.symbolic, self.endless, self.sign = givens.symbolic, rows == 1, random.choice((1, -1))
        xs = [0, *accumulate(random.randint(3, 4) for _ in range(random.choice(columns)))]
        ys = [0, *accumulate(random.randint(3, 4) for _ in range(rows))]
        door = random.choice([y for y in range(1, ys[-1] - 1) if y not in ys])
        self.lines = xs, [-_FAR, _FAR] if self.endless else [y - door for y in ys]
        self.step = givens.draw("d", "m", (0.01, 0.02, 0.05, 0.1, 0.2))
        self.mass, self.charge = givens.draw("m", "mg", (1, 2, 3, 4, 5)), givens.draw("q", "µC", (10, 20, 30, 40, 60))
        ratio = self.charge.value / self.mass.value
        usual = ratio * self.step.value * (9 if self.endless else 4)
        self.speed = givens.draw("v", "m/s", tidy_values(0.7 * usual, 1.4 * usual))
        strong = self.speed.value**2 / (ratio * self.step.value)
        self.fields: dict[Cell, Field] = {}
        for cell in product(range(len(xs) - 1), range(rows)):
            kind = random.choice("BBBBBEEE0" if self.endless else "BBBBBBEEE")
            size = None
            if kind == "B":
                size = givens.draw("B_1 B_2" if level < 4 else "B", "T", (0.5, 0.6, 0.8, 1, 1.2, 1.5, 2), (1, 2))
            elif kind == "E":
                size = givens.draw("E", "V/m", tidy_values(strong / 20, strong / 5), (1, 2))
            self.fields[cell] = Field(kind, random.choice({"B": (1, -1), "E": list(_WAYS), "0": (0,)}[kind]), size)
        require(any(each.kind == "B" for each in self.fields.values()), "there is no magnetic field")
        self._lengthen_path(random, Work(givens.values))
        leaves = "when it leaves the area"
        self.asks = {
            "vy": Ask(f"the y-component of the particle's velocity {leaves}", "m/s", lead=level > 1, signed=True)
        }
        if self.endless:
            self.asks["y"] = Ask(f"the particle's y-coordinate {leaves}", "m", signed=True)
        else:
            self.asks["far"] = Ask(f"the particle's distance from the origin {leaves}", "m")
        if not givens.symbolic:
            self.asks["time"] = Ask("the time from the particle's entry until it leaves the area", "s")

    def structure(self) -> str:
        def key(flip: int) -> str:
            cells = []
            for (column, row), (kind, way, _) in self.fields.items():
                pull = self.sign * (way * flip if kind == "B" else complex(way.real, way.imag * flip))
                cells.append((column, flip * (row - self._cell(0, 0)[1]), kind, int(pull.real), int(pull.imag)))
            return str(sorted(cells))

        return min(key(1), key(-1))

    def _cell(self, x: float, y: float) -> Cell:
        return bisect(self.lines[0], x) - 1, bisect(self.lines[1], y) - 1

    def _lengthen_path(self, random: Random, work: Work) -> None:
        """Few patchworks hold a particle for long, so one of the last fields on its way is turned until they do."""
        for _ in range(_TURNS):
            cells = [cell for cell, *_ in islice(self._crossings(work), self.least)]
            if len(cells) == self.least:
                return
            kind, way, size = self.fields[cell := random.choice(cells[-3:])]
            self.fields[cell] = Field(kind, way * (-1 if kind == "B" else random.choice((1j, -1, -1j))), size)

    def _crossings(self, work: Work) -> Iterator[tuple[Cell, int, int, Leg]]:
        """Each cell on the way, the axis and the line by which the particle leaves it, and its state there."""
        leg, cell = Leg([0, 0], [work(self.speed), 0], 0), self._cell(0, 0)
        known = [work(self.speed)]  # Back at a border, the particle may have its earlier speed across it.
        for _ in range(_LONGEST):
            field = self.fields[cell[0], self._cell(0, 0)[1] if work.shortcut == FIRST_ROW else cell[1]]
            plain = Leg(list(map(work.value, leg.place)), list(map(work.value, leg.velocity)), 0)
            walls = list(product((0,) if self.endless else (0, 1), (1, -1)))
            trials = [(end.time, wall) for wall in walls if (end := self._reach(work.plain, plain, field, cell, *wall))]
            require(trials, "the particle never leaves")
            axis, side = min(trials)[1]
            if not (reached := self._reach(work, leg, field, cell, axis, side, known)):
                raise Rejected(Reason.BORDER, "the particle only touches a border")
            leg = reached
            known.append(leg.velocity[axis])
            yield cell, axis, self.lines[axis][cell[axis] + (side > 0)], leg
            if (cell := (cell[0] + side * (1 - axis), cell[1] + side * axis)) not in self.fields:
                return
        raise Rejected(Reason.CONDITION, "the particle stays too long")

    def solve(self, work: Work) -> dict[str, Number]:
        """Arcs and parabolas from border to border."""
        work.say("A magnetic field bends the path into an arc of radius mv/qB. An electric field accelerates at qE/m.")
        time, stretches = 0.0, 0
        for cell, axis, line, leg in self._crossings(work):
            time, stretches = time + leg.time, stretches + bool(self.fields[cell].size)
            path = {"B": "an arc", "E": "uniform acceleration", "0": "a straight line"}[self.fields[cell].kind]
            step = f"After # s of {path} it crosses {'xy'[axis]} = {self.step * line} at (#, #) m, with (#, #) m/s."
            work.say(step, leg.time, *leg.place, *leg.velocity)
            along = work.value(leg.place[1 - axis] / work(self.step))
            work.demand(min(abs(along - each) for each in self.lines[1 - axis]) > 0.12, "the particle grazes a corner")
        work.demand(stretches >= self.least, "the particle meets too few fields")
        return {"y": leg.place[1], "vy": leg.velocity[1], "time": time, "far": math.hypot(*map(work.value, leg.place))}

    def _reach(
        self, work: Work, leg: Leg, field: Field, cell: Cell, axis: int, side: int, known: Sequence[Number] = ()
    ) -> Leg | None:
        """Where the path would first cross this border of its cell outwards."""
        border = self.lines[axis][cell[axis] + (side > 0)] * work(self.step)
        gap, across, along = border - leg.place[axis], leg.velocity[axis], leg.velocity[1 - axis]
        pull = self.sign * work(self.charge) * work(field.size) / work(self.mass) if field.size else 0
        if field.kind == "B":
            sense = {ALL_ALIKE: 1, OTHER_SIGN: -field.way}.get(work.shortcut, field.way)
            # The force changes each component of the velocity in step with the other coordinate.
            turn = pull * sense * (1 if axis else -1)
            sideways = work.tidy(along + turn * gap)
            if work.value(square := across**2 + along**2 - sideways**2) <= 0:
                return None
            through = side * work.sqrt(square, known)
            shift = (across - through) / turn
            before, after = (complex(*map(work.value, pair)) for pair in ((across, along), (through, sideways)))
            time = cmath.phase(after / before) * math.copysign(1, work.value(turn)) % math.tau / abs(work.value(turn))
        else:
            way = 0 if work.shortcut == NO_WORK else field.way
            forwards, aside = (pull * int(part) for part in (way.real, way.imag)[:: -1 if axis else 1])
            if work.value(square := across**2 + 2 * forwards * gap) <= 0:
                return None
            through = side * work.sqrt(square, known) if forwards else across
            lasts = (through - across) / forwards if forwards else gap / across
            shift, sideways, time = along * lasts + aside * lasts**2 / 2, along + aside * lasts, work.value(lasts)
        if time < 1e-12 or side * work.value(through) < 0:
            return None
        order = -1 if axis else 1
        return Leg([border, leg.place[1 - axis] + shift][::order], [through, sideways][::order], time)

    def simulate(self) -> dict[str, float]:
        """Integrates the Lorentz force, in units of the grid and of the first speed."""
        unit = self.step.value / self.speed.value
        ratio, state, time = self.sign * self.charge.value / self.mass.value, np.array([0.0, 0, 1, 0]), 0.0
        while (cell := self._cell(*(state[:2] + 1e-8 * state[2:]))) in self.fields and time < 1e3:
            kind, way, size = self.fields[cell]
            strength = ratio * unit * way * (size.value if size else 0)
            electric, magnetic = (strength / self.speed.value, 0) if kind == "E" else (0, strength)

            def rates(
                _: float, now: np.ndarray, electric: complex = electric, magnetic: complex = magnetic
            ) -> list[float]:
                force = electric - 1j * magnetic * complex(now[2], now[3])
                return [now[2], now[3], force.real, force.imag]

            box = [self.lines[axis][cell[axis] : cell[axis] + 2] for axis in (0, 1)]
            state, lasted = until_outside(rates, state, box, longest=1e3, step=0.5)
            time += lasted
        x, y = state[:2] * self.step.value
        return {"y": y, "vy": state[3] * self.speed.value, "time": time * unit, "far": math.hypot(x, y)}

    def story(self, layout: str) -> str:
        regions = "strips, endless in the ±y directions" if self.endless else "rectangular regions"
        return (
            f"An area of the xy-plane is divided into {regions}. Each has a uniform, constant field, or none. "
            f"{layout} There is no field outside this area. "
            f"A particle of mass {self.mass} has a {'positive' if self.sign > 0 else 'negative'} "
            f"charge of magnitude {self.charge}. It enters at the origin with speed {self.speed} in the +x direction. "
            "Ignore gravity and radiation."
        )

    def caption(self) -> str:
        return (
            "The figure shows them to scale, with all borders on the grid. A dot marks a magnetic field out of the "
            "page, a cross one into the page, and an arrow an electric field."
        )

    def in_words(self) -> str:
        rows = ["The axes x, y and z are right-handed. The fields are:"]
        for cell, (kind, way, size) in self.fields.items():
            ends = ((self.step * x for x in self.lines[axis][cell[axis] : cell[axis] + 2]) for axis in (0, 1))
            spans = [
                f"{a} < {letter} < {b}" for letter, (a, b) in zip("x" if self.endless else "xy", ends, strict=False)
            ]
            what = {
                "B": f"a magnetic field of {size} in the {'+' if way == 1 else '-'}z direction",
                "E": f"an electric field of {size} in the {_WAYS.get(way)} direction",
            }.get(kind, "none")
            rows.append(f"- for {' and '.join(spans)}, {what}.")
        return "\n".join([*rows, ""])

    def draw(self, figure: Figure) -> None:
        xs, ys = self.lines[0], [-3, 4] if self.endless else self.lines[1]
        across = {_SCALE * x: (self.step * x).tick if x in xs else "" for x in range(-2, xs[-1] + 1)}
        up = {_SCALE * y: (self.step * y).tick if y in (0, *self.lines[1]) else "" for y in range(ys[0], ys[-1] + 1)}
        figure.axes(across, up, ("x", "y") if self.symbolic else ("x (m)", "y (m)"), gap=0.25)
        for x in xs:
            figure.line(_SCALE * complex(x, ys[0]), _SCALE * complex(x, ys[-1]))
        for y in () if self.endless else ys:
            figure.line(_SCALE * complex(0, y), _SCALE * complex(xs[-1], y))
        for (columns, rows), (kind, way, size) in zip(
            product(pairwise(xs), pairwise(ys)), self.fields.values(), strict=True
        ):
            centre = _SCALE * complex(sum(columns), sum(rows)) / 2
            for shift in (-0.45, 0.45):
                if kind == "B":
                    figure.field(centre + shift + 0.3j, int(way.real))
                elif kind == "E":
                    figure.arrow(centre + shift + 0.3j - 0.3 * way, centre + shift + 0.3j + 0.3 * way)
            figure.note(size.label if size else "no field", centre - 0.35j, [0])
        figure.disc(complex(-1.6 * _SCALE), 0.08, fill=0)
        figure.arrow(complex(-1.6 * _SCALE), 0j, width=3)


FAMILY = Patchwork
