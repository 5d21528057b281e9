"""What `physics-r1 eval` was asked to do."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.llm.chat import SAMPLING

_OVERRIDE = re.compile(r"[^/]*=|(?:prompt|sampler|model|distributed)\.\w+$")


@dataclass(frozen=True)
class Options:
    benchmark: str
    out: Path
    overrides: Sequence[str] = ()
    model: str | None = None
    responses: Path | None = None
    checkpoint: str | None = None
    data: Path | None = None
    limit: int | None = None
    samples: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: int | None = None
    max_tokens: int | None = None
    thinking_budget: int | None = None
    seed: int | None = None
    without_options: bool = False
    thinking_open: bool | None = None
    judge: Sequence[str] = ()
    protocol: str | None = None
    concurrency: int = 8
    timeout: float | None = None
    label: str | None = None
    where: Sequence[str] = ()
    column: Sequence[str] = ()
    further: Sequence[str] = ()
    """The benchmarks after the first. `plan.py` makes an eval of each."""

    @property
    def benchmarks(self) -> list[str]:
        return [self.benchmark, *self.further]

    def __post_init__(self) -> None:
        if self.model and self.responses:
            raise InputError("Give --model or --responses, not both.")
        if self.column and not self.responses:
            raise InputError("--column names the columns of a file, so it needs --responses.")
        if self.further and (self.responses or self.data):
            flag = "--responses" if self.responses else "--data"
            raise InputError(f"{flag} is for one benchmark, and '{self.further[0]}' is a second. Run one for each.")
        for name in ("checkpoint", "samples", *SAMPLING, "max_tokens", "thinking_budget", "seed", "overrides"):
            if not self.model and getattr(self, name) not in (None, (), []):
                given = f"'{self.overrides[0]}'" if name == "overrides" else f"--{name.replace('_', '-')}"
                raise InputError(f"{given} is for sampling, so it needs --model.")
        if (self.samples or 1) > 1 and self.temperature == 0:
            raise InputError("At temperature 0 all samples would be the same. Raise --temperature.")
        if self.temperature is not None and not 0 <= self.temperature < 100:
            raise InputError(f"--temperature cannot be {self.temperature}.")
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise InputError(f"--top-p cannot be {self.top_p}. Give a share above 0, or 1 to keep every token.")
        if self.timeout is not None and not 0 < self.timeout < 1e6:
            raise InputError(f"--timeout cannot be {self.timeout}. Give a number of seconds.")
        if len(self.judge) > 2 or len(set(self.judge)) < len(self.judge):
            raise InputError("Give one --judge, or two different ones to measure their agreement.")
        if self.protocol not in (None, "paper"):
            raise InputError(f"There is no protocol '{self.protocol}'. The only other than ours is 'paper'.")


def options_of(parameters: Mapping[str, Any]) -> Options:
    """From the command's parsed parameters, which `submit eval` has too."""
    given = {name: value for name, value in parameters.items() if value is not None}
    given |= {name: Path(given[name]).expanduser() for name in ("out", "responses", "data") if name in given}
    words = given.get("overrides", ())
    further = [word for word in words if not _OVERRIDE.match(word) or os.path.isfile(word)]  # noqa: PTH113 (Long.)
    given.update(further=further, overrides=[word for word in words if word not in further])
    return Options(**given)
