"""The server sampler and our routes, around a stand-in that fails on request. `test_real_server.py` has vLLM."""

import asyncio
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from fake_vllm import MOST, FakeVllm, token_at
from PIL import Image
from sampler_probe import probe_recipe
from vllm_processes import free_port

from data_gen.errors import InputError
from data_gen.problem import Problem
from physics_r1.config import schema
from physics_r1.model.loading import load_prompt_builder
from physics_r1.runtime.errors import RunError, Stopped
from physics_r1.runtime.ranks import Ranks
from physics_r1.sampling.blocking import sample
from physics_r1.sampling.protocol import Load, Request
from physics_r1.sampling.vllm import connection, feed
from physics_r1.sampling.vllm.secret import VARIABLE
from physics_r1.sampling.vllm.server import ServerSampler

SHORT = 0.3
"""Seconds of patience, in the tests that wait for it to run out."""


class SavedWeights:
    def __init__(self, log_prob=-0.5, has_adapter=False):
        self.log_prob, self.has_adapter = log_prob, has_adapter

    def save(self, folder):
        folder.mkdir(parents=True)
        weight = torch.full((2,), self.log_prob, dtype=torch.bfloat16)
        safetensors.torch.save_file({"weight": weight}, folder / "model.safetensors")


@pytest.fixture(scope="module")
def builder(text_model):
    return load_prompt_builder(schema.Model(name=str(text_model)), schema.Prompt(instruction="?"))


@pytest.fixture
def start(text_model):
    servers = []

    def start(port=0):
        servers.append(FakeVllm(text_model, port))
        return servers[-1]

    yield start
    for server in servers:
        server.die()


@pytest.fixture
def server(start):
    return start()


@pytest.fixture
def connect(text_model, builder, tmp_path, start):
    samplers = []

    def connect(*servers, seconds=60, check_stop=lambda: None, place=(0, 1), **settings):
        """A sampler that has published version 0. `place` is its rank, and how many ranks deal the servers."""
        urls = [getattr(server, "url", server) for server in servers]
        recipe = probe_recipe(text_model, tmp_path, kind="server", urls=urls, timeout_minutes=seconds / 60, **settings)
        ranks = Ranks(recipe) if place == (0, 1) else OneOfSeveral(recipe, *place)
        samplers.append(ServerSampler(recipe, builder, ranks, check_stop))
        samplers[-1].publish(SavedWeights(has_adapter="lora_rank" in settings), 0)
        return samplers[-1]

    yield connect
    for sampler in samplers:
        sampler.close()


class OneOfSeveral(Ranks):
    first = True

    def __init__(self, recipe, rank, count):
        super().__init__(recipe)
        self.rank, self.count = rank, count

    def gather(self, value):
        return [value]


@pytest.fixture
def requests(builder):
    prompts = [builder.build(Problem(id="p", problem="x" * length)) for length in range(1, 7)]
    return [Request(prompt, count=3, max_tokens=8, temperature=0.7, seed=0) for prompt in prompts]


@pytest.fixture
def endless(requests):
    return replace(requests[0], max_tokens=7000)


def until(done):
    deadline = time.monotonic() + 60
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def lengths(sampler):
    return [len(output.completion.ids) for output in sampler.unfinished()]


def expected(request, count):
    start = len(request.prompt.ids) + len(request.begun)
    return [token_at(position) for position in range(start, start + count)]


def allow(server, steps, open_responses):
    """The engine takes this many steps more, once it has its responses."""
    until(lambda: len(server.engine.request_states) == open_responses)
    server.engine.steps_left = steps


def test_each_server_answers_its_own_requests(start, connect, requests):
    servers = start(), start()
    for request, group in zip(requests, sample(connect(*servers), requests), strict=True):
        seen = [(each.ids.tolist(), each.log_probs.tolist(), each.versions.tolist(), each.truncated) for each in group]
        assert seen == [(expected(request, 8), [-0.5] * 8, [0] * 8, True)] * 3
    assert [len(server.engine.added) for server in servers] == [9, 9]


