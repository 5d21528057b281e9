"""Gets an eval's responses: from a file, from its folder, or by sampling those that are still lacking."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.llm import ChatClient, Usage, parse_endpoint
from data_gen.llm.chat import SAMPLING
from data_gen.problem import Problem
from data_gen.sources.formats.table import parse_columns
from physics_r1.evaluation.folder import EvalFolder
from physics_r1.evaluation.judging.paper_protocol import with_the_papers_limits
from physics_r1.evaluation.options import Options
from physics_r1.problems.benchmarks import Benchmark, digest, question_digest
from physics_r1.problems.questions import OPEN_SUFFIX, chosen_problems, figure_digests, figures_differ
from physics_r1.problems.subsets import conditions, subset
from physics_r1.rollouts.hosted import sample_hosted
from physics_r1.rollouts.model_spec import MAX_TOKENS, ModelSpec, configuration_today, find_model, label_of, overridden
from physics_r1.rollouts.responses import Journal, Responses, encoded, numbered_from_zero, read_responses
from physics_r1.runtime.errors import RunError, listed
from physics_r1.runtime.progress import say
from rewards.answers.extracting.thinking import closes_unopened, reply_of
from rewards.inputs.backslashes import lost_backslash, with_backslashes
from rewards.inputs.settings import flatten

_EXCEL_CELL_CHARACTERS = 32_767
_CLOSING_SHARE = 0.1
"""Fewer closing tags than this may be strays from a model that does not think."""
_LIMIT_SEED = 0
"""Not `--seed`: evals with other seeds have to be over the same problems."""
_MODEL_KEYS = ("weights", "content", "adapter")

Description = dict[str, Any]
Job = tuple[ModelSpec, list[tuple[Problem, list[int]]], Journal]


def undamaged(responses: Responses, place: Path) -> Responses:
    """With the backslashes back that JSON took for escapes. Refuses the damage that cannot be undone."""
    foreign = {key: response for key, response in responses.items() if not response.question}
    lengths = {key: len(response.text) for key, response in foreign.items()}
    if max(lengths.values(), default=0) == _EXCEL_CELL_CHARACTERS:
        cut = {repr(name): None for (name, _), length in lengths.items() if length == _EXCEL_CELL_CHARACTERS}
        raise InputError(
            f"{place}: the responses to {listed(cut)} have {_EXCEL_CELL_CHARACTERS:,} characters, where Excel cuts a "
            "cell off. Grade the original file."
        )
    mended = {
        key: replace(response, content=encoded(with_backslashes(response.text)))
        for key, response in foreign.items()
        if lost_backslash(response.text)
    }
    # In a file that has lost some backslashes, a line break before "u" may as well be one more.
    for key, response in foreign.items() if mended else ():
        if doubt := lost_backslash(response.text, sure=False):
            raise InputError(f"{place}: the response to '{key[0]}' {doubt}.")
    return responses | mended


def with_thinking(responses: Responses, opened: bool | None, place: Path) -> Responses:
    """A chat template may end in `<think>`. Responses then close a tag that they never opened, unless unfinished.

    `opened` is the user's word on it. A record's own `thinking_open` comes first.
    """
    unknown = {key: each for key, each in responses.items() if not (each.thinking_known or each.error)}
    if opened is None:
        closing = sum(closes_unopened(each.text) for each in responses.values() if not each.thinking_known)
        unclosed = sum(reply_of(each.text, True) is None for each in unknown.values() if not each.truncated)
        opened = closing > 0
        if closing and closing < _CLOSING_SHARE * (closing + unclosed):
            raise InputError(
                f"{place}: {closing:,} responses close their thinking, and {unclosed:,} do not. If their prompt ended "
                "in <think>, those never finished thinking, and have no answer: add --thinking-open. If the model "
                "does not think, add --no-thinking-open."
            )
    return responses | {key: replace(each, thinking_open=True) for key, each in unknown.items() if opened}


@dataclass
class Collection:
    """Making one checks all that can be checked, writes nothing and uses no network."""

    stored: Description | None
    """What `eval.json` held."""
    description: Description
    """What it is to hold."""
    responses: Responses
    spec: ModelSpec | None = None
    fresh: bool = False
    """Sampling has not begun, so the model is yet to be asked how it wants to be sampled."""
    replaced: bool = False
    """The responses are others than the folder holds."""
    stamped: bool = False
    usage: dict[str, Usage] = field(default_factory=dict)
    _wanted: bool = False

    def lacking(self, problems: Sequence[Problem]) -> list[tuple[Problem, list[int]]]:
        samples = range(self.description["samples"] if self.spec else 0)
        wanted = [(problem, [each for each in samples if self._is_open((problem.id, each))]) for problem in problems]
        return [(problem, numbers) for problem, numbers in wanted if numbers]

    def begin(
        self, problems: Sequence[Problem], folder: EvalFolder, options: Options, others: Sequence[EvalFolder] = ()
    ) -> Job | None:
        """Record the eval, and ask a hosted model. Returns what a local one is to sample. The caller holds the lock.

        `others` are finished evals of this benchmark. One that asked the same weights alike gives its responses.
        """
        if folder.description() != self.stored:
            raise InputError(f"Another eval has just written to {folder.path}. Run the command again.")
        if self.spec and self.fresh:
            self.spec = self.spec.begun(self.description["samples"])
            self.description |= self.spec.described()
        self._wanted = bool(self.lacking(problems))
        for other in others if self._wanted else ():
            if other.summary()["sampling"] == self.description["sampling"]:
                self.responses |= {key: each for key, each in other.responses().items() if self._is_open(key)}
        wanted, client = self.lacking(problems), None
        if wanted and self.spec and self.spec.hosted:
            client = ChatClient(self.spec.name, concurrency=options.concurrency, timeout=options.timeout or 900)
            client.check()
            self.usage[client.name] = client.usage
        if self.replaced:
            folder.replace_responses(self.description, self.responses)
        else:
            if self._wanted:  # The summary must not outlive the responses that it is of.
                (folder.path / "summary.json").unlink(missing_ok=True)
            folder.write_json("eval.json", self.description)
        if wanted and self.spec:
            if not client:
                return self.spec.pinned(self.description["sampling"]["content"]), wanted, folder.journal
            self._sample_hosted(client, self.spec, wanted, folder)
        return None

    def end(self, folder: EvalFolder) -> None:
        """Leave all responses in the folder."""
        if self._wanted:
            self.responses |= {key: each for key, each in folder.journal.read().items() if self._is_open(key)}
        if self._wanted or self.stamped or folder.journal.files():
            folder.save_responses(self.responses)
        if self._wanted and all(response.error for response in self.responses.values()):
            first = next(iter(self.responses.values()))
            raise RunError(f"No problem got a response. For '{first.id}': {str(first.error).rstrip('.')}.")

    def to_grade(self, options: Options) -> Responses:
        """The responses as the grader is to see them. The folder keeps them as they came."""
        sampling, place = self.description["sampling"], options.responses or options.out
        if sampling and not parse_endpoint(sampling["model"]):
            return self.responses
        responses = self.responses if sampling else undamaged(self.responses, place)
        return with_thinking(responses, self.description["thinking_open"], place)

    def _is_open(self, key: tuple[str, int]) -> bool:
        return key not in self.responses or bool(self.responses[key].error)

    def _sample_hosted(
        self, client: ChatClient, spec: ModelSpec, wanted: list[tuple[Problem, list[int]]], folder: EvalFolder
    ) -> None:
        try:
            sample_hosted(client, spec, wanted, folder.journal)
        finally:
            if refused := {f"{name}_refused": True for name in SAMPLING if name in client.refused}:
                self.description |= refused
                folder.write_json("eval.json", self.description)


def problems_of(benchmark: Benchmark, description: Description) -> tuple[list[Problem], list[Problem]]:
    """Those that count in the score, and the open forms that are asked besides. `--where` comes before `--limit`."""
    return chosen_problems(
        benchmark.name, subset(benchmark.name, benchmark.problems, description["where"]), description
    )


def open_collection(options: Options, benchmark: Benchmark, folder: EvalFolder) -> Collection:
    stored = folder.description()
    if options.model:
        collection = _sampled(options, benchmark, folder, stored)
    elif options.responses:
        collection = _given(options, benchmark, folder, stored)
    elif stored:
        collection = _again(options, benchmark, folder, stored)
    else:
        raise InputError(f"Give --model to sample, or --responses to grade. {folder.path} holds no responses yet.")
    _tie_to_problems(collection, benchmark, options)
    description = collection.description
    if options.label:
        description |= {"label": options.label, "labelled": True}
    if options.thinking_open is not None:
        description["thinking_open"] = options.thinking_open
    description["protocol"] = options.protocol or description["protocol"]
    if not description["sampling"]:
        collection.to_grade(options)
    return collection


def _scope(options: Options, benchmark: Benchmark, earlier: Description | None, finished: bool) -> Description:
    """What is asked, and what the folder keeps of its `earlier` commands. A finished eval never shrinks."""
    scope: Description = {"limit": options.limit, "limit_seed": _LIMIT_SEED, "limit_ids": None}
    scope |= {"labelled": False, "thinking_open": None, "judges": [], "protocol": None}
    scope["where"] = conditions(options.where)
    if earlier:
        if scope["where"] not in ([], earlier["where"]):
            raise InputError(
                f"{options.out} is over {' and '.join(earlier['where']) or 'all problems'}. Choose another --out. "
                f"To score a part of its responses, give --responses {options.out / 'responses.jsonl'} there."
            )
        scope = earlier | {"limit": options.limit}
        if not (options.model or options.responses or options.limit):
            scope["limit"] = earlier["limit"]
        if finished and scope["limit"]:
            scope["limit"] = earlier["limit"] and max(earlier["limit"], scope["limit"])
        if scope["limit"] != earlier["limit"]:
            scope["limit_ids"] = None
    opened = options.without_options or bool(earlier and earlier["without_options"])
    return scope | {"benchmark": benchmark.name, "without_options": opened}


def _sampled(options: Options, benchmark: Benchmark, folder: EvalFolder, stored: Description | None) -> Collection:
    spec, responses = _spec_of(options).instructed(benchmark.protocol.instruction), _saved(folder, stored)
    earlier = stored if any(not response.error for response in responses.values()) else None
    description = _scope(options, benchmark, earlier, folder.finished())
    samples = options.samples or (earlier["samples"] if earlier else 1)
    if "paper" in (options.protocol, description["protocol"]):
        spec = with_the_papers_limits(spec, options, benchmark.protocol, earlier and earlier["sampling"])
    spec = _budgeted(spec, options.thinking_budget or ((earlier and earlier["sampling"]) or {}).get("thinking_budget"))
    if earlier:
        if not earlier["sampling"]:
            raise InputError(f"{folder.path} holds responses that were made elsewhere. Choose another --out.")
        samples = max(samples, earlier["samples"]) if folder.finished() else samples
        spec = spec.continued(earlier["sampling"], samples)
        if samples > 1 and spec.temperature == 0 and not earlier.get("temperature_refused"):
            raise InputError(f"{folder.path} is greedy, so all samples would be the same. Choose another --out.")
        description |= _same_sampling(spec.described(), earlier["sampling"], folder)
    else:
        if options.protocol == "paper" and options.temperature is None and samples == 1:
            spec = replace(spec, temperature=0.0)
        description |= {"sampling": spec.settings(), "training_seed": spec.training_seed}
    if not description["labelled"]:
        description["label"] = spec.label
    return Collection(stored, description | {"samples": samples}, responses, spec, fresh=not earlier)


def _budgeted(spec: ModelSpec, budget: int | None) -> ModelSpec:
    """A run's own budget is not taken, or its eval would be asked otherwise than the base model's."""
    if budget and spec.hosted:
        raise InputError(f"--thinking-budget writes into a response, which {spec.name} does not allow. Leave it out.")
    if budget and budget >= spec.max_tokens:
        raise InputError(f"--thinking-budget {budget} leaves no answer within --max-tokens {spec.max_tokens}.")
    if spec.trained_budget and not budget:
        say(f"This eval has no thinking budget. For that of its run, add --thinking-budget {spec.trained_budget}.")
    return replace(spec, thinking_budget=budget)


def _same_sampling(described: Description, earlier: Description, folder: EvalFolder) -> Description:
    """Refuses to put the responses of two models, or of two ways of asking, into one folder."""
    old, new = flatten(earlier), flatten(described["sampling"])
    # An earlier release recorded no content, and a cache that was cleared knows no commit.
    known = [key for key in _MODEL_KEYS if old[key] and new[key]]
    described["sampling"]["content"] = new["content"] or old["content"]
    skipped = set(_MODEL_KEYS)
    if known and all(old[key] == new[key] for key in known):
        skipped |= {"model", "revision"} if {"weights", "content"} & set(known) else set()  # It has only moved.
    changes = [
        f"{key} was {old.get(key)!r} and is now {new[key]!r}"
        for key in new
        if key not in skipped and old.get(key) != new[key]
    ]
    if any(old[key] != new[key] for key in known) or bool(old["weights"]) != bool(new["weights"]):
        commit = old["content"] if not old["weights"] and len(old["content"] or "") == 40 else None
        pin = f" (the earlier one is model.revision={commit})" if commit else ""
        changes.append(f"the model's files are others{pin}")
    if changes:
        raise InputError(
            f"{folder.path} holds other responses: {'; '.join(changes)}.\n"
            "Choose another --out. To grade those again, leave out --model and its settings."
        )
    return described


def _given(options: Options, benchmark: Benchmark, folder: EvalFolder, stored: Description | None) -> Collection:
    assert options.responses
    known = dict.fromkeys(problem.id for problem in benchmark.problems)
    known |= dict.fromkeys(problem.id + OPEN_SUFFIX for problem in benchmark.problems if problem.choices)
    own = folder.holds(options.responses)
    # Only a copy that an earlier --responses left here may be replaced.
    if stored and not stored.get("copied") and not own and (folder.responses_file.exists() or folder.journal.files()):
        raise InputError(f"{folder.path} holds other responses, which would be lost. Choose another --out.")
    if own and options.column:
        raise InputError(f"The eval would overwrite {options.responses} with its own columns. Choose another --out.")
    responses = numbered_from_zero(read_responses(options.responses, known, parse_columns(options.column)))
    replaced = not own and (not stored or _gist(responses) != _gist(folder.responses()))
    description = _scope(options, benchmark, None if replaced else stored, folder.finished())
    if stored and replaced:  # Verdicts are kept for the responses that are still the same.
        description |= {name: stored[name] for name in ("judges", "protocol", "label", "labelled")} | {"replaced": True}
    if replaced or not stored:
        label = label_of(folder.path, benchmark.name, options.benchmark)
        description |= {"configuration": digest(label), "training_seed": None, "sampling": None, "copied": not own}
        description |= {} if description["labelled"] else {"label": label}
    answered = sorted({name.removesuffix(OPEN_SUFFIX) for name, _ in responses})
    if len(answered) == description["limit"]:  # The file is a sample already.
        description["limit_ids"] = answered
    samples = 1 + max(sample for _, sample in responses)
    return Collection(stored, description | {"samples": samples}, responses, replaced=replaced)


def _gist(responses: Responses) -> dict[tuple[str, int], tuple[object, ...]]:
    return {
        key: (each.content, each.truncated, each.thinking_open, each.error, each.without_figure)
        for key, each in responses.items()
    }


def _again(options: Options, benchmark: Benchmark, folder: EvalFolder, stored: Description) -> Collection:
    description, responses = _scope(options, benchmark, stored, folder.finished()), _saved(folder, stored)
    if not stored["sampling"]:
        return Collection(stored, description, numbered_from_zero(responses))
    if not folder.finished() or description["limit"] != stored["limit"]:
        problems, _ = problems_of(benchmark, description)
        keys = [(problem.id, sample) for problem in problems for sample in range(stored["samples"])]
        if unasked := sum(key not in responses for key in keys):
            raise InputError(
                f"{unasked:,} of the {len(keys):,} responses of {folder.path} have not been sampled yet, and would "
                "count as wrong. Run the command with --model first."
            )
    description["configuration"] = configuration_today(stored, benchmark.protocol.instruction)
    return Collection(stored, description, responses)


def _saved(folder: EvalFolder, stored: Description | None) -> Responses:
    responses = folder.responses()
    if not (stored and stored["sampling"] and parse_endpoint(stored["sampling"]["model"])):
        return responses
    # An earlier release took a server's empty reply for the model's answer.
    empty = (key for key, each in responses.items() if not (each.content.strip() or each.truncated or each.error))
    return responses | {key: replace(responses[key], content=b"", error="the reply was empty") for key in empty}


def _tie_to_problems(collection: Collection, benchmark: Benchmark, options: Options) -> None:
    """Refuses responses to other words or other figures. Those that do not know their figures learn today's."""
    problems, responses = {problem.id: problem for problem in benchmark.problems}, collection.responses
    place = options.responses or options.out
    answered = {name.removesuffix(OPEN_SUFFIX) for name, _ in responses} & problems.keys()
    if responses and not answered:
        raise InputError(f"{place} holds responses to another benchmark than {benchmark.name}. Choose another --out.")
    figures = {name: figure_digests(problems[name]) for name in answered}
    changed: dict[str, dict[str, None]] = {"wordings": {}, "figures": {}}
    for key, response in responses.items():
        name = response.id.removesuffix(OPEN_SUFFIX)
        if response.error or name not in answered:
            continue
        asked = problems[name] if name == response.id else problems[name].model_copy(update={"choices": None})
        if response.question and response.question != question_digest(asked):
            changed["wordings"][repr(response.id)] = None
        if response.figures is not None:
            if figures_differ(response.figures, figures[name]):
                changed["figures"][repr(response.id)] = None
        elif collection.description["sampling"] and not options.responses and figures[name] and all(figures[name]):
            responses[key], collection.stamped = replace(response, figures=figures[name]), True
    for what, names in changed.items():
        if names:
            raise InputError(f"{place} answers other {what} of {listed(names)}. Sample again, into another --out.")


def _spec_of(options: Options) -> ModelSpec:
    assert options.model
    spec = find_model(options.model, options.checkpoint)
    return replace(
        spec,
        recipe=overridden(spec.recipe, options.overrides),
        temperature=options.temperature,
        top_p=options.top_p,
        top_k=options.top_k,
        max_tokens=options.max_tokens or MAX_TOKENS,
        seed=options.seed or 0,
    )
