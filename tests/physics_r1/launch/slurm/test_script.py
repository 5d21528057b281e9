import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from physics_r1.config import load_recipe
from physics_r1.config.cluster import Cluster, example_for, load_cluster
from physics_r1.config.loading import shipped
from physics_r1.launch.slurm.script import Command, render_command, render_script, shell_word
from physics_r1.launch.slurm.sweep import expand


def script_of(runs, cluster):
    folder = Path(runs[0].output_dir)
    return render_script(runs, cluster, folder.parent if runs[1:] else folder).text


def seeds_of(recipe, *overrides, sweeps=()):
    return [member.recipe for member in expand(recipe, overrides, "1,2", sweeps)]


def options(script):
    return dict(
        line.removeprefix("#SBATCH ").partition("=")[::2] for line in script.split("\n") if line[:7] == "#SBATCH"
    )


@settings(max_examples=25, deadline=None)
@given(st.lists(st.binary().filter(lambda word: b"\0" not in word) | st.text("'\\$`\n\r\"a0ü “").map(str.encode)))
def test_bash_reads_any_word_back_as_it_was(words):
    line = " ".join(shell_word(os.fsdecode(word)) for word in [b"first", *words])
    assert line.isprintable()
    assert subprocess.check_output(["bash", "-c", f"printf '%s\\0' {line}"]).split(b"\0")[1:-1] == words


@pytest.mark.parametrize(
    ("name", "nodes", "gpus"),
    [("qwen3-vl-8b", 1, 8), ("qwen3-vl-8b-2x8", 2, 8), ("qwen3-vl-8b-2x8-servers", 2, 8), ("qwen3-vl-8b-lora", 1, 1)],
)
def test_each_shipped_recipe_asks_for_the_machines_that_it_is_meant_for(name, nodes, gpus):
    recipe = load_recipe(name)
    asked = options(script_of([recipe], load_cluster(example_for(name, recipe))))
    assert (asked["--nodes"], asked["--gres"], asked["--ntasks-per-node"]) == (str(nodes), f"gpu:{gpus}", str(gpus))
    assert "--array" not in asked


@pytest.mark.parametrize("name", [path.stem for path in sorted(shipped("recipes").glob("*.yaml"))])
def test_every_shipped_recipe_has_a_dry_run_in_an_empty_folder(name, tmp_path, desk):
    asked = options(desk.command("submit", name, "--dry-run"))
    assert (asked["--job-name"], asked["--output"]) == (name, f"{tmp_path}/runs/{name}/job/slurm-%j.log")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="needs shellcheck, which scripts/start_slurm.sh installs")
def test_scripts_pass_shellcheck(tmp_path, awkward):
    scripts = [Path(__file__).parents[4] / "scripts" / "start_slurm.sh"]
    for name in ("qwen3-vl-8b", "qwen3-vl-8b-2x8-servers", "quickstart"):
        recipe = load_recipe(name)
        cluster = load_cluster(example_for(name, recipe))
        scripts.append(tmp_path / name)
        scripts[-1].write_text(script_of([recipe], cluster))
    runs = seeds_of("qwen3-vl-8b-2x8-servers", f"output_dir=/{awkward}“", f"prompt.system={awkward}")
    cluster = load_cluster("2x8-servers").model_copy(update={"offline": True, "setup": ["source ~/env/bin/activate"]})
    command = Command("name", ["pool", awkward], tmp_path / "job", [tmp_path], ["module", awkward])
    for image in None, "image.sif", "image.sqsh":
        nodes = cluster.model_copy(update={"container": image, "local_disk": image and "$TMPDIR/mine"})
        for kind, text in ("array", script_of(runs, nodes)), ("command", render_command(command, nodes).text):
            scripts.append(tmp_path / f"{kind}-{image}")
            scripts[-1].write_text(text)

    reply = subprocess.run(["shellcheck", *scripts], capture_output=True, text=True)

    assert (reply.returncode, reply.stdout) == (0, "")


@pytest.mark.parametrize("task", [0, 3])
def test_a_task_hands_the_trainer_its_own_recipe_with_awkward_text_unchanged(project, awkward, task, monkeypatch):
    folder = project.folder / f"{awkward}\\"
    folder.mkdir()
    monkeypatch.chdir(folder)
    overrides, sweeps = (f"prompt.system={awkward}\\", "model.revision=1e5"), ["prompt.max_tokens=90,99"]
    runs = seeds_of(str(project.folder / "tiny.yaml"), *overrides, f"data.benchmarks={awkward}", sweeps=sweeps)
    script = script_of(runs, load_cluster("1x1"))
    project.program("scontrol", "echo node")
    project.program("sinfo", "echo node")
    project.program("srun", 'cp "${@: -1}" given.yaml')
    slurm = {"SLURM_JOB_ID": "7", "SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": str(task)}

    subprocess.run(["bash", "-c", script], env=os.environ | project.environment | slurm, cwd=project.folder, check=True)

    assert load_recipe(folder / "given.yaml") == runs[task]
    assert "--hold" not in options(script) and "\r" not in script
    assert not list(project.folder.rglob("made"))


@pytest.mark.parametrize(
    ("sinfo", "address"),
    [("[[ $SINFO_PARTITION ]] || echo 10.0.0.7", "10.0.0.7"), (":", "node")],
    ids=["filtered by the user's profile", "private"],
)
def test_the_ranks_find_the_first_node_however_sinfo_is_set_up(project, sinfo, address):
    recipe = load_recipe("tiny.yaml")
    script = script_of([recipe], load_cluster("1x1"))
    project.program("scontrol", "echo node")
    project.program("sinfo", sinfo)
    project.program("srun", 'printf %s "$MASTER_ADDR" >address')
    slurm = {"SLURM_JOB_ID": "7", "SINFO_PARTITION": "other"}

    subprocess.run(["bash", "-c", script], env=os.environ | project.environment | slurm, check=True)

    assert Path("address").read_text() == address


