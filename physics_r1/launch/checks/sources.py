"""A recipe's model and data: fetching them, pinning them to what was fetched, and saying what is missing."""

from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from data_gen.errors import InputError
from data_gen.tables.rows import hub_dataset, unbuilt_pool
from physics_r1.config import Recipe, schema
from physics_r1.hub.datasets import cached_dataset, fetch_dataset
from physics_r1.hub.models import fetch_config, fetch_model, missing_files, model_folder, on_hub
from physics_r1.launch.checks.findings import Finding, Tell, attempt
from physics_r1.model.architecture import Architecture, architecture_of, known_config, unfit_to_train
from physics_r1.problems.benchmarks import cached_file, fetch_benchmark
from physics_r1.runs.continuing import as_begun
from physics_r1.runs.folder import read_run
from physics_r1.runs.source import with_source

_PREFETCH = "Run `physics-r1 prefetch` with this recipe, on a machine with internet and the same HF_HOME."


def prefetch(recipe: Recipe) -> Iterator[Finding]:
    def data(source: str) -> Iterator[Finding]:
        if dataset := hub_dataset(source):
            file = fetch_dataset(dataset)
            yield Finding("ok", "data", f"{source}: at revision {file.parent.name}, in {file}")
        elif Path(source).is_file():
            yield Finding("ok", "data", f"{source}: a file")
        else:
            absent = f"{source} does not exist yet, and is not a Hugging Face dataset."
            yield Finding("warning", "data", unbuilt_pool(Path(source)) or absent)

    yield from attempt("model", prefetch_model(recipe.model))
    for source in recipe.data.sources.values():
        yield from attempt("data", data(source))
    yield from prefetch_each("data", recipe.data.benchmarks, fetch_benchmark)


def prefetch_each(topic: str, names: Iterable[str], fetch: Callable[[str], object]) -> Iterator[Finding]:
    """`fetch` gives the place that it has fetched a name to."""

    def one(name: str) -> Iterator[Finding]:
        yield Finding("ok", topic, f"{name}: in {fetch(name)}")

    for name in names:
        yield from attempt(topic, one(name))


def prefetch_model(model: schema.Model) -> Iterator[Finding]:
    folder = fetch_model(model)
    place = f"at revision {folder.name}, in {folder}" if on_hub(model) else "a folder"
    yield Finding("ok", "model", f"{model.name}: {place}")


def fetch_for_checks(recipe: Recipe) -> Iterator[Finding]:
    """Where nodes have internet they can download the weights, but a mistyped name must show before the queue."""

    def fetch() -> Iterator[Finding]:
        if model_folder(recipe.model) is None:
            fetch_config(recipe.model)
        for dataset in map(hub_dataset, recipe.data.sources.values()):
            if dataset and not cached_dataset(dataset):
                fetch_dataset(dataset)
        for name in recipe.data.benchmarks:
            if not cached_file(name):
                fetch_benchmark(name)
        yield from ()

    return attempt("hub", fetch())


def as_its_run(recipe: Recipe, tell: Tell) -> Recipe:
    """The recipe that a job would be given: pinned, and as the run in its folder has begun."""
    with suppress(InputError, OSError):  # The checks report a damaged run.
        recipe, notes = as_begun(recipe)
        for note in notes:
            tell(Finding("warning", "folder", note))
    return pinned(recipe)


def pinned(recipe: Recipe) -> Recipe:
    """The recipe with the model's commit and the datasets' files, as far as the cache has them."""
    model, files = recipe.model, {}
    with suppress(InputError, OSError):  # The checks report a malformed name, and a damaged run.
        model = model.model_copy(update={"revision": model.revision or _commit_in_use(recipe)})
        if on_hub(model) and (folder := model_folder(model)):
            model = model.model_copy(update={"revision": folder.name})
    for key, source in recipe.data.sources.items():
        if (dataset := hub_dataset(source)) and (file := cached_dataset(dataset)):
            files[key] = str(file)
    return recipe.model_copy(update={"model": model, "data": recipe.data.with_sources(files)})


def check_sources(recipe: Recipe, offline: bool, coming: Container[str] = ()) -> Iterator[Finding]:
    """Whether everything is there, for a pinned recipe. Reads no data and uses no network.

    The files that are `coming` will be written by an earlier job.
    """

    def check_start() -> Iterator[Finding]:
        model = with_source(recipe)[0].model
        yield from check_model(model, offline)
        if cause := unfit_to_train(known_config(model) or {}):
            yield Finding("error", "model", f"{model.name} {cause}.")

    yield from attempt("model", check_start())
    for key, source in recipe.data.sources.items():
        if hub_dataset(source):
            yield Finding("error", "data", f"The dataset {source} is not in the cache. {_PREFETCH}")
        elif source not in coming and not Path(source).is_file():
            absent = f"There is no file {Path(source).absolute()}. Set data.{key}."
            yield Finding("error", "data", unbuilt_pool(Path(source)) or absent)
    if lacking := ", ".join(name for name in recipe.data.benchmarks if not cached_file(name)):
        advice = f"{_PREFETCH} To train without the check for their problems, set data.benchmarks=[]."
        yield Finding("error", "data", f"These benchmarks are no files, and not in the cache: {lacking}. {advice}")


def has_data(data: schema.Data) -> bool:
    return all(Path(source).is_file() for source in data.sources.values())


def architecture(model: schema.Model) -> Architecture | None:
    return architecture_of(known_config(model))


def check_model(model: schema.Model, offline: bool, fetch: bool = False) -> Iterator[Finding]:
    """With `fetch`, it asks the hub for a model that the cache has never seen."""
    if fetch and model_folder(model) is None:
        fetch_config(model)
    folder = model_folder(model)
    missing = ", ".join(missing_files(folder)) if folder else None
    state = f"The cached {model.name} lacks {missing}." if missing else f"{model.name} is not in the cache."
    if missing == "":
        yield Finding("ok", "model", f"{model.name} is {f'cached at {model.revision}' if on_hub(model) else 'whole'}")
    elif not on_hub(model):
        yield Finding("error", "model", f"{model.name} lacks a whole {missing}. Copy the model again.")
    elif offline:
        yield Finding("error", "model", f"{state} {_PREFETCH}")
    else:
        yield Finding("warning", "model", f"{state} The job would download it while its GPUs wait. {_PREFETCH}")


def not_cached(topic: str, name: str, offline: bool, advice: str = _PREFETCH) -> Finding:
    return Finding("error" if offline else "warning", topic, f"{name} is not in the cache. {advice}")


def _commit_in_use(recipe: Recipe) -> str | None:
    """A run goes on with the commit that it began with, wherever the hub has moved since."""
    run = read_run(Path(recipe.output_dir))
    return run["model_commit"] if run and run["recipe"]["model"]["name"] == recipe.model.name else None
