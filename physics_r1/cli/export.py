"""`physics-r1 export`: make a model folder, or a dataset of right responses, from a run."""

from pathlib import Path
from typing import Annotated

import typer

from data_gen.errors import InputError


def export(
    run: Annotated[Path, typer.Argument(help="A run's folder, or one of its checkpoints.")],
    out: Annotated[Path, typer.Option(help="A new folder. With --rollouts, also a .parquet or .jsonl file.")],
    checkpoint: Annotated[str | None, typer.Option(help="last (the default), best, or a step.")] = None,
    merge: Annotated[bool, typer.Option("--merge", help="Add a LoRA adapter into its base model's weights.")] = False,
    rollouts: Annotated[
        bool, typer.Option("--rollouts", help="Write the run's right responses as a chat dataset, and no model.")
    ] = False,
) -> None:
    """Write a trained model as a folder that transformers and vLLM load, or its right responses as a dataset."""
    if rollouts:
        if checkpoint or merge:
            raise InputError("--rollouts writes the responses of the whole run. Leave out --checkpoint and --merge.")
        from physics_r1.runs.chat_dataset import export_rollouts

        responses, problems = export_rollouts(run, out.absolute())
        print(f"Exported {responses:,} right responses to {problems:,} problems to {out}.")
        print("TRL's SFTTrainer takes them as they are. Give it max_length=None, or it cuts long responses.")
        return
    from physics_r1.runs.export import export_model, find_checkpoint
    from physics_r1.runs.lineage import EXPORT_RECORD

    recipe, path = find_checkpoint(run, checkpoint)
    export_model(recipe, path, out.absolute(), merge, checkpoint)
    print(f"Exported {path} to {out}. Its model card is {out / 'README.md'}.")
    print(f"`eval` asks it with the prompt that it was trained on. For other tools, that is in {out / EXPORT_RECORD}.")
    if recipe.model.lora_rank and not merge:
        print(f"It is a LoRA adapter for {recipe.model.name}. With --merge you get a model that stands alone.")
        print("Other tools read the base model's stop tokens, so give them this folder's generation_config.json.")
