import pytest
import torch
from fake_vllm import Worker

from physics_r1.runtime.errors import RunError
from physics_r1.sampling.vllm import intake
from physics_r1.sampling.vllm.intake import Checksum


def checksum(**tensors):
    return str(Checksum(torch.device("cpu")).add(tensors.items()))


def test_the_checksum_sees_every_step_of_1e_6_that_bfloat16_does(monkeypatch):
    monkeypatch.setattr(intake, "_CHUNK", 100)
    noise = torch.Generator().manual_seed(0)
    master, seen = 0.02 * torch.randn(16, 32, generator=noise), set()
    for _ in range(300):
        master += 1e-6 * torch.randn(16, 32, generator=noise).sign()
        seen.add((checksum(weight=master.bfloat16()), master.bfloat16().view(torch.int16).numpy().tobytes()))
    assert len({total for total, _ in seen}) == len({bits for _, bits in seen}) == len(seen) > 200


def test_changes_that_a_plain_sum_would_miss_are_seen():
    one, two = torch.tensor([1.0, 2.0, 3.0, 4.0]), torch.zeros(4)
    others = [
        checksum(a=one.flip(0), b=two),
        checksum(a=two, b=one),
        checksum(a=one),
        checksum(a=one.view(2, 2), b=two),
    ]
    assert len({checksum(a=one, b=two), *others}) == 5


def test_the_order_and_the_memory_layout_do_not_matter():
    matrix, others = torch.arange(6.0).view(2, 3), {"flag": torch.tensor(True), "none": torch.zeros(0)}
    assert checksum(a=matrix.T, b=matrix[:, 0], **others) == checksum(
        **others, b=torch.tensor([0.0, 3.0]), a=matrix.T.contiguous()
    )


def test_weights_may_come_in_several_parts_and_with_more_than_the_loader_reads():
    worker, tensors = Worker(), {"weight": torch.ones(2), "unused": torch.ones(3), "later": torch.ones(1)}
    worker.model.load_weights = lambda weights: worker.model.weight.copy_(next(weights)[1][0])
    for _ in range(2):
        worker.expect_weights()
        worker.reload_weights(list(tensors.items())[:2])
        with pytest.raises(RunError, match="did not arrive: their checksum"):
            worker.confirm_weights(checksum(**tensors))
        worker.reload_weights(list(tensors.items())[2:])
        worker.confirm_weights(checksum(**tensors))
