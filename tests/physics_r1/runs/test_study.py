import json
import shutil

import pytest

from data_gen.errors import InputError
from physics_r1.runs.study import Arm, Job, Run, Study, is_study, read_study


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def test_a_study_is_read_back_where_it_lies_today(tmp_path):
    folder = tmp_path / "first"
    run = Run(folder=folder / "reward-dense_seed-1", seed=1, steps=8)
    arm = Arm(name="reward=dense", overrides={"reward": "dense"}, base=folder / "base", runs=[run])
    study = Study(folder=folder, arms=[arm], jobs=[Job(kind="train", folder=run.folder, id="7_0")])
    study.write()
    assert read_study(folder) == study
    for name in "a-b-step-10", "a-b-best-of-10", "a-b-step-8", "by-hand":
        write(run.folder / "evals" / name / "eval.json", {})
    write(run.folder / "evals" / "a-b-step-8" / "summary.json", {})
    write(arm.base / "a-b" / "eval.json", {})

    moved = read_study(shutil.move(folder, tmp_path / "second"))
    assert moved.runs[0].folder == moved.jobs[0].folder == tmp_path / "second" / "reward-dense_seed-1"
    evals = [*moved.arms[0].base_evals(), *moved.runs[0].evals()]
    assert [(each.benchmark, each.step, each.best, each.finished) for each in evals] == [
        ("a-b", 0, False, False),
        ("a-b", 8, False, True),
        ("a-b", 10, False, False),
        ("a-b", 10, True, False),
    ]


def test_a_sweep_without_a_study_file_is_read_from_its_folders(tmp_path):
    arm = "reward-my_reward.yaml_optimizer.learning_rate-1e-6"
    write(tmp_path / f"{arm}_seed-1" / "run.json", {"recipe": {"seed": 1, "steps": 4}})
    write(tmp_path / f"{arm}_seed-2" / "job" / "submitted.json", {"id": "3_1"})
    write(tmp_path / "mine" / "run.json", {"recipe": {"seed": 9, "steps": 2}})
    for name in "submitted.json", "job.sbatch":
        write(tmp_path / "an-eval" / "job" / name, {})
    arms = read_study(tmp_path).arms
    assert [(each.name, each.overrides, [(run.seed, run.steps) for run in each.runs]) for each in arms] == [
        ("mine", {}, [(9, 2)]),
        (arm, {"reward": "my_reward.yaml", "optimizer.learning_rate": "1e-6"}, [(1, 4), (2, None)]),
    ]
    assert is_study(tmp_path) and not is_study(tmp_path / "mine")
    assert [run.folder for run in read_study(tmp_path / "mine").runs] == [tmp_path / "mine"]


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "is no study"), ([], "damaged"), ({"format": 1}, "damaged"), ({"format": 9}, "format 9")],
)
def test_what_is_no_study_is_refused(tmp_path, content, said):
    if content is not None:
        write(tmp_path / "study.json", content)
    with pytest.raises(InputError, match=said):
        read_study(tmp_path)
