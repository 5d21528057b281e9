"""What `--model` names, and how it is to be asked. Uses no network and imports no ML library."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.llm import MODEL_NAMES, parse_endpoint
from data_gen.llm.chat import SAMPLING
from physics_r1.config import Recipe, schema
from physics_r1.config.loading import refuse_other_keys, with_overrides
from physics_r1.hub.models import fetch_config, model_folder, on_hub
from physics_r1.model.decoding import Decoding, recommended_decoding
from physics_r1.model.fingerprint import model_fingerprint
from physics_r1.problems.benchmarks import digest
from physics_r1.runs.export import find_checkpoint
from physics_r1.runs.folder import KEPT_ADAPTER, base_model, recipe_of
from physics_r1.runs.lineage import (
    adapter_base,
    read_export,
    refuse_other_base,
    run_of,
    stage_of,
    started_from,
    training_digest,
)

_OVERRIDABLE = ("prompt.", "sampler.", "model.dtype", "model.revision", "distributed.processes")
_LONGEST_PROMPT = 16384
MAX_TOKENS = 16384
SEED_IN_NAME = r"seed[-_=]?\d+"


@dataclass(frozen=True)
class ModelSpec:
    name: str
    recipe: Recipe
    """Its `model`, `prompt`, `sampler` and `distributed` sections count."""
    label: str
    """Its row in a table."""
    hosted: bool = False
    adapter: Path | None = None
    checkpoint: Path | None = None
    training: str | None = None
    """A digest of the run's recipe and step that its other seeds share."""
    training_seed: int | None = None
    weights: str | None = None
    """A quick digest of its own weights. `contents` is the thorough one."""
    temperature: float | None = 0.0
    top_p: float | None = 1.0
    top_k: int | None = 0
    """For each of the three, None is the model's own."""
    max_tokens: int = MAX_TOKENS
    thinking_budget: int | None = None
    trained_budget: int | None = None
    """The `thinking_budget` that its run had."""
    seed: int = 0
    benchmarks_instruction: bool = False

    def settings(self) -> dict[str, Any]:
        """What files the curriculum's rollouts. Other keys would orphan those that are stored."""
        return {
            "model": self.name,
            "revision": self.recipe.model.revision,
            "weights": self.weights,
            "dtype": self.recipe.model.dtype,
            "temperature": self.temperature,
            "max_tokens": self.max_tokens,
            "seed": self.seed,
            "prompt": self.recipe.prompt.model_dump(mode="json", exclude={"max_tokens"}),
        } | ({"thinking_budget": self.thinking_budget} if self.thinking_budget else {})

    def contents(self) -> dict[str, str | None]:
        """What lies behind the name: fingerprints of folders, or the commit that the cache has. Uses no network."""
        model, content = self.recipe.model, None
        if not self.hosted and (folder := model_folder(model)):
            content = folder.name if on_hub(model) else model_fingerprint(folder)
        return {"content": content, "adapter": model_fingerprint(self.adapter) if self.adapter else None}

    def described(self) -> dict[str, Any]:
        """Its part of `eval.json`.

        `sampling` is all that decides the responses. `configuration` is the same for evals that differ only in their
        benchmark and their seeds.
        """
        sampling: dict[str, Any] = self.settings() | self.contents()
        sampling |= {"top_p": self.top_p, "top_k": self.top_k, "precision": self.recipe.sampler.precision}
        configuration = _configuration(sampling, self.training, self.benchmarks_instruction)
        return {"configuration": configuration, "training_seed": self.training_seed, "sampling": sampling}

    def begun(self, samples: int) -> "ModelSpec":
        """With the model's recommendation for what the user has left open. It may ask the hub."""
        if self.hosted:
            return self
        if on_hub(self.recipe.model):
            fetch_config(self.recipe.model)  # The cache learns which commit the name stands for.
        return self.continued(asdict(recommended_decoding(self.recipe.model)), samples)

    def continued(self, earlier: Mapping[str, Any], samples: int) -> "ModelSpec":
        """With the `earlier` sampling for what the user has left open."""
        given, old = ([source[name] for name in SAMPLING] for source in (vars(self), earlier))
        if self.hosted:
            values = [before if value is None else value for value, before in zip(given, old, strict=True)]
            return replace(self, **dict(zip(SAMPLING, values, strict=True)))
        decoding = Decoding().overridden(old[0], old[1], old[2]).overridden(given[0], given[1], given[2], samples)
        return replace(self, **asdict(decoding))

    def pinned(self, content: str | None) -> "ModelSpec":
        """A hub model at the commit that the eval has recorded."""
        if not (content and on_hub(self.recipe.model)):
            return self
        return replace(self, recipe=self.recipe.with_keys("model", revision=content))

    def instructed(self, instruction: str | None) -> "ModelSpec":
        """With a benchmark's own instruction, unless the user or the run has chosen one."""
        if instruction is None or self.recipe.prompt.instruction != schema.Prompt().instruction:
            return self
        recipe = self.recipe.with_keys("prompt", instruction=instruction)
        return replace(self, recipe=recipe, benchmarks_instruction=True)


