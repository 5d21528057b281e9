"""Gives all ranks each step's batch, and lets servers work ahead on the next."""

from dataclasses import replace
from statistics import fmean

from physics_r1.config import Recipe
from physics_r1.model.decoding import Decoding
from physics_r1.rollouts.tasks import Asking
from physics_r1.runtime.seeds import derive_seed
from physics_r1.training.collecting.group_sampler import GroupSampler, Round
from physics_r1.training.collecting.order import Order
from physics_r1.training.collecting.stream import Stream
from physics_r1.training.collecting.window import Batch, Window
from physics_r1.training.groups import Group
from physics_r1.training.levels import Fresh, standing_of
from physics_r1.training.problems import Pool

TRAINING = "training"
_CHECK_TOKENS = 64


class Collector:
    def __init__(self, recipe: Recipe, pool: Pool, group_sampler: GroupSampler, fresh: Fresh | None = None) -> None:
        """Only the first rank has `fresh`."""
        self._recipe, self._pool, self._group_sampler = recipe, pool, group_sampler
        self._order, settings = Order(recipe, pool, fresh), recipe.rollout
        decoding, limits = Decoding(settings.temperature), (settings.max_tokens, settings.thinking_budget)
        self._asking = Asking(TRAINING, pool.prompt_of, decoding, *limits, group_sampler.grader)
        self._version = -1
        self._kept: Window | None = None
        """Where servers go on with it between batches. Otherwise it is made from the stream, as after a resume."""

    def collect(self, stream: Stream, version: int) -> Batch:
        """A full batch, or what there is at the cap, which may be nothing."""
        sampler, channel = self._group_sampler.sampler, self._group_sampler.driver.channel
        self._group_sampler.publish(version)
        if self._recipe.fresh.families and version != self._version:
            self._pool.forget_fresh()
        self._version = version
        window = self._kept or Window(self._recipe, self._order, stream, spares=not sampler.repeats)
        window.aim(version, version)
        self._group_sampler.run(window, self._asking)
        self._kept = window if sampler.remote else None
        own = None if channel.rank else window.take_batch()
        shared = channel.share(lambda: own and replace(own, stream=replace(own.stream, begun=())))
        assert shared
        for problem in shared.fresh:
            self._pool.admit(problem)
        return own or shared

    def sample_ahead(self, version: int) -> None:
        """Where the recipe allows, servers sample for the next batches during the update."""
        if self._kept and self._recipe.rollout.staleness and version + 1 < self._recipe.steps:
            self._kept.aim(version + 1, version)
            self._group_sampler.driver.start(self._kept, self._asking)

    def metrics(self, batch: Batch) -> dict[str, float]:
        """Of where the stream stands."""
        stream, settings, fresh = batch.stream, self._recipe.fresh, self._order.fresh
        metrics = {
            "carried_tokens": sum(len(row.ids) for group in stream.begun for row in group.completions.values()),
            "epoch": self._order.pool_places(stream.cursor) / len(self._pool.ids),
        }
        if fresh:
            ids = {problem.id for problem in batch.fresh}
            metrics["fresh_share"] = fmean(group.problem_id in ids for group in batch.groups)
            metrics["seconds_fresh_wait"], fresh.supply.waited = round(fresh.supply.waited, 3), 0.0
            metrics |= {f"level/{name}": standing_of(stream.levels, name, settings).level for name in settings.names}
        return metrics

    def check_groups(self, batch: Batch, version: int) -> list[Group]:
        """A few short rollouts to check the sampler by, where the batch has no token from these weights."""
        if any(version in rollout.versions for group in batch.groups for rollout in group.rollouts):
            return []
        settings, seed = self._recipe.rollout, derive_seed(self._recipe.seed, "check", version)
        problems = [(group.problem_id, seed) for group in batch.groups[: 4 * self._group_sampler.driver.channel.count]]
        tokens = min(_CHECK_TOKENS, settings.max_tokens)
        return self._group_sampler.groups(Round(self._pool, problems, 2, tokens, settings.temperature, version))
