"""What every kind of subject has: problems, figures, notes and, for most, a place for decisions."""

import json
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

from data_gen.decisions import Decision
from data_gen.errors import InputError
from data_gen.files import cache_of
from data_gen.problem import Problem
from physics_r1.problems.consensus import Agreement, Consensus
from physics_r1.problems.decisions import gather, is_pending
from physics_r1.problems.readable import readable_problems
from physics_r1.runs.reading.index import Stated, stamp_of
from physics_r1.runs.reading.lists import Lists, entry, suspect_entry, with_verdicts
from physics_r1.runtime.outputs import read_lines, refuse_later_format

Value = TypeVar("Value")


@dataclass
class Shared:
    """By all subjects of one viewer."""

    folders: list[Path]
    """Figures are served from within these, as from a subject's own."""
    decisions: Path | None = None
    """In place of each subject's own file."""
    agreement: Agreement = field(default_factory=Agreement)


@dataclass
class Entry:
    """A problem, and what became of it."""

    problem: Problem
    state: str = ""
    reason: str = ""
    """Why it is not in the pool."""
    detail: str = ""
    passes: int | None = None
    rollouts: int | None = None
    commonest: Consensus | None = None

    @property
    def kind(self) -> str | None:
        """`suspect` or `hard`, where the curriculum says so."""
        if self.commonest and self.commonest.suspect:
            return "suspect"
        return "hard" if self.rollouts and not self.passes else None

    def count(self, line: Mapping[str, Any]) -> None:
        """Take the counts of a problem's `metadata`, or of a line that the curriculum wrote."""
        passes, rollouts = line.get("pass_count"), line.get("rollouts")
        if isinstance(passes, int) and isinstance(rollouts, int) and rollouts > 0:
            self.passes, self.rollouts = passes, rollouts
            self.commonest = Consensus.from_record(line, passes)


