"""`physics-r1 verify`: check generated problems again."""

import json
import sys
from collections import Counter
from typing import Annotated

import typer

from physics_r1.cli.generate import LibraryFiles


def verify(
    file: Annotated[str, typer.Argument(help="Problems that `generate` wrote.")],
    library: LibraryFiles = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the failures and the report as JSON.")] = False,
) -> None:
    """Solve each generated problem again, and check the statement, the figure and the answer."""
    from rich.console import Console
    from rich.progress import track

    from data_gen.ipg import verifier
    from data_gen.ipg.formulas.library import load_library
    from data_gen.ipg.program import NOT_IN_LIBRARY
    from data_gen.ipg.record import is_of_family, whole_statement
    from data_gen.ipg.rejection import Reason, Rejected
    from data_gen.ipg.report import Report, describe
    from data_gen.problem import read_problems

    known, problems, console = load_library(library or ()), read_problems(file), Console(stderr=True)
    report, failures, first = Report(known), [], dict[str, str]()
    for problem in track(problems, "Verifying", console=console, disable=not console.is_terminal):
        try:
            if is_of_family(problem):
                from data_gen.ipg.posing import verifier as families  # SymPy and SciPy take a second to load.

                families.verify(problem)
            else:
                verifier.verify(problem, known)
            if (twin := first.setdefault(whole_statement(problem), problem.id)) != problem.id:
                raise Rejected(Reason.DUPLICATE, f"it has the same statement as {twin}")
            report.add(problem)
        except Rejected as rejection:
            failures.append({"id": problem.id, "reason": str(rejection.reason), "detail": rejection.detail})
    if as_json:
        print(json.dumps({"checked": len(problems), "failures": failures, **report.summary()}))
    else:
        for failure in failures:
            print(f"{failure['id']}: {failure['reason']}: {failure['detail']}.")
        if not failures:
            print(describe(report.summary()))
        print(f"{report.count:,} of {len(problems):,} problems pass.")
    if failures:
        reasons = ", ".join(f"{n} {reason}" for reason, n in Counter(each["reason"] for each in failures).most_common())
        mend = "Remove them, or generate it again."
        if any(NOT_IN_LIBRARY in each["detail"] for each in failures):
            mend = "If it was made with --library, give the same chapters here. If not, remove them."
        print(f"Error: {file} has problems that fail: {reasons}. {mend}", file=sys.stderr)
        raise typer.Exit(1)
