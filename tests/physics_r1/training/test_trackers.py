import pytest
from runs import tiny_recipe, train, write_pool


@pytest.mark.slow
def test_wandb_gets_the_project_and_the_group_that_a_job_exports(text_model, tmp_path, monkeypatch):
    wandb = pytest.importorskip("wandb", reason="needs the wandb extra")
    names = {"MODE": "offline", "ERROR_REPORTING": "false", "PROJECT": "our-project", "RUN_GROUP": "our-group"}
    for name, value in names.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    write_pool(tmp_path)
    train(tiny_recipe(text_model, tmp_path, "steps=1", "trackers=wandb,tensorboard"))
    wandb.teardown()
    [log] = (tmp_path / "run").glob("wandb/offline-run-*/*.wandb")
    assert b"our-project" in log.read_bytes() and b"our-group" in log.read_bytes()
    assert list((tmp_path / "run").glob("physics-r1/events.*"))
