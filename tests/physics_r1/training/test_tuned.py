"""The tuned path, against the plain one.

Most tests trace and partition the graphs as a GPU does, and then run them without generating kernels, which takes a
CPU minutes. Those marked slow generate them too.
"""

import numpy as np
import pytest
import torch
from runs import Parts, gradient, read_lines, relative_error, tiny_recipe, train, write_pool
from tiny_models import save_text_model
from torch.nn.functional import scaled_dot_product_attention
from torch.utils._python_dispatch import TorchDispatchMode
from tuning import SHORT_ROWS, without_kernels

from physics_r1.training.learner import MicroBatch
from physics_r1.training.policy.packing import Layout
from physics_r1.training.policy.tuned import attention, head
from physics_r1.training.policy.tuned.layer import compilations


@pytest.fixture(autouse=True)
def graphs(request):
    if request.node.get_closest_marker("slow"):
        yield
    else:
        with without_kernels():
            yield


def parts_of(model, folder, *overrides):
    parts = Parts(tiny_recipe(model, folder, *SHORT_ROWS, "rollout.max_tokens=40", *overrides))
    for index, (name, parameter) in enumerate(parts.policy.model.named_parameters()):
        if "lora_B" in name or "norm" in name or name.endswith("bias"):  # At their start, these would hide a fault.
            parameter.data += 0.05 * torch.randn(parameter.shape, generator=torch.manual_seed(index))
    return parts


def outcome(parts):
    [update] = parts.learner.plan(parts.random_groups(2, size=6))
    batches = [MicroBatch(pieces) for pieces in update.micro_batches[0]]
    sums = parts.learner.accumulate(update, batches)
    found = gradient(parts.policy.model).clone()
    parts.policy.optimizer.step(0.0)
    return torch.cat([batch.old_log_probs for batch in batches]), torch.tensor(sums["entropy"]), found


def check_against_plain(model, folder, *overrides, limit=1e-5):
    tuned, plain = (
        parts_of(model, folder, "algorithm.entropy=0.1", *overrides, *own)
        for own in (["optimizer.tuned=true"], ["optimizer.tuned=false", "model.dtype=float32"])
    )
    assert tuned.policy.tuned and not plain.policy.tuned, tuned.policy.path
    errors = [relative_error(*pair) for pair in zip(outcome(tuned), outcome(plain), strict=True)]
    print("{}: log-probs {:.1e}, entropy {:.1e}, gradient {:.1e}".format(overrides, *errors))
    assert max(errors) < limit
    return tuned


@pytest.mark.parametrize(("kind", "options"), [("llama", {"tie_word_embeddings": True}), ("qwen2", {})])
def test_text_models_get_the_plain_log_probs_and_gradient(tmp_path, kind, options):
    check_against_plain(save_text_model(tmp_path / "model", kind, **options), tmp_path)


def test_qwen2_5_vl_does_with_figures(family_model, tmp_path):
    write_pool(tmp_path, figures=(2, 0))
    check_against_plain(family_model("qwen2_5_vl"), tmp_path)


@pytest.mark.parametrize("setting", ["model.freeze_vision=true", "model.freeze_vision=false", "model.lora_rank=4"])
def test_qwen3_vl_does_with_figures(vision_model, tmp_path, setting):
    write_pool(tmp_path, figures=(2, 0))
    check_against_plain(vision_model, tmp_path, setting, "model.gradient_checkpointing=true")


@pytest.mark.slow
@pytest.mark.parametrize(("rank", "dtype", "limit"), [(0, "float32", 1e-5), (4, "bfloat16", 3e-2)])
def test_generated_kernels_do_and_repeat_their_old_log_probs_exactly(vision_model, tmp_path, rank, dtype, limit):
    write_pool(tmp_path, figures=(2, 0))
    parts = check_against_plain(vision_model, tmp_path, f"model.lora_rank={rank}", f"model.dtype={dtype}", limit=limit)
    before, entries, seen = compilations(), [(parts.pool.prompt("p0"), [np.arange(90), np.arange(7)])], []
    parts.policy.accumulate(entries, lambda log_probs, _: seen.append(log_probs) or log_probs.sum(), last=True)
    assert torch.equal(seen[0], parts.policy.log_probs(entries))
    assert compilations() == before


