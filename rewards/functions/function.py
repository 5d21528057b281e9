"""Calls a user's function, plain or async, on groups of responses, and reads what it returns."""

import asyncio
import inspect
import math
import threading
import traceback
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from rewards.errors import RewardConfigError, RewardFunctionError
from rewards.functions.conventions import Convention, Progress, Trl, convention_of
from rewards.functions.importing import import_function
from rewards.terms.term import Attempt
from rewards.verdict import Status, Verdict

if TYPE_CHECKING:
    from rewards.config import TermConfig

_LATE = object()


@dataclass(frozen=True)
class Output:
    """What a function says of one response."""

    value: float | None
    """None where the function does not apply."""
    named: dict[str, float] = field(default_factory=dict)
    verdict: Verdict | None = None
    """Of a function that decides it, or of one that ran out of time."""


class Function:
    def __init__(self, name: str, config: "TermConfig") -> None:
        assert config.function
        self._name, self._config = name, config
        self._function, self.file, self.modules = import_function(config.function, config.folder)
        try:
            self.convention = convention_of(self._function, f"terms.{name}", config.params, config.conversational)
        except ValueError as error:  # Ours, or that a built-in function has no signature.
            raise RewardConfigError(f"{config.function}: {error}") from None
        called = self._function, inspect.unwrap(self._function), type(self._function).__call__
        self.is_async = any(map(inspect.iscoroutinefunction, called))

    def outputs(
        self, groups: Sequence[Sequence[Attempt]], progress: Progress, timeout: float | None
    ) -> list[list[Output]]:
        """Async calls run at once, and each may take `timeout` seconds for each of its responses."""
        batched, shares, results = self.convention.batched, [], []
        for group in groups:
            calls = self.convention.calls(group, progress)
            for share, (arguments, named) in zip([group] if batched else zip(group), calls, strict=True):
                shares.append(share)
                try:
                    results.append(self._function(*arguments, **named))
                except (Exception, SystemExit) as error:
                    raise self._raised(share[0]) from error
        if any(map(inspect.isawaitable, results)):
            results = asyncio.run_coroutine_threadsafe(self._gathered(results, shares, timeout), _loop()).result()
        read = (
            self._read(each, attempt)
            for result, share in zip(results, shares, strict=True)
            for each, attempt in zip(self._listed(result, share) if batched else [result], share, strict=True)
        )
        return [[next(read) for _ in group] for group in groups]

    async def _gathered(self, results: list[Any], shares: list[Sequence[Attempt]], timeout: float | None) -> list[Any]:
        async def awaited(result: Awaitable[Any] | Any, share: Sequence[Attempt]) -> Any:
            limit = asyncio.timeout(timeout and timeout * len(share))
            try:
                async with limit:
                    return await result if inspect.isawaitable(result) else result
            except (Exception, SystemExit) as error:
                if limit.expired():
                    return _LATE
                raise self._raised(share[0]) from error

        return await asyncio.gather(*map(awaited, results, shares))

    def _listed(self, result: Any, group: Sequence[Attempt]) -> Sequence[Any]:
        if result is _LATE:
            return [_LATE] * len(group)
        listed = result.tolist() if hasattr(result, "tolist") else result
        if isinstance(listed, list | tuple) and len(listed) == len(group):
            return listed
        raise self._failure(f"returned {result!r:.200}, where a list of {len(group)} rewards is needed.\n", group[0])

    def _read(self, result: Any, attempt: Attempt) -> Output:
        decides, for_trl = self._config.verdict, isinstance(self.convention, Trl)
        if result is _LATE:
            return Output(None, {}, Verdict(Status.TIMEOUT, f"{self._name} took too long", attempt.verdict.answer))
        if (result is None and (decides or for_trl)) or (for_trl and isinstance(result, float) and math.isnan(result)):
            return Output(float(attempt.verdict.correct) if decides else None)
        if isinstance(result, Verdict):
            if not decides:
                raise self._failure(f"returned a verdict. Set terms.{self._name}.verdict=true.\n", attempt)
            return Output(float(result.correct), {}, result)
        named = self._named(result, attempt) if isinstance(result, Mapping) else {}
        if self._config.weights and (lacking := self._config.weights.keys() - named.keys()):
            key = f"terms.{self._name}.weights.{min(lacking)}"
            raise self._failure(f"returned {result!r:.200}, which has no number for {key} to weigh.\n", attempt)
        if not isinstance(result, Mapping):
            value = self._number(result, attempt)
        elif "score" in result:
            value = self._number(result["score"], attempt)
            del named["score"]
            value += sum(weight * named.get(name, 0) for name, weight in self._config.weights.items())
        else:
            value = sum(self._config.weights.get(name, 1) * each for name, each in named.items())
        if not decides:
            return Output(value, named)
        if isinstance(result, Mapping) and not result.keys() & {"correct", "acc", "score"}:
            raise self._failure(f"decides the verdict, and returned {result!r:.200} without 'correct'.\n", attempt)
        right = named.get("correct", named.get("acc", value)) >= 1
        status = Status.CORRECT if right else Status.WRONG if attempt.found.pieces else Status.NO_ANSWER
        reason = f"{self._name} {'accepts' if right else 'rejects'} it"
        return Output(value, named, Verdict(status, reason, attempt.verdict.answer))

    def _named(self, result: Mapping[Any, Any], attempt: Attempt) -> dict[str, float]:
        if "score" in result:  # Beside it, verl's functions return anything that is worth logging, such as text.
            return {str(name): number for name, each in result.items() if (number := _finite(each)) is not None}
        if type(self.convention) is not Convention:
            raise self._failure(f"returned {result!r:.200}, which has no 'score'.\n", attempt)
        return {str(name): self._number(each, attempt) for name, each in result.items() if each is not None}

    def _number(self, result: Any, attempt: Attempt) -> float:
        if (number := _finite(result)) is None:
            raise self._failure(f"returned {result!r:.200}, where a finite number is needed.\n", attempt)
        return number

    def _raised(self, attempt: Attempt) -> RewardFunctionError:
        what = f"raised:\n{traceback.format_exc()}"
        if isinstance(self.convention, Trl) and self._config.conversational is None:
            given, other = ("messages", "false") if self.convention.conversational else ("text", "true")
            what += (
                f"Its completions were {given}. For the other kind, set terms.{self._name}.conversational={other}.\n"
            )
        return self._failure(what, attempt)

    def _failure(self, what: str, attempt: Attempt) -> RewardFunctionError:
        problem = attempt.record.get("id")
        where = "" if problem is None else f" to problem {problem}"
        which = "first response" if self.convention.batched else "response"
        return RewardFunctionError(
            f"The reward function {self._config.function} {what}\nThe {which}{where} was:\n{attempt.response}"
        )


def _finite(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(value):
            return float(value)
    return None


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """One for the process, as a module's clients bind to it. It has its own thread, as the caller may be in another."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="reward functions", daemon=True).start()
    return loop
