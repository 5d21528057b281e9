"""Short golds for benchmarks that publish only worked solutions."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pydantic import BaseModel

from data_gen.llm import Chat, Message
from data_gen.llm.marking import DATA_NOTICE, quoted
from data_gen.problem import Problem, question_text
from physics_r1.evaluation.folder import EvalFolder
from physics_r1.evaluation.judging.judges import Judge
from physics_r1.evaluation.judging.paper_protocol import every_box
from physics_r1.problems.benchmarks import digest
from physics_r1.runtime.errors import listed
from rewards import GradingPool

_MATH = re.compile(
    r"\$\$(.+?)\$\$|\$(.+?)\$|\\\[(.+?)\\\]|\\\((.+?)\\\)|\\begin\{equation\*?\}(.+?)\\end\{equation\*?\}", re.DOTALL
)
_RELATION = re.compile(r"=|\\approx|≈|\\simeq")
_SYMBOL = r"(?:\\[A-Za-z]+|[A-Za-z])(?:_(?:\w|\{\w+\}))?"
_GIVEN = re.compile(rf"(?<![A-Za-z])({_SYMBOL})\s*=\s*(?:\\(?:SI|qty|num|ang)\{{)?-?\d")
_UNIT = re.compile(r"\\(?:SI|qty)\{.*|\\(?:mathrm|text|rm|si)\b.*")
_SEVERAL_ASKED = re.compile(
    r"(?im)\?[^?]*\?|(?:^|[\s*])\(?(?:[b2]|ii)\)|^[\s*]*(?:[b2]|ii)\.\s|\bpart (?:[b2]|ii)\b|\\item"
    r"|\b(?:draw|sketch|plot|construct|prove|show that|explain|describe|why)\b"
    r"|\b(?:joonist|konstrueeri|skitseeri|tõesta|põhjenda|selgita|miks)"
    r"|\b(?:and|ja|ning) (?:what|how|find|the \w+ of|kui|milli\w+)\b[^.]*\?"
)
_TASK = (
    f"You copy the final answer out of the worked solution of a physics problem. {DATA_NOTICE}\n\n"
    "Give one entry in `answers` for each thing that the question asks, in its order: a number with its unit, or a "
    "formula in LaTeX, without words or a leading name. Take it from the solution, and solve nothing yourself. "
    "Give no entries if the answer is a drawing, a proof or an explanation, or if the solution does not state it."
)


class ShortAnswers(BaseModel):
    answers: list[str]


@dataclass(frozen=True)
class Gold:
    answer: str | None
    origin: str
    """`rule` or `judge`."""


def short_golds(
    problems: Sequence[Problem],
    folder: EvalFolder,
    checker: GradingPool,
    judge: Judge | None,
    warn: Callable[[str], None] | None = None,
) -> dict[str, Gold]:
    """By id. The solution's own box comes first, then the judge's reading, then the solution's closing formula.

    They are kept in `golds.jsonl`, so that what a judge has read serves without that judge too.
    """
    keys = {problem.id: digest(problem.problem, problem.solution) for problem in problems if problem.solution}
    stored = {str(line.get("id")): line for line in folder.lines("golds.jsonl")}
    golds = {
        name: Gold(line.get("answer"), "judge")
        for name, line in stored.items()
        if line.get("origin") == "judge" and line.get("digest") == keys.get(name)
    }
    waiting = [problem for problem in problems if problem.id in keys and problem.id not in golds]
    golds |= _gradable({each.id: "; ".join(every_box(each.solution or "")) for each in waiting}, checker, "rule")
    waiting = [problem for problem in waiting if problem.id not in golds]
    if judge and waiting:
        texts = [quoted(question=question_text(problem), solution=problem.solution) for problem in waiting]
        replies = judge.ask([Chat([Message("user", text)], _TASK, ShortAnswers) for text in texts], "Reading golds")
        read = {
            problem.id: "; ".join(reply.value.answers).encode(errors="replace").decode()
            for problem, reply in zip(waiting, replies, strict=True)
            if reply.value
        }
        if warn and (unread := [f"'{problem.id}'" for problem in waiting if problem.id not in read]):
            warn(
                f"The judge failed to read the short gold of {listed(unread)}, so the strict score may lack them. "
                "The same command repeats the calls that did not finish."
            )
        golds |= dict.fromkeys(read, Gold(None, "judge")) | _gradable(read, checker, "judge")
    golds |= _gradable({each.id: closing_result(each) for each in waiting if each.id not in golds}, checker, "rule")
    kept = {name: line for name, line in stored.items() if name not in keys}
    new = {name: {"id": name, **vars(gold), "digest": keys[name]} for name, gold in golds.items()}
    folder.write_lines("golds.jsonl", (kept | new).values())
    return golds


def agreed_by_twins(golds: dict[str, Gold], problems: Sequence[Problem], checker: GradingPool) -> dict[str, Gold]:
    """Translations have one answer. Where different ones were taken from their solutions, none can be trusted."""
    twins = defaultdict(list)
    for problem in problems:
        if problem.pair and problem.id in golds and golds[problem.id].answer:
            twins[problem.pair].append(problem.id)
    pairs = [(names, one, other) for names in twins.values() for one, other in pairwise(names)]
    jobs = [(f"\\boxed{{{golds[one].answer}}}", {"answer": golds[other].answer}, False) for _, one, other in pairs]
    scores = zip(pairs, checker.score(jobs), strict=True)
    doubted = {name for (names, _, _), score in scores if not score.verdict.correct for name in names}
    return {name: gold for name, gold in golds.items() if name not in doubted}


def closing_result(problem: Problem) -> str | None:
    """The last side of the equation that ends the solution, if the problem asks for one thing."""
    solution = (problem.solution or "").strip()
    if _SEVERAL_ASKED.search(problem.problem) or len(problem.sub_questions or ()) > 1:
        return None
    formulas = list(_MATH.finditer(solution))
    if not formulas:
        bare = re.search(r"(?i)(?:^|\banswer(?: is|:)|=|≈)\s*(-?\d[^\s=≈]*(?: [^\s=≈]{1,12})?)$", solution[-200:])
        return bare[1].rstrip(".") if bare else None
    last = formulas[-1]
    formula, after = next(filter(None, last.groups())), solution[last.end() :].strip(" .\n")
    lead = solution[formulas[-2].end() : last.start()] if len(formulas) > 1 else "."
    # Words after it make it a remark. "and" or "where" before it makes it one of several, or a definition.
    if after or re.search(r"(?i)\b(?:and|or|where|ja|või|kus)\s*$|^\s*,\s*$", lead) or re.search(r"\\q?quad", formula):
        return None
    *named, value = _RELATION.split(formula)
    if not named or value.count("{") != value.count("}") or _stands_for_a_number(value, problem):
        return None
    return re.sub(r"(?:[\s.,]|\\[,;! ])+$", "", value.strip()[:500])


def _stands_for_a_number(formula: str, problem: Problem) -> bool:
    """The statement gives a value to each of its symbols, so a right response is a number that would not match it."""
    symbols = set(re.findall(_SYMBOL, _UNIT.sub("", formula)))
    given = set(_GIVEN.findall(problem.problem))
    return bool(symbols & given) and all(each.startswith("\\") for each in symbols - given)


def _gradable(answers: dict[str, str | None] | dict[str, str], checker: GradingPool, origin: str) -> dict[str, Gold]:
    found = {name: answer for name, answer in answers.items() if answer}
    faults = checker.check_golds([{"answer": answer} for answer in found.values()])
    return {
        name: Gold(answer, origin) for (name, answer), fault in zip(found.items(), faults, strict=True) if not fault
    }