def test_the_cluster_file_chooses_the_gpu_and_limits_the_array(project):
    asked = options(script_of(seeds_of("tiny.yaml"), Cluster(gpus_per_node=2, gpu_type="h100", array_limit=1)))
    assert (asked["--gres"], asked["--array"]) == ("gpu:h100:2", "0-1%1")
    assert asked["--output"] == f"{project.run}/job/slurm-%A_%a.log"


@pytest.fixture
def environment_of_a_rank(project, monkeypatch):
    """Runs an array's second task, with an srun that starts one rank and a Python that prints its environment."""
    project.program("scontrol", "echo node")
    project.program("sinfo", "echo node")
    project.program("srun", 'printf "%s\\n" "$@" >options; while [[ $1 == -* ]]; do shift; done; SLURM_PROCID=0 "$@"')
    monkeypatch.setattr("sys.executable", str(project.program("python-of-mine", "env -0 >environment")))

    def run(variables=(), **keys):
        runs = seeds_of("tiny.yaml", sweeps=["reward=dense"])
        script = script_of(runs, Cluster(gpus_per_node=0, container_python=sys.executable, **keys))
        slurm = {"SLURM_JOB_ID": "7", "SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "1"}
        given = {"PATH": project.environment["PATH"], "SLURM_TMPDIR": str(project.folder / "local"), **dict(variables)}
        subprocess.run(["bash", "-c", script], env=given | slurm, check=True)
        return dict(each.split("=", 1) for each in Path("environment").read_text().split("\0")[:-1])

    return run


def test_compilers_keep_their_caches_on_the_nodes_disk_in_a_folder_of_the_users_own(project, environment_of_a_rank):
    own = project.folder / "local" / f"physics-r1-{os.getuid()}"
    found = environment_of_a_rank({"VLLM_CACHE_ROOT": "/chosen"})
    assert (found["TRITON_CACHE_DIR"], found["TORCHINDUCTOR_CACHE_DIR"]) == (f"{own}/triton", f"{own}/inductor")
    assert found["VLLM_CACHE_ROOT"] == "/chosen" and own.stat().st_mode & 0o777 == 0o700
    found = environment_of_a_rank({"FAST": str(project.folder)}, local_disk="$FAST/nvme")
    assert found["VLLM_CACHE_ROOT"] == f"{project.folder}/nvme/{own.name}/vllm"
    own.rmdir()
    own.symlink_to(project.folder)
    assert not environment_of_a_rank({"TMPDIR": str(own.parent)})["TRITON_CACHE_DIR"].startswith(str(own))


def test_the_seeds_of_an_arm_are_one_group_in_wandb_unless_another_is_named(environment_of_a_rank):
    def names(*variables, **keys):
        found = environment_of_a_rank(variables, **keys)
        return found.get("WANDB_PROJECT"), found["WANDB_RUN_GROUP"]

    assert names() == (None, "tiny/reward-dense")
    assert names(("WANDB_RUN_GROUP", "of the shell")) == (None, "of the shell")
    assert names(("WANDB_RUN_GROUP", "of the shell"), wandb_project="a b", wandb_group="$c") == ("a b", "$c")


def test_pyxis_is_given_the_image_and_the_folders_that_the_run_needs(project, environment_of_a_rank, text_model):
    environment_of_a_rank(container="docker://example.org#lab/image:1", container_mounts=["/data", "/a:/b"])
    asked = dict(line.partition("=")[::2] for line in Path("options").read_text().splitlines() if line[:2] == "--")
    assert (asked["--container-image"], asked["--container-workdir"]) == (
        "example.org#lab/image:1",
        str(project.folder),
    )
    mounts = set(asked["--container-mounts"].split(","))
    assert {f"{project.folder}:{project.folder}", f"{text_model}:{text_model}", "/data:/data", "/a:/b"} <= mounts
    assert f"{project.run}:{project.run}" not in mounts


def test_each_start_gives_its_servers_and_ranks_a_new_secret_that_is_written_nowhere(project):
    recipe = load_recipe("tiny.yaml", ["sampler.kind=server"])
    cluster = load_cluster("2x8-servers").model_copy(update={"setup": ["set -xv"]})
    script = script_of([recipe], cluster)
    project.program("scontrol", "echo first; echo second")
    project.program("sinfo", "echo 127.0.0.1")
    # The servers outlast the trainer, which waits until they have spoken.
    project.program(
        "srun",
        """echo "$*" >>arguments; echo "$PHYSICS_R1_SERVER_SECRET $PHYSICS_R1_GPUS" >&9
        if [[ $* == *--label* ]]; then touch up; while [[ -e /proc/$JOB ]]; do sleep 0.05; done; else
        until rm up 2>/dev/null; do sleep 0.05; done; fi""",
    )
    variables = os.environ | project.environment | {"SLURM_JOB_ID": "7", "PHYSICS_R1_SERVER_SECRET": "of the shell"}

    def start():
        command = ["bash", "-c", f"exec 9>&1; export JOB=$$\n{script}"]
        with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as job:
            assert job.wait() == 0
            return job.stdout.read().splitlines()

    (servers, ranks), (again, _) = start(), start()

    assert servers == ranks != again and re.fullmatch("[0-9a-f]{64} 8", servers)
    files = [path for path in project.folder.rglob("*") if path.is_file()]
    assert not any(servers[:64] in text for text in [script, *map(Path.read_text, files)])
