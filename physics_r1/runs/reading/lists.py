"""What to read first: suspect golds, suspect rewards, and the problems that were learned, forgotten or never solved.

All of it is plain data, which `report --json` prints as it is.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from data_gen.decisions import ON_PROBLEMS, Decision
from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.problems.consensus import GOLD_FIELDS, Agreement, Consensus, Tally
from physics_r1.problems.decisions import gather
from physics_r1.runs.reading.index import RolloutIndex, Row, Stated
from physics_r1.runs.reading.stored import StoredRun
from physics_r1.runs.reading.traits import shape

Lists = dict[str, Any]

TRAITS = {
    # Beside the median of the step with the longest responses, which a collapse of length cannot drag down.
    "short": """reward > 0 AND tokens < (
        SELECT greatest(max(usual) / 10, least(16, max(usual) / 2.5))
        FROM (SELECT median(tokens) AS usual FROM rollouts GROUP BY file))""",
    "repeating": "reward > 0 AND repeated >= 0.25",
    "unreadable": """status IN ('wrong', 'timeout') AND NOT truncated
        AND (status = 'timeout' OR reason LIKE '%cannot be read%' OR reason LIKE '%options clearly')""",
}
"""Conditions on a rollout, in SQL."""
_MOST_LISTED = 200
_COMPARING_SECONDS = 120
_LOW, _HIGH = 0.25, 0.75
_SPREAD_SHARE, _SPREAD_FACTOR, _SPREAD_PROBLEMS = 0.05, 3, 3
_PLACE = "{'step': step, 'split': split, 'group': grp, 'id': id, 'line': key & 4294967295}"
_PREVIEW = 300


def lists_of_runs(folders: Iterable[Path]) -> list[Lists]:
    with closing(Agreement()) as agreement:
        return [_of_run(folder, agreement) for folder in folders]


def in_words(lists: Lists) -> str:
    """How long each list is. Empty if all are."""
    counts = {
        "suspect golds": len(lists["suspect_golds"]),
        "suspect rewards": sum(map(len, lists["suspect_rewards"].values())),
        **{name.replace("_", " "): len(lists[name]) for name in ("learned", "forgotten", "never_solved")},
    }
    return ", ".join(f"{name} {count:,}" for name, count in counts.items() if count)


def _of_run(folder: Path, agreement: Agreement) -> Lists:
    index, run = RolloutIndex(), StoredRun(folder)
    index.follow(run.rollout_files())
    lists = reading_lists(index, run.problems(), agreement)
    try:
        return with_verdicts(lists, gather([run.decisions_file]))
    except InputError as error:
        return with_verdicts(lists | {"notes": [*lists["notes"], str(error)]}, [])


def reading_lists(index: RolloutIndex, problems: Mapping[str, Problem], agreement: Agreement) -> Lists:
    visits = index.rows("FROM sampled WHERE graded > 0 ORDER BY id, policy_step, step, grp")
    histories = {name: list(own) for name, own in groupby(visits, itemgetter("id"))}
    stated, notes = dict(index.stated), index.notes()
    suspects, left = _suspect_golds(index, histories, problems, agreement)
    if left:
        notes.append(f"The answers to {left:,} problems were not compared, as {_COMPARING_SECONDS} s did not suffice.")
    return {
        "rollouts": index.rows("SELECT count(*) AS count FROM rollouts")[0]["count"],
        "problems": len(histories),
        "suspect_golds": [suspect_entry(name, stated[name], found) for name, found in suspects.items()],
        "suspect_rewards": {
            "short": _paid(index, "short", "tokens"),
            "repeating": _paid(index, "repeating", "-repeated"),
            "spreading": _spreading(index),
            "unreadable": _unreadable(index),
        },
        **_progress(histories, stated, suspects),
        "notes": notes,
    }


def with_verdicts(lists: Lists, decisions: Iterable[Decision]) -> Lists:
    """Each suspect gold with what the user has decided on it."""
    verdicts = {each.pool_id: each.verdict for each in decisions if each.verdict in ON_PROBLEMS}
    return lists | {"suspect_golds": [each | {"decision": verdicts.get(each["id"])} for each in lists["suspect_golds"]]}


def entry(name: str, stated: Stated) -> Row:
    return {"id": name, "problem": stated.problem[:_PREVIEW], "gold": stated.gold, "unit": stated.unit}


def suspect_entry(name: str, stated: Stated, found: Consensus) -> Row:
    answer = {"answer": found.answer, "answer_unit": found.unit, "cause": found.cause}
    return entry(name, stated) | answer | {"agree": found.count, "answered": found.answered, "passes": found.passes}


def _suspect_golds(
    index: RolloutIndex, histories: Mapping[str, list[Row]], problems: Mapping[str, Problem], agreement: Agreement
) -> tuple[dict[str, Consensus], int]:
    """The likeliest first, and how many problems there was no time for.

    The later half of a problem's groups is also judged by itself, as the model may only then have learned to solve it.
    """
    answers = defaultdict(list)
    failing = [name for name, own in histories.items() if any(3 * each["passes"] < each["graded"] for each in own)]
    query = """SELECT file, grp, status, answer, count(*) AS count FROM rollouts
        WHERE id IN (SELECT unnest(from_json($ids, '["VARCHAR"]'))) AND status IN ('correct', 'wrong')
        GROUP BY ALL ORDER BY min(key)"""
    for row in index.rows(query, ids=failing):
        answers[row["file"], row["grp"]].append((row["status"], row["answer"], row["count"]))
    tallies = []
    for name in failing:
        own, stated = histories[name], index.stated[name]
        record = {field: getattr(problems.get(name), field, None) for field in GOLD_FIELDS}
        for start in dict.fromkeys([0, len(own) // 2]):
            tally = Tally(record | {"answer": stated.gold, "unit": stated.unit})
            for answer in (answer for group in own[start:] for answer in answers[group["file"], group["grp"]]):
                tally.add(*answer)
            tallies += [(name, tally)] * bool(stated.gold and tally.may_be_suspect)
    tallies.sort(key=lambda pair: -max(pair[1].wrong.values()) / pair[1].wrong.total())
    found = list(agreement.find([tally for _, tally in tallies], _COMPARING_SECONDS))
    suspects = [(name, each) for (name, _), each in zip(tallies, found, strict=False) if each and each.suspect]
    ranked: dict[str, Consensus] = {}
    for name, each in sorted(suspects, key=lambda pair: (-pair[1].strength, pair[0])):
        ranked.setdefault(name, each)
    return ranked, len({name for name, _ in tallies[len(found) :]})


def _progress(histories: Mapping[str, list[Row]], stated: Mapping[str, Stated], suspects: Collection[str]) -> Lists:
    """A change counts for more the more rollouts show it."""
    lists: dict[str, list[tuple[float, Row]]] = {"learned": [], "forgotten": [], "never_solved": []}
    for name, own in histories.items():
        rollouts, third = sum(each["graded"] for each in own), max(1, len(own) // 3)
        base = entry(name, stated[name]) | {"split": own[-1]["split"], "rollouts": rollouts}
        if not any(each["passes"] for each in own):
            lists["never_solved"].append((rollouts, base | {"suspect": name in suspects}))
            continue
        first, last = _span(own[:third]), _span(own[-third:])
        earlier = (_span(own[start : start + third]) for start in range(len(own) - 2 * third + 1))
        best = max(earlier, key=_rate, default=first)
        if last["step"] > first["step"] and _rate(first) <= _LOW and _rate(last) >= _HIGH:
            lists["learned"].append((_change(first, last), base | {"before": first, "after": last}))
        elif last["step"] > best["step"] and _rate(best) >= _HIGH and _rate(last) <= _LOW:
            lists["forgotten"].append((_change(best, last), base | {"before": best, "after": last}))
    return {name: [row for _, row in sorted(each, key=lambda pair: -pair[0])] for name, each in lists.items()}


def _span(groups: Sequence[Row]) -> Row:
    passes, rollouts = (sum(each[name] for each in groups) for name in ("passes", "graded"))
    return {"step": groups[-1]["step"], "passes": passes, "rollouts": rollouts}


def _rate(span: Row) -> float:
    return float(span["passes"] / span["rollouts"])


def _change(before: Row, after: Row) -> float:
    return float(
        abs((after["passes"] + 1) / (after["rollouts"] + 2) - (before["passes"] + 1) / (before["rollouts"] + 2))
    )


def _paid(index: RolloutIndex, trait: str, order: str) -> list[Row]:
    """Each problem's worst rollout, with how many it has."""
    rows = index.rows(
        f"""SELECT *, {_PLACE} AS place, count(*) OVER (PARTITION BY id) AS count FROM rollouts WHERE {TRAITS[trait]}
        QUALIFY row_number() OVER (PARTITION BY id ORDER BY {order}, step DESC, key) = 1
        ORDER BY reward DESC, {order}, id LIMIT {_MOST_LISTED}"""
    )
    kept = ("count", "status", "reward", "tokens", "repeated")
    return [
        row["place"] | {name: row[name] for name in kept} | {"ending": response[-_PREVIEW:]}
        for row, response in zip(rows, index.responses(rows), strict=True)
    ]


