import shlex
import subprocess
import sys

import pytest

from data_gen.errors import InputError
from physics_r1.config import load_recipe
from physics_r1.sampling.vllm.engine_options import server_command


def command(*overrides, port=8000):
    return server_command(load_recipe("qwen3-vl-8b", overrides), "127.0.0.1", port)


def test_the_server_has_room_for_the_longest_prompt_and_response():
    arguments, _ = command("prompt.max_tokens=1000", "rollout.max_tokens=234")
    assert "--max-model-len=1234" in arguments


def test_an_adapter_gets_the_next_size_that_vllm_has():
    arguments, _ = command("model.lora_rank=24")
    assert {"--enable-lora", "--max-lora-rank=32"} <= set(arguments)


def test_engine_options_become_flags_and_win():
    options = ["enforce_eager=true", "enable_prefix_caching=false", "max-model-len=99999"]
    arguments, _ = command(*(f"sampler.engine_options.{option}" for option in options))
    assert {"--enforce-eager", "--no-enable-prefix-caching"} <= set(arguments)
    assert [flag for flag in arguments if "max-model-len" in flag] == ["--max-model-len=99999"]


def test_servers_do_not_share_a_seed():
    seeds = {flag for port in (8000, 8001) for flag in command(port=port)[0] if flag.startswith("--seed=")}
    assert len(seeds) == 2


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("sampler.engine_options.logprobs_mode=raw_logprobs", "logprobs_mode cannot be set"),
        ("sampler.engine_options.tensor_parallel_size=2", r"Set sampler\.tensor_parallel"),
        ("sampler.engine_options.middleware=mine.Logger", "middleware cannot be set"),
        ("sampler.engine_options.grpc=true", "grpc cannot be set"),
        ("sampler.engine_options.worker_extension_cls=mine.Extension", "checks the weights"),
        ("model.lora_rank=1024", "up to rank 512"),
    ],
)
def test_settings_that_would_break_training_are_refused(override, message):
    with pytest.raises(InputError, match=message):
        command(override)


def test_a_dry_run_prints_a_shell_command_without_importing_torch():
    call = [sys.executable, "-X", "importtime", "-m", "physics_r1", "serve", "qwen3-vl-8b", "model.name=my $model"]
    shown = subprocess.run([*call, "--port", "8123", "--dry-run"], capture_output=True, text=True, check=True)
    assert {"VLLM_SERVER_DEV_MODE=1", "my $model", "--host=127.0.0.1", "--port=8123"} <= set(shlex.split(shown.stdout))
    assert "torch" not in shown.stderr
