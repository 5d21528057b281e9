"""Whether a run fits its GPUs and their host, and the setting to change if not. It is arithmetic, not a measurement."""

from collections.abc import Iterator

from physics_r1.config import Recipe
from physics_r1.launch.checks.findings import Finding, in_units
from physics_r1.launch.layout import Layout
from physics_r1.model.architecture import Architecture
from physics_r1.sampling.vllm.engine_options import engine_share
from physics_r1.training.footprint import RESERVE, Footprint, parks_trainer, value_bytes
from physics_r1.training.paths import why_untuned

_CUDA_CONTEXT = 2**30
_SERVER_SHARE = 0.9
_NO_ROOM = "Raise sampler.tensor_parallel, lower rollout.max_tokens, or give the engine GPUs of its own."


def estimate_memory(recipe: Recipe, model: Architecture, ranks: int) -> Footprint:
    """On the path that a GPU is expected to take."""
    wanted = recipe.optimizer.tuned is not False and value_bytes(recipe.model, on_gpu=True) == 2
    return Footprint(recipe, model, ranks, wanted and not why_untuned(recipe, model))


def check_cpu_memory(recipe: Recipe, model: Architecture, ranks: int) -> Finding:
    memory = Footprint(recipe.with_keys("model", dtype=recipe.model.resolved_dtype(on_gpu=False)), model, ranks, False)
    return Finding("ok", "memory", f"An update needs about {in_units(memory.peak(capacity=0))} in each process.")


def check_memory(recipe: Recipe, model: Architecture, layout: Layout) -> Iterator[Finding]:
    """Only what is certain to be allocated can give an error. The guessed parts give a warning."""
    memory, card = estimate_memory(recipe, model, layout.ranks), layout.gpu_bytes
    least = memory.peak(capacity=0)
    summary = (
        f"An update needs about {in_units(least + RESERVE)} on each GPU (of {layout.ranks}): "
        f"weights {in_units(memory.weights)}, optimizer {in_units(memory.optimizer)}, "
        f"gradients {in_units(memory.gradients)}, activations {in_units(least - memory.state)}, "
        f"reserve {in_units(RESERVE)}."
    )
    if card is None:
        yield Finding("warning", "memory", f"{summary} Set gpu_memory_gb in the cluster file to have it checked.")
    elif (whole := model.parameters * value_bytes(recipe.model, on_gpu=True)) > card:
        text = (
            f"Each GPU loads the whole model, {in_units(whole)}, before ZeRO-3 can shard it. It has {in_units(card)}."
        )
        yield Finding("error", "memory", f"{text} Use larger GPUs.")
    elif least + RESERVE > card:
        text = f"{summary} A GPU has {in_units(card)}. {_advice(recipe, model, layout.ranks, card)}"
        yield Finding("error" if memory.state > card else "warning", "memory", text)
    else:
        recomputed = model.layers - memory.kept_layers(card - RESERVE, memory.longest_row)
        filled = in_units(memory.peak(card - RESERVE) + RESERVE)
        text = f"A GPU has {in_units(card)}. It takes {filled}, and recomputes {recomputed} of {model.layers} layers."
        yield Finding("ok", "memory", f"{summary} {text}")
        yield _check_rollouts(recipe, model, memory, card)
    yield from _check_host(recipe, model, memory, layout)


