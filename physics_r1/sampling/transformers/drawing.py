"""From logits and uniform draws to tokens."""

import torch
from torch import Tensor
from torch.nn.functional import pad

_BLOCK = 128
_BELOW_ONE = 1 - 1e-12


def choose_tokens(
    logits: Tensor, temperatures: Tensor, tops: tuple[Tensor, Tensor] | None, row_of: Tensor, draws: Tensor
) -> tuple[Tensor, Tensor]:
    """For each draw, a token from its row's distribution, and that token's log-probability."""
    greedy = temperatures == 0
    scaled = logits / temperatures.masked_fill(greedy, 1)[:, None]
    if tops:
        scaled = torch.where(greedy[:, None], scaled, keep_likeliest(scaled, *tops))
    log_probs = scaled.log_softmax(-1)
    tokens = inverse_cdf(log_probs.exp(), row_of, draws)
    if greedy.any():
        tokens = torch.where(greedy[row_of], logits.argmax(-1)[row_of], tokens)
    return tokens, log_probs[row_of, tokens]


def keep_likeliest(logits: Tensor, top_k: Tensor, top_p: Tensor) -> Tensor:
    """`logits` [row, token] with -inf outside each row's top-k, and then outside its top-p, as vLLM orders them."""
    vocabulary = logits.shape[1]
    counts = torch.where(top_k > 0, top_k.clamp(max=vocabulary), vocabulary)[:, None]
    best = logits.topk(int(counts.max())).values
    best = best.masked_fill(torch.arange(best.shape[1], device=best.device) >= counts, -torch.inf)
    shares = best.softmax(-1, dtype=torch.float64)
    needed = (shares.cumsum(-1) < top_p[:, None]).sum(-1, keepdim=True) + 1
    counts = torch.where(top_p[:, None] < 1, needed.minimum(counts), counts)
    return logits.masked_fill(logits < best.gather(1, counts - 1), -torch.inf)


def inverse_cdf(weights: Tensor, row_of: Tensor, draws: Tensor) -> Tensor:
    """For each draw, the token at that quantile of its row of `weights` [row, token]. One of weight 0 is never drawn.

    It finds a block of tokens first, as a running sum in float64 over a whole vocabulary is slow.
    """
    if short := -weights.shape[1] % _BLOCK:
        weights = pad(weights, (0, short))
    blocks = weights.unflatten(1, (-1, _BLOCK))
    block, within = _at_quantile(blocks.sum(-1)[row_of], draws)
    return block * _BLOCK + _at_quantile(blocks[row_of, block], within)[0]


def _at_quantile(weights: Tensor, quantiles: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's index, and how far into that index's own weight the quantile falls."""
    ends = weights.cumsum(-1, dtype=torch.float64)
    points = quantiles.clamp(0, _BELOW_ONE)[:, None] * ends[:, -1:]
    index = torch.searchsorted(ends, points, right=True)
    return index[:, 0], 1 - ((ends.gather(1, index) - points) / weights.gather(1, index))[:, 0]
