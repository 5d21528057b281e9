"""What a set of generated problems covers, how varied its words are, and how program length grows with formulas."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from data_gen.ipg.formulas.library import Library
from data_gen.ipg.program import read_program
from data_gen.ipg.record import is_of_family
from data_gen.problem import Problem

_WINDOW = 100
_WORDS_FOR_PHRASES = 100_000


class Report:
    """Keeps counts and no problems."""

    def __init__(self, library: Library) -> None:
        self.library, self.count = library, 0
        self._formulas: Counter[str] = Counter()
        self._topics: Counter[str] = Counter()
        self._signatures: set[str] = set()
        self._features: Counter[str] = Counter()
        self._sizes: Counter[tuple[int, int]] = Counter()
        self._vocabulary: Counter[str] = Counter()
        self._sample: list[str] = []
        self._levels: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self._structures: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, problem: Problem) -> None:
        """The problem has passed the verifier."""
        self.count += 1
        if is_of_family(problem):
            self._levels[problem.metadata["family"]][int(problem.metadata["level"])] += 1
            self._structures[problem.metadata["family"]].add(problem.metadata["structure"])
        else:
            program = read_program(problem.metadata["program"], self.library)
            self._formulas.update(program.formulas)
            self._topics[problem.topic or ""] += 1
            self._signatures.add(program.signature)
            self._sizes[len(program.formulas), program.length] += 1
        self._features["multiple_choice"] += bool(problem.choices)
        self._features["with_diagram"] += bool(problem.images)
        self._features["with_givens_only_in_diagram"] += bool(problem.metadata.get("only_in_figure"))
        self._features["with_balance"] += "conservation" in problem.metadata
        words = re.findall("[a-z]{2,}", problem.problem.replace("<image>", "").lower())
        self._vocabulary.update(words)
        self._sample += words[: _WORDS_FOR_PHRASES - len(self._sample)]

    def summary(self) -> dict[str, Any]:
        chapters: dict[str, Any] = {
            name: {"problems": self._topics[name], "formulas": {}} for name in self.library.chapters
        }
        for formula in self.library.formulas.values():
            chapters[formula.chapter]["formulas"][formula.id] = self._formulas[formula.id]
        families = {
            name: {
                "problems": each.total(),
                "structures": len(self._structures[name]),
                "levels": dict(sorted(each.items())),
            }
            for name, each in sorted(self._levels.items())
        }
        return {
            "format": 1,
            "problems": self.count,
            "signatures": len(self._signatures),
            "mean_formulas": self._formulas.total() / self._sizes.total() if self._sizes else None,
            "formulas_in_use": len(self._formulas),
            "formulas_in_library": len(self.library.formulas),
            **self._features,
            "lexical": self._lexical(),
            "blueprint": blueprint(self._sizes),
            "chapters": chapters,
            **({"families": families} if families else {}),
        }

    def _lexical(self) -> dict[str, Any]:
        """A plain type-token ratio falls as a file grows, so the ratios are taken over fixed amounts of text."""
        words = self._sample
        windows = [words[start : start + _WINDOW] for start in range(0, len(words) - _WINDOW + 1, _WINDOW)]
        phrases = list(zip(words, words[1:], words[2:], strict=False))
        return {
            "words": self._vocabulary.total(),
            "vocabulary": len(self._vocabulary),
            "type_token_ratio": sum(len(set(each)) for each in windows) / _WINDOW / len(windows) if windows else None,
            "distinct_trigrams": len(set(phrases)) / len(phrases) if phrases else None,
        }


def blueprint(sizes: Mapping[tuple[int, int], int]) -> dict[str, Any]:
    """`sizes` counts the problems at each (formula count, program length). Means hide scatter: give both fits."""
    rows = {}
    for count in sorted({count for count, _ in sizes}):
        lengths = {length: times for (other, length), times in sizes.items() if other == count}
        problems = sum(lengths.values())
        rows[count] = {"problems": problems, "mean_length": sum(x * n for x, n in lengths.items()) / problems}
    means = {(count, row["mean_length"]): 1 for count, row in rows.items()}
    return {"by_formula_count": rows, "per_problem": _fit(sizes), "of_means": _fit(means)}


def _fit(points: Mapping[Any, int]) -> dict[str, float] | None:
    if len({x for x, _ in points}) < 2 or len({y for _, y in points}) < 2:
        return None
    total = sum(points.values())
    mean_x, mean_y = (sum(point[axis] * n for point, n in points.items()) / total for axis in (0, 1))
    xx, xy, yy = (
        sum((x - mean_x) ** (2 - power) * (y - mean_y) ** power * n for (x, y), n in points.items())
        for power in range(3)
    )
    return {"slope": xy / xx, "intercept": mean_y - xy / xx * mean_x, "r_squared": xy * xy / (xx * yy)}


def describe(summary: Mapping[str, Any]) -> str:
    rows = _composed(summary) if summary["signatures"] else []
    if families := summary.get("families"):
        rows.append(f"{'Family':<28}{'Problems':>9}{'Structures':>17}")
        rows += [f"{name:<28}{each['problems']:>9,}{each['structures']:>17,}" for name, each in families.items()]
    return "\n".join(rows)


def _composed(summary: Mapping[str, Any]) -> list[str]:
    lexical, fits = summary["lexical"], summary["blueprint"]
    rows = [
        f"{summary['problems']:,} problems, {summary['signatures']:,} signatures, {summary['mean_formulas']:.2f} "
        f"formulas each, {summary['formulas_in_use']} of {summary['formulas_in_library']} formulas in use.",
        f"{'Chapter':<28}{'Problems':>9}{'Formulas in use':>17}",
    ]
    for name, chapter in summary["chapters"].items():
        used = f"{sum(map(bool, chapter['formulas'].values()))} of {len(chapter['formulas'])}"
        rows.append(f"{name:<28}{chapter['problems']:>9,}{used:>17}")
    if lexical["type_token_ratio"]:
        rows.append(
            f"Words: {lexical['vocabulary']:,} different; type-token ratio {lexical['type_token_ratio']:.2f} in each "
            f"{_WINDOW}; {lexical['distinct_trigrams']:.0%} of trigrams distinct."
        )
    if fits["per_problem"] and fits["of_means"]:
        rows.append(
            f"Program length grows by {fits['per_problem']['slope']:.1f} a formula: R² "
            f"{fits['per_problem']['r_squared']:.2f} per problem, {fits['of_means']['r_squared']:.3f} for the means."
        )
    return rows
