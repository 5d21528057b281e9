"""Plants wrong golds, and measures how many of them the list of suspect golds finds and how much else it lists.

python scripts/bench_suspects.py simulated FOLDER     simulated rollouts, counted by the real curriculum
python scripts/bench_suspects.py quickstart FOLDER    a real training run

A FOLDER that is finished is only read again. With --no-training, so is a run that is stopped or still training.
"""

import argparse
import json
import math
import random
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from data_gen.problem import Problem, read_problems, write_problems
from physics_r1.config import load_recipe
from physics_r1.evaluation.statistics import interval
from physics_r1.pool.curriculum.counts import filed_as, rollout_folder
from physics_r1.pool.curriculum.filtering import STORE, Job, filter_to_file
from physics_r1.pool.curriculum.settings import curriculum_settings
from physics_r1.rollouts.responses import Journal, Response
from physics_r1.runtime.outputs import read_lines
from rewards import GradingPool

BANDS = ((0.5, 1.0), (0.25, 0.5), (0.0, 0.25))
"""Of the pass rate against the true answer. The model "can solve" the first."""
SLIPS = (2, 1 / 2, -1, 1000, 1 / 1000, 2 * math.pi, 10, 9.81, 2**0.5)


class Law(NamedTuple):
    question: str
    value: Callable[[float, float], float]
    unit: str
    formula: str
    """The answer where the question is asked in symbols."""


LAWS = (
    Law("A {} kg cart moves at {} m/s. Find its kinetic energy.", lambda a, b: a * b * b / 2, "J", "a b^2 / 2"),
    Law(
        "A {} kg mass hangs on a {} N/m spring. Find the period.",
        lambda a, b: 2 * math.pi * (a / b) ** 0.5,
        "s",
        r"2\pi\sqrt{a/b}",
    ),
    Law("{} V lies across {} ohms. Find the power.", lambda a, b: a * a / b, "W", "a^2 / b"),
    Law(
        "A car slows from {} m/s at {} m/s^2. How far does it go?", lambda a, b: a * a / (2 * b), "m", r"\frac{a^2}{2b}"
    ),
    Law("A {} kg ball circles at {} m/s on a 1 m string. Find the tension.", lambda a, b: a * b * b, "N", "a b^2"),
    Law(
        "Resistors of {} and {} ohms share 1 A in parallel. Find the voltage.",
        lambda a, b: a * b / (a + b),
        "V",
        r"\frac{ab}{a+b}",
    ),
)


