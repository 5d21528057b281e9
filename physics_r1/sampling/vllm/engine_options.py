"""How a recipe configures a vLLM engine, and the command that starts one as a server. Imports no ML library."""

import json
import math
import sys
import zlib
from importlib.metadata import version
from typing import Any

from packaging.version import Version

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.model.architecture import known_config
from physics_r1.model.families import family_of
from physics_r1.sampling.vllm.secret import VARIABLE

INTAKE = "physics_r1.sampling.vllm.intake.WeightIntake"
_ROUTES = "physics_r1.sampling.vllm.routes.GuardedRoutes"

_ADAPTER_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)
"""The sizes that vLLM's LoRA kernels come in."""

FP8_OPTIONS = {
    # A scale for each row of a matrix and for each token. The engine works the former out whenever it takes weights.
    "quantization": "fp8_per_channel",
    # A vision tower runs once for each figure, so rounding it would save nothing. vLLM leaves the head as it is.
    "quantization_config": {"ignore": ["re:.*(visual|vision|projector|connector).*"]},
    "kv_cache_dtype": "fp8",
}
FP8_CAPABILITY = (8, 9)

_HEADROOM = 4 * 2**30
"""For what the first update leaves on the GPU for good (kernels, cuBLAS workspaces), and the allocator's slack."""
_NCCL_HEADROOM = 2 * 2**30
"""NCCL makes its buffers when each kind of collective first runs."""
_LARGEST_HEADROOM = 0.2  # Of the card: a small one holds a small model.

_DECIDED_ELSEWHERE = {
    "model": "Set model.name",
    "revision": "Set model.revision",
    "tensor_parallel_size": "Set sampler.tensor_parallel",
    "enable_lora": "Set model.lora_rank",
    "seed": "Set seed",
    "logprobs_mode": "The trainer needs the probabilities that were sampled from. Remove it",
    "generation_config": "A model's own top-p and top-k would bias the gradient. Remove it",
    "override_generation_config": "Top-p, top-k and penalties would bias the gradient. Remove it",
    "worker_extension_cls": "Ours checks the weights that arrive. Remove it",
    "sleep_preserve_parameter_names": "The engine is sent every weight. Remove it",
}
_AROUND_THE_GUARD = ("middleware", "grpc", "config", "data_parallel_multi_port_external_lb")
_SEVERAL_MACHINES = {"nnodes", "distributed_executor_backend", "data_parallel_address", "data_parallel_backend"}


def engine_options(recipe: Recipe, **defaults: Any) -> dict[str, Any]:
    """Keyword arguments of `vllm.EngineArgs`. `sampler.engine_options` wins over `defaults`."""
    options: dict[str, Any] = {
        "model": recipe.model.name,
        "dtype": recipe.model.resolved_dtype(on_gpu=True),
        "tensor_parallel_size": recipe.sampler.tensor_parallel,
        "max_model_len": recipe.sequence_limit,
        "logprobs_mode": "processed_logprobs",
        "generation_config": "vllm",
        "worker_extension_cls": INTAKE,
        "enable_prefix_caching": True,
        # Otherwise the engine keeps memory free for the longest video that the model could take.
        "limit_mm_per_prompt": {"video": 0},
        # Responses grow for minutes. In a cache that is filled to the brim, they are evicted and read again and again.
        "watermark": 0.05,
        **compilation_options(),
    }
    if recipe.sampler.precision == "fp8":
        if options["dtype"] == "float32":
            raise InputError("sampler.precision=fp8 needs bfloat16 between the layers. Set model.dtype=auto.")
        options |= FP8_OPTIONS
    if recipe.model.revision:
        options |= {"revision": recipe.model.revision, "tokenizer_revision": recipe.model.revision}
    if recipe.model.lora_rank:
        options |= {"enable_lora": True, "max_lora_rank": _adapter_slots(recipe.model.lora_rank)}
    chosen = {name.replace("-", "_"): value for name, value in recipe.sampler.engine_options.items()}
    for name in sorted(chosen.keys() & _DECIDED_ELSEWHERE.keys()):
        raise InputError(f"sampler.engine_options.{name} cannot be set. {_DECIDED_ELSEWHERE[name]}.")
    options |= defaults | chosen
    if options["dtype"] == "float32" and family_of(known_config(recipe.model) or {}).recurrence:
        raise InputError(
            f"vLLM cannot run the linear attention of {recipe.model.name} in float32. "
            "Set model.dtype=bfloat16, or sampler.kind=transformers."
        )
    return options


def compilation_options() -> dict[str, Any]:
    """vLLM 0.35's compiler calls `split_module(tuple_return=True)`, which torch 2.11 lacks.

    There, decoding runs in CUDA graphs of vLLM's own kernels.
    """
    if Version(version("torch")).release >= (2, 12):
        return {}
    return {"compilation_config": {"mode": 0, "cudagraph_mode": "FULL_DECODE_ONLY"}}


def engine_share(chosen: float | None, card: float, taken: float, ranks: int) -> float:
    """The share of a GPU of `card` bytes for an engine in the training process, when `taken` are another's."""
    headroom = min(_HEADROOM + (_NCCL_HEADROOM if ranks > 1 else 0), _LARGEST_HEADROOM * card)
    return chosen or max(0.01, math.floor(100 * (card - taken - headroom) / card) / 100)


def server_command(recipe: Recipe, host: str, port: int) -> tuple[list[str], dict[str, str]]:
    """The arguments, and the variables to add to the environment. The server reads its secret from there."""
    # Servers with one seed would share their sampling noise.
    options = engine_options(recipe, seed=zlib.crc32(f"{recipe.seed} {host} {port}".encode()) >> 1)
    for name in options.keys() & _AROUND_THE_GUARD:
        raise InputError(f"sampler.engine_options.{name} cannot be set: {VARIABLE} guards the server. Remove it.")
    # The endpoints that show the settings and take weights over NCCL exist only in this mode.
    environment = {"VLLM_SERVER_DEV_MODE": "1", "VLLM_NO_USAGE_STATS": "1"}
    # The Rust front end runs no middleware, and a key left in the user's shell would be asked for beside the secret.
    environment |= {"VLLM_USE_RUST_FRONTEND": "0", "VLLM_API_KEY": ""}
    if not options.keys() & _SEVERAL_MACHINES:  # The sockets between a server's own processes have no password.
        environment |= {"VLLM_HOST_IP": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo"}
    if not recipe.model.lora_rank and recipe.sampler.transfer != "disk":
        options["weight_transfer_config"] = {"backend": "nccl"}
    model = options.pop("model")
    options |= {
        "host": host,
        "port": port,
        "middleware": _ROUTES,
        "disable_uvicorn_access_log": True,
        "api_server_count": 1,  # A run's stream and its orders must reach the same process.
    }
    options.pop("disable_log_stats", None)  # The run reads the server's load from them.
    flags = [_flag(name, value) for name, value in options.items()]
    return [sys.executable, "-P", "-m", "vllm.entrypoints.cli.main", "serve", model, *flags], environment


def _flag(name: str, value: Any) -> str:
    name = name.replace("_", "-")
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name}={json.dumps(value) if isinstance(value, dict) else value}"


def _adapter_slots(rank: int) -> int:
    if rank > _ADAPTER_RANKS[-1]:
        raise InputError(f"vLLM takes adapters up to rank {_ADAPTER_RANKS[-1]}. Lower model.lora_rank.")
    return next(size for size in _ADAPTER_RANKS if size >= rank)
