"""Holds `doctor`'s memory estimate to the real code. It needs no GPU, no weights and no network.

The real policy, learner and DeepSpeed take two updates on full rows at the 8B shape, as the first rank of the recipe's
example cluster, on tensors that have sizes but no values. The most that they hold at once is set beside the estimate.
With --real, a recipe for one GPU runs on this machine's, with random weights. The exit status is 1 if
the two differ by more than a tenth.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "support"))
if "--real" not in sys.argv:
    os.environ["CUDA_VISIBLE_DEVICES"] = ""

import numpy as np
import torch
import transformers
from functorch.compile import min_cut_rematerialization_partition
from PIL import Image
from runs import rollout
from torch._dynamo.backends.common import aot_autograd
from torch._inductor.decomposition import select_decomp_table
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils._pytree import tree_leaves
from trl_bench.shapes import shape_config

from data_gen.problem import Problem
from physics_r1.config import Recipe, load_recipe
from physics_r1.config.cluster import example_for, load_cluster
from physics_r1.config.loading import shipped
from physics_r1.launch.layout import cluster_layout
from physics_r1.model.loading import load_prompt_builder
from physics_r1.model.prompts import PromptBuilder
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.footprint import RESERVE
from physics_r1.training.groups import Group
from physics_r1.training.learner import Learner, MicroBatch
from physics_r1.training.policy.policy import Policy
from physics_r1.training.problems import Pool

CARD = torch.device("cpu", 0)
"""Stands for the GPU. Plain `cpu`, without an index, is the host."""
LIMIT = 0.1
aten = torch.ops.aten


class Memory(FakeTensorMode):
    """Counts the bytes of the card's live storages. A value can be read only where `may_wait` allows it."""

    def __init__(self) -> None:
        super().__init__(allow_non_fake_inputs=True)
        self.live: dict[int, int] = {}
        self.held = self.peak = 0
        self.counting = self.may_wait = True

    def dispatch(self, operator: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operator is aten._local_scalar_dense.default and getattr(args[0], "constant", None) is None:
            assert self.may_wait or args[0].device != CARD, "a micro-batch waited for the GPU"
            return 1.0 if args[0].is_floating_point() else False  # A finite norm, and no overflow.
        result = super().dispatch(operator, types, args, kwargs or {})
        if self.counting and not self.in_kernel_invocation and not torch.compiler.is_compiling():
            self.count(result)
        return result

    def count(self, tensors: Any) -> None:
        for tensor in tree_leaves(tensors):
            if isinstance(tensor, FakeTensor) and tensor.fake_device == CARD:
                storage = tensor.untyped_storage()
                if id(storage) not in self.live:
                    self.live[id(storage)] = storage.nbytes()
                    self.held += storage.nbytes()
                    weakref.finalize(storage, self._free, id(storage))
        self.peak = max(self.peak, self.held)

    def _free(self, key: int) -> None:
        self.held -= self.live.pop(key)


def fusing(memory: Memory) -> Any:
    """A backend with Inductor's choice of what to save. As there, a value that only passes between two elementwise
    operations or reductions takes no memory."""

    def is_library_call(node: Any) -> bool:
        return node.target in (aten.mm.default, aten.addmm.default) or "physics_r1" in str(node.target)

    def is_stored(node: Any) -> bool:
        views = [user for user in node.users if getattr(user.target, "is_view", False)]
        needed = any(user.op == "output" or is_library_call(user) for user in node.users)
        return is_library_call(node) or needed or any(map(is_stored, views))

    class Run(torch.fx.Interpreter):
        def run_node(self, node: Any) -> Any:
            memory.counting = False
            result = super().run_node(node)
            memory.counting = True
            if is_stored(node):
                memory.count(result)
            return result

    def compiler(graph: Any, _: Any) -> Callable[..., Any]:
        def run(inputs: list[Any]) -> Any:
            return Run(graph).boxed_run(inputs)  # It empties the list, so that saved tensors are freed in turn.

        run._boxed_call = True
        return run

    partition = min_cut_rematerialization_partition
    return aot_autograd(fw_compiler=compiler, partition_fn=partition, decompositions=select_decomp_table())


@contextmanager
def without_values(config: Any, memory: Memory, ranks: int, zero: bool) -> Iterator[None]:
    """All that is replaced: the weights' files, the network, the checks of values, and the frozen tower's pass."""

    def empty_model(_: Any, dtype: torch.dtype) -> Any:
        with transformers.initialization.no_init_weights():
            return transformers.AutoModelForImageTextToText.from_config(config, dtype=dtype)

    def replace_data(tensor: FakeTensor, moved: FakeTensor) -> None:
        torch.Tensor.data.__set__(tensor, moved)
        tensor.fake_device = moved.device

    with ExitStack() as stack:
        # Neither of torch's two ways to move a parameter in place moves a fake one.
        stack.enter_context(patch("torch.utils.swap_tensors", replace_data))
        stack.enter_context(patch.object(FakeTensor, "data", property(torch.Tensor.data.__get__, replace_data)))
        if zero:
            import deepspeed

            os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE=str(ranks))
            torch.distributed.init_process_group("fake", store=FakeStore(), rank=0, world_size=ranks)
            accelerator = deepspeed.get_accelerator()
            accelerator.current_device_name = accelerator.device_name = lambda index=None: str(CARD)
            coordinator = deepspeed.runtime.zero.partitioned_param_coordinator
            stack.enter_context(patch.object(coordinator, "assert_ints_same_as_other_ranks"))
        stack.enter_context(patch("physics_r1.training.policy.policy.load_model", empty_model))
        stack.enter_context(patch("physics_r1.training.policy.policy.check_agreement"))
        stack.enter_context(patch("physics_r1.training.policy.tuned.check._largest_error", lambda *_: 0.0))
        stack.enter_context(patch("physics_r1.model.vision.Vision.features", figure_features(config)))
        stack.enter_context(torch.compiler.set_stance(force_backend=fusing(memory)))
        stack.enter_context(memory)
        yield


