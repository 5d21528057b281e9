"""Samples from a model on this machine, through the training samplers, with one process for each GPU."""

import copy
import os
import shutil
import socket
import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from weakref import WeakKeyDictionary

import torch
import torch.multiprocessing
import transformers
from safetensors import safe_open

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.hub.models import model_folder
from physics_r1.model.decoding import Decoding
from physics_r1.model.loading import compute_dtype, load_model, load_prompt_builder
from physics_r1.model.prompts import Prompt, PromptBuilder
from physics_r1.model.vision import Vision
from physics_r1.problems.questions import askable, asked_as
from physics_r1.rollouts.driver import Driver
from physics_r1.rollouts.model_spec import ModelSpec
from physics_r1.rollouts.responses import Journal, Response, encoded
from physics_r1.rollouts.tasks import Asking, InOrder, Task
from physics_r1.runs.checkpoints import check_files
from physics_r1.runtime.channel import Channel
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.gpus import count_gpus
from physics_r1.runtime.outputs import file_errors
from physics_r1.runtime.progress import progress, say
from physics_r1.runtime.ranks import Ranks
from physics_r1.runtime.seeds import derive_seed
from physics_r1.sampling.choose import engine_sampler, sampler_kind
from physics_r1.sampling.protocol import Sampler
from physics_r1.sampling.transformers.sampler import TransformersSampler

Wanted = Sequence[tuple[Problem, list[int]]]
"""Each problem, with the numbers of the samples that it still lacks."""
Work = Sequence[tuple[ModelSpec, Wanted, Journal]]
_Limits = tuple[Decoding, int, int | None]


def sample_locally(spec: ModelSpec, wanted: Wanted, journal: Journal) -> None:
    sample_together([(spec, wanted, journal)])


def sample_together(work: Work) -> None:
    """In one start of the engines. The specs are of one model, and may differ in their prompts and their sampling."""
    spec = work[0][0]
    recipe, gpus = spec.recipe, count_gpus()
    kind, count = sampler_kind(recipe.sampler), recipe.distributed.processes or gpus or 1
    if gpus and count > gpus:
        raise InputError(f"distributed.processes is {count}, and this machine has {gpus} GPUs. Lower it.")
    if spec.checkpoint:
        check_files(spec.checkpoint, under="model/")
    total = sum(len(samples) for _, wanted, _ in work for _, samples in wanted)
    say(f"Sampling {total:,} responses from {spec.name} with {kind}, on {count} x {'GPU' if gpus else 'CPU'}.")
    if kind == "transformers" and count == 1:
        _sample(kind, work, None)
        return
    # vLLM gives all of its memory back only when its process ends, and a local judge may need it next.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    faults = torch.multiprocessing.get_context("spawn").SimpleQueue()
    try:
        torch.multiprocessing.spawn(_be_rank, (count, port, faults, kind, work), count)
    except torch.multiprocessing.ProcessExitedException as ended:
        if not faults.empty():
            raise faults.get() from None
        cause = f"was killed by {ended.signal_name}. Is memory short?" if ended.signal_name else "failed."
        raise RunError(f"Sampling process {ended.error_index} {cause} The same command continues.") from None


