"""What a run knows between two steps, and the checkpoint to go on from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.runs.checkpoints import Checkpoints, DamagedCheckpoint, check_files, read_state
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.collecting.stream import Stream

ROLLOUTS = "rollouts.npz"


@dataclass(frozen=True)
class RunState:
    """All that a run knows between two batches, but for the weights and the optimizer."""

    step: int = 0
    stream: Stream = field(default_factory=Stream)
    gaps: tuple[float, ...] = ()
    """The log-probability gap of each step so far."""


def find_run_state(
    checkpoints: Checkpoints, recipe: Recipe, ranks: Ranks, say: Callable[[str], None]
) -> tuple[RunState, Path | None]:
    """The last whole checkpoint, if there is one. Damaged ones after it are named and set aside."""
    ranks.once(checkpoints.clear_partial)
    damaged: dict[int, str] = {}
    for step in reversed(ranks.once(checkpoints.steps)):
        path = checkpoints.path(step)
        try:
            ranks.each(lambda: check_files(path, ranks.rank, ranks.count))  # noqa: B023
        except DamagedCheckpoint as error:
            damaged[step] = str(error)
            continue
        run_state = ranks.here(lambda: _run_state(read_state(path), path, recipe, ranks))  # noqa: B023
        for later, cause in damaged.items():
            aside = ranks.once(lambda: checkpoints.set_aside(later))  # noqa: B023
            say(f"{cause} It is now {aside.name}, and the run goes back to step {step}.")
        return run_state, path
    if damaged:
        advice = (
            f"No whole checkpoint is left. To start again, remove {checkpoints.folder} or choose another output_dir."
        )
        raise ranks.on_all(InputError("\n".join([*damaged.values(), advice])))
    return RunState(), None


def _run_state(state: dict[str, Any], path: Path, recipe: Recipe, ranks: Ranks) -> RunState:
    if recipe.distributed.zero and state["ranks"] != ranks.count:
        raise InputError(
            f"{path} holds ZeRO shards for {state['ranks']} ranks, and this run has {ranks.count}. "
            f"Resume it on {state['ranks']}."
        )
    if state["step"] > recipe.steps:
        raise InputError(f"{path} is past steps={recipe.steps}. Raise steps, or choose another output_dir.")
    tokens = (path / ROLLOUTS).read_bytes() if ROLLOUTS in state["files"] else b""
    stream = Stream.read(state["stream"], tokens)
    # Only the first rank goes on with the begun groups, and only it can generate their fresh problems again.
    return RunState(state["step"], stream if ranks.first else replace(stream, begun=()), tuple(state["gaps"]))
