"""Where the decisions on a problem file lie, and what they make of its problems. No source is ever changed."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from data_gen.decisions import ON_PROBLEMS, Decision, read_decisions
from data_gen.errors import InputError
from data_gen.files import write_whole
from data_gen.problem import Problem, read_problems
from data_gen.sources.source import Skipped
from physics_r1.problems.benchmarks import question_digest
from physics_r1.runtime.errors import listed

FILE = "decisions.jsonl"
DROPPED = "it was dropped by a decision"
_BUILT = {
    "manifest.json": ("train.jsonl", "validation.jsonl"),
    "audit.json": ("clean.jsonl", "held-back.jsonl"),
}
_COUNTS = ("pass_count", "rollouts")
_COPIED_FROM = "copied-from.json"


def mark_copy(copy: Path, source: Path) -> None:
    """Decisions on a copy belong to its source, which is what gets built again."""
    write_whole(copy.with_name(_COPIED_FROM), json.dumps({copy.name: os.path.relpath(source, copy.parent)}) + "\n")


def decisions_file(problems: Path) -> Path:
    """The files of a pool or an audit share their folder's. Any other has its own beside it."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        source = problems.parent / json.loads(problems.with_name(_COPIED_FROM).read_bytes())[problems.name]
        problems = Path(os.path.normpath(source)) if source.is_file() else problems
    built = any(problems.name in names and problems.with_name(mark).is_file() for mark, names in _BUILT.items())
    return problems.with_name(FILE if built else f"{problems.stem}.{FILE}")


def gather(found: Iterable[Path], named: Path | None = None) -> list[Decision]:
    """From those of the files `found` that exist, and from one that the user has `named`."""
    files = {file.resolve(): file for file in found if file.is_file()}
    decisions = [each for file in files.values() for each in read_decisions(file, named=False)]
    return decisions + (read_decisions(named) if named and named.expanduser().resolve() not in files else [])


def of_source(name: str, file: Path) -> list[Decision]:
    """Those beside a pool's source, with the ids that its problems have in the pool."""
    if not (file.is_file() and (decisions := gather([decisions_file(file)]))):
        return []
    # They are checked against the file as it was viewed, since importing may reword a problem.
    problems = {problem.id: problem for problem in read_problems(file)}
    fitting = {each for each in decisions if each.pool_id in problems and _fits(each, problems[each.pool_id])}
    return [
        replace(each, pool_id=f"{name}/{each.pool_id}", question="" if each in fitting else each.question)
        for each in decisions
        if each.typed or each.pool_id in problems
    ]


@dataclass
class Decided:
    problems: list[Problem] = field(default_factory=list)
    dropped: list[Skipped] = field(default_factory=list)
    corrected: list[str] = field(default_factory=list)
    pairs: list[Decision] = field(default_factory=list)
    """The verdicts on pairs, for an audit of `problems`."""
    warnings: list[str] = field(default_factory=list)

    def in_words(self) -> list[str]:
        told = f"Your decisions corrected {len(self.corrected):,} golds and dropped {len(self.dropped):,} problems."
        return [told] * bool(self.corrected or self.dropped) + [f"Warning: {each}" for each in self.warnings]


def apply_decisions(problems: Sequence[Problem], decisions: Sequence[Decision]) -> Decided:
    by_id, outcome = {problem.id: problem for problem in problems}, Decided()
    stale = {each for each in decisions if each.pool_id in by_id and not _fits(each, by_id[each.pool_id])}
    if stale:
        names = listed(sorted({repr(each.pool_id) for each in stale}))
        outcome.warnings.append(f"The decisions on {names} are not used: those ids now stand for other questions.")
    if lost := [each for each in decisions if each.typed and not each.named and each.pool_id not in by_id]:
        outcome.warnings.append(f"Decisions on unknown ids are not used ({len(lost):,}). {lost[0].unknown(set(by_id))}")
    current, chosen = [each for each in decisions if each not in stale], dict[str, Decision]()
    for each in (each for each in current if each.verdict in ON_PROBLEMS):
        if each.named and each.pool_id not in by_id:
            raise each.unknown(set(by_id))
        first = chosen.setdefault(each.pool_id, each)
        if (first.verdict, first.answer, first.unit) != (each.verdict, each.answer, each.unit):
            raise InputError(f"{each.where}: {first.where} decides otherwise on '{each.pool_id}'. Remove one.")
    for problem in problems:
        decision = chosen.get(problem.id)
        if decision and decision.verdict == "drop":
            outcome.dropped.append(Skipped(problem.id, DROPPED))
        elif decision and _changes_gold(decision, problem):
            outcome.problems.append(_corrected(problem, decision))
            outcome.corrected.append(problem.id)
            if decision.typed and problem.unit and not decision.unit and not any(map(str.isalpha, decision.answer)):
                outcome.warnings.append(
                    f"{decision.where}: the new gold of '{problem.id}' has no unit, and the old one was in "
                    f"{problem.unit}. If it needs one, put it in 'unit'."
                )
        else:
            outcome.problems.append(problem)
    gone = {each.id for each in outcome.dropped}
    outcome.pairs = [each for each in current if each.verdict not in ON_PROBLEMS and each.pool_id not in gone]
    return outcome


def is_pending(decision: Decision, problem: Problem | None) -> bool:
    """Whether building it in would change or remove this problem of a finished pool."""
    if not (problem and _fits(decision, problem)):
        return False
    return decision.verdict in ("drop", "duplicate") or _changes_gold(decision, problem)


def pending_note(file: Path) -> str | None:
    """What to tell someone who starts to train on `file`."""
    place = decisions_file(file)
    try:
        decisions = gather([place])
        problems = {problem.id: problem for problem in read_problems(file)} if decisions else {}
    except InputError as error:
        return f"Warning: The decisions on {file} cannot be checked. {error}"
    if not (waiting := [each for each in decisions if is_pending(each, problems.get(each.pool_id))]):
        return None
    names = listed(dict.fromkeys(repr(each.pool_id) for each in waiting))
    return (
        f"Warning: {len(waiting):,} decisions in {place} are not built into {file.name}, so this run does not use "
        f"them: {names}. {how_to_build(place)}"
    )


def how_to_build(place: Path) -> str:
    """For a decisions file."""
    if place.name == FILE and place.with_name("audit.json").is_file():
        return "To build them in, run the same `physics-r1 audit` command again."
    if place.name == FILE and any(place.with_name(name).exists() for name in ("manifest.json", "stages")):
        return "To build them in, run the same `physics-r1 pool` command again."
    if place.with_name(place.name.replace(FILE, "counts.jsonl")).is_file():
        return "To build them in, run the same `physics-r1 curriculum` command again."
    if place.name.endswith(f".{FILE}"):
        return "`physics-r1 pool`, `audit` and `curriculum` build them in when they read that problem file."
    return f"To build them in, give `audit` --decisions {place}, or `pool` audit.decisions={place}."


def _fits(decision: Decision, problem: Problem) -> bool:
    return decision.question in ("", question_digest(problem))


def _changes_gold(decision: Decision, problem: Problem) -> bool:
    return decision.verdict == "new_gold" and (decision.answer, decision.unit or None) != (problem.answer, problem.unit)


def _corrected(problem: Problem, decision: Decision) -> Problem:
    """Its pass counts go, as they were taken against the old gold, and training would skip it for them."""
    metadata = {key: value for key, value in problem.metadata.items() if key not in _COUNTS}
    metadata["corrected_from"] = " ".join(filter(None, [problem.answer, problem.unit]))
    return problem.model_copy(update={"answer": decision.answer, "unit": decision.unit or None, "metadata": metadata})
