"""Audits a problem file against benchmarks, and writes the audit's folder."""

import json
import os
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from data_gen.audit import AuditResult, AuditSettings, Match, audit
from data_gen.errors import InputError
from data_gen.files import file_hash, locked, together, write_whole, writing_to
from data_gen.problem import Problem, read_problems, write_problems
from data_gen.sources.formats.table import columns_aside
from physics_r1.pool.audit_report import audit_page
from physics_r1.pool.auditing import name_and_copy, shown_progress
from physics_r1.pool.compared import COMPARED, write_compared
from physics_r1.problems.benchmarks import load_benchmark
from physics_r1.problems.decisions import FILE, apply_decisions, decisions_file, gather
from physics_r1.runs.audited import inherit_audit, record_audit
from physics_r1.runtime.outputs import refuse_inputs, write_lines

_FORMAT = 1
_HELD_BACK = "held-back.jsonl"
_FILES = (_HELD_BACK, "matches.jsonl", "repeats.jsonl", COMPARED, "report.html", "clean.jsonl", "audit.json")


def settings_of(**options: object) -> AuditSettings:
    try:
        return AuditSettings.model_validate({name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        option = f"--{str(fault['loc'][0]).replace('_', '-')}" if fault["loc"] else "The options do not fit"
        raise InputError(f"{option}: {fault['msg'].removeprefix('Value error, ')}.") from None


def audit_to_folder(
    source: str, benchmarks: Sequence[str], out: Path, settings: AuditSettings, deduplicate: bool
) -> str:
    """Returns what to tell the user. The files of an earlier audit are replaced all together, or not at all."""
    out = out.expanduser()
    _check_folder(out, [source, *benchmarks, *([settings.decisions] if settings.decisions else [])])
    found = [decisions_file(Path(source).expanduser()), out / FILE]
    decided = apply_decisions(read_problems(source), gather(found, settings.decisions))
    if not (pool := decided.problems):
        raise InputError(f"The decisions drop every problem of {source}. Remove some.")
    against = _loaded(benchmarks)
    with shown_progress() as show:
        result = audit(pool, against, settings, show, decided.pairs)
    repeats = {match.pool_id for match in result.within_pool} if deduplicate else set()
    clean = [problem for problem in result.clean if problem.id not in repeats]
    result, doubts = replace(result, clean=clean), result.in_review
    summary = {
        "format": _FORMAT,
        "pool": source,
        "pool_from_here": os.path.relpath(Path(source).expanduser(), out),
        "benchmarks": {name: len(problems) for name, problems in against.items()},
        "settings": settings.model_dump(mode="json", exclude={"cache"}) | {"embedders": settings.models},
        "problems": len(pool),
        "duplicate": len(result.removed),
        "review": len(doubts.keys() - repeats),
        "repeats": len(result.within_pool),
        "clean": len(clean),
        "corrected": decided.corrected,
        "dropped": [each.id for each in decided.dropped],
    }
    with locked(out, "--out"), writing_to(out, "--out"), together(out / name for name in _FILES) as staged:
        write_whole(out / "report.html", audit_page(Path(source).name, pool, against, result, settings))
        write_lines(out / "matches.jsonl", map(Match.record, result.matches))
        write_lines(out / "repeats.jsonl", map(Match.record, result.within_pool))
        write_compared(out, pool, against, result)
        write_problems(out / "clean.jsonl", clean)
        # By this a run tells a second audit, which it outlasts, from an edit.
        files = {"clean.jsonl": {"sha256": file_hash(staged[out / "clean.jsonl"])}}
        write_whole(out / "audit.json", json.dumps(summary | {"files": files}, indent=2) + "\n")
        if doubts and settings.review == "drop":
            write_problems(out / _HELD_BACK, (problem for problem in pool if problem.id in doubts))
        if clean:
            inherit_audit(out, clean, Path(source).expanduser())
            record_audit(out, clean, against, sum(problem.id in doubts for problem in clean), bool(settings.models))
    warnings = settings.warnings + [
        f"In {name}, the column '{column}' names pictures, which were not compared. Rename it to 'images'."
        for name, problems in [(source, pool), *against.items()]
        for column, pictures in columns_aside(problems).items()
        if pictures
    ]
    told = [*decided.in_words(), _told(result, summary, out, settings, deduplicate)]
    return "\n".join([*told, *(f"Warning: {each}" for each in warnings)])


def _check_folder(out: Path, inputs: Sequence[str | Path]) -> None:
    refuse_inputs((out / name for name in _FILES), map(Path, inputs), "--out")
    try:
        tempfile.TemporaryFile(dir=next(each for each in (out, *out.absolute().parents) if each.exists())).close()
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror or error}. Choose another --out.") from None


def _loaded(names: Sequence[str]) -> dict[str, list[Problem]]:
    """By title, but as they were given where two share one, such as `a/test.jsonl` and `b/test.jsonl`."""
    benchmarks = {name: load_benchmark(*name_and_copy(name)) for name in dict.fromkeys(names)}
    titles = [benchmark.name for benchmark in benchmarks.values()]
    return {each.name if titles.count(each.name) == 1 else name: each.problems for name, each in benchmarks.items()}


def _told(
    result: AuditResult, summary: dict[str, object], out: Path, settings: AuditSettings, deduplicate: bool
) -> str:
    lines = [f"Copies of benchmark problems: {summary['duplicate']:,} of {summary['problems']:,}, removed."]
    if summary["review"]:
        fate = "kept, though they may be copies" if settings.review == "keep" else f"held back in {out / _HELD_BACK}"
        lines.append(f"In review: {summary['review']:,}, {fate}. Settle them with --judge or `physics-r1 view {out}`.")
    if result.within_pool:
        fate = "removed." if deduplicate else "kept. Remove them with --deduplicate."
        lines.append(f"Repeats within the pool: {len(result.within_pool):,}, {fate}")
    lines.append(f"Left: {summary['clean']:,}, in {out / 'clean.jsonl'}. The report: {out / 'report.html'}")
    return "\n".join(lines)
