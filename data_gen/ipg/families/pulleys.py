"""One rope over fixed and movable pulleys, with blocks, stacks, rollers and spools whose contacts may slip."""

import math
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import pairwise
from random import Random

import numpy as np

from data_gen.ipg.diagrams.canvas import LIGHT, SHADED, WHITE, towards
from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Given, Givens, tidy_values
from data_gen.ipg.modelling.impulses import World
from data_gen.ipg.modelling.lagrange import ALL_SLIP, FRICTION, RIDES, ROLLERS, SMOOTH, Contact, System
from data_gen.ipg.modelling.setup import Ask, Setup, listed
from data_gen.ipg.modelling.working import HALF, Linear, Number, Work

_HANGING, _SIMPLE, _STACKS = ("weight", "pair"), ("block", "roller", "spool"), ("tied below", "tied above")
# What may be at one end and at the other, the number of movable pulleys, and the chance that a fixed one has mass.
_LEVELS = {
    1: ((*_SIMPLE, "tied below"), ("weight", "weight", "block"), (0,), 0.3),
    2: ((*_SIMPLE, *_STACKS), (*_HANGING, "block", "roller"), (0, 1), 0.3),
    3: ((*_SIMPLE, *_STACKS), _SIMPLE, (1,), 0.4),
    4: (_STACKS, ("roller", "spool"), (1, 2), 0.6),
    5: (_STACKS, (*_STACKS, "spool"), (3,), 0.8),
}
_ROPE_HEIGHT = {"block": 0.3, "roller": 0.45, "spool": 0.9, "tied below": 0.28, "tied above": 0.83}
_RADIUS, _MOVABLE = 0.5, 0.6
LIGHT_PULLEYS = "the pulleys have no inertia"


@dataclass
class Load:
    """What is on an end of the rope, or under a movable pulley. A stack lists its lower block first."""

    kind: str
    names: list[str]
    masses: list[Given]
    slope: Given | None = None
    mus: list[Given] = field(default_factory=list)
    shape: str = ""

    @property
    def surface(self) -> str:
        return "its incline" if self.slope else "its table"


