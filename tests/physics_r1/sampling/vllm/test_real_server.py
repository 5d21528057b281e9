import json
import os
import re
import signal
import sys
import time
from contextlib import contextmanager

import httpx
import psutil
import pytest
import torch
from probe_runs import (
    assert_some_went_on_under_new_weights,
    metrics,
    train,
    train_and_watch,
    weight_change,
    write_recipe,
)
from sampler_contract import CONTRACT, ROUNDING
from sampler_probe import probe_recipe
from vllm_processes import environment, listening_addresses, probe, running, serving, small_engine

from physics_r1.config import load_recipe
from physics_r1.runs.checkpoints import Checkpoints
from physics_r1.runtime.errors import RunError
from physics_r1.sampling.vllm.connection import Server
from physics_r1.sampling.vllm.weights import NcclTransfer

pytestmark = pytest.mark.vllm

OPTIONS = small_engine() | {"gpu_memory_utilization": 0.2}


@pytest.fixture(scope="class", params=[0, 4], ids=["whole weights", "adapter"])
def server(request, probe_model, tmp_path_factory):
    """The adapter's rank, the URL, the process and its log."""
    folder = tmp_path_factory.mktemp("server")
    recipe = probe_recipe(probe_model, folder, request.param, engine_options=OPTIONS)
    with serving(recipe, folder, VLLM_LOGGING_LEVEL="INFO") as (url, process):  # The log then lists the routes.
        Server(url, 60).ask("/pause", {})  # As a run leaves it that was killed while it published.
        yield request.param, url, psutil.Process(process.pid), folder / "server.log"


@pytest.fixture(scope="class")
def measured(server, probe_model, tmp_path_factory):
    (rank, url, *_), folder = server, tmp_path_factory.mktemp("probe")
    [figures] = probe(probe_recipe(probe_model, folder, rank, kind="server", urls=[url], transfer="disk"), folder)
    print(f"\nServer, adapter rank {rank}: {json.dumps(figures)}")
    return figures


def sampling_at(url):
    return ["sampler.kind=server", f"sampler.urls={url}", "sampler.transfer=disk"]


