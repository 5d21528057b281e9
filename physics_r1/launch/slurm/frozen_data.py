"""Copies a study's problems beside its jobs, so that a pool that is built again reaches none of its runs.

A pool's job ends with `python -m physics_r1.launch.slurm.frozen_data SOURCE COPY [SOURCE COPY]`.
"""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from data_gen.errors import InputError
from data_gen.files import write_whole
from physics_r1.launch.checks.findings import Finding
from physics_r1.problems.benchmarks import digest
from physics_r1.problems.decisions import mark_copy
from physics_r1.runs.continuing import not_edited
from physics_r1.runs.folder import begun_run, copy_data, find_data, stored_recipe
from physics_r1.runs.provenance import data_hash


def copy_of(source: Path, job_folder: Path) -> Path:
    """Named by the source's place, as its content is not known before a pool is built."""
    if re.fullmatch(r"job/data-[0-9a-f]{12}", "/".join(source.parts[-3:-1])):
        return source
    return job_folder / f"data-{digest(os.path.relpath(source, job_folder.resolve()))}" / f"{source.stem}.jsonl"


def began_with(source: Path, copy: Path, runs: Sequence[Path], queued: bool) -> Path | None:
    """The file with what `source` held when the study began. None while no run has a result or is `queued`."""
    if queued and copy.is_file():
        return copy
    with suppress(InputError, OSError):  # The checks report a damaged run.
        content = data_hash(copy) if copy.is_file() else None
        for folder in runs:
            run = begun_run(folder)
            for key, file in stored_recipe(run, folder).data.sources.items() if run else ():
                if run and content and run["hashes"].get(f"data.{key}") == content:
                    return copy
                # An earlier release made no copy for the study.
                if file in (str(source), str(copy)):
                    return find_data(folder, f"data.{key}")
    return None


def changes(source: Path, original: Path) -> Iterator[Finding]:
    """What to say if `source` no longer holds the problems of `original`."""
    with suppress(InputError):
        if source.is_file() and data_hash(source) == data_hash(original):
            return
    if fate := not_edited(source):
        text = f"{source} {fate}. The runs go on with the problems that they began with, in {original}."
        yield Finding("warning", "data", f"{text} For other problems, choose another output_dir.")
    else:
        yield Finding(
            "error",
            "data",
            f"The content of {source} has changed since its runs were submitted. Choose another output_dir, or go on "
            f"with the original problems by naming {shlex.quote(str(original))} in its place.",
        )


def freeze_data(source: Path, copy: Path, original: Path | None = None) -> None:
    """`original` stands in for a source that has changed. What is known of a pool goes along with it."""
    if (original or source) == copy:
        return
    stands_in = original not in (None, source)
    shutil.rmtree(copy.parent, ignore_errors=True)
    for record in [*source.parent.glob("audited/*.json"), *([] if stands_in else source.parent.glob("manifest.json"))]:
        write_whole(copy.parent / record.relative_to(source.parent), record.read_bytes())
    copy_data(str(original or source), copy)
    mark_copy(copy, source)


if __name__ == "__main__":
    try:
        for names in zip(sys.argv[1::2], sys.argv[2::2], strict=True):
            freeze_data(*map(Path, names))
    except (InputError, OSError) as error:
        sys.exit(f"Error: The pool cannot be copied for the study: {error}")
