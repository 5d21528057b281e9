"""How often the 95% interval of `compare --a ... --b ...` holds the true difference, in simulated studies.

    python scripts/simulate_seeds.py [STUDIES]

Each study draws its own problems and seeds. A response is right if a sum of normal draws is above zero: the arm's
level, the problem's ease, how the problem suits the arm, the seed's effect and the response's luck. So the true
accuracies are known exactly. Exits with 1 if a regime with three seeds an arm is outside 93% to 97%.
"""

import itertools
import math
import sys
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from physics_r1.evaluation.comparing.spread import difference

EASE, SUITS = 1.5, 0.3
"""Deviations, where luck has 1. Two responses to one problem then agree about four times in five."""
SPREADS = {"none": 0.0, "small": 0.08, "even": 0.2, "dominant": 0.7}


@dataclass(frozen=True)
class Regime:
    problems: int
    accuracy: float
    spreads: tuple[float, float]
    gain: float = 0.03
    seeds: tuple[int, int] = (3, 3)
    samples: int = 1
    languages: int = 1
    untrained: bool = False


@dataclass(frozen=True)
class Found:
    covered: float
    without_seeds: float
    """The coverage of the problems' part alone."""
    detected: float
    detectable: float


def simulate(regime: Regime, studies: int, seed: int = 0) -> Found:
    random, distinct = np.random.default_rng(seed), regime.problems // regime.languages
    families, outcomes = list(range(distinct)) * regime.languages, []
    accuracies = regime.accuracy, regime.accuracy + regime.gain
    for _ in range(studies):
        ease, arms = random.normal(0, EASE, distinct), []
        for accuracy, spread, seeds in zip(accuracies, regime.spreads, regime.seeds, strict=True):
            level = special.ndtri(accuracy) * math.hypot(1, EASE, SUITS, spread)
            skill = level + ease + random.normal(0, SUITS, distinct) + random.normal(0, spread, (seeds, 1))
            chances = np.tile(special.ndtr(skill), regime.languages)
            arms.append((random.random((regime.samples, *chances.shape)) < chances).mean(axis=0))
        found = difference(*arms, families, lone_seed=not regime.untrained)
        error, margin = abs(found.delta - regime.gain), found.margin()
        alone = error <= found.problems.margin(0.05)
        outcomes.append((error <= margin, alone, found.delta > margin, found.detectable()))
    return Found(*np.mean(outcomes, axis=0))


def main(studies: int) -> int:
    print("Three seeds an arm. Coverage in %, with that of the problems' part alone in brackets.")
    print(f"{'seed spread':44}" + "".join(f"{name:>14}" for name in SPREADS))
    numbers = itertools.count()

    def row(title: str, regime: Regime, count: int = studies // 5) -> list[float]:
        """`regime.spreads` says which arms have a spread."""
        regimes = (
            replace(regime, spreads=tuple(each * spread for each in regime.spreads)) for spread in SPREADS.values()
        )
        found = [simulate(each, count, next(numbers)) for each in regimes]
        print(f"{title:44}" + "".join(f"{100 * each.covered:7.1f} ({100 * each.without_seeds:4.1f})" for each in found))
        return [each.covered for each in found]

    usual, held = Regime(200, 0.4, (1, 1)), []
    for problems, accuracy in itertools.product((60, 200, 500), (0.1, 0.4)):
        held += row(f"{problems} problems, accuracy {accuracy:.0%}", Regime(problems, accuracy, (1, 1)), studies)
    held += row("200 problems, 4 samples each", replace(usual, samples=4), studies)
    held += row("100 problems in two languages", replace(usual, languages=2), studies)
    print(f"From {min(held):.1%} to {max(held):.1%}.\n\nOther designs, at 200 problems and accuracy 40%.")
    row("5 seeds against 5", replace(usual, seeds=(5, 5)))
    row("3 seeds against 5", replace(usual, seeds=(3, 5)))
    row("2 seeds against 3", replace(usual, seeds=(2, 3)))
    row("2 seeds against 2", replace(usual, seeds=(2, 2)))
    row("1 seed against 3", replace(usual, seeds=(1, 3)))
    row("an untrained model against 3 seeds", replace(usual, seeds=(1, 3), spreads=(0, 1), untrained=True))
    row("3 seeds against 3, and only one arm varies", replace(usual, spreads=(0, 1)))
    print("\nHow often a gain of the size that is called detectable is detected.")
    for name, spread in SPREADS.items():
        regime = replace(usual, accuracy=0.3, spreads=(spread, spread))
        gain = simulate(regime, studies // 10).detectable
        detected = simulate(replace(regime, gain=gain), studies // 10).detected
        print(f"{name:>10}: {100 * gain:4.1f} points, {detected:.0%}")
    return int(not 0.93 <= min(held) <= max(held) <= 0.97)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000))
