import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from audits import DIVER, HALF, drawing
from viewed import PROBLEMS, store_rollouts, write_book

from data_gen.decisions import read_decisions

NINE = {"verdict": "new_gold", "answer": "9", "unit": "J"}


def golds(desk, file="pool/train.jsonl"):
    return {line["id"].removeprefix("book/"): line["answer"] for line in desk.read(file)}


def test_a_pool_builds_decisions_in_and_undo_takes_them_out(pool, desk, view):
    visitor, source, built = view(pool), Path("book.jsonl").read_bytes(), golds(desk)
    assert visitor.post("/decide", pool_id="book/spring", **NINE).status_code == 204
    assert visitor.post("/decide", pool_id="book/lens", verdict="drop").status_code == 204
    assert golds(desk) == built and "2 are not built in yet" in visitor.text("/decisions")
    desk.command("pool", "pool.yaml")
    assert golds(desk) == {"cart": "12", "spring": "9", "stone": "20"}
    assert "7 of 8" in visitor.text("/problem", id="book/spring") and "not built in" not in visitor.text("/decisions")
    assert "It was dropped by a decision" in visitor.text("/problem", id="book/lens")
    for name in "book/spring", "book/lens":
        assert visitor.post("/undo", pool_id=name).status_code == 204
    desk.command("pool", "pool.yaml")
    assert golds(desk) == built and Path("book.jsonl").read_bytes() == source


def test_undo_puts_the_earlier_decision_back_and_a_line_of_the_user_stays(run, desk, view):
    own = {"pool_id": "top", "verdict": "drop", "why": "ambiguous"}
    desk.write("book.decisions.jsonl", [own])
    visitor = view(run)
    visitor.post("/decide", pool_id="spring", **NINE)
    first = desk.read("book.decisions.jsonl")
    assert first[0] == own and first[1].items() >= (NINE | {"was": "18 J"}).items()
    visitor.post("/decide", pool_id="spring", verdict="keep")
    assert {each["id"]: each["decision"] for each in visitor.lists()["suspect_golds"]}["spring"] == "keep"
    visitor.post("/undo", pool_id="spring")
    assert desk.read("book.decisions.jsonl") == first


def test_a_bad_decision_is_refused_and_a_damaged_file_is_not_written_over(run, view):
    visitor = view(run)
    for body, message in [
        ({"pool_id": "spring", "verdict": "new_gold", "answer": r"\frac{"}, "cannot be the gold"),
        ({"pool_id": "spring", "verdict": "new_gold"}, "needs the gold"),
        ({"pool_id": "spring", "verdict": "new_gold", "answer": "9,5"}, "Write 9.5 or 9; 5"),
        ({"pool_id": "spring", "verdict": "maybe"}, "is no verdict"),
        ({"pool_id": "absent", "verdict": "drop"}, "no problem 'absent'"),
        ({}, "no verdict"),
    ]:
        reply = visitor.post("/decide", **body)
        assert reply.is_client_error and message in reply.text
    assert not Path("book.decisions.jsonl").exists()
    Path("book.decisions.jsonl").write_text(damaged := '{"pool_id": "top", "verdict": "drop"}\n{"pool_id": "ca')
    assert visitor.post("/decide", pool_id="cart", verdict="drop").status_code == 400
    assert "The decisions cannot be read" in visitor.text("/run")
    assert Path("book.decisions.jsonl").read_text() == damaged


def test_a_slip_in_a_line_that_the_user_wrote_is_pointed_out(pool, desk, view):
    desk.write("pool/decisions.jsonl", [{"pool_id": "spring", "verdict": "drop"}])
    assert "no problem here has this id" in view(pool).text("/decisions")
    assert "Did you mean 'book/spring'?" in desk.command("pool", "pool.yaml")
    gone = {"pool_id": "book/gone", "verdict": "drop", "time": "2026-01-01T00:00:00+00:00"}
    desk.write("pool/decisions.jsonl", [gone, {"pool_id": "book/spring", "verdict": "new_gold", "answer": 9}])
    desk.write("book.decisions.jsonl", [{"pool_id": "sprnig", "verdict": "drop"}])
    told = desk.command("pool", "pool.yaml")
    assert "unknown ids are not used (1)" in told and "no problem 'book/sprnig'" in told
    assert "the new gold of 'book/spring' has no unit, and the old one was in J" in told


def test_a_new_gold_is_read_as_a_problem_file_would_have_it(tmp_path):
    (file := tmp_path / "decisions.csv").write_text("Pool ID;Verdict;Answer;Units\nspring;New gold;0,5;J\n")
    assert [(each.answer, each.unit) for each in read_decisions(file)] == [("0.5", "J")]


