"""A stack of loose blocks under growing forces: the least force at which some part of it slides or tips."""

from dataclasses import dataclass, field
from fractions import Fraction
from random import Random

import numpy as np
from scipy.optimize import linprog

from data_gen.ipg.diagrams.canvas import LIGHT, towards
from data_gen.ipg.modelling.figure import Figure
from data_gen.ipg.modelling.givens import Given, Givens, tidy_values
from data_gen.ipg.modelling.setup import Ask, Setup, listed
from data_gen.ipg.modelling.working import Number, Work, require
from data_gen.ipg.rejection import Reason, Rejected

# Blocks, forces, and the fewest blocks and forces in the part that moves first.
_LEVELS = {1: (2, 1, 1, 1), 2: (3, 1, 2, 1), 3: (4, 2, 2, 2), 4: (6, 4, 3, 3), 5: (8, 6, 5, 4)}
_SCALE, _ARROW = 0.54, 2.2
NO_TIP, NO_SLIP, GLUED, OWN_WEIGHT, LEVEL = (
    "nothing tips",
    "nothing slides",
    "the stack moves as one body",
    "only a block's own weight holds it",
    "the vertical parts of the forces are left out",
)


@dataclass
class Pull:
    x: int
    y: int
    side: int
    tilt: int
    """1 above the horizontal, -1 below it."""
    times: int
    angle: Given | None

    @property
    def way(self) -> complex:
        slant = towards(self.tilt * self.angle.value if self.angle else 0)
        return complex(self.side * slant.real, slant.imag)

    @property
    def size(self) -> str:
        return f"{self.times}F".removeprefix("1")


@dataclass(eq=False)
class Block:
    name: str
    left: int
    right: int
    bottom: int
    top: int
    below: "Block | None"
    mass: Given
    mu: Given
    peak: int = 0
    """The side of a triangular block that is upright; 0 for a rectangular one."""
    above: list["Block"] = field(default_factory=list)
    pulls: list[Pull] = field(default_factory=list)

    @property
    def centre(self) -> Fraction:
        return Fraction(self.left + self.right, 2) + Fraction(self.peak * (self.right - self.left), 6)

    @property
    def base(self) -> tuple[int, int]:
        """The stretch on which it rests."""
        below = self.below or self
        return max(self.left, below.left), min(self.right, below.right)

    @property
    def outline(self) -> list[complex]:
        tops = [complex(x, self.top) for x, side in ((self.right, 1), (self.left, -1)) if self.peak != -side]
        return [complex(self.left, self.bottom), complex(self.right, self.bottom), *tops]

    def carried(self) -> list["Block"]:
        return [self, *(each for block in self.above for each in block.carried())]

    def is_near(self, point: complex) -> bool:
        return self.left - 0.4 < point.real < self.right + 0.4 and self.bottom - 0.4 < point.imag < self.top + 0.4


