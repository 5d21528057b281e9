"""Takes a decision, takes one back, and lists them."""

from pathlib import Path

from starlette.responses import Response

from data_gen.decisions import ON_PAIRS, decision_of
from data_gen.errors import InputError
from physics_r1.pool.compared import POOL
from physics_r1.problems.benchmarks import question_digest
from physics_r1.problems.consensus import GOLD_FIELDS
from physics_r1.problems.decisions import how_to_build
from physics_r1.viewer import deciding
from physics_r1.viewer.subjects.audited import Audited
from physics_r1.viewer.subjects.run import Run
from physics_r1.viewer.subjects.subject import Subject
from physics_r1.viewer.visit import NotFound, Visit

_FIELDS = ("pool_id", "benchmark", "eval_id", "verdict", "answer", "unit")
_SHOWN, _OPENING = 100, 80


def listing(visit: Visit) -> Response:
    subject, file = visit.of(Subject), _file(visit)
    made = list(reversed(visit.decided.values()))
    shown = visit.paged(len(made), _SHOWN)
    return visit.page(
        "decisions",
        file=file,
        made=made[shown.start : shown.stop],
        total=len(made),
        shown=shown,
        pending={each.key for each in made if subject.awaits(each)},
        unknown={each.key for each in made if each.typed and subject.problem(each.pool_id) is None},
        how=how_to_build(file),
    )


def decide(visit: Visit) -> Response:
    subject, file = visit.of(Subject), _file(visit)
    decision = decision_of({name: visit.body.get(name) for name in _FIELDS}, "The decision")
    if decision is None:
        raise InputError("The decision has no verdict.")
    if decision.verdict in ON_PAIRS:
        if all(pair.key != decision.key for pair in visit.of(Audited).pairs()):
            raise NotFound("This audit has no such pair.")
        problem = visit.of(Audited).side(POOL, decision.pool_id)
    elif subject.takes_decisions(decision.pool_id):
        problem = subject.problem(decision.pool_id)
    else:
        raise NotFound(f"There is no problem '{decision.pool_id}' to decide on here.")
    row = {name: value for name in _FIELDS if (value := getattr(decision, name))}
    if problem and decision.verdict == "new_gold":
        gold = {name: getattr(problem, name) for name in GOLD_FIELDS} | {
            "answer": decision.answer,
            "unit": decision.unit,
        }
        if fault := subject.shared.agreement.checker.check_golds([gold])[0]:
            cause = fault.removeprefix("the gold cannot be read: ").rstrip(".")
            raise InputError(f"'{decision.answer[:80]}' cannot be the gold: {cause}.")
        row["was"] = " ".join(filter(None, [problem.answer, problem.unit]))
    # A problem that is known only from its rollouts lacks its options, and so its digest.
    if problem and not (isinstance(subject, Run) and problem.id not in subject.records()):
        row |= {"problem": problem.problem[:_OPENING], "question": question_digest(problem)}
    deciding.decide(file, row)
    return Response(status_code=204)


def undo(visit: Visit) -> Response:
    pool_id, benchmark, eval_id = (str(visit.body.get(name) or "") for name in _FIELDS[:3])
    if (pool_id, benchmark, eval_id) not in visit.decided:
        raise NotFound("That decision is gone already, or its file cannot be read.")
    deciding.undo(_file(visit), (pool_id, benchmark, eval_id))
    return Response(status_code=204)


def _file(visit: Visit) -> Path:
    if file := visit.of(Subject).decisions_file():
        return file
    raise NotFound("An eval takes no decisions. Correct the benchmark's own file, and run the eval again.")
