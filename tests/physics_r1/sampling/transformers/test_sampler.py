"""The transformers sampler."""

from collections import Counter

import pytest
import torch
from runs import Parts, tiny_recipe, write_pool
from tiny_models import favour

from physics_r1.model.loading import load_model
from physics_r1.sampling import blocking
from physics_r1.sampling.protocol import Request
from physics_r1.sampling.transformers.sampler import TransformersSampler


@pytest.fixture
def parts(vision_model, tmp_path):
    write_pool(tmp_path, figures=(0, 1, 2))
    return Parts(tiny_recipe(vision_model, tmp_path))


def sample(parts, count, tokens, temperature=0.9, batch_size=64, problems=3, model=None):
    sampler = TransformersSampler(model or parts.policy.model, parts.builder, torch.float32, batch_size)
    prompts = [parts.pool.prompt(name) for name in parts.pool.ids[:problems]]
    requests = [Request(prompt, count, tokens, temperature, 1000 * seed) for seed, prompt in enumerate(prompts)]
    return list(zip(prompts, blocking.sample(sampler, requests), strict=True))


def assert_trainer_agrees(parts, results):
    for prompt, completions in results:
        scored = parts.policy.log_probs([(prompt, [completion.ids for completion in completions])])
        sampled = torch.tensor([value for completion in completions for value in completion.log_probs])
        assert torch.allclose(scored, sampled, atol=1e-5)


def test_its_log_probs_are_the_trainers_on_text_and_figures_as_rows_end(parts):
    favour(parts.policy.model, parts.builder.tokenizer, ["<|im_end|>"], 0.25)
    results = sample(parts, 8, 70)
    completions = [completion for _, own in results for completion in own]
    assert len({len(completion.ids) for completion in completions}) > 5
    assert {completion.truncated for completion in completions} == {True, False}
    assert all(each.truncated == (each.ids[-1] not in parts.builder.stop_ids) for each in completions)
    assert_trainer_agrees(parts, results)


def test_image_and_video_tokens_are_never_sampled_however_likely(parts):
    placeholders = ["<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>"]
    favour(parts.policy.model, parts.builder.tokenizer, placeholders, 5.0)
    results = sample(parts, 8, 4)
    text = "".join(parts.builder.decode(completion.ids.tolist()) for _, own in results for completion in own)
    assert not any(token in text for token in placeholders)
    assert_trainer_agrees(parts, results)


def test_it_draws_from_the_whole_distribution_whatever_the_generation_config_says(parts):
    parts.policy.model.generation_config.update(do_sample=True, top_k=2, top_p=0.5)
    [(prompt, completions)] = sample(parts, 6000, 1, problems=1, batch_size=6000)
    tokens = [token for token in range(len(parts.builder.tokenizer)) if token not in parts.builder.banned_ids]
    expected = parts.policy.log_probs([(prompt, [[token] for token in tokens])]).double().softmax(0) * 6000
    counts = Counter(completion.ids[0] for completion in completions)
    assert len(counts) > 200
    chi_square = ((torch.tensor([counts[token] for token in tokens]) - expected) ** 2 / expected).sum()
    assert chi_square < len(tokens) + 4 * (2 * len(tokens)) ** 0.5


def test_responses_do_not_depend_on_the_batch_size(parts):
    def ids(batch_size):
        return [[each.ids.tolist() for each in own] for _, own in sample(parts, 5, 10, batch_size=batch_size)]

    assert ids(64) == ids(3)


def test_responses_share_a_row_until_they_part_and_are_those_of_rows_decoded_alone(parts):
    favour(parts.policy.model, parts.builder.tokenizer, ["a", "b"], 2.0)
    alone = [[each.ids.tolist() for each in own] for _, own in sample(parts, 8, 40, batch_size=1)]
    rows = []
    embeddings = parts.policy.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: rows.extend([len(inputs[0])] * (inputs[0].shape[1] == 1)))
    results = sample(parts, 8, 40)
    assert [[each.ids.tolist() for each in own] for _, own in results] == alone
    assert rows == [
        sum(len({tuple(ids[:step]) for ids in own if len(ids) > step}) for own in alone) for step in range(1, 40)
    ]
    assert rows[0] < 12 < rows[-1]
    assert_trainer_agrees(parts, results)


