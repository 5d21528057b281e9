"""How every command writes: one writer at a time, and outputs that appear whole or not at all.

| Output | Lock | Write |
| --- | --- | --- |
| A file | `locked_file` | `write_whole` |
| Files that belong together | `locked`, or `locked_file` on the main one | `write_whole`, inside `together` |
| A new folder | None | `whole_folder` |

Unfinished work lies beside its target under a hidden name, with a claim: an empty file that its writer keeps locked.
The system drops that lock however the writer ends, so the next writer in the folder can tell what to remove.
"""

import errno
import fcntl
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, BinaryIO

from data_gen.errors import InputError

_CLAIM = re.compile(r"\..+\.[0-9a-f]{8}\.partial")
_NO_ROOM = {os.strerror(number) for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)}
_cleared: set[Path] = set()


class Staged:
    """The files of a `together` block that have been written, and are not yet in place."""

    def __init__(self, paths: Iterable[Path], claims: ExitStack) -> None:
        self.paths = [path.absolute() for path in paths]
        self.claims = claims
        self.written: dict[Path, Path] = {}

    def __getitem__(self, path: Path) -> Path:
        """Where the new content of `path` can be read until the block ends."""
        return self.written[path.absolute()]


_staged: ContextVar[Staged | None] = ContextVar("staged", default=None)


def write_whole(path: Path, content: str | bytes | Iterable[str]) -> None:
    """Replace `path` with `content`. A reader, or a crash, sees the old file or the new one."""
    with whole_file(path) as file:
        for piece in [content] if isinstance(content, str | bytes) else content:
            file.write(piece.encode() if isinstance(piece, str) else piece)


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """`write_whole` for a library that wants an open file. A failed write raises an `OSError` that names `path`."""
    staged = _staged.get()
    with _naming(path), ExitStack() as claims:
        _refuse_special(path)
        partial = claims.enter_context(_claimed(path))
        with partial.open("wb") as file:
            yield file
        sync(partial)
        if staged and path.absolute() in staged.paths:
            staged.written[path.absolute()] = partial
            staged.claims.push(claims.pop_all())
        else:
            partial.replace(path)


@contextmanager
def together(paths: Iterable[Path]) -> Iterator[Staged]:
    """Hold back what this thread writes to `paths`, and put it all in place when the block ends without an error.

    Those of `paths` that the block does not write are removed. Old and new files never stand side by side. The last
    of `paths` goes first and comes last, so it should be the one that tells a reader that the output is finished.
    """
    with ExitStack() as claims:
        staged = Staged(paths, claims)
        token = _staged.set(staged)
        try:
            yield staged
        finally:
            _staged.reset(token)
        for path in staged.paths:
            _refuse_special(path)
        old = {path: claims.enter_context(_claimed(path)) for path in reversed(staged.paths) if os.path.lexists(path)}
        new = {staged.written[path]: path for path in staged.paths if path in staged.written}
        with ExitStack() as undo:
            for source, target in (old | new).items():
                with _naming(source if source in old else target):
                    source.rename(target)
                undo.callback(target.rename, source)
            undo.pop_all()


@contextmanager
def whole_folder(folder: Path, setting: str) -> Iterator[Path]:
    """An empty folder to fill, which becomes `folder` when the block ends without an error. Holds the lock."""
    place = folder.resolve()
    with locked_file(place, setting), writing_to(folder, setting):
        if place.exists() and (not place.is_dir() or any(place.iterdir())):
            raise InputError(f"{folder} is not empty. Choose a new folder.")
        with _claimed(place) as scratch:
            scratch.mkdir()
            yield scratch
            for path in scratch.rglob("*"):
                sync(path)
            scratch.rename(place)


@contextmanager
def locked(folder: Path, setting: str) -> Iterator[None]:
    """Be the only command that writes to `folder`, which is made if need be. `setting` is how the user names it."""
    with _lock(folder / ".lock", folder, setting):
        yield


@contextmanager
def locked_file(path: Path, setting: str) -> Iterator[None]:
    """Be the only command that writes `path`. Check whether it exists inside the block, or two could find it free."""
    lock = path.with_name(f".{path.name}.lock")
    with _lock(lock, path, setting):
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)


