"""Measures how well the right option can be guessed without the problem. Chance is 25% on four options.

python scripts/check_options.py problems.jsonl

The file holds multiple-choice problems from `generate`, of the families or of the composer. Each guesser sees the
options, their unit, and the family or the scene. It is scored on problems that it was not fitted to.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable
from itertools import combinations

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.model_selection import KFold

from data_gen.ipg.formulas.numerals import read_amount
from data_gen.problem import Problem, read_problems


def group(problem: Problem) -> str:
    return str(problem.metadata.get("family") or problem.metadata.get("scene") or problem.topic)


def clues(values: list[float], own: int) -> list[float]:
    """What sets one option apart from the others."""
    value, sizes = values[own], np.log(np.abs(values) + 1e-30)
    others = np.delete(sizes, own) - sizes[own]
    digits = f"{abs(value):.5e}".partition("e")[0].replace(".", "").rstrip("0")
    simple = sum(np.isclose(abs(gap), np.log([1, 2, 4, 10, math.sqrt(2), math.pi]), atol=0.01).any() for gap in others)
    return [
        *(own, sizes[own], len(digits), int(digits[-1:] or 0), simple),
        *(value > 0, sum(value * each > 0 for each in values), (others < 0).sum(), others.mean()),
        *np.sort(others),
        *np.sort(abs(others)),
        min(abs(one + other) for one, other in combinations(others, 2)),
    ]


def main(path: str) -> None:
    problems = [each for each in read_problems(path) if each.choices and len(each.choices) == 4]
    options = [[read_amount(text) for text in each.choices or ()] for each in problems]
    values = [[option.number for option in each] for each in options]
    right, sizes = np.array(["ABCD".index(str(each.answer)) for each in problems]), np.log(np.abs(values) + 1e-30)
    groups = np.array([group(each) for each in problems])
    kinds = np.array([f"{name} {each[0].unit}" for name, each in zip(groups, options, strict=True)])
    codes = [np.unique(each, return_inverse=True)[1] for each in (groups, kinds)]
    features = np.array(
        [[[*clues(each, own), codes[0][n], codes[1][n]] for own in range(4)] for n, each in enumerate(values)], float
    )
    guesses: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(len(problems), int))
    models: dict[str, Callable[[], HistGradientBoostingClassifier | ExtraTreesClassifier]] = {
        "Gradient boosting": lambda: HistGradientBoostingClassifier(max_depth=4, learning_rate=0.05, random_state=0),
        "Extra trees": lambda: ExtraTreesClassifier(150, min_samples_leaf=8, random_state=0),
    }
    for seen, unseen in KFold(5, shuffle=True, random_state=0).split(right):
        answers = sizes[seen, right[seen]]
        usual = {kind: np.median(answers[kinds[seen] == kind]) for kind in set(kinds[seen])}
        offsets = sizes - np.array([usual.get(kind, 0) for kind in kinds])[:, None]
        guesses["Nearest to the usual size"][unseen] = abs(offsets[unseen]).argmin(axis=1)
        table = np.dstack([features, offsets, abs(offsets).argsort().argsort()])
        for name, make in models.items():
            model = make().fit(np.vstack(table[seen]), np.eye(4)[right[seen]].ravel())
            guesses[name][unseen] = model.predict_proba(np.vstack(table[unseen]))[:, 1].reshape(-1, 4).argmax(axis=1)
    print(f"{len(problems):,} problems. The standard error is {math.sqrt(0.25 * 0.75 / len(problems)):.1%}.")
    for name, guess in guesses.items():
        print(f"{name:<28}{(guess == right).mean():>7.1%}")
    best = max(guesses.values(), key=lambda guess: (guess == right).mean()) == right
    print("The best of them:", ", ".join(f"{name} {best[groups == name].mean():.0%}" for name in sorted(set(groups))))


if __name__ == "__main__":
    main(*sys.argv[1:])
