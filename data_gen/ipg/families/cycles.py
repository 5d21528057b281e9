"""A cycle of an ideal gas, drawn as a polygon in axes that hide its work, with legs on which the heat changes sign."""

import cmath
from itertools import combinations, pairwise, product
from random import Random

import numpy as np

from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Givens
from data_gen.ipg.modelling.setup import Ask, Setup, listed, ring_key
from data_gen.ipg.modelling.working import HALF, Number, Work
from data_gen.ipg.rejection import Reason, Rejected

Corner = tuple[int, int]
State = tuple[Number, Number]
"""n R T, and the pressure or the volume."""

# Corners, legs that are not one of the plain processes, and legs on which the heat changes sign.
_LEVELS = {
    1: ((3, 4), (0,), 0),
    2: ((4,), (1,), 0),
    3: ((4, 5), (2, 3), 1),
    4: ((5, 6), (3, 4), 1),
    5: ((8,), (6, 7), 2),
}
_FOR_FORMULAS = {**_LEVELS, 3: ((4,), (2,), 0), 4: ((4,), (1, 2), 1), 5: ((5,), (2, 3), 1)}
_AXES = {
    "V": ("volume", "L", (1, 2, 5, 10)),
    "p": ("pressure", "kPa", (20, 50, 100, 200)),
    "T": ("temperature", "K", (100, 150)),
}
_LINES = 7
STRAIGHT, WHOLE, WARMING, HEAT_CAPACITY = (
    "the legs are straight in the p-V plane",
    "a leg only takes heat in, or only gives it off",
    "heat flows in wherever the temperature rises",
    "the internal energy is reckoned with the heat capacity at constant pressure",
)


