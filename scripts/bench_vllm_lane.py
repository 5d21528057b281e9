"""Times the sampling of training batches with a real vLLM engine: the working tree against a commit.

.venv-vllm/bin/python scripts/bench_vllm_lane.py [COMMIT]

It needs the environment of scripts/vllm_cpu_lane.sh. Each side trains through its command line, with the same model,
problems and engine. A batch's time is its step less the update, so it includes grading and sending weights.
"""

import argparse
import json
import math
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))

import torch
import transformers
import yaml
from compare_commits import ROOT, unpack
from probe_runs import metrics
from tiny_models import save_text_model
from vllm_processes import environment, run_ranks, small_engine

MEAN_LENGTH, LONGEST = 64, 512
PROMPTS = GROUP_SIZE = 8
REWARD = '''\
import zlib


def reward(response, record):
    """Half of the problems are never solved. The others are solved by every other response."""
    return float(zlib.crc32(record["problem"].encode()) % 2 and zlib.crc32(response.encode()) % 2)
'''
PROGRAM = """\
import functools, os, runpy, sys, time
import physics_r1
assert physics_r1.__file__.startswith(sys.argv.pop(1)), "another copy of the code is imported"
time.perf_counter = getattr(time, sys.argv.pop(1))
if os.path.exists(os.path.join(physics_r1.__path__[0], "rollouts", "driver.py")):
    # It works in ticks. By the wall clock, a busy machine would give it many more for the same work.
    from physics_r1.rollouts.driver import Driver
    Driver.__init__ = functools.partialmethod(Driver.__init__, clock=time.perf_counter)
runpy.run_module("physics_r1", run_name="__main__")
"""


def save_model(folder: Path) -> None:
    """It stops after each token with the same chance, so the longest of a batch is about eight times the median."""
    model = transformers.AutoModelForCausalLM.from_pretrained(save_text_model(folder))
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.fill_(0.0 if "proj" in name or "lm_head" in name else 1.0)
        model.lm_head.weight[model.config.eos_token_id, 0] = math.log(model.config.vocab_size / MEAN_LENGTH)
    model.save_pretrained(folder)


def write_inputs(folder: Path, steps: int) -> None:
    save_model(folder / "model")
    problems = [
        {"problem": f"What is the weight of {mass} kg?", "answer": f"{9.8 * mass:.1f} N"} for mass in range(1, 2000)
    ]
    (folder / "problems.jsonl").write_text("".join(json.dumps(problem) + "\n" for problem in problems[: 80 * steps]))
    (folder / "half.py").write_text(REWARD)
    recipe = {
        "steps": steps,
        "reward": "half.py:reward",
        "model": {"name": str(folder / "model"), "dtype": "float32"},
        "data": {"train": "problems.jsonl", "validation_size": 0},
        "prompt": {"max_tokens": 512},
        "rollout": {"prompts": PROMPTS, "group_size": GROUP_SIZE, "max_tokens": LONGEST},
        "algorithm": {"filter": "reward", "overlong_penalty": 0},
        "optimizer": {"learning_rate": 1e-9, "updates": 1},
        "sampler": {"kind": "vllm", "gpu_memory": 0.2, "engine_options": small_engine()},
        "distributed": {"processes": 1},
        "checkpoint": {"every": 0},
        "grading": {"workers": 1},
    }
    (folder / "recipe.yaml").write_text(yaml.safe_dump(recipe))


def measure(tree: Path, folder: Path, staleness: int, clock: str) -> dict[str, float]:
    """The means of all steps but the first, which warms up."""
    own = Path(tempfile.mkdtemp(dir=folder))
    run = own / "run"
    command = ["train", folder / "recipe.yaml", f"output_dir={run}", f"rollout.staleness={staleness}"]
    paths = f"{tree}:{environment(own)['PYTHONPATH']}"
    run_ranks(["-P", "-c", PROGRAM, tree, clock, *command], own, timeout=3600, PYTHONPATH=paths)
    steps = metrics(run)[1:]
    assert all(step["groups"] == PROMPTS for step in steps), "a batch was not full"
    return {
        "seconds": sum(step["seconds"] - step["seconds_update"] for step in steps) / len(steps),
        "tokens": sum(step["sampled_tokens"] for step in steps) / len(steps),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commit", nargs="?", default="5a643be")
    parser.add_argument("--steps", type=int, default=13)
    parser.add_argument("--cpu-time", action="store_true", help="count the main thread's CPU time, for a busy machine")
    arguments = parser.parse_args()
    clock, ratios = "thread_time" if arguments.cpu_time else "perf_counter", {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        old = unpack(arguments.commit, folder)
        write_inputs(folder, arguments.steps)
        # CPU time counts no waiting, so the runs can go side by side, where other load slows them all alike.
        with ThreadPoolExecutor(4 if arguments.cpu_time else 1) as threads:
            runs = [[threads.submit(measure, tree, folder, age, clock) for tree in (old, ROOT)] for age in (0, 1)]
    for staleness, (name, pair) in enumerate(zip(("on_policy", "partial"), runs, strict=True)):
        before, after = (run.result() for run in pair)
        for side, found in ((arguments.commit, before), ("working tree", after)):
            print(f"Staleness {staleness}, {side}: {found['seconds']:.2f} s, {found['tokens']:,.0f} tokens a batch")
        ratios[name] = round(before["seconds"] / after["seconds"], 2)
    print(json.dumps(ratios))


if __name__ == "__main__":
    main()
