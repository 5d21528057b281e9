"""The transformers sampler: it needs no engine, and runs wherever the model does."""

import copy
import inspect
from collections import deque
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers import DynamicCache

from physics_r1.model.loading import autocast, avoid_cudnn_attention, position_ids, prompt_positions
from physics_r1.model.prompts import PromptBuilder
from physics_r1.model.vision import Vision
from physics_r1.runtime.errors import RunError
from physics_r1.sampling.protocol import Completion, Load, Output, Request, Weights
from physics_r1.sampling.transformers.kv_cache import DecodingCache

_PASSES = 32  # Through the model, in one call of `advance`.
_BLOCK = 128
_BELOW_ONE = 1 - 1e-12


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


@dataclass
class _Rows:
    """Some of a request's responses, which share one pass over its prompt."""

    key: int
    request: Request
    numbers: range

    def draws(self, width: int) -> Tensor:
        """[row, token], uniform. A token's is the same whatever it is batched with, and wherever it was paused."""
        seed, start = self.request.seed, len(self.request.begun)
        rows = [np.random.default_rng(seed + number).random(start + width)[start:] for number in self.numbers]
        return torch.from_numpy(np.stack(rows))


class _Batch:
    """Responses that are decoded together."""

    def __init__(self, parts: list[_Rows], device: torch.device) -> None:
        self.parts = parts
        self.names = [(rows.key, number) for rows in parts for number in rows.numbers]
        shape = len(self.names), max(rows.request.max_tokens for rows in parts)
        self.ids = torch.full(shape, -1, device=device)
        self.log_probs = torch.zeros(shape, device=device)
        self.wanted = torch.ones(shape[0], dtype=torch.bool, device=device)
        """Neither handed out nor aborted."""


