"""Turns `--seeds` and `--sweep` into runs, each with a folder of its own, and finds those that a study has."""

import hashlib
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from data_gen.errors import InputError
from physics_r1.config import Recipe, load_recipe
from physics_r1.problems.benchmarks import digest
from physics_r1.runs.study import Arm, Run, Study, without_seed
from rewards.inputs.settings import plain

MAX_RUNS = 1000
"""Slurm's default for the size of an array."""

_LONGEST_VALUE = 40
_SHORTENED = re.compile(r"[A-Za-z0-9._+-]*-[0-9a-f]{6}")


@dataclass(frozen=True)
class Member:
    """One run of a sweep."""

    choice: dict[str, str]
    """Its value of each swept key, the seed included."""
    recipe: Recipe

    @property
    def overrides(self) -> dict[str, str]:
        return {key: value for key, value in self.choice.items() if key != "seed"}

    @property
    def folder(self) -> Path:
        return Path(self.recipe.output_dir)

    def moved_to(self, folder: Path) -> "Member":
        return Member(self.choice, self.recipe.model_copy(update={"output_dir": str(folder)}))


def expand(recipe: str, overrides: Sequence[str], seeds: str | None, sweeps: Sequence[str]) -> list[Member]:
    """One run for each combination of the values, in a subfolder of `output_dir` that is named after them."""
    axes = _axes([*sweeps, *([] if seeds is None else [f"seed={seeds}"])], overrides)
    if (count := math.prod(map(len, axes.values()))) > MAX_RUNS:
        raise InputError(f"That makes {count:,} runs, and an array holds {MAX_RUNS:,}. Sweep fewer values.")
    members, names = [], dict[str, str]()
    for values in itertools.product(*axes.values()):
        choice = dict(zip(axes, values, strict=True))
        member = Member(choice, _load(recipe, overrides, choice))
        name = "_".join(f"{_file_name(key)}-{_file_name(value)}" for key, value in choice.items())
        if (content := _content(member.recipe)) in names:
            raise InputError(f"'{names[content]}' and '{name}' are the same run. Give each value once.")
        names[content] = name
        members.append(member.moved_to(member.folder / name))
    return members


def in_their_folders(members: Sequence[Member], recipe: str, overrides: Sequence[str], earlier: Study) -> list[Member]:
    """A run that the study has already keeps its folder, however the command now spells or orders its values."""
    known = [
        (arm, run) for arm in (*earlier.arms, *earlier.left_out) for run in arm.runs if _is_ours(arm, run, earlier)
    ]
    by_name = {(_names(arm.overrides), run.seed): run.folder for arm, run in reversed(known)}
    found = {index: by_name.get((_names(each.overrides), each.recipe.seed)) for index, each in enumerate(members)}
    if not all(found.values()):
        by_content = {}
        for arm, run in known:
            # What it would be today: with the values that it had of the keys that are swept, now or then.
            choice = arm.overrides | {"seed": str(run.seed)}
            fixed = [each for each in overrides if _key(each) not in choice]
            fixed += [each for each in arm.fixed if _key(each) in members[0].choice.keys() - choice.keys()]
            with suppress(InputError):
                if run.folder not in found.values():
                    by_content[_content(_load(recipe, fixed, choice))] = run.folder
        found = {index: found[index] or by_content.get(_content(each.recipe)) for index, each in enumerate(members)}
    taken = {run.folder for _, run in known} - {earlier.folder}

    def free(folder: Path) -> Path:
        return free(folder.with_name(f"{folder.name}_again")) if folder in taken else folder

    return [each.moved_to(found[index] or free(each.folder)) for index, each in enumerate(members)]


def arms_of(members: Sequence[Member], overrides: Sequence[str], name: str) -> list[Arm]:
    """`name` is for the only arm of a study that sweeps nothing but the seed."""
    arms: dict[str, Arm] = {}
    for member in members:
        label = ", ".join(f"{key}={value}" for key, value in member.overrides.items()) or name
        arm = arms.setdefault(label, Arm(name=label, overrides=member.overrides, fixed=list(overrides)))
        arm.runs.append(Run(folder=member.folder, seed=member.recipe.seed, steps=member.recipe.steps))
    return list(arms.values())


def _load(recipe: str, overrides: Sequence[str], choice: Mapping[str, str]) -> Recipe:
    # A named algorithm sets several keys, and must not undo one of them that was given by itself.
    first = [f"{key}={value}" for key, value in choice.items() if key == "algorithm"]
    last = [f"{key}={value}" for key, value in sorted(choice.items()) if key != "algorithm"]
    return load_recipe(recipe, [*first, *overrides, *last])


def _content(recipe: Recipe) -> str:
    return digest(recipe.model_dump(mode="json", exclude={"output_dir"}))


def _names(overrides: Mapping[str, str]) -> frozenset[tuple[str, str]]:
    """As a folder's name has them, which is all that is known of a sweep without `study.json`."""
    return frozenset(
        (key, value if _SHORTENED.fullmatch(value) else _file_name(value)) for key, value in overrides.items()
    )


def _is_ours(arm: Arm, run: Run, study: Study) -> bool:
    """Rather than a run that the user has put beside the others, of whose settings its name says nothing."""
    return bool(study.command or arm.overrides or run.folder == study.folder or not without_seed(run.folder.name))


def _axes(sweeps: Sequence[str], overrides: Sequence[str]) -> dict[str, list[str]]:
    axes: dict[str, list[str]] = {}
    fixed = {_key(override) for override in overrides}
    for sweep in sweeps:
        key = _key(sweep)
        # A comma between brackets belongs to a list, as in optimizer.betas=[0.9,0.95],[0.9,0.999].
        values = [value.strip() for value in re.split(r",(?![^\[]*\])", sweep.partition("=")[2])]
        if not key or not all(values):
            raise InputError(f"'{sweep}' lacks a key or a value. Write --sweep reward=binary,dense or --seeds 1,2,3.")
        if key == "output_dir":
            raise InputError("output_dir cannot be swept: each run gets a folder inside it.")
        if key in axes or key in fixed:
            raise InputError(f"'{key}' is given twice. Keep one of its override, --sweep and --seeds.")
        axes[key] = values
    return axes


def _key(assignment: str) -> str:
    return plain(assignment.partition("=")[0])


def _file_name(value: str) -> str:
    safe = re.sub(r"[^A-Za-z0-9._+-]+", "-", value)[-_LONGEST_VALUE:]
    if safe == value:
        return value
    # Two values may lose the very characters that tell them apart.
    return f"{safe.strip('-.')}-{hashlib.sha256(ascii(value).encode()).hexdigest()[:6]}"
