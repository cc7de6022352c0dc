"""Evaluations during training: greedy replies to questions that the run never trains on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import InputError, printable
from ..evaluation import answer_greedily, lowest_threshold
from ..example import Example
from ..model import TinyReasonerModel
from ..rewards import measure, score
from ..rollout import FINISHES
from ..sampling.sampler import Sampler
from ..tokenizer import CharTokenizer
from .batches import questions_to_score, read_file
from .display import copies
from .folder import Run, RunSettings
from .settings import option

QUESTIONS, REPLIES_KEPT = 256, 5


@dataclass
class EvaluatedSettings(RunSettings):
    eval_every: int = option(
        0, "steps between evaluations; 0 leaves the first and the last", topic="watching it learn"
    )
    eval_data: str = option("", "a file to evaluate on, if not held-out questions of --tasks")

    def held_out_tasks(self) -> str:
        return self.tasks or ("operations" if self.wordings == "basic" else "")


class Progress:
    def __init__(
        self,
        run: Run,
        model: TinyReasonerModel,
        settings: EvaluatedSettings,
        trained_on: Sequence[Example] = (),
    ) -> None:
        """`trained_on` is for a trainer that reads its files in its own way."""
        self.run, self.settings = run, settings
        self.sampler = Sampler(model, CharTokenizer(), run.device)
        try:
            self.examples = held_out_questions(settings, trained_on)
        except InputError as error:  # a run may have none, unless it asked to be evaluated
            if settings.eval_every or settings.eval_data:
                raise
            self.examples = []
            run.say(f"not evaluated: {printable(str(error))}")

    def evaluate_the_start(self) -> None:
        if self.run.step == 0:  # a resumed run has logged it already
            self.evaluate_if_due()

    def evaluate_if_due(self) -> None:
        """Greedy decoding draws no random number, so this leaves training as it was."""
        run, settings, model = self.run, self.settings, self.sampler.model
        due = run.step % (settings.eval_every or settings.steps) == 0 or run.step == settings.steps
        if not (self.examples and due and run.writes):
            return
        room = settings.max_len
        if not (run.step or settings.init):  # random weights babble until they are cut off
            room = min(room, max(len(example.prompt) for example in self.examples) + 30)
        replies = answer_greedily(self.sampler, self.examples, **settings.sampling(max_len=room))
        judged, n = list(zip(replies, score(replies).bool().tolist())), len(replies)
        if run.step == settings.steps:  # these are the weights that will be kept
            answers = [(r.confidence, right) for r, right in judged if r.answer is not None]
            model.sure_from = lowest_threshold(answers)

        for reply, verdict in judged[:REPLIES_KEPT]:
            line = replace(reply, sure_from=model.sure_from).to_json()
            line |= {"correct": verdict, "expected": reply.example.answer}
            line |= {"ids": reply.ids.tolist(), "copies": copies(model, CharTokenizer(), reply)}
            run.append("replies.jsonl", line)
        about = {
            "questions": settings.eval_data or settings.held_out_tasks() or "the default mix",
            "n": n,
            "finish": {how: sum(reply.finish == how for reply in replies) / n for how in FINISHES},
        }
        figures = {k: v for k, v in measure(replies, about).items() if v is not None}
        run.append("evaluations.jsonl", figures)
        run.say(f"step {run.step}: {figures['accuracy']:.1%} right, {figures['calls']:.1f} calls")


def held_out_questions(
    settings: EvaluatedSettings, trained_on: Sequence[Example] = ()
) -> list[Example]:
    if settings.eval_data:
        source = replace(settings, data=settings.eval_data, tasks="", wordings="all")
        files = () if trained_on else (settings.data, getattr(settings, "expert_data", ""))
        trained_on = trained_on or [row for f in files if f for row in read_file(settings, f)[0]]
    elif settings.data or settings.wordings == "held-out":
        raise InputError("this run holds no questions out: name a file of them with --eval-data")
    else:  # the same questions for every seed, so that runs can be compared
        source = replace(settings, tasks=settings.held_out_tasks(), wordings="held-out", seed=0)
    return questions_to_score(source, QUESTIONS, trained_on)[0]
