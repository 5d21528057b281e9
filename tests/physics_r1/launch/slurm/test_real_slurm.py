"""Jobs on the Slurm that scripts/start_slurm.sh starts."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from slurm_jobs import Job, require_slurm, slurm, submitted, until

from physics_r1.config import load_recipe
from physics_r1.config.cluster import Cluster
from physics_r1.launch.slurm.script import render_script
from physics_r1.runs.failure import cause_of

pytestmark = pytest.mark.slow

# Stands in for `python -P -m physics_r1 COMMAND ...`, where the job script's decisions are under test.
STAND_IN = """
note() { echo "$*" >>"$NOTES"; }
linger() { for _ in {1..1500}; do sleep 0.2; done; }
if [[ $4 == serve ]]; then
    echo "$PHYSICS_R1_SERVER_SECRET" >>"$NOTES.secrets"
    note server "$SLURMD_NODENAME" "$CUDA_VISIBLE_DEVICES" "http://$7:$9"
    until [[ -e $NOTES.crash ]]; do sleep 0.2; done
    exit 1
fi
stoppable() { trap 'trap "" USR1 TERM; sleep 2; note saved; exit 75' USR1 TERM; note started; linger; }
"""


@pytest.fixture
def jobs():
    require_slurm()
    started = []
    yield started
    for job in started:
        subprocess.run(["scancel", job.id], capture_output=True)


@pytest.fixture
def submit(project, jobs):
    def submit(runs, *arguments):
        reply = project.submit(*arguments)
        assert reply.returncode == 0, reply.stderr
        numbers = re.findall(r"^Submitted job (\S+)\. ", reply.stdout, re.MULTILINE)
        new = [Job(number, run / "job") for number, run in zip(numbers, runs, strict=True)]
        jobs.extend(new)
        return new

    return submit


@pytest.fixture
def stand_in(tmp_path, jobs, monkeypatch):
    """Gives a rendered script to sbatch by hand, with `behaviour` in the trainer's place."""

    def start(behaviour, *overrides, **cluster):
        run, program = tmp_path / f"run{len(jobs)}", tmp_path / f"python{len(jobs)}"
        program.write_text(f"#!/bin/bash\n{STAND_IN}{behaviour}\n")
        program.chmod(0o755)
        recipe = load_recipe("qwen3-vl-8b", [f"output_dir={run}", *overrides])
        with monkeypatch.context() as patch:
            patch.setattr(sys, "executable", str(program))
            nodes = Cluster(**{"gpus_per_node": 0, "container_python": str(program)} | cluster)
            script = render_script([recipe], nodes, run).text
        (run / "job").mkdir(parents=True)
        environment = os.environ | {"NOTES": str(run.with_suffix(".notes")), "RUN": str(run)}
        number = subprocess.check_output(
            ["sbatch", "--parsable"], input=script, text=True, cwd=tmp_path, env=environment
        )
        jobs.append(Job(number.strip(), run / "job"))
        return jobs[-1]

    return start


