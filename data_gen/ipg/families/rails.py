"""A cart of conducting rods that coasts through magnetic fields, on rails closed by resistors and diodes."""

from bisect import bisect
from itertools import accumulate, pairwise
from random import Random
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from data_gen.ipg.diagrams.canvas import LIGHT
from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Given, Givens, tidy_values
from data_gen.ipg.modelling.integrating import until_outside
from data_gen.ipg.modelling.setup import Ask, Setup, listed
from data_gen.ipg.modelling.working import Number, Work
from data_gen.ipg.rejection import Reason, Rejected

# Rods, zones, branches, and the fewest and the most stretches with a drag.
_LEVELS = {1: (1, 3, 3, 2, 2), 2: (1, 4, 3, 4, 5), 3: (2, 4, 2, 4, 6), 4: (2, 5, 3, 10, 14), 5: (3, 6, 3, 19, 30)}
_FOR_FORMULAS = {**_LEVELS, 4: (2, 5, 3, 8, 11), 5: (3, 5, 3, 12, 18)}
_SCALE, _GAUGE = 0.68, 2.9
ALL_CONDUCT, NONE_CONDUCT, OTHER_WAY, ONE_SIGN, APART = (
    "every diode conducts",
    "every diode blocks",
    "the induced current flows the other way",
    "all fields point the same way",
    "a rod outside the fields carries no current",
)


class Branch(NamedTuple):
    name: str
    resistance: Given
    diode: int
    """1 if it conducts from the upper rail to the lower, -1 if the other way, 0 without a diode."""


