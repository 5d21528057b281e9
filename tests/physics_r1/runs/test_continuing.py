"""A run goes on only with what it began with, wherever that lies. A refusal names a command that works."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml
from evals import checker, desk  # noqa: F401
from pools import one_grader  # noqa: F401
from runs import CHOICES, read_lines, train, write_pool
from safetensors.numpy import load_file, save_file
from transformers import AutoTokenizer

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.config import load_recipe
from physics_r1.launch.checks.sources import as_its_run
from physics_r1.launch.slurm.frozen_reward import freeze_reward
from physics_r1.launch.slurm.sweep import expand
from physics_r1.runs.continuing import as_begun, check_folder
from physics_r1.runs.folder import base_model, find_data, record_start
from physics_r1.runs.held_out import refuse_leaks, split, split_for
from physics_r1.runs.provenance import input_hashes
from physics_r1.sampling.protocol import Completion, Output
from physics_r1.sampling.transformers.sampler import TransformersSampler

RECIPE = """
output_dir: run
steps: 1
model.name: model
data.train: pool.jsonl
algorithm: gspo-dapo
algorithm.filter: none
rollout: {prompts: 2, group_size: 2, max_tokens: 4}
optimizer.updates: 1
grading.workers: 1
"""
REWARD = {
    "mine.py": "def f(response, record):\n    from parts import weights\n    return weights.VALUE",
    "parts/weights.py": "from base_of_mine import VALUE",
    "base_of_mine.py": "VALUE = 1",
}


@pytest.fixture
def study(tmp_path, text_model, monkeypatch):
    folder = tmp_path / "study"
    shutil.copytree(text_model, folder / "model")
    write_pool(folder)
    for name, text in (REWARD | {"study.yaml": RECIPE}).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    monkeypatch.chdir(folder)
    return folder


def begin(*overrides):
    """A run's folder as far as a resume reads it, without the training."""
    recipe = load_recipe("study.yaml", overrides)
    record_start(recipe, input_hashes(recipe), None)
    Path(recipe.output_dir, "metrics.jsonl").touch()


def as_first_released(folder="run", **changes):
    """Leaves in run.json only what the first release wrote, with its defaults."""
    run = json.loads((path := Path(folder, "run.json")).read_text())
    run = {key: run[key] for key in ("format", "id", "starts", "recipe", "hashes", "model_commit")}
    first = json.loads((Path(__file__).parents[2] / "stored/0.1/run/run.json").read_text())["recipe"]
    for section in "validation", "sampler", "distributed":
        run["recipe"][section] = first[section] | changes.get(section, {})
    run["recipe"]["algorithm"]["overlong_penalty"], run["recipe"]["model"]["gradient_checkpointing"] = 1.0, True
    del run["recipe"]["optimizer"]["tuned"]
    path.write_text(json.dumps(run))
    path.with_name("recipe.yaml").write_text(yaml.safe_dump(run["recipe"]))
    shutil.rmtree(Path(folder, "inputs"))


def resumed(*arguments):
    recipe, notes = as_begun(load_recipe(arguments[0], arguments[1:]))
    return recipe, "\n".join(notes + check_folder(recipe))


def refusal(*overrides):
    with pytest.raises(InputError, match="holds another run") as error:
        resumed("study.yaml", *overrides)
    return str(error.value)


def advice(message):
    return shlex.split(re.search(r"`physics-r1 train ([^`]*)`", message)[1])


def test_a_replaced_model_is_refused_and_the_same_one_elsewhere_is_not(study):
    begin()
    shutil.copytree("model", "spare")
    weights = load_file("model/model.safetensors")
    next(iter(weights.values())).flat[7] += 1e-3
    save_file(weights, "model/model.safetensors", {"format": "pt"})
    message = refusal()
    assert "the content of model.name" in message and "put back" in message and "`" not in message
    with pytest.raises(InputError, match="has been replaced"):
        base_model(study / "run")
    assert resumed("study.yaml", "model.name=spare")[1] == ""
    shutil.rmtree("model")
    assert "is gone" in refusal(f"model.name={study / 'model'}")


def test_a_change_in_a_module_that_the_reward_imports_is_refused(study):
    begin("reward=mine.py:f")
    assert resumed("study.yaml", "reward=mine.py:f")[1] == ""
    Path("base_of_mine.py").write_text("VALUE = 20")
    message = refusal("reward=mine.py:f")
    assert "uses base_of_mine, whose content has changed" in message and "`" not in message


