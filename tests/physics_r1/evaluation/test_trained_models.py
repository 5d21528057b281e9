"""What an eval knows of the run that made its model, directly and through an export."""

import errno
import json
import multiprocessing
import os
import shutil
import signal
from pathlib import Path

import pytest
import transformers
from runs import CHOICES, read_lines, tiny_recipe, train, write_lines, write_pool
from tiny_models import save_text_model

from data_gen.errors import InputError
from data_gen.problem import read_problems
from physics_r1.config import load_recipe
from physics_r1.pool.curriculum.settings import curriculum_settings
from physics_r1.rollouts.model_spec import find_model
from physics_r1.runs.held_out import refuse_leaks

SKIER = (
    "A skier of mass 72 kg starts from rest and slides down a 140 m slope that is inclined at 18 degrees. The "
    "coefficient of kinetic friction is 0.08. Find her speed at the bottom."
)
SHORT = "--max-tokens", 6


def problem(name, text, **fields):
    return {"id": name, "problem": text, "answer": "A", "choices": CHOICES} | fields


@pytest.fixture(scope="module")
def trained(tmp_path_factory, text_model):
    """A LoRA run with a prompt of its own, on a base whose generation config lacks the end of a turn."""
    folder = tmp_path_factory.mktemp("study")
    config = shutil.copytree(text_model, folder / "base") / "generation_config.json"
    config.write_text(json.dumps({"eos_token_id": 256, "do_sample": True, "temperature": 0.7, "top_k": 9}))
    own = [problem("skier", SKIER), problem("kelk", "Kui kaugele libiseb kelk mööda jääd?", pair_id="sled-2019")]
    write_lines(folder / "pool.jsonl", [*read_lines(write_pool(folder, count=3)), *own])
    write_lines(folder / "held.jsonl", [problem("held", "Where does the compass needle point near a wire?")])
    settings = "steps=1", "model.lora_rank=4", "algorithm.filter=none", "rollout.group_size=2"
    prompt = "prompt.system=Be brief.", "prompt.instruction=Box a letter."
    train(tiny_recipe(folder / "base", folder, *settings, *prompt, f"data.validation={folder / 'held.jsonl'}"))
    return shutil.move(folder, tmp_path_factory.mktemp("moved"))


@pytest.fixture
def study(desk, trained):
    shutil.copytree(trained, ".", dirs_exist_ok=True)
    exam = [
        *desk.read("held.jsonl"),
        problem("copy", desk.read("pool.jsonl")[0]["problem"]),
        problem("edited", f"{SKIER} Neglect the air."),
        problem("sled", "How far does the sled slide on ice?", pair_id="sled-2019", source="an exam"),
        problem("fresh", "What is the colour of light whose wavelength is 650 nm?"),
    ]
    desk.write("problems.jsonl", exam)
    return desk


def test_a_benchmark_problem_in_the_runs_pool_is_shown_wherever_the_score_is(study):
    found = study.eval("--model", "run", *SHORT)["leaks"]
    assert found["trained"] == {"copy": "same", "edited": "twin", "sled": "twin"}
    assert (found["validated"], found["doubts"]) == ({"held": "same"}, [])
    sentence = "LEAK: the model was trained on 3 of these 5 problems"
    assert sentence in study.said and sentence in Path("out/report.html").read_text()
    assert study.eval("--model", "run", "--checkpoint", "base", *SHORT, out="untrained")["leaks"] is None
    table = study.command("table", "untrained", "out")
    assert ["(LEAK)" in row for row in table.splitlines()[2:4]] == [False, True]
    assert f"out: {sentence}" in table and f"out: {sentence}" in study.command("compare", "untrained", "out")

    study.write("clean.jsonl", study.read("problems.jsonl")[-1:])
    assert not study.eval("--model", "run", *SHORT, benchmark="clean.jsonl", out="clean")["leaks"]["trained"]
    assert "LEAK" not in study.said + study.command("table", "clean")
    shutil.rmtree("run")
    assert study.eval()["leaks"] == found


