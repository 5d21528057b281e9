"""The algorithm: collect informative groups, learn from them, then log, validate and save."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import Any

from physics_r1.config import Recipe
from physics_r1.runs.records import best_step
from physics_r1.runtime.errors import DeadEnd, RunError, Stopped
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.backends.plain import learning_rate
from physics_r1.training.collecting.collector import TRAINING, Collector
from physics_r1.training.collecting.group_sampler import GroupSampler
from physics_r1.training.collecting.window import Batch
from physics_r1.training.groups import Group
from physics_r1.training.learner import Learner
from physics_r1.training.monitoring.costs import Costs
from physics_r1.training.monitoring.diagnoses import gap_fault, stall_message
from physics_r1.training.monitoring.metrics import Stopwatch, rollout_metrics
from physics_r1.training.monitoring.reporter import Reporter
from physics_r1.training.policy.policy import Policy
from physics_r1.training.problems import Pools
from physics_r1.training.resume import RunState
from physics_r1.training.saving import Saver
from physics_r1.training.validation import Validation


@dataclass
class Loop:
    recipe: Recipe
    ranks: Ranks
    pools: Pools
    policy: Policy
    group_sampler: GroupSampler
    collector: Collector
    learner: Learner
    validation: Validation
    saver: Saver
    reporter: Reporter
    stopwatch: Stopwatch
    costs: Costs
    run_state: RunState
    _can_save: bool = field(default=True, init=False)
    """The weights are those of `run_state`, so they can be saved."""

    def run(self) -> dict[str, Any]:
        try:
            self._validate_and_save()
            while self.run_state.step < self.recipe.steps:
                self._step()
                self._validate_and_save()
            self.saver.wait()
        except (Stopped, RunError) as cause:
            # Saving is collective, so it is left out where a rank fails alone.
            if self.ranks.is_on_all(cause):
                self._leave(cause)
            raise
        return self.reporter.summary(self.run_state.step)

    def _step(self) -> None:
        recipe, done = self.recipe, self.run_state.step
        self.stopwatch.lap()
        self.costs.begin(done + 1)
        self.group_sampler.grader.progress = done, recipe.steps
        with self.costs.tracer("sample"):
            batch = self._collect()
        usage = self.group_sampler.driver.usage(TRAINING)
        self.stopwatch.move(usage.grading_seconds, "sample", to="grade")
        stream = self.collector.metrics(batch)
        checks = self.collector.check_groups(batch, done)
        self.collector.sample_ahead(done)
        with self.stopwatch("publish"):
            self.group_sampler.sleep()
        gaps = self.learner.measure_gaps(checks, done) if checks else {}
        routing = self.policy.routing_gap(getattr(self.group_sampler.sampler, "routes", ()))

        waited: list[float] = []

        def before_first_update(measured: dict[str, float]) -> None:
            gaps.update(measured)
            expected = self.run_state.gaps, recipe.sampler.max_gap, recipe.sampler.precision
            if gaps and (fault := gap_fault(gaps["logprob_gap"], *expected)):
                raise self.ranks.on_all(RunError(fault))
            self._can_save = False
            waiting = time.perf_counter()
            self.saver.wait()
            waited.append(time.perf_counter() - waiting)

        rate = learning_rate(recipe.optimizer, done, recipe.steps)
        with self.stopwatch("update"):
            learned = self.learner.learn(batch.groups, done, rate, before_first_update)
        self.stopwatch.move(sum(waited), "update", to="save")
        times, updates = self.stopwatch.lap(), self.learner.plan(batch.groups)

        metrics = {
            "step": done + 1,
            **rollout_metrics(batch.sampled, recipe),
            **learned,
            **gaps,
            **({} if routing is None else {"routing_gap": routing}),
            "learning_rate": rate,
            "groups": len(batch.groups),
            "stale_groups": sum(group.version < done for group in batch.groups),
            "sampled_groups": len(batch.sampled),
            "rounds": math.ceil(len(batch.sampled) / (2 * recipe.rollout.prompts)),
            "sampled_tokens": usage.tokens,
            "discarded_tokens": batch.discarded_tokens,
            **stream,
            **times,
            **self.costs.metrics(updates, times["seconds_update"], usage, self.group_sampler.sampler),
        }
        self.reporter.step(metrics, batch.sampled, batch.groups, self.pools.train)
        history = (*self.run_state.gaps, gaps["logprob_gap"]) if gaps else self.run_state.gaps
        self.run_state, self._can_save = RunState(done + 1, batch.stream, history), True

    def _collect(self) -> Batch:
        """An empty batch is not a step. Its groups still count in the next one's accuracy."""
        stream, done = self.run_state.stream, self.run_state.step
        wasted: list[Group] = []
        discarded = 0
        for _ in range(self.recipe.rollout.max_empty_batches):
            batch = self.collector.collect(stream, done)
            self.reporter.fresh(batch.fresh)
            stream, wasted, discarded = batch.stream, wasted + batch.sampled, discarded + batch.discarded_tokens
            if batch.groups:
                return replace(batch, sampled=wasted, discarded_tokens=discarded)
            self.reporter.say(f"None of {len(batch.sampled)} sampled groups was informative.")
        cause = stall_message(wasted, self.recipe)
        self.reporter.rollouts(f"step-{done + 1:06d}", wasted, self.pools.train, [])
        self._validate()
        self.reporter.summary(done, cause)
        raise self.ranks.on_all(DeadEnd(cause))

    def _validate_and_save(self) -> None:
        step, recipe = self.run_state.step, self.recipe
        if step in (0, recipe.steps) or _due(step, recipe.validation.every):
            self._validate()
        if step in (recipe.steps, best_step(self.reporter.validations)) or _due(step, recipe.checkpoint.every):
            self._save()

    def _validate(self) -> None:
        step, pool = self.run_state.step, self.pools.validation
        if pool.ids and all(line["step"] != step for line in self.reporter.validations):
            self.stopwatch.lap()
            groups = self.validation.groups(step)
            seconds = self.stopwatch.lap()["seconds"]
            self.reporter.validation(step, groups, self.validation.sets, seconds, self.validation.settings)

    def _save(self) -> None:
        if self.saver.begun_step != self.run_state.step:
            if self.policy.parked:
                self.group_sampler.sleep()
            self.saver.begin(self.run_state, self.recipe.checkpoint.keep, best_step(self.reporter.validations))

    def _leave(self, cause: Exception) -> None:
        if self._can_save:
            self._save()
        self.saver.wait()
        saved = self.saver.saved
        if isinstance(cause, DeadEnd):
            kept = f"The last sound weights are in {saved}. " if saved else ""
            self.reporter.say(f"Stopped. {kept}A run with other settings needs another output_dir.")
        elif saved:
            self.reporter.say(f"Stopped. The same command continues from {saved}.")
        else:
            self.reporter.say("Stopped before the first checkpoint. The same command starts again.")


def _due(step: int, every: int) -> bool:
    return step > 0 and every > 0 and step % every == 0
