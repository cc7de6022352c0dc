"""A run's evaluations."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .results import logged

HELD_OUT = "held-out"  # as the name of a metric
REPLY_KEYS = {"ids", "copies", "correct", "finish"}  # without which a reply cannot be drawn


class Evaluations(NamedTuple):
    figures: list[dict[str, Any]]  # as in evaluations.jsonl
    replies: list[dict[str, Any]]  # as in replies.jsonl


def evaluations(folder: Path) -> Evaluations:
    figures = logged(folder, "evaluations.jsonl")
    # A run may be resumed with another --eval-data. Only the last one's scores can be compared.
    figures = [line for line in figures if line.get("questions") == figures[-1].get("questions")]
    replies = [line for line in logged(folder, "replies.jsonl") if line.keys() >= REPLY_KEYS]
    return Evaluations(figures, replies)


def questions_of(own: Evaluations) -> str:
    return f"{own.figures[-1]['n']} of {own.figures[-1].get('questions', 'its own')}"


def accuracy_curve(own: Evaluations) -> tuple[np.ndarray, np.ndarray]:
    """Steps, and per cent right."""
    steps, shares = np.array([(line["step"], line["accuracy"]) for line in own.figures]).T
    return steps, 100 * shares