def steps(run):
    path = run / "metrics.jsonl"
    return [json.loads(line)["step"] for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def test_a_job_on_two_nodes_trains_is_warned_requeues_resumes_and_finishes(project, submit):
    # The reward holds the run up in its third step, so that the warning cannot come too late.
    (project.folder / "mine.py").write_text(
        "import os, time\n"
        "def reward(response, record, verdict):\n"
        "    while os.path.exists('hold') and os.path.exists('runs/tiny/metrics.jsonl') and "
        "len(open('runs/tiny/metrics.jsonl').readlines()) >= 2:\n"
        "        time.sleep(0.05)\n"
        "    return float(verdict.correct)\n"
    )
    (project.folder / "hold").touch()
    project.cluster(nodes=2, cpus_per_node=1)
    arguments = "steps=5", "reward=mine.py:reward", "checkpoint.every=0", "grading.timeout_seconds=200"
    [job] = submit([project.run], *arguments)

    (project.folder / "tiny.yaml").write_text((project.folder / "tiny.yaml").read_text() + "seed: 7\n")
    (project.folder / "mine.py").write_text("raise RuntimeError('edited while the job waits')")
    second = project.submit(*arguments)
    assert second.returncode == 2 and f"Job {job.id} is already queued or running" in second.stderr

    until(lambda: len(steps(project.run)) == 2 or "Failed" in job.log, "two steps")
    job.warn()
    until(lambda: "Told to stop" in job.log, "the warning")
    time.sleep(0.5)
    (project.folder / "hold").unlink()
    job.restart()
    assert job.settled() == "COMPLETED", job.log

    run = json.loads((project.run / "run.json").read_text())
    assert [(start["step"], start["hardware"]) for start in run["starts"]] == [(0, "2 x CPU"), (2, "2 x CPU")]
    assert steps(project.run) == [1, 2, 3, 4, 5]
    assert run["recipe"]["seed"] == 0


def test_two_seeds_give_two_runs_with_the_hub_off_and_awkward_text_stays_text(project, submit, text_model, awkward):
    commit, home = "c0ffee" + "0" * 34, project.folder / "hf" / "hub" / "models--lab--tiny"
    shutil.copytree(text_model, home / "snapshots" / commit)
    (home / "refs").mkdir()
    (home / "refs" / "main").write_text(commit)
    project.environment |= {"HF_HUB_OFFLINE": "0"}  # Turning it off is the job script's work.
    project.cluster(cpus_per_node=1, sbatch=['--comment=it\'s "$x" \\ #1'])
    base = project.folder / awkward
    overrides = "model.name=lab/tiny", f"output_dir={base}", f"prompt.system={awkward}"
    (project.folder / "mine.py").write_text(
        "import os\ndef reward(response, record):\n"
        "    assert (os.environ['HF_HUB_OFFLINE'], os.environ['WANDB_MODE']) == ('1', 'offline')\n"
        "    return len(response)\n"
    )

    array = submit([base / "seed-1", base / "seed-2"], *overrides, "reward=mine.py:reward", "--seeds", "1,2")

    assert array[0].field("Comment") == 'it\'s "$x" \\ #1'
    assert [job.settled() for job in array] == ["COMPLETED"] * 2, array[0].log
    recipes = [load_recipe(job.run / "recipe.yaml") for job in array]
    assert [(each.seed, each.model.revision, each.prompt.system) for each in recipes] == [
        (1, commit, awkward),
        (2, commit, awkward),
    ]
    assert [steps(job.run) for job in array] == [[1, 2], [1, 2]]
    assert len({"".join(map(Path.read_text, sorted(job.run.glob("rollouts/step*.jsonl")))) for job in array}) == 2
    assert (base / "job" / f"slurm-{array[0].id}.log").exists()
    assert not (project.folder / "made").exists()


def test_a_job_whose_gpus_do_not_start_fails_with_the_driver_that_it_needs(project, submit):
    project.cluster(gpus_per_node=1, cpus_per_node=1, setup=["export CUDA_VISIBLE_DEVICES="])
    [job] = submit([project.run])
    assert job.settled() == "FAILED"
    assert "CUDA does not start" in job.log and "driver" in job.log
    assert "Traceback" not in job.log and not steps(project.run)
    shown = project.command("status", project.run).stdout
    assert "tiny: This job asked for GPUs, but CUDA does not start" in shown
    assert "To continue: physics-r1 submit tiny.yaml --cluster cluster.yaml\n" in shown


def test_a_refused_submission_shows_slurms_reason(project, jobs):
    project.cluster(partition="nowhere")
    reply = project.submit()
    assert reply.returncode == 2
    assert "Slurm refused the job" in reply.stderr and "invalid partition specified: nowhere" in reply.stderr


def test_scancel_lets_the_run_save_and_does_not_requeue(stand_in):
    job = stand_in("stoppable")
    until(lambda: job.notes, "the start")
    slurm("scancel", job.id)
    assert job.settled() == "CANCELLED"
    assert "saved" in job.notes and "Requeueing" not in job.log


@pytest.mark.parametrize("status", [1, 2])
def test_one_failed_rank_fails_the_job_though_the_others_then_ask_for_a_requeue(stand_in, status):
    failing = f'until grep -qs started "$NOTES"; do sleep 0.1; done; echo "Error: Mine."; exit {status}'
    job = stand_in(f'echo "Rank $RANK here."; if ((RANK)); then {failing}; fi; stoppable', nodes=2)
    assert job.settled() == "FAILED"
    assert "saved" in job.notes
    assert f"Failed with status {status}." in job.log and cause_of(job.run) == "Mine."
    first, second = ((job.folder / f"rank-{job.id}-{rank}.log").read_text() for rank in (0, 1))
    assert "Rank 0 here." in first and second.startswith("Rank 1 here.\nError: Mine.")


def test_a_job_that_is_warned_before_python_listens_requeues_until_it_has_idled_three_times(stand_in):
    second_start_saves = '((SLURM_RESTART_COUNT == 1)) && mkdir -p "$RUN/checkpoints/step-000001"'
    job = stand_in(f"{second_start_saves}; note started; linger")
    for start in range(1, 6):
        until(lambda: len(job.notes) == start, f"start {start}")  # noqa: B023
        job.warn()
        if start < 5:
            job.restart()
    assert job.settled() == "FAILED"
    assert "three starts in a row saved no progress" in job.log


def test_a_warning_during_the_set_up_requeues_without_starting_the_run(stand_in, tmp_path):
    job = stand_in("stoppable", setup=[f"until [[ -e {tmp_path}/go ]]; do sleep 0.1; done"])
    until(lambda: job.log, "the start")
    job.warn()
    time.sleep(1)
    (tmp_path / "go").touch()
    assert job.settled() == "PENDING"
    assert job.notes == []


def test_a_failing_set_up_line_is_named(stand_in):
    job = stand_in("stoppable", setup=["true", "no-such-module load cuda"])
    assert job.settled() == "FAILED"
    assert "A set-up line of the cluster file failed: no-such-module load cuda" in job.log


@pytest.mark.parametrize("partition", ["test", "spot"], ids=["slurm-requeues", "slurm-cancels-after-a-grace"])
def test_a_preempted_job_saves_and_returns_and_can_then_be_cancelled(stand_in, partition):
    job = stand_in("stoppable", partition=partition, gpus_per_node=1, sbatch=["--nodelist=node3"])
    until(lambda: job.notes, "the start")
    urgent = stand_in("exit 0", partition="urgent", cpus_per_node=128, sbatch=["--nodelist=node3"])
    until(lambda: "saved" in job.notes, "the pre-emption")
    assert urgent.settled() == "COMPLETED"
    job.restart()
    until(lambda: job.notes.count("started") == 2, "the second start")
    slurm("scancel", job.id)
    assert job.settled() == "CANCELLED"


def test_slurms_own_warning_and_its_time_limit_both_requeue(stand_in):
    heeding = stand_in("stoppable", time="1")
    deaf = stand_in("trap '' USR1; trap 'exit 75' TERM; linger", time="1")
    assert heeding.settled() == "PENDING", heeding.log
    assert "Told to stop" in heeding.log and "TIME LIMIT" not in heeding.log
    assert deaf.settled() == "PENDING", deaf.log
    assert "TIME LIMIT" in deaf.log


def test_sampling_nodes_run_servers_on_their_own_gpus_and_a_dead_one_ends_the_job(stand_in):
    trainer = 'note rank "$RANK/$WORLD_SIZE" "$SLURMD_NODENAME" "$LOCAL_RANK" "$CUDA_VISIBLE_DEVICES" "$6"; stoppable'
    overrides = "sampler.kind=server", "sampler.tensor_parallel=2"
    trainer = f'echo "$PHYSICS_R1_SERVER_SECRET" >>"$NOTES.secrets"; {trainer}'
    job = stand_in(trainer, *overrides, nodes=3, sampling_nodes=2, gpus_per_node=4)
    until(lambda: len(job.notes) == 4 + 4 + 4, "four servers and four ranks")

    servers = sorted(note.split()[1:] for note in job.notes if note.startswith("server"))
    assert [server[:2] for server in servers] == [
        [node, gpus] for node in ("node2", "node3") for gpus in ("0,1", "2,3")
    ]
    urls = [server[2] for server in servers]
    assert len(set(urls)) == 4
    assert sorted(note for note in job.notes if note.startswith("rank")) == [
        f"rank {rank}/4 node1 {rank} 0,1,2,3 sampler.urls={','.join(urls)}" for rank in range(4)
    ]

    [(secret, holders)] = Counter(job.run.with_suffix(".notes.secrets").read_text().splitlines()).items()
    assert (len(secret), holders) == (64, 8)
    shown = [slurm("ps", "-eww", "-o", "args"), slurm("scontrol", "-dd", "show", "job", job.id)]
    assert not any(secret in text for text in [*shown, *map(Path.read_text, (job.run / "job").iterdir())])

    job.run.with_suffix(".notes.crash").touch()
    assert job.settled() == "FAILED"
    assert job.notes.count("saved") == 4
    assert "A vLLM server ended" in job.log


def test_what_waits_for_a_failed_pool_leaves_the_queue_and_the_report_is_still_written(project, jobs):
    (project.folder / "mine.yaml").write_text("sources.book.path: pool.jsonl")
    (project.folder / "exam.jsonl").write_text('{"problem": "How high is the tower?", "answer": "3 m"}')
    project.cluster(cpus_per_node=1, setup=["[[ $SLURM_JOB_NAME == *-report ]]"])
    reply = project.submit("--pool", "mine.yaml", "--seeds", "1,2", "--eval", "exam.jsonl", "--no-base")
    jobs += submitted(reply.stdout)
    assert len(jobs) == 6, reply.stderr
    assert jobs[-1].settled() == "COMPLETED", jobs[-1].log
    status = json.loads(project.command("status", project.run, "--json").stdout)
    assert [each["state"] for each in status["runs"]] == ["cancelled"] * 2
    assert [each["state"] for each in status["jobs"]] == ["failed", "cancelled", "cancelled", "finished"]
    assert "A set-up line of the cluster file failed" in status["jobs"][0]["cause"] and status["report"]


@pytest.mark.skipif(not shutil.which("apptainer"), reason="needs Apptainer")
def test_a_rank_runs_in_an_apptainer_image_and_hears_the_warning_there(stand_in, tmp_path):
    # The image is empty, and borrows this machine's programs.
    image = tmp_path / "image"
    for name in "usr", "etc", "tmp", "proc", "sys", "dev", "var/tmp", "only-in-the-image":
        (image / name).mkdir(parents=True)
    for name in "bin", "lib", "lib64":
        (image / name).symlink_to(f"usr/{name}")
    keys = {"container": str(image), "container_mounts": ["/usr", str(tmp_path)]}
    job = stand_in('note "$(ls -d /only-in*) $RANK $(grep -c ^steps: "$5")"; stoppable', **keys)
    until(lambda: "started" in job.notes or "Failed" in job.log, "the start")
    job.warn()
    assert job.settled() == "PENDING", job.log
    assert job.notes == ["/only-in-the-image 0 1", "started", "saved"]
