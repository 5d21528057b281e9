"""A problem file, with the counts and the dropped problems that `curriculum` has left beside it."""

from pathlib import Path

from physics_r1.problems.decisions import decisions_file
from physics_r1.viewer.subjects.subject import Entry, Subject, unread

BESIDE = (".counts.jsonl", ".dropped.jsonl", ".skipped.jsonl", "decisions.jsonl")


class ProblemFile(Subject):
    kind = "problem file"
    tabs = {"/problems": "Problems", "/first": "Read first", "/decisions": "Decisions"}  # noqa: RUF012

    def watched(self) -> list[Path]:
        return [self.path, *map(self.path.with_suffix, BESIDE[:3])]

    def folders(self) -> list[Path]:
        return [self.path.parent]

    def own_decisions(self) -> Path:
        return decisions_file(self.path)

    def read_entries(self) -> dict[str, Entry]:
        _, counts, dropped, skipped = self.watched()
        entries = {name: Entry(problem) for name, problem in self.read_problems(self.path).items()}
        for each in entries.values():
            each.count(each.problem.metadata)
        others = self.read_problems(dropped)
        for line in [*self.read_lines(counts), *self.read_lines(skipped)]:
            name = str(line.get("id"))
            if name not in entries and line.get("reason"):
                why = str(line["reason"]), str(line.get("detail") or "")
                entries[name] = Entry(others.get(name) or unread(name), "dropped", *why)
            if name in entries:
                entries[name].state = entries[name].state or "kept"
                entries[name].count(line)
        return entries
