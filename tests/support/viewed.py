"""Folders with known faults in them, and a real viewer to look at them through."""

import html
import json
import re
import shutil
import threading
from pathlib import Path

import httpx
import pytest
import yaml
from audits import DIVER, HALF, ORIGINALS, drawing

from data_gen.problem import Problem, read_problems, write_problems
from physics_r1.pool.curriculum.counts import filed_as, rollout_folder
from physics_r1.pool.curriculum.settings import curriculum_settings
from physics_r1.problems.consensus import Agreement
from physics_r1.rollouts.responses import Journal, Response
from physics_r1.runs.provenance import data_hash
from physics_r1.runtime.outputs import write_lines
from physics_r1.viewer.server import Viewer
from physics_r1.viewer.site import Site

MARKUP = '"></script></textarea><script>document.title="ran"</script><img src=x onerror="document.title=1">'
STEPS, GROUP = 8, 8
_THINKING = (
    "We are asked about the {}. First write down what is given, and check that the units agree. Energy is conserved, "
    r"so $\frac{{1}}{{2}} m v^2 = m g h$ might help, though the question may need less than that. Putting in the "
    "numbers gives attempt {}, whose size looks reasonable for such a setup."
)


def _problem(name, text, answer, unit, source="book", topic="mechanics", **more):
    return {"id": name, "problem": text, "answer": answer, "unit": unit, "source": source, "topic": topic} | more


PROBLEMS = [
    _problem("cart", r"A 6 kg cart moves at 2 m/s. Find $\frac{1}{2} m v^2$.", "12", "J", images=["cart.png"]),
    _problem("lens", "A lens has a power of 4 dioptres. Find its focal length.", "0.25", "m", "exam", "optics"),
    _problem("top", "A spinning top precesses on a rough table. How long until it falls?", "41", "s", "exam"),
    _problem("spring", "A spring of 200 N/m is stretched by 0.3 m. Find the stored energy.", "18", "J"),
    _problem("kettle", "A kettle draws 10 A from a 230 V socket. Find its power.", "2300", "kW", topic="circuits"),
    _problem("stone", "A stone falls from rest for 2 s. Take g as 10 m/s^2, and find its speed.", "20", "m/s"),
    _problem("odd", f"How heavy is a litre of water? {MARKUP}", "1", "kg", MARKUP, MARKUP),
]


def answer_to(name, step, sample):
    """`cart` is learned, `lens` forgotten and `top` hard. `spring` and `kettle` have wrong golds."""
    scattered = str(53 + 7 * sample + 61 * step)
    return {
        "cart": "12 J" if sample < step else scattered,
        "lens": "25 cm" if sample >= step else scattered,
        "top": scattered if sample else r"\oint \sum_",
        "spring": ["9 J", "9.0", r"0.009\,\mathrm{kJ}", r"\frac{18}{2}"][sample % 4] if sample else scattered,
        "kettle": ["2.3 kW", "2300 W"][sample % 2],
        "stone": "20 m/s" if sample % 2 else scattered,
        "odd": "1 kg" if sample % 2 else scattered,
    }[name]


def response_to(name, step, sample):
    """In the last two steps the box goes out of use. One paid response is very short, and one repeats itself."""
    answer, thinking = answer_to(name, step, sample), _THINKING.format(name, f"{step}.{sample}")
    if (name, step, sample) == ("stone", 5, 1):
        return rf"\boxed{{{answer}}}"
    if (name, step, sample) == ("stone", 6, 3):
        thinking += " Wait, let me verify this once more." * 40
    final = f"Final answer: {answer}" if step > 6 and name != "top" else rf"\[ \boxed{{{answer}}} \]"
    return f"<think>{thinking}</think>{MARKUP * (name == 'odd')} So we have the result.\n{final}"


