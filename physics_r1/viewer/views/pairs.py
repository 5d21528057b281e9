"""An audit's pairs, the likeliest copies first, one at a time."""

from collections import Counter

from starlette.responses import Response

from data_gen.audit.evidence.reading import content
from data_gen.problem import MARKER, Problem
from physics_r1.pages.mathematics import Typesetter
from physics_r1.pages.page import excerpt
from physics_r1.pool.audit_report import with_differences_marked
from physics_r1.pool.compared import POOL
from physics_r1.viewer.subjects.audited import Audited, Pair
from physics_r1.viewer.visit import Visit

_BEFORE, _AFTER = 20, 80
_LONGEST = 6_000


def pairs(visit: Visit) -> Response:
    subject, decided = visit.of(Audited), visit.decided
    everything = subject.pairs()
    counts = Counter(pair.verdict for pair in everything)
    wanted = tuple(visit.get(name) for name in ("pool_id", "benchmark", "eval_id"))
    named = next((pair for pair in everything if pair.key == wanted), None)
    show = visit.get("show") or (named.verdict if named else "review" if counts["review"] else "all")
    listed = [pair for pair in everything if show in ("all", pair.verdict)]

    def verdict(pair: Pair) -> str:
        return decided[pair.key].verdict if pair.key in decided else pair.verdict

    # Once a problem is a copy of one benchmark problem, its other pairs change nothing.
    removed = {pair.pool_id for pair in everything if verdict(pair) == "duplicate"}
    removed |= {each.pool_id for each in decided.values() if each.verdict == "drop"}
    waiting = {pair.key for pair in listed if verdict(pair) == "review" and pair.pool_id not in removed}
    at = listed.index(named) if named in listed else next((n for n, p in enumerate(listed) if p.key in waiting), 0)
    pair = listed[at] if listed else None
    onward = [each for each in (*listed[at + 1 :], *listed[:at]) if each.key in waiting]

    def address(each: Pair | None) -> str | None:
        if not each:
            return None
        return visit.url("/pairs", show=show, pool_id=each.pool_id, benchmark=each.benchmark, eval_id=each.eval_id)

    def after(verdict: str) -> str | None:
        """Where a decision leads."""
        others = (each for each in onward if verdict != "duplicate" or (pair and each.pool_id != pair.pool_id))
        return address(next(others, None) if show == "review" else next(iter(listed[at + 1 :]), None)) or address(pair)

    return visit.page(
        "pairs",
        counts=counts,
        listing=show,
        waiting=waiting,
        total=len(listed),
        at=at,
        pair=pair,
        window=listed[max(0, at - _BEFORE) : at + _AFTER],
        neighbours=[address(listed[n]) if 0 <= n < len(listed) else None for n in (at - 1, at + 1)],
        sides=_sides(visit, subject, pair) if pair else [],
        address=address,
        after=after,
        verdict=verdict,
    )


def _sides(visit: Visit, subject: Audited, pair: Pair) -> list[dict[str, object]]:
    places = (POOL, pair.pool_id), (pair.benchmark, pair.eval_id)
    problems: list[Problem | None] = [subject.side(*place) for place in places]
    if None in problems:
        visit.notes.append("An earlier release made this audit, and did not keep its problems. Run it again.")
    ours, theirs = (excerpt(content(each).replace(MARKER, "").strip(), _LONGEST) if each else "" for each in problems)
    typesetter = Typesetter()
    texts = (
        with_differences_marked(ours, theirs, typesetter) if ours and theirs else map(typesetter.text, (ours, theirs))
    )
    return [
        {
            "where": benchmark or "Pool",
            "id": name,
            "problem": problem,
            "text": text,
            "figures": visit.figures(problem, side=1, benchmark=benchmark) if problem else [],
        }
        for (benchmark, name), problem, text in zip(places, problems, texts, strict=True)
    ]
