"""A reward is a weighted sum of terms. It is loaded by name, from YAML, or from a user's function."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from rewards.answers.extracting.extract import extract
from rewards.answers.judge import judge
from rewards.errors import RewardConfigError
from rewards.functions.conventions import Progress
from rewards.functions.function import Function, Output
from rewards.grading import check_gold
from rewards.inputs.columns import with_unit_and_choices
from rewards.terms import dense, partial, surface
from rewards.terms import judge as judge_term
from rewards.terms.judge import beyond_rules, is_undecided
from rewards.terms.term import BINARY_TERMS, Attempt, Term
from rewards.verdict import Record, Response, Score, Status, Verdict

Purpose = Literal["reward", "verdict", "held-out"]
"""`verdict` pays 1 for a right response, and runs no other term. So does `held-out`, but at the default tolerance, and
with the rules' verdict wherever they can give one: runs with different rewards are compared by it."""

TERMS = {**BINARY_TERMS, **partial.TERMS, **dense.TERMS, **surface.TERMS, **judge_term.TERMS}


@dataclass(frozen=True)
class Reward:
    """Scores responses. Made by `load_reward`."""

    terms: dict[str, Term | Function]
    weights: dict[str, float]
    clip: tuple[float, float] | None = None
    tolerance: float | None = None
    decider: str | None = None
    """The term that gives verdicts beside the rules: the judge, or a function."""
    rules_first: bool = False
    """A function that decides is heard only where the rules cannot."""
    files: list[Path] = field(default_factory=list)
    """The user's YAML and Python files that it was made from."""
    modules: dict[str, Path] = field(default_factory=dict)
    """The user's own modules that those files import, directly or not, by name. Installed libraries are left out."""

    @property
    def functions(self) -> dict[str, Function]:
        return {name: term for name, term in self.terms.items() if isinstance(term, Function)}

    @property
    def has_judge(self) -> bool:
        return self.decider is not None and self.decider not in self.functions

    def score(
        self,
        response: str,
        record: Record,
        *,
        thinking_open: bool = False,
        cut_off: bool = False,
        tokens: Sequence[int] | int | None = None,
    ) -> Score:
        """Grade `response` against the problem in `record`, and weigh the terms."""
        return self.score_group([Response(response, record, thinking_open, cut_off, tokens)])[0]

    def score_group(self, responses: Sequence[Response]) -> list[Score]:
        """The same for responses to one problem, which a function may see together."""
        if self.has_judge:
            raise RewardConfigError("This reward has a judge, which only a GradingPool can ask.")
        return self.weigh([list(map(self.attempt, responses))])[0]

    def attempt(self, response: Response) -> Attempt:
        """The response with the rules' verdict, or with the judge's once it has ruled."""
        record = response.record
        if self.tolerance is not None and record.get("tolerance") is None:
            record = {**record, "tolerance": self.tolerance}
        found, judged = extract(response.text, response.thinking_open, response.cut_off), response.ruling is not None
        verdict = judge(found, record)
        if response.ruling is not None:
            verdict = replace(response.ruling, answer=verdict.answer)
        elif self.has_judge and not found.pieces and beyond_rules(record):
            verdict = Verdict(Status.NO_ANSWER, found.missing)
        return Attempt(response.text, record, found, verdict, response.cut_off, response.tokens, judged)

    def question(self, attempt: Attempt) -> str | None:
        """The final answer, if the judge has yet to rule on it."""
        asks = self.has_judge and not attempt.judged and is_undecided(attempt)
        return attempt.verdict.answer or "" if asks else None

    def weigh(
        self, groups: Sequence[Sequence[Attempt]], progress: Progress = (0, 1), timeout: float | None = None
    ) -> list[list[Score]]:
        """An async function is given `timeout` seconds for each response."""
        functions, outputs = self.functions, {}
        # The verdict comes first, as the other terms see it.
        if self.decider and (deciding := functions.pop(self.decider, None)):
            outputs[self.decider] = said = self._decisions(deciding, groups, progress, timeout)
            groups = [list(map(_decided, *pair)) for pair in zip(groups, said, strict=True)]
        outputs |= {name: function.outputs(groups, progress, timeout) for name, function in functions.items()}
        return [
            [
                self._score(each, {name: said[at][index] for name, said in outputs.items()})
                for index, each in enumerate(group)
            ]
            for at, group in enumerate(groups)
        ]

    def check_gold(self, record: Record) -> str | None:
        """Why this reward cannot grade against the record's gold, or None."""
        fault = check_gold(record)
        if not fault or not beyond_rules(record):
            return fault
        if self.decider:
            return None
        name = next(iter(self.functions), None)
        return f"{fault}. If your function decides, set reward.terms.{name}.verdict=true" if name else fault

    def coverage(self, records: Iterable[Record]) -> dict[str, int]:
        """How many of the problems each term applies to."""
        records = list(records)
        for function in self.functions.values():
            function.convention.check_columns(records)
        return {
            name: sum(map(term.applies, records)) if isinstance(term, Term) else len(records)
            for name, term in self.terms.items()
        }

    def _decisions(
        self, function: Function, groups: Sequence[Sequence[Attempt]], progress: Progress, timeout: float | None
    ) -> list[list[Output]]:
        heard = [[not self.rules_first or is_undecided(each) for each in group] for group in groups]
        asked = [group for group, flags in zip(groups, heard, strict=True) if any(flags)]
        said = iter(function.outputs(asked, progress, timeout))
        decisions = []
        for flags in heard:
            outputs = next(said) if any(flags) else []
            decisions.append([outputs[at] if flag else Output(0.0) for at, flag in enumerate(flags)])
        return decisions

    def _score(self, attempt: Attempt, outputs: Mapping[str, Output]) -> Score:
        values, verdict = {}, attempt.verdict
        for name, term in self.terms.items():
            if isinstance(term, Term):
                values[name] = term.value(attempt) if term.applies(attempt.record) else 0.0
                continue
            output = outputs[name]
            values[name] = output.value or 0.0
            values |= {f"{name}/{key}": value for key, value in output.named.items()}
            if output.verdict is not None and not output.verdict.graded:
                verdict = output.verdict
        if verdict.graded and len(outputs) == len(self.terms) and all(each.value is None for each in outputs.values()):
            # TRL leaves such a response out too.
            verdict = Verdict(Status.UNGRADABLE, "no reward function applies to it", verdict.answer)
        total = sum(weight * values[name] for name, weight in self.weights.items())
        if self.clip:
            total = min(max(total, self.clip[0]), self.clip[1])
        return Score(total, verdict, values)


