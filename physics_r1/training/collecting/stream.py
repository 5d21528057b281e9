"""Where the shared stream of problems stands between two steps, and how a checkpoint holds that."""

import io
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from physics_r1.problems.supply import Draw
from physics_r1.sampling.protocol import Completion
from physics_r1.training.collecting.history import History
from physics_r1.training.levels import Levels, Standing
from rewards import Score, Status, Verdict

_COLUMNS = "ids", "log_probs", "versions"


@dataclass(frozen=True)
class Begun:
    """A group that no batch has reached yet. Its rollouts may be graded, partial, or not there."""

    place: int
    problem_id: str
    size: int
    since: int | None = None
    prompt_tokens: int = 0
    thinking_open: bool = False
    ended: tuple[int, ...] = ()
    completions: dict[int, Completion] = field(default_factory=dict)
    scores: dict[int, Score] = field(default_factory=dict)
    draw: Draw | None = None
    """Of a fresh problem, which is generated again from it."""


@dataclass(frozen=True)
class Stream:
    cursor: int = 0
    """The place after the last problem that a batch has taken or dropped."""
    sampled: float = 0.0
    accepted: float = 0.0
    """With `sampled`, a fading count of groups."""
    history: History = field(default_factory=dict)
    levels: Levels = field(default_factory=dict)
    begun: tuple[Begun, ...] = ()
    """Only the first rank holds these."""

    def stored(self) -> tuple[dict[str, Any], bytes]:
        """For `state.json`, and the tokens of the begun groups as an `.npz` file. That is empty without tokens."""
        begun = [
            vars(group)
            | {
                "completions": [[number, len(row.ids), row.truncated] for number, row in group.completions.items()],
                "scores": [[number, _stored_score(score)] for number, score in group.scores.items()],
            }
            for group in self.begun
        ]
        file = io.BytesIO()
        if rows := [row for group in self.begun for row in group.completions.values()]:
            columns: dict[str, Any] = {name: np.concatenate([getattr(row, name) for row in rows]) for name in _COLUMNS}
            np.savez(file, **columns)
        return vars(self) | {"begun": begun}, file.getvalue()

    @classmethod
    def read(cls, stored: dict[str, Any], tokens: bytes) -> Self:
        plain = {name: value for name, value in stored.items() if name not in ("carried", "begun")}
        rows = plain.get("levels", {})
        plain["levels"] = {family: Standing._make([*row[:-1], tuple(row[-1])]) for family, row in rows.items()}
        if "carried" in stored:
            return cls(**plain, begun=tuple(_from_format_1(group, stored["cursor"] - 1) for group in stored["carried"]))
        columns, start, begun = dict(np.load(io.BytesIO(tokens))) if tokens else {}, 0, []
        for group in stored["begun"]:
            completions = {}
            for number, length, truncated in group["completions"]:
                ids, log_probs, versions = (columns[name][start : start + length] for name in _COLUMNS)
                completions[number], start = Completion(ids, log_probs, versions, truncated), start + length
            scores = {number: _score(score) for number, score in group["scores"]}
            own = {"ended": tuple(group["ended"]), "draw": Draw(*group["draw"]) if group.get("draw") else None}
            begun.append(Begun(**group | own | {"completions": completions, "scores": scores}))
        return cls(**plain, begun=tuple(begun))


def _stored_score(score: Score) -> dict[str, Any]:
    verdict = score.verdict
    return {"reward": score.reward, "terms": score.terms, "verdict": [verdict.status, verdict.reason, verdict.answer]}


def _score(stored: dict[str, Any]) -> Score:
    return Score(stored["reward"], Verdict(Status(stored["verdict"][0]), *stored["verdict"][1:]), stored["terms"])


def _from_format_1(group: dict[str, Any], place: int) -> Begun:
    """It kept only whole, graded groups, and its cursor had passed them."""
    rows, version = dict(enumerate(group["rollouts"])), group["version"]
    return Begun(
        place,
        group["problem_id"],
        len(rows),
        version,
        group["prompt_tokens"],
        ended=tuple(rows),
        completions={
            number: Completion.of(row["ids"], row["sampler_log_probs"], version, row["truncated"])
            for number, row in rows.items()
        },
        scores={number: _score(row) for number, row in rows.items()},
    )
