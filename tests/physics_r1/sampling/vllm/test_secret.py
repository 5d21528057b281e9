"""The guard in front of a server. `test_real_server.py` tries it on every route of the real one."""

import asyncio
import sys

import pytest
from generated import run_program

from data_gen.errors import InputError
from physics_r1.sampling.vllm.secret import VARIABLE, RequireSecret

SECRET = "0123456789abcdef"


def through_guard(kind, *headers):
    seen = []

    async def app(scope, receive, send):
        seen.append("passed")

    async def send(message):
        seen.append(message.get("status", message["type"]))

    asyncio.run(
        RequireSecret(app)({"type": kind, "headers": [(b"authorization", each) for each in headers]}, None, send)
    )
    return seen[0]


@pytest.mark.parametrize(("kind", "refusal"), [("http", 401), ("websocket", "websocket.close")])
def test_only_the_whole_secret_passes(monkeypatch, kind, refusal):
    monkeypatch.setenv(VARIABLE, f"{SECRET}\n")
    right = f"Bearer {SECRET}".encode()
    assert through_guard(kind, right) == through_guard("lifespan") == "passed"
    for headers in ([], [b""], [b"Bearer "], [right[:-1]], [right + b"0"], ["Bearer ü".encode()]):
        assert through_guard(kind, *headers) == refusal


def test_a_guard_without_a_secret_does_not_start(monkeypatch):
    monkeypatch.setenv(VARIABLE, "")
    with pytest.raises(InputError, match="needs a secret"):
        through_guard("http", b"Bearer ")


@pytest.mark.parametrize("secret", ["", "hunter2", "sixteen-and-more\nletters", "sixteen-and-more-ü"])
def test_serve_refuses_to_start_without_a_usable_secret(monkeypatch, capsys, secret):
    monkeypatch.setenv(VARIABLE, secret)
    monkeypatch.setattr("os.execve", lambda *call: pytest.fail("it started"))
    assert run_program("serve", "qwen3-vl-8b") == 2
    said = capsys.readouterr().err
    assert f"export {VARIABLE}=" in said
    assert "hunter2" not in said and "sixteen" not in said


def test_serve_hands_the_secret_on_in_the_environment_alone(monkeypatch, capsys):
    calls = []
    monkeypatch.setenv(VARIABLE, SECRET)
    monkeypatch.setenv("VLLM_USE_RUST_FRONTEND", "1")
    monkeypatch.setattr(sys.modules["physics_r1.cli.serve"], "find_spec", lambda name: True)
    monkeypatch.setattr("os.execve", lambda *call: calls.append(call))
    assert run_program("serve", "qwen3-vl-8b") == run_program("serve", "qwen3-vl-8b", "--dry-run") == 0
    [(_, arguments, environment)] = calls
    assert "--middleware=physics_r1.sampling.vllm.routes.GuardedRoutes" in arguments
    assert (environment[VARIABLE], environment["VLLM_USE_RUST_FRONTEND"]) == (SECRET, "0")
    assert SECRET not in "".join([*arguments, *capsys.readouterr()])
