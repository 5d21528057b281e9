import json
from pathlib import Path

import pytest
from fake_chat import Answer, FakeChat
from PIL import Image
from pytest import approx

from data_gen.errors import InputError
from physics_r1.evaluation.comparing.table import make_table


def test_the_papers_59_pairs(desk):
    desk.numbered(59)
    desk.marks([True] * 5 + [False] * 13 + [True] * 3 + [False] * 38, out="en")
    desk.marks([True] * 5 + [True] * 13 + [False] * 3 + [False] * 38, out="et")
    found = json.loads(desk.command("compare", "en", "et", "--json"))
    # 697 of the 2^16 ways in which 16 pairs can differ have at most 3 on one side.
    assert (found["n"], found["delta"]) == (59, approx(10 / 59))
    assert (found["sign_p"], found["mcnemar_p"]) == approx((697 / 2**16, 697 / 2**15))
    assert found["ci"] == approx([0.051, 0.289], abs=0.002)
    assert "McNemar p = 0.0213, sign test p = 0.0106" in desk.command("compare", "en", "et")
    assert json.loads(desk.command("compare", "et", "en", "--json"))["sign_p"] == approx(1 - 137 / 2**16)


def test_evals_over_different_problems_are_refused_by_name(desk):
    desk.numbered(2)
    desk.marks([True], out="a")
    desk.numbered(3)
    desk.marks([True], out="b")
    desk.numbered(2, problem="Another?")
    desk.marks([True], out="c")
    for arguments, message in [
        (("compare", "a", "b"), "Only in b: 'p2'"),
        (("compare", "a", "c"), "different problems: 'p0', 'p1'"),
        (("compare", "a", "."), "not the --out folder of an eval"),
        (("table", "a", "b"), "over different problems"),
    ]:
        with pytest.raises(InputError, match=message):
            desk.command(*arguments)


def test_the_table_gives_mean_and_deviation_over_seeds(desk):
    desk.numbered(4)
    folders = [f"binary-seed{seed}" for seed in (1, 2, 3)]
    for right, out in enumerate(folders, 1):
        desk.marks([True] * right, out=out)
    desk.grade({"p0": r"\boxed{1}"}, "--label", r"\input{x} 5% a|b", out="odd")
    assert desk.command("table", *folders, "odd", folders[0], "--brief").splitlines()[2:4] == [
        "| binary | 50.0 ± 25.0 (3 seeds) |",
        r"| \\input{x} 5% a\|b | 25.0 |",
    ]
    assert desk.command("table", *folders, "odd", "--latex", "--brief").splitlines()[4:6] == [
        r"binary & 50.0 $\pm$ 25.0 (3 seeds) \\",
        r"\textbackslash{}input\{x\} 5\% a\textbar{}b & 25.0 \\",
    ]


def test_translations_are_tested_as_one_problem(desk):
    records = [{"id": f"p{n}", "problem": f"Question {n}?", "answer": "1", "pair_id": f"q{n // 2}"} for n in range(12)]
    desk.write("problems.jsonl", records)
    desk.marks([False] * 11 + [True], out="a")
    desk.marks([True] * 8 + [False, False, True, False], out="b")
    found = json.loads(desk.command("compare", "a", "b", "--json"))
    assert found["mcnemar_p"] == approx(1 / 8)
    assert found["translations_as_one"] == approx(
        {"n": 6, "a_only": 0, "b_only": 4, "mcnemar_p": 1 / 8, "sign_p": 1 / 16}
    )
    said = desk.command("compare", "a", "b")
    assert "0 favour A, and 4 B" in said and "translations as one, which leaves 6 problems" in said


def test_one_file_graded_twice_does_not_pass_for_two_seeds(desk):
    desk.numbered(2)
    for seed, marks in enumerate([[True, False], [True, False], [False, True]]):
        desk.marks(marks, out=f"seed{seed}")
    [warning] = make_table([Path(f"seed{seed}") for seed in range(3)]).warnings
    assert warning.startswith("seed0 and seed1 count as two seeds")


