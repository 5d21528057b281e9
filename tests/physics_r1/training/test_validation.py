"""Named validation sets, and accuracy by source and topic."""

import shutil
from pathlib import Path

import pytest
from runs import CHOICES, read_lines, tiny_recipe, train, write_lines, write_pool

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.config import load_recipe
from physics_r1.model.prompts import PromptBuilder
from physics_r1.runs.held_out import refuse_leaks
from physics_r1.runs.lineage import seen_by

QUICK = "steps=1", "algorithm.filter=none", "rollout.group_size=2", "rollout.max_tokens=2", "data.unusable=drop"
MAIN = [("A", "book", "optics"), ("B", "book", "optics"), ("A", "book", "heat"), ("B", "exam", None)]
WORDS = ("lens", "mirror", "kettle", "magnet", "pulley", "prism", "violin")


def problem(number, name, answer, source=None, topic=None):
    text = f"Where does the {WORDS[number]} belong?"
    return {"id": name, "problem": text, "answer": answer, "choices": CHOICES, "source": source, "topic": topic}


@pytest.fixture
def study(tmp_path):
    """The named set has the ids of the main one, other answers, and a problem that cannot be used."""
    folder = tmp_path / "study"
    folder.mkdir()
    write_lines(folder / "main.jsonl", [problem(n, f"p{n}", *each) for n, each in enumerate(MAIN)])
    write_lines(folder / "far.jsonl", [problem(4, "p0", "B", "web"), problem(5, "p1", "A"), problem(6, "p2", None)])
    return folder


def recipe_of(model, study, *more):
    data = f"data.validation={study / 'main.jsonl'}", f"data.validation_sets.far-away={study / 'far.jsonl'}"
    return tiny_recipe(model, study, *QUICK, *data, *more)


def always_saying(text, monkeypatch):
    """Two tokens of a model with random weights are cut off."""
    monkeypatch.setattr(PromptBuilder, "decode", lambda self, ids: text)


def test_each_set_source_and_topic_has_its_accuracy_and_the_run_moves_with_them(text_model, study, monkeypatch):
    always_saying(r"<think></think>\boxed{A}", monkeypatch)
    assert train(recipe_of(text_model, study))["best_accuracy"] == 0.5
    moved = Path(shutil.move(study, study.with_name("moved")))
    train(load_recipe(moved / "run/recipe.yaml", ["steps=2"]))
    expected = {"source/book": 2 / 3, "source/exam": 0, "topic/heat": 1, "topic/optics": 0.5}
    expected |= {"set/far_away": 0.5, "set/far_away/source/web": 0}
    lines = read_lines(moved / "run/validation.jsonl")
    assert [{key: line[key] for key in line if "/" in key} for line in lines] == [expected] * 3
    assert (lines[-1]["accuracy"], lines[-1]["problems"]) == (0.5, 4)
    rows = read_lines(moved / "run/rollouts/validation-000002.jsonl")
    assert [(row.get("set"), row["id"], row["status"]) for row in rows[3:]] == [
        (None, "p3", "wrong"),
        ("far_away", "p0", "wrong"),
        ("far_away", "p1", "correct"),
    ]
    with pytest.raises(InputError, match=r"another run.*data\.validation_sets\.other"):
        train(load_recipe(moved / "run/recipe.yaml", [f"data.validation_sets.other={moved / 'far.jsonl'}"]))
    far = read_problems(moved / "far.jsonl")
    (moved / "far.jsonl").unlink()
    assert [(seen.trace.use, len(seen.problems)) for seen in seen_by(moved / "run/checkpoints/step-000002")] == [
        ("trained", 10),
        ("validated", 4),
        ("validated", len(far)),
    ]


def test_a_named_set_is_kept_from_the_pool_and_a_benchmark_from_it(text_model, study):
    pool, far = read_problems(write_pool(study)), read_problems(study / "far.jsonl")
    with pytest.raises(InputError, match=r"pool\.jsonl are also held out, in .*far\.jsonl"):
        refuse_leaks(recipe_of(text_model, study), [*pool, far[0]], [], {"far_away": far})
    exam = write_lines(study / "exam.jsonl", [problem(5, "q", "A")])
    with pytest.raises(InputError, match=r"set data\.validation_sets\.far_away=far-without-exam/clean\.jsonl"):
        refuse_leaks(recipe_of(text_model, study, f"data.benchmarks={exam}"), pool, [], {"far_away": far})
    with pytest.raises(InputError, match="choose no checkpoint"):
        recipe_of(text_model, study, "data.validation=null", "data.validation_size=0")


def test_another_graders_figures_are_corrected_in_every_set(text_model, study, monkeypatch):
    always_saying(r"<think></think>\boxed{A}", monkeypatch)
    train(recipe_of(text_model, study))
    file = study / "run/validation.jsonl"
    right = read_lines(file)
    write_lines(file, [line | {"grader": 1, "set/far_away": 1.0, "topic/heat": 0.0} for line in right])
    train(recipe_of(text_model, study, "steps=2"))
    assert read_lines(file)[:2] == [line | {"first_accuracy": 0.5} for line in right]


def test_a_split_leaves_a_named_set_with_its_ids_whole(text_model, study, monkeypatch):
    always_saying(r"<think></think>\boxed{A}", monkeypatch)
    names = [each.id for each in read_problems(write_pool(study))]
    write_lines(study / "far.jsonl", [problem(n, name, "A") for n, name in enumerate(names[: len(WORDS)])])
    summary = train(recipe_of(text_model, study, "data.validation=null", "data.validation_size=2"))
    line = read_lines(study / "run/validation.jsonl")[-1]
    assert (line["problems"], line["set/far_away"]) == (2, 1)
    assert summary["best_accuracy"] == line["accuracy"]
    seen = seen_by(study / "run/checkpoints/step-000001")
    assert [len(each.problems) for each in seen] == [8, 2, len(WORDS)]


@pytest.mark.parametrize(("override", "message"), [("a/b=far.jsonl", "a/b"), ("near=", "near is empty")])
def test_a_set_needs_a_plain_name_and_a_file(text_model, study, override, message):
    with pytest.raises(InputError, match=message):
        recipe_of(text_model, study, f"data.validation_sets.{override}")
