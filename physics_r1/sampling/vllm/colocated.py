"""vLLM in the training process. It has the GPU's memory while it samples, and gives it back for the update."""

import atexit
import gc
import hashlib
import logging
import os
import random
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from accelerate.utils import patch_environment

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.model.prompts import PromptBuilder
from physics_r1.runtime.devices import expand_segments
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.ranks import Ranks
from physics_r1.runtime.seeds import derive_seed
from physics_r1.sampling.protocol import Load, Output, Request, Weights
from physics_r1.sampling.vllm.engine_options import engine_options, engine_share
from physics_r1.sampling.vllm.intake import Checksum
from physics_r1.sampling.vllm.requests import (
    adapter_request,
    check_prompt,
    continued,
    renderer_input,
    sampling_params,
    sampling_settings,
)
from physics_r1.sampling.vllm.responses import Responses
from physics_r1.sampling.vllm.weights import Published

_NAME = "The vLLM engine"
_LARGE_CARD = 70 * 2**30


class ColocatedSampler:
    name = "vLLM, in the training process"
    remote = False
    repeats = False

    def __init__(self, recipe: Recipe, builder: PromptBuilder, ranks: Ranks, seed: int, growth: int = 0) -> None:
        self.ranks_per_engine = recipe.sampler.tensor_parallel
        if ranks.count % self.ranks_per_engine:
            fault = (
                f"sampler.tensor_parallel ({self.ranks_per_engine}) must divide the number of ranks ({ranks.count})."
            )
            raise ranks.on_all(InputError(fault))
        self._recipe, self._builder, self._ranks = recipe, builder, ranks
        self._published = Published(recipe.output_dir, ranks)
        self._responses = Responses(builder, _NAME)
        self._adapter: Any = None
        self._peers = None
        if self.ranks_per_engine > 1:
            timeout = timedelta(minutes=recipe.distributed.timeout_minutes)
            self._peers, _ = dist.new_subgroups(self.ranks_per_engine, backend="gloo", timeout=timeout)
        # The ranks of one engine each draw the next token for themselves, so they need the same seed.
        leader = ranks.rank - ranks.rank % self.ranks_per_engine
        self._seed = derive_seed(ranks.gather(seed)[leader], leader)
        _import_vllm()
        self._threads = torch.get_num_threads()
        self._stream = torch.cuda.Stream() if ranks.device.type == "cuda" else None
        engine_seed = self._seed
        with self._engines_turn():
            self._engine = _start_engine(recipe, ranks, engine_seed, growth)
        # Requests go straight to the engine's core. The layer above it spends ten times as long on each token.
        self._core = self._engine.engine_core
        # Or the engine would shut down whenever it is collected, and destroy the trainer's process groups.
        self._core._finalizer.detach()
        atexit.register(_shut_down, self._core.engine_core)
        self._scheduler = self._core.engine_core.scheduler
        self._awake = True
        self.sleep()

    def publish(self, weights: Weights, version: int) -> None:
        assert not self._responses.open, "the weights cannot change under a response"
        self._settle()
        saved = self._published.write(weights) if weights.has_adapter else None
        asleep = not self._awake
        if asleep:
            # The cache wakes last: until then, its memory is room for gathered and converted weights.
            self._ranks.here(lambda: self._wake("weights"))
        if saved:
            self._ranks.here(lambda: self._load_adapter(*saved))
        else:
            checksum = self._load_weights(weights)
            self._ranks.here(lambda: self._engine.collective_rpc("confirm_weights", args=(checksum,)))
        if asleep:
            self._ranks.here(lambda: self._wake("kv_cache"))
        self._awake = True
        self._ranks.here(self._forget_old_weights)
        self._core.set_weight_version(str(version))
        self._responses.renew(version)
        if self._stream:
            torch.cuda.synchronize()  # The weights were written on the trainer's stream.

    def loads(self) -> list[Load]:
        most = self._engine.vllm_config.scheduler_config.max_num_seqs
        return [self._responses.load(len(self._scheduler.running), most, self._scheduler.get_kv_cache_usage())]

    def add(self, key: int, request: Request, engine: int = 0) -> None:
        assert self._awake, "publish comes before add"
        prompt, tasks = request.prompt, self._engine.get_supported_tasks()
        params = sampling_params(request.max_tokens, **sampling_settings(request, self._builder))
        with self._engines_turn(request.seed):
            inputs = renderer_input(prompt.bare_ids, prompt.images, self._builder.image_options)
            [rendered] = self._engine.renderer.render_cmpl([inputs])
            check_prompt(rendered, prompt.ids, len(prompt.images), _NAME)
            whole = continued(rendered, request.begun)
            for ticket in self._responses.add(key, request):
                process = self._engine.input_processor.process_inputs
                self._core.add_request(process(str(ticket), whole, params, tasks, lora_request=self._adapter))

    def advance(self, enough: Callable[[], bool]) -> list[Output]:
        with self._engines_turn():
            while self._responses.open and not (self._step() and self._any_peer(enough())):
                pass
        return self._responses.take_ended()

    def unfinished(self) -> list[Output]:
        return self._responses.unfinished()

    def abort(self, keys: Collection[int]) -> list[Output]:
        tickets, outputs = self._responses.drop(keys)
        self._core.abort_requests([str(ticket) for ticket in tickets])
        return outputs

    def sleep(self) -> None:
        self._settle()
        # Level 1 keeps the weights in CPU memory, for a base that `publish` does not send again. Level 2 drops them.
        self._sleep(level=1 if self._recipe.model.lora_rank else 2)

    def close(self) -> None:
        # The engine's own shutdown would destroy the trainer's process group as well.
        self._sleep(level=2)
        self._published.clear()

    @contextmanager
    def _engines_turn(self, *entropy: int) -> Iterator[None]:
        """vLLM takes the process for its own, and would leave the trainer on one CPU thread and another CUDA stream.

        That would slow an optimizer on the CPU, and ZeRO-3 orders its work against the default stream. Nothing here
        waits for the GPU, so the step that vLLM has queued runs on between turns.
        """
        # Each turn's seed follows from the last, and from the requests so far: those differ after a restart.
        self._seed = int.from_bytes(hashlib.blake2b(repr((self._seed, entropy)).encode(), digest_size=8).digest())
        trainer_threads, device = torch.get_num_threads(), self._ranks.device
        _use_threads(self._threads)
        expand_segments(device, False)  # The engine's sleep and its ranks' shared buffers need whole allocations.
        try:
            with _own_randomness(self._seed, device), torch.cuda.stream(self._stream):
                yield
        finally:
            self._threads = torch.get_num_threads()
            _use_threads(trainer_threads)
            expand_segments(device, True)

    def _step(self) -> bool:
        """Whether it gave tokens. One that reads a long prompt, or only queues the next, gives none."""
        step, responses = self._core.get_output(), self._responses
        if step.outputs and step.weight_version != str(responses.version):
            raise RunError(f"{_NAME} holds version {step.weight_version} of the weights, not {responses.version}.")
        extend = responses.extend
        for each in step.outputs:
            log_probs = each.new_logprobs.logprobs[:, 0].tolist() if each.new_token_ids else []
            extend(int(each.request_id), each.new_token_ids, log_probs, each.finish_reason is not None)
        return bool(step.outputs)

    def _settle(self) -> None:
        """See through the steps that were queued for responses which have since ended. They hold cache."""
        self._core.abort_requests(list(self._scheduler.requests))  # A failure may have left some.
        with self._engines_turn():
            while self._awake and (self._scheduler.has_requests() or self._core.engine_core.batch_queue):
                self._core.get_output()
        if self._stream:
            torch.cuda.synchronize()

    def _sleep(self, level: int) -> None:
        if self._awake:
            self._awake = False
            self._engine.sleep(level=level)

    def _wake(self, part: str) -> None:
        # The engine maps memory behind torch's back, so it cannot take over what torch has cached.
        torch.cuda.empty_cache()
        try:
            self._engine.wake_up(tags=[part])
        except RuntimeError as error:
            share = self._engine.vllm_config.cache_config.gpu_memory_utilization
            raise RunError(
                f"{_NAME} could not get its memory back: {error}\nThe trainer or another program has taken more of "
                f"the GPU since it started. Set sampler.gpu_memory below {share}."
            ) from None

    def _load_weights(self, weights: Weights) -> str:
        """Returns the checksum of all that the trainer had to give."""
        device, dtype = self._ranks.device, self._engine.model_config.dtype
        checksum = Checksum(device)
        # Copies, because vLLM holds on to the parts of a fused layer until it has them all.
        tensors = ((name, tensor.detach().to(device, dtype, copy=True)) for name, tensor in weights.named_tensors())
        self._engine.collective_rpc("expect_weights")
        self._engine.collective_rpc("reload_weights", kwargs={"weights_iterator": checksum.passing(tensors)})
        return str(checksum.add(tensors))

    def _load_adapter(self, folder: str, checksum: str) -> None:
        try:
            self._engine.collective_rpc("take_adapter", args=(folder, checksum))
        except Exception as error:  # vLLM's loader has no one kind of error.
            raise RunError(f"{_NAME} could not load the adapter in {folder}: {error}") from None
        self._adapter = adapter_request(folder)

    def _forget_old_weights(self) -> None:
        if not self._engine.reset_prefix_cache(reset_running_requests=True):
            raise RunError(f"{_NAME} kept a prefix cache from older weights. Remove any KV connector from its options.")
        if not self._adapter:  # Even for a frozen tower: the workers have dropped what the scheduler counts on.
            self._engine.reset_encoder_cache()

    def _any_peer(self, flag: bool) -> bool:
        """A rank that left alone would leave the rest of its engine waiting in the next step."""
        if self._peers is None:
            return flag
        votes = torch.tensor([int(flag)])
        dist.all_reduce(votes, group=self._peers)
        return bool(votes)


