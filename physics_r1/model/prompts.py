"""Problem -> messages -> token ids and pixels. Training, the curriculum and evals all ask through here."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import numpy as np
import torch
from jinja2 import TemplateError
from numpy.typing import NDArray
from PIL import Image
from qwen_vl_utils import smart_resize

from data_gen.errors import InputError
from data_gen.pictures import open_picture
from data_gen.problem import ESCAPED_MARKER, MARKER, Problem, question_text
from data_gen.usable import wording_fault
from physics_r1.config import schema
from physics_r1.model.chat_turns import chat_turns, content_parts

_WORTH_SHARING = 16
_VISION_TOKENS = (
    "image_token",
    "video_token",
    "vision_start_token",
    "vision_end_token",
    "fake_image_token",
    "global_image_tag",
    "boi_token",
    "eoi_token",
)
_LAST_WORDS = "That is all."


def load_figure(path: str, multiple: int, min_pixels: int, max_pixels: int) -> Image.Image:
    """The figure in RGB on white, with its area within the limits and both sides a multiple of `multiple`."""
    picture, floor = open_picture(path), max(min_pixels, multiple**2)
    height, width = smart_resize(picture.height, picture.width, multiple, floor, max(floor, max_pixels))
    return picture.resize((max(width, multiple), max(height, multiple)), Image.Resampling.BICUBIC)


@dataclass(frozen=True, eq=False)
class Prompt:
    messages: list[dict[str, Any]]
    """In transformers' chat format. Each `{"type": "image"}` part stands for the next of `images`."""
    text: str
    ids: list[int]
    """What the model reads, with each figure expanded to its tokens."""
    bare_ids: list[int]
    """With one placeholder for each figure. vLLM takes these, and expands them itself."""
    images: list[Image.Image]
    """Already resized."""
    grids: torch.Tensor | None
    """[figure, 3]: each figure's size in patches, for models with multimodal positions."""
    thinking_open: bool
    """The template ended inside `<think>`, so the response starts as thinking."""


