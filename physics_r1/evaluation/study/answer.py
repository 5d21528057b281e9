"""Gathers a study's finished evals into tables, and names all that is missing from them. It changes nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from physics_r1.evaluation.comparing.finished import Finished
from physics_r1.evaluation.comparing.seeds import one_arm
from physics_r1.evaluation.comparing.table import Row, Table, chosen_baseline, tabulate
from physics_r1.runs.evals import eval_name
from physics_r1.runs.failure import cause_of
from physics_r1.runs.folder import read_run
from physics_r1.runs.report.history import History, read_histories
from physics_r1.runs.study import Run, Study

_UNTRAINED = "untrained"


@dataclass(frozen=True)
class Outcome:
    """How far one run has come."""

    name: str
    run: Run
    history: History | None
    fault: str | None
    """Why it has not reached its last step, as the end of a sentence that begins with its name."""
    gpu_hours: float = 0
    hours: float = 0
    """Of the steps and validations that it has kept."""

    @property
    def step(self) -> int:
        return int(self.history.metrics[-1]["step"]) if self.history and self.history.metrics else 0


@dataclass(frozen=True)
class Answer:
    study: Study
    checkpoint: str
    """The one that the tables are of: `last`, `best` or a step."""
    outcomes: dict[str, list[Outcome]]
    """By arm."""
    table: Table
    """Against the baseline. It has no cells until an eval has finished."""
    against_untrained: list[Table]
    """One for each untrained model that is not the baseline."""
    gaps: list[str]
    """The runs and evals that failed or have not finished."""

    def table_with_gaps(self) -> Table:
        return replace(self.table, notes=[*self.gaps, *self.table.notes])


def read_answer(study: Study, baseline: str | None = None) -> Answer:
    """Unless chosen, the baseline is the first arm that has an eval. That of a lone arm is its untrained model."""
    checkpoint = next((each for each in study.checkpoints if each != "all"), "last")
    outcomes = {arm.name: [_outcome(run) for run in arm.runs] for arm in study.arms}
    bases = list(dict.fromkeys(arm.base for arm in study.arms if arm.base))
    untrained = {base: _UNTRAINED + f" ({base.name})" * (len(bases) > 1) for base in bases}
    found = [each for arm in study.arms for own in (arm.base_evals(), *map(Run.evals, arm.runs)) for each in own]
    benchmarks = study.benchmarks or sorted({each.benchmark for each in found})
    gaps = [f"{each.name} {each.fault}" for own in outcomes.values() for each in own if each.fault]

    rows: dict[str, Row] = {name: {} for name in (*untrained.values(), *outcomes)}
    for benchmark in benchmarks:
        expected = [(name, base / benchmark, True) for base, name in untrained.items()]
        expected += [
            (arm, _result_folder(each, benchmark, checkpoint), not each.fault)
            for arm, own in outcomes.items()
            for each in own
        ]
        for name, finished in _usable(expected, gaps):
            rows[name].setdefault(finished.title, []).append(finished)

    candidates = [*outcomes, *untrained.values()] if len(outcomes) > 1 else list(rows)
    baseline = chosen_baseline(rows, baseline or next((name for name in candidates if rows[name]), candidates[0]))
    table = tabulate(rows, baseline, list(untrained.values()), list(_doubts(rows)))
    others = [
        tabulate({name: rows[name]} | {arm.name: rows[arm.name] for arm in study.arms if arm.base == base}, name)
        for base, name in untrained.items()
        if name != baseline and rows[name]
    ]
    return Answer(study, checkpoint, outcomes, table, others, gaps)


def _result_folder(outcome: Outcome, benchmark: str, checkpoint: str) -> Path:
    step = int(checkpoint) if checkpoint.isdecimal() else outcome.run.steps or outcome.step
    # The suffix keeps a dot in the name from passing for one.
    return outcome.run.folder / "evals" / eval_name(f"{benchmark}.jsonl", step, checkpoint == "best")


def _usable(expected: list[tuple[str, Path, bool]], gaps: list[str]) -> Iterator[tuple[str, Finished]]:
    """Of each row's name, an eval's folder, and whether it is due. The others are added to the `gaps`."""
    read = []
    for name, folder, due in expected:
        if (folder / "summary.json").is_file():
            try:
                read.append((name, Finished(folder)))
            except InputError as error:
                gaps.append(f"The eval {folder} is left out: {error}")
        elif due:
            gaps.append(f"The eval {folder} has not {'finished' if (folder / 'eval.json').exists() else 'begun'}.")
    kinds = Counter((each.title, each.summary["problems_digest"]) for _, each in read)
    for name, each in read:
        if (each.title, each.summary["problems_digest"]) == kinds.most_common(1)[0][0]:
            yield name, each
        else:
            gaps.append(f"The eval {each.path} is left out: it is over other problems than the rest.")


def _doubts(rows: dict[str, Row]) -> Iterator[str]:
    for name, row in rows.items():
        for evals in row.values():
            try:
                yield from one_arm(evals, f"The row {name}")[1]
            except InputError as error:
                yield str(error).partition("\n")[0]


def _outcome(run: Run) -> Outcome:
    name, cause = run.folder.name, cause_of(run.folder)
    try:
        stored = read_run(run.folder)
        history = read_histories([run.folder])[0] if stored else None
    except InputError as error:
        return Outcome(name, run, None, f"cannot be read: {error}")
    if not (stored and history):
        return Outcome(name, run, None, f"failed before its first step: {cause}" if cause else "has not started.")
    seconds = [*history.series("seconds"), *history.series("validation/seconds")]
    gpu_seconds = sum(spent * _gpus(stored, history, step) for step, spent in seconds)
    outcome = Outcome(name, run, history, None, gpu_seconds / 3600, sum(spent for _, spent in seconds) / 3600)
    if outcome.step >= (run.steps or 0):
        return outcome
    place = f"step {outcome.step:,} of {run.steps:,}"
    return replace(outcome, fault=f"stopped at {place}: {cause}" if cause else f"has not finished: it is at {place}.")


def _gpus(stored: dict[str, Any], history: History, step: int) -> int:
    """Those that made this step, with the sampler's servers. A run may go on with another number."""
    starts = [start for start in stored.get("starts", ()) if start.get("step", 0) < max(step, 1)]
    count, _, card = str(starts[-1].get("hardware") if starts else "").partition(" x ")
    if card in ("", "CPU"):
        return 0
    servers = len(history.settings.get("sampler.urls") or ())
    return int(count) + servers * int(history.settings.get("sampler.tensor_parallel") or 1)
