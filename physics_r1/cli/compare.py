"""`physics-r1 compare`: paired statistics of two evals, or of two sets of seeds."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand


class WithSets(TyperCommand):
    """Takes all folders that follow `--a` or `--b`, as a shell's glob gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelled, flag = list[str](), None
        for word in args:
            if word.startswith("-"):
                flag = name if (name := word.partition("=")[0]) in ("--a", "--b") else None
            if word != flag:
                spelled.append(f"{flag}={word}" if flag and not word.startswith("-") else word)
        return super().parse_args(ctx, spelled)


def compare(
    pair: Annotated[
        list[Path] | None, typer.Argument(metavar="[A B]", help="Two evals' folders, over the same problems.")
    ] = None,
    a: Annotated[list[Path] | None, typer.Option("--a", metavar="EVAL...", help="Or one arm's seeds, as A.")] = None,
    b: Annotated[list[Path] | None, typer.Option("--b", metavar="EVAL...", help="The other arm's, as B.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Test whether B does better than A, over problems and seeds."""
    from data_gen.errors import InputError

    if pair and len(pair) == 2 and not (a or b):
        a, b = pair[:1], pair[1:]
    elif pair or not (a and b):
        raise InputError("Give two folders, or two sets of seeds: `compare A B`, or `compare --a EVAL... --b EVAL...`.")
    from physics_r1.evaluation.comparing import paired
    from physics_r1.evaluation.wording import comparison_text

    found = paired.compare(a, b)
    print(json.dumps(found) if as_json else comparison_text(found))
    for warning in found["warnings"]:
        if as_json or warning not in (*found["leaks"], *found["differences"]):
            print(f"Warning: {warning}", file=sys.stderr)
