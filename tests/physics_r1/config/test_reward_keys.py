"""A reward's weights and parameters as keys of a recipe."""

import json
from itertools import permutations
from pathlib import Path

import pytest

from data_gen.errors import InputError
from physics_r1.config import load_recipe, recipe_text
from physics_r1.config.begun import moved, with_own_defaults
from physics_r1.launch.checks.preflight import check_settings
from physics_r1.launch.layout import Layout
from physics_r1.launch.slurm.frozen_reward import freeze_reward
from physics_r1.runs.provenance import input_hashes, reward_hashes
from rewards import load_reward
from rewards.config import read_config

FUNCTION = "def brief(response, record, limit=20, word='a'): return len(response) < limit"
OWN = ["reward=dense", "reward.terms.brief.function=my terms.py:brief", "reward.terms.brief.limit=5"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "unused")  # so that sys.path is put back
    Path("my terms.py").write_text(FUNCTION)
    return tmp_path


def recipe(*overrides, text=""):
    Path("mine.yaml").write_text(f"extends: quickstart\n{text}")
    return load_recipe("mine.yaml", overrides)


def test_overrides_count_in_any_order_and_spelling():
    keys = "reward=dense", "reward.terms.format=0.3", "reward.tolerance=2e-2"
    others = [
        recipe("Reward.Terms.format.Weight=.30", text="reward: {tolerance: 0.02, extends: dense}"),
        recipe(text="reward.terms: {format: {weight: 0.3}}\nreward.tolerance: 0.02\nreward: dense"),
    ]
    names = {each.reward for each in (*(recipe(*order) for order in permutations(keys)), *others)}
    assert names == {"dense terms.format=0.3 tolerance=0.02"}
    assert load_reward(names.pop()).score(r"\boxed{3 m}", {"answer": "2 m"}).reward == pytest.approx(0.3 + 0.15)


def test_naming_a_reward_drops_the_keys_of_the_one_in_the_file():
    assert recipe("reward=binary", text="reward: {extends: dense, terms: {format: 0.3}}").reward == "binary"


@pytest.mark.parametrize("word", ["it's # 1: x=y", " terms.a=1", "", "0.5 m", r"\boxed{}", "a\nb", [1, "b c"], 1e-7])
def test_a_parameter_reads_back_from_the_stored_recipe(word):
    first = recipe(*OWN, f"reward.terms.brief.params.word={json.dumps(word)}")
    Path("stored.yaml").write_text(recipe_text(first))
    assert load_recipe("stored.yaml") == first
    assert read_config(first.reward).terms["brief"].params == {"limit": 5, "word": word}


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("reward.terms.formt=0.3", r"terms.formt.*Did you mean 'format'"),
        ("reward.terms.format=lots", "reward.terms.format: .* cannot be 'lots'"),
        ("reward.terms.format=nan", "reward.terms.format: .*finite"),
        ("reward.terms.format=", "reward.terms.format: .* cannot be ''"),
        ("reward.terms.format.wieght=1", "terms.format.wieght'. Did you mean 'weight'"),
        ("reward.terms.formt=null", "reward.terms.formt: .*Did you mean 'format'"),
        ("reward.terms=3", "unknown key 'reward.terms'"),
        ("reward.format=0.3", "unknown key 'reward.format'.*reward.terms.NAME"),
        ("rewards.terms.format=0.3", "Did you mean 'reward.terms.format'"),
        ("reward.clip=1,0", "lowest, highest"),
        ("reward.terms.judge=1", "terms.judge.model is missing"),
        ("reward.terms.judge.model=gpt2", "reward.terms.judge.model cannot be 'gpt2'"),
    ],
)
def test_a_bad_override_is_refused_with_its_key(override, message):
    with pytest.raises(InputError, match=message):
        recipe("reward=dense", override)


