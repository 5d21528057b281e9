"""Says a summary in words, for the terminal and the report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from data_gen.llm.chat import SAMPLING
from physics_r1.evaluation.leaks import leak_notes
from physics_r1.evaluation.results import SCORES
from physics_r1.evaluation.statistics import POWER

COUNTS = {
    "missing": "missing",
    "truncated": "cut off at the token limit",
    "no_answer": "with no final answer",
    "ungradable": "with no gold that the checker can use",
    "timeout": "on which the checker timed out",
    "unjudgeable": "unjudgeable",
    "judge_failed": "on which the judge failed",
    "without_figure": "asked without a figure",
}
_ORIGINS = {"given": "given", "rule": "taken by rule", "judge": "read by the judge", "none": "without one"}


def summary_text(summary: Mapping[str, Any]) -> str:
    return "\n".join(_lines(summary))


def benchmark_text(summary: Mapping[str, Any]) -> str:
    return str(summary["benchmark"]) + "".join(f" [{condition}]" for condition in summary["where"])


def share_text(score: Mapping[str, Any]) -> str:
    return f"{score['accuracy']:.1%} (95% CI {span_text(score['ci'])})"


def span_text(ends: Sequence[float], sign: str = "") -> str:
    return " to ".join(f"{100 * end:{sign}.1f}" for end in ends)


def detectable_text(sizes: Sequence[float]) -> str:
    """What these problems and seeds could have shown."""
    if min(sizes) >= 1:
        return "These are too few problems or seeds to detect any difference reliably."
    span = " to ".join(dict.fromkeys(f"{100 * size:.1f}" for size in (min(sizes), max(sizes)) if size < 1))
    size = f"{span} points" + ", or more for some arms," * (max(sizes) >= 1)
    return f"A true difference of {size} would have been detected about {POWER:.0%} of the time."


def sampling_text(summary: Mapping[str, Any]) -> str:
    """How the model was really sampled: a hosted one may have refused a setting."""
    temperature, top_p, top_k = (
        None if summary.get(f"{name}_refused") else summary["sampling"][name] for name in SAMPLING
    )
    words = "the server's own temperature" if temperature is None else f"temperature {temperature:g}"
    cuts = [f"top-p {top_p:g}" if top_p not in (None, 1) else "", f"top-k {top_k}" if top_k else ""]
    return "temperature 0 (greedy)" if temperature == 0 else ", ".join(filter(None, [words, *cuts]))


def limits_text(summary: Mapping[str, Any]) -> str:
    budget = summary["sampling"].get("thinking_budget")
    return f"up to {summary['sampling']['max_tokens']:,} new tokens" + (f", {budget:,} to think" if budget else "")


def paired_text(row: Mapping[str, Any], a: str, b: str) -> str:
    tests = (
        f"McNemar p = {row['mcnemar_p']:.3g}, sign test p = {row['sign_p']:.3g}."
        if row["mcnemar_p"] is not None
        else ""
    )
    p = f", p = {row['p']:.3g}" if row.get("p", row["mcnemar_p"]) != row["mcnemar_p"] else ""
    return (
        f"{a} {row['a']:.1%}, {b} {row['b']:.1%} on {row['n']:,} pairs: {100 * row['delta']:+.1f} points "
        f"(95% CI {span_text(row['ci'], '+')}){p}. {row['a_only']} favour {a}, and {row['b_only']} {b}. {tests}"
    ).strip()


def comparison_text(found: Mapping[str, Any]) -> str:
    lines = [f"{side.upper()} is {', '.join(folders)}." for side, folders in found["evals"].items()]
    for name, title in SCORES.items():
        if (row := found if name == "strict" else found.get(name)) is None:
            continue
        if not row["n"]:
            lines.append(f"{title}: no problem can be decided in both.")
            continue
        lines.append(f"{title}: {paired_text(row, 'A', 'B')}")
        for side, means in row["seeds"].items():
            lines += [f"  {side.upper()}'s seeds: {', '.join(f'{mean:.1%}' for mean in means)}."] * (len(means) > 1)
        lines.append(f"  {detectable_text([row['detectable']])}")
        if row["n"] < found["problems"]:
            lines.append(f"  Those are the {row['n']:,} of {found['problems']:,} problems that can be decided in both.")
        if merged := row.get("translations_as_one"):
            lines.append(f"  The tests count translations as one, which leaves {merged['n']:,} problems.")
    lines.append("Cut off at the token limit: {a:.1%} of A's responses, and {b:.1%} of B's.".format(**found["cut_off"]))
    return "\n".join([*lines, *found["notes"], *found["leaks"], *found["missing"], *found["differences"]])


def golds_text(summary: Mapping[str, Any]) -> str:
    golds = summary["golds"]
    return (
        "Short golds: " + ", ".join(f"{golds[key]:,} {words}" for key, words in _ORIGINS.items() if key in golds) + "."
    )


def _lines(summary: Mapping[str, Any]) -> Iterator[str]:
    yield f"{summary['label']} on {benchmark_text(summary)}, {summary['n']:,} problems"
    if summary["sampling"]:
        yield f"Sampled at {sampling_text(summary)}, with {limits_text(summary)}."
    for name, score in summary["scores"].items():
        if not score["problems"]:
            yield f"{SCORES[name]}: no score, as 0 of the {summary['n']:,} problems can be decided"
            continue
        yield f"{SCORES[name]}: {share_text(score)}, {score['correct']:,} of {score['of']:,} ({score['denominator']})"
        if (decided := score.get("decided")) and decided["of"] != score["of"]:
            yield f"  {share_text(decided)} of the {decided['of']:,} {decided['denominator']}"
        for k, chance in score.get("pass_at", {}).items():
            yield f"  pass@{k}: {share_text(chance)}"
    if counts := [f"{count:,} {COUNTS[name]}" for name, count in summary["counts"].items() if count]:
        yield f"Among the responses: {', '.join(counts)}."
    if set(summary["golds"]) != {"given"}:
        yield golds_text(summary)
    for row in summary["agreement"]:
        kappa = "undefined" if row["kappa"] is None else f"{row['kappa']:.2f}"
        yield f"Agreement of {row['a']} and {row['b']}: kappa {kappa}, over {row['n']:,} responses."
    for row in (*summary["translations"], *summary["format_gradient"]):
        yield f"{SCORES[row['score']]}, {paired_text(row, row['a_name'], row['b_name'])}"
    for name, usage in summary["usage"].items():
        spent = f"{usage['input_tokens']:,} tokens in and {usage['output_tokens']:,} out"
        yield f"{name}: {usage['requests']:,} requests, {spent}; {usage['cached']:,} replies from the cache."
    if audit := summary.get("pool_audit"):
        yield audit["text"]
    yield from leak_notes(summary)
    yield from (f"Warning: {warning}" for warning in summary["warnings"])
