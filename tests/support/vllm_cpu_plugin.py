"""A vLLM plugin that brings its CPU backend close enough to a GPU's for weights to be replaced.

It also plants the faults with which a worker would keep old weights and say nothing.
"""

import os
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import torch

FAULT_FILE = "LANE_FAULT_FILE"
"""This variable names a file, which holds the fault to plant now."""
FAULTS = ("the update is dropped", "the last layer is not written")


def register():
    from vllm.model_executor.layers import utils
    from vllm.model_executor.layers.fused_moe.unquantized_fused_moe_method import UnquantizedFusedMoEMethod as Experts
    from vllm.v1.worker.cpu_worker import CPUWorker

    utils.dispatch_cpu_unquantized_gemm = plain_linear
    CPUWorker.sleep = sleep
    CPUWorker.wake_up = lambda worker, tags=None: None
    if not hasattr(CPUWorker.add_lora, "planted"):  # vLLM may load a plugin more than once.
        CPUWorker.add_lora = faulty(CPUWorker.add_lora, without_last_adapter_layer)
        CPUWorker.reload_weights = faulty(CPUWorker.reload_weights, without_last_layer)
        Experts.process_weights_after_loading = packing_each_time(Experts.process_weights_after_loading)


def faulty(load, in_part):
    def planted(worker, *arguments, **options):
        fault = None
        with suppress(KeyError, FileNotFoundError):
            if worker.rank == int(os.environ.get("WORLD_SIZE", "1")) - 1:
                fault = Path(os.environ[FAULT_FILE]).read_text()
        if fault == FAULTS[0]:
            return None
        if fault == FAULTS[1]:
            return in_part(worker, lambda: load(worker, *arguments, **options))
        return load(worker, *arguments, **options)

    planted.planted = True
    return planted


def without_last_layer(worker, load):
    layer = [each for name, each in worker.get_model().named_modules() if name.endswith("down_proj")][-1]
    before = layer.weight.data.clone()
    load()
    layer.weight.data.copy_(before)


def without_last_adapter_layer(worker, load):
    layer = [each for name, each in worker.get_model().named_modules() if name.endswith("down_proj")][-1]
    with patch.object(layer, "set_lora"):
        load()


def plain_linear(layer, remove_weight):
    """The original packs each weight into a kernel's private buffer, which no later update reaches."""
    layer.cpu_linear = torch.nn.functional.linear


def packing_each_time(process):
    """The original puts only the first weights of experts in the order that the CPU's kernel reads."""

    def as_at_first(method, layer):
        method.moe_kernel = None
        process(method, layer)

    return as_at_first


def sleep(worker, level=1):
    """On a GPU, level 2 loses the weights. So a weight that is not sent again must show here too."""
    if level == 2:
        for parameter in worker.model_runner.get_model().parameters():
            parameter.data.fill_(torch.nan)
