"""What a step costs: tokens a second, the share of the card's ceiling, peak memory, and profiler traces."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from statistics import fmean

import psutil
import torch

from physics_r1.config import Recipe
from physics_r1.model.architecture import Architecture
from physics_r1.rollouts.dispatcher import Usage
from physics_r1.runtime.devices import free_memory, matrix_rate, memory_rate
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.protocol import Sampler
from physics_r1.training.objective.batching import Piece, Update
from physics_r1.training.policy.policy import Policy
from physics_r1.training.policy.tuned.layer import compilations

_TRACE_SECONDS = 15  # A whole phase of an 8B step would be millions of events.
_POLL_SECONDS = 0.05


class Tracer:
    """Records the first seconds of each part of one step, as files that Perfetto opens."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._step: int | None = None
        self._done: set[str] = set()
        self._running: tuple[torch.profiler.profile, Path, float] | None = None

    def begin(self, step: int | None) -> None:
        """None records nothing."""
        self._step, self._done = step, set()

    @contextmanager
    def __call__(self, part: str) -> Iterator[None]:
        if self._step is None or part in self._done or not _in_main_thread():
            yield
            return
        self._done.add(part)
        profile = torch.profiler.profile()
        profile.start()
        self._running = profile, self._folder / f"step-{self._step:06d}-{part}.json.gz", time.monotonic()
        try:
            yield
        finally:
            self._finish()

    def tick(self) -> None:
        """Called between micro-batches and between steps of decoding, where a recording can end."""
        if self._running and _in_main_thread() and time.monotonic() > self._running[2] + _TRACE_SECONDS:
            self._finish()

    def _finish(self) -> None:
        if self._running:
            (profile, path, _), self._running = self._running, None
            profile.stop()
            self._folder.mkdir(exist_ok=True)
            profile.export_chrome_trace(str(path))


class Costs:
    """`metrics` is collective. It reports what has happened since `begin`."""

    def __init__(self, recipe: Recipe, ranks: Ranks, policy: Policy) -> None:
        self._recipe, self._ranks, self._tuned, self._size = recipe, ranks, policy.tuned, policy.dtype.itemsize
        self._model = policy.architecture
        """Where its sizes are not known, there are no ceilings."""
        self._matrix_rate, self._memory_rate = matrix_rate(ranks.device, policy.dtype), memory_rate(ranks.device)
        self._compilations = compilations()
        self._peaks: dict[str, int] = {}
        self.tracer = Tracer(Path(recipe.output_dir, "traces"))

    def begin(self, step: int) -> None:
        self._peaks.clear()
        self._compilations = compilations()
        self.tracer.begin(step if step == self._recipe.profile_step and self._ranks.first else None)

    def watching_memory(self, phase: str) -> AbstractContextManager[None]:
        def note(used: int) -> None:
            self._peaks[phase] = max(self._peaks.get(phase, 0), used)

        if phase not in ("sample", "update"):  # In between, an engine maps and unmaps memory behind torch's back.
            return nullcontext()
        return _gpu_peak(self._ranks.device, note) if self._ranks.device.type == "cuda" else _host_peak(note)

    def metrics(
        self, updates: list[Update], update_seconds: float, usage: Usage, sampler: Sampler
    ) -> dict[str, float | None]:
        self.tracer.begin(None)
        peaks, tuning = zip(*self._ranks.gather((self._peaks, self._tuning())), strict=True)
        memory = {
            f"memory_{phase}_gib": round(max(own.get(phase, 0) for own in peaks) / 2**30, 3) for phase in self._peaks
        }
        return {
            **self._sampling(usage, sampler),
            **self._update(updates, update_seconds),
            **{name: max(own[name] for own in tuning) for name in tuning[0]},
            **memory,
        }

    def _tuning(self) -> dict[str, float]:
        if not (tuned := self._tuned):
            return {}
        share = _rounded(tuned.recomputed / max(1, tuned.passed))
        tuned.recomputed = tuned.passed = 0
        return {"recomputed_share": share, "compilations": compilations() - self._compilations}

    def _sampling(self, usage: Usage, sampler: Sampler) -> dict[str, float | None]:
        """The ceiling is the memory's speed: each token reads its cache, and each step of decoding the weights."""
        settings, model = self._recipe.sampler, self._model
        seconds, steps, tokens, pairs = usage.seconds, usage.longest, usage.tokens, usage.pairs
        width = settings.tensor_parallel if sampler.remote else sampler.ranks_per_engine
        gpus = len(settings.urls) * width if sampler.remote else self._ranks.count
        share = None
        if model and seconds:
            size = 1 if settings.precision == "fp8" else self._size
            weights = model.layers * model.layer_parameters * size + model.vocabulary * model.hidden * self._size
            read = pairs * 2 * model.attention_layers * model.key_width * size / gpus + steps * weights / width
            share = _rounded(read / self._memory_rate / seconds)
        rate = _rounded(tokens / seconds / gpus) if seconds else None
        return {"sample_tokens_per_second": rate, "sample_ceiling_share": share, **_engines(usage)}

    def _update(self, updates: list[Update], seconds: float) -> dict[str, float | None]:
        """The ceiling is the speed of matrix products. Padding and recomputation are not counted as work."""
        recipe, tokens, flops, gpu_seconds = self._recipe, 0, 0.0, max(seconds, 1e-3) * self._ranks.count
        for index, update in enumerate(updates):
            pieces = [piece for own in update.micro_batches for row in own for piece in row]
            tokens += sum(piece.tokens for piece in pieces)
            if self._model:
                products, attention = forward_flops(self._model, pieces)
                scoring_passes = (index > 0) + bool(recipe.algorithm.kl)  # For old and for reference log-probs.
                # A backward pass costs two forward passes. Frozen weights save one of them, as they need no gradient.
                flops += products * (2 if recipe.model.lora_rank else 3) + attention * 3
                flops += (products + attention) * scoring_passes
        share = _rounded(flops / gpu_seconds / self._matrix_rate) if self._model else None
        return {"update_tokens_per_second": _rounded(tokens / gpu_seconds), "update_ceiling_share": share}