class Stack(Setup):
    topic = "rigid-bodies"
    shortcuts = (NO_TIP, NO_SLIP, GLUED, OWN_WEIGHT, LEVEL)

    def __init__(self, random: Random, level: int, givens: Givens) -> None:
        count, forces, *self.least = _LEVELS[level]
        scale = random.choice((0.1, 1, 1, 10))
        self.blocks: list[Block] = []
        for name in "ABCDEGHJ"[:count]:
            place = self._free_place(random, wide=level > 2)
            mass = givens.draw("m M", "kg", tidy_values(scale, 9 * scale))
            mu = givens.draw("mu_1 mu_2", "", tidy_values(0.25, 0.9), (1,))
            self.blocks.append(block := Block(name, *place, mass, mu))
            if block.below:
                block.below.above.append(block)
        for block in self.blocks:
            if not block.above and block.right - block.left > 3 and block.top - block.bottom > 2:
                block.peak = random.choice((0, 1, -1))
        for number in range(forces):
            block, x, y, side, tilt = self._free_hook(random)
            angle = givens.draw("theta", "°", range(20, 55, 5), (1,)) if tilt else None
            block.pulls.append(Pull(x, y, side, tilt, random.choice((1, 1, 2, 3)) if number else 1, angle))
        self.g = givens.state("g", "m/s^2", 9.8)
        self.asks = {"F": Ask("the largest value of F at which all the blocks are still at rest", "N")}

    def _free_place(self, random: Random, wide: bool) -> tuple[int, int, int, int, Block | None]:
        if not self.blocks:
            return 0, random.randint(5, 11) if wide else random.randint(3, 7), 0, random.randint(2, 4), None
        for _ in range(30):
            below = random.choice(self.blocks[-2:] if wide else self.blocks[-1:])
            width, height = random.randint(3, 8 if wide else 6), random.randint(2, 4)
            left = random.randint(below.left - width // 3, max(below.left, below.right - width + width // 3))
            if min(left + width, below.right) - max(left, below.left) > width / 2 and all(
                each.top < below.top or each is below or left > each.right or left + width < each.left
                for each in self.blocks
            ):
                return left, left + width, below.top, below.top + height, below
        raise Rejected(Reason.CONDITION, "there is no room for another block")

    def _free_hook(self, random: Random) -> tuple[Block, int, int, int, int]:
        """A point on a block's side, from which an arrow meets nothing."""
        free = []
        for block in self.blocks:
            side, tilt = block.peak or random.choice((1, -1)), random.choice((0, 1, 1, -1))
            x, y = block.right if side > 0 else block.left, random.randint(block.bottom + 1, block.top - 1)
            swept = [complex(x + side * far, y + tilt * far * slant) for far in (0.5, 1.5, 2.5) for slant in (0, 0.9)]
            others = (complex(p.x + 2 * p.side, p.y + 1.3 * p.tilt) for each in self.blocks for p in each.pulls)
            crowded = any(abs(complex(x + 2 * side, y + 1.3 * tilt) - tip) < 2.2 for tip in others)
            if not (block.pulls or crowded) and all(
                z.imag > 0.3 and not any(b.is_near(z) for b in self.blocks) for z in swept
            ):
                free.append((block, x, y, side, tilt))
        require(free, "there is no room for another force")
        return random.choice(free)

    def structure(self) -> str:
        def key(block: Block, way: int) -> str:
            overhangs = [block.left < block.base[0], block.right > block.base[1]][::way]
            pulls = [(way * each.side, each.tilt) for each in block.pulls]
            above = [key(each, way) for each in sorted(block.above, key=lambda each: way * each.left)]
            return f"({way * block.peak} {overhangs} {pulls} {' '.join(above)})"

        return min(key(self.blocks[0], way) for way in (1, -1))

    def solve(self, work: Work) -> dict[str, Number]:
        """Each block, with all that it carries, is one free body."""
        work.say(
            "Take each block together with all that it carries. It can slide, or tip over either edge of its base."
        )
        limits = []
        for block in self.blocks[:1] if work.shortcut == GLUED else self.blocks:
            own = self._limits(work, block)
            if own:
                ways = listed(f"{how} at F = # N" for how in own)
                work.say(f"{block.name} would {ways}.", *own.values())
            limits += [(work.value(force), block, how, force) for how, force in own.items()]
        require(limits, "nothing ever moves")
        _, block, how, force = min(limits, key=lambda limit: limit[0])
        sizes = len(block.carried()), sum(len(each.pulls) for each in block.carried())
        work.demand(sizes[0] >= self.least[0] and sizes[1] >= self.least[1], "only a small part moves")
        work.say(f"The least of these decides: {block.name} is the first to {how}.")
        return {"F": force}

    def _limits(self, work: Work, block: Block) -> dict[str, Number]:
        heavy = [block] if work.shortcut == OWN_WEIGHT else block.carried()
        weights = [(work(each.mass) * work(self.g), each.centre) for each in heavy]
        weight, mu, pulls = sum(each for each, _ in weights), work(block.mu), []
        for pull in (pull for each in block.carried() for pull in each.pulls):
            cos, sin = (work.cos(pull.angle), work.sin(pull.angle)) if pull.angle else (1, 0)
            pulls.append(
                (pull, pull.times * pull.side * cos, pull.times * pull.tilt * sin * int(work.shortcut != LEVEL))
            )
        # Each is what holds the body, and what one newton of F does against that.
        ratios = {}
        if work.shortcut != NO_SLIP:
            sideways, lift = sum(fx for _, fx, _ in pulls), sum(fy for *_, fy in pulls)
            ratios["slide"] = mu * weight, work.size(sideways) + mu * lift
        for edge, side, word in zip(block.base, (-1, 1), ("left", "right"), strict=True):
            holding = side * sum(each * (edge - centre) for each, centre in weights)
            work.demand(work.value(holding) > 0.4 * work.value(weight), "the stack hardly stands by itself")
            turning = side * sum((pull.y - block.bottom) * fx - (pull.x - edge) * fy for pull, fx, fy in pulls)
            if work.shortcut != NO_TIP:
                ratios[f"tip to the {word}"] = holding, turning
        return {
            how: top / bottom for how, (top, bottom) in ratios.items() if min(map(work.value, (top, bottom))) > 1e-9
        }

    def simulate(self) -> dict[str, float]:
        """The largest F for which forces at the corners of the contacts can balance every single block."""
        count = len(self.blocks)
        balance, weights = np.zeros((count, 3, 3 * count + 1)), np.zeros((count, 3))
        cones = np.zeros((count, 2, 3 * count + 1))

        def wrench(at: complex, way: complex) -> np.ndarray:
            return np.array([way.real, way.imag, (at.conjugate() * way).imag])

        for number, block in enumerate(self.blocks):
            weights[number] = wrench(sum(block.outline) / len(block.outline), 1j * block.mass.value * self.g.value)
            for pull in block.pulls:
                balance[number, :, -1] += wrench(complex(pull.x, pull.y), pull.times * pull.way)
            for column, (x, way) in enumerate(zip((*block.base, 0), (1j, 1j, 1), strict=True), 3 * number):
                balance[number, :, column] = wrench(complex(x, block.bottom), way)
                if block.below:
                    balance[self.blocks.index(block.below), :, column] = wrench(complex(x, block.bottom), -way)
            cones[number, :, 3 * number : 3 * number + 3] = [[-block.mu.value, -block.mu.value, s] for s in (1, -1)]
        bounds = [(0, None), (0, None), (None, None)] * count + [(0, None)]
        goal, limits = -np.eye(3 * count + 1)[-1], (cones.reshape(2 * count, -1), np.zeros(2 * count))
        best = linprog(goal, *limits, balance.reshape(3 * count, -1), weights.ravel(), bounds)
        return {"F": -best.fun} if best.success else {}

    def story(self, layout: str) -> str:
        frictions = (f"{e.mu} between {e.name} and {e.below.name if e.below else 'the floor'}" for e in self.blocks)
        return (
            f"Uniform rigid blocks are stacked loosely on a level floor. {layout} The coefficient of static friction "
            f"is {listed(frictions)}. The acceleration of gravity is {self.g}. F is raised slowly from zero."
        )

    def caption(self) -> str:
        return (
            "The figure shows them to scale from the side, with their masses and the forces that pull on them. "
            "All corners, and the points at which forces act, are on the square grid. Angles are from the horizontal."
        )

    def in_words(self) -> str:
        rows = ["Seen from the side, with x to the right and y upwards in the same unit of length:"]
        for each in self.blocks:
            corners = listed(f"({z.real:g}, {z.imag:g})" for z in each.outline)
            shape = "triangle" if each.peak else "rectangle"
            rows.append(f"- {each.name}, of mass {each.mass}, is the {shape} with corners {corners}.")
            for pull in each.pulls:
                slant = f"at {pull.angle} {'above' if pull.tilt > 0 else 'below'} the horizontal"
                way = f"to the {'right' if pull.side > 0 else 'left'}, {slant if pull.tilt else 'horizontally'}"
                rows[-1] += f" A force {pull.size} pulls it at ({pull.x}, {pull.y}) {way}."
        return "\n".join([*rows, ""])

    def draw(self, figure: Figure) -> None:
        left, right = min(each.left for each in self.blocks) - 3, max(each.right for each in self.blocks) + 3
        for each in self.blocks:
            figure.shape(*(_SCALE * z for z in each.outline), fill=LIGHT, width=0)
        top = max(each.top for each in self.blocks) + 1
        xs, ys = ({_SCALE * n: str(n) for n in lines} for lines in (range(left, right + 1), range(top + 1)))
        figure.axes(xs, ys, ("x", "y"), gap=0.35)
        figure.ground(complex(_SCALE * left), complex(_SCALE * right))
        for each in self.blocks:
            figure.line(*(_SCALE * z for z in (*each.outline, each.outline[0])))
            centre = _SCALE * (sum(each.outline) / len(each.outline) - 0.2j * abs(each.peak))
            figure.text(centre + 0.17j, each.name)
            figure.note(each.mass.label, centre - 0.17j, [0])
            for pull in each.pulls:
                hook = _SCALE * complex(pull.x, pull.y)
                tip = hook + _SCALE * _ARROW * pull.way
                figure.disc(hook, 0.06, fill=0)
                figure.arrow(hook, tip, width=3)
                label = pull.size + (f" at {pull.angle.label}" if pull.angle else "")
                figure.note(
                    label, [tip + 0.05 * pull.way, tip + 0.15 * pull.way], [pull.side, pull.side + 1j * pull.tilt]
                )


FAMILY = Stack
