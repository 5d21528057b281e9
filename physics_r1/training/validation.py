"""Held-out accuracy: how its responses are sampled, and the one grader that every run's are graded by."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from physics_r1.config import Recipe
from physics_r1.model.decoding import Decoding, recommended_decoding
from physics_r1.rollouts.grader import open_grader
from physics_r1.runs.records import Records
from physics_r1.runtime.outputs import read_lines
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.collecting.group_sampler import GroupSampler, Round
from physics_r1.training.groups import Group
from physics_r1.training.held_out_sets import HeldOutSets
from rewards import GRADER_VERSION, GradingPool, Score
from rewards.config import read_config

_REWARD = "binary"


class Validation:
    """A reward may change the tolerance or hang on a response, and runs with different rewards are compared."""

    def __init__(self, recipe: Recipe, sets: HeldOutSets, group_sampler: GroupSampler) -> None:
        self._recipe, self.sets, self._pool, self._group_sampler = recipe, sets, sets.pool, group_sampler
        # The run's own judge or function is heard only where the rules cannot decide.
        self._reward = recipe.reward if read_config(recipe.reward).decider else _REWARD
        chosen = recipe.validation
        self._decoding = _so_far(Path(recipe.output_dir)) or recommended_decoding(recipe.model).overridden(
            chosen.temperature, chosen.top_p, chosen.top_k, samples=chosen.samples
        )

    @property
    def settings(self) -> dict[str, Any]:
        """For each line of `validation.jsonl`."""
        return asdict(self._decoding) | {"grader": GRADER_VERSION}

    def groups(self, step: int) -> list[Group]:
        recipe, drawing = self._recipe, self._decoding
        problems = [(name, derive_seed(recipe.seed, "validation", name)) for name in self._pool.ids]
        size = recipe.validation.samples, recipe.rollout.max_tokens
        cuts, budget = (drawing.top_p, drawing.top_k), recipe.rollout.thinking_budget
        with self._grader() as grader:
            return self._group_sampler.groups(
                Round(self._pool, problems, *size, drawing.temperature, step, *cuts, grader, budget)
            )

    def prepare(self) -> list[str]:
        """Before the first step of each start, on one rank. Returns what to tell the user."""
        return [f"Held-out sampling: {self._decoding}.", *self._regrade()] if self._pool.ids else []

    def _regrade(self) -> list[str]:
        """Bring what another grader scored to this one, as the best step is chosen among all. Returns what changed."""
        records = Records(Path(self._recipe.output_dir))
        lines, notes = records.read("validation"), []
        if not (stale := [line for line in lines if line.get("grader") != GRADER_VERSION]):
            return []
        with self._grader() as grader:
            for line in stale:
                name, before = f"rollouts/validation-{line['step']:06d}", line["accuracy"]
                if not (rows := self._saved(records.folder / f"{name}.jsonl")):
                    notes.append(f"The held-out accuracy at step {line['step']} is another grader's: {name} is gone.")
                    continue
                scores = grader.score(list(self._jobs(rows)))
                figures = self.sets.figures(
                    (_id_of(row), score.verdict, row["truncated"]) for row, score in zip(rows, scores, strict=True)
                )
                accuracy, parts = figures["accuracy"], [key for key in line if "/" in key]
                if accuracy != before or any(figures.get(key) != line[key] for key in parts):
                    records.write(name, map(_graded, rows, scores))
                    line.setdefault("first_accuracy", before)
                    line |= figures | {"grader": GRADER_VERSION}
                    records.write("validation", iter(lines))
                    notes.append(f"Graded again, step {line['step']} has {accuracy:.1%} held out, not {before:.1%}.")
        return notes

    def _grader(self) -> AbstractContextManager[GradingPool]:
        if self._recipe.reward == _REWARD:
            return nullcontext(self._group_sampler.grader)
        return open_grader(self._reward, self._recipe.grading, self._recipe.output_dir, "held-out")

    def _saved(self, path: Path) -> list[dict[str, Any]]:
        with suppress(ValueError, KeyError, TypeError):
            return [row for row in read_lines(path, "Remove it") if _id_of(row) in self._pool.problems]
        return []

    def _jobs(self, rows: list[dict[str, Any]]) -> Iterator[tuple[str, dict[str, Any], bool, bool]]:
        for row in rows:
            problem, opened = self._pool.problems[_id_of(row)], self._pool.prompt(_id_of(row)).thinking_open
            yield row["response"], problem.record(), opened, row["truncated"]


def _so_far(folder: Path) -> Decoding | None:
    """A run goes on as it has sampled, even if the model's recommendation has been edited since."""
    for line in Records(folder).read("validation"):
        with suppress(KeyError):
            return Decoding(**{field.name: line[field.name] for field in fields(Decoding)})
    return None


def _id_of(row: dict[str, Any]) -> str:
    return HeldOutSets.id_of(row.get("set"), row["id"])


def _graded(row: dict[str, Any], score: Score) -> dict[str, Any]:
    verdict = {name: getattr(score.verdict, name) for name in ("answer", "status", "reason")}
    return row | verdict | {"reward": score.reward, "terms": score.terms}
