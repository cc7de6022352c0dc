"""A run's evaluations: those that it logged, or else its first and last models, measured now."""

from pathlib import Path
from typing import Any, NamedTuple

from tinyreasoner import CharTokenizer, Sampler, TinyReasonerModel, load
from tinyreasoner.run.progress import EvaluatedSettings, evaluate, held_out_questions
from tinyreasoner.run.resuming import read_training, started_from

import numpy as np
import torch

from .results import config, logged

HELD_OUT = "held-out"  # as the name of a metric


class Evaluations(NamedTuple):
    figures: list[dict[str, Any]]  # as in evaluations.jsonl
    replies: list[dict[str, Any]]  # as in replies.jsonl


def evaluations(folder: Path) -> Evaluations:
    """None are measured for --data, which holds nothing out, or --extend, which would run code."""
    found = Evaluations(logged(folder, "evaluations.jsonl"), logged(folder, "replies.jsonl"))
    stored = config(folder)
    whole = stored and all((folder / name).exists() for name in ("model.pt", "resume.pt"))
    if found.figures or not whole or stored["data"] or stored["extend"]:
        return found

    models = {read_training(folder)["step"]: load(folder / "model.pt")[0]}
    if not stored["init"]:
        torch.manual_seed(stored["seed"])
        models[0] = TinyReasonerModel(**stored["model"])
    elif start := started_from(folder):
        models[0] = load(start)[0]
    asked = stored.keys() & {"tasks", "wordings", "max_len", "max_calls"}
    settings = EvaluatedSettings(**{name: stored[name] for name in asked})
    questions = held_out_questions(settings)
    for step in sorted(models):
        figures, replies = evaluate(Sampler(models[step], CharTokenizer()), questions, settings)
        found.figures.append({"step": step} | figures)
        found.replies.extend({"step": step} | reply for reply in replies)
    return found


def accuracy_curve(own: Evaluations) -> tuple[np.ndarray, np.ndarray]:
    """Steps, and per cent right."""
    steps, shares = np.array([(line["step"], line["accuracy"]) for line in own.figures]).T
    return steps, 100 * shares
