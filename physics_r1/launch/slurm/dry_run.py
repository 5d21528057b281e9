"""What `submit --dry-run` shows of a plan: its jobs, what differs between its runs, and each script once."""

import json
import os
from collections import Counter
from collections.abc import Iterator

from physics_r1.config.begun import flat_settings
from physics_r1.launch.slurm.planning import Plan
from physics_r1.launch.slurm.script import render_command, render_script
from physics_r1.launch.slurm.steps import report_nodes
from physics_r1.launch.slurm.tables import aligned

_WORK = {
    "pool": "Build the pool",
    "base": "Evaluate the base model",
    "train": "Train",
    "eval": "Evaluate a run, once it has finished",
    "report": "Write the report, once all else has ended",
}
_LONGEST_VALUE = 60


def overview(plan: Plan) -> Iterator[str]:
    study = plan.study
    yield f"The plan for {study.folder}:"
    rows = []
    for kind, work in _WORK.items():
        if states := Counter(step.state for step in plan.steps if step.kind == kind):
            done = (f"{states[state]} {state} already" for state in ("queued", "finished") if states[state])
            rows.append([work, ", ".join([f"{states['new']} {'job' if states['new'] == 1 else 'jobs'}", *done])])
    yield from aligned(rows, "  ")
    if study.benchmarks:
        yield f"  Benchmarks: {', '.join(study.benchmarks)}. Checkpoints: {', '.join(study.checkpoints)}."
    if len(plan.runs) > 1:
        settings = [flat_settings(run) for run in plan.runs.values()]
        every = dict.fromkeys(key for each in settings for key in each if key != "output_dir")
        keys = [key for key in every if any(each.get(key) != settings[0].get(key) for each in settings)]
        yield "What differs between the runs:"
        runs = [
            [os.path.relpath(step.subject, study.folder), *(_shown(each.get(key)) for key in keys), step.state]
            for step, each in zip(plan.runs, settings, strict=True)
        ]
        yield from aligned([["folder", *keys, "job"], *runs], "  ")


def scripts(plan: Plan) -> str:
    """The training script. The others follow as comments, so that the whole can be given to sbatch."""
    runs = [run for step, run in plan.runs.items() if step.state == "new"] or list(plan.runs.values())
    text = render_script(runs, plan.cluster, plan.study.folder).text
    for kind in _WORK:
        step = next((step for step in plan.steps if step.kind == kind), None)
        if step and step.command:
            nodes = report_nodes(plan.cluster) if kind == "report" else plan.cluster
            lines = render_command(step.command, nodes, abridged=True).text.splitlines()
            text += f"\n# {_WORK[kind]}. The script of {step.subject}, without the lines that all have:\n"
            text += "".join(f"#     {line}\n" for line in lines)
    return text


def _shown(value: object) -> str:
    text = value if isinstance(value, str) and value.isprintable() else json.dumps(value)
    return text if len(text) <= _LONGEST_VALUE else "..." + text[-_LONGEST_VALUE:]
