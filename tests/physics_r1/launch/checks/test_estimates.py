import copy
import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

import pytest

from physics_r1.config import load_recipe
from physics_r1.config.cluster import example_for, load_cluster
from physics_r1.config.loading import RECIPES
from physics_r1.launch.checks.memory import check_memory, estimate_memory
from physics_r1.launch.checks.output_folder import check_disk, checkpoint_bytes
from physics_r1.launch.checks.preflight import check_batch, check_engine
from physics_r1.launch.checks.sources import architecture
from physics_r1.launch.layout import Layout, cluster_layout
from physics_r1.model.architecture import architecture_of, read_architecture
from physics_r1.model.families import families

ALL, VISION = 8_767_123_696, 576_388_336  # As published for Qwen3-VL-8B.
TRAINED = ALL - VISION
NODE = Layout(1, 8, on_gpu=True, gpu_bytes=79 * 2**30)


@pytest.fixture
def model(config_8b):
    return read_architecture(config_8b)


def recipe(*overrides):
    return load_recipe("qwen3-vl-8b", overrides)


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_the_count_is_that_of_the_real_8b_architecture(config_8b, model):
    import torch
    import transformers

    with torch.device("meta"):
        real = transformers.AutoModelForImageTextToText.from_config(transformers.AutoConfig.from_pretrained(config_8b))
    linear = [module for module in real.model.language_model.modules() if isinstance(module, torch.nn.Linear)]

    assert model.parameters == count(real) == ALL
    assert model.vision_parameters == count(real.model.visual) == VISION
    assert model.adapter_parameters == sum(module.in_features + module.out_features for module in linear)


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
def test_the_count_is_that_of_other_families(tmp_path, family, tied):
    import torch
    import transformers

    config = transformers.AutoConfig.for_model(
        family, num_hidden_layers=2, num_key_value_heads=8, tie_word_embeddings=tied
    )
    config.save_pretrained(tmp_path)
    with torch.device("meta"):
        assert read_architecture(tmp_path).parameters == count(transformers.AutoModelForCausalLM.from_config(config))


@pytest.mark.parametrize("config", ["{", "[]", '{"n_layer": 12}'])
def test_an_unknown_config_gives_no_estimate(tmp_path, config):
    (tmp_path / "config.json").write_text(config)
    assert read_architecture(tmp_path) is None


@pytest.mark.parametrize(
    ("overrides", "weights", "optimizer", "gradients"),
    [
        (["distributed.zero=0"], 4 * TRAINED + 2 * VISION, 8 * TRAINED, 8 * TRAINED),  # With the ranks' buckets.
        ([], 2 * ALL, 12 * TRAINED / 8, 4 * TRAINED / 8),
        (["distributed.zero=3"], 2 * ALL / 8, 12 * TRAINED / 8, 4 * TRAINED / 8),
        (["distributed.offload_optimizer=true", "algorithm.kl=0.1"], 4 * ALL, 0, 4 * TRAINED / 8),
        (["model.freeze_vision=false"], 2 * ALL, 12 * ALL / 8, 4 * ALL / 8),
        # A rank of LoRA is 36 x (8192 + 2 x 5120 + 8192 + 3 x 16384) = 2,727,936 numbers.
        (["distributed.zero=0", "model.lora_rank=1", "algorithm.kl=1"], 2 * ALL + 10_911_744, 21_823_488, 21_823_488),
    ],
)
def test_bytes_on_a_gpu_match_the_sums_by_hand(model, overrides, weights, optimizer, gradients):
    memory = estimate_memory(recipe(*overrides), model, ranks=8)
    assert (memory.weights, memory.optimizer, memory.gradients) == (weights, optimizer, gradients)


