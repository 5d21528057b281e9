"""Runs a quickstart on three seeds, and fails unless each gains 20 points held out and its controls do not.

The control of `quickstart` is a run with shuffled rewards. Those of `quickstart-vision` are each trained model's evals
with blank figures, and with figures swapped between problems that have different answers.

python scripts/check_quickstart.py FOLDER [--recipe quickstart-vision]
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from PIL import Image

from data_gen.problem import Problem, read_problems, write_problems
from physics_r1.config import load_recipe
from physics_r1.runtime.outputs import read_lines

SEEDS = {f"seed-{seed}": [f"seed={seed}"] for seed in range(3)}
GAIN = 0.20
COSTS = ["Time", "CPU time", "Peak memory"]


def physics_r1(*arguments: object) -> list[str]:
    """Runs a command, and returns its `COSTS`."""
    command = [sys.executable, "-P", "-m", "physics_r1", *map(str, arguments)]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        sys.exit(f"`physics-r1 {' '.join(command[4:])}` failed.")
    seconds, cpu_seconds = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return [f"{seconds:.0f} s", f"{cpu_seconds:.0f} s", f"{usage.ru_maxrss * 1024 / 1e9:.1f} GB"]


def train(recipe: str, run: Path, overrides: list[str]) -> tuple[float, float, list[str]]:
    """The held-out accuracy before and after, and the costs."""
    costs = physics_r1("train", recipe, f"output_dir={run}", *overrides)
    summary = json.loads((run / "summary.json").read_text())
    return summary["accuracy_before"], summary["accuracy_after"], costs


def print_row(*cells: str | float) -> None:
    print("|", " | ".join(cell if isinstance(cell, str) else f"{cell:.1%}" for cell in cells), "|", flush=True)


def print_header(*names: str) -> None:
    print_row(*names)
    print_row(*["---"] * len(names))


def check_text(folder: Path) -> Iterator[str]:
    """Prints the table, and yields each miss."""
    print_header("Run", "Before", "After", *COSTS)
    for name, overrides in (SEEDS | {"shuffled": ["algorithm.shuffle_rewards=true"]}).items():
        before, after, costs = train("quickstart", folder / name, overrides)
        print_row(name, before, after, *costs)
        if (after - before >= GAIN) == (name == "shuffled"):
            yield f"{name} is on the wrong side of a gain of {GAIN:.0%}."


def write_controls(problems: list[Problem], folder: Path) -> list[Path]:
    """The problems with a white figure, and with the figure of the next problem that has another answer."""
    white = folder.absolute() / "blank.png"
    with Image.open(problems[0].images[0]) as figure:
        Image.new("RGB", figure.size, "white").save(white)
    blank = [problem.model_copy(update={"images": [str(white)]}) for problem in problems]
    swapped = []
    for index, problem in enumerate(problems):
        other = next(each for each in problems[index:] + problems[:index] if each.answer != problem.answer)
        swapped.append(problem.model_copy(update={"images": other.images}))
    write_problems(folder / "blank.jsonl", blank)
    write_problems(folder / "swapped.jsonl", swapped)
    return [folder / "blank.jsonl", folder / "swapped.jsonl"]


def check_vision(folder: Path) -> Iterator[str]:
    """Prints the table, and yields each miss."""
    recipe = load_recipe("quickstart-vision")
    held_out = Path(str(recipe.data.validation))
    problems = read_problems(held_out)
    guessing = max(Counter(problem.answer for problem in problems).values()) / len(problems)
    files = [held_out, *write_controls(problems, folder)]
    print(f"Guessing the commonest answer gives {guessing:.1%}.\n")
    print_header("Run", "Readable before", "Before", "After", "Blank", "Swapped", *COSTS)
    for name, overrides in SEEDS.items():
        run, evals = folder / name, folder / f"{name}-evals"
        before, after, costs = train("quickstart-vision", run, overrides)
        physics_r1("eval", *files, "--model", run, "--max-tokens", recipe.rollout.max_tokens, "--out", evals)
        again, blank, swapped = (
            json.loads(next(evals.glob(f"{file.stem}*/summary.json")).read_text())["strict"] for file in files
        )
        first = list(read_lines(run / "rollouts" / "validation-000000.jsonl", "Run the check again"))
        readable = sum(str(row["answer"]).removesuffix(".").isdigit() for row in first) / len(first)
        print_row(name, readable, before, after, blank, swapped, *costs)
        if after - before < GAIN:
            yield f"{name} gains less than {GAIN:.0%}."
        if round(again, 6) != round(after, 6):
            yield f"{name} has {again:.1%} in `eval`, and {after:.1%} in its own validation."
        if max(blank, swapped) > guessing:
            yield f"{name} beats guessing without its figures."


CHECKS: dict[str, Callable[[Path], Iterator[str]]] = {"quickstart": check_text, "quickstart-vision": check_vision}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="A new folder for the runs.")
    parser.add_argument("--recipe", choices=CHECKS, default="quickstart")
    options = parser.parse_args()
    if options.folder.exists():
        parser.error(f"{options.folder} exists, and its runs would not be timed again. Choose another.")
    options.folder.mkdir(parents=True)
    if misses := list(CHECKS[options.recipe](options.folder)):
        sys.exit("\n".join(misses))


if __name__ == "__main__":
    main()
