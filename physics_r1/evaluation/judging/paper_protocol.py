"""The rules of the judges that were released with the Physics-R1 paper, faults included, in our own words.

Every box counts, in the thinking and in truncated responses too. The judge never sees the question, and a failed call
is a wrong answer. Only the quoting of the response is ours.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from data_gen.llm import Chat, Message, Reply, parse_endpoint
from data_gen.llm.marking import DATA_NOTICE, quoted
from physics_r1.evaluation.judging.judges import Judge
from physics_r1.evaluation.judging.liberal import sub_answers
from physics_r1.evaluation.options import Options
from physics_r1.evaluation.results import NOT_JUDGED, Result, Ruling
from physics_r1.problems.benchmarks import Protocol
from physics_r1.rollouts.model_spec import ModelSpec

_GOLD_CHARACTERS = 3000
_TAIL_CHARACTERS = 600
_TASK = (
    "You mark an answer to a physics olympiad problem. {notice}\n\nDecide whether any of the `candidates` is "
    "mathematically or physically the same as the final answer of the `gold`. Without candidates, use `response_end`. "
    "Accept equivalent algebra, slight differences of unit or format, words after the answer, and rounding within "
    "{tolerance:.0%}.{renaming} Refuse another size, sign or functional form, and missing or wrong physics. "
    "Reply YES or NO."
)
_RENAMING = " Accept other names for the variables too, where it is clear which is which."
_PAPER_PIXELS = 4096 * 4096
"""The limit of Qwen3-VL's own processor, which is all that the released scripts apply."""
_LETTER_PATTERNS = (
    r"\\boxed\{({})\}",
    r"(?:answer|Answer|ANSWER)\s*(?:is|:)\s*\(?({})",
    r"\*\*({})\*\*$",
    r"\b({})\s*\.?$",
    r"\(({})\)",
)


def apply_paper_rules(results: Sequence[Result], judge: Judge | None, protocol: Protocol, kept: bool) -> None:
    """Add `paper_strict`, and `paper_liberal` if there is a judge or its rulings were `kept`."""
    renaming = _RENAMING if protocol.paper_judge in ("parts", "short golds") else ""
    task = _TASK.format(notice=DATA_NOTICE, tolerance=protocol.tolerance, renaming=renaming)
    chats: list[Chat[Any]] = []
    asked = []
    for result in results:
        text = result.response.text if result.response else ""
        boxes, golds = every_box(text), _golds(result, protocol)
        strict = settled = _settled(result, text, golds)
        if strict is None:
            found = all(_contains(boxes, gold) for gold in golds)
            strict = Ruling("correct" if found else "wrong", f"{'a' if found else 'no'} box contains the gold's text")
        result.rulings["paper_strict"] = strict
        if not (judge or kept):
            continue
        if settled is None and not boxes and protocol.paper_judge == "parts":
            settled = Ruling("no_answer", "there is no box")
        if settled or not judge:
            result.rulings["paper_liberal"] = settled or result.kept.get("paper_liberal", NOT_JUDGED)
            continue
        if protocol.paper_judge == "short golds":
            golds, boxes = [gold for gold in golds if not _contains(boxes, gold)], boxes[:6]
        end = text[-_TAIL_CHARACTERS:] if protocol.paper_judge == "whole" or not boxes else None
        asked.append((result, slice(len(chats), len(chats) + len(golds))))
        for gold in golds:
            data = quoted(gold=gold[:_GOLD_CHARACTERS], candidates=boxes, response_end=end)
            chats.append(Chat([Message("user", data)], task, words=("YES", "NO")))
    replies = judge.ask(chats, "Judging by the paper's rules") if judge else []
    for result, span in asked:
        result.rulings["paper_liberal"] = _ruling(replies[span])


