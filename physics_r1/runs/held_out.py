"""A run's held-out problems: the validation split, and the last check that none of them is trained on.

That check is lexical, and no substitute for `audit`. Imports no ML library.
"""

import shlex
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from data_gen.audit import LexicalMatch, leaks, lexical_matches
from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.config import Recipe
from physics_r1.config.begun import has_former_defaults
from physics_r1.problems.benchmarks import load_benchmark
from physics_r1.runs.folder import begun_run, stored_recipe
from physics_r1.runs.lineage import seen_by
from physics_r1.runtime.errors import listed
from physics_r1.runtime.outputs import read_lines
from physics_r1.runtime.seeds import derive_seed

Split = tuple[list[Problem], list[Problem]]
"""The problems to train on, and those held out, each in the pool's order."""
_SHOWN = 3


def split_for(recipe: Recipe, problems: list[Problem]) -> Split:
    """A run that has begun keeps the split that it had."""
    folder, size = Path(recipe.output_dir), recipe.data.validation_size
    if not (run := begun_run(folder)):
        return split(problems, size)
    if "held_out" in run:
        return _parted(problems, set(run["held_out"]))
    return _first_split(folder, problems, size)


def split(problems: list[Problem], size: int) -> Split:
    """Hold out up to `size` problems, chosen by content alone.

    Copies, edited copies and translations stay on one side. Variants with other numbers may be on both.
    """
    twins: list[tuple[str, str]] = []
    while True:
        train, held = _parted(problems, _chosen(problems, size, twins))
        across = [(match.pool_id, match.eval_id) for match in leaks(train, held) if match.is_twin]
        if not across:
            return train, held
        twins += across


def refuse_leaks(
    recipe: Recipe, train: list[Problem], validation: list[Problem], sets: Mapping[str, list[Problem]] = {}
) -> list[str]:
    """Refuses a run that would see a held-out problem, unless the recipe allows it. Returns the warnings."""
    data, folder = recipe.data, Path(recipe.output_dir)
    run = begun_run(folder)
    # Such a run was let in with all but exact copies, and has trained on them since.
    began = stored_recipe(run, folder).data if run and has_former_defaults(run) else None
    examples = [
        Problem(id=f"example {number}", problem=example.problem)
        for number, example in enumerate(recipe.prompt.examples, 1)
        if example.problem
    ]
    # The validation problems choose the best checkpoint, so a benchmark is kept from them too.
    used = {data.train: train, data.validation: validation} if data.validation else {data.train: train + validation}
    named = {data.validation_sets[name]: problems for name, problems in sets.items()}
    used = named | used | {"prompt.examples": examples}
    warnings, refusals = [], []

    def judge(source: str, name: str, found: list[LexicalMatch], admitted: bool) -> None:
        text = f"{len(found):,} problems of {source} are also held out, in {name}: {_pairs(found)}."
        if data.allow_leaks or (admitted and all(match.kind != "same" for match in found)):
            warnings.append(f"Warning: {text} Accuracy there is not held-out accuracy.")
        else:
            refusals.append(f"{text}\n{_advice(recipe, source, name)}")

    held_out = [(data.validation or "the validation split", validation), *named.items()]
    for name, problems in held_out:
        matches = lexical_matches(train, problems)
        if twins := [match for match in matches if match.is_twin]:
            judge(data.train, name, twins, admitted=began is not None)
        if variants := [match for match in matches if not match.is_twin]:
            warnings.append(
                f"Warning: {len(variants):,} of {len(train):,} training problems are renumbered copies or near "
                f"relatives of one in {name}, such as {_pairs(variants[:1])}. "
                "Accuracy there says little about new kinds of problem."
            )
    # A checkpoint or an export of an earlier run brings along all that it was trained on.
    inherited = [seen for seen in seen_by(Path(recipe.model.weights)) if seen.trace.use == "trained"]

    def known(problems: list[Problem], name: str) -> str | None:
        hits = {repr(each): None for seen in inherited for each in seen.hits(problems)}
        text = (
            f"The model {recipe.model.weights} was itself trained on {len(hits):,} problems of {name}: {listed(hits)}."
        )
        return text if hits else None

    for name, problems in held_out:
        if text := known(problems, name):
            warnings.append(f"Warning: {text} Accuracy there is not held-out accuracy.")
    for name in dict.fromkeys(data.benchmarks):
        benchmark = load_benchmark(name).problems
        if (text := known(benchmark, name)) and (data.allow_leaks or run):
            warnings.append(f"Warning: {text} Accuracy there is not held-out accuracy.")
        elif text:
            refusals.append(f"{text}\nStart from a model that has not seen them.")
        for source, problems in used.items():
            matches = lexical_matches(problems, benchmark)
            if found := [match for match in matches if match.kind != "alike"]:
                judge(source, name, found, admitted=began is not None and name in began.benchmarks)
            elif matches:
                warnings.append(
                    f"Warning: {len(matches):,} problems of {source} are worded much like one in {name}, with other "
                    f"numbers and other sentences, such as {_pairs(matches[:1])}. `physics-r1 audit` removes them."
                )
    if refusals:
        raise InputError("\n".join([*refusals, "To train on them all the same, set data.allow_leaks=true."]))
    return warnings


