"""Turns one command into its evals: one for each benchmark and checkpoint, each with its folder."""

from dataclasses import replace
from pathlib import Path

from data_gen.errors import InputError
from physics_r1.evaluation.options import Options
from physics_r1.runs.checkpoints import Checkpoints
from physics_r1.runs.evals import eval_name, parse_eval_name
from physics_r1.runs.export import find_checkpoint
from physics_r1.runs.lineage import run_of

_Stage = tuple[str | None, int | None]
"""What `--checkpoint` would be for it alone, and the step in its folder's name."""


def planned(options: Options) -> list[Options]:
    """Those of one checkpoint follow each other. A single eval has `--out` itself, and several have folders in it."""
    names = [eval_name(benchmark) for benchmark in options.benchmarks]
    if len(set(names)) < len(names):
        raise InputError("Two benchmarks have one name, and would share a folder. Rename one, or leave it out.")
    choices = [choice.strip().lower() for choice in (options.checkpoint or "").split(",")]
    several, is_eval = len(names) > 1 or len(choices) > 1 or "all" in choices, (options.out / "eval.json").exists()
    if several and is_eval:
        raise InputError(f"{options.out} is one eval's folder, and several evals get one each. Choose another --out.")
    if not (options.model or options.responses or is_eval) and (saved := _saved(options, several)):
        return saved
    if not several:
        return [options]
    return [
        _one(options, benchmark, options.out / eval_name(benchmark, step, choice == "best"), choice)
        for choice, step in _stages(Path(options.model or "").expanduser().resolve(), choices)
        for benchmark in options.benchmarks
    ]


def _one(options: Options, benchmark: str, out: Path, checkpoint: str | None = None) -> Options:
    return replace(options, benchmark=benchmark, further=(), out=out, checkpoint=checkpoint)


def _saved(options: Options, needed: bool) -> list[Options]:
    """The evals that an earlier command has left in `--out`."""
    folders, found = sorted(path.parent for path in options.out.glob("*/eval.json")), []
    for benchmark in options.benchmarks:
        own = [each for each in folders if eval_name(benchmark) in (each.name, parse_eval_name(each.name)[0])]
        if needed and not own:
            raise InputError(f"Give --model to sample. {options.out} holds no responses to {benchmark} yet.")
        found += [_one(options, benchmark, folder) for folder in own]
    return found


def _stages(model: Path, choices: list[str]) -> list[_Stage]:
    if not (model / "run.json").is_file():
        if any(choices):
            raise InputError(f"--checkpoint is for a run, and {model} is none: it has no run.json.")
        checkpoint = model.parent if model.name == "model" else model
        return [(None, _step_of(checkpoint) if run_of(model) else None)]
    steps, stages = Checkpoints(model).steps(), dict[str, int | None]()
    for choice in choices:
        if choice == "base":
            stages[choice] = None
            continue
        step = _step_of(find_checkpoint(model, "last" if choice == "all" else choice)[1])
        own = steps if choice == "all" else [step]
        stages |= {choice: steps[-1]} if choice == "best" else {str(each): each for each in own}
    # The best comes last, so that it can take the responses of its own step.
    return sorted(stages.items(), key=lambda stage: (stage[0] == "best", stage[1] or 0))


def _step_of(checkpoint: Path) -> int:
    return int(checkpoint.name.rpartition("-")[2])
