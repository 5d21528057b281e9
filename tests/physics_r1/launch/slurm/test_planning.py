"""A study's jobs, and what a second submission adds to them. `test_walkthrough.py` runs one on a real Slurm."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from runs import train
from typer.testing import CliRunner

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.cli import app
from physics_r1.config import load_recipe
from physics_r1.rollouts.model_spec import find_model, overridden
from physics_r1.runs.folder import record_start
from physics_r1.runs.provenance import input_hashes
from physics_r1.runs.study import read_study

STUDY = "--seeds 1,2 --sweep reward=binary,dense --eval exam.jsonl"


@pytest.fixture
def submit(project, pretend, desk):
    """Returns the ids of the jobs that it has queued, and keeps what else it said."""
    desk.write("exam.jsonl", [{"problem": "How long does a stone fall from a cliff of 45 m?", "answer": "3 s"}])
    desk.write("quiz.jsonl", [{"problem": "What is the charge of a neutron?", "answer": "0"}])

    def submit(words=STUDY):
        reply = CliRunner().invoke(app, ["submit", "tiny.yaml", "--cluster", "cluster.yaml", *shlex.split(words)])
        submit.said, submit.printed = reply.stderr, reply.stdout
        if reply.exception:
            raise reply.exception
        return re.findall(r"^Submitted job (\w+)", reply.stdout, re.MULTILINE)

    return submit


def recipe_of(pretend, job):
    """As the job's script would hand it to the trainer."""
    number, _, task = job.partition("_")
    head = pretend.script(number).partition("\nid=")[0]
    text = subprocess.check_output(["bash", "-c", f'SLURM_ARRAY_TASK_ID={task}\n{head}\nprintf %s "$settings"'])
    Path("given.yaml").write_bytes(text)
    return load_recipe("given.yaml")


def words_of(pretend, job):
    [work] = (line for line in pretend.script(job).splitlines() if line.startswith("supervise "))
    words = subprocess.check_output(["bash", "-c", f"supervise() {{ printf '%s\\0' \"$@\"; }}; {work}"], text=True)
    return words.split("\0")[4:-1]


def finish(pretend, job):
    """Leave what a run leaves, without training."""
    recipe = recipe_of(pretend, job)
    record_start(recipe, input_hashes(recipe), None)
    folder = Path(recipe.output_dir)
    (folder / "summary.json").write_text(json.dumps({"steps": recipe.steps}))
    pretend.end(job, folder / "job")
    return folder


def folders(pretend, jobs):
    return [Path(recipe_of(pretend, job).output_dir).name for job in jobs]


def test_a_run_waits_for_the_pool_an_eval_for_its_run_and_the_report_for_the_end_of_all(project, pretend, submit):
    Path("mine.yaml").write_text("sources.book.path: pool.jsonl")
    assert submit(f"{STUDY} --pool mine.yaml --pool split.validation=2") == [
        *("1", "2", "3_0", "3_1", "3_2", "3_3"),
        *"45678",
    ]
    assert pretend.waits == {
        1: "",
        2: "",
        3: "afterok:1",
        **{4 + task: f"afterok:3_{task}" for task in range(4)},
        8: "afterany:1:2:3_0:3_1:3_2:3_3:4:5:6:7",
    }
    assert "The pool is not audited against" in submit.said
    assert words_of(pretend, 1) == ["pool", "mine.yaml", "split.validation=2"]
    assert words_of(pretend, 8) == ["report", str(project.run)]
    data = recipe_of(pretend, "3_2").data
    assert all(f"pools/mine/{part}.jsonl {file}" in pretend.script(1) for part, file in data.sources.items())
    study = read_study(project.run)
    assert [(arm.name, [run.seed for run in arm.runs], arm.base.name) for arm in study.arms] == [
        ("reward=binary", [1, 2], "base"),
        ("reward=dense", [1, 2], "base"),
    ]
    assert [job.id for job in study.jobs] == pretend.queue and study.benchmarks == ["exam"]
    assert submit(f"--pool mine.yaml --pool split.validation=2 {STUDY}") == []
    with pytest.raises(InputError, match="Job 1 is already queued or running"):
        CliRunner().invoke(app, ["submit", "pool", "mine.yaml", "--cluster", "cluster.yaml"], catch_exceptions=False)


