"""Loads Hugging Face models, and hides how their families differ."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.models.auto import modeling_auto

from data_gen.errors import InputError
from data_gen.files import write_failure
from physics_r1.config import schema
from physics_r1.model.architecture import unfit_to_train, unfit_to_write
from physics_r1.model.decoding import GENERATION_CONFIG
from physics_r1.model.families import family_of
from physics_r1.model.families.family import Family
from physics_r1.model.prompts import Prompt, PromptBuilder
from physics_r1.runtime.errors import RunError


def load_config(settings: schema.Model) -> Any:
    """Raises `InputError` for a model that cannot write a response."""
    with _loading(settings):
        config = transformers.AutoConfig.from_pretrained(settings.name, revision=settings.revision)
    if cause := unfit_to_write(config.to_dict()) or _no_writer(config):
        raise InputError(f"The model '{settings.name}' {cause}.")
    return config


def refuse_untrainable(settings: schema.Model) -> None:
    """Needs only the model's config."""
    if cause := unfit_to_train(load_config(settings).to_dict()):
        raise InputError(f"The model '{settings.name}' {cause}.")


def model_commit(settings: schema.Model) -> str | None:
    """The hub commit that the model's name and revision stand for now. A folder has none."""
    if Path(settings.name).is_dir():
        return None
    with _loading(settings):
        return Path(
            transformers.utils.cached_file(settings.name, "config.json", revision=settings.revision)
        ).parent.name


def load_prompt_builder(settings: schema.Model, prompt: schema.Prompt) -> PromptBuilder:
    """Needs the model's tokenizer and processor, but not its weights."""
    config = load_config(settings)
    kind = transformers.AutoProcessor if has_vision(config) else transformers.AutoTokenizer
    with _loading(settings):
        processor = kind.from_pretrained(settings.name, revision=settings.revision)
    if not processor.chat_template:
        raise InputError(f"The model '{settings.name}' has no chat template. Use an instruction-tuned model.")
    stop = None
    with suppress(OSError):  # Not every model has a generation config.
        stop = transformers.GenerationConfig.from_pretrained(settings.name, revision=settings.revision).eos_token_id
    text = config.get_text_config()
    sizes = (getattr(text, name, None) for name in ("max_position_embeddings", "vocab_size"))
    try:
        return PromptBuilder(processor, prompt, [stop] if isinstance(stop, int) else stop or [], *sizes)
    except InputError as fault:
        raise InputError(f"The model '{settings.name}' cannot be asked: {fault}.") from None


def load_model(settings: schema.Model, dtype: torch.dtype) -> Any:
    config = load_config(settings)
    kind = transformers.AutoModelForImageTextToText if has_vision(config) else transformers.AutoModelForCausalLM
    with _loading(settings):
        model, report = kind.from_pretrained(
            settings.name, revision=settings.revision, dtype=dtype, output_loading_info=True
        )
    if missing := sorted(report["missing_keys"]):
        # transformers would fill them with random numbers and go on.
        raise InputError(
            f"The model '{settings.name}' lacks {len(missing)} weights, such as {missing[0]}. Copy it again."
        )
    if not torch.cuda.is_available():
        # They lie where the file has them. A CPU's product with one row rounds by its address, which a resume changes.
        for parameter in model.parameters():
            parameter.data = parameter.data.clone()
    return model


def save_model(model: Any, processor: Any, folder: Path, **options: Any) -> None:
    try:
        write_model(model, processor, folder, **options)
    except Exception as error:  # safetensors and tokenizers report a full disk with kinds of their own.
        cause = write_failure(error) or error
        raise RunError(f"Cannot write the model to {folder}: {cause}. Make room, and run the same command.") from None


def write_model(model: Any, processor: Any, folder: Path, **options: Any) -> None:
    if isinstance(model, transformers.PreTrainedModel):
        if (family := model_family(model)).transposed:
            # transformers reads either order of axes, and would write its own. vLLM reads only the published one.
            state = options.get("state_dict") or model.state_dict()
            state = {name: _for_file(family, name, tensor) for name, tensor in state.items()}
            options |= {"state_dict": state, "save_original_format": False}
        # transformers refuses to save settings that it has loaded, such as a temperature without do_sample.
        generation, model.generation_config = model.generation_config, transformers.GenerationConfig()
        try:
            model.save_pretrained(folder, **options)
        finally:
            model.generation_config = generation
        generation.to_json_file(folder / GENERATION_CONFIG)
    else:
        model.save_pretrained(folder, **options)
    processor.save_pretrained(folder)
    for path in folder.glob("*.safetensors"):  # They are written for their owner alone, whatever the umask.
        path.chmod(folder.stat().st_mode & 0o666)


