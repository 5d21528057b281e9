"""What earlier releases stored still opens. `scripts/write_stored_*.py` made the samples; never edit them."""

import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from evals import checker, desk  # noqa: F401
from runs import read_lines, train
from safetensors.torch import load_file
from slurm_jobs import Job, require_slurm, slurm, until_ended
from typer.testing import CliRunner

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.cli import app
from physics_r1.config import load_recipe
from physics_r1.training.learner import Learner

RECORDED_PLACE = re.compile(r"/tmp/study(-[\d.]+)?")
STORED = Path(__file__).parent / "stored"


def with_a(name):
    return [pytest.param(path.parent, id=path.parent.name) for path in sorted(STORED.glob(f"*/{name}"))]


def unpack(*samples):
    """Into the working folder, as if they had been made there."""
    for sample in samples:
        shutil.copytree(sample, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("study"))
    if (samples[-1] / "study").exists():
        shutil.copytree(samples[-1] / "study", "study")
    for path in Path().rglob("*"):
        if path.suffix in (".json", ".yaml", ".sbatch") and "checkpoints" not in path.parts:
            text = path.read_text().replace("/tmp/study/venv/bin/python", sys.executable)
            path.write_text(RECORDED_PLACE.sub(str(Path.cwd()), text))


@pytest.fixture(params=with_a("run"))
def study(request, desk):  # noqa: F811
    unpack(request.param)
    return desk


@pytest.fixture(params=with_a("study"))
def sweep(request, desk):  # noqa: F811
    """What `submit` left of two arms. They all began from the first sample's model and pool."""
    unpack(STORED / "0.1", request.param)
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


def test_an_eval_that_is_graded_again_shares_its_row_with_a_new_one_of_its_run(study):
    stored = json.loads(Path("eval/eval.json").read_text())
    asked = {"top_p": 1, "top_k": 0, "samples": stored["samples"]} | stored["sampling"] | {"seed": 1}
    keys = "samples", "temperature", "top_p", "top_k", "max_tokens", "seed"
    flags = (f"--{key.replace('_', '-')}={asked[key]}" for key in keys)
    study.eval("--model", "run", *flags, benchmark="exam.jsonl", out="new")
    study.eval(benchmark="exam.jsonl", out="eval")
    [row] = json.loads(study.command("table", "eval", "new", "--json"))["rows"]
    assert len(row["evals"]) == 2


def test_a_study_has_its_status_and_its_table_and_takes_another_seed(sweep, monkeypatch):
    arms = "binary", "dense"
    evals = [Path(f"study/reward-{arm}_seed-1/evals/exam-step-1/summary.json") for arm in arms]
    scores = [json.loads(file.read_text())["strict"] for file in evals]
    monkeypatch.setattr("physics_r1.launch.slurm.receipts.listed_jobs", dict)  # Its jobs' ids may be in use again.
    monkeypatch.setattr("physics_r1.launch.slurm.status.listed_jobs", lambda *options: {})
    runs = json.loads(sweep.command("status", "study", "--json"))["runs"]
    assert [(run["state"], run["evals"]["exam-step-1"]) for run in runs] == [("finished", each) for each in scores]
    sweep.command("report", "study")
    rows = {row["arm"]: row["accuracy"] for row in json.loads(Path("study/table.json").read_text())["rows"]}
    assert [accuracy for name, accuracy in rows.items() if name.endswith(arms)] == pytest.approx(scores)

    Path("cluster.yaml").write_text("gpus_per_node: 0")
    words = "recipe.yaml --cluster cluster.yaml output_dir=study steps=1 --sweep reward=binary,dense --eval exam.jsonl"
    said = CliRunner().invoke(app, ["submit", *words.split(), "--seeds", "1,2", "--dry-run"]).stderr
    assert said.count("2 jobs, 2 finished already") == 2 and "\nerror" not in said, said


@pytest.mark.slow
def test_a_job_script_still_trains(sweep):
    require_slurm()
    run = Path("study/reward-dense_seed-1")
    shutil.rmtree(run)
    job = Job(slurm("sbatch", "--parsable", "--array=1", "study/job/job.sbatch") + "_1", run / "job")
    until_ended([job])
    assert [line["step"] for line in read_lines(run / "metrics.jsonl")] == [1] and "Finished." in job.log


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
