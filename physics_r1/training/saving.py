"""Writes a checkpoint from a thread, while the next batch is sampled.

Nothing is copied for it: the thread reads the trainer's own tensors, or their parked copies. Those change only in an
update, and so the next update waits for the thread.
"""

import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self
from unittest.mock import patch

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from physics_r1.runs.checkpoints import Checkpoints, Files, HashedFile
from physics_r1.runs.folder import disk_errors
from physics_r1.runtime.channel import Channel
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.policy.policy import Policy
from physics_r1.training.resume import ROLLOUTS, RunState

_DTYPES = {
    torch.float64: "F64",
    torch.float32: "F32",
    torch.float16: "F16",
    torch.bfloat16: "BF16",
    torch.int64: "I64",
    torch.int32: "I32",
    torch.int16: "I16",
    torch.int8: "I8",
    torch.uint8: "U8",
    torch.bool: "BOOL",
}


class Saver:
    """All ranks make it and call it. Leaving it as a context lets a write finish, unless the user has interrupted."""

    def __init__(
        self,
        checkpoints: Checkpoints,
        policy: Policy,
        ranks: Ranks,
        channel: Channel,
        parks: bool,
        saved_step: int | None,
        on_saved: Callable[[int, float], None],
    ) -> None:
        """`parks` says that the trainer leaves its device during rollouts. `on_saved` is called from the thread."""
        self._checkpoints, self._policy, self._ranks, self._channel = checkpoints, policy, ranks, channel
        self._parks, self._on_saved = parks, on_saved
        self.saved = None if saved_step is None else checkpoints.path(saved_step)
        """The last whole checkpoint."""
        self.begun_step = saved_step
        """That of the last one that was tried. One that failed is not tried again on the way out."""
        self._thread, self._given_up = ThreadPoolExecutor(1), threading.Event()
        self._writing: Future[RunError | None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is KeyboardInterrupt:
            self._given_up.set()
        self._thread.shutdown()

    def begin(self, run_state: RunState, keep: int, best: int | None) -> None:
        """The trainer must be on its device. Once the checkpoint is whole, only the last `keep` and the `best` stay."""
        self.wait()
        began, step, partial = time.perf_counter(), run_state.step, self._checkpoints.partial
        self.begun_step = step
        stream, tokens = run_state.stream.stored()
        # Through JSON, so that the thread shares nothing with the collector.
        state = json.loads(json.dumps({"ranks": self._ranks.count, "stream": stream, "gaps": run_state.gaps}))
        guarded = disk_errors(self._checkpoints.path(step))
        try:
            self._ranks.once(guarded(lambda: partial.mkdir(parents=True)))
            with _held_back() as contents:
                self._policy.save(partial / "model")
            contents |= guarded(self._policy.optimizer.save)(partial)
        except (RunError, KeyboardInterrupt):
            self._checkpoints.clear_partial()
            raise
        if tokens and self._ranks.first:
            contents[partial / ROLLOUTS] = tokens
        if self._parks:
            self._policy.park()  # The next `publish` would, and that empties the tensors on the device.
        contents = tree_map_only(Tensor, self._policy.readable, contents)

        def write() -> RunError | None:
            own = self._write(step, contents)
            failure = self._channel.ask(own, lambda every: [self._commit(step, state, every, keep, best)] * len(every))
            if not failure:
                self.saved = self._checkpoints.path(step)
                self._on_saved(step, time.perf_counter() - began)
            return failure

        self._writing = self._thread.submit(write)

    def wait(self) -> None:
        """Until the checkpoint is whole, or raise on all ranks why it is not."""
        writing, self._writing = self._writing, None
        if writing and (failure := writing.result()):
            raise self._ranks.on_all(failure)

    def _write(self, step: int, contents: dict[Path, Any]) -> Files | RunError:
        """This rank's files. A failure is returned, as the other ranks wait to hear of it."""
        files: Files = {}
        for path in list(contents):
            name = path.relative_to(self._checkpoints.partial).as_posix()
            try:
                with disk_errors(self._checkpoints.path(step) / name), HashedFile(path, self._given_up.is_set) as file:
                    _serialise(contents.pop(path), path.suffix, file)
            except RunError as error:
                return error
            except Exception as error:
                return RunError(f"Cannot write {self._checkpoints.path(step) / name}: {error!r}")
            files[name] = file.facts
        return files

    def _commit(
        self, step: int, state: dict[str, Any], every: list[Files | RunError], keep: int, best: int | None
    ) -> RunError | None:
        try:
            files: Files = {}
            for own in every:
                if isinstance(own, RunError):
                    raise own
                files |= own
            with disk_errors(self._checkpoints.path(step)):
                self._checkpoints.commit(step, state, files)
        except RunError as error:
            self._checkpoints.clear_partial()
            return error
        with suppress(FileNotFoundError):  # The user has removed it meanwhile.
            self._checkpoints.prune(keep, best)
        return None


@contextmanager
def _held_back() -> Iterator[dict[Path, Any]]:
    """The tensors that `save_pretrained` would write, by file. It still decides on their names and shards.

    Should a release write them in another way, the checkpoint is whole all the same, and only slower.
    """
    contents: dict[Path, Any] = {}

    def hold(tensors: Mapping[str, Tensor], filename: str, metadata: object = None) -> None:
        contents[Path(filename)] = dict(tensors)

    with ExitStack() as patches:
        for module in "transformers.modeling_utils", "peft.peft_model":
            patches.enter_context(patch(f"{module}.safe_save_file", hold, create=True))
        yield contents


def _serialise(content: Any, suffix: str, file: Any) -> None:
    if isinstance(content, bytes):
        file.write(content)
    elif suffix == ".safetensors":
        _write_safetensors(content, file)
    else:
        torch.save(content, file)


def _write_safetensors(tensors: Mapping[str, Tensor], file: HashedFile) -> None:
    """The library writes only to a path, or to a second copy in memory. The widest types go first, for alignment."""
    names = sorted(tensors, key=lambda name: (-tensors[name].itemsize, name))
    header: dict[str, Any] = {"__metadata__": {"format": "pt"}}
    end = 0
    for name in names:
        tensor, start, end = tensors[name], end, end + tensors[name].nbytes
        header[name] = {"dtype": _DTYPES[tensor.dtype], "shape": list(tensor.shape), "data_offsets": [start, end]}
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    file.write(len(text).to_bytes(8, "little") + text)
    for name in names:
        file.write(tensors[name].detach().cpu().reshape(-1).view(torch.uint8).numpy().data)
