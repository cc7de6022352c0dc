"""Figures from run folders. A variant is a list of folders, one for each seed."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tinyreasoner import InputError
from tinyreasoner.model.checkpoint import write_atomically

import numpy as np

Variants = Mapping[str, Sequence[Path]]
Curve = tuple[np.ndarray, np.ndarray]  # steps and values
HELD_OUT = "held-out"  # as the name of a curve: per cent right in the evaluations
KEYS = {"evaluations.jsonl": {"step", "n", "accuracy"}}  # of a line, where `step` is not enough
SIGNATURE = "<!-- drawn by tinyreasoner -->"


def find_runs(folders: Sequence[Path]) -> dict[str, list[Path]]:
    """Runs in `NAME/seed-N` are one variant, and any other run is its own."""
    runs: dict[Path, Path] = {}  # by where each really is, so that none is listed twice
    for folder in folders:
        if not (logs := sorted(folder.rglob("metrics.jsonl"))):
            raise InputError(f"{folder} holds no run that has logged a step")
        for log in logs:
            runs.setdefault(log.resolve(), log.parent)
    variants: dict[str, list[Path]] = {}
    for run in runs.values():
        is_seed = re.fullmatch(r"seed-\d+", run.name)
        variants.setdefault(str(run.parent if is_seed else run), []).append(run)
    return variants


def logged(folder: Path, log: str = "metrics.jsonl") -> list[dict[str, Any]]:
    """A log's lines, or none if the run does not keep it."""
    if not (path := folder / log).exists():
        return []
    *lines, _ = path.read_bytes().split(b"\n")  # a live run's last is cut
    return [_parse(line, KEYS.get(log, {"step"}), f"{path} is not a run's log") for line in lines]


def config(folder: Path) -> dict[str, Any]:
    if not (path := folder / "config.json").exists():
        return {}
    return _parse(path.read_bytes(), {"tasks", "init", "data"}, f"{path} is not a run's settings")


def _parse(text: bytes, keys: set[str], refusal: str) -> dict[str, Any]:
    try:
        found = json.loads(text)
    except ValueError:
        found = None
    if not (isinstance(found, dict) and found.keys() >= keys and _is_number(found.get("step", 0))):
        raise InputError(refusal)
    return found


def evaluations(folder: Path) -> list[dict[str, Any]]:
    """A run may be resumed with another --eval-data. Only the last one's scores can be compared."""
    lines = [line for line in logged(folder, "evaluations.jsonl") if _is_number(line["accuracy"])]
    return [line for line in lines if line.get("questions") == lines[-1].get("questions")]


def questions_of(evaluation: dict[str, Any]) -> str:
    shared = ", ".join(evaluation.get("not_held_out", ()))
    caveat = f" (not held out: {shared})" if shared else ""
    return f"{evaluation['n']} of {evaluation.get('questions', 'its own')}{caveat}"


def titled(title: str, runs: Iterable[Path]) -> str:
    """A title says `held-out` only if that is true of every run's questions."""
    shared = any(line.get("not_held_out") for run in runs for line in evaluations(run))
    return re.sub("held.out", "evaluation", title) if shared else title


def curves(folder: Path) -> dict[str, Curve]:
    """Every figure of a run, by name. Those of its evaluations are `held-out:NAME`."""
    training, held_out = _columns(logged(folder)), _columns(evaluations(folder))
    found = {name: smoothed(curve, training["step"][0]) for name, curve in training.items()}
    if held_out:
        steps, shares = held_out["accuracy"]
        found[HELD_OUT] = steps, 100 * shares
    return found | {f"{HELD_OUT}:{name}": curve for name, curve in held_out.items()}


def smoothed(curve: Curve, steps: np.ndarray) -> Curve:
    """A running mean over a twentieth of the run, since a single step's figure is mostly luck.

    Steps that did not measure the figure take theirs from their neighbours.
    """
    window = np.ones(max(1, len(steps) // 20))
    values = np.convolve(np.interp(steps, *curve), window, "valid")
    return np.convolve(steps, window, "valid") / len(window), values / len(window)


def _columns(lines: list[dict[str, Any]]) -> dict[str, Curve]:
    points: dict[str, list[tuple[int, float]]] = {}
    for line in lines:
        for name in (name for name in line if _is_number(line[name])):
            points.setdefault(name, []).append((line["step"], line[name]))
    return {name: tuple(np.array(pairs, float).T) for name, pairs in points.items()}


def _is_number(value: object) -> bool:
    """A null, a NaN or an infinity in a log is a figure that was not measured."""
    return isinstance(value, int | float) and abs(value) < 1e100


def record(folder: Path) -> dict[str, Any]:
    """A finished job's commands, time and evaluation. Other runs have none."""
    path = folder / "result.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def score(folder: Path, evaluate: list[str] | None) -> dict[str, Any]:
    """A job's evaluation with these flags of evaluate.py, or else its first."""
    first = record(folder)
    return next((own for own in first.get("controls", ()) if own["evaluate"] == evaluate), first)


def listed(steps: set[int]) -> str:
    """Seeds' lengths. More than one shows that a run stopped early."""
    return ", ".join(map(str, sorted(steps)))


def save(path: Path, text: str) -> None:
    """Write a page or a figure. Only an earlier one of ours is replaced."""
    if path.is_file() and SIGNATURE.encode() not in path.read_bytes():
        raise InputError(f"{path} is not a file of ours: move it, or choose another name")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, text.encode())