def _import_vllm() -> None:
    os.environ["VLLM_ENABLE_V1_MULTIPROCESSING"] = "0"
    os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")
    # It cannot give processed log-probs, so it is never used. Its warm-up would still need a CUDA compiler.
    os.environ.setdefault("VLLM_USE_FLASHINFER_SAMPLER", "0")
    level = os.environ.setdefault("VLLM_LOGGING_LEVEL", "WARNING")
    try:
        # vLLM sees only the changes of CUDA stream that follow this import. If it missed ours, it would make a stream
        # of its own, and in later turns read tokens from that one before ours has written them.
        import vllm.utils.torch_utils  # noqa: F401
    except ImportError as error:
        raise InputError(
            f"vLLM cannot be imported: {error}. Install the `vllm` extra, or set sampler.kind=transformers."
        ) from None
    logging.getLogger("vllm").setLevel(level.upper())  # Another library may have imported it first.
    # vLLM would report each kernel that the trainer compiles as a delay in serving.
    logging.getLogger("vllm.utils.jit_monitor").setLevel(logging.ERROR)
    os.environ.setdefault("TRITON_PRINT_AUTOTUNING", "0")
    logging.getLogger("vllm.model_executor.model_loader.reload.layerwise").addFilter(_is_no_false_alarm)