def configuration_today(description: Mapping[str, Any], benchmarks_instruction: str | None) -> str | None:
    """Of a stored eval. An earlier release filed it under another, which new evals of its run's seeds do not share."""
    sampling, best = description["sampling"], description["label"].endswith(", best")
    checkpoint = Path(sampling["model"])
    run, state = run_of(checkpoint), checkpoint / "state.json"
    is_earlier = not (sampling["content"] or description["labelled"])
    if not (is_earlier and run and state.is_file() and digest(state.read_text()) == sampling["weights"]):
        return description["configuration"]
    instructed = recipe_of(run).prompt.instruction != sampling["prompt"]["instruction"] == benchmarks_instruction
    return _configuration(sampling, training_digest(run, stage_of(checkpoint, "best" if best else None)), instructed)


def _configuration(sampling: dict[str, Any], training: str | None, benchmarks_instruction: bool) -> str:
    shared = sampling | {"seed": None}
    if benchmarks_instruction:
        shared["prompt"] = sampling["prompt"] | {"instruction": schema.Prompt().instruction}
    if training:
        shared |= {"model": training, "weights": None, "content": None, "adapter": None}
    return digest(shared)


def find_model(name: str, checkpoint: str | None = None) -> ModelSpec:
    endpoint = parse_endpoint(name)
    path = Path(name).expanduser().resolve()
    if path.name == "model" and run_of(path):
        path = path.parent
    if not endpoint and ((path / "run.json").is_file() or (path / "state.json").is_file()):
        return _from_run(path, checkpoint)
    if checkpoint:
        raise InputError(f"--checkpoint is for a run, and '{name}' is none: it has no run.json.")
    if endpoint:
        return ModelSpec(str(endpoint), plain_recipe(schema.Model(name=name)), endpoint.model, hosted=True)
    if (path / "adapter_config.json").is_file() or (path / "config.json").is_file():
        return _from_folder(path)
    if path.exists() or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
        raise InputError(
            f"'{name}' is no model. Give a Hugging Face id, a model's or a run's folder, or {MODEL_NAMES}."
        )
    return ModelSpec(name, plain_recipe(schema.Model(name=name)), name.rpartition("/")[2])


def plain_recipe(model: schema.Model, prompt: schema.Prompt | None = None) -> Recipe:
    """No trainer shares the GPUs, and a benchmark's prompts may be longer than a pool's."""
    return Recipe(
        output_dir=".",
        model=model,
        data=schema.Data(train="-"),
        prompt=(prompt or schema.Prompt()).model_copy(update={"max_tokens": _LONGEST_PROMPT}),
        sampler=schema.Sampler(batch_size=16),
    )


