"""A reward's name, with the keys that are overridden in it: `dense terms.format=0.3`.

It is one line of text, so that a recipe, a flag, a grading process and another trainer all take it alike.
"""

import json
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

from rewards.errors import RewardConfigError
from rewards.inputs.settings import plain
from rewards.inputs.yaml_text import parse_value

TERM_KEYS = ("weight", "function", "verdict", "weights", "conversational", "params")
"""Any other key of a term is one of its `params`."""
SUFFIXES = (".yaml", ".yml")

_OURS = ("terms", "clip", "tolerance", *TERM_KEYS)
_FIRST_OVERRIDE = re.compile(r" +(?='?(?:reward\.)?(?:terms\.[^\s=/:]+|clip|tolerance)=)")
_KEY = re.compile(r"clip|tolerance|terms(?:\.[^\s.=/:']+){1,3}")


@dataclass(frozen=True)
class RewardName:
    base: str
    """A shipped reward, a YAML file or a function."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """By dotted key, in one spelling and one order."""

    @classmethod
    def parse(cls, text: str) -> Self:
        base, *rest = _FIRST_OVERRIDE.split(text, maxsplit=1)
        name = cls(base)
        try:
            for override in shlex.split("".join(rest)):
                key, equals, value = override.removeprefix("reward.").partition("=")
                if not equals:
                    raise ValueError(f"'{override}' is not an override. Write key=value, such as terms.format=0.3.")
                name = name.with_key(key, override_value(value))
        except ValueError as error:
            raise RewardConfigError(f"In the reward {base}: {error}") from None
        return name

    def __str__(self) -> str:
        return " ".join([self.base, *(f"{key}={shlex.quote(_text(value))}" for key, value in self.overrides.items())])

    def with_key(self, dotted: str, value: Any) -> Self:
        """A mapping sets each of its keys, and None as a term's value removes the term."""
        words = dotted.strip().split(".")
        words = [each if at in (1, 3) or plain(each) not in _OURS else plain(each) for at, each in enumerate(words)]
        grouped = words[2:3] in (["params"], ["weights"])
        if isinstance(value, Mapping) and words[0] == "terms" and len(words) < 3 + grouped:
            name = self
            for key, inner in value.items():
                name = name.with_key(f"{dotted}.{key}", inner)
            return name
        if not _KEY.fullmatch(".".join(words)) or (len(words) == 4) != grouped:
            raise RewardConfigError(
                f"unknown key 'reward.{dotted}'. A reward's keys are reward.terms.NAME for a weight, "
                "reward.terms.NAME.PARAMETER, reward.clip and reward.tolerance."
            )
        if words[2:] == ["weight"] or (words[2:3] == ["params"] and plain(words[3]) not in TERM_KEYS):
            del words[2]
        key = ".".join(words)
        replaced = (f"{plain(key)}.",) if value is None else ()
        kept = {
            old: each
            for old, each in self.overrides.items()
            if plain(old) != plain(key) and not plain(old).startswith(replaced)
        }
        if len(words) == 2 and type(value) is int:
            value = float(value)
        return replace(self, overrides=dict(sorted((kept | {key: value}).items(), key=lambda item: plain(item[0]))))

    def with_files(self, change: Callable[[str], str]) -> Self:
        """With each file that it names changed: its own, and those of the functions that it overrides."""

        def changed(reference: str) -> str:
            if ".py:" in reference and not reference.lower().endswith(SUFFIXES):
                file, _, function = reference.rpartition(":")
                return f"{change(file)}:{function}"
            return change(reference) if reference.lower().endswith((".py", *SUFFIXES)) else reference

        functions = {
            key: changed(value)
            for key, value in self.overrides.items()
            if key.split(".")[2:] == ["function"] and isinstance(value, str)
        }
        return replace(self, base=changed(self.base), overrides={**self.overrides, **functions})


def override_value(text: str) -> Any:
    """JSON comes first, as YAML reads 1e-3 as text. Text without brackets stays as typed, # and colons included."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    value = parse_value(text) if re.fullmatch(r"[\[{'].*|[-+.\w]+", text, re.DOTALL) else text
    return value if isinstance(value, bool | int | float | list | dict | str | None) else text


def _text(value: Any) -> str:
    with suppress(ValueError):
        if isinstance(value, str) and value.isprintable() and override_value(value) == value:
            return value
    return json.dumps(value, separators=(",", ":"), default=str)
