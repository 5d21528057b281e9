import json
import subprocess
import sys
from collections import Counter
from importlib.util import find_spec
from unittest.mock import patch

import pytest
from probe_runs import assert_some_went_on_under_new_weights, train, train_and_watch, weight_change, write_recipe
from runs import read_lines
from sampler_contract import CONTRACT, ROUNDING
from sampler_probe import probe_recipe
from tiny_models import save_text_model
from vllm_processes import environment, probe, small_engine

from data_gen.errors import InputError
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.protocol import FORCED
from physics_r1.sampling.vllm.colocated import ColocatedSampler, _import_vllm

SET_UPS = {
    "whole weights in bfloat16": {"dtype": "bfloat16"},
    "adapter on two engines": {"lora_rank": 4, "ranks": 2},
    "tensor parallel": {"tensor_parallel": 2, "ranks": 2},
}


def test_tensor_parallelism_must_divide_the_ranks(tmp_path):
    recipe = probe_recipe(tmp_path, tmp_path, tensor_parallel=2)
    with pytest.raises(InputError, match=r"tensor_parallel \(2\) must divide the number of ranks \(1\)"):
        ColocatedSampler(recipe, None, Ranks(recipe), seed=0)


def test_a_vllm_that_cannot_be_imported_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    monkeypatch.setattr("os.environ", {})
    recipe = probe_recipe(tmp_path, tmp_path)
    with pytest.raises(InputError, match=r"vLLM cannot be imported.*sampler\.kind=transformers"):
        ColocatedSampler(recipe, None, Ranks(recipe), seed=0)


def test_vllm_watches_the_cuda_stream_before_the_engines_first_turn(tmp_path, monkeypatch):
    """In vLLM 0.35, `import vllm` leaves out the module that does so. The CPU lane's older one takes it in."""
    (tmp_path / "vllm" / "utils").mkdir(parents=True)
    (tmp_path / "vllm" / "__init__.py").touch()
    (tmp_path / "vllm" / "utils" / "torch_utils.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("os.environ", {})
    with patch.dict(sys.modules):
        for name in [name for name in sys.modules if name.partition(".")[0] == "vllm"]:
            del sys.modules[name]
        _import_vllm()
        assert "vllm.utils.torch_utils" in sys.modules


@pytest.fixture(scope="module", params=SET_UPS)
def measured(request, probe_model, tmp_path_factory):
    """The recipe, and each rank's figures."""
    settings, folder = dict(SET_UPS[request.param]), tmp_path_factory.mktemp("probe")
    ranks = settings.pop("ranks", 1)
    recipe = probe_recipe(probe_model, folder, kind="vllm", gpu_memory=0.2, engine_options=small_engine(), **settings)
    everyone = probe(recipe, folder, ranks)
    print(f"\nEngine, {request.param}: {json.dumps(everyone[0])}")
    return recipe, everyone


@pytest.mark.vllm
@pytest.mark.parametrize("clause", CONTRACT)
def test_the_engine(measured, clause):
    recipe, everyone = measured
    for figures in everyone:
        clause(figures, recipe.model.dtype)


@pytest.mark.vllm
def test_ranks_of_one_engine_sample_alike_and_engines_differ(measured):
    recipe, everyone = measured
    assert len({figures["digest"] for figures in everyone}) == len(everyone) // recipe.sampler.tensor_parallel


@pytest.mark.vllm
@pytest.mark.parametrize(
    "overrides",
    [
        "model.freeze_vision=false",
        "distributed.processes=2 distributed.zero=2",
        "distributed.processes=2 distributed.zero=3 sampler.tensor_parallel=2",
    ],
)
def test_a_run_trains_on_the_engines_rollouts(probe_model, tmp_path, overrides):
    if "zero" in overrides and not find_spec("deepspeed"):
        pytest.skip("DeepSpeed is not installed")
    steps = train(write_recipe(probe_model, tmp_path), "sampler.kind=vllm", *overrides.split())
    print(f"\nRun, {overrides}: gaps {[step['logprob_gap'] for step in steps]}")
    assert "Sampler: vLLM, in the training process" in (tmp_path / "ranks.log").read_text()
    assert [step["step"] for step in steps] == [1, 2, 3]
    assert all(step["logprob_gap"] < ROUNDING["float32"] for step in steps)
    assert weight_change(probe_model, tmp_path / "run") > 3e-3
    assert not (tmp_path / "run" / "published").exists()


@pytest.mark.vllm
def test_a_run_with_partial_rollouts_probing_and_a_thinking_budget(probe_model, tmp_path):
    recipe = write_recipe(probe_model, tmp_path)
    (tmp_path / "length.py").write_text(
        "def reward(response, record):\n    return len(response) / 100 * ('images' in record)\n"
    )
    rollout = "staleness=1", "probe=2", "thinking_budget=4", "max_tokens=48", "temperature=1.5", "revisit=1"
    steps, versions = train_and_watch(
        recipe, "sampler.kind=vllm", "model.lora_rank=4", "steps=4", *(f"rollout.{each}" for each in rollout)
    )
    assert "Traceback" not in (tmp_path / "ranks.log").read_text()
    print(f"\nPartial rollouts: {[(step['carried_tokens'], step['logprob_gap']) for step in steps]}")
    assert all(step["carried_tokens"] for step in steps[:-1]) and all(step["stale_groups"] for step in steps[1:])
    assert all(step["logprob_gap"] < ROUNDING["float32"] for step in steps)
    assert weight_change(probe_model, tmp_path / "run") > 3e-3
    assert_some_went_on_under_new_weights(versions)
    assert {row.index(FORCED) for rows in versions for row in rows if FORCED in row} == {4}
    lines = read_lines(tmp_path / "run" / "rollouts" / "step-000001.jsonl")
    sizes = Counter((line["group"], line["trained"]) for line in lines)
    assert {(trained, size) for (_, trained), size in sizes.items()} == {(True, 4), (False, 2)}


@pytest.mark.vllm
def test_a_text_model_with_tied_embeddings_wakes_whole(tmp_path):
    model = save_text_model(tmp_path / "model", tie_word_embeddings=True)
    steps = train(write_recipe(model, tmp_path), "sampler.kind=vllm", "data.unusable=drop")
    assert [step["logprob_gap"] < ROUNDING["float32"] for step in steps] == [True] * 3


@pytest.mark.vllm
@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sampler.engine_options.enforce_eger=true", "has no option 'enforce_eger'"),
        ("prompt.max_tokens=9000", "prompt.max_tokens + rollout.max_tokens"),
    ],
)
def test_an_engine_that_cannot_start_says_why(probe_model, tmp_path, override, message):
    command = [sys.executable, "-m", "physics_r1", "train", write_recipe(probe_model, tmp_path), "sampler.kind=vllm"]
    ended = subprocess.run([*command, override], env=environment(tmp_path), capture_output=True, text=True, timeout=600)
    assert ended.returncode != 0
    assert message in ended.stderr
    assert "Traceback" not in ended.stderr
