"""Draws curves over steps as SVG, in which each step can be a link."""

import base64
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from markupsafe import Markup

Series = Sequence[tuple[int, float]]
Band = Sequence[tuple[int, float, float]]
"""The lowest and the highest value at each step, shaded behind a line."""
Link = Callable[[int, int], str]
"""From a line's number and a step to an address."""

COLOURS = ("#2563eb", "#ea580c", "#059669", "#9333ea", "#db2777", "#0891b2", "#a16207", "#475569")
_DASHES = {"solid": "none", "dashed": "6 3", "dotted": "1.5 2.5"}
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 12, 8, 22
_MOST_DOTS, _MOST_LINKS = 16, 200


def line_style(index: int) -> tuple[str, str]:
    """A line's colour and dashes."""
    return COLOURS[index % len(COLOURS)], list(_DASHES)[index // len(COLOURS) % len(_DASHES)]


def curves(lines: Sequence[Series], shares: bool, bands: Sequence[Band] = ()) -> str:
    """For an `img`, in a page that has to stand alone."""
    return "data:image/svg+xml;base64," + base64.b64encode(line_chart(lines, shares, bands=bands).encode()).decode()


def line_chart(
    lines: Sequence[Series],
    shares: bool,
    link: Link | None = None,
    size: tuple[int, int] = (350, 170),
    bands: Sequence[Band] = (),
    labels: Sequence[str] = (),
) -> Markup:
    """`shares` are written as percentages. Lines that have `labels` are of one run, and share their links."""
    (width, height), points = size, [point for line in lines for point in line] or [(0, 0.0)]
    points += [(step, end) for band in bands for step, *ends in band for end in ends]
    first, last = min(step for step, _ in points), max(step for step, _ in points)
    levels = _ticks(*_extent([value for _, value in points], shares), 4, whole=False)

    def x(step: float) -> float:
        return round(_LEFT + (width - _LEFT - _RIGHT) * ((step - first) / (last - first) if last > first else 0.5), 1)

    def y(value: float) -> float:
        return round(_TOP + (height - _TOP - _BOTTOM) * (levels[-1] - value) / (levels[-1] - levels[0]), 1)

    def path(line: Series) -> str:
        return " ".join(f"{x(step)},{y(value)}" for step, value in line)

    def written(value: float) -> str:
        return f"{100 * value:.4g}%" if shares else f"{value:,.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.4g}"

    def parts() -> Iterator[str]:
        for level in levels:
            yield f'<path d="M{_LEFT} {y(level)}H{width - _RIGHT}" stroke="#e8edf4"/>'
            yield f'<text x="{_LEFT - 7}" y="{y(level) + 4}" text-anchor="end">{written(level)}</text>'
        for step in _ticks(first, max(last, first + 1), width // 60, whole=True):
            if first <= step <= last:
                yield f'<text x="{x(step)}" y="{height - 4}" text-anchor="middle">{step:.0f}</text>'
        for number, band in enumerate(bands):
            rim = [(step, low) for step, low, _ in band] + [(step, high) for step, _, high in reversed(band)]
            yield f'<polygon points="{path(rim)}" fill="{line_style(number)[0]}" fill-opacity=".14"/>'
        for number, line in enumerate(lines):
            colour, dashes = line_style(number)
            stroke = f'stroke="{colour}" stroke-width="1.8" stroke-dasharray="{_DASHES[dashes]}"'
            yield f'<polyline points="{path(line)}" fill="none" stroke-linejoin="round" {stroke}/>'
            for step, value in line if len(line) <= _MOST_DOTS else ():
                yield f'<circle cx="{x(step)}" cy="{y(value)}" r="2.6" fill="{colour}"/>'
        for together in [range(len(lines))] if labels else ([number] for number in range(len(lines))):
            yield from links({number: dict(lines[number]) for number in together}, link) if link else ()

    def links(own: Mapping[int, Mapping[int, float]], address: Link) -> Iterator[str]:
        """A lone run takes a click anywhere above or below its lines. Tab stops at the last step, and arrows go on."""
        steps = sorted({step for values in own.values() for step in values})
        shown = steps[:: -1 - len(steps) // _MOST_LINKS][::-1]
        places = [x(step) for step in shown]
        borders = [_LEFT - 6, *((a + b) / 2 for a, b in pairwise(places)), width]
        for at, step in enumerate(shown):
            (left, right), found = (
                borders[at : at + 2],
                {n: values[step] for n, values in own.items() if step in values},
            )
            top, tall = (0, height - _BOTTOM + 4) if len(own) == len(lines) else (y(max(found.values())) - 7, 14)
            told = ", ".join(
                f"{labels[n]} {written(value)}" if labels else written(value) for n, value in found.items()
            )
            yield (
                f'<a href="{Markup.escape(address(min(own), step))}" tabindex="{0 if step == shown[-1] else -1}">'
                f"<title>Step {step}: {Markup.escape(told)}</title>"
                f'<rect x="{left:.1f}" y="{top:.1f}" width="{right - left:.1f}" height="{tall}"/>'
            )
            for number, value in found.items():
                yield f'<circle cx="{places[at]}" cy="{y(value)}" r="4.5" fill="{line_style(number)[0]}"/>'
            yield "</a>"

    frame = f'viewBox="0 0 {width} {height}" fill="#5b6b82" font-size="11" font-family="system-ui, sans-serif"'
    return Markup(f'<svg xmlns="http://www.w3.org/2000/svg" class="curve" {frame}>{"".join(parts())}</svg>')


def _extent(values: Sequence[float], shares: bool) -> tuple[float, float]:
    """A flat line gets some room."""
    low, high = min(values), max(values)
    if high - low > 1e-6 * max(abs(low), abs(high), 1e-30):
        return low, high
    return (0.0, max(1.0, high)) if shares or not low else (low - abs(low) / 2, high + abs(high) / 2)


def _ticks(low: float, high: float, about: int, whole: bool) -> list[float]:
    """Round numbers that enclose both ends."""
    rough = max((high - low) / about, whole)
    power = 10 ** math.floor(math.log10(rough))
    gap = next(power * each for each in (1, 2, 5, 10) if power * each >= rough * 0.999)
    return [n * gap for n in range(math.floor(low / gap + 1e-9), math.ceil(high / gap - 1e-9) + 1)]
