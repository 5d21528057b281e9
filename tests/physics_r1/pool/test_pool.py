import hashlib
import json
import os
from collections import Counter
from pathlib import Path

import pytest
import yaml
from fake_chat import Answer, FakeChat
from PIL import Image
from runs import write_pool

from data_gen.errors import InputError
from physics_r1.config.pool import load_pool_recipe
from physics_r1.runtime.errors import RunError

pytestmark = pytest.mark.usefixtures("one_grader")

STONE = "A stone is dropped from a cliff that is 45 m high. How long does it take to reach the beach below?"
SPRING = "A spring of stiffness {} N/m is stretched by 2 m. Find the force that it exerts on the wall."


def springs(numbers, **fields):
    return [{"id": f"s{n}", "problem": SPRING.format(n), "answer": str(2 * n)} | fields for n in numbers]


@pytest.fixture
def build(desk):
    """Runs `mine.yaml`, and returns the manifest if there is one."""
    others = [
        {"id": "twice", "problem": SPRING.format(1), "answer": "2"},
        {"id": "leak", "problem": STONE.replace("45 m", r"$45\,\mathrm{m}$"), "answer": "3 s"},
        {"id": "essay", "problem": "Why is the sky blue?", "solution": "Short waves scatter more than long ones."},
    ]
    desk.write("book.jsonl", springs(range(1, 9)) + others)
    desk.write("test.jsonl", [{"id": "stone", "problem": STONE, "answer": "3 s"}])
    recipe = {
        "output_dir": "out",
        "sources": {"book": {"path": "book.jsonl", "licence": "CC0"}},
        "audit": {"against": ["test.jsonl"], "embedders": []},
    }
    Path("mine.yaml").write_text(yaml.safe_dump(recipe))

    def run(*arguments):
        desk.said = desk.command("pool", "mine.yaml", *arguments)
        return json.loads(Path("out/manifest.json").read_text()) if Path("out/manifest.json").exists() else None

    return run


def ids(desk, part="train"):
    return [line["id"] for line in desk.read(f"out/{part}.jsonl")]


def fresh(desk):
    """The stages that the last command ran."""
    lines = [line for line in desk.said.splitlines() if ": kept " in line and "(cached)" not in line]
    return [line.partition(":")[0] for line in lines]


def test_the_manifest_accounts_for_every_problem(desk, build):
    manifest = build("split.validation=1", "layouts=verl,trl")
    assert sorted(ids(desk) + ids(desk, "validation")) == [f"book/s{n}" for n in range(1, 9)]
    assert [(each["stage"], each["seen"], each["kept"]) for each in manifest["stages"]] == [
        ("import", 11, 11),
        ("gradable", 11, 10),
        ("deduplicate", 10, 9),
        ("audit", 9, 8),
    ]
    assert {each["id"]: each["reason"] for each in manifest["dropped"]} == {
        "book/essay": "it has no short answer",
        "book/twice": "it is in the pool twice",
        "book/leak": "it is a copy of a problem of test",
    }
    assert manifest["stages"][0]["inputs"] == {"book.jsonl": sha256("book.jsonl")}
    assert {name: each["sha256"] for name, each in manifest["files"].items()} == {
        path.name: sha256(path) for part in ("train", "validation") for path in Path("out").glob(f"{part}.*")
    }
    assert len(manifest["files"]) == 6 and manifest["files"]["train.jsonl"]["licences"] == {"CC0": 7}
    assert "beach" in Path("out", manifest["stages"][-1]["folder"], "report.html").read_text()


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def test_a_stage_runs_again_only_when_what_decides_it_has_changed(desk, build):
    assert build("--until", "deduplicate") is None
    first = build()
    assert fresh(desk) == ["audit"]
    assert build() == first and fresh(desk) == []
    desk.write("test.jsonl", [{"problem": "What is the wavelength of a 100 MHz radio wave in a vacuum?"}])
    build()
    assert fresh(desk) == ["audit"] and "book/leak" in ids(desk)
    Path("out", first["stages"][1]["folder"], "problems.jsonl").write_text("damaged")
    build()
    assert fresh(desk) == ["gradable"]
    desk.write("book.jsonl", springs([20, 21]))
    build()
    assert ids(desk) == ["book/s20", "book/s21"]


