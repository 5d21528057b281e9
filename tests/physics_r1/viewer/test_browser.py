"""Each job in Chromium, at a laptop's width. The screenshots are left in each test's temporary folder."""

import re
from pathlib import Path

import pytest
from viewed import MARKUP, write_step

from data_gen.problem import read_problems

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)
pytestmark = pytest.mark.slow


class Tab:
    def __init__(self, page):
        self.page = page

    def keys(self, *keys):
        self.page.wait_for_load_state()  # A page's text is there before its script.
        for key in keys:
            self.page.keyboard.press(key)
            expect(self.page.locator("body")).not_to_have_attribute("aria-busy", "true")

    def go(self, *keys):
        """The last key opens another page."""
        self.keys(*keys[:-1])
        with self.page.expect_navigation():
            self.page.keyboard.press(keys[-1])

    def tab_to(self, selector):
        for _ in range(40):
            self.keys("Tab")
            if self.page.evaluate("wanted => document.activeElement.matches(wanted)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}.")

    def shows(self, selector, text):
        expect(self.page.locator(selector).first).to_contain_text(text)

    def look(self, name):
        """Nothing is wider than the window, and each figure has loaded."""
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert all(self.page.locator("img").evaluate_all("all => Promise.all(all.map(i => i.decode().then(() => 1)))"))
        self.page.screenshot(path=f"{name}.png")


@pytest.fixture
def open_viewer(chromium, view):
    """At the end it checks that no page had an error, or asked for anything but the viewer."""
    troubles = []
    with chromium.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.set_default_timeout(120_000)
        page.on("pageerror", troubles.append)
        page.on("console", lambda message: "status of 40" in message.text or troubles.append(message.text))

        def start(*paths):
            viewer = view(*paths).viewer
            own = f"http://127.0.0.1:{viewer.port}/", "data:"
            page.on("request", lambda request: request.url.startswith(own) or troubles.append(request.url))
            page.goto(viewer.address)
            return Tab(page)

        yield start
    assert troubles == []


def test_from_a_curve_to_a_step_a_group_and_its_problem(run, open_viewer):
    tab = open_viewer(run)
    page = tab.page
    tab.look("run")
    page.locator(".curve a").nth(1).click()
    tab.shows("h1", "Step 2")
    tab.go("1")
    tab.tab_to(".curve a")
    tab.go("ArrowLeft", "ArrowLeft", "Enter")
    tab.go("[")
    tab.shows("h1", "Step 5")
    tab.look("step")
    tab.go("j", "Enter")
    tab.shows("h1", "cart step 5, group 1 of 7")
    above, below = (part.bounding_box() for part in page.locator("#problem mfrac > *").all())
    assert above["y"] + above["height"] <= below["y"]
    expect(page.get_by_text("First write down").first).to_be_hidden()
    tab.keys("j", "j", "t")
    expect(page.locator("details[open] mfrac")).to_be_visible()
    tab.shows("details[open]", "attempt 5.1")
    tab.look("group")
    tab.go("p")
    tab.shows("#groups", re.compile("Step 1.*1 of 8.*Step 8.*8 of 8", re.DOTALL))
    tab.look("problem")
    tab.keys("?")
    expect(page.locator("#keys")).to_be_visible()


def test_a_search_and_a_filter_have_an_address_that_can_be_shared(run, open_viewer):
    tab = open_viewer(run)
    page = tab.page
    tab.go("3")
    tab.keys("/")
    page.keyboard.type("attempt 3.")
    tab.tab_to("[name=verdict]")
    tab.go("ArrowDown", "Enter")
    tab.shows("#count", "16 match")
    tab.look("rollouts")
    page.goto(re.sub("token=[^&]*", "", address := page.url))
    expect(page.locator("input:focus")).to_have_count(1)
    page.keyboard.type(re.search("token=([^&]*)", address)[1])
    tab.go("Enter")
    tab.shows("#count", "16 match")
    page.select_option("[name=source]", MARKUP)
    page.get_by_role("button", name="Apply").click()
    tab.shows("#count", "4 match")
    tab.go("j", "j", "Enter")
    tab.shows("[data-row]:focus", '<script>document.title="ran"</script>')
    expect(page.locator("[data-row]:focus details[open] mfrac")).to_be_visible()
    assert page.title() == "odd, step 3 · run"


def test_an_open_page_follows_the_run(run, open_viewer, checker):
    tab = open_viewer(run)
    tab.shows("#steps", "8 of 20")
    write_step(run, 9, read_problems("book.jsonl")[:1], checker)
    tab.shows("#steps", "9 of 20")


def test_suspect_golds_are_corrected_dropped_and_taken_back(run, desk, open_viewer):
    def decided():
        return [(line["pool_id"], line.get("answer", line["verdict"])) for line in desk.read("book.decisions.jsonl")]

    tab = open_viewer(run)
    tab.go("2")
    tab.shows("#suspect-golds", "a factor of 1,000")
    tab.look("first")
    tab.keys("j", "a", "x")
    assert decided() == [("kettle", "2.3 kW"), ("spring", "drop")]
    tab.keys("u", "e")
    tab.page.keyboard.type(r"\frac{")
    tab.keys("Enter")
    tab.shows("#toast", "cannot be the gold")
    tab.look("refused")
    tab.keys("Control+a", "9", "Enter")
    assert decided() == [("kettle", "2.3 kW"), ("spring", "9")]
    tab.go("5")
    tab.shows("#decisions", "not in this run")
    tab.look("decisions")
    tab.keys("u", "u")
    assert not Path("book.decisions.jsonl").exists()


def test_a_pool_is_browsed_and_a_problem_dropped(pool, desk, open_viewer):
    tab = open_viewer(pool)
    tab.look("pool")
    tab.go("j", "Enter")
    tab.shows("#problems", "Its gold is suspect")
    tab.go("3")
    tab.look("problems")
    tab.keys("j", "x")
    assert [(line["pool_id"], line["verdict"]) for line in desk.read("pool/decisions.jsonl")] == [("book/cart", "drop")]


def test_each_pair_is_settled_with_one_key(audit, open_viewer):
    tab = open_viewer("audit")
    tab.shows("#pair", "Pool · near")
    tab.look("pairs")
    tab.keys("n")
    tab.shows("#pair", "Pool · half")
    tab.keys("u")
    tab.shows("#pair", "Pool · near")
    tab.keys("d", "n")
    tab.shows("#left", "All settled")
    assert audit() == ["half", "own"]


def test_two_evals_of_a_study_are_read_by_their_flips(run, evals, open_viewer):
    tab = open_viewer(".")
    tab.look("all")
    tab.go("j", "j", "b", "j", "a", "c")
    tab.shows("#problem", "6 kg cart")
    tab.shows(".sides", re.compile("A · before.*wrong.*B · after.*correct", re.DOTALL))
    tab.look("compare")
    tab.go("j")
    tab.shows("#problem", "4 dioptres")
    tab.page.get_by_role("link", name="after").click()
    tab.shows("#scores", "Strict")
    tab.look("eval")
