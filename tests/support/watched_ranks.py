"""Three ranks as `train` runs them, of which rank 1 is first slow, and then gets a signal or meets a bug.

SIGNAL|bug FOLDER RANKS_ON_A_NODE. Each rank's errors go to FOLDER/RANK, and the survivors' exit statuses are printed.
"""

import atexit
import ctypes
import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import accelerate  # noqa: F401 (Imported once, before the ranks are forked.)
from vllm_processes import free_port

from physics_r1.config import load_recipe
from physics_r1.training.start import start

SILENCE = 5
fate, folder = sys.argv[1], Path(sys.argv[2])


def run_rank(recipe, ranks, stop):
    if ranks.rank == 1 and fate == "SIGSTOP":
        ctypes.PyDLL(None).sleep(2 * SILENCE)  # It keeps the interpreter's lock, so no Python thread runs.
    ranks.barrier()
    if ranks.rank == 1:
        (folder / "waited for").touch()
        if fate == "bug":
            atexit.register(signal.pause)  # As NCCL's shutdown does, while the others are in a collective.
            raise ZeroDivisionError
        os.kill(os.getpid(), signal.Signals[fate])
    ranks.barrier()


def rank(number):
    if pid := os.fork():
        return pid
    os.dup2(os.open(folder / str(number), os.O_WRONLY | os.O_CREAT), 2)
    os.environ.update(RANK=str(number), LOCAL_RANK="0")
    start(load_recipe("quickstart", [f"distributed.silence_minutes={SILENCE / 60}"]))
    os._exit(0)


if __name__ == "__main__":
    sys.modules["physics_r1.training.assemble"] = SimpleNamespace(run_rank=run_rank)
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(free_port()), CUDA_VISIBLE_DEVICES="")
    os.environ.update(WORLD_SIZE="3", LOCAL_WORLD_SIZE=sys.argv[3], GLOO_SOCKET_IFNAME="lo")
    first, lost, last = map(rank, range(3))
    try:
        print([os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in (first, last)])
    finally:
        os.kill(lost, signal.SIGKILL)
