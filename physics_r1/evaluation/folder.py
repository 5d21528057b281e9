"""An eval's folder: whose responses it holds, and how it is read back."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.files import together, write_whole, writing_to
from data_gen.llm import parse_endpoint
from data_gen.problem import Problem, write_problems
from physics_r1.problems.benchmarks import digest
from physics_r1.rollouts.responses import Journal, Responses, read_responses
from physics_r1.runtime.outputs import json_line, read_lines, refuse_later_format

FORMAT = 1
QUESTIONS = "graded-problems.jsonl"
"""The problems as they were graded, so that the folder can be read without its benchmark."""
_OURS = ("responses.jsonl", "results.jsonl", "summary.json", "report.html", "golds.jsonl", QUESTIONS)
_DESCRIBING = {"benchmark", "limit", "without_options", "label", "configuration", "samples", "sampling"}
_KEYS = {
    "eval.json": _DESCRIBING,
    "summary.json": _DESCRIBING | {"n", "strict", "counts", "problems_digest", "judges", "warnings"},
}


class EvalFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = Journal(path / "sampling")
        self.responses_file = path / "responses.jsonl"

    def description(self) -> dict[str, Any] | None:
        """The content of `eval.json`, or None where no eval has begun."""
        if not (self.path / "eval.json").exists():
            return None
        description, summary = self._versioned("eval.json"), {}
        if "judges" not in description:  # Only the summary named them at first.
            with suppress(InputError):
                summary = self.summary()
        protocol = "paper" if "paper_strict" in summary else None
        return {"judges": summary.get("judges", []), "protocol": protocol} | description

    def finished(self) -> bool:
        return (self.path / "summary.json").is_file()

    def refuse_foreign_files(self, given: Path | None = None) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"--out {self.path} is a file. Choose a folder.")
        found = [name for name in _OURS if (self.path / name).exists() and not _same(self.path / name, given)]
        if given and any(_same(self.path / name, given) for name in _OURS[1:]):
            raise InputError(f"The eval would overwrite {given}. Choose another --out.")
        if found and self.description() is None:
            raise InputError(f"{self.path} already holds {', '.join(found)}, of no eval of ours. Choose another --out.")

    def responses(self) -> Responses:
        """All that were saved, by a finished or an interrupted eval."""
        saved = self.responses_file.is_file() and self.responses_file.stat().st_size
        return (read_responses(self.responses_file) if saved else {}) | self.journal.read()

    def save_responses(self, responses: Responses) -> None:
        self.write("responses.jsonl", (response.line() for response in responses.values()))
        self.journal.clear()

    def replace_responses(self, description: dict[str, Any], responses: Responses) -> None:
        """The summary goes with the responses that it was of."""
        with self._together("responses.jsonl", "eval.json", "summary.json"):
            self.write("responses.jsonl", (response.line() for response in responses.values()))
            self.write_json("eval.json", description)

    def finish(
        self,
        description: dict[str, Any],
        problems: Iterable[Problem],
        lines: Iterable[dict[str, Any]],
        page: Iterable[str],
        summary: dict[str, Any],
    ) -> None:
        with self._together("eval.json", QUESTIONS, "results.jsonl", "report.html", "summary.json"):
            self.write_json("eval.json", description)
            write_problems(self.path / QUESTIONS, problems)
            self.write_lines("results.jsonl", lines)
            self.write("report.html", page)
            self.write_json("summary.json", summary)

    def holds(self, responses_file: Path) -> bool:
        return _same(self.responses_file, responses_file)

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        self.write(name, json.dumps({"format": FORMAT} | content, indent=2, ensure_ascii=False) + "\n")

    def write_lines(self, name: str, records: Iterable[dict[str, Any]]) -> None:
        self.write(name, map(json_line, records))

    def write(self, name: str, content: str | Iterable[str]) -> None:
        with writing_to(self.path / name, "--out"):
            write_whole(self.path / name, content)

    def summary(self) -> dict[str, Any]:
        if not self.finished() or not (self.path / "results.jsonl").is_file():
            begun = (self.path / "eval.json").exists()
            state = "has not finished. Run it again" if begun else "is not the --out folder of an eval"
            raise InputError(f"{self.path} {state}.")
        summary = self._versioned("summary.json")
        unchecked = ["It was NOT checked against its run's pool. Run that eval again."]
        return {"grader": 1, "leaks": None if summary["training_seed"] is None else {"doubts": unchecked}} | summary

    def lines(self, name: str) -> list[dict[str, Any]]:
        return list(read_lines(self.path / name, "Remove the file, and run that eval again"))

    @contextmanager
    def _together(self, *names: str) -> Iterator[None]:
        with writing_to(self.path, "--out"), together(self.path / name for name in names):
            yield

    def _versioned(self, name: str) -> dict[str, Any]:
        try:
            content = json.loads((self.path / name).read_bytes())
            version = int(content["format"])
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{self.path / name} is damaged, or is not an eval's.") from None
        refuse_later_format(self.path, version, FORMAT)
        if absent := _KEYS[name] - content.keys():
            raise InputError(f"{self.path / name} is damaged, or is not an eval's: it has no '{min(absent)}'.")
        return _with_later_keys(content)


def _with_later_keys(content: dict[str, Any]) -> dict[str, Any]:
    """What an eval did before there was a key for it."""
    sampling = content["sampling"]
    if sampling:
        hosted = parse_endpoint(sampling["model"])
        cuts = {"top_p": None, "top_k": None} if hosted else {"top_p": 1.0, "top_k": 0}
        content["sampling"] = cuts | {"content": None, "adapter": None, "precision": "model"} | sampling
    # A label replaced the configuration. That of responses made elsewhere cannot be told from a folder's name.
    if "labelled" not in content and sampling and content["configuration"] == digest(content["label"]):
        content |= {"labelled": True, "configuration": None}
    first_problems: dict[str, Any] = {"limit_seed": None, "limit_ids": None, "where": []}
    return first_problems | {"labelled": False, "thinking_open": None, "training_seed": None} | content


def _same(path: Path, other: Path | None) -> bool:
    return other is not None and path.resolve() == other.expanduser().resolve()