class Subject:
    kind: ClassVar[str]
    tabs: ClassVar[dict[str, str]]
    """Titles by path. The first is the subject's own page."""

    def __init__(self, path: Path, name: str, shared: Shared) -> None:
        self.path, self.name, self.shared = path, name, shared
        self._faults: dict[object, list[str]] = {}
        self._kept: dict[str, tuple[object, object]] = {}
        self._making: dict[str, threading.RLock] = defaultdict(threading.RLock)

    def watched(self) -> list[Path]:
        """The files whose change makes an open page stale."""
        return [self.path]

    def read_entries(self) -> dict[str, Entry]:
        raise NotImplementedError

    def own_decisions(self) -> Path | None:
        return None

    def entries(self) -> dict[str, Entry]:
        return self.kept("entries", self.watched(), self.read_entries)

    def problem(self, name: str) -> Problem | None:
        return found.problem if (found := self.entries().get(name)) else None

    def awaits(self, decision: Decision) -> bool:
        """Whether it is not built in yet. A problem that was dropped may come back with a new gold."""
        found = self.entries().get(decision.pool_id)
        return bool(
            found and (decision.verdict == "new_gold" or not found.reason) and is_pending(decision, found.problem)
        )

    def decisions_file(self) -> Path | None:
        return (own := self.own_decisions()) and (self.shared.decisions or own)

    def takes_decisions(self, name: str) -> bool:
        return self.decisions_file() is not None and bool((problem := self.problem(name)) and problem.problem)

    def notes(self) -> list[str]:
        return [note for notes in list(self._faults.values()) for note in notes]

    def state(self) -> dict[str, Any]:
        """For a page to tell whether it is still current."""
        return {"version": str(hash(tuple(map(stamp_of, self.watched()))))}

    def follow(self, seconds: float = 0) -> None:
        """Catch up with its files in the background, and wait so long for that."""

    def close(self) -> None:
        """Stop the work in the background."""

    def decisions(self) -> list[Decision]:
        """The latest last."""
        file = self.decisions_file()
        try:
            self._faults["decisions"] = []
            return self.kept("decided", [file], lambda: gather([file])) if file else []
        except InputError as fault:
            self._faults["decisions"] = [f"The decisions cannot be read, and none can be added. {fault}"]
            return []

    def decided_lists(self, seconds: float | None = None) -> Lists | None:
        """`lists`, with what has been decided since, and all notes."""
        if not (lists := self.lists(seconds)):
            return None
        lists = with_verdicts(lists, self.decisions())
        return lists | {"notes": list(dict.fromkeys([*lists["notes"], *self.notes()]))}

    def lists(self, seconds: float | None = None) -> Lists | None:
        """What to read first. Here it comes from the curriculum's counts."""
        counted = [each for each in self.entries().values() if each.rollouts]
        doubts = [(each, each.commonest) for each in counted if each.commonest and each.commonest.suspect]
        unsolved = [each for each in counted if not each.passes]
        notes = [] if counted else ["No pass counts are stored here. They come from `physics-r1 curriculum`."]
        if unsolved and not any(each.commonest for each in counted):
            notes.append("These counts lack the commonest answers. Run the same command again: it samples nothing.")
        return {
            "problems": len(counted),
            "suspect_golds": [
                suspect_entry(each.problem.id, _stated(each.problem), found)
                for each, found in sorted(doubts, key=lambda pair: -pair[1].strength)
            ],
            "never_solved": [
                entry(each.problem.id, _stated(each.problem))
                | {"rollouts": each.rollouts, "suspect": each.kind == "suspect"}
                for each in unsolved
            ],
            "notes": notes,
        }

    def figure(self, problem: Problem, number: int) -> Path | str:
        """Its file, or why it is not shown. A path in the data is untrusted, so links are followed before the check."""
        try:
            file = Path(problem.images[number]).resolve()
            inside = any(file.is_relative_to(folder.resolve()) for folder in (*self.folders(), *self.shared.folders))
            if not (inside or self.vouches_for(problem, number) or file.is_relative_to(cache_of("images").resolve())):
                return "lies outside this folder, and is not shown. To allow its folder, start with --figures DIR"
            return file if file.is_file() else "is missing"
        except (OSError, ValueError, RuntimeError, IndexError):
            return "is missing"

    def folders(self) -> list[Path]:
        """Those that its figures may lie in."""
        return [self.path]

    def vouches_for(self, problem: Problem, number: int) -> bool:
        """Whether a figure outside them is known to be its own."""
        return False

    def kept(self, name: str, files: Iterable[Path], make: Callable[[], Value]) -> Value:
        """Made again only when one of the files has changed."""
        with self._making[name]:
            stamps = [(file, stamp_of(file)) for file in files]
            if name not in self._kept or self._kept[name][0] != stamps:
                self._kept[name] = stamps, make()
            return cast(Value, self._kept[name][1])

    def read_problems(self, file: Path) -> dict[str, Problem]:
        """Empty for a file that is absent."""
        problems, self._faults[file] = readable_problems(file)
        return {problem.id: problem for problem in problems}

    def read_json(self, file: Path, newest: int | None = None) -> dict[str, Any]:
        """Empty for a file that is absent or damaged."""
        self._faults[file] = []
        try:
            content = {**json.loads(file.read_bytes())}
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, TypeError):
            self._faults[file] = [f"{file.name} is damaged or cannot be read, so what it says is not shown."]
            return {}
        if newest and isinstance(content.get("format"), int):
            refuse_later_format(file, content["format"], newest)
        return content

    def read_lines(self, file: Path) -> list[dict[str, Any]]:
        lines = list(read_lines(file, None))
        if file.is_file():
            with file.open("rb") as raw:
                lost = sum(not line.isspace() for line in raw) - len(lines)
            self._faults[file] = [f"{lost:,} lines of {file.name} are damaged or half written, and left out."] * bool(
                lost
            )
        return lines


def unread(name: str) -> Problem:
    """Stands for a problem of which only the id is left."""
    return Problem.model_construct(id=name, problem="")


def _stated(problem: Problem) -> Stated:
    return Stated(problem.problem, problem.answer, problem.unit)
