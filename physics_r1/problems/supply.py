"""Generates problems of the families in a process of its own, before they are asked for."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from random import Random
from typing import NamedTuple

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.config import schema
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.outputs import file_errors
from physics_r1.runtime.signals import STOP_SIGNALS

_TRIES = 300


class Draw(NamedTuple):
    """With the run's seed, it decides the problem."""

    family: str
    level: int
    number: int


class Supply:
    def __init__(self, settings: schema.Fresh, seed: int, figures: Path, held_out: Callable[[Problem], bool]) -> None:
        self.waited = 0.0
        """The seconds for which `problem` has kept its callers waiting."""
        self._settings, self._seed, self._figures, self._held_out = settings, seed, figures, held_out
        self._made: dict[Draw, Problem | Exception] = {}
        self._wishes: list[Draw] = []
        self._news, self._closed = threading.Condition(), False
        # It ends with its input, so also when this process is killed.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
            start_new_session=True,
        )
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def wish(self, draws: Iterable[Draw]) -> None:
        """Make these, in this order, and forget all others."""
        with self._news:
            self._wishes = list(draws)
            self._made = {draw: self._made[draw] for draw in self._wishes if draw in self._made}
            self._news.notify_all()

    def problem(self, draw: Draw) -> Problem:
        with self._news:
            if draw not in self._made:
                start = time.monotonic()
                self._wishes.insert(0, draw)
                self._news.notify_all()
                self._news.wait_for(lambda: draw in self._made)
                self.waited += time.monotonic() - start
            if isinstance(made := self._made[draw], Exception):
                raise made
            return made

    def close(self) -> None:
        with self._news:
            self._closed = True
            self._news.notify_all()
        self._process.kill()
        self._thread.join()
        self._process.communicate()

    def _work(self) -> None:
        while draw := self._next():
            made: Problem | Exception
            try:
                made = self._make(draw)
            except Exception as error:  # It is raised where the problem is needed.
                made = error
            with self._news:
                self._made[draw] = made
                self._news.notify_all()

    def _next(self) -> Draw | None:
        with self._news:
            while not self._closed:
                if draw := next((draw for draw in self._wishes if draw not in self._made), None):
                    return draw
                self._news.wait()
        return None

    def _make(self, draw: Draw) -> Problem:
        for attempt in range(_TRIES):
            seed = f"fresh {self._seed} {draw.number} {attempt}"
            pictured = Random(f"{draw.family} {seed}").random() < self._settings.figures
            problem = self._ask(draw.family, draw.level, seed, str(self._figures) if pictured else None)
            if not self._held_out(problem):
                return problem
        raise InputError(
            f"Every {draw.family} problem of level {draw.level} has the structure of one in data.benchmarks. "
            "Generate the benchmark with `--split test`, or take the family out of fresh.families."
        )

    def _ask(self, *arguments: object) -> Problem:
        assert self._process.stdin and self._process.stdout
        try:
            print(json.dumps([*arguments, self._settings.form]), file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            raise RunError("The process that generates fresh problems has ended. The same command continues.") from None
        if isinstance(reply, str):
            raise RunError(f"A fresh problem could not be saved: {reply}")
        return Problem.model_validate(reply)


def _serve() -> None:
    for number in STOP_SIGNALS:  # Slurm sends them to the whole job, and it is the run that decides when to stop.
        signal.signal(number, signal.SIG_IGN)
    from data_gen.ipg.posing.stream import fresh_problem

    for line in sys.stdin:
        family, level, seed, figures, form = json.loads(line)
        try:
            with file_errors():
                print(json.dumps(fresh_problem(family, level, seed, figures and Path(figures), form).record()))
        except (InputError, RunError) as error:
            print(json.dumps(str(error)))
        sys.stdout.flush()


if __name__ == "__main__":
    _serve()