def test_each_server_is_fed_by_one_rank(start, connect):
    servers = start(), start(), start()
    assert [len(connect(*servers, place=(rank, 2)).loads()) for rank in range(2)] == [2, 1]
    assert connect(*servers, place=(3, 4)).loads() == []
    assert [server.asked.count("/physics-r1/stream") for server in servers] == [1, 1, 1]


def test_a_response_comes_out_while_others_of_its_request_go_on(server, connect, endless, builder):
    sampler, usual = connect(server), server.engine.next_token
    server.engine.next_token = lambda state: builder.stop_ids[0] if state in server.engine.added[1:2] else usual(state)
    sampler.add(7, endless)
    outputs = []
    until(lambda: outputs.extend(sampler.advance(lambda: True)) or outputs)
    [(key, number, completion)] = outputs
    assert (key, number, completion.ids.tolist(), completion.truncated) == (7, 1, builder.stop_ids[:1], False)
    until(lambda: [output.number for output in sampler.unfinished()] == [0, 2])


def test_settings_figures_and_the_response_so_far_reach_the_engine(server, connect, requests, builder):
    pixels = np.random.default_rng(0).integers(0, 256, (8, 6, 3), dtype=np.uint8)
    prompt = replace(requests[0].prompt, images=[Image.fromarray(pixels)])
    request = Request(prompt, 1, 4, 0.7, 0, top_p=0.95, top_k=20, begun=[5, 6])
    [[completion]] = sample(connect(server), [request])
    [added] = server.engine.added
    assert (added.prompt, completion.ids.tolist()) == ([*prompt.ids, 5, 6], expected(request, 4))
    assert np.array_equal(added.rendered["multi_modal_data"]["image"], [pixels])
    assert (added.params.temperature, added.params.top_p, added.params.top_k) == (0.7, 0.95, 20)
    assert (added.params.stop_token_ids, added.params.banned_ids) == (builder.stop_ids, builder.banned_ids)


def test_a_temperature_that_vllm_would_refuse_is_named(server, connect, requests):
    sampler = connect(server)
    with pytest.raises(InputError, match=r"up to 2, not 2\.5"):
        sampler.add(0, replace(requests[0], temperature=2.5))
    assert sampler.loads()[0].waiting == 0


def test_greedy_responses_are_sampled_once(server, connect, requests):
    [group] = sample(connect(server), [replace(requests[0], temperature=0.0)])
    assert (len(group), len(server.engine.added)) == (3, 1)


def test_the_load_is_the_engines_own(server, connect, endless):
    sampler = connect(server)
    assert sampler.loads() == [Load(0, 0, 16, 0.0)]
    sampler.add(0, replace(endless, count=MOST + 3))
    until(lambda: sampler.loads() == [Load(MOST, 3, 5, MOST / 16)])


def test_an_abort_returns_what_there_is_and_frees_the_server(server, connect, endless):
    sampler, server.engine.steps_left = connect(server), 0
    for key in range(2):
        sampler.add(key, endless)
    allow(server, 5, open_responses=6)
    until(lambda: lengths(sampler) == [5] * 6)
    aborted = [(key, number, each.ids.tolist(), each.truncated) for key, number, each in sampler.abort([1, 99])]
    assert aborted == [(1, number, expected(endless, 5), True) for number in range(3)]
    allow(server, 1, open_responses=3)
    until(lambda: lengths(sampler) == [6] * 3)
    sampler.close()
    until(lambda: not server.engine.request_states)


def test_a_response_that_has_ended_is_given_once(server, connect, requests):
    sampler = connect(server)
    for key in range(2):
        sampler.add(key, requests[0])
    until(lambda: lengths(sampler) == [8] * 6)
    assert [output.key for output in sampler.abort([0])] == [0] * 3
    assert [output.key for output in sampler.advance(lambda: False)] == [1] * 3
    assert sampler.unfinished() == []


