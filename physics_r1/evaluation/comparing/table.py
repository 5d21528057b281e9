"""Arms against benchmarks: each score with its interval, and its difference from a baseline."""

import difflib
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from data_gen.errors import InputError
from physics_r1.evaluation.comparing.finished import (
    Finished,
    asked_otherwise,
    differences,
    eval_folders,
    refuse_other_problems,
)
from physics_r1.evaluation.comparing.paired import contrast, seed_notes
from physics_r1.evaluation.comparing.seeds import Seeds, model_of, name_of, other_seed
from physics_r1.evaluation.comparing.spread import score_interval
from physics_r1.evaluation.leaks import is_leaked
from physics_r1.evaluation.results import SCORES
from physics_r1.evaluation.statistics import ALPHA
from physics_r1.runtime.errors import listed

Row = dict[str, list[Finished]]
"""One arm's evals, by benchmark. Those of one benchmark differ in nothing but their seeds."""


@dataclass(frozen=True)
class Gain:
    """Over the baseline. `ci`, `p_corrected` and `detectable` allow for the `comparisons`, by Bonferroni's rule."""

    n: int
    delta: float
    ci: tuple[float, float]
    p: float
    p_corrected: float
    detectable: float
    comparisons: int

    @property
    def is_clear(self) -> bool:
        return self.p_corrected < ALPHA


@dataclass(frozen=True)
class Cell:
    arm: str
    benchmark: str
    score: str
    n: int
    """The problems that count in every seed, of all `problems`."""
    problems: int
    seeds: int
    accuracy: float
    sd: float | None
    ci: tuple[float, float]
    difference: Gain | None
    leak: bool
    evals: list[str]


@dataclass(frozen=True)
class Table:
    rows: Mapping[str, Row]
    baseline: str
    cells: list[Cell]
    """By benchmark, then by score, then by arm. An arm without that score has none."""
    notes: list[str]
    """What belongs under the table: leaks, missing responses, and how the evals differ."""
    warnings: list[str]

    @property
    def benchmarks(self) -> list[str]:
        return _benchmarks(self.rows)

    def column(self, benchmark: str, score: str) -> dict[str, Cell]:
        return {cell.arm: cell for cell in self.cells if (cell.benchmark, cell.score) == (benchmark, score)}

    def cut_off(self, arm: str, benchmark: str) -> float | None:
        return Seeds(evals).cut_off if (evals := self.rows[arm].get(benchmark)) else None


def make_table(folders: Sequence[Path], baseline: str | None = None) -> Table:
    """Finds out which evals are seeds of one arm."""
    rows: list[Row] = []
    firsts: dict[str, Finished] = {}
    for each in map(Finished, {path.resolve(): path for path in eval_folders(folders)}.values()):
        refuse_other_problems(firsts.setdefault(each.title, each), each)
        fitting = [row for row in rows if _belongs(each, row)]
        if not fitting:
            rows.append({})
        # Its own seeds come before a row that only has room for it.
        row = max(fitting, key=lambda row: each.title in row, default=rows[-1])
        row.setdefault(each.title, []).append(each)
    rows, joints = _one_row_a_model(rows)
    named = dict(zip(_labels(rows), rows, strict=True))
    return tabulate(named, chosen_baseline(named, baseline), notes=joints)


def tabulate(rows: Mapping[str, Row], baseline: str, aside: Sequence[str] = (), notes: Sequence[str] = ()) -> Table:
    """The arms that are set `aside` are not compared with the baseline. A benchmark's evals have the same problems."""
    evals = [each for row in rows.values() for seeds in row.values() for each in seeds]
    said = [note for each in evals for note in (*each.leak_notes(), *each.missing_notes())]
    cells = []
    for benchmark in _benchmarks(rows):
        column = {arm: Seeds(row[benchmark]) for arm, row in rows.items() if benchmark in row}
        others = [arm for arm in column if arm not in (baseline, *aside)]
        cells += [cell for score in SCORES for cell in _cells(score, column, baseline, others)]
        said += _unlike(benchmark, list(column.values()))
        if baseline in column:
            said += [note for arm in others for note in seed_notes(column[baseline], column[arm], baseline, arm)]
        elif others:
            said.append(f"{baseline} has no eval on {benchmark}, so there are no differences from it.")
    warnings = [text for each in evals for text in each.warnings()]
    warnings += [text for row in rows.values() for seeds in row.values() for text in Seeds(seeds).copies()]
    return Table(rows, baseline, cells, list(dict.fromkeys([*said, *notes])), warnings)


