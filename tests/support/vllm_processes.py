"""Starts real vLLM engines and servers, each in processes of its own: a process can hold only one engine."""

import importlib.metadata
import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from vllm_cpu_plugin import FAULT_FILE

from physics_r1.config import recipe_text
from physics_r1.sampling.vllm.connection import Server
from physics_r1.sampling.vllm.engine_options import server_command
from physics_r1.sampling.vllm.secret import VARIABLE

SUPPORT = Path(__file__).parent
_alive = set()


def cpu_build():
    """The version of `vllm-cpu`, where that is the vLLM that is installed."""
    with suppress(importlib.metadata.PackageNotFoundError):
        return importlib.metadata.version("vllm-cpu")


def small_engine():
    """`sampler.engine_options` for a tiny model."""
    return {"enforce_eager": True, "max_num_seqs": 32} | ({"kv_cache_memory_bytes": 2**27} if cpu_build() else {})


def environment(folder: Path):
    """Keeps all traffic on this machine. With `vllm-cpu`, it also registers our plugin."""
    paths = [SUPPORT, SUPPORT.parents[1]]
    variables = {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1"}
    if version := cpu_build():
        # Under the name `vllm`, because `vllm serve` looks its version up by that name.
        record = folder / "site" / f"vllm-{version}+cpu.dist-info"
        record.mkdir(parents=True, exist_ok=True)
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: vllm\nVersion: {version}+cpu\n")
        (record / "entry_points.txt").write_text("[vllm.general_plugins]\nlane = vllm_cpu_plugin:register\n")
        paths.append(record.parent)
        variables |= {"OMP_NUM_THREADS": "1", "VLLM_CPU_OMP_THREADS_BIND": "nobind"}
        variables[FAULT_FILE] = str(Path(tempfile.gettempdir(), f"vllm-lane-fault-{os.getpid()}"))
    paths += filter(None, [os.environ.get("PYTHONPATH")])
    return os.environ | variables | {"PYTHONPATH": os.pathsep.join(map(str, paths))}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening_addresses(pid):
    """Where a process and its children take TCP connections."""
    import psutil

    family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return {each.laddr.ip for process in family for each in process.net_connections("tcp") if each.status == "LISTEN"}


@contextmanager
def running(command, variables, log: Path):
    """A process that ends with the block, along with its children."""
    with log.open("a") as output:
        process = subprocess.Popen(command, env=variables, stdout=output, stderr=output, start_new_session=True)
    _alive.add(process)
    try:
        yield process
    finally:
        _end(process)
        _alive.discard(process)
        process.wait()


def end_all():
    """End what `running` has started in other threads."""
    for process in list(_alive):
        _end(process)


def _end(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def serving(recipe, folder: Path, timeout=600, **variables):
    """The URL and the process of a healthy server that fits `recipe`. Processes started later know its secret."""
    os.environ.setdefault(VARIABLE, secrets.token_hex())
    port, log = free_port(), folder / "server.log"
    command, needed = server_command(recipe, "127.0.0.1", port)
    with running(command, environment(folder) | needed | variables, log) as process:
        server, deadline = Server(f"http://127.0.0.1:{port}", 5), time.monotonic() + timeout
        while not server.has_started(since=time.monotonic() + timeout):
            assert process.poll() is None, f"the server ended:\n{log.read_text()[-4000:]}"
            if time.monotonic() > deadline:
                raise TimeoutError(f"no server in {timeout:.0f} s:\n{log.read_text()[-4000:]}")
            time.sleep(0.5)
        yield server.url, process


def run_ranks(arguments, folder: Path, ranks=1, timeout=900, **variables):
    """Run Python with `arguments` once for each rank, and fail as soon as one of them does."""
    variables = environment(folder) | variables
    if ranks > 1:
        size = str(ranks)
        variables |= {"WORLD_SIZE": size, "LOCAL_WORLD_SIZE": size}
        variables |= {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port())}
    log, deadline = folder / "ranks.log", time.monotonic() + timeout
    with ExitStack() as stack:
        places = [{"RANK": str(rank), "LOCAL_RANK": str(rank)} for rank in range(ranks)] if ranks > 1 else [{}]
        command = [sys.executable, *map(str, arguments)]
        processes = [stack.enter_context(running(command, variables | place, log)) for place in places]
        while None in (codes := [process.poll() for process in processes]) and not any(codes):
            if time.monotonic() > deadline:
                raise TimeoutError(f"not finished in {timeout:.0f} s:\n{log.read_text()[-4000:]}")
            time.sleep(0.2)
    assert not any(codes), f"exit status {codes}:\n{log.read_text()[-4000:]}"


def probe(recipe, folder: Path, ranks=1, timeout=900, **variables):
    """What `sampler_probe.py` measures on each rank."""
    (folder / "probe.yaml").write_text(recipe_text(recipe))
    run_ranks(["-m", "sampler_probe", folder], folder, ranks, timeout, **variables)
    return json.loads((folder / "probe.json").read_text())
