"""Tells the user, the run's files and the trackers what the loop has done."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from accelerate.tracking import WandBTracker
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from data_gen.problem import Problem
from physics_r1.config import Recipe
from physics_r1.config.begun import flat_settings
from physics_r1.model.prompts import PromptBuilder
from physics_r1.runs.records import Records, best_step, named_accuracies
from physics_r1.runtime.ranks import Ranks
from physics_r1.training.groups import Group
from physics_r1.training.held_out_sets import HeldOutSets
from physics_r1.training.objective.advantages import group_advantages
from physics_r1.training.problems import Pool


class Reporter:
    """All ranks call it; the first one speaks and writes."""

    def __init__(self, recipe: Recipe, ranks: Ranks) -> None:
        self._recipe, self._ranks = recipe, ranks
        self._records = Records(Path(recipe.output_dir))
        self._console = Console(quiet=not ranks.first, markup=False, highlight=False, soft_wrap=True)
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("left"), TimeRemainingColumn()
        self._bar = Progress(
            *columns,
            TextColumn("{task.description}"),
            console=self._console,
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=6 * 3600,
            disable=not (ranks.first and self._console.is_terminal),
        )
        self._projected = False
        self.validations: list[dict[str, Any]] = []

    def say(self, text: str) -> None:
        self._console.print(text)

    def begin(self, step: int, run_id: str, builder: PromptBuilder) -> None:
        self._builder = builder
        self._ranks.once(lambda: self._records.rewind(step))
        self.validations = self._ranks.once(lambda: self._records.read("validation"))
        settings = {key: str(value) for key, value in flat_settings(self._recipe).items()}
        folder, accelerator = self._recipe.output_dir, self._ranks.accelerator
        # accelerate gives all trackers one name, which is W&B's project and TensorBoard's folder.
        project = os.environ.get("WANDB_PROJECT") or "physics-r1"
        wandb = {"id": run_id, "resume": "allow", "name": Path(folder).name, "dir": folder}
        accelerator.log_with = [
            WandBTracker(project, **wandb) if str(each) == "wandb" else each for each in accelerator.log_with
        ]
        accelerator.init_trackers("physics-r1", settings, {"tensorboard": {"purge_step": step + 1}})
        self._task = self._bar.add_task("", total=self._recipe.steps, completed=step)
        self._bar.start()

    def step(self, metrics: dict[str, Any], groups: list[Group], trained: list[Group], pool: Pool) -> None:
        step, steps = metrics["step"], self._recipe.steps
        self.rollouts(f"step-{step:06d}", groups, pool, trained)
        self._ranks.once(lambda: self._records.append("metrics", metrics))
        self._track(metrics, step)
        shown = {"reward": ".3f", "accuracy": ".1%", "kept_share": ".0%", "length": ".0f", "entropy": ".2f"}
        parts = [f"{name} {metrics[name]:{form}}" for name, form in shown.items() if metrics.get(name) is not None]
        self._bar.update(self._task, completed=step, description="  ".join(parts[:2]))
        left = metrics["seconds"] * (steps - step) / 60
        self.say(f"Step {step}/{steps}  {'  '.join(parts)}  {metrics['seconds']:.1f} s, about {left:.0f} min left")
        if metrics["dropped_updates"]:
            self.say(f"{metrics['dropped_updates']} updates had a non-finite loss or gradient, and were dropped.")
        if metrics["grader_errors"]:
            self.say(f"The grader failed on {metrics['grader_errors']} responses, which were left out of the loss.")
        if not self._projected:
            self._projected = True
            self.say(self._projection(metrics["seconds"]))

    def fresh(self, problems: list[Problem]) -> None:
        if problems:
            self._ranks.once(lambda: self._records.add_fresh(problems))

    def saved(self, step: int, seconds: float) -> None:
        self._track({"checkpoint/seconds": seconds}, step)
        self.say(f"Saved step {step} in {seconds:.1f} s.")

    def validation(
        self, step: int, groups: list[Group], sets: HeldOutSets, seconds: float, settings: dict[str, Any]
    ) -> None:
        scored = ((group.problem_id, each.score.verdict, each.truncated) for group in groups for each in group.rollouts)
        line = {"step": step, **sets.figures(scored), "seconds": seconds}
        rows = (row | sets.row_keys(row["id"]) for row in self._lines(groups, sets.pool, None))
        self._ranks.once(lambda: self._records.write(f"rollouts/validation-{step:06d}", rows))
        self._ranks.once(lambda: self._records.append("validation", line | settings))
        self.validations.append(line)
        self._track({f"validation/{name}": value for name, value in line.items() if name != "step"}, step)
        errors = f" The grader failed on {line['grader_errors']} responses." if line["grader_errors"] else ""
        named = "".join(f" {name}: {accuracy:.1%}." for name, accuracy in named_accuracies(line).items())
        main = f"{line['accuracy']:.1%} of {line['problems']} problems"
        self.say(f"Held-out accuracy at step {step}: {main}.{named}{errors}")

    def rollouts(self, name: str, groups: list[Group], pool: Pool, trained: list[Group]) -> None:
        self._ranks.once(lambda: self._records.write(f"rollouts/{name}", self._lines(groups, pool, trained)))

    def summary(self, step: int, stopped: str | None = None) -> dict[str, Any]:
        accuracy = {line["step"]: line["accuracy"] for line in self.validations}
        best = best_step(self.validations)
        summary = {
            "steps": step,
            "accuracy_before": accuracy.get(0),
            "accuracy_after": accuracy.get(step),
            "best_step": best,
            "best_accuracy": accuracy.get(best),
            "stopped": stopped,
        }
        self._ranks.once(lambda: self._records.write_summary(summary))
        return summary

    def close(self) -> None:
        self._bar.stop()
        for tracker in self._ranks.accelerator.trackers:
            tracker.finish()

    def _projection(self, step_seconds: float) -> str:
        steps, every = self._recipe.steps, self._recipe.validation.every
        validations = 1 + (math.ceil(steps / every) if every else 1)
        seconds = step_seconds * steps + validations * (self.validations[-1]["seconds"] if self.validations else 0)
        hours, cost = seconds / 3600, ""
        if self._ranks.device.type == "cuda":
            gpus = self._ranks.count + len(self._recipe.sampler.urls) * self._recipe.sampler.tensor_parallel
            cost = f", or {hours * gpus:.1f} GPU-hours"
        return f"Projected for {steps} steps with validation, less the time to save: {hours:.2f} hours{cost}."

    def _track(self, values: dict[str, Any], step: int) -> None:
        self._ranks.accelerator.log({name: value for name, value in values.items() if value is not None}, step)

    def _lines(self, groups: list[Group], pool: Pool, trained: list[Group] | None) -> Iterator[dict[str, Any]]:
        for number, group in enumerate(groups):
            problem = pool.problems[group.problem_id]
            for rollout, advantage in zip(group.rollouts, group_advantages(group, self._recipe), strict=True):
                score = rollout.score
                line = {
                    "id": problem.id,
                    "group": number,
                    "problem": problem.problem,
                    "gold": problem.answer,
                    "unit": problem.unit,
                    "response": self._builder.decode(rollout.ids.tolist()),
                    "answer": score.verdict.answer,
                    "status": score.verdict.status,
                    "reason": score.verdict.reason,
                    "reward": score.reward,
                    "terms": score.terms,
                    "tokens": len(rollout.ids),
                    "truncated": rollout.truncated,
                }
                if trained is not None:
                    line |= {"policy_step": group.version, "trained": group in trained, "advantage": advantage}
                yield line