def test_text_prompts_read_their_shared_start_once(text_model, tmp_path):
    parts, read = Parts(tiny_recipe(text_model, tmp_path)), []
    embeddings = parts.policy.model.get_input_embeddings()
    embeddings.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0].shape[1]))
    results = sample(parts, 4, 1)
    shared = len(parts.builder.tokenizer.encode("<|im_start|>user\nWhich way does body "))
    assert sum(read) == sum(len(prompt.ids) for prompt, _ in results) - 2 * shared
    assert_trainer_agrees(parts, sample(parts, 4, 6))


def test_greedy_decoding_is_that_of_generate(parts):
    model = load_model(parts.recipe.model, torch.float32)
    favour(model, parts.builder.tokenizer, ["<|im_end|>"], 0.0)
    for prompt, [completion] in sample(parts, 1, 12, temperature=0, model=model):
        ids = torch.tensor([prompt.ids])
        inputs = parts.builder.pixels(prompt.images) | {
            "mm_token_type_ids": (ids == model.config.image_token_id).long()
        }
        expected = model.generate(
            ids, **inputs, do_sample=False, max_new_tokens=12, suppress_tokens=parts.builder.banned_ids
        )
        assert completion.ids.tolist() == expected[0, len(prompt.ids) :].tolist()


def test_top_k_and_top_p_narrow_only_the_request_that_sets_them(parts):
    prompt = parts.pool.prompt(parts.pool.ids[0])
    tokens = [token for token in range(len(parts.builder.tokenizer)) if token not in parts.builder.banned_ids]
    shares, order = parts.policy.log_probs([(prompt, [[token] for token in tokens])]).exp().sort(descending=True)
    likeliest = [tokens[index] for index in order]
    settings = [{"top_k": 3}, {"top_p": float(shares[:4].sum() + shares[4] / 2)}, {}]
    sampler = TransformersSampler(parts.policy.model, parts.builder, torch.float32, 600)
    groups = blocking.sample(sampler, [Request(prompt, 200, 1, 0.9, 0, **each) for each in settings])
    by_k, by_p, whole = ({completion.ids[0] for completion in group} for group in groups)
    assert (by_k, by_p) == (set(likeliest[:3]), set(likeliest[:5]))
    assert len(whole) > 50


def test_a_response_that_is_aborted_and_goes_on_is_the_one_that_never_stopped(parts):
    favour(parts.policy.model, parts.builder.tokenizer, ["<|im_end|>"], 0.0)
    whole = sample(parts, 3, 50)
    sampler = TransformersSampler(parts.policy.model, parts.builder, torch.float32, 64)
    for key, (prompt, _) in enumerate(whole):
        sampler.add(key, Request(prompt, 3, 50, 0.9, 1000 * key))
    ended = sampler.advance(lambda: True)
    begun = sampler.abort([0, 2])
    assert sampler.loads()[0].running == 3 - sum(output.key == 1 for output in ended)
    assert {output.key for output in begun} == {0, 2}
    sampler.publish(None, 1)
    ended += sampler.advance(lambda: True)
    assert {output.number for output in ended if output.key == 1} == {0, 1, 2}
    for key, number, start in begun:
        assert 0 < len(start.ids) < 50
        request = Request(whole[key][0], 1, 50 - len(start.ids), 0.9, 1000 * key + number, begun=start.ids.tolist())
        [[rest]] = blocking.sample(sampler, [request])
        ended.append((key, number, start.then(rest)))
        assert ended[-1][2].versions.tolist() == [0] * len(start.ids) + [1] * len(rest.ids)
    assert len(ended) == 9
    for key, number, completion in ended:
        assert completion.ids.tolist() == whole[key][1][number].ids.tolist()
        assert completion.log_probs == pytest.approx(whole[key][1][number].log_probs, abs=1e-5)
