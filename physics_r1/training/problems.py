"""The run's problems: read, checked against the model and the reward before the first step, and split."""

from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

from data_gen.errors import InputError
from data_gen.problem import Problem, read_problems
from data_gen.usable import contradicted, faults_of_each, in_words
from physics_r1.config import Recipe
from physics_r1.model.loading import load_prompt_builder
from physics_r1.model.prompts import Prompt, PromptBuilder
from physics_r1.rollouts.grader import open_grader
from physics_r1.runs.continuing import check_folder
from physics_r1.runs.folder import dropped_at_start
from physics_r1.runs.held_out import refuse_leaks, split_for
from physics_r1.runtime.errors import reward_errors
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.fresh import fresh_summary, open_fresh
from physics_r1.training.objective.check import check_objective
from rewards import GradingPool, load_reward

_PROMPTS_CACHED = 512


@dataclass(frozen=True)
class Unusable:
    source: str
    id: str
    cause: str


@dataclass(frozen=True)
class UnusableInSet(Unusable):
    set: str
    """Its name in `data.validation_sets`."""


class Pool:
    """Problems by id, and their prompts. Fresh ones are among them for a step, but never among the `ids`."""

    def __init__(self, problems: list[Problem], builder: PromptBuilder) -> None:
        self.problems = {problem.id: problem for problem in problems}
        self.ids = list(self.problems)
        self._build = lru_cache(_PROMPTS_CACHED)(lambda name: builder.build(self.problems[name]))

    def prompt(self, problem_id: str) -> Prompt:
        try:
            return self._build(problem_id)
        except InputError as error:  # It was sound when the run began.
            raise InputError(f"Problem '{problem_id}' has changed: {error}.") from None

    def prompt_of(self, problem: Problem) -> Prompt:
        """For a problem as the first rank has sent it."""
        self.admit(problem)
        return self.prompt(problem.id)

    def admit(self, problem: Problem) -> None:
        self.problems.setdefault(problem.id, problem)

    def forget_fresh(self) -> None:
        while len(self.problems) > len(self.ids):
            self.problems.popitem()


@dataclass(frozen=True)
class Pools:
    train: Pool
    validation: Pool
    validation_sets: dict[str, list[Problem]]
    dropped: list[Unusable]
    warnings: list[str]

    def summary(self) -> str:
        dropped = f"; {len(self.dropped)} unusable were dropped" if self.dropped else ""
        counts = f"{len(self.train.ids)} problems to train on and {len(self.validation.ids)} held out{dropped}."
        named = [f"{len(problems)} more are held out as {name}." for name, problems in self.validation_sets.items()]
        return "\n".join([" ".join([counts, *named]), *self.warnings])


def load_pool(recipe: Recipe, builder: PromptBuilder, grader: GradingPool, ranks: Ranks | None = None) -> Pools:
    """Read the recipe's data, build every prompt and grade every gold against itself."""
    train, dropped = _usable(recipe.data.train, recipe, builder, grader, ranks)
    if recipe.data.validation:
        validation, more = _usable(recipe.data.validation, recipe, builder, grader, ranks)
        dropped += more
    else:
        train, validation = split_for(recipe, train)
    sets = {}
    for name, source in recipe.data.validation_sets.items():
        sets[name], more = _usable(source, recipe, builder, grader, ranks, name)
        dropped += [UnusableInSet(each.source, each.id, each.cause, name) for each in more]
    check = partial(refuse_leaks, recipe, train, validation, sets)
    warnings = ranks.once(check) if ranks else check()
    return Pools(Pool(train, builder), Pool(validation, builder), sets, dropped, warnings)


def reward_coverage(reward: str, pool: Pool) -> str:
    with reward_errors():
        counts = load_reward(reward).coverage([problem.record() for problem in pool.problems.values()])
    terms = ", ".join(f"{name} {count}" for name, count in counts.items())
    return f"Reward {reward}. Problems that each term applies to, of {len(pool.ids)}: {terms}."


def load_pool_alone(recipe: Recipe) -> Pools:
    """Outside a run: without its ranks and its weights."""
    with open_grader(recipe.reward, recipe.grading) as grader:
        return load_pool(recipe, load_prompt_builder(recipe.model, recipe.prompt), grader)


def preview(recipe: Recipe) -> str:
    """For `train --dry-run`: every check that needs no weights, and a look at what the model would read."""
    notes = check_folder(recipe)
    check_objective(recipe.algorithm, recipe.rollout.group_size)
    pools = load_pool_alone(recipe)
    if recipe.fresh.families:
        builder = load_prompt_builder(recipe.model, recipe.prompt)
        with TemporaryDirectory() as folder, open_fresh(recipe, builder, (), Path(folder), {}):
            notes.append(fresh_summary(recipe))
    problems = pools.train.problems.values()
    example = next((problem for problem in problems if problem.images), next(iter(problems)))
    prompt = pools.train.prompt(example.id)
    figures = "".join(f", a figure of {image.width} x {image.height}" for image in prompt.images)
    return "\n".join(
        [
            *notes,
            pools.summary(),
            reward_coverage(recipe.reward, pools.train),
            f"\nThe prompt for '{example.id}' ({len(prompt.ids)} tokens{figures}):\n",
            prompt.text,
        ]
    )


def _usable(
    source: str,
    recipe: Recipe,
    builder: PromptBuilder,
    grader: GradingPool,
    ranks: Ranks | None,
    name: str | None = None,
) -> tuple[list[Problem], list[Unusable]]:
    problems = ranks.here(lambda: read_problems(source)) if ranks else read_problems(source)
    earlier = partial(dropped_at_start, recipe, source, name)
    faults = ranks.once(earlier) if ranks else earlier()
    if faults is None:
        faults = _faults(problems, recipe.rollout.max_tokens, builder, grader, ranks)
        if faults and (recipe.data.unusable == "error" or len(faults) == len(problems)):
            advice = "Correct them, or set data.unusable=drop to leave them out." if len(faults) < len(problems) else ""
            error = InputError(f"{in_words(source, faults, len(problems), '  ')}\n{advice}".strip())
            raise ranks.on_all(error) if ranks else error
    dropped = [Unusable(source, *fault) for fault in faults.items()]
    return [problem for problem in problems if problem.id not in faults], dropped


def _faults(
    problems: list[Problem], max_tokens: int, builder: PromptBuilder, grader: GradingPool, ranks: Ranks | None
) -> dict[str, str]:
    """By id, in the file's order. Building a prompt opens its figures, so the first tier leaves them shut."""

    def share(rank: int, count: int) -> dict[str, str]:
        own = problems[rank::count]
        found = {name: fault.cause for name, fault in faults_of_each(own, grader, open_figures=False).items()}
        for problem in own:
            try:
                if problem.id not in found:
                    builder.build(problem, max_tokens)
            except InputError as error:
                found[problem.id] = str(error)
        return found

    shares = ranks.each(lambda: share(ranks.rank, ranks.count)) if ranks else [share(0, 1)]
    faults = {name: cause for each in shares for name, cause in each.items()}
    faults |= contradicted(problem for problem in problems if problem.id not in faults)
    return {problem.id: faults[problem.id] for problem in problems if problem.id in faults}
