import json
import os
import re
import shutil
from pathlib import Path

import pytest

from data_gen.errors import InputError
from data_gen.files import locked

SUBMIT = "submit tiny.yaml --cluster cluster.yaml --seeds 1,2,3 steps=10 --eval exam.jsonl"
STORED = Path(__file__).parents[3] / "stored" / "0.1" / "run"


@pytest.fixture
def study(project, pretend, desk):
    """Job 1 is the base model's, 2_0 to 2_2 train, 3 to 5 evaluate and 6 reports."""
    desk.write("exam.jsonl", [{"problem": "What is the charge of a neutron?", "answer": "0"}])
    desk.command(*SUBMIT.split())
    return project.run


@pytest.fixture
def status(desk):
    return lambda folder: json.loads(desk.command("status", folder, "--json"))


def test_each_run_has_its_state_its_progress_and_its_time_left(project, study, pretend, desk, status):
    steps = [{"step": step, "accuracy": step / 10, "seconds": 900 if step == 1 else 1200} for step in range(1, 7)]
    desk.write(study / "seed-1/metrics.jsonl", steps)
    with (study / "seed-1/metrics.jsonl").open("a") as file:
        file.write('{"step": 7, "accu')
    desk.write(study / "seed-1/validation.jsonl", [{"step": 0, "accuracy": 0.1}, {"step": 4, "accuracy": 0.25}])
    pretend.set("2_0", "RUNNING")
    for name, content in ("summary.json", {"steps": 10}), ("evals/exam-step-10/eval.json", {}):
        desk.write(study / "seed-2" / name, [content])
    desk.write(study / "seed-2/evals/exam-step-10/summary.json", [{"strict": 0.5}])
    pretend.end("2_1", study / "seed-2/job")

    first, second, third = status(study)["runs"]

    keys = "state", "slurm_state", "job", "step", "steps", "accuracy", "validation_accuracy", "seconds_left", "cause"
    assert [first[key] for key in keys] == ["running", "RUNNING", "2_0", 6, 10, 0.6, 0.25, 4800, None]
    assert (second["state"], second["evals"], second["command"]) == ("finished", {"exam-step-10": 0.5}, None)
    assert (third["state"], third["reason"], third["step"], third["seconds_left"]) == ("pending", "Priority", 0, None)
    assert [run["seed"] for run in status(study / "seed-3")["runs"]] == [3]
    reply = project.command("status", study, python=["-X", "importtime"])
    assert re.search(r"seed-1 +running +2_0 +6/10 +60.0% +25.0% +1 h 20 min", reply.stdout)
    assert re.search(r"report +pending \(Priority\) +6", reply.stdout)
    heavy = "torch|numpy|transformers|lark|jinja2|huggingface_hub|data_gen.sources"
    assert not re.search(rf"\| +({heavy})$", reply.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("said", "listed", "state", "cause"),
    [
        (
            "Step 1\nError: The disk is full.\nError: It followed.\nFailed with status 1.",
            None,
            "failed",
            "The disk is full.",
        ),
        (
            "Traceback (most recent call last):\nKeyError: 1\n[rank1]: torch.OutOfMemoryError: \x1b[1mCUDA\x07\n"
            "srun: error: node: task 1: Exited with exit code 101\nFailed with status 1.",
            None,
            "failed",
            "torch.OutOfMemoryError: CUDA",
        ),
        (
            "slurmstepd: error: Detected 1 oom-kill event(s) in StepId=2.0.\nFailed with status 137.",
            None,
            "failed",
            "Detected 1 oom-kill event(s) in StepId=2.0.",
        ),
        ("Failed with status 139.", None, "failed", "Failed with status 139."),
        ("Not requeued: three starts in a row", None, "failed", "Not requeued: three starts in a row"),
        ("Ended by Slurm or by scancel.", "CANCELLED", "cancelled", "It was cancelled."),
        ("Step 1\n", "NODE_FAIL", "failed", "Its node failed."),
        (
            "[2026-01-02 03:04:05] Failed with status 1.\n[2026-01-02 03:04:05] Job 2_0 starts on node\nStep 1\n",
            None,
            "failed",
            "Its job is gone, and the log shows no end. It was killed, or lost its node.",
        ),
    ],
)
def test_a_run_that_ended_early_has_its_cause_and_the_command_that_continues_it(
    study, pretend, status, said, listed, state, cause
):
    pretend.end("2_0", study / "seed-1/job", said)
    if listed:
        (pretend.folder / "queue").write_text(f"2_0 tiny\t{listed}\tNone\n")
    run = status(study)["runs"][0]
    assert (run["state"], run["cause"], run["command"]) == (state, cause, f"physics-r1 {SUBMIT}")


