"""Problems that are generated during a run, at levels that follow the model."""

import json
import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest
from bench_levels import Learner
from runs import read_lines, rollout, tiny_recipe, train
from simulated_engines import Card, Engines, collector_on

from data_gen.errors import InputError
from data_gen.ipg.posing.stream import fresh_problem
from data_gen.problem import read_problems, write_problems
from physics_r1.config import load_recipe, schema
from physics_r1.problems.supply import Draw, Supply
from physics_r1.runs.checkpoints import Checkpoints
from physics_r1.runs.lineage import seen_by
from physics_r1.runs.records import fresh_file
from physics_r1.runtime.errors import RunError
from physics_r1.training.collecting.stream import Stream
from physics_r1.training.fresh import _held_out
from physics_r1.training.groups import Group
from physics_r1.training.levels import Fresh, Standing, adjusted


@pytest.mark.parametrize(
    ("level", "groups", "right", "after"),
    [(2, 6, 7, 3), (2, 6, 1, 1), (2, 6, 4, 2), (2, 5, 8, 2), (5, 6, 8, 5), (1, 6, 0, 1)],
)
def test_a_level_rises_when_passed_and_falls_when_failed(level, groups, right, after):
    group = Group("p", 1, 0, [rollout(number < right) for number in range(8)])
    sampled = [(Draw("circuits", level, number), group, True) for number in range(groups)]
    standing = adjusted({"circuits": Standing(level)}, sampled, schema.Fresh())["circuits"]
    assert (standing.level, standing.drawn[level - 1]) == (after, groups)


def test_groups_that_began_at_an_earlier_level_do_not_move_it_again():
    sampled = [(Draw("circuits", 2, number), Group("p", 1, 0, [rollout(1)]), False) for number in range(9)]
    assert adjusted({"circuits": Standing(3)}, sampled, schema.Fresh())["circuits"].level == 3


class Stocked(Learner):
    """It notes each problem that is asked for before it was wished for."""

    def __init__(self):
        super().__init__(["circuits"], steepness=3, fixed=False, seed=0)
        self.wished, self.late = set(), []

    def wish(self, draws):
        self.wished = set(draws)

    def problem(self, draw):
        self.late += [draw] * (draw not in self.wished)
        return super().problem(draw)


def simulated(learner, *overrides):
    recipe = load_recipe("quickstart", ["steps=99", "fresh.families=circuits", "fresh.share=1", *overrides])
    fresh = Fresh(recipe, learner)
    fresh.look_ahead({}, ())
    return collector_on(recipe, learner, Engines(learner, 1, Card()), fresh)[0]


@pytest.mark.parametrize("staleness", [0, 2])
def test_levels_follow_a_learner_up_and_down_and_every_problem_is_new_and_ordered_ahead(staleness):
    learner, stream, levels, ids = Stocked(), Stream(), [], []
    collector = simulated(learner, f"rollout.staleness={staleness}")
    for step in range(24):
        learner.skills["circuits"] = 4 if step < 12 else 1
        batch = collector.collect(stream, step)
        state, tokens = batch.stream.stored()
        stream = Stream.read(json.loads(json.dumps(state)), tokens)
        assert stream.levels == batch.stream.levels
        levels.append(stream.levels["circuits"].level)
        ids += [group.problem_id for group in batch.sampled]
    assert (levels[11], levels[23]) == (4, 1)
    assert len(set(ids)) == len(ids)
    assert not learner.late


def test_a_fresh_problem_that_is_too_long_is_passed_over():
    learner = Stocked()
    learner.skills["circuits"], prompt_of = 2, learner.prompt_of

    def refuse_some(problem):
        if problem.id.endswith(("1)", "2)")):
            raise InputError("too long")
        return prompt_of(problem)

    learner.prompt_of = refuse_some
    for rule in "correctness", "none":
        batch = simulated(learner, f"algorithm.filter={rule}").collect(Stream(), 0)
        assert len(batch.groups) == 8
        assert not any(group.problem_id.endswith(("1)", "2)")) for group in batch.sampled)


def test_a_fresh_problem_whose_figure_is_lost_after_its_probe_stops_the_run():
    learner = Stocked()
    learner.skills["circuits"], prompt_of, asked = 2, learner.prompt_of, set()

    def only_once(problem):
        if problem.id in asked:
            raise InputError("its figure is gone")
        asked.add(problem.id)
        return prompt_of(problem)

    learner.prompt_of = only_once
    with pytest.raises(InputError, match="its figure is gone"):
        simulated(learner, "rollout.probe=4").collect(Stream(), 0)


def test_the_supply_works_ahead_keeps_out_a_benchmarks_structures_and_says_when_it_has_ended(tmp_path):
    first = fresh_problem("circuits", 2, "fresh 0 0 0")
    write_problems(tmp_path / "bench.jsonl", [first.model_copy(update={"problem": "Other numbers."})])
    recipe = load_recipe("quickstart", ["fresh.figures=0", f"data.benchmarks={tmp_path / 'bench.jsonl'}"])
    draws = [Draw("circuits", 2, number) for number in range(3)]
    with closing(Supply(recipe.fresh, 0, tmp_path, _held_out(recipe, ()))) as supply:
        supply.wish(draws)
        while len(supply._made) < len(draws):
            time.sleep(0.05)
        made = list(map(supply.problem, draws))
        assert supply.waited == 0
        assert first.metadata["structure"] not in {problem.metadata["structure"] for problem in made}
        assert made[0] == fresh_problem("circuits", 2, "fresh 0 0 1")
        supply._process.kill()
        with pytest.raises(RunError, match="has ended"):
            supply.problem(Draw("circuits", 3, 0))


def test_a_run_logs_keeps_and_resumes_its_fresh_problems(vision_model, tmp_path):
    settings = ["fresh.families=circuits", "fresh.form=choice", "fresh.groups=2", "fresh.lower_below=0.7", "steps=3"]
    settings += ["rollout.staleness=1", "rollout.prompts=2", "checkpoint.keep=3", "prompt.max_pixels=16384"]
    whole, run = tmp_path / "whole", tmp_path / "run"
    train(tiny_recipe(vision_model, tmp_path, *settings, f"output_dir={whole}"))
    metrics, fresh = read_lines(whole / "metrics.jsonl"), read_problems(fresh_file(whole))
    assert metrics[-1]["level/circuits"] == 1
    assert {problem.metadata["level"] for problem in fresh} <= {1, 2}
    assert any(line["fresh_share"] for line in metrics)
    assert {Path(image).is_file() for problem in fresh for image in problem.images} == {True}
    sampled = [line["id"] for path in sorted(whole.glob("rollouts/step-*")) for line in read_lines(path)]
    assert {name for name in sampled if name.startswith("ipg-")} == {problem.id for problem in fresh}
    assert any(seen.hits(fresh[:1]) for seen in seen_by(Checkpoints(whole).path(3)))

    shutil.copytree(whole, run)
    (run / "summary.json").unlink()
    for step in 2, 3:
        shutil.rmtree(Checkpoints(run).path(step))
    with fresh_file(run).open("a") as file:
        file.write('{"id": "cut')
    train(tiny_recipe(vision_model, tmp_path, *settings))
    assert [line["loss"] for line in read_lines(run / "metrics.jsonl")] == [line["loss"] for line in metrics]
    assert read_lines(fresh_file(run)) == read_lines(fresh_file(whole))


def test_an_unknown_family_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"fresh\.families.*'circiuts'.*circuits"):
        load_recipe("quickstart", ["fresh.families=circiuts"])