class TransformersSampler:
    """Reads each prompt once and decodes many responses together. It takes new ones when all of those have ended.

    Responses that are equal so far share one row of the batch, which forks where they part and is dropped as they end.
    """

    name = "transformers"
    ranks_per_engine = 1
    remote = False
    repeats = True

    def __init__(
        self,
        model: Any,
        builder: PromptBuilder,
        dtype: torch.dtype,
        batch_size: int,
        *,
        is_copy: bool = False,
        vision: Vision | None = None,
    ) -> None:
        """`is_copy` says that `model` is not the policy's own, so that new weights must be copied in."""
        avoid_cudnn_attention()
        self._model = model
        self._builder = builder
        self._dtype = dtype
        self._batch_size = batch_size
        self._is_copy = is_copy
        self._vision = vision or Vision(model, builder, dtype)
        self._cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
        self._version = 0
        self._waiting: deque[_Rows] = deque()
        self._batch: _Batch | None = None
        self._passes: Iterator[list[Output]] = iter(())

    def publish(self, weights: Weights, version: int) -> None:
        self._version = version
        if self._is_copy:
            own = dict(self._model.named_parameters())
            for name, tensor in weights.named_tensors():
                own[name].data.copy_(tensor)

    def loads(self) -> list[Load]:
        running = int(self._batch.wanted.sum()) if self._batch else 0
        waiting = sum(len(rows.numbers) for rows in self._waiting)
        return [Load(running, waiting, 0 if running else max(0, self._batch_size - waiting))]

    def add(self, key: int, request: Request, engine: int = 0) -> None:
        numbers, size = range(request.count), self._batch_size
        self._waiting += (_Rows(key, request, numbers[start : start + size]) for start in numbers[::size])

    def advance(self, enough: Callable[[], bool]) -> list[Output]:
        if not self._batch and self._waiting:
            self._batch = _Batch(self._next_parts(), self._model.device)
            self._passes = self._decode(self._batch)
        with torch.no_grad(), autocast(self._model, self._dtype):
            outputs = [output for ended in islice(self._passes, _PASSES) for output in ended]
        self._drop_empty_batch()
        return outputs

    def unfinished(self) -> list[Output]:
        return self._outputs(self._batch, self._batch.wanted & (self._batch.ids[:, 0] >= 0)) if self._batch else []

    def abort(self, keys: Collection[int]) -> list[Output]:
        gone = set(keys)
        outputs = [output for output in self.unfinished() if output.key in gone]
        self._waiting = deque(rows for rows in self._waiting if rows.key not in gone)
        if self._batch:
            self._batch.wanted[[index for index, (key, _) in enumerate(self._batch.names) if key in gone]] = False
        self._drop_empty_batch()
        return outputs

    def sleep(self) -> None:
        """Nothing stays allocated between batches."""

    def close(self) -> None:
        """There is no engine to shut down."""

    def _next_parts(self) -> list[_Rows]:
        parts, room = [], self._batch_size
        while self._waiting and (room := room - len(self._waiting[0].numbers)) >= 0:
            parts.append(self._waiting.popleft())
        return parts

    def _drop_empty_batch(self) -> None:
        if self._batch and not self._batch.wanted.any():
            self._batch, self._passes = None, iter(())

    def _outputs(self, batch: _Batch, chosen: Tensor) -> list[Output]:
        """`chosen` is a mask over the batch's responses."""
        outputs, indices = [], chosen.nonzero()[:, 0]
        columns = batch.ids[indices].cpu().numpy(), batch.log_probs[indices].cpu().numpy()
        for index, ids, log_probs in zip(indices.tolist(), *columns, strict=True):
            count = int((ids >= 0).sum())
            truncated = int(ids[count - 1]) not in self._builder.stop_ids
            completion = Completion.of(ids[:count], log_probs[:count], self._version, truncated)
            outputs.append(Output(*batch.names[index], completion))
        return outputs

    def _decode(self, batch: _Batch) -> Iterator[list[Output]]:
        """Yields the responses that have ended, after each pass through the model."""
        device, requests = self._model.device, [rows.request for rows in batch.parts]
        prefills = []
        for prefill in self._prefills(requests):
            prefills.append(prefill)
            yield []
        lengths = torch.tensor([len(each.prompt.ids) + len(each.begun) for each in requests], device=device)
        limits = torch.tensor([request.max_tokens for request in requests], device=device)
        temperatures = torch.tensor([request.temperature for request in requests], device=device)
        top_k = torch.tensor([request.top_k for request in requests], device=device)
        top_p = torch.tensor([request.top_p for request in requests], device=device)
        narrowed = any(request.temperature and (request.top_k > 0 or request.top_p < 1) for request in requests)
        width, longest = int(lengths.max()), int(limits.max())
        draws = torch.cat([rows.draws(longest) for rows in batch.parts]).to(device)
        logits = torch.cat([logits for logits, _, _ in prefills])
        positions = torch.stack([position for _, position, _ in prefills], dim=1)
        cache = DecodingCache([cache for _, _, cache in prefills], len(draws))
        del prefills, prefill
        visible = torch.arange(width + longest, device=device) >= (width - lengths)[:, None]
        stop_ids = torch.tensor(self._builder.stop_ids, device=device)

        live = torch.arange(len(draws), device=device)  # The responses that go on.
        row_of = torch.tensor([number for number, rows in enumerate(batch.parts) for _ in rows.numbers], device=device)
        owner = torch.arange(len(requests), device=device)  # Each row's request.
        for step in range(longest):
            tops = (top_k[owner], top_p[owner]) if narrowed else None
            tokens, log_probs = self._choose(logits, temperatures[owner], tops, row_of, draws[live, step])
            batch.ids[live, step], batch.log_probs[live, step] = tokens, log_probs
            ended = torch.zeros_like(batch.wanted)
            ended[live] = batch.wanted[live] & (torch.isin(tokens, stop_ids) | (step + 1 == limits[owner[row_of]]))
            batch.wanted &= ~ended
            yield self._outputs(batch, ended)
            if not (going := batch.wanted[live]).any():
                return
            vocabulary = logits.shape[1]
            branches, row_of = (row_of * vocabulary + tokens)[going].unique(return_inverse=True)
            order = cache.branch(branches // vocabulary, int(going.sum()))
            live, row_of, branches = live[going], order.argsort()[row_of], branches[order]
            owner = owner[branches // vocabulary]
            logits = self._logits(
                cache,
                input_ids=(branches % vocabulary)[:, None],
                attention_mask=visible[owner, : width + step + 1],
                position_ids=position_ids(positions[:, owner, None] + step),
            )

    def _prefills(self, requests: list[Request]) -> Iterator[tuple[torch.Tensor, torch.Tensor, Any]]:
        """Of each prompt: the first token's logits [1, vocabulary], its position [axis], and the keys and values."""
        texts = [request for request in requests if not request.prompt.images]
        shared, start = self._builder.shared_start([request.prompt for request in texts]), DynamicCache()
        if shared:
            self._read(texts[0], start, shared)
        for request in requests:
            cache = DynamicCache() if request.prompt.images else copy.deepcopy(start)
            yield *self._read(request, cache, len(request.prompt.ids) + len(request.begun)), cache

    def _read(self, request: Request, cache: Any, end: int) -> tuple[torch.Tensor, torch.Tensor]:
        """Read on from where the cache stands. Returns the logits and the position of the token that comes next."""
        device, begin = self._model.device, cache.get_seq_length()
        prompt = replace(request.prompt, ids=[*request.prompt.ids, *request.begun])
        positions = prompt_positions(self._model, prompt)[:, begin:end].to(device)
        logits = self._logits(
            cache,
            input_ids=torch.tensor([prompt.ids[begin:end]], device=device),
            attention_mask=torch.ones(1, end, dtype=torch.long, device=device),
            position_ids=position_ids(positions[:, None]),
            **self._vision.inputs([request.prompt]),
        )
        return logits, (positions.max() + 1).expand(len(positions))

    def _logits(self, cache: Any, **inputs: Any) -> torch.Tensor:
        output = self._model(**inputs, **{self._cache_name: cache}, use_cache=True, logits_to_keep=1)
        return output.logits[:, -1].float()

    def _choose(
        self,
        logits: torch.Tensor,
        temperatures: torch.Tensor,
        tops: tuple[torch.Tensor, torch.Tensor] | None,
        row_of: torch.Tensor,
        draws: torch.Tensor,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """For each draw, a token from its row's distribution, and that token's log-probability."""
        if not torch.isfinite(logits.amax(-1)).all():
            raise RunError("The model's logits are not finite. Check its weights, or set model.dtype=float32.")
        logits[:, self._builder.banned_ids] = -torch.inf
        greedy = temperatures == 0
        scaled = logits / temperatures.masked_fill(greedy, 1)[:, None]
        if tops:
            scaled = torch.where(greedy[:, None], scaled, keep_likeliest(scaled, *tops))
        log_probs = scaled.log_softmax(-1)
        tokens = inverse_cdf(log_probs.exp(), row_of, draws)
        if greedy.any():
            tokens = torch.where(greedy[row_of], logits.argmax(-1)[row_of], tokens)
        return tokens, log_probs[row_of, tokens]