def overridden(recipe: Recipe, overrides: Sequence[str]) -> Recipe:
    refuse_other_keys(overrides, _OVERRIDABLE, "an eval")
    recipe = with_overrides(recipe, overrides)
    if recipe.sampler.kind == "server" or recipe.sampler.urls:
        raise InputError("To evaluate through a running server, give --model openai:MODEL@http://HOST:PORT/v1.")
    endpoint = parse_endpoint(recipe.model.name)
    if recipe.prompt.chat_template_kwargs and endpoint and (endpoint.provider != "openai" or endpoint.is_public):
        raise InputError(f"{endpoint} takes no arguments for a chat template. Remove prompt.chat_template_kwargs.")
    return recipe


def label_of(folder: Path, *dropped: str) -> str:
    """The nearest folder name that says more than a seed, or than one of the `dropped` words."""
    names = [
        without_words(name, SEED_IN_NAME, r"s\d+", "evals?", *map(re.escape, dropped))
        for name in folder.absolute().parts
    ]
    return next(filter(None, reversed(names)), folder.name)


def without_words(name: str, *patterns: str) -> str:
    return re.sub(rf"(?i)(?:^|[-_.])(?:{'|'.join(patterns)})(?=$|[-_.])", "", name).strip("-_./")


def _from_run(path: Path, choice: str | None) -> ModelSpec:
    if (choice or "").lower() == "base" and (path / "run.json").is_file():
        base = schema.Model(**base_model(path).model_dump(include={"name", "revision", "dtype"}))
        spec = ModelSpec(base.name, plain_recipe(base, recipe_of(path).prompt), base.name.rpartition("/")[2])
        if (adapter := path / KEPT_ADAPTER).is_dir():  # The run began from an earlier run's.
            recipe = spec.recipe.with_keys("model", lora_rank=adapter_base(adapter).lora_rank)
            spec = replace(spec, name=str(adapter), recipe=recipe, adapter=adapter, weights=_fingerprint(adapter))
        return replace(spec, label="starting weights") if started_from(path) else spec
    recipe, checkpoint = find_checkpoint(path, choice)
    if not (checkpoint / "state.json").is_file():
        raise InputError(f"{checkpoint} is not a whole checkpoint: it has no state.json.")
    run, stage, adapted = checkpoint.parents[1], stage_of(checkpoint, choice), bool(recipe.model.lora_rank)
    whole = recipe.model.model_copy(update={"name": str(checkpoint / "model"), "revision": None})
    return ModelSpec(
        str(checkpoint),
        plain_recipe(base_model(run) if adapted else whole, recipe.prompt),
        label_of(run) + ("" if stage == f"step {recipe.steps}" else f", {stage}"),
        adapter=checkpoint / "model" if adapted else None,
        checkpoint=checkpoint,
        training=training_digest(run, stage),
        training_seed=recipe.seed,
        trained_budget=recipe.rollout.thinking_budget,
        weights=digest((checkpoint / "state.json").read_text()),
    )


def _from_folder(path: Path) -> ModelSpec:
    adapter = path if (path / "adapter_config.json").is_file() else None
    model = adapter_base(path) if adapter else schema.Model(name=str(path))
    spec = ModelSpec(str(path), plain_recipe(model), path.name, adapter=adapter, weights=_fingerprint(path))
    if (record := read_export(path)) is None:
        return spec
    refuse_other_base(path, model)
    return replace(
        spec,
        recipe=plain_recipe(model.model_copy(update={"dtype": record.dtype}), record.prompt),
        label=label_of(path),
        # An export has a row of its own, or it would pass for a second seed of its run.
        training=digest(record.training, "adapter" if adapter else "whole"),
        training_seed=record.training_seed,
    )


def _fingerprint(folder: Path) -> str:
    """Samples each weight file: reading all of a large model would take minutes, and a copy has other dates."""
    samples = []
    for path in sorted(filter(Path.is_file, [*folder.glob("*.safetensors"), *folder.glob("*.bin")])):
        with path.open("rb") as file:
            for part in range(64):
                file.seek(path.stat().st_size * part // 64)
                samples.append(file.read(256).hex())
    return digest(samples)
