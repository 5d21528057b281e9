"""A finished eval as `compare` and `table` read it, and all in which two of them differ besides their models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from data_gen.errors import InputError
from data_gen.llm.chat import SAMPLING
from physics_r1.evaluation.folder import EvalFolder
from physics_r1.evaluation.leaks import leak_notes
from physics_r1.evaluation.results import SCORES, left_out
from physics_r1.evaluation.wording import benchmark_text, sampling_text
from physics_r1.problems.questions import family_of, figures_differ
from physics_r1.runtime.errors import listed

_GOLD_KEYS = ("gold", "unit", "gold_digest")
_SHOWN_CHARACTERS = 90


class Finished:
    def __init__(self, path: Path) -> None:
        folder = EvalFolder(path)
        self.path, self.summary = path, folder.summary()
        self.title = benchmark_text(self.summary)
        lines = [line for line in folder.lines("results.jsonl") if not line.get("open_form")]
        self.problems: dict[str, dict[str, Any]] = {}
        """The first line of each."""
        for line in lines:
            self.problems.setdefault(str(line.get("id")), line)
        if len(self.problems) != self.summary["n"]:
            raise InputError(f"{path / 'results.jsonl'} does not match its summary. Run that eval again.")
        # From the lines, so that an eval of an earlier release is scored by the same rule.
        self.scores = {score: _shares(score, lines) for score in SCORES if score in self.summary}
        """For each score, the share of right samples of each problem that counts in it."""
        self.cut_off: float = self.summary["counts"]["truncated"] / len(lines)

    def family(self, name: str) -> tuple[str, str]:
        return family_of(name, self.problems[name].get("pair_id"))

    def leak_notes(self) -> list[str]:
        return [f"{self.path}: {note}" for note in leak_notes(self.summary)]

    def missing_notes(self) -> list[str]:
        missing, asked = self.summary["counts"]["missing"], self.summary["n"] * self.summary["samples"]
        return [f"{self.path} lacks {missing:,} of its {asked:,} responses, which count as wrong."] if missing else []

    def warnings(self) -> list[str]:
        return [f"{self.path}: {text}" for text in self.summary["warnings"]]


def eval_folders(paths: Sequence[Path]) -> list[Path]:
    """A glob such as `evals/*` also finds the folder of the Slurm job's log."""
    return [path for path in paths if path.name != "job" or (path / "eval.json").exists()] or list(paths)


def refuse_other_problems(a: Finished, b: Finished) -> None:
    faults = [
        f"Only in {one.path}: {listed(repr(name) for name in one.problems if name not in other.problems)}."
        for one, other in ((a, b), (b, a))
        if one.problems.keys() - other.problems.keys()
    ]
    limits = [each.summary["limit"] or "not set" for each in (a, b)]
    if faults and limits[0] != limits[1]:
        faults.append(f"--limit is {limits[0]} and {limits[1]}.")
    elif faults and limits[0] != "not set" and a.summary["limit_seed"] != b.summary["limit_seed"]:
        faults.append("--limit took the first problems in one, as earlier releases did, and a sample in the other.")
    if reworded := _differing(a, b, "question_digest"):
        faults.append(f"These ids stand for different problems: {listed(reworded)}.")
    if faults:
        faults = [f"One is of {a.title}, and the other of {b.title}."] * (a.title != b.title) + faults
        both = f"{a.path} and {b.path}"
        raise InputError(f"{both} are over different problems. {' '.join(faults)} Evaluate both on the same ones.")


def differences(a: Finished, b: Finished) -> dict[str, str]:
    """By what differs, a sentence on how. The evals are over the same problems."""
    return {what: f"{a.path} and {b.path} differ in {what}: {how}." for what, how in _differences(a, b)}


def asked_otherwise(a: Finished, b: Finished) -> list[str]:
    """How the sampling differs between one model's evals on two benchmarks."""
    return [f"{a.path} and {b.path} differ in {what}: {how}." for what, how in _asking(a.summary, b.summary)]


def _differences(a: Finished, b: Finished) -> Iterator[tuple[str, str]]:
    ours, theirs = a.summary, b.summary
    if ours["sampling"] and theirs["sampling"]:
        yield from _asking(ours, theirs)
    elif ours["sampling"] or theirs["sampling"]:
        unknown = f"the prompt, token limit and sampling of {(b if ours['sampling'] else a).path} are not known"
        yield "where their responses were made", unknown
    if ours["samples"] != theirs["samples"]:
        yield "the number of samples", _against(ours["samples"], theirs["samples"])
    if figures := [repr(name) for name, line in a.problems.items() if _other_figures(line, b.problems[name])]:
        yield "the figures", f"those of {listed(figures)}"
    if golds := _differing(a, b, *_GOLD_KEYS):
        yield "the golds", f"those of {listed(golds)}. Grade both again, with the same file and judge"
    if ours["grader"] != theirs["grader"]:
        versions = _against(ours["grader"], theirs["grader"])
        yield "the grader", f"version {versions}. Run the older one's eval command again, which samples nothing"
    if judges := [pair for pair in zip(ours["judges"], theirs["judges"], strict=False) if pair[0] != pair[1]]:
        yield "the judge", _against(*judges[0])


def _asking(a: dict[str, Any], b: dict[str, Any]) -> Iterator[tuple[str, str]]:
    ours, theirs = a["sampling"], b["sampling"]
    keys = [key for key, value in ours["prompt"].items() if theirs["prompt"].get(key, value) != value]
    if keys:
        yield (
            "the prompt",
            "; ".join(f"prompt.{key} is {_against(ours['prompt'][key], theirs['prompt'][key])}" for key in keys),
        )
    if ours["max_tokens"] != theirs["max_tokens"]:
        yield "the token limit", f"--max-tokens is {_against(ours['max_tokens'], theirs['max_tokens'])}"
    if len(set(budgets := [each.get("thinking_budget") for each in (ours, theirs)])) > 1:
        yield "the thinking budget", f"--thinking-budget is {_against(*budgets)}"
    if any(ours[name] != theirs[name] for name in SAMPLING) or sampling_text(a) != sampling_text(b):
        yield "sampling", f"{sampling_text(a)} against {sampling_text(b)}"
    if keys := [key for key in ("dtype", "precision") if ours[key] != theirs[key]]:
        yield "the number format", "; ".join(f"{key} is {_against(ours[key], theirs[key])}" for key in keys)


def _against(*values: object) -> str:
    texts = (repr(value) for value in values)
    return " against ".join(text[:_SHOWN_CHARACTERS] + "..." * (len(text) > _SHOWN_CHARACTERS) for text in texts)


def _differing(a: Finished, b: Finished, *keys: str) -> list[str]:
    """The ids. A key that an earlier release did not write is no difference."""
    pairs = ((name, line, b.problems[name]) for name, line in a.problems.items() if name in b.problems)
    return [repr(name) for name, x, y in pairs if any(key in x and key in y and x[key] != y[key] for key in keys)]


def _other_figures(one: dict[str, Any], other: dict[str, Any]) -> bool:
    if one.get("without_figure") != other.get("without_figure"):
        return True
    known = "figure_digests" in one and "figure_digests" in other
    return known and figures_differ(one["figure_digests"], other["figure_digests"])


def _shares(score: str, lines: list[dict[str, Any]]) -> dict[str, float]:
    out, marks = left_out(score, lines), defaultdict(list)
    for line in lines:
        if line["id"] not in out:
            marks[line["id"]].append(bool(line.get(score)))
    return {name: fmean(own) for name, own in marks.items()}