class Cycle(Setup):
    topic = "thermodynamics"
    shortcuts = (STRAIGHT, WHOLE, WARMING, HEAT_CAPACITY)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        sizes, obliques, self.reversals = (_FOR_FORMULAS if givens.symbolic else _LEVELS)[level]
        self.axes = random.choice(("Tp", "TV"))
        self.corners = self._polygon(random, random.choice(sizes), random.choice(obliques))
        self.ticks = []
        for axis, letter in enumerate(self.axes):
            _, unit, steps = _AXES[letter]
            step = givens.state(f"{letter}_0", unit, random.choice(steps))
            ticks = {line: step * line for line in range(_LINES + 1)}
            if givens.symbolic and level + axis < 4:  # More symbols would make the formulas of long cycles too long.
                last = max(corner[axis] for corner in self.corners)
                ticks[last] = givens.state(f"{letter}_1", unit, ticks[last].value)
            self.ticks.append(ticks)
        self.freedom = random.choice((3, 5))
        self.f = givens.state("f", "", self.freedom) if givens.symbolic else None
        self.moles = givens.draw("n", "mol", (0.1, 0.2, 0.5, 1, 2, 3))
        self.constant = givens.state("R", "J/(mol K)", 8.314)
        self.asks = {
            "W": Ask(
                "the net work done by the gas in one cycle (negative if work is done on it)",
                "J",
                lead=level > 2,
                signed=True,
            ),
            "in": Ask("the total heat that the gas takes in during the parts of one cycle in which heat flows in", "J"),
            "out": Ask(
                "the total heat that the gas gives off during the parts of one cycle in which heat flows out", "J"
            ),
        }
        if not givens.symbolic:
            self.asks["efficiency"] = Ask("the efficiency of the cycle as a heat engine, as a fraction of one", "")

    def _kind(self, start: Corner, end: Corner) -> str:
        (x, y), (dx, dy) = start, (end[0] - start[0], end[1] - start[1])
        through_origin = x * dy == y * dx
        return "level" if not dy else "upright" if not dx else "ray" if through_origin else "oblique"

    def _polygon(self, random: Random, size: int, obliques: int) -> list[Corner]:
        """A walk on the grid that closes without crossing itself."""
        points = list(product(range(2, _LINES + 1), range(1, _LINES + 1)))
        for _ in range(40):
            wanted, walk = random.sample(range(size), size), [random.choice(points)]
            for leg in range(size - 1):
                steps = [
                    point
                    for point in points
                    if point not in walk
                    and (self._kind(walk[-1], point) == "oblique") == (wanted[leg] < obliques)
                    and (leg < size - 2 or (self._kind(point, walk[0]) == "oblique") == (wanted[-1] < obliques))
                ]
                walk.append(random.choice(steps or points))
            if obliques:
                middle = sum(complex(*point) for point in walk) / size
                walk.sort(key=lambda point: cmath.phase(complex(*point) - middle), reverse=random.random() < 0.6)
            kinds = [self._kind(*leg) for leg in pairwise([*walk, walk[0]])]
            if kinds.count("oblique") == obliques and _is_clear([complex(*point) for point in walk]):
                return walk
        raise Rejected(Reason.CONDITION, "no polygon was found")

    @property
    def _legs(self) -> list[tuple[Corner, Corner]]:
        return list(pairwise([*self.corners, self.corners[0]]))

    def structure(self) -> str:
        legs = [f"{self._kind(a, b)}{np.sign(b[0] - a[0]):+}{np.sign(b[1] - a[1]):+}" for a, b in self._legs]
        return f"{self.axes} {ring_key(legs)}"

    def solve(self, work: Work) -> dict[str, Number]:
        capacity = (work(self.f) if self.f else self.freedom) * HALF + int(work.shortcut == HEAT_CAPACITY)
        scale = work(self.moles) * work(self.constant)
        work.say(
            f"On each leg, integrate p dV with pV = nRT, and add the change of U = {self.freedom}nRT/2 for the heat."
        )
        found: dict[str, Number] = dict.fromkeys(("W", "in", "out"), 0)
        reversals = 0
        for number, leg in enumerate(self._legs, 1):
            start, end = ((scale * work(self.ticks[0][x]), work(self.ticks[1][y])) for x, y in leg)
            name, states = f"{number}→{number % len(self.corners) + 1}", [start, end]
            first, last = (self._heating(state, start, end, capacity) for state in states)
            rates = sorted(map(work.value, (first, last)))
            if min(-rates[0], rates[1]) > 1e-9 * (rates[1] - rates[0]) and work.shortcut not in (WHOLE, WARMING):
                share = first / (first - last)
                states.insert(1, tuple(work.tidy(a + (b - a) * share) for a, b in zip(start, end, strict=True)))
                work.say(f"On {name} the heat changes sign, at # of the way.", share)
                reversals += 0.15 < work.value(share) < 0.85
            for part, (one, other) in enumerate(pairwise(states)):
                done, warming = self._work(work, one, other), other[0] - one[0]
                heat = done + capacity * warming
                taken = work.value(warming if work.shortcut == WARMING else heat) > 0
                found["W"] += done
                found["in" if taken else "out"] += heat if taken else -heat
                where = name if len(states) == 2 else f"the {('first', 'second')[part]} part of {name}"
                flow = "takes in" if taken else "gives off"
                work.say(f"On {where} the gas does # J of work, and {flow} # J.", done, work.size(heat))
        work.demand(reversals >= self.reversals, "too few legs both take in and give off heat")
        if work.value(found["in"]) > work.value(found["W"]) > 0:
            found["efficiency"] = found["W"] / found["in"]
        return found

    def _heating(self, state: State, start: State, end: State, capacity: Number) -> Number:
        """Has the sign of dQ at `state` on the leg, and is linear along it."""
        (x, y), dx, dy = state, end[0] - start[0], end[1] - start[1]
        if self.axes == "TV":
            return capacity * y * dx + x * dy
        return (capacity + 1) * y * dx - x * dy

    def _work(self, work: Work, start: State, end: State) -> Number:
        if work.shortcut == STRAIGHT:
            (v0, p0), (v1, p1) = ((x / y, y) if self.axes == "Tp" else (y, x / y) for x, y in (start, end))
            return (p0 + p1) * (v1 - v0) / 2
        (e0, y0), (e1, y1) = start, end
        if work.value(y0) == work.value(y1):
            return e1 - e0 if self.axes == "Tp" else 0
        logarithmic = (e0 - y0 * (e1 - e0) / (y1 - y0)) * work.log(y1 / y0)
        return -logarithmic if self.axes == "Tp" else logarithmic + e1 - e0

    def simulate(self) -> dict[str, float]:
        """Moves the piston in small steps, and books each step's heat."""
        closed = [*self.corners, self.corners[0]]
        steps = np.linspace(0, len(self.corners), 2000 * len(self.corners) + 1)
        path = {
            letter: np.interp(steps, range(len(closed)), [self.ticks[axis][corner[axis]].value for corner in closed])
            for axis, letter in enumerate(self.axes)
        }
        path["V" if "p" in path else "p"] = self.moles.value * self.constant.value * path["T"] / path[self.axes[1]]
        done = (path["p"][1:] + path["p"][:-1]) / 2 * np.diff(path["V"])
        heats = done + np.diff(self.freedom / 2 * path["p"] * path["V"])
        taken = heats[heats > 0].sum()
        return {"W": done.sum(), "in": taken, "out": -heats[heats < 0].sum(), "efficiency": done.sum() / taken}

    def story(self, layout: str) -> str:
        order = "→".join(str(number) for number in (*range(1, len(self.corners) + 1), 1))
        return (
            f"A cylinder holds {'an amount ' * bool(self.f)}{self.moles} of an ideal gas, whose molar heat capacity "
            f"at constant volume is {'$fR/2$' if self.f else f'{self.freedom}R/2'}. The gas constant is "
            f"{self.constant.named('R')}. The gas is taken slowly round the cycle {order}. {layout}"
        )

    @property
    def _plot(self) -> str:
        return f"{_AXES[self.axes[1]][0]} against {_AXES[self.axes[0]][0]}"

    def caption(self) -> str:
        return f"The figure plots its {self._plot}. Each leg is straight in this plot, and each corner is on the grid."

    def in_words(self) -> str:
        states = (f"({self.ticks[0][x]}, {self.ticks[1][y]}) in state {n}" for n, (x, y) in enumerate(self.corners, 1))
        return (
            f"In a plot of {self._plot}, each leg is straight. The pair ({', '.join(self.axes)}) is {listed(states)}."
        )

    def draw(self, figure: Figure) -> None:
        xs, ys = (
            {step * line: tick.tick for line, tick in ticks.items()}
            for step, ticks in zip((0.95, 0.8), self.ticks, strict=True)
        )
        across, up = (letter if self.f else f"{letter} ({_AXES[letter][1]})" for letter in self.axes)
        figure.axes(xs, ys, (across, up))
        for number, leg in enumerate(self._legs, 1):
            start, end = (complex(0.95 * x, 0.8 * y) for x, y in leg)
            figure.line(start, end)
            figure.arrow(start, start + 0.58 * (end - start))
            figure.disc(start, 0.06, fill=0)
            figure.note(str(number), start, (1 + 1j, -1 + 1j, 1 - 1j, -1 - 1j, 1j, -1j, 1, -1))


def _is_clear(corners: list[complex]) -> bool:
    """No legs cross or run on in one line, and no corner is close to a leg that it does not belong to."""
    legs = list(pairwise([*corners, corners[0]]))
    if len(set(corners)) < len(corners):
        return False
    for (start, end), corner in product(legs, corners):
        seen = (corner - start) / (end - start)
        if corner not in (start, end) and abs(seen - min(1, max(0, seen.real))) * abs(end - start) < 0.7:
            return False
    if any(abs(((d - c) / (b - a)).imag) < 1e-9 for (a, b), (c, d) in pairwise([*legs, legs[0]])):
        return False

    def straddles(leg: tuple[complex, complex], other: tuple[complex, complex]) -> bool:
        one, two = (((point - leg[0]) / (leg[1] - leg[0])).imag for point in other)
        return one * two < -1e-9

    return not any(straddles(a, b) and straddles(b, a) for a, b in combinations(legs, 2))


FAMILY = Cycle
