import html
import json
import re
import shutil
from pathlib import Path

import pytest
from audits import drawing
from viewed import GROUP, MARKUP, PROBLEMS, STEPS, text_of, write_step

from data_gen.problem import read_problems
from physics_r1.runs.provenance import data_hash

EVERYTHING = STEPS * GROUP * len(PROBLEMS)


def crawl(visitor, each=2):
    """Follows the links and figures of every page, a few of each kind. Returns the paths that it reached."""
    waiting, seen = [f"/?token={visitor.viewer.token}"], {}
    while waiting:
        address = waiting.pop()
        kind = re.sub(r"(?<!in)=[^&]*", "", address)
        if address not in seen.setdefault(kind, set()) and len(seen[kind]) < each:
            seen[kind].add(address)
            reply = visitor.client.get(address, follow_redirects=True)
            assert reply.status_code == 200, (address, text_of(reply.text))
            if reply.headers["content-type"].startswith("text/html"):
                assert reply.text.count("<script") <= 1 and "<img src=x" not in reply.text, address
                waiting += map(html.unescape, re.findall(r'(?:href|src|data-typeset)="(/[^"#]*)', reply.text))
    return {kind.partition("?")[0] for kind in seen}


def test_every_link_leads_to_a_page_on_which_text_stays_text(run, evals, audit, view):
    visitor = view(".")
    visitor.get("/first.json", **{"in": "run"})
    assert crawl(visitor) >= {"/run", "/step", "/group", "/thinking", "/figure", "/problem", "/compare", "/pairs"}
    assert MARKUP in visitor.text("/group", id="odd", step=1, **{"in": "run"})


def test_every_link_of_a_pool_leads_to_a_page(pool, view):
    assert crawl(view(pool)) >= {"/pool", "/first", "/problems", "/problem", "/figure", "/pairs", "/decisions"}


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parents[2].glob("stored/[0-9]*")), ids=lambda folder: folder.name
)
def test_what_an_earlier_release_stored_opens_and_is_left_as_it_was(stored, desk, view):
    shutil.copytree(stored, "old")
    before = {path: path.stat().st_mtime_ns for path in Path("old").rglob("*")}
    assert crawl(view("old"), 1) >= {"/run", "/group", "/eval", "/pool", "/pairs", "/problem"}
    assert "Which way does body" in view("old/run").text("/group", step=1, group=0)
    assert {path: path.stat().st_mtime_ns for path in Path("old").rglob("*")} == before


def test_filters_agree_with_the_files(run, desk, view):
    visitor, sources = view(run), {each["id"]: each["source"] for each in PROBLEMS}
    lines = [line | {"step": int(file.stem[5:])} for file in run.glob("rollouts/*") for line in desk.read(file)]
    filters = [
        ({"step": "3"}, lambda line: line["step"] == 3),
        ({"step": "3-5", "problem": "cart"}, lambda line: 3 <= line["step"] <= 5 and line["id"] == "cart"),
        ({"source": "exam"}, lambda line: sources[line["id"]] == "exam"),
        ({"source": MARKUP, "verdict": "wrong"}, lambda line: line["id"] == "odd" and line["status"] == "wrong"),
        ({"min_tokens": 100, "max_tokens": "1,000"}, lambda line: line["tokens"] >= 100),
        ({"term": "format", "max": "0,5"}, lambda line: line["terms"]["format"] == 0),
        ({"term": "format"}, lambda line: line["terms"]["format"] == 1),
        ({"min": 0.5}, lambda line: line["reward"] == 1),
        ({"q": "ATTEMPT 3.", "verdict": "correct"}, lambda line: line["step"] == 3 and line["reward"] == 1),
        ({"q": r"\frac{18}"}, lambda line: r"\frac{18}" in line["response"]),
        ({"q": 'title="ran"'}, lambda line: line["id"] == "odd"),
        ({"q": "dioptres"}, lambda line: line["id"] == "lens"),
    ]
    for query, fits in filters:
        assert 0 < visitor.count("/rollouts", **query) == sum(map(fits, lines)) < EVERYTHING, query
    for absent in "nFinal", "policy_step", "' OR 1=1 --", ".*":
        assert visitor.count("/rollouts", q=absent) == 0
    assert "'x' is no step" in visitor.text("/rollouts", step="x", min_tokens="nan", page="-3")


