"""The first stage: one source, imported or generated. A problem's id begins with its source's name from here on."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from data_gen.errors import InputError
from data_gen.files import file_hash, write_whole
from data_gen.problem import TEXT_ONLY, Problem
from data_gen.sources.figures import with_figures_in
from data_gen.sources.formats import find_format
from data_gen.sources.importing import VERSION, data_files, import_problems
from data_gen.sources.source import cached_copy, fetch_copy
from data_gen.tables.rows import hub_dataset
from data_gen.usable import NO_FIGURE
from physics_r1.config import pool
from physics_r1.pool.stages import Outcome, Stage
from physics_r1.runtime.progress import progress


def source_stage(name: str, source: pool.Source, seed: int, figures: Path) -> Stage:
    if source.generate:
        # Settings that do not apply stay out of the stage's key, so a stored pool keeps the problems that it has.
        unused = set() if source.generate.families else {"families", "min_level", "max_level"}
        settings = source.generate.model_dump(exclude=unused) | {"seed": seed}
        work = partial(_generated, name, source.generate, seed, figures)
        return Stage("import", settings, {}, work, name, decides=False)
    kind, location = find_format(source.format).source, str(source.path)
    path = local_copy(name, source) or fetch_copy(kind, location)
    # A layout that is no table may keep its problems in any file.
    files = sorted(filter(Path.is_file, path.rglob("*"))) if kind.rows and path.is_dir() else data_files(kind, path)
    inputs = {file.relative_to(path if path.is_dir() else path.parent).as_posix(): file_hash(file) for file in files}
    settings = source.model_dump(include={"format", "columns", "remap_images", "missing_images"}) | {"reader": VERSION}
    return Stage("import", settings, inputs, partial(_imported, name, source, path, figures), name)


def local_copy(name: str, source: pool.Source) -> Path | None:
    """None for a hub dataset that has not been fetched."""
    kind, location = find_format(source.format).source, str(source.path)
    if hub_dataset(location):
        return cached_copy(kind, location)
    if not Path(location).exists():
        raise InputError(f"{location} does not exist. Set sources.{name}.path.")
    return Path(location)


def source_of(problem_id: str) -> str:
    return problem_id.partition("/")[0]


def _imported(name: str, source: pool.Source, path: Path, figures: Path, folder: Path) -> Outcome:
    try:
        imported = import_problems(str(path), source.format, source.columns, source.remap_images, source.missing_images)
    except InputError as error:
        raise InputError(f"sources.{name}: {error}") from None
    lacking = sum(each.reason == NO_FIGURE for each in imported.skipped)
    blind = sum(TEXT_ONLY in problem.metadata for problem in imported.problems)
    mend = f"If you have the figures, set sources.{name}.remap_images."
    fates = {"are left out, as a figure is missing": lacking, "are kept without a figure that they need": blind}
    return Outcome(
        [_named(name, problem) for problem in with_figures_in(figures, imported.problems)],
        [replace(each, id=f"{name}/{each.id}") for each in imported.skipped],
        {"read_from": str(path)},
        [f"{count:,} problems of {name} {fate}. {mend}" for fate, count in fates.items() if count]
        + [f"sources.{name}: {note}." for note in imported.notes]
        + imported.warnings,
        imported.figure_paths,
    )


def _generated(name: str, wanted: pool.Generate, seed: int, figures: Path, folder: Path) -> Outcome:
    from data_gen.ipg.composer.compose import Composer
    from data_gen.ipg.families import families_named
    from data_gen.ipg.formulas.library import load_library
    from data_gen.ipg.posing.stream import FamilyStream
    from data_gen.ipg.request import Form, Request, Split

    library = load_library()
    request = Request(
        count=wanted.count,
        seed=seed,
        chapters=tuple(sorted(set(map(library.chapter, wanted.chapters)))),
        formulas=(wanted.min_formulas, wanted.max_formulas),
        form=Form(wanted.form),
        diagrams=wanted.diagrams,
        split=Split(wanted.split),
    )
    problems, families = [], families_named(wanted.families)
    levels = range(wanted.min_level, wanted.max_level + 1)
    with progress(f"Generating {name}", wanted.count) as advance:
        for made in (
            FamilyStream(request, families, levels, figures) if families else Composer(request, library, figures)
        ):
            if made.figure:
                write_whole(Path(made.problem.images[0]), made.figure)
            problems.append(_named(name, made.problem))
            advance(1)
    if len(problems) < wanted.count:
        raise InputError(
            f"sources.{name}.generate allows only {len(problems):,} distinct problems. Lower its count, or widen it."
        )
    return Outcome(problems)


def _named(name: str, problem: Problem) -> Problem:
    return problem.model_copy(update={"id": f"{name}/{problem.id}", "source": problem.source or name})
