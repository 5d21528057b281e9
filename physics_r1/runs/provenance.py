"""What a run was made from: versions, the commit and hashes of its inputs. Imports no ML library."""

import ast
import hashlib
import json
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import file_hash
from data_gen.problem import Problem, read_problems
from physics_r1.config import Recipe
from physics_r1.model.fingerprint import model_fingerprint
from physics_r1.runtime.errors import reward_errors
from rewards import GRADER_VERSION, RewardConfigError
from rewards.config import read_config
from rewards.naming import RewardName

_ROOT = Path(__file__).resolve().parents[2]
_PACKAGES = ("physics-r1", "torch", "transformers", "trl", "peft", "accelerate", "deepspeed", "vllm", "datasets")
_DATA_FILE = re.compile(r"(?i).{1,200}\.(?:jsonl?|ya?ml|toml|ini|cfg|csv|tsv|txt|npy|npz|parquet|xlsx)")
_WRITES = re.compile(
    r"""\bopen\(.*['"][wax][bt+]*['"]|\b(?:write_\w+|to_(?:csv|json|parquet)|save\w*|FileHandler|basicConfig)\("""
)
_MARK = "The modules:"  # The user's code may print too.
_LIST_MODULES = f"""import json, sys
sys.path.append(sys.argv[1])
from pathlib import Path
from rewards import load_reward
from rewards.functions.importing import import_function
modules = load_reward(sys.argv[3]).modules if sys.argv[2] == "reward" else import_function(sys.argv[3], Path.cwd())[2]
print({_MARK!r}, json.dumps(modules, default=str))"""


@dataclass(frozen=True)
class Inputs:
    """As `run.json` holds them. They depend on content and not on place, so a run can move with its files."""

    hashes: dict[str, str | None]
    """By recipe key."""
    reward_modules: dict[str, str]
    """Of the user's modules that the reward imports, and the data files that its code names, by name."""
    model_fingerprint: str | None
    """Of a local model. A hub model has its commit."""
    resolved_reward: dict[str, Any]
    """Its terms and weights after `extends` and overrides. It is for the reader: the hashes say what has changed."""


def input_hashes(recipe: Recipe) -> Inputs:
    reward, modules = reward_hashes(recipe.reward)
    validation, model = recipe.data.validation, Path(recipe.model.name)
    data = {
        "data.train": data_hash(recipe.data.train),
        "data.validation": data_hash(validation) if validation else None,
        **{f"data.validation_sets.{name}": data_hash(file) for name, file in recipe.data.validation_sets.items()},
    }
    data |= {f"algorithm.{key}": _function_hash(key, name) for key, name in recipe.algorithm.own_functions.items()}
    if adapter := recipe.model.adapter:
        data["model.adapter"] = model_fingerprint(Path(adapter))
    fingerprint = model_fingerprint(model) if model.is_dir() else None
    return Inputs(data | {"reward": reward}, modules, fingerprint, read_config(recipe.reward).resolved())


def reward_hashes(name: str) -> tuple[str, dict[str, str]]:
    """Of the files that it is made from, with its overrides, and of each module and data file that they use."""
    from rewards import load_reward  # The grader is slow to import, and a dry run of a new run has no need of it.

    with reward_errors():
        reward = load_reward(name)
    named = RewardName.parse(name)
    # The hashes of the files stand for their paths.
    rest = str(named.with_files(lambda file: "FILE")) if named.overrides else name.partition(".py:")[2]
    own = " ".join([*map(file_hash, reward.files), rest]).strip() or name
    return own, used_hashes(reward.files, _modules_in_a_new_process("reward", name) if reward.modules else {})


def _function_hash(key: str, name: str) -> str:
    """Of an advantage or a loss, with all that it uses."""
    from rewards.functions.importing import import_function

    try:
        _, file, modules = import_function(name, Path.cwd())
    except RewardConfigError as error:
        raise InputError(f"algorithm.{key}={name} cannot be loaded. {error}") from None
    files = [file] if file else []
    used = used_hashes(files, _modules_in_a_new_process(key, name) if modules else {})
    content = [*map(file_hash, files), name.rpartition(":")[2], used]
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def used_hashes(files: Sequence[Path], modules: Mapping[str, Path]) -> dict[str, str]:
    """By name: of the `modules` that a user's `files` import, and of the data files that any of them names."""
    used = dict(modules)
    for code in [*files, *modules.values()]:
        used |= _data_files(code)
    return {name: file_hash(file) for name, file in used.items()}


def _data_files(code: Path) -> dict[str, Path]:
    """By the code's name for each. Code that writes files may name a log or a cache, so it counts for none."""
    with suppress(SyntaxError, ValueError):
        if code.suffix == ".py" and not _WRITES.search(source := code.read_text(encoding="utf-8-sig")):
            texts = (node.value for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Constant))
            names = [text for text in texts if isinstance(text, str) and _DATA_FILE.fullmatch(text)]
            folders = [code.parent, Path.cwd()] if "__file__" in source else [Path.cwd()]
            places = ((name, folder / name) for name in names for folder in reversed(folders))
            found = {name: file for name, file in places if os.path.isfile(file)}  # noqa: PTH113 (Path's raises for a long name.)
            # A reward may follow a schedule by reading its run's metrics, which every step changes.
            return {name: file for name, file in found.items() if not file.with_name("run.json").is_file()}
    return {}


def _modules_in_a_new_process(kind: str, name: str) -> dict[str, Path]:
    """As a grading worker finds them. In this process, another reward's folder may offer a module of the same name."""
    command = [sys.executable, "-P", "-c", _LIST_MODULES, str(_ROOT), kind, name]
    listed = subprocess.run(command, capture_output=True, text=True)
    if listed.returncode:
        raise InputError(f"The {kind} {name} cannot be loaded:\n{listed.stderr}")
    modules = json.loads(listed.stdout.rpartition(_MARK)[2].partition("\n")[0])
    return {module: Path(file) for module, file in modules.items()}


def version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def software() -> dict[str, object]:
    versions = {"python": platform.python_version()} | {name: found for name in _PACKAGES if (found := version(name))}
    return {"versions": versions, "git_commit": _commit(), "grader": GRADER_VERSION}


def data_hash(source: str | Path) -> str:
    return problems_hash(read_problems(source))


def problems_hash(problems: Iterable[Problem]) -> str:
    digest = hashlib.sha256()
    for problem in problems:
        images = [file_hash(file) if file.is_file() else "missing" for file in map(Path, problem.images)]
        digest.update(json.dumps(problem.record() | {"images": images}, sort_keys=True).encode())
    return digest.hexdigest()


def _commit() -> str | None:
    """Of the checkout that this package runs from, or else of the git URL that it was installed from."""
    if (_ROOT / ".git").exists():
        command = ["git", "-C", str(_ROOT), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    with suppress(metadata.PackageNotFoundError):
        origin = json.loads(metadata.distribution("physics-r1").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id")
    return None