@dataclass(frozen=True)
class Simulated:
    """An answer is a multiple of the true one, so 1 is right. An option stands for each of the first four SLIPS."""

    law: Law
    numbers: tuple[float, float]
    kind: str
    options: Sequence[float]
    pass_rate: float
    trap: float
    """The slip that this problem invites."""
    trap_share: float
    """Of the wrong answers."""

    @classmethod
    def drawn(cls, draw: random.Random) -> "Simulated":
        """Pass rates pile up at both ends, and one problem in seven is beyond the model."""
        kind = draw.choices(["number", "formula", "choice"], [7, 2, 1])[0]
        numbers = round(draw.uniform(2, 90), 2), round(draw.uniform(2, 90), 2)
        rate = 0 if draw.random() < 1 / 7 else draw.betavariate(0.7, 0.6)
        trap = draw.choice(SLIPS[:3] if kind == "choice" else SLIPS)
        options = draw.sample([1, *SLIPS[:3]], 4)
        return cls(draw.choice(LAWS), numbers, kind, options, rate, trap, draw.betavariate(1, 2.5))

    def problem(self, name: str, multiple: float) -> Problem:
        law, value = self.law, self.law.value(*self.numbers)
        question = law.question.format(*self.numbers)
        if self.kind == "formula":
            symbolic = f"{law.question.format('$a$', '$b$')} ({name})"
            return Problem(id=name, problem=symbolic, answer=self._formula(multiple)[0], topic="formula")
        if self.kind == "choice":
            choices = [f"{value * each:.3g} {law.unit}" for each in self.options]
            return Problem(id=name, problem=question, choices=choices, answer=self._letter(multiple), topic="choice")
        return Problem(id=name, problem=question, answer=f"{value * multiple:.4g}", unit=law.unit, topic="number")

    def mistake(self, draw: random.Random) -> float:
        """Half are a usual slip, and half are another number altogether."""
        if self.kind == "choice":
            return draw.choice(SLIPS[:3])
        return draw.choice(SLIPS) if draw.random() < 0.5 else round(draw.uniform(1.1, 8), 2) ** draw.choice([1, -1])

    def response(self, draw: random.Random) -> tuple[str, float | None]:
        """With its multiple. One in twenty is cut off before any answer."""
        if draw.random() < 0.05:
            return "Let me check that once more. The", None
        wrong = self.trap if draw.random() < self.trap_share else self.mistake(draw)
        multiple = 1 if draw.random() < self.pass_rate else wrong
        return rf"So the answer is $\boxed{{{draw.choice(self._spellings(multiple, draw))}}}$.", multiple

    def _spellings(self, multiple: float, draw: random.Random) -> list[str]:
        if self.kind == "formula":
            return self._formula(multiple)
        if self.kind == "choice":
            return [letter := self._letter(multiple), f"({letter})", rf"\text{{{letter}}}"]
        # Rounding on the way moves the last digit.
        value, unit = self.law.value(*self.numbers) * multiple * draw.gauss(1, 0.0015), self.law.unit
        mantissa, exponent = f"{value:.2e}".split("e")
        return [
            f"{value:.4g}",
            f"{value:.3g} {unit}",
            rf"{value:.5g}\,\text{{{unit}}}",
            rf"{mantissa} \times 10^{{{int(exponent)}}}\ \mathrm{{{unit}}}",
            f"{value * 1000:.4g} m{unit}",
        ]

    def _formula(self, multiple: float) -> list[str]:
        own = self.law.formula
        if multiple == 1:
            return [own, f"x = {own}", rf"\frac{{1}}{{3}} \cdot 3 \left({own}\right)"]
        return [rf"{multiple:.4g} \left({own}\right)", rf"x = \left({own}\right) \cdot ({multiple:.4g})"]

    def _letter(self, multiple: float) -> str:
        return "ABCD"[self.options.index(multiple)]


def simulated(folder: Path, size: int, rollouts: int, seed: int) -> tuple[set[str], dict[str, float], dict[str, Any]]:
    """The planted ids, each problem's pass rate against its true answer, and the lists."""
    draw, settings = random.Random(seed), curriculum_settings("simulated/model", rollouts=rollouts)
    problems, responses, planted, rates = [], [], set(), {}
    for name in (f"p{number}" for number in range(size)):
        each = Simulated.drawn(draw)
        multiple = each.mistake(draw) if draw.random() < 0.1 else 1
        problems.append(problem := each.problem(name, multiple))
        planted |= {name} if multiple != 1 else set()
        made = [each.response(draw) for _ in range(rollouts)]
        responses += [Response(filed_as(problem), n, text.encode(), not by) for n, (text, by) in enumerate(made)]
        rates[name] = sum(by == 1 for _, by in made) / rollouts
    if not (folder / "kept.jsonl").exists():
        write_problems(folder / "pool.jsonl", problems)
        Journal(rollout_folder(settings.spec, folder / STORE)).add(responses)
        filter_to_file(Job(str(folder / "pool.jsonl"), folder / "kept.jsonl", settings))
    elif read_problems(folder / "pool.jsonl") != problems:
        sys.exit(f"{folder} holds another simulation. Choose another folder.")
    return planted, rates, lists_of(folder / "kept.jsonl")


