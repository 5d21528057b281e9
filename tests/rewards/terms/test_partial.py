"""Credit for parts. Each share is worked out by hand."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

from rewards import RewardConfigError, load_reward

GOLD = "v = 2 m/s; a = 3 m/s^2; F = 5 N"
PARTIAL = load_reward("partial")


@pytest.mark.parametrize(
    ("response", "share", "weighted"),
    [
        (r"\boxed{2; 3; 5}", 1, 1),
        (r"\boxed{2; 3; 7}", 2 / 3, 0.5),
        (r"\boxed{9; 9; 5}", 1 / 3, 0.5),
        (r"\boxed{9; 9; 9}", 0, 0),
        (r"\boxed{F = 5 N, v = 4 m/s, a = 3 m/s^2}", 2 / 3, 0.875),
        (r"\boxed{F = 5 N}", 1 / 3, 0.5),
        (r"\boxed{2}", 1 / 3, 0.125),
        (r"\boxed{5}", 0, 0),
        ("(a) I cannot tell.\n(b) \\boxed{3}\n(c) \\boxed{5}", 2 / 3, 0.875),
        (r"\boxed{2} km/s, then \boxed{3} and at last \boxed{5} N", 2 / 3, 0.875),
        (r"\boxed{5; 5; 5; 5}", 0, 0),
        (r"\boxed{F = 4 N, F = 6 N, F = 5 N, F = 7 N}", 0, 0),
        (r"\boxed{v = 2 \text{ or } 3}", 0, 0),
        (r"\boxed{2; 9; 5} or maybe 6", 0, 0),
        (r"<think>\boxed{2; 3; 7}", 0, 0),
    ],
)
def test_the_share_of_right_parts(response: str, share: float, weighted: float) -> None:
    assert PARTIAL.score(response, {"answer": GOLD}).reward == pytest.approx(share)
    score = PARTIAL.score(response, {"answer": GOLD, "metadata": {"marks": [0.5, 1.5, 2]}})
    assert (score.reward, score.verdict.correct) == (pytest.approx(weighted), share == 1)


@pytest.mark.parametrize(
    "fields", [{"marks": [1, 3]}, {"metadata": {"marks": "1; 3"}}, {"metadata": {"points": [0.5, 1.5]}}]
)
def test_where_marks_may_stand(fields: dict[str, Any]) -> None:
    assert PARTIAL.score(r"\boxed{7; 3}", {"answer": "2; 3", **fields}).reward == 0.75


def test_the_values_of_one_answer_share_its_mark() -> None:
    record = {"answer": "x = 1, y = 2; t = 3", "marks": [1, 3]}
    assert PARTIAL.score(r"\boxed{x = 1, y = 9, t = 3}", record).reward == 3.5 / 4


@pytest.mark.parametrize(("gold", "right", "wrong"), [("2 m", "200 cm", "2 km"), ("AC", "A, C", "A")])
def test_one_part_earns_all_or_nothing(gold: str, right: str, wrong: str) -> None:
    record = {"answer": gold, "metadata": {"points": [2.0]}}
    assert [PARTIAL.score(rf"\boxed{{{answer}}}", record).reward for answer in (right, wrong)] == [1, 0]


@pytest.mark.parametrize("marks", [[1, 2, 3], [1, -1], [0, 0], ["a", "b"]])
def test_marks_that_do_not_fit_are_refused_before_a_run(marks: list[Any]) -> None:
    with pytest.raises(RewardConfigError, match=r"Problem p1.* marks"):
        PARTIAL.coverage([{"id": "p1", "answer": "2; 3", "metadata": {"marks": marks}}])


def test_dynamic_sampling_keeps_a_group_whose_shares_differ() -> None:
    from physics_r1.training.groups import Group, Rollout
    from physics_r1.training.objective.advantages import is_informative

    def kept(reward: str, *answers: str) -> bool:
        scores = [load_reward(reward).score(rf"\boxed{{{answer}}}", {"answer": GOLD}) for answer in answers]
        one = np.ones(1, np.int32)
        rollouts = [Rollout(one, np.zeros(1, np.float32), False, score, one) for score in scores]
        return is_informative(Group("p", 1, 0, rollouts), "correctness")

    assert kept("partial", "2; 3; 9", "2; 9; 9")
    assert not kept("partial", "2; 3; 9", "9; 3; 5")
    assert not kept("binary", "2; 3; 9", "2; 9; 9")


def test_hiphos_marks_weigh_its_parts(tmp_path: Path) -> None:
    from data_gen.sources.formats.hipho import SOURCE

    row = {"id": "q", "question": "Find both.", "information": "", "answer": ["2", "3"], "points": [0.2, 0.6]}
    record = SOURCE.convert(row | {"answer_type": ["Numerical Value"] * 2}, tmp_path)
    assert record["metadata"]["marks"] == [0.2, 0.6]
    assert PARTIAL.score(r"\boxed{7; 3}", record).reward == pytest.approx(0.75)
