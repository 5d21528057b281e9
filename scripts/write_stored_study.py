"""Stores a small study as `submit` leaves it, for later releases to be tested against.

python scripts/write_stored_study.py tests/stored/NAME/study

It needs the Slurm that scripts/start_slurm.sh starts. The model and the problems are those of tests/stored/0.1.
The study is made in /tmp/study, which is the path that it records.
"""

import shutil
import subprocess
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))

from slurm_jobs import submitted, until_ended

PLACE = Path("/tmp/study")
INPUTS = Path(__file__).resolve().parents[1] / "tests" / "stored" / "0.1"
SUBMIT = "submit recipe.yaml --cluster cluster.yaml output_dir=study steps=1 --seeds 1 --sweep reward=binary,dense"


def main(out: Path) -> None:
    shutil.copytree(INPUTS, PLACE, ignore=shutil.ignore_patterns("study"))
    (PLACE / "cluster.yaml").write_text("gpus_per_node: 0\ncpus_per_node: 1\n")
    (PLACE / "venv").symlink_to(sys.prefix)  # A job script names its Python.
    command = [f"{PLACE}/venv/bin/python", "-P", "-m", "physics_r1", *SUBMIT.split(), "--eval", "exam.jsonl"]
    until_ended(submitted(subprocess.check_output(command, cwd=PLACE, text=True)))
    shutil.copytree(PLACE / "study", out, ignore=shutil.ignore_patterns("*.html", "*.lock"))
    shutil.rmtree(PLACE)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
