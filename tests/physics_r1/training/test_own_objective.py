"""An advantage and a loss of the user's own."""

import json
from pathlib import Path

import numpy as np
import pytest
from doc_pages import ROOT, commands, files
from runs import read_lines, tiny_recipe, train
from safetensors.torch import load_file

from data_gen.errors import InputError
from physics_r1.config import load_recipe
from physics_r1.launch.slurm.frozen_reward import freeze_function
from physics_r1.runs.lineage import training_digest
from physics_r1.runtime.errors import RunError
from physics_r1.training.objective.check import check_objective

MINE = """\
from constants import EPSILON

def standardised(rewards):
    return (rewards - rewards.mean()) / (rewards.std(ddof=1) + EPSILON)

def ppo(ratio, advantages, width):
    return -(ratio * advantages).minimum(ratio.clamp(1 - width, 1 + width) * advantages)
"""


def test_functions_that_restate_grpo_train_as_it_does_and_are_held_to_their_content(text_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MINE)
    Path("constants.py").write_text("EPSILON = 1e-4\n")
    own = ["algorithm=grpo", "algorithm.advantage=mine.py:standardised", "algorithm.loss=mine.py:ppo"]
    recipe = tiny_recipe(text_model, tmp_path, *own, "algorithm.parameters.width=0.2")
    assert recipe.algorithm.loss == f"{tmp_path}/mine.py:ppo"
    train(recipe)
    train(tiny_recipe(text_model, tmp_path, "algorithm=grpo", "output_dir=shipped"))
    ours, theirs = (load_file(f"{run}/checkpoints/step-000002/model/model.safetensors") for run in ("shipped", "run"))
    assert all(np.array_equal(ours[name], theirs[name]) for name in ours)
    assert read_lines("run/metrics.jsonl")[0]["grad_norm"] > 0
    assert {"algorithm.advantage", "algorithm.loss"} <= json.loads(Path("run/run.json").read_text())["hashes"].keys()
    assert training_digest(Path("run"), "step 2") != training_digest(Path("shipped"), "step 2")

    frozen = {key: freeze_function(getattr(recipe.algorithm, key), tmp_path / "job") for key in ("advantage", "loss")}
    digest, longer = training_digest(Path("run"), "step 2"), recipe.model_copy(update={"steps": 3})
    Path("constants.py").write_text("EPSILON = 1\n")
    with pytest.raises(InputError, match=r"the content of algorithm\.advantage"):
        train(longer)
    Path("mine.py").unlink()
    Path("constants.py").unlink()
    assert train(longer.with_keys("algorithm", **frozen))["steps"] == 3
    assert training_digest(Path("run"), "step 2") == digest


def test_the_docs_example_passes_the_check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / "objectives.md"
    Path("mine.py").write_text(files(page)["mine.py"])
    [(_, _, name, *overrides)] = commands(page)
    algorithm = load_recipe(name, overrides).algorithm
    assert algorithm.own_functions.keys() == {"advantage", "loss"}
    check_objective(algorithm, 4)


@pytest.mark.parametrize(
    ("key", "code", "said"),
    [
        ("loss", "def g(): ...", "has no function 'f'"),
        ("loss", "def f(:", "SyntaxError"),
        ("loss", "async def f(ratio): ...", "is async"),
        ("loss", "def f(ratios): ...", "asks for 'ratios'. It can ask for ratio, advantages"),
        ("loss", "def f(ratio): return 1 / 0", "ZeroDivisionError"),
        ("loss", "def f(ratio): return ratio.mean()", r"returned shape \[\] for 10 tokens"),
        ("loss", "def f(ratio): ratio", "returned a NoneType"),
        ("loss", "def f(ratio): return ratio.detach()", "without a gradient"),
        ("loss", "def f(entropy): return entropy.requires_grad_()", "without a gradient"),
        ("loss", "def f(log_probs): return log_probs.log()", "not finite"),
        ("loss", "def f(ratio): return ratio / len(ratio)", "would depend on optimizer.micro_batch_tokens"),
        ("advantage", "def f(rewards): return rewards[1:]", "one finite number for each"),
        ("advantage", "def f(rewards): return 'high'", "returned 'high'"),
        ("advantage", "def f(rewards): return rewards / rewards.std()", r"for the rewards \[0.0, 0.0"),
    ],
)
@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_bad_function_is_refused_by_its_key(tmp_path, key, code, said):
    (tmp_path / "bad.py").write_text(code)
    algorithm = load_recipe("quickstart", [f"algorithm.{key}={tmp_path / 'bad.py'}:f"]).algorithm
    with pytest.raises(InputError, match=f"(?s)algorithm.{key}=.*{said}"):
        check_objective(algorithm, 4)


def test_a_bad_name_or_parameter_is_refused_before_anything_is_written(text_model, tmp_path):
    with pytest.raises(InputError, match=r"algorithm\.loss.*clipped, cispo"):
        load_recipe("quickstart", ["algorithm.loss=cipso"])
    with pytest.raises(InputError, match=r"Neither .* takes algorithm\.parameters\.width"):
        train(tiny_recipe(text_model, tmp_path, "algorithm.parameters.width=1"))
    with pytest.raises(InputError, match=r"algorithm\.loss=absent\.py:f .* does not exist"):
        train(tiny_recipe(text_model, tmp_path, "algorithm.loss=absent.py:f"))
    assert not (tmp_path / "run").exists()


def test_an_advantage_that_fails_on_real_rollouts_stops_the_run_with_its_traceback(text_model, tmp_path):
    (tmp_path / "late.py").write_text("def f(rewards, lengths):\n    assert min(lengths) >= 10\n    return rewards\n")
    with pytest.raises(RunError, match=r"(?s)algorithm\.advantage=.*late\.py.*line 2"):
        train(tiny_recipe(text_model, tmp_path, f"algorithm.advantage={tmp_path / 'late.py'}:f"))