def test_the_command_works_from_any_folder_and_is_withheld_where_it_would_not_help(study, pretend, desk, monkeypatch):
    for task in 0, 1:
        pretend.end(f"2_{task}", study / f"seed-{task + 1}/job", "Failed with status 1.")
    desk.write(study / "seed-2/summary.json", [{"steps": 1, "stopped": "Every group was wrong."}])
    pretend.set("2_2", "PENDING", "PartitionTimeLimit")
    here = Path.cwd()
    monkeypatch.chdir(study)
    shown = desk.command("status", ".")
    assert shown.count(f"To continue: cd {here} && physics-r1 {SUBMIT}\n") == 1
    assert "seed-3: It will not start by itself: PartitionTimeLimit" in shown
    shown = desk.command("status", "seed-2")
    assert "seed-2: Every group was wrong." in shown and "To continue" not in shown


def test_only_a_colleagues_study_makes_slurm_list_everybodys_jobs(project, study, status, monkeypatch):
    project.program("squeue", 'echo "$*" >>asked')
    mine = os.getuid()
    status(study)
    monkeypatch.setattr(os, "getuid", lambda: mine + 1)
    status(study)
    assert [re.findall(r"--user=(\d+)", line) for line in Path("asked").read_text().splitlines()] == [[str(mine)], []]


def test_without_slurm_the_files_say_what_they_can(project, study, pretend, status, monkeypatch):
    pretend.end("2_0", study / "seed-1/job", "Error: No room.\nFailed with status 1.")
    project.program("squeue", "echo 'Unable to contact slurm controller' >&2; exit 1")
    assert "Unable to contact" in status(study)["warning"]
    monkeypatch.setenv("PATH", "")
    found = status(shutil.copytree(study, "copy"))
    assert [(run["state"], run["cause"]) for run in found["runs"]] == [("failed", "No room."), *[("unknown", None)] * 2]


def test_a_run_that_was_trained_without_slurm(project, desk, status):
    run = shutil.copytree(STORED, project.folder / "run")
    assert [(each["state"], each["step"], each["validation_accuracy"]) for each in status(run)["runs"]] == [
        ("finished", 2, 1.0)
    ]
    (run / "summary.json").unlink()
    with locked(run, "output_dir"):
        assert status(run)["runs"][0]["state"] == "running"
    [stopped] = status(run)["runs"]
    assert (stopped["state"], stopped["command"]) == ("stopped", f"physics-r1 train {run}/recipe.yaml")
    with pytest.raises(InputError, match="is no study and no run"):
        status(run / "rollouts")


def test_a_sweep_of_an_earlier_release_is_continued_by_its_script(project, pretend, desk, status):
    job_folder = project.run / "reward-dense_seed-2" / "job"
    desk.write(job_folder / "submitted.json", [{"id": "7_1", "name": "tiny"}])
    pretend.end("7_1", job_folder, "Failed with status 1.")
    assert status(project.run)["runs"][0]["command"] == f"sbatch --array=1 {project.run}/job/job.sbatch"
    (pretend.folder / "queue").write_text("9_1 tiny\tRUNNING\tNone\n")
    (job_folder / "slurm-7_1.log").rename(job_folder / "slurm-9_1.log")
    assert status(project.run)["runs"][0]["state"] == "running"
