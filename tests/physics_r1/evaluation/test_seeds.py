"""Two sets of seeds, and the table's intervals."""

import csv
import io
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from data_gen.errors import InputError
from physics_r1.evaluation.comparing.paired import flipped, read_sets
from physics_r1.evaluation.comparing.spread import difference, score_interval
from physics_r1.evaluation.statistics import interval

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "simulate_seeds.py"))


@pytest.mark.parametrize(("problems", "accuracy", "spread"), [(60, 0.4, 0), (200, 0.1, 0.2), (200, 0.4, 0.7)])
def test_three_seeds_cover(problems, accuracy, spread):
    found = SIMULATION["simulate"](SIMULATION["Regime"](problems, accuracy, (spread, spread)), 2000)
    assert 0.93 <= found.covered <= 0.97
    assert (found.without_seeds < 0.9) == (spread > 0)


def test_seeds_that_differ_alike_on_every_problem_give_welchs_test():
    a, b = [0.30, 0.34, 0.41], [0.52, 0.47, 0.55, 0.60]
    found = difference(np.repeat([a], 10_000, 0).T, np.repeat([b], 10_000, 0).T, range(10_000))
    welch = stats.ttest_ind(b, a, equal_var=False)
    assert (*found.interval(), found.p()) == approx((*welch.confidence_interval(), welch.pvalue), rel=1e-3)


def test_seeds_that_agree_give_the_paired_test_and_translations_count_once():
    a, b = np.random.default_rng(0).random((2, 400)) + np.array([[0], [0.04]])
    found, expected = difference(np.tile(a, (3, 1)), np.tile(b, (2, 1)), range(400)), stats.ttest_rel(b, a)
    assert (found.margin(), found.p()) == approx(
        (np.ptp(expected.confidence_interval()) / 2, expected.pvalue), rel=0.03
    )
    twice = difference(np.tile(a, (3, 2)), np.tile(b, (2, 2)), [*range(400)] * 2)
    assert twice.interval() == approx(found.interval())
    assert score_interval(np.tile(a, (3, 1)), range(400), 30) == approx(interval(a.tolist(), None, 30))


@pytest.mark.parametrize("problems", [1, 30])
@pytest.mark.parametrize("gain", [0, 1])
def test_evals_without_any_spread_leave_some_doubt(problems, gain):
    found = difference(np.zeros((3, problems)), np.full((3, problems), float(gain)), range(problems))
    assert found.interval()[0] < gain and (found.p() < 0.05) == (problems > 1 and gain > 0)


@pytest.fixture(scope="module")
def made():
    """Folders that the first test to need them has graded."""
    return []


@pytest.fixture
def arms(desk, made, tmp_path_factory):
    """Of 40 problems, each eval solves the first few."""
    if not made:
        desk.numbered(40)
        for arm, counts in {"binary": (10, 12, 14), "dense": (30, 31, 35), "lucky": (4, 14, 36)}.items():
            for seed, right in enumerate(counts):
                desk.marks([True] * right + [False] * (40 - right), out=f"{arm}-seed{seed}")
        made.append(shutil.copytree(".", tmp_path_factory.mktemp("arms") / "copy"))
    shutil.copytree(made[0], ".", dirs_exist_ok=True)
    return desk


def seeds(arm):
    return [f"{arm}-seed{seed}" for seed in range(3)]


def compared(desk, a, b):
    return json.loads(desk.command("compare", "--a", *a, "--json", "--b", *b))


def test_two_sets_are_compared_over_problems_and_seeds(arms):
    found = compared(arms, seeds("binary"), seeds("dense"))
    assert (found["n"], found["delta"], found["seeds"]["a"]) == (40, approx(0.5), approx([0.25, 0.3, 0.35]))
    assert 0.25 < found["ci"][0] < 0.4 and found["p"] < 0.01 and not found["warnings"] and not found["notes"]
    back = compared(arms, seeds("dense"), seeds("binary"))
    assert (-back["ci"][1], back["p"]) == approx((found["ci"][0], found["p"]))
    # The gain rests on one seed.
    lucky = compared(arms, seeds("binary"), seeds("lucky"))
    assert lucky["delta"] == approx(0.15) and lucky["ci"][0] < -0.5 and lucky["p"] > 0.5
    said = arms.command("compare", f"--a={seeds('binary')[0]}", *seeds("binary")[1:], "--b", *seeds("dense"))
    assert "+50.0 points" in said and "B's seeds: 75.0%, 77.5%, 87.5%" in said and "would have been detected" in said