def test_a_search_finds_other_alphabets_however_the_file_spells_them(desk, view):
    desk.write("run/metrics.jsonl", [])
    desk.write("run/rollouts/step-000001.jsonl", [{"id": "a", "response": text} for text in ("Ω is\nit", "no", "é")])
    Path("run/rollouts/step-000002.jsonl").write_text('{"response":"then ω IS so","id":"b"}\n', encoding="utf-8")
    assert [view("run").count("/rollouts", q=phrase) for phrase in ("ω is", "É")] == [2, 1]


def test_a_group_shows_all_that_went_into_its_verdicts(run, view):
    visitor = view(run)
    page = visitor.page("/group", step=3, group=0)
    assert "<mfrac>" in page and page.count('<details class="thinking"') == GROUP and " open>" not in page
    assert "3 of 8 right" in text_of(page) and "it is 257 in the gold's unit, not 12" in text_of(page)
    assert visitor.get("/figure", id="cart").content == Path("cart.png").read_bytes()


def test_a_step_is_opened_without_reading_any_other(run, view):
    visitor = view(run)
    assert "cart" in visitor.get("/step", step=4).text and visitor.get("/group", step=4, group=1).is_success
    assert [path.name for path in visitor.viewer.site.open("run").index.files] == ["step-000004.jsonl"]


def test_a_growing_and_a_rewound_run_are_followed(run, view, checker):
    visitor = view(run)
    assert visitor.count("/rollouts") == EVERYTHING
    state = visitor.get("/state").json()
    write_step(run, 9, read_problems("book.jsonl")[:1], checker)
    assert visitor.get("/state").json() != state
    assert visitor.count("/rollouts") == EVERYTHING + GROUP and "9 of 20" in visitor.text("/run")
    write_step(run, 8, read_problems("book.jsonl")[:2], checker)
    (run / "rollouts/step-000009.jsonl").unlink()
    assert visitor.count("/rollouts", step="8-") == visitor.count("/rollouts", q="attempt 8.") == 2 * GROUP
    assert "No rollouts are stored for step 9" in visitor.text("/step", step=9)


def test_damage_gives_notes(run, view):
    for name in "metrics.jsonl", "rollouts/step-000008.jsonl":
        with (run / name).open("a") as file:
            file.write('{"step": 9, "id": "car')
    odd = {"id": 5, "tokens": "many", "terms": [], "reward": float("nan"), "response": None, "answer": "\ud83d"}
    (run / "rollouts/step-000002.jsonl").write_text(f"[1]\nnot JSON\n{json.dumps(odd)}\n")
    (run / "inputs/cart.png").unlink()
    visitor = view(run)
    assert "The last line of metrics.jsonl is half written" in visitor.text("/run")
    assert "The last line of rollouts/step-000008.jsonl is half written" in visitor.text("/step", step=8)
    assert "2 damaged lines of rollouts/step-000002.jsonl" in visitor.text("/group", step=2, group=0)
    assert "Figure 1 is missing" in visitor.text("/group", step=1, group=0)
    assert visitor.lists()["rollouts"] == EVERYTHING - GROUP * len(PROBLEMS) + 1
    (run / "run.json").write_text('{"format": 99}')
    assert "has format 99" in visitor.text("/run") and "cart" in visitor.text("/rollouts")


