"""Shows that a refactoring changed nothing: the working tree must train, evaluate and generate as a commit does.

python scripts/compare_commits.py [COMMIT]

Each side runs only through its command line, so internal modules may move. The commit is HEAD unless one is named.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests" / "support"))

RECIPE = """\
steps: 3
seed: 0
output_dir: run
reward: dense
model: {name: ../model, lora_rank: 0}
data: {train: ../pool.jsonl, validation_size: 2}
prompt.min_pixels: 1024
rollout: {prompts: 4, group_size: 8, max_tokens: 12}
optimizer: {learning_rate: 1.0e-3, updates: 2, warmup_steps: 0}
distributed.processes: 1
validation.every: 0
grading.workers: 1
"""
COMMANDS = (
    "train ../recipe.yaml",
    "eval ../pool.jsonl --model run --max-tokens 12 --samples 8 --seed 0 --out eval",
    "generate --count 200 --seed 0 --form mixed --diagrams 0.2 --out generated/problems.jsonl",
)
WEIGHTS = "run/checkpoints/step-000003/model/model.safetensors"
RECORDS = ("run/metrics.jsonl", "run/validation.jsonl", "eval/responses.jsonl", "eval/results.jsonl")
MEASURED = re.compile("second|ceiling_share|^memory_")
"""Metrics of time and memory, which differ from run to run."""
_WHERE = (
    "import physics_r1, data_gen, rewards; print(physics_r1.__file__, data_gen.__file__, rewards.__file__, sep='\\n')"
)


def write_inputs(folder: Path) -> None:
    from runs import write_pool
    from tiny_models import save_qwen3_vl

    save_qwen3_vl(folder / "model", thinking=False)
    write_pool(folder, figures=(0, 1, 2))
    (folder / "recipe.yaml").write_text(RECIPE)


def python_of(tree: Path, folder: Path, *arguments: str) -> str:
    """Run Python in `folder`, with `tree` ahead of any installed copy. The CPU and one thread make sums repeatable."""
    settings = {"PYTHONPATH": str(tree), "CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1", "HF_HOME": f"{folder}/hf"}
    command = [sys.executable, "-P", *arguments]
    done = subprocess.run(command, cwd=folder, env=os.environ | settings, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{done.stdout}{done.stderr}\n`python {' '.join(arguments)}` failed for {tree}.")
    return done.stdout


def run_side(tree: Path, out: Path) -> None:
    """Both sides work under the same path, as outputs record it."""
    folder = out.with_name("study")
    folder.mkdir()
    for module in python_of(tree, folder, "-c", _WHERE).splitlines():
        if not Path(module).is_relative_to(tree):
            sys.exit(f"{module} is imported in place of the code in {tree}.")
    for command in COMMANDS:
        print(f"{out.name}: physics-r1 {command}", flush=True)
        python_of(tree, folder, "-m", "physics_r1", *command.split())
    folder.rename(out)


def weights(path: Path) -> dict[str, Any]:
    from safetensors import deserialize

    tensors = sorted(deserialize(path.read_bytes()))
    return {name: (each["dtype"], each["shape"], sha256(each["data"]).hexdigest()) for name, each in tensors}


def outputs(folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each thing that is compared, as its parts by name."""
    yield "weights", weights(folder / WEIGHTS)
    for name in RECORDS:
        records = enumerate(map(json.loads, (folder / name).read_bytes().splitlines()), 1)
        cells = ((line, key, value) for line, record in records for key, value in record.items())
        yield name, {f"line {line}, {key}": json.dumps(value) for line, key, value in cells if not MEASURED.search(key)}
    yield "eval scores", json.loads((folder / "eval/summary.json").read_bytes())["scores"]
    problems = (folder / "generated/problems.jsonl").read_bytes().splitlines()
    yield "problems", {f"line {line}": problem for line, problem in enumerate(problems, 1)}
    yield "figures", {path.name: path.read_bytes() for path in sorted(folder.glob("generated/**/*.png"))}


def report(name: str, before: dict[str, Any], after: dict[str, Any]) -> bool:
    """Print what differs, and return whether all is the same. Where there is nothing, nothing was shown."""
    parts = before | after
    changed = [part for part in parts if before.get(part) != after.get(part)]
    print(f"{name}: {len(changed)} of {len(parts)} differ")
    for part in changed[:3]:
        old, new = (repr(side.get(part)) for side in (before, after))
        first = next((at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
        start = max(0, first - 40)
        print(f"  {part}\n    - {old[start : start + 100]}\n    + {new[start : start + 100]}")
    return bool(parts) and not changed


def unpack(commit: str, folder: Path) -> Path:
    if subprocess.run(["git", "archive", "--prefix=tree/", "-o", folder / "tree.tar", commit], cwd=ROOT).returncode:
        sys.exit(f"'{commit}' cannot be read. Name a commit of this repository.")
    subprocess.run(["tar", "xf", "tree.tar"], cwd=folder, check=True)
    return folder / "tree"


def main(commit: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        tree = unpack(commit, folder)
        write_inputs(folder)
        run_side(tree, folder / "before")
        if weights(folder / "before" / WEIGHTS) == weights(folder / "model/model.safetensors"):
            sys.exit("Training changed no weight, so equal weights would show nothing.")
        run_side(ROOT, folder / "after")
        pairs = zip(outputs(folder / "before"), outputs(folder / "after"), strict=True)
        same = [report(name, before, after) for (name, before), (_, after) in pairs]
    if not all(same):
        sys.exit(f"The working tree does not give the results of {commit}.")
    print(f"The working tree gives the results of {commit}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commit", nargs="?", default="HEAD")
    main(parser.parse_args().commit)
