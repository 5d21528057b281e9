"""Tiny models with random weights, built from the real model and processor classes."""

import string
from functools import partial
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
VISION = ["<|vision_start|>", "<|vision_end|>", "<|image_pad|>", "<|video_pad|>"]
ANSWERS = [f"\\boxed{{{letter}}}" for letter in string.ascii_uppercase[:4]]
"""Each is one token, so that a random model sometimes gives an answer."""

TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% if message.content is string %}{{ message.content }}{% else %}{% for part in message.content %}"
    "{% if part.type == 'text' %}{{ part.text }}{% else %}<|vision_start|><|image_pad|><|vision_end|>{% endif %}"
    "{% endfor %}{% endif %}<|im_end|>{{ '\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant{{ '\\n' }}OPENING{% endif %}"
)
_OPENINGS = {
    False: "",
    True: "<think>{{ '\\n' }}",
    "switch": "<think>{% if enable_thinking is false %}</think>{% endif %}",
}


def tokenizer(thinking, **figure_tokens):
    vocabulary = {byte: index for index, byte in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}
    core = Tokenizer(models.BPE(vocabulary, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    core.add_special_tokens(SPECIAL + VISION)
    core.add_tokens(["<think>", "</think>", *ANSWERS])
    result = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|endoftext|>", extra_special_tokens=figure_tokens
    )
    result.chat_template = TEMPLATE.replace("OPENING", _OPENINGS[thinking])
    return result


def text_settings(words):
    return {
        "vocab_size": len(words),
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 32,
        "max_position_embeddings": 8192,
        "eos_token_id": words.eos_token_id,
        "pad_token_id": words.pad_token_id,
        "bos_token_id": None,
    }


def favour(model, words, tokens, strength):
    """Make `tokens` likely everywhere: all embeddings share one direction, which their output rows point along."""
    with torch.no_grad():
        model.get_input_embeddings().weight[:, 0] = 0.2
        head = model.get_output_embeddings().weight
        head[:, 0] = 0
        head[words.convert_tokens_to_ids(tokens), 0] = strength


def save_text_model(folder: Path, kind="llama", **settings) -> Path:
    """A text model that often writes one of `ANSWERS` and soon stops."""
    torch.manual_seed(0)
    words = tokenizer(thinking=False)
    config = transformers.AutoConfig.for_model(
        kind, **{**text_settings(words), "tie_word_embeddings": False, **settings}
    )
    model = transformers.AutoModelForCausalLM.from_config(config)
    if not config.tie_word_embeddings:
        favour(model, words, [*ANSWERS, "<|im_end|>"], 0.7)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def save_qwen3_vl(folder: Path, thinking=True, kind="qwen3_vl", text=None, vision=None) -> Path:
    """A Qwen3-VL, or another `kind` of Qwen, that often writes `</think>` or one of `ANSWERS`, and soon stops."""
    torch.manual_seed(0)
    words = tokenizer(thinking)
    start, end, image, video = words.convert_tokens_to_ids(VISION)
    rope = {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": [6, 5, 5], "mrope_interleaved": True}
    tower = {"depth": 2, "hidden_size": 64, "intermediate_size": 64, "num_heads": 2, "out_hidden_size": 64}
    tower |= vision or {"num_position_embeddings": 64, "deepstack_visual_indexes": [0]}
    config = transformers.AutoConfig.for_model(
        kind,
        text_config={**text_settings(words), "rope_parameters": rope, **(text or {})},
        vision_config={**tower, "patch_size": 16},
        image_token_id=image,
        video_token_id=video,
        vision_start_token_id=start,
        vision_end_token_id=end,
        tie_word_embeddings=False,
    )
    model = transformers.AutoModelForImageTextToText.from_config(config)
    favour(model, words, [*ANSWERS, "<|im_end|>", *(["</think>"] if thinking else [])], 0.7)
    model.save_pretrained(folder)
    colours = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "patch_size": 16}
    size = {"shortest_edge": 256 * 256, "longest_edge": 512 * 512}
    older = kind == "qwen2_5_vl"
    videos = transformers.Qwen2VLVideoProcessor if older else transformers.Qwen3VLVideoProcessor
    (transformers.Qwen2_5_VLProcessor if older else transformers.Qwen3VLProcessor)(
        image_processor=transformers.Qwen2VLImageProcessor(size=size, **colours),
        video_processor=videos(size=size, **colours),
        tokenizer=words,
        chat_template=words.chat_template,
    ).save_pretrained(folder)
    return folder


def save_gemma3(folder: Path) -> Path:
    """Its window of 12 tokens is shorter than its prompts, and than its figures of 16."""
    torch.manual_seed(0)
    words = tokenizer(False, boi_token=VISION[0], eoi_token=VISION[1], image_token=VISION[2])
    words.add_tokens(["\n" * count for count in range(1, 5)])  # As Gemma's own has. vLLM looks them up.
    words.chat_template = words.chat_template.replace("".join([VISION[0], VISION[2], VISION[1]]), VISION[0])
    start, end, image, _ = words.convert_tokens_to_ids(VISION)
    layers = {"sliding_window": 12, "layer_types": ["sliding_attention", "full_attention"], "query_pre_attn_scalar": 32}
    tower = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.Gemma3Config(
        text_config={**text_settings(words), **layers},
        vision_config={**tower, "image_size": 64, "patch_size": 8, "vision_use_head": False},
        mm_tokens_per_image=16,
        boi_token_index=start,
        eoi_token_index=end,
        image_token_index=image,
    )
    model = transformers.Gemma3ForConditionalGeneration(config)
    # At its initial zero, no figure would reach the language model.
    torch.nn.init.normal_(model.model.multi_modal_projector.mm_input_projection_weight, std=0.1)
    with torch.no_grad():  # As `favour` does, for a head that is the embeddings, and layers whose outputs are normed.
        embeddings = model.get_input_embeddings().weight
        embeddings[:, 0] = 0.4
        embeddings[words.convert_tokens_to_ids([*ANSWERS, "<|im_end|>"]), 0] = 1.1
    model.save_pretrained(folder)
    # The published files name the tower so, and vLLM reads no other.
    file, tower = folder / "model.safetensors", ("vision_tower.", "vision_tower.vision_model.")
    save_file({name.replace(*tower): weight.clone() for name, weight in load_file(file).items()}, file)
    images = transformers.Gemma3ImageProcessor(size={"height": 64, "width": 64})
    transformers.Gemma3Processor(images, words, words.chat_template, image_seq_length=16).save_pretrained(folder)
    return folder


def save_smolvlm(folder: Path) -> Path:
    """With `SMALL_FIGURES`, a figure is four tiles and a small copy of the whole, of four tokens each."""
    torch.manual_seed(0)
    words = tokenizer(thinking=False)
    places = [f"<row_{row}_col_{column}>" for row in (1, 2) for column in (1, 2)]
    words.add_tokens(["<global-img>", *places], special_tokens=True)
    words.chat_template = words.chat_template.replace("".join([VISION[0], VISION[2], VISION[1]]), "<image>")
    images = transformers.Idefics3ImageProcessor(max_image_size={"longest_edge": 48})
    processor = transformers.Idefics3Processor(images, words, 4, words.chat_template)
    tower = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.Idefics3Config(
        text_config={**text_settings(words), "model_type": "llama"},
        vision_config={**tower, "image_size": 48, "patch_size": 12},
        image_token_id=processor.image_token_id,
        pad_token_id=words.pad_token_id,
    )
    model = transformers.Idefics3ForConditionalGeneration(config)
    favour(model, words, [*ANSWERS, "<|im_end|>"], 0.7)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def _rope(sections, **more):
    return {"rope_parameters": {"rope_type": "default", "rope_theta": 10000.0, "mrope_section": sections, **more}}


_EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 96}
_LINEAR = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 4,
    "linear_key_head_dim": 128,  # vLLM's CPU kernel refuses 32.
    "linear_value_head_dim": 128,
    **_rope([2, 1, 1], mrope_interleaved=True, partial_rotary_factor=0.25),
}
_PLACES = {"num_position_embeddings": 64}
FAMILIES = {
    "llama": save_text_model,
    "qwen3_vl": save_qwen3_vl,
    "qwen3_vl_moe": partial(
        save_qwen3_vl, kind="qwen3_vl_moe", text=_EXPERTS | {"norm_topk_prob": True}
    ),  # As published.
    "qwen2_5_vl": partial(
        save_qwen3_vl,
        kind="qwen2_5_vl",
        text={"num_attention_heads": 2, "num_key_value_heads": 1, **_rope([6, 5, 5])},
        vision={"fullatt_block_indexes": [1], "window_size": 64},
    ),
    "qwen3_5": partial(save_qwen3_vl, kind="qwen3_5", text=_LINEAR, vision=_PLACES),
    "qwen3_5_moe": partial(
        save_qwen3_vl,
        kind="qwen3_5_moe",
        text=_LINEAR | _EXPERTS | {"shared_expert_intermediate_size": 64},
        vision=_PLACES,
    ),
    "gemma3": save_gemma3,
    "qwen3_moe": partial(save_text_model, kind="qwen3_moe", **_EXPERTS),
    "smolvlm": save_smolvlm,
}
NEWER_FAMILIES = [name for name in FAMILIES if name not in ("llama", "qwen3_vl")]
"""All other tests use those two."""
WITHOUT_FIGURES = ("llama", "qwen3_moe")
SMALL_FIGURES = "prompt.max_pixels=9216"
"""SmolVLM's processor fills this limit with tiles."""
TEXT_MODELS = {
    "gemma3_text": {"sliding_window": 12, "layer_types": ["sliding_attention", "full_attention"]},
    "qwen3_5_text": _LINEAR,
}
"""Settings for `save_text_model`."""


def save_family(name: str, folder: Path) -> Path:
    """A tiny model in which each token depends much on the earlier ones, so that a wrong mask or state shows."""
    from physics_r1.config import schema
    from physics_r1.model.loading import load_model, load_prompt_builder, write_model

    settings = schema.Model(name=str(FAMILIES[name](folder / "unscaled")))
    model = load_model(settings, torch.float32)
    with torch.no_grad():
        for path, parameter in model.get_decoder().layers.named_parameters():
            if "conv1d" in path:
                parameter *= 25
            elif "A_log" in path:  # A state that lasts for tens of tokens.
                parameter.copy_(torch.linspace(-5, -2, len(parameter)))
            elif parameter.ndim > 1 and "o_proj" not in path and "out_proj" not in path and "down_proj" not in path:
                parameter *= 3
    write_model(model, load_prompt_builder(settings, schema.Prompt()).processor, folder / name)
    return folder / name
