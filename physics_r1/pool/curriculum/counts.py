"""Samples the rollouts that are still lacking, counts the right ones, and decides by the count.

Rollouts are filed by the sampling settings and by what is asked. So another band, another id, a mended gold, more
problems or more rollouts sample only what is new.
"""

import hashlib
import itertools
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from data_gen.errors import InputError
from data_gen.files import locked, write_whole, writing_to
from data_gen.problem import Problem
from data_gen.sources.source import Skipped
from data_gen.usable import NO_ANSWER, unusable
from physics_r1.pool.curriculum.settings import Band, Settings
from physics_r1.problems.benchmarks import digest
from physics_r1.problems.consensus import GOLD_FIELDS, Agreement, Consensus, Tally
from physics_r1.rollouts.grader import open_grader
from physics_r1.rollouts.model_spec import ModelSpec
from physics_r1.rollouts.responses import Journal, Response
from physics_r1.runtime.errors import RunError
from physics_r1.runtime.progress import progress, say
from rewards import GradingPool, Status

COUNTS_VERSION = 2
"""Raised when the counts hold more, so that a pool counts its stored rollouts again."""
_BATCH = 256
_CONTENTS = "model.json"


@dataclass
class Count:
    problem: Problem
    passes: int = 0
    ungraded: int = 0
    """Rollouts on which the checker timed out. They are neither right nor wrong, as in training."""
    truncated: int = 0
    fault: str | None = None
    """Why it cannot be trained on. Then it has no rollouts."""
    commonest: Consensus | None = None
    tally: Tally = field(init=False)

    def __post_init__(self) -> None:
        self.tally = Tally({name: getattr(self.problem, name) for name in GOLD_FIELDS})

    @property
    def suspect(self) -> bool:
        return bool(self.commonest and self.commonest.suspect)

    def dropped(self, band: Band) -> Skipped | None:
        name, passes = self.problem.id, f"{self.passes} of {band.rollouts}"
        if self.fault:
            return Skipped(name, "it cannot be trained on", self.fault)
        if self.passes < band.low and self.commonest and self.suspect:
            common = f"{self.commonest.count} rollouts answer {self.commonest.answer!r}"
            return Skipped(name, "its gold is suspect", ", ".join(filter(None, [passes, common, self.commonest.cause])))
        if self.passes < band.low:
            return Skipped(name, "it is solved too rarely" if self.passes else "it is never solved", passes)
        if self.passes + self.ungraded > band.high:
            always = self.passes + self.ungraded == band.rollouts
            return Skipped(name, "it is always solved" if always else "it is solved too often", passes)
        return None

    def record(self, band: Band) -> dict[str, object]:
        dropped = self.dropped(band)
        counts = {"pass_count": self.passes, "rollouts": 0 if self.fault else band.rollouts}
        line = {"id": self.problem.id, **counts, "truncated": self.truncated, "ungraded": self.ungraded}
        line |= self.commonest.record() if self.commonest else {}
        return line | {"kept": not dropped} | ({"reason": self.fault or dropped.reason} if dropped else {})


def apply_band(counts: list[Count], band: Band) -> tuple[list[Problem], list[Skipped]]:
    """The kept problems, with their counts in `metadata`, and the others."""
    kept, dropped = [], []
    for count in counts:
        if reason := count.dropped(band):
            dropped.append(reason)
        else:
            metadata = count.problem.metadata | {"pass_count": count.passes, "rollouts": band.rollouts}
            kept.append(count.problem.model_copy(update={"metadata": metadata}))
    return kept, dropped


Questions = dict[str, list[Count]]
"""The problems that ask the same, by its digest."""


def count_passes(problems: Sequence[Problem], settings: Settings, store: Path, setting: str) -> list[Count]:
    """One count for each problem, in order. `setting` is what the user changes to get another `store`."""
    recipe, folder = settings.spec.recipe, rollout_folder(settings.spec, store)
    counts, journal = [Count(problem) for problem in problems], Journal(folder)
    with open_grader(recipe.reward, recipe.grading, store, "verdict") as grader:
        questions = _gradable(counts, grader)
        with locked(folder, setting):
            with writing_to(folder, setting):
                write_whole(folder / "settings.json", json.dumps(settings.spec.settings(), indent=2) + "\n")
                _record_contents(settings.spec, folder)
            _sample(questions, settings, journal)
            with writing_to(folder, setting):
                _record_contents(settings.spec, folder)  # A hub model has a commit once it is downloaded.
            _grade(questions, settings.band.rollouts, journal, grader)
    if all(count.fault for count in counts):
        raise InputError(f"No problem can be trained on. For '{counts[0].problem.id}': {counts[0].fault}.")
    # Not by the recipe's reward, which may be slow or call a judge.
    with (
        GradingPool("binary", recipe.grading.workers) as checker,
        progress("Comparing answers", len(counts)) as advance,
    ):
        for count, commonest in zip(counts, Agreement(checker).find([each.tally for each in counts]), strict=True):
            count.commonest = commonest
            advance(1)
    return counts


