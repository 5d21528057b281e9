"""The transformers sampler: it needs no engine, and runs wherever the model does."""

import copy
import inspect
from collections import deque
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import DynamicCache

from physics_r1.model.attention import open_attention
from physics_r1.model.loading import (
    as_published,
    autocast,
    avoid_cudnn_attention,
    model_family,
    position_ids,
    prompt_positions,
    refusing_failure,
)
from physics_r1.model.prompts import PromptBuilder
from physics_r1.model.routing import Route, recording, routers
from physics_r1.model.vision import Vision
from physics_r1.runtime.errors import RunError
from physics_r1.sampling.protocol import Completion, Load, Output, Request, Weights
from physics_r1.sampling.transformers.drawing import choose_tokens
from physics_r1.sampling.transformers.kv_cache import DecodingCache

_PASSES = 32  # Through the model, in one call of `advance`.
_ROUTES, _ROUTE_TOKENS = 4, 64  # Responses whose choice of experts is kept for each version, and tokens of each.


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
        self.experts: list[Tensor] = []
        """For each of the first tokens, [response, layer, choice]."""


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
        arguments = inspect.signature(model.forward).parameters
        self._cache_name = next(filter(arguments.__contains__, ("cache", "cache_params")), "past_key_values")
        self._apart = model.device.type == "cpu" and open_attention(model)
        self._family, self._routers = model_family(model), routers(model)
        self.routes: list[Route] = []
        """Of a few responses from the latest weights, if the model has experts."""
        self._version = 0
        self._waiting: deque[_Rows] = deque()
        self._batch: _Batch | None = None
        self._passes: Iterator[list[Output]] = iter(())

    def publish(self, weights: Weights, version: int) -> None:
        self._version, self.routes = version, []
        if self._is_copy:
            own = dict(as_published(self._family, *each) for each in self._model.state_dict().items())
            for name, tensor in weights.named_tensors():
                own[name].copy_(tensor)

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
        with torch.no_grad(), autocast(self._model, self._dtype), self._refusing_unknown_caches():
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

    def _refusing_unknown_caches(self) -> AbstractContextManager[None]:
        what = f"The transformers sampler cannot decode with this {self._model.config.model_type} model. It"
        return nullcontext() if self._family.packs else refusing_failure(what, "Set sampler.kind=vllm.")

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
            key, number = batch.names[index]
            outputs.append(Output(key, number, completion))
        return outputs

    def _keep_routes(self, batch: _Batch, ended: Tensor) -> None:
        requests = [rows.request for rows in batch.parts for _ in rows.numbers]
        for index in ended.nonzero()[:, 0].tolist():
            if len(self.routes) < _ROUTES and not requests[index].begun:
                experts = torch.stack([each[index] for each in batch.experts]).cpu()
                self.routes.append(
                    Route(requests[index].prompt, batch.ids[index, : len(experts) + 1].tolist(), experts)
                )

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
        cache = DecodingCache([cache for _, _, cache in prefills], lengths.tolist(), len(draws), self._apart)
        del prefills, prefill
        visible = torch.arange(width + longest, device=device) >= (width - lengths)[:, None]
        stop_ids = torch.tensor(self._builder.stop_ids, device=device)

        live = torch.arange(len(draws), device=device)  # The responses that go on.
        row_of = torch.tensor([number for number, rows in enumerate(batch.parts) for _ in rows.numbers], device=device)
        owner = torch.arange(len(requests), device=device)  # Each row's request.
        for step in range(longest):
            tops = (top_k[owner], top_p[owner]) if narrowed else None
            tokens, log_probs = choose_tokens(logits, temperatures[owner], tops, row_of, draws[live, step])
            batch.ids[live, step], batch.log_probs[live, step] = tokens, log_probs
            ended = torch.zeros_like(batch.wanted)
            ended[live] = batch.wanted[live] & (torch.isin(tokens, stop_ids) | (step + 1 == limits[owner[row_of]]))
            batch.wanted &= ~ended
            if batch.experts and len(self.routes) < _ROUTES:
                self._keep_routes(batch, ended)
            yield self._outputs(batch, ended)
            if not (going := batch.wanted[live]).any():
                return
            vocabulary = logits.shape[1]
            branches, row_of = (row_of * vocabulary + tokens)[going].unique(return_inverse=True)
            order = cache.branch(branches // vocabulary, int(going.sum()))
            live, row_of, branches = live[going], order.argsort()[row_of], branches[order]
            owner = owner[branches // vocabulary]
            with recording(self._routers if step < _ROUTE_TOKENS else ()) as choices:
                logits = self._logits(
                    cache,
                    input_ids=(branches % vocabulary)[:, None],
                    attention_mask=visible[owner, : width + step + 1],
                    position_ids=position_ids(positions[:, owner, None] + step),
                    **({"attend": cache.attend} if self._apart else {}),
                )
            if choices:
                rows = live.new_zeros(len(draws)).index_copy(0, live, row_of)
                batch.experts.append(torch.stack(choices, 1)[rows])

    def _prefills(self, requests: list[Request]) -> Iterator[tuple[torch.Tensor, torch.Tensor, Any]]:
        """Of each prompt: the first token's logits [1, vocabulary], its position [axis], and the keys and values."""
        texts = [request for request in requests if not request.prompt.images]
        # In some unknown families, a layer with a state can go on from it by one token only.
        shared = self._builder.shared_start([request.prompt for request in texts]) if self._family.packs else 0
        empty = DynamicCache(config=self._model.config)
        start = copy.deepcopy(empty)
        if shared:
            self._read(texts[0], start, 0, shared)
        for request in requests:
            cache, begin = (copy.deepcopy(empty), 0) if request.prompt.images else (copy.deepcopy(start), shared)
            yield *self._read(request, cache, begin, len(request.prompt.ids) + len(request.begun)), cache

    def _read(self, request: Request, cache: Any, begin: int, end: int) -> tuple[torch.Tensor, torch.Tensor]:
        """The cache stands at `begin`. Returns the logits and the position of the token that comes next."""
        device, prompt = self._model.device, replace(request.prompt, ids=[*request.prompt.ids, *request.begun])
        ids = torch.tensor([prompt.ids[begin:end]], device=device)
        positions = prompt_positions(self._model, prompt)[:, begin:end].to(device)
        logits = self._logits(
            cache,
            input_ids=ids,
            attention_mask=torch.ones(1, end, dtype=torch.long, device=device),
            position_ids=position_ids(positions[:, None]),
            **self._vision.inputs([request.prompt], ids),
        )
        return logits, (positions.max() + 1).expand(len(positions))

    def _logits(self, cache: Any, **inputs: Any) -> torch.Tensor:
        output = self._model(**inputs, **{self._cache_name: cache}, use_cache=True, logits_to_keep=1)
        logits = output.logits[:, -1].float()
        if not torch.isfinite(logits.amax(-1)).all():
            raise RunError("The model's logits are not finite. Check its weights, or set model.dtype=float32.")
        logits[:, self._builder.banned_ids] = -torch.inf
        return logits