@pytest.mark.parametrize("rank", [0, 4])
def test_a_run_compiles_nothing_once_it_has_begun_and_learns_as_the_plain_one_does(vision_model, tmp_path, rank):
    write_pool(tmp_path, figures=(1, 0, 2))
    settings = [*SHORT_ROWS, f"model.lora_rank={rank}", "algorithm.kl=0.1", "rollout.max_tokens=30"]
    breaks, lines = sum(torch._dynamo.utils.counters["graph_break"].values()), {}
    for tuned in (True, False):
        folder = tmp_path / str(tuned)
        train(tiny_recipe(vision_model, tmp_path, *settings, f"optimizer.tuned={tuned}", f"output_dir={folder}"))
        lines[tuned] = read_lines(folder / "metrics.jsonl")
    assert [line["compilations"] for line in lines[True]] == [0, 0]
    assert sum(torch._dynamo.utils.counters["graph_break"].values()) == breaks
    for name in "grad_norm", "kl", "entropy":
        assert [line[name] for line in lines[True]] == pytest.approx([line[name] for line in lines[False]], rel=1e-3)


def test_only_the_layers_that_memory_requires_are_recomputed(text_model, tmp_path, monkeypatch):
    parts = parts_of(text_model, tmp_path, "optimizer.tuned=true", "model.gradient_checkpointing=auto")
    tuned, calls, kernel = parts.policy.tuned, [], attention._by_segment
    monkeypatch.setattr(attention, "_by_segment", lambda *inputs: calls.append(1) or kernel(*inputs))
    entries, results = [(parts.pool.prompt("p0"), [np.arange(40)])], []
    tokens = tuned.footprint.padded(len(entries[0][0].ids) + 39)
    keys = tokens + len(entries[0][0].ids)
    for room in 0, 1.5, 3:
        tuned.capacity = tuned.footprint.state + tuned.footprint.activations(tokens, room, keys)
        calls.clear()
        parts.policy.accumulate(entries, lambda log_probs, _: log_probs.sum(), last=True)
        results.append((len(calls), gradient(parts.policy.model).clone()))
        parts.policy.optimizer.step(0.0)
    assert [count for count, _ in results] == [4, 3, 2]  # One call for each of two layers, and one for each recomputed.
    assert all(torch.equal(found, results[0][1]) for _, found in results)


def top_left(query, key):
    return query.new_full((query.shape[2], key.shape[2]), -torch.inf).triu(1)


def missing_kernel(*_):
    raise NotImplementedError("no kernel image is available")


def with_wrong_keys(*arguments, kernel=attention._by_segment_backward):
    of_query, of_key, of_value = kernel(*arguments)
    return of_query, of_key / 2, of_value


@pytest.mark.parametrize(
    ("module", "name", "fault", "cause"),
    [
        (attention, "_causal", top_left, "differs from the plain path"),
        (attention, "_by_segment_backward", with_wrong_keys, "% in the gradient of"),
        (attention, "_by_segment", missing_kernel, "no kernel image"),
        (head, "_add_product", lambda total, left, right: total.fill_(torch.nan), "gradient of lm_head"),
    ],
)
def test_a_wrong_or_missing_kernel_leads_to_the_plain_path(
    vision_model, tmp_path, monkeypatch, module, name, fault, cause
):
    expected = outcome(parts_of(vision_model, tmp_path))
    monkeypatch.setattr(module, name, fault)
    parts = parts_of(vision_model, tmp_path, "optimizer.tuned=true")
    assert parts.policy.tuned is None and "takes the plain path" in parts.policy.path and cause in parts.policy.path
    assert all(map(torch.equal, outcome(parts), expected))


def losing_late_tokens(*arguments, kernel=attention._by_segment_backward):
    of_query, of_key, of_value = kernel(*arguments)
    of_query[512:] = 0
    return of_query, of_key, of_value


@pytest.mark.parametrize(
    ("module", "name", "fault", "dtype", "cause"),
    [
        (head, "_add_product", head._add_product, "bfloat16", "takes the tuned path"),
        (head, "_add_product", lambda total, left, right: total.copy_(left @ right), "bfloat16", "gradient of lm_head"),
        (attention, "_by_segment_backward", losing_late_tokens, "float32", "% in the gradient of"),
    ],
)
def test_a_fault_that_only_a_long_row_shows_is_found(
    text_model, tmp_path, monkeypatch, module, name, fault, dtype, cause
):
    monkeypatch.setattr(
        "physics_r1.training.footprint._ROW_LENGTHS", 9
    )  # As at 8B, the short row is less than a head's block.
    monkeypatch.setattr(module, name, fault)
    settings = "optimizer.tuned=true", "optimizer.micro_batch_tokens=1152", f"model.dtype={dtype}"
    assert cause in parts_of(text_model, tmp_path, *settings).policy.path


