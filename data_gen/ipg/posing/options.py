"""Four options, of which the right one cannot be told without the problem.

They are the corners of a square: the answer, two mistakes, and the product of their errors.
Both mistakes are traps where two fit, and otherwise one is.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from itertools import combinations, count
from random import Random

import numpy as np

from data_gen.ipg.formulas.numerals import write_number
from data_gen.ipg.posing.answers import Drawn, apart
from data_gen.ipg.rejection import Reason, Rejected
from data_gen.ipg.verifier import OPTION_FIGURES, OPTION_GAP

SLIP, BOTH = "a numerical slip", "the errors of the other two wrong options, multiplied"
_SURVEYED = 24
_STEEPER = 2
"""Problems whose traps are near their answer have a narrower range of sizes than all do. This makes up for it."""
_LEAST_SPREAD = 0.45


def options(right: float, traps: Mapping[str, float], rank: int, usual: list[float], random: Random) -> dict[str, str]:
    """The options as written, each with its mistake, shuffled. `rank` of them are smaller in size than the answer."""
    if len(usual) < 8:
        raise Rejected(Reason.CHOICES, "too little is known of this quantity's usual size")
    middle, spread, luck = float(np.mean(usual)), max(_LEAST_SPREAD, float(np.std(usual))), random.random()
    farthest = min(3, max(1.7, math.exp(0.55 * spread)))

    def density(value: float) -> float:
        return math.exp(-_STEEPER * ((math.log(abs(value)) - middle) / spread) ** 2 / 2)

    near = [(name, value / right) for name, value in traps.items() if 1 / farthest < abs(value / right) < farthest]
    random.shuffle(near)
    slips = [(SLIP, farthest ** (way * random.uniform(0.12, 1))) for way in (1, -1)]
    for (first, a), (second, b) in [*combinations(near, 2), *((trap, slip) for trap in near for slip in slips)]:
        corners = {"": right, first: right * a, second: right * b, BOTH: right * a * b}
        written = {write_number(value, OPTION_FIGURES): mistake for mistake, value in corners.items()}
        if (
            sum(abs(factor) < 1 for factor in (a, b, a * b)) == rank
            and all(apart(*pair, OPTION_GAP) for pair in combinations(map(abs, corners.values()), 2))
            # An exact answer is round more often than a product of mistakes is.
            and not any(f"{abs(value):.{OPTION_FIGURES - 1}e}"[OPTION_FIGURES] == "0" for value in corners.values())
            # Kept with this chance, each corner is as likely to be the answer, whatever sizes are usual.
            and luck * density(right) < min(map(density, corners.values()))
        ):
            return dict(random.sample(list(written.items()), 4))
    raise Rejected(Reason.CHOICES, "its traps make no fair set of options")


@cache
def usual_sizes(name: str, level: int) -> Mapping[str, list[float]]:
    """By unit, the logarithms of the answers in a fixed sample of a family's draws at this level."""
    sizes, solved = defaultdict(list), 0
    for draw in count():
        with suppress(Rejected):
            drawn = Drawn(name, level, draw, symbolic=False)
            drawn.solve()
            for each in drawn.traps:
                sizes[drawn.setup.asks[each].unit].append(math.log(abs(drawn.answers[each])))
            if (solved := solved + 1) == _SURVEYED:
                break
    return sizes
