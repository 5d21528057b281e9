"""What a recipe means once its run has begun: the defaults stay the run's own, and the paths move with its study."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from physics_r1.config.schema import Recipe
from rewards.config import read_config
from rewards.errors import RewardConfigError
from rewards.inputs.settings import flatten, nest
from rewards.naming import RewardName

DEFAULTS = 2
"""Counts the changes to what a command means when it leaves a key out. A run keeps the number that it began under."""
RESULTS = ("metrics.jsonl", "validation.jsonl", "summary.json", "rollouts", "checkpoints")
"""With one of these a run has begun. Until then any recipe may take its folder."""
BEFORE_THE_KEY = {
    "validation.top_p": 1.0,
    "validation.top_k": 0,
    "optimizer.tuned": False,
    "distributed.park_trainer": False,
}
"""What a run did whose recipe lacks the key, where that is not the key's default."""
# What a command that left the key alone used to get, from the schema or from a shipped file.
_FORMER_DEFAULTS: dict[str, tuple[object, ...]] = {
    "algorithm.overlong_penalty": (1.0,),
    "validation.temperature": (0.0,),
    "sampler.gpu_memory": (0.55, 0.62, 0.68),
    "sampler.max_gap": (0.25,),
    "model.gradient_checkpointing": (True, False),
} | {key: (value,) for key, value in BEFORE_THE_KEY.items()}
PATH_KEYS = ("model.name", "model.adapter", "data.train", "data.validation")
CODE_KEYS = ("reward", "algorithm.advantage", "algorithm.loss")
"""Each names something of ours, or files of the user's."""


def is_path_key(key: str) -> bool:
    return key in PATH_KEYS or key.startswith("data.validation_sets.")


def recipe_from(flat: Mapping[str, Any]) -> Recipe:
    """From a run's settings by dotted key, as `flatten` gives them."""
    return Recipe.model_validate(nest({tuple(key.split(".", 2)): value for key, value in flat.items()}))


def flat_settings(recipe: Recipe) -> dict[str, Any]:
    """The reverse of `recipe_from`."""
    return flatten(recipe.model_dump(mode="json"))


def has_results(folder: Path) -> bool:
    return any((folder / name).exists() for name in RESULTS)


def has_former_defaults(run: Mapping[str, Any]) -> bool:
    return bool(run.get("defaults", 1) < DEFAULTS)


def own_defaults(run: Mapping[str, Any]) -> dict[str, Any]:
    """The settings of a `run.json` that were defaults when it began, and are none today."""
    stored = BEFORE_THE_KEY | flatten(run["recipe"]) if has_former_defaults(run) else {}
    return {key: value for key, value in stored.items() if value in _FORMER_DEFAULTS.get(key, ())}


def with_own_defaults(recipe: Recipe) -> Recipe:
    """The keys that nobody set take the defaults of the run in `output_dir`, if there is one, or of their reward."""
    folder, began_with = Path(recipe.output_dir), None
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):  # Whoever opens the run reports that.
        if has_results(folder):
            run = json.loads((folder / "run.json").read_bytes())
            if own := own_defaults(run):
                recipe = recipe_from(own | flatten(recipe.model_dump(exclude_unset=True)))
            began_with = run["recipe"]["algorithm"]["filter"]
    algorithm = recipe.algorithm
    if "filter" in algorithm.model_fields_set:
        return recipe
    # A user's function may pay for anything, so a group in which it differs has something to teach.
    rule = "reward" if began_with != "correctness" and _has_function(recipe.reward) else "correctness"
    # It stays unset, as a sweep names the folder later.
    algorithm = algorithm.model_construct(algorithm.model_fields_set, **dict(algorithm) | {"filter": rule})
    return recipe.model_copy(update={"algorithm": algorithm})


def _has_function(reward: str) -> bool:
    with suppress(RewardConfigError):  # Whoever loads it reports that.
        return read_config(reward).has_function
    return False


def moved(settings: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A run's stored settings, flat, for the run in `folder`. What did not move along keeps its path."""
    flat = flatten(settings)
    before, folder = flat.get("output_dir"), Path(os.path.abspath(folder))  # noqa: PTH100 (Links stay as they are.)
    if not isinstance(before, str) or not Path(before).is_absolute() or Path(before).resolve() == folder.resolve():
        return flat

    def follow(value: Any) -> Any:
        if not isinstance(value, str) or not Path(value).is_absolute():
            return value
        file, colon, function = value.rpartition(":") if ".py:" in value else (value, "", "")
        path = Path(os.path.normpath(folder / os.path.relpath(file, before)))
        return f"{path.resolve()}{colon}{function}" if path.exists() else value

    flat |= {key: follow(flat[key]) for key in filter(is_path_key, flat)}
    for key in CODE_KEYS:
        if isinstance(flat.get(key), str):
            flat[key] = str(RewardName.parse(flat[key]).with_files(follow))
    if isinstance(flat.get("data.benchmarks"), list):
        flat["data.benchmarks"] = list(map(follow, flat["data.benchmarks"]))
    return flat | {"output_dir": str(folder)}
