"""From one `submit` to its jobs: the pool, the base model's evals, the runs, their evals and the report.

    pool -> run -> the run's evals -> report
            the base model's evals -> report

A run that fails takes only its own evals with it. The report waits for everything to end, well or not.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from data_gen.files import locked_file, writing_to
from physics_r1.config import Recipe
from physics_r1.config.cluster import Cluster
from physics_r1.launch.checks.cluster import with_cluster_checks
from physics_r1.launch.checks.findings import Finding, Tell, attempt, report
from physics_r1.launch.checks.output_folder import check_output, is_finished
from physics_r1.launch.checks.preflight import check_held_out, check_records, check_settings
from physics_r1.launch.layout import array_layout
from physics_r1.launch.slurm import frozen_data
from physics_r1.launch.slurm.commands import require_sbatch
from physics_r1.launch.slurm.design import Design
from physics_r1.launch.slurm.inputs import Inputs
from physics_r1.launch.slurm.receipts import Queue
from physics_r1.launch.slurm.script import Command, is_array, job_name, render_script
from physics_r1.launch.slurm.steps import Chain, Step
from physics_r1.launch.slurm.submission import REFUSAL
from physics_r1.problems.benchmarks import digest
from physics_r1.runs.provenance import reward_hashes
from physics_r1.runs.study import FILE, Job, JobKind
from physics_r1.runtime.errors import listed

if TYPE_CHECKING:
    from physics_r1.evaluation.options import Options


def submit(design: Design, cluster: Cluster, tell: Tell, announce: Callable[[Step], None]) -> None:
    """Check everything, then queue what is missing. Each job is announced as soon as Slurm has it."""
    array_layout(design.runs, cluster)
    require_sbatch()
    queue, study = Queue(), design.study
    if design.is_lone_run:
        queue.refuse_second_job(study.folder, "output_dir")
    plan = Plan(design, cluster, queue, fetch=not cluster.offline)
    report(plan.findings(thorough=True), tell, REFUSAL)

    def on_queued(step: Step) -> None:
        study.jobs.append(Job(kind=step.kind, folder=step.job_folder, id=step.id))
        announce(step)

    def record() -> None:
        if not design.is_lone_run:
            study.write()

    with locked_file(study.folder / FILE, "output_dir"), writing_to(study.folder, "output_dir"):
        queue.refuse_if_overtaken()
        new = [step for step in plan.steps if step.state == "new"]
        trained = {step: plan.runs[step] for step in new if step.kind == "train"}
        frozen = plan.inputs.frozen(list(trained.values()), tell)
        record()  # Before any job can read it.
        try:
            with Chain(queue, cluster, design.request.typed, on_queued) as chain:
                for step in new:
                    if step.command:
                        chain.add_command(step)
                    elif not step.id:
                        chain.add(
                            list(trained), render_script(frozen, cluster, study.folder), is_array(frozen, study.folder)
                        )
        finally:
            record()


class Plan:
    """Making one pins the inputs and finds what is missing. It writes nothing, and uses the network only to `fetch`."""

    def __init__(self, design: Design, cluster: Cluster, queue: Queue, fetch: bool) -> None:
        self.design, self.study, self.cluster = design, design.study, cluster
        self._queue, self._fetch, self._evals = queue, fetch, design.request.evals
        self._reward_hashes = cache(reward_hashes)
        self._asked: dict[Step, Options] = {}
        self.inputs = Inputs(design, queue, fetch)
        self._pool = self._pool_steps()
        self.runs = {self._train_step(run): run for run in self.inputs.runs}
        self.steps = [*self._pool, *self._base_steps(), *self.runs, *self._eval_steps()]
        if self._evals:
            self.steps.append(self._report_step())

    def findings(self, thorough: bool) -> Iterator[Finding]:
        """Only a `thorough` check grades the golds and compares each run with its folder."""
        return with_cluster_checks(self._findings(thorough), self.cluster, self.inputs.runs)

    def _findings(self, thorough: bool) -> Iterator[Finding]:
        runs, layout = self.inputs.runs, array_layout(self.inputs.runs, self.cluster)
        yield from self.inputs.findings
        if self._pool and self.design.pool:
            from physics_r1.launch.slurm.data_jobs import check_study_pool

            yield from check_study_pool(self.design.pool, runs, self.cluster, self._fetch)
        yield from check_settings(runs, layout, self.cluster.offline, self.inputs.coming)
        # An earlier build of the pool may lie where the new one will.
        ready = [run for run in runs if self.inputs.coming.isdisjoint(run.data.sources.values())]
        if thorough:
            yield from check_records(ready)
            for run in ready:
                yield from attempt("folder", check_output(run, layout))
        yield from check_held_out(ready)
        if self._evals:
            yield from self._evals.check(runs, self.inputs.coming_benchmarks, self.cluster, self._fetch)
        if self._evals and thorough:
            from physics_r1.launch.slurm.evals import check_folders

            for step, options in self._asked.items():
                # The base model's folder is not named after the model, so a finished one may be another's.
                is_due = step.kind == "base" or (step.state == "new" and not step.waits_for)
                if is_due and Path(str(options.model)) not in self.inputs.coming_weights:
                    yield from attempt("eval", check_folders(options))
        yield from self._left_out()

    def _left_out(self) -> Iterator[Finding]:
        for step in self.steps:
            if step.state == "finished" and step.kind == "train":
                yield Finding("ok", "folder", f"{step.subject} has finished, and is left out. Raise steps to go on.")
            elif step.state != "new":
                state = f"is queued or running as job {step.id}" if step.id else "has finished"
                yield Finding("ok", "folder", f"{step.subject} {state}, and is left out.")
        if others := [run.folder for arm in self.study.left_out for run in arm.runs]:
            names = listed(each.name for each in others)
            text = f"This command leaves out {names}, and so will the report. Their folders stay."
            jobs = [job for run in others for part in ("job", "job/eval") for job in self._queue.in_the_way(run / part)]
            yield Finding("warning", "study", f"{text} To end their jobs: scancel {' '.join(jobs)}" if jobs else text)

    def _pool_steps(self) -> list[Step]:
        if not (self.inputs.coming and self.study.pool):
            return []
        copies = [str(path) for source in sorted(self.inputs.coming) for path in (source, self.inputs.copies[source])]
        store = self.design.pool and self.design.pool.curriculum.store
        command = Command(
            self._name("pool"),
            ["pool", *self.design.request.pool],
            self.job_folder("pool"),
            [self.study.pool, *([Path(store)] if store else []), self.study.folder / "job"],
            [frozen_data.__name__, *copies],
        )
        step = self._step("pool", self.study.pool, command, others=[self.study.pool / "job"])
        return [step.settle(self._queue, lambda: False)]

    def _train_step(self, run: Recipe) -> Step:
        def work() -> str:
            settings = self.inputs.with_copies(run).with_keys("data", benchmarks=[])
            return digest(settings.model_dump(mode="json", exclude={"reward"}), self._reward_hashes(run.reward))

        folder, waits = Path(run.output_dir), not self.inputs.coming.isdisjoint(run.data.sources.values())
        step = Step("train", folder, folder / "job", work, after=self._pool if waits else ())
        return step.settle(self._queue, partial(is_finished, run))

    def _base_steps(self) -> list[Step]:
        if not (self._evals and self._evals.with_base):
            return []
        recipes = {step.subject: run for step, run in self.runs.items()}
        asked = {arm.base: recipes[arm.runs[0].folder] for arm in reversed(self.study.arms) if arm.base}
        steps = []
        for base, run in sorted(asked.items(), key=lambda item: item[0]):
            options = self._evals.of_base(run, self.inputs.with_copies(run).model.weights, base)
            steps.append(self._eval_step("base", base, self.job_folder(base.name), options, []))
        return steps

    def _eval_steps(self) -> Iterator[Step]:
        for step, run in self.runs.items() if self._evals else ():
            assert self._evals
            yield self._eval_step(
                "eval", step.subject / "evals", step.job_folder / "eval", self._evals.of_run(run), [step]
            )

    def _eval_step(self, kind: JobKind, folder: Path, job_folder: Path, options: "Options", after: list[Step]) -> Step:
        from physics_r1.launch.slurm.evals import have_finished

        assert self._evals
        command = Command(self._name(kind), self._evals.arguments(options), job_folder, [folder])
        after = after + (self._pool if self.inputs.coming_benchmarks else [])
        # `submit eval` may have been given one of these folders, as `submit` itself used to.
        step = self._step(kind, folder, command, after, [folder / "job", *sorted(folder.glob("*/job"))])
        self._asked[step] = options
        # Without options, an eval goes on as it began, so there is nothing to do for one that has finished.
        is_plain = not (self._evals.flags or self._evals.options.overrides)
        return step.settle(
            self._queue, lambda: (is_plain or self._queue.has_done(job_folder, step.work())) and have_finished(options)
        )

    def _report_step(self) -> Step:
        folder, page = self.study.folder, self.study.folder / "report.html"
        command = Command(self._name("report"), ["report", str(folder)], self.job_folder("report"), [folder / "job"])
        shown = self.study.model_dump(mode="json", include={"arms", "benchmarks", "checkpoints"}, context=folder)
        step = Step("report", page, command.job_folder, partial(digest, shown), command, list(self.steps))
        return step.settle(self._queue, lambda: page.is_file() and self._queue.has_done(step.job_folder, step.work()))

    def job_folder(self, part: str) -> Path:
        return self.study.folder / "job" / part

    def _name(self, kind: JobKind) -> str:
        return f"{job_name(self.study.folder)}-{kind}"

    @staticmethod
    def _step(
        kind: JobKind,
        subject: Path,
        command: Command,
        after: list[Step] | None = None,
        others: list[Path] | None = None,
    ) -> Step:
        work = partial(digest, command.arguments)
        return Step(kind, subject, command.job_folder, work, command, after or (), others or ())