def rollout_folder(spec: ModelSpec, store: Path) -> Path:
    """A model that has only moved keeps its rollouts. Another model under the same name gets a folder of its own."""
    first = store / digest(spec.settings() | ({"model": None} if spec.weights else {}))
    contents = _contents(spec)
    with suppress(OSError, ValueError, AttributeError):
        recorded = json.loads((first / _CONTENTS).read_bytes())
        if any(recorded.get(name, value) != value for name, value in contents.items()):
            return first.with_name(f"{first.name}-{digest(contents)}")
    return first


def filed_as(problem: Problem) -> str:
    """The id that its stored rollouts have."""
    figures = [hashlib.sha256(Path(figure).read_bytes()).hexdigest() for figure in problem.images]
    return digest(problem.problem, problem.choices, problem.sub_questions, figures)


def _contents(spec: ModelSpec) -> dict[str, str]:
    """What decides the rollouts beside the settings, as far as it is known without a network."""
    known = spec.contents() | {"precision": spec.recipe.sampler.precision}
    return {name: value for name, value in known.items() if value}


def _record_contents(spec: ModelSpec, folder: Path) -> None:
    with suppress(OSError, ValueError):
        if json.loads((folder / _CONTENTS).read_bytes()).keys() >= _contents(spec).keys():
            return
    write_whole(folder / _CONTENTS, json.dumps(_contents(spec), indent=2) + "\n")


def _gradable(counts: list[Count], grader: GradingPool) -> Questions:
    questions: Questions = {}
    faults = unusable([count.problem for count in counts], grader, open_figures=False)
    for count in counts:
        problem = count.problem
        try:
            asked = filed_as(problem)
        except OSError as error:
            count.fault = f"its figure {error.filename} cannot be read"
            continue
        if fault := faults.get(problem.id):
            count.fault = fault.reason if fault.reason == NO_ANSWER else fault.cause
        else:
            questions.setdefault(asked, []).append(count)
    return questions


def _sample(questions: Questions, settings: Settings, journal: Journal) -> None:
    spec, rollouts = settings.spec, settings.band.rollouts
    saved = {(response.id, response.sample) for response in _saved(journal, questions, rollouts)}
    lacking = {name: [each for each in range(rollouts) if (name, each) not in saved] for name in questions}
    if saved:
        say(f"{len(saved):,} of {len(questions) * rollouts:,} rollouts are already in {journal.folder}.")
    if not any(lacking.values()):
        return
    from physics_r1.model.loading import load_prompt_builder
    from physics_r1.rollouts.local import sample_locally

    builder, wanted = load_prompt_builder(spec.recipe.model, spec.recipe.prompt), []
    for name in filter(lacking.get, lacking):
        problem = questions[name][0].problem
        try:
            # An eval would ask without a figure that it cannot show. Training would not.
            builder.build(problem, response_tokens=1)
        except InputError as fault:
            for count in questions.pop(name):
                count.fault = str(fault)
        else:
            wanted.append((problem.model_copy(update={"id": name}), lacking[name]))
    if wanted:
        sample_locally(spec, wanted, journal)


def _grade(questions: Questions, rollouts: int, journal: Journal, grader: GradingPool) -> None:
    responses, done, total = _saved(journal, questions, rollouts), 0, len(questions) * rollouts
    with progress("Grading", total) as advance:
        while batch := list(itertools.islice(responses, _BATCH)):
            pairs = [(response, count) for response in batch for count in questions[response.id]]
            jobs = [
                (each.text, count.problem.record(), each.thinking_open, each.truncated, each.tokens)
                for each, count in pairs
            ]
            for (response, count), score in zip(pairs, grader.score(jobs), strict=True):
                count.passes += score.verdict.correct
                count.ungraded += score.verdict.status in (Status.TIMEOUT, Status.UNGRADABLE)
                count.truncated += response.truncated
                count.tally.add(score.verdict.status, score.verdict.answer)
            advance(len(batch))
            done += len(batch)
    if done < total:
        raise RunError(f"{total - done:,} rollouts are still lacking. The same command asks for them again.")


def _saved(journal: Journal, questions: Questions, rollouts: int) -> Iterator[Response]:
    """One at a time: the rollouts of a pool take gigabytes."""
    seen = set()
    for response in journal:
        if not response.error and response.id in questions and response.sample < rollouts:
            if (response.id, response.sample) not in seen:
                yield response
            seen.add((response.id, response.sample))
