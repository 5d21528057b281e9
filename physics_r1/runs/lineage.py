"""What a trained model owes to its run: its prompt, its base and the problems that it has seen.

A checkpoint has this from its run's folder. An export carries it along in a file. Imports no ML library.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from data_gen.errors import InputError
from data_gen.problem import Problem, read_problems
from physics_r1.config import schema
from physics_r1.model.fingerprint import model_fingerprint
from physics_r1.problems.benchmarks import digest
from physics_r1.problems.questions import digest_to_keep, digests_of
from physics_r1.runs.folder import KEPT_ADAPTER, KEPT_MODEL, data_hashes, find_data, read_run, recipe_of
from physics_r1.runs.records import fresh_file, fresh_problems
from physics_r1.runtime.outputs import refuse_later_format
from rewards.inputs.settings import flatten

FORMAT = 1
EXPORT_RECORD = "physics_r1.json"
Use = Literal["trained", "validated"]
# Stored evals hold digests of these keys. Any later key counts only where it is not at its default.
_FIRST_KEYS = {
    "model": "name revision dtype lora_rank lora_alpha freeze_vision",
    "prompt": "system instruction examples min_pixels max_pixels max_tokens",
    "rollout": "prompts group_size max_tokens overlong_buffer temperature max_rounds revisit staleness",
    "algorithm": "ratio average clip_low clip_high filter overlong_penalty mask_truncated kl entropy correction_cap "
    "shuffle_rewards",
    "optimizer": "learning_rate schedule warmup_steps betas weight_decay max_grad_norm updates",
    "validation": "every temperature top_p top_k samples",
}
_SPEED_KEYS = {"gradient_checkpointing", "micro_batch_tokens", "packing", "tuned", "max_empty_batches"}


class Trace(BaseModel):
    """Knows some problems again without holding their text, as an export may be published where they may not."""

    use: Use
    file: str
    questions: list[str] | None
    """The digest of each. None if the file was lost before the export."""
    pairs: list[str] = []
    """The digest of each `pair_id`."""
    structures: list[str] = []
    """Of the problems that a family made."""


class _Versioned(BaseModel):
    format: int = FORMAT


class ExportRecord(_Versioned):
    prompt: schema.Prompt
    dtype: Literal["auto", "float32", "bfloat16"]
    training: str
    """See `training_digest`."""
    training_seed: int
    base_fingerprint: str | None
    """Of an adapter's base, if that is a folder."""
    seen: list[Trace]


@dataclass(frozen=True)
class Seen:
    trace: Trace
    problems: list[Problem] | None
    """None where only the trace is left."""

    def hits(self, benchmark: Sequence[Problem]) -> dict[str, str]:
        """The ids of the benchmark's problems that are among these, each with the kind of match."""
        from data_gen.audit import leaks  # It loads SciPy.
        from data_gen.audit.evidence.structures import structure_of

        if self.problems:
            # The guard gives one match for each of its first problems, and it is the benchmark's that are counted.
            return {match.pool_id: match.kind for match in leaks(benchmark, self.problems)}
        questions, pairs = set(self.trace.questions or ()), set(self.trace.pairs)
        structures = set(self.trace.structures)
        variants = {problem.id: "variant" for problem in benchmark if structure_of(problem) in structures}
        twins = {problem.id: "twin" for problem in benchmark if _pair_digests(problem) & pairs}
        return variants | twins | {problem.id: "same" for problem in benchmark if digests_of(problem) & questions}


def read_export(folder: Path) -> ExportRecord | None:
    """None for a model that `export` did not write."""
    path = folder / EXPORT_RECORD
    if not path.is_file():
        return None
    try:
        content = path.read_bytes()
        refuse_later_format(folder, _Versioned.model_validate_json(content).format, FORMAT)
        return ExportRecord.model_validate_json(content)
    except (OSError, ValidationError):
        raise InputError(f"{path} is damaged. It holds the model's prompt, so export the model again.") from None


def adapter_base(adapter: Path) -> schema.Model:
    """The model beneath an adapter, with the adapter's size."""
    try:
        config = json.loads((adapter / "adapter_config.json").read_bytes())
        base, revision, alpha = config["base_model_name_or_path"], config.get("revision"), config.get("lora_alpha")
        return schema.Model(name=base, revision=revision, lora_rank=config["r"], lora_alpha=alpha)
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{adapter / 'adapter_config.json'} does not describe a LoRA adapter and its base.") from None


def refuse_other_base(adapter: Path, base: schema.Model) -> None:
    record = read_export(adapter)
    if record and record.base_fingerprint:
        folder = Path(base.name)
        if not folder.is_dir() or model_fingerprint(folder) != record.base_fingerprint:
            fate = "has been replaced by another model" if folder.is_dir() else "is gone"
            raise InputError(
                f"The base model of {adapter}, {folder}, {fate}. Put back the one that it was trained on, or name "
                f"its new place in {adapter / 'adapter_config.json'}."
            )