@pytest.mark.parametrize(
    "override",
    [
        "reward.terms.brief.api_key=sk-0123",
        "reward.terms.judge.api_key=sk-0123",
        "reward.terms.judge.model=openai:m@http://me:sk-0123@localhost/v1",
    ],
)
def test_a_key_is_refused_without_being_repeated(override):
    with pytest.raises(InputError, match=r"environment|OPENAI_API_KEY") as error:
        recipe(*OWN, override)
    assert "sk-0123" not in str(error.value)


def test_a_dry_run_finds_a_parameter_that_the_function_lacks():
    runs = [recipe(*OWN), recipe(*OWN, "reward.terms.brief.limt=5")]
    [error] = [each for each in check_settings(runs, Layout(1, 1, False, None), True) if each.topic == "reward"]
    assert error.level == "error" and "unknown key 'terms.brief.limt'. Did you mean 'limit'?" in error.text


def test_a_run_knows_its_reward_by_content_and_overrides_and_not_by_place(folder):
    own = recipe(*OWN)
    inputs = input_hashes(own)
    assert inputs.resolved_reward["terms"]["format"] == {"weight": 0.1}
    assert inputs.resolved_reward["terms"]["brief"]["params"] == {"limit": 5}
    frozen = freeze_reward(own.reward, folder / "job")
    assert load_reward(frozen).files[0].is_relative_to(folder / "job")
    assert reward_hashes(frozen)[0] == inputs.hashes["reward"]
    changes = "reward.terms.brief.limit=6", "reward=binary", "reward.terms.format=0"
    hashes = {reward_hashes(recipe(*OWN, change).reward)[0] for change in changes}
    assert len(hashes | {inputs.hashes["reward"]}) == 4
    assert [reward_hashes(name)[0] for name in ("dense", "dense clip=0,1")] == ["dense", "dense clip=0,1"]


def test_a_function_named_in_an_override_moves_with_its_study(folder):
    stored = {"output_dir": "/gone/run", "reward": "dense terms.brief.function='/gone/my terms.py:brief'"}
    assert load_reward(moved(stored, folder / "run")["reward"]).files == [folder / "my terms.py"]


def test_the_filter_looks_at_a_functions_rewards_unless_the_user_or_the_run_has_chosen(folder):
    def rule(*overrides):
        return recipe(*overrides).algorithm.filter

    assert [rule("reward=dense"), rule(*OWN), rule(*OWN, "algorithm=dapo")] == ["correctness", "reward", "reward"]
    assert [rule(*OWN, "algorithm.filter=correctness"), rule(*OWN, "algorithm=grpo")] == ["correctness", "none"]
    (folder / "old" / "checkpoints").mkdir(parents=True)
    Path("old/run.json").write_text(json.dumps({"recipe": {"algorithm": {"filter": "correctness"}}}))
    assert rule(*OWN, "output_dir=old") == "correctness"
    in_a_sweep = recipe(*OWN).model_copy(update={"output_dir": "old"})
    assert with_own_defaults(in_a_sweep).algorithm.filter == "correctness"


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        ("mlflow.project", "The keys are: output_dir, seed"),
        ("mlflow.name", "The keys are: output_dir, seed"),
        ("wandb.project", "For W&B, set trackers=wandb, and wandb_project in the cluster file"),
        ("epochs", "The keys are: output_dir, seed"),
        ("distributed.nodes", "The keys of distributed are: processes, zero"),
        ("sede", "Did you mean 'seed'"),
        ("modle.name", "Did you mean 'model.name'"),
        ("rollout.group", "Did you mean 'rollout.group_size'"),
        ("rollout_prompts", "Did you mean 'rollout.prompts'"),
        ("actor.lr", "Did you mean 'optimizer.learning_rate'"),
    ],
)
def test_a_suggestion_is_near_or_absent(key, hint):
    with pytest.raises(InputError, match=f"unknown key '{key}'. {hint}"):
        recipe(f"{key}=1")
