"""Runs `import`, `curriculum` and `pool` in this process."""

from contextlib import nullcontext

import pytest

_CURRICULUM = ("curriculum.counts.open_grader", "curriculum.counts.GradingPool")


@pytest.fixture
def one_grader(monkeypatch, checker):
    """Starting a grading process takes longer than most of these tests."""
    for opener in ("gradable.GradingPool", "importing.GradingPool", *_CURRICULUM):
        monkeypatch.setattr(f"physics_r1.pool.{opener}", lambda *settings: nullcontext(checker))