def checkpoint_of(path: Path) -> Path:
    """A checkpoint's `model` folder stands for the checkpoint."""
    return path.parent if path.name == "model" and path.parent.parent.name == "checkpoints" else path


def step_of(checkpoint: Path) -> int:
    return int(checkpoint_of(checkpoint).name.rpartition("-")[2])


def started_from(run: Path) -> Path | None:
    """The run's own copy of the weights that it took over from another run."""
    return next(filter(Path.is_dir, (run / KEPT_ADAPTER, run / KEPT_MODEL)), None)


def run_of(checkpoint: Path) -> Path | None:
    """The run that a checkpoint, or its `model` folder, lies in."""
    checkpoint = checkpoint_of(checkpoint)
    inside = checkpoint.parent.name == "checkpoints" and read_run(checkpoint.parents[1])
    return checkpoint.parents[1] if inside else None


def stage_of(checkpoint: Path, choice: str | None) -> str:
    return "best" if (choice or "").lower() == "best" else f"step {step_of(checkpoint)}"


def training_digest(run: Path, stage: str) -> str:
    """The same for runs that differ only in their seed, their place and their speed."""
    recipe, stored = recipe_of(run), read_run(run) or {}
    # Files count by their content, which is among the hashes, and not by their place.
    by_content = {*stored.get("hashes", ()), *(["model.name"] if stored.get("model_fingerprint") else [])}
    shared: dict[str, Any] = {}
    for name, first in _FIRST_KEYS.items():
        section = getattr(recipe, name)
        counted = {*first.split(), *section.model_dump(exclude_defaults=True)} - _SPEED_KEYS
        shared[name] = section.model_dump(
            mode="json", include={key for key in counted if f"{name}.{key}" not in by_content}
        )
    shared["data"] = recipe.data.model_dump(include={"validation_size", "unusable"})
    if recipe.fresh.families:
        shared["fresh"] = recipe.fresh.model_dump()
    shared["precision"] = recipe.sampler.precision
    if stage != "best":
        del shared["validation"]
    if stage == "best" or recipe.optimizer.schedule != "constant":
        shared["steps"] = recipe.steps
    contents = [stored.get(name) for name in ("hashes", "model_fingerprint", "reward_modules")]
    return digest(shared, contents, Path(recipe.reward).name, stage)


def seen_by(model: Path) -> list[Seen]:
    """The problems behind a checkpoint or an export, with those of an earlier run that made its base."""
    if run := run_of(model):
        base = started_from(run) or Path(recipe_of(run).model.name)
        return seen_in(run) + (seen_by(base) if run_of(base) != run else [])
    record = read_export(model)
    return [Seen(trace, _found(trace)) for trace in record.seen] if record else []


def seen_in(run: Path) -> list[Seen]:
    """The problems of this run alone."""
    stored, seen = read_run(run) or {}, []
    held_out = set(() if stored["hashes"]["data.validation"] else stored.get("held_out", ()))
    for key in data_hashes(stored["hashes"]):
        use: Use = "trained" if key == "data.train" else "validated"
        if (file := find_data(run, key)) is None:
            seen.append(Seen(Trace(use=use, file=flatten(stored["recipe"])[key], questions=None), None))
            continue
        problems = read_problems(file)
        split = held_out if use == "trained" else set()
        seen.append(_traced(use, file, [problem for problem in problems if problem.id not in split]))
        seen += [_traced("validated", file, [each for each in problems if each.id in split])] if split else []
    if fresh := fresh_problems(run):
        seen.append(_traced("trained", fresh_file(run).resolve(), fresh))
    return seen


def _traced(use: Use, file: Path, problems: list[Problem]) -> Seen:
    from data_gen.audit.evidence.structures import structure_of

    questions = sorted(set(map(digest_to_keep, problems)))
    pairs = sorted({pair for problem in problems for pair in _pair_digests(problem)})
    structures = sorted(set(filter(None, map(structure_of, problems))))
    return Seen(Trace(use=use, file=str(file), questions=questions, pairs=pairs, structures=structures), problems)


def _pair_digests(problem: Problem) -> set[str]:
    """Unrelated files count their pairs from 1 alike, so such a name counts only with the source or the numbers."""
    from data_gen.audit.evidence.reading import read
    from data_gen.audit.evidence.twins import ROW_NUMBER

    if not (pair := problem.pair):
        return set()
    numbers = sorted(set(read(problem.problem).numbers.split())) if ROW_NUMBER.fullmatch(pair) else []
    return {digest(pair, problem.source), digest(pair, numbers)}


def _found(trace: Trace) -> list[Problem] | None:
    if trace.questions is not None and Path(trace.file).is_file():
        with suppress(InputError):  # Something else lies there by now.
            wanted = set(trace.questions)
            found = [(problem, digests_of(problem) & wanted) for problem in read_problems(trace.file)]
            if {each for _, digests in found for each in digests} == wanted:
                return [problem for problem, digests in found if digests]
    return None
