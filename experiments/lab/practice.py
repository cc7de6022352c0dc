"""Two small tasks that GRPO can learn in seconds: a few unfamiliar wordings, with new numbers."""

import contextlib
import json
import random
from collections.abc import Callable
from functools import cache
from pathlib import Path

from tinyreasoner.example import Example
from tinyreasoner.tasks import stories
from tinyreasoner.tasks.operations import OPERATORS
from tinyreasoner.tasks.reply import BadDraw, one_call
from tinyreasoner.tasks.scenes import Plot, plots
from tinyreasoner.tasks.writer import Writer, sections


def operation(writer: Writer) -> Example:
    """One of 16 short wordings that SFT never sees, four for each operation."""
    kind = writer.choice(list(OPERATORS))
    short = [line for line in sections("reserve/wordings/questions.txt")[kind] if len(line) < 40]
    wording = writer.choose(writer.choice(random.Random(0).sample(short, 4)))
    a, b = writer.randint(2, 999), writer.randint(2, 99)
    return one_call(wording.format(a=a, b=b, n=1), f"{a}{OPERATORS[kind]}{b}")


@cache
def _short_plots() -> list[Plot]:
    short = [p for p in plots("reserve/stories") if len("".join(p.facts) + p.question) < 110]
    return random.Random(0).sample([plot for plot in short if len(plot.steps) == 1], 16)


def story(writer: Writer) -> Example:
    """A telling of one of 16 short, one-step scenes that SFT never sees."""
    example = stories.demonstrate(writer, writer.choice(_short_plots()))
    if len(example.prompt) > 120:
        raise BadDraw
    return example


TASKS: dict[str, Callable[[Writer], Example]] = {"operations": operation, "stories": story}


def write_questions(task: str, folder: Path, tests: int, trains: int = 1000) -> tuple[Path, Path]:
    """A file to train on and one to test on, with no question in both."""
    answers: dict[str, str | None] = {}
    writer = Writer(task, "held-out")  # which also leaves the stories' words unscrambled
    while len(answers) < tests + trains:
        with contextlib.suppress(BadDraw):
            example = TASKS[task](writer)
            answers[example.prompt] = example.answer
    lines = [json.dumps({"prompt": prompt, "answer": answers[prompt]}) for prompt in answers]
    folder.mkdir(parents=True, exist_ok=True)
    paths = folder / "train.jsonl", folder / "test.jsonl"
    for path, part in zip(paths, (lines[:trains], lines[trains:])):
        path.write_text("\n".join(part), encoding="utf-8")
    return paths
