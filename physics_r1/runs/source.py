"""A run that continues from another: what its `model.name` stands for, and its own copy of those weights.

The earlier run may go on, prune that checkpoint or be deleted. Imports no ML library.
"""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import whole_folder, write_whole
from physics_r1.config import Recipe, schema
from physics_r1.runs.checkpoints import check_files
from physics_r1.runs.export import export_record, find_checkpoint, name_base
from physics_r1.runs.folder import KEPT_ADAPTER, KEPT_MODEL, base_model, begun_run, disk_errors, read_run, recipe_of
from physics_r1.runs.lineage import (
    EXPORT_RECORD,
    adapter_base,
    checkpoint_of,
    read_export,
    refuse_other_base,
    run_of,
    seen_by,
    step_of,
)

_ORIGIN = Path("inputs/source.json")


def with_source(recipe: Recipe) -> tuple[Recipe, list[str]]:
    """The recipe with a model that transformers loads, and perhaps an adapter on it. Also what to tell the user."""
    model, folder = recipe.model, Path(recipe.output_dir)
    if origin := _own_origin(recipe):
        kept = folder / KEPT_ADAPTER
        note = f"This run began from {origin['weights']}, and goes on with its own copy."
        return _starting(recipe, base_model(folder), kept if kept.is_dir() else None), [note]
    named = Path(model.name).absolute()
    if _in_a_run(named):
        earlier, checkpoint = find_checkpoint(checkpoint_of(named), model.checkpoint)
        run, weights = checkpoint.parents[1], checkpoint / "model"
        if run == folder.resolve():
            raise InputError(f"model.name is this run itself, {run}. Choose another output_dir, or raise steps.")
        notes = [f"The weights start from step {step_of(checkpoint)} of {run}."]
        if earlier.prompt != recipe.prompt:
            notes.append("That run had other prompt settings. This one uses its own recipe's.")
        if earlier.model.lora_rank:
            return _starting(recipe, base_model(run), weights), notes
        return _starting(recipe, schema.Model(name=str(weights)), None), notes
    if model.checkpoint:
        raise InputError(f"model.checkpoint is for a run, and '{model.name}' is none: it has no run.json.")
    if (named / "adapter_config.json").is_file():
        return _starting(recipe, adapter_base(named), named), []
    return (_starting(recipe, model, Path(model.adapter)) if model.adapter else recipe), []


def needs_a_run(recipe: Recipe) -> bool:
    """Whether its `model.name` is another run or a checkpoint, of which it has no copy yet."""
    return _in_a_run(Path(recipe.model.name).absolute()) and not _own_origin(recipe)


def copy_source(model: schema.Model, target: Path) -> None:
    """The weights that `with_source` has found, as a folder that `model.name` takes like an export."""
    _keep(Path(model.weights), target, model if model.adapter else None)


def keep_source(recipe: Recipe) -> None:
    """For a recipe from `with_source`, whose folder this process has locked."""
    model, folder = recipe.model, Path(recipe.output_dir)
    base, weights = Path(model.name), Path(model.weights)
    if weights.resolve().is_relative_to(folder.resolve()) or (begun_run(folder) and _origin(folder)):
        return
    # A model in some run's folder lasts only as long as that run wants it.
    passing = run_of(base) or (base.parts[-2:] == KEPT_MODEL.parts and read_run(base.parents[1]))
    with disk_errors(folder):
        if _origin(folder):  # Of a start that came to nothing.
            for kept in KEPT_MODEL, KEPT_ADAPTER:
                shutil.rmtree(folder / kept, ignore_errors=True)
            (folder / _ORIGIN).unlink()
        if passing or model.adapter:
            run = run_of(weights)
            place = {"run": _id(run), "step": step_of(weights)} if run else {}
            for source, kept in [(base, KEPT_MODEL)] * bool(passing) + [(weights, KEPT_ADAPTER)] * bool(model.adapter):
                _keep(source, folder / kept)
            write_whole(folder / _ORIGIN, json.dumps({"weights": str(weights), **place}, indent=2) + "\n")


def _starting(recipe: Recipe, base: schema.Model, adapter: Path | None) -> Recipe:
    if adapter:
        _check_adapter(adapter, base, recipe.model)
    return recipe.with_keys(
        "model", name=base.name, revision=base.revision, adapter=str(adapter) if adapter else None, checkpoint=None
    )


def _check_adapter(adapter: Path, base: schema.Model, model: schema.Model) -> None:
    if not (run_of(adapter) or read_export(adapter)):
        raise InputError(f"{adapter} is no adapter from a run or from `export`. Merge it into its base, and name that.")
    refuse_other_base(adapter, base)
    own = adapter_base(adapter)
    if model.lora_rank and (model.lora_rank, model.lora_alpha or 2 * model.lora_rank) != (
        own.lora_rank,
        own.lora_alpha,
    ):
        raise InputError(
            f"To go on training the adapter {adapter}, set model.lora_rank={own.lora_rank} "
            f"model.lora_alpha={own.lora_alpha:g}. For an adapter of another size, start from an `export --merge`."
        )


def _in_a_run(named: Path) -> bool:
    return bool(run_of(named)) or (named / "run.json").is_file()


def _own_origin(recipe: Recipe) -> dict[str, Any] | None:
    """Of a run that has begun from what the recipe names."""
    folder = Path(recipe.output_dir)
    return origin if begun_run(folder) and (origin := _origin(folder)) and _names(recipe.model, origin) else None


def _origin(folder: Path) -> dict[str, Any] | None:
    path = folder / _ORIGIN
    try:
        return {"weights": None, **json.loads(path.read_bytes())} if path.is_file() else None
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged. Remove it, and continue with {folder / 'recipe.yaml'}.") from None


def _names(model: schema.Model, origin: dict[str, Any]) -> bool:
    """Whether `model` means what the run began from. `last` and `best` may have moved on since, and still do."""
    named, step = Path(model.weights).resolve(), origin.get("step")
    if (model.checkpoint or "").isdecimal() and int(model.checkpoint or 0) != step:
        return False
    if Path(str(origin["weights"])).is_relative_to(named):
        return True
    if run := run_of(named):
        return _id(run) == origin.get("run") and step_of(named) == step
    return "run" in origin and _id(named) == origin["run"]


def _id(run: Path) -> str | None:
    return (read_run(run) or {}).get("id")


def _keep(source: Path, target: Path, base: schema.Model | None = None) -> None:
    """With the record of an export, so that the problems behind these weights stay known. An adapter names `base`."""
    shutil.rmtree(target, ignore_errors=True)
    with whole_folder(target, "output_dir") as copy:
        shutil.copytree(source, copy, copy_function=_link_or_copy, dirs_exist_ok=True)
        if run := run_of(source):
            check_files(source.parent, under="model/")
            write_whole(copy / EXPORT_RECORD, export_record(recipe_of(run), source.parent, seen_by(source)))
        if base:
            name_base(copy, base)


def _link_or_copy(source: str, target: str) -> None:
    """A checkpoint's files never change, so a second name is as good as a copy, and takes no room."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)
