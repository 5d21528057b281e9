"""Grading in worker processes, with a user's function that misbehaves on request."""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from rewards import GradingPool, RewardConfigError, RewardFunctionError, Status

RECORD = {"answer": "2 m"}
RIGHT = (r"\boxed{200 cm}", RECORD, False)
FUNCTION = """
import asyncio, os, pathlib, time

def pid(response, record):
    if response == "hang":
        print(flush=True)
        9 ** 9 ** 9 ** 9
    if response == "crash":
        os._exit(1)
    if "crash once" in response and not pathlib.Path("crashed").exists():
        pathlib.Path("crashed").touch()
        os._exit(1)
    if response == "raise":
        raise KeyError("no such column")
    return os.getpid()

def meet(response, record, tokens, group):
    pathlib.Path(response).touch()
    while not pathlib.Path(record["other"]).exists():
        time.sleep(0.01)
    return tokens / sum(each.tokens for each in group)

arrived = []

async def gather(response, record):
    if response == "raise":
        raise KeyError("no such column")
    arrived.append(response)
    while response == "hang" or (response == "wait" and len(arrived) < 8):
        await asyncio.sleep(0.01)
    return os.getpid()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The working folder holds a rewards.py, which must not shadow the package."""
    folder = tmp_path_factory.mktemp("work")
    (folder / "rewards.py").write_text(FUNCTION)
    return folder


@pytest.fixture(scope="module")
def pool(folder: Path) -> Iterator[GradingPool]:
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        pool = GradingPool("rewards.py:pid", workers=1, timeout=1.5)
    with pool:
        yield pool


def test_scores_come_back_in_order_to_each_thread() -> None:
    def accepted(gold: int) -> list[int]:
        scores = pool.score([(rf"\boxed{{{n}}}", {"answer": gold}, False) for n in range(20)])
        return [n for n, score in enumerate(scores) if score.reward]

    with GradingPool("binary") as pool, ThreadPoolExecutor(3) as threads:
        assert list(threads.map(accepted, range(6))) == [[n] for n in range(6)]
        assert pool.check_golds([RECORD, {}]) == [None, "there is no gold"]


@pytest.mark.parametrize(("response", "reason"), [("hang", "more than 1.5 s"), ("crash", "crashed")])
def test_a_lost_response_is_not_wrong_and_costs_no_other(pool: GradingPool, response: str, reason: str) -> None:
    lost, after = pool.score([(response, RECORD, False), RIGHT])
    assert lost.verdict.status is Status.TIMEOUT and reason in lost.verdict.reason
    assert after.verdict.correct


def test_a_response_outlives_a_worker_that_dies_once(pool: GradingPool) -> None:
    assert pool.score([(r"crash once \boxed{2}", RECORD, False)])[0].verdict.correct


def test_the_jobs_signals_are_left_to_the_parent(pool: GradingPool) -> None:
    pid = int(pool.score([RIGHT])[0].reward)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1):
        os.kill(pid, number)
    assert pool.score([RIGHT])[0].reward == pid
    os.kill(pid, signal.SIGKILL)
    assert pool.score([RIGHT])[0].verdict.correct


def test_an_error_in_the_function_reaches_the_caller(pool: GradingPool) -> None:
    with pytest.raises(RewardFunctionError, match=r"(?s)Traceback.*no such column.*was:\nraise"):
        pool.score([("raise", RECORD, False), RIGHT])
    assert pool.score([RIGHT])[0].verdict.correct


def test_an_error_arrives_through_its_own_future_alone(pool: GradingPool) -> None:
    failing, sound = pool.submit([("raise", RECORD, False)] * 3), pool.submit([RIGHT])
    assert isinstance(failing.exception(), RewardFunctionError) and sound.result()[0].verdict.correct
    assert not pool.needs_groups


def test_submissions_run_at_once_and_closing_cancels_the_rest(folder: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    def group(name: str, other: str) -> list[tuple]:
        return [(name, RECORD | {"other": other}, False, False, ids) for ids in ([7], [7, 8, 9])]

    monkeypatch.chdir(folder)
    with GradingPool("rewards.py:meet", workers=2, timeout=60) as pool:
        assert pool.needs_groups
        # Each waits for the other, so they end only if both are under way.
        for future in [pool.submit(group("one", "two")), pool.submit(group("two", "one"))]:
            assert [score.reward for score in future.result()] == [0.25, 0.75]
        stuck = [pool.submit(group("three", "never")) for _ in range(4)]
    assert not wait(stuck, timeout=60).not_done and all(future.cancelled() for future in stuck)
    assert "closed" in str(pool.submit([RIGHT]).exception())


def test_one_worker_awaits_many_responses_and_loses_only_the_late_one(folder: Path) -> None:
    with GradingPool(f"{folder}/rewards.py:gather", workers=1, timeout=2) as pool:
        # None of these ends before all eight have begun.
        scores = pool.score([(text, RECORD, False) for text in ["wait"] * 7 + ["hang"]])
        assert [score.verdict.graded for score in scores] == [True] * 7 + [False]
        failing, sound = pool.submit([("raise", RECORD, False)]), pool.submit([RIGHT])
        assert isinstance(failing.exception(), RewardFunctionError)
        assert sound.result()[0].reward == scores[0].reward


def test_an_unknown_reward_is_refused() -> None:
    with pytest.raises(RewardConfigError, match="no reward 'sparse'"), GradingPool("sparse", workers=1) as pool:
        pool.score([RIGHT])


def test_a_hung_worker_dies_with_its_parent(folder: Path) -> None:
    code = "import rewards; rewards.GradingPool('rewards.py:pid', 1, 600).score([('hang', {'answer': '1'}, False)])"
    with subprocess.Popen([sys.executable, "-P", "-c", code], cwd=folder, stderr=subprocess.PIPE) as parent:
        assert parent.stderr and parent.stderr.readline() == b"\n"
        parent.kill()
        # The worker holds the other end of the pipe for as long as it lives.
        assert select.select([parent.stderr], [], [], 30)[0] and parent.stderr.read() == b""
