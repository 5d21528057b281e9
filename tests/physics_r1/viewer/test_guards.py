import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest
from audits import drawing

from data_gen.errors import InputError
from physics_r1.viewer.server import Viewer
from physics_r1.viewer.site import Site

DROP = {"pool_id": "cart", "verdict": "drop"}


def test_the_command_listens_on_loopback_tells_the_way_and_loads_no_ml_library(run):
    command = [sys.executable, "-X", "importtime", "-m", "physics_r1", "view", "run", "--port", "0"]
    with Path("imports").open("w") as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as viewer:
        try:
            told = "".join(viewer.stdout.readline().decode() for _ in range(8))
            port, token = re.search(r"http://127\.0\.0\.1:(\d+)/\?token=(\w{32})", told).groups()
            assert f"ssh -L {port}:127.0.0.1:{port} " in told
            for path in "", "rollouts", "problems", "decisions", "all", "pairs", "compare", "eval", "pool":
                address = f"http://127.0.0.1:{port}/{path}?token={token}"
                assert httpx.get(address, timeout=120, trust_env=False).status_code in (200, 307, 404)
            sockets = psutil.Process(viewer.pid).net_connections()
            assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]
        finally:
            viewer.send_signal(signal.SIGINT)
    said = Path("imports").read_text()
    assert viewer.returncode == 0 and "duckdb" in said and token not in said
    assert not re.search(r"\| +(torch|transformers|datasets|vllm)$|Traceback", said, re.MULTILINE)


def test_nothing_is_read_or_changed_without_the_token_or_from_another_page(run, view):
    visitor = view(run)
    client, token = visitor.client, {"token": visitor.viewer.token}
    for path in "/", "/first.json", "/figure?id=cart", "/rollouts?token=wrong", "/group?step=1&token=é":
        reply = client.get(path)
        assert reply.status_code == 403 and "6 kg" not in reply.text and token["token"] not in reply.text
    assert client.get("/run", params=token, headers={"Host": "other.example"}).status_code == 403
    assert client.post("/decide", json=DROP).status_code == 403
    for headers in {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}:
        assert client.post("/decide", params=token, json=DROP, headers=headers).status_code == 403
    assert visitor.get("/decide", **DROP).status_code == 404
    assert not Path("book.decisions.jsonl").exists()
    tunnel = {"Host": "localhost:9000", "Origin": "http://localhost:9000"}
    assert client.post("/decide", params=token, json=DROP, headers=tunnel).status_code == 204


def test_only_pictures_within_the_folder_are_served(desk, view):
    names = ["in.png", "../outside.png", "link.png", str(Path("outside.png").absolute()), "notes.png"]
    desk.write("set/problems.jsonl", [{"id": "p", "problem": "See the figures.", "answer": "1", "images": names}])
    drawing("set/in.png", 1), drawing("outside.png", 2)
    Path("set/link.png").symlink_to("../outside.png")
    Path("set/notes.png").write_text("private notes")
    desk.write("other.jsonl", [{"id": "q", "problem": "Not in the folder.", "answer": "1"}])
    visitor = view("set/problems.jsonl")
    assert [visitor.get("/figure", id="p", n=n).status_code for n in range(6)] == [200] + [404] * 5
    assert visitor.text("/problem", id="p").count("lies outside this folder") == 3
    for name in "other.jsonl", "../other.jsonl", str(Path("other.jsonl").absolute()):
        assert visitor.get("/problems", **{"in": name}).status_code == 404
    assert visitor.get("/in.png").status_code == 404
    assert view("set/problems.jsonl", figures=[Path()]).get("/figure", id="p", n=1).status_code == 200


def test_a_link_out_of_a_run_is_not_followed(run, desk, view):
    desk.write("elsewhere.jsonl", [{"id": "x", "response": "private"}])
    (run / "rollouts/step-000009.jsonl").symlink_to(Path("elsewhere.jsonl").absolute())
    told = view(run).text("/rollouts")
    assert "leads out of its folder" in told and "private" not in told


def test_mistakes_in_the_command_are_named(run, desk, view):
    Path("empty").mkdir()
    for arguments, message in [
        (["absent"], "does not exist"),
        (["empty"], "There is no run, eval, pool, audit or problem file"),
        (["run", "--decisions", "mine.csv"], "End it in .jsonl"),
        (["run", "--decisions", "book.jsonl"], "is no decisions file"),
    ]:
        with pytest.raises(InputError, match=message):
            desk.command("view", *arguments)
    with pytest.raises(InputError, match="Choose another --port"):
        Viewer(Site([run]), view(run).viewer.port)
