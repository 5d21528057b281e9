"""A platform moves as a graph shows. A crate on it, perhaps on a plank, slips, catches up and slips again."""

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
_LEVELS = {1: ((2, 3), 1, 1), 2: ((4,), 1, 2), 3: ((6,), 1, 3), 4: ((4,), 2, 4), 5: ((7,), 2, 7)}
_REACH, _ACROSS, _UP, _STEPS = 5, 0.68, 0.45, 150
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
        counts, bodies, self.least = _LEVELS[level]
        self.symbolic, self.stepped = givens.symbolic, random.random() < 0.4
        """A stepped graph is of the acceleration, and any other of the velocity."""
        self.times = [0, *accumulate(random.choice((1, 1, 2, 2, 3)) for _ in range(random.choice(counts)))]
        self.heights = [0] * (not self.stepped) + [random.randint(-_REACH, _REACH) for _ in self.times[1:]]
        self.tick = givens.draw("t_0", "s", (0.5, 1, 2))
        self.unit = givens.draw("a_0", "m/s^2", (1, 2)) if self.stepped else givens.draw("v_0", "m/s", [self.tick.value * n for n in (1, 2)])
        self.names = ["crate"] if bodies == 1 else ["plank", "crate"]
        self.masses = [givens.draw("m", "kg", (1, 2, 3, 5, 10, 20, 30)) for _ in self.names]
        self.mus = [givens.draw("mu", "", (0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5), (2, 3)) for _ in self.names][::-1]
        self.g = givens.state("g", "m/s^2", 9.8)
        slopes = self._slopes(Work(givens.values))
        require(all(abs(a - b) > 1e-9 for a, b in pairwise(slopes)), "two stretches are one")
        end = f"t = {self.tick * self.times[-1]}"
        self.asks = {
            "speed": Ask(f"the crate's velocity along x relative to the ground at {end}", "m/s", lead=True),
            "shift": Ask(f"the crate's displacement along x relative to the platform, from t = 0 to {end}", "m"),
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
        for slope, (start, end) in zip(self._slopes(work), pairwise(self.times), strict=True):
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
                work.say(f"Until t = # s, {each}. The crate is then # m from its place on the platform.", now, found["shift"])
        work.demand(ended >= self.least, "too few slips come to an end")
        found["speed"] += sum(slips)
        return found

    def _regime(self, work: Work, slope: Number, slips: list[float]) -> tuple[tuple[int, ...], list[Number], list[Number]]:
        """For each contact: the way that it slips, its relative acceleration, and the friction on its upper body."""
        masses, count = list(map(work, self.masses)), len(self.masses)
        limits = [work(mu) * work(self.g) * sum(masses[n:]) for n, mu in enumerate(self.mus)]
        glued = {ONE_BODY: 1, GRIPS: 0}.get(work.shortcut) if count > 1 else None
        for signs in product(*((int(np.sign(slip)),) if slip else (0, 1, -1) for slip in slips)):
            accelerations, cuts = [slope] * (count + 1), [*(n for n in range(count) if signs[n]), count]
            sliding = [*(-sign * limit for sign, limit in zip(signs, limits, strict=True)), 0]
            for low, high in pairwise(cuts):  # The bodies between two slipping contacts move as one.
                accelerations[low + 1 : high + 1] = [(sliding[low] - sliding[high]) / sum(masses[low:high])] * (high - low)
            gains = [b - a for a, b in pairwise(accelerations)]
            needed = [sum(m * a for m, a in zip(masses[n:], accelerations[n + 1 :], strict=True)) for n in range(count)]
            if all(
                not signs[n] if n == glued
                else signs[n] * work.value(gains[n]) > 0 if signs[n]
                else abs(work.value(needed[n])) < work.value(limits[n])
                for n in range(count)
                if not slips[n]
            ):
                return signs, gains, sliding[:count]
        raise Rejected(Reason.CONDITION, "friction does not settle what happens")

    def simulate(self) -> dict[str, float]:
        """Small steps of time. In each, friction gives the impulse that would stop the slip, as far as it can."""
        step, grid = self.tick.value / _STEPS, np.arange(self.times[-1] * _STEPS + 1) / _STEPS
        heights = np.cumsum([0, *np.multiply(self.heights, np.diff(self.times))]) * self.tick.value if self.stepped else self.heights
        masses = [np.inf, *(mass.value for mass in self.masses)]
        most = [mu.value * self.g.value * sum(masses[n:]) * step for n, mu in enumerate(self.mus, 1)]
        speeds, shift, heat = [0.0] * len(masses), 0.0, 0.0
        for platform in (np.interp(grid[1:], self.times, heights) * self.unit.value).tolist():
            before, impulses = speeds, [0.0] * len(most)
            speeds = [platform, *before[1:]]
            for _ in range(500):
                settled = True
                for n, limit in enumerate(most):
                    wanted = impulses[n] + (speeds[n] - speeds[n + 1]) / (1 / masses[n] + 1 / masses[n + 1])
                    change = max(-limit, min(limit, wanted)) - impulses[n]
                    impulses[n] += change
                    speeds[n], speeds[n + 1] = speeds[n] - change / masses[n], speeds[n + 1] + change / masses[n + 1]
                    settled &= abs(change) < 1e-5 * limit
                if settled:
                    break
            for n, impulse in enumerate(impulses):
                slip = (before[n + 1] - before[n] + speeds[n + 1] - speeds[n]) / 2
                shift, heat = shift + slip * step, heat - impulse * slip
        return {"speed": speeds[-1], "shift": shift, "heat": heat}

    def story(self, layout: str) -> str:
        pile = f"A crate of mass {self.masses[0]} lies on a long, level platform. The coefficient of friction between them is {self.mus[0]}."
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
            return f"Its acceleration is {', then '.join(f'{self.unit * a} until t = {self.tick * t}' for a, t in steps)}."
        corners = (f"{self.unit * v} at t = {self.tick * t}" for v, t in zip(self.heights, self.times, strict=True))
        return f"Its velocity is {listed(corners)}, and changes uniformly between these times."

    def draw(self, figure: Figure) -> None:
        across = max(_ACROSS, 6 / self.times[-1])
        xs = {across * t: (self.tick * t).tick for t in range(self.times[-1] + 1)}
        ys = {_UP * y: (self.unit * y).tick for y in range(min(0, *self.heights) - 1, max(0, *self.heights) + 2)}
        letter = "a" if self.stepped else "v"
        figure.axes(xs, ys, ("t", letter) if self.symbolic else ("t (s)", f"{letter} ({self.unit.unit.replace('^2', '²')})"))
        figure.line(0j, complex(max(xs)), width=1)
        corners = list(zip(self.times, self.heights, strict=False))
        if self.stepped:
            corners = [(t, a) for span, a in zip(pairwise(self.times), self.heights, strict=True) for t in span]
        figure.line(*(complex(across * t, _UP * y) for t, y in corners), width=3)


FAMILY = Platform
