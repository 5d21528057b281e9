"""An audit's folder, and what it shares with a pool: pairs to settle, and the two problems of each."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_gen.decisions import Decision
from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.pool.compared import COMPARED, POOL, likelihood, read_compared
from physics_r1.problems.benchmarks import cached_file
from physics_r1.problems.decisions import DROPPED, FILE
from physics_r1.viewer.subjects.subject import Entry, Subject, unread

_FORMAT = 1


@dataclass(frozen=True)
class Pair:
    pool_id: str
    benchmark: str
    eval_id: str
    verdict: str
    stage: str
    reason: str
    scores: dict[str, float]
    settled_by: str | None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.pool_id, self.benchmark, self.eval_id

    @property
    def likelihood(self) -> float:
        return likelihood(self.scores)


class Audited(Subject):
    def audit_folder(self) -> Path | None:
        """The one that holds `matches.jsonl`."""
        raise NotImplementedError

    def benchmark_files(self) -> dict[str, Path]:
        """By name, as far as they can be found."""
        raise NotImplementedError

    def own_decisions(self) -> Path:
        return self.path / FILE

    def pairs(self) -> list[Pair]:
        """The likeliest copies first."""
        if not (folder := self.audit_folder()):
            return []
        file = folder / "matches.jsonl"
        return self.kept(
            "pairs", [file], lambda: sorted(map(_pair, self.read_lines(file)), key=lambda p: -p.likelihood)
        )

    def awaits(self, decision: Decision) -> bool:
        if pair := next((pair for pair in self.pairs() if pair.key == decision.key), None):
            return pair.verdict != decision.verdict
        return super().awaits(decision)

    def side(self, benchmark: str, name: str) -> Problem | None:
        """A problem of a benchmark, or of the `POOL`."""
        if found := self.compared().get((benchmark, name)):
            return found
        if benchmark == POOL:
            return problem if (problem := self.problem(name)) and problem.problem else None
        if not (file := self.benchmark_files().get(benchmark)):
            return None
        return self.kept(f"benchmark {benchmark}", [file], lambda: self.read_problems(file)).get(name)

    def compared(self) -> dict[tuple[str, str], Problem]:
        folder = self.audit_folder()
        return self.kept("compared", [folder / COMPARED], lambda: read_compared(folder)) if folder else {}


class Audit(Audited):
    kind = "audit"
    tabs = {"/pairs": "Pairs", "/problems": "Problems", "/decisions": "Decisions"}  # noqa: RUF012

    def watched(self) -> list[Path]:
        return [self.path / "audit.json"]

    def audit_folder(self) -> Path:
        return self.path

    def summary(self) -> dict[str, Any]:
        return self.kept("summary", self.watched(), lambda: self.read_json(self.path / "audit.json", _FORMAT))

    def source(self) -> Path | None:
        """An earlier release recorded it only as it was typed."""
        summary = self.summary()
        typed = [folder / str(summary.get("pool")) for folder in (*self.path.parents[:3], Path.cwd())]
        return next(filter(Path.is_file, [self.path / str(summary.get("pool_from_here")), *typed]), None)

    def source_problems(self) -> dict[str, Problem]:
        file = self.source()
        return self.kept("source", [file], lambda: self.read_problems(file)) if file else {}

    def benchmark_files(self) -> dict[str, Path]:
        near = [*self.path.parents[:1], *([source.parent] if (source := self.source()) else [])]
        return {name: file for name in self.summary().get("benchmarks", ()) if (file := find_benchmark(name, near))}

    def vouches_for(self, problem: Problem, number: int) -> bool:
        """The problems that are left keep their figures where the audited file has them, within its own folder."""
        file, source = Path(problem.images[number]).resolve(), self.source()
        if not (source and file.is_relative_to(source.resolve().parent)):
            return False
        return any(
            Path(each).resolve() == file for each in getattr(self.source_problems().get(problem.id), "images", ())
        )

    def read_entries(self) -> dict[str, Entry]:
        entries = {name: Entry(each, "kept") for name, each in self.read_problems(self.path / "clean.jsonl").items()}
        held = self.read_problems(self.path / "held-back.jsonl")

        def gone(name: str, state: str, reason: str, detail: str = "") -> None:
            if name not in entries:
                problem = self.compared().get((POOL, name)) or held.get(name) or self.source_problems().get(name)
                entries[name] = Entry(problem or unread(name), state, reason, detail)

        for verdict, state, claim in ("duplicate", "dropped", "is"), ("review", "held back", "may be"):
            for pair in (pair for pair in self.pairs() if pair.verdict == verdict):
                reason = f"it {claim} a copy of a problem of {pair.benchmark}"
                gone(pair.pool_id, state, reason, f"{pair.eval_id}: {pair.reason}")
        for pair in map(_pair, self.read_lines(self.path / "repeats.jsonl")):
            gone(pair.pool_id, "dropped", "it is in the pool twice", f"{pair.eval_id}: {pair.reason}")
        for name in self.summary().get("dropped", ()):
            gone(name, "dropped", DROPPED)
        return entries


def find_benchmark(name: str, near: Iterable[Path]) -> Path | None:
    """For a folder that an earlier release left without its problems: in the cache, or by its name nearby."""
    with suppress(InputError, OSError, ValueError):
        files = (folder / f"{Path(name).stem}{end}" for folder in near for end in (".jsonl", ".csv", ".parquet"))
        return next(filter(Path.is_file, files), None) or cached_file(name)
    return None


def _pair(line: dict[str, Any]) -> Pair:
    texts = (str(line.get(name, "")) for name in ("pool_id", "benchmark", "eval_id", "verdict", "stage", "reason"))
    scores = line["scores"] if isinstance(line.get("scores"), dict) else {}
    numbers = {name: value for name, value in scores.items() if isinstance(value, int | float)}
    pool_id, benchmark, eval_id, verdict, stage, reason = texts
    return Pair(pool_id, benchmark, eval_id, verdict, stage, reason, numbers, line.get("settled_by"))
