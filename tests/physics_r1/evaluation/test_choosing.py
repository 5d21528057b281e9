"""Which evals one command makes, of which problems, and from which columns."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from runs import CHOICES, tiny_recipe, train

from data_gen.errors import InputError
from physics_r1.rollouts import local

SHORT = "--max-tokens", 6, "--temperature", 1
FIELDS = [
    {"topic": "Optics", "difficulty": 1, "year": 2019, "tags": ["lens", "mirror"]},
    {"topic": "optics", "difficulty": 10, "year": "2020", "origin": {"Round": "final"}},
    {"topic": "Waves", "difficulty": 3, "year": 2020.0, "tags": ["lens"]},
    {"topic": "Heat, work", "difficulty": "hard"},
    {},
]
RIGHT = {f"p{n}": r"\boxed{1}" for n in range(5)}


@pytest.fixture
def mixed(desk):
    records = [{"id": f"p{n}", "problem": f"Question {n}?", "answer": "1"} | own for n, own in enumerate(FIELDS)]
    desk.write("problems.jsonl", records)
    return desk


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["topic=optics"], "01"),
        (["Topic = OPTICS, waves"], "012"),
        (["topic=Heat, work"], "3"),
        (["topic!=optics"], "234"),
        (["topic="], "4"),
        (["difficulty>=3"], "12"),
        (["difficulty<3.5", "year=2020"], "2"),
        (["metadata.year==2020"], "12"),
        (["tags=lens"], "02"),
        (["origin.round=final"], "1"),
        (["id=p4,p0", "answer_format=number"], "04"),
    ],
)
def test_a_subset_by_any_field(mixed, conditions, expected):
    summary = mixed.grade(RIGHT, *(word for each in conditions for word in ("--where", each)))
    assert mixed.column("id") == [f"p{n}" for n in expected]
    assert (summary["n"], summary["strict"], summary["warnings"]) == (len(expected), 1, [])


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        (["topik=optics"], "Did you mean 'topic'"),
        (["topic=optics,wavs"], "the topic 'wavs'. There are: 'optics', 'waves'"),
        (["topic=optics", "topic=waves"], "write FIELD=A,B"),
        (["optics"], "is no condition"),
        (["difficulty>hard"], "no number"),
    ],
)
def test_a_slip_in_a_subset_is_refused_before_anything_is_written(mixed, conditions, message):
    with pytest.raises(InputError, match=message):
        mixed.grade(RIGHT, *(word for each in conditions for word in ("--where", each)))
    assert not Path("out").exists()


def test_an_eval_keeps_its_subset_and_the_limit_draws_from_it(mixed):
    assert mixed.grade(RIGHT, "--where", "topic=optics,waves", "--limit", 2)["n"] == 2
    assert set(mixed.column("id")) < {"p0", "p1", "p2"}
    assert mixed.eval("--limit", 5)["n"] == 3
    assert "problems [topic=optics,waves]" in mixed.said
    with pytest.raises(InputError, match="is over topic=optics,waves"):
        mixed.eval("--where", "topic=waves")
    assert mixed.eval("--responses", "out/responses.jsonl", "--where", "topic=waves", out="part")["n"] == 1


def test_responses_are_read_from_mapped_columns(desk):
    def reply(name, text, ending):
        body = {"choices": [{"message": {"content": text}, "finish_reason": ending}]}
        return {"id": "batch-1", "custom_id": name, "response": {"body": body}}

    desk.numbered(2)
    first = "response.body.choices.0"
    columns = "id=custom_id", f"response={first}.message.content", f"finish_reason={first}.finish_reason"
    flags = [word for column in columns for word in ("--column", column)]
    desk.grade([reply("p0", r"\boxed{1}", "stop"), reply("p1", r"\boxed{1} or", "length")], *flags)
    assert desk.column("strict_status") == ["correct", "truncated"]
    assert desk.eval()["strict"] == 0.5

    Path("sheet.csv").write_text("\ufeffMy run\n\nQuestion ID;Model output\np0;\\boxed{7}\np1;\\boxed{1}\n")
    sheet = "--responses", "sheet.csv", "--column", "response=model output"
    desk.eval(*sheet, "--column", "id=Question ID", out="sheet")
    assert desk.column("strict", "sheet") == [False, True]
    for more, message in (
        ([], "--column id=NAME"),
        (["--column", "id=number"], "lacks the column 'number'. Found: Question ID, Model output"),
        (["--column", "id=Question ID", "--column", "truncated=cut"], "lacks the column 'cut'"),
        (["--column", "Question ID=id"], "Our field comes first"),
    ):
        with pytest.raises(InputError, match=message):
            desk.eval(*sheet, *more, out="refused")


@pytest.fixture(scope="module")
def trained(tmp_path_factory, text_model):
    folder = tmp_path_factory.mktemp("curve")
    settings = "algorithm.filter=none", "rollout.group_size=2", "validation.every=1", "data.validation_size=2"
    train(tiny_recipe(text_model, folder, *settings))
    return folder / "run"


@pytest.fixture
def starts(desk, trained, monkeypatch):
    """The models that were loaded. The desk has the run, and the benchmarks `one` and `two`."""
    shutil.copytree(trained, "run")
    for name in ("one", "two"):
        records = [{"id": f"p{n}", "problem": f"Is {name} {n}?", "answer": "A", "choices": CHOICES} for n in range(2)]
        desk.write(f"{name}.jsonl", records)
    loaded, load = [], local.load_model
    monkeypatch.setattr(local, "load_model", lambda model, *rest: loaded.append(model.name) or load(model, *rest))
    return loaded


def test_each_checkpoint_is_loaded_once_for_all_benchmarks(desk, starts):
    command = "eval", "one.jsonl", "two.jsonl", "--out", "evals"
    sampling = "--model", "run", "--checkpoint", "best,all", *SHORT, "prompt.system=Be brief."
    desk.command(*command, *sampling)
    names = [f"{name}-{stage}" for name in ("one", "two") for stage in ("best-of-2", "step-1", "step-2")]
    assert sorted(path.name for path in Path("evals").iterdir()) == names
    assert len(starts) == len(set(starts)) == 2  # The best has the responses of its step.
    best = json.loads(Path("evals/two-best-of-2/summary.json").read_text())
    assert (best["label"], best["counts"]["missing"]) == ("run, best", 0)
    step = int(best["sampling"]["model"][-1])
    assert desk.read("evals/two-best-of-2/responses.jsonl") == desk.read(f"evals/two-step-{step}/responses.jsonl")

    desk.eval("--model", "run", *SHORT, "prompt.system=Be brief.", benchmark="two.jsonl", out="alone")
    assert desk.read("alone/responses.jsonl") == desk.read("evals/two-step-2/responses.jsonl")
    starts.clear()
    assert desk.command(*command, *sampling).count("The report:") == 6
    assert desk.command("eval", "one.jsonl", "--out", "evals", "--protocol", "paper").count("paper's rules") == 3
    assert not starts


def test_benchmarks_share_a_batch_and_each_keeps_its_prompt(desk, starts, monkeypatch):
    events, add, advance = [], local.TransformersSampler.add, local.TransformersSampler.advance

    def adding(self, key, request, *rest):
        events.append(request.prompt.text)
        return add(self, key, request, *rest)

    def instructed(self, instruction):
        return replace(self, recipe=self.recipe.with_keys("prompt", instruction=next(instructions)))

    instructions = iter(["Say one.", "Say two."])
    monkeypatch.setattr(local.ModelSpec, "instructed", instructed)
    monkeypatch.setattr(local.TransformersSampler, "add", adding)
    monkeypatch.setattr(local.TransformersSampler, "advance", lambda *given: events.append("") or advance(*given))
    desk.command("eval", "one.jsonl", "two.jsonl", "--model", "run", *SHORT, "--out", "evals")
    for prompt, name in zip(events[:4], ("one", "one", "two", "two"), strict=True):
        assert f"Is {name}" in prompt and f"Say {name}." in prompt


def test_all_evals_are_checked_before_the_first_is_sampled(desk, starts):
    shutil.copy("one.jsonl", "run/one.jsonl")
    desk.grade({"p0": "A"}, benchmark="two.jsonl", out="taken/two-step-2")
    for words, message in (
        (["absent.jsonl", "--out", "evals"], "absent.jsonl does not exist"),
        (["run/one.jsonl", "--out", "evals"], "would share a folder"),
        (["--checkpoint", "1,7", "--out", "evals"], "no checkpoint '7'"),
        (["two.jsonl", "--out", "taken"], "made elsewhere"),
        (["two.jsonl", "--out", "taken/two-step-2"], "one eval's folder"),
    ):
        with pytest.raises(InputError, match=message):
            desk.command("eval", "one.jsonl", *words, "--model", "run", *SHORT)
    assert not starts and not Path("evals").exists()