def with_the_papers_limits(
    spec: ModelSpec, options: Options, protocol: Protocol, earlier: Mapping[str, Any] | None
) -> ModelSpec:
    """The token limit and the figures' size of the released scripts, where the user has set none.

    An eval whose `earlier` sampling had others goes on with those.
    """
    tokens, recipe = protocol.paper_max_tokens, spec.recipe
    if tokens and not options.max_tokens and (not earlier or earlier["max_tokens"] == tokens):
        spec = replace(spec, max_tokens=tokens)
    chosen = any("max_pixels" in each.partition("=")[0].lower().replace("-", "_") for each in options.overrides)
    if not chosen and (not earlier or earlier["prompt"]["max_pixels"] == _PAPER_PIXELS):
        spec = replace(spec, recipe=recipe.with_keys("prompt", max_pixels=_PAPER_PIXELS))
    return spec


def departures(sampling: Mapping[str, Any], protocol: Protocol, has_figures: bool) -> list[str]:
    """The arguments that the responses lacked to be sampled as the released scripts sample."""
    tokens, shrunk = protocol.paper_max_tokens, sampling["prompt"]["max_pixels"] < _PAPER_PIXELS
    wanted = {
        "--temperature 0": sampling["temperature"] != 0,
        f"--max-tokens {tokens}": tokens not in (None, sampling["max_tokens"]),
        f"prompt.max_pixels={_PAPER_PIXELS}": has_figures and shrunk and not parse_endpoint(sampling["model"]),
    }
    return [argument for argument, lacking in wanted.items() if lacking]


def every_box(text: str) -> list[str]:
    boxes, depth, start = [], 0, 0
    for token in re.finditer(r"\\boxed\{|[{}]", text):
        if depth:
            depth += -1 if token[0] == "}" else 1
            if not depth and (content := text[start : token.start()].strip()):
                boxes.append(content)
        elif len(token[0]) > 1:
            depth, start = 1, token.end()
    return boxes


def _golds(result: Result, protocol: Protocol) -> list[str]:
    problem = result.problem
    if protocol.paper_judge == "short golds":
        return [part.strip() for part in re.split(r"(?<!\\);", problem.answer)] if problem.answer else []
    whole = problem.answer if result.gold_origin == "given" else problem.solution
    return (sub_answers(result) if protocol.paper_judge == "parts" else []) or ([whole] if whole else [])


def _settled(result: Result, text: str, golds: list[str]) -> Ruling | None:
    """What needs no judge. For multiple choice, any last capital letter passes for an answer."""
    if result.response is None or result.response.error:
        return result.unfinished()
    if not golds:
        return Ruling("unjudgeable", "there is no gold")
    if not (result.problem.choices and re.fullmatch("[A-Z]", golds[0])):
        return None
    reply, letter = text.rpartition("</think>")[2].strip(), f"[A-{chr(64 + min(26, len(result.problem.choices)))}]"
    marked = next(filter(None, (re.search(each.replace("{}", letter), reply) for each in _LETTER_PATTERNS)), None)
    picked = marked[1] if marked else ["nothing", *re.findall(rf"\b{letter}\b", reply)][-1]
    return Ruling("correct" if picked == golds[0] else "wrong", f"it picks {picked}")


def _contains(boxes: list[str], gold: str) -> bool:
    def bare(text: str) -> str:
        return re.sub(r"\s|\$", "", re.sub(r"\\text\{([^}]*)\}|\\[,;!]", r"\1", text)).lower()

    wanted = bare(gold)
    return bool(wanted) and any(wanted in bare(box) for box in boxes)


def _ruling(replies: list[Reply[Any]]) -> Ruling:
    texts = (reply.text.rpartition("</think>")[2].upper() for reply in replies)
    words = [found[0] if (found := re.search(r"\b(?:YES|NO)\b", text)) else None for text in texts]
    if "NO" in words:
        return Ruling("wrong", "the judge says no")
    if None in words:
        return Ruling("judge_failed", f"no verdict: {replies[words.index(None)].error or 'neither yes nor no'}")
    return Ruling("correct", "the judge says yes" if replies else "a box contains the gold's text")
