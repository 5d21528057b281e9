"""`physics-r1 grade`: score a file of responses, or a run's rollouts again."""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from data_gen.errors import InputError

if TYPE_CHECKING:
    from physics_r1.config.schema import Grading

_BATCH = 256
_MOST_WORKERS = 4  # A login node is shared.


def grade(
    file: Annotated[
        str | None,
        typer.Argument(help="JSON Lines of id, gold and response, with any other record field. '-' is standard input."),
    ] = None,
    overrides: Annotated[
        list[str] | None, typer.Argument(help="Keys of the reward, such as reward.terms.format=0.3, and grading.*.")
    ] = None,
    reward: Annotated[
        str | None,
        typer.Option(
            help="binary, partial, dense, dense-paper, a YAML file, or file.py:function. "
            "Unless set, binary, or the run's own."
        ),
    ] = None,
    rollouts: Annotated[
        Path | None,
        typer.Option(help="In place of a file: a run. Says in how many of its groups the reward changes the ranking."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="With --rollouts: print one JSON object.")] = False,
    tolerance: Annotated[
        float | None, typer.Option(min=0, max=0.99, help="Relative, for lines that give none. 0.01 unless set.")
    ] = None,
    thinking_open: Annotated[
        bool | None,
        typer.Option(help="The prompt opened <think>: only text after </think> counts. Read from the file unless set."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Also print the answer found, the reason and each reward term.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Grading processes. Unless set, 1, or up to 4 for --rollouts.")
    ] = None,
    timeout: Annotated[float | None, typer.Option(help="Seconds that one response may take. 10 unless set.")] = None,
) -> None:
    """Grade responses against their golds, and print one JSON line for each. Or score a run's rollouts again."""
    from physics_r1.config import Recipe
    from physics_r1.config.loading import refuse_other_keys, with_overrides

    keys = list(overrides or ())
    if rollouts and file and "=" in file:
        keys.insert(0, file)
        file = None
    if (file is None) == (rollouts is None):
        raise InputError("Give either a file of responses or --rollouts RUN.")
    refuse_other_keys(keys, ("reward.", "reward=", "grading."), "grade")
    flags = {"reward": reward, "grading.workers": workers, "grading.timeout_seconds": timeout}
    keys = [*(f"{key}={value}" for key, value in flags.items() if value is not None), *keys]
    if rollouts is None:
        blank = Recipe.model_validate({"output_dir": "-", "model": {"name": "-"}, "data": {"train": "-"}})
        chosen = with_overrides(blank, ["grading.workers=1", *keys])
        _grade_file(Path(file or ""), chosen.reward, chosen.grading, tolerance, thinking_open, explain)
        return
    if explain or thinking_open is not None:
        raise InputError("--explain and --thinking-open are for a file of responses. Leave them out with --rollouts.")
    from physics_r1.rollouts.rescoring import rescore
    from physics_r1.runs.folder import recipe_of

    keys += [] if tolerance is None else [f"reward.tolerance={tolerance}"]
    run = recipe_of(rollouts)
    chosen = with_overrides(run, [f"grading.workers={min(_MOST_WORKERS, os.cpu_count() or 1)}", *keys])
    result = rescore(rollouts, run.model_copy(update={"grading": chosen.grading}), chosen.reward)
    print(json.dumps(result.to_json()) if as_json else result)


def _grade_file(
    file: Path, reward: str, settings: "Grading", tolerance: float | None, thinking_open: bool | None, explain: bool
) -> None:
    from physics_r1.evaluation.cases import opened_thinking, read_cases
    from physics_r1.rollouts.grader import open_grader
    from physics_r1.runtime.errors import RunError
    from rewards.verdict import Response, in_groups

    statuses: Counter[str] = Counter()
    try:
        with open_grader(reward, settings) as pool:
            cases = read_cases(file, tolerance)
            responses = [
                Response(case.response, case.record, opened, case.cut_off, _tokens(case.record))
                for case, opened in zip(cases, opened_thinking(cases, thinking_open), strict=True)
            ]
            for batch in _batches(in_groups(responses)):
                lines = []
                for response, score in zip(batch, pool.score(batch), strict=True):
                    verdict = score.verdict
                    line: dict[str, Any] = {
                        "id": response.record["id"],
                        "correct": verdict.correct,
                        "reward": None if verdict.judge_failed else score.reward,
                        "status": verdict.status,
                    }
                    if explain:
                        line |= {"answer": verdict.answer, "reason": verdict.reason, "terms": score.terms}
                    statuses["on which the judge failed" if verdict.judge_failed else verdict.status] += 1
                    lines.append(json.dumps(line))
                print("\n".join(lines), flush=True)
    except RunError as error:  # Here a function that fails is part of the input.
        raise InputError(str(error)) from None
    counts = ", ".join(f"{count} {status}" for status, count in statuses.most_common())
    print(f"Graded {len(cases)}: {counts}.", file=sys.stderr)


def _tokens(record: dict[str, Any]) -> int | None:
    return tokens if type(tokens := record.get("tokens")) is int and tokens >= 0 else None


def _batches(groups: list[list[Any]]) -> list[list[Any]]:
    """Of whole groups, as a function may look at one."""
    batches: list[list[Any]] = [[]]
    for group in groups:
        if len(batches[-1]) >= _BATCH:
            batches.append([])
        batches[-1] += group
    return batches
