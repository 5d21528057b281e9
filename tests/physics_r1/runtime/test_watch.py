"""A lost rank among real ones, with no launcher to end the others."""

import os
import socket
import sys

import pytest
from vllm_processes import SUPPORT, running


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fate", "ranks_on_a_node", "said"),
    [("SIGSTOP", "3", "has not answered"), ("SIGKILL", "2", "has ended"), ("bug", "3", "has ended")],
)
def test_a_frozen_killed_or_failed_rank_is_named_and_a_slow_one_is_waited_for(tmp_path, fate, ranks_on_a_node, said):
    command = [sys.executable, SUPPORT / "watched_ranks.py", fate, tmp_path, ranks_on_a_node]
    with running(command, os.environ | {"PYTHONPATH": str(SUPPORT.parents[1])}, tmp_path / "log") as launcher:
        launcher.wait(timeout=600)
    assert (tmp_path / "log").read_text().splitlines()[-1] == "[1, 1]"
    assert (tmp_path / "waited for").exists()
    assert ("ZeroDivisionError" in (tmp_path / "1").read_text()) == (fate == "bug")
    for survivor in "02":
        errors = (tmp_path / survivor).read_text()
        assert f"Error: Rank 1 on {socket.gethostname()} {said}" in errors
        assert "Traceback" not in errors
