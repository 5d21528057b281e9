"""The liberal score: a model's verdict, from the question, the whole gold and the final answer.

What judges have ruled is kept when a later command does not name them. They are not called, and need not be there.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from data_gen.llm import Chat, Reply
from data_gen.llm.marking import Verdict, marking_chat
from data_gen.problem import question_text
from physics_r1.evaluation.folder import EvalFolder
from physics_r1.evaluation.judging.judges import Judge
from physics_r1.evaluation.results import BY_A_JUDGE, JUDGED, NOT_JUDGED, Result, Ruling
from physics_r1.problems.benchmarks import question_digest
from rewards.answers.extracting.extract import extract
from rewards.answers.extracting.thinking import reply_of

_CLOSING_CHARACTERS = 1500


def judge_liberally(results: Sequence[Result], judge: Judge | None, tolerance: float, name: str) -> None:
    """Add the ruling `name` to each result. Without a judge, only those that were kept have a verdict."""
    chats: list[Chat[Verdict]] = []
    asked = []
    for result in results:
        kept = result.kept.get(name, NOT_JUDGED)
        if not (result.problem.answer or result.problem.solution):
            result.rulings[name] = Ruling("unjudgeable", "there is no gold and no solution")
        elif judge is None and kept.status == "judge_failed":
            # Even if it was cut off: otherwise only the wrong ones of the new responses would count.
            result.rulings[name] = kept
        elif ruling := result.unfinished():
            result.rulings[name] = ruling
        elif not (answer := final_answer(result)):
            result.rulings[name] = Ruling("no_answer", "nothing follows the thinking")
        elif judge is None:
            result.rulings[name] = kept if kept.status in BY_A_JUDGE else NOT_JUDGED
        else:
            own = _chats(result, answer, tolerance)
            asked.append((result, slice(len(chats), len(chats) + len(own))))
            chats += own
    replies = judge.ask(chats, "Judging") if judge else []
    for result, span in asked:
        result.rulings[name] = _together(list(map(_ruling, replies[span])))


def keep_rulings(
    results: Sequence[Result], folder: EvalFolder, description: Mapping[str, Any], named: Sequence[str]
) -> tuple[list[str], set[str]]:
    """Fill each result's `kept`. Returns the eval's judges, the `named` ones first, and the scores that were kept.

    A judge that is new to the folder replaces the others.
    """
    before = description["judges"]
    if not before or not set(named) <= set(before):
        return list(named), set()
    judges = [*named, *(judge for judge in before if judge not in named)]
    sources = {score: JUDGED[before.index(judge)] for score, judge in zip(JUDGED, judges, strict=False)}
    sources |= {"paper_liberal": "paper_liberal"} if judges[0] == before[0] else {}
    lines = {(line.get("id"), line.get("sample")): line for line in folder.lines("results.jsonl")}
    scores = set()
    for result in results:
        line = lines.get((result.problem.id, result.sample), {})
        if not _is_of(line, result, description):
            continue
        for score, source in sources.items():
            scores |= {score} if source in line else set()
            if (status := line.get(f"{source}_status")) in BY_A_JUDGE or (status and score in JUDGED):
                result.kept[score] = Ruling(status, line[f"{source}_reason"], tuple(line.get(f"{source}_parts", ())))
    return (judges if scores else list(named)), scores


def final_answer(result: Result) -> str:
    """What the response offers as its answer. Where it marks none, its closing words."""
    assert result.response
    text, opened = result.response.text, result.response.thinking_open
    found = extract(text, opened, result.response.truncated)
    if not found.boxed:
        return (reply_of(text, opened) or "").strip()[-_CLOSING_CHARACTERS:]
    # Unless the gold says that one thing is asked, any box may answer a part.
    single = result.gold_origin == "given" and result.facets()["answer_format"] != "several parts"
    pieces = found.closing_run() if single else found.pieces
    return "\n".join(
        ("or " if piece.hedged else "") + f"\\boxed{{{piece.text}}}" + piece.tail.partition("\n")[0].rstrip()
        for piece in pieces
    )


def sub_answers(result: Result) -> list[str]:
    """The gold's parts. Empty unless there is one for each sub-question."""
    problem = result.problem
    parts = problem.metadata.get("sub_answers") or re.split(r"(?<!\\);", problem.answer or "")
    matching = isinstance(parts, list) and len(parts) == len(problem.sub_questions or ())
    return [str(part).strip() for part in parts] if matching and result.gold_origin == "given" else []


def _chats(result: Result, answer: str, tolerance: float) -> list[Chat[Verdict]]:
    problem = result.problem
    others = problem.metadata.get("other_answers")
    shared = {
        "question": question_text(problem),
        # A gold that we took from the solution may be mistaken, so the judge reads the solution itself.
        "gold_answer": problem.answer if result.gold_origin == "given" else None,
        "gold_unit": problem.unit,
        "gold_kind": problem.answer_kind,
        "also_accepted": others if isinstance(others, list) else None,
        "gold_solution": problem.solution,
        "tolerance": f"{max(tolerance, problem.tolerance or 0):.1%}",
    }
    questions, golds = problem.sub_questions or [], sub_answers(result)
    parts: list[dict[str, Any]] = [
        {"sub_question": f"({index + 1}) {text}", "gold_of_sub_question": golds[index] if golds else None}
        for index, text in enumerate(questions)
    ]
    return [marking_chat(**shared, **part, final_answer=answer) for part in (parts if len(parts) > 1 else [{}])]


def _ruling(reply: Reply[Verdict]) -> Ruling:
    if reply.value is None:
        return Ruling("judge_failed", f"no verdict ({reply.outcome}): {reply.error}")
    status = {"yes": "correct", "no": "wrong"}.get(reply.value.verdict, "unjudgeable")
    reason = reply.value.reason.encode(errors="replace").decode()
    return Ruling(status, reason or f"the judge says {reply.value.verdict}")


def _together(parts: list[Ruling]) -> Ruling:
    """Every part must pass. One wrong part settles it, whatever became of the others."""
    if len(parts) == 1:
        return parts[0]
    statuses = {part.status for part in parts}
    status = next(status for status in ("wrong", "judge_failed", "unjudgeable", "correct") if status in statuses)
    reason = " ".join(f"({number}) {part.status}: {part.reason}" for number, part in enumerate(parts, 1))
    return Ruling(status, reason, tuple(part.correct if part.decided else None for part in parts))


def _is_of(line: Mapping[str, Any], result: Result, description: Mapping[str, Any]) -> bool:
    """The line is about this very response, question and gold."""
    if "judged_digest" in line:
        return bool(line["judged_digest"] == result.judged_digest())
    problem = result.problem
    same_gold = result.gold_origin != "given" or (line.get("gold"), line.get("unit")) == (problem.answer, problem.unit)
    return same_gold and line.get("question_digest") == question_digest(problem) and not description.get("replaced")
