import json
import re
from contextlib import ExitStack

import pytest
import torch
import transformers
from fake_vllm import FakeVllm
from sampler_contract import FP8_CONTRACT
from sampler_probe import probe_recipe
from vllm_processes import probe, serving, small_engine

from data_gen.errors import InputError
from physics_r1.config import load_recipe
from physics_r1.sampling import choose
from physics_r1.sampling.vllm.connection import Server
from physics_r1.sampling.vllm.engine_options import FP8_OPTIONS, engine_options, engine_share, server_command
from physics_r1.sampling.vllm.server import check_fit

GIB = 2**30
PAPER, FAST = load_recipe("qwen3-vl-8b"), load_recipe("qwen3-vl-8b-fast")


@pytest.mark.parametrize(
    ("card", "taken", "ranks", "share"),
    [
        pytest.param(79.2, 0.7, 1, 0.94, id="one H100"),
        pytest.param(79.2, 1.5, 4, 0.9, id="four H100s"),
        pytest.param(39.4, 1.5, 8, 0.8, id="eight A100s of 40 GB"),
        pytest.param(79.2, 29.2, 8, 0.55, id="beside a trainer that stays"),
        pytest.param(7.6, 0.4, 1, 0.74, id="a small card"),
        pytest.param(79.2, 78, 1, 0.01, id="a full card"),
    ],
)
def test_the_engine_takes_what_is_free_less_room_to_grow(card, taken, ranks, share):
    assert engine_share(PAPER.sampler.gpu_memory, card * GIB, taken * GIB, ranks) == share


def test_a_share_that_is_set_is_kept():
    assert (
        engine_share(load_recipe("qwen3-vl-8b", ["sampler.gpu_memory=0.3"]).sampler.gpu_memory, 80 * GIB, 0, 1) == 0.3
    )


@pytest.mark.parametrize(
    ("torch_version", "compiled"), [("2.11.0+cu130", False), ("2.12.0a0+git1", True), ("2.14.0", True)]
)
def test_the_engine_is_not_compiled_on_a_torch_that_vllm_cannot_compile_with(monkeypatch, torch_version, compiled):
    monkeypatch.setattr("physics_r1.sampling.vllm.engine_options.version", lambda name: torch_version)
    graphs_only = {"mode": 0, "cudagraph_mode": "FULL_DECODE_ONLY"}
    assert engine_options(PAPER).get("compilation_config") == (None if compiled else graphs_only)


def test_only_the_fast_recipe_samples_in_fp8():
    assert not engine_options(PAPER).keys() & FP8_OPTIONS.keys()
    flags = dict(flag.split("=", 1) for flag in server_command(FAST, "127.0.0.1", 8000)[0] if "=" in flag)
    assert (flags["--quantization"], flags["--kv-cache-dtype"]) == ("fp8_per_channel", "fp8")
    assert json.loads(flags["--quantization-config"])["ignore"]


def test_fp8_leaves_out_the_vision_tower_and_nothing_else(probe_model):
    model = transformers.AutoModelForImageTextToText.from_pretrained(probe_model)
    [pattern] = engine_options(FAST)["quantization_config"]["ignore"]
    layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, torch.nn.Linear)}
    ignored = {layer for name, layer in layers.items() if re.match(pattern.removeprefix("re:"), name)}
    assert ignored == set(layers.values()) & set(model.model.visual.modules())


@pytest.mark.parametrize(
    ("override", "capability", "message"),
    [
        ("sampler.kind=vllm", (8, 0), r"computes in FP8.*The card does not\. Set sampler\.precision=model"),
        ("sampler.kind=auto", (9, 0), "the sampler here is transformers"),
        ("model.dtype=float32", (9, 0), "bfloat16"),
        ("sampler.kind=vllm", (8, 9), None),
        ("sampler.kind=server", (8, 0), None),  # The servers have cards of their own.
    ],
)
def test_fp8_is_refused_where_it_cannot_work(monkeypatch, override, capability, message):
    def options():
        recipe = load_recipe("qwen3-vl-8b-fast", [override])
        choose.sampler_kind(recipe.sampler)
        return engine_options(recipe)

    monkeypatch.setattr(choose, "find_spec", lambda name: True)
    monkeypatch.setattr("physics_r1.config.schema.find_spec", lambda name: None)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda: "The card")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: capability)
    if message is None:
        assert options()["kv_cache_dtype"] == "fp8"
        return
    with pytest.raises(InputError, match=message):
        options()


@pytest.mark.parametrize(
    ("served", "precision", "message"),
    [("fp8_per_channel", "model", "it samples in FP8"), (None, "fp8", "it does not sample in FP8")],
)
def test_a_server_of_another_precision_does_not_fit(tmp_path, served, precision, message):
    fake, recipe = FakeVllm(tmp_path), probe_recipe(tmp_path, tmp_path, dtype="bfloat16", precision=precision)
    try:
        fake.config["model_config"]["quantization"] = served
        with pytest.raises(InputError, match=message):
            check_fit(Server(fake.url, 60), recipe, nccl=False)
        fake.config["model_config"]["quantization"] = engine_options(recipe).get("quantization")
        check_fit(Server(fake.url, 60), recipe, nccl=False)
    finally:
        fake.die()


@pytest.mark.vllm
@pytest.mark.parametrize(("kind", "lora_rank"), [("vllm", 0), ("vllm", 4), ("server", 0)])
def test_a_real_engine_quantises_each_version_that_it_is_given(probe_model, tmp_path, kind, lora_rank):
    # An FP8 cache needs a GPU, or AVX-512.
    options = small_engine() | {"kv_cache_dtype": "auto", "gpu_memory_utilization": 0.2}

    def recipe(**settings):
        settings |= {"kind": kind, "precision": "fp8", "transfer": "disk", "engine_options": options}
        return probe_recipe(probe_model, tmp_path, lora_rank, "bfloat16", **settings)

    with ExitStack() as stack:
        urls = [stack.enter_context(serving(recipe(), tmp_path))[0]] if kind == "server" else []
        [figures] = probe(recipe(urls=urls), tmp_path)
    print(f"\nFP8, {kind}, LoRA rank {lora_rank}: {json.dumps(figures)}")
    for clause in FP8_CONTRACT:
        clause(figures, "bfloat16")
