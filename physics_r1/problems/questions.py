"""A problem as it is put to a model: with the figures that can be shown, and with or without its options."""

import os
import re
import string
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import file_hash
from data_gen.pictures import picture_fault
from data_gen.problem import MARKER, MISSING_FIGURES, Problem, question_text
from physics_r1.problems.benchmarks import digest, question_digest

OPEN_SUFFIX = "#open"
"""Ends the id of a multiple-choice problem that is asked without its options."""

_NEEDS_OPTIONS = re.compile(
    r"(?i)\b(?:which|none|all|any|one) of (?:the following|these|the above|the options|the statements)"
    r"|\b(?:following|these) (?:statements|options)|\bboth \(?[A-J]\)? and\b|下列|以下"
)


def chosen_problems(name: str, problems: list[Problem], scope: dict[str, Any]) -> tuple[list[Problem], list[Problem]]:
    """Those that count in the score, and the open forms that are asked besides."""
    problems = _limited(problems, scope)
    open_forms = list(filter(None, map(without_options, problems))) if scope["without_options"] else []
    if scope["without_options"] and not open_forms:
        raise InputError(f"{name} has no problem with 'choices' that can be asked --without-options.")
    return problems, open_forms


def _limited(problems: list[Problem], scope: dict[str, Any]) -> list[Problem]:
    limit, seed, chosen = scope["limit"], scope["limit_seed"], set(scope["limit_ids"] or ())
    if limit is None or (seed is None and not chosen):
        return problems[:limit]
    for name, twins in () if chosen else _shuffled(problems, seed):
        if len(chosen) < limit:
            chosen |= {name, *twins}
    return [problem for problem in problems if problem.id in chosen]


def _shuffled(problems: list[Problem], seed: int) -> list[tuple[str, list[str]]]:
    """Each id with its twins', in an order that depends on the ids alone. So a larger sample holds a smaller one."""
    families = defaultdict(list)
    for problem in sorted(problems, key=lambda problem: digest(seed, problem.id)):
        families[family_of(problem.id, problem.pair)].append(problem.id)
    alone = [names[0] for names in families.values() if len(names) == 1]
    # The others are drawn in twos as well, so that an even limit is met exactly.
    draws = [[(names[0], names[1:])] for names in families.values() if len(names) > 1]
    draws += [[(name, []) for name in alone[start : start + 2]] for start in range(0, len(alone) - 1, 2)]
    draws.sort(key=lambda draw: digest("draw", seed, draw[0][0]))
    return [each for draw in draws for each in draw] + [(name, []) for name in alone[len(alone) // 2 * 2 :]]


def family_of(name: str, pair_id: str | None) -> tuple[str, str]:
    """The same for twins, which are translations of one problem."""
    return ("pair", pair_id) if pair_id else ("id", name)


def asked_as(problem: Problem) -> dict[str, Any]:
    """The fields by which a response knows what it answers."""
    return {"question": question_digest(problem), "figures": figure_digests(problem)}


def figure_digests(problem: Problem) -> tuple[str | None, ...]:
    """None for a figure that is not there."""

    def of(path: str) -> str | None:
        with suppress(InputError):
            return file_hash(Path(path))[:12]
        return None

    return tuple(map(of, problem.images))


def content_digest(problem: Problem) -> str:
    """Changes with what is asked, and with the bytes of a figure."""
    return digest(question_digest(problem), figure_digests(problem))


def digest_to_keep(problem: Problem) -> str:
    """Stands for a problem in a record. Its figures count where other problems may have the very same text."""
    from data_gen.audit.evidence.held_out import entry_of  # The audit loads SciPy.
    from data_gen.audit.evidence.structures import structure_of
    from data_gen.audit.evidence.twins import CAPTION_WORDS

    left_to_figures = problem.images and (
        structure_of(problem) or (not lacks_figure(problem) and entry_of(problem).reading.length <= CAPTION_WORDS)
    )
    return content_digest(problem) if left_to_figures else question_digest(problem)


def digests_of(problem: Problem) -> set[str]:
    """Each that may stand for it in a record. Those of earlier releases hold `question_digest` alone."""
    return {question_digest(problem), *([content_digest(problem)] if problem.images else [])}


def figures_differ(before: Sequence[str | None], now: Sequence[str | None]) -> bool:
    """One that has gone since may well be the same, as when responses are judged on another machine."""
    return len(before) != len(now) or any(new and new != old for old, new in zip(before, now, strict=True))


def lacks_figure(problem: Problem) -> bool:
    return (
        bool(problem.metadata.get(MISSING_FIGURES))
        or question_text(problem).count(MARKER) > len(problem.images)
        or not all(map(os.path.isfile, problem.images))
    )


def askable(problem: Problem, sees_images: bool = True) -> tuple[Problem, bool]:
    """The problem with only the figures that can be shown, and whether that leaves one out."""
    figures = [path for path in problem.images if sees_images and not picture_fault(path)]
    lacking = lacks_figure(problem) or figures != problem.images
    if figures == problem.images and question_text(problem).count(MARKER) in (0, len(figures)):
        return problem, lacking
    update = {
        "images": figures,
        "problem": problem.problem.replace(MARKER, "[figure]"),
        "choices": problem.choices and [text.replace(MARKER, "[figure]") for text in problem.choices],
        "sub_questions": problem.sub_questions and [text.replace(MARKER, "[figure]") for text in problem.sub_questions],
    }
    return problem.model_copy(update=update), lacking


def without_options(problem: Problem) -> Problem | None:
    """The open form, whose gold is the right option's text. None where the question means nothing without options."""
    if not problem.choices or not problem.answer or any(MARKER in text for text in problem.choices):
        return None
    by_letter = dict(zip(string.ascii_uppercase, problem.choices, strict=False))
    gold = problem.answer if problem.answer in problem.choices else None
    gold = by_letter.get(problem.answer.strip("(). ").upper(), gold)
    if gold is None or _NEEDS_OPTIONS.search(problem.problem) or _NEEDS_OPTIONS.search(gold):
        return None
    return problem.model_copy(update={"id": problem.id + OPEN_SUFFIX, "choices": None, "answer": gold})


def answer_format(problem: Problem) -> str:
    answer = problem.answer
    if problem.choices:
        return "multiple choice"
    if answer is None:
        return "no short gold"
    if len(problem.sub_questions or ()) > 1 or re.search(r"(?<!\\);", answer):
        return "several parts"
    value = re.split(r"=|\\approx|≈", answer)[-1].strip(" $")
    if re.fullmatch(r"\(?[A-F]{1,4}\)?", answer.strip()):
        return "multiple choice"
    if re.match(r"[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?(?:$|[\s°%~×]|\\(?:[,; %]|times|cdot|text|mathrm)|\^)", value):
        return "number"
    return "words" if re.fullmatch(r"[^\W\d_]{4,}(?: [^\W\d_]+)*\.?", value) else "formula"


def gold_is_prose(problem: Problem) -> bool:
    """Such a gold has many right wordings, of which the checker knows one."""
    kind, outside = answer_format(problem), re.sub(r"\$[^$]*\$|\\[A-Za-z]+", " ", problem.answer or "")
    words = re.search(r"[^\W\d_]{2,} [^\W\d_]{3,}|[^\W\d_]{3,} [^\W\d_]{2,}", outside)
    return kind == "words" or (kind != "number" and "=" not in outside and bool(words))
