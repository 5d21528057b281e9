"""Why a run or a job ended early, from what it left on disk. It asks Slurm nothing."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

_TAIL_BYTES = 1 << 18
_LONGEST = 400
_STAMP = r"^\[\d{4}-\d\d-\d\d [\d:]+\] "
"""Begins the lines that the job script writes."""
_START = re.compile(rf"{_STAMP}Job \S+ starts on ", re.MULTILINE)
_ENDING = re.compile(rf"{_STAMP}(?!Told to stop|Requeueing|Rank \d+ ended)(.+)", re.MULTILINE)
_CAUSES = [
    r"^(?:slurmstepd|srun)\S*: error: (.*(?:oom.kill|Out Of Memory|NODE FAILURE|Node failure).*)",
    r"^Error: (.+)",
    r"^(?:\[rank\d+\]: )?([\w.]+(?:Error|Exception)\b.*)",
    r"^(.*\b(?:FATAL|ERROR|pyxis|command not found|No such file or directory|No module named|Killed)\b.*)",
]
"""The surest first."""


def cause_of(run: Path) -> str | None:
    """In one line. None unless the run has stopped by itself, or its last job has ended badly."""
    log = latest_log(run / "job")
    return dead_end(run) or (cause_in(log) if log else None)


def dead_end(run: Path) -> str | None:
    """Why the run stopped, if the same command would stop again."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        return _one_line(json.loads((run / "summary.json").read_bytes())["stopped"])
    return None


def latest_log(job_folder: Path) -> Path | None:
    return max(job_folder.glob("slurm-*.log"), key=os.path.getmtime, default=None)


def ended_well(log: Path) -> bool:
    return _ENDING.findall(_last_start(log))[-1:] == ["Finished."]


def cause_in(log: Path) -> str | None:
    """None for a job that ended well, or that shows no end."""
    text = _last_start(log)
    ending = next(reversed(_ENDING.findall(text)), None)
    if ending == "Finished.":
        return None
    if ending and not ending.startswith("Failed with status"):
        return _one_line(ending)
    # Until the script has spoken, an error in the log may be one that the job survives.
    for pattern in _CAUSES if ending else _CAUSES[:1]:
        if found := re.findall(pattern, text, re.MULTILINE):
            # Ours are printed once, by the rank at fault. Python's last line is the exception that ended it.
            return _one_line(found[0] if pattern in _CAUSES[:2] else found[-1])
    return ending


def _last_start(log: Path) -> str:
    with suppress(OSError), log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        return _START.split(file.read().decode(errors="replace"))[-1]
    return ""


def _one_line(text: str) -> str:
    """A log may quote a model, so it must not steer the terminal."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", text)
    words = "".join(each if each.isprintable() else " " for each in plain).split()
    line = " ".join(words)
    return line if len(line) <= _LONGEST else line[:_LONGEST] + "..."
