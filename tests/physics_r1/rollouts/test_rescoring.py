"""`grade --rollouts`."""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from scipy.stats import rankdata

from data_gen.errors import InputError
from physics_r1.cli.grade import grade

STORED = Path(__file__).parents[2] / "stored" / "0.1"


def test_the_released_run_is_scored_again_without_torch():
    groups = defaultdict(list)
    for file in sorted(STORED.glob("run/rollouts/step-*.jsonl")):
        for line in map(json.loads, file.read_bytes().splitlines()):
            groups[file, line["group"]].append((line["reward"], line["terms"]["answer"]))
    ranks = [rankdata(pairs, axis=0).T.tolist() for pairs in groups.values()]
    arguments = "grade", "--rollouts", STORED / "run", "--reward", "dense", "reward.terms.format=0", "--json"
    command = [sys.executable, "-X", "importtime", "-m", "physics_r1", *arguments, "--workers", "1"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    found = json.loads(result.stdout)
    assert (found["groups"], found["rollouts"], found["reward"]) == (15, 120, "dense terms.format=0.0")
    assert 0 < found["changed"] == sum(before != after for before, after in ranks)
    assert " torch\n" not in result.stderr and "data lacks" not in result.stderr


@pytest.fixture
def run(tmp_path):
    """Without its data, so that each line has to stand for its problem."""
    (tmp_path / "run" / "rollouts").mkdir(parents=True)
    shutil.copy(STORED / "run" / "run.json", tmp_path / "run")
    return tmp_path / "run"


def line(group, answer, reward, tokens, status="wrong"):
    response = {"response": rf"So.</think>\boxed{{{answer}}}", "answer": answer, "tokens": tokens, "truncated": False}
    problem = {"id": "p", "group": group, "problem": "How far?", "gold": "2", "unit": "m"}
    return problem | response | {"status": status, "reason": "", "reward": reward}


def test_each_kind_of_change_is_counted(run, capsys):
    thinking = {"response": r"Maybe \boxed{2}", "answer": None, "reason": "the thinking never closes"}
    lines = [
        *(line(0, "2", 1, 5, "correct"), line(0, "3", 0, 9), line(0, "3", 0, 5, "timeout")),
        *(line(1, "2", 1, 9, "correct"), line(1, "3", 0, 5)),  # The bonus turns these around,
        *(line(2, "3", 0, 9), line(2, "3", 0, 5)),  # parts these,
        *(line(3, "3", 0.1, 9), line(3, "4", 0, 9)),  # and these are equal without the run's format term.
        *(line(4, "3", 0, 9), line(4, "2", 0, 9, "no_answer") | thinking),
    ]
    (run / "rollouts" / "step-000001.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in lines))
    (run / "own.py").write_text("def short(response, record, tokens, limit): return 2 * (tokens < limit)")
    keys = f"reward.terms.short.function={run}/own.py:short", "reward.terms.short.limit=6"
    grade(keys[0], [keys[1]], reward="binary", rollouts=run, workers=1)
    printed = capsys.readouterr()
    assert "The ranking changes in 3 of 5 groups (60.0%)." in printed.out
    assert all(said in printed.out for said in ("1 have two", "1 had equal", "1 now have equal", "1 rollouts are left"))
    assert "data lacks 1 of its problems" in printed.err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"overrides": ["seed=1"]}, "not an override that grade takes"),
        ({"overrides": ["reward.terms.formt=1"], "rollouts": STORED / "run"}, "Did you mean 'format'"),
        ({"file": "cases.jsonl"}, "either a file"),
        ({"rollouts": STORED / "pool"}, "is no run"),
        ({}, "has no rollouts"),
    ],
)
def test_a_mistake_is_named(run, options, message):
    with pytest.raises(InputError, match=message):
        grade(**{"rollouts": run} | options)
