"""Both problems of each pair that an audit found, kept in its folder so that the pairs can be settled there."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from data_gen.problem import Problem
from data_gen.sources.figures import with_figures_in
from physics_r1.runtime.outputs import read_lines, write_lines

if TYPE_CHECKING:
    from data_gen.audit import AuditResult

COMPARED = "compared.jsonl"
POOL = ""
"""Stands for the benchmark's name in a problem of the pool."""


def write_compared(
    folder: Path, pool: Sequence[Problem], against: Mapping[str, Sequence[Problem]], result: "AuditResult"
) -> None:
    wanted = {(POOL, match.pool_id) for match in (*result.matches, *result.within_pool)}
    wanted |= {(match.benchmark, match.eval_id) for match in result.matches}

    def lines() -> Iterator[dict[str, Any]]:
        for name, problems in {POOL: pool, **against}.items():
            for problem in (each for each in problems if (name, each.id) in wanted):
                if all(map(os.path.isfile, problem.images)):
                    [problem] = with_figures_in(folder / "figures", [problem])
                images = [os.path.relpath(image, folder.absolute()) for image in problem.images]
                yield {"benchmark": name} | problem.model_copy(update={"images": images}).record()

    write_lines(folder / COMPARED, lines())


def read_compared(folder: Path) -> dict[tuple[str, str], Problem]:
    """By benchmark and id. An audit by an earlier release has none."""

    def parse(line: dict[str, Any]) -> tuple[tuple[str, str], Problem]:
        name, problem = str(line.pop("benchmark")), Problem.model_validate(line)
        images = [os.path.normpath(folder.absolute() / image) for image in problem.images]
        return (name, problem.id), problem.model_copy(update={"images": images})

    return dict(read_lines(folder / COMPARED, None, parse))


def likelihood(scores: Mapping[str, float]) -> float:
    """What pairs are ranked by. The combined score has weighed the other signals of the text already."""
    return max(scores["score"], scores.get("figure", 0)) if "score" in scores else max(scores.values(), default=1)
