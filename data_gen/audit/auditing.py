"""Runs the stages of an audit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from data_gen.audit.evidence.embedding import Embedder
from data_gen.audit.evidence.figures import Figures
from data_gen.audit.evidence.held_out import entry_of
from data_gen.audit.finding import default_findings
from data_gen.audit.matches import AuditResult, Findings, Progress, Sweep
from data_gen.audit.paper import paper_findings
from data_gen.audit.settings import AuditSettings
from data_gen.audit.settling import decided, judged, pair_verdicts
from data_gen.audit.within_pool import repeats
from data_gen.decisions import Decision, read_decisions
from data_gen.errors import InputError
from data_gen.llm import ChatClient
from data_gen.problem import Problem


def audit(
    pool: Sequence[Problem],
    against: Mapping[str, Sequence[Problem]],
    settings: AuditSettings,
    progress: Progress = lambda what, done, total: None,
    decisions: Sequence[Decision] | None = None,
) -> AuditResult:
    """Compare the pool with each named held-out set. `decisions` stand in for the file that the settings name."""
    _refuse_empty(against)
    if decisions is None:
        decisions = read_decisions(settings.decisions) if settings.decisions else []
    verdicts = pair_verdicts(decisions, pool, against)
    judge = ChatClient(settings.judge, settings.cache_folder / "replies") if settings.judge else None
    if judge:
        judge.check()
    embedders = [Embedder(name, settings.cache_folder, progress) for name in settings.models]
    entries, figures = [entry_of(problem) for problem in pool], Figures()
    findings = [
        paper_findings(pool, name, benchmark, embedders[0] if embedders else None, judge is not None)
        if settings.preset == "paper"
        else default_findings(entries, name, benchmark, embedders, figures, settings, progress)
        for name, benchmark in against.items()
    ]
    matches = decided([match for found in findings for match in found.matches], verdicts)
    if judge:
        matches = judged(matches, pool, against, judge, progress)
    left_out = ("duplicate", "review") if settings.review == "drop" else ("duplicate",)
    removed = {match.pool_id for match in matches if match.verdict in left_out}
    clean = [entry for entry in entries if entry.problem.id not in removed]
    return AuditResult([entry.problem for entry in clean], matches, repeats(clean, figures), _sweeps(findings))


def _refuse_empty(against: Mapping[str, Sequence[Problem]]) -> None:
    if not against:
        raise InputError("No benchmark was given, so nothing can be called clean. Name one.")
    for name, problems in against.items():
        if not any(problem.images or entry_of(problem).reading.wording for problem in problems):
            raise InputError(
                f"The benchmark {name} holds no problem with words or a figure, so nothing can be called clean of it."
            )


def _sweeps(findings: Sequence[Findings]) -> list[Sweep]:
    """Over all benchmarks."""
    return [
        replace(sweeps[0], highest=[max(values) for values in zip(*(each.highest for each in sweeps), strict=True)])
        for sweeps in zip(*(found.sweeps for found in findings), strict=True)
    ]
