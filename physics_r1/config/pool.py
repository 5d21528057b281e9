"""Every key of a pool recipe, with its default, and how its sources, paths and training keys are loaded.

The table in `docs/pools.md` is checked against this file.
"""

import json
import os
import re
from collections.abc import Iterable, Sequence
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from data_gen.errors import InputError
from data_gen.ipg.families import LEVELS, families_named
from physics_r1.config.loading import shipped
from physics_r1.config.schema import Section
from rewards.inputs.settings import UNSET, Key, Loader, plain, required, word
from rewards.inputs.yaml_text import parse_value

Form = Literal["multiple choice", "number", "formula", "several parts", "words", "sentence"]
_TRAINING = "training keys"
_TRAINING_SECTIONS = ("model", "prompt", "rollout", "sampler", "grading", "distributed", "reward")
_OTHER_SPELLINGS = {"license": "licence", "chapter": "chapters"}
_PATHS = ("path", "remap_images", "reader", "embedders", "decisions", "model.name")
_FILES = ("against", "recipe", "reward")
"""These may be names too, and a folder that happens to have such a name is not meant."""


def _as_share(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    number = value.replace(",", ".").strip()  # It is at most 1, or 100%, so a comma cannot part thousands.
    return float(number[:-1]) / 100 if number.endswith("%") else number


Share = Annotated[float, BeforeValidator(_as_share), Field(ge=0, le=1)]


class Generate(Section):
    count: PositiveInt
    """How many problems to make."""
    families: list[str] = Field(default_factory=list)
    """Draw from these families, or from `all`, and not from the composer."""
    min_level: int = Field(default=LEVELS[0], ge=LEVELS[0], le=LEVELS[-1])
    """The families' easiest level."""
    max_level: int = Field(default=LEVELS[-1], ge=LEVELS[0], le=LEVELS[-1])
    """Their hardest."""
    chapters: list[str] = Field(default_factory=list)
    """Each problem uses a formula from one of these. Any chapter unless set."""
    min_formulas: int = Field(default=1, ge=1, le=6)
    """The fewest formulas in a problem."""
    max_formulas: int = Field(default=6, ge=1, le=6)
    """The most."""
    form: Literal["numeric", "choice", "symbolic", "mixed"] = "numeric"
    """Numeric answers, multiple choice, formulas (with families), or a mix."""
    diagrams: Share = 0.0
    """The share of problems with a diagram."""
    split: Literal["train", "test", "all"] = "train"
    """`train` and `test` share no structure. A source that is `held_out` takes `test` unless set."""

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.min_formulas > self.max_formulas:
            raise ValueError("min_formulas is above max_formulas. Lower it")
        if self.min_level > self.max_level:
            raise ValueError("min_level is above max_level. Lower it")
        return self

    @model_validator(mode="after")
    def _of_one_generator(self) -> Self:
        try:
            families_named(self.families)
        except InputError as error:
            raise ValueError(str(error).rstrip(".")) from None
        changed = self.model_dump(exclude_defaults=True).keys()
        if self.families and changed & {"chapters", "min_formulas", "max_formulas"}:
            raise ValueError("families do not go with chapters or a count of formulas. Leave one side out")
        if not self.families and (changed & {"min_level", "max_level"} or self.form == "symbolic"):
            raise ValueError("only families have levels and a symbolic form. Add families: [all]")
        return self


class Source(Section):
    path: str | None = Field(default=None, min_length=1)
    """A file, a folder or a hub dataset, as `import` takes it."""
    format: str = "table"
    """As `import --format`."""
    columns: dict[str, str] = Field(default_factory=dict)
    """For a table: the column that holds this field."""
    remap_images: list[str] = Field(default_factory=list)
    """As `import --remap-images`."""
    missing_images: Literal["error", "drop", "text"] | None = None
    """As `import --missing-images`."""
    licence: str | None = None
    """For the manifest. The format's unless set. A record's own `license` comes first."""
    held_out: bool = False
    """Make it a benchmark: it is written to `held-out/`, and the pool is audited against it."""
    generate: Generate | None = None

    @field_validator("generate")
    @classmethod
    def _benchmarks_from_the_test_split(cls, generate: Generate | None, info: ValidationInfo) -> Generate | None:
        unset = generate and info.data.get("held_out") and "split" not in generate.model_fields_set
        return generate.model_copy(update={"split": "test"}) if generate and unset else generate

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.path is None) == (self.generate is None):
            raise ValueError("a source has either 'path' or 'generate.count'")
        return self


