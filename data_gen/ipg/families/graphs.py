"""A platform moves as a graph shows. A crate on it, perhaps on a plank, slips, catches up and slips again."""

import math
from itertools import accumulate, pairwise, product
from random import Random

import numpy as np

from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Givens
from data_gen.ipg.modelling.lagrange import FRICTION
from data_gen.ipg.modelling.setup import Ask, Setup, listed
from data_gen.ipg.modelling.working import Number, Work, require
from data_gen.ipg.rejection import Reason, Rejected

# Stretches of the graph, bodies in the pile, and the fewest times that a slip comes to its end.
_LEVELS = {1: ((2, 3), 1, 1), 2: ((4,), 1, 2), 3: ((6,), 1, 3), 4: ((6,), 2, 6), 5: ((11,), 2, 11)}
_FOR_FORMULAS = {1: ((2,), 1, 1), 2: ((3,), 1, 1), 3: ((4,), 1, 2), 4: ((3,), 2, 2), 5: ((4,), 2, 3)}
_REACH, _ACROSS, _UP, _FINEST = 5, 0.72, 0.55, 1e-5
AFRESH, NEVER_STICKS, ONE_BODY, GRIPS = (
    "each stretch of the graph starts without slipping",
    "a slip goes on until its stretch of the graph ends",
    "the crate does not slip on the plank",
    "the plank does not slip on the platform",
)