@pytest.mark.parametrize("place", ["Path('value.json')", "Path(__file__).with_name('value.json')"])
def test_a_change_in_a_data_file_that_the_reward_reads_is_refused_and_one_in_its_log_is_not(study, place):
    Path("base_of_mine.py").write_text(f"from pathlib import Path\nVALUE = int({place}.read_text())")
    Path("parts/weights.py").write_text("from base_of_mine import VALUE\nLOG = open('log.txt', 'a')")
    for name in "value.json", "log.txt":
        Path(name).write_text("1")
    begin("reward=mine.py:f")
    Path("log.txt").write_text("2")
    assert resumed("study.yaml", "reward=mine.py:f")[1] == ""
    Path("value.json").write_text("2")
    assert "uses value.json, whose content has changed" in refusal("reward=mine.py:f")


def test_a_reward_may_read_its_runs_own_metrics(study):
    Path("base_of_mine.py").write_text("import os\nVALUE = os.path.exists('run/metrics.jsonl')")
    begin("reward=mine.py:f")
    Path("run/metrics.jsonl").write_text('{"step": 1}\n')
    assert resumed("study.yaml", "reward=mine.py:f")[1] == ""


@pytest.mark.parametrize("old", [False, True])
def test_a_submitted_run_goes_on_with_its_frozen_reward(study, old):
    begin(f"reward={freeze_reward(f'{study}/mine.py:f', study / 'run/job')}")
    if old:
        as_first_released()
    Path("base_of_mine.py").write_text("VALUE = 20")
    assert "/run/job/" in resumed(*advice(refusal("reward=mine.py:f")))[0].reward


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_study_that_was_moved_or_copied_goes_on_where_it_lies(study, monkeypatch, carry, old):
    begin()
    if old:
        as_first_released()
    place = study.parent / "deeper" / "new name"
    place.parent.mkdir()
    carry(study, place)
    monkeypatch.chdir(place)
    for arguments in ["study.yaml"], ["run/recipe.yaml"], advice(refusal("seed=5")):
        recipe, _ = resumed(*arguments)
        paths = recipe.output_dir, recipe.model.name, recipe.data.train
        assert paths == tuple(str(place / name) for name in ("run", "model", "pool.jsonl"))
    assert base_model(Path("run")).name == str(place / "model")


def test_after_its_data_was_edited_a_run_continues_by_the_advised_command(study, vision_model):
    write_pool(study, figures=(1, 0))
    settings = f"model.name={vision_model}", "prompt.min_pixels=1024"
    train(load_recipe("study.yaml", settings))
    figure = Path("figure-0-0.png").read_bytes()
    shutil.copy("figure-2-0.png", "figure-0-0.png")
    recipe, *overrides = advice(refusal(*settings))
    assert train(load_recipe(recipe, [*overrides, "steps=2"]))["steps"] == 2
    assert Path(read_problems(find_data(Path("run"), "data.train"))[0].images[0]).read_bytes() == figure
    assert advice(refusal(*settings)) == [recipe, *overrides]


@pytest.mark.parametrize("old", [False, True])
def test_building_a_pool_again_does_not_strand_its_runs(desk, one_grader, study, old):  # noqa: F811
    Path("pool.yaml").write_text("output_dir: pool\nsources.book.path: pool.jsonl")
    desk.command("pool", "pool.yaml", "split.validation=2")
    settings = "data.train=pool/train.jsonl", "data.validation=pool/validation.jsonl"
    begin(*settings)
    if old:
        as_first_released()
    before = [read_problems(f"pool/{part}.jsonl") for part in ("train", "validation")]
    write_pool(study, count=14)
    desk.command("pool", "pool.yaml")
    for arguments in ["study.yaml", *settings], ["run/recipe.yaml"], ["study.yaml", *settings]:
        recipe, said = resumed(*arguments)
        assert "train.jsonl has been built again" in said and "validation.jsonl is gone" in said
        assert [read_problems(file) for file in (recipe.data.train, recipe.data.validation)] == before
        record_start(recipe, input_hashes(recipe), None)
    desk.command("pool", "pool.yaml", "output_dir=another")
    assert "data.train was" in refusal("data.train=another/train.jsonl", settings[1])


def test_a_run_keeps_the_defaults_that_it_began_under_but_a_choice_is_refused(study):
    begin()
    as_first_released(validation={"temperature": 0.0}, sampler={"gpu_memory": 0.62})
    for _ in range(2):
        recipe, said = resumed("study.yaml", "validation.every=0")
        assert (recipe.algorithm.overlong_penalty, recipe.sampler.gpu_memory, recipe.sampler.max_gap) == (1, 0.62, 0.25)
        assert (recipe.validation.temperature, recipe.validation.top_p, recipe.validation.top_k) == (0, 1, 0)
        assert "goes on with its own settings" in said and "algorithm.overlong_penalty=1.0" in said
        assert "The recipe has changed" not in said
        record_start(recipe, input_hashes(recipe), None)
    for choice in "algorithm.overlong_penalty=0.5", "validation.temperature=null", "validation.top_k=20":
        assert f"{choice.partition('=')[0]} was" in refusal(choice)
    assert "optimizer.tuned was False" in resumed("study.yaml", "optimizer.tuned=auto", "profile_step=2")[1]
    assert load_recipe("study.yaml", ["output_dir=new"]).algorithm.overlong_penalty == 0.5


