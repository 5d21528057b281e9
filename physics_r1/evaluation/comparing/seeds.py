"""A set of evals that differ only in their seeds, and how that is known of two evals."""

import filecmp
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from data_gen.errors import InputError
from physics_r1.evaluation.comparing.finished import Finished, differences, refuse_other_problems
from physics_r1.evaluation.comparing.spread import Shares
from physics_r1.evaluation.folder import EvalFolder
from physics_r1.rollouts.model_spec import SEED_IN_NAME, without_words


@dataclass(frozen=True)
class Seeds:
    """They are over the same problems."""

    evals: Sequence[Finished]

    @property
    def first(self) -> Finished:
        return self.evals[0]

    @property
    def trained(self) -> bool:
        """Training with another seed would give another model. Of one made elsewhere, only a name can say so."""
        summary = self.first.summary
        name = summary["sampling"]["model"] if summary["sampling"] else "/".join(self.first.path.parts[-3:])
        return summary["training_seed"] is not None or bool(re.search(SEED_IN_NAME, name, re.IGNORECASE))

    @property
    def cut_off(self) -> float:
        return fmean(each.cut_off for each in self.evals)

    def having(self, score: str) -> "Seeds":
        return Seeds([each for each in self.evals if each.scores.get(score)])

    def names(self, score: str) -> list[str]:
        """The problems that count in every eval."""
        return [name for name in self.first.problems if all(name in each.scores[score] for each in self.evals)]

    def trainings(self) -> list[list[Finished]]:
        """Evals of one trained model differ only in their sampling, so together they are one seed."""
        found: dict[object, list[Finished]] = {}
        for each in self.evals:
            found.setdefault(model_of(each) if self.trained and each.summary["sampling"] else each, []).append(each)
        return list(found.values())

    def shares(self, score: str, names: Sequence[str]) -> Shares:
        rows = ([[each.scores[score][name] for name in names] for each in own] for own in self.trainings())
        return np.array([np.mean(own, axis=0) for own in rows])

    def copies(self) -> Iterator[str]:
        for a, b in combinations(self.evals, 2):
            first, second = (EvalFolder(each.path).responses_file for each in (a, b))
            if first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False):
                yield f"{a.path} and {b.path} count as two seeds, but hold the very same responses."


def one_arm(evals: Sequence[Finished], flag: str) -> tuple[Seeds, list[str]]:
    """A set that the user has named, and the doubts about it. Refuses what is known to be no set of seeds."""
    doubts = []
    for a, b in combinations(evals, 2):
        _refuse_repeats(a, b)
    for other in evals[1:]:
        refuse_other_problems(evals[0], other)
        unlike = list(differences(evals[0], other).values())
        doubts += [*unlike, *_other_arm(evals[0], other, flag, unlike)]
    seeds = Seeds(evals)
    return seeds, [*doubts, *seeds.copies()]


def name_of(each: Finished) -> tuple[str, ...]:
    """The same for the evals of one row of a table."""
    summary = each.summary
    if summary["labelled"]:
        return "label", summary["label"]
    if summary["sampling"]:
        return "configuration", summary["configuration"]
    # Nothing is known of responses made elsewhere, so all of the path has to say the same.
    return "path", *_without_seeds(each.path.resolve(), "evals?", re.escape(summary["benchmark"]))


def model_of(each: Finished) -> tuple[str | None, ...]:
    return tuple(each.summary["sampling"][key] for key in ("model", "revision", "weights", "content", "adapter"))


def other_seed(a: Finished, b: Finished) -> bool:
    """The two differ in a seed, and in nothing else."""
    if name_of(a) != name_of(b) or differences(a, b):
        return False
    if not a.summary["sampling"]:
        first, second = map(_seeds_in_path, (a, b))
        return bool(a.summary["labelled"] or (first and second and first != second))
    _refuse_repeats(a, b)
    if model_of(a) == model_of(b):
        return True
    if _recipe(a.summary) and _recipe(b.summary):
        return _recipe(a.summary) == _recipe(b.summary) and _seeds_of(a.summary) != _seeds_of(b.summary)
    return _named_as_seeds(a, b)


def _refuse_repeats(a: Finished, b: Finished) -> None:
    ours, theirs = a.summary["sampling"], b.summary["sampling"]
    if ours and theirs and model_of(a) == model_of(b) and ours["seed"] == theirs["seed"] and a.title == b.title:
        raise InputError(f"{a.path} and {b.path} are one model with one seed, not two seeds. Leave one out.")


def _other_arm(a: Finished, b: Finished, flag: str, unlike: list[str]) -> Iterator[str]:
    ours, theirs, both = a.summary, b.summary, f"{a.path} and {b.path}"
    if _recipe(ours) != _recipe(theirs) and ours["sampling"] and theirs["sampling"]:
        how = "Only one is known to come from a run."
        if _recipe(ours) and _recipe(theirs):
            how = " ".join(unlike) or "Their runs differ in more than the seed, or their steps do, or one is an export."
        text = f"{flag} mixes arms: {both} are not two seeds of one. {how}"
        if name_of(a) != name_of(b):
            raise InputError(f"{text}\nIf they are meant as seeds, give their evals one --label.")
        yield text
    elif _recipe(ours) and _recipe(theirs):
        if _seeds_of(ours) == _seeds_of(theirs):
            yield f"{both} count as two seeds, but both were trained with the seed {ours['training_seed']}."
    elif ours["sampling"] and theirs["sampling"]:
        if model_of(a) != model_of(b) and not _named_as_seeds(a, b):
            yield f"{flag} may mix arms: {both} are of two models, whose names differ in more than a seed."
    elif name_of(a) != name_of(b) and all(each.summary["labelled"] or _seeds_in_path(each) for each in (a, b)):
        yield f"{flag} may mix arms: the labels or the paths of {both} differ in more than a seed."


def _recipe(summary: dict[str, Any]) -> str | None:
    """Known only where a run made the model."""
    return None if summary["training_seed"] is None else summary["configuration"]


def _seeds_of(summary: dict[str, Any]) -> tuple[int, int]:
    return summary["training_seed"], summary["sampling"]["seed"]


def _named_as_seeds(a: Finished, b: Finished) -> bool:
    """Of models that were trained elsewhere, only the names can show it."""
    names = [Path(each.summary["sampling"]["model"]) for each in (a, b)]
    return names[0] != names[1] and _without_seeds(names[0]) == _without_seeds(names[1])


def _seeds_in_path(each: Finished) -> list[str]:
    return re.findall(SEED_IN_NAME, str(each.path.resolve()), re.IGNORECASE)


def _without_seeds(path: Path, *words: str) -> list[str]:
    return list(filter(None, (without_words(part, SEED_IN_NAME, *words) for part in path.parts)))
