"""Turns a checkpoint into a folder that transformers and vLLM load."""

import json
import shutil
from pathlib import Path

from data_gen.errors import InputError
from data_gen.files import whole_folder, write_whole
from physics_r1.config import Recipe, schema
from physics_r1.model.decoding import GENERATION_CONFIG, generation_config
from physics_r1.model.fingerprint import model_fingerprint
from physics_r1.runs.card import model_card
from physics_r1.runs.checkpoints import Checkpoints, check_files
from physics_r1.runs.folder import base_model, read_run, recipe_of
from physics_r1.runs.lineage import EXPORT_RECORD, ExportRecord, Seen, seen_by, stage_of, training_digest
from physics_r1.runs.records import Records, best_step


def find_checkpoint(path: Path, choice: str | None = None) -> tuple[Recipe, Path]:
    """The recipe, with its base model pinned, and a checkpoint: `last`, `best` or a step of a run, or the one named."""
    if not path.is_dir():
        raise InputError(f"There is no folder {path}. Name a run, or a checkpoint in one.")
    path = path.resolve()
    is_checkpoint = path.parent.name == "checkpoints"
    folder = path.parents[1] if is_checkpoint else path
    if read_run(folder) is None:
        raise InputError(f"{path} is neither a run nor a checkpoint in one: there is no {folder / 'run.json'}.")
    recipe = recipe_of(folder)
    if is_checkpoint:
        if choice:
            raise InputError(f"{path} is a checkpoint already. To choose another, name the run: {folder}.")
        return recipe, path
    checkpoints = Checkpoints(folder)
    steps = checkpoints.steps()
    if not steps:
        raise InputError(f"{folder} has no checkpoint yet.")
    named = {
        "last": steps[-1],
        "best": best_step([line for line in Records(folder).read("validation") if line["step"] in steps]),
    }
    step = (named | {str(step): step for step in steps}).get((choice or "last").lower().lstrip("0") or "0")
    if step is None:
        offered = [*(name for name, step in named.items() if step is not None), *map(str, steps)]
        raise InputError(f"{folder} has no checkpoint '{choice}'. Choose one of: {', '.join(offered)}.")
    return recipe, checkpoints.path(step)


def export_model(recipe: Recipe, checkpoint: Path, out: Path, merge: bool, choice: str | None = None) -> None:
    """Every checkpoint holds its weights whole, beside any ZeRO shards, so this needs no DeepSpeed and no GPU."""
    from physics_r1.model.loading import load_prompt_builder

    run, weights = checkpoint.parents[1], checkpoint / "model"
    with whole_folder(out, "--out") as folder:
        check_files(checkpoint, under="model/")
        base = base_model(run) if recipe.model.lora_rank else None
        if base and merge:
            _merge(base, weights, recipe.prompt, folder)
        else:
            shutil.copytree(weights, folder, dirs_exist_ok=True)
        apart = None if merge else base
        if apart:
            name_base(folder, apart)
        model = base or schema.Model(name=str(weights))
        builder = load_prompt_builder(model, recipe.prompt)
        _keep_generation(model, builder.stop_ids, folder)
        seen = seen_by(checkpoint)
        write_whole(folder / EXPORT_RECORD, export_record(recipe, checkpoint, seen, choice, apart))
        write_whole(
            folder / "README.md", model_card(recipe, checkpoint, seen, out.name, bool(apart), builder.sees_images)
        )


def export_record(
    recipe: Recipe, checkpoint: Path, seen: list[Seen], choice: str | None = None, base: schema.Model | None = None
) -> str:
    """The text of `physics_r1.json`. `base` is that of an adapter which stays apart from it."""
    record = ExportRecord(
        prompt=recipe.prompt,
        dtype=recipe.model.dtype,
        training=training_digest(checkpoint.parents[1], stage_of(checkpoint, choice)),
        training_seed=recipe.seed,
        base_fingerprint=model_fingerprint(Path(base.name)) if base and not base.revision else None,
        seen=[each.trace for each in seen],
    )
    return record.model_dump_json(indent=2) + "\n"


def name_base(adapter: Path, base: schema.Model) -> None:
    _update(adapter / "adapter_config.json", base_model_name_or_path=base.name, revision=base.revision)


def _merge(base: schema.Model, adapter: Path, prompt: schema.Prompt, out: Path) -> None:
    import peft
    import torch

    from physics_r1.model.loading import load_model, load_prompt_builder, write_model

    # In bfloat16 the sum would round away much of what a small learning rate has taught.
    merged = peft.PeftModel.from_pretrained(load_model(base, torch.float32), adapter).merge_and_unload()
    write_model(merged, load_prompt_builder(base, prompt).processor, out)


def _keep_generation(model: schema.Model, stop_ids: list[int], folder: Path) -> None:
    """Training also stops at the tokenizer's end token, where `generate` stops only at those that this file lists."""
    if source := generation_config(model):
        shutil.copyfile(source, folder / GENERATION_CONFIG)
    # With this mark, transformers would take the end token from config.json again.
    _update(folder / GENERATION_CONFIG, eos_token_id=stop_ids, _from_model_config=False)


def _update(path: Path, **settings: object) -> None:
    old = json.loads(path.read_bytes()) if path.is_file() else {}
    write_whole(path, json.dumps(old | settings, indent=2) + "\n")
