"""Measures `generate --family all`: speed, memory at ten times the count, distinct structures, and the split.

python scripts/bench_families.py [COUNT] [any other flag of `generate`]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any


def generate(count: int, *flags: str) -> list[dict[str, Any]]:
    """Prints what it cost, start-up included, and returns each problem's metadata."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "problems.jsonl"
        command = [sys.executable, "-P", "-m", "physics_r1", "generate", "--family", "all", "--count", str(count)]
        process = subprocess.Popen([*command, "--out", str(out), *flags], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("generate failed.")
        dropped = json.loads(out.with_suffix(".report.json").read_text())["rejections"].get("the methods disagree", 0)
        made = [json.loads(line)["metadata"] for line in out.read_text(encoding="utf-8").splitlines()]
    speed = count / (usage.ru_utime + usage.ru_stime)
    megabytes = usage.ru_maxrss / (1 << (20 if sys.platform == "darwin" else 10))
    print(f"{count:,} {' '.join(flags)}: {speed:.1f} a CPU-second, {megabytes:.0f} MiB, {dropped} disagreements.")
    return made


def main(count: str = "2000", *flags: str) -> None:
    generate(int(count) // 10, "--split", "train", *flags)
    train = generate(int(count), "--split", "train", *flags)
    test = generate(int(count) // 5, "--split", "test", *flags)
    structures = {each["structure"] for each in train}
    name, most = Counter(each["family"] for each in train).most_common(1)[0]
    print(f"{len(structures):,} structures in train. The largest family, {name}, is {most / len(train):.1%}.")
    print(f"{len(structures & {each['structure'] for each in test})} of them are also in test.")


if __name__ == "__main__":
    main(*sys.argv[1:])
