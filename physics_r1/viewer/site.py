"""Finds what there is to view in the folders that the user has named. A page can name nothing else."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from importlib import import_module
from itertools import islice
from pathlib import Path

from data_gen.decisions import read_decisions
from data_gen.errors import InputError
from data_gen.tables.rows import SUFFIXES
from physics_r1.runs.reading.lists import Lists
from physics_r1.viewer.subjects.problem_file import BESIDE
from physics_r1.viewer.subjects.subject import Shared, Subject

# Each is imported when one is opened, so that a run's first page does not wait for the code of evals and pools.
_CLASSES = {
    "run": ("run", "Run"),
    "eval": ("evals", "Eval"),
    "pool": ("pool", "Pool"),
    "audit": ("audited", "Audit"),
    "problem file": ("problem_file", "ProblemFile"),
}
_MARKS = {"run.json": "run", "metrics.jsonl": "run", "eval.json": "eval", "audit.json": "audit"}
_DEPTH, _MOST_FOLDERS, _MOST_OPEN = 4, 3000, 4
_PASSED_OVER = ("job", "images", "figures", "curriculum-rollouts", "checkpoints", "wandb", "site-packages")
_LISTED_SUFFIXES = (".jsonl", ".csv", ".parquet", ".xlsx")


def kind_of(path: Path) -> str | None:
    if path.is_file():
        return "problem file" if path.suffix.lower() in SUFFIXES else None
    if kind := next((kind for mark, kind in _MARKS.items() if (path / mark).is_file()), None):
        return kind
    built = (path / "manifest.json").is_file() and (path / "train.jsonl").is_file()
    return "pool" if built or any(path.glob("stages/import-*/stage.json")) else None


class Site:
    def __init__(self, paths: Sequence[Path], figures: Sequence[Path] = (), decisions: Path | None = None) -> None:
        self.roots = list(dict.fromkeys(path.expanduser().resolve() for path in paths))
        if absent := [path for path in (*self.roots, *figures) if not path.expanduser().exists()]:
            raise InputError(f"{absent[0]} does not exist. Check the path.")
        if decisions and decisions.suffix != ".jsonl":
            raise InputError(f"--decisions {decisions} is written as JSON Lines. End it in .jsonl.")
        if decisions and decisions.expanduser().is_file():
            try:
                read_decisions(decisions)
            except InputError as fault:
                raise InputError(f"--decisions {decisions} is no decisions file. {fault}") from None
        folders = [*filter(Path.is_dir, self.roots), *(folder.expanduser() for folder in figures)]
        self.shared = Shared(folders, decisions and decisions.expanduser().absolute())
        self._base = Path(os.path.commonpath([root.parent for root in self.roots]))
        self._open: OrderedDict[str, Subject] = OrderedDict()
        self._opening = threading.Lock()
        self.found: dict[str, tuple[str, Path]] = {}
        """The kind and the path of each subject, by its name."""
        if not self.look() and not any((root / "study.json").is_file() for root in self.roots):
            raise InputError(
                f"There is no run, eval, pool, audit or problem file in {' or '.join(map(str, self.roots))}. "
                "Give an output_dir, an --out folder, or a file of problems."
            )
        self.home = self.name_of(self.roots[0]) if len(self.roots) == 1 and kind_of(self.roots[0]) else None
        """The subject that the user has named, unless that was a study or several."""
        self.title = self.roots[0].name if len(self.roots) == 1 else self._base.name or "/"

    def name_of(self, path: Path) -> str:
        if len(self.roots) == 1 and path != self.roots[0]:
            return path.relative_to(self.roots[0]).as_posix()
        return path.relative_to(self._base).as_posix()

    def look(self) -> dict[str, tuple[str, Path]]:
        """Again, as a study gains runs and evals."""
        places = (place for root in self.roots for place in islice(_walk(root, 0), _MOST_FOLDERS))
        self.found = {self.name_of(path): (kind, path) for kind, path in places if kind}
        return self.found

    def open(self, name: str) -> Subject | None:
        """Only a few stay open, as each holds its index."""
        with self._opening:
            if name not in self._open:
                if name not in self.found and name not in self.look():
                    return None
                kind, path = self.found[name]
                module, class_name = _CLASSES[kind]
                self._open[name] = getattr(import_module(f"{__package__}.subjects.{module}"), class_name)(
                    path, name, self.shared
                )
            self._open.move_to_end(name)
            if len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)[1].close()
            return self._open[name]

    def lists(self) -> Lists:
        """What to read first in the subject that the user has named, or else in each by its name."""
        names = [self.home] if self.home else [name for name, (kind, _) in self.found.items() if kind != "audit"]
        lists = {name: subject.decided_lists() for name in names if (subject := self.open(name))}
        return lists[self.home] or {} if self.home else lists

    def close(self) -> None:
        for subject in self._open.values():
            subject.close()
        self.shared.agreement.close()


def _walk(path: Path, depth: int) -> Iterator[tuple[str | None, Path]]:
    """Links are not followed, as they may lead anywhere."""
    try:
        yield (kind := kind_of(path)), path
        inside = [] if depth == _DEPTH or not path.is_dir() else sorted(os.scandir(path), key=lambda each: each.name)
    except OSError:
        return
    for each in inside:
        if each.is_symlink() or each.name.startswith(".") or (kind and each.name not in ("evals", "base")):
            continue
        if each.is_dir() and each.name not in _PASSED_OVER and not each.name.endswith(".images"):
            yield from _walk(Path(each), depth + 1)
        elif depth < 2 and each.name.endswith(_LISTED_SUFFIXES) and not each.name.endswith((*BESIDE, "table.csv")):
            yield "problem file", Path(each)
