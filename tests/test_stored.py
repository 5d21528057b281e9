"""What earlier releases stored still opens. `scripts/write_stored_samples.py` made the samples; never edit them."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from evals import checker, desk  # noqa: F401
from runs import read_lines, train
from safetensors.torch import load_file

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.config import load_recipe
from physics_r1.training.learner import Learner

RECORDED_PLACE = re.compile(r"/tmp/study(-[\d.]+)?")


@pytest.fixture(params=sorted((Path(__file__).parent / "stored").iterdir()), ids=lambda folder: folder.name)
def study(request, desk):  # noqa: F811
    """The sample in the working folder, as if it had been made there."""
    shutil.copytree(request.param, ".", dirs_exist_ok=True)
    for path in Path().rglob("*"):
        if path.suffix in (".json", ".yaml") and "checkpoints" not in path.parts:
            path.write_text(RECORDED_PLACE.sub(str(Path.cwd()), path.read_text()))
    return desk


def test_a_pool_is_read_whole_and_its_recipe_builds_it_again(study):
    stored = read_lines("pool/train.jsonl")
    assert [problem.record() for problem in read_problems("pool/train.jsonl")] == stored
    assert len(stored) == json.loads(Path("pool/manifest.json").read_text())["files"]["train.jsonl"]["problems"]
    study.command("pool", "pool.yaml")
    assert read_lines("pool/train.jsonl") == stored


def test_a_recipe_means_what_it_did(study):
    stored = json.loads(Path("run/run.json").read_text())["recipe"]
    for name in "recipe.yaml", "run/recipe.yaml":
        now = load_recipe(name).model_dump(mode="json")
        for key, value in stored.items():
            assert value.items() <= now[key].items() if isinstance(value, dict) else value == now[key]


def test_a_run_is_reported_exported_and_continued_from_its_checkpoint(study, capsys):
    before = read_lines("run/metrics.jsonl")
    study.command("report", "run")
    assert "Which way does body" in Path("run/report.html").read_text()
    study.command("export", "run", "--out", "exported")
    old = load_file("exported/model.safetensors")
    assert train(load_recipe("run/recipe.yaml", ["steps=3"]))["steps"] == 3
    assert "Resuming from" in capsys.readouterr().out
    assert read_lines("run/metrics.jsonl")[:-1] == before
    new = load_file("run/checkpoints/step-000003/model/model.safetensors")
    assert 0 < max((new[name] - old[name]).abs().max() for name in old) < 2e-3  # One update at a rate of 1e-3.


@pytest.mark.parametrize("study", [Path(__file__).parent / "stored" / "0.2"], indirect=True)
def test_a_partial_rollout_goes_on_under_new_weights_and_keeps_what_it_had(study, monkeypatch):
    """The sample's eleventh group holds one, and each group is a batch."""
    checkpoint, trained, learn = Path("run/checkpoints/step-000002"), [], Learner.learn
    begun = json.loads((checkpoint / "state.json").read_text())["stream"]["begun"]
    rows = [(group, number, length) for group in begun for number, length, _ in group["completions"]]
    [(index, (group, number, length))] = (each for each in enumerate(rows) if each[1][1] not in each[1][0]["ended"])
    start = sum(length for *_, length in rows[:index])
    stored = {name: column[start : start + length] for name, column in np.load(checkpoint / "rollouts.npz").items()}

    monkeypatch.setattr(Learner, "learn", lambda self, *batch: trained.extend(batch[0]) or learn(self, *batch))
    train(load_recipe("run/recipe.yaml", ["steps=13", "checkpoint.every=0"]))
    rollout = trained[-1].rollouts[number]
    assert trained[-1].problem_id == group["problem_id"]
    assert rollout.ids[:length].tolist() == stored["ids"].tolist()
    assert rollout.sampler_log_probs[:length].tolist() == stored["log_probs"].tolist()
    assert (set(rollout.versions[:length]), set(rollout.versions[length:])) == ({0}, {12})


def test_an_eval_is_compared_tabulated_and_graded_again_to_the_same_score(study):
    stored = json.loads(Path("eval/summary.json").read_text())
    assert 0 < stored["strict"] < 1
    assert json.loads(study.command("compare", "eval", "eval", "--json"))["n"] == stored["n"]
    assert f"{100 * stored['strict']:.1f}" in study.command("table", "eval")
    again = study.eval(benchmark="exam.jsonl", out="eval")
    assert (again["n"], again["strict"], again["counts"]) == (stored["n"], stored["strict"], stored["counts"])


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("pool/manifest.json", "pool pool.yaml"),
        ("run/run.json", "export run --out exported"),
        ("run/checkpoints/step-000002/state.json", "export run --out exported"),
        ("eval/summary.json", "table eval"),
        ("eval/eval.json", "eval exam.jsonl --out eval"),
    ],
)
def test_a_later_format_is_refused_by_name(study, file, command):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        study.command(*command.split())
