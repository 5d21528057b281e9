from importlib import metadata
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from physics_r1.cli import app
from physics_r1.config import load_recipe
from physics_r1.config.cluster import load_cluster
from physics_r1.launch.checks import packages
from physics_r1.launch.checks.findings import attempt
from physics_r1.launch.checks.output_folder import check_output
from physics_r1.launch.checks.sources import pinned
from physics_r1.launch.layout import Layout
from physics_r1.runs.checkpoints import Checkpoints
from physics_r1.runs.folder import record_start
from physics_r1.runs.provenance import input_hashes


@pytest.fixture
def doctor(project, monkeypatch):
    import torch

    from physics_r1.launch.checks.doctor import examine

    def doctor(*overrides, cluster=None, cards=()):
        properties = [SimpleNamespace(name="Card", total_memory=size * 2**30, major=8) for size in cards]
        monkeypatch.setattr(torch.cuda, "device_count", properties.__len__)
        monkeypatch.setattr(torch.cuda, "get_device_properties", properties.__getitem__)
        said = dict.fromkeys(("ok", "warning", "error"), "")
        for finding in examine(load_recipe("tiny.yaml", overrides), cluster and load_cluster(cluster)):
            said[finding.level] += f"{finding.text}\n"
        return said

    return doctor


def test_a_sound_run_has_no_error_and_nothing_is_written(doctor, project):
    said = doctor()
    assert said["error"] == ""
    assert "8 problems to train on and 2 held out" in said["warning"]  # They differ only in a number.
    assert "Reward binary" in said["ok"] and "CPU cores" in said["warning"]
    assert not project.run.parent.exists()


def test_it_finds_what_only_the_tokenizer_can_tell_and_ranks_without_a_gpu(doctor):
    errors = doctor("prompt.max_tokens=20", "distributed.processes=4", cards=[80, 80])["error"]
    assert "prompt.max_tokens is 20" in errors and "distributed.processes is 4, with 2 GPUs" in errors


def test_memory_is_checked_against_the_smallest_card_or_the_clusters(doctor, config_8b):
    overrides = f"model.name={config_8b}", "distributed.zero=2", "data.train=absent.jsonl"
    assert "A GPU has 24.0 GiB. It would fit with" in doctor(*overrides, cards=[80] * 7 + [24])["error"]
    assert "on each GPU (of 16)" in doctor(*overrides, cluster="2x8")["ok"]


def test_it_says_which_path_a_model_takes_and_what_that_costs(doctor, family_model, tmp_path):
    from tiny_models import save_text_model

    said = doctor(f"model.name={save_text_model(tmp_path / 'model', 'mistral')}", "rollout.group_size=6")
    assert "unknown family" in said["warning"] and "computed 6 times" in said["warning"]
    assert "family is Llama" in (said := doctor(cards=[80]))["ok"] and "takes the tuned path" in said["ok"]
    said = doctor(f"model.name={family_model('qwen3_5_moe')}", "sampler.kind=vllm", cards=[80])
    assert "plain path, which is slower" in said["ok"] and "routing are not compared" in said["ok"]
    assert "On a GPU, the update takes the tuned path" in doctor("sampler.kind=vllm")["ok"]


@pytest.mark.parametrize(
    ("recipe", "estimate"), [("quickstart", "in each process"), ("qwen3-vl-4b-24gb", "A GPU has 23.8 GiB")]
)
def test_a_shipped_recipes_memory_is_estimated_without_a_gpu_or_a_download(project, monkeypatch, recipe, estimate):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(project.folder / "empty"))
    monkeypatch.setattr("torch.cuda.device_count", lambda: 0)
    output = CliRunner().invoke(app, ["doctor", recipe, "data.train=absent.jsonl"]).output
    assert "is not in the cache" in output and "An update needs about" in output and estimate in output


def test_a_missing_extra_and_versions_that_refuse_each_other_are_named(monkeypatch):
    real = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "0.1" if name == "accelerate" else real(name))
    monkeypatch.setattr(packages, "find_spec", lambda name: None)
    said = "\n".join(map(str, packages.check_packages([load_recipe("qwen3-vl-8b")], on_gpu=True)))
    assert "distributed.zero needs deepspeed" in said and "sampler.kind needs vllm" in said
    assert f"trl {real('trl')} asks for accelerate>=" in said


@pytest.mark.parametrize(
    ("override", "ranks", "level", "message"),
    [
        ("steps=9", 2, "ok", "continues from step 2 of 9"),
        ("steps=9", 4, "error", "shards for 2 ranks, not 4"),
        ("steps=1", 2, "error", "is past steps=1"),
        ("seed=5", 2, "error", "seed was 0 and is now 5"),
    ],
)
def test_a_run_that_could_not_resume_is_found_before_the_queue(project, override, ranks, level, message):
    begun = load_recipe("tiny.yaml", ["distributed.zero=2"])
    record_start(begun, input_hashes(begun), None)
    Checkpoints(project.run).commit(2, {"ranks": 2}, {})
    again = pinned(load_recipe("tiny.yaml", ["distributed.zero=2", override]))
    *_, finding = attempt("folder", check_output(again, Layout(1, ranks, on_gpu=False)))
    assert finding.level == level and message in finding.text