@pytest.mark.parametrize("name", RECIPES.shipped())
def test_each_recipe_suits_its_example_cluster_without_a_download(name, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    run = load_recipe(name)
    model = architecture(run.model)
    layout = cluster_layout(run, load_cluster(example_for(name, run)))
    findings = [*check_memory(run, model, layout), *check_batch(run, layout), *check_engine(run, layout, model)]
    assert {finding.level for finding in findings} == {"ok"} and "An update needs" in findings[0].text, findings


PUBLISHED = {name: config for family in families() for name, config in family.published.items()}


@pytest.mark.parametrize("name", [name for name in PUBLISHED if not name.endswith("Thinking")])
def test_the_shipped_sizes_are_counted_as_transformers_builds_them(name):
    import torch
    import transformers

    settings = copy.deepcopy(PUBLISHED[name])
    config = transformers.AutoConfig.for_model(settings.pop("model_type"), **settings)
    kind = (
        transformers.AutoModelForImageTextToText if "vision_config" in settings else transformers.AutoModelForCausalLM
    )
    with torch.device("meta"):
        assert architecture_of(PUBLISHED[name]).parameters == count(kind.from_config(config))


def test_a_sequence_is_cached_within_windows_and_as_states():
    text = {"num_hidden_layers": 34, "hidden_size": 2560, "intermediate_size": 10240, "sliding_window": 1024}
    gemma = architecture_of({"model_type": "gemma3", "text_config": text})  # As Gemma 3 4B's leaves the rest out.
    assert gemma.cache(16384) == (29 * 1024 + 5 * 16384) * 2 * 4 * 256
    states = 24 * (2 * 32 * 128 * 128 + 8192 * 4)  # The recurrent one is in float32.
    assert architecture_of(PUBLISHED["Qwen/Qwen3.5-9B"]).cache(16384) == 8 * 16384 * 2 * 4 * 256 + states


def test_zero_3_does_not_help_a_model_that_no_gpu_can_load():
    run = load_recipe("qwen3-vl-30b-a3b")
    finding = next(check_memory(run, architecture(run.model), Layout(4, 8, on_gpu=True, gpu_bytes=40 * 2**30)))
    assert finding.level == "error" and "loads the whole model, 57.9 GiB" in finding.text


@pytest.mark.parametrize(("gpus", "size"), [(4, 80), (8, 40)])
def test_smaller_nodes_need_no_tuning_of_the_engine(model, gpus, size):
    node = Layout(1, gpus, on_gpu=True, gpu_bytes=int(0.99 * size * 2**30))
    findings = list(check_memory(recipe(*["distributed.zero=3"] * (size == 40)), model, node))
    assert [finding.level for finding in findings] == ["ok"] * 3, findings


def test_an_offloaded_optimizer_does_not_make_zero_2_fit_one_card_of_48_gb(model):
    card = Layout(1, 1, on_gpu=True, gpu_bytes=48 * 2**30)
    assert next(check_memory(recipe("distributed.offload_optimizer=true"), model, card)).level != "ok"


@pytest.mark.parametrize(("gib", "level"), [(200, "error"), (230, "error"), (None, "warning"), (300, "ok")])
def test_parked_trainers_must_fit_the_host(model, gib, level):
    *_, finding = check_memory(recipe(), model, replace(NODE, host_bytes=gib and gib * 2**30))
    assert finding.level == level and "222" in finding.text  # 8 x (16.33 + 11.44) GiB
    assert "16.3 GiB more" in finding.text  # The first rank's copy of the weights, for the checkpoint.


@pytest.mark.parametrize(
    ("override", "level", "key"),
    [
        ("distributed.zero=0", "error", "distributed.zero=2"),
        ("model.gradient_checkpointing=false", "warning", "model.gradient_checkpointing=auto"),
        ("optimizer.micro_batch_tokens=200000", "warning", "optimizer.micro_batch_tokens=16384"),
        ("sampler.gpu_memory=0.9 distributed.park_trainer=false", "error", "sampler.gpu_memory"),
        ("sampler.gpu_memory=0.99", "warning", "sampler.gpu_memory"),
        ("sampler.gpu_memory=0.15", "error", "sampler.gpu_memory"),
        ("algorithm.kl=0.1 sampler.gpu_memory=0.55 distributed.park_trainer=false", "error", "sampler.gpu_memory"),
        ("sampler.kind=transformers", "warning", "sampler.batch_size"),
    ],
)
def test_what_does_not_fit_names_a_setting_with_which_it_does(model, override, level, key):
    [finding] = [each for each in check_memory(recipe(*override.split()), model, NODE) if each.level != "ok"]
    mends = re.findall(r"[a-z_]+\.[a-z_]+=\w+(?:\.\d+)?", finding.text)
    assert finding.level == level and key in mends[0]
    assert {finding.level for finding in check_memory(recipe(*override.split(), *mends), model, NODE)} == {"ok"}


def test_a_batch_that_does_not_divide_names_one_that_does():
    [finding] = check_batch(recipe("rollout.prompts=20"), NODE)
    assert finding.level == "warning" and "rollout.prompts=24" in finding.text


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sampler.tensor_parallel=16", "must divide the 8 ranks"),
        ("rollout.max_tokens=262144", "the model reads 262,144"),
    ],
)
def test_an_engine_that_cannot_start_is_an_error(model, override, message):
    [finding] = check_engine(recipe(override), NODE, model)
    assert finding.level == "error" and message in finding.text


def test_checkpoints_must_fit_the_disk_for_all_runs_together(model, tmp_path, monkeypatch):
    run = recipe(f"output_dir={tmp_path}/a/b")
    size = checkpoint_bytes(run, model, on_gpu=True)
    assert size == 2 * ALL + (2 + 12) * TRAINED
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=4 * size))
    assert [finding.level for runs in (1, 2) for finding in check_disk([(run, model)] * runs, True)] == ["ok", "error"]


def test_an_output_folder_under_a_file_is_an_error(tmp_path):
    (tmp_path / "file").touch()
    [finding] = check_disk([(recipe(f"output_dir={tmp_path}/file/run"), None)], True)
    assert finding.level == "error" and "not a folder that you can write to" in finding.text
