"""Evaluations during training: greedy replies to held-out questions, if the tasks have any."""

from dataclasses import replace

from ..errors import InputError, printable
from ..evaluation import answer_greedily, lowest_threshold
from ..example import Example
from ..model import TinyReasonerModel
from ..rewards import measure, score
from ..rollout import FINISHES
from ..sampling.sampler import Sampler
from ..tokenizer import CharTokenizer
from .batches import not_held_out, questions_to_score
from .display import copies
from .folder import Run
from .resuming import stored_settings
from .settings import CommonSettings

QUESTIONS, REPLIES_KEPT = 256, 5


class Progress:
    def __init__(
        self, run: Run, model: TinyReasonerModel, settings: CommonSettings, trained: list[Example]
    ) -> None:
        """`trained` holds the rows of the run's files, which must not be asked."""
        self.run, self.settings = run, settings
        self.sampler = Sampler(model, CharTokenizer(), run.device)
        try:
            self.examples = held_out_questions(settings, trained)
        except InputError as error:
            go_unevaluated(run, settings, error)
            self.examples = []
        self.not_held_out = [] if settings.eval_data else not_held_out(self.examples)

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
        replies = answer_greedily(
            self.sampler, self.examples, max_len=room, max_calls=settings.max_calls
        )
        verdicts, n = score(replies).bool().tolist(), len(replies)
        if run.step == settings.steps:  # these are the weights that will be kept
            model.sure_from = lowest_threshold(replies, verdicts)

        for reply, verdict in zip(replies[:REPLIES_KEPT], verdicts):
            line = replace(reply, sure_from=model.sure_from).to_json()
            line |= {"correct": verdict, "expected": reply.example.answer}
            line |= {"ids": reply.ids.tolist(), "copies": copies(model, CharTokenizer(), reply)}
            run.append("replies.jsonl", line)
        about = {
            "questions": settings.eval_data or held_out_tasks(settings) or "the default mix",
            "not_held_out": self.not_held_out or None,
            "n": n,
            "finish": {how: sum(reply.finish == how for reply in replies) / n for how in FINISHES},
        }
        figures = {k: v for k, v in measure(replies, about).items() if v is not None}
        run.append("evaluations.jsonl", figures)
        run.say(f"step {run.step}: {figures['accuracy']:.1%} right, {figures['calls']:.1f} calls")


def go_unevaluated(run: Run, settings: CommonSettings, error: InputError) -> None:
    """Flags that ask for what cannot be done are refused, unless a stored run already had them."""
    stored = stored_settings(run.folder) if settings.resume else {}
    for name in ("eval_every", "eval_data"):
        if getattr(settings, name) not in (0, "", stored.get(name)):
            raise error
    run.say(f"not evaluated: {printable(str(error))}")


def held_out_questions(settings: CommonSettings, trained_on: list[Example]) -> list[Example]:
    if settings.eval_data:
        source = replace(settings, data=settings.eval_data, tasks="", wordings="all")
    elif settings.data or settings.wordings == "held-out":
        raise InputError("this run holds no questions out: name a file of them with --eval-data")
    else:  # the same questions for every seed, so that runs can be compared
        source = replace(settings, tasks=held_out_tasks(settings), wordings="held-out", seed=0)
    return questions_to_score(source, QUESTIONS, trained_on)[0]


def held_out_tasks(settings: CommonSettings) -> str:
    return settings.tasks or ("operations" if settings.wordings == "basic" else "")
