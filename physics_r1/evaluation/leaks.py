"""Checks a benchmark against the problems that its model has seen, with the guard that training uses."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from data_gen.audit import leaks
from data_gen.problem import Problem
from physics_r1.problems.benchmarks import digest, question_digest
from physics_r1.runs.lineage import seen_by
from physics_r1.runtime.errors import listed

_KINDS = {"same": "as they are", "twin": "edited or translated", "variant": "with other numbers"}
_ONLY_COPIES = (
    "Only exact copies, shared pair_ids and generated structures were looked for in the model's pool: "
    "{} is gone or has changed."
)
_UNCHECKED = "These problems were NOT checked against the model's pool: {} is gone or has changed."


def check_leaks(description: Mapping[str, Any], problems: Sequence[Problem]) -> dict[str, Any] | None:
    """`trained`, `validated` and `shown` give the kind of each hit, by the benchmark's id.

    None unless a run made the model, or the prompt's worked examples have `shown` a problem.
    """
    if not description["sampling"]:
        return None
    texts = filter(None, (example["problem"] for example in description["sampling"]["prompt"]["examples"]))
    examples = [Problem(id=str(number), problem=text) for number, text in enumerate(texts)]
    shown = {match.pool_id: match.kind for match in leaks(problems, examples)}
    found = _of_its_run(description, problems)
    return (found or {"trained": {}, "validated": {}, "doubts": []}) | {"shown": shown} if shown else found


def is_leaked(summary: Mapping[str, Any]) -> bool:
    return any((summary["leaks"] or {}).get(use) for use in ("trained", "shown"))


def _of_its_run(description: Mapping[str, Any], problems: Sequence[Problem]) -> dict[str, Any] | None:
    """What an earlier command found stays true when the run or its pool is gone."""
    model, earlier = description["sampling"]["model"], description.get("leaks") or {}
    asked = digest([(problem.id, problem.pair, question_digest(problem)) for problem in problems])
    if earlier.get("problems") == asked and not earlier["doubts"]:
        return dict(earlier)
    every = seen_by(Path(model))
    if not every and description["training_seed"] is None:
        return None
    lost = [each.trace for each in every if each.problems is None]
    doubts = [(_UNCHECKED if trace.questions is None else _ONLY_COPIES).format(trace.file) for trace in lost]
    doubts = list(dict.fromkeys(doubts)) if every else [_UNCHECKED.format(model)]
    names = {problem.id for problem in problems} if doubts else set()
    hits = {
        use: {name: kind for name, kind in earlier.get(use, {}).items() if name in names}
        for use in ("trained", "validated")
    }
    for seen in every:
        hits[seen.trace.use] |= seen.hits(problems)
    hits["validated"] = {name: kind for name, kind in hits["validated"].items() if name not in hits["trained"]}
    return hits | {"doubts": doubts, "problems": asked}


def leak_notes(summary: Mapping[str, Any]) -> list[str]:
    """What a reader of the score has to know. Empty where the check was whole and found nothing."""
    found = summary["leaks"] or {}
    notes = []
    for use, opening, meaning in (
        ("trained", "LEAK: the model was trained on", "This is not held-out accuracy."),
        ("shown", "LEAK: the prompt's worked examples hold", "This is not held-out accuracy."),
        ("validated", "The run was validated on", "Validation chooses the best checkpoint, so they are no fresh test."),
    ):
        if hits := found.get(use):
            kinds = ", ".join(f"{count:,} {_KINDS[kind]}" for kind, count in Counter(hits.values()).most_common())
            among = f"{len(hits):,} of these {summary['n']:,} problems"
            notes.append(f"{opening} {among} ({kinds}): {listed(map(repr, hits))}. {meaning}")
    return [*notes, *found.get("doubts", ())]
