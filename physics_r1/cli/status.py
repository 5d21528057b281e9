"""`physics-r1 status`: where a study or a run stands."""

from pathlib import Path
from typing import Annotated

import typer


def status(
    folder: Annotated[Path, typer.Argument(help="The output_dir of a study or of a run.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print it as JSON.")] = False,
) -> None:
    """Show each run's state, step, accuracy and time left, and why one failed."""
    import json
    from dataclasses import asdict

    from physics_r1.launch.slurm.status import status_lines, status_of

    found = status_of(folder)
    print(json.dumps(asdict(found), indent=2, default=str) if as_json else "\n".join(status_lines(found)))