class Pulleys(Setup):
    topic = "rigid-bodies"
    shortcuts = (RIDES, ALL_SLIP, SMOOTH, LIGHT_PULLEYS)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        one, other, movable, heavy = _LEVELS[level]
        middle = [random.choice(_HANGING if level > 2 else _HANGING[:1]) for _ in range(random.choice(movable))]
        kinds = [random.choice(one), *middle, random.choice(other)][:: random.choice((1, -1))]
        scale = random.choice((0.1, 1, 1, 10))
        masses, letters = tidy_values(scale, 9 * scale), iter(string.ascii_uppercase)
        self.level, self.loads = level, []
        for kind in kinds:
            names = [next(letters) for _ in range(1 + (kind in ("pair", *_STACKS)))]
            load = Load(kind, names, [givens.draw("m M", "kg", masses, (1, 2, 3, 4)) for _ in names])
            if kind not in _HANGING:
                if random.random() < 0.6:
                    load.slope = givens.draw("theta", "°", range(15, 50, 5), (1,))
                load.mus = [givens.draw("mu", "", tidy_values(0.1, 0.5), (1, 2)) for _ in names]
            if kind in ("roller", "spool"):
                load.shape = random.choice(list(ROLLERS)[: 2 + (kind == "roller")])
            self.loads.append(load)
        self.discs = [givens.draw("m", "kg", masses) if random.random() < heavy else None for _ in kinds[1:]]
        self.g = givens.state("g", "m/s^2", 9.8)
        self.asks = {
            name: Ask(f"the tension in the rope at its {word} end", "N", lead=name == "TL")
            for name, word in (("TL", "left"), ("TR", "right"))
        }
        for load in self.loads:
            for name in load.names:
                whose = f"the centre of {name}" if load.shape else name
                self.asks[name] = Ask(f"the magnitude of the acceleration of {whose} relative to the ground", "m/s^2")

    def structure(self) -> str:
        loads = [f"{load.kind} {load.shape} {bool(load.slope)}" for load in self.loads]
        return min(f"{loads[::way]} {[bool(disc) for disc in self.discs[::way]]}" for way in (1, -1))

    def solve(self, work: Work) -> dict[str, Number]:
        """The coordinates are the lengths of rope that pass each fixed pulley to the right."""
        system, passed = System(), [Linear(f"s{number}") for number in range(len(self.discs))]
        for disc, rim in zip(self.discs, passed, strict=True):
            if disc and work.shortcut != LIGHT_PULLEYS:
                system.inertias.append((work(disc) * HALF, rim))
        pulled = [(right - left) * HALF for left, right in pairwise(passed)]
        pulled = [passed[0] + Linear("gapL"), *pulled, Linear("gapR") - passed[-1]]
        moves: dict[str, Linear] = {}
        for load, travel in zip(self.loads, pulled, strict=True):
            moves |= self._add(work, system, load, travel)
        for side in "LR":
            system.hold(f"T{side}", Linear(f"gap{side}"))
        work.say(
            "Let s0, s1, ... be the accelerations of the rope over the fixed pulleys, to the right, and TL and TR the "
            "tensions at its ends. A movable pulley rises by half the rope that is drawn out of its loop. "
            "Forwards is the way that the rope pulls. Any q is that of a loose block, of a roller's rim about its "
            "centre, or of a block relative to the pulley that it hangs from."
        )
        solved = system.solve(work, mixed=self.level > 2)
        work.demand(min(work.value(solved["TL"]), work.value(solved["TR"])) > 0, "the rope goes slack")
        found = {name: move.at(solved) for name, move in moves.items()}
        each = listed(f"# m/s^2 for {name}" for name in found)
        work.say(f"The accelerations, forwards or upwards, are {each}.", *found.values())
        return solved | {name: work.size(move) for name, move in found.items()}

    def _add(self, work: Work, system: System, load: Load, travel: Linear) -> dict[str, Linear]:
        """Adds a load whose point on the rope moves by `travel`, and returns the motion of each of its bodies."""
        g, masses, free = work(self.g), list(map(work, load.masses)), Linear(f"q{load.names[0]}")
        moves = {
            "pair": [travel + free, travel - free],
            "spool": [travel - free],
            "tied below": [travel, free],
            "tied above": [free, travel],
        }.get(load.kind, [travel])
        rise, press = (work.sin(load.slope), work.cos(load.slope)) if load.slope else (int(not load.mus), 1)
        for mass, move in zip(masses, moves, strict=True):
            system.inertias.append((mass, move))
            system.push(-mass * g * rise, move)
        if load.shape:
            system.inertias.append((masses[0] * ROLLERS[load.shape], free))
        for layer, mu in enumerate(load.mus):
            slip = moves[layer] - (moves[0] if layer else free if load.shape else 0)
            name = f"{load.names[layer]} and {load.names[0] if layer else load.surface}"
            normal = Linear() + sum(masses[layer:]) * g * press
            system.rub(Contact(name, slip, normal, work(mu), rides=bool(layer or load.shape)))
        return dict(zip(load.names, moves, strict=True))

    def simulate(self) -> dict[str, float]:
        world, slacks = World(self.g.value), []
        axes: dict[str, np.ndarray] = {}
        for load in self.loads:
            way = towards(load.slope.value) if load.slope else 1 if load.mus else 1j
            spin = ROLLERS.get(load.shape, math.inf)
            bodies = [world.body(mass.value, mass.value * spin) for mass in load.masses]
            for body, support, mu in zip(bodies, [None, *bodies], load.mus, strict=False):
                world.touch(body, support, way * 1j, mu.value)
            axes |= {name: body.along(way) for name, body in zip(load.names, bodies, strict=True)}
            tied = bodies if load.kind == "pair" else [bodies[load.kind == "tied above"]]
            slacks.append(np.mean([body.along(way, way * 1j * (load.kind == "spool")) for body in tied], axis=0))
        ropes, slack = [], slacks[0]
        for number, disc in enumerate(self.discs, 1):
            if disc:  # The rope grips a disc, and so is two ropes.
                rim = world.body(math.inf, disc.value / 2).along(1, 1j)
                ropes.append(world.stop(slack - rim))
                slack = rim
            slack = slack + slacks[number] * (1 if number == len(self.discs) else 2)
        ropes.append(world.stop(slack))
        motion, forces = world.release()
        tensions = {"TL": forces[ropes[0]], "TR": forces[ropes[-1]]}
        return {name: abs(axis @ motion) for name, axis in axes.items()} | tensions

    def story(self, layout: str) -> str:
        rounds = [f"{load.names[0]} is a uniform {load.shape}" for load in self.loads if load.shape]
        frictions = [
            f"{mu} between {load.names[layer]} and {load.names[0] if layer else load.surface}"
            for load in self.loads
            for layer, mu in enumerate(load.mus)
        ]
        pulleys = "The pulleys are light and turn freely."
        if any(self.discs):
            pulleys = (
                "A pulley whose mass is given is a uniform disc on which the rope does not slip. "
                "Any other pulley is light, and all turn freely."
            )
        return (
            f"{layout} {listed(rounds) + '. ' if rounds else ''}{pulleys} Ropes are light and do not stretch, and "
            "each runs vertically or parallel to the surface under it. Any table or incline is fixed, and no block "
            f"topples. The coefficient of friction is {listed(frictions)}. {FRICTION} The acceleration of gravity is "
            f"{self.g}. Everything is released from rest with the ropes taut. Consider the moment just after that."
        )

    def caption(self) -> str:
        spools = [f" The rope is wound round {load.names[0]}." for load in self.loads if load.kind == "spool"]
        axles = [f" The rope pulls on the axle of {load.names[0]}." for load in self.loads if load.kind == "roller"]
        return "The figure shows a system of bodies and pulleys, with their masses." + "".join(spools + axles)

    def in_words(self) -> str:
        def told(load: Load) -> str:
            first, last = (f"{load.names[index]} of mass {load.masses[index]}" for index in (0, -1))
            ground = f"an incline that rises at {load.slope} towards the pulley" if load.slope else "a level table"
            return {
                "weight": f"a hanging block {first}",
                "pair": f"a hanging light pulley, over which a second rope joins the hanging blocks {first} and {last}",
                "block": f"a block {first}, which lies on {ground}",
                "roller": f"the axle of a roller {first}, which stands on {ground}",
                "spool": f"a roller {first}, which stands on {ground}; the rope is wound on it and leaves at its top",
                "tied below": f"a block {first}, which lies on {ground} and has a loose block {last} on top",
                "tied above": f"a block {last}, which lies on a loose block {first}, which lies on {ground}",
            }[load.kind]

        rows = [f"The left end of a rope is attached to {told(self.loads[0])}."]
        for disc, load in zip(self.discs, self.loads[1:], strict=True):
            rows.append(f"The rope then passes over a fixed pulley{f' of mass {disc}' if disc else ''}.")
            if load is not self.loads[-1]:
                rows.append(f"It goes down and up again round a movable pulley, which carries {told(load)}.")
        return " ".join([*rows, f"Its right end is attached to {told(self.loads[-1])}."])

    def draw(self, figure: Figure) -> None:
        centres = [complex(2 * (_RADIUS + _MOVABLE) * number) for number in range(len(self.discs))]
        for centre, disc in zip(centres, self.discs, strict=True):
            _pulley(figure, centre, _RADIUS, SHADED if disc else WHITE)
            figure.line(centre, centre + 0.95j, width=3)
            figure.ground(centre + 0.4 + 0.95j, centre - 0.4 + 0.95j)
            if disc:
                figure.note(disc.label, centre + 1.15j, [1j])
        for centre, load in zip(centres, self.loads[1:-1], strict=False):
            axle = centre + _RADIUS + _MOVABLE - 1.7j
            for side in (-_MOVABLE, _MOVABLE):
                figure.line(axle + side, axle + side + 1.7j)
            _pulley(figure, axle, _MOVABLE)
            _hang(figure, load, axle, axle - 1.3j)
        for load, centre, side in ((self.loads[0], centres[0], 1), (self.loads[-1], centres[-1], -1)):
            if load.mus:
                _lay(figure, load, lambda z, c=centre, s=side: c + complex(s * z.real, z.imag))  # type: ignore[misc]
            else:
                _hang(figure, load, centre - side * _RADIUS, centre - side * _RADIUS - 3j)


