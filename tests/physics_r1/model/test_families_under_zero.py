"""Each family on two real ranks under ZeRO, against one process."""

import peft
import pytest
import ranks_families
import torch
from plain_model import own_log_probs
from ranks_gradient import update_gradient
from runs import Parts, relative_error, tiny_recipe, write_pool
from tiny_models import NEWER_FAMILIES, SMALL_FIGURES, WITHOUT_FIGURES
from vllm_processes import run_ranks

from physics_r1.config import load_recipe, recipe_text, schema
from physics_r1.model.loading import load_model

pytestmark = pytest.mark.slow
pytest.importorskip("deepspeed", reason="needs the deepspeed extra")

CASES = [f"{family}-{set_up}" for family in NEWER_FAMILIES for set_up in ("3-whole", "2-lora")]
CASES += ["qwen3_5_moe-2-whole", "qwen3_5_moe-3-lora"]  # It has both a recurrence and experts.
SETTINGS = "prompt.instruction=Box it.", SMALL_FIGURES, "optimizer.updates=1", "model.gradient_checkpointing=true"


@pytest.fixture(scope="module")
def folder(request, family_model, tmp_path_factory):
    """Holds the figures of each case that was selected."""
    folder = tmp_path_factory.mktemp("zero")
    for case in (item.callspec.params["case"] for item in request.session.items if item.module is request.module):
        family, stage, kind = case.split("-")
        write_pool(inputs := tmp_path_factory.mktemp(case), figures=(0,) if family in WITHOUT_FIGURES else (2, 0, 0))
        own = f"distributed.zero={stage}", f"model.lora_rank={4 * (kind == 'lora')}"
        (folder / f"{case}.yaml").write_text(recipe_text(tiny_recipe(family_model(family), inputs, *SETTINGS, *own)))
    run_ranks([ranks_families.__file__, folder], folder, ranks=2, timeout=3000)
    return folder


@pytest.mark.parametrize("case", CASES)
def test_it_trains_samples_resumes_and_saves_a_model_that_loads(folder, case):
    two, parts = torch.load(folder / f"{case}.pt"), Parts(load_recipe(folder / f"{case}.yaml", ["distributed.zero=0"]))
    assert relative_error(two["gradient"], update_gradient(parts)["gradient"]) < 1e-4
    assert two["gap"] < 2e-5 and two["routing_gap"] == (0 if "moe" in case else None)
    assert torch.allclose(two["resumed"], two["unbroken"], rtol=0, atol=1e-6)
    assert (two["unbroken"] - two["at_checkpoint"]).abs().max() > 1e-3

    saved = str(folder / case / "model")
    if parts.policy.has_adapter:
        model = peft.PeftModel.from_pretrained(load_model(parts.recipe.model, torch.float32), saved).merge_and_unload()
    else:
        model = load_model(schema.Model(name=saved), torch.float32)
    rollout = parts.pool.prompt("p0"), ranks_families.RESPONSE, parts.recipe.rollout.temperature
    assert torch.allclose(own_log_probs(model, parts.builder, *rollout), two["at_checkpoint"], atol=2e-5)