def _chosen(problems: list[Problem], size: int, twins: list[tuple[str, str]]) -> set[str]:
    """Whole families, while there is room."""
    size = min(size, max(1, len(problems) // 5), len(problems) - 1)
    ties: dict[str, list[object]] = {
        problem.id: [_content(problem), *([problem.pair] if problem.pair else [])] for problem in problems
    }
    for number, pair in enumerate(twins):
        for name in pair:
            ties[name].append(number)
    relatives = defaultdict(list)
    for name, own in ties.items():
        for tie in own:
            relatives[tie].append(name)
    held: set[str] = set()
    for problem in sorted(problems, key=lambda problem: derive_seed(_content(problem)[0])):
        family = [problem.id]
        for member in family:
            family += [relative for tie in ties[member] for relative in relatives.pop(tie, [])]
        # A family that has been met before has lost its ties, and is only the problem itself.
        if len(family) > 1 and len(held) + len(set(family)) <= size:
            held.update(family)
    return held


def _content(problem: Problem) -> tuple[str, ...]:
    return " ".join(problem.problem.split()), *(problem.choices or ()), *problem.images


def _parted(problems: list[Problem], held: set[str]) -> Split:
    return [each for each in problems if each.id not in held], [each for each in problems if each.id in held]


def _first_split(folder: Path, problems: list[Problem], size: int) -> Split:
    """Of a run that did not record it: read from its validation rollouts, or else worked out as it was then."""
    for path in sorted(folder.glob("rollouts/validation-*.jsonl")):
        with suppress(ValueError, KeyError, TypeError):
            return _parted(problems, {line["id"] for line in read_lines(path, "Remove it")})
    train, held = _parted(problems, _chosen(problems, size, []))
    while copied := {match.eval_id for match in leaks(train, held) if match.kind == "same"}:
        train, held = _parted(problems, {problem.id for problem in held} - copied)
    return train, held


def _advice(recipe: Recipe, source: str, held_out: str) -> str:
    key = next((key for key, file in recipe.data.sources.items() if file == source), None)
    if not key:
        return "Choose other examples."
    out = f"{Path(source).stem}-without-{Path(held_out).stem}"
    command = shlex.join(["physics-r1", "audit", source, "--against", held_out, "--out", out])
    anew = " and another output_dir" if begun_run(Path(recipe.output_dir)) else ""
    return f"Remove them with `{command}`, and set {shlex.quote(f'data.{key}={out}/clean.jsonl')}{anew}."


def _pairs(matches: Sequence[LexicalMatch]) -> str:
    shown = ", ".join(f"'{match.pool_id}' as '{match.eval_id}' ({match.reason})" for match in matches[:_SHOWN])
    return shown + (", ..." if len(matches) > _SHOWN else "")
