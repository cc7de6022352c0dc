"""Learning curves as SVG text, which serves both inside a page and as a file."""

import html
import math
from collections.abc import Mapping, Sequence
from typing import Any

from tinyreasoner.errors import printable

import numpy as np

from .results import SIGNATURE, Curve

Lines = Mapping[str, Sequence[Curve]]  # for each name, a curve a seed
# Okabe and Ito's colours, which colour-blind readers can tell apart. Further lines are dashed.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888"
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 420, 46, 404, 34, 204
POINTS = 120  # most in a line
DOTTED_UP_TO = 20  # points: with so few, show where the line was measured


def chart(panels: Mapping[str, Lines]) -> str:
    """A panel for each title, side by side."""
    names = max(sum(map(bool, lines.values())) for lines in panels.values())
    width, height = WIDTH * len(panels), BOTTOM + 32 + 16 * names
    groups = (
        f'<g transform="translate({WIDTH * at})">{panel(title, lines)}</g>'
        for at, (title, lines) in enumerate(panels.items())
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'font-family="sans-serif" font-size="11" fill="#333" role="img">{SIGNATURE}'
        f"<title>{escape(', '.join(panels))}</title>"
        f'<rect width="100%" height="100%" fill="white"/>{"".join(groups)}</svg>\n'
    )


def panel(title: str, lines: Lines) -> str:
    """Each line is the median of its curves, with their range shaded.

    A name with no curves is not drawn, but keeps its colour, so that several charts agree.
    """
    drawn = {name: combined(curves) for name, curves in lines.items() if curves}
    x_ticks = ticks([steps[-1] for steps, _ in drawn.values()], finest=1)
    y_ticks = ticks(np.concatenate([values.ravel() for _, values in drawn.values()]).tolist())

    def x(steps: Any) -> Any:
        return np.interp(steps, [x_ticks[0], x_ticks[-1]], [LEFT, RIGHT])

    def y(values: Any) -> Any:
        return np.interp(values, [y_ticks[0], y_ticks[-1]], [BOTTOM, TOP])

    def points(steps: np.ndarray, values: np.ndarray) -> str:
        return " ".join(map("{:.1f},{:.1f}".format, x(steps), y(values)))

    parts = [text(8, 18, title, 'font-size="14" font-weight="bold"')]
    for tick in y_ticks:
        parts += [f'<path d="M{LEFT} {y(tick):.1f}H{RIGHT}" stroke="#8884"/>']
        parts += [text(LEFT - 6, y(tick) + 4, f"{tick:g}", 'text-anchor="end"')]
    parts += [text(x(t), BOTTOM + 16, f"{t:g}", 'text-anchor="middle"') for t in x_ticks]
    parts += [text(RIGHT, BOTTOM + 32, "step", 'text-anchor="end"')]

    for row, (name, (steps, values)) in enumerate(drawn.items()):
        lap, place = divmod(list(lines).index(name), len(COLOURS))
        colour, level = COLOURS[place], BOTTOM + 36 + 16 * row
        pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{3 * lap}"'
        low, middle, high = np.quantile(values, [0, 0.5, 1], axis=0)
        if len(steps) > 2:
            band = f"{points(steps, low)} {points(steps[::-1], high[::-1])}"
            parts += [f'<polygon points="{band}" fill="{colour}" opacity="0.12"/>']
            parts += [f'<polyline points="{points(steps, middle)}" {pen}/>']
        else:  # a line from end to end would claim a steady climb that nobody measured
            ranges = zip(x(steps), y(low), y(high))
            parts += [f'<path d="M{a:.1f} {b:.1f}V{c:.1f}" {pen}/>' for a, b, c in ranges]
        if len(steps) <= DOTTED_UP_TO:
            dots = zip(x(steps), y(middle))
            parts += [f'<circle cx="{a:.1f}" cy="{b:.1f}" r="3" fill="{colour}"/>' for a, b in dots]
        parts += [f'<path d="M{LEFT} {level - 4}h18" {pen}/>']
        parts += [text(LEFT + 24, level, name if len(name) <= 44 else "…" + name[-43:])]

    return "".join(parts)


def combined(curves: Sequence[Curve]) -> Curve:
    """Steps (points,) and values (curves, points), as far as the shortest curve goes."""
    steps = min((steps for steps, _ in curves), key=lambda steps: steps[-1])
    steps = steps[np.unique(np.linspace(0, len(steps) - 1, POINTS).round().astype(int))]
    return steps, np.stack([np.interp(steps, *own) for own in curves])


def ticks(values: Sequence[float], finest: float = 1e-9) -> list[float]:
    """A few round numbers that span the values and 0."""
    low, high = min(0, *values), max(0, *values)
    least = max(finest, (high - low or 1) / 6)
    unit = 10 ** math.floor(math.log10(least))
    gap = next(unit * size for size in (1, 2, 5, 10) if unit * size >= least)
    first = math.floor(low / gap)
    return [gap * n for n in range(first, max(first + 1, math.ceil(high / gap - 1e-9)) + 1)]


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def escape(words: str) -> str:
    return html.escape(printable(words))
