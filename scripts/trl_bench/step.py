"""The work of a whole step: a model with random weights, problems with figures, and the lengths of the responses."""

import gc
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from random import Random
from uuid import uuid4

import torch
from vllm_processes import small_engine

from data_gen.problem import read_problems, write_problems
from physics_r1.config import Recipe, load_recipe
from rewards import GradingPool
from trl_bench.shapes import save_shape
from trl_bench.work import generate_problems, response_lengths

SPREAD = 0.7
"""Of the log of a length. With a median of 4,500 tokens, a running response then holds 3,600 on average."""
_LENGTHS = {"8b": (4500, 12288), "tiny": (40, 112)}
_POOL = 64
_LONGEST_PROBLEM = 1500  # In bytes, each of which is a token here.
_WARM_UP = 16  # The first step's responses are this many times shorter.
_REWARD = '''"""Random weights are never right. This tells their responses apart, so that there is a gradient."""

import zlib


def reward(response, record):
    return zlib.crc32(response.encode(errors="replace")) / 2**32
'''


@dataclass(frozen=True)
class Step:
    folder: Path
    shape: str
    prompts: int
    group_size: int
    overrides: tuple[str, ...]
    """The user's, which win."""

    @property
    def median(self) -> int:
        return _LENGTHS[self.shape][0]

    @property
    def longest(self) -> int:
        return _LENGTHS[self.shape][1]

    def prepare(self, source: Path | None) -> None:
        """Fills the folder. Problems are drawn from `source`, or else generated. A model that is there is kept."""
        if not (self.folder / self.shape).exists():
            save_shape(self.shape, self.folder / "unfinished")
            (self.folder / "unfinished").rename(self.folder / self.shape)
            gc.collect()
            torch.cuda.empty_cache()
        (self.folder / "noise.py").write_text(_REWARD)
        generated = self.folder / "generated.jsonl"
        source = source or (generated if generated.exists() else generate_problems(_POOL, True, self.folder))
        problems = [
            problem
            for problem in read_problems(source)
            if len(problem.images) == 1 and len(problem.problem.encode()) <= _LONGEST_PROBLEM
        ]
        with GradingPool("binary") as grader:
            faults = grader.check_golds([problem.record() for problem in problems])
        problems = [problem for problem, fault in zip(problems, faults, strict=True) if not fault]
        if len(problems) < self.prompts:
            raise SystemExit(f"{source} has {len(problems)} short, gradable problems with one figure. Give more.")
        Random(0).shuffle(problems)
        write_problems(self.folder / "problems.jsonl", problems[:_POOL])
        write_problems(self.folder / "batch.jsonl", problems[: self.prompts])

    def offline(self) -> list[str]:
        """The overrides with which a shipped recipe trains on the folder's files."""
        settings = {
            "model.name": self.folder / self.shape,
            "data.train": self.folder / "problems.jsonl",
            "data.benchmarks": "[]",
            "data.validation_size": 0,
            "reward": f"{self.folder / 'noise.py'}:reward",
            "algorithm.filter": "none",
            "distributed.processes": 1,
            "output_dir": self.folder / "runs" / uuid4().hex[:8],
            "steps": 2,
        }
        if self.shape == "tiny":
            settings |= {"rollout.max_tokens": self.longest, "prompt.max_tokens": 2048, "prompt.max_pixels": 512 * 512}
        if not torch.cuda.is_available():
            settings |= {"sampler.kind": "auto", "sampler.precision": "model", "sampler.gpu_memory": 0.05}
            if find_spec("vllm"):
                settings |= {f"sampler.engine_options.{name}": value for name, value in small_engine().items()}
                settings["sampler.kind"] = "vllm"
        return [f"{key}={value}" for key, value in settings.items()]

    def recipe(self) -> Recipe:
        """The fast recipe as an adapter, since one card cannot hold the optimizer of the whole model."""
        settings = {
            "model.lora_rank": 32,
            "distributed.zero": 0,
            "data.train": self.folder / "batch.jsonl",
            "rollout.prompts": self.prompts,
            "rollout.group_size": self.group_size,
            "algorithm.overlong_penalty": 0,
            # TRL samples one whole batch for each step, and nothing else.
            "rollout.staleness": 0,
            "rollout.probe": 0,
            # Random weights round worse than trained ones. The gap is reported, and stops nothing.
            "sampler.max_gap": 100,
            # As TRL sets it. CUDA graphs for more sequences than there are would only delay the start.
            "sampler.engine_options.max_num_seqs": self.prompts * self.group_size,
        }
        overrides = [*self.offline(), *(f"{key}={value}" for key, value in settings.items()), *self.overrides]
        return load_recipe("qwen3-vl-8b-fast", overrides)

    def lengths(self, warm_up: bool = False) -> list[int]:
        """Of a batch's responses. Random weights never stop, so both samplers are told when to."""
        lengths = response_lengths(self.prompts * self.group_size, self.median, SPREAD, self.longest)
        Random(0).shuffle(lengths)
        return [max(2, length // _WARM_UP) for length in lengths] if warm_up else lengths
