"""Checkpoints on disk: their format, their checks and their number. Imports no ML library."""

import json
import os
import re
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from data_gen.errors import InputError
from data_gen.files import file_hash, sync, write_whole
from physics_r1.runtime.outputs import refuse_later_format

FORMAT = 2
_STATE = "state.json"
_BLOCK_BYTES = 1 << 24
Files = dict[str, list[int]]
"""The size and the CRC-32 of each, by its path within the checkpoint."""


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

    def commit(self, step: int, state: dict[str, Any], hashed: Files) -> None:
        """Make the partial folder the checkpoint of `step`. Files that are not among the `hashed` are read here."""
        files = dict(hashed)
        for path in self.partial.rglob("*"):
            if (name := path.relative_to(self.partial).as_posix()) not in hashed:
                sync(path)
                files |= {name: [path.stat().st_size, _crc(path)]} if path.is_file() else {}
        content = {"format": FORMAT, "step": step, **state, "files": dict(sorted(files.items()))}
        write_whole(self.partial / _STATE, json.dumps(content | {"checksum": _checksum(content)}))
        sync(self.partial)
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


class HashedFile:
    """A new file that is hashed as it is written, and is on the disk when its block ends."""

    def __init__(self, path: Path, given_up: Callable[[], bool]) -> None:
        self._file, self._given_up = path.open("wb"), given_up
        self._size, self._crc = 0, _Crc()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._file:
            if kind is None:
                self._file.flush()
                os.fsync(self._file.fileno())

    @property
    def facts(self) -> list[int]:
        return [self._size, self._crc.value]

    def write(self, content: bytes | memoryview) -> int:
        view = memoryview(content)
        for start in range(0, len(view), _BLOCK_BYTES):
            if self._given_up():
                raise InterruptedError("It was interrupted")
            self._crc.update(block := view[start : start + _BLOCK_BYTES])
            self._size += self._file.write(block)
        return len(view)

    def flush(self) -> None:
        self._file.flush()


class _Crc:
    """CRC-32, as a hash of hashlib's."""

    value = 0

    def update(self, block: bytes | memoryview) -> None:
        self.value = zlib.crc32(block, self.value)

    def hexdigest(self) -> str:
        return f"{self.value:08x}"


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
    return int(file_hash(path, _Crc), 16)
