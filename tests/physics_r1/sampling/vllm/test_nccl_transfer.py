"""TRL's real client and our hand-over, with a stand-in for vLLM's NCCL calls, which need two GPUs."""

import threading
from types import SimpleNamespace

import pytest
import torch
from fake_vllm import FakeVllm

from physics_r1.runtime.errors import RunError
from physics_r1.sampling.vllm.connection import Server
from physics_r1.sampling.vllm.intake import Checksum
from physics_r1.sampling.vllm.weights import NcclTransfer

LAYOUT = [(f"layer.{number}", "bfloat16", [2]) for number in range(10)]


class Wire:
    """A communicator that carries `capacity` tensors, and then blocks until it is destroyed, as NCCL does."""

    def __init__(self):
        self.group, self.destroyed = SimpleNamespace(), threading.Event()
        self.carried, self.capacity, self.when_stuck = [], len(LAYOUT), lambda: None

    def destroy(self):
        self.destroyed.set()

    def broadcast(self, iterator, **options):
        for item in iterator:
            if len(self.carried) == self.capacity:
                self.when_stuck()
                self.destroyed.wait()
                return
            self.carried.append(item)


@pytest.fixture
def server(tmp_path):
    server = FakeVllm(tmp_path)
    yield server
    server.die()


@pytest.fixture
def wire(monkeypatch):
    from trl.generation import vllm_client

    wire = Wire()
    monkeypatch.setenv("VLLM_HOST_IP", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(vllm_client, "is_vllm_available", lambda **versions: True)
    monkeypatch.setattr(vllm_client, "_HAS_STATEFUL_TRAINER_ENGINE", True)
    monkeypatch.setattr(vllm_client, "get_ip", lambda: "127.0.0.1", raising=False)
    monkeypatch.setattr(vllm_client, "open_trainer_endpoint", lambda rendezvous: wire, raising=False)
    monkeypatch.setattr(vllm_client, "packed_nccl_broadcast_producer", wire.broadcast, raising=False)
    connect = vllm_client.VLLMClient.init_communicator
    monkeypatch.setattr(vllm_client.VLLMClient, "init_communicator", lambda client, device: connect(client, "cuda"))
    return wire


def tensors(gathered):
    """One buffer serves for all, as a gathered shard is valid only until the next."""
    buffer = torch.zeros(2)
    for number, (name, _, _) in enumerate(LAYOUT):
        gathered.append(name)
        yield name, buffer.fill_(number)


@pytest.mark.parametrize("quantization", [None, "fp8_per_channel"])
def test_every_tensor_is_announced_and_sent_as_it_was(server, wire, quantization):
    server.config["model_config"]["quantization"] = quantization
    checksum = NcclTransfer(Server(server.url, 60), torch.device("cpu")).send(LAYOUT, tensors([]))
    assert [(name, tensor.dtype, tensor.tolist()) for name, tensor in wire.carried] == [
        (f"layer.{number}", torch.bfloat16, [number, number]) for number in range(10)
    ]
    assert str(checksum) == str(Checksum(torch.device("cpu")).add(wire.carried))
    steps = ["/init_weight_transfer_engine", "/start_weight_update", "/update_weights", "/finish_weight_update"]
    assert [path for path, _ in server.posts] == steps
    assert server.bodies(steps[0])[0]["init_info"]["world_size"] == 2
    assert server.bodies(steps[2])[0]["update_info"]["names"] == [name for name, _, _ in LAYOUT]


def test_a_server_that_dies_in_a_broadcast_frees_the_gpu_and_the_other_ranks(server, wire):
    transfer, gathered = NcclTransfer(Server(server.url, 15), torch.device("cpu")), []
    wire.capacity, wire.when_stuck = 2, server.die
    with pytest.raises(RunError, match="is gone"):
        transfer.send(LAYOUT, tensors(gathered))
    assert wire.destroyed.is_set()
    assert len(gathered) == len(LAYOUT)


def test_a_refused_update_is_not_repeated(server, wire):
    transfer, gathered = NcclTransfer(Server(server.url, 60), torch.device("cpu")), []
    server.statuses["/start_weight_update"] = 500
    with pytest.raises(RunError, match=r"(?s)status 500.*sampler\.transfer=disk"):
        transfer.send(LAYOUT, tensors(gathered))
    assert server.asked.count("/start_weight_update") == 1
    assert len(gathered) == len(LAYOUT)
