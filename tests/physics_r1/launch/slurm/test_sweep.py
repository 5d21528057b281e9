from pathlib import Path

import pytest

from data_gen.errors import InputError
from physics_r1.launch.slurm import sweep
from rewards import load_reward


def expand(*arguments):
    return [member.recipe for member in sweep.expand(*arguments)]


def test_seeds_and_sweeps_give_every_combination_a_folder():
    runs = expand("qwen3-vl-8b", ["output_dir=/out"], "1, 2", ["reward=binary,dense"])
    assert [(run.output_dir, run.reward, run.seed) for run in runs] == [
        (f"/out/reward-{reward}_seed-{seed}", reward, seed) for reward in ("binary", "dense") for seed in (1, 2)
    ]


def test_a_rewards_weight_is_swept_whichever_comes_first():
    sweeps = ["reward.terms.format=0,0.1,0.3", "reward=dense,binary"]
    for order in sweeps, sweeps[::-1]:
        terms = [load_reward(run.reward).weights for run in expand("qwen3-vl-8b", [], None, order)]
        assert sorted((len(each) > 2, each.get("format", 0)) for each in terms) == [
            (dense, weight) for dense in (False, True) for weight in (0, 0.1, 0.3)
        ]


def test_a_list_is_one_value():
    runs = expand("qwen3-vl-8b", [], None, ["optimizer.betas=[0.9,0.95],[0.8,0.99]"])
    assert [run.optimizer.betas for run in runs] == [(0.9, 0.95), (0.8, 0.99)]


def test_a_swept_algorithm_does_not_undo_an_override():
    runs = expand("qwen3-vl-8b", ["algorithm.clip_high=0.5"], None, ["algorithm=dapo,gspo"])
    assert [(run.algorithm.ratio, run.algorithm.clip_high) for run in runs] == [("token", 0.5), ("sequence", 0.5)]


def test_values_that_look_alike_as_file_names_get_different_folders_inside_the_output():
    runs = expand("qwen3-vl-8b", ["output_dir=/out"], None, ["prompt.system=../a b,../a/b,../a-b," + "x" * 999])
    folders = {Path(run.output_dir) for run in runs}
    assert len(folders) == 4
    assert all(folder.parent == Path("/out") and len(folder.name) < 80 for folder in folders)


@pytest.mark.parametrize(
    ("overrides", "seeds", "sweeps", "message"),
    [
        ([], "1,1", [], "the same run"),
        ([], None, ["optimizer.learning_rate=1e-6,0.000001"], "the same run"),
        ([], "", [], "lacks a key or a value"),
        ([], None, ["reward"], "lacks a key or a value"),
        ([], "1-3", [], "'seed' cannot be '1-3'"),
        (["seed=4"], "1,2", [], "given twice"),
        ([], None, ["output_dir=a,b"], "cannot be swept"),
        ([], None, ["rewrad=a,b"], "Did you mean 'reward'"),
        ([], ",".join(map(str, range(1001))), [], "1,001 runs"),
    ],
)
def test_a_bad_sweep_is_refused(overrides, seeds, sweeps, message):
    with pytest.raises(InputError, match=message):
        expand("qwen3-vl-8b", overrides, seeds, sweeps)
