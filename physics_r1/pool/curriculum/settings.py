"""Who is asked, how, and which pass counts are kept. Imports no ML library."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.config import Recipe, load_recipe, schema
from physics_r1.config.loading import RECIPES, refuse_other_keys, with_overrides
from physics_r1.rollouts.model_spec import ModelSpec, find_model
from physics_r1.runs.lineage import read_export

_OVERRIDABLE = (
    "prompt.",
    "sampler.",
    "grading.",
    "rollout.max_tokens",
    "rollout.temperature",
    "rollout.thinking_budget",
    "seed",
    "reward",
    "model.name",
    "model.dtype",
    "model.revision",
    "distributed.processes",
)


@dataclass(frozen=True)
class Band:
    """The pass counts that are kept, both ends included."""

    rollouts: int
    low: int
    high: int

    def __post_init__(self) -> None:
        if self.rollouts < 2:
            raise InputError("It takes at least 2 rollouts to find both a right and a wrong one.")
        if not 0 <= self.low <= self.high <= self.rollouts:
            raise InputError(
                f"{self.low} to {self.high} passes of {self.rollouts} rollouts is no band. "
                f"The least and the most passes lie between 0 and {self.rollouts}, in that order."
            )


@dataclass(frozen=True)
class Settings:
    spec: ModelSpec
    band: Band


def curriculum_settings(
    model: str | None = None,
    recipe: str | None = None,
    overrides: Sequence[str] = (),
    rollouts: int | None = None,
    min_passes: int | None = None,
    max_passes: int | None = None,
) -> Settings:
    """A training recipe gives the prompt, the temperature, the length and the group size. So does a run as `model`."""
    training = load_recipe(recipe) if recipe else None
    named = [text for text in overrides if text.lower().startswith("model.name=")]
    model, overrides = (
        named[-1].partition("=")[2] if named else model,
        [each for each in overrides if each not in named],
    )
    if not model and not training:
        raise InputError("Name the model with --model, or a training recipe with --recipe.")
    spec = find_model(model or (training.model.name if training else ""))
    if spec.hosted:
        raise InputError(f"The curriculum uses the training samplers, so it needs weights, and {model} is hosted.")
    if not training and spec.checkpoint:
        from physics_r1.runs.export import find_checkpoint

        training = find_checkpoint(spec.checkpoint, None)[0]
    asked = with_overrides(
        _as_in_training(spec, training, own_model=not model or model == (training and training.model.name)),
        overrides,
    )
    refuse_other_keys(overrides, _OVERRIDABLE, "the curriculum")
    if asked.sampler.kind == "server" or asked.sampler.urls:
        raise InputError("The curriculum starts its own engines. Set sampler.kind to auto, vllm or transformers.")
    count = asked.rollout.group_size if rollouts is None else rollouts
    band = Band(count, 1 if min_passes is None else min_passes, count - 1 if max_passes is None else max_passes)
    sampling = asked.rollout
    limits = {name: getattr(sampling, name) for name in ("temperature", "max_tokens", "thinking_budget")}
    return Settings(replace(spec, recipe=asked, seed=asked.seed, **limits), band)


def shipped_recipe_for(pool: str, model: str) -> str | None:
    """The shipped recipe that trains this model on these very problems, and so knows how to ask them."""
    for path in RECIPES.shipped().values():
        recipe = load_recipe(path)
        data = Path(recipe.data.train)
        if recipe.model.name == model and data.parent == path.parent and Path(pool).expanduser().is_file():
            own = {problem.problem for problem in read_problems(data)}
            if all(problem.problem in own for problem in read_problems(pool)):
                return path.stem
    return None


def _as_in_training(spec: ModelSpec, training: Recipe | None, own_model: bool) -> Recipe:
    """No trainer shares the GPUs, so the sampler keeps its own kind and memory."""
    plain = spec.recipe
    if training is None:
        export = read_export(Path(spec.name))
        return plain.model_copy(update={"prompt": export.prompt if export else schema.Prompt()})
    engine = training.sampler.model_dump(include={"batch_size", "tensor_parallel", "engine_options"})
    weights = training.model.model_dump(include={"dtype", "revision"} if own_model else {"dtype"})
    update = {name: getattr(training, name) for name in ("prompt", "reward", "grading")}
    update["rollout"] = training.rollout.model_copy(update={"overlong_buffer": None})
    update["optimizer"] = training.optimizer
    update["sampler"] = plain.sampler.model_copy(update=engine)
    return plain.model_copy(update=update | {"model": plain.model.model_copy(update=weights)})
