"""The problems of a generated family share their wording, so only their structures tell which are variants."""

from collections.abc import Sequence

from data_gen.problem import Problem

SAME_STRUCTURE = "the same generated structure"


def structure_of(problem: Problem) -> str | None:
    key = problem.metadata.get("structure")
    return key if isinstance(key, str) and problem.metadata.get("family_format") else None


class Structures:
    def __init__(self, benchmark: Sequence[Problem]) -> None:
        self._by_id = {problem.id: key for problem in benchmark if (key := structure_of(problem))}
        self._first = {key: name for name, key in reversed(self._by_id.items())}

    def shared(self, problem: Problem) -> str | None:
        """The id of a benchmark problem with the structure of this one."""
        return self._first.get(structure_of(problem) or "")

    def differ(self, problem: Problem, other: str) -> bool:
        """Both it and the benchmark problem of this id have a structure, and not the same."""
        return other in self._by_id and structure_of(problem) not in (None, self._by_id[other])
