"""Each family in a real vLLM engine, against the trainer."""

import json

import pytest
from runs import tiny_recipe, write_pool
from sampler_contract import ROUNDING
from tiny_models import NEWER_FAMILIES
from vllm_processes import cpu_build, run_ranks, small_engine

from physics_r1.config import recipe_text

pytestmark = pytest.mark.vllm

RANKS = {"whole": 0, "lora": 4}
UNTRIED = ("qwen3_moe", "smolvlm")
CASES = [f"{family}-{kind}" for family in NEWER_FAMILIES if family not in UNTRIED for kind in RANKS]
if cpu_build():  # With any adapter, it takes a GPU's kernel for the experts.
    CASES = [case for case in CASES if not case.endswith("moe-lora")]


def dtype_of(case):
    """vLLM's linear attention takes no float32."""
    return "bfloat16" if case.startswith("qwen3_5") else "float32"


@pytest.fixture(scope="module")
def probed(request, family_model, tmp_path_factory):
    """The folder with the figures of each case that was selected."""
    folder = tmp_path_factory.mktemp("families")
    write_pool(folder, figures=(0, 2))
    for case in (item.callspec.params["case"] for item in request.session.items if item.module is request.module):
        family, kind = case.split("-")
        settings = f"model.lora_rank={RANKS[kind]}", f"model.dtype={dtype_of(case)}", "rollout.max_tokens=64"
        recipe = tiny_recipe(
            family_model(family), folder, *settings, "prompt.max_tokens=512", "prompt.max_pixels=16384"
        )
        recipe = recipe.with_keys("sampler", kind="vllm", gpu_memory=0.05, engine_options=small_engine())
        (folder / f"{case}.yaml").write_text(recipe_text(recipe))
    run_ranks(["-m", "family_probe", folder], folder, timeout=3000)
    return folder


@pytest.mark.parametrize("case", CASES)
def test_the_engine_gives_the_trainers_log_probs_with_each_new_version(probed, case):
    """On text and figures, for new responses and for those that go on."""
    figures = json.loads((probed / f"{case}.json").read_text())
    assert "error" not in figures, figures["error"]
    print(f"{case}: gap {max(figures['gaps']):.1e}, and {min(figures['stale_gaps']):.1e} to the next weights")
    assert max(figures["gaps"]) < ROUNDING[dtype_of(case)]
    assert min(figures["stale_gaps"]) > 3 * max(figures["gaps"])
