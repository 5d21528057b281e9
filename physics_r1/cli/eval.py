"""`physics-r1 eval`: score a model, or its saved responses, on a benchmark."""

from pathlib import Path
from typing import Annotated

import typer

BENCHMARK_HELP = (
    "physolym-a, phyx, physreason, olympiadbench-physics, physunibench, mmmu-pro-physics, or a problem file."
)
_HOSTED = "anthropic:MODEL, openai:MODEL or openai:MODEL@URL"


def evaluate(
    context: typer.Context,
    benchmark: Annotated[str, typer.Argument(help=BENCHMARK_HELP)],
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="The eval's folder. Several get one each in it. The same command continues."),
    ],
    overrides: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[BENCHMARK]... [KEY=VALUE]...",
            help="Further benchmarks, and recipe keys for sampling, such as prompt.max_pixels=262144.",
        ),
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="M", help=f"A hub id, a folder, a run, a checkpoint, or {_HOSTED}.")
    ] = None,
    responses: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Grade these records of id and response, and sample nothing.")
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=COLUMN", help="For --responses: id=question_id, or response=output.text."),
    ] = None,
    checkpoint: Annotated[
        str | None,
        typer.Option(
            help="Of a run: last (the default), best, a step, all that are kept, or base for the untrained model. "
            "Or several: all,best."
        ),
    ] = None,
    data: Annotated[Path | None, typer.Option(help="A local copy of the named benchmark, as it is published.")] = None,
    where: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD=A,B", help="Only such problems: topic=optics, or 'difficulty>=3'. Repeatable."),
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only a sample of N problems, the same for every model.")
    ] = None,
    samples: Annotated[
        int | None, typer.Option(min=1, max=4096, metavar="N", help="Responses to each problem, for pass@k.")
    ] = None,
    temperature: Annotated[float | None, typer.Option(help="0 is greedy. The model's own, unless set.")] = None,
    top_p: Annotated[float | None, typer.Option(help="1 keeps every token. The model's own, unless set.")] = None,
    top_k: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="0 keeps every token. The model's own, unless set.")
    ] = None,
    max_tokens: Annotated[int | None, typer.Option(min=1, metavar="N", help="New tokens. 16384 unless set.")] = None,
    thinking_budget: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Close a local model's thinking after N tokens, so it answers."),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="For sampling. 0 unless set.")] = None,
    without_options: Annotated[
        bool, typer.Option("--without-options", help="Also ask multiple-choice problems without their options.")
    ] = False,
    thinking_open: Annotated[
        bool | None,
        typer.Option(help="Whether the prompt of saved responses ended inside <think>. Unless set, they show it."),
    ] = None,
    judge: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="The model for the liberal score. Give a second for their agreement."),
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(metavar="paper", help="Also score by the rules of the paper's released judge.")
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=512, metavar="N", help="Calls at once to a hosted model.")] = 8,
    timeout: Annotated[
        float | None, typer.Option(help="Seconds for one such call. Unless set, 900 to sample and 300 to judge.")
    ] = None,
    label: Annotated[str | None, typer.Option(help="The name of its row in `table`.")] = None,
) -> None:
    """Score a model, or saved responses, on one benchmark or several.

    With neither --model nor --responses, the responses that are in --out are graded again.
    """
    from physics_r1.evaluation.options import options_of
    from physics_r1.runtime.errors import RunError

    options = options_of(context.params)
    from physics_r1.evaluation.evaluate import evaluate as run
    from physics_r1.evaluation.wording import summary_text

    unjudged = False
    for number, (folder, summary) in enumerate(run(options)):
        print("\n" * bool(number) + summary_text(summary))
        print(f"The report: {folder / 'report.html'}", flush=True)
        statuses = summary["scores"].get("liberal", {}).get("statuses", {})
        unjudged |= "judge_failed" in statuses and not statuses.keys() & {"correct", "wrong"}
    if judge and unjudged:
        raise RunError("The judge gave no verdict at all, so the liberal score means nothing.")
