"""An eval from end to end: check, sample, grade, judge, summarize and report."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import cache_of, locked
from data_gen.llm.chat import SAMPLING
from data_gen.problem import Problem
from physics_r1.evaluation.collection import Collection, open_collection, problems_of
from physics_r1.evaluation.folder import EvalFolder
from physics_r1.evaluation.judging.golds import Gold, agreed_by_twins, short_golds
from physics_r1.evaluation.judging.judges import Judge, open_judge
from physics_r1.evaluation.judging.liberal import judge_liberally, keep_rulings
from physics_r1.evaluation.judging.paper_protocol import apply_paper_rules, departures
from physics_r1.evaluation.leaks import check_leaks
from physics_r1.evaluation.options import Options
from physics_r1.evaluation.plan import planned
from physics_r1.evaluation.report import eval_page
from physics_r1.evaluation.results import JUDGED, NOT_JUDGED, SCORES, Result, grade_strictly, open_checker
from physics_r1.evaluation.summary import summarize
from physics_r1.problems.benchmarks import Benchmark, load_benchmark
from physics_r1.problems.questions import OPEN_SUFFIX, lacks_figure
from physics_r1.rollouts.responses import Responses
from physics_r1.runs.audited import audit_status
from physics_r1.runtime.errors import listed
from physics_r1.runtime.progress import say
from rewards import GRADER_VERSION


@dataclass(frozen=True)
class _Eval:
    """One that has been checked, and has written nothing yet."""

    options: Options
    folder: EvalFolder
    benchmark: Benchmark
    judges: list[Judge]
    collection: Collection
    problems: list[Problem]
    open_forms: list[Problem]


def evaluate(options: Options) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Write the files of each eval, and give its folder and summary. All are checked before the first is sampled."""
    benchmarks = {name: load_benchmark(name, options.data) for name in options.benchmarks}
    waiting = deque(_checked(each, benchmarks[each.benchmark]) for each in planned(options))
    done: dict[str, list[EvalFolder]] = {name: [] for name in benchmarks}
    while waiting:
        # Those of one model share an engine. Responses are let go with their eval, as a curve has many.
        evals = [waiting.popleft()]
        while waiting and options.model and waiting[0].options.checkpoint == evals[0].options.checkpoint:
            evals.append(waiting.popleft())
        with ExitStack() as locks:
            for each in evals:
                locks.enter_context(locked(each.folder.path, "--out"))
            leaks = [check_leaks(each.collection.description, each.problems) for each in evals]
            _sample(evals, done)
            for each, found in zip(evals, leaks, strict=True):
                each.collection.end(each.folder)
                yield each.folder.path, _scored(each, found)
                done[each.options.benchmark].append(each.folder)


def _checked(options: Options, benchmark: Benchmark) -> _Eval:
    folder = EvalFolder(options.out)
    folder.refuse_foreign_files(options.responses)
    judges = [open_judge(name, folder.path / "judge-cache", options) for name in options.judge]
    collection = open_collection(options, benchmark, folder)
    problems, open_forms = problems_of(benchmark, collection.description)
    if options.limit and collection.description["limit"] != options.limit:
        say(f"{folder.path} has finished with more problems, and keeps them. For fewer, choose another --out.")
    # A judge's fault must show before the GPUs have worked. Where all its verdicts may be cached, it need not be there.
    if collection.lacking([*problems, *open_forms]) or not (folder.path / "judge-cache").exists():
        try:
            for judge in judges:
                judge.check()
        except InputError as error:
            raise InputError(
                f"{error}\nOr leave out --judge now, and add it later: nothing is sampled again."
            ) from None
    return _Eval(options, folder, benchmark, judges, collection, problems, open_forms)


def _sample(evals: Sequence[_Eval], done: Mapping[str, Sequence[EvalFolder]]) -> None:
    jobs = []
    for each in evals:
        asked, options = [*each.problems, *each.open_forms], each.options
        jobs.append(each.collection.begin(asked, each.folder, options, done[options.benchmark]))
    if local := list(filter(None, jobs)):
        from physics_r1.rollouts.local import sample_together

        sample_together(local)


def _scored(checked: _Eval, leaks: dict[str, Any] | None) -> dict[str, Any]:
    options, folder, benchmark, judges = checked.options, checked.folder, checked.benchmark, checked.judges
    collection, problems, open_forms = checked.collection, checked.problems, checked.open_forms
    description = collection.description
    samples, usage = description["samples"], list(collection.usage.items())
    warnings = [*benchmark.warnings, *_unscored(collection, benchmark, [*problems, *open_forms])]
    responses = collection.to_grade(options)
    with open_checker(len(problems) * samples) as checker:
        golds: dict[str, Gold] = {}
        # Where a file has short golds, one that is absent was left out on purpose.
        if not any(problem.answer for problem in benchmark.problems):
            # All evals share the cache, so that the models that they compare are held to the same golds.
            reader = open_judge(options.judge[0], cache_of("golds"), options) if judges else None
            golds = agreed_by_twins(short_golds(problems, folder, checker, reader, warnings.append), problems, checker)
            usage += [(f"{reader.name}, reading golds", reader.usage)] if reader else []
        results = _results(problems, golds, responses, samples, False)
        results += _results(open_forms, {}, responses, samples, True)
        grade_strictly(results, checker)
    names = _judge(results, judges, folder, description, benchmark)
    usage += [(f"{judge.name}, judging", judge.usage) for judge in judges]
    description |= {"judges": names, "leaks": leaks}
    lines = list(map(Result.record, results))
    summary = summarize(results, lines, samples) | description
    summary |= {
        "grader": GRADER_VERSION,
        "usage": {name: asdict(spent) for name, spent in usage},
        "pool_audit": audit_status(description["sampling"], problems),
        "warnings": warnings + _warnings(results, options, description, benchmark),
    }
    graded = (result.problem for result in results if not result.sample)
    folder.finish(description, graded, lines, eval_page(summary, results), summary)
    return summary


