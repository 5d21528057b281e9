"""Whether a recipe continues the run in its `output_dir`, and with which settings. Imports no ML library."""

import json
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.config.begun import (
    RESULTS,
    flat_settings,
    has_former_defaults,
    own_defaults,
    recipe_from,
    with_own_defaults,
)
from physics_r1.problems.decisions import pending_note
from physics_r1.runs.folder import base_model, begun_run, data_hashes, find_data, read_run, stored_recipe
from physics_r1.runs.provenance import Inputs, file_hash, input_hashes, reward_hashes
from physics_r1.runs.source import with_source
from rewards import GRADER_VERSION

# These change where or how fast a run goes, or how far, but not what a step does.
_FREE_KEYS = (
    "steps",
    "trackers",
    "profile_step",
    "checkpoint.",
    "data.benchmarks",
    "data.allow_leaks",
    "grading.",
    "sampler.",
    "validation.every",
    "model.gradient_checkpointing",
    "optimizer.micro_batch_tokens",
    "optimizer.packing",
    "optimizer.tuned",
    "rollout.max_empty_batches",
    "distributed.processes",
    "distributed.park_trainer",
    "distributed.timeout_minutes",
    "distributed.silence_minutes",
)


def as_begun(recipe: Recipe) -> tuple[Recipe, list[str]]:
    """The recipe as the run in its folder means it, and what to tell the user of that.

    A run keeps the defaults that it began under, the problems of a pool that has been built again since, and the
    weights that it took over from another run.
    """
    folder = Path(recipe.output_dir)
    # Its `output_dir` may have been set since it was loaded, as in a sweep.
    recipe, notes = with_source(with_own_defaults(recipe))
    if not (run := begun_run(folder)):
        return recipe, notes + _pending_decisions(recipe)
    old, new, kept = flat_settings(stored_recipe(run, folder)), flat_settings(recipe), {}
    if own := [f"{key}={json.dumps(value)}" for key, value in own_defaults(run).items() if new[key] == value]:
        notes.append(f"This run began under other defaults, and goes on with its own settings: {' '.join(own)}.")
    for key in data_hashes(run["hashes"]):
        file = Path(new[key]).resolve() if new.get(key) else None
        fate = file and file == Path(old[key]).resolve() and Path(old[key]).is_absolute() and not_edited(file)
        if fate and (found := find_data(folder, key)) not in (None, file):
            kept[key] = str(found)
            notes.append(
                f"{file} {fate}. This run goes on with the problems that it began with, in {found}. "
                "For other problems, choose another output_dir."
            )
    return (recipe_from(new | kept) if kept else recipe), notes + _pending_decisions(recipe)


def _pending_decisions(recipe: Recipe) -> list[str]:
    files = map(Path, recipe.data.sources.values())
    return list(filter(None, map(pending_note, filter(Path.is_file, files))))


def check_folder(recipe: Recipe, inputs: Inputs | None = None) -> list[str]:
    """Refuse an `output_dir` that holds anything but this run. Returns what to tell of the harmless changes."""
    folder = Path(recipe.output_dir)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"output_dir {folder} is a file. Choose a folder.")
    if read_run(folder) is None and (found := [name for name in ("recipe.yaml", *RESULTS) if (folder / name).exists()]):
        raise InputError(f"{folder} already holds {', '.join(found)}, of no run of ours. Choose another output_dir.")
    if not (run := begun_run(folder)):
        return []
    changes = _changes(run, recipe, inputs or input_hashes(recipe))
    if serious := [text for key, text in changes.items() if not key.startswith(_FREE_KEYS)]:
        raise InputError(f"{folder} holds another run: {'; '.join(serious)}.\n{_way_on(run, folder)}")
    notes = [f"The recipe has changed: {text}." for key, text in changes.items() if key != "sampler.urls"]
    if (grader := run["starts"][-1].get("grader", 1)) != GRADER_VERSION:
        notes.append(f"The run's rewards so far come from grader {grader}, and the rest will from {GRADER_VERSION}.")
    return notes


def not_edited(file: Path) -> str | None:
    """What may have become of a file, unless the user has edited it, and so expects to train on the edit."""
    if not file.exists():
        return "is gone"
    for record in "manifest.json", "audit.json":
        with suppress(OSError, ValueError, KeyError, TypeError):
            if json.loads(file.with_name(record).read_bytes())["files"][file.name]["sha256"] == file_hash(file):
                return "has been built again"
    return None


def _changes(run: dict[str, Any], recipe: Recipe, inputs: Inputs) -> dict[str, str]:
    """By key. Files are compared by content, and everything else by value."""
    old, new = flat_settings(stored_recipe(run, Path(recipe.output_dir))), flat_settings(recipe)
    changes = {
        key: f"{key} was {old.get(key)!r} and is now {new.get(key)!r}"
        for key in old | new
        if old.get(key) != new.get(key) and key != "output_dir"
    }
    same = {key: content == run["hashes"].get(key) for key, content in inputs.hashes.items()}
    if run.get("model_fingerprint"):
        same["model.name"] = inputs.model_fingerprint == run["model_fingerprint"]
    elif new["model.name"] == run["recipe"]["model"]["name"]:
        same["model.name"] = True
    for key in same:
        if same[key]:
            changes.pop(key, None)
        elif key == "model.name" and not inputs.model_fingerprint:
            changes.setdefault(key, f"its model {new[key]} is gone")
        else:
            changes.setdefault(key, f"the content of {key} ({new[key]}) has changed")
    if same["reward"] and (modules := _changed_modules(run, old["reward"], inputs.reward_modules)):
        changes["reward"] = f"its reward uses {', '.join(modules)}, whose content has changed"
    if recipe.model.revision in (None, run["model_commit"]):
        changes.pop("model.revision", None)
    return changes


def _changed_modules(run: dict[str, Any], reward: str, modules: dict[str, str]) -> list[str]:
    began = run.get("reward_modules")
    if began is None:  # They were not recorded, but the copy that `submit` froze still has them.
        began = modules
        with suppress(InputError):
            began = reward_hashes(reward)[1]
    return sorted(name for name in began | modules if began.get(name) != modules.get(name))


def _way_on(run: dict[str, Any], folder: Path) -> str:
    """A command is named only when all that it needs is there."""
    recipe, overrides, lost = stored_recipe(run, folder), [], []
    settings = flat_settings(recipe)
    for key in data_hashes(run["hashes"]):
        if not (found := find_data(folder, key)):
            lost.append(f"{key} ({settings[key]})")
        elif found != Path(settings[key]):
            overrides.append(f"{key}={found}")
    try:
        if (model := base_model(folder).name) != recipe.model.name:
            overrides.append(f"model.name={model}")
    except InputError:
        lost.append(f"the model ({recipe.model.name})")
    if not _has_reward(run, recipe.reward):
        lost.append(f"the reward ({recipe.reward}) with its modules and data files")
    if lost:
        advice = f"Choose another output_dir. To continue that run, put back what it began with: {', '.join(lost)}."
        if has_former_defaults(run) and lost[0].startswith("data."):
            advice += " If the file is unchanged, an earlier release misread it, and only that release can go on so."
        return advice
    command = shlex.join(["physics-r1", "train", str(folder / "recipe.yaml"), *overrides])
    return f"Choose another output_dir, or continue that run with `{command}`. `submit` takes the same arguments."


def _has_reward(run: dict[str, Any], reward: str) -> bool:
    with suppress(InputError):
        own, modules = reward_hashes(reward)
        return bool(own == run["hashes"]["reward"] and modules == run.get("reward_modules", modules))
    return False
