"""`generate` and `verify`, as a user runs them."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest
from generated import CHAPTER, run_program

from data_gen.ipg.composer.compose import Composer
from data_gen.ipg.request import Split, split_of
from data_gen.problem import read_problems

PICTURED = ("--count", 24, "--seed", 3, "--form", "mixed", "--diagrams", 0.5)
PROGRAM = [sys.executable, "-P", "-m", "physics_r1"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("generated") / "problems.jsonl"
    assert run_program("generate", *PICTURED, "--out", out) == 0
    return out


@pytest.fixture
def file(original, tmp_path):
    """A copy in another folder, with its figures."""
    return shutil.copytree(original.parent, tmp_path / "moved") / original.name


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_moved_file_passes_and_has_its_share_of_diagrams(file, capsys):
    assert run_program("verify", file) == 0
    assert "24 of 24 problems pass" in capsys.readouterr().out
    assert json.loads(file.with_suffix(".report.json").read_text())["with_diagram"] == 12


def test_a_seed_gives_the_same_bytes_in_another_process_and_another_seed_does_not(original, tmp_path):
    arguments = ["generate", *map(str, PICTURED), "--out", tmp_path / original.name]
    subprocess.run([*PROGRAM, *arguments], check=True, capture_output=True, env={**os.environ, "PYTHONHASHSEED": "7"})
    assert contents(tmp_path) == contents(original.parent)
    assert run_program(*arguments, "--seed", 4, "--overwrite") == 0
    first, second = ({problem.id for problem in read_problems(path)} for path in (original, tmp_path / original.name))
    assert not first & second


def test_verify_names_each_edited_problem_and_its_reason(file, capsys):
    records = [json.loads(line) for line in file.read_text().splitlines()]
    pictured, plain = [r for r in records if "images" in r], [r for r in records if "images" not in r]
    numeric = [record for record in plain if "choices" not in record]
    numeric[0]["answer"] = "1" + numeric[0]["answer"]
    given = numeric[1]["metadata"]["givens"][0].partition(" = ")[2]
    numeric[1]["problem"] = numeric[1]["problem"].replace(given, f"1{given}")
    numeric[2]["metadata"]["program"] = "import os"
    shutil.copy(file.parent / pictured[0]["images"][0], file.parent / pictured[1]["images"][0])
    (file.parent / pictured[2]["images"][0]).unlink()
    records += [{**numeric[3], "id": "twin"}, {"id": "foreign", "problem": "Why?"}]
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    assert run_program("verify", file, "--json") == 1
    assert {each["id"]: each["reason"] for each in json.loads(capsys.readouterr().out)["failures"]} == {
        numeric[0]["id"]: "wrong answer",
        numeric[1]["id"]: "given not stated",
        numeric[2]["id"]: "forbidden syntax",
        pictured[1]["id"]: "faulty figure",
        pictured[2]["id"]: "faulty figure",
        "twin": "duplicate",
        "foreign": "malformed record",
    }


def test_a_users_chapter_gives_chained_problems_that_verify_with_it(tmp_path, capsys):
    chapter, out = tmp_path / "drag.yaml", tmp_path / "drag.jsonl"
    chapter.write_text(CHAPTER)
    flags = ("--library", chapter, "--chapter", "drag", "--form", "mixed")
    assert run_program("generate", "--count", 30, *flags, "--out", out) == 0
    problems = read_problems(out)
    assert {len(problem.metadata["formulas"]) for problem in problems} == {1, 2}
    assert run_program("verify", out, "--library", chapter) == 0
    assert run_program("verify", out) == 1
    assert "is not a formula of the library, or of a chapter added to it" in capsys.readouterr().out


def test_asking_for_more_than_there_are_keeps_what_was_made(tmp_path, capsys):
    chapter, out = tmp_path / "square.yaml", tmp_path / "few.jsonl"
    chapter.write_text(
        "square:\n  equation: A = a^2\n  when: the plate is square\n"
        "  symbols: {A: [area, area, 1.1025], a: [side, m, 1.05, 1.0, 1.1]}\n"
    )
    assert run_program("generate", "--count", 1000, "--library", chapter, "--chapter", "square", "--out", out) == 1
    made = len(read_problems(out))
    assert 11 <= made < 50
    assert f"no more distinct problems. Widen --chapter. The {made} that" in (capsys.readouterr().err)
    assert run_program("verify", out, "--library", chapter) == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--chapter", "optics", "--formulas", "6"), "no more distinct problems.*Nothing was written"),
        (("--chapter", "gravitation", "--diagrams", "1"), "with a diagram. Lower --diagrams, or widen --chapter."),
        (
            ("--chapter", "optics", "--formulas", "6", "--split", "test"),
            ". Widen --chapter, or widen --formulas.",
        ),
        (
            ("--chapter", "fluids", "--diagrams", "1", "--split", "test"),
            "in the test split. The train split has some",
        ),
        (("--chapter", "optic"), "Did you mean optics"),
        (("--formulas", "7"), "a count from 1 to 6"),
        (("--formulas", "4-2"), "a count from 1 to 6"),
        (("--diagrams", "nan"), "--diagrams"),
        (("--library", "absent.yaml"), "absent.yaml cannot be read"),
        (("--budget", "9"), "--model and --seeds go together"),
        (("--out", "problems.csv"), "names a JSON Lines file"),
    ],
)
def test_a_request_that_cannot_be_met_says_why_and_writes_nothing(tmp_path, monkeypatch, capsys, flags, message):
    monkeypatch.chdir(tmp_path)
    assert run_program("generate", "--count", 5, "--out", "out.jsonl", *flags) != 0
    error = capsys.readouterr().err
    assert all(part in error for part in message.split(".*")), error
    assert not contents(tmp_path)


def test_an_existing_file_is_kept(file, capsys):
    before = contents(file.parent)
    assert run_program("generate", "--count", 1, "--out", file) != 0
    assert "add --overwrite" in capsys.readouterr().err
    assert contents(file.parent) == before


def test_a_file_made_without_split_shares_no_set_of_formulas_with_the_test_split(tmp_path):
    sets = []
    for name, flags in {"default": (), "test": ("--split", "test")}.items():
        out = tmp_path / f"{name}.jsonl"
        assert run_program("generate", "--count", 60, "--formulas", "1-2", "--out", out, *flags) == 0
        sets.append({problem.metadata["signature"].partition("|")[0] for problem in read_problems(out)})
    assert not sets[0] & sets[1]
    assert json.loads((tmp_path / "default.report.json").read_text())["split"] == "train"


def test_a_users_only_formula_that_falls_to_the_test_split_is_explained(tmp_path, capsys):
    name = next(name for name in (f"drag_{number}" for number in range(99)) if split_of([name]) is Split.TEST)
    (tmp_path / "drag.yaml").write_text(CHAPTER.partition("drag_power")[0].replace("drag_force", name))
    flags = ("--count", 2, "--library", tmp_path / "drag.yaml", "--chapter", "drag", "--out", tmp_path / "out.jsonl")
    assert run_program("generate", *flags) == 1
    assert "The test split has some, and --split all takes both" in capsys.readouterr().err
    assert run_program("generate", *flags, "--split", "all") == 0


@pytest.mark.parametrize("flags", [(), ("--overwrite",)])
def test_of_two_runs_on_one_file_the_second_is_refused(tmp_path, monkeypatch, capsys, flags):
    out, compose, second = tmp_path / "out.jsonl", Composer.__iter__, []

    def interrupted(composer):
        monkeypatch.undo()
        second.append(run_program("generate", "--count", 2, "--seed", 1, "--out", out, *flags))
        return compose(composer)

    monkeypatch.setattr(Composer, "__iter__", interrupted)
    assert (run_program("generate", "--count", 3, "--out", out, *flags), second) == (0, [2])
    assert f"Another job is writing to {out}" in capsys.readouterr().err
    assert len(read_problems(out)) == 3
    assert sorted(path.name for path in tmp_path.iterdir()) == ["out.jsonl", "out.report.json"]


def test_a_report_that_cannot_be_written_leaves_the_old_problems_with_their_report(file, monkeypatch, capsys):
    def full(*written):
        raise OSError(errno.ENOSPC, "")

    before = contents(file.parent)
    monkeypatch.setattr("data_gen.ipg.output.write_whole", full)
    assert run_program("generate", "--count", 2, "--out", file, "--overwrite") == 2
    assert f"Cannot write {file}: No space left on device" in capsys.readouterr().err
    assert contents(file.parent) == before


@pytest.mark.slow
def test_a_stopped_run_keeps_what_was_made(tmp_path):
    out = tmp_path / "out.jsonl"
    arguments = ["generate", "--count", "100000", "--diagrams", "1", "--out", out]
    with subprocess.Popen([*PROGRAM, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(tmp_path.glob("out-figures/*.png")):
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
    assert process.returncode != 0
    assert run_program("verify", out) == 0


@pytest.mark.slow
def test_train_takes_a_generated_file_with_its_diagrams(vision_model, tmp_path, monkeypatch):
    from runs import read_lines, tiny_recipe, train
    from transformers import Qwen3VLVisionModel

    pictures, forward = [], Qwen3VLVisionModel.forward

    def counting(self, pixels, *arguments, **options):
        pictures.append(len(pixels))
        return forward(self, pixels, *arguments, **options)

    monkeypatch.setattr(Qwen3VLVisionModel, "forward", counting)
    # A random model is sometimes right only where there are options.
    out = tmp_path / "pool.jsonl"
    assert run_program("generate", "--count", 24, "--form", "choice", "--diagrams", 0.7, "--out", out) == 0
    summary = train(tiny_recipe(vision_model, tmp_path, "prompt.max_pixels=16384"))
    assert summary["steps"] == 2
    assert [line["step"] for line in read_lines(tmp_path / "run" / "metrics.jsonl")] == [1, 2]
    assert pictures


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("is turbulent", "has a Reynolds number above 1000", "'drag_force': a statement would take the number"),
        ("frontal area,", "area of face 1,", "the number in 'area of face 1'"),
        ("drag_power:", "warming:\n  equation: Q = C*dT\n  when: nothing boils\n  symbols:\n"
         "    Q: [heat, J, 400, 1, 900]\n    C: [capacity, J/K, 20, 1, 90]\n    dT: [rise, °C, 20, 1, 90]\ndrag_power:",
         "a difference of temperatures in K"),
    ],
)  # fmt: skip
def test_a_chapter_that_can_give_no_problem_is_told_why(tmp_path, capsys, old, new, message):
    chapter = tmp_path / "drag.yaml"
    chapter.write_text(CHAPTER.replace(old, new))
    assert run_program("generate", "--count", 2, "--library", chapter, "--out", tmp_path / "out.jsonl") == 2
    assert message in capsys.readouterr().err


def test_verify_without_the_users_chapter_asks_for_it(tmp_path, capsys):
    chapter, out = tmp_path / "drag.yaml", tmp_path / "out.jsonl"
    chapter.write_text(CHAPTER)
    assert run_program("generate", "--count", 2, "--library", chapter, "--chapter", "drag", "--out", out) == 0
    assert run_program("verify", out) == 1
    assert "made with --library" in capsys.readouterr().err
