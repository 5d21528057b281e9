"""A wedge that is free to move, with blocks and rollers on its faces, strings between them, and a pull."""

import math
from dataclasses import dataclass
from itertools import pairwise
from random import Random

from data_gen.ipg.diagrams.canvas import SHADED, WHITE, towards
from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Given, Givens, tidy_values
from data_gen.ipg.modelling.impulses import World
from data_gen.ipg.modelling.lagrange import ALL_SLIP, FRICTION, RIDES, ROLLERS, SMOOTH, Contact, System
from data_gen.ipg.modelling.setup import Ask, Setup, listed
from data_gen.ipg.modelling.working import Linear, Number, Work

# The faces that have a body on them (1 left, 0 top, -1 right), the number of rough contacts, and the chance of a pull.
_LEVELS = {
    1: (((1,), (-1,)), (0, 1, 1, 1), 0.6),
    2: (((1, -1), (1, 0), (0, -1)), (1,), 0.3),
    3: (((1, -1), (1, 0), (0, -1)), (2, 3), 0.5),
    4: (((1, 0, -1),), (3,), 0.5),
    5: (((1, 0, -1),), (4,), 1),
}
_FACES = {1: "left face", 0: "top", -1: "right face"}
_HEIGHT, _REACH = 0.35, 4.2
STAYS = "the wedge stays put"


@dataclass
class Rider:
    name: str
    face: int
    """The sign of its face's slope."""
    mass: Given
    angle: Given | None
    mu: Given | None
    shape: str

    @property
    def way(self) -> complex:
        """Along its face, to the right."""
        return towards(self.face * self.angle.value if self.angle else 0)


