"""Checkpoints on disk: their format, their checks and their number. Imports no ML library."""

import json
import re
import shutil
import zlib
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import sync, write_whole
from physics_r1.runtime.outputs import refuse_later_format

FORMAT = 2
_STATE = "state.json"


class DamagedCheckpoint(InputError):
    """A checkpoint's files are not those that were written."""


class Checkpoints:
    """The `step-NNNNNN` folders of one run. Each is written under another name, and renamed once it is whole."""

    def __init__(self, run: Path) -> None:
        self.folder = run / "checkpoints"
        self.partial = self.folder / ".partial"

    def path(self, step: int) -> Path:
        return self.folder / f"step-{step:06d}"

    def steps(self) -> list[int]:
        names = (re.fullmatch(r"step-(\d+)", path.name) for path in self.folder.glob("step-*"))
        return sorted(int(name[1]) for name in names if name)

    def clear_partial(self) -> None:
        shutil.rmtree(self.partial, ignore_errors=True)

    def commit(self, step: int, state: dict[str, Any], files: dict[str, list[int]]) -> None:
        """Make the partial folder the checkpoint of `step`."""
        content = {"format": FORMAT, "step": step, **state, "files": files}
        write_whole(self.partial / _STATE, json.dumps(content | {"checksum": _checksum(content)}))
        self.partial.rename(self.path(step))
        sync(self.folder)

    def prune(self, keep: int, best: int | None) -> None:
        for step in self.steps()[:-keep]:
            if step != best:
                # Renamed first, so that being killed here leaves no half of a checkpoint under a checkpoint's name.
                self.path(step).rename(self.partial)
                self.clear_partial()

    def set_aside(self, step: int) -> Path:
        """Keep a damaged checkpoint for inspection, under a name that is never resumed from."""
        path = self.path(step)
        return path.rename(path.with_name(f"damaged-{path.name}-{len(list(self.folder.glob('damaged-*')))}"))


def read_state(checkpoint: Path) -> dict[str, Any]:
    try:
        state = json.loads((checkpoint / _STATE).read_bytes())
        version = int(state["format"])
    except (FileNotFoundError, ValueError, KeyError, TypeError) as error:
        raise DamagedCheckpoint(f"{checkpoint} is damaged: {_STATE} cannot be read ({error}).") from None
    refuse_later_format(checkpoint, version, FORMAT)
    if state.pop("checksum", None) != _checksum(state):
        raise DamagedCheckpoint(f"{checkpoint} is damaged: {_STATE} has changed since it was written.")
    return dict(state)


def describe_files(folder: Path, share: int = 0, shares: int = 1) -> dict[str, list[int]]:
    """Flush a share of the files to disk, and return the size and CRC-32 of each."""
    paths = sorted(path for path in folder.rglob("*") if path.is_file())[share::shares]
    for path in paths:
        sync(path)
    return {path.relative_to(folder).as_posix(): [path.stat().st_size, _crc(path)] for path in paths}


def check_files(checkpoint: Path, share: int = 0, shares: int = 1, under: str = "") -> None:
    """Raise `DamagedCheckpoint` unless a share of the files is as it was written."""
    files = [item for item in read_state(checkpoint)["files"].items() if item[0].startswith(under)]
    for name, (size, crc) in files[share::shares]:
        path = checkpoint / name
        if not path.is_file():
            raise DamagedCheckpoint(f"{checkpoint} is damaged: {name} is missing.")
        if path.stat().st_size != size:
            raise DamagedCheckpoint(f"{checkpoint} is damaged: {name} has {path.stat().st_size} bytes, not {size}.")
        if _crc(path) != crc:
            raise DamagedCheckpoint(f"{checkpoint} is damaged: {name} has changed since it was written.")


def _checksum(content: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(content).encode())


def _crc(path: Path) -> int:
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 24):
            crc = zlib.crc32(block, crc)
    return crc
