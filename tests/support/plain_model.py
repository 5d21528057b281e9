"""What a model gives by itself, one rollout at a time: the answer that the trainer and the samplers are held to."""

import torch
from runs import gradient, relative_error

from physics_r1.model.loading import load_model


def entries_of(parts, groups):
    return [(parts.pool.prompt(group.problem_id), [rollout.ids for rollout in group.rollouts]) for group in groups]


def own_log_probs(model, builder, prompt, response, temperature):
    """From its processor's inputs and its full logits. The model works out its own positions and masks."""
    inputs, response = {"input_ids": torch.tensor([prompt.ids])}, torch.tensor([list(response)]).long()
    if prompt.images:
        options = {"text_kwargs": {"add_special_tokens": False}, "images_kwargs": dict(builder.image_options)}
        inputs = dict(builder.processor(text=[prompt.text], images=[prompt.images], **options).convert_to_tensors("pt"))
        del inputs["attention_mask"]
    elif hasattr(model.base_model, "rope_deltas"):
        model.base_model.rope_deltas = None
    for name in inputs.keys() & {"input_ids", "token_type_ids", "mm_token_type_ids"}:
        inputs[name] = torch.cat([inputs[name], response if name == "input_ids" else 0 * response], 1)
    logits = model(**inputs, use_cache=False).logits[0, len(prompt.ids) - 1 : -1] / temperature
    logits[:, builder.banned_ids] = -torch.inf
    return logits.log_softmax(-1).gather(1, response.T)[:, 0]


def sampler_differences(parts, requests, groups):
    """For each request, [token]: how far the sampler's log-probs are from the trainer's."""

    def differences(request, completion):
        scored = parts.policy.log_probs([(request.prompt, [[*request.begun, *completion.ids]])])
        return (scored[len(request.begun) :] - torch.tensor(completion.log_probs)).abs()

    return [
        torch.cat([differences(request, completion) for completion in group])
        for request, group in zip(requests, groups, strict=True)
    ]


def check_against_plain(parts, tolerance=1e-5):
    """Each prompt gets one of its responses twice. Returns the errors of the log-probs and of the gradient."""
    entries = [(prompt, [*rows, rows[1]]) for prompt, rows in entries_of(parts, parts.random_groups(3))]
    rollouts = [(prompt, ids) for prompt, responses in entries for ids in responses]
    model, temperature = load_model(parts.recipe.model, torch.float32), parts.recipe.rollout.temperature
    for plain, ours in zip(model.parameters(), parts.policy.model.parameters(), strict=True):
        plain.requires_grad_(ours.requires_grad)
    expected = torch.cat([own_log_probs(model, parts.builder, *rollout, temperature) for rollout in rollouts])
    rows = [entries] if parts.policy.packed else [[(prompt, [ids])] for prompt, ids in rollouts]
    found = torch.cat([parts.policy.log_probs(row) for row in rows])
    expected.sum().backward()
    for row in rows:
        parts.policy.accumulate(row, lambda log_probs, _: log_probs.sum(), last=True)
    errors = (
        float((found - expected.detach()).abs().max()),
        relative_error(gradient(parts.policy.model), gradient(model)),
    )
    assert max(errors) < tolerance, errors
    return errors
