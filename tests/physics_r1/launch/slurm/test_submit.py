"""`submit`, with a script in sbatch's place."""

import json
import re
import shutil
from pathlib import Path

import pytest
from PIL import Image

from data_gen.errors import InputError
from physics_r1.config import load_recipe
from physics_r1.config.cluster import Cluster
from physics_r1.launch.slurm import commands, planning, submission
from physics_r1.launch.slurm.design import Request, design
from physics_r1.runs.folder import record_start
from physics_r1.runs.provenance import input_hashes
from physics_r1.runtime.errors import RunError


def imported(reply):
    return set(re.findall(r"^import time:.*\| +(\S+)$", reply.stderr, re.MULTILINE))


@pytest.fixture
def sbatch(project, monkeypatch):
    (project.folder / "script").write_text("#SBATCH --partition=gpu\n#SBATCH --time=5\n#SBATCH --requeue\n")

    def install(body):
        project.program("sbatch", body)
        monkeypatch.setenv("PATH", project.environment["PATH"])

    install('cp "${@: -1}" queued; echo 41')
    return install


def test_a_dry_run_prints_the_script_says_what_is_missing_and_writes_nothing(project):
    before = set(project.folder.rglob("*"))
    reply = project.command(
        "submit", "qwen3-vl-8b", "data.train=absent.jsonl", "--dry-run", python=["-X", "importtime"]
    )
    assert reply.returncode == 0 and reply.stdout.startswith("#!/bin/bash\n")
    assert "absent.jsonl" in reply.stderr and "Qwen/Qwen3-VL-8B-Thinking is not in the cache" in reply.stderr
    assert set(project.folder.rglob("*")) == before
    assert "jinja2" in imported(reply)
    assert not imported(reply) & {"torch", "transformers", "datasets", "numpy", "lark"}


def test_submit_needs_no_torch_and_keeps_keys_out_of_its_files(project, sbatch):
    project.environment["WANDB_API_KEY"] = "key-4711"
    reply = project.submit("--seeds", "1,2", python=["-X", "importtime"])
    assert reply.stdout.splitlines() == [
        f"Submitted job 41_{task}. Its log: {project.run}/seed-{task + 1}/job/slurm-41_{task}.log" for task in (0, 1)
    ]
    assert (project.folder / "queued").read_text() == (project.run / "job" / "job.sbatch").read_text()
    assert "lark" in imported(reply) and "torch" not in imported(reply)
    assert not any("key-4711" in file.read_text() for file in project.run.rglob("*") if file.is_file())


def test_every_mistake_is_listed_at_once_and_nothing_is_queued(project, sbatch):
    Image.effect_noise((64, 64), 50).save(project.folder / "whole.png")
    (project.folder / "cut.png").write_bytes((project.folder / "whole.png").read_bytes()[:500])
    project.pool(
        [
            {"id": "fine", "problem": "?", "answer": "1 m", "images": ["whole.png"]},
            {"id": "open", "problem": "?"},
            {"id": "absent", "problem": "?", "answer": "1", "images": ["absent.png"]},
            {"id": "marked", "problem": "<image>?", "answer": "1"},
            {"id": "cut", "problem": "?", "answer": "1", "images": ["cut.png"]},
        ]
    )
    project.cluster(setup=["if true"])
    project.run.mkdir(parents=True)
    (project.run / "metrics.jsonl").touch()

    reply = project.submit("model.name=lab/unfetched")

    assert reply.returncode == 2 and not (project.folder / "queued").exists()
    for message in (
        r"error +cluster +The 'setup' lines are not valid bash",
        r"error +model +lab/unfetched is not in the cache. Run `physics-r1 prefetch`",
        r"error +data .*4 of 5 problems are unusable",
        r"'open': it has no answer",
        r"'marked': it has 1 <image> markers and 0 images",
        r"'absent': its figure \S+ does not exist",
        r"'cut': its figure \S+ cannot be read",
        r"error +folder .*already holds metrics.jsonl",
    ):
        assert re.search(message, reply.stderr), message


def queue(project, *overrides):
    told = []
    try:
        cluster = Cluster(gpus_per_node=0, offline=True)
        planning.submit(design(Request("tiny.yaml", overrides)), cluster, told.append, lambda step: None)
    except InputError as error:
        told.append(error)
    return "\n".join(map(str, told))


def test_a_job_gets_a_copy_of_the_users_loss(project, sbatch):
    (project.folder / "mine.py").write_text(code := "def plain(ratio, advantages):\n    return -ratio * advantages\n")
    assert project.submit("algorithm.loss=mine.py:plain").returncode == 0
    (project.folder / "mine.py").unlink()
    [copy] = project.run.rglob("mine.py")
    assert copy.read_text() == code and f"{copy}:plain" in (project.folder / "queued").read_text()