@pytest.mark.parametrize("options", [[], ["--merge"]])
def test_an_export_is_asked_and_checked_as_its_run_is(study, options):
    of_run = study.eval("--model", "run", *SHORT, out="of-run")
    study.command("export", "run", "--out", "exported", *options)
    assert "skier" not in Path("exported/physics_r1.json").read_text()
    shutil.rmtree("run")
    of_export = study.eval("--model", "exported", *SHORT)
    assert (of_export["sampling"]["prompt"]["system"], of_export["sampling"]["top_k"]) == ("Be brief.", 9)
    assert study.read("out/responses.jsonl") == study.read("of-run/responses.jsonl")
    assert of_export["leaks"] == of_run["leaks"]
    assert json.loads(study.command("compare", "of-run", "out", "--json"))["differences"] == []
    assert "2 seeds" not in study.command("table", "of-run", "out")

    Path("pool.jsonl").unlink()
    found = study.eval("--model", "exported", *SHORT, out="elsewhere")["leaks"]
    assert found["trained"] == {"copy": "same", "sled": "twin"}
    assert "Only exact copies" in study.command("table", "elsewhere")


def test_problems_that_differ_only_in_their_figures_are_no_leak(desk, vision_model):
    def generated(name, split, seed=0):
        flags = "--family", "modes", "--level", 1, "--diagrams", 1, "--split", split, "--seed", seed
        desk.command("generate", *flags, "--count", 3, "--out", name)
        return desk.read(name)

    own, held = generated("own.jsonl", "train"), generated("held.jsonl", "test")
    assert {each["problem"] for each in own} & {each["problem"] for each in held}
    shown = [problem(f"shown-{n}", "Which way does it go?", images=each["images"]) for n, each in enumerate(own)]
    twin = own[1] | {"id": "twin", "problem": own[1]["metadata"]["text_twin"], "images": []}
    desk.write("raw.jsonl", [*own, shown[0]])
    desk.write("clean.jsonl", [*held, shown[1]])
    desk.write("problems.jsonl", [*held, *shown[:2], own[0], twin])
    desk.command("audit", "raw.jsonl", "--against", "held.jsonl", "--embedder", "none", "--out", "pool")
    settings = "steps=1", "algorithm.filter=none", "rollout.group_size=2", "rollout.prompts=2", "prompt.max_pixels=4096"
    data = "data.train=pool/clean.jsonl", f"data.validation={write_pool(Path(), count=1)}"
    with pytest.raises(InputError, match=r"3 problems of .* are also held out"):
        train(tiny_recipe(vision_model, Path(), *settings, *data, "data.benchmarks=[problems.jsonl]"))
    train(tiny_recipe(vision_model, Path(), *settings, *data, "data.benchmarks=[clean.jsonl]"))

    leaked = {"shown-0": "same", own[0]["id"]: "same", "twin": "variant"}
    of_run = desk.eval("--model", "run", *SHORT, out="of-run")
    assert of_run["leaks"]["trained"] == leaked
    assert of_run["pool_audit"]["problems"] == len(held)
    desk.command("export", "run", "--out", "exported")
    assert desk.eval("--model", "exported", *SHORT, out="here")["leaks"] == of_run["leaks"]
    shutil.rmtree("run")
    shutil.rmtree("pool")
    elsewhere = desk.eval("--model", "exported", *SHORT)["leaks"]
    assert elsewhere["doubts"] and elsewhere["trained"] == leaked


@pytest.mark.parametrize("options", [[], ["--merge"]])
def test_plain_transformers_stops_an_export_where_training_did(study, options):
    study.command("export", "run", "--out", "exported", *options)
    model = transformers.AutoModelForCausalLM.from_pretrained("exported")
    end = transformers.AutoTokenizer.from_pretrained("exported").convert_tokens_to_ids("<|im_end|>")
    if not options:  # For an adapter it takes the base model's, as the command says.
        model.generation_config = transformers.GenerationConfig.from_pretrained("exported")
    assert model.generation_config.eos_token_id == [256, end]
    forced = model.generate(model.dummy_inputs["input_ids"][:1], max_new_tokens=9, sequence_bias=[[[end], 99.0]])
    assert forced[0].tolist().count(end) == 1


def test_the_curriculum_asks_an_export_with_its_runs_prompt(study):
    study.command("export", "run", "--out", "exported")
    of_run, of_export = (curriculum_settings(name).spec.recipe.prompt for name in ("run", "exported"))
    assert of_export == of_run and of_export.instruction == "Box a letter."


