"""Two evals side by side, by the problems that flipped."""

from starlette.responses import Response

from physics_r1.evaluation.comparing.finished import differences
from physics_r1.evaluation.comparing.paired import contrast, flipped, read_sets, seed_notes
from physics_r1.evaluation.results import SCORES
from physics_r1.viewer.subjects.evals import SPLIT, Eval
from physics_r1.viewer.views.groups import summary_of, with_responses
from physics_r1.viewer.visit import NotFound, Visit

_BEFORE, _AFTER, _SAMPLES_SHOWN = 20, 80, 4


def compare(visit: Visit) -> Response:
    visit.subject = None
    evals = [each for each in (visit.site.open(visit.get(side)) for side in "ab") if isinstance(each, Eval)]
    if len(evals) < 2:
        raise NotFound("Choose two evals to compare.")
    a, b, doubts = evals[0].kept(
        "compared", [*evals[0].watched(), *evals[1].watched()], lambda: read_sets([evals[0].path], [evals[1].path])
    )
    scores = [name for name in a.first.scores if name in b.first.scores]
    score = visit.get("score") if visit.get("score") in scores else "strict"
    flips = flipped(a, b, score)
    ways = {"all": flips, "gained": [f for f in flips if f.b > f.a], "lost": [f for f in flips if f.b < f.a]}
    listed = ways.get(visit.get("show"), flips)
    at = next((number for number, flip in enumerate(listed) if flip.id == visit.get("id")), 0)
    sides = [_side(each, listed[at].id, score) for each in evals] if listed else []
    notes = [*doubts, *differences(a.first, b.first).values(), *a.first.leak_notes(), *b.first.leak_notes()]
    return visit.page(
        "compare",
        notes=[*notes, *(note for each in evals for note in each.notes())],
        evals=evals,
        scores={name: SCORES[name] for name in scores},
        score=score,
        row=contrast(score, a, b),
        caveats=seed_notes(a, b, "A", "B"),
        ways=ways,
        listed=listed,
        at=at,
        window=listed[max(0, at - _BEFORE) : at + _AFTER],
        problem=evals[0].problem(listed[at].id) if listed else None,
        sides=sides,
    )


def _side(subject: Eval, name: str, score: str) -> dict[str, object]:
    """Its responses under this score's verdicts, those that go with the majority first."""
    for file in subject.files_of(SPLIT, 0):
        subject.index.add(file)
    rows = subject.index.rows("FROM rollouts WHERE id = $id ORDER BY key", id=name)
    for row in rows:
        result = subject.results().get((name, row["sample"]), {})
        row |= {"status": result.get(f"{score}_status", "ungraded"), "reason": result.get(f"{score}_reason", "")}
    solved = 2 * sum(row["status"] == "correct" for row in rows) > len(rows)
    shown = sorted(rows, key=lambda row: (row["status"] == "correct") != solved)[:_SAMPLES_SHOWN]
    return {"eval": subject, "summary": rows and summary_of(rows), "rollouts": with_responses(subject, shown)}