def quickstart(folder: Path, seed: int, train: bool) -> tuple[set[str], dict[str, float], dict[str, Any]]:
    """One gold in five is wrong, so that a run of ten steps meets enough of them.

    A held-out problem has only two responses, and so no pass rate. It still counts in the precision.
    """
    draw, true = random.Random(seed), {each.id: each for each in read_problems(load_recipe("quickstart").data.train)}
    mistakes: list[Callable[[float], float]] = [lambda x: 2 * x, lambda x: 1000 * x, lambda x: -x, lambda x: x + 7]
    planted = {
        name: true[name].model_copy(update={"answer": f"{draw.choice(mistakes)(float(true[name].answer or 0)):g}"})
        for name in draw.sample(sorted(true), len(true) // 5)
    }
    pool = list((true | planted).values())
    if not (folder / "pool.jsonl").exists() and train:
        write_problems(folder / "pool.jsonl", pool)
    if (folder / "pool.jsonl").exists() and read_problems(folder / "pool.jsonl") != pool:
        sys.exit(f"{folder} holds other planted golds. Give the --seed that made it, or choose another folder.")
    if train and not (folder / "run" / "summary.json").exists():
        keys = [f"data.train={folder.absolute()}/pool.jsonl", f"output_dir={folder}/run", f"seed={seed}"]
        subprocess.run(
            [sys.executable, "-m", "physics_r1", "train", "quickstart", *keys], check=True, stdout=sys.stderr
        )
    if not (steps := sorted(folder.glob("run/rollouts/step-*.jsonl"))):
        sys.exit(f"{folder} has no finished step.")
    print(f"The run has {len(steps)} steps.")
    # A surplus group is stored with two steps, and counts once.
    groups = (list(own) for file in steps for _, own in groupby(read_lines(file, None), itemgetter("group", "id")))
    distinct = {(own[0]["id"], own[0]["policy_step"], *(line["response"] for line in own)): own for own in groups}
    once = [line for own in distinct.values() for line in own]
    with GradingPool("binary", 1) as checker:
        scores = checker.score(
            [(line["response"], true[line["id"]].record(), False, line["truncated"]) for line in once]
        )
    right: dict[str, list[bool]] = {}
    for line, score in zip(once, scores, strict=True):
        right.setdefault(line["id"], []).append(score.verdict.correct)
    return set(planted), {name: sum(own) / len(own) for name, own in right.items()}, lists_of(folder / "run")


def lists_of(place: Path) -> dict[str, Any]:
    command = [sys.executable, "-m", "physics_r1", "report", str(place), "--json"]
    return dict(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))


def figures(
    planted: set[str], rates: Mapping[str, float], lists: Mapping[str, Any]
) -> Iterator[tuple[str, list[bool]]]:
    listed = [each["id"] for each in lists["suspect_golds"]]
    for low, high in BANDS:
        band = [name for name in planted & rates.keys() if low <= rates[name] and (rates[name] < high or high == 1)]
        yield f"Found, where {low:.0%} to {high:.0%} of the rollouts are truly right", [name in listed for name in band]
    yield "Precision", [name in planted for name in listed]
    yield "Precision in the first half of the list", [name in planted for name in listed[: len(listed) // 2]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rollouts_from", choices=["simulated", "quickstart"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--problems", type=int, default=600, help="Of the simulated pool.")
    parser.add_argument("--rollouts", type=int, default=16, help="Of each simulated problem.")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-training", action="store_true", help="Measure the steps that the run has so far.")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    if given.rollouts_from == "quickstart":
        planted, rates, lists = quickstart(given.folder, given.seed, not given.no_training)
    else:
        planted, rates, lists = simulated(given.folder, given.problems, given.rollouts, given.seed)
    print(f"{len(rates):,} problems have groups, and {len(planted & rates.keys())} of them a planted gold.")
    for title, hits in figures(planted, rates, lists):
        if not hits:
            print(f"{title}: there is no such problem")
        else:
            low, high = interval(list(map(float, hits)), list(map(str, range(len(hits)))))
            print(f"{title}: {sum(hits)} of {len(hits)}, {sum(hits) / len(hits):.0%} (95% CI {low:.0%} to {high:.0%})")


if __name__ == "__main__":
    main()
