"""Remembers what a problem file was audited against, so that an eval of a run that trained on it can say so.

Both sides are known by their content. A pool may be rebuilt or a benchmark renamed, and the answer stays right.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from data_gen.files import write_whole
from data_gen.problem import Problem
from physics_r1.problems.questions import digest_to_keep, digests_of
from physics_r1.runs.folder import read_run, stored_recipe
from physics_r1.runs.lineage import run_of
from physics_r1.runs.provenance import data_hash, problems_hash

FORMAT = 1
_FOLDER = "audited"


def record_audit(
    folder: Path, pool: Sequence[Problem], benchmarks: Mapping[str, Sequence[Problem]], in_review: int, embedded: bool
) -> None:
    """For a `pool` that is written to `folder`.

    `in_review` of its problems may still be copies, and so may any paraphrase unless they were `embedded`.
    """
    place = _record(folder, problems_hash(pool))
    # An audit of the very same problems stays true when a later one names other benchmarks.
    earlier = _read(place).get("audits", [])
    questions = sorted({digest_to_keep(problem) for problems in benchmarks.values() for problem in problems})
    audit = {"benchmarks": list(benchmarks), "in_review": in_review, "embedded": embedded, "questions": questions}
    audits = [audit, *(each for each in earlier if each["questions"] != questions)]
    write_whole(place, json.dumps({"format": FORMAT, "audits": audits}) + "\n")


def inherit_audit(folder: Path, part: Sequence[Problem], whole: Path) -> None:
    """What was audited stays so when problems are left out of it."""
    recorded = whole.is_file() and (whole.parent / _FOLDER).is_dir()
    if recorded and (record := _read(_record(whole.parent, data_hash(whole)))):
        write_whole(_record(folder, problems_hash(part)), json.dumps(record) + "\n")


def audit_status(sampling: Mapping[str, Any] | None, problems: Sequence[Problem]) -> dict[str, Any] | None:
    """For an eval's summary, from the settings that it sampled with. None unless its model is a run's checkpoint."""
    if not (sampling and (folder := run_of(Path(sampling["model"]))) and (run := read_run(folder))):
        return None
    pool = stored_recipe(run, folder).data.train
    audits = _read(_record(Path(pool).parent, run["hashes"]["data.train"])).get("audits", [])
    asked = list(map(digests_of, problems))
    any_asked = set[str]().union(*asked)
    useful = [each for each in audits if not any_asked.isdisjoint(each["questions"])]
    known = {question for each in useful for question in each["questions"]}
    covered = sum(not known.isdisjoint(digests) for digests in asked)
    doubts = max((each["in_review"] for each in useful), default=0)
    if covered == len(asked):
        kept = f" It keeps up to {doubts:,} problems that the audit left in review." if doubts else ""
        blind = "" if all(each["embedded"] for each in useful) else " With no embedder, paraphrases were not seen."
        text = f"The run's pool was audited against this benchmark.{blind}{kept}"
    elif covered:
        text = f"The run's pool was audited against only {covered:,} of these {len(asked):,} problems."
    elif names := sorted({name for each in audits for name in each["benchmarks"]}):
        text = f"The run's pool was not audited against these problems, only against those of {', '.join(names)}."
    else:
        text = f"The run's pool was not audited against this benchmark, as far as is recorded beside {pool}."
    return {"audited": covered == len(asked), "problems": covered, "pool": pool, "text": text}


def _record(folder: Path, content: str) -> Path:
    return folder / _FOLDER / f"{content[:16]}.json"


def _read(place: Path) -> dict[str, Any]:
    """A record that is absent, damaged or of a later release vouches for nothing."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        record = json.loads(place.read_bytes())
        whole = all(each.keys() >= {"benchmarks", "in_review", "embedded", "questions"} for each in record["audits"])
        if whole and record["format"] == FORMAT:
            return dict(record)
    return {}