class PromptBuilder:
    """Knows one model's chat template, figures and special tokens."""

    def __init__(
        self,
        processor: Any,
        settings: schema.Prompt,
        stop_ids: Sequence[int] = (),
        context: int | None = None,
        outputs: int | None = None,
    ) -> None:
        """`outputs` is the size of the model's head. Raises `InputError` for a template that cannot be used."""
        self.context = context
        """How many positions the model was made for."""
        self.processor = processor
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self.settings = settings
        self._image_processor = getattr(processor, "image_processor", None)
        self.sees_images = self._image_processor is not None
        vocabulary = self.tokenizer.get_added_vocab()
        names = {str(getattr(owner, name, None)) for owner in (processor, self.tokenizer) for name in _VISION_TOKENS}
        names |= {"<|vision_start|>", "<|vision_end|>"} if self.sees_images else set()  # Qwen2.5-VL names neither.
        placeholders = sorted(vocabulary[token] for token in names & vocabulary.keys())
        self.banned_ids: list[int] = [token for token in placeholders if token < (outputs or math.inf)]
        """Never sampled: in a response, they would stand for a figure that is not there."""
        control = [token.content for token in self.tokenizer.added_tokens_decoder.values() if token.special]
        self._control = re.compile("|".join(map(re.escape, control)) or "(?!)")
        # Where the marker is the model's own token for a figure, its characters can only be shown apart.
        self._literal_marker = "< image >" if MARKER in vocabulary else MARKER
        self._multiple, self.image_options = self._image_geometry()
        self._check_template()
        ends = {*stop_ids, self.tokenizer.eos_token_id, self._end_of_turn()}
        self.stop_ids: list[int] = sorted(token for token in ends if token is not None)
        if not self.stop_ids:
            raise InputError("neither its files nor its chat template name a token that ends a response")

    def build(self, problem: Problem, response_tokens: int = 0) -> Prompt:
        """Raises `InputError` for a problem that cannot be asked with room for a response of `response_tokens`.

        This is the second tier of the check in `data_gen.usable`, which needs the model's tokenizer and processor.
        """
        if problem.images and not self.sees_images:
            raise InputError("it has a figure, and this model reads only text. Use a vision-language model")
        messages = self._messages(problem)
        limits = self.settings.min_pixels, self.settings.max_pixels
        prompt = self._encode(messages, [load_figure(path, self._multiple, *limits) for path in problem.images])
        if len(prompt.ids) > (limit := self.settings.max_tokens):
            advice = "Raise it, or lower prompt.max_pixels" if prompt.images else "Raise it"
            raise InputError(f"its prompt has {len(prompt.ids)} tokens, and prompt.max_tokens is {limit}. {advice}")
        if response_tokens and self.context and len(prompt.ids) >= self.context:
            raise InputError(f"its prompt fills the model's context of {self.context} tokens")
        if response_tokens and self.context and len(prompt.ids) + response_tokens > self.context:
            raise InputError(
                f"its prompt of {len(prompt.ids)} tokens and a response of {response_tokens} do not fit the "
                f"model's {self.context} positions. Lower rollout.max_tokens"
            )
        return prompt

    def filler(self) -> Prompt:
        """The smallest prompt that passes through every part of the model."""
        images = [Image.new("RGB", (2 * self._multiple,) * 2, "white")] if self.sees_images else []
        return self._encode([self._turn("user", MARKER * len(images) + "?")], images)

    def pixels(self, images: list[Image.Image]) -> dict[str, torch.Tensor]:
        """The model's inputs for these figures, as they stand in one row of tokens."""
        if not images:
            return {}
        assert self._image_processor is not None
        inputs = dict(self._image_processor(images=[images], return_tensors="pt", **self.image_options))
        inputs.pop("num_crops", None)  # Gemma's processor needs it, and the model does not take it.
        return inputs

    def random_tokens(self, random: np.random.Generator, *lengths: int) -> list[NDArray[np.int64]]:
        """Sequences of these lengths, for test rows."""
        allowed = np.setdiff1d(np.arange(self.tokenizer.vocab_size), self.banned_ids)
        return [random.choice(allowed, length) for length in lengths]

    def shared_start(self, prompts: Sequence[Prompt]) -> int:
        """How many tokens of text, such as a system message, all begin with. 0 if too few to be worth sharing."""
        if len(prompts) < 2:
            return 0
        columns = zip(*(prompt.ids[:-1] for prompt in prompts), strict=False)
        shared = takewhile(lambda ids: len(set(ids)) == 1 and ids[0] not in self.banned_ids, columns)
        count = len(list(shared))
        return count if count >= _WORTH_SHARING else 0

    def decode(self, ids: list[int]) -> str:
        """A response's text. Special tokens stay, as some tokenizers count `</think>` among them."""
        return str(self.tokenizer.decode(ids[:-1] if ids[-1] in self.stop_ids else ids, skip_special_tokens=False))

    def _image_geometry(self) -> tuple[int, dict[str, Any]]:
        """What a figure's sides must be a multiple of, and the options that keep the processor within our limits."""
        images = self._image_processor
        if images is not None and getattr(images, "merge_size", None):
            return images.patch_size * images.merge_size, {"do_resize": False}
        if images is not None and getattr(images, "max_image_size", None):
            # SmolVLM's processor blows every figure up to 4 x 4 tiles unless it is given a size.
            tile = images.max_image_size["longest_edge"]
            return 2, {"size": {"longest_edge": tile * max(1, math.isqrt(self.settings.max_pixels) // tile)}}
        return 2, {}

    def _check_template(self) -> None:
        """A template ignores an argument that it does not know, so a mistyped one would change nothing."""
        for name in self.settings.chat_template_kwargs:
            if not re.search(rf"\b{re.escape(name)}\b", str(self.processor.chat_template)):
                raise InputError(
                    f"its chat template has no '{name}'. Correct or remove it in prompt.chat_template_kwargs"
                )
        self._render(self._messages(Problem(id="test", problem="?")), add_generation_prompt=True)

    def _end_of_turn(self) -> int | None:
        """The token with which the template ends the model's turn, or else with which it begins the next one."""
        turns = [self._turn("user", "?"), self._turn("assistant", _LAST_WORDS), self._turn("user", "?")]
        added = self.tokenizer.added_tokens_decoder
        for count in (2, 3):
            with suppress(InputError, IndexError):  # Some templates take no turn of the model's, or leave it out.
                ending = self._render(turns[:count], add_generation_prompt=False).split(_LAST_WORDS)[1]
                if tokens := [token for token in self._ids(ending) if token in added and added[token].content.strip()]:
                    return next((token for token in tokens if added[token].special), tokens[0])
        return None

    def _render(self, messages: list[dict[str, Any]], add_generation_prompt: bool) -> str:
        options = {**self.settings.chat_template_kwargs, "add_generation_prompt": add_generation_prompt}
        try:
            return str(self.processor.apply_chat_template(messages, tokenize=False, **options))
        except (TemplateError, TypeError) as error:
            raise InputError(
                f"its chat template refuses the prompt ({error}). Check prompt.system, prompt.examples and "
                "prompt.chat_template_kwargs"
            ) from None

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])

    def _messages(self, problem: Problem) -> list[dict[str, Any]]:
        if fault := wording_fault(problem):
            raise InputError(fault.cause)
        question = question_text(problem)
        if token := self._control.search(question.replace(MARKER, " ")):
            raise InputError(f"its text holds {token[0]}, which this model reads as a control token. Remove it")
        return [self._turn(role, text) for role, text in chat_turns(problem, self.settings)]

    def _turn(self, role: str, text: str) -> dict[str, Any]:
        if not self.sees_images:
            return {"role": role, "content": text.replace(ESCAPED_MARKER, self._literal_marker)}
        return {"role": role, "content": content_parts(text, self._literal_marker)}

    def _encode(self, messages: list[dict[str, Any]], images: list[Image.Image]) -> Prompt:
        text = self._render(messages, add_generation_prompt=True)
        ids = bare_ids = self._ids(text)
        grids = None
        if images:
            encoded = self.processor(
                text=[text],
                images=[images],
                text_kwargs={"add_special_tokens": False, "return_tensors": "pt"},
                images_kwargs={**self.image_options, "return_tensors": "pt"},
            )
            ids, grids = encoded["input_ids"][0].tolist(), encoded.get("image_grid_thw")
        return Prompt(messages, text, ids, bare_ids, images, grids, text.rstrip().endswith("<think>"))
