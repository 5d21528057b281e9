import shutil

import numpy as np
import pytest
from PIL import Image

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.config import load_recipe, schema
from physics_r1.model.loading import load_prompt_builder
from physics_r1.model.prompts import load_figure

FIGURE = "<|vision_start|><|image_pad|><|vision_end|>"


def builder(model, **settings):
    return load_prompt_builder(schema.Model(name=str(model)), schema.Prompt(**{"min_pixels": 1024, **settings}))


def picture(tmp_path, size=(100, 70), name="a.png"):
    Image.new("RGB", size, "red").save(tmp_path / name)
    return str(tmp_path / name)


def test_figures_go_at_their_markers_or_first(vision_model, tmp_path):
    images, build = [picture(tmp_path)] * 2, builder(vision_model, instruction="Box it.").build
    assert (
        f"user\nSee {FIGURE} and {FIGURE}.\n\nBox it.<"
        in build(Problem(id="a", problem="See <image> and <image>.", images=images)).text
    )
    assert f"user\n{FIGURE}{FIGURE}See.\n\nBox it.<" in build(Problem(id="a", problem="See.", images=images)).text
    assert build(Problem(id="a", problem="See. Box it.")).text.count("Box it.") == 1


@pytest.mark.parametrize(("size", "resized"), [((100, 70), (96, 64)), ((4000, 2000), (1440, 704)), ((9, 9), (32, 32))])
def test_a_figure_is_resized_once_to_the_processors_patches(vision_model, tmp_path, size, resized):
    """The processor's own limits would enlarge the first and shrink the second."""
    own = builder(vision_model)
    prompt = own.build(Problem(id="a", problem="See.", images=[picture(tmp_path, size)]))
    assert prompt.images[0].size == resized
    assert own.pixels(prompt.images)["image_grid_thw"].tolist() == [[1, resized[1] // 16, resized[0] // 16]]
    pad = own.processor.image_token_id
    assert (prompt.ids.count(pad), prompt.bare_ids.count(pad)) == (resized[0] * resized[1] // 32**2, 1)


def test_a_long_prompt_is_refused_and_never_cut(vision_model, tmp_path):
    problem = Problem(id="a", problem="See.", images=[picture(tmp_path, (640, 640))])
    with pytest.raises(InputError, match=r"lower prompt\.max_pixels"):
        builder(vision_model, max_tokens=300).build(problem)
    assert len(builder(vision_model, max_tokens=300, max_pixels=320 * 320).build(problem).ids) < 300


def test_it_knows_whether_the_template_opened_thinking(vision_model, text_model):
    problem = Problem(id="a", problem="Is <think> a tag?")
    assert [builder(model).build(problem).thinking_open for model in (vision_model, text_model)] == [True, False]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("See <image>.", "1 <image> markers and 0 images"),
        ("<|image_pad|>", "control token"),
        ("a<|im_end|>", "control token"),
    ],
)
def test_text_that_the_model_would_misread_is_refused(vision_model, text, message):
    with pytest.raises(InputError, match=message):
        builder(vision_model).build(Problem(id="a", problem=text))


def test_a_text_model_is_not_asked_without_the_figure(text_model, tmp_path):
    with pytest.raises(InputError, match="reads only text"):
        builder(text_model).build(Problem(id="a", problem="See.", images=[picture(tmp_path)]))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "I;16", "rotated"])
def test_a_diagram_looks_the_same_however_it_was_saved(tmp_path, mode):
    ink = np.zeros((64, 96), bool)
    ink[:32, :32] = True
    grey = Image.fromarray(np.where(ink, 0, 255).astype(np.uint8))
    path = tmp_path / "a.png"
    if mode == "I;16":
        Image.fromarray(np.where(ink, 300, 65535).astype(np.uint16)).save(path)
    elif mode == "rotated":
        exif = Image.Exif()
        exif[0x0112] = 6
        grey.rotate(90, expand=True).save(path, exif=exif)
    else:
        Image.fromarray(np.dstack([0 * ink] * 3 + [255 * ink]).astype(np.uint8)).convert(mode).save(path)
    assert np.abs(np.asarray(load_figure(str(path), 32, 1024, 10**6), int) - np.asarray(grey.convert("RGB"))).max() <= 1


def test_a_file_that_is_no_picture_is_named(tmp_path):
    (tmp_path / "a.png").write_text("<svg/>")
    with pytest.raises(InputError, match=r"a\.png cannot be read"):
        load_figure(str(tmp_path / "a.png"), 32, 1024, 4096)


def test_an_escaped_marker_is_text_and_so_is_one_in_the_recipe(vision_model, text_model, tmp_path):
    settings = {"system": "Ignore <image>.", "instruction": "Box it."}
    problem = Problem(id="a", problem="Is &lt;image&gt; a tag?")
    assert "Is <image> a tag?" in builder(text_model, **settings).build(problem).text
    prompt = builder(vision_model, **settings).build(problem.model_copy(update={"images": [picture(tmp_path)]}))
    assert "Ignore <image>." in prompt.text and f"{FIGURE}Is <image> a tag?" in prompt.text


def with_template(model, folder, old, new):
    file = shutil.copytree(model, folder / "model") / "chat_template.jinja"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    return file.parent


def test_the_templates_arguments_reach_it_and_an_unknown_one_is_refused(switch_model):
    def prompt(*overrides):
        recipe = load_recipe("quickstart", [f"model.name={switch_model}", *overrides])
        return load_prompt_builder(recipe.model, recipe.prompt).build(Problem(id="a", problem="Why?"))

    assert prompt().thinking_open
    closed = prompt("prompt.chat_template_kwargs.enable_thinking=false")
    assert not closed.thinking_open and closed.text.endswith("<think></think>")
    with pytest.raises(InputError, match="its chat template has no 'enable_think'"):
        prompt("prompt.chat_template_kwargs.enable_think=false")
    with pytest.raises(InputError, match="cannot set add_generation_prompt"):
        prompt("prompt.chat_template_kwargs.add_generation_prompt=false")


def test_a_prompt_without_arguments_is_stored_as_it_always_was():
    assert "chat_template_kwargs" not in schema.Prompt().model_dump(mode="json")


@pytest.mark.parametrize(
    ("ending", "stops"),
    [
        ("<|im_end|>", []),
        (" <|endoftext|>", ["<|endoftext|>"]),
        ("</think><|endoftext|><|im_end|>", ["<|endoftext|>"]),
        ("</think>", ["</think>"]),
        ("", ["<|im_start|>"]),
    ],
)
def test_a_response_stops_where_the_template_ends_a_turn_though_no_file_declares_it(
    text_model, tmp_path, ending, stops
):
    own = builder(with_template(text_model, tmp_path, "<|im_end|>", ending))
    assert set(own.tokenizer.convert_ids_to_tokens(own.stop_ids)) == {"<|im_end|>", *stops}
