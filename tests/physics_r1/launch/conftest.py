import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from evals import checker, desk  # noqa: F401

AWKWARD = "a b 'c' \"d\" $HOME `touch made` $(touch made) %j #e;\n#SBATCH --hold\nRECIPE\r\tü"

# The published config.json of Qwen3-VL-8B, as far as it decides sizes.
QWEN3_VL_8B = {
    "model_type": "qwen3_vl",
    "tie_word_embeddings": False,
    "text_config": {
        "model_type": "qwen3_vl_text",
        "vocab_size": 151936,
        "hidden_size": 4096,
        "intermediate_size": 12288,
        "num_hidden_layers": 36,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "head_dim": 128,
        "attention_bias": False,
        "max_position_embeddings": 262144,
        "rope_theta": 5000000,
        "rope_scaling": {"mrope_interleaved": True, "mrope_section": [24, 20, 20], "rope_type": "default"},
    },
    "vision_config": {
        "depth": 27,
        "hidden_size": 1152,
        "intermediate_size": 4304,
        "num_heads": 16,
        "in_channels": 3,
        "patch_size": 16,
        "spatial_merge_size": 2,
        "temporal_patch_size": 2,
        "num_position_embeddings": 2304,
        "out_hidden_size": 4096,
        "deepstack_visual_indexes": [8, 16, 24],
    },
}


@pytest.fixture
def awkward():
    """Text that a shell, sbatch or a here-document would act on."""
    return AWKWARD


@pytest.fixture
def config_8b(tmp_path):
    folder = tmp_path / "8b"
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(QWEN3_VL_8B))
    return folder


class Project:
    """A user's working folder, with a recipe, a pool and a cluster file."""

    def __init__(self, folder: Path, model: Path):
        self.folder = folder
        self.run = folder / "runs" / "tiny"
        self.environment = {"HF_HOME": str(folder / "hf"), "HF_HUB_OFFLINE": "1"}
        self.pool([{"problem": f"Question {n}?", "answer": "AB"[n % 2], "choices": ["x", "y"]} for n in range(10)])
        recipe = {
            "steps": 2,
            "model": {"name": str(model)},
            "data": {"train": "pool.jsonl"},
            "rollout": {"prompts": 2, "group_size": 4, "max_tokens": 6},
            "algorithm": {"filter": "none"},
            "optimizer": {"updates": 1},
            "grading": {"workers": 1},
        }
        (folder / "tiny.yaml").write_text(yaml.safe_dump(recipe))
        self.cluster()

    def pool(self, records):
        (self.folder / "pool.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))

    def cluster(self, **keys):
        (self.folder / "cluster.yaml").write_text(yaml.safe_dump({"gpus_per_node": 0, "offline": True} | keys))

    def program(self, name, body):
        """Put a shell script in front of the PATH."""
        path = self.folder / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/bash\n{body}\n")
        path.chmod(0o755)
        self.environment["PATH"] = f"{path.parent}:{os.environ['PATH']}"
        return path

    def command(self, *arguments, python=()):
        inherited = {name: value for name, value in os.environ.items() if name not in ("HF_HUB_CACHE", "HF_ENDPOINT")}
        reply = subprocess.run(
            [sys.executable, "-P", *python, "-m", "physics_r1", *map(str, arguments)],
            capture_output=True,
            text=True,
            cwd=self.folder,
            env=inherited | self.environment,
        )
        assert "Traceback" not in reply.stderr, reply.stderr
        return reply

    def submit(self, *arguments, **options):
        return self.command("submit", "tiny.yaml", "--cluster", "cluster.yaml", *arguments, **options)


class PretendSlurm:
    """Its jobs wait until a test ends them."""

    def __init__(self, project):
        self.folder = project.folder / "slurm"
        self.folder.mkdir()
        (self.folder / "queue").touch()
        project.program(
            "sbatch",
            f"""cd {self.folder}; script=${{@: -1}}
            if [[ -e refuse ]] && grep -qf refuse "$script"; then echo QOSMinGRES >&2; exit 1; fi
            echo "$*" >>calls; id=$(wc -l <calls); cp "$script" "$id.sbatch"
            name=$(sed -n 's/^#SBATCH --job-name=//p' "$script" | tail -n 1)
            last=$(sed -n 's/^#SBATCH --array=0-\\([0-9]*\\).*/\\1/p' "$script")
            for job in $([[ $last ]] && seq -f "${{id}}_%g" 0 "$last" || echo "$id"); do
                printf '%s %s\\tPENDING\\tPriority\\n' "$job" "$name" >>queue
            done
            echo "$id"
            """,
        )
        project.program("squeue", f"cat {self.folder}/queue")
        project.program("scancel", f'for job in "${{@:3}}"; do sed -i "/^$job .*PENDING/d" {self.folder}/queue; done')

    @property
    def waits(self):
        """By job, its dependencies."""
        calls = (self.folder / "calls").read_text().splitlines() if (self.folder / "calls").exists() else []
        return {number: "".join(re.findall(r"--dependency=(\S+)", call)) for number, call in enumerate(calls, 1)}

    @property
    def queue(self):
        return [line.split()[0] for line in (self.folder / "queue").read_text().splitlines()]

    def script(self, job):
        return (self.folder / f"{job}.sbatch").read_text()

    def set(self, job, state, reason="None"):
        queue = self.folder / "queue"
        queue.write_text(re.sub(rf"(?m)^({job} \S+)\t.*", rf"\1\t{state}\t{reason}", queue.read_text()))

    def end(self, job, job_folder=None, said="Finished."):
        """It leaves the queue, and a log if it had started."""
        queue = self.folder / "queue"
        queue.write_text(re.sub(rf"(?m)^{job} .*\n", "", queue.read_text()))
        if job_folder:
            *before, last = said.split("\n")
            stamp = "[2026-01-02 03:04:05]"
            lines = [f"{stamp} Job {job} starts on node, after 0 restarts.", *before, f"{stamp} {last}" * bool(last)]
            (job_folder / f"slurm-{job}.log").write_text("\n".join(lines) + "\n")


@pytest.fixture
def pretend(project, desk, monkeypatch):  # noqa: F811
    """For `desk.command`. Grading the golds takes a process, and has tests of its own."""
    slurm = PretendSlurm(project)
    monkeypatch.setenv("PATH", project.environment["PATH"])
    monkeypatch.setattr("physics_r1.launch.slurm.planning.check_records", lambda runs: ())
    return slurm


@pytest.fixture
def project(tmp_path, text_model, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path, text_model)