def test_only_what_has_failed_is_queued_again_and_a_waiting_report_is_replaced(project, pretend, submit):
    submit()
    pretend.set("2_1", "FAILED")
    pretend.set("4", "PENDING", "DependencyNeverSatisfied")
    pretend.set("2_0", "RUNNING")
    assert submit() == ["8_0", "9", "10"]
    assert folders(pretend, ["8_0"]) == ["reward-binary_seed-2"]
    assert pretend.waits[9] == "afterok:8_0" and pretend.waits[10] == "afterany:1:2_0:8_0:2_2:2_3:3:9:5:6:7"
    assert "7" not in pretend.queue and submit() == []


def test_a_study_that_has_finished_queues_nothing_until_more_is_asked(project, pretend, submit, monkeypatch):
    monkeypatch.setattr("physics_r1.launch.slurm.evals.check_folders", lambda options: iter(()))
    submit("--eval exam.jsonl")
    run = finish(pretend, "2")
    (run / "checkpoints" / "step-000002").mkdir(parents=True)
    for file in "base/exam/summary.json", "evals/exam-step-2/summary.json", "report.html":
        (run / file).parent.mkdir(parents=True, exist_ok=True)
        (run / file).touch()
    for job, part in ("1", "base"), ("3", "eval"), ("4", "report"):
        pretend.end(job, run / "job" / part)
    assert submit("--eval exam.jsonl") == []

    assert submit("--samples 4 --eval exam.jsonl --limit=1") == ["5", "6", "7"]
    assert (pretend.waits[6], pretend.waits[7]) == ("", "afterany:5:6")
    pretend.end("5", run / "job" / "base")
    pretend.end("6", run / "job" / "eval", "Failed with status 1.")
    pretend.end("7", run / "job" / "report")
    assert submit("--limit 1 --eval exam.jsonl --samples=4") == ["8", "9"]
    assert words_of(pretend, 8)[-4:] == ["--limit", "1", "--samples", "4"]


def test_an_eval_that_is_asked_for_more_follows_the_one_that_runs_however_often_it_is_replaced(pretend, submit):
    submit("--eval exam.jsonl --no-base")
    pretend.set("2", "RUNNING")
    assert submit("--eval exam.jsonl,quiz.jsonl --no-base") == ["4", "5"]
    assert submit("--eval exam.jsonl --eval quiz.jsonl --no-base --checkpoint all,best") == ["6", "7"]
    assert (pretend.waits[4], pretend.waits[6]) == ("afterok:1,afterany:2", "afterok:1,afterany:2:4")
    assert pretend.queue == ["1", "2", "6", "7"]
    run = Path.cwd() / "runs" / "tiny"
    model = ["--model", str(run), "--checkpoint", "all,best"]
    assert words_of(pretend, 6) == ["eval", "exam.jsonl", "quiz.jsonl", *model, "--out", str(run / "evals")]


@pytest.mark.parametrize("with_study_file", [True, False], ids=["ours", "of an earlier release"])
@pytest.mark.parametrize(
    ("first", "second", "added"),
    [
        ("--sweep reward=binary,dense --sweep steps=1,2", "--sweep steps=2,1 --sweep reward=dense,binary", []),
        ("--seeds 1 --sweep reward=dense", "--seeds 2,1 --sweep reward=dense", ["reward-dense_seed-2"]),
        ("--seeds 1", "--seeds 1 --sweep reward=dense,binary", ["reward-dense_seed-1"]),
        ("", "--seeds 0,1", ["seed-1"]),
        ("--sweep optimizer.learning_rate=1e-6", "--sweep optimizer.learning_rate=0.000001", []),
        ("--seeds 1 --sweep reward=binary,dense", "--seeds 1 reward=dense", []),
    ],
)
def test_no_run_is_trained_twice_however_the_command_grows(
    project, pretend, submit, with_study_file, first, second, added
):
    for job in submit(first):
        finish(pretend, job)
    if not with_study_file:
        (project.run / "study.json").unlink(missing_ok=True)
    assert folders(pretend, submit(second)) == added


