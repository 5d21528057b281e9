"""Imports `file.py:function` or `package.module:function`, and finds the modules that it imports."""

import ast
import hashlib
import importlib
import importlib.util
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from rewards.errors import RewardConfigError

# The project's code is known by its version, as an installed library is.
_PROJECT = ("rewards", "data_gen", "physics_r1")
_INSTALLED = [
    Path(folder).resolve()
    for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
]


def is_library(module: str, place: Path) -> bool:
    """Rather than the user's own code."""
    return module.partition(".")[0] in _PROJECT or any(place.resolve().is_relative_to(each) for each in _INSTALLED)


def imported_by(module: ModuleType) -> dict[str, Path]:
    """By name, at any depth. The source is read, and not run, so an import inside a function counts too."""
    found: dict[str, Path] = {}
    waiting = [module.__spec__] if module.__spec__ else []
    while waiting:
        importer = waiting.pop()
        for name in _imports(importer):
            for spec in _specs(name):
                if spec.origin and spec.name not in found and spec.origin != module.__file__:
                    found[spec.name] = Path(spec.origin).resolve()
                    waiting.append(spec)
    return dict(sorted(found.items()))


def _imports(spec: ModuleSpec) -> Iterator[str]:
    if not spec.origin or not spec.origin.endswith(".py"):
        return
    try:
        nodes = list(ast.walk(ast.parse(Path(spec.origin).read_bytes())))
    except (SyntaxError, ValueError):
        return  # It cannot be imported, so it imports nothing.
    depth = spec.parent.count(".") + 1 if spec.parent else 0
    yield spec.parent or ""
    for node in nodes:
        match node:
            case ast.Import(names=names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module=name, names=names, level=level) if level <= depth:
                package = resolve_name("." * level + (name or ""), spec.parent)
                yield from (f"{package}.{alias.name}" for alias in names)
            case ast.Call(func=ast.Attribute(attr=called) | ast.Name(id=called), args=[ast.Constant(str(name)), *_]):
                if called in ("import_module", "__import__"):
                    yield name


def _specs(name: str) -> Iterator[ModuleSpec]:
    """The packages on the way to `name`, and the module itself, as far as they are the user's."""
    words = name.split(".")
    if not all(words) or words[0] in _PROJECT or words[0] in sys.stdlib_module_names:
        return
    # An editable install is found by a finder of its own.
    found = (finder.find_spec(words[0], None) for finder in sys.meta_path)
    spec = next(filter(None, found), None)
    for count in range(2, len(words) + 2):
        folders = list(spec.submodule_search_locations or ()) if spec else []
        places = [
            Path(place).resolve() for place in ([spec.origin] if spec and spec.has_location else folders) if place
        ]
        if spec is None or not places or is_library(name, places[0]):
            return
        yield spec
        # By its last word: the full name of a namespace package would be looked up in sys.modules.
        spec = PathFinder.find_spec(words[count - 1], folders) if count <= len(words) else None
        if spec:
            spec.name = ".".join(words[:count])


def import_function(reference: str, folder: Path) -> tuple[Callable[..., Any], Path | None, dict[str, Path]]:
    """What `reference` names, its file, and the user's modules that this imports. Paths start at `folder`."""
    location, _, name = reference.rpartition(":")
    if not location or not name.isidentifier():
        raise RewardConfigError(f"'{reference}' names no function. Write file.py:function or package.module:function.")
    module = _import(location, folder)
    function = getattr(module, name, None)
    if not callable(function):
        raise RewardConfigError(f"{location} has no function '{name}'.")
    file = getattr(module, "__file__", None)
    return function, Path(file).resolve() if file else None, imported_by(module)


def _import(location: str, folder: Path) -> ModuleType:
    path = (folder / Path(location).expanduser()).resolve() if location.endswith(".py") else None
    if path and not path.is_file():
        raise RewardConfigError(f"The file {path} does not exist.")
    if location == "rewards":
        raise RewardConfigError("'rewards' is this package. Name your own file by its path, as rewards.py:function.")
    # Last on the path, so that the user's modules find each other but shadow nothing.
    home = str(path.parent if path else folder.resolve())
    if home not in sys.path:
        sys.path.append(home)
    try:
        return _import_file(path) if path else importlib.import_module(location)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{location}.".startswith(f"{error.name}."):
            raise RewardConfigError(f"There is no module '{location}'. For a file, write its .py path.") from None
        raise RewardConfigError(f"Importing {location} failed:\n{traceback.format_exc()}") from error


def _import_file(path: Path) -> ModuleType:
    # The name comes from the path and not the stem, which is often "rewards".
    name = f"_user_reward_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
