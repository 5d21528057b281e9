"""Stores a small pool, run and eval as this release writes them, for later releases to be tested against.

python scripts/write_stored_samples.py tests/stored/NAME

They are made in /tmp/study-NAME, which is the path that they record. The run is stopped after its second step, as by
a pre-emption, so that its checkpoint holds partial rollouts.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

sys.path.append(str(SUPPORT := Path(__file__).resolve().parents[1] / "tests" / "support"))

from runs import CHOICES, command, write_lines, write_pool
from tiny_models import save_text_model

RECIPE = """\
steps: 20
seed: 0
output_dir: run
reward: dense
model.name: model
data: {train: pool/train.jsonl, validation: pool/validation.jsonl}
algorithm.filter: none
rollout: {prompts: 1, group_size: 4, max_tokens: 300, temperature: 1.3, staleness: 15}
optimizer: {learning_rate: 1.0e-3, updates: 1}
checkpoint: {every: 2, keep: 1}
validation.every: 0
grading.workers: 1
"""
STOP = "SIGUSR1", "physics_r1.training.collecting.collector:Collector.collect", "3"
POOL = """\
output_dir: pool
sources:
  own: {path: pool.jsonl}
  generated: {generate: {count: 2, max_formulas: 1, form: choice}}
audit: {against: exam.jsonl, embedders: []}
split.validation: 2
"""


def main(out: Path) -> None:
    study = Path(f"/tmp/study-{out.name}")
    study.mkdir()
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "head_dim": 2}
    save_text_model(study / "model", **sizes, initializer_range=0.002)
    write_pool(study)
    exam = [{"id": thing, "problem": f"How does a {thing} tilt?", "answer": "B"} for thing in ("mast", "raft", "top")]
    write_lines(study / "exam.jsonl", [problem | {"choices": CHOICES} for problem in exam])
    (study / "recipe.yaml").write_text(RECIPE)
    (study / "pool.yaml").write_text(POOL)
    evaluate = "eval exam.jsonl --model run --max-tokens 16 --samples 12 --out eval"
    subprocess.run(command("pool", "pool.yaml"), cwd=study, check=True)
    subprocess.run([sys.executable, SUPPORT / "interrupted_train.py", *STOP, "train", "recipe.yaml"], cwd=study)
    begun = json.loads((study / "run/checkpoints/step-000002/state.json").read_text())["stream"]["begun"]
    if all(len(group["completions"]) == len(group["ended"]) for group in begun):
        sys.exit(f"The checkpoint holds no partial rollout. Remove {study}, and try another seed.")
    subprocess.run(command(*evaluate.split()), cwd=study, check=True)
    shutil.copytree(study, out, ignore=shutil.ignore_patterns("*.html", "*.lock"))
    shutil.rmtree(study)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
