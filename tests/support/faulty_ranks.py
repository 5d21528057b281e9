"""Runs of two ranks, one after another, in which rank 1 may meet a fault as it writes the checkpoint of step 2.

JOBS.json maps a name to its `overrides` and its `fault`. Beside that file, NAME-RANK.log gets a rank's output, and
NAME.json the exit statuses and the whole checkpoints at the end.
"""

import errno
import json
import os
import signal
import sys
from pathlib import Path

from vllm_processes import free_port

import physics_r1.training.assemble
import physics_r1.training.backends.zero  # noqa: F401 (Both are imported once, before the ranks are forked.)
from physics_r1.config import load_recipe
from physics_r1.runs.checkpoints import Checkpoints, HashedFile
from physics_r1.sampling.transformers import sampler
from physics_r1.training.saving import Saver
from physics_r1.training.start import start


def kill(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def full_disk(*_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def rank(number, recipe, fault, log):
    if pid := os.fork():
        return pid
    for stream in 1, 2:
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND), stream)
    os.environ.update(RANK=str(number), LOCAL_RANK=str(number))
    begin = Saver.begin

    def begin_with_fault(saver, run_state, *others):
        if number == 1 and fault and run_state.step == 2:
            HashedFile.write = {"kill": kill, "full disk": full_disk}[fault]
        begin(saver, run_state, *others)

    Saver.begin = begin_with_fault
    start(recipe)


if __name__ == "__main__":
    jobs = Path(sys.argv[1])
    sampler._PASSES = 2  # So that a batch can be full in the middle of responses as short as a test's.
    os.environ.update(MASTER_ADDR="127.0.0.1", WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
    for name, job in json.loads(jobs.read_text()).items():
        os.environ["MASTER_PORT"] = str(free_port())
        recipe = load_recipe("quickstart", job["overrides"])
        pids = [rank(number, recipe, job["fault"], jobs.with_name(f"{name}-{number}.log")) for number in (0, 1)]
        statuses = [os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) for pid in pids]
        steps = Checkpoints(Path(recipe.output_dir)).steps()
        jobs.with_name(f"{name}.json").write_text(json.dumps({"statuses": statuses, "checkpoints": steps}))
