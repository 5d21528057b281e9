"""The paired comparison of two evals, or of two sets of seeds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from physics_r1.evaluation.comparing.finished import Finished, differences, eval_folders, refuse_other_problems
from physics_r1.evaluation.comparing.seeds import Seeds, one_arm
from physics_r1.evaluation.comparing.spread import difference
from physics_r1.evaluation.statistics import ALPHA, Paired, paired, sign_tests

_TESTS = ("a_only", "b_only", "mcnemar_p", "sign_p")


@dataclass(frozen=True)
class Flip:
    id: str
    a: float
    """The share of right responses, over A's seeds and samples."""
    b: float


def compare(a: Sequence[Path], b: Sequence[Path]) -> dict[str, Any]:
    """The strict score's statistics, with those of each further score that all have under its name."""
    first, second, doubts = read_sets(a, b)
    evals = [*first.evals, *second.evals]
    shared = [score for score in first.first.scores if all(score in each.scores for each in evals)]
    scores = {score: contrast(score, first, second) for score in shared}
    unlike = [*doubts, *differences(first.first, second.first).values()]
    leaks = [note for each in evals for note in each.leak_notes()]
    return (
        scores.pop("strict")
        | scores
        | {
            "problems": len(first.first.problems),
            "evals": {"a": [str(each.path) for each in first.evals], "b": [str(each.path) for each in second.evals]},
            "cut_off": {"a": first.cut_off, "b": second.cut_off},
            "missing": [note for each in evals for note in each.missing_notes()],
            "differences": unlike,
            "leaks": leaks,
            "notes": seed_notes(first, second, "A", "B"),
            "warnings": [*(text for each in evals for text in each.warnings()), *unlike, *leaks],
        }
    )


def read_sets(a: Sequence[Path], b: Sequence[Path]) -> tuple[Seeds, Seeds, list[str]]:
    """With the doubts about them."""
    a, b = eval_folders(a), eval_folders(b)
    counts = Counter(path.resolve() for path in (*a, *b))
    if counts.total() > 2 and (twice := [path for path in (*a, *b) if counts[path.resolve()] > 1]):
        raise InputError(f"{twice[0]} is given twice, and would pass for another seed. Name each eval once.")
    first, ours = one_arm(list(map(Finished, a)), "--a")
    second, theirs = one_arm(list(map(Finished, b)), "--b")
    refuse_other_problems(first.first, second.first)
    return first, second, ours + theirs


def contrast(score: str, a: Seeds, b: Seeds, alpha: float = ALPHA) -> dict[str, Any]:
    """Over the problems that count in all evals. `alpha` is that of `ci` and `detectable`."""
    if not (names := _shared(score, a, b)):
        return dict.fromkeys([*(field.name for field in fields(Paired)), "p", "detectable", "seeds"]) | {"n": 0}
    families, first, second = list(map(a.first.family, names)), a.shares(score, names), b.shares(score, names)
    found = difference(first, second, families, lone_seed=_is_lone(a) or _is_lone(b))
    gaps = (second.mean(axis=0) - first.mean(axis=0)).tolist()
    if len(first) == len(second) == 1:
        row = asdict(paired(first[0].tolist(), second[0].tolist(), families, alpha))
        # The exact test knows only who does better, which is all there is to know of single responses.
        row["p"] = row["mcnemar_p"] if set(gaps) <= {-1, 0, 1} else found.p()
    else:
        row = {"n": len(names), "a": float(first.mean()), "b": float(second.mean()), "delta": found.delta}
        row |= {"ci": found.interval(alpha), "p": found.p(), **sign_tests(gaps, families)}
        row |= {"mcnemar_p": None, "sign_p": None}  # They would take the seeds for granted.
    row["detectable"] = found.detectable(alpha)
    row["seeds"] = {"a": first.mean(axis=1).tolist(), "b": second.mean(axis=1).tolist()}
    if (count := len(set(families))) < len(families):
        row["translations_as_one"] = {"n": count} | {key: row[key] for key in _TESTS}
    return row


def seed_notes(a: Seeds, b: Seeds, a_name: str, b_name: str) -> list[str]:
    """What an interval cannot know, where a side has one training."""
    lone = [name for name, side in ((a_name, a), (b_name, b)) if _is_lone(side)]
    several = [name for name, side in ((a_name, a), (b_name, b)) if len(side.trainings()) > 1]
    if lone and several:
        return [f"{lone[0]} has one seed, so the interval assumes that its seeds vary as those of {several[0]} do."]
    if lone:
        have = f"{lone[0]} has one seed" if len(lone) == 1 else f"{a_name} and {b_name} have one seed each"
        return [f"{have}, so the interval leaves out the spread over seeds. Another seed may fall outside it."]
    fixed = [name for name in (a_name, b_name) if name not in several]
    return [f"{fixed[0]} counts as a fixed model, with no spread over seeds."] if several and fixed else []


def flipped(a: Seeds, b: Seeds, score: str = "strict") -> list[Flip]:
    """The problems that one side mostly solves and the other mostly fails. The widest gaps come first."""
    names = _shared(score, a, b)
    shares = (side.shares(score, names).mean(axis=0).round(9).tolist() for side in (a, b))
    flips = [Flip(*each) for each in zip(names, *shares, strict=True) if min(each[1:]) < 0.5 < max(each[1:])]
    return sorted(flips, key=lambda flip: -round(abs(flip.b - flip.a), 6))


def _shared(score: str, a: Seeds, b: Seeds) -> list[str]:
    return Seeds([*a.evals, *b.evals]).names(score)


def _is_lone(side: Seeds) -> bool:
    return side.trained and len(side.trainings()) == 1
