"""The optimizer for DeepSpeed's ZeRO-2 and ZeRO-3."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest.mock import patch

import deepspeed
import torch
from deepspeed.runtime.zero.partition_parameters import ZeroParamStatus
from torch import Tensor
from torch.utils._pytree import tree_leaves

from physics_r1.config import schema
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.backends.plain import adamw
from physics_r1.training.footprint import ZERO_BUCKET

_TAG = "zero"
SIZES = {"reduce_bucket_size": ZERO_BUCKET}


class ZeroOptimizer:
    """Shards the optimizer's state and the gradients over the ranks, and at stage 3 the weights too."""

    def __init__(
        self,
        scorer: torch.nn.Module,
        settings: schema.Optimizer,
        distributed: schema.Distributed,
        ranks: Ranks,
        dtype: torch.dtype,
        units: Sequence[Any],
    ) -> None:
        """`units` are modules that use their parts' weights without calling those parts, and so are gathered whole."""
        for module in units if distributed.zero == 3 else ():
            deepspeed.utils.set_z3_leaf_module(module, True)
        zero: dict[str, Any] = {"stage": distributed.zero, **SIZES}
        if distributed.offload_optimizer:
            zero["offload_optimizer"] = {"device": "cpu", "pin_memory": ranks.device.type == "cuda"}
        config = {
            "zero_optimization": zero,
            # The loss has its divisor already, and updates differ in length, so DeepSpeed is to count nothing.
            "train_micro_batch_size_per_gpu": 1,
            "gradient_accumulation_steps": 1,
            "gradient_clipping": settings.max_grad_norm,
            # In bfloat16, ZeRO-2 would otherwise apply a non-finite gradient.
            "bf16": {"enabled": dtype == torch.bfloat16, "check_grad_overflow": True},
            "data_types": {"grad_accum_dtype": "fp32"},
            # torch's fused AdamW also runs on the CPU, and needs no compiler on the node.
            "zero_force_ds_cpu_optimizer": False,
        }
        if ranks.device.type == "cpu":
            # This op only speeds up collectives between CPU ranks, and takes minutes to compile.
            deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        self.module, *_ = deepspeed.initialize(model=scorer, optimizer=adamw(scorer, settings), config=config)
        # DeepSpeed's own group has torch's default of minutes, which writing a large checkpoint can outlast.
        timeout = timedelta(minutes=distributed.timeout_minutes)
        torch.distributed.distributed_c10d._set_pg_timeout(timeout, self.module.optimizer.dp_process_group)

    def accumulating(self, last: bool) -> AbstractContextManager[Any]:
        # Without this, each backward pass is a boundary, and only the last one's gradient is kept.
        self.module.set_gradient_accumulation_boundary(last)
        return nullcontext()

    def backward(self, loss: Tensor) -> None:
        self.module.backward(loss)

    def step(self, rate: float) -> float | None:
        for group in self.module.optimizer.param_groups:
            group["lr"] = rate
        self.module.step()
        return float(self.module.get_global_grad_norm()) if self.module.was_step_applied() else None

    def whole(self, parameter: Tensor) -> AbstractContextManager[Any]:
        # After a pass without gradients, ZeRO-3 is still fetching ahead for a backward pass, and would gather nothing.
        if getattr(parameter, "ds_status", None) is ZeroParamStatus.INFLIGHT:
            self.module.empty_partition_cache()
        return deepspeed.zero.GatheredParameters([parameter])

    def tensors(self) -> list[Tensor]:
        # DeepSpeed has no list of its flat buffers, and their names differ between stages and releases.
        zero = self.module.optimizer
        held = tree_leaves([vars(zero), list(zero.optimizer.state.values())])
        return [tensor for tensor in held if isinstance(tensor, Tensor)]

    def save(self, folder: Path) -> dict[Path, Any]:
        contents: dict[Path, Any] = {}

        def hold(state_dict: Any, path: str) -> None:
            contents[Path(path)] = state_dict

        # DeepSpeed's own background writers copy every tensor, and cannot hash what they write.
        with patch.object(self.module.checkpoint_engine, "save", hold):
            self.module.save_checkpoint(str(folder), _TAG, save_latest=False, exclude_frozen_parameters=True)
        return contents

    def load(self, folder: Path) -> None:
        # Frozen weights are not among the shards: they came with the checkpoint's model.
        self.module.load_checkpoint(str(folder), _TAG, load_module_strict=False)