@pytest.mark.parametrize("adapter", [{}, {"lora_rank": 4}], ids=["whole weights", "adapter"])
def test_responses_go_on_through_an_update(server, connect, requests, adapter, tmp_path):
    server.config["lora_config"] = {"max_lora_rank": 8} if adapter else None
    sampler, server.engine.steps_left = connect(server, **adapter), 0
    sampler.add(0, request := replace(requests[0], begun=[5]))
    allow(server, 3, open_responses=3)
    until(lambda: lengths(sampler) == [3] * 3)
    sampler.publish(SavedWeights(-0.25, bool(adapter)), 1)
    allow(server, 100, open_responses=3)
    outputs = sampler.advance(lambda: False)
    assert [output.number for output in outputs] == [0, 1, 2]
    for _, _, completion in outputs:
        assert completion.ids.tolist() == expected(request, 8)
        assert completion.log_probs.tolist() == [-0.5] * 3 + [-0.25] * 5
        assert completion.versions.tolist() == [0] * 3 + [1] * 5
    folders = [state.adapter and Path(state.adapter).exists() for state in server.engine.added[::3]]
    assert folders == ([False, True] if adapter else [None, None])
    sampler.close()
    assert not (tmp_path / "run" / "published").exists()


def test_no_token_is_lost_or_misdated_when_updates_come_at_any_moment(server, connect, endless):
    sampler = connect(server)
    for version in range(1, 9):
        sampler.add(version, replace(endless, count=1))
        time.sleep(0.015 * version)
        sampler.publish(SavedWeights(-0.5 - version), version)
    until(lambda: [output.completion.versions[-1] for output in sampler.unfinished()] == [8] * 8)
    for _, _, completion in sampler.abort(range(9)):
        assert completion.ids.tolist() == expected(endless, len(completion.ids))
        assert completion.log_probs.tolist() == (-0.5 - completion.versions).tolist()


def drops_the_update(worker):
    worker.reload_weights = lambda weights_iterator: None


def reads_an_old_file(worker):
    old, reload = worker.model.weight.bfloat16(), worker.reload_weights
    worker.reload_weights = lambda weights_iterator: reload([("weight", old)])


def writes_elsewhere(worker):
    def reload(weights_iterator):
        live, worker.model.weight = worker.model.weight, torch.nn.Parameter(torch.zeros(2), requires_grad=False)
        worker.model.load_weights(weights_iterator)
        worker.model.weight = live

    worker.reload_weights = reload


@pytest.mark.parametrize("fault", [drops_the_update, reads_an_old_file, writes_elsewhere])
def test_a_server_that_keeps_its_old_weights_is_caught_at_a_step_of_1e_6(start, connect, fault):
    servers = start(), start()
    sampler = connect(*servers)
    for version in (1, 2):  # Weights that have not changed are sound.
        sampler.publish(SavedWeights(-1e-4), version)
    fault(servers[1].engine.worker)
    with pytest.raises(RunError, match=f"{servers[1].url}.*did not arrive"):
        sampler.publish(SavedWeights(-1e-4 - 1e-6), 3)
    assert servers[1].engine.paused


def test_a_server_with_another_version_samples_nothing(server, connect, requests):
    sampler, server.engine.version = connect(server), "7"
    with pytest.raises(RunError, match="holds version 7 of the weights, and this run published 0"):
        sample(sampler, requests)
    assert not server.engine.added


def test_a_run_learns_that_another_has_taken_its_server(server, connect, endless, requests):
    first = connect(server)
    first.add(0, endless)
    until(lambda: lengths(first))
    second = connect(server)
    with pytest.raises(RunError, match="taken over by another run"):
        first.advance(lambda: False)
    assert len(sample(second, requests)) == len(requests)


@pytest.mark.parametrize(("given", "fault"), [("", "needs its secret"), ("not-the-right-one", "has another secret")])
def test_a_wrong_secret_is_named_without_waiting(server, connect, monkeypatch, given, fault):
    monkeypatch.setenv(VARIABLE, given)
    with pytest.raises(RunError, match=f"{fault}.*{VARIABLE}"):
        connect(server)
    assert server.asked == ["/health"]


