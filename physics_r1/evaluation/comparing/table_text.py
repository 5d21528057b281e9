"""A table as Markdown, LaTeX, CSV or JSON. A name stays text in each."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from physics_r1.evaluation.comparing.table import Cell, Table
from physics_r1.evaluation.results import SCORES
from physics_r1.evaluation.wording import detectable_text, span_text

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}", "*": "{*}"}
_CSV_COLUMNS = (
    *("arm", "benchmark", "score", "n", "problems", "seeds", "accuracy", "sd", "ci_low", "ci_high", "cut_off", "leak"),
    *("baseline", "delta", "delta_n", "delta_ci_low", "delta_ci_high", "p", "p_corrected", "detectable", "comparisons"),
)


def as_markdown(table: Table, brief: bool = False) -> str:
    rows = [list(map(_markdown, row)) for row in _rows(table, brief)]
    rows.insert(1, ["---", *["---:"] * (len(rows[0]) - 1)])
    return "\n\n".join(["\n".join(f"| {' | '.join(row)} |" for row in rows), *map(_markdown, _notes(table, brief))])


def as_latex(table: Table, brief: bool = False) -> str:
    """It needs the package booktabs."""
    cells = _rows(table, brief)
    header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in cells)
    opening = rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}"
    lines = [opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, *(f"% {note}" for note in _notes(table, brief))])


def as_json(table: Table) -> str:
    content = {"baseline": table.baseline, "rows": list(_records(table))}
    return json.dumps(content | {"notes": table.notes, "warnings": table.warnings})


def as_csv(table: Table) -> str:
    """One line for each arm, benchmark and score."""
    text = io.StringIO()
    writer = csv.DictWriter(text, _CSV_COLUMNS, extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    for record in _records(table):
        record |= {"baseline": table.baseline, "ci_low": record["ci"][0], "ci_high": record["ci"][1]}
        if gain := record["difference"]:
            record = (
                gain | {"delta_n": gain["n"], "delta_ci_low": gain["ci"][0], "delta_ci_high": gain["ci"][1]} | record
            )
        writer.writerow({name: _spreadsheet(value) for name, value in record.items()})
    return text.getvalue().removesuffix("\n")


def power_text(column: Mapping[str, Cell]) -> str | None:
    sizes = [cell.difference.detectable for cell in column.values() if cell.difference]
    return detectable_text(sizes) if sizes else None


def corrected_text(table: Table) -> str | None:
    counts = {cell.difference.comparisons for cell in table.cells if cell.difference}
    if max(counts, default=0) < 2:
        return None
    arms = f"{'up to ' * (len(counts) > 1)}{max(counts)} arms that are compared with {table.baseline}"
    return f"The differences' intervals and p are corrected for the {arms} (Bonferroni), on each benchmark."


def _records(table: Table) -> Iterator[dict[str, Any]]:
    return (asdict(cell) | {"cut_off": table.cut_off(cell.arm, cell.benchmark)} for cell in table.cells)


def _rows(table: Table, brief: bool) -> list[list[str]]:
    """The first is the header."""
    columns = [["Accuracy, %", *table.rows]]
    for benchmark in table.benchmarks:
        evals = [each for row in table.rows.values() for each in row.get(benchmark, ())]
        for score in (score for score in SCORES if any(score in each.scores for each in evals)):
            columns += _columns(table, benchmark, score, len(evals[0].problems))[: 1 if brief else None]
        if any(shares := [table.cut_off(arm, benchmark) for arm in table.rows]):
            columns.append(
                [f"{benchmark}, cut off", *("-" if each is None else f"{100 * each:.1f}" for each in shares)]
            )
    return [list(map(_one_line, row)) for row in zip(*columns, strict=True)]


def _columns(table: Table, benchmark: str, score: str, total: int) -> list[list[str]]:
    """Each with its heading. The number of problems goes there if all cells share it."""
    cells = table.column(benchmark, score)
    counts = {cell.n for cell in cells.values()} or {0}
    shared = f" ({_count(min(counts), total)})" if len(counts) == 1 else ""
    means, spans = [f"{benchmark}, {SCORES[score].lower()}{shared}"], ["95% CI"]
    gains = [f"Against {table.baseline} (95% CI)"]
    for cell in map(cells.get, table.rows):
        means.append(_mean(cell, counted=not shared) if cell else "-")
        spans.append(span_text(cell.ci) if cell else "-")
        gain = cell and cell.difference
        gains.append(
            f"{100 * gain.delta:+.1f} ({span_text(gain.ci, '+')}), p = {gain.p_corrected:.2g}" if gain else "-"
        )
    return [column for column in (means, spans, gains) if column is means or set(column[1:]) != {"-"}]


def _mean(cell: Cell, counted: bool) -> str:
    remarks = [f"{cell.seeds} seeds"] * (cell.seeds > 1) + [_count(cell.n, cell.problems)] * counted
    remarks += ["LEAK"] * cell.leak
    text = f"{100 * cell.accuracy:.1f}" + ("" if cell.sd is None else f" ± {100 * cell.sd:.1f}")
    return f"{text} ({', '.join(remarks)})" if remarks else text


def _count(count: int, total: int) -> str:
    return f"n = {count:,}" + ("" if count == total else f" of {total:,}")


def _notes(table: Table, brief: bool) -> list[str]:
    sizes = [
        f"{benchmark}, {title.lower()}: {text}"
        for benchmark in table.benchmarks
        for score, title in SCORES.items()
        if (text := power_text(table.column(benchmark, score)))
    ]
    return [_one_line(note) for note in (*([] if brief else [corrected_text(table), *sizes]), *table.notes) if note]


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _markdown(text: str) -> str:
    return re.sub(r"[\\|*`<>\[\]&]|(?<!\w)_|_(?!\w)", r"\\\g<0>", text)


def _latex(text: str) -> str:
    return "".join(_LATEX.get(each) or (f"\\{each}" if each in "&%$#_{}" else each) for each in text)


def _spreadsheet(value: object) -> object:
    """A spreadsheet runs a cell that begins like a formula. Where `;` parts its cells, one may begin there too."""
    if not isinstance(value, str):
        return value
    return re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", _one_line(value))
