"""A pool's folder, finished or stopped after some stage."""

import re
from pathlib import Path
from typing import Any

from physics_r1.pool.stages import FORMAT
from physics_r1.viewer.subjects.audited import Audited, find_benchmark
from physics_r1.viewer.subjects.subject import Entry, unread

_STAGES = ("import", "decisions", "gradable", "deduplicate", "audit", "curriculum", "mix")
_FOLDER = re.compile(rf"({'|'.join(_STAGES)})(?:-(.+))?-[0-9a-f]{{12}}")


class Pool(Audited):
    kind = "pool"
    tabs = {  # noqa: RUF012
        "/pool": "Overview",
        "/first": "Read first",
        "/problems": "Problems",
        "/pairs": "Pairs",
        "/decisions": "Decisions",
    }

    def watched(self) -> list[Path]:
        manifest = self.path / "manifest.json"
        return [manifest] if manifest.is_file() else sorted(self.path.glob("stages/*/stage.json"))

    def manifest(self) -> dict[str, Any]:
        """For a pool that has none yet, as much of one as the latest run of each stage gives."""

        def read() -> dict[str, Any]:
            return self.read_json(self.path / "manifest.json", FORMAT) or self._unfinished()

        return self.kept("manifest", self.watched(), read)

    def stage_folders(self, stage: str | None = None) -> list[Path]:
        stages = (each for each in self.manifest().get("stages", ()) if stage in (None, each["stage"]))
        return [self.path / "stages" / Path(each["folder"]).name for each in stages]

    def audit_folder(self) -> Path | None:
        return next(iter(self.stage_folders("audit")), None)

    def benchmark_files(self) -> dict[str, Path]:
        manifest = self.manifest()
        named = [Path(each).parent for each in manifest.get("recipe", {}).get("audit", {}).get("against", ())]
        near = [self.path / "held-out", *named, self.path.parent]
        return {name: file for name in manifest.get("audited_against", ()) if (file := find_benchmark(name, near))}

    def read_entries(self) -> dict[str, Entry]:
        manifest, stages = self.manifest(), self.stage_folders()
        parts = {part: self.path / f"{part}.jsonl" for part in ("train", "validation")}
        last = self.stage_folders("import") if len(stages) == len(self.stage_folders("import")) else stages[-1:]
        files = parts.items() if "files" in manifest else [("kept", folder / "problems.jsonl") for folder in last]
        entries = {name: Entry(each, part) for part, file in files for name, each in self.read_problems(file).items()}
        dropped = {each["id"]: each for each in manifest.get("dropped", ()) if each["id"] not in entries}
        # The last stage that had a problem shows it as it was when it was dropped.
        found: dict[str, Any] = {}
        for folder in reversed(stages):
            if any(name not in found and each["stage"] != "import" for name, each in dropped.items()):
                found = {k: v for k, v in self.read_problems(folder / "problems.jsonl").items() if k in dropped} | found
        for name, each in dropped.items():
            entries[name] = Entry(found.get(name) or unread(name), "dropped", each["reason"], each.get("detail", ""))
        for each in entries.values():
            each.count(each.problem.metadata)
        for line in (
            line for each in self.stage_folders("curriculum") for line in self.read_lines(each / "counts.jsonl")
        ):
            if line.get("id") in entries:
                entries[line["id"]].count(line)
        return entries

    def _unfinished(self) -> dict[str, Any]:
        records = sorted(self.path.glob("stages/*/stage.json"), key=lambda file: file.stat().st_mtime)
        latest = {name.groups(): file for file in records if (name := _FOLDER.fullmatch(file.parent.name))}
        stages, dropped = [], []
        for (stage, source), file in sorted(latest.items(), key=lambda item: _STAGES.index(item[0][0])):
            record = self.read_json(file)
            own = [{"stage": stage} | each for each in record.get("dropped", ())]
            kept = file.with_name("problems.jsonl").read_bytes().count(b"\n")
            counts = {"seen": kept + len(own), "kept": kept, "warnings": record.get("warnings", [])}
            stages.append({"stage": stage, "source": source, "folder": file.parent.name} | counts)
            dropped += own
        return {"stages": stages, "dropped": dropped}