def as_published(family: Family, name: str, weight: torch.Tensor) -> tuple[str, torch.Tensor]:
    """Its name as vLLM takes it, and a view of it with its axes as in the published files."""
    return name.replace(*family.renamed, 1), weight.mT if name.endswith(family.transposed) else weight


def model_family(model: Any) -> Family:
    types = {"model_type": model.config.get_text_config().model_type}
    return family_of({"model_type": model.config.model_type, "text_config": types})


def named_parts(model: Any, name: str | None) -> list[Any]:
    """The language model's modules of this name, such as a family's `router`, in the order of their layers."""
    return [part for path, part in model.get_decoder().named_modules() if path.endswith(f".{name}")] if name else []


def figure_token(model: Any) -> int:
    return int(getattr(model.config, "image_token_id", -1))


def compute_dtype(settings: schema.Model, device: torch.device) -> torch.dtype:
    return getattr(torch, settings.resolved_dtype(device.type == "cuda"))


def autocast(model: Any, dtype: torch.dtype) -> AbstractContextManager[Any]:
    """Compute in `dtype`, though some weights may be kept in float32."""
    return torch.autocast(model.device.type, dtype) if dtype != torch.float32 else nullcontext()


def avoid_cudnn_attention() -> None:
    """On an H100 torch prefers cuDNN's kernel, which builds a plan for each new length, and so for each new token."""
    torch.backends.cuda.enable_cudnn_sdp(False)


def has_vision(config: Any) -> bool:
    return hasattr(config, "vision_config")


def prompt_positions(model: Any, prompt: Prompt) -> torch.Tensor:
    """[axis, token]. Qwen-VL has three axes (time, row, column), and others one. A response goes on at max + 1."""
    plain = torch.arange(len(prompt.ids))
    if not hasattr(model.base_model, "get_rope_index"):
        return plain[None]
    if prompt.grids is None:
        return plain.expand(3, -1)
    ids = torch.tensor([prompt.ids])
    kinds = (ids == model.config.image_token_id).int()
    positions, _ = model.base_model.get_rope_index(ids, mm_token_type_ids=kinds, image_grid_thw=prompt.grids)
    return positions[:, 0]


def position_ids(positions: torch.Tensor) -> torch.Tensor:
    """[axis, row, token] in the shape that the model takes."""
    return positions[0] if len(positions) == 1 else positions


@contextmanager
def refusing_failure(what: str, advice: str) -> Iterator[None]:
    """Around the first use of a model's own code, which may ask for arguments or kernels that we do not give it."""
    try:
        yield
    except (InputError, RunError, MemoryError, torch.OutOfMemoryError):
        raise
    except Exception as error:  # Each architecture raises its own kinds.
        raise InputError(f"{what} failed with {type(error).__name__}: {_one_line(error)}\n{advice}") from None


def _no_writer(config: Any) -> str | None:
    kind = config.model_type
    writers = (
        modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
        if has_vision(config)
        else modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    )
    # transformers can put a decoder's head on BERT and its like, whose tokens would still see later ones.
    encodes = kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES and not getattr(config, "is_decoder", False)
    return f"is a {kind} encoder, and writes no text. Use a chat model" if encodes or kind not in writers else None


def _for_file(family: Family, name: str, weight: torch.Tensor) -> torch.Tensor:
    """transformers knows the order of axes by the shape, so a square weight has to stay as it is."""
    _, published = as_published(family, name, weight)
    return weight if published.shape == weight.shape else published.contiguous()


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:500]


@contextmanager
def _loading(settings: schema.Model) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub client, safetensors and transformers each raise their own kinds.
        cause = _one_line(error)
        if settings.name.startswith((".", "/", "~")) and not Path(settings.name).is_dir():
            cause = "there is no such folder."
        raise InputError(
            f"The model '{settings.name}' cannot be loaded: {cause}\nmodel.name is a Hugging Face id or a folder. "
            "For a node without internet, run `physics-r1 prefetch` first."
        ) from None
