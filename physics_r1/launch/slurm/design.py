"""What one `submit` asks for: its runs, each in its folder, and the study that they form."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.config.pool import PoolRecipe, load_pool_recipe
from physics_r1.launch.slurm.sweep import arms_of, expand, in_their_folders
from physics_r1.runs.evals import eval_name
from physics_r1.runs.study import FILE, Arm, Study, find_study
from rewards.inputs.settings import plain

if TYPE_CHECKING:
    from physics_r1.launch.slurm.evals import StudyEvals


@dataclass(frozen=True)
class Request:
    recipe: str
    overrides: Sequence[str] = ()
    seeds: str | None = None
    sweeps: Sequence[str] = ()
    pool: Sequence[str] = ()
    """A pool recipe and its overrides."""
    evals: "StudyEvals | None" = None
    typed: str = ""
    """The command, as a line for a shell."""


@dataclass(frozen=True)
class Design:
    request: Request
    study: Study
    runs: list[Recipe]
    """In the order of the command."""
    pool: PoolRecipe | None
    is_lone_run: bool
    """One run and nothing else. It gets no `study.json`."""


def design(request: Request) -> Design:
    pool = load_pool_recipe(request.pool[0], request.pool[1:]) if request.pool else None
    overrides = [*request.overrides, *(_pool_overrides(request, pool) if pool else ())]
    members = expand(request.recipe, overrides, request.seeds, request.sweeps)
    folder = members[0].folder.parent if members[0].choice else members[0].folder
    is_lone_run = not (members[0].choice or pool or request.evals or (folder / FILE).exists())
    earlier = (None if is_lone_run else find_study(folder)) or Study(folder=folder, arms=[])
    members = in_their_folders(members, request.recipe, overrides, earlier)
    runs, arms = [member.recipe for member in members], arms_of(members, overrides, folder.name)
    kept, before = {member.folder for member in members}, [*earlier.arms, *earlier.left_out]
    others = (arm.model_copy(update={"runs": [run for run in arm.runs if run.folder not in kept]}) for arm in before)
    study = Study(
        folder=folder,
        arms=arms,
        left_out=[arm for arm in others if arm.runs],
        pool=Path(pool.output_dir) if pool else None,
        pins=earlier.pins,
        command=request.typed,
        working_folder=Path.cwd(),
        jobs=earlier.jobs,
    )
    if evals := request.evals:
        study.benchmarks = list(map(eval_name, evals.options.benchmarks))
        study.checkpoints = evals.checkpoints + ["last"] * (evals.checkpoints == ["all"])
    _name_bases(study, runs, before, needed=bool(evals and evals.with_base))
    return Design(request, study, runs, pool, is_lone_run)


def pool_files(pool: PoolRecipe) -> dict[str, Path]:
    """By the key of `data` that each is for."""
    parts = ["train", *["validation"] * bool(pool.split.validation)]
    return {part: Path(pool.output_dir).resolve() / f"{part}.jsonl" for part in parts}


def _pool_overrides(request: Request, pool: PoolRecipe) -> list[str]:
    """The runs train on the pool, unless the command says otherwise. A recipe keeps validation problems of its own."""
    given = {plain(each.partition("=")[0]) for each in (*request.overrides, *request.sweeps)}
    files = pool_files(pool)
    overrides = [] if "data.train" in given else [f"data.train={files['train']}"]
    runs = [each.recipe for each in expand(request.recipe, [*request.overrides, *overrides], None, request.sweeps)]
    if all(Path(run.data.train).resolve() != files["train"] for run in runs):
        raise InputError(f"No run would train on the pool, {files['train']}. Leave out data.train, or --pool.")
    if "validation" in files and "data.validation" not in given and not any(run.data.validation for run in runs):
        overrides.append(f"data.validation={files['validation']}")
    return overrides


def _name_bases(study: Study, runs: Sequence[Recipe], before: Sequence[Arm], needed: bool) -> None:
    """Arms that ask one model in one way share a folder, which stays theirs. A new one is made only if `needed`."""
    recipes = {Path(run.output_dir): run for run in runs}
    had = {run.folder: arm.base for arm in before for run in arm.runs if arm.base}

    def asked(arm: Arm) -> str:
        run = recipes[arm.runs[0].folder]
        model = run.model.model_dump(include={"name", "checkpoint", "adapter", "revision", "dtype"})
        return repr((model, run.prompt.model_dump(exclude={"max_tokens"})))

    folders = {asked(arm): had[run.folder] for arm in study.arms for run in arm.runs if run.folder in had}
    names = (study.folder / ("base" if number == 1 else f"base-{number}") for number in count(1))
    free = (folder for folder in names if folder not in had.values())
    for arm in study.arms:
        if needed and asked(arm) not in folders:
            folders[asked(arm)] = next(free)
        arm.base = folders.get(asked(arm))
