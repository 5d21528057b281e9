"""A request in vLLM's terms, for the engine in the training process and for the one behind a server."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from data_gen.errors import InputError
from physics_r1.model.prompts import PromptBuilder
from physics_r1.runtime.errors import RunError
from physics_r1.sampling.protocol import Request

_BAN = -100.0
"""The lowest bias that vLLM takes. It divides a token's odds by e^100, which float32 cannot tell from a ban."""
_HOTTEST = 2


def sampling_settings(request: Request, builder: PromptBuilder) -> dict[str, Any]:
    """Arguments of `sampling_params` that can travel as JSON."""
    if request.temperature > _HOTTEST:
        raise InputError(
            f"vLLM takes temperatures up to {_HOTTEST}, not {request.temperature:g}. "
            "Lower it, or set sampler.kind=transformers."
        )
    return {
        "temperature": request.temperature,
        "top_p": request.top_p,
        "top_k": request.top_k,
        "stop_token_ids": builder.stop_ids,
        "banned_ids": builder.banned_ids,
    }


def sampling_params(max_tokens: int, banned_ids: Sequence[int], **settings: Any) -> Any:
    """For one response. With several, vLLM would give none until the last has ended."""
    from vllm.sampling_params import RequestOutputKind, SamplingParams

    return SamplingParams(
        max_tokens=max_tokens,
        logit_bias=dict.fromkeys(banned_ids, _BAN) or None,
        ignore_eos=True,  # vLLM finds end tokens of its own in the model's files. Only the builder's may stop.
        logprobs=0,
        flat_logprobs=True,  # Otherwise a batch is millions of small objects for the garbage collector to walk.
        detokenize=False,
        output_kind=RequestOutputKind.FINAL_ONLY,
        **settings,
    )


def renderer_input(bare_ids: Sequence[int], figures: list[Image.Image], options: dict[str, Any]) -> dict[str, Any]:
    """vLLM's renderer expands each figure's placeholder itself."""
    shown = {"multi_modal_data": {"image": figures}, "mm_processor_kwargs": options} if figures else {}
    return {"prompt_token_ids": list(bare_ids), **shown}


def check_prompt(rendered: dict[str, Any], ids: list[int], figures: int, engine: str) -> None:
    """The trainer must score the very tokens that the sampler read, or every ratio is wrong."""
    if (engine_ids := list(rendered["prompt_token_ids"])) == ids:
        return
    same = [ours == theirs for ours, theirs in zip(ids, engine_ids, strict=False)]
    raise RunError(
        f"{engine} read another prompt than the trainer: {len(engine_ids)} tokens against {len(ids)}, "
        f"first differing at token {[*same, False].index(False)}, with {figures} figures. Give both the "
        "same model files and version of transformers, or set sampler.kind=transformers."
    )


def continued(rendered: dict[str, Any], begun: Sequence[int]) -> dict[str, Any]:
    """The response so far joins the prompt after rendering, which may turn ids into text and back."""
    return rendered | {"prompt_token_ids": [*rendered["prompt_token_ids"], *begun]}


def adapter_request(folder: str) -> Any:
    """vLLM knows an adapter by its name and number. Each version has a folder of its own, which gives both."""
    from vllm.lora.request import LoRARequest

    return LoRARequest(Path(folder).name, 1 + (zlib.crc32(folder.encode()) >> 2), folder)
