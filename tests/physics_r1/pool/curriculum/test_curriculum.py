import shutil
from collections import Counter
from pathlib import Path

import pytest
from runs import write_pool

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.config.loading import shipped
from physics_r1.problems.benchmarks import digest
from physics_r1.runtime.errors import RunError
from rewards import grade

pytestmark = pytest.mark.usefixtures("one_grader")


@pytest.fixture
def pool(desk, tmp_path):
    return write_pool(tmp_path, count=12)


@pytest.fixture
def curriculum(desk, pool, text_model):
    def run(*arguments, out="out/kept.jsonl", rollouts=4, model=text_model):
        short = "rollout.max_tokens=6", "prompt.min_pixels=1024"
        return desk.command(
            "curriculum", pool, "--model", model, "--rollouts", rollouts, "--out", out, *short, *arguments
        )

    return run


def journals(folder="out"):
    return sorted(Path(folder).glob("curriculum-rollouts/*/[0-9]*.jsonl"))


def rollouts_in(desk, folder="out"):
    return [line for file in journals(folder) for line in desk.read(file)]


def recount(desk, pool):
    """Grades the stored rollouts again, one by one."""
    problems = {digest(each.problem, each.choices, each.sub_questions, []): each for each in read_problems(pool)}
    passes = dict.fromkeys((each.id for each in problems.values()), 0)
    for line in rollouts_in(desk):
        problem = problems[line["id"]]
        passes[problem.id] += grade(
            line["response"], problem.answer, unit=problem.unit, choices=problem.choices
        ).correct
    return passes


def kept(desk, out="out/kept.jsonl"):
    return {line["id"]: line["metadata"]["pass_count"] for line in desk.read(out)}


def test_exactly_the_mixed_problems_are_kept_and_another_band_samples_nothing(desk, pool, curriculum, monkeypatch):
    write_pool(pool.parent, count=60)
    before = pool.read_bytes()
    curriculum(rollouts=2)
    passes = recount(desk, pool)
    assert set(passes.values()) == {0, 1, 2}
    assert kept(desk) == {name: 1 for name, count in passes.items() if count == 1}
    assert {line["id"]: line["pass_count"] for line in desk.read("out/kept.counts.jsonl")} == passes
    monkeypatch.setattr("physics_r1.rollouts.local.sample_locally", None)
    curriculum("--max-passes", 2, out="out/wider.jsonl", rollouts=2)
    assert kept(desk, "out/wider.jsonl") == {name: count for name, count in passes.items() if count}
    assert pool.read_bytes() == before


def test_a_killed_run_and_more_rollouts_sample_only_what_is_lacking(desk, curriculum):
    curriculum()
    first, [file] = kept(desk), journals()
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(lines[:20]) + lines[20][:15])
    curriculum()
    assert kept(desk) == first
    curriculum(rollouts=6)
    assert [len(desk.read(each)) for each in journals()[1:]] == [12 * 4 - 20, 12 * 2]


def test_other_sampling_settings_never_reuse_rollouts(desk, curriculum):
    curriculum()
    curriculum("rollout.temperature=0.9")
    assert len({file.parent for file in journals()}) == 2 and len(rollouts_in(desk)) == 2 * 12 * 4


def test_a_thinking_budget_closes_the_thinking_and_has_counts_of_its_own(desk, curriculum, vision_model):
    for budget in "null", 1:
        curriculum(f"rollout.thinking_budget={budget}", "--min-passes", 0, rollouts=2, model=vision_model)
    closed = [["</think>" in line["response"] for line in desk.read(file) if line["response"]] for file in journals()]
    assert len({file.parent for file in journals()}) == 2 and sorted(map(all, closed)) == [False, True]


def test_the_report_gives_pass_rates_by_difficulty_and_names_unusable_problems(desk, pool, curriculum):
    records = [line | {"difficulty": "<b>hard" if n % 2 else 1} for n, line in enumerate(desk.read(pool))]
    desk.write(pool, [*records, {"id": "proof", "problem": "Prove it."}])
    assert "1: it cannot be trained on (first: proof; it has no short answer)" in curriculum()
    page, passes = Path("out/kept.report.html").read_text(), recount(desk, pool)
    [row] = (line for line in page.splitlines() if "<td>&lt;b&gt;hard</td>" in line)
    assert f"width: {100 * sum(passes[f'p{n}'] for n in range(1, 12, 2)) / 24:.1f}%" in row
    assert "<td>proof</td>" in page


def test_a_filter_that_keeps_nothing_fails_and_leaves_the_counts(desk, pool, curriculum):
    desk.write(pool, [{"problem": "Find g.", "answer": "9.81"}])
    with pytest.raises(RunError, match="Kept 0 of 1"):
        curriculum()
    assert not Path("out/kept.jsonl").exists()
    assert desk.read("out/kept.counts.jsonl")[0]["reason"] == "it is never solved"


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["--min-passes", 3, "--max-passes", 2], {}, "is no band"),
        (["--max-passes", 5], {}, "is no band"),
        (["steps=3"], {}, "not an override that the curriculum takes"),
        ([], {"out": "pool.jsonl"}, "would overwrite the input"),
        ([], {"model": "anthropic:some-model"}, "needs weights"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_sampled(curriculum, arguments, options, message):
    with pytest.raises(InputError, match=message):
        curriculum(*arguments, **options)
    assert not Path("out").exists()


@pytest.mark.slow
def test_two_processes_count_what_one_counts(desk, curriculum):
    for count in (1, 2):
        curriculum(f"distributed.processes={count}", out=f"by-{count}/kept.jsonl")
    assert len(rollouts_in(desk, "by-2")) == 12 * 4
    assert desk.read("by-2/kept.counts.jsonl") == desk.read("by-1/kept.counts.jsonl")


@pytest.mark.slow
def test_smollm2_keeps_exactly_its_mixed_quickstart_problems(desk, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    pool = desk.write("some.jsonl", desk.read(shipped("recipes") / "quickstart.jsonl")[::50])
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    desk.command("curriculum", pool, "--model", model, "--rollouts", 8, "--out", "out/kept.jsonl")
    assert list(Counter(line["id"] for line in rollouts_in(desk)).values()) == [8] * 12
    mixed = {name: count for name, count in recount(desk, pool).items() if 0 < count < 8}
    assert kept(desk) == mixed and 0 < len(mixed) < 12


def test_rollouts_follow_a_model_that_moved_and_not_one_whose_template_changed(desk, curriculum, text_model):
    curriculum("--min-passes", 0, rollouts=2)
    model = shutil.copytree(text_model, Path("moved"))
    curriculum("--min-passes", 0, rollouts=2, model=model)
    assert len(journals()) == 1
    template = model / "chat_template.jinja"
    template.write_text("Be careful. " + template.read_text())
    for _ in range(2):
        curriculum("--min-passes", 0, rollouts=2, model=model)
        assert len({file.parent for file in journals()}) == len(journals()) == 2