def write_step(run, step, problems, checker):
    asked = [
        (number, each, response_to(each.id, step, n)) for number, each in enumerate(problems) for n in range(GROUP)
    ]
    lines = []
    for (number, problem, text), score in zip(
        asked, checker.score([(text, problem.record(), False) for _, problem, text in asked]), strict=True
    ):
        line = {"id": problem.id, "group": number, "problem": problem.problem, "gold": problem.answer}
        line |= {"unit": problem.unit, "response": text, "tokens": len(text) // 4, "truncated": False}
        line |= {name: getattr(score.verdict, name) for name in ("answer", "status", "reason")}
        line |= {"reward": score.reward, "terms": score.terms | {"format": float("boxed" in text)}}
        lines.append(line | {"policy_step": step - 1, "trained": number < 2, "advantage": score.reward - 0.5})
    write_lines(run / f"rollouts/step-{step:06d}.jsonl", lines)
    accuracy = sum(line["status"] == "correct" for line in lines) / len(lines)
    with (run / "metrics.jsonl").open("a") as file:
        file.write(json.dumps({"step": step, "accuracy": accuracy, "reward": accuracy, "seconds": 3}) + "\n")


def write_book(folder):
    drawing(folder / "cart.png", 1)
    write_lines(folder / "book.jsonl", PROBLEMS)
    return read_problems(folder / "book.jsonl")


@pytest.fixture(scope="session")
def _trained(tmp_path_factory, checker):
    folder = tmp_path_factory.mktemp("trained")
    problems, content = write_book(folder), data_hash(folder / "book.jsonl")
    (folder / "run/inputs").mkdir(parents=True)
    for source, copy in ("book.jsonl", f"{content[:16]}.jsonl"), ("cart.png", "cart.png"):
        shutil.copy(folder / source, folder / "run/inputs" / copy)
    for step in range(1, STEPS + 1):
        write_step(folder / "run", step, problems, checker)
    return folder


@pytest.fixture
def run(_trained, desk):
    """`run`, which has trained on `book.jsonl`."""
    shutil.copytree(_trained, ".", dirs_exist_ok=True)
    data = {"train": str(Path("book.jsonl").absolute()), "validation": None}
    recipe = {"output_dir": str(Path("run").absolute()), "steps": 20, "reward": "binary", "data": data}
    hashes = {"data.train": data_hash("book.jsonl"), "data.validation": None}
    Path("run/run.json").write_text(json.dumps({"format": 1, "recipe": recipe, "hashes": hashes}))
    return Path("run")


def store_rollouts(problems, store):
    """As the model `some/model` would have left them in a curriculum's store, so that nothing is sampled."""
    journal = Journal(rollout_folder(curriculum_settings("some/model").spec, Path(store)))
    texts = ((each, n, response_to(each.id, 4, n)) for each in problems for n in range(GROUP))
    journal.add(Response(filed_as(problem), n, text.encode()) for problem, n, text in texts)


@pytest.fixture
def pool(desk, one_grader):
    """`pool`, built by `pool.yaml` from `book.jsonl`, with a curriculum."""
    store_rollouts(write_book(Path.cwd()), "pool/curriculum-rollouts")
    recipe = {"output_dir": "pool", "sources": {"book": {"path": "book.jsonl"}}}
    Path("pool.yaml").write_text(yaml.safe_dump(recipe | {"model.name": "some/model", "curriculum.rollouts": GROUP}))
    desk.command("pool", "pool.yaml")
    return Path("pool")


@pytest.fixture
def audit(desk):
    """Audits `mine.jsonl` into `audit`, now and on each call. `near` and `half` are in review, and `copy` is a copy."""
    near = HALF.replace("looks up and sees", "looks straight up and sees")
    texts = {"half": HALF.replace("calm lake", "still pond"), "near": near, "copy": ORIGINALS["e0"]}
    texts |= {"own": PROBLEMS[3]["problem"]}
    write_problems(Path("mine.jsonl"), (Problem(id=name, problem=text, answer="1") for name, text in texts.items()))
    exam = [{"id": "curve", "problem": ORIGINALS["e0"]}, {"id": "diver", "problem": DIVER}]
    desk.write("exam.jsonl", [each | {"answer": "2"} for each in exam])

    def again():
        desk.command("audit", "mine.jsonl", "--against", "exam.jsonl", "--out", "audit", "--embedder", "none")
        return [line["id"] for line in desk.read("audit/clean.jsonl")]

    again()
    return again


@pytest.fixture
def evals(desk):
    """`before` and `after`, between which `cart` is gained and `lens` lost."""
    write_book(Path.cwd())
    for out, step in ("before", 0), ("after", 6):
        made = {each["id"]: response_to(each["id"], step, 5) for each in PROBLEMS}
        desk.grade(made, out=out, benchmark="book.jsonl")
    return Path("before"), Path("after")


class Visitor:
    def __init__(self, viewer):
        self.viewer = viewer
        self.client = httpx.Client(base_url=f"http://127.0.0.1:{viewer.port}", timeout=120, trust_env=False)

    def get(self, path, **query):
        return self.client.get(path, params=query | {"token": self.viewer.token}, follow_redirects=True)

    def post(self, path, **body):
        return self.client.post(path, params={"token": self.viewer.token}, json=body)

    def page(self, path, **query):
        """Its `main`, once the index has caught up."""
        if subject := self.viewer.site.home and self.viewer.site.open(self.viewer.site.home):
            subject.follow(120)
        reply = self.get(path, **query)
        assert reply.status_code == 200, text_of(reply.text)
        return reply.text.partition("<main>")[2].partition("</main>")[0]

    def text(self, path, **query):
        return text_of(self.page(path, **query))

    def count(self, path, **query):
        return int(re.search(r'id="count">[^<]*<strong>(\d+)', self.page(path, **query))[1])

    def lists(self):
        return self.get("/first.json").json()


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", page)).split())


@pytest.fixture
def view(checker):
    """Starts a viewer on a free port, with the arguments of `Site`."""
    started = []

    def start(*paths, **options):
        viewer = Viewer(Site(list(map(Path, paths)), **options), 0)
        viewer.site.shared.agreement = Agreement(checker)
        started.append((visitor := Visitor(viewer), threading.Thread(target=viewer.serve, args=[len])))
        started[-1][1].start()
        return visitor

    yield start
    for visitor, thread in started:
        visitor.client.close()
        visitor.viewer.stop()
        thread.join()
