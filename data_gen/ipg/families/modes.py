"""Bars joined by a random network of springs, some of them light: normal modes, and the response to a drive."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations, pairwise
from random import Random

import networkx as nx
import numpy as np
from scipy.linalg import expm

from data_gen.ipg.diagrams.canvas import SHADED, WHITE
from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Given, Givens, tidy_values
from data_gen.ipg.modelling.setup import Ask, Setup, graph_key, listed
from data_gen.ipg.modelling.working import Linear, Number, Work, require

# Heavy bars, light bars, and the lanes that springs lie in.
_LEVELS = {1: (1, (1, 2), 3), 2: (2, (0, 1), 3), 3: (3, (1,), 3), 4: (5, (1, 2), 4), 5: (8, (2,), 4)}
_FOR_FORMULAS = {**_LEVELS, 4: (4, (1,), 3), 5: (5, (1, 2), 4)}
_ORDINALS = (
    "lowest",
    "second lowest",
    "third lowest",
    "fourth lowest",
    "fifth lowest",
    "sixth lowest",
    "seventh lowest",
)
_WALL, _PITCH, _LANE = "wall", 1.95, 1.3
HELD, SLACK, ALONE, STATIC = (
    "the light bars stay put",
    "springs on a light bar carry no force",
    "only one heavy bar has inertia at a time",
    "the force is slow enough for inertia not to matter",
)


@dataclass
class Bar:
    name: str
    place: int
    lanes: range
    mass: Given | None = None


class Springs(Setup):
    topic = "oscillations-and-waves"
    shortcuts = (HELD, SLACK, ALONE, STATIC)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        heavy, lights, self.lanes = (_FOR_FORMULAS if givens.symbolic else _LEVELS)[level]
        count, mass, stiffness = heavy + random.choice(lights), random.choice((0.1, 1)), random.choice((10, 100))
        spans = [range(low, high + 1) for low, high in combinations(range(self.lanes), 2)]
        spans += [range(lane, lane + 1) for lane in range(self.lanes)]
        self.bars = [Bar(name, place, random.choice(spans)) for place, name in enumerate("ABCDEGHJLP"[:count], 1)]
        self.walls = [Bar(_WALL, place, range(self.lanes)) for place in (0, count + 1)]
        self.springs: list[tuple[Bar, Bar, int, Given]] = []
        for lane in range(self.lanes):
            for left, right in pairwise(bar for bar in (self.walls[0], *self.bars, self.walls[1]) if lane in bar.lanes):
                if left.name != right.name and random.random() < 0.85:
                    spring = givens.draw("k_1 k_2" if level < 4 else "k", "N/m", tidy_values(stiffness, 9 * stiffness))
                    self.springs.append((left, right, lane, spring))
        graph = nx.MultiGraph([(left.name, right.name) for left, right, *_ in self.springs])
        require(len(graph) > count and min(degree for _, degree in graph.degree) > 1, "a bar hangs loose")
        require(nx.is_connected(graph.subgraph(set(graph) - {_WALL})), "the bars do not all act on each other")
        for bar in self.bars:
            used = [lane for left, right, lane, _ in self.springs if bar in (left, right)]
            bar.lanes = range(min(used), max(used) + 1)
        for bar in random.sample(self.bars, heavy):
            bar.mass = givens.draw("m M" if level < 4 else "m", "kg", tidy_values(mass, 6 * mass))
        self.heavy = [bar for bar in self.bars if bar.mass]
        self.drive: tuple[Bar, Given, Given] | None = None
        # With more than two heavy bars, a frequency is the root of a cubic or worse, and has no handy formula.
        if heavy > 2 if givens.symbolic else heavy > 1 and random.random() < 0.5:
            natural = math.sqrt(stiffness / mass)
            force, omega = (
                givens.draw("F", "N", tidy_values(1, 9)),
                givens.draw("omega", "rad/s", tidy_values(natural, 2.5 * natural)),
            )
            self.drive = random.choice(self.heavy), force, omega
            self.asks = {bar.name: Ask(f"the amplitude with which {bar.name} oscillates", "m") for bar in self.heavy}
        else:
            ranks = [*(f"{word} " for word in _ORDINALS[: heavy - 1]), "highest " * (heavy > 1)]
            self.asks = {
                str(number): Ask(
                    f"the {rank}angular frequency of the system's free oscillation", "rad/s", not number and heavy > 2
                )
                for number, rank in enumerate(ranks)
            }

    def structure(self) -> str:
        graph = nx.Graph()
        graph.add_nodes_from(
            (bar.name, {"kind": f"{bar.name == _WALL} {bool(bar.mass)}"}) for bar in (*self.walls, *self.bars)
        )
        for number, (left, right, *_) in enumerate(self.springs):
            graph.add_node(number, kind="spring")
            nx.add_path(graph, [left.name, number, right.name])
        return graph_key(graph)

    def solve(self, work: Work) -> dict[str, Number]:
        links = self._links(work)
        masses = {bar.name: work(bar.mass) for bar in self.heavy if bar.mass}
        own = {name: sum(links[name].values()) for name in masses}
        if self.drive:
            driven, force, omega = self.drive
            inert = {STATIC: (), ALONE: (driven.name,)}.get(work.shortcut, masses)
            solved = work.solve([
                Linear({other: -k for other, k in links[name].items() if other != _WALL})
                + Linear(name) * (own[name] - mass * work(omega) ** 2 * int(name in inert))
                - work(force) * int(name == driven.name)
                for name, mass in masses.items()
            ])  # fmt: skip
            each = listed(f"# m for {name}" for name in masses)
            work.say(f"With x = X cos(ωt) for each bar, (K - ω²M) X = F gives {each}.", *(solved[n] for n in masses))
            return {name: work.size(amplitude) for name, amplitude in solved.items()}
        require(work.shortcut != STATIC and min(map(work.value, own.values())) > 0, "nothing oscillates")
        squares = sorted((own[name] / mass for name, mass in masses.items()), key=work.value)
        if len(masses) == 2 and work.shortcut != ALONE:
            one, other = masses
            total, coupling = masses[one] * masses[other], links[one].get(other, 0)
            middle, split = (own[one] * masses[other] + way * own[other] * masses[one] for way in (1, -1))
            root = work.sqrt(split**2 + 4 * total * coupling**2)
            squares = [(middle + way * root) / (2 * total) for way in (-1, 1)]
        elif len(masses) > 2 and work.shortcut != ALONE:
            matrix = [[(own[a] if a == b else -links[a].get(b, 0)) / masses[a] for b in masses] for a in masses]
            squares = sorted(np.roots(np.poly(matrix)).real.tolist())
        work.say(f"det(K - ω²M) = 0 gives ω² = {listed('#' * len(squares))}, in 1/s^2.", *squares)
        return {str(number): work.sqrt(square) for number, square in enumerate(squares) if work.value(square) > 1e-9}

    def _links(self, work: Work) -> dict[str, dict[str, Number]]:
        """The stiffness between each two heavy bars, or one and the walls, once the light bars are eliminated."""
        links: dict[str, dict[str, Number]] = defaultdict(dict)

        def link(one: str, other: str, stiffness: Number) -> None:
            links[one][other] = links[other][one] = work.tidy(links[one].get(other, 0) + stiffness)

        for left, right, _, spring in self.springs:
            link(left.name, right.name, work(spring))
        for light in (bar.name for bar in self.bars if not bar.mass):
            star = links.pop(light, {})
            for name, stiffness in star.items():
                del links[name][light]
                if work.shortcut == HELD and name != _WALL:
                    link(name, _WALL, stiffness)
            for one, other in combinations(star, 2) if work.shortcut not in (HELD, SLACK) else ():
                link(one, other, star[one] * star[other] / sum(star.values()))
            work.say(
                f"The forces on {light} balance, so each two of its springs act as one, of k k' over the sum of all."
            )
        pairs = [(a, b) for a in links for b in links[a] if a < b]
        each = (
            listed(f"# N/m between {a} and {'the walls' if b == _WALL else b}" for a, b in pairs) if pairs else "none"
        )
        work.say(f"The stiffnesses that make up K are {each}.", *(links[a][b] for a, b in pairs))
        return links

    def simulate(self) -> dict[str, float]:
        """Runs the motion in time. A light bar creeps in a weak dashpot, and a trace of drag lets a drive settle."""
        count, stiffest = len(self.bars), sum(spring.value for *_, spring in self.springs)
        fastest = math.sqrt(2 * stiffest / min(bar.mass.value for bar in self.heavy if bar.mass))
        omega = self.drive[2].value if self.drive else 0

        def rates(state: np.ndarray) -> np.ndarray:
            x, v, forces = np.pad(state[:count], 1), state[count:-2], np.zeros(count + 2)
            for left, right, _, spring in self.springs:
                forces[[left.place, right.place]] += spring.value * (x[right.place] - x[left.place]) * np.array([1, -1])
            if self.drive:
                forces[self.drive[0].place] += self.drive[1].value * state[-2]
            change = np.zeros_like(state)
            for n, bar in enumerate(self.bars):
                change[n] = v[n] if bar.mass else forces[bar.place] * 1e4 * fastest / stiffest
                change[count + n] = forces[bar.place] / bar.mass.value - 5e-4 * omega * v[n] if bar.mass else 0
            change[-2:] = -omega * state[-1], omega * state[-2]
            return change

        basis, heavy = np.eye(2 * count + 2), np.array([bar.place - 1 for bar in self.heavy])
        flow = np.array([rates(state) for state in basis]).T
        if self.drive:
            late = expm(flow * 6e4 / omega) @ basis[-2]
            return {
                bar.name: math.hypot(late[n], late[count + n] / omega) for bar, n in zip(self.heavy, heavy, strict=True)
            }
        # The frequencies are fitted to a film of the heavy bars after a kick.
        step, film = expm(flow / fastest), [np.sqrt(np.arange(len(basis))) % 1]
        for _ in range(200):
            film.append(step @ film[-1])
        frames = np.array(film)[1:, [*heavy, *(count + heavy)]]
        turns = np.angle(np.linalg.eigvals(np.linalg.lstsq(frames[:-1], frames[1:], rcond=None)[0]))
        return {str(number): turn * fastest for number, turn in enumerate(sorted(turns[turns > 0]))}

    def story(self, layout: str) -> str:
        text = (
            f"Rigid bars between two fixed walls are joined by light springs. {layout} Frictionless guides let each "
            "bar move only along the springs, without turning. In equilibrium no spring is stretched."
        )
        if not self.drive:
            return text
        bar, force, omega = self.drive
        return (
            f"{text} A sinusoidal force of amplitude {force} and angular frequency {omega} acts on {bar.name}, along "
            "the springs. Damping is negligible, but enough time has passed for free oscillation to have died away."
        )

    def caption(self) -> str:
        light = " A thin white bar has no mass." * (len(self.bars) > len(self.heavy))
        return f"The figure shows them from above, with the masses and the spring constants.{light}"

    def in_words(self) -> str:
        def named(bar: Bar) -> str:
            return bar.name if bar.name != _WALL else f"the {'right' if bar.place else 'left'} wall"

        masses = listed(f"{bar.name} has {f'mass {bar.mass}' if bar.mass else 'no mass'}" for bar in self.bars)
        springs = (f"{spring} between {named(left)} and {named(right)}" for left, right, _, spring in self.springs)
        return f"{masses}. The springs are all parallel, and their constants are: {'; '.join(springs)}."

    def draw(self, figure: Figure) -> None:
        def half(bar: Bar) -> float:
            return 0 if bar.name == _WALL else 0.18 if bar.mass else 0.05

        top, end = _LANE * (self.lanes - 1) + 0.6, _PITCH * self.walls[1].place
        figure.ground(1j * top, -0.6j)
        figure.ground(end - 0.6j, end + 1j * top)
        for left, right, lane, spring in self.springs:
            start, stop = (
                complex(_PITCH * bar.place + way * half(bar), _LANE * lane) for bar, way in ((left, 1), (right, -1))
            )
            middle = complex(_PITCH * ((left.place + right.place - 1) // 2 + 0.5), start.imag)
            figure.line(start, middle - 0.55)
            figure.spring(middle - 0.55, middle + 0.55)
            figure.line(middle + 0.55, stop)
            figure.note(spring.label, middle + 0.15j, [1j])
        for bar in self.bars:
            foot, tall = complex(_PITCH * bar.place, _LANE * bar.lanes[0] - 0.2), _LANE * (len(bar.lanes) - 1) + 0.4
            figure.block(foot, size=complex(2 * half(bar), tall), fill=SHADED if bar.mass else WHITE)
            figure.note(bar.name + (f": {bar.mass.label}" if bar.mass else ""), foot - 0.02j, [-1j])


FAMILY = Springs
