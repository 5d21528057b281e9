"""Runs `import`, `curriculum` and `pool` in this process."""

from contextlib import nullcontext

import pytest


@pytest.fixture
def one_grader(monkeypatch, checker):
    """Starting a grading process takes longer than most of these tests."""
    for opener in ("gradable.GradingPool", "importing.GradingPool", "curriculum.counts.open_grader"):
        monkeypatch.setattr(f"physics_r1.pool.{opener}", lambda *settings: nullcontext(checker))
