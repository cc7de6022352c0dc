"""Ask the model: as arguments, a question a line from a pipe, or at a prompt.

python sample.py "What is the sum of 10 and 20?" "What is the definition of apple?"
"""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from tinyreasoner import Example, InputError, Sampler, load
from tinyreasoner.evaluation import ROWS_AT_ONCE, require_tools
from tinyreasoner.run.batches import read_usable
from tinyreasoner.run.command_line import run_command
from tinyreasoner.run.display import explain, render, unfinished
from tinyreasoner.run.settings import CommonSettings, option

MAX_LINE = 10_000  # of a pipe: more than any --max-len allows


@dataclass
class Settings(CommonSettings):
    MAIN = "question checkpoint json explain"

    question: tuple[str, ...] = option((), "each argument is one question, so quote it")
    checkpoint: str = option("", "the model to ask, if not the shipped one")
    json: bool = option(False, "print a JSON object for each question")
    explain: bool = option(False, "show each token's writer, mask, probability and source")
    temperature: float = option(0.0, "0 is greedy", topic="replies")
    top_k: int = option(0, "sample among only this many tokens; 0 is all")
    noise_std: float = option(0.0, "of the noise added to the hidden state at each reply token")
    prefix: str = option("", "force the reply to start so, as in `[SYMPY]6*7[CAPABILITY_STOP]`")


def main(settings: Settings) -> None:
    if settings.json and settings.explain:
        raise InputError("choose one of --json and --explain")
    device = settings.set_up()
    model, tokenizer = load(settings.checkpoint)
    sampler = Sampler(model, tokenizer, device)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    for questions, typed in batches(settings):
        rollouts = sampler.generate(questions, **settings.sampling())
        require_tools(sampler, rollouts)
        for rollout in rollouts:
            if settings.json:
                cause = {"cause": unfinished(rollout).strip("()")} if unfinished(rollout) else {}
                print(json.dumps(rollout.to_json() | cause), flush=True)
            elif settings.explain:
                print(explain(model, tokenizer, rollout, colour), flush=True)
            else:
                if not typed:  # echo the question as the model read it
                    print(">", tokenizer.decode(rollout.ids[1 : rollout.reply_start]))
                print(render(rollout, tokenizer, colour), end="\n\n", flush=True)


def batches(settings: Settings) -> Iterator[tuple[list[Example], bool]]:
    """Lists of questions, each with whether it was just typed at the prompt."""
    if settings.question or settings.data:
        rows = read_usable(settings, lambda row: None)[0] if settings.data else []
        questions = iter([*map(Example, settings.question), *rows])
    elif sys.stdin.isatty():
        yield from (([Example(question)], True) for question in typed_questions())
        return
    else:
        questions = map(Example, piped_questions(settings.encoding))
    while batch := list(islice(questions, ROWS_AT_ONCE)):
        yield batch, False


def typed_questions() -> Iterator[str]:
    with contextlib.suppress(ImportError):  # Windows has none, and its console keeps a history
        import readline  # noqa: F401  (importing it gives input() a history)
    print("Ask a question. Ctrl-C leaves.", file=sys.stderr)
    with contextlib.suppress(EOFError, KeyboardInterrupt):
        while True:
            if question := input("> " if sys.stdout.isatty() else "").strip():
                yield question
    print(file=sys.stderr)


def piped_questions(encoding: str) -> Iterator[str]:
    try:
        with open(sys.stdin.fileno(), encoding=encoding, closefd=False) as pipe:
            while line := (rest := pipe.readline(MAX_LINE)):
                while len(rest) == MAX_LINE and not rest.endswith("\n"):  # too long to be asked
                    line, rest = line[:MAX_LINE] + "...", pipe.readline(MAX_LINE)
                yield from filter(None, [line.removeprefix("\ufeff").strip()])
    except (UnicodeError, LookupError):
        raise InputError(
            f"the input is not {encoding}: name its encoding with --encoding"
        ) from None


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