@contextmanager
def writing_to(place: Path, setting: str) -> Iterator[None]:
    """Report a failed write as an `InputError`, with its path and its cause."""
    try:
        yield
    except Exception as error:
        if not (cause := write_failure(error)):
            raise
        name = str(getattr(error, "filename", None) or "")
        detail = f" ({name})" if name and Path(name).absolute() != place.absolute() and ".partial" not in name else ""
        mend = "Make room" if is_full_disk(error) else "Fix that"
        raise InputError(f"Cannot write {place}: {cause}{detail}. {mend}, or choose another {setting}.") from None


def write_failure(error: BaseException) -> str | None:
    """The system's words for why a write failed, or None for another kind of error. Libraries hide them variously."""
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno)
    # shutil.copytree gives the number as text, and so do safetensors and tokenizers, whose errors are no OSError.
    if number := re.search(r"\[Errno (\d+)\]" if isinstance(error, OSError) else r"\(os error (\d+)\)", str(error)):
        return os.strerror(int(number[1]))
    if type(error) is RuntimeError and "inline_container" in str(error):  # torch.save
        return (error.__context__ and write_failure(error.__context__)) or "The write failed, and the disk may be full"
    return str(error).rstrip(".") if isinstance(error, OSError) else None


def is_full_disk(error: BaseException) -> bool:
    return write_failure(error) in _NO_ROOM


@contextmanager
def _lock(file: Path, target: Path, setting: str) -> Iterator[None]:
    from filelock import FileLock, Timeout

    with writing_to(target, setting):
        file.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(file, timeout=0).acquire()
        except Timeout:
            raise InputError(f"Another job is writing to {target}. Wait for it, or choose another {setting}.") from None
    with lock:
        _clear_leftovers(file.parent)
        yield


@contextmanager
def _claimed(target: Path) -> Iterator[Path]:
    """A free name beside `target`. A file or folder of that name counts as in use, and is gone after the block."""
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.parent.absolute() not in _cleared:  # Once, as a folder of figures or replies takes long to list.
        _clear_leftovers(target.parent)
    while True:
        claim = target.with_name(f".{target.name[:50]}.{uuid.uuid4().hex[:8]}.partial")
        with _naming(target):
            held = claim.open("xb")
        try:
            with suppress(OSError):  # A file system without locks refuses the one who would clear it as well.
                fcntl.flock(held, fcntl.LOCK_EX)
            if claim.exists():  # Or it was cleared in the moment before it was locked.
                yield _work_of(claim)
                return
        finally:
            with held:
                _remove(claim)


def _clear_leftovers(folder: Path) -> None:
    _cleared.add(folder.absolute())
    for claim in folder.glob(".*.partial"):
        if _CLAIM.fullmatch(claim.name):
            with suppress(OSError), claim.open("r+b") as held:  # It may be in use, or another user's.
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _remove(claim)


def _work_of(claim: Path) -> Path:
    """Apart from the claim, as a folder cannot be locked over NFS, and a locked file cannot be read over SMB."""
    return claim.with_name(f"{claim.name}-work")


def _remove(claim: Path) -> None:
    shutil.rmtree(_work_of(claim), ignore_errors=True)
    with suppress(IsADirectoryError):  # What could not be removed keeps its claim, for the next writer to try.
        _work_of(claim).unlink(missing_ok=True)
        claim.unlink(missing_ok=True)


def _refuse_special(path: Path) -> None:
    """A rename would replace a device such as /dev/null, or move a folder out of the way."""
    if path.exists() and not path.is_file():
        number = errno.EISDIR if path.is_dir() else errno.ENOTSUP
        raise OSError(number, os.strerror(number), str(path))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """The system names no file when a write fails, and the hidden one when a rename does."""
    try:
        yield
    except OSError as error:
        if error.errno and (error.filename is None or ".partial" in str(error.filename)):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def cache_of(kind: str) -> Path:
    """Our folder for one kind of thing in the Hugging Face cache, which HF_HOME moves."""
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE).absolute() / "physics-r1" / kind


def file_hash(path: Path, kind: str | Callable[[], Any] = "sha256") -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, kind).hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