def _check_rollouts(recipe: Recipe, model: Architecture, memory: Footprint, card: int) -> Finding:
    sampler, size = recipe.sampler, value_bytes(recipe.model, on_gpu=True)
    narrow = 1 if sampler.precision == "fp8" else size
    sequence = model.cache(recipe.sequence_limit) * narrow
    kind = recipe.sampler.resolved_kind(on_gpu=True)
    parked = parks_trainer(recipe.distributed, kind, on_gpu=True)
    resident = 0 if parked else memory.between_updates
    if kind == "transformers":
        copy = model.parameters * size if parked or recipe.distributed.zero == 3 else 0
        room = max(0, int((card - resident - copy - RESERVE) // sequence))
        text = f"Beside the trainer there is room to decode {room:,} responses of full length."
        if room < sampler.batch_size:
            return Finding("warning", "memory", f"{text} Set sampler.batch_size={max(1, room)}, or use vLLM.")
        return Finding("ok", "memory", text)
    colocated, taken = kind == "vllm", resident + _CUDA_CONTEXT
    share = engine_share(sampler.gpu_memory, card, taken, memory.ranks) if colocated else _SERVER_SHARE
    engine = card * share
    narrowed = model.layers * model.layer_parameters * (size - narrow)
    weights = (model.parameters * size - narrowed) / sampler.tensor_parallel
    room = int((engine - weights - RESERVE) * min(sampler.tensor_parallel, model.kv_heads) // sequence)
    text = f"The engine takes {in_units(engine)}"
    text += f" beside the trainer's {in_units(resident)}" if colocated and resident else ""
    enough = colocated and engine_share(None, card, taken, memory.ranks) * card >= weights + RESERVE + sequence
    advice = "Set sampler.gpu_memory=null, to have it worked out." if enough else _NO_ROOM
    if colocated and resident and not enough:
        advice = "Set distributed.park_trainer=true."
    if colocated and engine + resident + RESERVE > card:
        certain = engine + resident > card
        return Finding("error" if certain else "warning", "memory", f"{text}, and a GPU has {in_units(card)}. {advice}")
    if room < 1:
        text += f", too little for its {in_units(weights)} of weights and one sequence of full length."
        return Finding("error" if engine < weights else "warning", "memory", f"{text} {advice}")
    return Finding("ok", "memory", f"{text}, and holds {room:,} sequences of full length at once.")


def _check_host(recipe: Recipe, model: Architecture, memory: Footprint, layout: Layout) -> Iterator[Finding]:
    """What a node's ranks keep in host memory for the whole run, and while they write a checkpoint."""
    kind = recipe.sampler.resolved_kind(on_gpu=True)
    parked = memory.between_updates if parks_trainer(recipe.distributed, kind, on_gpu=True) else 0
    # An engine that takes adapters keeps its base model there while it sleeps.
    base = model.parameters * value_bytes(recipe.model, on_gpu=True) if kind == "vllm" and recipe.model.lora_rank else 0
    needed = layout.ranks_per_node * (parked + memory.offloaded + base / recipe.sampler.tensor_parallel)
    saving = memory.saving(layout.ranks_per_node, bool(parked))
    text = (
        f"A node keeps {in_units(needed)} of weights and optimizer state in host memory, "
        f"and {in_units(saving)} more while it writes a checkpoint."
    )
    if needed and layout.host_bytes is None:
        yield Finding("warning", "memory", f"{text} Set memory in the cluster file, as Slurm's default may be less.")
    elif layout.host_bytes and needed + saving > layout.host_bytes:
        advice = "Raise memory in the cluster file" + (", or set distributed.park_trainer=false" if parked else "")
        yield Finding("error", "memory", f"{text} It has {in_units(layout.host_bytes)}. {advice}.")
    elif needed:
        yield Finding("ok", "memory", text)


def _advice(recipe: Recipe, model: Architecture, ranks: int, card: int) -> str:
    """The mildest change after which the estimate fits."""
    stage = recipe.distributed.zero or 2
    changes: list[dict[str, int | str]] = [
        {"model.gradient_checkpointing": "auto"},
        {"optimizer.micro_batch_tokens": recipe.sequence_limit},
        {"distributed.zero": 2},
        {"distributed.zero": 3},
        {"distributed.zero": stage, "distributed.offload_optimizer": True},
        {"distributed.zero": 3, "distributed.offload_optimizer": True},
        {"model.lora_rank": 32, "model.freeze_vision": True},
    ]
    for change in changes:
        changed, settings = recipe, []
        for key, value in change.items():
            name, field = key.split(".")
            if getattr(getattr(changed, name), field) != value:
                changed = changed.with_keys(name, **{field: value})
                settings.append(f"{key}={str(value).lower()}")
        if estimate_memory(changed, model, ranks).peak(capacity=0) + RESERVE <= card:
            return f"It would fit with {' '.join(settings)}."
    return "Use more or larger GPUs, or lower rollout.max_tokens and optimizer.micro_batch_tokens."
