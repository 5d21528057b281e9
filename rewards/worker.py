"""One grading process: the parent's handle on it, and the loop that it runs.

It is a fresh interpreter. A fork would copy a trainer's CUDA threads, and multiprocessing's spawn would import the
trainer's main module, and torch with it.
"""

import json
import os
import socket
import subprocess
import sys
import time
from dataclasses import asdict, dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from rewards.errors import RewardConfigError, RewardFunctionError
from rewards.grading import warm_up
from rewards.reward import Purpose, Reward, load_reward
from rewards.verdict import Response, Score, Status, Verdict

Message = dict[str, Any]

# Signals meant for the job are the parent's to act on: it may still need grades while it saves and stops.
_BOOTSTRAP = """
import signal, sys
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2):
    signal.signal(number, signal.SIG_IGN)
sys.path.insert(0, sys.argv[1])
import rewards
del sys.path[0]
from rewards.worker import serve
serve(int(sys.argv[2]), int(sys.argv[3]))
"""
_STDERR = 2


@dataclass(frozen=True)
class Needs:
    """What the parent must know of a reward, which it never loads itself."""

    terms: list[str]
    groups: bool
    ids: bool
    overlaps: bool
    """It has an async function, so a worker can have many responses under way."""
    judge: bool

    @classmethod
    def of(cls, reward: Reward) -> Self:
        functions = reward.functions.values()
        return cls(
            list(reward.terms),
            any(each.convention.needs_groups for each in functions),
            any(each.convention.needs_ids for each in functions),
            any(each.is_async for each in functions),
            reward.has_judge,
        )


class Worker:
    """The parent's end of a grading process. Its first message, the reward's `Needs`, says that it is ready."""

    def __init__(self, reward: str, purpose: Purpose, folder: Path) -> None:
        ours, theirs = socket.socketpair()
        lifeline, held = os.pipe()
        self._lifeline = os.fdopen(held, "wb")
        self.connection = Connection(ours.detach())
        root = str(Path(__file__).resolve().parents[1])
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-u", "-c", _BOOTSTRAP, root, str(theirs.fileno()), str(lifeline)],
            stdin=subprocess.DEVNULL,
            # What a user's function prints must not end up among the lines of `physics-r1 grade`.
            stdout=_STDERR,
            pass_fds=(theirs.fileno(), lifeline),
            cwd=folder,
        )
        theirs.close()
        os.close(lifeline)
        self.reward, self.ready = reward, False
        self.since = time.monotonic()
        self.send({"reward": reward, "purpose": purpose, "path": sys.path})

    def send(self, message: Message) -> bool:
        """Whether the process was there to take the message."""
        try:
            _send(self.connection, message)
        except OSError:
            return False
        return True

    def receive(self) -> Message | None:
        """The next message, or None if the process has died."""
        return _receive(self.connection)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.connection.close()
        self._lifeline.close()


def serve(channel: int, lifeline: int) -> None:
    """Answer the parent's jobs until it goes away."""
    _die_with_parent(lifeline)
    connection = Connection(channel)
    setup = _receive(connection)
    if setup is None:
        return
    sys.path += [entry for entry in setup["path"] if entry not in sys.path]
    try:
        reward = load_reward(setup["reward"], setup["purpose"])
    except RewardConfigError as error:
        _send(connection, {"config_error": str(error)})
        return
    warm_up()
    _send(connection, asdict(Needs.of(reward)))
    while (job := _receive(connection)) is not None:
        reply: Message
        try:
            reply = {"fault": reward.check_gold(job["gold"])} if "gold" in job else {"groups": _scored(reward, job)}
        except RewardFunctionError as error:
            reply = {"function_error": str(error)}
        except RewardConfigError as error:
            reply = {"record_error": str(error)}
        _send(connection, reply)


def _scored(reward: Reward, job: Message) -> list[Message]:
    """For each group its scores, or the final answers that the judge must first rule on."""
    groups = [
        [reward.attempt(Response(*each)._replace(ruling=each[-1] and _verdict_from(each[-1]))) for each in group]
        for group in job["groups"]
    ]
    questions = [list(map(reward.question, group)) for group in groups]
    decided = [at for at, asked in enumerate(questions) if set(asked) == {None}]
    scores = reward.weigh([groups[at] for at in decided], job["progress"], job["timeout"])
    results = {at: {"scores": each} for at, each in zip(decided, scores, strict=True)}
    return [results.get(at, {"questions": asked}) for at, asked in enumerate(questions)]


def score_from(sent: Message) -> Score:
    return Score(sent["reward"], _verdict_from(sent["verdict"]), sent["terms"])


def _verdict_from(sent: Message) -> Verdict:
    return Verdict(Status(sent["status"]), sent["reason"], sent["answer"])


def _die_with_parent(lifeline: int) -> None:
    # The kernel sends a fatal SIGIO when the parent's end closes. A watching thread could not run while a hung
    # function holds the GIL, and PR_SET_PDEATHSIG fires when the starting thread ends, not the process.
    import fcntl  # POSIX only, and the rest of the package also works on Windows.

    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _send(connection: Connection, message: Message) -> None:
    connection.send_bytes(json.dumps(message, default=_plain).encode())


def _plain(value: Any) -> Any:
    """Records read through pandas or datasets hold arrays, dates and paths."""
    if isinstance(value, Score | Verdict):
        return asdict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _receive(connection: Connection) -> Message | None:
    try:
        message: Message = json.loads(connection.recv_bytes())
    except (EOFError, OSError):
        return None
    return message