class Platform(Setup):
    topic = "friction"
    shortcuts = (AFRESH, NEVER_STICKS, ONE_BODY, GRIPS)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        counts, bodies, self.least = (_FOR_FORMULAS if givens.symbolic else _LEVELS)[level]
        self.symbolic, self.stepped = givens.symbolic, random.random() < 0.4
        """A stepped graph is of the acceleration, and any other of the velocity."""
        self.times = [0, *accumulate(random.choice((1, 1, 2, 2, 3)) for _ in range(random.choice(counts)))]
        self.heights = [0] * (not self.stepped) + [random.randint(-_REACH, _REACH) for _ in self.times[1:]]
        self.tick = givens.draw("t_0", "s", (0.5, 1, 2))
        self.unit = (
            givens.draw("a_0", "m/s^2", (1, 2))
            if self.stepped
            else givens.draw("v_0", "m/s", [self.tick.value * n for n in (1, 2)])
        )
        self.names = ["crate"] if bodies == 1 else ["plank", "crate"]
        self.masses = [givens.draw("m", "kg", (1, 2, 3, 5, 10, 20, 30)) for _ in self.names]
        mus = (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5)
        self.mus = [givens.draw("mu", "", mus, (2, 3)) for _ in self.names][::-1]
        self.g = givens.state("g", "m/s^2", 9.8)
        slopes = self._slopes(Work(givens.values))
        require(all(abs(a - b) > 1e-9 for a, b in pairwise(slopes)), "two stretches are one")
        end = f"t = {self.tick * self.times[-1]}"
        self.asks = {
            "speed": Ask(f"the crate's velocity along x relative to the ground at {end}", "m/s", lead=True),
            "shift": Ask(
                f"the crate's displacement along x relative to the platform between t = 0 and {end}", "m", signed=True
            ),
            "heat": Ask(f"the total heat produced by friction from t = 0 to {end}", "J"),
        }

    def _slopes(self, work: Work) -> list[Number]:
        if self.stepped:
            return [height * work(self.unit) for height in self.heights]
        rises = zip(pairwise(self.heights), pairwise(self.times), strict=True)
        return [(b - a) * work(self.unit) / ((end - start) * work(self.tick)) for (a, b), (start, end) in rises]

    def structure(self) -> str:
        steps = [b - a for a, b in pairwise(self.heights)]
        shape = min([int(np.sign(way * each)) for each in (*self.heights, *steps)] for way in (1, -1))
        return f"{self.stepped} {self.names} {shape}"

    def solve(self, work: Work) -> dict[str, Number]:
        """From event to event. Each body's velocity is taken relative to what it lies on."""
        slips, found, ended, now = [0] * len(self.names), dict.fromkeys(self.asks, 0), 0, 0.0
        slopes = self._slopes(work)
        work.say(f"The platform accelerates at {listed('#' * len(slopes))} m/s^2 in turn.", *slopes)
        work.say(
            "A slipping contact has full friction, until the speeds match. It then holds if that friction is enough."
        )
        for slope, (start, end) in zip(slopes, pairwise(self.times), strict=True):
            left = (end - start) * work(self.tick)
            found["speed"] += slope * left
            slips = [0] * len(slips) if work.shortcut == AFRESH else slips
            while left:
                signs, gains, frictions = self._regime(work, slope, list(map(work.value, slips)))
                stops = {n: -slip / gains[n] for n, slip in enumerate(slips) if work.value(slip * gains[n]) < 0}
                first = min(stops, key=lambda n: work.value(stops[n]), default=0)
                caught = stops and work.value(stops[first] - left) < 0 and work.shortcut != NEVER_STICKS
                lasts = work.tidy(stops[first]) if caught else left
                for n, (slip, gain, friction) in enumerate(zip(slips, gains, frictions, strict=True)):
                    moved = slip * lasts + gain * lasts**2 / 2
                    found["shift"] += moved
                    found["heat"] -= friction * moved
                    slips[n] = 0 if caught and n == first else work.tidy(slip + gain * lasts)
                doings = ("does not slip", "slips forwards", "slips backwards")
                each = listed(f"the {name} {doings[sign]}" for name, sign in zip(self.names, signs, strict=True))
                now, left, ended = now + work.value(lasts), work.tidy(left - lasts), ended + bool(caught)
                work.say(
                    f"Until t = # s, {each}. The crate is then # m from its place on the platform.", now, found["shift"]
                )
        work.demand(ended >= self.least, "too few slips come to an end")
        found["speed"] += sum(slips)
        return found

    def _regime(
        self, work: Work, slope: Number, slips: list[float]
    ) -> tuple[tuple[int, ...], list[Number], list[Number]]:
        """For each contact: the way that it slips, its relative acceleration, and the friction on its upper body."""
        masses, count = list(map(work, self.masses)), len(self.masses)
        limits = [work(mu) * work(self.g) * sum(masses[n:]) for n, mu in enumerate(self.mus)]
        glued = {ONE_BODY: 1, GRIPS: 0}.get(work.shortcut) if count > 1 else None
        for signs in product(*((int(np.sign(slip)),) if slip else (0, 1, -1) for slip in slips)):
            accelerations, cuts = [slope] * (count + 1), [*(n for n in range(count) if signs[n]), count]
            sliding = [*(-sign * limit for sign, limit in zip(signs, limits, strict=True)), 0]
            for low, high in pairwise(cuts):  # The bodies between two slipping contacts move as one.
                accelerations[low + 1 : high + 1] = [(sliding[low] - sliding[high]) / sum(masses[low:high])] * (
                    high - low
                )
            gains = [b - a for a, b in pairwise(accelerations)]
            needed = [sum(m * a for m, a in zip(masses[n:], accelerations[n + 1 :], strict=True)) for n in range(count)]
            fits = [
                signs[n] * work.value(gains[n]) > 0 if signs[n] else work.value(work.size(needed[n]) - limits[n]) < 0
                for n in range(count)
            ]
            if all(not signs[n] if n == glued else fits[n] for n in range(count) if not slips[n]):
                return signs, gains, sliding[:count]
        raise Rejected(Reason.CONDITION, "friction does not settle what happens")

    def simulate(self) -> dict[str, float]:
        """Steps through time. A step in which some friction changes its kind is taken again in halves."""
        speeds, shift, heat = [0.0] * (len(self.masses) + 1), 0.0, 0.0
        for number, (start, end) in enumerate(pairwise(self.times)):
            left, step, kinds = (end - start) * self.tick.value, _FINEST, None
            reached = self.unit.value * self.heights[number + (not self.stepped)]
            goal = speeds[0] + reached * left if self.stepped else reached
            while left > 0:
                step = min(step, left)
                after, impulses, now = self._rub([speeds[0] + (goal - speeds[0]) * step / left, *speeds[1:]], step)
                if now != kinds and step > _FINEST:
                    step /= 2
                    continue
                for n, impulse in enumerate(impulses):
                    slip = (speeds[n + 1] - speeds[n] + after[n + 1] - after[n]) / 2
                    shift, heat = shift + slip * step, heat - impulse * slip
                speeds, left, step, kinds = after, left - step, step * 4 if now == kinds else step, now
        return {"speed": speeds[-1], "shift": shift, "heat": heat}

    def _rub(self, speeds: list[float], step: float) -> tuple[list[float], list[float], list[int]]:
        """Friction gives the impulses that would stop each slip, as far as it can. Also says which are at a limit."""
        masses = [math.inf, *(mass.value for mass in self.masses)]
        most = [mu.value * self.g.value * sum(masses[n:]) * step for n, mu in enumerate(self.mus, 1)]
        impulses = [0.0] * len(most)
        for _ in range(2000):
            settled = True
            for n, limit in enumerate(most):
                wanted = impulses[n] + (speeds[n] - speeds[n + 1]) / (1 / masses[n] + 1 / masses[n + 1])
                change = max(-limit, min(limit, wanted)) - impulses[n]
                impulses[n] += change
                speeds[n], speeds[n + 1] = speeds[n] - change / masses[n], speeds[n + 1] + change / masses[n + 1]
                settled &= abs(change) < 1e-8 * limit
            if settled:
                break
        return speeds, impulses, [int(1.000001 * each / limit) for each, limit in zip(impulses, most, strict=True)]

    def story(self, layout: str) -> str:
        pile = (
            f"A crate of mass {self.masses[0]} lies on a long, level platform. "
            f"The coefficient of friction between them is {self.mus[0]}."
        )
        if len(self.names) > 1:
            pile = (
                f"A long plank of mass {self.masses[0]} lies on a long, level platform, and a crate of mass "
                f"{self.masses[1]} lies on the plank. The coefficient of friction is {self.mus[0]} between the plank "
                f"and the platform, and {self.mus[1]} between the crate and the plank."
            )
        return (
            f"{pile} {FRICTION} Everything is at rest until t = 0, when a motor starts to drive the platform along the "
            f"x-axis. {layout} Nothing tips over or falls off. The acceleration of gravity is {self.g}."
        )

    def caption(self) -> str:
        what = "acceleration" if self.stepped else "velocity"
        return f"The graph shows the platform's {what} against time. All its corners are on the grid."

    def in_words(self) -> str:
        if self.stepped:
            steps = zip(self.heights, self.times[1:], strict=True)
            return (
                f"Its acceleration is {', then '.join(f'{self.unit * a} until t = {self.tick * t}' for a, t in steps)}."
            )
        corners = (f"{self.unit * v} at t = {self.tick * t}" for v, t in zip(self.heights, self.times, strict=True))
        return f"Its velocity is {listed(corners)}, and changes uniformly between these times."

    def draw(self, figure: Figure) -> None:
        across = max(_ACROSS, 6 / self.times[-1])
        xs = {across * t: (self.tick * t).tick for t in range(self.times[-1] + 1)}
        ys = {_UP * y: (self.unit * y).tick for y in range(min(0, *self.heights) - 1, max(0, *self.heights) + 2)}
        letter = "a" if self.stepped else "v"
        figure.axes(
            xs, ys, ("t", letter) if self.symbolic else ("t (s)", f"{letter} ({self.unit.unit.replace('^2', '²')})")
        )
        figure.line(0j, complex(max(xs)), width=1)
        corners = list(zip(self.times, self.heights, strict=False))
        if self.stepped:
            corners = [(t, a) for span, a in zip(pairwise(self.times), self.heights, strict=True) for t in span]
        figure.line(*(complex(across * t, _UP * y) for t, y in corners), width=3)


FAMILY = Platform
