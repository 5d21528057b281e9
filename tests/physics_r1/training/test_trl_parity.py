"""TRL's GRPOTrainer is the oracle for our loss and gradients."""

import pytest
import torch
from datasets import Dataset
from runs import Parts, gradient, relative_error, tiny_recipe, write_pool
from torch.nn.utils.rnn import pad_sequence
from trl import GRPOConfig, GRPOTrainer

from physics_r1.sampling.protocol import FORCED
from physics_r1.training.learner import MicroBatch
from physics_r1.training.objective.losses import token_means

ALGORITHMS = {
    "grpo": {"loss_type": "grpo", "importance_sampling_level": "token", "epsilon": 0.2, "epsilon_high": 0.2},
    "gspo": {"loss_type": "grpo", "importance_sampling_level": "sequence", "epsilon": 3e-4, "epsilon_high": 4e-4},
    "dapo": {"loss_type": "dapo", "importance_sampling_level": "token", "epsilon": 0.2, "epsilon_high": 0.28},
    "dr-grpo": {"loss_type": "dr_grpo", "epsilon": 0.2, "epsilon_high": 0.2, "scale_rewards": "none"},
    "cispo": {"loss_type": "cispo", "epsilon_high": 1.2},  # The shipped cap of 5 would be reached by no token here.
}


def oracle(parts, groups, settings, tmp_path, weighted):
    """TRL's loss and gradient, from its own padding, log-probabilities and model copy, and what we need of them."""
    recipe, builder = parts.recipe, parts.builder
    rows = [(parts.pool.prompt(group.problem_id), rollout) for group in groups for rollout in group.rollouts]
    config = GRPOConfig(
        tmp_path / "trl",
        per_device_train_batch_size=len(rows),
        num_generations=len(groups[0].rollouts),
        temperature=recipe.rollout.temperature,
        beta=recipe.algorithm.kl,
        entropy_coef=recipe.algorithm.entropy,
        use_cpu=True,
        bf16=False,
        max_completion_length=recipe.rollout.max_tokens,
        vllm_importance_sampling_mode=recipe.algorithm.correction,
        vllm_importance_sampling_clip_min=recipe.algorithm.correction_floor or None,
        vllm_importance_sampling_clip_max=2.0,
        report_to=[],
        model_init_kwargs={"dtype": torch.float32},
        **settings,
    )
    trainer = GRPOTrainer(
        recipe.model.name,
        lambda completions, **_: [0.0] * len(completions),
        config,
        Dataset.from_dict({"prompt": ["?"] * len(rows)}),
        processing_class=builder.processor,
    )
    trainer.current_gradient_accumulation_steps = 1
    trainer.use_vllm = weighted
    for parameter, ours in zip(trainer.model.parameters(), parts.policy.model.parameters(), strict=True):
        parameter.requires_grad_(ours.requires_grad)

    def padded(lists, side="right"):
        return pad_sequence([torch.as_tensor(row) for row in lists], batch_first=True, padding_side=side)

    def noisy(spread):
        return [own + spread * torch.randn(len(own)) for own in current]

    torch.manual_seed(0)
    current = [parts.policy.log_probs([(prompt, [rollout.ids])]) for prompt, rollout in rows]
    old, reference = noisy(0.25), noisy(0.3)
    # Under GSPO, TRL gives each token the mean of its response's weights. So there the two agree only on equal weights,
    # and test_objective.py has unequal ones, worked by hand.
    by_token = config.importance_sampling_level == "token"
    for (_, rollout), own in zip(rows, old, strict=True):
        rollout.sampler_log_probs[:] = own + 0.6 * torch.randn(len(own) if by_token else 1)
    rewards = torch.tensor([[rollout.score.reward for rollout in group.rollouts] for group in groups])
    scale = 1 if config.scale_rewards == "none" else rewards.std(1, keepdim=True) + 1e-4
    kept = [
        [int(not (rollout.truncated and recipe.algorithm.mask_truncated))] * len(rollout.ids) for _, rollout in rows
    ]
    # What TRL does with a tool's tokens, we do with forced ones: the model reads them, and no loss sees them.
    drawn = padded([rollout.drawn for _, rollout in rows]).long()
    inputs = {
        "prompt_ids": padded([prompt.ids for prompt, _ in rows], "left"),
        "prompt_mask": padded([[1] * len(prompt.ids) for prompt, _ in rows], "left"),
        "completion_ids": padded([rollout.ids for _, rollout in rows]).long(),
        "completion_mask": padded(kept),
        "advantages": ((rewards - rewards.mean(1, True)) / scale).flatten(),
        "old_per_token_logps": padded(old),
        "sampling_per_token_logps": padded([rollout.sampler_log_probs for _, rollout in rows]),
        "ref_per_token_logps": padded(reference),
        "num_items_in_batch": (padded(kept) * drawn).sum(),
        "tool_mask": drawn,
    }
    if images := [image for prompt, _ in rows for image in prompt.images]:
        # TRL 1.21 takes the figures and runs the processor itself. 1.20 takes the pixels, and each ignores the other.
        inputs["images"] = [prompt.images for prompt, _ in rows]
        builder.processor.image_processor.do_resize = False  # They are resized already.
        ids = torch.cat([inputs["prompt_ids"], inputs["completion_ids"]], 1)
        inputs |= builder.pixels(images)
        inputs["num_images"] = [len(prompt.images) for prompt, _ in rows]
        inputs["mm_token_type_ids"] = (ids == trainer.model.config.image_token_id).long()
    loss = trainer.compute_loss(trainer.model.train(), inputs)
    loss.backward()
    rollouts = [rollout for _, rollout in rows]
    return loss.detach(), gradient(trainer.model), dict(zip(rollouts, zip(old, reference, strict=True), strict=True))


