"""Two real ranks over gloo, against one process."""

import json
import subprocess
import sys

import pytest
import ranks_gradient
import torch
from runs import Parts, relative_error, tiny_overrides, write_pool
from tuning import SHORT_ROWS

from physics_r1.config import load_recipe

pytestmark = pytest.mark.slow
pytest.importorskip("deepspeed", reason="needs the deepspeed extra")

VARIANTS = {
    "frozen-vision": ["optimizer.micro_batch_tokens=260"],
    "many-micro-batches": ["optimizer.micro_batch_tokens=1", "algorithm=dapo", "model.gradient_checkpointing=true"],
    "trained-vision": ["optimizer.micro_batch_tokens=260", "model.freeze_vision=false"],
    "lora": ["optimizer.micro_batch_tokens=260", "model.lora_rank=4", "model.gradient_checkpointing=true"],
}
CASES = {
    f"zero{zero}-{name}": [*options, f"distributed.zero={zero}"]
    for zero in (0, 2, 3)
    for name, options in VARIANTS.items()
}
for zero in (2, 3):
    many = CASES[f"zero{zero}-many-micro-batches"]
    CASES[f"zero{zero}-offload"] = [*many, "distributed.offload_optimizer=true"]
    CASES[f"zero{zero}-bfloat16"] = [*many, "model.dtype=bfloat16"]
    CASES[f"zero{zero}-bfloat16-offload"] = [*many, "model.dtype=bfloat16", "distributed.offload_optimizer=true"]
MASKED = ["algorithm.correction=token_mask", "algorithm.correction_floor=0.5", "optimizer.micro_batch_tokens=260"]
CASES["zero0-dr-grpo"] = ["algorithm=dr-grpo", *MASKED, "distributed.zero=0"]
CASES["zero2-cispo"] = ["algorithm=cispo", *MASKED, "distributed.zero=2"]
TUNED = [*SHORT_ROWS, "optimizer.tuned=true", "optimizer.micro_batch_tokens=260"]
for zero, name in [(0, "lora"), (2, "frozen-vision"), (2, "lora"), (3, "trained-vision"), (3, "lora")]:
    CASES[f"zero{zero}-tuned-{name}"] = [*TUNED, *CASES[f"zero{zero}-{name}"]]  # Only LoRA's recompute their layers.
CASES["zero3-tuned-bfloat16-lora"] = [*CASES["zero3-tuned-lora"], "model.dtype=bfloat16"]
WRONG = {f"zero{zero}-wrong-divisor": CASES[f"zero{zero}-frozen-vision"] for zero in (2, 3)}


@pytest.fixture(scope="module")
def outcomes(vision_model, tmp_path_factory):
    """For each case, what two ranks gave and what one process gives in float32."""
    folder = tmp_path_factory.mktemp("ranks")
    write_pool(folder, figures=(2, 0, 0))
    jobs = {
        name: {
            "overrides": tiny_overrides(vision_model, folder, "optimizer.updates=1", *options),
            "wrong_divisor": name in WRONG,
        }
        for name, options in (CASES | WRONG).items()
    }
    (folder / "jobs.json").write_text(json.dumps(jobs))
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
    ]
    subprocess.run([*launch, ranks_gradient.__file__, folder / "jobs.json", folder / "two.pt"], check=True, timeout=900)
    two = torch.load(folder / "two.pt")
    alone = [
        "distributed.zero=0",
        "distributed.offload_optimizer=false",
        "model.dtype=float32",
        "optimizer.tuned=false",
    ]
    return {
        name: (two[name], ranks_gradient.update_gradient(Parts(load_recipe("quickstart", job["overrides"] + alone))))
        for name, job in jobs.items()
    }


@pytest.mark.parametrize("case", CASES)
def test_two_ranks_give_the_gradient_of_one_process(outcomes, case):
    two, one = outcomes[case]
    error = relative_error(two["gradient"], one["gradient"])
    print(f"{case}: {error:.1e}, rollouts {two['rollouts']}, figures {two['figures']}")
    tolerance = 5e-2 if "bfloat16" in case else 1e-4
    assert error < tolerance
    assert two["norm"] == pytest.approx(one["norm"], rel=tolerance)
    assert (two["tuned"], two["compilations"]) == ("tuned" in case, 0)
    assert two["rollouts"][0] != two["rollouts"][1]
    if "optimizer.micro_batch_tokens=260" in CASES[case]:
        assert sorted(two["figures"]) == [0, 2]


@pytest.mark.parametrize("case", CASES)
def test_a_parked_trainer_holds_nothing_gives_its_weights_and_comes_back_as_it_was(outcomes, case):
    assert outcomes[case][0]["parked"] == {"bytes_left": 0, "same_weights": True, "same_state": True}


@pytest.mark.parametrize("case", WRONG)
def test_a_wrong_divisor_is_caught(outcomes, case):
    two, one = outcomes[case]
    assert relative_error(two["gradient"], one["gradient"]) > 1e-2


@pytest.mark.parametrize("case", CASES)
def test_a_nan_on_one_rank_reaches_no_weights_and_spoils_no_later_update(outcomes, case):
    two, _ = outcomes[case]
    assert two["poisoned"] == {"norm": None, "changed": False, "finite": True}
    assert two["sound"]["changed"]
    assert two["sound"]["finite"]
