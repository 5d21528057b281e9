import pytest
import torch
from transformers import TopKLogitsWarper, TopPLogitsWarper

from physics_r1.sampling.transformers.drawing import inverse_cdf, keep_likeliest


@pytest.mark.parametrize("vocabulary", [5, 128, 1000, 4096])
def test_draws_are_those_of_one_running_sum(vocabulary):
    generator = torch.Generator().manual_seed(vocabulary)
    weights = torch.randint(0, 4, (3, vocabulary), generator=generator).float() ** 5
    weights[:, 2] = 1
    row_of = torch.randint(0, 3, (500,), generator=generator)
    draws = torch.rand(500, generator=generator, dtype=torch.float64)
    ends = weights.double().cumsum(-1)[row_of]
    expected = (ends <= draws[:, None] * ends[:, -1:]).sum(-1)
    assert inverse_cdf(weights, row_of, draws).tolist() == expected.tolist()


def test_the_extreme_draws_miss_tokens_of_no_weight():
    weights = torch.zeros(1, 700)
    weights[0, [200, 255, 256, 500]] = torch.tensor([0.1, 0.4, 1e-30, 0.5])
    draws = torch.tensor([0, 1 - 2**-53], dtype=torch.float64)
    assert inverse_cdf(weights, torch.tensor([0, 0]), draws).tolist() == [200, 500]


def test_each_row_keeps_what_transformers_keeps_with_its_top_k_and_then_its_top_p():
    settings = [(0, 1.0), (1, 1.0), (20, 0.95), (5, 0.5), (0, 0.8), (0, 1e-9), (1000, 1.0), (1000, 0.3)]
    logits = 2 * torch.randn(len(settings), 300, generator=torch.Generator().manual_seed(0))
    logits[:, 7] = -torch.inf
    top_k, top_p = map(torch.tensor, zip(*settings, strict=True))
    for row, kept, (k, p) in zip(logits, keep_likeliest(logits, top_k, top_p), settings, strict=True):
        assert torch.equal(kept, TopPLogitsWarper(p)(None, TopKLogitsWarper(k or 300)(None, row[None]))[0])
