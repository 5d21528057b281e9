"""Runs the quickstart with partial rollouts and probing, beside the plain one, on three seeds.

python scripts/bench_partial.py FOLDER

Runs that FOLDER already holds are continued, or only read.
"""

import sys
from pathlib import Path

from check_quickstart import train

from physics_r1.runs.records import Records

ARMS = {"partial": ["rollout.staleness=1", "rollout.probe=4"], "plain": []}


def measure(folder: Path, overrides: list[str]) -> str:
    _, accuracy, _ = train("quickstart", folder, overrides)
    tokens = sum(line["sampled_tokens"] for line in Records(folder).read("metrics"))
    return f"{accuracy:.1%} | {tokens:,}"


def main(folder: Path) -> None:
    print("| Seed |", *(f"Accuracy, {arm} | Sampled tokens |" for arm in ARMS))
    print("| --- " * 5 + "|")
    for seed in range(3):
        cells = [measure(folder / f"{arm}-{seed}", [f"seed={seed}", *overrides]) for arm, overrides in ARMS.items()]
        print(f"| {seed} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