def forward_flops(model: Architecture, pieces: Sequence[Piece]) -> tuple[float, float]:
    """Of the language model's products with its weights, and of its attention."""
    answers = [(piece.group.prompt_tokens, len(rollout.ids)) for piece in pieces for rollout in piece.rollouts]
    pairs = sum(_pairs(*size) for size in answers) + sum(_pairs(0, piece.group.prompt_tokens) for piece in pieces)
    layers = model.active_parameters * sum(piece.tokens for piece in pieces)
    head = model.vocabulary * model.hidden * sum(length for _, length in answers)
    return 2.0 * (layers + head), 4.0 * model.attention_layers * model.query_width * pairs


def _engines(usage: Usage) -> dict[str, float]:
    """Shares of the time spent on sampling. For servers that work ahead, that includes the update."""
    if not usage.seconds:
        return {}
    busy = [min(1.0, usage.busy[engine] / usage.seconds) for engine in sorted(usage.busy)]
    shares = {"engine_busy_share": fmean(busy)} | {f"engine_busy_share/{index}": one for index, one in enumerate(busy)}
    if usage.cache:
        shares["engine_cache_share"] = sum(usage.cache.values()) / len(busy) / usage.seconds
    return {name: _rounded(share) for name, share in shares.items()}


def _pairs(before: int, length: int) -> float:
    """Of a query and a key, for `length` tokens that follow `before` others."""
    return length * (before + length / 2)


def _rounded(value: float) -> float:
    return float(f"{value:.4g}")


@contextmanager
def _gpu_peak(device: torch.device, note: Callable[[int], None]) -> Iterator[None]:
    """What is in use on the card, by anyone, plus the most that torch allocates on top of it."""
    total = torch.cuda.get_device_properties(device).total_memory
    before = total - free_memory(device) - torch.cuda.memory_allocated(device)
    torch.cuda.reset_peak_memory_stats(device)
    yield
    note(max(before + torch.cuda.max_memory_allocated(device), total - free_memory(device)))


@contextmanager
def _host_peak(note: Callable[[int], None]) -> Iterator[None]:
    """The process's resident memory, read often. The system's own peak cannot be told apart by phase."""
    process, ended = psutil.Process(), threading.Event()

    def poll() -> None:
        while True:
            note(process.memory_info().rss)
            if ended.wait(_POLL_SECONDS):
                return

    (thread := threading.Thread(target=poll, daemon=True)).start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
