"""Learning curves. Without matplotlib, the tables are still printed."""

import sys
from pathlib import Path

from tinyreasoner import InputError

import numpy as np

from .results import Variants, curve


def curves(variants: Variants, metric: str, path: Path) -> None:
    """Each variant's median over seeds, with their range shaded."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("no figure: install matplotlib, and run this again", file=sys.stderr)
        return
    figure = Figure(figsize=(7.5, 3.4), layout="constrained")
    if path.suffix[1:] not in figure.canvas.get_supported_filetypes():
        raise InputError(f"cannot draw {path}: end its name in .png, .svg or .pdf")
    if path.is_file() and b"Matplotlib" not in path.read_bytes():  # it signs what it draws
        raise InputError(f"{path} is not a figure of ours: choose another name")
    axes = figure.subplots()
    for folders in variants.values():
        runs = [curve(folder, metric) for folder in folders]
        steps = min(map(len, runs))
        window = max(1, steps // 8)
        smooth = [np.convolve(run[:steps], np.ones(window) / window, "valid") for run in runs]
        x = np.arange(len(smooth[0])) + (window + 1) / 2
        (line,) = axes.plot(x, np.median(smooth, axis=0))
        low, high = np.min(smooth, axis=0), np.max(smooth, axis=0)
        axes.fill_between(x, low, high, color=line.get_color(), alpha=0.1, linewidth=0)
    axes.set(xlabel="step", ylabel=f"{metric}, running mean")
    axes.spines[["top", "right"]].set_visible(False)
    names = [name.replace("$", r"\$") for name in variants]  # or matplotlib would read TeX
    figure.legend(axes.lines, names, loc="outside right upper", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=110)
    print(f"figure: {path}", file=sys.stderr)
