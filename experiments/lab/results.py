"""Figures and tables from run folders. A variant is a list of folders, one for each seed."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tinyreasoner import InputError

import numpy as np

Variants = Mapping[str, Sequence[Path]]


def logged(folder: Path) -> list[dict[str, float]]:
    *lines, _ = (folder / "metrics.jsonl").read_bytes().split(b"\n")  # a live run's last is cut
    try:
        return list(map(json.loads, lines))
    except ValueError:
        raise InputError(f"{folder / 'metrics.jsonl'} is not a run's log") from None


def curve(folder: Path, metric: str) -> np.ndarray:
    """A value a step. Steps that did not measure it take theirs from their neighbours."""
    lines = logged(folder)
    if not (known := {step: line[metric] for step, line in enumerate(lines) if metric in line}):
        found = ", ".join(lines[0]) if lines else "no step yet"
        raise InputError(f"{folder} has not logged {metric}; it has {found}")
    return np.interp(range(len(lines)), list(known), list(known.values()))


def record(folder: Path) -> dict[str, Any]:
    """A finished job's commands, time and evaluation. Other runs have none."""
    path = folder / "result.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def interval(values: Sequence[float]) -> tuple[float, float]:
    """95% for the median, by resampling the seeds. With few seeds it is merely their range."""
    medians = np.median(np.random.default_rng(0).choice(values, (10_000, len(values))), axis=1)
    low, high = np.quantile(medians, [0.025, 0.975])
    return low, high


def spread(values: Sequence[float], form: str = ".1f") -> list[str]:
    """Median, range and interval, as cells of a table."""
    if len(values) == 1:
        return [f"{values[0]:{form}}", "", ""]
    ranges = (min(values), max(values)), interval(values)
    return [f"{np.median(values):{form}}", *(f"{a:{form}} to {b:{form}}" for a, b in ranges)]


def accuracies(folders: Sequence[Path]) -> list[float]:
    return [100 * found["accuracy"] for found in map(record, folders) if "accuracy" in found]


def cpu_seconds(folders: Sequence[Path]) -> str:
    seconds = [found["cpu_seconds"] for found in map(record, folders) if found.get("cpu_seconds")]
    return f"{np.median(seconds):.1f}" if seconds else ""


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(c.replace("|", "\\|") for c in line) + " |" for line in lines
    )