class TestAHealthyServer:
    @pytest.mark.parametrize("clause", CONTRACT)
    def test_it(self, measured, clause):
        clause(measured, "float32")

    def test_a_run_trains_on_its_rollouts(self, server, probe_model, tmp_path, secret):
        rank, url, *_ = server
        overrides = f"model.lora_rank={rank} distributed.processes={2 if rank else 1}"
        steps = train(write_recipe(probe_model, tmp_path), *sampling_at(url), *overrides.split())
        print(f"\nRun, {overrides}: gaps {[step['logprob_gap'] for step in steps]}")
        assert [step["step"] for step in steps] == [1, 2, 3]
        assert all(step["logprob_gap"] < ROUNDING["float32"] for step in steps)
        assert not any(step["stale_groups"] for step in steps)
        assert weight_change(probe_model, tmp_path / "run") > 3e-3
        assert not (tmp_path / "run" / "published").exists()
        assert not any(secret.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    def test_it_takes_weights_in_the_middle_of_responses(self, server, probe_model, tmp_path):
        """A batch fills the engine, so the next one begins as it ends, and outlasts the update."""
        rank, url, *_ = server
        overrides = f"model.lora_rank={rank} steps=4 rollout.staleness=1 rollout.max_tokens=128 rollout.temperature=2"
        steps, versions = train_and_watch(write_recipe(probe_model, tmp_path), *sampling_at(url), *overrides.split())
        print(f"\nRun, {overrides}: gaps {[step['logprob_gap'] for step in steps]}")
        assert all(step["logprob_gap"] < ROUNDING["float32"] for step in steps)
        assert [step["stale_groups"] > 0 for step in steps] == [False, True, True, True]
        assert_some_went_on_under_new_weights(versions)

    def test_every_route_needs_the_secret(self, server, secret):
        _, url, _, log = server
        described = json.loads(Server(url, 60).ask("/openapi.json"))["paths"]
        routes = {*described, *re.findall(r"Route: ([^\s,]+)", log.read_text())}
        assert routes >= {"/health", "/metrics", "/docs", "/collective_rpc", "/update_weights", "/v1/completions"}
        print(f"\n{len(routes)} routes: {' '.join(sorted(routes))}")
        with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
            for route in [*routes, "/physics-r1/stream", "/physics-r1/resume", "/metrics/", "/no-such-route"]:
                for method in ("GET", "POST", "PUT", "DELETE", "HEAD", "OPTIONS"):
                    for headers in ({}, {"Authorization": f"Bearer {secret[:-1]}"}):
                        answer = client.request(method, re.sub(r"[{}]", "", route), headers=headers)
                        assert answer.status_code == 401, f"{method} {route}"

    def test_trls_client_gets_as_far_as_needing_a_gpu(self, server, monkeypatch):
        monkeypatch.setenv("VLLM_HOST_IP", "127.0.0.1")
        # TRL knows vLLM only by that name, and the client needs none of it before it needs a GPU.
        monkeypatch.setattr("trl.generation.vllm_client.is_vllm_available", lambda **versions: True)
        monkeypatch.setattr("trl.generation.vllm_client.get_ip", lambda: "127.0.0.1", raising=False)
        with pytest.raises(RunError, match=r"no weight-transfer engine|needs a CUDA device"):
            NcclTransfer(Server(server[1], 60), torch.device("cpu"))

    def test_it_shows_the_secret_nowhere_and_opens_nothing_else(self, server, secret):
        _, url, process, log = server
        family = [process, *process.children(recursive=True)]
        shown = [log.read_text(), Server(url, 60).ask("/server_info"), *(" ".join(each.cmdline()) for each in family)]
        assert secret not in "".join(shown)
        assert listening_addresses(process.pid) == {"127.0.0.1"}


@contextmanager
def training_past(step, recipe, *overrides):
    folder = recipe.parent
    command = [sys.executable, "-m", "physics_r1", "train", str(recipe), "steps=1000", "validation.every=0", *overrides]
    with running(command, environment(folder), folder / "train.log") as run:
        deadline = time.monotonic() + 600
        while len(metrics(folder / "run")) < step:
            assert run.poll() is None and time.monotonic() < deadline, (folder / "train.log").read_text()
            time.sleep(0.05)
        yield run


def assert_saved_and_explained(run, folder, cause):
    began = time.monotonic()
    assert run.wait(timeout=120) == 1
    said = (folder / "train.log").read_text()
    print(f"\nExit after {time.monotonic() - began:.1f} s: {said.splitlines()[-1]}")
    assert said.count("Error: ") == 1
    assert cause in said
    assert "Traceback" not in said
    assert Checkpoints(folder / "run").steps()[-1] == metrics(folder / "run")[-1]["step"]


def test_a_run_outlives_a_frozen_engine_and_then_a_killed_server(probe_model, tmp_path):
    recipe = write_recipe(probe_model, tmp_path)
    served = load_recipe(recipe, ["sampler.engine_options.gpu_memory_utilization=0.2"])
    with serving(served, tmp_path) as (url, server):
        Server(url, 600).ask("/server_info")  # The first answer is slow, and the limit below is short.
        overrides = [*sampling_at(url), "distributed.processes=2", "rollout.staleness=1"]
        with training_past(2, recipe, *overrides, "sampler.timeout_minutes=0.25") as run:
            assert listening_addresses(run.pid) == {"127.0.0.1"}
            engine = psutil.Process(server.pid).children(recursive=True)
            for process in engine:
                process.suspend()
            assert_saved_and_explained(run, tmp_path, url)
        for process in engine:
            process.resume()

        saved = Checkpoints(tmp_path / "run").steps()[-1]
        (tmp_path / "train.log").unlink()
        with training_past(saved + 2, recipe, *overrides) as run:
            os.killpg(server.pid, signal.SIGKILL)
            assert_saved_and_explained(run, tmp_path, f"{url} is gone")
    steps = [line["step"] for line in metrics(tmp_path / "run")]
    assert steps == list(range(1, len(steps) + 1))
    assert len(steps) >= saved + 2