def _be_rank(rank: int, count: int, port: int, faults: "SimpleQueue[Exception]", kind: str, work: Work) -> None:
    sizes = {"RANK": rank, "LOCAL_RANK": rank, "WORLD_SIZE": count, "LOCAL_WORLD_SIZE": count, "MASTER_PORT": port}
    os.environ.update({name: str(size) for name, size in sizes.items()}, MASTER_ADDR="127.0.0.1")
    torch.set_num_threads(max(1, torch.get_num_threads() // count))
    status, (spec, _, journal) = 0, work[0]
    try:
        with file_errors():
            _sample(kind, work, Ranks(spec.recipe.model_copy(update={"output_dir": str(journal.folder)})))
    except (InputError, RunError) as error:
        faults.put(error)
        status = 1
    except Exception:
        traceback.print_exc()
        status = 1
    # In the interpreter's shutdown, gloo's threads can abort the process, and NCCL's can wait for the other ranks.
    sys.stderr.flush()
    os._exit(status)


def _sample(kind: str, work: Work, ranks: Ranks | None) -> None:
    transformers.utils.logging.disable_progress_bar()
    recipe = work[0][0].recipe
    builder, channel = load_prompt_builder(recipe.model, recipe.prompt), Channel(ranks)
    try:
        driver = Driver(_open_sampler(kind, work, builder, ranks), builder, channel)
        for limits, alike in _by_limits(work).items():
            asking = Asking("eval", partial(_prompt, [_builder_for(spec, builder) for spec, _, _ in alike]), *limits)
            total = sum(len(samples) for _, wanted, _ in alike for _, samples in wanted)
            with nullcontext(None) if channel.rank else progress("Sampling", total, bar=channel.count == 1) as advance:
                driver.run(_Journaled(alike, builder, advance), asking)
        driver.close()
        if ranks:
            ranks.barrier()  # The others need the first rank's store until they have finished.
    except torch.OutOfMemoryError:
        raise RunError(
            "The GPU ran out of memory. Lower sampler.batch_size or sampler.gpu_memory; the same command continues."
        ) from None


def _by_limits(work: Work) -> Mapping[_Limits, Work]:
    """Those that are sampled alike share one stream, so the engines do not run dry at the end of each."""
    found = defaultdict(list)
    for spec, wanted, journal in work:
        decoding = Decoding().overridden(spec.temperature, spec.top_p, spec.top_k)
        found[decoding, spec.max_tokens, spec.thinking_budget].append((spec, wanted, journal))
    return found


def _builder_for(spec: ModelSpec, builder: PromptBuilder) -> PromptBuilder:
    own = copy.copy(builder)
    own.settings = spec.recipe.prompt
    return own


def _tagged(place: int, problem: Problem) -> Problem:
    """Only the problem travels to the rank that builds its prompt, so its id says which of the work it is from."""
    return problem.model_copy(update={"id": f"{place}:{problem.id}"})


def _untagged(problem: Problem) -> tuple[int, Problem]:
    place, _, name = problem.id.partition(":")
    return int(place), problem.model_copy(update={"id": name})


def _prompt(builders: Sequence[PromptBuilder], tagged: Problem) -> Prompt:
    place, problem = _untagged(tagged)
    return builders[place].build(askable(problem, builders[place].sees_images)[0], response_tokens=1)


class _Journaled:
    """The driver's plan for an eval: every response is saved as it ends, and then forgotten."""

    tasks = ()

    def __init__(self, work: Work, builder: PromptBuilder, advance: Callable[[int], None] | None) -> None:
        self._builder, self._journals, self._advance = builder, [journal for _, _, journal in work], advance
        self._queue = InOrder(
            Task(_tagged(place, problem), derive_seed(spec.seed, "eval", problem.id), samples)
            for place, (spec, wanted, _) in enumerate(work)
            for problem, samples in wanted
        )
        self._left = sum(len(samples) for _, wanted, _ in work for _, samples in wanted)
        self._begun: WeakKeyDictionary[Task, tuple[partial[Response], set[int]]] = WeakKeyDictionary()
        """What a task's responses share, which takes hashing its figures, and those that are saved."""

    @property
    def done(self) -> bool:
        return not self._left

    def review(self, changed: Collection[Task]) -> Iterable[Task]:
        self._queue.note(changed)
        news = defaultdict(list)
        for task in changed:
            place, problem = _untagged(task.problem)
            for response in self._news(task, problem):
                news[place].append(response)
        for place, responses in news.items():
            self._journals[place].add(responses)
            self._left -= len(responses)
            if self._advance:
                self._advance(len(responses))
        return ()

    def next(self) -> Task | None:
        return self._queue.next()

    def _news(self, task: Task, problem: Problem) -> Iterator[Response]:
        if task not in self._begun:
            lacking = askable(problem, self._builder.sees_images)[1]
            shared = partial(Response, problem.id, without_figure=lacking, thinking_known=True, **asked_as(problem))
            self._begun[task] = shared, set()
        respond, saved = self._begun[task]
        for sample in sorted(set(task.numbers if task.fault else task.ended) - saved):
            saved.add(sample)
            if task.fault:
                yield respond(sample=sample, content=b"", error=f"it could not be asked: {task.fault}")
            else:
                made = task.completions[sample]
                text, opened = encoded(self._builder.decode(made.ids.tolist())), task.thinking_open
                cut, tokens = made.truncated, len(made.ids)
                yield respond(sample=sample, content=text, truncated=cut, thinking_open=opened, tokens=tokens)


def _open_sampler(kind: str, work: Work, builder: PromptBuilder, ranks: Ranks | None) -> Sampler:
    """Starts a training sampler on weights that lie on disk. Called on all ranks."""
    spec, _, journal = work[0]
    recipe = spec.recipe
    if kind == "transformers":
        device = ranks.device if ranks else torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
        dtype = compute_dtype(recipe.model, device)
        model = load_model(recipe.model, dtype)
        if spec.adapter:
            import peft

            # It stays apart, as in training: merged into bfloat16, much of it would be rounded away.
            model = peft.PeftModel.from_pretrained(model, spec.adapter, torch_device="cpu").get_base_model()
        vision = Vision(model.to(device).eval(), builder, dtype, frozen=True)
        return TransformersSampler(model, builder, dtype, recipe.sampler.batch_size, vision=vision)

    assert ranks
    longest = max(each.recipe.prompt.max_tokens + each.max_tokens for each, _, _ in work)
    options = {"max_model_len": min(longest, builder.context or longest)} | recipe.sampler.engine_options
    settings = recipe.sampler.model_copy(update={"engine_options": options})
    recipe = recipe.model_copy(update={"output_dir": str(journal.folder), "sampler": settings})
    sampler = engine_sampler(kind, recipe, builder, ranks, spec.seed)
    sampler.publish(_SavedWeights(spec, ranks.first), 0)
    return sampler


class _SavedWeights:
    """An engine starts asleep, and wakes when it is given weights as a policy would give them."""

    def __init__(self, spec: ModelSpec, first: bool) -> None:
        self._spec, self._first = spec, first

    @property
    def has_adapter(self) -> bool:
        return self._spec.adapter is not None

    def named_tensors(self) -> Iterator[tuple[str, torch.Tensor]]:
        folder = model_folder(self._spec.recipe.model)
        files = sorted(folder.glob("model*.safetensors")) if folder else []
        if not files:
            raise InputError(f"{self._spec.name} has no safetensors weights. Set sampler.kind=transformers.")
        device = f"cuda:{torch.cuda.current_device()}" if torch.cuda.is_available() else "cpu"
        for path in files:
            with safe_open(path, "pt", device) as file:
                yield from ((name, file.get_tensor(name)) for name in file.keys())  # noqa: SIM118 (It is no dict.)

    def save(self, folder: Path) -> None:
        assert self._spec.adapter
        if self._first:
            shutil.copytree(self._spec.adapter, folder)
        if torch.distributed.is_initialized():
            torch.distributed.barrier()
