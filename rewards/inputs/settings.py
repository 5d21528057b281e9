"""The one loader of settings: a YAML file, the files that it extends and dotted overrides, checked by a schema.

Each kind of file (recipe, pool recipe, cluster, reward) subclasses `Loader` with what is particular to it.
"""

import difflib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import UnionType
from typing import Any, ClassVar, Generic, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from rewards.inputs.yaml_text import YamlError, read_yaml

Schema = TypeVar("Schema", bound=BaseModel)
Key = tuple[str, ...]
"""The parts of a dotted key. The last may hold dots of its own, as the difficulty 2.5 does."""
Layer = tuple[Path | None, Mapping[Any, Any]]
"""Nested settings, with the file that holds them."""

NAME = "NAME"
"""In a key of the schema, stands for a name of the user's own."""
UNSET = object()
"""As a value, leaves the key to its default."""

_NEAR = 0.72  # Two swapped letters of four, as in "sede", are 0.75 alike.


def plain(word: str) -> str:
    return word.strip().lower().replace("-", "_")


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, after a space, that names the nearest of `known`. Empty if none is near."""
    spelled = {plain(each): each for each in known}
    close = difflib.get_close_matches(plain(name), spelled, n=1, cutoff=_NEAR)
    return f" Did you mean '{spelled[close[0]]}'?" if close else ""


def flatten(
    nested: Mapping[Any, Any], key_of: Callable[[str], Any] = plain, depth: int = 2, above: str = ""
) -> dict[Any, Any]:
    """Each value by its dotted key. A mapping that lies deeper than `depth` is a value."""
    flat: dict[Any, Any] = {}
    for name, value in nested.items():
        dotted = above + str(name).strip()
        opens = isinstance(value, Mapping) and dotted.count(".") < depth
        found = flatten(value, key_of, depth, f"{dotted}.") if opens else {key_of(dotted): value}
        if twice := [key if isinstance(key, str) else ".".join(key) for key in found if key in flat]:
            raise YamlError(f"'{twice[0]}' is given twice. Remove one.")
        flat |= found
    return flat


def nest(flat: Mapping[Key, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for (*sections, name), value in flat.items():
        target = nested
        for section in sections:
            target = target.setdefault(section, {})
        if value is not UNSET:
            target[name] = value
    return nested


def word(kind: Any, value: Any) -> Any:
    """A choice in any spelling, and a whole number where text is wanted."""
    if get_origin(kind) is Literal and isinstance(value, str):
        choices = {str(choice).replace(" ", "_"): choice for choice in get_args(kind)}
        return int(value) if value.isdecimal() else choices.get(plain(value.replace(" ", "_")), value)
    return str(value) if required(kind) is str and type(value) is int else value


def required(kind: Any) -> Any:
    """`X` for `X | None`."""
    return get_args(kind)[0] if get_origin(kind) in (Union, UnionType) and type(None) in get_args(kind) else kind


class Loader(Generic[Schema]):
    """While a layer is merged, a `ValueError` is the user's mistake, and is reported with its file or override."""

    schema: type[Schema]
    what: str
    """Such as "recipe"."""
    examples: Path
    """The folder of the files that can be given by name."""
    error: type[ValueError]
    depth = 2
    """How deep sections go."""
    if_missing = "Add it to the recipe or the command line"
    other_names: ClassVar[dict[str, str]] = {}
    """What users call a key, where spelling alone would suggest the wrong one."""

    def shipped(self) -> dict[str, Path]:
        return {path.stem: path for path in sorted(self.examples.glob("*.yaml"))}

    def find(self, name: str, folder: Path = Path()) -> Path:
        shipped = self.shipped()
        path = shipped.get(name.lower()) or (folder / Path(name).expanduser()).absolute()
        if path.is_file():
            return path
        hint = suggestion(path.stem, shipped)
        raise self.error(f"There is no {self.what} '{name}'.{hint} Give a YAML file, or one of: {', '.join(shipped)}.")

    def read(self, path: Path, as_typed: bool = False, by_hand: bool = True) -> dict[Any, Any]:
        with self._blaming(None):
            settings = read_yaml(path, as_typed, by_hand)
        if not isinstance(settings, dict):
            raise self.error(f"{path} must be a mapping, with lines of the form 'key: value'.")
        return settings

    def files(self, path: Path, extending: Sequence[Path] = ()) -> Iterator[Layer]:
        """The file, after those that it extends."""
        if path.resolve() in extending:
            raise self.error(f"{path} extends itself. Remove one 'extends'.")
        settings = self.read(path)
        with self._blaming(path):
            bases = flatten({key: settings.pop(key) for key in list(settings) if plain(str(key)) == "extends"}, depth=0)
        if base := bases.get("extends"):
            yield from self.files(self.find(str(base), path.parent), [*extending, path.resolve()])
        yield path, settings

    def load(self, layers: Iterable[Layer], overrides: Sequence[str] = ()) -> Schema:
        """A later layer wins over an earlier one, and a `key=value` override over all."""
        values: dict[Key, Any] = {}
        origins: dict[Key, Path | str | None] = {}
        last = None

        def merge(layer: dict[Key, Any], origin: Path | str | None, folder: Path) -> None:
            for key, value in self.expanded(layer).items():
                self.put(values, key, value, folder)
                if key in values:
                    origins[key] = origin

        for last, settings in list(layers):
            with self._blaming(last):
                layer = flatten(settings, self.key, self.depth)
                # In a file, a bare section is one whose keys are commented out.
                given = {key: value for key, value in layer.items() if value is not None or key[1:] or self.kind(key)}
                merge(given, last, last.parent if last else Path.cwd())
        for text in overrides:
            dotted, equals, value = text.partition("=")
            if not equals or not dotted.strip():
                raise self.error(f"'{text}' is not an override. Write key=value, such as seed=1.")
            with self._blaming(text):
                parsed = self.parse(self.key(dotted), value)
                merge(flatten({dotted: parsed}, self.key, self.depth), text, Path.cwd())
        # With its section there, a missing key is named in full.
        sections = {key[0] for key in self.fields if key[1:] and self.schema.model_fields[key[0]].is_required()}
        return self.validated({name: {} for name in sections} | nest(values), last, origins)

    def validated(self, nested: Mapping[str, Any], file: Path | None, origins: Mapping[Key, object] = {}) -> Schema:
        try:
            return self.schema.model_validate(nested)
        except ValidationError as error:
            raise self.error("\n".join(self._explain(fault, file, origins) for fault in error.errors())) from None

    @cached_property
    def fields(self) -> dict[Key, FieldInfo]:
        """Every key that a user can set."""

        def within(section: type[BaseModel], above: Key) -> Iterator[tuple[Key, FieldInfo]]:
            for name, field in section.model_fields.items():
                key, kind = (*above, name), required(field.annotation)
                if get_origin(kind) is dict:
                    key, kind = (*key, NAME), get_args(kind)[1]
                if isinstance(kind, type) and issubclass(kind, BaseModel):
                    yield from within(kind, key)
                elif not field.alias:
                    yield key, field

        return dict(within(self.schema, ()))

    def key(self, dotted: str) -> Key:
        """Of a value or of a section. An unknown key is refused."""
        for pattern in self.fields:
            words = dotted.split(".", len(pattern) - 1 if pattern[-1] == NAME else -1)
            if _begins(pattern, [self.spelling(each) for each in words]):
                pairs = zip(pattern, words, strict=False)
                return tuple(each.strip().lower() if part == NAME else part for part, each in pairs)
        raise ValueError(f"unknown key '{dotted}'. {self.hint(dotted)}")

    def kind(self, key: Key) -> Any:
        """The type of a key's value. A section has none."""
        for pattern, field in self.fields.items():
            if len(pattern) == len(key) and _begins(pattern, key):
                return get_args(field.annotation)[1] if pattern[-1] == NAME else field.annotation
        return None

    def put(self, values: dict[Key, Any], key: Key, value: Any, folder: Path) -> None:
        kind, name = self.kind(key), ".".join(key)
        if kind and isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise ValueError(f"'{name}' cannot be {value}. Give a number, or put text in quotes.")
        if kind:
            values[key] = value if value is UNSET else self.value(key, kind, value, folder)
        elif value is not None:
            inner = (".".join((*key, *pattern[len(key) :])) for pattern in self.fields if _begins(pattern, key))
            raise ValueError(f"'{name}' is a section. Set one of its keys: {', '.join(inner)}.")

    def hint(self, dotted: str, also: Iterable[str] = ()) -> str:
        """Names a near key, of the schema's and those that are `also` taken. Without one, lists those beside it."""
        words = dotted.lower().split(".")
        last = self.other_names.get(plain(words[-1]), self.spelling(words[-1]))
        own = words[1] if words[2:] else NAME
        names = [*(".".join(key).replace(f".{NAME}.", f".{own}.") for key in self.fields), *also]
        section = ".".join(map(self.spelling, words[:-1]))

        def is_near(name: str) -> bool:
            above, _, end = name.rpartition(".")
            if plain(dotted).replace(".", "_") == name.replace(".", "_"):
                return True
            if section and _likeness(section, above) < _NEAR:  # Only a telling name counts from another section.
                return end == last != "name"
            return _likeness(last, end) >= _NEAR or set(last.split("_")) < set(end.split("_"))

        def rank(name: str) -> tuple[bool, float]:
            end = name.rpartition(".")[2]
            return end == last, _likeness(dotted.lower(), name) + _likeness(last, end)

        if near := list(filter(is_near, names)):
            return f"Did you mean '{max(near, key=rank)}'?"
        inside = [name.removeprefix(f"{section}.") for name in names if name.startswith(f"{section}.")]
        keys = ", ".join(dict.fromkeys(name.partition(".")[0] for name in inside or names))
        return f"The keys {f'of {section} ' if inside else ''}are: {keys}."

    def spelling(self, part: str) -> str:
        """A part of a key as the schema has it."""
        return plain(part)

    def parse(self, key: Key, text: str) -> Any:
        """An override's value."""
        return text

    def expanded(self, layer: dict[Key, Any]) -> dict[Key, Any]:
        """The layer, with any key that stands for several replaced by those."""
        return layer

    def value(self, key: Key, kind: Any, value: Any, folder: Path) -> Any:
        """What the schema is given. Paths are relative to `folder`."""
        return value

    @contextmanager
    def _blaming(self, origin: object) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self.error(f"{origin}: {error}" if origin else str(error)) from None

    def _explain(self, fault: Any, file: Path | None, origins: Mapping[Key, object]) -> str:
        name = ".".join(map(str, fault["loc"]))
        origin = next((origin for key, origin in origins.items() if fault["loc"][: len(key)] == key), None) or file
        if fault["type"] == "missing":
            origin, text = file, f"'{name}' is missing. {self.if_missing}"
        elif fault["type"] == "extra_forbidden":
            text = f"unknown key '{name}'"
        elif fault["type"] == "value_error":  # The schema's own words. The value is left out, as it may hold a secret.
            text = f"{f'in {name}, ' if name else ''}{fault['ctx']['error']}"
        else:
            text = f"'{name}' cannot be {str(fault['input'])[:80]!r}. {fault['msg']}"
        return f"{origin}: {text}." if origin else f"{text}."


def _likeness(one: str, other: str) -> float:
    return difflib.SequenceMatcher(None, one, other).ratio()


def _begins(pattern: Key, key: Sequence[str]) -> bool:
    return len(key) <= len(pattern) and all(part in (NAME, each) for part, each in zip(pattern, key, strict=False))