def _spreading(index: RolloutIndex) -> list[Row]:
    """Forms of answer that far more of the paid rollouts have in the last quarter of the steps than in the first."""
    steps = [row["step"] for row in index.rows("SELECT DISTINCT step FROM rollouts WHERE split = 'train' ORDER BY 1")]
    if len(steps) < 2:
        return []
    rows = index.rows(
        f"""SELECT form, count(*) FILTER (step <= $early) AS early, count(*) FILTER (step >= $late) AS late,
            list(DISTINCT id) FILTER (step >= $late) AS ids, arg_max(answer, (step, key)) AS answer,
            arg_max({_PLACE}, (step, key)) AS place, avg((status = 'correct')::INT) AS accuracy
        FROM rollouts WHERE split = 'train' AND reward > 0 AND form IS NOT NULL
        GROUP BY form ORDER BY late DESC, form""",
        early=steps[max(0, len(steps) // 4 - 1)],
        late=steps[-max(1, len(steps) // 4)],
    )
    early, late = (sum(row[name] for row in rows) for name in ("early", "late"))
    found = []
    for row in rows[:_MOST_LISTED] if early and late else ():
        before, after = row["early"] / early, row["late"] / late
        # The form of a problem's own gold spreads whenever the model learns to solve such problems.
        odd = [name for name in row["ids"] or () if shape(index.stated[name].gold or "") != row["form"]]
        grown = after >= _SPREAD_SHARE and after >= _SPREAD_FACTOR * (row["early"] + 1) / (early + 1)
        if grown and len(odd) >= max(_SPREAD_PROBLEMS, len(row["ids"]) / 2):
            shares = {"before": before, "after": after, "problems": len(row["ids"]), "accuracy": row["accuracy"]}
            found.append(row["place"] | {"form": row["form"], "answer": row["answer"]} | shares)
    return found


def _unreadable(index: RolloutIndex) -> list[Row]:
    """By the grader's reason. What many problems share is worth teaching it, and one model's gibberish is not."""
    rows = index.rows(
        f"""SELECT reason, count(*) AS count, count(DISTINCT id) AS problems, arg_max(answer, (step, key)) AS answer,
            arg_max({_PLACE}, (step, key)) AS place
        FROM rollouts WHERE {TRAITS["unreadable"]} GROUP BY reason
        ORDER BY problems DESC, count DESC, reason LIMIT {_MOST_LISTED}"""
    )
    return [row.pop("place") | row for row in rows]
