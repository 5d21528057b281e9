"""A study's answer, from real runs and evals. One run has failed, and one has not started."""

import json
import shutil
from pathlib import Path

import pytest
from pytest import approx
from runs import CHOICES, tiny_recipe, train, write_lines

from data_gen.errors import InputError
from physics_r1.evaluation.study.answer import read_answer
from physics_r1.runs.study import Arm, Run, Study, read_study

SHORT = "--max-tokens", 6, "--temperature", 1
HOSTILE = "<script>document.title='run'</script>"
RIGHT = {"slow_seed-1": 2, "slow_seed-2": 3, "fast_seed-1": 18, "fast_seed-2": 17}


@pytest.fixture(scope="module")
def trained(tmp_path_factory, text_model):
    folder = tmp_path_factory.mktemp("studies")
    problems = [
        {"id": f"q{n}", "problem": f"Is $x = {n}$? {HOSTILE}", "answer": "A", "choices": CHOICES} for n in range(20)
    ]
    write_lines(folder / "exam.jsonl", problems)
    shared = "algorithm.filter=none", "rollout.group_size=2", "data.validation_size=2", "model.lora_rank=2"
    for name in RIGHT:
        own = f"seed={name[-1]}", f"optimizer.learning_rate={1e-2 if 'fast' in name else 1e-4}"
        train(tiny_recipe(text_model, folder, *shared, *own, f"output_dir={folder / 'study' / name}"))
    return folder


@pytest.fixture
def study(desk, trained, text_model):
    """The models cannot answer, so the last step's responses are replaced by ones that are right as in `RIGHT`."""
    if not (trained / "evaluated").exists():
        base = "--model", text_model, "prompt.system=null", "prompt.examples=[]"
        desk.eval(*base, *SHORT, benchmark=trained / "exam.jsonl", out=trained / "study/base/exam")
        for name, right in RIGHT.items():
            run = trained / "study" / name
            desk.command(
                "eval", trained / "exam.jsonl", "--model", run, "--checkpoint", "all", *SHORT, "--out", run / "evals"
            )
            last = run / "evals/exam-step-2"
            said = [{"response": rf"\boxed{{{'A' if n < right else 'B'}}}", "truncated": False} for n in range(20)]
            lines = desk.read(last / "responses.jsonl")
            desk.write(last / "responses.jsonl", [line | said[int(line["id"][1:])] for line in lines])
            desk.eval(benchmark=trained / "exam.jsonl", out=last)
        (trained / "evaluated").touch()
    shutil.copytree(trained, ".", dirs_exist_ok=True)
    folder = Path("study").absolute()
    shutil.copytree(folder / "fast_seed-1", folder / "fast_seed-3", ignore=shutil.ignore_patterns("evals"))
    desk.write(folder / "fast_seed-3/metrics.jsonl", desk.read(folder / "fast_seed-1/metrics.jsonl")[:1])
    (folder / "fast_seed-3/summary.json").write_text('{"steps": 1, "stopped": "No group was informative."}')
    runs = {
        arm: [Run(folder=folder / f"{arm}_seed-{n}", seed=n, steps=2) for n in (1, 2, 3)] for arm in ("slow", "fast")
    }
    arms = [Arm(name=name, runs=own, base=folder / "base") for name, own in runs.items()]
    Study(folder=folder, arms=arms, benchmarks=["exam"], checkpoints=["all", "last"]).write()
    return desk


