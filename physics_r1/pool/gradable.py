"""Keeps the problems that can be trained on, and whose gold has one of the wanted forms."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from data_gen.llm import Chat, Reply
from data_gen.llm.chat import Shape
from data_gen.problem import Problem
from data_gen.sources.cells import stated_gold
from data_gen.sources.source import Skipped
from data_gen.usable import NO_ANSWER, UNGRADABLE, unusable
from physics_r1.config import pool
from physics_r1.evaluation.folder import EvalFolder
from physics_r1.evaluation.judging.golds import short_golds
from physics_r1.evaluation.judging.judges import open_judge
from physics_r1.evaluation.options import Options
from physics_r1.pool.stages import Outcome
from physics_r1.problems.questions import answer_format
from physics_r1.runtime.errors import RunError
from rewards import GradingPool


def keep_gradable(problems: Sequence[Problem], settings: pool.Gradable, replies: Path, folder: Path) -> Outcome:
    """`replies` is where a reader's are kept."""
    with GradingPool("binary") as checker:
        golds = _golds(problems, settings, checker, replies, folder) if settings.golds_from_solutions else {}
        problems = [_with_gold(problem, *golds[problem.id]) if problem.id in golds else problem for problem in problems]
        faults = unusable(problems, checker, open_figures=False)  # The first stage has opened them.
    outcome, forms = Outcome([]), Counter[str]()
    for problem in problems:
        fault, form = faults.get(problem.id), answer_format(problem)
        if fault and fault.reason == UNGRADABLE and "sentence" in settings.forms:
            fault, form = None, "sentence"
        if fault and fault.reason == NO_ANSWER:
            tried = settings.golds_from_solutions and problem.solution
            outcome.dropped.append(
                Skipped(problem.id, "no short gold was found in its solution" if tried else NO_ANSWER)
            )
        elif fault:
            outcome.dropped.append(Skipped(problem.id, fault.reason, fault.cause))
        elif form not in settings.forms:
            outcome.dropped.append(Skipped(problem.id, f"its gold's form is '{form}'", str(problem.answer)[:200]))
        else:
            outcome.problems.append(problem)
            forms[form] += 1
    outcome.facts["forms"] = forms
    outcome.facts["golds"] = Counter(golds[each.id][1] if each.id in golds else "given" for each in outcome.problems)
    if not settings.golds_from_solutions and any(each.solution and each.answer is None for each in problems):
        outcome.warnings.append("Some problems have only a solution. gradable.golds_from_solutions=true reads those.")
    return outcome


def _golds(
    problems: Sequence[Problem], settings: pool.Gradable, checker: GradingPool, replies: Path, folder: Path
) -> dict[str, tuple[str, str]]:
    """By id, each with its origin."""
    lacking = [problem for problem in problems if problem.answer is None and problem.solution]
    golds = {each.id: (gold, "rule") for each in lacking if (gold := stated_gold(each.solution or ""))}
    reader = _Reader(settings.reader, replies) if settings.reader else None
    read = short_golds([each for each in lacking if each.id not in golds], EvalFolder(folder), checker, reader)
    origins = {"judge": "reader"}
    return golds | {name: (gold.answer, origins.get(gold.origin, "rule")) for name, gold in read.items() if gold.answer}


def _with_gold(problem: Problem, gold: str, origin: str) -> Problem:
    return problem.model_copy(update={"answer": gold, "metadata": problem.metadata | {"gold_origin": origin}})


class _Reader:
    """A judge whose failed calls stop the stage. They would otherwise be kept as solutions without a gold."""

    def __init__(self, name: str, replies: Path) -> None:
        self._judge = open_judge(name, replies, Options(benchmark="", out=replies))
        self.name, self.usage = self._judge.name, self._judge.usage

    def check(self) -> None:
        self._judge.check()

    def ask(self, chats: Sequence[Chat[Shape]], what: str) -> list[Reply[Shape]]:
        replies = self._judge.ask(chats, what)
        if failed := [reply for reply in replies if reply.outcome == "failed"]:
            raise RunError(
                f"The reader {self.name} failed on {len(failed):,} of {len(replies):,} solutions: "
                f"{failed[0].error.rstrip('.')}. The same command repeats those calls, and no others."
            )
        return replies