class Gradable(Section):
    forms: list[Form] = Field(default=["multiple choice", "number", "formula", "several parts"], min_length=1)
    """The kinds of gold to keep. There are also `words`, and `sentence` for a reward with a judge or a function."""
    golds_from_solutions: bool = False
    """Take a missing gold from the solution: its box, its closing formula, or all of a very short one."""
    reader: str | None = None
    """A model, named as for `eval --judge`, that reads the gold from solutions without a box."""

    @model_validator(mode="after")
    def _reader_has_work(self) -> Self:
        if self.reader and not self.golds_from_solutions:
            raise ValueError("a reader needs gradable.golds_from_solutions=true")
        return self


class Audit(Section):
    against: list[str] = Field(default_factory=list)
    """Benchmarks, as `eval` takes them. `NAME=DIR` is a local copy of a named one."""
    review: Literal["drop", "keep"] = "drop"
    """What becomes of a problem that may be a copy, and that no judge or decision has settled."""
    preset: Literal["default", "paper"] = "default"
    """As `audit --preset`."""
    embedders: list[str] | None = None
    """In place of the preset's. With `none`, only wording and figures count."""
    judge: str | None = None
    """As `audit --judge`."""
    decisions: str | None = None
    """As `audit --decisions`."""
    duplicate_at: float | None = None
    """The default preset's score from which a pair is a duplicate."""
    review_at: float | None = None
    """And from which it is in review."""


class Curriculum(Section):
    recipe: str | None = None
    """The training recipe whose model, prompt and sampling are used. With neither this nor `model.name`, no filter."""
    rollouts: Annotated[int, Field(ge=2, le=4096)] | None = None
    """Of each problem. The recipe's group size, or 16."""
    min_passes: NonNegativeInt | None = None
    """Keep from this many right. 1 unless set."""
    max_passes: NonNegativeInt | None = None
    """Up to this many. One less than `rollouts` unless set."""
    store: str | None = None
    """Where rollouts are kept: `curriculum-rollouts` in `output_dir` unless set. Pools can share one, in turn."""


class Mix(Section):
    by: Literal["source", "difficulty", "topic"] = "source"
    """What the shares are of."""
    shares: dict[str, Share] = Field(default_factory=dict)
    """This group's share of the pool. The others divide the rest as they come. `1-3` is a range of difficulties."""
    size: PositiveInt | None = None
    """The most problems in all. As many as the shares allow unless set: none is ever repeated."""

    @model_validator(mode="after")
    def _within_the_whole(self) -> Self:
        if sum(self.shares.values()) > 1 + 1e-9:
            raise ValueError(f"the shares add up to {sum(self.shares.values()):g}. Lower them to 1 or less")
        return self


class Split(Section):
    validation: NonNegativeInt = 0
    """Problems for `validation.jsonl`, up to a fifth of the pool. With 0, `train` holds out its own."""


class PoolRecipe(Section):
    output_dir: str = Field(min_length=1)
    """The pool's folder: `pools/` and the recipe's name unless set."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Decides what is generated, and what the mix leaves out."""
    layouts: list[Literal["verl", "trl"]] = Field(default_factory=list)
    """Also write Parquet files for these trainers."""
    sources: dict[str, Source]
    gradable: Gradable = Field(default_factory=Gradable)
    audit: Audit = Field(default_factory=Audit)
    curriculum: Curriculum = Field(default_factory=Curriculum)
    mix: Mix = Field(default_factory=Mix)
    split: Split = Field(default_factory=Split)
    sampling: dict[str, str] = Field(default_factory=dict, alias="training keys")
    """Keys such as `model.name`, which stand at the top as in a training recipe, and go to the curriculum."""

    @property
    def filters(self) -> bool:
        return bool(self.curriculum.recipe or self.sampling.get("model.name"))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        pooled = [name for name, source in self.sources.items() if not source.held_out]
        if not pooled:
            raise ValueError("there is no source to train on. Add one, such as sources.mine.path=problems.csv")
        splits = {name: source.generate.split for name, source in self.sources.items() if source.generate}
        for (trained, one), (held, other) in permutations(splits.items(), 2):
            if trained in pooled and held not in pooled and (one == other or "all" in (one, other)):
                raise ValueError(
                    f"'{trained}' would be generated from the same structures as the benchmark '{held}'. "
                    f"Set sources.{trained}.generate.split=train and sources.{held}.generate.split=test"
                )
        if self.mix.by == "source" and (unknown := self.mix.shares.keys() - {*pooled}):
            raise ValueError(f"mix.shares names '{min(unknown)}', and the sources are: {', '.join(pooled)}")
        if not self.filters and (self.sampling or self.curriculum != Curriculum()):
            raise ValueError("the curriculum needs curriculum.recipe or model.name. To skip it, give curriculum=null")
        return self


