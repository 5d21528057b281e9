"""`physics-r1 view`: look inside a run, a study, an eval, a pool, an audit or a problem file."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer


def view(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="FOLDER...", help="A run, a study, an eval, a pool, an audit or a problem file."),
    ],
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="On 127.0.0.1. Unless set, 8765 or any free one.")
    ] = None,
    figures: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Also show the figures that lie in this folder.")
    ] = None,
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save decisions here, and not with the pool.")
    ] = None,
) -> None:
    """Read rollouts, problems and audit pairs in a browser, and decide on them.

    Two evals are shown side by side.
    """
    from physics_r1.viewer.server import Viewer
    from physics_r1.viewer.site import Site

    Viewer(Site(folders, figures or (), decisions), port).serve(partial(print, flush=True))