class Wedge(Setup):
    topic = "newtons-laws"
    shortcuts = (STAYS, RIDES, ALL_SLIP, SMOOTH)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        layouts, counts, pulled = _LEVELS[level]
        faces, scale = random.choice(layouts), random.choice((0.1, 1, 1, 10))
        masses, rough = tidy_values(scale, 9 * scale), random.sample([*faces, "floor"], random.choice(counts))
        self.level, self.mass, self.riders = level, givens.draw("M" if level < 4 else "m", "kg", masses), []
        for name, face in zip("ABC", faces, strict=False):
            mass = givens.draw("m", "kg", masses)
            angle = givens.draw("theta", "°", range(20, 60, 5), (1,)) if face else None
            mu = givens.draw("mu", "", tidy_values(0.1, 0.6), (1, 2)) if face in rough else None
            shape = random.choice([*ROLLERS, *["block"] * 3]) if mu else "block"
            self.riders.append(Rider(name, face, mass, angle, mu, shape))
        self.floor = givens.draw("mu", "", tidy_values(0.05, 0.3), (1,)) if "floor" in rough else None
        self.strings = [pair for pair in pairwise(self.riders) if random.random() < 0.55]
        self.sense = random.choice((1, -1)) * (random.random() < pulled)
        self.pull = givens.state("F", "N", random.choice(tidy_values(10 * scale, 120 * scale))) if self.sense else None
        self.g = givens.state("g", "m/s^2", 9.8)
        self.asks = {"X": Ask("the magnitude of the acceleration of the wedge", "m/s^2")}
        for each in self.riders:
            whose = each.name if each.shape == "block" else f"the centre of {each.name}"
            what = f"the magnitude of the acceleration of {whose} relative to the wedge"
            self.asks[f"s{each.name}"] = Ask(what, "m/s^2")
            if each.face:
                self.asks[f"N{each.name}"] = Ask(f"the normal force between {each.name} and the wedge", "N", lead=True)
        for one, other in self.strings:
            self.asks[f"T{one.name}"] = Ask(f"the tension in the string between {one.name} and {other.name}", "N")

    def structure(self) -> str:
        def key(way: int) -> str:
            riders = sorted((way * each.face, each.shape, bool(each.mu)) for each in self.riders)
            strings = sorted(way * (one.face + other.face) for one, other in self.strings)
            return f"{riders} {strings} {way * self.sense} {bool(self.floor)}"

        return min(key(1), key(-1))

    def solve(self, work: Work) -> dict[str, Number]:
        """The coordinates are the wedge's position, and each body's along and above its face."""
        system, g, x, y = System(), work(self.g), Linear("X"), Linear("Y")
        system.inertias.append((work(self.mass), x))
        system.push(-work(self.mass) * g, y)
        system.push(self.sense * work(self.pull) if self.pull else 0, x)
        support = system.hold("N", y)
        if work.shortcut == STAYS:
            system.hold("wall", x)
        elif self.floor:
            system.rub(Contact("the wedge and the floor", x, support, work(self.floor), rides=False))
        for each in self.riders:
            mass, along, above = work(each.mass), Linear(f"s{each.name}"), Linear(f"h{each.name}")
            cos, sin = (work.cos(each.angle), each.face * work.sin(each.angle)) if each.angle else (1, 0)
            rise = y + along * sin + above * cos
            system.inertias += [(mass, x + along * cos - above * sin), (mass, rise)]
            system.push(-mass * g, rise)
            normal = system.hold(f"N{each.name}", above)
            if each.shape in ROLLERS:
                system.inertias.append((mass * ROLLERS[each.shape], rim := Linear(f"r{each.name}")))
                along -= rim
            if each.mu:
                rides = each.shape in ROLLERS or not each.face
                system.rub(Contact(f"{each.name} and the wedge", along, normal, work(each.mu), rides))
        for one, other in self.strings:
            system.hold(f"T{one.name}", Linear(f"s{one.name}") - Linear(f"s{other.name}"))
        work.say(
            "Forwards is to the right. Let X be the wedge's acceleration, and s that of a body along its face. "
            "N is a normal force, T a tension, and r the acceleration of a roller's rim about its centre."
        )
        solved = system.solve(work, mixed=self.level > 2)
        forces = [work.value(value) for name, value in solved.items() if name[0] in "NT" and name in self.asks]
        work.demand(min(forces) > 0.05 * self.mass.value, "a string goes slack, or a body lifts off")
        work.demand(abs(work.value(solved["X"])) > 0.05, "the wedge hardly moves")
        work.demand(any(abs(work.value(solved[f"s{e.name}"])) > 0.05 for e in self.riders), "all moves as one body")
        each_one = listed(f"# m/s^2 for {each.name}" for each in self.riders)
        along_faces = (solved[f"s{each.name}"] for each in self.riders)
        work.say(f"The wedge accelerates at # m/s^2, and relative to it we have {each_one}.", solved["X"], *along_faces)
        return {name: work.size(solved[name]) for name in self.asks}

    def simulate(self) -> dict[str, float]:
        world = World(self.g.value)
        wedge, rows, limits = world.body(self.mass.value), {}, {}
        world.touch(wedge, None, 1j, self.floor.value if self.floor else 0)
        world.forces += wedge.along(self.sense) * (self.pull.value if self.pull else 0)
        for each in self.riders:
            body = world.body(each.mass.value, each.mass.value * ROLLERS.get(each.shape, math.inf))
            limits[f"N{each.name}"] = world.touch(body, wedge, each.way * 1j, each.mu.value if each.mu else 0)
            rows[f"s{each.name}"] = body.along(each.way) - wedge.along(each.way)
        for one, other in self.strings:
            limits[f"T{one.name}"] = world.stop(rows[f"s{one.name}"] - rows[f"s{other.name}"])
        motion, forces = world.release()
        found = {name: abs(row @ motion) for name, row in {**rows, "X": wedge.along(1)}.items()}
        return found | {name: forces[index] for name, index in limits.items()}

    def story(self, layout: str) -> str:
        contacts = [(f"{each.name} and the wedge", each.mu) for each in self.riders]
        contacts.append(("the wedge and the floor", self.floor))
        rough, smooth = ([pair for pair in contacts if bool(pair[1]) == kind] for kind in (True, False))
        rows = [
            layout,
            listed(f"{e.name} is a {'uniform ' * (e.shape in ROLLERS)}{e.shape}" for e in self.riders) + ".",
        ]
        if self.strings:
            rows.append(
                "Each string joins two neighbouring bodies. It is light and taut, does not stretch, and runs parallel "
                "to the faces over light, frictionless pulleys on the wedge."
                + " It pulls a round body by its axle."
                * any(each.shape in ROLLERS for pair in self.strings for each in pair)
            )
        if rough:
            rows += [f"The coefficient of friction is {listed(f'{mu} between {who}' for who, mu in rough)}.", FRICTION]
        if smooth:
            rows.append(f"There is no friction between {', or between '.join(who for who, _ in smooth)}.")
        return " ".join(rows) + (
            f" Nothing topples. The acceleration of gravity is {self.g}. Everything is released "
            f"from rest{', with the force acting' * bool(self.pull)}. Consider the moment just after that."
        )

    def caption(self) -> str:
        pulled = ", and the horizontal force that acts on the wedge" * bool(self.pull)
        return f"A wedge stands loose on a level floor. The figure shows what is on it, with the masses{pulled}."

    def in_words(self) -> str:
        rows = [f"A wedge of mass {self.mass} stands loose on a level floor."]
        for each in self.riders:
            lie = f"slopes down to the {'left' if each.face > 0 else 'right'} at {each.angle} to the horizontal"
            face = f"{_FACES[each.face]}, which {lie if each.face else 'is level'}"
            rows.append(f"A body {each.name} of mass {each.mass} is on its {face}.")
        rows += [f"A string over the wedge joins {one.name} to {other.name}." for one, other in self.strings]
        if self.pull:
            rows.append(
                f"A horizontal force of {self.pull} pulls the wedge to the {'right' if self.sense > 0 else 'left'}."
            )
        return " ".join(rows)

    def draw(self, figure: Figure) -> None:
        by_face = {each.face: each for each in self.riders}
        half = 1.7 if 0 in by_face else 0.6
        depth = max(_REACH * abs(each.way.imag) for each in self.riders)
        corners = {side: complex(-side * half, depth) for side in (1, -1)}
        feet = {
            side: corner - (by_face[side].way * depth / by_face[side].way.imag if side in by_face else 1j * depth)
            for side, corner in corners.items()
        }
        figure.shape(feet[1] - 0.7j, feet[1], corners[1], corners[-1], feet[-1], feet[-1] - 0.7j)
        figure.ground(feet[1] - 0.7j - 1.5, feet[-1] - 0.7j + 1.5)
        figure.note(self.mass.label, (feet[1] + feet[-1]) / 2 - 0.35j, [0])
        if self.pull:
            hook = feet[-self.sense] - 0.3j
            figure.arrow(hook, hook + 1.3 * self.sense, width=3)
            figure.note(self.pull.label, hook + 0.8 * self.sense + 0.12j, [1j])
        seats = {side: corners[side] - side * 1.8 * each.way if side else 1j * depth for side, each in by_face.items()}
        for one, other in self.strings:
            path = [seats[one.face] + _HEIGHT * 1j * one.way]
            for side in (1, -1):
                if side in (one.face, other.face):
                    normal = 1j * by_face[side].way
                    axle = corners[side] + 0.2 * (normal + 1j) / (1 + normal.imag)
                    figure.disc(axle, 0.15, WHITE)
                    figure.line(corners[side], axle, width=3)
                    path += [axle + 0.15 * way for way in (normal, 1j)[::side]]
            figure.line(*path, seats[other.face] + _HEIGHT * 1j * other.way)
        for side, each in by_face.items():
            centre, degrees = seats[side] + _HEIGHT * 1j * each.way, side * (each.angle.value if each.angle else 0)
            if each.shape in ROLLERS:
                figure.disc(centre, _HEIGHT, SHADED)
            else:
                figure.block(seats[side], degrees, 0.9 + 2j * _HEIGHT)
            figure.text(centre, each.name)
            figure.note(each.mass.label, [centre + far * 1j * each.way for far in (0.5, 0.7, 0.9)], [1j * each.way])
            if each.angle:
                figure.dashed(feet[side], feet[side] + 2 * side)
                figure.arc(feet[side], 0.8, 90 - 90 * side, 90 - 90 * side + degrees, width=1)
                figure.note(each.angle.label, [feet[side] + side * far + 0.04j for far in (1.25, 1.5, 1.8)], [1j])


FAMILY = Wedge
