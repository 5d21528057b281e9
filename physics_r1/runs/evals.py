"""What the folders of evals are called, where several lie side by side. Imports no ML library."""

import re
from pathlib import Path


def eval_name(benchmark: str, step: int | None = None, best: bool = False) -> str:
    """`step` is the checkpoint's. For the `best` one it is the run's last, as a run that goes on may find a better."""
    from physics_r1.problems.benchmarks import named_source  # `status` has no time to load every importer.

    source = named_source(benchmark)
    name = source.name if source else re.sub(r"[^\w.+-]+", "-", Path(benchmark).stem)[:64].strip("-.") or "benchmark"
    return name if step is None else f"{name}-{'best-of' if best else 'step'}-{step}"


def parse_eval_name(name: str) -> tuple[str, int | None, bool]:
    """The benchmark's part of the name, and the other two arguments of `eval_name`."""
    found = re.fullmatch(r"(.+)-(step|best-of)-(\d+)", name)
    return (found[1], int(found[3]), found[2] != "step") if found else (name, None, False)