def test_one_eval_against_one_is_the_two_folder_form(arms):
    found = compared(arms, ["binary-seed0"], ["dense-seed0"])
    assert found == json.loads(arms.command("compare", "binary-seed0", "dense-seed0", "--json"))
    assert found["p"] == found["mcnemar_p"] == approx(2**-19) and "one seed each" in found["notes"][0]


def test_a_lone_seed_varies_as_the_others_do_and_an_untrained_model_does_not(arms):
    shutil.copytree("binary-seed0", "base")
    lone, fixed = (compared(arms, [name], seeds("dense")) for name in ("binary-seed0", "base"))
    assert lone["delta"] == fixed["delta"] and lone["ci"][0] < fixed["ci"][0]
    assert "assumes that its seeds vary" in lone["notes"][0] and "fixed model" in fixed["notes"][0]


def test_sets_that_are_no_seeds_are_refused_or_named(arms):
    [warning] = compared(arms, ["binary-seed0", "lucky-seed1"], seeds("dense"))["warnings"]
    assert "--a may mix arms" in warning
    shutil.copytree("binary-seed0", "binary-seed7")
    assert "very same responses" in compared(arms, seeds("dense"), ["binary-seed0", "binary-seed7"])["warnings"][0]
    arms.write("other.jsonl", [{"id": "q", "problem": "Why?", "answer": "1"}])
    arms.grade({"q": "1"}, benchmark="other.jsonl", out="other")
    for words, message in [
        ("--a binary-seed0 ./binary-seed0 --b dense-seed0", "given twice"),
        ("--a binary-seed0 dense-seed0 --b dense-seed0 dense-seed1", "dense-seed0 is given twice"),
        ("--a binary-seed0 other --b dense-seed0", "One is of problems, and the other of other"),
        ("--a binary-seed0 binary-seed1 --b other", "different problems"),
        ("--a --b dense-seed0", "two sets of seeds"),
        ("binary-seed0 binary-seed1 dense-seed0", "two sets of seeds"),
    ]:
        with pytest.raises(InputError, match=message):
            arms.command("compare", *words.split())


def test_a_problem_flips_when_most_seeds_change_their_verdict(arms):
    a, b, _ = read_sets(list(map(Path, seeds("binary"))), list(map(Path, seeds("dense"))))
    assert [flip.id for flip in flipped(a, b)] == [f"p{n}" for n in (*range(14, 30), 12, 13, 30)]


def test_the_table_corrects_its_differences_for_the_number_of_arms(arms):
    def cells(*folders):
        table = json.loads(arms.command("table", *folders, "--json"))
        return {cell["arm"]: cell for cell in table["rows"]}

    alone = compared(arms, seeds("binary"), seeds("dense"))
    two = cells(*seeds("binary"), *seeds("dense"))["dense"]["difference"]
    assert (two["ci"], two["p_corrected"], two["detectable"]) == (alone["ci"], alone["p"], alone["detectable"])
    every = (*seeds("lucky"), *seeds("dense"), *seeds("binary"))
    three = cells(*every, "--baseline", "binary")
    assert three == cells(*every, "--baseline", "binary-seed1") and three["binary"]["difference"] is None
    gain = three["dense"]["difference"]
    assert (gain["delta"], gain["p"], gain["p_corrected"]) == approx((0.5, two["p"], 2 * two["p"]))
    assert gain["ci"][0] < two["ci"][0] and gain["detectable"] > two["detectable"]
    assert (three["dense"]["n"], three["dense"]["seeds"]) == (40, 3)
    assert np.ptp(three["lucky"]["ci"]) > 2 * np.ptp(three["binary"]["ci"])
    said = arms.command("table", *every, "--baseline", "binary")
    assert "| 95% CI | Against binary (95% CI) |" in said and "| +50.0 (+" in said and "the 2 arms" in said
    with pytest.raises(InputError, match="Did you mean 'binary'"):
        arms.command("table", *every, "--baseline", "binery")


def test_a_label_stays_text_in_a_spreadsheet(arms):
    arms.eval("--label", '=1+1,"a"\n;@b', out="lucky-seed0")
    lines = list(csv.DictReader(io.StringIO(arms.command("table", *seeds("dense"), "lucky-seed0", "--csv"))))
    assert [line["arm"] for line in lines] == ["dense", "'=1+1,\"a\" ;'@b"]
    assert (lines[0]["delta"], float(lines[1]["delta"]), lines[1]["n"]) == ("", approx(-0.7), "40")
