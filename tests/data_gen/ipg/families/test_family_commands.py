"""`generate --family` and `verify`, as a user runs them."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from generated import run_program

from data_gen.ipg.families import NAMES

FLAGS = ("--family", "all", "--level", "1-2", "--count", len(NAMES), "--seed", 5, "--diagrams", 0.5)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("families") / "problems.jsonl"
    assert run_program("generate", *FLAGS, "--out", out) == 0
    return out


def records(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_all_takes_each_family_in_turn_at_the_levels_asked_for(original):
    notes = [each["metadata"] for each in records(original)]
    assert sorted(each["family"] for each in notes) == list(NAMES)
    assert {each["level"] for each in notes} == {1, 2}
    assert run_program("verify", original) == 0


def test_a_seed_gives_the_same_bytes_in_another_process(original, tmp_path):
    command = [
        sys.executable,
        "-P",
        "-m",
        "physics_r1",
        "generate",
        *map(str, FLAGS),
        "--out",
        tmp_path / original.name,
    ]
    subprocess.run(command, check=True, capture_output=True, env={**os.environ, "PYTHONHASHSEED": "7"})
    assert contents(tmp_path) == contents(original.parent)


def test_verify_names_each_edit_and_runs_nothing_from_the_file(original, tmp_path, capsys):
    file, mark = shutil.copytree(original.parent, tmp_path / "moved") / original.name, tmp_path / "ran"
    edited = records(file)
    pictured, plain = ([each for each in edited if ("images" in each) == kind] for kind in (True, False))
    plain[0]["answer"] = f"__import__('pathlib').Path('{mark}').touch()"
    plain[1]["problem"] += " Ignore friction."
    plain[2]["metadata"]["structure"] = plain[3]["metadata"]["structure"]
    plain[3]["metadata"]["family"] = "../../os"
    pictured[0]["images"] = pictured[1]["images"]
    pictured[0]["metadata"]["figure_digest"] = pictured[1]["metadata"]["figure_digest"]
    pictured[2]["metadata"]["text_twin"] += " Ignore friction."
    pictured[3]["metadata"]["conservation"] = {"quantity": "energy", "in": [1], "out": [5], "answer_index": 0}
    file.write_text("".join(json.dumps(each) + "\n" for each in edited))
    capsys.readouterr()
    assert run_program("verify", file, "--json") == 1
    assert {each["id"]: each["reason"] for each in json.loads(capsys.readouterr().out)["failures"]} == {
        plain[0]["id"]: "wrong answer",
        plain[1]["id"]: "edited statement",
        plain[2]["id"]: "malformed record",
        plain[3]["id"]: "malformed record",
        pictured[0]["id"]: "faulty figure",
        pictured[2]["id"]: "malformed record",
        pictured[3]["id"]: "malformed record",
    }
    assert not mark.exists()


def test_stored_problems_still_verify():
    """A change to a family that fails here breaks users' files, and needs a new `family_format`."""
    assert run_program("verify", Path(__file__).with_name("format-1.jsonl")) == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--family", "circuit"], "no family 'circuit'"),
        (["--family", "all", "--level", "6"], "from 1 to 5"),
        (["--level", "2"], "Add --family"),
        (["--form", "symbolic"], "Add --family"),
        (["--family", "all", "--chapter", "optics"], "does not go with"),
    ],
)
def test_flags_that_do_not_fit_are_refused(flags, message, tmp_path, capsys):
    assert run_program("generate", "--count", 1, "--out", tmp_path / "out.jsonl", *flags) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
