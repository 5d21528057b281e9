"""Starts a run: as this process alone, as one rank under a launcher, or as one new process for each GPU."""

import os
import signal
import socket
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.runtime.errors import RunError, Stopped, exit_status
from physics_r1.runtime.gpus import count_gpus
from physics_r1.runtime.outputs import file_errors
from physics_r1.runtime.signals import STOP_SIGNALS, StopRequest

_GRACE_SECONDS = 30


def start(recipe: Recipe) -> None:
    # Listening comes before the slow imports, as a warning from Slurm would otherwise kill the process.
    with StopRequest() as stop:
        gpus = count_gpus()
        count = recipe.distributed.processes or gpus
        if "RANK" in os.environ or count <= 1:
            _be_rank(recipe, stop)
        elif gpus and count > gpus:
            raise InputError(f"distributed.processes is {count}, and this machine has {gpus} GPUs. Lower it.")
        elif stop.signal:
            raise Stopped(stop.signal)
        else:
            _spawn(recipe, count)


def _be_rank(recipe: Recipe, stop: StopRequest) -> None:
    from physics_r1.runtime.ranks import Ranks
    from physics_r1.runtime.watch import Watch
    from physics_r1.training.assemble import run_rank

    ranks, status = Ranks(recipe), 0
    watch = Watch(ranks, recipe.distributed.silence_minutes, _fail_alone)
    try:
        with file_errors():
            run_rank(recipe, ranks, stop)
    except (InputError, RunError, Stopped) as cause:
        if not ranks.is_on_all(cause):
            _fail_alone(cause)
        if ranks.first:
            _tell(cause)
        status = exit_status(cause)
    except Exception:
        if ranks.count == 1:
            raise
        watch.look_for_cause()
        traceback.print_exc()
        _leave(1)
    # Launchers kill all ranks when one exits, so this waits until the first has spoken.
    watch.close()
    ranks.close()
    if ranks.count > 1:
        _leave(status)
    sys.exit(status)


def _tell(cause: Exception) -> None:
    if not isinstance(cause, Stopped):
        print(f"Error: {cause}", file=sys.stderr, flush=True)


def _fail_alone(cause: Exception) -> NoReturn:
    _tell(cause)
    _leave(exit_status(cause))


def _leave(status: int) -> NoReturn:
    """Skip the interpreter's shutdown, in which gloo's threads can abort the process and so change its status.

    NCCL's shutdown can also wait for the other ranks. Those would take this one for alive, and wait for it.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _spawn(recipe: Recipe, count: int) -> None:
    import torch.multiprocessing

    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    os.environ.update(
        MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port), WORLD_SIZE=str(count), LOCAL_WORLD_SIZE=str(count)
    )
    os.environ.setdefault("OMP_NUM_THREADS", str(max(1, (os.cpu_count() or 1) // count)))
    ranks = torch.multiprocessing.spawn(_spawned, (recipe,), count, join=False)

    def pass_on(number: int, frame: object) -> None:
        for pid in ranks.pids():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    for number in STOP_SIGNALS:
        signal.signal(number, pass_on)
    try:
        while not ranks.join(grace_period=_GRACE_SECONDS):
            pass
    except torch.multiprocessing.ProcessExitedException as ended:
        if -ended.exit_code in STOP_SIGNALS:  # It had not begun to listen.
            raise Stopped(-ended.exit_code) from None
        if ended.signal_name:
            raise RunError(f"Rank {ended.error_index} was killed by {ended.signal_name}. Is memory short?") from None
        sys.exit(ended.exit_code)


def _spawned(rank: int, recipe: Recipe) -> None:
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
    with StopRequest() as stop:
        _be_rank(recipe, stop)
