"""Choosing a reward by name, by YAML file or by function."""

from pathlib import Path

import pytest

from rewards import RewardConfigError, RewardFunctionError, load_reward
from rewards.config import SHIPPED_TERMS
from rewards.reward import TERMS

RECORD = {"id": "p7", "answer": "2 m", "topic": "optics"}
FUNCTIONS = """
def short(response, record): return len(response) < 20
def optics(response, record, verdict): return verdict.correct and record["topic"] == "optics"
def broken(response, record): return 1 / 0
def nothing(response, record): return None
def lonely(response): return 1
"""


@pytest.fixture
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    (tmp_path / "rewards.py").write_text(FUNCTIONS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "unused")  # so that sys.path is put back
    return tmp_path.resolve()


def test_a_yaml_file_weights_shipped_terms_and_the_users_own(folder: Path) -> None:
    (folder / "my.yaml").write_text(
        "terms:\n  answer: 2\n  brief: {function: 'rewards.py:short', weight: 0.5}\n"
        "  topic: {function: 'rewards.py:optics', weight: -0.25}\ntolerance: 0.1\n"
    )
    reward = load_reward("my.yaml")
    score = reward.score(r"\boxed{2.1}", RECORD)
    assert (score.reward, score.terms) == (2.25, {"answer": 1, "brief": 1, "topic": 1})
    assert reward.files == [folder / "my.yaml", folder / "rewards.py"]
    assert not reward.score(r"\boxed{2.1}", {**RECORD, "tolerance": 0.01}).verdict.correct


def test_a_function_is_found_by_its_import_path(folder: Path) -> None:
    (folder / "lab_scores.py").write_text(FUNCTIONS)
    assert load_reward("lab_scores:short").score("hi", RECORD).terms == {"short": 1}


def test_a_file_saved_on_windows_reads_the_same(folder: Path) -> None:
    (folder / "my.YML").write_bytes(b"\xef\xbb\xbfterms:\r\n\r\n  answer: 3\r\nclip: [0, 2]\r\n")
    assert load_reward("my.YML").score(r"\boxed{2}", RECORD).reward == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "must be a mapping"),
        (b"terms: {anser: 1}", "Did you mean 'answer'"),
        (b"Terms: {answer: 1}", "Terms"),
        (b"terms: {answer: lots}", "terms.answer.weight"),
        (b"terms: {answer: .nan}", "finite"),
        (b"terms:\n  answer: 1\n  answer: 2", "line 3: 'answer' is given twice"),
        (b"terms: {answer: 1}\nclip: [1, 0]", "lowest, highest"),
        (b"extends: dence", "Did you mean 'dense'"),
        (b"extends: my.yaml", "extends itself"),
        (b"extend: dense", "unknown key 'extend'. Did you mean 'extends'"),
        (b"terms: {answer: 1, format: }", "terms.format is empty"),
        (b"terms: {judge: {model: 'openai:m'}}", "Add the term 'answer'"),
        (b"terms: [", "Fix the YAML"),
        ("terms: {answer: 1}  # µ".encode("cp1252"), "UTF-8"),
        (b"terms: {a: {function: 'gone.py:f'}}", "does not exist"),
        (b"terms: {a: {function: 'rewards.py:gone'}}", "no function 'gone'"),
        (b"terms: {a: {function: 'rewards.py:lonely'}}", "must take"),
        (b"terms: {a: {function: 'rewards:short'}}", "rewards.py:function"),
    ],
)
def test_a_mistake_in_the_file_is_named(folder: Path, content: bytes, message: str) -> None:
    (folder / "my.yaml").write_bytes(content)
    with pytest.raises(RewardConfigError, match=message):
        load_reward("my.yaml")


def test_an_unknown_name_gets_the_nearest() -> None:
    with pytest.raises(RewardConfigError, match="Did you mean 'dense-paper'"):
        load_reward("dense_paper")


@pytest.mark.parametrize(("name", "cause"), [("broken", "line 4, in broken"), ("nothing", "returned None")])
def test_a_failing_function_shows_the_cause_and_the_response(folder: Path, name: str, cause: str) -> None:
    with pytest.raises(RewardFunctionError, match=f"(?s){cause}.*problem p7.*my response"):
        load_reward(f"rewards.py:{name}").score("my response", RECORD)


def test_the_users_modules_are_listed_at_any_depth_and_libraries_are_not(tmp_path: Path) -> None:
    sources = {
        "mine.py": "import json, pydantic, rewards, near_a\ndef f(response, record):\n    from deep_b.c import d\n",
        "near_a.py": "import importlib\ndef later():\n    return importlib.import_module('named_e')\n",
        "named_e.py": "import near_a\n",
        "deep_b/c/__init__.py": "",
        "deep_b/c/d.py": "from ..g import value\ntry:\n    import absent_h\nexcept ImportError:\n    pass\n",
        "deep_b/g.py": "value = 1\n",
        "deep_b/unused.py": "",
        "my.yaml": "terms: {f: {function: 'mine.py:f'}}",
    }
    for name, source in sources.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(source)
    for name in ("mine.py:f", "my.yaml"):
        modules = load_reward(tmp_path / name).modules
        assert list(modules) == ["deep_b.c", "deep_b.c.d", "deep_b.g", "named_e", "near_a"]
        assert modules["deep_b.g"] == tmp_path.resolve() / "deep_b" / "g.py"


@pytest.mark.parametrize(
    ("response", "paid"),
    [
        ("</think>The answer is 4 * 11 = 44 * 1", False),
        ("</think>44", False),
        (r"</think>\boxed{3}. Wait, that is wrong. The answer is 44", False),
        (r"</think>\boxed{44}. Let me check: 4 * 1", True),
    ],
)
def test_a_cut_off_response_needs_a_closed_box(response: str, paid: bool) -> None:
    reward = load_reward("binary")
    assert reward.score(response, {"answer": "44"}).reward == 1
    assert reward.score(response, {"answer": "44"}, cut_off=True).reward == paid


def test_a_file_extends_another_and_changes_only_the_keys_that_it_gives(folder: Path) -> None:
    (folder / "lab").mkdir()
    (folder / "lab" / "own.py").write_text("def cost(response, record, a, b): return a * b")
    (folder / "lab" / "base.yaml").write_text(
        "extends: dense\nterms:\n  My-Cost: {function: 'own.py:cost', weight: 0.5, a: 1, params: {b: 1e-1}}"
    )
    (folder / "my.yaml").write_text("extends: lab/base.yaml\nterms: {dimensions: null, My-Cost: {a: 2}}")
    reward = load_reward("my.yaml terms.my_cost=2 terms.format=0.3")
    assert reward.weights == {"answer": 1, "format": 0.3, "symbolic": 0.2, "conservation": -0.25, "My-Cost": 2}
    assert reward.score(r"\boxed{3 m}", RECORD).reward == pytest.approx(0.3 + 2 * 0.2)
    assert reward.files == [folder / "my.yaml", folder / "lab" / "base.yaml", folder / "lab" / "own.py"]


def test_the_terms_that_a_recipe_is_checked_against_are_the_shipped_ones() -> None:
    assert set(SHIPPED_TERMS) == set(TERMS)