def _pulley(figure: Figure, centre: complex, radius: float, fill: int = WHITE) -> None:
    figure.disc(centre, radius, fill)
    figure.disc(centre, 0.05, fill=0)


def _hang(figure: Figure, load: Load, hook: complex, end: complex) -> None:
    tops = [end]
    if load.kind == "pair":
        _pulley(figure, end, 0.4)
        tops = [end - 0.4 - 0.7j, end + 0.4 - 1.3j]
        for top in tops:
            figure.line(top, complex(top.real, end.imag))
    figure.line(hook, end)
    for name, mass, top in zip(load.names, load.masses, tops, strict=True):
        figure.block(top - 0.5j, size=0.5 + 0.5j, fill=LIGHT)
        figure.text(top - 0.25j, name)
        label = f"{name}: {mass.label}" if top == tops[-1] else mass.label  # The upper of a pair has no room for more.
        figure.note(label, [top - 0.55j, top - 0.15 - 0.55j], [-1j])


def _lay(figure: Figure, load: Load, placed: Callable[[complex], complex]) -> None:
    """Drawn as on the left of a pulley at the origin, and then `placed`."""
    degrees, height = load.slope.value if load.slope else 0, _ROPE_HEIGHT[load.kind]

    def at(along: float, up: float = 0) -> complex:
        return placed(complex(along, up + _RADIUS - height) * towards(degrees))

    figure.ground(*sorted((at(-4.8), at(-0.8)), key=lambda point: point.real))
    for layer, (name, mass) in enumerate(zip(load.names, load.masses, strict=True)):
        half, low = 0.75 if len(load.names) > 1 + layer else 0.45, 0.55 * layer
        if load.shape:
            figure.disc(at(-2.3, 0.45), 0.45, LIGHT)
            figure.note(f"{name}: {mass.label}", [at(-2.3, 1), at(-2.5, 1.2), at(-2.6, 1.5)], [1j])
        else:
            corners = ((-half, 0), (half, 0), (half, 0.55), (-half, 0.55))
            figure.shape(*(at(x - 2.3, y + low) for x, y in corners))
            figure.text(at(-2.3, low + 0.27), name)
            places = [at(-2.3, low + up) for up in (0.65, 0.8, 1, 1.2, 1.4)]
            if half > 0.5:
                places = [at(-4, up) for up in (0.1, 0.2, 0.3, 0.45, 0.6, 0.8)]
            figure.note(f"{name}: {mass.label}", places, [1j])
    figure.line(at({"tied below": -1.55}.get(load.kind, -2.3 if load.shape else -1.85), height), at(0, height))
    if load.kind == "roller":
        figure.disc(at(-2.3, 0.45), 0.05, fill=0)
    if load.slope:
        corner, way = at(-4.8), placed(1) - placed(0)
        figure.dashed(corner, corner + 2.6 * way)
        start = 0 if way.real > 0 else 180 - degrees
        figure.arc(corner, 1.1 if degrees > 20 else 1.7, start, start + degrees, width=1)
        figure.note(load.slope.label, [corner + way * far + 0.02j for far in (1.6, 1.9, 2.2, 2.6)], [1j])


FAMILY = Pulleys
