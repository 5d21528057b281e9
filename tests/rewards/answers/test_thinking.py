"""Each model's own tags for its thinking, as the grader and a thinking budget read them."""

import pytest

from rewards import Status, grade
from rewards.answers.extracting.thinking import closing_tag


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("<think>", "</think>"),
        ("<seed:think>", "</seed:think>"),
        ("[THINK]", "[/THINK]"),
        ("◁think▷", "◁/think▷"),
        ("<|begin_of_thought|>", "<|end_of_thought|>"),
        ("<|channel>thought\n", "<channel|>"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_thinking_gives_no_answer_until_its_own_tag_closes_it(opening: str, closing: str) -> None:
    thinking = opening + r"Perhaps \boxed{7}, but"
    assert grade(thinking, "7").status is Status.NO_ANSWER
    assert closing_tag(thinking) == closing
    assert closing_tag(thinking + closing) is None
    assert grade(thinking + closing + r"\boxed{12}", "12").correct


def test_a_response_without_a_tag_is_thinking_only_if_its_prompt_opened_that() -> None:
    assert closing_tag("Perhaps") is None
    assert closing_tag("Perhaps", thinking_open=True) == "</think>"
