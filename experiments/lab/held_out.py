"""A run's evaluations: those that it logged, or else its first and last models, measured now."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tinyreasoner import CharTokenizer, Sampler, TinyReasonerModel, load
from tinyreasoner.run.progress import EvaluatedSettings, evaluate, held_out_questions
from tinyreasoner.run.resuming import read_training, started_from

import numpy as np
import torch

from .results import config, logged

HELD_OUT = "held-out"  # as the name of a metric
REPLY_KEYS = {"ids", "copies", "correct", "finish"}  # without which a reply cannot be drawn


class Evaluations(NamedTuple):
    figures: list[dict[str, Any]]  # as in evaluations.jsonl
    replies: list[dict[str, Any]]  # as in replies.jsonl


def evaluations(folder: Path) -> Evaluations:
    if not (figures := logged(folder, "evaluations.jsonl")):
        return measure_ends(folder)
    # A run may be resumed with another --eval-data. Only the last one's scores can be compared.
    figures = [line for line in figures if line.get("questions") == figures[-1].get("questions")]
    replies = [line for line in logged(folder, "replies.jsonl") if line.keys() >= REPLY_KEYS]
    return Evaluations(figures, replies)


def measure_ends(folder: Path) -> Evaluations:
    """Not with --data, which holds nothing out, nor with --extend, which would run code."""
    stored, measured = config(folder), Evaluations([], [])
    whole = stored and all((folder / name).exists() for name in ("model.pt", "resume.pt"))
    if not whole or stored["data"] or stored["extend"]:
        return measured

    models = {read_training(folder)["step"]: load(folder / "model.pt")[0]}
    if not stored["init"]:
        torch.manual_seed(stored["seed"])  # as train_sft.py does, to draw the same weights
        models[0] = TinyReasonerModel(**stored["model"])
    elif start := started_from(folder):
        models[0] = load(start)[0]
    asked = stored.keys() & {"tasks", "wordings", "max_len", "max_calls"}
    settings = EvaluatedSettings(**{name: stored[name] for name in asked})
    questions = held_out_questions(settings)
    # Random weights babble until they are cut off, which is slow and shows nothing more.
    room = min(settings.max_len, max(len(question.prompt) for question in questions) + 100)
    for step in sorted(models):
        own = settings if step or stored["init"] else replace(settings, max_len=room)
        figures, replies = evaluate(Sampler(models[step], CharTokenizer()), questions, own)
        measured.figures.append({"step": step} | figures)
        measured.replies.extend({"step": step} | reply for reply in replies)
    return measured


def questions_of(own: Evaluations) -> str:
    return f"{own.figures[-1]['n']} of {own.figures[-1].get('questions', 'its own')}"


def accuracy_curve(own: Evaluations) -> tuple[np.ndarray, np.ndarray]:
    """Steps, and per cent right."""
    steps, shares = np.array([(line["step"], line["accuracy"]) for line in own.figures]).T
    return steps, 100 * shares
