"""`curriculum` from end to end."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import locked_file, together, write_whole, writing_to
from data_gen.problem import read_problems, write_problems
from data_gen.sources.importing import reasons
from data_gen.tables.rows import hub_dataset
from physics_r1.hub.datasets import cached_dataset
from physics_r1.pool.curriculum.counts import Count, apply_band, count_passes
from physics_r1.pool.curriculum.report import curriculum_page
from physics_r1.pool.curriculum.settings import Settings, curriculum_settings, shipped_recipe_for
from physics_r1.problems.decisions import DROPPED, apply_decisions, decisions_file, gather
from physics_r1.runs.audited import inherit_audit
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.outputs import refuse_inputs, write_lines
from physics_r1.runtime.progress import say

STORE = "curriculum-rollouts"
"""Beside --out, so that a second file with another band samples nothing either."""


@dataclass(frozen=True)
class Job:
    pool: str
    out: Path
    settings: Settings

    @property
    def file(self) -> Path | None:
        """Where the problems can be read without a network."""
        return cached_dataset(dataset) if (dataset := hub_dataset(self.pool)) else Path(self.pool)


def job_of(parameters: Mapping[str, Any]) -> Job:
    """From the command's parsed parameters, which `submit curriculum` has too."""
    pool, out = parameters["pool"], Path(parameters["out"]).expanduser()
    if out.suffix.lower() not in (".jsonl", ".ndjson", ".json"):
        raise InputError(f"--out {out} must be a file that ends in .jsonl.")
    refuse_inputs([out, *_beside(out)], [Path(pool)], "--out")
    chosen = {name: parameters[name] for name in ("model", "recipe", "rollouts", "min_passes", "max_passes")}
    if chosen["model"] and not chosen["recipe"] and (recipe := shipped_recipe_for(pool, chosen["model"])):
        say(f"The recipe {recipe} trains this model on these problems, so they are asked as it asks them.")
        chosen["recipe"] = recipe
    return Job(pool, out, curriculum_settings(overrides=parameters["overrides"] or (), **chosen))


def filter_to_file(job: Job) -> str:
    """Write the kept problems, all counts and the report. Returns the outcome, in words."""
    band, (counts_file, page, dropped_file) = job.settings.band, _beside(job.out)
    found = map(decisions_file, filter(None, [job.file and job.file.expanduser(), job.out]))
    decided = apply_decisions(given := read_problems(job.file or job.pool), gather(found))
    if not (problems := decided.problems):
        raise InputError(f"The decisions drop every problem of {job.pool}. Remove some.")
    with locked_file(job.out, "--out"):
        counts = count_passes(problems, job.settings, job.out.parent / STORE, "--out")
        gone = {each.id for each in decided.dropped}
        counts += [Count(problem, fault=DROPPED) for problem in given if problem.id in gone]
        kept, dropped = apply_band(counts, band)
        with writing_to(job.out, "--out"), together([counts_file, page, dropped_file, *[job.out] * bool(kept)]):
            write_counts(counts, job.settings, counts_file, page)
            if dropped:
                write_problems(dropped_file, (count.problem for count in counts if count.dropped(band)))
            if kept:
                write_problems(job.out, kept)
                if job.file:
                    inherit_audit(job.out.parent, kept, job.file.expanduser())
    outcome = f"Kept {len(kept):,} of {len(counts):,} problems: those with {band.low} to {band.high} passes"
    lines = [f"{outcome} in {band.rollouts} rollouts.", *reasons(dropped), *length_warning(counts, job.settings)]
    lines += decided.in_words()
    if not kept:
        left = "is left as it was" if job.out.exists() else "was not written"
        lines.append(f"{job.out} {left}. The counts are in {counts_file}; another band samples nothing.")
        raise RunError("\n".join(lines))
    return "\n".join([*lines, f"Wrote {job.out}. All counts: {counts_file}. The report: {page}"])


def write_counts(counts: list[Count], settings: Settings, counts_file: Path, page: Path) -> None:
    write_lines(counts_file, (count.record(settings.band) for count in counts))
    write_whole(page, curriculum_page(counts, settings, length_warning(counts, settings)))


def length_warning(counts: list[Count], settings: Settings) -> list[str]:
    sampled = settings.band.rollouts * sum(not count.fault for count in counts)
    share = sum(count.truncated for count in counts) / sampled
    if share <= 0.2:
        return []
    limit = f"rollout.max_tokens ({settings.spec.max_tokens:,})"
    return [f"{share:.0%} of the rollouts were cut off at {limit}, so the counts measure length as well as physics."]


def _beside(out: Path) -> tuple[Path, Path, Path]:
    return out.with_suffix(".counts.jsonl"), out.with_suffix(".report.html"), out.with_suffix(".dropped.jsonl")