def test_the_report_answers_and_names_what_is_missing(study):
    said = study.command("report", "study")
    assert "fast beats slow: +75.0 points" in said
    table = json.loads(Path("study/table.json").read_text())
    assert table == json.loads(study.command("table", "study", "--json"))
    assert [(cell["arm"], cell["seeds"]) for cell in table["rows"]] == [("untrained", 1), ("slow", 2), ("fast", 2)]
    assert table["notes"][:2] == [
        "slow_seed-3 has not started.",
        "fast_seed-3 stopped at step 1 of 2: No group was informative.",
    ]
    sets = [word for flag, arm in (("--a", "slow"), ("--b", "fast")) for word in (flag, *evals(arm))]
    assert table["rows"][2]["difference"]["ci"] == json.loads(study.command("compare", *sets, "--json"))["ci"]
    assert "slow is worse than fast" in study.command("report", "study", "--baseline", "fast")

    Path("study/slow_seed-1/evals/exam-step-2/summary.json").unlink()
    Path("study/slow_seed-2/evals/exam-step-2/results.jsonl").write_text("")
    said = study.command("report", "study")
    assert "exam-step-2 has not finished" in said and "is left out" in said and "| slow | - |" in said


def evals(arm, step=2):
    return [f"study/{arm}_seed-{seed}/evals/exam-step-{step}" for seed in (1, 2)]


def test_gpu_hours_follow_the_hardware_of_each_start(study):
    run = Path("study/slow_seed-1")
    stored = json.loads((run / "run.json").read_text())
    stored["starts"] = [{"step": 0, "hardware": "8 x NVIDIA H100"}, {"step": 1, "hardware": "2 x NVIDIA H100"}]
    (run / "run.json").write_text(json.dumps(stored))
    study.write(run / "metrics.jsonl", [{"step": 1, "seconds": 1800}, {"step": 2, "seconds": 3600}])
    study.write(run / "validation.jsonl", [{"step": 0, "accuracy": 0, "seconds": 900}])
    first, on_cpu, _ = read_answer(read_study(Path("study"))).outcomes["slow"]
    assert (first.gpu_hours, first.hours, on_cpu.gpu_hours) == approx((2 + 4 + 2, 1.75, 0))


def test_a_study_without_any_result_has_a_page_and_no_table(desk):
    folder = Path("study").absolute()
    Study(folder=folder, arms=[Arm(name="a", runs=[Run(folder=folder / "a", seed=1, steps=2)])]).write()
    assert "a has not started" in desk.command("report", "study")
    assert "no answer yet" in Path("study/report.html").read_text()
    with pytest.raises(InputError, match="no finished eval yet"):
        desk.command("table", "study")


def test_a_set_of_two_recipes_steps_or_exports_is_refused(study):
    for name in ("slow_seed-1", "slow_seed-2", "fast_seed-2"):
        study.command("export", f"study/{name}", "--out", f"models/{name}")
        study.eval("--model", f"models/{name}", *SHORT, benchmark="exam.jsonl", out=name)
    base = "--b", "study/base/exam"
    assert "mix" not in study.command("compare", "--a", "slow_seed-1", "slow_seed-2", *base)
    for mixed in (
        (evals("slow")[0], evals("fast")[1]),
        (evals("slow")[0], evals("slow", step=1)[1]),
        ("slow_seed-1", "fast_seed-2"),
    ):
        with pytest.raises(InputError, match="--a mixes arms"):
            study.command("compare", "--a", *mixed, *base)
    study.eval("--model", "models/slow_seed-1", *SHORT, "--seed", 1, benchmark="exam.jsonl", out="again")
    assert "A has one seed" in study.command("compare", "--a", "slow_seed-1", "again", "--b", *evals("fast"))


@pytest.mark.slow
def test_the_page_in_a_browser(study, browse):
    study.command("report", "study")
    page = browse(Path("study/report.html").absolute())
    assert page.title() == "study" and page.locator("#gaps .warning").count() == 2
    assert page.locator("#table .chip").all_inner_texts() == ["2 of 3", "2 of 3"]
    assert page.locator("#curves h3").all_inner_texts()[:2] == ["exam, strict", "Held-out accuracy"]
    assert "fast gains 14 and loses 0 against slow" in page.locator("#flipped").inner_text()
    page.locator("#flipped summary").first.click()
    assert page.locator("#flipped a").first.get_attribute("href") == "slow_seed-1/evals/exam-step-2/report.html"