def test_a_hub_dataset_is_fetched_once(desk, build, monkeypatch):
    row = {"prompt": [{"role": "user", "content": "Find g."}], "reward_model": {"ground_truth": "9.8"}}
    desk.write("hub/train.jsonl", [row])
    source = "sources.book.path=shanyangmie/physr1corp", "sources.book.format=physr1corp", "sources.book.licence=null"
    with monkeypatch.context() as online:
        online.setattr("huggingface_hub.snapshot_download", lambda *name, **files: str(Path("hub").absolute()))
        desk.command("prefetch", "mine.yaml", *source)
    assert build(*source)["files"]["train.jsonl"]["licences"] == {"CC BY-NC 4.0": 1}


def test_sources_get_their_shares_and_no_problem_is_repeated(desk, build):
    desk.write("more.jsonl", springs(range(100, 130)))
    build("sources.more.path=more.jsonl", "mix.shares.more=20%")
    assert Counter(name.partition("/")[0] for name in set(ids(desk))) == {"book": 8, "more": 2}


def test_difficulties_get_their_shares(desk, build):
    desk.write("book.jsonl", [each for n in (1, 2, 5) for each in springs(range(10 * n, 10 * n + 6), difficulty=n)])
    build("mix.by=difficulty", "mix.shares.1-2=0.25", "mix.size=4")
    assert sorted(line["difficulty"] == 5 for line in desk.read("out/train.jsonl")) == [False, True, True, True]


def test_short_golds_are_taken_from_solutions_and_a_failed_reader_stops_the_stage(desk, build):
    solutions = [
        r"Hooke gives \boxed{2 N}.",
        "By Hooke's law, $F = kx = 4$",
        "The answer is (C).",
        "It pulls with 8 N.",
    ]
    records = [{"id": n, "problem": SPRING.format(n), "solution": text} for n, text in enumerate(solutions, 1)]
    desk.write("book.jsonl", records)
    manifest = build("gradable.golds_from_solutions=true")
    assert [line["answer"] for line in desk.read("out/train.jsonl")] == ["2 N", "4", "C"]
    assert manifest["dropped"][0]["reason"] == "no short gold was found in its solution"
    with FakeChat(lambda call: Answer("down", 500)) as server:
        reader = "gradable.golds_from_solutions=true", f"gradable.reader={server.model()}"
        with pytest.raises(RunError, match="failed on 2 of 2"):
            build(*reader)
        server.respond = lambda call: {"answers": ["8 N" if "pulls" in call.turns[0] else "4 N"]}
        build(*reader)
    assert [line["answer"] for line in desk.read("out/train.jsonl")] == ["2 N", "4 N", "C", "8 N"]


def test_the_curriculum_filters_with_figures_and_a_new_band_samples_nothing(desk, build, vision_model, monkeypatch):
    write_pool(Path.cwd(), figures=(0, 1), count=8)
    sampling = f"model.name={vision_model}", "rollout.max_tokens=32", "prompt.min_pixels=1024", "curriculum.rollouts=8"
    manifest = build("sources.book.path=pool.jsonl", *sampling)
    counts = desk.read(Path("out", manifest["stages"][-1]["folder"], "counts.jsonl"))
    assert ids(desk) == [line["id"] for line in counts if 0 < line["pass_count"] < 8]
    assert len(ids(desk)) < 8
    monkeypatch.setattr("physics_r1.rollouts.local.sample_locally", None)
    build("sources.book.path=pool.jsonl", *sampling, "curriculum.min_passes=0")
    assert fresh(desk) == ["curriculum"] and len(ids(desk)) == 8


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("audit.against=empty.jsonl", "holds no problems"),
        ("audit.embedders=./no-model", "no-model"),
        ("gradable.forms=words", "'gradable' leaves no problem"),
        ("sources.book.path=absent.csv", "absent.csv does not exist"),
        ("sources.book.format=scibench", "Expected for SciBench"),
    ],
)
def test_a_failure_never_gives_a_pool(build, override, message):
    Path("empty.jsonl").touch()
    with pytest.raises((InputError, RunError), match=message):
        build(override)
    assert not list(Path("out").glob("*.json*"))