class Cart(Setup):
    topic = "electricity-and-magnetism"
    shortcuts = (ALL_CONDUCT, NONE_CONDUCT, OTHER_WAY, ONE_SIGN, APART)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        rods, zones, branches, *self.stretches = (_FOR_FORMULAS if givens.symbolic else _LEVELS)[level]
        self.symbolic = givens.symbolic
        self.rods = [1, *(1 + gap for gap in accumulate(random.randint(1, 2) for _ in range(rods - 1)))]
        self.edges = [0, *accumulate([self.rods[-1] + 1, *(random.randint(2, 3) for _ in range(zones - 1))])]
        senses = [0]
        while len(senses) < zones:
            senses.append(random.choice((1, 1, -1, -1, 0) if senses[-1] else (1, -1)))
        teslas = (0.2, 0.3, 0.4, 0.5, 0.6, 0.8)
        self.zones = [(s, givens.draw("B_1 B_2" if level < 3 else "B", "T", teslas) if s else None) for s in senses]
        diodes = [random.choice((1, -1)), *(random.choice((1, -1, 0, 0)) for _ in range(branches - 1))]
        random.shuffle(diodes)
        self.branches = [Branch(f"R{n}", givens.draw("R", "Ω", range(1, 7)), d) for n, d in enumerate(diodes, 1)]
        self.step, self.gauge = givens.draw("d", "m", (0.1, 0.2, 0.5, 1)), givens.draw("L", "m", (0.4, 0.5, 1, 2))
        self.own, self.speed = givens.draw("r", "Ω", (0.5, 1, 2, 3)), givens.draw("v", "m/s", (1, 2, 3, 4, 5))
        usual = 0.1 * self.gauge.value**2 * self.step.value * self.stretches[1] / self.speed.value
        self.mass = givens.draw("m", "kg", tidy_values(usual / 2, 4 * usual))
        self.mover = "cart" if rods > 1 else "rod"
        self.asks = {
            "bounce": Ask(f"the speed with which the {self.mover} first reaches the right buffer", "m/s", lead=True),
            "way": Ask(f"the total distance that the {self.mover} travels before it comes to rest", "m"),
        }
        for each in () if givens.symbolic else self.branches:
            self.asks[each.name] = Ask(f"the heat produced in {each.name} during the whole motion", "J")

    def structure(self) -> str:
        def key(way: int) -> str:
            return f"{[way * sense for sense, _ in self.zones]} {sorted(way * each.diode for each in self.branches)}"

        return f"{len(self.rods)} {min(key(1), key(-1))}"

    def solve(self, work: Work) -> dict[str, Number]:
        """The drag is proportional to the speed, so each stretch takes away a momentum in proportion to its length."""
        room = -self.rods[0], self.edges[-1] - self.rods[-1]
        marks = sorted({edge - rod for edge in self.edges for rod in self.rods if room[0] <= edge - rod <= room[1]})
        mass, step, speed = work(self.mass), work(self.step), work(self.speed)
        found, shift, way, dragged = dict.fromkeys(["way", *(each.name for each in self.branches)], 0), 0, 1, 0
        work.say("A rod in a field is a source of emf BLv, in parallel with the rest. The circuit takes a power b v².")
        work.say("So the drag is b v, and a stretch of length s takes b s / m from the speed.")
        for _ in range(4 * self.stretches[1] + 40 * bool(work.shortcut)):
            if shift == room[way > 0]:
                found.setdefault("bounce", speed)
                way = -way
                work.say(f"The {self.mover} bounces back.")
            goal = next(mark for mark in marks[::way] if way * (mark - shift) > 0)
            drag, shares = self._drag(work, (shift + goal) / 2, way)
            length = abs(goal - shift) * step
            stops = work.value(speed - drag * length / mass) < 0
            length, after = (mass * speed / drag, 0) if stops else (length, speed - drag * length / mass)
            found["way"] += length
            for name, share in shares.items():
                found[name] += share * length * (speed + after) / 2
            if drag:
                dragged += 1
                ending = "stops it after # m" if stops else "leaves # m/s"
                stretch = f"{self.step * (self.rods[0] + shift)} to {self.step * (self.rods[0] + goal)}"
                flows = f"with a current in {listed(shares)}" if shares else "with a current only in the rods"
                who = "the rod" if len(self.rods) == 1 else "the left rod"
                work.say(
                    f"As {who} goes from x = {stretch}, {flows}, b = # kg/s {ending}.", drag, length if stops else after
                )
            if stops:
                work.demand(self.stretches[0] <= dragged <= self.stretches[1], "the cart stops too soon or too late")
                return found
            shift, speed = goal, after
        raise Rejected(Reason.CONDITION, "the cart goes on too long")

    def _drag(self, work: Work, shift: float, way: int) -> tuple[Number, dict[str, Number]]:
        """The force for each unit of speed, and each conducting branch's power for each unit of its square."""
        zones = [self.zones[bisect(self.edges, rod + shift) - 1] for rod in self.rods]
        emfs = [
            -way * (1 if work.shortcut == ONE_SIGN else sense) * work(field) * work(self.gauge) if field else 0
            for sense, field in zones
            if field or work.shortcut != APART
        ]
        total, own = sum(emfs), work(self.own)
        sense = np.sign(round(work.value(total), 12)) * (-1 if work.shortcut == OTHER_WAY else 1)
        passes = {ALL_CONDUCT: (0, 1, -1), NONE_CONDUCT: (0,)}.get(work.shortcut, (0, sense))
        live = [each for each in self.branches if sense and each.diode in passes]
        voltage = total / (len(emfs) + sum(own / work(each.resistance) for each in live)) if sense else 0
        drag = sum(emf * (emf - voltage) for emf in emfs) / own
        if work.value(drag) < 1e-12:
            return 0, {}
        return work.tidy(drag), {each.name: voltage**2 / work(each.resistance) for each in live}

    def simulate(self) -> dict[str, float]:
        """Integrates in time, and at each instant finds the voltage at which no charge piles up on a rail."""
        step, gauge = self.step.value, self.gauge.value
        state = np.array([0, self.speed.value, 0, *(0.0 for _ in self.branches)])
        found: dict[str, float] = {}
        for _ in range(200):
            way = np.sign(state[1])
            zones = [bisect(self.edges, rod + state[0] / step + 1e-7 * way) - 1 for rod in self.rods]
            if not 0 <= min(zones) <= max(zones) < len(self.zones):
                found.setdefault("bounce", state[1])
                state[1] *= -1
                continue
            fields = [sense * field.value if field else 0 for sense, field in (self.zones[zone] for zone in zones)]

            def rates(_: float, now: np.ndarray, fields: list[float] = fields) -> list[float]:
                speed = float(now[1])

                def upwards(voltage: float) -> list[float]:
                    return [(-speed * field * gauge - voltage) / self.own.value for field in fields]

                def downwards(voltage: float) -> list[float]:
                    return [voltage / each.resistance.value * (each.diode * voltage >= 0) for each in self.branches]

                voltage = brentq(lambda trial: sum(upwards(trial)) - sum(downwards(trial)), -1e3, 1e3)
                force = sum(current * gauge * field for current, field in zip(upwards(voltage), fields, strict=True))
                return [speed, force / self.mass.value, abs(speed), *(voltage * each for each in downwards(voltage))]

            free = [
                step * pick(self.edges[z + n] - rod for z, rod in zip(zones, self.rods, strict=True))
                for n, pick in enumerate((max, min))
            ]
            state, _ = until_outside(rates, state, [free, sorted((way * 1e-5 * self.speed.value, way * 1e9))], 1e9)
            if abs(state[1]) < 2e-5 * self.speed.value:
                break
        return found | dict(zip(["way", *(each.name for each in self.branches)], state[2:], strict=True))

    def story(self, layout: str) -> str:
        cart = f"A rod of mass {self.mass} and resistance {self.own} lies across them"
        if len(self.rods) > 1:
            cart = (
                f"A cart of total mass {self.mass} stands on them. It is a rigid insulating frame with "
                f"{('two', 'three')[len(self.rods) - 2]} rods that lie across the rails, each of resistance {self.own}"
            )
        return (
            f"Two level, parallel rails without resistance are {self.gauge} apart, and pass through zones of uniform "
            f"vertical magnetic field. {cart}. {layout} Diodes are ideal. Ignore friction and self-inductance. "
            f"The {self.mover} is set moving in the +x direction at {self.speed}. If a "
            "rod reaches a buffer, the motion is reversed at once, at the same speed."
        )

    def caption(self) -> str:
        return (
            "The figure shows everything from above at the start, to scale along x. A dot marks a field towards the "
            "viewer, and a cross one away from the viewer. There is no field outside the shaded zones. "
            f"A rod is a thick line{', and the frame is dashed' * (len(self.rods) > 1)}. "
            "The two black blocks are insulating buffers, at the two ends of the scale."
        )

    def in_words(self) -> str:
        rows = [
            "Seen from above, x runs to the right along the rails, and rail P is on the +y side of rail Q; z is up."
        ]
        for (start, end), (sense, field) in zip(pairwise(self.edges), self.zones, strict=True):
            what = f"{field} {'upwards' if sense > 0 else 'downwards'}" if field else "zero"
            rows.append(f"From x = {self.step * start} to {self.step * end} the field is {what}.")
        for name, resistance, diode in self.branches:
            part = f", in series with a diode that conducts from {' to '.join('PQ'[::diode])}" if diode else ""
            rows.append(f"The rails are joined by a resistor {name} of {resistance}{part}.")
        starts = (
            f"{'rods start' if len(self.rods) > 1 else 'rod starts'} at x = {listed(self.step * x for x in self.rods)}"
        )
        return f"{' '.join(rows)} The {starts}. Insulating buffers stand at x = 0 and x = {self.step * self.edges[-1]}."

    def draw(self, figure: Figure) -> None:
        end, top = _SCALE * self.edges[-1], 1j * _GAUGE
        for (start, stop), (sense, field) in zip(pairwise(self.edges), self.zones, strict=True):
            left, right = _SCALE * start, _SCALE * stop
            if field:
                figure.shape(left - 0.3j, right - 0.3j, right + top + 0.3j, left + top + 0.3j, fill=LIGHT, width=1)
                figure.note(field.label, (left + right + top) / 2, [0])
                for height in (0.25, 0.75):
                    figure.field((left + right) / 2 + height * top, sense)
        for tick in range(self.edges[-1] + 1):
            figure.line(_SCALE * tick - 0.6j, _SCALE * tick - 0.72j, width=1)
            figure.text(_SCALE * tick - 0.75j, (self.step * tick).tick, -1j)
        figure.arrow(-0.6j, end + 0.5 - 0.6j, width=1)
        figure.text(end + 0.5 - 0.6j, "x" if self.symbolic else "x (m)", 1)
        places = [-2.2, end + 0.8, end + 3][: len(self.branches)]
        for rail in (0j, top):
            figure.line(places[0] + rail, places[-1] + rail)
        for x in (-0.12, end + 0.12):
            figure.block(x + top / 2 - 0.3j, size=0.24 + 0.6j, fill=0)
        for x, (name, resistance, diode) in zip(places, self.branches, strict=True):
            parts = [("Resistor", 1, f"{name}: {resistance.label}"), *[("Diode", diode, "")] * abs(diode)]
            figure.wire(x + top, complex(x), parts)
        for rod in self.rods:
            figure.line(_SCALE * rod - 0.5j, _SCALE * rod + top + 0.2j, width=5)
        for height in (0.15, 0.85) if len(self.rods) > 1 else ():
            figure.dashed(_SCALE * self.rods[0] + height * top, _SCALE * self.rods[-1] + height * top)
        figure.arrow(_SCALE * self.rods[0] + top + 0.5j, _SCALE * self.rods[0] + 0.9 + top + 0.5j)


FAMILY = Cart
