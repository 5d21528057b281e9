"""`physics-r1 table`: arms against benchmarks."""

import sys
from pathlib import Path
from typing import Annotated

import typer

BaselineOption = Annotated[
    str | None,
    typer.Option(
        metavar="ROW", help="The row that others are compared with: its name or folder. The first unless set."
    ),
]


def table(
    evals: Annotated[list[Path], typer.Argument(metavar="EVAL...", help="Folders of evals, or that of one study.")],
    baseline: BaselineOption = None,
    latex: Annotated[bool, typer.Option("--latex", help="Print LaTeX, and not Markdown.")] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print a line for each row, benchmark and score.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    brief: Annotated[bool, typer.Option("--brief", help="Leave out the intervals and the differences.")] = False,
) -> None:
    """Tabulate evals over seeds, with intervals and the difference from a baseline."""
    from data_gen.errors import InputError

    if latex + csv + as_json > 1:
        raise InputError("Give only one of --latex, --csv and --json.")
    from physics_r1.evaluation.comparing import table_text
    from physics_r1.evaluation.comparing.table import make_table
    from physics_r1.evaluation.study.answer import read_answer
    from physics_r1.runs.study import find_study

    if len(evals) == 1 and (study := find_study(evals[0])):
        made = read_answer(study, baseline).table_with_gaps()
        if not made.cells:
            raise InputError("\n".join([f"{evals[0]} has no finished eval yet.", *made.notes]))
    else:
        made = make_table(evals, baseline)
    if csv or as_json:
        print(table_text.as_csv(made) if csv else table_text.as_json(made))
    else:
        print((table_text.as_latex if latex else table_text.as_markdown)(made, brief))
    for note in made.notes if csv else ():
        print(note, file=sys.stderr)
    for warning in made.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
