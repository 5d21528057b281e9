"""What a study's runs are made from, held still: the model's commit or weights, the problems and the user's code."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from data_gen.errors import InputError
from data_gen.tables.rows import hub_dataset
from physics_r1.config import Recipe
from physics_r1.config.begun import has_results
from physics_r1.launch.checks.findings import Finding, Tell
from physics_r1.launch.checks.sources import as_its_run, fetch_for_checks
from physics_r1.launch.slurm.design import Design, pool_files
from physics_r1.launch.slurm.frozen_data import began_with, changes, copy_of, freeze_data
from physics_r1.launch.slurm.receipts import Queue
from physics_r1.problems.benchmarks import digest
from physics_r1.runs.source import copy_source, needs_a_run


class Inputs:
    """A run that is added later gets what the first ones had. Until one has a result or a job, anything may change."""

    def __init__(self, design: Design, queue: Queue, fetch: bool) -> None:
        self._design, self._job_folder = design, design.study.folder / "job"
        self.findings: list[Finding] = []
        runs = [_with_sources(run, {each: str(Path(each).resolve()) for each in _files(run)}) for run in design.runs]
        self.copies = {source: copy_of(Path(source), self._job_folder) for run in runs for source in _files(run)}
        """By each file that a recipe names, the study's copy of it."""
        folders = [run.folder for arm in (*design.study.arms, *design.study.left_out) for run in arm.runs]
        queued = any(queue.live(folder / "job") for folder in folders)
        of_pool = self.copies.keys() & set(map(str, pool_files(design.pool).values() if design.pool else ()))
        building = bool(of_pool and queue.live(self._job_folder / "pool"))
        self._originals = {
            source: original
            for source, copy in self.copies.items()
            if not (building and source in of_pool) and (original := began_with(Path(source), copy, folders, queued))
        }
        self.coming = of_pool - self._originals.keys()
        """The files that the pool's job will write."""
        if self.coming and design.pool and not building:
            from physics_r1.launch.slurm.data_jobs import is_built

            self.coming = set() if is_built(design.pool) else self.coming
        if of_pool and not self.coming:
            kept = "The study keeps the pool that it began with" if self._originals else "It is built already"
            self.findings.append(Finding("ok", "pool", f"{design.study.pool} needs no job. {kept}."))

        stand_ins = {}
        for source, original in self._originals.items():
            if changed := list(changes(Path(source), original)):
                self.findings += changed
                stand_ins[source] = str(original)
        self.copies |= {stand_in: self.copies[source] for source, stand_in in stand_ins.items()}

        benchmarks = list(design.request.evals.options.benchmarks if design.request.evals else ())
        held_out = Path(design.study.pool or "", "held-out").resolve() if self.coming else None
        self.coming_benchmarks = {name for name in benchmarks if Path(name).resolve().parent == held_out}
        if design.request.evals and not design.request.evals.options.data:
            there = [name for name in benchmarks if name not in self.coming_benchmarks]
            runs = [_naming_benchmarks(run, there) for run in runs]
        began = queued or any(map(has_results, folders))
        if not began:
            design.study.pins = {}
        self._weights: dict[str, Path] = {}
        """By `output_dir`, the study's copy of the weights that a run takes over from another."""
        self.coming_weights: set[Path] = set()
        """Those of them that this submission makes."""
        began |= any(arm.base_evals() for arm in design.study.arms)
        runs = [self._on_kept_weights(run, began) for run in runs]
        self.runs = self._pinned([_with_sources(run, stand_ins) for run in runs], fetch)
        """As they are checked. They name the user's own files where those are unchanged."""

    def with_copies(self, run: Recipe) -> Recipe:
        if weights := self._weights.get(run.output_dir):
            run = run.with_keys("model", **{"adapter" if run.model.adapter else "name": str(weights)})
        return _with_sources(run, {source: str(copy) for source, copy in self.copies.items()})

    def frozen(self, runs: Sequence[Recipe], tell: Tell) -> list[Recipe]:
        """Make the copies that these runs need, and return the recipes that their job is given."""
        needed = {self.copies[source] for run in runs for source in run.data.sources.values() if source in self.copies}
        for source, copy in self.copies.items():
            if copy in needed and source not in self.coming:
                freeze_data(Path(source), copy, self._originals.get(source))
                needed.remove(copy)  # A stand-in comes after its source.
        for weights, run in {self._weights.get(run.output_dir): run for run in self.runs}.items():
            if weights and weights in self.coming_weights:
                copy_source(run.model, weights)
        code = cache(partial(self._frozen_code, tell=tell))
        return [
            self.with_copies(run)
            .model_copy(update={"reward": code("reward", run.reward)})
            .with_keys("algorithm", **{key: code(key, name) for key, name in run.algorithm.own_functions.items()})
            for run in runs
        ]

    def _on_kept_weights(self, run: Recipe, began: bool) -> Recipe:
        """An earlier run may go on, and prune its checkpoint, before a job starts or a seed is added."""
        place = os.path.relpath(Path(run.model.name).resolve(), self._job_folder.resolve())
        copy = self._job_folder / f"weights-{digest(place, (run.model.checkpoint or 'last').lower())}"
        if began and copy.is_dir():
            self._weights[run.output_dir] = copy
            kept = f"The study keeps the weights that it took from {run.model.name}, in {copy}."
            self.findings.append(Finding("ok", "model", kept))
            return run.with_keys("model", name=str(copy), checkpoint=None)
        with suppress(InputError):  # The checks report a damaged run.
            if needs_a_run(run):
                self._weights[run.output_dir] = copy
                self.coming_weights.add(copy)
        return run

    def _pinned(self, runs: Sequence[Recipe], fetch: bool) -> list[Recipe]:
        pins, pinned = self._design.study.pins, {}
        for run in sorted(runs, key=lambda run: not has_results(Path(run.output_dir))):
            asked = _with_sources(run, {name: file for name, file in pins.items() if Path(file).is_file()})
            if not (run.model.revision or has_results(Path(run.output_dir))):
                asked = asked.with_keys("model", revision=pins.get(run.model.name))
            self.findings += fetch_for_checks(asked) if fetch else ()
            pinned[run.output_dir] = given = as_its_run(asked, self.findings.append)
            if given.model.revision and not run.model.revision:
                pins.setdefault(run.model.name, given.model.revision)
            for name, file in zip(run.data.sources.values(), given.data.sources.values(), strict=True):
                if hub_dataset(name) and file != name:
                    pins.setdefault(name, file)
        return [pinned[run.output_dir] for run in runs]

    def _frozen_code(self, kind: str, name: str, tell: Tell) -> str:
        """`kind` is reward, advantage or loss."""
        from physics_r1.launch.slurm import frozen_reward  # It loads the grader.

        freeze = frozen_reward.freeze_reward if kind == "reward" else frozen_reward.freeze_function
        try:
            return freeze(name, self._job_folder)
        except frozen_reward.NotFreezable as cause:
            tell(Finding("warning", kind, f"{name} is not frozen, as {cause}. Leave it as it is until the run ends."))
            return name


def _files(run: Recipe) -> list[str]:
    return [source for source in run.data.sources.values() if not hub_dataset(source)]


def _with_sources(run: Recipe, places: Mapping[str, str]) -> Recipe:
    files = {key: places[each] for key, each in run.data.sources.items() if each in places}
    return run.model_copy(update={"data": run.data.with_sources(files)})


def _naming_benchmarks(run: Recipe, benchmarks: Sequence[str]) -> Recipe:
    """The run with these in `data.benchmarks`, so that every check of those covers them."""
    files = (str(path.resolve()) if (path := Path(name).expanduser()).is_file() else name for name in benchmarks)
    return run.with_keys("data", benchmarks=list(dict.fromkeys([*run.data.benchmarks, *files])))
