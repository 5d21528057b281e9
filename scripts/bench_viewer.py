"""Times the viewer on a large run, beside a plain scan that parses every line.

    python scripts/bench_viewer.py [--folder DIR]

It writes a run of 1.5 GB to a temporary folder, and removes it. The run with ten times the steps is made of hard links
to the same files, so it takes no more room. CPU time is the viewer's own, and holds on a loaded machine too.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx
import psutil

from data_gen.problem import Problem, write_problems
from physics_r1.runs.folder import own_copy
from physics_r1.runtime.outputs import write_lines

GROUP, POOL, BYTES = 16, 2_400, 15_000
RARE, COMMON = "As an afterthought", "conserved"
WORDS = """the a of so then we force energy mass speed is gives conserved momentum field charge let wait check units
angle θ ω spring block equation therefore because first next using substitute"""


def write_run(folder: Path, steps: int, rollouts: int) -> None:
    """One gold in twenty is wrong, and one response in a thousand holds the RARE phrase."""
    draw, words = random.Random(0), WORDS.split()
    sentences = [
        " ".join(draw.choices(words, k=12))
        + rf" $\frac{{m v^{n % 4}}}{{r}} = {draw.random() * 90:.2f}$."
        + "\n" * (n % 2)
        for n in range(20_000)
    ]
    length = BYTES * len(sentences) // len(json.dumps("".join(sentences), ensure_ascii=False).encode())
    pool = [
        Problem(
            id=f"p{n}", problem=" ".join(draw.sample(sentences, 5)), answer=f"{n + 1}", unit="J", source=f"s{n % 5}"
        )
        for n in range(POOL)
    ]

    def lines(step: int) -> Iterator[dict[str, object]]:
        for number in range(-(-rollouts // steps)):
            index = (step * rollouts // steps // GROUP + number // GROUP) % POOL
            problem, solved = pool[index], draw.random() < index % 11 / 10
            answer = (index + 1) * ((2 if index % 20 == 0 else 1) if solved else draw.choice([3, 5, 7, 11, 13, 0.3]))
            thinking = " ".join(draw.sample(sentences, length)) + RARE * (draw.random() < 0.001)
            right = answer == index + 1
            yield {
                "id": problem.id,
                "group": number // GROUP,
                "problem": problem.problem,
                "gold": problem.answer,
                "unit": "J",
                "response": rf"<think>{thinking}</think>{draw.choice(sentences)} \boxed{{{answer:g} J}}",
                "answer": f"{answer:g} J",
                "status": "correct" if right else "wrong",
                "reason": f"it is {answer:g} in the gold's unit, not {index + 1}",
                "reward": float(right),
                "terms": {"answer": float(right), "format": float(draw.random() < 0.9)},
                "tokens": draw.randrange(3_000, 5_000),
                "truncated": False,
                "policy_step": step - 1,
                "trained": True,
                "advantage": right - 0.5,
            }

    write_problems(own_copy(folder, "pool"), pool)
    for step in range(1, steps + 1):
        write_lines(folder / f"rollouts/step-{step:06d}.jsonl", lines(step))
    write_records(folder, steps)


def write_records(folder: Path, steps: int) -> None:
    names = "accuracy", "reward", "entropy", "length", "kept_share", "truncated_share", "grad_norm", "seconds"
    metrics = ({"step": n} | {name: random.random() for name in names} for n in range(1, steps + 1))
    write_lines(folder / "metrics.jsonl", metrics)
    write_lines(folder / "run.json", [{"format": 1, "recipe": {"steps": steps}, "hashes": {"data.train": "pool"}}])


def lengthen(run: Path, folder: Path, steps: int, times: int) -> None:
    (folder / "rollouts").mkdir(parents=True)
    (folder / "inputs").symlink_to(run / "inputs")
    for step in range(steps * times):
        os.link(run / f"rollouts/step-{step % steps + 1:06d}.jsonl", folder / f"rollouts/step-{step + 1:06d}.jsonl")
    write_records(folder, steps * times)


class Viewing:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process, self._mark = psutil.Process(process.pid), (time.perf_counter(), 0.0)
        address = next(line.strip() for line in process.stdout or () if "token=" in line)
        base, self._token = address.split("/?token=")
        self._client = httpx.Client(base_url=base, timeout=None, trust_env=False, follow_redirects=True)

    def get(self, path: str, **query: str | int) -> httpx.Response:
        return self._client.get(path, params=query | {"token": self._token}).raise_for_status()

    def lap(self) -> tuple[float, float]:
        """Seconds since the last lap or the start, on the clock and of CPU."""
        before, self._mark = self._mark, (time.perf_counter(), sum(sum(each.cpu_times()[:2]) for each in self._all()))
        return self._mark[0] - before[0], self._mark[1] - before[1]

    def timed(self, path: str, **query: str | int) -> tuple[float, float]:
        self.lap()
        self.get(path, **query)
        return self.lap()

    def peak_bytes(self) -> int:
        """With its grading process."""
        peaks = (re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{each.pid}/status").read_text())[0] for each in self._all())
        return 1024 * sum(map(int, peaks))

    def _all(self) -> list[psutil.Process]:
        return [self._process, *self._process.children(recursive=True)]


@contextmanager
def viewing(folder: Path) -> Iterator[Viewing]:
    command = [sys.executable, "-m", "physics_r1", "view", str(folder), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Viewing(process)
        finally:
            process.terminate()


def show(title: str, *laps: tuple[float, float]) -> None:
    clock, cpu = map(median, zip(*laps, strict=True))
    print(f"| {title} | {clock:.2f} s | {cpu:.2f} s |", flush=True)


def measure(run: Path) -> None:
    start = time.perf_counter(), time.process_time()
    files = run.glob("rollouts/*.jsonl")
    found = sum(RARE.lower() in json.loads(line)["response"].lower() for file in files for line in file.open("rb"))
    show("The peer: a search that parses each line", (time.perf_counter() - start[0], time.process_time() - start[1]))
    with viewing(run) as viewer:
        viewer.get("/")
        show("From the command to the first page", viewer.lap())
        while viewer.get("/state").json()["indexing"]:
            time.sleep(0.5)
        show("Indexing, in the background", viewer.lap())
        show("The first filter", viewer.timed("/rollouts", verdict="wrong", source="s1"))
        filters = {"step": "10-20"}, {"problem": "p7"}, {"min_tokens": 4_900}, {"term": "format", "max": 0}
        show("The slowest of four more", max(viewer.timed("/rollouts", **each) for each in filters))
        show("A search for a rare phrase", viewer.timed("/rollouts", q=RARE))
        assert f"<strong>{found:,}</strong> match" in viewer.get("/rollouts", q=RARE).text
        show("A search for a word in every response", viewer.timed("/rollouts", q=COMMON))
        show("A search for a Greek letter's phrase", viewer.timed("/rollouts", q="Ω wait θ"))
        show("A group", viewer.timed("/group", step=3, group=5))
        show("A problem's history", viewer.timed("/problem", id="p7"))
        show("What to read first", viewer.timed("/first.json"))
        print(f"| Peak memory | {viewer.peak_bytes() / 1e9:.2f} GB | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--folder", type=Path, help="Where the temporary folder is made.")
    parser.add_argument("--steps", type=int, default=64)
    parser.add_argument("--rollouts", type=int, default=100_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=given.folder) as name:
        run, longer = Path(name, "run").absolute(), Path(name, "longer")
        write_run(run, given.steps, given.rollouts)
        size = sum(file.stat().st_size for file in run.glob("rollouts/*"))
        print(f"{given.steps} steps, {size / 1e9:.2f} GB.\n\n| Measure | Time | CPU time |\n| --- | --- | --- |")
        measure(run)
        lengthen(run, longer, given.steps, 10)
        for folder, steps in (run, given.steps), (longer, 10 * given.steps):
            with viewing(folder) as viewer:
                viewer.get("/")
                laps = [viewer.timed("/step", step=step) for step in range(1, min(10, given.steps))]
                show(f"Opening a step that is not indexed yet, of {steps}", *laps)


if __name__ == "__main__":
    main()
