"""`physics-r1 report`: a page about one run, several, or a study."""

import json
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from physics_r1.cli.table import BaselineOption

if TYPE_CHECKING:
    from physics_r1.runs.study import Study


def report(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Folders of runs, or of one study. They may be unfinished.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Unless set, report.html: in that folder, or here for several runs."),
    ] = None,
    baseline: BaselineOption = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print what to read first, also in a pool or an eval, and write no page.")
    ] = False,
) -> None:
    """Write a run's curves, warnings and what to read first, or a study's answer, as HTML."""
    from data_gen.errors import InputError
    from physics_r1.runs.study import is_study, read_study

    runs = [run.expanduser() for run in runs]
    if as_json:
        if out or baseline:
            raise InputError("--json prints the lists and writes no page. Leave out --out and --baseline.")
        return _as_json(runs)
    path = out or (runs[0] if len({run.resolve() for run in runs}) == 1 else Path()) / "report.html"
    if path.is_dir() or not path.suffix:
        path /= "report.html"
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {path} is not a page's name. End it in .html.")
    if len(runs) == 1 and is_study(runs[0]):
        _of_study(read_study(runs[0]), path, baseline, with_tables=out is None)
    elif baseline:
        raise InputError("--baseline is for a study. Give the one folder that holds its runs.")
    else:
        _of_runs(runs, path)
    print(f"The report: {path}")


def _as_json(folders: list[Path]) -> None:
    from physics_r1.viewer.site import Site

    with closing(Site(folders)) as site:
        print(json.dumps(site.lists(), indent=2))


def _of_runs(runs: list[Path], path: Path) -> None:
    from physics_r1.runs.reading.lists import in_words, lists_of_runs
    from physics_r1.runs.report.history import read_histories
    from physics_r1.runs.report.page import run_page
    from physics_r1.runs.report.warnings import warnings_of

    histories = read_histories(runs)
    lists = lists_of_runs([history.folder for history in histories])
    _write({path: run_page(histories, lists)})
    for history, own in zip(histories, lists, strict=True):
        if found := in_words(own):
            print(f"To read first in {history.name}: {found}.")
        for warning in warnings_of(history):
            print(f"Warning: {history.name}: {warning}")


def _of_study(study: "Study", path: Path, baseline: str | None, with_tables: bool) -> None:
    from physics_r1.evaluation.comparing.table_text import as_csv, as_json, as_markdown
    from physics_r1.evaluation.study.answer import read_answer
    from physics_r1.evaluation.study.page import findings, study_page

    answer = read_answer(study, baseline)
    table, files = answer.table_with_gaps(), dict[Path, Iterable[str]]()
    if with_tables:
        files = {
            path.with_name("table.csv"): [as_csv(table), "\n"],
            path.with_name("table.json"): [as_json(table), "\n"],
        }
    _write(files | {path: study_page(answer, path.parent.absolute())})
    print("\n\n".join([as_markdown(table), *findings(answer)] if table.cells else answer.gaps))


def _write(files: dict[Path, Iterable[str]]) -> None:
    from data_gen.files import together, write_whole, writing_to

    with writing_to([*files][-1], "--out"), together(files):
        for path, content in files.items():
            write_whole(path, content)
