"""Which path a recipe's update takes with a model, and what that costs. The run and `doctor` both say it.

Imports no ML library.
"""

from physics_r1.config import Recipe
from physics_r1.model.architecture import Architecture
from physics_r1.model.families.family import Family


def packing_note(recipe: Recipe, family: Family) -> str:
    if family.packs and recipe.optimizer.packing:
        return f"The model's family is {family.name}. Rollouts are packed, and a group's prompt is computed once."
    cause = "optimizer.packing is false" if family.packs else f"The model is of {family.name}"
    return (
        f"{cause}, so rollouts are not packed. Each takes a pass of its own, and a group's prompt and figures are "
        f"computed {recipe.rollout.group_size} times in place of once."
    )


def why_untuned(recipe: Recipe, model: Architecture | None) -> str | None:
    """Why the tuned path cannot take this model, as far as its config tells."""
    if not (model and model.tunable):
        return "it knows only Llama and Qwen layers without a sliding window, experts or linear attention"
    return None if recipe.optimizer.packing else "it needs packed rows"


def routing_note(model: Architecture | None, sampler_kind: str) -> str | None:
    """For a mixture of experts: whether the run can tell how the sampler's choices differ from the trainer's."""
    if not (model and model.has_experts):
        return None
    if not model.family.router:
        return "The sampler's and the trainer's routing cannot be compared, as this family's router is unknown."
    if sampler_kind != "transformers":
        return (
            "The sampler's and the trainer's routing are not compared: vLLM reports its choice of experts for every "
            "token of every rollout or for none, and the run does not ask. logprob_gap includes their effect."
        )
    return "routing_gap is the share of chosen experts in which the sampler and the trainer differ."