def test_files_that_are_not_the_pools_own_are_never_replaced(desk, build):
    desk.write("out/train.jsonl", springs([1]))
    with pytest.raises(InputError, match="of no pool of ours"):
        build()
    with pytest.raises(InputError, match="would overwrite the input"):
        build("sources.book.path=out/train.jsonl")
    assert desk.read("out/train.jsonl") == springs([1])


def test_the_embedder_none_is_taken_as_audit_takes_it(desk, build):
    build("audit.embedders=none")
    assert "book/leak" not in ids(desk) and "paraphrases and translations were not looked for" in desk.said
    with pytest.raises(InputError, match="stands alone"):
        build("audit.embedders=[none, other]")


def test_a_decision_without_its_source_s_name_is_shown_the_id(desk, build):
    desk.write("decisions.jsonl", [{"pool_id": "leak", "eval_id": "stone", "verdict": "neighbour"}])
    with pytest.raises(InputError, match="Did you mean 'book/leak'"):
        build("audit.decisions=decisions.jsonl")


def test_a_source_s_unmapped_pictures_are_warned_of(desk, build):
    desk.write("book.jsonl", springs(range(1, 4), Scan="spring.png"))
    build()
    assert "The column 'Scan' names pictures" in desk.said


def test_a_generated_benchmark_shares_no_set_of_formulas_with_generated_training_problems(build):
    both = "sources.made.generate.count=2", "sources.exam.generate.count=2", "sources.exam.held_out=true"
    assert load_pool_recipe("mine.yaml", both).sources["exam"].generate.split == "test"
    for override in "exam.generate.split=train", "made.generate.split=all":
        with pytest.raises(InputError, match=r"'made' would be generated from the same .* 'exam'"):
            build(*both, f"sources.{override}")


def test_problems_of_a_family_that_differ_only_in_their_figures_are_no_copies(desk, build):
    wanted = {"families": "circuits", "max_level": 1, "diagrams": 1, "count": 6}
    both = [f"sources.{name}.generate.{key}={value}" for name in ("made", "exam") for key, value in wanted.items()]
    build(*both, "sources.exam.held_out=true")
    made = [line for line in desk.read("out/train.jsonl") if line["id"].startswith("made/")]
    assert [(line["metadata"]["family"], line["metadata"]["level"]) for line in made] == [("circuits", 1)] * 6
    assert len({line["problem"] for line in made}) < 6


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["families=circuit"], "no family 'circuit'"),
        (["form=symbolic"], "only families have"),
        (["families=all", "chapters=optics"], "do not go with chapters"),
        (["families=all", "min_level=4", "max_level=2"], "min_level is above"),
    ],
)
def test_a_generated_source_is_of_the_composer_or_of_known_families(build, keys, message):
    with pytest.raises(InputError, match=message):
        build(*(f"sources.made.generate.{key}" for key in ("count=2", *keys)))


def test_a_failed_build_leaves_the_earlier_pool_whole(desk, build, monkeypatch):
    def files():
        return {path: path.read_bytes() for path in Path("out").glob("[!.]*.*")}

    build("split.validation=1")
    before = files()
    desk.write("book.jsonl", springs(range(20, 30)))
    monkeypatch.setattr("physics_r1.pool.building.write_layout", lambda *layout: Path("/dev/full").write_text("x"))
    with pytest.raises(InputError, match="No space left"):
        build("split.validation=1", "layouts=verl")
    assert files() == before


def test_a_stage_is_not_reused_for_other_figures(desk, build):
    for folder, seed in ("a", 0), ("b", 1):
        desk.write(f"{folder}/book.jsonl", springs([1], images=["figure.png"]))
        Image.new("RGB", (64, 64), (seed, 0, 0)).save(f"{folder}/figure.png", "BMP")

    def pooled(folder):
        build(f"sources.book.path={folder}/book.jsonl")
        return Path("out", desk.read("out/train.jsonl")[0]["images"][0]).read_bytes()

    assert [pooled(folder) for folder in "ab"] == [Path(folder, "figure.png").read_bytes() for folder in "ab"]
    dated = Path("b/figure.png").stat()
    Path("b/figure.png").write_bytes(other := Path("a/figure.png").read_bytes())
    os.utime("b/figure.png", ns=(dated.st_atime_ns, dated.st_mtime_ns))
    assert pooled("b") == other
