"""An interrupted run ends as an uninterrupted one does."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback

import pytest
import torch
from exports import assert_export_gives_the_policy
from runs import command, read_lines, run_command, tiny_overrides, tiny_recipe, train, write_pool
from safetensors.torch import load_file
from vllm_processes import SUPPORT, running

from data_gen.errors import InputError
from physics_r1.runs import checkpoints as checkpoints_module
from physics_r1.runs.checkpoints import Checkpoints, HashedFile, check_files, read_state
from physics_r1.runtime.errors import EXIT_REQUEUE, RunError
from physics_r1.sampling.transformers.sampler import TransformersSampler
from physics_r1.training.policy.policy import Policy
from physics_r1.training.saving import Saver

INTERRUPTED = SUPPORT / "interrupted_train.py"
MID_STEP = "physics_r1.training.backends.plain:PlainOptimizer.step"
MID_SAVE = "physics_r1.training.backends.plain:PlainOptimizer.save"
MID_WRITE = "physics_r1.runs.checkpoints:HashedFile.write"
COST = re.compile("second|ceiling|memory|engine")
# Six steps go more than once round the pool.
SETTINGS = ["steps=6", "checkpoint.every=2", "optimizer.schedule=cosine", "optimizer.warmup_steps=2"]


def outcome(run):
    """The final weights, and all that was logged but what it cost."""
    checkpoints = Checkpoints(run)
    [weights] = (checkpoints.path(checkpoints.steps()[-1]) / "model").glob("*.safetensors")
    logs = {
        path.name: [{key: value for key, value in line.items() if not COST.search(key)} for line in read_lines(path)]
        for path in run.rglob("*.jsonl")
    }
    return load_file(weights), logs | {"summary": json.loads((run / "summary.json").read_text())}


def assert_same(run, other):
    (weights, logs), (expected_weights, expected_logs) = outcome(run), outcome(other)
    assert logs == expected_logs
    assert [line["step"] for line in logs["metrics.jsonl"]] == list(range(1, logs["summary"]["steps"] + 1))
    assert weights.keys() == expected_weights.keys()
    assert all(torch.equal(weights[name], expected_weights[name]) for name in weights)


def interrupted(name, target, when, overrides):
    arguments = [sys.executable, INTERRUPTED, name, target, str(when), "train", "quickstart", *overrides]
    return subprocess.run(arguments, capture_output=True, text=True, timeout=300)


@pytest.mark.slow
def test_sigkill_mid_step_and_mid_save_and_ctrl_c_lose_nothing(text_model, tmp_path):
    """The interrupted run also parks its trainer at each step, and the one that it is held to does not."""
    overrides = tiny_overrides(text_model, tmp_path, *SETTINGS, "distributed.park_trainer=true")
    checkpoints = Checkpoints(tmp_path / "run")
    assert interrupted("SIGKILL", MID_STEP, 8, overrides).returncode == -signal.SIGKILL
    assert (checkpoints.steps(), len(read_lines(tmp_path / "run" / "metrics.jsonl"))) == ([2], 3)
    assert interrupted("SIGKILL", MID_WRITE, 5, overrides).returncode == -signal.SIGKILL
    assert (checkpoints.steps(), (checkpoints.partial / "model/model.safetensors").exists()) == ([2], True)
    stopped = interrupted("SIGINT", MID_SAVE, 1, overrides)
    assert (stopped.returncode, checkpoints.steps()) == (130, [2, 4])
    assert "Traceback" not in stopped.stderr
    check_files(checkpoints.path(4))
    assert run_command("train", "quickstart", *overrides).returncode == 0
    train(tiny_recipe(text_model, tmp_path, *SETTINGS, f"output_dir={tmp_path / 'whole'}"))
    assert_same(tmp_path / "run", tmp_path / "whole")


@pytest.mark.parametrize("settings", [[], ["model.lora_rank=4", "rollout.staleness=1"], ["algorithm.kl=0.1"]])
def test_a_trainer_that_is_parked_during_rollouts_ends_with_the_same_weights(
    text_model, tmp_path, monkeypatch, settings
):
    held, policies, park, sample = [], [], Policy.park, TransformersSampler.advance

    def sample_and_look(sampler, *arguments):
        tensors = [*policies[-1].model.parameters(), *policies[-1].optimizer.tensors()]
        held.append(sum(len(tensor.untyped_storage()) for tensor in tensors))
        return sample(sampler, *arguments)

    settings = [*settings, "steps=3", "validation.every=2"]
    train(tiny_recipe(text_model, tmp_path, *settings, f"output_dir={tmp_path / 'whole'}"))
    monkeypatch.setattr(Policy, "park", lambda policy: policies.append(policy) or park(policy))
    monkeypatch.setattr(TransformersSampler, "advance", sample_and_look)
    train(tiny_recipe(text_model, tmp_path, *settings, "distributed.park_trainer=true"))
    assert set(held) == {0}
    assert_same(tmp_path / "run", tmp_path / "whole")


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [["distributed.zero=2"], ["distributed.zero=3", "model.lora_rank=4", "algorithm.kl=0.1"]]
)
def test_two_zero_ranks_stop_on_a_signal_resume_and_export(vision_model, tmp_path, settings):
    pytest.importorskip("deepspeed", reason="needs the deepspeed extra")

    write_pool(tmp_path, figures=(1, 0, 0))
    settings = [*SETTINGS, *settings, "distributed.processes=2", "rollout.group_size=16", "steps=4"]
    settings += ["checkpoint.every=1", "distributed.park_trainer=true"]  # As above, only in the interrupted run.
    overrides = tiny_overrides(vision_model, tmp_path, *settings)
    with subprocess.Popen(command("train", "quickstart", *overrides)) as process:
        while not Checkpoints(tmp_path / "run").steps() and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGUSR1)
        assert process.wait(120) == EXIT_REQUEUE
    for folder in ("run", "whole"):
        own = f"output_dir={tmp_path / folder}", f"distributed.park_trainer={folder == 'run'}"
        result = run_command("train", "quickstart", *overrides, *own)
        assert result.returncode == 0, result.stderr
        assert result.stdout.count("Finished 4 steps") == 1
        assert ("Resuming from" in result.stdout) == (folder == "run")
    assert_same(tmp_path / "run", tmp_path / "whole")
    assert max(line["logprob_gap"] for line in read_lines(tmp_path / "run" / "metrics.jsonl")) < 1e-5
    assert_export_gives_the_policy(tmp_path / "run", tmp_path / "exported")


@pytest.mark.slow
def test_a_kill_or_a_full_disk_on_one_rank_loses_no_partial_rollout(text_model, tmp_path):
    """The fault meets rank 1 in the middle of its shard, while rank 0 writes all its own files and samples on."""
    pytest.importorskip("deepspeed", reason="needs the deepspeed extra")
    stream = ["steps=3", "rollout.staleness=2", "rollout.max_tokens=40", "rollout.prompts=2", "rollout.group_size=4"]
    stream += ["sampler.batch_size=4", "algorithm=grpo", "data.validation_size=0", "checkpoint.keep=3"]
    stream += ["fresh.families=circuits", "fresh.form=choice", "distributed.zero=2"]

    def job(fault, folder="run"):
        settings = *stream, f"distributed.park_trainer={folder == 'run'}", f"output_dir={tmp_path / folder}"
        return {"fault": fault, "overrides": tiny_overrides(text_model, tmp_path, *settings)}

    jobs = {"whole": job(None, "whole"), "killed": job("kill"), "full": job("full disk"), "resumed": job(None)}
    (tmp_path / "jobs.json").write_text(json.dumps(jobs))
    launch = [sys.executable, SUPPORT / "faulty_ranks.py", tmp_path / "jobs.json"]
    with running(launch, os.environ | {"CUDA_VISIBLE_DEVICES": ""}, tmp_path / "log") as launcher:
        assert launcher.wait(timeout=900) == 0, (tmp_path / "log").read_text()
    for name, statuses, steps, said in [
        ("whole", [0, 0], [1, 2, 3], "Finished 3 steps"),
        ("killed", [1, -signal.SIGKILL], [1], "Error: Rank 1 on .* has ended"),
        ("full", [1, 1], [1], "Error: Cannot write .*step-000002/.*rank_1.*: No space left"),
        ("resumed", [0, 0], [1, 2, 3], "Resuming from .*step-000001"),
    ]:
        log, ended = (tmp_path / f"{name}-0.log").read_text(), json.loads((tmp_path / f"{name}.json").read_text())
        assert re.search(said, log) and "Traceback" not in log, log
        assert ended == {"statuses": statuses, "checkpoints": steps}, log
    assert_same(tmp_path / "run", tmp_path / "whole")
    begun = read_state(Checkpoints(tmp_path / "run").path(1))["stream"]["begun"]
    assert any(len(group["completions"]) > len(group["ended"]) for group in begun)
    assert any(group["draw"] for group in begun)


@pytest.mark.parametrize("settings", [[], ["model.lora_rank=4", "rollout.staleness=1"]])
def test_after_a_damaged_checkpoint_the_previous_one_resumes_with_cursor_and_carried_groups(
    text_model, tmp_path, capsys, settings
):
    settings = [*settings, "steps=4", "checkpoint.keep=4", "optimizer.schedule=linear"]
    train(tiny_recipe(text_model, tmp_path, *settings, f"output_dir={tmp_path / 'whole'}"))
    shutil.copytree(tmp_path / "whole", tmp_path / "run")
    checkpoints = Checkpoints(tmp_path / "run")
    (tmp_path / "run" / "summary.json").unlink()
    with (tmp_path / "run" / "metrics.jsonl").open("a") as file:
        file.write('{"step": 5, "accu')
    (checkpoints.path(4) / "state.json").write_text("{")
    flipped = bytearray((checkpoints.path(3) / "optimizer.pt").read_bytes())
    flipped[len(flipped) // 2] ^= 1
    (checkpoints.path(3) / "optimizer.pt").write_bytes(flipped)
    next((checkpoints.path(2) / "model").glob("*.safetensors")).write_bytes(b"")
    carried = read_lines(tmp_path / "whole" / "metrics.jsonl")[0]["carried_tokens"]
    assert bool(carried) == ("rollout.staleness=1" in settings)

    train(tiny_recipe(text_model, tmp_path, *settings))
    output = capsys.readouterr().out
    assert all(cause in output for cause in ("state.json cannot be read", "optimizer.pt has changed", "has 0 bytes"))
    assert len(list(checkpoints.folder.glob("damaged-*"))) == 3
    assert_same(tmp_path / "run", tmp_path / "whole")


def test_a_run_is_never_silently_restarted_or_read_by_an_older_release(text_model, tmp_path):
    train(tiny_recipe(text_model, tmp_path, "steps=1"))
    checkpoint = Checkpoints(tmp_path / "run").path(1)
    (checkpoint / "optimizer.pt").unlink()
    with pytest.raises(InputError, match=r"(?s)optimizer.pt is missing.*No whole checkpoint is left"):
        train(tiny_recipe(text_model, tmp_path))
    (checkpoint / "state.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match=r"format 99.*Upgrade"):
        train(tiny_recipe(text_model, tmp_path))


@pytest.mark.parametrize(
    ("limit", "steps", "where"), [(200_000, 2, "model/model.safetensors"), (700_000, 3, "optimizer.pt")]
)
def test_a_failed_write_is_named_and_the_previous_checkpoint_resumes(text_model, tmp_path, limit, steps, where):
    """A limit on file size makes the system refuse writes part of the way through, as a full disk does."""
    train(tiny_recipe(text_model, tmp_path, "steps=1"))
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
    try:
        with pytest.raises(RunError, match=f"Cannot write .*step-000002/{where}: File too large"):
            train(tiny_recipe(text_model, tmp_path, f"steps={steps}", "checkpoint.keep=1"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert [path.name for path in (tmp_path / "run" / "checkpoints").iterdir()] == ["step-000001"]
    assert train(tiny_recipe(text_model, tmp_path))["steps"] == 2
    assert [line["step"] for line in read_lines(tmp_path / "run" / "metrics.jsonl")] == [1, 2]


@pytest.mark.parametrize("settings", [[], ["model.lora_rank=4"], ["distributed.park_trainer=true"]])
def test_a_slow_write_goes_on_beside_sampling_holds_its_own_step_and_is_never_read_back(
    text_model, tmp_path, monkeypatch, settings
):
    settings = [*settings, "checkpoint.keep=2"]
    train(tiny_recipe(text_model, tmp_path, *settings, "steps=1", f"output_dir={tmp_path / 'whole'}"))
    checkpoints, waiting, read, seen = Checkpoints(tmp_path / "run"), threading.Event(), [], []
    write, wait, crc = HashedFile.write, Saver.wait, checkpoints_module._crc

    def wait_and_release(saver):
        if saver.begun_step == 1 and not waiting.is_set():
            seen.append((checkpoints.steps(), [frame.name for frame in traceback.extract_stack()]))
            waiting.set()
        wait(saver)

    # Not a byte is written until the loop, which has sampled the next batch by then, waits for the write.
    monkeypatch.setattr(HashedFile, "write", lambda file, content: waiting.wait(300) and write(file, content))
    monkeypatch.setattr(Saver, "wait", wait_and_release)
    monkeypatch.setattr(checkpoints_module, "_crc", lambda path: read.append(path.suffix) or crc(path))
    train(tiny_recipe(text_model, tmp_path, *settings))
    [(whole, callers)] = seen
    assert whole == [] and "learn" in callers
    assert read and not {".safetensors", ".pt"} & set(read)
    check_files(checkpoints.path(1))
    expected = Checkpoints(tmp_path / "whole").path(1)
    [weights] = (expected / "model").glob("*.safetensors")
    assert weights.read_bytes() == (checkpoints.path(1) / "model" / weights.name).read_bytes()
    moments = (torch.load(folder / "optimizer.pt")["state"] for folder in (checkpoints.path(1), expected))
    torch.testing.assert_close(*moments, rtol=0, atol=0)


def test_the_last_few_checkpoints_and_the_best_are_kept(text_model, tmp_path):
    settings = "steps=5", "validation.every=1", "validation.temperature=1", "validation.samples=8", "checkpoint.every=0"
    summary = train(tiny_recipe(text_model, tmp_path, *settings, "checkpoint.keep=1", "optimizer.learning_rate=0"))
    # Weights that never move score alike, and the earliest of equals is the best.
    assert summary["best_step"] == 1
    assert Checkpoints(tmp_path / "run").steps() == [1, 5]


@pytest.mark.slow
def test_one_zero_rank_saves_before_its_first_update_and_logs_to_wandb_offline(text_model, tmp_path):
    pytest.importorskip("deepspeed", reason="needs the deepspeed extra")
    pytest.importorskip("wandb", reason="needs the wandb extra")
    overrides = tiny_overrides(text_model, tmp_path, "distributed.zero=2", "model.dtype=bfloat16", "trackers=wandb")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        stopped = interrupted("SIGTERM", "physics_r1.training.collecting.collector:Collector.collect", 1, overrides)
        assert (stopped.returncode, Checkpoints(tmp_path / "run").steps()) == (EXIT_REQUEUE, [0]), stopped.stderr
        for folder in ("run", "whole"):
            result = run_command("train", "quickstart", *overrides, f"output_dir={tmp_path / folder}")
            assert result.returncode == 0, result.stderr
    assert_same(tmp_path / "run", tmp_path / "whole")
    logs = sorted((tmp_path / "run").glob("wandb/offline-run-*/*.wandb"))
    assert [log.name for log in logs] == [logs[0].name] * 2, "both starts log under one id"
    assert b"grad_norm" in logs[1].read_bytes()
