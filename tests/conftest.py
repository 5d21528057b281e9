import os
import shutil
from functools import cache
from pathlib import Path

import pytest

# Tiny models gain nothing from threads, and lose much when cores are shared.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    """The folder of a tiny Llama."""
    from tiny_models import save_text_model

    return save_text_model(tmp_path_factory.mktemp("llama"))


@pytest.fixture(scope="session")
def vision_model(tmp_path_factory):
    """The folder of a tiny Qwen3-VL whose template opens `<think>`."""
    from tiny_models import save_qwen3_vl

    return save_qwen3_vl(tmp_path_factory.mktemp("qwen3-vl"))


@pytest.fixture(scope="session")
def switch_model(tmp_path_factory):
    """The folder of a tiny Qwen3-VL whose template opens `<think>`, and closes it unless `enable_thinking`."""
    from tiny_models import save_qwen3_vl

    return save_qwen3_vl(tmp_path_factory.mktemp("switch"), thinking="switch")


@pytest.fixture(scope="session")
def family_model(tmp_path_factory):
    """Gives the folder of a tiny model of one of `tiny_models.FAMILIES`."""
    from tiny_models import save_family

    return cache(lambda name: save_family(name, tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data is not beside this checkout, in ../shared/data")
    return folder


@pytest.fixture(scope="module")
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on the PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def browse(chromium):
    """Opens a file with the network off, and at the end checks that the page asked for nothing and had no error."""
    troubles = []
    with chromium.new_page(offline=True) as page:
        page.set_default_timeout(120_000)
        page.on("request", lambda request: request.url.startswith("data:") or troubles.append(request.url))
        page.on("pageerror", troubles.append)
        page.on("console", troubles.append)

        def browse(path):
            page.goto(path.as_uri())
            troubles.remove(path.as_uri())
            return page

        yield browse
    assert troubles == []