def test_the_runs_of_a_sweep_keep_theirs_too_and_a_new_run_keeps_no_choice_that_was_left_out(study):
    begin("output_dir=run/seed-1", "seed=1")
    as_first_released("run/seed-1")
    runs = [as_its_run(each.recipe, print) for each in expand("study.yaml", [], "1,2", [])]
    assert [run.algorithm.overlong_penalty for run in runs] == [1, 0.5]
    begin("output_dir=new", "algorithm.overlong_penalty=1")
    assert "overlong_penalty was 1.0 and is now 0.5" in refusal("output_dir=new")


def test_a_run_keeps_its_split_and_the_twins_that_it_was_let_in_with(desk, study):  # noqa: F811
    texts = [
        f"A stone of {n} kg falls for {n + 1} s. Find its speed.{more}" for n in range(5) for more in ("", " Why?")
    ]
    desk.write(
        study / "pool.jsonl", [{"id": text, "problem": text, "answer": "A", "choices": CHOICES} for text in texts]
    )
    desk.write(study / "exam.jsonl", [{"problem": f"{texts[0]} Be brief."}])
    begin("data.benchmarks=exam.jsonl")
    recipe, problems = load_recipe("study.yaml", ["data.benchmarks=exam.jsonl"]), read_problems("pool.jsonl")
    with pytest.raises(InputError, match=r"also held out.*exam"):
        refuse_leaks(recipe, problems, [])
    as_first_released()
    held = [each.id for each in split_for(recipe, problems)[1]]
    assert len(held) == 2 and held != [each.id for each in split(problems, 128)[1]]
    desk.write(study / "run/rollouts/validation-000000.jsonl", [{"id": texts[3]}])
    assert [each.id for each in split_for(recipe, problems)[1]] == [texts[3]]
    assert sum("not held-out accuracy" in each for each in refuse_leaks(recipe, *split_for(recipe, problems))) == 2
    record_start(recipe, input_hashes(recipe), None, texts[:1])
    assert [each.id for each in split_for(recipe, problems)[1]] == texts[:1]


def test_validation_has_one_grader_and_samples_as_the_model_recommends(study, monkeypatch, capsys):
    asked, ended = set(), []

    def add(self, key, request, engine):
        """Every response is 10% off."""
        asked.add((request.count, request.temperature, request.top_p, request.top_k))
        completion = Completion.of(ids, [0.0] * len(ids), self._version, False)
        ended.extend(Output(key, number, completion) for number in range(request.count))

    ids = AutoTokenizer.from_pretrained("model").encode(r"\boxed{11}", add_special_tokens=False)
    monkeypatch.setattr(TransformersSampler, "add", add)
    monkeypatch.setattr(TransformersSampler, "advance", lambda *_: [ended.pop() for _ in list(ended)])
    Path("pool.jsonl").write_text("".join(f'{{"problem": "Find x{n}.", "answer": "10"}}\n' for n in range(5)))
    Path("loose.yaml").write_text("terms: {answer: 1}\ntolerance: 0.2")
    advised = json.loads((config := Path("model/generation_config.json")).read_text())
    config.write_text(json.dumps(advised | {"do_sample": True, "temperature": 0.6, "top_p": 0.95, "top_k": 20}))
    settings = ["reward=loose.yaml", "rollout.max_tokens=20", "sampler.max_gap=100"]
    assert train(load_recipe("study.yaml", settings))["accuracy_after"] == 0
    assert read_lines("run/metrics.jsonl")[0]["accuracy"] == 1
    assert asked == {(1, 0.6, 0.95, 20), (2, 1.0, 1.0, 0)}
    first, second = read_lines("run/validation.jsonl")
    assert first.items() >= {"temperature": 0.6, "top_p": 0.95, "top_k": 20}.items()

    # What the reward's tolerance had scored is graded again, and an edited recommendation is not followed.
    lines = [first, {name: value for name, value in second.items() if name != "grader"} | {"accuracy": 1.0}]
    Path("run/validation.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    config.write_text(json.dumps(advised))
    assert train(load_recipe("study.yaml", [*settings, "steps=2"]))["best_accuracy"] == 0
    assert "Graded again, step 1 has 0.0% held out, not 100.0%" in capsys.readouterr().out
    assert len(asked) == 2 and read_lines("run/validation.jsonl")[1]["first_accuracy"] == 1