@pytest.mark.parametrize("fault", [None, "_causal", "_by_segment_backward"])
def test_the_limits_of_bfloat16_tell_a_fault_from_rounding(vision_model, tmp_path, monkeypatch, fault):
    if fault:
        monkeypatch.setattr(attention, fault, top_left if fault == "_causal" else with_wrong_keys)
    policy = parts_of(
        vision_model, tmp_path, "optimizer.tuned=true", "model.dtype=bfloat16", "model.lora_rank=4"
    ).policy
    assert ("differs" in policy.path, policy.tuned is None) == (bool(fault),) * 2


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [("llama", {"hidden_act": "relu"}, "differs"), ("mistral", {"sliding_window": 16}, "only Llama and Qwen")],
)
def test_a_layer_of_another_make_does_too(tmp_path, kind, options, cause):
    policy = parts_of(save_text_model(tmp_path / "model", kind, **options), tmp_path, "optimizer.tuned=true").policy
    assert policy.tuned is None and cause in policy.path


def test_the_check_leaves_weights_gradients_and_randomness_as_they_were(vision_model, tmp_path):
    states = []
    for tuned in True, False:
        model = Parts(tiny_recipe(vision_model, tmp_path, *SHORT_ROWS, "model.lora_rank=4", f"optimizer.tuned={tuned}"))
        assert all(parameter.grad is None for parameter in model.policy.model.parameters())
        states.append([*model.policy.model.parameters(), torch.get_rng_state()])
    assert all(torch.equal(*pair) for pair in zip(*states, strict=True))


def test_each_segment_sees_what_it_continues_and_nothing_else():
    layout, owner = Layout([3, 2, 4, 1, 2, 3], [None, 0, 1, 1, 0, None]), "aaabbccccdeefff"
    sees = {"a": "a", "b": "ab", "c": "abc", "d": "abd", "e": "ae", "f": "f"}
    mask = torch.tensor([[other in sees[own] for other in owner] for own in owner]).tril()
    torch.manual_seed(0)
    inputs = [torch.randn(len(owner), heads, 8, requires_grad=True) for heads in (4, 2, 2)]
    found, _ = attention.attend(*inputs, *attention.segments_of(layout, torch.device("cpu")), 0.3)
    heads_first = (tensor.transpose(0, 1) for tensor in inputs)
    expected = scaled_dot_product_attention(*heads_first, mask, scale=0.3, enable_gqa=True).transpose(0, 1)
    weights = torch.randn_like(expected)
    results = ((output, *torch.autograd.grad(output, inputs, weights)) for output in (found, expected))
    assert all(torch.allclose(*pair, atol=1e-5) for pair in zip(*results, strict=True))


def test_the_gpus_kernel_is_called_once_with_grouped_keys_and_as_its_schema_says():
    """Without data: torch checks the arguments, and gives results of the kernel's shapes."""
    calls = []

    class Recording(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            if "flash" in operator.name():
                calls.append(dict(zip((each.name for each in operator._schema.arguments), args, strict=False)) | kwargs)
            return operator(*args, **kwargs or {})

    segments = attention.segments_of(Layout([5, 3, 4], [None, 0, 0]), torch.device("cpu"))
    query, key = (torch.empty(shape, dtype=torch.bfloat16, device="meta") for shape in [(12, 4, 8), (22, 2, 8)])
    starts = [each.to("meta") for each in segments[1:3]]
    with Recording():
        output, log_sums = attention._flash(query, key, key, *starts, segments.longest, 0.3)
        gradients = attention._flash_backward(output, query, key, key, output, log_sums, *starts, segments.longest, 0.3)
    assert [each.shape for each in (output, *gradients)] == [query.shape, query.shape, key.shape, key.shape]
    names = "max_q", "max_k", "dropout_p", "is_causal", "scale"
    assert [[call[name] for name in names] for call in calls] == [[5, 9, 0.0, True, 0.3]] * 2
    assert all(call["cum_seq_q"] is starts[0] and call["cum_seq_k"] is starts[1] for call in calls)
    assert [each.tolist() for each in segments[1:3]] == [[0, 5, 8, 12], [0, 5, 13, 22]]
