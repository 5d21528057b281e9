"""From a reward's name to its settings: its file, the files that this extends, and its overrides. Runs no user code."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from rewards.errors import RewardConfigError
from rewards.inputs.settings import Key, Loader, plain, suggestion
from rewards.naming import SUFFIXES, TERM_KEYS, RewardName

JUDGE = "judge"
SHIPPED_TERMS = (
    *("answer", "parts", "format", "dimensions", "symbolic", "conservation"),
    *("paper_format", "paper_dimensions", "paper_symbolic", "paper_conservation", JUDGE),
)
"""Named here too, so that a recipe is checked without loading the grader."""

_SECRET = re.compile(r"(?:.*_)?(?:api_?key|password|secret|(?:hf|access|auth|api)_token)")
_SHAPE = (
    "The keys are extends, terms, clip and tolerance; each term is 'name: weight' or "
    "'name: {function: file.py:function, weight: 0.1}'."
)


class TermConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    weight: float = 1.0
    function: str | None = None
    """`file.py:function` or `package.module:function`. Absent for a shipped term."""
    verdict: bool = False
    """The function decides whether a response is right."""
    weights: dict[str, float] = {}
    """Of the named terms that the function returns."""
    conversational: bool | None = None
    """Whether a function for TRL is given messages or text. Read from its code unless set."""
    params: dict[str, Any] = {}
    """Keyword arguments of the function, or the judge's `model`."""
    folder: Path = Field(default=Path(), exclude=True)
    """Where the function is looked for: beside the file that names it."""


class RewardConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    terms: dict[str, TermConfig] = Field(min_length=1)
    """The reward is the weighted sum of these."""
    clip: tuple[float, float] | None = None
    """The lowest and the highest reward."""
    tolerance: float | None = Field(default=None, ge=0, lt=1)
    """Relative, for the problems that give none of their own."""
    files: list[Path] = Field(default=[], exclude=True)
    """The user's YAML files that it was read from, the named one first."""

    @property
    def has_function(self) -> bool:
        return any(term.function for term in self.terms.values())

    @property
    def judge(self) -> str | None:
        """The model that the `judge` term asks."""
        term = self.terms.get(JUDGE)
        return term.params.get("model") if term and not term.function else None

    @property
    def decider(self) -> str | None:
        """The term that gives verdicts beside the rules."""
        return JUDGE if self.judge else next((name for name, term in self.terms.items() if term.verdict), None)

    def resolved(self) -> dict[str, Any]:
        """As a reward file that extends nothing."""
        settings = self.model_dump(mode="json", exclude_defaults=True)
        terms = {name: {"weight": term.weight} | settings["terms"][name] for name, term in self.terms.items()}
        return settings | {"terms": terms}

    @field_validator("clip", mode="before")
    @classmethod
    def _without_brackets(cls, value: Any) -> Any:
        return value.split(",") if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.clip and self.clip[0] >= self.clip[1]:
            raise ValueError("clip must be [lowest, highest]")
        for name, term in self.terms.items():
            if secret := next(filter(_SECRET.fullmatch, map(plain, term.params)), None):
                raise ValueError(f"rewards are stored with the run, so pass terms.{name}.{secret} in the environment")
            if not term.function:
                _check_shipped(name, term)
        deciders = [name for name, term in self.terms.items() if term.verdict] + ([JUDGE] if self.judge else [])
        if len(deciders) > 1:
            raise ValueError(f"terms.{deciders[0]} and terms.{deciders[1]} both decide the verdict. Keep one")
        if self.judge and not (self.has_function or self.terms.keys() & {"answer", "parts"}):
            raise ValueError("terms.judge pays only where the rules cannot decide. Add the term 'answer' for the rest")
        return self


def read_config(reward: str | Path) -> RewardConfig:
    """Of a shipped reward, a YAML file, `file.py:function` or `package.module:function`, with its overrides."""
    name, loader, merged = RewardName.parse(str(reward)), _Rewards(), _Merged()
    shipped = loader.shipped()
    if name.base in shipped or name.base.lower().endswith(SUFFIXES):
        for path, settings in loader.files(shipped.get(name.base) or Path(name.base).expanduser().resolve()):
            assert path
            if path not in shipped.values():
                merged.files.insert(0, path.resolve())
            for key, value in settings.items():
                merged.put(key, value, path, path.resolve().parent)
    elif ":" in name.base or name.base.endswith(".py"):
        merged.put("terms", {name.base.rpartition(":")[2]: {"function": name.base}}, name.base, Path.cwd())
    else:
        raise RewardConfigError(
            f"There is no reward '{name.base}'.{suggestion(name.base, shipped)} Use {', '.join(shipped)}, a YAML "
            "file, file.py:function or package.module:function."
        )
    for key, value in name.overrides.items():
        merged.put(key, value, f"reward.{key}", Path.cwd())
    return loader.checked(merged, name)


