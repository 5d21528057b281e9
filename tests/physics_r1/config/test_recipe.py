import subprocess
import sys

import pytest

from data_gen.errors import InputError
from physics_r1.config import load_recipe, recipe_text
from physics_r1.config.loading import shipped

MINE = "extends: quickstart\nsteps: 3\noptimizer:\n  learning_rate: 1e-5\nalgorithm: dapo\n"


def load(tmp_path, text, *overrides):
    (tmp_path / "mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_recipe(tmp_path / "mine.yaml", overrides)


@pytest.mark.parametrize("name", [path.stem for path in shipped("recipes").glob("*.yaml")])
def test_every_shipped_recipe_loads_from_any_folder_and_reads_back(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = load_recipe(name, ["sampler.engine_options.enforce_eager=true"])
    assert recipe.output_dir == str(tmp_path / "runs" / name)
    assert load(tmp_path, recipe_text(recipe)) == recipe


@pytest.mark.parametrize(
    "text",
    [
        MINE.encode("utf-8-sig"),
        MINE.encode("utf-16"),
        MINE.replace("\n", "\r\n\r\n"),
        MINE.replace("steps", "Steps").replace("learning_rate", "Learning-Rate").replace("dapo", "DAPO"),
        MINE.replace("optimizer:\n  ", "optimizer.") + "sampler:\n  # kind: vllm\n",
    ],
)
def test_a_recipe_reads_the_same_however_it_was_saved(tmp_path, text):
    recipe = load(tmp_path, text)
    assert recipe == load(tmp_path, MINE)
    assert (recipe.steps, recipe.optimizer.learning_rate, recipe.algorithm.clip_high) == (3, 1e-5, 0.28)
    assert recipe.model.name == "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_overrides_are_typed_and_text_stays_as_typed():
    instruction = "Say: \\boxed{} # a=b\n'null' $HOME"
    overrides = ["steps=7", "output_dir=2e3", f"prompt.instruction={instruction}", "prompt.system=null"]
    recipe = load_recipe(
        "quickstart", [*overrides, "trackers=tensorboard,wandb", "algorithm=grpo", "algorithm.kl=4e-2"]
    )
    assert (recipe.steps, recipe.prompt.instruction, recipe.prompt.system) == (7, instruction, None)
    assert recipe.output_dir.endswith("/2e3")
    assert recipe.trackers == ["tensorboard", "wandb"]
    assert (recipe.algorithm.ratio, recipe.algorithm.kl) == ("token", 0.04)


def test_paths_are_found_beside_the_recipe(tmp_path):
    for name in ("pool.csv", "own.py"):
        (tmp_path / name).touch()
    recipe = load(tmp_path, MINE + "data.train: pool.csv\nreward: own.py:score\n")
    assert (recipe.data.train, recipe.reward) == (str(tmp_path / "pool.csv"), f"{tmp_path / 'own.py'}:score")


@pytest.mark.parametrize(
    ("text", "override", "message"),
    [
        (MINE, "stepz=3", "stepz=3: unknown key 'stepz'. Did you mean 'steps'"),
        (MINE, "lr=3", "Did you mean 'optimizer.learning_rate'"),
        (
            MINE + "checkpoint:\n  evry: 2\n",
            "seed=1",
            "mine.yaml: unknown key 'checkpoint.evry'. .* 'checkpoint.every'",
        ),
        (MINE, "model=gpt2", "'model' is a section. .*model.name"),
        (MINE, "steps", "Write key=value"),
        (MINE, "steps=0", "steps=0: 'steps' cannot be '0'"),
        (MINE, "steps=true", "'steps' cannot be"),
        (MINE, "optimizer.learning_rate=nan", "finite"),
        (MINE, "optimizer.updates=7", "must be a multiple of optimizer.updates"),
        (MINE, "algorithm=ppo", "Choose one of: cispo, dapo, dr-grpo, grpo, gspo-dapo, gspo"),
        (MINE, "sampler.engine_options.hf_token=abc", "environment"),
        (MINE + "steps: 4\n", "seed=1", "line 6: 'steps' is given twice"),
        (MINE + "model: [\n", "seed=1", "line 7"),
        ("extends: mine.yaml\n", "seed=1", "extends itself"),
        ("steps: 3\n", "seed=1", "'model.name' is missing"),
    ],
)
def test_a_mistake_is_named_with_its_place(tmp_path, text, override, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text, override)


def test_the_command_line_gives_one_message_and_loads_no_ml_library_for_it(tmp_path):
    (tmp_path / "rewards.py").write_text("raise SystemExit('shadowed')")
    command = [sys.executable, "-P", "-X", "importtime", "-m", "physics_r1", "train", "quickstrat"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 2
    assert "Did you mean 'quickstart'?" in result.stderr
    assert not any(word in result.stderr for word in ("Traceback", "torch", "transformers"))


def test_the_reference_in_the_docs_is_that_of_the_schema():
    root = shipped("recipes").parent
    subprocess.run([sys.executable, root / "scripts" / "write_recipe_reference.py", "--check"], check=True)
