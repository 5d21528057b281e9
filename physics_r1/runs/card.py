"""An export's model card: a `README.md` as the Hugging Face hub reads it. It names no path and no problem."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from physics_r1.config import Recipe
from physics_r1.runs.folder import read_run
from physics_r1.runs.lineage import EXPORT_RECORD, Seen, read_export, started_from, step_of
from physics_r1.runs.records import Records
from rewards.inputs.yaml_text import yaml_text

_SOURCES_SHOWN = 20


def model_card(recipe: Recipe, checkpoint: Path, seen: list[Seen], name: str, is_adapter: bool, sees: bool) -> str:
    """`sees` says whether the model reads figures."""
    run, step = checkpoint.parents[1], step_of(checkpoint)
    stored = read_run(run) or {}
    commit = stored.get("model_commit")
    header = {
        "library_name": "peft" if is_adapter else "transformers",
        "pipeline_tag": "image-text-to-text" if sees else "text-generation",
        **({"base_model": recipe.model.name} if commit else {}),
        "tags": ["physics", "reinforcement-learning", "physics-r1"],
    }
    base = f"`{recipe.model.name}`, at commit `{commit}`" if commit else "a local model"
    if started_from(run) or read_export(Path(recipe.model.name)):
        base = "the weights of an earlier run" + (f", on {base}" if commit else "")
    kind = "A LoRA adapter" if is_adapter else "A model"
    sections = [
        f"---\n{yaml_text(header)}---",
        f"# {_cell(name)}",
        f"{kind} trained on physics problems by reinforcement learning, with Physics-R1. It is step {step} of a run "
        f"that started from {base}. The licences of that model and of the problems apply to it.",
        "## Use",
        _usage(is_adapter, sees),
        f"It was trained with the prompt below. `physics-r1 eval` reads that from `{EXPORT_RECORD}`.",
        _fenced(yaml_text(recipe.prompt.model_dump(mode="json")), "yaml"),
        *_validation(run, step),
        *_problems(seen),
        "## Training",
        _fenced(yaml_text(_settings(recipe)), "yaml"),
        *_software(stored["starts"][-1]),
    ]
    return "\n\n".join(sections) + "\n"


def _usage(is_adapter: bool, sees: bool) -> str:
    model, reader = (
        ("AutoModelForImageTextToText", "AutoProcessor") if sees else ("AutoModelForCausalLM", "AutoTokenizer")
    )
    lines = [
        f"from transformers import {', '.join(sorted([model, reader, *['GenerationConfig'] * is_adapter]))}",
        "",
        f"model = {model}.from_pretrained(FOLDER)",
        *["model.generation_config = GenerationConfig.from_pretrained(FOLDER)"] * is_adapter,
        f"processor = {reader}.from_pretrained(FOLDER)",
    ]
    return _fenced("\n".join(lines) + "\n", "python")


def _validation(run: Path, step: int) -> Iterator[str]:
    if lines := [line for line in Records(run).read("validation") if line["step"] in (0, step)]:
        yield "## Validation"
        rows = [f"| {line['step']} | {line['accuracy']:.1%} | {line['problems']:,} |" for line in lines]
        yield "\n".join(["| Step | Accuracy | Problems |", "| --- | --- | --- |", *rows])
        yield "These are the run's own held-out problems, which also choose its best checkpoint. They are no benchmark."


def _problems(seen: list[Seen]) -> Iterator[str]:
    trained = [each for each in seen if each.trace.use == "trained"]
    distinct = {(problem.source, problem.id, problem.problem) for each in trained for problem in each.problems or ()}
    counts = Counter(sorted(source or "Not stated" for source, *_ in distinct)).most_common()
    rows = [f"| {_cell(source)} | {count:,} |" for source, count in counts[:_SOURCES_SHOWN]]
    if rest := sum(count for _, count in counts[_SOURCES_SHOWN:]):
        rows.append(f"| Others | {rest:,} |")
    yield "## Training problems"
    if rows:
        yield "\n".join(["| Source | Problems |", "| --- | --- |", *rows])
    if any(each.problems is None for each in trained):
        yield "Some of the problem files were gone at the time of the export, and are not counted."
    yield f"`{EXPORT_RECORD}` holds their hashes, so that `physics-r1 eval` can report a benchmark that is among them."


def _settings(recipe: Recipe) -> dict[str, object]:
    sections = {"seed", "steps", "reward", "model", "rollout", "algorithm", "optimizer"}
    exclude = {"model": {"name", "revision", "adapter", "checkpoint"}}

    def without_folders(value: object) -> object:
        if isinstance(value, dict):
            return {key: without_folders(each) for key, each in value.items()}
        return Path(value).name if isinstance(value, str) and value.startswith("/") else value

    settings = recipe.model_dump(mode="json", include=sections, exclude=exclude)
    return {key: without_folders(value) for key, value in settings.items()}


def _software(start: dict[str, object]) -> Iterator[str]:
    if isinstance(versions := start.get("versions"), dict):
        libraries = ", ".join(f"{name} {version}" for name, version in versions.items())
        yield f"The run's last start was on {start.get('hardware', 'unknown hardware')}, with {libraries}."


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text}{fence}"


def _cell(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&!#]", r"\\\g<0>", " ".join(text.split()))