def test_a_missing_sbatch_is_named(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.folder))
    assert "sbatch is not on the PATH" in queue(project)
    assert not project.run.exists()


def test_a_model_that_was_copied_halfway_is_refused(project, sbatch, text_model):
    weights = shutil.copytree(text_model, project.folder / "model") / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    assert "lacks a whole model.safetensors" in queue(project, "model.name=model", "data.train=absent.jsonl")


def test_a_second_job_for_one_folder_is_refused_until_the_first_has_left_the_queue(project, sbatch):
    (project.run / "job").mkdir(parents=True)
    (project.run / "job" / "submitted.json").write_text(json.dumps({"id": "40", "name": "tiny"}))
    project.program("squeue", "echo 40 tiny")
    assert "Job 40 is already queued or running" in queue(project)
    project.program("squeue", "echo 40 another-that-got-the-same-id")
    queue(project)
    assert json.loads((project.run / "job" / "submitted.json").read_text())["id"] == "41"


def test_figures_for_a_text_model_are_refused_unless_they_may_be_dropped(project, sbatch):
    Image.new("RGB", (8, 8)).save(project.folder / "a.png")
    project.pool([{"problem": "?", "answer": "1", "images": ["a.png"]}, {"problem": "?", "answer": "1"}])
    assert re.search("warning +data .*1 of 2.*\n.*reads only text", queue(project, "data.unusable=drop"))
    assert (project.folder / "queued").exists()


def test_a_finished_run_takes_no_place_in_the_queue(project, sbatch):
    recipe = load_recipe("tiny.yaml")
    record_start(recipe, input_hashes(recipe), None)
    (project.run / "summary.json").write_text(json.dumps({"steps": recipe.steps}))
    assert "has finished" in queue(project)
    assert not (project.folder / "queued").exists()


def test_a_full_disk_is_named_and_nothing_is_queued(project, sbatch, monkeypatch):
    monkeypatch.setattr(submission, "write_whole", lambda path, text: Path("/dev/full").write_text(text))
    with pytest.raises(RunError, match="No space left on device"):
        queue(project)
    assert not (project.folder / "queued").exists()


@pytest.mark.parametrize("answer", ["41", "41;cluster", "Welcome, you have 900 hours\nSubmitted batch job 41"])
def test_the_job_id_is_found_among_what_a_site_prints(sbatch, tmp_path, answer):
    sbatch(f"echo '{answer}'")
    assert commands.sbatch(tmp_path / "script", "log") == "41"


def test_a_refusal_gives_slurms_reason(sbatch, tmp_path):
    sbatch("echo 'sbatch: error: QOSMaxWallDurationPerJobLimit' >&2; exit 1")
    with pytest.raises(InputError, match="refused the job:\nsbatch: error: QOSMaxWallDurationPerJobLimit"):
        commands.sbatch(tmp_path / "script", "log")


def test_an_interactive_jobs_settings_do_not_reach_the_new_one(sbatch, tmp_path, monkeypatch):
    for name in ("SLURM_JOB_ID", "SLURM_CPU_BIND", "SLURM_CONF"):
        monkeypatch.setenv(name, "1")
    sbatch('echo "7$SLURM_CPU_BIND$SLURM_CONF"')
    assert commands.sbatch(tmp_path / "script", "log") == "71"


def test_a_profiles_defaults_fill_only_what_the_script_leaves_open(sbatch, tmp_path, monkeypatch):
    for digit, name in enumerate(("ACCOUNT", "PARTITION", "TIMELIMIT", "NO_REQUEUE"), 1):
        monkeypatch.setenv(f"SBATCH_{name}", str(digit))
    sbatch('echo "7$SBATCH_ACCOUNT$SBATCH_PARTITION$SBATCH_TIMELIMIT$SBATCH_NO_REQUEUE"')
    assert commands.sbatch(tmp_path / "script", "log") == "71"


def test_a_profiles_filter_hides_no_queued_job(sbatch, project, monkeypatch):
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    project.program("squeue", r"[[ $SQUEUE_PARTITION ]] || printf '41 a name\tRUNNING\tNone\n'")
    assert commands.listed_jobs() == {"41": commands.Listed("a name", "RUNNING")}


def test_nothing_is_queued_while_slurm_cannot_say_what_is(sbatch, project):
    queue(project)
    (project.folder / "queued").unlink()
    project.program("squeue", "echo 'Socket timed out' >&2; exit 1")
    with pytest.raises(RunError, match="Socket timed out"):
        queue(project)
    assert not (project.folder / "queued").exists()