def test_an_override_can_become_an_arm_and_an_arm_can_be_left_out_and_taken_in_again(project, pretend, submit):
    submit("--seeds 1 reward=dense")
    assert folders(pretend, submit("--seeds 1 --sweep reward=binary,dense")) == ["reward-binary_seed-1"]
    assert submit("--seeds 1 --sweep reward=binary") == []
    assert "leaves out seed-1" in submit.said and "scancel 1_0" in submit.said
    assert [run.folder.name for run in read_study(project.run).runs] == ["reward-binary_seed-1"]
    assert submit("--seeds 1 --sweep reward=binary,dense") == []
    assert [(arm.name, arm.runs[0].folder.name) for arm in read_study(project.run).arms] == [
        ("reward=binary", "reward-binary_seed-1"),
        ("reward=dense", "seed-1"),
    ]


def test_a_rewards_weight_is_swept_like_any_key(pretend, submit):
    jobs = submit("reward=dense --sweep reward.terms.format=0,0.1,0.3")
    assert folders(pretend, jobs) == [f"reward.terms.format-{weight}" for weight in ("0", "0.1", "0.3")]
    given = [recipe_of(pretend, job).reward for job in jobs]
    assert given == [
        load_recipe("tiny.yaml", ["reward=dense", f"reward.terms.format={each}"]).reward for each in (0, 0.1, 0.3)
    ]
    assert len(set(given)) == 3 and submit("reward=dense --sweep reward.terms.format=0.3,0.10,0") == []


def test_a_queued_run_is_not_joined_by_seeds_with_other_settings(pretend, submit):
    submit("--seeds 1")
    with pytest.raises(InputError, match=r"Job 1_0 is already queued .* with other settings"):
        submit("--seeds 1,2 optimizer.learning_rate=0.1")
    assert pretend.queue == ["1_0"]


def test_a_job_name_of_the_users_hides_no_job(project, pretend, submit):
    project.cluster(sbatch=["--job-name=mine"])
    assert (submit("--seeds 1"), submit("--seeds 1")) == (["1_0"], [])


def test_the_base_model_is_asked_as_each_arm_asks_it(project, pretend, submit, awkward, text_model):
    examples = json.dumps([{"problem": awkward, "response": "\\boxed{1}"}])
    words = ["--sweep", "prompt.system=null,Be brief.", "--eval", "exam.jsonl", f"prompt.examples={examples}"]
    submit(shlex.join([*words, "model.dtype=float32", "--eval", "sampler.batch_size=2"]))
    for base, run in ("1", "3_0"), ("2", "3_1"):
        *_, model, _, out = (given := words_of(pretend, base))[:6]
        asked, trained = overridden(find_model(model).recipe, given[6:]), recipe_of(pretend, run)
        assert asked.prompt.model_dump(exclude={"max_tokens"}) == trained.prompt.model_dump(exclude={"max_tokens"})
        assert (model, asked.model.dtype, asked.sampler.batch_size) == (str(text_model), "float32", 2)
        assert Path(out).parent == read_study(project.run).arms[int(run[-1])].base
    assert [arm.base.name for arm in read_study(project.run).arms] == ["base", "base-2"]


