"""What a user's function may take and return, and functions that were written for TRL and verl."""

import asyncio
from pathlib import Path

import pytest

from rewards import Response, RewardConfigError, RewardFunctionError, Status, load_reward
from rewards.trl import PhysicsReward

RECORD = {"id": "p7", "problem": "How far?", "answer": "2 m", "source": "book", "metadata": {"level": 3}}
SENTENCE = {"problem": "Why?", "answer": "Friction does negative work on the ball and turns its motion into heat"}
RIGHT, WRONG = r"\boxed{2 m}", r"It is \boxed{3 m}"
FUNCTIONS = """
import asyncio, functools, re
from rewards import grade

def sized(response, record, tokens, cut_off, limit=10, scale: float = 1):
    return scale * (tokens < limit and not cut_off)

def shortest(response, record, group, index):
    assert group[index].response == response
    return group[index].tokens == min(each.tokens for each in group if each.verdict.correct)

def named(response, record):
    return {"boxed": "boxed" in response, "words": 0.25 * len(response.split()), "absent": None}

async def slow(response, record, verdict):
    await asyncio.sleep(0)
    return 2 * verdict.correct

def meaning(response, record):
    return None if "pass" in response else "friction" in response

def exact(response, record):
    return grade(response, record["answer"], tolerance=0)

def swapped(response, verdict): return 1

def text_of(completion):
    return completion[0]["content"]

def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments, **named):
        return function(*arguments, **named)
    return wrapper

@logged
def trl_messages(completions, **kwargs):
    return [len(text_of(each)) for each in completions]

def trl_text(prompts, completions, **kwargs):
    return [len(prompt) + len(content) for prompt, content in zip(prompts, completions)]

def trl_columns(completions, solution, level, topic, completion_ids, log_metric, **kwargs):
    log_metric("seen", 1)
    assert topic == [None, None] and kwargs["ground_truth"] == kwargs["answer"] == solution == ["2 m"] * 2
    return [kwargs.get("bonus", 0) + each + sum(ids) for each, ids in zip(level, completion_ids)]

class Right:
    async def __call__(self, completions, **kwargs):
        return [1.0 if "2" in each[-1]["content"] else None for each in completions]

trl_async = Right()

def trl_short(completions, **kwargs): return [1.0]

def trl_misspelt(completions, levle, **kwargs): return levle

def compute_score(data_source, solution_str, ground_truth, extra_info=None, partial=0.1):
    assert (data_source, extra_info["level"]) == ("book", 3)
    right = ground_truth in solution_str
    return {"score": 0.9 if right else partial, "acc": right, "pred": solution_str}

def gsm8k(solution_str, ground_truth, method="strict"):
    return float(ground_truth in solution_str)

def batch(data_sources, solution_strs, ground_truths, extra_infos):
    return [float(gold in text) for text, gold in zip(solution_strs, ground_truths)]
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(FUNCTIONS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "unused")  # so that sys.path is put back


def scores(reward):
    group = [Response(RIGHT, RECORD, tokens=[5, 6]), Response(WRONG, RECORD, tokens=[1])]
    return load_reward(reward).score_group(group)


@pytest.mark.parametrize(
    ("reward", "rewards"),
    [
        ("sized", [1, 1]),
        ("sized terms.sized.limit=2 terms.sized.scale=5e-1", [0, 0.5]),
        ("shortest", [1, 0]),
        ("named", [1.5, 2]),
        ("named terms.named.weights.words=2 terms.named=0.5", [1, 1.5]),
        ("slow", [2, 0]),
        ("trl_messages", [11, 17]),
        ("trl_text", [19, 25]),
        ("trl_text terms.trl_text.conversational=true", [2, 2]),
        ("trl_columns terms.trl_columns.bonus=100", [114, 104]),
        ("compute_score terms.compute_score.partial=0.2", [0.9, 0.2]),
        ("gsm8k", [1, 0]),
        ("batch", [1, 0]),
    ],
)
def test_a_function_gets_what_it_asks_for(reward, rewards):
    assert [score.reward for score in scores(f"mine.py:{reward}")] == rewards


def test_named_terms_are_reported_under_the_functions_name():
    assert scores("mine.py:named")[0].terms == {"named": 1.5, "named/boxed": 1, "named/words": 0.5}
    assert scores("mine.py:compute_score")[0].terms == {"compute_score": 0.9, "compute_score/acc": 1}


def test_a_cut_off_response_is_known_to_the_function():
    assert load_reward("mine.py:sized").score(RIGHT, RECORD, cut_off=True, tokens=3).reward == 0
    with pytest.raises(RewardConfigError, match="no count of tokens"):
        load_reward("mine.py:sized").score(RIGHT, RECORD)


def test_an_async_function_can_be_scored_inside_another_event_loop():
    async def trainer():
        return scores("mine.py:slow")[0].reward

    assert asyncio.run(trainer()) == 2


def test_none_counts_as_in_trl():
    assert [score.verdict.status for score in scores("mine.py:trl_async")] == [Status.CORRECT, Status.UNGRADABLE]
    beside = scores("binary terms.own.function=mine.py:trl_async")
    assert [(score.reward, score.verdict.status) for score in beside] == [(2, Status.CORRECT), (0, Status.WRONG)]


def test_trls_own_functions_give_what_they_give_when_called_directly():
    from trl.rewards import get_repetition_penalty_reward, think_format_reward

    Path("theirs.py").write_text("import trl.rewards\nrepeats = trl.rewards.get_repetition_penalty_reward(2)")
    texts, ids = ["<think>So.</think>2", "2"], [[1, 2, 1, 2, 1], [3, 4]]
    reward = load_reward("trl.rewards:think_format_reward terms.repeats.function=theirs.py:repeats")
    found = reward.score_group([Response(text, RECORD, tokens=each) for text, each in zip(texts, ids, strict=True)])
    formats = think_format_reward([[{"content": text}] for text in texts])
    assert [score.terms["think_format_reward"] for score in found] == formats == [1, 0]
    assert [score.terms["repeats"] for score in found] == get_repetition_penalty_reward(2)(ids) == [-0.5, 0]


def test_trl_hands_a_function_its_group_and_tokens():
    columns = {"prompts": ["a", "a", "b"], "answer": ["2 m"] * 3, "completion_ids": [[1, 1, 0], [1, 0], [1, 1, 1, 0]]}
    assert PhysicsReward("mine.py:shortest")([RIGHT] * 3, **columns) == [0, 1, 1]


def test_a_function_that_decides_makes_a_sentence_a_usable_gold_and_the_other_terms_see_its_verdict():
    name = "dense terms.own.function=mine.py:meaning terms.own=0"
    assert "reward.terms.own.verdict=true" in load_reward(name).check_gold(SENTENCE)
    reward = load_reward(f"{name} terms.own.verdict=true")
    assert reward.check_gold(SENTENCE) is None
    assert all(map(reward.check_gold, [{}, {"answer": "N/A"}, {"answer": "E", "choices": ["1", "2"]}]))
    found = [reward.score(text, SENTENCE) for text in ("By friction.", r"\boxed{magic}", "No idea at all.", "I pass.")]
    assert [score.verdict.status for score in found] == ["correct", "wrong", "no_answer", "ungradable"]
    assert [score.terms["answer"] for score in found] == [1, 0, 0, 0]
    assert [reward.score(text, RECORD).verdict.correct for text in (RIGHT, f"I pass. {RIGHT}")] == [False, True]


@pytest.mark.parametrize("function", ["exact", "compute_score", "batch"])
def test_a_verdict_can_be_returned_in_each_form(function):
    reward = load_reward(f"mine.py:{function} terms.{function}.verdict=true")
    assert [reward.score(text, RECORD).verdict.correct for text in (RIGHT, r"\boxed{2.01 m}")] == [True, False]


def test_held_out_responses_go_to_the_function_only_where_the_rules_cannot_decide():
    name = "mine.py:meaning terms.meaning.verdict=true terms.meaning=5 tolerance=0.9"
    cases = [(RIGHT, RECORD), (f"friction {WRONG}", RECORD), ("friction", SENTENCE), ("magic", SENTENCE)]
    for purpose, rewards in ("held-out", [1, 0, 1, 0]), ("verdict", [0, 1, 1, 0]), ("reward", [0, 5, 5, 0]):
        reward = load_reward(name, purpose)
        assert [reward.score(*case).reward for case in cases] == rewards


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("sized terms.sized.limt=3", "unknown key 'terms.sized.limt'. Did you mean 'limit'"),
        ("sized terms.sized.limit=many", "'terms.sized.limit' cannot be 'many'. Give a number"),
        ("trl_columns terms.trl_columns.wieght=2", "'terms.trl_columns.wieght'. Did you mean 'weight'"),
        ("swapped", "must take"),
        ("exact terms.exact.verdict=true terms.judge.model=openai:m", "both decide the verdict"),
    ],
)
def test_a_mistake_is_refused_as_the_reward_loads(reward, message):
    with pytest.raises(RewardConfigError, match=message):
        load_reward(f"mine.py:{reward}")


def test_a_column_that_no_problem_has_is_refused_before_training():
    assert load_reward("mine.py:trl_columns").coverage([RECORD, SENTENCE]) == {"trl_columns": 2}
    with pytest.raises(RewardConfigError, match=r"takes 'levle'.*Did you mean 'level'"):
        load_reward("mine.py:trl_misspelt").coverage([RECORD])


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("trl_short", "a list of 2 rewards"),
        ("exact", "terms.exact.verdict=true"),
        ("named terms.named.weights.wrods=2", "terms.named.weights.wrods"),
        ("named terms.named.verdict=true", "without 'correct'"),
    ],
)
def test_a_result_that_cannot_be_used_is_never_a_reward(reward, message):
    with pytest.raises(RewardFunctionError, match=message):
        scores(f"mine.py:{reward}")