def test_a_description_or_summary_that_lacks_keys_is_called_damaged(desk):
    desk.numbered(1)
    desk.marks([True])
    for name in ("eval.json", "summary.json"):
        Path("out", name).write_text('{"format": 1, "n": 1}')
    for arguments in (("compare", "out", "out"), ("table", "out"), ("eval", "problems.jsonl", "--out", "out")):
        with pytest.raises(InputError, match="is damaged"):
            desk.command(*arguments)


def rows(desk, *folders):
    return [line for line in desk.command("table", *folders, "--brief").splitlines()[2:] if line.startswith("|")]


@pytest.mark.parametrize(
    "folders",
    [
        ("gpt/results", "qwen/results"),
        ("gpt/run-seed1", "qwen/run-seed2"),
        ("qwen-s100", "qwen-s200"),
        ("dense", "dense-eval"),
        ("dense/seed1", "dense/seed1-eval"),
    ],
)
def test_saved_responses_are_seeds_only_where_the_whole_path_says_so(desk, folders):
    desk.numbered(2)
    for right, out in enumerate(folders, 1):
        desk.marks([True] * right, out=out)
    first, second = rows(desk, *folders)
    assert first.endswith("| 50.0 |") and second.endswith("| 100.0 |")
    assert folders[0] in first and folders[1] in second


def test_a_label_joins_files_and_outlasts_a_repeated_command(desk):
    desk.numbered(2)
    for right, out in enumerate("ab", 1):
        desk.grade({f"p{n}": r"\boxed{1}" for n in range(right)}, "--label", "mine", out=out)
    desk.eval(out="a")
    assert rows(desk, "a", "b") == ["| mine | 75.0 ± 35.4 (2 seeds) |"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["prompt.system=Be brief."], "the prompt: prompt.system is None against 'Be brief.'"),
        (["--max-tokens", 99], "the token limit: --max-tokens is 16384 against 99"),
        (["--temperature", 0.5], "sampling: the server's own temperature against temperature 0.5"),
        (["--top-p", 0.9], "own temperature, top-p 0.9"),
        (["--samples", 2], "the number of samples: 1 against 2"),
    ],
)
def test_another_way_of_asking_is_named_and_is_no_seed_whatever_the_label(desk, arguments, named):
    desk.numbered(2)
    with FakeChat(lambda call: r"\boxed{1}") as server:
        for seed, (out, more) in enumerate({"a": [], "b": [], "c": arguments}.items()):
            desk.eval("--model", server.model(), "--label", "m", "--seed", seed, *more, out=out)
    assert rows(desk, "a", "b", "c") == ["| m (a) | 100.0 ± 0.0 (2 seeds) |", "| m (c) | 100.0 |"]
    assert named in desk.command("table", "a", "c") and named in desk.command("table", "a", "c", "--latex")
    assert named in desk.command("compare", "a", "c")
    assert json.loads(desk.command("compare", "a", "b", "--json"))["differences"] == []


def test_a_label_joins_models_only_if_their_names_differ_in_a_seed(desk):
    desk.numbered(1)
    names = "tuned-seed1", "tuned-seed2", "other"
    with FakeChat(lambda call: r"\boxed{1}") as server:
        for name in names:
            desk.eval("--model", server.model(name=name).replace("@", "-x@"), "--label", "m", out=name)
    assert rows(desk, *names) == ["| m (tuned-seed1) | 100.0 ± 0.0 (2 seeds) |", "| m (other) | 100.0 |"]


@pytest.mark.parametrize("change", ["answer", "unit", "tolerance", "figures", "grader"])
def test_other_golds_figures_or_graders_are_named_and_are_no_seed(desk, monkeypatch, change):
    Image.new("RGB", (8, 8)).save("figure.png")
    desk.numbered(2, images=["figure.png"])
    desk.marks([True, False], out="seed1")
    fields = {"answer": "7", "unit": "m", "tolerance": 0.5}
    if change in fields:
        desk.numbered(2, images=["figure.png"], **{change: fields[change]})
    elif change == "figures":
        Image.new("RGB", (8, 8), "red").save("figure.png")
    else:
        monkeypatch.setattr("physics_r1.evaluation.evaluate.GRADER_VERSION", 99)
    desk.marks([False, True], out="seed2")
    assert len(rows(desk, "seed1", "seed2")) == 2
    for command in ("table", "compare"):
        assert f"differ in the {'golds' if change in fields else change}" in desk.command(command, "seed1", "seed2")