@pytest.mark.parametrize("route", ["stream", "orders", "try", "pause", "resume"])
def test_our_routes_need_the_secret(server, monkeypatch, route):
    monkeypatch.delenv(VARIABLE)
    with pytest.raises(connection.WrongSecret):
        connection.Server(server.url, 60).ask(f"/physics-r1/{route}", {})


def test_a_password_in_an_address_is_refused_and_not_repeated(server, connect):
    with pytest.raises(InputError, match="holds a password") as refusal:
        connect(server.url.replace("//", "//me:hunter2@"))
    assert "hunter2" not in str(refusal.value)


def test_a_proxy_in_the_environment_is_not_used(start, connect, requests, monkeypatch):
    proxy = start()
    monkeypatch.setenv("http_proxy", proxy.url)
    monkeypatch.setenv("no_proxy", "")
    assert len(sample(connect(start()), requests)) == len(requests)
    assert proxy.asked == []


def test_it_waits_for_a_server_to_start(start, connect, requests):
    port = free_port()
    sampler = connect(f"http://127.0.0.1:{port}/v1/", check_stop=lambda: start(port))
    assert len(sample(sampler, requests)) == len(requests)


def test_a_server_that_never_starts_is_named(server, connect):
    server.statuses["/health"] = 503
    with pytest.raises(RunError, match=f"{server.url} did not start.*physics-r1 serve"):
        connect(server, seconds=SHORT)


def test_a_signal_ends_the_wait_for_a_server(server, connect):
    def check_stop():
        raise Stopped(15)

    server.statuses["/health"] = 503
    with pytest.raises(Stopped):
        connect(server, check_stop=check_stop)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": "other", "served_model_name": "other"}, "it serves other"),
        ({"max_model_len": 100}, "it takes 100 tokens, and prompt and response need 8024"),
        ({"logprobs_mode": "raw_logprobs"}, "it returns raw_logprobs"),
        ({"generation_config": "auto"}, "the model's own generation settings"),
    ],
)
def test_a_server_that_does_not_fit_is_refused(server, connect, change, message):
    server.config["model_config"] |= change
    with pytest.raises(InputError, match=message):
        connect(server)


@pytest.mark.parametrize(
    ("served", "trained", "message"),
    [(None, 4, "no adapter of rank 4"), (8, 16, "no adapter of rank 16"), (8, 0, "would overwrite their base")],
)
def test_server_and_run_must_agree_on_adapters(server, connect, served, trained, message):
    server.config["lora_config"] = served and {"max_lora_rank": served}
    with pytest.raises(InputError, match=message):
        connect(server, lora_rank=trained)


def test_a_server_without_the_weight_endpoints_is_refused(server, connect):
    server.statuses["/server_info"] = 404
    with pytest.raises(InputError, match=r"cannot take weights.*physics-r1 serve"):
        connect(server)


@pytest.mark.parametrize("url", ["127.0.0.1:8000", "http://", "http://127.0.0.1:port", "ftp://127.0.0.1"])
def test_a_malformed_address_is_refused(connect, url):
    with pytest.raises(InputError, match="http://HOST:PORT"):
        connect(url)


def test_servers_must_be_named(connect):
    with pytest.raises(InputError, match=r"needs sampler\.urls"):
        connect()


def test_a_server_without_our_weight_check_is_refused(server, connect):
    server.config["parallel_config"]["worker_extension_cls"] = ""
    with pytest.raises(InputError, match=r"cannot check the weights.*physics-r1 serve"):
        connect(server)


def test_other_prompt_ids_are_found_before_the_weights_are_sent(server, connect):
    server.engine.expand = lambda ids: [7, *ids]
    with pytest.raises(RunError, match=r"read another prompt.*first differing at token 0"):
        connect(server)
    assert "/physics-r1/pause" not in server.asked


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"expand": lambda ids: ids[1:]}, "read another prompt"),
        ({"next_token": lambda state: None}, "broke off a response, with 0 of 8 tokens"),
        ({"next_token": lambda state: 5}, "sampled the banned token 5"),
    ],
)
def test_an_answer_that_cannot_be_trained_on_is_refused(
    server, connect, requests, builder, monkeypatch, fault, message
):
    sampler = connect(server)
    monkeypatch.setattr(builder, "banned_ids", [5])
    vars(server.engine).update(fault)
    with pytest.raises(RunError, match=message):
        sample(sampler, requests)


