"""Opens the grading processes for a reward, and hands its `judge` term the chat client. Imports no ML library."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from data_gen.files import cache_of
from data_gen.llm import ChatClient
from data_gen.llm.marking import marking_chat
from physics_r1.config import schema
from physics_r1.runtime.errors import reward_errors
from rewards import GradingPool, Status, Verdict
from rewards.answers.judge import text_of
from rewards.config import read_config
from rewards.reward import Purpose
from rewards.verdict import JUDGE_FAILED, Record

_REPLIES = "judge-replies"
_RETRIES = 2  # A step waits for its slowest call, and a response that is left out costs little.


@contextmanager
def open_grader(
    reward: str, settings: schema.Grading, folder: str | Path | None = None, purpose: Purpose = "reward"
) -> Iterator[GradingPool]:
    """A judge's replies are kept in `folder`, such as a run's, unless the settings name a place."""
    with reward_errors():
        client = _client(reward, settings, folder)
        judge = partial(_verdict, client) if client else None
        limits = settings.workers, settings.timeout_seconds
        with GradingPool(reward, *limits, judge=judge, judge_calls=settings.judge_calls, purpose=purpose) as grader:
            yield grader


def check_judge(reward: str, settings: schema.Grading) -> None:
    """Learn now whether the judge's server, key and model work, if the reward has one."""
    with reward_errors():
        if client := _client(reward, settings, None):
            client.check()


def _client(reward: str, settings: schema.Grading, folder: str | Path | None) -> ChatClient | None:
    if not (model := read_config(reward).judge):
        return None
    cache = Path(settings.judge_cache or (Path(folder, _REPLIES) if folder else cache_of(_REPLIES))).expanduser()
    timeout = settings.judge_timeout_seconds
    return ChatClient(model, cache, concurrency=settings.judge_calls, retries=_RETRIES, timeout=timeout)


def _verdict(client: ChatClient, record: Record, answer: str) -> Verdict:
    """The judge never sees the rest of the response, in which a policy would learn to talk to it."""
    reply = client.ask(
        marking_chat(
            question=text_of(record.get("problem")),
            parts_asked=text_of(record.get("sub_questions")),
            gold_answer=text_of(record.get("answer")),
            gold_unit=text_of(record.get("unit")),
            tolerance=text_of(record.get("tolerance")) or "0.01",
            final_answer=answer,
        )
    )
    if reply.value is None:
        return Verdict(Status.UNGRADABLE, f"{JUDGE_FAILED} ({reply.outcome}): {reply.error}")
    status = {"yes": Status.CORRECT, "no": Status.WRONG}.get(reply.value.verdict, Status.UNGRADABLE)
    reason = reply.value.reason.encode(errors="replace").decode()
    return Verdict(status, f"the judge says {reply.value.verdict}: {reason}".removesuffix(": "))
