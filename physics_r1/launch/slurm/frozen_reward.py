"""Copies a user's reward, advantage and loss beside the job, so that later edits do not reach it."""

import ast
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from data_gen.files import write_whole
from rewards import RewardConfigError, load_reward
from rewards.naming import RewardName


class NotFreezable(Exception):
    """A copy might not behave as the original does. The message says why."""


def freeze_reward(reward: str, job_folder: Path) -> str:
    """The name of the copy, or `reward` itself where it is a shipped one."""
    named = load_reward(reward).files
    if not named:
        return reward
    name = RewardName.parse(reward)
    if ":" in name.base and name.with_files(lambda file: "").base == name.base:
        raise NotFreezable("it is imported as a module")
    copies = copy_with_imports(named, job_folder, "reward")
    frozen = str(name.with_files(lambda file: str(copies[Path(file).expanduser().resolve()])))
    try:
        outside = [file for file in load_reward(frozen).files if file not in copies.values()]
    except RewardConfigError:
        raise NotFreezable("it does not load from another folder") from None
    if outside:
        raise NotFreezable(f"it names {outside[0]} by an absolute path or as a module")
    return frozen


def freeze_function(name: str, job_folder: Path) -> str:
    """The name of the copy of a user's advantage or loss."""
    location, _, function = name.rpartition(":")
    if not location.endswith(".py"):
        raise NotFreezable("it is imported as a module")
    file = Path(location).resolve()
    return f"{copy_with_imports([file], job_folder, 'objective')[file]}:{function}"


def copy_with_imports(named: Sequence[Path], job_folder: Path, label: str) -> dict[Path, Path]:
    """Each file's copy. The files keep their places among each other, and the modules that they import come along."""
    files = sorted({found for file in named for found in _with_imports(file)})
    root = Path(os.path.commonpath([file.parent for file in files]))
    contents = {file.relative_to(root): file.read_bytes() for file in files}
    # Named by content, so that a second submission cannot change what a queued one will read.
    copy = job_folder.resolve() / f"{label}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:12]}"
    for relative, content in contents.items():
        write_whole(copy / relative, content)
    return {root / relative: copy / relative for relative in contents}


def _with_imports(entry: Path) -> list[Path]:
    """The file, and the modules beside it that it imports, directly or not."""
    found = [entry]
    for file in found:
        # The user's own rewards.py never shadows our package, so `import rewards` does not mean it.
        for name in _imports(file) - {"rewards"}:
            found += {*entry.parent.glob(f"{name}.py"), *(entry.parent / name).rglob("*.py")}.difference(found)
    return found


def _imports(file: Path) -> set[str]:
    if file.suffix != ".py":
        return set()
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):
        raise NotFreezable(f"{file} is not valid Python") from None
    modules = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module and not node.level]
    names = {module.partition(".")[0] for module in modules}
    if clues := (names | {node.id for node in nodes if isinstance(node, ast.Name)}) & {"__file__", "importlib"}:
        raise NotFreezable(f"{file.name} uses {min(clues)}, so it may read files that lie beside it")
    return names