def chosen_baseline(rows: Mapping[str, Row], choice: str | None) -> str:
    """By its name, or by a folder that holds its evals and no other arm's. Unless chosen, it is the first."""
    if choice is None or choice in rows:
        return next(iter(rows)) if choice is None else choice
    folder = Path(choice).expanduser().resolve()
    holding = [
        arm
        for arm, row in rows.items()
        if any(each.path.resolve().is_relative_to(folder) for seeds in row.values() for each in seeds)
    ]
    if len(holding) == 1:
        return holding[0]
    close = difflib.get_close_matches(choice, rows, n=1)
    hint = f"Did you mean '{close[0]}'?" if close else f"The rows: {listed(map(repr, rows))}."
    raise InputError(f"--baseline {choice} is no row's name, and no folder of one row's evals. {hint}")


def _benchmarks(rows: Mapping[str, Row]) -> list[str]:
    return list(dict.fromkeys(benchmark for row in rows.values() for benchmark in row))


def _cells(score: str, column: Mapping[str, Seeds], baseline: str, others: Sequence[str]) -> Iterator[Cell]:
    scored = {arm: own for arm, seeds in column.items() if (own := seeds.having(score)).evals and own.names(score)}
    others = [arm for arm in others if arm in scored and baseline in scored]
    for arm, seeds in scored.items():
        names, evals = seeds.names(score), seeds.evals
        shares, samples = seeds.shares(score, names), sum(each.summary["samples"] for each in evals)
        means = [statistics.fmean(each.scores[score][name] for name in names) for each in evals]
        yield Cell(
            arm=arm,
            benchmark=seeds.first.title,
            score=score,
            n=len(names),
            problems=len(seeds.first.problems),
            seeds=len(evals),
            accuracy=float(shares.mean()),
            sd=statistics.stdev(means) if len(means) > 1 else None,
            ci=score_interval(shares, list(map(seeds.first.family, names)), samples),
            difference=_gain(score, scored[baseline], seeds, len(others)) if arm in others else None,
            leak=any(is_leaked(each.summary) for each in evals),
            evals=[str(each.path) for each in evals],
        )


def _gain(score: str, baseline: Seeds, arm: Seeds, comparisons: int) -> Gain | None:
    row = contrast(score, baseline, arm, ALPHA / comparisons)
    if not row["n"]:
        return None
    corrected = min(1.0, row["p"] * comparisons)
    return Gain(row["n"], row["delta"], row["ci"], row["p"], corrected, row["detectable"], comparisons)


def _one_row_a_model(rows: list[Row]) -> tuple[list[Row], list[str]]:
    """Joins a model's rows if no benchmark is in two of them, as when each has its own token limit. With notes."""
    by_model: dict[object, list[Row]] = {}
    for number, row in enumerate(rows):
        evals = [each for seeds in row.values() for each in seeds]
        known = evals[0].summary["sampling"] and not evals[0].summary["labelled"]
        by_model.setdefault(frozenset(map(model_of, evals)) if known else number, []).append(row)
    joined, notes = [], []
    for first, *others in by_model.values():
        whole = {benchmark: seeds for row in (first, *others) for benchmark, seeds in row.items()}
        if len(whole) < sum(map(len, (first, *others))):
            joined += [first, *others]
        else:
            joined.append(whole)
            notes += [note for row in others for note in asked_otherwise(_first(first), _first(row))]
    return joined, notes


def _first(row: Row) -> Finished:
    return next(iter(row.values()))[0]


def _belongs(new: Finished, row: Row) -> bool:
    if seeds := row.get(new.title):
        return all(other_seed(old, new) for old in seeds)
    return name_of(new) == name_of(_first(row))


def _labels(rows: list[Row]) -> list[str]:
    firsts = list(map(_first, rows))
    counts = Counter(each.summary["label"] for each in firsts)
    return [f"{label} ({each.path})" if counts[label := each.summary["label"]] > 1 else label for each in firsts]


def _unlike(benchmark: str, column: list[Seeds]) -> Iterator[str]:
    """How each row differs from its column's first."""
    for other in column[1:]:
        yield from differences(column[0].first, other.first).values()
    if len(judges := {judge for seeds in column for each in seeds.evals for judge in each.summary["judges"][:1]}) > 1:
        yield f"The liberal scores on {benchmark} are by different judges: {', '.join(sorted(judges))}."