def test_fresh_problems_have_their_figures_and_take_no_decisions(run, desk, view):
    fresh = {"id": "new", "problem": "A fresh pulley.", "answer": "3", "source": "generated", "images": ["f.png"]}
    desk.write("run/fresh/problems.jsonl", [fresh])
    drawing(run / "fresh/f.png", 2)
    with (run / "fresh/problems.jsonl").open("a") as file:
        file.write('{"id": "newer", "prob')
    desk.write("run/rollouts/step-000009.jsonl", [{"id": "new", "problem": "A fresh pulley.", "status": "wrong"}])
    visitor = view(run)
    assert visitor.count("/rollouts", source="generated") == 1
    assert visitor.get("/figure", id="new").content == (run / "fresh/f.png").read_bytes()
    assert "half written" in visitor.text("/problem", id="new")
    assert visitor.post("/decide", pool_id="new", verdict="drop").status_code == 404


def test_held_out_problems_are_not_mixed_up_with_others_of_their_id(run, desk, view):
    stored, lines = json.loads((run / "run.json").read_text()), []
    for key, named in ("data.validation", {}), ("data.validation_sets.far", {"set": "far"}):
        own = {"id": "cart", "problem": f"The cart of {key}.", "answer": "1"}
        stored["hashes"][key] = data_hash(desk.write("held.jsonl", [own]))
        shutil.move("held.jsonl", run / f"inputs/{stored['hashes'][key][:16]}.jsonl")
        lines.append(own | named | {"group": len(lines), "status": "correct"})
    desk.write("run/run.json", [stored])
    desk.write("run/rollouts/validation-000008.jsonl", lines)
    visitor = view(run)
    assert "36 of 64" in visitor.text("/problem", id="cart")
    assert "The cart of data.validation. Gold 1 1 of 1" in visitor.text("/problem", id="validation:cart")
    assert "The cart of data.validation_sets.far. Gold 1 1 of 1" in visitor.text("/problem", id="far:cart")
    assert visitor.post("/decide", pool_id="validation:cart", verdict="drop").status_code == 404


def test_a_pool_is_browsed_by_source_topic_and_count_with_its_reasons(pool, view):
    visitor = view(pool)
    queries = {"source": "exam"}, {"topic": "circuits"}, {"passes": 0}, {"kind": "suspect"}, {"kind": "hard"}
    assert [visitor.count("/problems", **query) for query in queries] == [2, 1, 3, 2, 1]
    assert "It is never solved" in visitor.text("/problem", id="book/top")
    assert "A figure is missing" in visitor.text("/problem", id="book/odd")
    told = visitor.text("/problems", reason="its gold is suspect", q="spring")
    assert "stretched by 0.3 m" in told and "7 of 8 a factor of 2" in told
    assert visitor.get("/figure", id="book/cart").content == Path("cart.png").read_bytes()
    (pool / "manifest.json").unlink()
    assert "is not finished" in visitor.text("/pool") and visitor.count("/problems", state="dropped") == 4


def test_two_evals_are_shown_by_their_flips_without_their_benchmark(evals, view):
    Path("book.jsonl").unlink()
    visitor = view(*evals)
    assert "Only B solves 1 Only A solves 1" in visitor.text("/")
    told = visitor.text("/compare", a="before", b="after", show="lost")
    assert re.search(r"4 dioptres.* A · before correct 25 cm .* B · after wrong 454 ", told)
    assert visitor.get("/figure", id="cart", **{"in": "after"}).content == Path("cart.png").read_bytes()
    drawing("cart.png", 5)
    assert visitor.get("/figure", id="cart", **{"in": "after"}).status_code == 404


def test_a_study_lists_its_runs_and_gives_its_answer(run, view):
    for seed in 1, 2:
        shutil.copytree(run, f"study/dense_seed-{seed}")
    Path("study/dense_seed-3/job").mkdir(parents=True)
    Path("study/dense_seed-3/job/submitted.json").write_text("{}")
    visitor = view("study")
    assert re.search("dense_seed-1 binary 8 of 20 .*dense_seed-3 not started", visitor.text("/"))
    assert "/step?in=dense_seed-2&amp;step=8" in visitor.page("/all") and "dense" in visitor.text("/study")
