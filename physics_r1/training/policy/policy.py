"""The model being trained. Devices, adapters and ZeRO stay behind it."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import peft
import safetensors.torch
import torch
from torch import Tensor

from data_gen.errors import InputError
from physics_r1.config import Recipe
from physics_r1.model.architecture import architecture_of
from physics_r1.model.loading import (
    as_published,
    avoid_cudnn_attention,
    compute_dtype,
    load_model,
    model_family,
    refuse_untrainable,
    save_model,
)
from physics_r1.model.prompts import PromptBuilder
from physics_r1.model.routing import Route, recording, routers
from physics_r1.model.vision import Vision
from physics_r1.runtime.devices import expand_segments, free_memory
from physics_r1.runtime.ranks import Ranks
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.backends.plain import Optimizer, PlainOptimizer
from physics_r1.training.paths import packing_note
from physics_r1.training.policy.agreement import check_agreement
from physics_r1.training.policy.attention import enable_packing
from physics_r1.training.policy.forward import PlainForward, enable_checkpointing, fuse_norms
from physics_r1.training.policy.packing import Entry, Row, pack
from physics_r1.training.policy.parking import Parking
from physics_r1.training.policy.tuned.check import choose_path, compile_ahead
from physics_r1.training.policy.tuned.forward import TunedForward

_STILL_TO_LOAD = 3 * 2**29  # Kernels, workspaces and communication buffers that appear when they are first used.


class Policy:
    """Every method is collective: all ranks make the same calls, whatever rollouts each holds."""

    def __init__(self, recipe: Recipe, builder: PromptBuilder, ranks: Ranks, checkpoint: Path | None = None) -> None:
        self._recipe, self._builder, self._ranks = recipe, builder, ranks
        avoid_cudnn_attention()
        expand_segments(ranks.device, True)
        self.dtype = compute_dtype(recipe.model, ranks.device)
        self.model, self._adapter = ranks.here(lambda: self._load(checkpoint))
        self.family = model_family(self.model)
        self.packed = recipe.optimizer.packing and enable_packing(self.model)
        self.architecture = architecture_of(self.model.config.to_dict()) if self.family.packs else None
        self._filler = builder.filler()
        # Under ZeRO-3 a pass through the tower gathers its shards, so no rank may skip one.
        self._ranks_share_tower = recipe.distributed.zero == 3 or not recipe.model.freeze_vision
        self.vision = Vision(self.model, builder, self.dtype, frozen=not self._ranks_share_tower)
        self._parking = Parking(ranks.device)
        self._reference: PlainForward | TunedForward | None = None
        plain = self._scorer(self.model, self.vision)
        ranks.here(lambda: check_agreement(plain, builder, recipe.model.name))
        self.tuned, path = choose_path(plain, recipe, self.architecture, builder, ranks)
        self.path = f"{packing_note(recipe, self.family)} {path}"
        """For the run's log: which path the update takes, why, and what it costs."""
        scorer, compiled = self.tuned or plain, self.model.get_decoder().layers if self.tuned else ()
        if recipe.model.gradient_checkpointing:
            enable_checkpointing(self.model.base_model, leaving=compiled)
        if recipe.algorithm.kl:
            self._prepare_reference()
        self.optimizer: Optimizer
        if recipe.distributed.zero:
            from physics_r1.training.backends.zero import ZeroOptimizer

            self.optimizer = ZeroOptimizer(scorer, recipe.optimizer, recipe.distributed, ranks, self.dtype, compiled)
        else:
            self.optimizer = PlainOptimizer(scorer, recipe.optimizer, ranks)
        self.model.eval()  # For good: dropout would make the ratio noise.
        if checkpoint:
            self.optimizer.load(checkpoint)

    @property
    def has_adapter(self) -> bool:
        return self._adapter is not None

    @property
    def parked(self) -> bool:
        return bool(self._parking.parked)

    def rows(self, micro_batches: Sequence[Sequence[Entry]]) -> Iterator[Row]:
        """Each micro-batch's row. The next is packed in a thread while this one runs."""
        if self._has_features:
            self.vision.prepare(prompt for entries in micro_batches for prompt, _ in entries)
        with ThreadPoolExecutor(1) as thread:
            packing = (thread.submit(self._row, entries) for entries in micro_batches)
            for row, _ in pairwise(chain(packing, [None])):
                yield row.result()  # type: ignore[union-attr]

    def measure_memory(self) -> None:
        """Before updates, with the sampler asleep. On a CPU, whose memory is not ours to fill, all is recomputed."""
        if self.tuned and self._ranks.device.type == "cuda":
            held = sum(map(len, self._parking.storages([*self._weights(), *self.optimizer.tensors()])))
            self.tuned.capacity = free_memory(self._ranks.device) + held - _STILL_TO_LOAD

    def moment_bytes(self) -> int:
        """The bytes that AdamW's moments take on the device. They appear in the first update."""
        distributed = self._recipe.distributed
        if distributed.offload_optimizer:
            return 0
        trained = sum(getattr(each, "ds_numel", each.numel()) for each in self.model.parameters() if each.requires_grad)
        return 8 * trained // (self._ranks.count if distributed.zero else 1)

    def park(self) -> None:
        """Leave the device to a sampler. Until `unpark`, only `named_tensors` works, and `save` for an adapter."""
        for tensor in self._weights():
            if not tensor.untyped_storage().resizable():  # On a CPU, a weight may still be a mapping of its file.
                tensor.data = tensor.data.clone()
        trained = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
        # Under ZeRO-3, a parameter's storage may be a gathered copy that is replaced from step to step.
        changing = self._weights() if self._recipe.distributed.zero == 3 else trained
        self._parking.park([*changing, *self.optimizer.tensors()], self._weights())

    def unpark(self) -> None:
        self._parking.unpark()

    def readable(self, tensor: Tensor) -> Tensor:
        """One of the trainer's tensors, or its copy while that is parked. Either holds until the next update."""
        return self._parking.readable(tensor)

    def log_probs(self, entries: Sequence[Entry] | Row) -> Tensor:
        """[response token], without gradients."""
        with torch.no_grad():
            return self.optimizer.module(self._row(entries))[0]

    def reference_log_probs(self, entries: Sequence[Entry] | Row) -> Tensor:
        """[response token], under the base model."""
        if self._reference:
            with torch.no_grad():
                return self._reference(self._row(entries))[0]
        with self._adapter.disable_adapter():
            return self.log_probs(entries)

    def routing_gap(self, routes: Sequence[Route]) -> float | None:
        """The share of a sampler's chosen experts that the trainer does not choose. None if no rank has a route."""
        if not routers(self.model):
            return None
        differing = chosen = 0
        for index in range(max(self._ranks.gather(len(routes)))):
            own = routes[index : index + 1]
            row = self._row([(route.prompt, [np.array(route.ids)]) for route in own])
            with recording(routers(self.model)) as choices, torch.no_grad():
                self.optimizer.module(row)
            for route in own:
                ours = torch.stack(choices, 1).cpu()[row.sources[1:]]
                differing += int((route.experts[..., None] != ours[..., None, :]).all(-1).sum())
                chosen += route.experts.numel()
        differing, chosen = map(sum, zip(*self._ranks.gather((differing, chosen)), strict=True))
        return differing / chosen if chosen else None

    def accumulate(
        self, entries: Sequence[Entry] | Row, loss_of: Callable[[Tensor, Tensor], Tensor], last: bool
    ) -> None:
        """Add the gradient of `loss_of(log_probs, entropy)`. Gradients are summed over micro-batches and ranks."""
        with self.optimizer.accumulating(last):
            log_probs, entropy = self.optimizer.module(row := self._row(entries))
            loss = 0 * log_probs.sum() if row.filler else loss_of(log_probs, entropy)
            # A non-finite loss spoils the gradient on purpose: that is what all ranks see, and drop together.
            self.optimizer.backward(loss * torch.where(loss.isfinite(), self._ranks.count, torch.nan))

    def named_tensors(self) -> Iterator[tuple[str, Tensor]]:
        for name, tensor in self._whole(self.model, trained_only=False):
            published_name, view = as_published(self.family, name, tensor)
            yield published_name, view.contiguous()
        yield from self._stored_buffers(self.model).items()

    def save(self, folder: Path) -> None:
        """Write the adapter, or else the whole model, as transformers loads it."""
        owner = self._adapter or self.model
        state = self._stored_buffers(owner)
        # ZeRO's weights are views of one buffer, and transformers would clone them all on the GPU.
        for name, tensor in self._whole(owner, trained_only=self.has_adapter):
            if self._ranks.first:
                state[name] = tensor.to("cpu", copy=bool(self._recipe.distributed.zero))
        options = {"save_embedding_layers": False} if self._adapter else {}
        self._ranks.once(lambda: save_model(owner, self._builder.processor, folder, state_dict=state, **options))

    def unsharded_copy(self) -> Any:
        """A second model of the same shape, for sampling where the policy's own weights are sharded."""
        model = self._ranks.here(lambda: self._load(None))[0].requires_grad_(False)
        for parameter in model.parameters():  # Not the buffers: rounded rotary frequencies make another model.
            parameter.data = parameter.data.to(self.dtype)
        return model.to(self._ranks.device)

    def _load(self, checkpoint: Path | None) -> tuple[Any, Any]:
        settings = self._recipe.model
        refuse_untrainable(settings)
        if not settings.lora_rank:
            if checkpoint:
                settings = settings.model_copy(update={"name": str(checkpoint / "model"), "revision": None})
            # At a rate of 1e-6, bfloat16 weights would round most updates away. DeepSpeed keeps its own float32 copy.
            model = load_model(settings, self.dtype if self._recipe.distributed.zero else torch.float32)
            if settings.adapter and not checkpoint:
                merged = peft.PeftModel.from_pretrained(model, settings.adapter, torch_device="cpu").merge_and_unload()
                model = merged.requires_grad_(True)
            if settings.freeze_vision:
                model.requires_grad_(False)
                model.get_decoder().requires_grad_(True)
                model.get_output_embeddings().requires_grad_(True)
            return model.eval(), None
        model = load_model(settings, self.dtype)
        inner = set(model.get_decoder().modules()) - {model.get_output_embeddings()}
        linear = (name for name, layer in model.named_modules() if layer in inner and type(layer) is torch.nn.Linear)
        targets = [name for name in linear if not name.endswith(model_family(model).unadapted)]
        if not targets:
            raise InputError(f"The model '{settings.name}' has no linear layer to adapt. Set model.lora_rank=0.")
        torch.manual_seed(derive_seed(self._recipe.seed, "adapter"))
        alpha = settings.lora_alpha or 2 * settings.lora_rank
        config = peft.LoraConfig(r=settings.lora_rank, lora_alpha=alpha, target_modules=targets)
        adapter = peft.get_peft_model(model, config, revision=settings.revision)
        for layer in model.modules():
            if isinstance(layer, peft.tuners.lora.LoraLayer):
                # peft would copy each layer's input to float32, only for autocast to copy it back.
                layer.cast_input_dtype_enabled = False
        for parameter in model.parameters() if self._recipe.distributed.zero else ():
            # DeepSpeed would do so later, after the layers were compiled for float32.
            parameter.data = parameter.data.to(self.dtype)
        if source := checkpoint / "model" if checkpoint else settings.adapter:
            weights = safetensors.torch.load_file(Path(source, "adapter_model.safetensors"))
            peft.set_peft_model_state_dict(adapter, weights)
        return model.eval(), adapter

    def _scorer(self, model: Any, vision: Vision) -> PlainForward:
        if self.packed and self._ranks.device.type == "cuda":
            fuse_norms(model)
        temperature, banned_ids = self._recipe.rollout.temperature, self._builder.banned_ids
        return PlainForward(model, vision, self.dtype, temperature, banned_ids, self.packed).to(self._ranks.device)

    def _prepare_reference(self) -> None:
        if self._adapter:
            with self._adapter.disable_adapter():
                if self.tuned:
                    compile_ahead(self.tuned, self._builder)
            return
        base = self._ranks.here(lambda: load_model(self._recipe.model, self.dtype)).requires_grad_(False)
        if self.packed:
            enable_packing(base)
        # A frozen tower is the same in both. ZeRO-3's and a trained one are the policy's alone.
        vision = self.vision if self.vision.frozen else Vision(base, self._builder, self.dtype)
        self._reference = self._scorer(base, vision)
        if self.tuned:
            self._reference = TunedForward(self._reference, self.tuned.footprint)
            compile_ahead(self._reference, self._builder)

    @property
    def _has_features(self) -> bool:
        return self.vision.frozen if self.tuned else self.vision.cached

    def _row(self, entries: Sequence[Entry] | Row) -> Row:
        """Ranks must pass through the same modules, so one with no rollouts, or with no figure, gets a filler."""
        if isinstance(entries, Row):
            return entries
        if filler := not entries:
            entries = [(self._filler, [np.array(self._builder.stop_ids[:1])])]
        elif self._builder.sees_images and self._ranks_share_tower and not any(prompt.images for prompt, _ in entries):
            entries = [*entries, (self._filler, [])]
        row = pack(entries, self.model, self._builder, self.packed)
        return replace(row, filler=filler, pixels=None if self._has_features else self.vision.pixels(row.prompts))

    def _weights(self) -> list[Tensor]:
        """Of the policy and its reference. Under ZeRO-3 they are in the parameters' shards."""
        own = [*self.model.parameters(), *(self._reference.parameters() if self._reference else ())]
        return [*own, *(parameter.ds_tensor for parameter in own if hasattr(parameter, "ds_tensor"))]

    @staticmethod
    def _stored_buffers(module: Any) -> dict[str, Tensor]:
        """Those that a model's files hold beside its parameters, such as a router's bias."""
        stored = module.state_dict().keys()
        return {name: buffer.cpu() for name, buffer in module.named_buffers() if name in stored}

    def _whole(self, module: Any, trained_only: bool) -> Iterator[tuple[str, Tensor]]:
        # ZeRO-3 gathers from the device. Otherwise parked weights are read where they are.
        with self._parking.visiting(self._weights() if self._recipe.distributed.zero == 3 else ()):
            for name, parameter in module.named_parameters():
                if parameter.requires_grad or not trained_only:
                    with self.optimizer.whole(parameter):
                        yield name, self._parking.readable(parameter.data)