def load_pool_recipe(name_or_path: str, overrides: Sequence[str] = ()) -> PoolRecipe:
    """Load a shipped recipe or a YAML file, and apply `key=value` overrides. Paths come out absolute."""
    path = POOLS.find(name_or_path)
    return POOLS.load([(None, {"output_dir": f"pools/{path.stem}"}), *POOLS.files(path)], overrides)


def is_pool_recipe(name_or_path: str) -> bool:
    """Rather than a training recipe."""
    try:
        files = list(POOLS.files(POOLS.find(name_or_path)))
    except InputError:
        return False
    return any(str(key).lower().partition(".")[0] == "sources" for _, settings in files for key in settings)


class _Pools(Loader[PoolRecipe]):
    schema = PoolRecipe
    what = "pool recipe"
    examples = shipped("recipes") / "pools"
    error = InputError
    depth = 5

    def key(self, dotted: str) -> Key:
        words = list(map(self.spelling, dotted.split(".")))
        key = (_TRAINING, ".".join(words)) if words[0] in _TRAINING_SECTIONS else super().key(dotted)
        if key[0] == "sources" and key[1:] and not re.fullmatch(r"\w[\w-]{0,63}", key[1]):
            raise InputError(f"'{key[1]}' cannot name a source. Use letters, digits, _ and -.")
        return key

    def spelling(self, part: str) -> str:
        return _OTHER_SPELLINGS.get(plain(part), plain(part))

    def hint(self, dotted: str, also: Iterable[str] = ()) -> str:
        return super().hint(dotted, ["model.name"])

    def parse(self, key: Key, text: str) -> Any:
        if get_origin(required(self.kind(key))) is list and text.startswith("["):
            return parse_value(text)
        # Text stays as typed, and the schema reads numbers from it.
        return None if text == "null" else text

    def put(self, values: dict[Key, Any], key: Key, value: Any, folder: Path) -> None:
        if key[0] == _TRAINING:  # The curriculum reads it as an override.
            values[key] = _anchored(key, value if isinstance(value, str) else json.dumps(value, default=str), folder)
        elif value is None and not self.kind(key):  # Null removes a whole section.
            for old in list(values):
                if old[: len(key)] == key or (key == ("curriculum",) and old[0] == _TRAINING):
                    del values[old]
        else:
            super().put(values, key, UNSET if value is None else value, folder)

    def value(self, key: Key, kind: Any, value: Any, folder: Path) -> Any:
        if get_origin(kind := required(kind)) is list:
            items = value if isinstance(value, list) else filter(str.strip, str(value).split(","))
            value = [_word(get_args(kind)[0], item.strip() if isinstance(item, str) else item) for item in items]
        elif key[-2:-1] == ("columns",) and isinstance(value, list):
            value = ",".join(map(str, value))
        else:
            value = _word(kind, value)
        if key in (("output_dir",), ("curriculum", "store")) and isinstance(value, str) and value:
            return os.path.abspath(os.path.expanduser(value))  # noqa: PTH100, PTH111
        return _anchored(key, value, folder)


POOLS = _Pools()


def _word(kind: Any, value: Any) -> Any:
    return str(value) if kind is str and isinstance(value, int | float) else word(kind, value)


def _anchored(key: Key, value: Any, folder: Path) -> Any:
    """A path is looked for beside the recipe, then in the working folder. Anything else is a name."""
    if isinstance(value, list):
        return [_anchored(key, item, folder) for item in value]
    if key[-1] not in (*_PATHS, *_FILES) or key[-2] in ("columns", "shares") or not isinstance(value, str):
        return value
    name, equals, target = value.rpartition("=") if key[-1] in ("remap_images", "against") else ("", "", "")
    ways = [("", value, os.path.isfile if key[-1] in _FILES else os.path.exists)]
    for before, path, there in [*ways, (name + equals, target, os.path.exists)] if equals else ways:
        for base in (folder, Path.cwd()):
            for spelling in (path, path.replace("\\", "/")):
                if path and there(found := base / os.path.expanduser(spelling)):  # noqa: PTH111 (Path's may raise.)
                    return before + os.path.normpath(found)
    return value
