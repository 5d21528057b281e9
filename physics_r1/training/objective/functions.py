"""The advantage or the loss that a recipe names. Like ours, a user's function asks for its inputs by name."""

import inspect
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from physics_r1.config.schema import Algorithm
from physics_r1.runtime.errors import RunError
from rewards import RewardConfigError
from rewards.functions.importing import import_function


@dataclass(frozen=True)
class Function:
    label: str
    """As the recipe names it, such as `algorithm.loss=mine.py:soft`."""
    code: Callable[..., Any]
    arguments: Mapping[str, inspect.Parameter]
    parameters: Mapping[str, Any]

    @classmethod
    def of(cls, algorithm: Algorithm, key: str, shipped: Mapping[str, Callable[..., Any]]) -> "Function":
        label, name = f"algorithm.{key}={getattr(algorithm, key)}", getattr(algorithm, key)
        try:
            code = shipped.get(name) or imported(name)
        except RewardConfigError as error:
            raise InputError(f"{label} cannot be loaded. {error}") from None
        return cls(label, code, inspect.signature(code).parameters, algorithm.parameters)

    def __call__(self, inputs: Mapping[str, Any]) -> Any:
        offered = {**self.parameters, **inputs}
        try:
            return self.code(**{name: value for name, value in offered.items() if self.takes(name)})
        except (Exception, SystemExit) as error:
            if "out of memory" in str(error):  # That is the run's to explain.
                raise
            raise self.fault(f"raised:\n{traceback.format_exc()}") from None

    def takes(self, name: str) -> bool:
        return name in self.arguments or any(each.kind is each.VAR_KEYWORD for each in self.arguments.values())

    def check_arguments(self, inputs: Collection[str]) -> None:
        if inspect.iscoroutinefunction(self.code):
            raise self.fault("is async. Make it a plain function.")
        if hidden := sorted(self.parameters.keys() & set(inputs)):
            raise self.fault(f"gets '{hidden[0]}' from the run, so rename algorithm.parameters.{hidden[0]}.")
        for name, each in self.arguments.items():
            needed = each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            if needed and name not in (*inputs, *self.parameters):
                raise self.fault(
                    f"asks for '{name}'. It can ask for {', '.join(inputs)}, or you can set "
                    f"algorithm.parameters.{name}."
                )

    def fault(self, what: str) -> RunError:
        return RunError(f"{self.label} {what}")


@cache
def imported(reference: str) -> Callable[..., Any]:
    """Once for a run, so that an edit to the file cannot change the objective halfway."""
    return import_function(reference, Path.cwd())[0]