def _judge(
    results: Sequence[Result],
    judges: Sequence[Judge],
    folder: EvalFolder,
    description: dict[str, Any],
    benchmark: Benchmark,
) -> list[str]:
    """Add the rulings of the `judges`, and of those that an earlier command named. Returns the names of all."""
    names, kept = keep_rulings(results, folder, description, [judge.name for judge in judges])
    for score, judge in zip_longest(JUDGED[: len(names)], judges):
        judge_liberally(results, judge, benchmark.protocol.tolerance, score)
    if description["protocol"] == "paper":
        apply_paper_rules(results, judges[0] if judges else None, benchmark.protocol, "paper_liberal" in kept)
    return names


def _results(
    problems: Sequence[Problem], golds: dict[str, Gold], responses: Responses, samples: int, opened: bool
) -> list[Result]:
    results = []
    for problem in problems:
        origin, lacking = "given" if problem.answer else None, lacks_figure(problem)
        if (gold := golds.get(problem.id)) and gold.answer:
            problem, origin = problem.model_copy(update={"answer": gold.answer}), gold.origin
        for sample in range(samples):
            response = responses.get((problem.id, sample))
            blind = bool(response and response.without_figure) or (lacking and not (response and response.figures))
            results.append(Result(problem, sample, response, blind, origin, opened))
    return results


def _unscored(collection: Collection, benchmark: Benchmark, asked: Sequence[Problem]) -> list[str]:
    """Names the responses that are in no score, but for those that --limit or --where leaves out."""
    part, scored = collection.description["limit"] or collection.description["where"], {each.id for each in asked}
    scored |= {
        each.id + end
        for each in (benchmark.problems if part else ())
        if each.id not in scored
        for end in ("", OPEN_SUFFIX)
    }
    names = list(dict.fromkeys(name for name, _ in collection.responses if name not in scored))
    if not names:
        return []
    unasked = names[0].endswith(OPEN_SUFFIX) and not collection.description["without_options"]
    mend = "For the format gradient, add --without-options" if unasked else f"{benchmark.name} does not ask those"
    return [f"The responses to {listed(map(repr, names))} are in no score. {mend}."]


def _warnings(
    results: Sequence[Result], options: Options, description: dict[str, Any], benchmark: Benchmark
) -> list[str]:
    warnings, sampling = [], description["sampling"]
    for name in SAMPLING:
        if description.get(f"{name}_refused"):
            warnings.append(f"The model refused the {name} {sampling[name]:g}, and was sampled at its own.")
    for opened, fate in (
        (False, "are missing, and count as wrong"),
        (True, "without options are missing, and their problems are left out of the format gradient"),
    ):
        asked = [result for result in results if result.is_open_form == opened]
        if missing := [result for result in asked if result.missing]:
            cause = (missing[0].response and missing[0].response.error) or "there is no response"
            first = f"For '{missing[0].problem.id}': {cause.rstrip('.')}."
            again = " The same command asks for them again." if options.model else ""
            warnings.append(f"{len(missing):,} of {len(asked):,} responses {fate}. {first}{again}")
    for name in results[0].rulings:
        if failed := [result for result in results if result.rulings[name].status == "judge_failed"]:
            as_wrong = name == "paper_liberal" and any(result.rulings[name] != NOT_JUDGED for result in failed)
            fate = "count as wrong, as in the paper" if as_wrong else "are left out with their problems"
            warnings.append(
                f"{SCORES[name]}: {len(failed):,} responses have no verdict, and {fate}. For "
                f"'{failed[0].problem.id}': {failed[0].rulings[name].reason.rstrip('.')}. "
                "With --judge, the command repeats the calls that did not finish, and no others."
            )
    if description["protocol"] == "paper":
        if "paper_liberal" not in results[0].rulings and benchmark.protocol.paper_judge != "letter":
            warnings.append("The paper's figures are liberal. For a score that compares with them, add --judge.")
        has_figures = any(result.problem.images for result in results)
        if lacking := sampling and departures(sampling, benchmark.protocol, has_figures):
            warnings.append(f"These responses were not sampled as the paper's were, with {' '.join(lacking)}.")
    return warnings
