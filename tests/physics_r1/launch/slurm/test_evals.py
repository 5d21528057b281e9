import json
import re
import shlex
import subprocess

import pytest
from typer.testing import CliRunner

from data_gen.errors import InputError
from physics_r1.cli import app

CLUSTER = "--cluster", "cluster.yaml"
STONE = {"problem": "A stone falls from a cliff that is 45 m high. How long does it take?", "answer": "3 s"}


@pytest.fixture
def queue(project, desk, monkeypatch):
    """A Slurm on which jobs wait for ever. Returns the options of each sbatch so far."""
    project.program("sbatch", 'echo "$*" >>sbatch.log; wc -l <sbatch.log')
    project.program("squeue", "[[ -e sbatch.log ]] && echo '2 tiny'")
    monkeypatch.setenv("PATH", project.environment["PATH"])
    log = project.folder / "sbatch.log"
    return lambda: log.read_text().splitlines() if log.exists() else []


def test_the_job_runs_the_eval_as_it_was_typed(project, desk, queue, text_model, awkward):
    project.cluster(gpus_per_node=8, nodes=2)
    arguments = ["pool.jsonl", "--model", str(text_model), "--out", "my eval", f"prompt.system={awkward}"]
    script = desk.command("submit", "eval", *arguments, *CLUSTER, "--dry-run")
    assert {"#SBATCH --nodes=1", "#SBATCH --gres=gpu:8"} <= set(script.splitlines())
    [work] = (line for line in script.splitlines() if line.startswith("supervise "))
    words = subprocess.run(["bash", "-c", f"supervise() {{ printf '%s\\0' \"$@\"; }}; {work}"], capture_output=True)
    assert words.stdout.decode().split("\0")[4:-1] == ["eval", *arguments]
    assert not (project.folder / "my eval").exists()
    assert "Submitted job 1." in desk.command("submit", "eval", *arguments, *CLUSTER)
    assert (project.folder / "my eval/job/job.sbatch").read_text() == script
    assert "--dependency" not in queue()[0]


def test_evals_wait_for_the_job_that_trains(project, desk, queue):
    desk.write("exam.jsonl", [STONE])
    desk.command("submit", "tiny.yaml", *CLUSTER, "--eval", "exam.jsonl")
    assert f"benchmarks: [{project.folder}/exam.jsonl]" in (project.run / "job/job.sbatch").read_text()
    desk.command("submit", "eval", "exam.jsonl", "--model", "runs/tiny", "--out", "later", *CLUSTER)
    assert ["--dependency=afterok:2 " in options for options in queue()] == [False, False, True, False, True]
    script = (project.run / "job/eval/job.sbatch").read_text()
    assert f"eval exam.jsonl --model {shlex.quote(str(project.run))} --checkpoint 2" in script


@pytest.mark.parametrize(
    "arguments",
    [
        "submit tiny.yaml --eval phyx",
        "submit eval phyx --model MODEL --out e",
        "submit eval pool.jsonl --model no/such-model --out e",
        "submit eval pool.jsonl --model MODEL --judge anthropic:some-model --out e",
        "submit eval pool.jsonl --model MODEL --out e prompt.nothing=1",
    ],
)
def test_what_an_offline_node_would_lack_stops_the_submission(desk, queue, text_model, arguments):
    with pytest.raises(InputError, match="Nothing was submitted"):
        desk.command(*arguments.replace("MODEL", str(text_model)).split(), *CLUSTER)
    assert queue() == []


def test_a_prefetched_benchmark_needs_no_hub(project, desk, monkeypatch):
    record = {"id": 4, "question": "Find T.", "answer": "So $T=2$."}
    desk.write("hub/PhysUnivBench_en_OE.json", [record])
    with monkeypatch.context() as online:
        online.setattr("huggingface_hub.snapshot_download", lambda *name, **files: str(project.folder / "hub"))
        desk.command("prefetch", "tiny.yaml", "--eval", "physunibench")
    summary = desk.grade({"4": r"\boxed{2}"}, benchmark="physunibench")
    assert (summary["benchmark"], summary["strict"]) == ("PhysUniBench", 1)
    assert json.loads((project.folder / "out/golds.jsonl").read_text())["answer"] == "2"


@pytest.mark.parametrize(
    "arguments",
    [
        "--eval pool.jsonl",
        "--eval exam.jsonl --seeds 1,2",
        "data.benchmarks=exam.jsonl",
        "data.validation=exam.jsonl",
        "--eval exam.jsonl --sweep data.train=clean.jsonl,pool.jsonl",
        "--eval exam.jsonl data.train=clean.jsonl data.validation=exam.jsonl",
    ],
)
def test_a_run_that_would_see_its_benchmark_is_not_queued(project, desk, queue, arguments):
    desk.write("exam.jsonl", [STONE])
    desk.write("clean.jsonl", clean := desk.read("pool.jsonl"))
    project.pool([*clean, STONE | {"problem": STONE["problem"] + " Neglect the air."}])
    command = ["submit", "tiny.yaml", *CLUSTER, *arguments.split()]
    told = CliRunner().invoke(app, [*command, "--dry-run"]).stderr
    assert re.search(r"error +leaks +\d+ problems of .* are also held out", told)
    with pytest.raises(InputError, match="Nothing was submitted"):
        desk.command(*command)
    assert queue() == []