@pytest.mark.parametrize("begun", [False, True], ids=["queued", "finished"])
def test_every_run_trains_on_the_pool_that_the_study_began_with(project, pretend, desk, submit, begun):
    Path("mine.yaml").write_text("sources.book.path: pool.jsonl\naudit: {against: exam.jsonl, embedders: []}")
    desk.command("pool", "mine.yaml")
    first = read_problems("pools/mine/train.jsonl")
    [job] = submit("--seeds 1 --pool mine.yaml")
    copy = Path(recipe_of(pretend, job).data.train)
    if begun:
        finish(pretend, job)
    project.pool([{"problem": "A new question?", "answer": "1"}])
    desk.command("pool", "mine.yaml")

    [added] = submit("--seeds 1,2 --pool mine.yaml")

    assert "has been built again" in submit.said and recipe_of(pretend, added).data.train == str(copy)
    assert read_problems(copy) == first != read_problems("pools/mine/train.jsonl")
    assert len(list(copy.parent.glob("audited/*.json"))) == 1


def test_an_edited_file_is_refused_until_nothing_depends_on_the_old_one(project, pretend, submit):
    submit("--seeds 1")
    project.pool([{"problem": f"Another {thing}?", "answer": "1"} for thing in ("cart", "lens")])
    with pytest.raises(InputError, match="Nothing was submitted"):
        submit("--seeds 1,2")
    [original] = re.findall(r"by naming (\S+) in its place", submit.said)
    assert len(read_problems(recipe_of(pretend, *submit(f"--seeds 1,2 data.train={original}")).data.train)) == 10
    for job in pretend.queue:
        pretend.end(job)
    assert len(read_problems(recipe_of(pretend, *submit("--seeds 1")).data.train)) == 2


def test_a_named_validation_set_is_copied_too(project, pretend, submit):
    [job] = submit("--seeds 1 data.validation_sets.quiz=quiz.jsonl")
    copy = Path(recipe_of(pretend, job).data.validation_sets["quiz"])
    assert copy.is_relative_to(project.run / "job") and read_problems(copy) == read_problems("quiz.jsonl")


def test_a_seed_that_is_added_later_gets_the_commit_that_the_others_had(
    project, pretend, submit, text_model, monkeypatch
):
    home = project.folder / "hub" / "models--lab--tiny"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(home.parent))
    (home / "refs").mkdir(parents=True)
    jobs = []
    for commit, seeds in ("a" * 40, "1"), ("b" * 40, "1,2"):
        shutil.copytree(text_model, home / "snapshots" / commit)
        (home / "refs" / "main").write_text(commit)
        jobs += submit(f"model.name=lab/tiny --seeds {seeds}")
    assert [recipe_of(pretend, job).model.revision for job in jobs] == ["a" * 40] * 2


def test_the_report_takes_one_gpu_only_where_slurm_insists(project, pretend, submit):
    project.cluster(gpus_per_node=8, memory="700G", partition="gpu", sbatch=["--exclusive", "--qos=high"])
    (pretend.folder / "refuse").write_text("PHYSICS_R1_GPUS=0")
    report = submit("--eval exam.jsonl rollout.prompts=8")[-1]
    asked = set(re.findall(r"^#SBATCH (\S+)", pretend.script(report), re.MULTILINE))
    assert {"--gres=gpu:1", "--mem=8G", "--cpus-per-task=1", "--qos=high"} <= asked and "--exclusive" not in asked
    (pretend.folder / "refuse").unlink()
    project.cluster(gpus_per_node=8, partition="gpu", cpu_partition="cpu")
    pretend.end(report)
    script = pretend.script(*submit("--eval exam.jsonl rollout.prompts=8"))
    assert "--partition=cpu" in script and "--gres" not in script