def test_a_server_that_dies_is_named_and_its_tokens_are_kept(server, connect, endless, tmp_path):
    sampler, server.engine.steps_left = connect(server), 0
    sampler.add(0, endless)
    allow(server, 4, open_responses=3)
    until(lambda: lengths(sampler) == [4] * 3)
    server.die()
    with pytest.raises(RunError, match=f"{server.url} is gone"):
        sampler.advance(lambda: False)
    with pytest.raises(RunError, match=f"{server.url} is gone"):
        sampler.publish(SavedWeights(), 1)
    assert [output.completion.ids.tolist() for output in sampler.abort([0])] == [expected(endless, 4)] * 3
    sampler.close()
    assert not (tmp_path / "run" / "published").exists()


def test_a_server_that_answers_nothing_does_not_hang_the_run(server, connect, endless, monkeypatch):
    monkeypatch.setattr(connection, "_SILENCE", 5 * SHORT)
    sampler = connect(server)
    server.held.add("/health")
    sampler.add(0, endless)
    with pytest.raises(RunError, match="is frozen: it has answered no health check"):
        sampler.advance(lambda: False)


def test_a_frozen_engine_hangs_neither_a_stop_nor_the_run(server, connect, endless, monkeypatch):
    monkeypatch.setattr(feed, "_STALL", 5 * SHORT)
    sampler, server.engine.steps_left = connect(server), 0
    sampler.add(0, endless)
    assert sampler.advance(lambda: True) == []
    with pytest.raises(RunError, match="is frozen: it has requests, and has made no token"):
        sampler.advance(lambda: False)


def test_a_dead_engine_is_named(server, connect, endless):
    sampler = connect(server)
    sampler.add(0, endless)
    server.statuses["/health"], server.engine.errored = 503, True
    with pytest.raises(RunError, match="status 503: the engine has died"):
        sampler.advance(lambda: False)


def test_the_time_without_work_and_a_long_update_are_no_stall(server, connect, requests, monkeypatch):
    monkeypatch.setattr(feed, "_STALL", 1.5)
    sampler = connect(server)
    time.sleep(1.6)
    sampler.add(0, replace(requests[0], max_tokens=400))
    server.held.add("/physics-r1/resume")
    threading.Timer(1.6, server.held.clear).start()
    sampler.publish(SavedWeights(), 1)
    assert len(sampler.advance(lambda: False)) == 3


def test_a_server_that_cannot_see_the_weights_says_where_they_are(server, connect):
    sampler, take = connect(server), server.engine.worker.take_weights
    server.engine.worker.take_weights = lambda folder, checksum: take(f"{folder}-elsewhere", checksum)
    with pytest.raises(RunError, match=r"no folder.*published.*must see output_dir"):
        sampler.publish(SavedWeights(), 1)


def test_loading_weights_has_a_time_limit_and_a_late_server_still_finds_them(server, connect, tmp_path, monkeypatch):
    sampler, patience = connect(server), connection.Server.patience

    def short_for_loading(self, task):
        return patience(connection.Server(self.url, SHORT) if task.endswith("resume") else self, task)

    monkeypatch.setattr(connection.Server, "patience", short_for_loading)
    monkeypatch.setattr(connection.Server, "watch", lambda self: asyncio.sleep(60))
    server.held.add("/physics-r1/resume")
    with pytest.raises(RunError, match=r"did not finish /physics-r1/resume.*timeout_minutes"):
        sampler.publish(SavedWeights(), 1)
    sampler.close()
    assert len(list(tmp_path.glob("run/published/*/model.safetensors"))) == 1
