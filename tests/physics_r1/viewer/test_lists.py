import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from viewed import text_of

from physics_r1.problems.consensus import Agreement, Tally
from physics_r1.runs.reading.traits import repeated_share, shape


def consensus(checker, gold, answers, **record):
    tally = Tally({"answer": gold} | record)
    scores = checker.score([(rf"\boxed{{{answer}}}", tally.record, False) for answer in answers])
    for score in scores:
        tally.add(score.verdict.status, score.verdict.answer)
    [found] = Agreement(checker).find([tally])
    return found


@pytest.mark.parametrize(
    ("gold", "record", "answers", "cause"),
    [
        ("18", {"unit": "J"}, ["9 J", "9.0", "0.009 kJ"], "a factor of 2"),
        ("4500 m", {}, ["4.5 m", "450 cm", "4.50"], "a factor of 1,000"),
        ("-3.2", {"unit": "m/s"}, ["3.2 m/s", "3.2", "11.52 km/h"], "a sign"),
        ("2300", {"unit": "kW"}, ["2300 W", "2300 W", "2.3 kW"], "a unit: the same number in another"),
        ("12", {"unit": "N"}, ["5 J", "5.0 J", "0.005 kJ"], "a unit of another dimension"),
        ("0.5236", {}, ["30", "30.0", "60/2"], "a unit: degrees for radians"),
        ("m v^2", {}, [r"\frac{1}{2} m v^2", "0.5 v^2 m", r"\frac{m v^2}{2}"], "a factor of 2"),
        ("A", {"choices": ["1 m", "2 m", "3 m"]}, ["B", "(B)", "2 m"], "another option"),
        ("3 m; 4 s", {}, ["3 m; 8 s", "300 cm; 8 s", "3 m; 8.0 s"], "a factor of 2, in part 2"),
        ("17", {}, ["23", "23.0", "46/2"], None),
    ],
)
def test_answers_agree_as_the_grader_has_it_and_the_cause_is_named(checker, gold, record, answers, cause):
    found = consensus(checker, gold, [*answers, "777"], **record)
    assert (found.suspect, found.count, found.answered, found.cause) == (True, 3, 4, cause)
    # To accept it must make those rollouts right.
    accepted = record | {"answer": found.answer, "unit": found.unit}
    assert all(score.reward for score in checker.score([(rf"\boxed{{{each}}}", accepted, False) for each in answers]))


@pytest.mark.parametrize(
    "answers",
    [
        ["1", "2", "3", "4", "5", "6"],
        ["9", "9", "9", "9", "18", "18", "18"],
        ["7", "7", "7", "5", "5", "5"],
        [r"\oint \sum_"] * 6,
        ["9"],
    ],
    ids=["scattered", "often right", "divided", "unreadable", "alone"],
)
def test_a_gold_is_not_suspected_without_agreement_against_it(checker, answers):
    assert not consensus(checker, "18", answers).suspect


def test_two_rollouts_are_enough_only_with_a_telling_cause(checker):
    assert consensus(checker, "18", ["9", "9"]).suspect and not consensus(checker, "18", ["11", "11"]).suspect
    assert not consensus(checker, "A", ["B", "B"], choices=["up", "down"]).suspect


def test_forms_and_repetition():
    assert {shape(each) for each in ("3.5 m/s or 4 m/s", r"2\,\text{kg} \text{ or } 7e3")} == {"# or #"}
    assert shape("12 J") == shape(r"-1.2 \times 10^{3}\ \mathrm{m/s^2}") == "#"
    varied = " ".join(f"Step {n} gives {n**3 % 977}." for n in range(400))
    assert repeated_share(varied) == 0 and 0.4 < repeated_share(varied + "Wait, is that so? " * 450) < 0.6


def test_the_report_its_json_and_the_viewer_list_what_was_planted(run, desk, view, checker, monkeypatch):
    monkeypatch.setattr(Agreement, "checker", checker)
    lists = json.loads(desk.command("report", run, "--json"))
    assert lists == view(run).lists() and not (run / "report.html").exists()
    found = [(each["id"], each["agree"], each["cause"]) for each in lists["suspect_golds"]]
    assert found == [("kettle", 64, "a factor of 1,000"), ("spring", 56, "a factor of 2")]
    rewards = lists["suspect_rewards"]
    places = {name: [(each["id"], each["step"]) for each in rewards[name]] for name in ("short", "repeating")}
    assert places == {"short": [("stone", 5)], "repeating": [("stone", 6)]}
    assert [(each["form"], each["before"], each["after"]) for each in rewards["spreading"]] == [("# (no box)", 0, 1)]
    assert [(each["answer"], each["count"]) for each in rewards["unreadable"]] == [(r"\oint \sum_", 8)]
    assert [[each["id"] for each in lists[name]] for name in ("learned", "forgotten")] == [["cart"], ["lens"]]
    unsolved = {each["id"]: each["suspect"] for each in lists["never_solved"]}
    assert unsolved == {"top": False, "spring": True, "kettle": True}
    assert "suspect golds 2, suspect rewards 4, learned 1, forgotten 1, never solved 3" in desk.command("report", run)
    assert "56 of 64 answers Likely cause a factor of 2" in text_of((run / "report.html").read_text())


def test_a_group_that_is_stored_with_two_steps_counts_once(run, view):
    shutil.copy(run / "rollouts/step-000008.jsonl", run / "rollouts/step-000009.jsonl")
    assert Counter(each["rollouts"] for each in view(run).lists()["never_solved"]) == {64: 3}


def test_the_newer_metrics_have_curves(run, desk, view):
    shares = dict.fromkeys(("engine_busy_share", "engine_busy_share/0", "engine_busy_share/1", "masked_share"), 0.5)
    others = ("engine_cache_share", "discarded_tokens", "sample_tokens_per_second", "effective_sample_size")
    others += ("update_tokens_per_second", "level/pulley", "level/orbit")
    desk.write("run/metrics.jsonl", [{"step": step} | shares | dict.fromkeys(others, 1) for step in (1, 2)])
    parts = dict.fromkeys(("set/far", "set/far/source/web", "source/book", "source/exam", "topic/heat"), 0.5)
    desk.write("run/validation.jsonl", [{"step": 0, "accuracy": 0.5} | parts])
    Path("run/rollouts").rename("elsewhere")
    desk.command("report", run)
    assert view(run).page("/run").count("<title>Step 2: orbit 1, pulley 1</title>") == 1
    for told in view(run).text("/run"), text_of((run / "report.html").read_text()):
        for title in (
            "Held-out accuracy by set far",
            "Held-out accuracy by source book exam",
            "Held-out accuracy by source, in far web",
            "Held-out accuracy by topic heat",
            "Level of each family orbit pulley",
            "Time that each engine was busy 0 1",
            "KV cache in use",
            "Sampled tokens thrown away",
            "Sampled tokens a second, for each GPU",
            "Trained tokens a second, for each GPU",
            "Tokens masked",
            "Effective sample size",
        ):
            assert title in told
