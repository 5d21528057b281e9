"""Grades physics answers, and turns the grades into rewards. Imports no ML library.

Start with `grading.py` for a verdict, or `reward.py` for a reward.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rewards.errors import RewardConfigError, RewardFunctionError
from rewards.verdict import GRADER_VERSION, Response, Score, Status, Verdict

if TYPE_CHECKING:
    from rewards.grading import check_gold, grade
    from rewards.pool import GradingPool
    from rewards.reward import Reward, load_reward

__all__ = [
    "GRADER_VERSION",
    "GradingPool",
    "Response",
    "Reward",
    "RewardConfigError",
    "RewardFunctionError",
    "Score",
    "Status",
    "Verdict",
    "check_gold",
    "grade",
    "load_reward",
]

_HOMES = {
    "check_gold": "grading",
    "grade": "grading",
    "GradingPool": "pool",
    "Reward": "reward",
    "load_reward": "reward",
}


def __getattr__(name: str) -> Any:
    """The grader is loaded when it is first named, so that a command which only reads YAML starts quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'rewards' has no attribute '{name}'")
    return getattr(import_module(f"rewards.{_HOMES[name]}"), name)
