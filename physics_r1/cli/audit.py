"""`physics-r1 audit`: find a pool's copies of benchmark problems."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from physics_r1.cli.eval import BENCHMARK_HELP

_Preset = StrEnum("_Preset", ["default", "paper"])
_Review = StrEnum("_Review", ["drop", "keep"])


def audit(
    pool: Annotated[str, typer.Argument(help="A problem file, or a Hugging Face dataset's id.")],
    against: Annotated[
        list[str],
        typer.Option(metavar="EVAL", help=f"{BENCHMARK_HELP} NAME=DIR is a local copy. Give it for each."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For clean.jsonl, matches.jsonl and report.html.")],
    preset: Annotated[_Preset, typer.Option(help="paper is the paper's thresholds and embedder.")] = _Preset.default,
    judge: Annotated[
        str | None,
        typer.Option(metavar="M", help="Settles the pairs in review: anthropic:MODEL or openai:MODEL[@URL]."),
    ] = None,
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own verdicts, beside those that `view` has saved.")
    ] = None,
    embedder: Annotated[
        list[str] | None,
        typer.Option(metavar="M", help="In place of the preset's: a hub id, a folder, or none. See docs/audit.md."),
    ] = None,
    duplicate_at: Annotated[
        float | None, typer.Option(metavar="SCORE", help="The score from which a pair is a duplicate.")
    ] = None,
    review_at: Annotated[
        float | None, typer.Option(metavar="SCORE", help="The score from which a pair is in review.")
    ] = None,
    review: Annotated[
        _Review, typer.Option(help="Whether a problem that may be a copy is held back from clean.jsonl, or kept.")
    ] = _Review.drop,
    deduplicate: Annotated[
        bool,
        typer.Option("--deduplicate", help="Also leave repeats within the pool out of clean.jsonl."),
    ] = False,
) -> None:
    """Find copies of benchmark problems in a pool: reformatted, reworded, renumbered or translated."""
    from physics_r1.pool.audit_folder import audit_to_folder, settings_of

    settings = settings_of(
        preset=preset.value,
        judge=judge,
        decisions=decisions,
        embedders=embedder or None,
        duplicate_at=duplicate_at,
        review_at=review_at,
        review=review.value,
    )
    print(audit_to_folder(pool, against, out, settings, deduplicate))