def _is_no_false_alarm(record: logging.LogRecord) -> bool:
    """At each publish, vLLM would warn of the layers that hold only constants, which it keeps through its sleep."""
    return not re.search(r"(RotaryEmbedding|InputNorm): Failed to load weights", record.getMessage())


def _start_engine(recipe: Recipe, ranks: Ranks, seed: int, growth: int) -> Any:
    import vllm
    from vllm.usage.usage_lib import UsageContext

    on_gpu = ranks.device.type == "cuda"
    if not dist.is_initialized():
        # vLLM needs a group even for one rank. Left to itself, it would listen on a port that another run may hold.
        dist.init_process_group("nccl" if on_gpu else "gloo", store=dist.HashStore(), rank=0, world_size=1)
    defaults = {
        "distributed_executor_backend": "external_launcher",
        "disable_log_stats": True,
        "use_tqdm_on_load": False,
        "seed": seed,
        **(_gpu_defaults(recipe, ranks.count, growth) if on_gpu else _cpu_defaults(recipe)),
    }
    if hasattr(vllm.EngineArgs, "enable_extensible_kv_cache"):
        # It caps torch's allocator for the whole process, even while the engine sleeps.
        defaults["enable_extensible_kv_cache"] = False
    options = engine_options(recipe, **defaults)
    for name in sorted(options.keys() - vllm.EngineArgs.__dataclass_fields__.keys()):
        raise InputError(f"vLLM {vllm.__version__} has no option '{name}'. Check sampler.engine_options.")
    try:
        with patch_environment(RANK=str(ranks.rank), LOCAL_RANK=str(ranks.device.index or 0)):
            # Without a usage context, vLLM reads only 2,048 tokens of prompts in a pass, whatever the card.
            return vllm.LLMEngine.from_engine_args(vllm.EngineArgs(**options), UsageContext.LLM_CLASS)
    except (ValueError, RuntimeError) as error:
        share = options["gpu_memory_utilization"]
        raise RunError(
            f"{_NAME} could not start: {error}\nIts memory is sampler.gpu_memory ({share}), its max_model_len is "
            "prompt.max_tokens + rollout.max_tokens, and sampler.engine_options sets the rest."
        ) from None


def _shut_down(core: Any) -> None:
    with suppress(ValueError):  # Its last step is to destroy process groups, which the run may have done already.
        core.shutdown()


def _gpu_defaults(recipe: Recipe, ranks: int, growth: int) -> dict[str, Any]:
    gc.collect()
    torch.cuda.empty_cache()
    free, card = torch.cuda.mem_get_info()
    return {
        "gpu_memory_utilization": engine_share(recipe.sampler.gpu_memory, card, card - free + growth, ranks),
        "enable_sleep_mode": True,
        # CUDA graphs end at 512 sequences. More would only be evicted as they grow.
        "max_num_seqs": 512 if card >= _LARGE_CARD else 256,
    }


def _cpu_defaults(recipe: Recipe) -> dict[str, Any]:
    """vLLM's CPU builds take their share from the machine's memory, which the trainer never leaves."""
    dtype = {"dtype": "float32"} if recipe.model.dtype == "auto" and recipe.sampler.precision == "model" else {}
    return {"gpu_memory_utilization": recipe.sampler.gpu_memory or 0.25, **dtype}


def _use_threads(count: int) -> None:
    if torch.get_num_threads() != count:  # vLLM's CPU builds warn at every call.
        torch.set_num_threads(count)


@contextmanager
def _own_randomness(seed: int, device: torch.device) -> Iterator[None]:
    """vLLM seeds and draws from the global generators, which belong to the trainer and differ between ranks."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        random.seed(seed)
        np.random.seed(divmod(seed, 2**32))
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
