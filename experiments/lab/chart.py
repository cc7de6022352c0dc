"""Learning curves as SVG text, which serves both inside a page and as a file."""

import html
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tinyreasoner.errors import printable

import numpy as np

from .results import SIGNATURE, curve

Curve = tuple[np.ndarray, np.ndarray]  # steps and values
# Okabe and Ito's colours, which colour-blind readers can tell apart. Further lines are dashed.
COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333"
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 420, 46, 404, 34, 204
POINTS = 120  # most in a line
DOTTED_UP_TO = 20  # points: with so few, show where the line was measured


def smoothed(folder: Path, metric: str) -> Curve:
    """A running mean over a twentieth of the run, since a single step's figure is mostly luck."""
    values = curve(folder, metric)
    window = max(1, len(values) // 20)
    means = np.convolve(values, np.ones(window) / window, "valid")
    return np.arange(len(means)) + (window + 1) / 2, means


def chart(title: str, lines: Mapping[str, Sequence[Curve]]) -> str:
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
        parts += [f'<path d="M{LEFT} {y(tick):.1f}H{RIGHT}" stroke="#e4e4e4"/>']
        parts += [text(LEFT - 6, y(tick) + 4, f"{tick:g}", 'text-anchor="end"')]
    parts += [text(x(t), BOTTOM + 16, f"{t:g}", 'text-anchor="middle"') for t in x_ticks]
    parts += [text(RIGHT, BOTTOM + 32, "step", 'text-anchor="end"')]

    for row, (name, (steps, values)) in enumerate(drawn.items()):
        lap, place = divmod(list(lines).index(name), len(COLOURS))
        colour, level = COLOURS[place], BOTTOM + 36 + 16 * row
        pen = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{3 * lap}"'
        if len(values) > 1:
            band = points(steps, values.min(axis=0)), points(steps[::-1], values.max(axis=0)[::-1])
            parts += [f'<polygon points="{" ".join(band)}" fill="{colour}" opacity="0.12"/>']
        middle = np.median(values, axis=0)
        parts += [f'<polyline points="{points(steps, middle)}" {pen}/>']
        if len(steps) <= DOTTED_UP_TO:
            dots = zip(x(steps), y(middle))
            parts += [f'<circle cx="{a:.1f}" cy="{b:.1f}" r="3" fill="{colour}"/>' for a, b in dots]
        parts += [f'<path d="M{LEFT} {level - 4}h18" {pen}/>']
        parts += [text(LEFT + 24, level, name if len(name) <= 44 else "…" + name[-43:])]

    height = BOTTOM + 32 + 16 * len(drawn)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" '
        f'font-family="sans-serif" font-size="11" fill="#333" role="img">{SIGNATURE}'
        f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="white"/>'
        f"{''.join(parts)}</svg>\n"
    )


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
