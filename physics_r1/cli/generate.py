"""`physics-r1 generate`: make problems whose answers are computed and checked."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from data_gen.errors import InputError
from physics_r1.runtime.errors import RunError, Stopped

if TYPE_CHECKING:
    from data_gen.ipg.posing.stream import FamilyStream

LibraryFiles = Annotated[
    list[Path] | None, typer.Option("--library", help="A YAML chapter of your own formulas. May be repeated.")
]
_Form = StrEnum("_Form", ["numeric", "choice", "symbolic", "mixed"])
_Split = StrEnum("_Split", ["all", "train", "test"])


def generate(
    out: Annotated[Path, typer.Option(help="A .jsonl file. Its figures and its report go beside it.")],
    count: Annotated[int, typer.Option(min=1, help="How many problems.")],
    seed: Annotated[int, typer.Option(help="The same seed and flags give the same file.")] = 0,
    family: Annotated[
        list[str] | None,
        typer.Option(help="Draw harder problems from this family, such as circuits, or from all. May be repeated."),
    ] = None,
    level: Annotated[
        str | None, typer.Option(help="With --family: the difficulty, such as 4 or 3-5. 1-5 unless set.")
    ] = None,
    chapter: Annotated[
        list[str] | None, typer.Option(help="Each problem uses a formula from one of these. May be repeated.")
    ] = None,
    formulas: Annotated[
        str | None, typer.Option(help="Formulas in a problem, such as 3 or 2-4. 1-6 unless set; with --model, 3-5.")
    ] = None,
    form: Annotated[
        _Form, typer.Option(help="Numeric answers, multiple choice, formulas (with --family), or a mix.")
    ] = _Form.numeric,
    diagrams: Annotated[float, typer.Option(min=0, max=1, help="The share of problems with a diagram.")] = 0.0,
    split: Annotated[
        _Split, typer.Option(help="train and test share no scene, set of formulas or structure. all takes both.")
    ] = _Split.train,
    library: LibraryFiles = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace --out if it exists.")] = False,
    model: Annotated[
        str | None, typer.Option(help="Let this model write the problems: openai:NAME[@URL] or anthropic:NAME.")
    ] = None,
    seeds: Annotated[
        Path | None, typer.Option(help="With --model: a CSV of seed problems, with question and solution.")
    ] = None,
    solver: Annotated[
        str | None, typer.Option(help="With --model: a second model, which must reach each answer blind.")
    ] = None,
    budget: Annotated[int | None, typer.Option(min=1, help="With --model: the most tokens to spend in all.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="With --model: calls in flight.")] = 8,
) -> None:
    """Generate physics problems with checked answers. Needs no model unless --model is given."""
    from functools import partial
    from itertools import takewhile

    from rich.console import Console
    from rich.progress import track

    from data_gen.ipg.families import LEVELS, families_named
    from data_gen.ipg.formulas.library import load_library
    from data_gen.ipg.output import Output
    from data_gen.ipg.report import Report, describe
    from data_gen.ipg.request import MAX_FORMULAS, Form, Request, Split
    from physics_r1.runtime.outputs import refuse_inputs
    from physics_r1.runtime.signals import StopRequest

    if bool(model) != bool(seeds) or (not model and (solver or budget)):
        raise InputError("--model and --seeds go together, and --solver and --budget need them.")
    if model and diagrams:
        raise InputError("Only the offline composer draws diagrams. Leave out --diagrams or --model.")
    if not 0 <= diagrams <= 1:
        raise InputError("--diagrams is a share from 0 to 1.")
    if family and (model or chapter or formulas or library):
        raise InputError("--family does not go with --chapter, --formulas, --library or --model. Leave one side out.")
    if not family and (level or form == Form.SYMBOLIC):
        raise InputError("Only the families have --level and --form symbolic. Add --family all, or a family's name.")
    families, levels = families_named(family or []), _span(level or "1-5", "--level is a number", LEVELS[-1])
    known = load_library(library or ())
    chapters = tuple(sorted({known.chapter(name) for names in chapter or () for name in names.split(",")}))
    counts = _span(formulas or ("3-5" if model else "1-6"), "--formulas is a count", MAX_FORMULAS)
    request = Request(count, seed, chapters, counts, Form(form), diagrams, Split(split))
    output, report, console = Output(out), Report(known), Console(stderr=True)
    shown = partial(track, description="Generating", total=count, console=console, disable=not console.is_terminal)

    refuse_inputs([output.path, output.report], [*filter(None, [seeds]), *(library or ())], "--out")
    with output.claimed(overwrite), StopRequest() as stop:
        if model and seeds:
            from data_gen.ipg.agents.author import Author
            from data_gen.ipg.agents.run import Meter, Run
            from data_gen.ipg.agents.seeds import read_seeds
            from data_gen.llm import ChatClient

            sources = read_seeds(seeds)
            writer = ChatClient(model, output.replies, concurrency=concurrency)
            checker = ChatClient(solver, output.replies, concurrency=concurrency) if solver else None
            for client in filter(None, (writer, checker)):
                client.check()
            run = Run(Author(request, known, writer, checker), sources, Meter(budget, stop))
            written = list(shown(run))
            print(run.describe())
            if stop.signal:
                print(f"The replies so far are in {output.replies}. Run the same command to go on.", file=sys.stderr)
                raise Stopped(stop.signal)
            summary = output.write(written, report, lambda: {"split": split, **run.summary()})
            shortfall = run.shortfall
        else:
            from data_gen.ipg.composer.compose import Composer

            source: Composer | FamilyStream
            if families:
                from data_gen.ipg.posing import stream

                source = stream.FamilyStream(request, families, range(levels[0], levels[1] + 1), output.figures)
            else:
                source = Composer(request, known, output.figures)
            summary = output.write(
                shown(takewhile(lambda _: not stop(), source)),
                report,
                lambda: {"split": split, "rejections": dict(source.rejections.most_common())},
            )
            shortfall = source.shortfall

    if summary:
        print(describe(summary))
        print(f"Wrote {report.count:,} problems to {out} (--split {split}), and the report to {output.report}.")
    if stop.signal:
        raise Stopped(stop.signal)
    if report.count < count:
        kept = f"The {report.count:,} that were made are in {out}" if report.count else "Nothing was written"
        raise RunError(f"{count:,} problems were asked for, but {shortfall}. {kept}.")


def _span(text: str, what: str, most: int) -> tuple[int, int]:
    found = re.fullmatch(rf"([1-{most}])(?:\s*[-–]\s*([1-{most}]))?", text.strip())
    if not found or found[1] > (found[2] or found[1]):
        raise InputError(f"{what} from 1 to {most}, or a range such as 2-4, and not '{text}'.")
    return int(found[1]), int(found[2] or found[1])
