"""Runs docs/walkthrough.md. Only the model, the cluster and the sizes are not the page's."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from doc_pages import ROOT, blocks, files
from PIL import Image
from slurm_jobs import require_slurm, slurm, submitted, until, until_ended
from tiny_models import save_qwen3_vl

PAGE = ROOT / "docs" / "walkthrough.md"
LEAKED = "A skier of mass 72 kg slides from rest down a smooth 140 m slope inclined at 18 degrees. Find her speed."
THINGS = ["magnet", "pendulum", "prism", "piston", "satellite", "coil", "lever", "bubble"]
SMALLER = {"binary,dense,": "binary,", "--seeds 1,2,3": "--seeds 1,2", "--samples 4": "--samples 2 --max-tokens 8"}
FAILED, PREEMPTED = "reward-binary_seed-2", "reward-brevity.yaml_seed-1"
"""The array's tasks 1 and 2."""

# A job takes most of a node, so that a pre-emption needs to end no job of another test. Theirs pre-empt on node3.
CLUSTER = """
gpus_per_node: 0
cpus_per_node: 100
memory: 8G
array_limit: 2
sbatch: [--exclude=node3]
setup: ["[[ $SLURM_ARRAY_TASK_ID != 1 || -e mended ]]"]
"""

# The reward holds one run up after its first step, so that the pre-emption cannot come too late.
HOLD = f"""
import glob, os, time
unheld, METRICS = brief, "runs/study/{PREEMPTED}/metrics.jsonl"

def brief(response, record, verdict, tokens):
    if os.environ.get("SLURM_ARRAY_TASK_ID") == "2" and any(map(os.path.getsize, glob.glob(METRICS))):
        if not os.path.exists("released"):
            os.makedirs("held", exist_ok=True)
        while not os.path.exists("released"):
            time.sleep(0.2)
    return unheld(response, record, verdict, tokens)
"""


def write_table(name, rows):
    with Path(name).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=";").writerows(rows)


def lay_out(model):
    small = {
        "study.yaml": {
            "model.name": str(model),
            "steps": 3,
            "rollout": {"prompts": 2, "group_size": 8, "max_tokens": 8},
            "prompt": {"min_pixels": 1024, "max_pixels": 4096},
            "optimizer.updates": 1,
            "sampler.kind": "transformers",
            "distributed.zero": 0,
            "grading": {"workers": 1, "timeout_seconds": 600},
        },
        "study-pool.yaml": {"audit": {"against": ["exam.csv"], "embedders": []}},
    }
    for name, text in files(PAGE).items():
        Path(name).write_text(text.replace("count: 1000", "count: 12"))
        if name in small:
            Path(name).write_text(yaml.safe_dump(yaml.safe_load(Path(name).read_text()) | small[name]))
    Path("cluster.yaml").write_text(CLUSTER)
    Path("brevity.py").write_text(Path("brevity.py").read_text() + HOLD)
    rows = [["Question", "Answer", "Figure"], [LEAKED, "29 m/s", ""]]
    for number, thing in enumerate(THINGS):
        Image.new("RGB", (64, 64), (30 * number, 0, 0)).save(f"{thing}.png")
        rows.append([f"Where does the {thing} go?\nA. up\nB. down\nC. left\nD. right", "A", f"{thing}.png"])
    write_table("problems.csv", rows)
    write_table("exam.csv", [["problem", "answer"], [LEAKED, "29 m/s"], ["What is the charge of a neutron?", "0"]])


def shell(command):
    for size, small in SMALLER.items():
        command = command.replace(size, small)
    reply = subprocess.run(["bash", "-ec", command], capture_output=True, text=True)
    assert reply.returncode == 0, reply.stdout + reply.stderr
    return reply.stdout


def status():
    found = json.loads(shell("physics-r1 status runs/study --json"))
    return {each["name"]: each for each in (*found["runs"], *found["jobs"])}