def figure_features(config: Any) -> Callable[..., list[torch.Tensor]]:
    def features(_: Any, prompts: Any, pixels: Any) -> list[torch.Tensor]:
        shape = sum(prompt.ids.count(config.image_token_id) for prompt in prompts), config.text_config.hidden_size
        count = 1 + len(config.vision_config.deepstack_visual_indexes)
        return [torch.empty(shape, dtype=torch.bfloat16, device=CARD) for _ in range(count)]

    return features


def prepare(name: str, overrides: list[str], folder: str) -> tuple[Recipe, Any, PromptBuilder, Pool]:
    config = shape_config("8b", Path(folder))
    own = f"model.name={folder}", "model.dtype=bfloat16", "optimizer.tuned=true", "optimizer.updates=1"
    recipe = load_recipe(name, [*own, *overrides])
    builder = load_prompt_builder(recipe.model, recipe.prompt)
    Image.new("RGB", (1024, 1024)).save(Path(folder, "figure.png"))
    pool = Pool([Problem(id="p", problem="How fast?", answer="1", images=[f"{folder}/figure.png"])], builder)
    pool.prompt("p")  # While tensors still have values.
    return recipe, config, builder, pool


def take_updates(recipe: Recipe, policy: Policy, pool: Pool, ranks: Any) -> None:
    """Each micro-batch is a full row: one prompt with a large figure, and three responses."""
    assert policy.tuned, policy.path
    prompt = len(pool.prompt("p").ids)
    lengths = np.diff(np.linspace(prompt, recipe.optimizer.micro_batch_tokens, 4).astype(int))
    group = Group("p", prompt, 0, [rollout(index, np.full(length, index)) for index, length in enumerate(lengths)])
    learner = Learner(recipe, policy, pool, ranks, lambda: None)
    [update] = learner.plan([group])
    for count in 1, 2:  # The second update has AdamW's moments, and its second micro-batch has gradients.
        learner.accumulate(update, [MicroBatch(update.micro_batches[0][0]) for _ in range(count)])
        policy.optimizer.step(1e-6)


