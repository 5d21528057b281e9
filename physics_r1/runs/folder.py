"""What a run's folder says of its run: the recipe, the base model and the data. Imports no ML library."""

import json
import os
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import write_failure, write_whole
from data_gen.problem import read_problems, write_problems
from data_gen.sources.figures import with_figures_in
from physics_r1.config import Recipe, recipe_text, schema
from physics_r1.config.begun import BEFORE_THE_KEY, DEFAULTS, flat_settings, has_results, moved, recipe_from
from physics_r1.model.fingerprint import model_fingerprint
from physics_r1.runs.provenance import Inputs, data_hash, software
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.outputs import read_lines, refuse_later_format

FORMAT = 1
_OWN_COPIES = "inputs"
KEPT_MODEL, KEPT_ADAPTER = Path(_OWN_COPIES, "model"), Path(_OWN_COPIES, "adapter")
"""In a run that began from another's weights: its own copy of them."""
_EARLIER_BUILDS = "earlier"


def read_run(folder: Path) -> dict[str, Any] | None:
    """The content of `run.json`, or None where no run has started."""
    path = folder / "run.json"
    if not path.exists():
        return None
    try:
        run = json.loads(path.read_bytes())
        version = int(run["format"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged, or is not ours. Choose another output_dir.") from None
    refuse_later_format(folder, version, FORMAT)
    return dict(run)


def begun_run(folder: Path) -> dict[str, Any] | None:
    """The same, once the run has a result."""
    run = read_run(folder)
    return run if has_results(folder) else None


def stored_recipe(run: dict[str, Any], folder: Path) -> Recipe:
    """Its paths follow a study that has moved."""
    return recipe_from(BEFORE_THE_KEY | moved(run["recipe"], folder))


def recipe_of(folder: Path) -> Recipe:
    """The run's recipe, with its paths as they are today and a hub model at its commit."""
    run = _required_run(folder)
    return stored_recipe(run, folder).with_keys("model", revision=run["model_commit"])


def base_model(folder: Path) -> schema.Model:
    """The model that the run began from. Raises `InputError` if its folder is gone or holds another."""
    run, model = _required_run(folder), recipe_of(folder).model
    wanted = run.get("model_fingerprint")
    for place in dict.fromkeys(
        [folder.absolute() / KEPT_MODEL, Path(model.name), Path(run["recipe"]["model"]["name"])]
    ):
        if place.is_dir() and wanted in (None, model_fingerprint(place)):
            return model.model_copy(update={"name": str(place)})
    if run["model_commit"]:
        return model
    fate = "has been replaced by another model" if Path(model.name).is_dir() else "is gone"
    raise InputError(f"The base model of {folder}, {model.name}, {fate}. Put the one that it began from back there.")


def data_hashes(hashes: Mapping[str, str | None]) -> dict[str, str]:
    """Of a run's hashes, those of its problem files."""
    return {key: content for key, content in hashes.items() if content and key.startswith("data.")}


def find_data(folder: Path, key: str) -> Path | None:
    """A file with the very problems that the run had as `key`: the file that it was given, or a copy."""
    run = _required_run(folder)
    if content := run["hashes"][key]:
        given = Path(moved(run["recipe"], folder)[key])
        for file in given, own_copy(folder, content), earlier_build(given, content):
            with suppress(InputError):  # It has been damaged.
                if file.is_file() and data_hash(file) == content:
                    return file.resolve()
    return None


def earlier_build(file: Path, content: str) -> Path:
    """Where `pool` leaves what `file` held before it was built again."""
    return file.parent / _EARLIER_BUILDS / f"{content[:16]}.jsonl"


def record_start(
    recipe: Recipe, inputs: Inputs, model_commit: str | None, held_out: Sequence[str] | None = None, **facts: object
) -> str:
    """Write `run.json`, `recipe.yaml` and the run's copy of its data, and return the run's id."""
    folder, settings = Path(recipe.output_dir), flat_settings(recipe)
    begun = begun_run(folder)
    run = read_run(folder) or {"format": FORMAT, "id": uuid.uuid4().hex[:12], "starts": []}
    with disk_errors(folder):
        for key, content in data_hashes(inputs.hashes).items():
            file, copy = Path(settings[key]).resolve(), own_copy(folder, content)
            copy_data(settings[key], copy)
            # A copy only stands in, so that the run's first command still names its data.
            if begun and file in (copy.resolve(), earlier_build(file.parent, content)):
                settings[key] = moved(begun["recipe"], folder)[key]
        recipe = recipe_from(settings)
        run |= {"recipe": recipe.model_dump(mode="json"), **asdict(inputs), "model_commit": model_commit}
        run |= {"defaults": begun.get("defaults", 1) if begun else DEFAULTS}
        run |= {} if held_out is None else {"held_out": list(held_out)}
        run["starts"].append({"time": datetime.now(UTC).isoformat(timespec="seconds"), **facts, **software()})
        write_whole(folder / "run.json", json.dumps(run, indent=2) + "\n")
        write_whole(folder / "recipe.yaml", recipe_text(recipe))
    return str(run["id"])


@contextmanager
def disk_errors(target: Path) -> Iterator[None]:
    """Report a failed write by its cause."""
    try:
        yield
    except Exception as error:
        if isinstance(error, RunError | InputError) or not (cause := write_failure(error)):
            raise
        raise RunError(
            f"Cannot write {target}: {cause}. Earlier checkpoints are whole: make room, and run the same command."
        ) from None


def _required_run(folder: Path) -> dict[str, Any]:
    if run := read_run(folder):
        return run
    raise InputError(f"{folder} is no run: there is no {folder / 'run.json'}.")


def own_copy(folder: Path, content: str) -> Path:
    return folder / _OWN_COPIES / f"{content[:16]}.jsonl"


def copy_data(source: str, copy: Path) -> None:
    if not copy.is_file():
        problems = read_problems(source)
        # One that lacks a figure was dropped, and has to stay as it is to be dropped again.
        whole = [problem for problem in problems if all(map(os.path.isfile, problem.images))]
        copied = {problem.id: problem for problem in with_figures_in(copy.parent / "images", whole)}
        write_problems(copy, (copied.get(problem.id, problem) for problem in problems))


def dropped_at_start(recipe: Recipe, source: str, named_set: str | None = None) -> dict[str, str] | None:
    """The causes by id, or None unless the recipe continues a run.

    A checkpoint counts positions in the run's problems, so they stay as they were, whatever a later check would say.
    That their content is the same is checked with the run's folder.
    """
    folder = Path(recipe.output_dir)
    if not (run := begun_run(folder)):
        return None
    lines = list(read_lines(folder / "dropped.jsonl", "Remove that line"))
    if len(lines) != run["starts"][-1].get("dropped", 0):
        return None
    held_out = (recipe.data.validation, run["recipe"]["data"]["validation"])
    both = named_set or recipe.data.train == recipe.data.validation
    lines = [line for line in lines if line.get("set") == named_set]
    return {line["id"]: line["cause"] for line in lines if both or (line["source"] in held_out) == (source in held_out)}
