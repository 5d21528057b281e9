"""A run's right responses as a dataset of prompts and completions, which TRL's `SFTTrainer` takes as it is."""

import io
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from data_gen.errors import InputError
from data_gen.files import locked_file, whole_file, whole_folder, writing_to
from data_gen.problem import Problem, read_problems
from physics_r1.config import Recipe, schema
from physics_r1.problems.benchmarks import digest
from physics_r1.problems.questions import content_digest
from physics_r1.runs.checkpoints import Checkpoints
from physics_r1.runs.folder import base_model, find_data, recipe_of
from physics_r1.runs.lineage import seen_in
from physics_r1.runs.records import fresh_problems
from physics_r1.runtime.outputs import json_line, read_lines
from rewards import Status

if TYPE_CHECKING:
    from physics_r1.model.prompts import Prompt, PromptBuilder

Row = dict[str, Any]
_ROWS_AT_ONCE = 256


def export_rollouts(run: Path, out: Path) -> tuple[int, int]:
    """`out` is a `.parquet` or `.jsonl` file, or else a new folder. Returns the numbers of responses and problems."""
    recipe, problems = recipe_of(run), _trained_problems(run)
    responses = _right_responses(run, problems)
    if not responses:
        raise InputError(
            f"{run} has no right response to a training problem in its rollouts/ folder. Nothing was written."
        )
    has_figures = any(problems[name].images for name in responses)
    kind = out.suffix.lower()
    if kind == ".jsonl" and has_figures:
        raise InputError("JSON Lines cannot hold these problems' figures. Give --out a .parquet file, or a folder.")
    builder = _prompt_builder(run, recipe)
    rows = _rows(builder, problems, responses, has_figures)
    write: Callable[[BinaryIO, Iterator[Row]], None] = _write_lines if kind == ".jsonl" else _write_parquet
    if kind in (".jsonl", ".parquet"):
        with locked_file(out, "--out"), writing_to(out, "--out"):
            if out.exists():
                raise InputError(f"{out} exists already. Choose a new file.")
            with whole_file(out) as file:
                write(file, rows)
    else:
        with whole_folder(out, "--out") as folder, (folder / "train.parquet").open("wb") as file:
            write(file, rows)
    return sum(map(len, responses.values())), len(responses)


def _trained_problems(run: Path) -> dict[str, Problem]:
    """By id. With `data.allow_leaks` the pool may hold validation problems, and those are left out."""
    if (pool := find_data(run, "data.train")) is None:
        raise InputError(f"The problems that {run} trained on are gone, from data.train and from its inputs/ folder.")
    held_out = {
        content_digest(each) for seen in seen_in(run) if seen.trace.use == "validated" for each in seen.problems or ()
    }
    problems = [*read_problems(pool), *fresh_problems(run)]
    return {problem.id: problem for problem in problems if content_digest(problem) not in held_out}


def _right_responses(run: Path, problems: dict[str, Problem]) -> dict[str, list[tuple[int, str]]]:
    """Steps and texts by problem, each text once. A response that was cut off would teach stopping in mid-sentence."""
    responses: dict[str, list[tuple[int, str]]] = {}
    known = set()

    def parse(line: dict[str, Any]) -> tuple[str, str, bool]:
        return line["id"], line["response"], line["status"] == Status.CORRECT and not line["truncated"]

    for path in sorted(run.glob("rollouts/step-[0-9]*[0-9].jsonl")):
        for name, text, right in read_lines(path, "Remove that line", parse):
            if right and name in problems and (key := digest(name, text)) not in known:
                known.add(key)
                responses.setdefault(name, []).append((int(path.stem.rpartition("-")[2]), text))
    return responses


def _prompt_builder(run: Path, recipe: Recipe) -> "PromptBuilder":
    """A whole model's checkpoint has all that this needs, even if its base is gone."""
    from physics_r1.model.loading import load_prompt_builder

    checkpoints = Checkpoints(run)
    if (steps := checkpoints.steps()) and not recipe.model.lora_rank:
        return load_prompt_builder(schema.Model(name=str(checkpoints.path(steps[-1]) / "model")), recipe.prompt)
    return load_prompt_builder(base_model(run), recipe.prompt)


def _rows(
    builder: "PromptBuilder",
    problems: dict[str, Problem],
    responses: dict[str, list[tuple[int, str]]],
    has_figures: bool,
) -> Iterator[Row]:
    for name, texts in responses.items():
        try:
            prompt = builder.build(problems[name])
        except InputError as error:
            raise InputError(f"Problem '{name}' has changed since the run: {error}.") from None
        # The template opened the thinking, and a whole turn has to do so itself.
        opening = prompt.text[prompt.text.rindex("<think>") :] if prompt.thinking_open else ""
        shared: Row = {"prompt": [_turn(each["role"], each["content"], has_figures) for each in prompt.messages]}
        shared |= {"images": _figures(prompt)} if has_figures else {}
        if arguments := builder.settings.chat_template_kwargs:
            shared["chat_template_kwargs"] = arguments
        for step, text in texts:
            yield {"id": name, "step": step, **shared, "completion": [_turn("assistant", opening + text, has_figures)]}


def _turn(role: str, content: str | list[dict[str, str]], in_parts: bool) -> Row:
    """A column has one type, and a dataset without figures should suit models that read only text."""
    if isinstance(content, str):
        content = [{"type": "text", "text": content}]
    return {"role": role, "content": content if in_parts else "".join(part["text"] for part in content)}


def _figures(prompt: "Prompt") -> list[Row]:
    """At the size that the model saw."""
    files = [io.BytesIO() for _ in prompt.images]
    for image, file in zip(prompt.images, files, strict=True):
        image.save(file, "PNG")
    return [{"bytes": file.getvalue(), "path": None} for file in files]


def _write_lines(file: BinaryIO, rows: Iterator[Row]) -> None:
    file.writelines(json_line(row).encode() for row in rows)


def _write_parquet(file: BinaryIO, rows: Iterator[Row]) -> None:
    """The schema's metadata tells `datasets` which column holds pictures."""
    import datasets
    import pyarrow
    import pyarrow.parquet

    batch = list(islice(rows, _ROWS_AT_ONCE))
    text, has_figures = datasets.Value("string"), "images" in batch[0]
    turns = datasets.List(
        {"role": text, "content": datasets.List({"type": text, "text": text}) if has_figures else text}
    )
    features = datasets.Features.from_arrow_schema(pyarrow.Table.from_pylist(batch[:1]).schema)
    features.update(
        prompt=turns, completion=turns, **{"images": datasets.List(datasets.Image())} if has_figures else {}
    )
    with pyarrow.parquet.ParquetWriter(file, features.arrow_schema, compression="zstd") as writer:
        while batch:
            writer.write_table(pyarrow.Table.from_pylist(batch, features.arrow_schema))
            batch = list(islice(rows, _ROWS_AT_ONCE))
