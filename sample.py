"""Ask the model: as arguments, a question a line from a pipe, or at a prompt.

python sample.py "What is the sum of 10 and 20?" "What is the definition of apple?"
"""

import json
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from tinyreasoner import Example, InputError, Rollout, Sampler, load
from tinyreasoner.cli.flags import run_command
from tinyreasoner.cli.prompt import Prompt
from tinyreasoner.evaluation import ROWS_AT_ONCE, require_tools
from tinyreasoner.run.batches import read_usable
from tinyreasoner.run.display import explain, render, unfinished
from tinyreasoner.run.settings import OF_A_RUN, CommonSettings, option

MAX_LINE = 10_000  # of a pipe: more than any --max-len allows


@dataclass
class Settings(CommonSettings):
    question: tuple[str, ...] = option((), "each argument is one question, so quote it")
    checkpoint: str = option("", "the model to ask, if not the shipped one")
    json: bool = option(False, "print a JSON object for each question")
    explain: bool = option(False, "show each token's writer, mask, probability and source")

    temperature: float = option(0.0, "0 is greedy")
    top_k: int = option(0, "sample among only this many tokens; 0 is all")
    noise_std: float = option(0.0, "of the noise added to the hidden state at each reply token")
    prefix: str = option("", "force the reply to start so, as in `[SYMPY]6*7[CAPABILITY_STOP]`")


def main(settings: Settings) -> None:
    if settings.json and settings.explain:
        raise InputError("choose one of --json and --explain")
    device = settings.set_up()
    sampler = Sampler(*load(settings.checkpoint), device)
    colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    options: dict[str, Any] = {"temperature": settings.temperature, "top_k": settings.top_k}
    options |= {"noise_std": settings.noise_std, "prefix": settings.prefix} | settings.limits()

    def show(sampler: Sampler, rollout: Rollout, in_detail: bool = False) -> str:
        if settings.explain or in_detail:
            return explain(sampler.model, sampler.tokenizer, rollout, colour)
        if settings.json:
            cause = {"cause": unfinished(rollout).strip("()")} if unfinished(rollout) else {}
            return json.dumps(rollout.to_json() | cause)
        return render(rollout, sampler.tokenizer, colour) + "\n"

    if settings.question or settings.data:
        rows = read_usable(settings, lambda row: None)[0] if settings.data else []
        questions = iter([*map(Example, settings.question), *rows])
    elif sys.stdin.isatty():
        return Prompt(sampler, settings.checkpoint, options, show).run()
    else:
        questions = map(Example, piped_questions(settings.encoding))

    while batch := list(islice(questions, ROWS_AT_ONCE)):
        rollouts = sampler.generate(batch, **options)
        require_tools(sampler, rollouts)
        for rollout in rollouts:
            if not (settings.json or settings.explain):  # echo the question as the model read it
                print(">", sampler.tokenizer.decode(rollout.ids[1 : rollout.reply_start]))
            print(show(sampler, rollout), flush=True)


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
    run_command(main, Settings, __doc__, without=(*OF_A_RUN, "tasks", "wordings"))
