"""Evaluations during training: greedy replies to questions that the run never trains on."""

from dataclasses import dataclass, replace
from typing import Any

from ..errors import InputError
from ..evaluation import answer_greedily
from ..example import Example
from ..model import TinyReasonerModel
from ..rewards import score
from ..rollout import FINISHES
from ..sampling.sampler import Sampler
from ..tokenizer import CharTokenizer
from .batches import questions_to_score
from .display import copies
from .folder import Run, RunSettings
from .settings import option

QUESTIONS, REPLIES_KEPT = 256, 5


@dataclass
class EvaluatedSettings(RunSettings):
    eval_every: int = option(
        0, "steps between evaluations, which also come first and last", topic="watching it learn"
    )
    eval_data: str = option("", "a file to evaluate on, if not held-out questions of --tasks")

    def held_out_tasks(self) -> str:
        return "operations" if self.wordings == "basic" else self.tasks


class Progress:
    def __init__(self, run: Run, model: TinyReasonerModel, settings: EvaluatedSettings) -> None:
        self.run, self.settings = run, settings
        self.sampler = Sampler(model, CharTokenizer(), run.device)
        wanted = settings.eval_every or settings.eval_data
        self.examples = held_out_questions(settings) if wanted else []

    def evaluate_the_start(self) -> None:
        if self.run.step == 0:  # a resumed run has logged it already
            self.evaluate_if_due()

    def evaluate_if_due(self) -> None:
        """Greedy decoding draws no random number, so this leaves training as it was."""
        run, settings = self.run, self.settings
        due = run.step % (settings.eval_every or settings.steps) == 0 or run.step == settings.steps
        if not (self.examples and due and run.writes):
            return
        figures, replies = evaluate(self.sampler, self.examples, settings)
        for reply in replies:
            run.append("replies.jsonl", reply)
        run.append("evaluations.jsonl", figures)
        run.say(f"step {run.step}: {figures['accuracy']:.1%} right, {figures['calls']:.1f} calls")


def held_out_questions(settings: EvaluatedSettings) -> list[Example]:
    if settings.eval_data:
        source = replace(settings, data=settings.eval_data, tasks="", wordings="all")
    elif settings.data:
        raise InputError("--data has no held-out questions: name a file with --eval-data")
    else:  # the same questions for every seed, so that runs can be compared
        source = replace(settings, tasks=settings.held_out_tasks(), wordings="held-out", seed=0)
    return questions_to_score(source, QUESTIONS)[0]


def evaluate(
    sampler: Sampler, examples: list[Example], settings: EvaluatedSettings
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """A line of evaluations.jsonl, and those of replies.jsonl."""
    replies = answer_greedily(sampler, examples, **settings.sampling())
    verdicts, n = score(replies).bool().tolist(), len(replies)
    figures = {
        "questions": settings.eval_data or settings.held_out_tasks() or "the default mix",
        "n": n,
        "accuracy": sum(verdicts) / n,
        "calls": sum(len(reply.calls) for reply in replies) / n,
        "finish": {how: sum(reply.finish == how for reply in replies) / n for how in FINISHES},
    }
    return figures, [
        reply.to_json()
        | {"correct": verdict, "ids": reply.ids.tolist()}
        | {"copies": copies(sampler.model, sampler.tokenizer, reply)}
        for reply, verdict in zip(replies[:REPLIES_KEPT], verdicts)
    ]