def test_the_share_that_was_cut_off_and_the_number_of_problems_are_shown(desk):
    desk.write("problems.jsonl", [{"id": f"p{n}", "problem": f"{n}?", "answer": "1" if n else None} for n in range(4)])
    with FakeChat(lambda call: Answer("So", stop="length") if call.turns[0][0] == "3" else r"\boxed{1}") as server:
        desk.eval("--model", server.model(), out="a")
    desk.marks([True] * 4, out="b")
    assert desk.command("table", "a", "b", "--brief").splitlines()[:4] == [
        "| Accuracy, % | problems, strict (n = 3 of 4) | problems, cut off |",
        "| --- | ---: | ---: |",
        "| stand-in | 66.7 | 25.0 |",
        "| b | 100.0 | 0.0 |",
    ]
    found = json.loads(desk.command("compare", "a", "b", "--json"))
    assert (found["n"], found["delta"], found["cut_off"]) == (3, approx(1 / 3), {"a": 0.25, "b": 0})
    said = desk.command("compare", "a", "b")
    assert "25.0% of A's responses" in said and "3 of 4 problems" in said and "sampling of b are not known" in said


def test_a_problem_that_only_one_side_can_decide_makes_no_difference(desk):
    desk.numbered(3)
    desk.marks([True] * 3, out="a")
    desk.write(
        "problems.jsonl",
        [each | {"answer": "1" if each["id"] != "p0" else None} for each in desk.read("problems.jsonl")],
    )
    desk.marks([True] * 3, out="b")
    found = json.loads(desk.command("compare", "a", "b", "--json"))
    assert (found["n"], found["delta"]) == (2, 0)
    assert rows(desk, "a", "b") == ["| a | 100.0 (n = 3) |", "| b | 100.0 (n = 2 of 3) |"]


def test_responses_that_a_server_lost_are_shown_beside_the_score(desk):
    desk.numbered(4)
    with FakeChat(lambda call: "" if call.turns[0].startswith("Question 3") else r"\boxed{1}") as server:
        desk.eval("--model", server.model(), out="a")
    desk.marks([True] * 4, out="b")
    for command in ("table", "compare"):
        assert "a lacks 1 of its 4 responses, which count as wrong." in desk.command(command, "a", "b")


def test_a_model_has_one_row_though_each_benchmark_has_its_token_limit(desk):
    desk.numbered(1)
    desk.write("long.jsonl", desk.read("problems.jsonl"))
    with FakeChat(lambda call: r"\boxed{1}") as server:
        for name in "ab":
            desk.eval("--model", server.model(name=name), "--max-tokens", 99, out=f"{name}-short")
            desk.eval("--model", server.model(name=name), benchmark="long.jsonl", out=f"{name}-long")
        desk.eval("--model", server.model(name="a"), out="a-again")
    folders = "a-short", "b-short", "a-long", "b-long"
    assert rows(desk, *folders) == ["| a | 100.0 | 100.0 |", "| b | 100.0 | 100.0 |"]
    assert "a-short and a-long differ in the token limit" in desk.command("table", *folders)
    assert len(rows(desk, *folders, "a-again")) == 3


def test_a_benchmark_problem_among_the_worked_examples_is_a_leak(desk):
    desk.numbered(2)
    examples = 'prompt.examples=[{problem: "Question 1?", response: "1"}]'
    with FakeChat(lambda call: r"\boxed{1}") as server:
        assert desk.eval("--model", server.model(), examples)["leaks"]["shown"]["p1"] == "same"
    assert "LEAK: the prompt's worked examples hold" in desk.said and "(LEAK)" in desk.command("table", "out")
