"""Pictures of results. Without matplotlib, the tables are still printed."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .results import Variants, curve


def curves(variants: Variants, metric: str, path: Path) -> None:
    """Each variant's median over seeds, with their range shaded."""
    if not (figure := _figure(7.5, 3.6)):
        return
    axes = figure.subplots()
    for folders in variants.values():
        runs = [curve(folder, metric) for folder in folders]
        steps = min(map(len, runs))
        window = max(1, steps // 10)
        smooth = [np.convolve(run[:steps], np.ones(window) / window, "valid") for run in runs]
        x = np.arange(len(smooth[0])) + (window + 1) / 2
        (line,) = axes.plot(x, np.median(smooth, axis=0))
        low, high = np.min(smooth, axis=0), np.max(smooth, axis=0)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.1, linewidth=0)
    axes.set(xlabel="step", ylabel=f"{metric}, running mean")
    names = [name.replace("$", r"\$") for name in variants]  # or matplotlib would read TeX
    figure.legend(axes.lines, names, loc="outside right upper", frameon=False)
    _save(figure, path)


def seeds(panels: Mapping[str, Mapping[str, Sequence[float]]], path: Path) -> None:
    """A dot for each seed's accuracy, and a bar at their median."""
    if not (figure := _figure(4.5 * len(panels), 3.8)):
        return
    for axes, title in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels):
        for row, values in enumerate(panels[title].values()):
            axes.plot(values, [row] * len(values), "o", color="C0", alpha=0.4)
            axes.plot(np.median(values), row, "|", color="black", markersize=14)
        axes.set_yticks(range(len(panels[title])), panels[title])
        axes.set(title=title, xlabel="accuracy, %")
        axes.invert_yaxis()
    _save(figure, path)


def _figure(width: float, height: float) -> Any:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("no figure: install matplotlib, and run this again", file=sys.stderr)
        return None
    return Figure(figsize=(width, height), layout="constrained")


def _save(figure: Any, path: Path) -> None:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"figure: {path}", file=sys.stderr)
