"""The stages that remove copies: of each other, and of the benchmarks' problems."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import ValidationError

from data_gen.audit import AuditSettings, Match, audit, duplicates_within
from data_gen.audit.matches import Progress
from data_gen.decisions import Decision
from data_gen.errors import InputError
from data_gen.files import write_whole
from data_gen.problem import Problem
from data_gen.sources.source import Skipped
from data_gen.usable import TWO_GOLDS
from physics_r1.config import pool
from physics_r1.pool.audit_report import audit_page
from physics_r1.pool.compared import write_compared
from physics_r1.pool.stages import Outcome
from physics_r1.problems.benchmarks import named_source
from physics_r1.runtime.outputs import write_lines
from physics_r1.runtime.progress import progress

Benchmarks = Mapping[str, Sequence[Problem]]


def audit_settings(chosen: pool.Audit) -> AuditSettings:
    try:
        return AuditSettings.model_validate(chosen.model_dump(exclude={"against"}, exclude_none=True))
    except ValidationError as error:
        raise InputError(f"In audit, {error.errors()[0]['msg'].removeprefix('Value error, ')}.") from None


def name_and_copy(entry: str) -> tuple[str, Path | None]:
    """An entry of `--against` or `audit.against`, as `load_benchmark` takes it."""
    name, _, copy = entry.partition("=")
    return (
        (name, Path(copy).expanduser()) if copy and named_source(name) and not Path(entry).is_file() else (entry, None)
    )


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """One bar at a time, for whatever the audit is doing."""
    current: tuple[str, int] | None = None
    advance: Callable[[int], None]
    shown = 0
    with ExitStack() as bar:

        def show(what: str, done: int, total: int) -> None:
            nonlocal current, advance, shown
            if current != (what, total) or done < shown:
                bar.close()
                current, advance, shown = (what, total), bar.enter_context(progress(what, total)), 0
            advance(done - shown)
            shown = done

        yield show


def deduplicate(problems: Sequence[Problem], folder: Path) -> Outcome:
    copies = {match.pool_id: match for match in duplicates_within(problems)}
    dropped = [
        Skipped(copy, TWO_GOLDS, f"{match.eval_id} asks the same")
        if match.reason == TWO_GOLDS
        else Skipped(copy, "it is in the pool twice", f"kept as {match.eval_id}")
        for copy, match in copies.items()
    ]
    return Outcome([problem for problem in problems if problem.id not in copies], dropped)


def remove_contaminated(
    problems: Sequence[Problem], against: Benchmarks, chosen: pool.Audit, decisions: Sequence[Decision], folder: Path
) -> Outcome:
    settings = audit_settings(chosen)
    with shown_progress() as show:
        result = audit(problems, against, settings, show, decisions)
    write_whole(folder / "report.html", audit_page("the pool", problems, against, result, settings))
    write_lines(folder / "matches.jsonl", (match.record() for match in result.matches))
    write_compared(folder, problems, against, result)
    undecided = result.in_review
    dropped = {name: _dropped("it is a copy of", match) for name, match in result.removed.items()}
    if settings.review == "drop":
        dropped |= {name: _dropped("it may be a copy of", match) for name, match in undecided.items()}
    verdicts = Counter((match.benchmark, match.verdict) for match in result.matches)
    facts = {
        name: {"problems": len(each)} | {verdict: verdicts[name, verdict] for verdict in ("duplicate", "review")}
        for name, each in against.items()
    }
    kept = result.clean
    in_doubt = [problem.id for problem in kept if problem.id in undecided]
    warning = f"{len(in_doubt):,} problems that may be copies of a benchmark's are kept, as audit.review is keep."
    warnings = [warning] * bool(in_doubt) + settings.warnings
    return Outcome(kept, list(dropped.values()), {"benchmarks": facts, "kept_in_review": in_doubt}, warnings)


def _dropped(claim: str, match: Match) -> Skipped:
    return Skipped(match.pool_id, f"{claim} a problem of {match.benchmark}", f"{match.eval_id}: {match.reason}")
