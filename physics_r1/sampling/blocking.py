"""Samples a few requests to their end, for checks and benchmarks. Real work goes through `rollouts/driver.py`."""

import itertools
import time
from collections.abc import Sequence

from physics_r1.sampling.protocol import Completion, Request, Sampler

_KEYS = itertools.count(-1, -1)  # The driver's are not negative.
_SECONDS = 0.1


def sample(sampler: Sampler, requests: Sequence[Request]) -> list[list[Completion]]:
    """The completions of each request. A rank that feeds no engine gets none."""
    if not (engines := len(sampler.loads())):
        return []
    found: dict[int, dict[int, Completion]] = {next(_KEYS): {} for _ in requests}
    for place, (key, request) in enumerate(zip(found, requests, strict=True)):
        sampler.add(key, request, place % engines)
    while sum(map(len, found.values())) < sum(request.count for request in requests):
        deadline = time.monotonic() + _SECONDS
        for key, number, completion in sampler.advance(lambda: time.monotonic() > deadline):  # noqa: B023
            found[key][number] = completion
    return [[own[number] for number in sorted(own)] for own in found.values()]