def unfinished():
    """By name, the state and the cause."""
    return {name: (each["state"], each["cause"]) for name, each in status().items() if each["state"] != "finished"}


def preempt(job):
    """With a job that needs more CPUs than the run leaves free on its node."""
    until(lambda: Path("held").exists() or "Failed" in job.log or not job.is_queued, "the second step", 1)
    assert Path("held").exists(), unfinished()
    until((job.run / "checkpoints" / "step-000001").exists, "the first checkpoint")
    place = f"--nodelist={job.field('NodeList')}"
    slurm("sbatch", "--partition=urgent", place, "--cpus-per-task=40", "--output=/dev/null", "--wrap=true")
    until(lambda: job.field("State") != "RUNNING", "the pre-emption")
    Path("held").rename("released")
    job.restart()


@pytest.fixture
def submit():
    require_slurm()
    queued = []

    def submit(command):
        jobs = submitted(shell(command))
        queued.extend(jobs)
        return jobs

    yield submit
    for job in queued:
        subprocess.run(["scancel", "--quiet", job.id])


@pytest.mark.slow
def test_one_submission_gives_the_answer_through_a_preemption_and_a_failure(
    submit, tmp_path, tmp_path_factory, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    # A random model that must close its thinking first is right so seldom that the curriculum may keep nothing.
    lay_out(save_qwen3_vl(tmp_path_factory.mktemp("model"), thinking=False))
    importing, submitting, watching, publishing = blocks(PAGE, "sh")
    study, page = Path("runs/study"), Path("runs/study/report.html")

    shell(importing)
    jobs = submit(submitting)
    assert len(jobs) == 1 + 1 + 4 + 4 + 1
    [preempted] = (job for job in jobs if job.folder == (study / PREEMPTED / "job").absolute())
    preempt(preempted)
    until_ended(jobs)

    cause = "A set-up line of the cluster file failed"
    left = unfinished()
    assert {name: state for name, (state, _) in left.items()} == {
        FAILED: "failed",
        f"evals of {FAILED}": "cancelled",
    }, left
    assert f"{FAILED}: {cause}" in shell(watching)
    assert f"{FAILED} failed before its first step: {cause}" in page.read_text()
    starts = json.loads((study / PREEMPTED / "run.json").read_text())["starts"]
    assert len(starts) == 2 and starts[1]["step"] > 0 and "after 1 restarts" in preempted.log
    metrics = [json.loads(line) for line in (study / PREEMPTED / "metrics.jsonl").read_text().splitlines()]
    assert [line["step"] for line in metrics] == [1, 2, 3] and "reward/brief" in metrics[0]

    Path("mended").touch()
    jobs = submit(status()[FAILED]["command"])
    assert [job.folder.relative_to(study.absolute()) for job in jobs] == [
        Path(FAILED, "job"),
        Path(FAILED, "job", "eval"),
        Path("job", "report"),
    ]
    until_ended(jobs)

    assert unfinished() == {}
    assert cause not in page.read_text() and re.search(r"reward=brevity.yaml [\w ]+ reward=binary", page.read_text())
    rows = {row["arm"]: row for row in json.loads((study / "table.json").read_text())["rows"]}
    assert {arm: row["n"] for arm, row in rows.items()} == {
        "untrained": 2,
        "reward=binary": 2,
        "reward=brevity.yaml": 2,
    }
    low, high = rows["reward=brevity.yaml"]["difference"]["ci"]
    assert low < high
    manifest = json.loads(Path("pools/study-pool/manifest.json").read_text())
    assert {"audit", "curriculum"} <= {each["stage"] for each in manifest["dropped"]}
    assert "skier" not in Path("pools/study-pool/train.jsonl").read_text()
    summaries = [json.loads(path.read_text()) for path in study.glob("*/evals/*/summary.json")]
    assert [each["pool_audit"]["audited"] for each in summaries] == [True] * 4
    assert shell(publishing).count(r"\pm") == 2 and Path("models/brevity/model.safetensors").is_file()