def load_reward(name_or_path: str | Path, purpose: Purpose = "reward") -> Reward:
    """Load a shipped reward, a YAML file, `file.py:function` or `package.module:function`. Overrides may follow."""
    # pydantic would double the time that `import rewards` takes, and plain grading does not need it.
    from rewards.config import TermConfig, read_config

    config = read_config(name_or_path)
    entries, clip, decider = config.terms, config.clip, config.decider
    if purpose != "reward":
        entries, clip = {"answer": TermConfig()}, None
        if decider:
            # `answer` pays for what a function accepts, and not for what a judge does.
            entry = config.terms[decider].model_copy(update={"weight": float(bool(config.judge))})
            decider = "verdict" if decider == "answer" else decider
            entries[decider] = entry
    terms = {name: Function(name, entry) if entry.function else TERMS[name] for name, entry in entries.items()}
    functions = [term for term in terms.values() if isinstance(term, Function)]
    return Reward(
        terms,
        {name: entry.weight for name, entry in entries.items()},
        clip,
        None if purpose == "held-out" else config.tolerance,
        decider,
        purpose == "held-out",
        list(dict.fromkeys([*config.files, *(each.file for each in functions if each.file)])),
        dict(sorted(item for each in functions for item in each.modules.items())),
    )


def problem_record(row: Record, gold: object) -> Record:
    """The record for a row of another trainer's dataset, whose unit and options may go by other names."""
    try:
        return with_unit_and_choices({**row, "answer": gold})
    except ValueError as error:
        raise RewardConfigError(f"The problem with the gold {str(gold)[:60]!r}: {error}") from None


def _decided(attempt: Attempt, output: Output) -> Attempt:
    return attempt if output.verdict is None else replace(attempt, verdict=output.verdict)
