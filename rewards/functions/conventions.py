"""The arguments of a reward function, as we, TRL and verl each pass them. Its signature shows which it expects."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from rewards.errors import RewardConfigError
from rewards.functions.importing import is_library
from rewards.inputs.settings import plain, suggestion
from rewards.terms.term import Attempt
from rewards.verdict import Record, Verdict, token_count

Progress = tuple[int, int]
"""The steps that the policy has taken, and those that its run has."""
Call = tuple[tuple[Any, ...], dict[str, Any]]

_FIELDS = (
    *("id", "problem", "answer", "unit", "tolerance", "answer_kind", "sub_questions", "choices", "images"),
    *("solution", "language", "pair_id", "source", "topic", "difficulty", "metadata"),
)
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)[eE][-+]?\d+")


class Member(NamedTuple):
    """A response, as the others of its group see it."""

    response: str
    verdict: Verdict
    tokens: int | None
    cut_off: bool


class Convention:
    """Ours: `function(response, record)`, and by name whichever of `given` it asks for."""

    given: tuple[str, ...] = ("verdict", "tokens", "cut_off", "group", "index")
    positional = 2
    batched = False
    """One call takes a whole group, and returns a list."""
    takes = "(response, record), and may also take verdict, tokens, cut_off, group and index"

    def __init__(self, function: Callable[..., Any], place: str, params: Mapping[str, Any]) -> None:
        """`place` is the function's key, such as `terms.brief`."""
        self._function, self._place, self._signature = function, place, inspect.signature(function)
        listed = self._signature.parameters.values()
        self._open = any(each.kind is each.VAR_KEYWORD for each in listed)
        named = [each for each in listed if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
        leading = [each for each in named if each.kind is not each.KEYWORD_ONLY][: self.positional]
        self._named = {each.name: each for each in named[len(leading) :]}
        self._params = dict(self._parameter(name, value) for name, value in params.items())
        self._wanted = [name for name in self.given if self._reads(name) and name not in self._params]
        self._check({each.name for each in leading})

    @property
    def needs_groups(self) -> bool:
        return self.batched or "group" in self._wanted

    @property
    def needs_ids(self) -> bool:
        return "completion_ids" in self._wanted

    def calls(self, group: Sequence[Attempt], progress: Progress) -> list[Call]:
        """One for each response, or one for all if it is `batched`."""
        members = [Member(each.response, each.verdict, token_count(each.tokens), each.cut_off) for each in group]
        if "tokens" in self._wanted:
            self._require_tokens("tokens", group)
        calls: list[Call] = []
        for index, (attempt, member) in enumerate(zip(group, members, strict=True)):
            known = member._asdict() | {"group": list(members), "index": index}
            named = {name: known[name] for name in self._wanted}
            calls.append(((attempt.response, dict(attempt.record)), named | self._params))
        return calls

    def check_columns(self, records: Sequence[Record]) -> None:
        """Refuse a pool that lacks what the function reads."""

    def _reads(self, name: str) -> bool:
        """`**kwargs` takes anything, such as a mistyped key, so there the code has to mention the name."""
        return name in self._named or (self._open and bool({name, f"{name}="} & mentioned_by(self._function)))

    def _check(self, leading: set[str]) -> None:
        named = [*self._wanted, *self._params, *leading.intersection(self.given)]
        try:
            self._signature.bind(*[None] * self.positional, **dict.fromkeys(named))
        except TypeError:
            raise RewardConfigError(
                f"The function of {self._place} takes {self._signature}. It must take {self.takes}. Give any other "
                f"parameter a default, or a value as {self._place}.NAME."
            ) from None

    def _parameter(self, name: str, value: Any) -> tuple[str, Any]:
        """As the signature spells it, and of the type that this shows."""
        name = name if name in self._named else next((each for each in self._named if plain(each) == plain(name)), name)
        if not self._reads(name):
            own = [each for each in self._named if each not in self.given]
            raise RewardConfigError(
                f"unknown key '{self._place}.{name}'.{suggestion(name, [*own, 'weight', 'verdict'])} The function's "
                f"parameters are: {', '.join(own) or 'none'}."
            )
        kind = _kind(self._named[name]) if name in self._named else None
        if kind == "str":
            return name, str(value) if type(value) in (int, float) else value
        if isinstance(value, str) and _NUMBER.fullmatch(value):  # YAML reads 1e-3 as text.
            value = float(value)
        types = {"int": (int, float), "float": (int, float), "bool": (bool,)}.get(kind or "")
        if types and value is not None and type(value) not in types:
            wanted = "true or false" if kind == "bool" else "a number"
            raise RewardConfigError(f"'{self._place}.{name}' cannot be {str(value)[:80]!r}. Give {wanted}.")
        return name, value

    def _require_tokens(self, name: str, group: Sequence[Attempt]) -> None:
        required = name in self._named and self._named[name].default is inspect.Parameter.empty
        if required and any(each.tokens is None for each in group):
            raise RewardConfigError(
                f"The function of {self._place} takes {name}, and a response has no count of tokens. Give each one's "
                "as 'tokens'."
            )

    def _taken(self, known: Mapping[str, Any]) -> Call:
        return (), {name: value for name, value in known.items() if self._open or name in self._named} | self._params


class Trl(Convention):
    """`function(prompts, completions, completion_ids, **columns)`, with a list for each."""

    given = ("prompts", "completions", "completion_ids", "trainer_state", "log_extra", "log_metric")
    positional = 0
    batched = True
    conversational = False

    def calls(self, group: Sequence[Attempt], progress: Progress) -> list[Call]:
        self._require_tokens("completion_ids", group)
        rows = [_columns(each.record) for each in group]
        # A dataset has None where a row lacks a column.
        known: dict[str, Any] = {name: [row.get(name) for row in rows] for name in (*self._required(), *rows[0])}
        known["prompts"] = [self._said("user", row["problem"] or "") for row in rows]
        known["completions"] = [self._said("assistant", each.response) for each in group]
        # Where only their number is stored, stand-ins of that number serve a function that measures length.
        known["completion_ids"] = [
            list(range(each.tokens or 0) if isinstance(each.tokens, int | None) else each.tokens) for each in group
        ]
        known["trainer_state"] = SimpleNamespace(global_step=progress[0], max_steps=progress[1])
        known["log_extra"] = known["log_metric"] = lambda *arguments, **named: None
        return [self._taken(known)]

    def check_columns(self, records: Sequence[Record]) -> None:
        columns = {name for record in records for name in _columns(record)}
        if records and (lacking := [name for name in self._required() if name not in columns]):
            raise RewardConfigError(
                f"The function of {self._place} takes '{lacking[0]}', and no problem has such a column."
                f"{suggestion(lacking[0], columns)} Add the column, or give a value as {self._place}.{lacking[0]}."
            )

    def _check(self, leading: set[str]) -> None:
        """Any other parameter may be a column."""

    def _required(self) -> list[str]:
        required = (name for name, each in self._named.items() if each.default is each.empty)
        return [name for name in required if name not in (*self.given, *self._params)]

    def _said(self, role: str, text: str) -> Any:
        return [{"role": role, "content": text}] if self.conversational else text


class Verl(Convention):
    """`compute_score(data_source, solution_str, ground_truth, extra_info)`."""

    given = ("data_source", "solution_str", "predict_str", "ground_truth", "extra_info")
    positional = 0
    takes = "some of data_source, solution_str, ground_truth and extra_info"

    def calls(self, group: Sequence[Attempt], progress: Progress) -> list[Call]:
        older = "predict_str" in self._named
        return [self._taken(_verl_row(each, "predict_str" if older else "solution_str")) for each in group]


class VerlBatch(Convention):
    """The same for verl's batch reward manager, with a list for each."""

    given = ("data_sources", "solution_strs", "ground_truths", "extra_infos")
    positional = 0
    batched = True
    takes = "some of data_sources, solution_strs, ground_truths and extra_infos"

    def calls(self, group: Sequence[Attempt], progress: Progress) -> list[Call]:
        rows = [_verl_row(each, "solution_str") for each in group]
        return [self._taken({f"{name}s": [row[name] for row in rows] for name in rows[0]})]


def convention_of(
    function: Callable[..., Any], place: str, params: Mapping[str, Any], conversational: bool | None
) -> Convention:
    listed = inspect.signature(function).parameters.values()
    names = {each.name for each in listed}
    if names & {"completions", "completion_ids"} or {each.kind for each in listed} == {inspect.Parameter.VAR_KEYWORD}:
        trl = Trl(function, place, params)
        # TRL passes what the dataset has, and the function's author knew which that was.
        trl.conversational = "content" in mentioned_by(function) if conversational is None else conversational
        return trl
    if conversational is not None:
        raise RewardConfigError(f"{place}.conversational is for a function that takes completions. Remove it.")
    kind = VerlBatch if "solution_strs" in names else Verl if names & {"solution_str", "predict_str"} else Convention
    return kind(function, place, params)


def mentioned_by(function: Callable[..., Any]) -> set[str]:
    """The texts in its code and in the code that it uses, and parameters as `name=`. Other libraries are left out."""
    package = str(getattr(function, "__module__", "")).partition(".")[0]
    found: set[str] = set()
    waiting: list[Any] = [function]
    seen: dict[int, Any] = {}
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen[id(each)] = each
        if isinstance(each, str):
            found.add(each)
        elif isinstance(each, partial):
            waiting += [each.func, *each.args, *each.keywords.values()]
        elif isinstance(each, MethodType):
            waiting += [each.__func__, type(each.__self__)]
        elif isinstance(each, FunctionType):
            module = str(each.__module__)
            if module.partition(".")[0] == package or not is_library(module, Path(each.__code__.co_filename)):
                waiting += _used_by(each, each.__code__)
        elif isinstance(each, type):
            members = (member for base in each.__mro__ for member in vars(base).values())
            waiting += [getattr(member, "__func__", member) for member in members if inspect.isroutine(member)]
        elif callable(each):
            waiting += [type(each), getattr(each, "__wrapped__", None)]
    return found


def _used_by(function: FunctionType, code: CodeType) -> Iterator[Any]:
    # Marked, as a parameter that is called `content` says nothing of messages.
    yield from (f"{name}=" for name in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount])
    for constant in code.co_consts:
        yield from _used_by(function, constant) if isinstance(constant, CodeType) else [constant]
    enclosed = [cell.cell_contents for cell in function.__closure__ or () if cell != CellType()]
    for used in (*map(function.__globals__.get, code.co_names), *enclosed):
        yield from map(vars(used).get, code.co_names) if isinstance(used, ModuleType) else [used]


def _kind(parameter: inspect.Parameter) -> str | None:
    if parameter.annotation is not parameter.empty:
        return str(getattr(parameter.annotation, "__name__", parameter.annotation))
    return None if parameter.default is parameter.empty else type(parameter.default).__name__


def _columns(record: Record) -> dict[str, Any]:
    """The record as a row of a dataset, with the gold under each name that datasets give it."""
    metadata = record.get("metadata")
    usual = dict.fromkeys(("solution", "ground_truth", "gold"), record.get("answer"))
    own = {**(metadata if isinstance(metadata, Mapping) else {}), **record}
    known = {name: value for name, value in own.items() if value is not None}
    return dict.fromkeys([*_FIELDS, *own]) | usual | {"question": record.get("problem")} | known


def _verl_row(attempt: Attempt, response: str) -> dict[str, Any]:
    return {
        "data_source": attempt.record.get("source") or "physics",
        response: attempt.response,
        "ground_truth": attempt.record.get("answer"),
        "extra_info": _columns(attempt.record) | {"tokens": token_count(attempt.tokens), "truncated": attempt.cut_off},
    }
