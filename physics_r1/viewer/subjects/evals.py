"""An eval's folder. Its responses are indexed as a run's rollouts are, with their verdicts from `results.jsonl`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from data_gen.problem import Problem
from physics_r1.evaluation.folder import FORMAT, QUESTIONS, EvalFolder
from physics_r1.problems.benchmarks import question_digest
from physics_r1.problems.questions import figure_digests
from physics_r1.runs.reading.index import Line, RolloutFile
from physics_r1.viewer.subjects.audited import find_benchmark
from physics_r1.viewer.subjects.sampled import Sampled

SPLIT = "eval"


class Eval(Sampled):
    kind = "eval"
    tabs = {"/eval": "Overview", "/first": "Read first", "/rollouts": "Responses", "/problems": "Problems"}  # noqa: RUF012

    def watched(self) -> list[Path]:
        return [self.path / name for name in ("eval.json", "summary.json", "results.jsonl", QUESTIONS)]

    def summary(self) -> dict[str, Any]:
        """Until it has finished, only what it set out to do."""

        def read() -> dict[str, Any]:
            return self.read_json(self.path / "eval.json", FORMAT) | self.read_json(self.path / "summary.json", FORMAT)

        return self.kept("summary", self.watched(), read)

    def results(self) -> dict[tuple[Any, Any], Line]:
        """By id and sample."""
        file = self.path / "results.jsonl"
        return self.kept("results", [file], lambda: {_key(line): line for line in self.read_lines(file)})

    def rollout_files(self) -> list[RolloutFile]:
        folder, results, records = EvalFolder(self.path), self.results(), self.records()

        def complete(line: Line) -> Line:
            result, problem = results.get(_key(line), {}), records.get(str(line.get("id")))
            verdict = {"status": result.get("strict_status"), "reason": result.get("strict_reason")}
            return result | line | verdict | {"problem": problem and problem.problem}

        files = [folder.responses_file] if folder.responses_file.is_file() else folder.journal.files()
        return [RolloutFile(file, SPLIT, 0, complete, self.path / "results.jsonl") for file in files]

    def files_of(self, split: str, step: int) -> list[RolloutFile]:
        return self.rollout_files()

    def records(self) -> Mapping[str, Problem]:
        return self.kept("records", self.watched(), self._questions)

    def notes(self) -> list[str]:
        if not EvalFolder(self.path).finished():
            return ["This eval has not finished, so its responses have no verdicts yet.", *super().notes()]
        lost = "This eval did not keep its questions. Run its command again, which samples nothing."
        return [lost] * (not (self.path / QUESTIONS).is_file() and not self.records()) + super().notes()

    def vouches_for(self, problem: Problem, number: int) -> bool:
        """The benchmark's figures stay where they are, and are known by their content."""
        shown = self.results().get((problem.id, 0), {}).get("figure_digests") or ()
        file = Path(problem.images[number])
        return number < len(shown) and file.is_file() and shown[number] == figure_digests(problem)[number]

    def _questions(self) -> dict[str, Problem]:
        if (self.path / QUESTIONS).is_file():
            return self.read_problems(self.path / QUESTIONS)
        asked = {line.get("id"): line.get("question_digest") for line in self.results().values()}
        file = find_benchmark(str(self.summary().get("benchmark")), self.path.parents[:4]) if asked else None
        problems = self.read_problems(file) if file else {}
        return {name: problem for name, problem in problems.items() if asked.get(name) == question_digest(problem)}


def _key(line: Line) -> tuple[str, str | int]:
    sample = line.get("sample", 0)
    return str(line.get("id")), sample if isinstance(sample, int) else str(sample)
