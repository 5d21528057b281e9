"""Loads training recipes: named algorithms, paths, and the recipe in a run's folder. Finds the files that we ship."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, get_origin

from data_gen.errors import InputError
from physics_r1.config.begun import CODE_KEYS, is_path_key, moved, with_own_defaults
from physics_r1.config.schema import Recipe
from rewards.config import read_config
from rewards.errors import RewardConfigError
from rewards.inputs.settings import UNSET, Key, Layer, Loader, flatten, plain, suggestion, word
from rewards.inputs.yaml_text import parse_value, yaml_text
from rewards.naming import RewardName, override_value

_NAMES_REWARD = ("reward", "reward.extends")


def shipped(folder: str) -> Path:
    """The top-level `folder` of the repository, or the wheel's copy of it."""
    package = Path(__file__).resolve().parents[1]
    in_wheel = package / "shipped_files" / folder
    return in_wheel if in_wheel.is_dir() else package.parent / folder


def load_recipe(name_or_path: str | Path, overrides: Sequence[str] = ()) -> Recipe:
    """Load a shipped recipe or a YAML file, and apply `key=value` overrides. Paths come out absolute."""
    path = RECIPES.find(str(name_or_path))
    layers = [(None, {"output_dir": f"runs/{path.stem}"}), *RECIPES.files(path)]
    recipe = RECIPES.load(layers, overrides)
    _check_reward(recipe.reward)
    return with_own_defaults(recipe)


def with_overrides(recipe: Recipe, overrides: Sequence[str]) -> Recipe:
    return RECIPES.load([(None, recipe.model_dump(mode="json"))], overrides) if overrides else recipe


def refuse_other_keys(overrides: Sequence[str], taken: tuple[str, ...], taker: str) -> None:
    """A key of `taken` that ends in a dot stands for its whole section."""
    for override in overrides:
        if not plain(override).startswith(taken):
            keys = ", ".join(f"{key}*" if key.endswith(".") else key for key in taken)
            raise InputError(f"'{override}' is not an override that {taker} takes. Those are: {keys}.")


def recipe_text(recipe: Recipe) -> str:
    """YAML with every key, which `load_recipe` reads back to the same recipe."""
    return yaml_text(recipe.model_dump(mode="json"), width=120)


class _Recipes(Loader[Recipe]):
    schema = Recipe
    what = "recipe"
    examples = shipped("recipes")
    error = InputError
    # What TRL and verl call our keys.
    other_names: ClassVar = {"lr": "learning_rate", "num_generations": "group_size", "n": "group_size", "beta": "kl"}

    def read(self, path: Path, as_typed: bool = False, by_hand: bool = True) -> dict[Any, Any]:
        """A run's own recipe means the run where it lies today, and the prompt that it began with, whatever that is."""
        if path.name != "recipe.yaml" or not path.with_name("run.json").is_file():
            return super().read(path)
        settings = super().read(path, by_hand=False)
        with self._blaming(path):
            return moved(settings, path.parent)

    def load(self, layers: Iterable[Layer], overrides: Sequence[str] = ()) -> Recipe:
        """Naming a reward drops the keys of the one before, so on a command line that comes before all else."""
        names = [text for text in overrides if plain(text.partition("=")[0]) in _NAMES_REWARD]
        return super().load(layers, [*names, *(text for text in overrides if text not in names)])

    def key(self, dotted: str) -> Key:
        section, _, within = dotted.partition(".")
        if plain(section) == "reward" and within:  # Its keys are its file's, and `RewardName` checks them.
            return ("reward",) if plain(dotted) in _NAMES_REWARD else ("reward", within)
        return super().key(plain(dotted))  # The names of engine options too.

    def put(self, values: dict[Key, Any], key: Key, value: Any, folder: Path) -> None:
        """The reward stays one line of text, which holds its overrides."""
        if key[0] != "reward" or not key[1:]:
            return super().put(values, key, value, folder)
        name = RewardName.parse(str(values.get(key[:1], self.fields[key[:1]].default)))
        values[key[:1]] = _anchored_reward(name.with_key(key[1], value), folder)

    def hint(self, dotted: str, also: Iterable[str] = ()) -> str:
        section, _, within = dotted.partition(".")
        if within and suggestion(section, ["reward"]):
            return f"Did you mean 'reward.{within}'?"
        if dotted.lower().startswith("wandb"):
            return "For W&B, set trackers=wandb, and wandb_project in the cluster file or WANDB_PROJECT in the shell."
        return super().hint(dotted, also)

    def parse(self, key: Key, text: str) -> Any:
        if key[0] == "reward" and key[1:]:
            return override_value(text)
        kind = self.kind(key)
        # Text stays as typed: YAML would turn a folder called `2e3` into a number, and cut a prompt at `#`.
        if kind is str or (kind == str | None and text != "null"):
            return text
        if get_origin(kind) in (list, tuple) and not text.startswith("["):
            return [item.strip() for item in text.split(",") if item.strip()]
        return parse_value(text)

    def expanded(self, layer: dict[Key, Any]) -> dict[Key, Any]:
        layer = dict(sorted(layer.items(), key=lambda item: item[0] != ("reward",)))
        if (name := layer.pop(("algorithm",), None)) is None:
            return layer
        algorithms = {path.stem: path for path in sorted(self.examples.glob("algorithms/*.yaml"))}
        if str(name).lower() not in algorithms:
            raise InputError(f"there is no algorithm '{name}'. Choose one of: {', '.join(algorithms)}.")
        named = flatten({"algorithm": self.read(algorithms[name.lower()])}, self.key)
        # A default that it only repeats is not the user's choice, so a run that began under another keeps its own.
        return {key: UNSET if value == self.fields[key].default else value for key, value in named.items()} | layer

    def value(self, key: Key, kind: Any, value: Any, folder: Path) -> Any:
        name, value = ".".join(key), word(kind, value)
        if name == "data.benchmarks" and isinstance(value, str | list):
            return [_anchor(str(each), folder) for each in ([value] if isinstance(value, str) else value)]
        if name in CODE_KEYS and isinstance(value, str):
            return _anchored_reward(RewardName.parse(value), folder)
        if name == "output_dir" and isinstance(value, str) and value:
            return str(Path(value).expanduser().absolute())
        return _anchor(value, folder) if is_path_key(name) and isinstance(value, str) else value


RECIPES = _Recipes()


def _check_reward(reward: str) -> None:
    """As far as that runs none of the user's code. A file that is not there may be another machine's."""
    name = RewardName.parse(reward)
    if not name.overrides and not Path(name.base).is_file():
        return
    try:
        judge = read_config(reward).judge
    except RewardConfigError as error:
        raise InputError(str(error)) from None
    if judge:
        from data_gen.llm import MODEL_NAMES, parse_endpoint

        if not parse_endpoint(judge):
            raise InputError(f"reward.terms.judge.model cannot be '{judge}'. Write {MODEL_NAMES}.")


def _anchored_reward(name: RewardName, folder: Path) -> str:
    return str(name.with_files(lambda file: _anchor(file, folder)))


def _anchor(value: str, folder: Path) -> str:
    """A path is looked for beside the recipe, then in the working folder. Anything else is a name."""
    for base in (folder, Path.cwd()) if value else ():
        path = base / Path(value).expanduser()
        if path.exists():
            return str(path.resolve())
    return value
