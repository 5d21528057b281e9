"""The stages of a recipe, in their order."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path

from data_gen import usable
from data_gen.decisions import ON_PROBLEMS, Decision
from data_gen.problem import Problem
from data_gen.sources.formats import find_format
from physics_r1.config.pool import PoolRecipe
from physics_r1.model.fingerprint import model_fingerprint
from physics_r1.pool.auditing import audit_settings, deduplicate, name_and_copy, remove_contaminated
from physics_r1.pool.curriculum.counts import COUNTS_VERSION, apply_band, count_passes, rollout_folder
from physics_r1.pool.curriculum.filtering import STORE, length_warning, write_counts
from physics_r1.pool.curriculum.settings import Settings, curriculum_settings
from physics_r1.pool.gradable import keep_gradable
from physics_r1.pool.mixing import mix
from physics_r1.pool.sources import source_stage
from physics_r1.pool.stages import Finished, Outcome, Stage, Stages
from physics_r1.problems.benchmarks import digest, load_benchmark
from physics_r1.problems.decisions import FILE, apply_decisions, gather, of_source
from physics_r1.runs.provenance import problems_hash, reward_hashes
from rewards import GRADER_VERSION

STAGES = ("import", "decisions", "gradable", "deduplicate", "audit", "curriculum", "mix")


class Plan:
    """Making one checks the settings of every stage, and touches neither the network nor the output."""

    def __init__(self, recipe: PoolRecipe) -> None:
        self.recipe, self.folder = recipe, Path(recipe.output_dir)
        self.store = Path(recipe.curriculum.store or self.folder / STORE)
        self.benchmarks: dict[str, list[Problem]] = {}
        """All that the pool is audited against, once `run` has come so far."""
        self._pairs: list[Decision] = []
        """The verdicts on pairs that still apply after the stage `decisions`."""
        for source in recipe.sources.values():
            find_format(source.format)
        self.audit = audit_settings(recipe.audit)
        self.curriculum: Settings | None = None
        if recipe.filters:
            band = recipe.curriculum.model_dump(exclude={"store"})
            self.curriculum = curriculum_settings(overrides=[f"{k}={v}" for k, v in recipe.sampling.items()], **band)

    @cached_property
    def decisions(self) -> list[Decision]:
        """From beside each source, from the pool's folder, and from the file that the recipe names."""
        sources = {name: Path(each.path) for name, each in self.recipe.sources.items() if each.path}
        beside = [each for name, file in sources.items() for each in of_source(name, file)]
        return beside + gather([self.folder / FILE], self.audit.decisions)

    def has(self, stage: str) -> bool:
        recipe = self.recipe
        optional = {
            "decisions": self.decisions,
            "audit": recipe.audit.against or any(source.held_out for source in recipe.sources.values()),
            "curriculum": self.curriculum,
            "mix": recipe.mix.shares or recipe.mix.size,
        }
        return bool(optional.get(stage, True))

    def run(self, until: str | None = None, read_only: bool = False) -> Iterator[Finished]:
        """Each stage as it finishes or is found finished."""
        stages, recipe = Stages(self.folder / "stages", read_only), self.recipe
        problems: list[Problem] = []
        hashes: dict[str, str] = {}
        for name, source in recipe.sources.items():
            stage = source_stage(name, source, recipe.seed, self.folder / "images")
            yield (done := stages.finish(replace(stage, place=source.path)))
            if source.held_out:
                self.benchmarks[name] = done.outcome.problems
            else:
                problems, hashes[name] = problems + done.outcome.problems, done.sha256
        makers = self._decide, self._gradable, self._deduplicate, self._audit, self._curriculum, self._mix
        for name, make in zip(STAGES[1 : STAGES.index(until or STAGES[-1]) + 1], makers, strict=False):
            if self.has(name):
                yield (done := stages.finish(make(problems, hashes)))
                problems, hashes = done.outcome.problems, {name: done.sha256}

    def _decide(self, problems: list[Problem], hashes: dict[str, str]) -> Stage:
        decided = apply_decisions(problems, self.decisions)
        self._pairs = decided.pairs
        outcome = Outcome(decided.problems, decided.dropped, {"corrected": decided.corrected}, decided.warnings)
        used = _hash_of([each for each in self.decisions if each.verdict in ON_PROBLEMS])
        return Stage("decisions", {}, hashes | {"decisions": digest(used, decided.warnings)}, lambda folder: outcome)

    def _gradable(self, problems: list[Problem], hashes: dict[str, str]) -> Stage:
        chosen, replies = self.recipe.gradable, self.folder / "stages" / "reader-replies"
        settings = chosen.model_dump() | {"check": usable.VERSION, "grader": GRADER_VERSION}
        return Stage("gradable", settings, hashes, partial(keep_gradable, problems, chosen, replies))

    def _deduplicate(self, problems: list[Problem], hashes: dict[str, str]) -> Stage:
        return Stage("deduplicate", {}, hashes, partial(deduplicate, problems))

    def _audit(self, problems: list[Problem], hashes: dict[str, str]) -> Stage:
        chosen = self.recipe.audit
        for entry in dict.fromkeys(chosen.against):
            benchmark = load_benchmark(*name_and_copy(entry))
            self.benchmarks[entry if benchmark.name in self.benchmarks else benchmark.name] = benchmark.problems
        settings = self.audit.model_dump(mode="json", exclude={"cache", "decisions"})
        settings |= {"embedders": self.audit.models}
        inputs = hashes | {f"benchmark {name}": problems_hash(each) for name, each in self.benchmarks.items()}
        inputs |= {"decisions": _hash_of(self._pairs)} if self._pairs else {}
        folders = filter(Path.is_dir, (Path(name).expanduser() for name in self.audit.models))
        inputs |= {f"embedder {number}": model_fingerprint(folder) for number, folder in enumerate(folders, 1)}
        return Stage(
            "audit", settings, inputs, partial(remove_contaminated, problems, self.benchmarks, chosen, self._pairs)
        )

    def _curriculum(self, problems: list[Problem], hashes: dict[str, str]) -> Stage:
        chosen = self.curriculum
        assert chosen

        def work(folder: Path) -> Outcome:
            counts = count_passes(problems, chosen, self.store, "curriculum.store")
            write_counts(counts, chosen, folder / "counts.jsonl", folder / "report.html")
            return Outcome(*apply_band(counts, chosen.band), warnings=length_warning(counts, chosen))

        recipe = chosen.spec.recipe
        own, modules = reward_hashes(recipe.reward)
        inputs = hashes | {"reward": own} | {f"reward module {name}": each for name, each in modules.items()}
        settings = chosen.spec.settings() | asdict(chosen.band)
        settings |= {"reward": recipe.reward, "grader": GRADER_VERSION, "longest_prompt": recipe.prompt.max_tokens}
        settings |= {"counts": COUNTS_VERSION}
        return Stage("curriculum", settings, inputs | {"sampling": rollout_folder(chosen.spec, self.store).name}, work)

    def _mix(self, problems: list[Problem], hashes: dict[str, str]) -> Stage:
        chosen, seed = self.recipe.mix, self.recipe.seed
        settings = chosen.model_dump() | {"order": list(chosen.shares), "seed": seed}
        return Stage("mix", settings, hashes, lambda folder: mix(problems, chosen, seed))


def _hash_of(decisions: list[Decision]) -> str:
    return digest(sorted((*each.key, each.verdict, each.answer, each.unit, each.question) for each in decisions))