def test_two_viewers_lose_none_of_each_others_decisions(run, desk, view):
    visitors, names = [view(run), view("book.jsonl")], [each["id"] for each in PROBLEMS]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: visitors[n % 2].post("/decide", pool_id=names[n], verdict="keep"), range(7)))
    assert sorted(line["pool_id"] for line in desk.read("book.decisions.jsonl")) == sorted(names)


def test_an_audit_reads_the_verdicts_on_its_pairs(audit, desk, view):
    visitor, pair = view("audit"), {"benchmark": "exam", "eval_id": "diver"}
    assert "2 left to settle near" in visitor.text("/pairs")
    assert visitor.post("/decide", pool_id="own", verdict="neighbour", **pair).status_code == 404
    visitor.post("/decide", pool_id="near", verdict="duplicate", **pair)
    visitor.post("/decide", pool_id="half", verdict="neighbour", **pair)
    visitor.post("/decide", pool_id="own", **NINE)
    assert "All settled" in visitor.text("/pairs")
    assert audit() == ["half", "own"] and golds(desk, "audit/clean.jsonl")["own"] == "9"
    visitor.post("/undo", pool_id="half", **pair)
    assert audit() == ["own"]


def test_a_pools_pairs_keep_their_figures_and_are_settled_there(desk, one_grader, view):
    texts = {"half": HALF, "own": PROBLEMS[3]["problem"]}
    desk.write("mine.jsonl", [{"id": name, "problem": text, "answer": "1"} for name, text in texts.items()])
    desk.write("far/exam.jsonl", [{"id": "diver", "problem": DIVER, "answer": "2", "images": ["diver.png"]}])
    drawing("far/diver.png", 3)
    recipe = "{output_dir: pool, sources: {mine: {path: mine.jsonl}}, audit: {against: far/exam.jsonl, embedders: []}}"
    Path("pool.yaml").write_text(recipe)
    desk.command("pool", "pool.yaml")
    visitor, pair = view("pool"), {"pool_id": "mine/half", "benchmark": "exam", "eval_id": "diver"}
    assert visitor.get("/figure", id="diver", side=1, benchmark="exam").content == Path("far/diver.png").read_bytes()
    assert list(golds(desk)) == ["mine/own"] and visitor.post("/decide", verdict="neighbour", **pair).is_success
    desk.command("pool", "pool.yaml")
    assert list(golds(desk)) == ["mine/half", "mine/own"]


def test_the_curriculum_keeps_the_commonest_answer_and_counts_a_new_gold_again(desk, one_grader, view):
    store_rollouts(write_book(Path.cwd()), "out/curriculum-rollouts")
    command = "curriculum", "book.jsonl", "--model", "some/model", "--rollouts", 8, "--out", "out/kept.jsonl"
    desk.command(*command)
    counts = {line["id"]: line for line in desk.read("out/kept.counts.jsonl")}
    suspect = {"commonest_answer": "9.0", "commonest_count": 7, "suspect": True, "reason": "its gold is suspect"}
    assert counts["spring"].items() >= suspect.items()
    assert counts["top"].items() >= {"pass_count": 0, "suspect": False, "reason": "it is never solved"}.items()
    unsolved = json.loads(desk.command("report", "out/kept.jsonl", "--json"))["never_solved"]
    assert {each["id"]: each["suspect"] for each in unsolved} == {"top": False, "spring": True, "kettle": True}
    visitor = view("out/kept.jsonl")
    visitor.post("/decide", pool_id="spring", **NINE)
    visitor.post("/decide", pool_id="lens", verdict="drop")
    assert "corrected 1 golds" in desk.command(*command) and golds(desk, "out/kept.jsonl")["spring"] == "9"
    assert "4 dioptres" in visitor.text("/problems", reason="it was dropped by a decision")


def test_a_correction_does_not_reach_a_run_that_is_under_way(desk, one_grader, text_model, view, capsys):
    from runs import tiny_recipe, train, write_pool

    Path("pool.yaml").write_text(f"output_dir: pool\nsources: {{book: {{path: {write_pool(Path.cwd())}}}}}\n")
    desk.command("pool", "pool.yaml")
    keys = f"data.train={Path('pool/train.jsonl').absolute()}", "data.validation_size=0", "algorithm.filter=none"
    train(tiny_recipe(text_model, Path.cwd(), *keys, "steps=1"))
    visitor = view("run")
    for name in golds(desk):
        assert visitor.post("/decide", pool_id=f"book/{name}", verdict="new_gold", answer="B").status_code == 204
    assert "not in this run" in visitor.text("/decisions")
    train(tiny_recipe(text_model, Path.cwd(), *keys, "steps=2"))
    assert "10 decisions in" in capsys.readouterr().out
    desk.command("pool", "pool.yaml")
    train(tiny_recipe(text_model, Path.cwd(), *keys, "steps=3"))
    assert set(golds(desk).values()) == {"B"}
    assert {line["gold"] for step in (2, 3) for line in desk.read(f"run/rollouts/step-00000{step}.jsonl")} == {"A"}