def test_a_submission_that_slurm_cuts_short_is_completed_by_the_next(project, pretend, submit):
    (pretend.folder / "refuse").write_text("--job-name=tiny-eval")
    with pytest.raises(InputError, match="Slurm refused"):
        submit()
    assert len(read_study(project.run).jobs) == 5
    (pretend.folder / "refuse").unlink()
    assert submit() == list("34567")


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--samples 4", "Name their benchmark with --eval"),
        ("--seed 1,2", "Name their benchmark with --eval"),
        ("--sweeps reward=dense", "Did you mean --sweep"),
        ("--eval exam.jsonl --out here", "take no --out"),
        ("--eval exam.jsonl --checkpoint first", "--checkpoint cannot be 'first'"),
        ("--eval exam.jsonl --checkpoint 3", "No checkpoint is saved at step 3"),
        ("--eval exam.jsonl --checkpoint 1 steps=9 checkpoint.every=1", "will have been removed"),
        ("--eval exam.jsonl --checkpoint best data.validation_size=0", "has no best checkpoint"),
        ("--eval exam.jsonl --samples 4 --temperature 0", "all samples would be the same"),
        ("--eval exam.jsonl --where colour=red", "colour"),
        ("--eval exam.jsonl --eval steps=3", "not an override that an eval takes"),
        ("--pool quickstart-pool data.train=pool.jsonl", "No run would train on the pool"),
        ("--sweep reward.terms.formt=0,1", "formt"),
    ],
)
def test_a_mistake_is_found_before_anything_is_queued(project, pretend, submit, words, said):
    with pytest.raises(InputError) as refusal:
        submit(words)
    assert said in f"{submit.said}{refusal.value}"
    assert not pretend.queue and not project.run.exists()


def test_a_dry_run_shows_the_plan_what_differs_each_script_once_and_the_errors_last(project, pretend, submit):
    words = "--seeds 1,2,3 --sweep reward=binary,dense --eval exam.jsonl data.validation=absent.jsonl --dry-run"
    assert submit(words) == []
    told = submit.said.splitlines()
    assert re.search(r"Train +6 jobs\n", submit.said) and re.search(r"folder +seed +reward +job\n", submit.said)
    assert re.search(r"reward-dense_seed-3 +3 +dense +new", submit.said)
    assert told[-1].startswith("error") and "absent.jsonl" in told[-1]
    once = "rollout:", "ask_slurm()", " report /", "--job-name=tiny-eval", "--job-name=tiny-base"
    assert [submit.printed.count(each) for each in once] == [1] * len(once)
    assert subprocess.run(["bash", "-n"], input=submit.printed, text=True).returncode == 0
    assert not project.run.exists()


@pytest.mark.parametrize("rank", [0, 4])
def test_a_study_keeps_the_weights_that_it_takes_from_a_run_which_goes_on(project, pretend, submit, rank):
    def train_first(steps):
        train(load_recipe("tiny.yaml", [*keys, "output_dir=first", f"steps={steps}", "checkpoint.keep=1"]))

    def weights(folder):
        return [file.read_bytes() for file in Path(folder).glob("*.safetensors")]

    keys = (
        f"model.lora_rank={rank}",
        "data.validation_size=0",
        "optimizer.weight_decay=1",
        "optimizer.learning_rate=0.1",
    )
    train_first(1)
    first = weights("first/checkpoints/step-000001/model")
    words = f"model.name=first {' '.join(keys)} steps=1 prompt.system=Hello --eval exam.jsonl --max-tokens 4"
    base, run, *_ = submit(f"{words} --seeds 1,2")
    train_first(2)
    assert not Path("first/checkpoints/step-000001").exists()
    assert weights("first/checkpoints/step-000002/model") != first

    train(recipe_of(pretend, run))
    command = words_of(pretend, base)
    assert CliRunner().invoke(app, command, catch_exceptions=False).exit_code == 0
    assert weights(command[command.index("--model") + 1]) == first
    assert submit(f"{words} --seeds 1,2") == []
    shutil.rmtree("first")
    added, *_ = submit(f"{words} --seeds 1,2,3")
    assert recipe_of(pretend, added).seed == 3 and weights(recipe_of(pretend, added).model.weights) == first


def test_the_version_is_the_packages():
    from importlib import metadata

    printed = subprocess.check_output([sys.executable, "-P", "-m", "physics_r1", "--version"], text=True)
    assert printed == f"physics-r1 {metadata.version('physics-r1')}\n"
