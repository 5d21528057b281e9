"""Reads a problem file for display, where a fault in one line is no reason to show nothing."""

import os
from pathlib import Path
from typing import Any

from data_gen.errors import InputError
from data_gen.problem import Problem, content_id, read_problems, record_fields
from physics_r1.runtime.outputs import read_lines


def readable_problems(path: Path) -> tuple[list[Problem], list[str]]:
    """The problems, and a note on what is wrong with the file. An absent or empty one has neither."""

    def parse(line: dict[str, Any]) -> Problem:
        fields = record_fields(line)
        problem = Problem.model_validate({"id": content_id(fields)} | fields)
        images = [os.path.normpath(path.absolute().parent / image) for image in problem.images]
        return problem.model_copy(update={"images": images})

    if not (path.is_file() and path.stat().st_size):
        return [], []
    try:
        return read_problems(path.absolute()), []
    except InputError as fault:
        try:
            problems = list(read_lines(path, None, parse)) if path.suffix.lower() in (".jsonl", ".ndjson") else []
        except (InputError, RecursionError):
            problems = []
        if problems and _only_its_end(path, len(problems)):
            return problems, [f"The last line of {path.name} is half written, and is left out."]
        return problems, [f"{fault} The lines that can be read are shown." if problems else str(fault)]


def _only_its_end(path: Path, read: int) -> bool:
    content = path.read_bytes()
    return not content.endswith(b"\n") and content.count(b"\n") == read and not content.endswith(b"}")