def figures_of(policy: Policy, peak: int) -> dict[str, float]:
    tuned = policy.tuned
    estimate = tuned.footprint.peak(tuned.capacity)
    sizes = {"traced_gib": peak / 2**30, "estimated_gib": estimate / 2**30, "error": estimate / peak - 1}
    return {"ranks": tuned.footprint.ranks, "recomputed": tuned.recomputed / tuned.passed, **sizes}


def trace(name: str, options: argparse.Namespace, folder: str) -> dict[str, float]:
    recipe, config, builder, pool = prepare(name, options.set, folder)
    layout, memory = cluster_layout(recipe, load_cluster(example_for(name, recipe))), Memory()
    count = options.ranks or layout.ranks
    first = SimpleNamespace(rank=0, count=count, device=CARD, here=lambda work: work(), gather=lambda own: [own])
    with without_values(config, memory, count, bool(recipe.distributed.zero)):
        policy = Policy(recipe, builder, first)
        accumulate = policy.accumulate

        def without_waiting(*args: Any, **settings: Any) -> None:
            memory.may_wait = bool(recipe.distributed.zero)  # DeepSpeed's own reductions are not ours to hold.
            accumulate(*args, **settings)
            memory.may_wait = True

        policy.tuned.capacity = (options.card * 2**30 if options.card else layout.gpu_bytes) - RESERVE
        policy.accumulate, policy.vision.prepare, memory.peak = without_waiting, lambda prompts: None, 0
        take_updates(recipe, policy, pool, first)
    return figures_of(policy, memory.peak)


def measure(name: str, options: argparse.Namespace, folder: str) -> dict[str, float]:
    recipe, config, builder, pool = prepare(name, options.set, folder)
    ranks = Ranks(recipe)

    def random_model(_: Any, dtype: torch.dtype) -> Any:
        with ranks.device:
            return transformers.AutoModelForImageTextToText.from_config(config, dtype=dtype)

    with patch("physics_r1.training.policy.policy.load_model", random_model):
        policy = Policy(recipe, builder, ranks)
    policy.measure_memory()
    torch.cuda.reset_peak_memory_stats()
    take_updates(recipe, policy, pool, ranks)
    return figures_of(policy, torch.cuda.max_memory_allocated())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", help="Shipped 8B recipes. All of them unless given.")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="Overrides for each recipe.")
    parser.add_argument("--ranks", type=int, help="In place of the example cluster's.")
    parser.add_argument("--card", type=float, help="One GPU's GiB, in place of the example cluster's.")
    parser.add_argument("--real", action="store_true", help="Run on this machine's GPU.")
    parser.add_argument("--out", type=Path, help="A JSON file for the figures.")
    options = parser.parse_args()
    if options.real and not (options.recipes and torch.cuda.is_available()):
        parser.error("--real needs a GPU, and a recipe that fits on one, such as qwen3-vl-8b-lora")
    figures = {}
    for name in options.recipes or sorted(path.stem for path in shipped("recipes").glob("qwen3-vl-8b*.yaml")):
        with (
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
            tempfile.TemporaryDirectory() as folder,
        ):
            figures[name] = process.submit(measure if options.real else trace, name, options, folder).result()
        line = "on {ranks} GPUs: traced {traced_gib:.1f} GiB, estimated {estimated_gib:.1f} ({error:+.1%})"
        print(name, f"{line}, with {{recomputed:.0%}} of the layers recomputed".format(**figures[name]), flush=True)
    if options.out:
        options.out.write_text(json.dumps(figures))
    return int(any(abs(found["error"]) > LIMIT for found in figures.values()))


if __name__ == "__main__":
    sys.exit(main())