def ours(parts, groups, given):
    [update] = parts.learner.plan(groups)
    micro_batches = []
    for pieces in update.micro_batches[0]:
        old, reference = zip(*(given[rollout] for piece in pieces for rollout in piece.rollouts), strict=True)
        micro_batches.append(MicroBatch(pieces, torch.cat(old), torch.cat(reference)))
    sums = parts.learner.accumulate(update, micro_batches)
    return (
        torch.tensor(sums["loss"]),
        gradient(parts.policy.model),
        token_means(sums, update.tokens),
        len(micro_batches),
    )


def compare(model, tmp_path, algorithm, *overrides, weighted=False, forced=False, budgets=(10_000, 100, 1)):
    common = [f"algorithm={algorithm}", "algorithm.overlong_penalty=0", "optimizer.updates=1", *overrides]
    common.append(f"algorithm.correction_cap={2 if weighted else 'null'}")
    common += ["algorithm.clip_high=0.2"] if algorithm == "cispo" else []
    counts = set()
    for budget in budgets:
        parts = Parts(tiny_recipe(model, tmp_path, *common, f"optimizer.micro_batch_tokens={budget}"))
        # TRL bans no tokens. That ours are banned is tested against the sampler.
        parts.builder.banned_ids.clear()
        if budget == budgets[0]:
            groups = parts.random_groups(4)
            for rollout in (rollout for group in groups for rollout in group.rollouts) if forced else ():
                rollout.versions[2:4] = FORCED
            loss, expected, given = oracle(parts, groups, ALGORITHMS[algorithm], tmp_path, weighted)
        our_loss, found, logged, count = ours(parts, groups, given)
        clipped = logged["clip_share"]
        counts.add(count)
        errors = relative_error(our_loss, loss), relative_error(found, expected)
        print(f"{algorithm} {overrides} {budget}: loss {errors[0]:.1e} gradient {errors[1]:.1e} clipped {clipped:.0%}")
        assert 0.05 < clipped < 0.95
        assert max(errors) < 1e-5
    assert len(counts) == len(budgets)
    return logged


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_loss_and_gradient_equal_trls_at_any_micro_batch_size(text_model, tmp_path, algorithm):
    compare(text_model, tmp_path, algorithm)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_they_do_with_kl_entropy_masking_and_sampler_weights(text_model, tmp_path, algorithm):
    options = "algorithm.kl=0.3", "algorithm.entropy=0.02", "algorithm.mask_truncated=true"
    compare(text_model, tmp_path, algorithm, *options, weighted=True, forced=True, budgets=(100,))


@pytest.mark.parametrize(
    ("algorithm", "correction"),
    [("dapo", "token_mask"), ("grpo", "sequence_truncate"), ("cispo", "sequence_mask"), ("gspo", "sequence_mask")],
)
def test_they_do_with_each_correction_for_the_sampler(text_model, tmp_path, algorithm, correction):
    options = f"algorithm.correction={correction}", "algorithm.correction_floor=0.3"
    logged = compare(text_model, tmp_path, algorithm, *options, weighted=True, forced=True, budgets=(10_000, 1))
    assert 0.1 < logged["masked_share"] < 0.9 if correction.endswith("mask") else logged["masked_share"] == 0


@pytest.mark.parametrize("frozen", [True, False])
def test_they_do_on_qwen3_vl_with_one_and_two_figures(vision_model, tmp_path, frozen):
    write_pool(tmp_path, figures=(1, 2))
    options = f"model.freeze_vision={frozen}", "model.gradient_checkpointing=true"
    compare(vision_model, tmp_path, "gspo", *options, budgets=(10_000, 1))