class _Merged:
    """Settings as far as they are read. Each key of a later layer replaces that key alone."""

    def __init__(self) -> None:
        self.terms: dict[str, dict[str, Any]] = {}
        self.others: dict[str, Any] = {}
        self.files: list[Path] = []
        self.origins: dict[Key, object] = {}

    def put(self, dotted: Any, value: Any, origin: object, folder: Path) -> None:
        section, *words = str(dotted).split(".", 3)
        if section in ("clip", "tolerance") and not words:
            self.others[section], self.origins[section,] = value, origin
            return
        if section != "terms":
            hint = suggestion(section, ("extends", "terms", "clip", "tolerance"))
            raise RewardConfigError(f"{origin}: unknown key '{dotted}'.{hint} {_SHAPE}")
        for each in reversed(words):
            value = {each: value}
        if not isinstance(value, Mapping | None):
            raise RewardConfigError(f"{origin}: 'terms' must be a mapping. {_SHAPE}")
        for name, entry in (value or {}).items():
            # In a file, `brief` and `Brief` may be two terms.
            self._put_term(_spelled(str(name), self.terms) if words else str(name), entry, origin, folder)

    def _put_term(self, name: str, entry: Any, origin: object, folder: Path) -> None:
        if entry is None:
            # A sweep over rewards may remove a term that only some of them have.
            if self.terms.pop(name, None) is None and (isinstance(origin, Path) or name not in SHIPPED_TERMS):
                hint = suggestion(name, self.terms)
                raise RewardConfigError(f"{origin}: terms.{name} is empty, and there is no such term to remove.{hint}")
            return
        term = self.terms.setdefault(name, {})
        for key, value in _term_keys(entry):
            self.origins["terms", name, key] = origin
            if isinstance(value, Mapping) and isinstance(old := term.get(key, {}), dict):
                value = old | {_spelled(str(inner), old): each for inner, each in value.items()}
            term[key] = value
            if key == "function":
                term["folder"] = folder


class _Rewards(Loader[RewardConfig]):
    schema = RewardConfig
    what = "reward"
    examples = Path(__file__).with_name("configs")
    error = RewardConfigError
    if_missing = "Add it"

    def checked(self, merged: _Merged, name: RewardName) -> RewardConfig:
        place = Path(f"{name.base} with its reward.* overrides" if name.overrides else name.base)
        if not merged.terms:
            raise RewardConfigError(f"{place}: the reward has no terms. {_SHAPE}")
        return self.validated({"terms": merged.terms, "files": merged.files, **merged.others}, place, merged.origins)


def _term_keys(entry: Any) -> Iterator[tuple[str, Any]]:
    for key, value in entry.items() if isinstance(entry, Mapping) else [("weight", entry)]:
        yield (key, value) if key in TERM_KEYS else ("params", {key: value})


def _spelled(name: str, known: Mapping[str, Any]) -> str:
    """As the reward has it, since keys on a command line count in any case, and with - for _."""
    if name in known:
        return name
    return next((each for each in (*known, *SHIPPED_TERMS) if plain(each) == plain(name)), name)


def _check_shipped(name: str, term: TermConfig) -> None:
    if name not in SHIPPED_TERMS:
        raise ValueError(
            f"there is no term '{name}' (terms.{name}).{suggestion(name, SHIPPED_TERMS)} The shipped terms are "
            f"{', '.join(SHIPPED_TERMS)}. Your own needs 'function: file.py:function'"
        )
    taken = ("weight", "model") if name == JUDGE else ("weight",)
    given = [*term.model_dump(exclude_defaults=True, exclude={"params"}), *term.params]
    if unknown := next((key for key in given if key not in taken), None):
        hint = suggestion(unknown, (*taken, "function"))
        raise ValueError(f"unknown key 'terms.{name}.{unknown}'.{hint} This term takes only {' and '.join(taken)}")
    if name == JUDGE and not (isinstance(model := term.params.get("model"), str) and model):
        raise ValueError("terms.judge.model is missing. Name the model to ask, such as openai:MODEL")