def test_a_benchmark_does_not_reach_a_run_through_the_model_that_it_starts_from(study):
    study.command("export", "run", "--out", "exported", "--merge")
    study.write("new.jsonl", [problem("new", "Why is the sky blue at noon?")])
    settings = "model.name=exported", "data.train=new.jsonl", "data.benchmarks=problems.jsonl"
    with pytest.raises(InputError, match=r"was itself trained on 3 problems of .*problems.jsonl: .*'edited'"):
        refuse_leaks(load_recipe("quickstart", settings), read_problems("new.jsonl"), [])
    assert refuse_leaks(load_recipe("quickstart", [*settings, "data.benchmarks=held.jsonl"]), [], []) == []
    [warning] = refuse_leaks(load_recipe("quickstart", settings[:2]), [], read_problems("pool.jsonl"))
    assert "was itself trained on 5 problems of the validation split" in warning


@pytest.mark.parametrize(("flag", "sampling"), [({}, (0.6, 0.95, 20)), ({"do_sample": False}, (0.0, 1.0, 0))])
def test_a_fully_trained_model_and_its_export_are_sampled_as_their_base_recommends(
    desk, text_model, tmp_path, flag, sampling
):
    config = shutil.copytree(text_model, tmp_path / "base") / "generation_config.json"
    config.write_text(json.dumps({"temperature": 0.6, "top_p": 0.95, "top_k": 20} | flag))
    write_pool(tmp_path, count=5)
    settings = "steps=1", "model.lora_rank=0", "algorithm.filter=none", "rollout.group_size=2"
    train(tiny_recipe(tmp_path / "base", tmp_path, *settings))
    desk.command("export", "run", "--out", "exported")
    desk.numbered(1)
    lines = [desk.eval("--model", name, *SHORT, out=f"of-{name}")["sampling"] for name in ("run", "exported")]
    for line in (*lines, *read_lines(tmp_path / "run" / "validation.jsonl")):
        assert (line["temperature"], line["top_p"], line["top_k"]) == sampling


@pytest.mark.parametrize(("content", "said"), [('{"format": 99}', "format 99"), ('{"format": 1}', "is damaged")])
def test_an_export_is_not_asked_with_another_prompt_for_want_of_its_own(tmp_path, content, said):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "physics_r1.json").write_text(content)
    with pytest.raises(InputError, match=said):
        find_model(str(tmp_path))


def test_a_checkpoints_model_folder_stands_for_the_checkpoint(study):
    assert find_model("run/checkpoints/step-000001/model") == find_model("run")


def test_a_run_that_sampled_in_fp8_is_evaluated_in_its_models_precision(study):
    run = json.loads(Path("run/run.json").read_text())
    run["recipe"]["sampler"] |= {"precision": "fp8", "kind": "vllm"}
    Path("run/run.json").write_text(json.dumps(run))
    assert find_model("run").described()["sampling"]["precision"] == "model"


def test_an_adapter_is_never_put_on_another_base(study):
    study.command("export", "run", "--out", "adapter")
    save_text_model(Path("base"), initializer_range=0.03)
    for command in (
        "export run --out merged --merge",
        "export run --out merged",
        "eval problems.jsonl --out out --model run",
        "eval problems.jsonl --out out --model run --checkpoint base",
        "eval problems.jsonl --out out --model adapter",
    ):
        with pytest.raises(InputError, match="has been replaced by another model"):
            study.command(*command.split())
    assert not Path("merged").exists() and not Path("out").exists()


def test_an_export_names_a_full_disk_and_clears_what_a_killed_one_left(study, monkeypatch):
    def full(source, target, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = set(Path().iterdir())
    monkeypatch.setattr("physics_r1.runs.export._keep_generation", lambda *_: os.kill(os.getpid(), signal.SIGKILL))
    killed = multiprocessing.get_context("fork").Process(
        target=study.command, args=("export", "run", "--out", "exported")
    )
    killed.start()
    killed.join()
    assert list(Path().glob(".exported*/*.safetensors"))
    monkeypatch.setattr("shutil.copyfile", full)
    with pytest.raises(InputError, match="exported: No space left on device"):
        study.command("export", "run", "--out", "exported")
    assert set(Path().iterdir()) == before
