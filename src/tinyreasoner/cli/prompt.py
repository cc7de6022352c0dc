"""sample.py's prompt: questions, and a few commands for looking into the replies."""

import contextlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..errors import InputError, printable
from ..evaluation import require_tools
from ..model.checkpoint import load
from ..paths import SHIPPED_MODEL
from ..rollout import Rollout
from ..run.resuming import started_from
from ..sampling.sampler import Sampler

WELCOME = """\
Ask a question, such as:
  Increase 250 by 12%
  Mia had 24 stickers and gave 9 to Tom. How many does she have left?
  What is the definition of apple?
Each question stands alone, but the word ans is replaced by the last answer.
Type help for the commands, or quit to leave."""
HELP = """\
/explain [QUESTION]   a reply token by token: its writer, probability and source
/compare [QUESTION]   the model before GRPO and after it
/temperature [T]      0 is greedy
/noise [STD]          of the noise in the hidden state
/help                 or help: this list
/quit                 or quit, exit or Ctrl-C
With no QUESTION, a command takes the last one."""
KNOBS = {"/temperature": "temperature", "/noise": "noise_std"}
SHIPPED = {"SFT": SHIPPED_MODEL.with_name("sft_model.pt"), "GRPO": SHIPPED_MODEL}


class Prompt:
    def __init__(
        self, sampler: Sampler, checkpoint: str, options: dict[str, Any], show: Callable[..., str]
    ) -> None:
        """`options` are arguments of `Sampler.generate`, and `show` turns a reply into text."""
        self.sampler, self.checkpoint, self.options, self.show = sampler, checkpoint, options, show
        self.last: Rollout | None = None
        self.answer = ""  # the last that was given

    def run(self) -> None:
        with contextlib.suppress(ImportError):  # Windows has none, and its console keeps a history
            import readline  # noqa: F401  (importing it gives input() a history)
        say(WELCOME)
        try:
            while not re.fullmatch(r"quit|exit|/(quit|exit)\b.*", line := read_line(), re.I):
                try:
                    self.obey(line)
                except InputError as error:  # a slip must not cost the conversation
                    say(f"error: {printable(str(error))}")
        except (EOFError, KeyboardInterrupt):
            say("")

    def obey(self, line: str) -> None:
        command, _, rest = line.partition(" ")
        command, rest = command.lower(), rest.strip()
        if command == "/help" or line.lower() == "help":
            say(HELP)
        elif command in KNOBS:
            self.set(KNOBS[command], rest)
        elif command == "/explain":
            reply = self.ask(self.sampler, self.with_ans(rest)) if rest else self.last_reply()
            print(self.show(self.sampler, reply, in_detail=True), flush=True)
        elif command == "/compare":
            self.compare(self.with_ans(rest) or self.last_reply().example.prompt)
        elif command.startswith("/"):
            raise InputError(f"there is no command {command}: /help lists them")
        elif line:
            print(self.show(self.sampler, self.ask(self.sampler, self.with_ans(line))), flush=True)

    def ask(self, sampler: Sampler, question: str) -> Rollout:
        (reply,) = sampler.generate([question], **self.options)
        require_tools(sampler, [reply])
        if sampler is self.sampler:
            self.last, self.answer = reply, reply.answer or self.answer
        return reply

    def with_ans(self, question: str) -> str:
        """As on a calculator. Brackets keep an answer whole: 10/(2/3) is not 10/2/3."""
        value = f"({self.answer})" if re.search("[-+*/]", self.answer) else self.answer
        question, found = re.subn(r"\bans\b", lambda _: value, question, flags=re.I)
        if found and not value:
            raise InputError("ans stands for the last answer, and there has been none")
        if found:
            say(f"> {question}")
        return question

    def last_reply(self) -> Rollout:
        if not self.last:
            raise InputError("ask a question first, or put one after the command")
        return self.last

    def set(self, name: str, text: str) -> None:
        try:
            value = float(text or self.options[name])
        except ValueError:
            raise InputError(f"{text!r} is not a number") from None
        if not 0 <= value <= 100:
            raise InputError(f"choose a number from 0 to 100, not {text}")
        self.options[name] = value
        say("temperature {temperature:g}, noise {noise_std:g}".format_map(self.options))

    def compare(self, question: str) -> None:
        """The shipped pair, or a run's model and the one that the run started from."""
        own = Path(self.checkpoint or SHIPPED_MODEL)
        if any(map(own.samefile, SHIPPED.values())):
            pair = SHIPPED
        elif start := started_from(own.parent):
            pair = {"before": start, "after": own}
        else:
            raise InputError(f"cannot compare: {own} was not trained from a model that is at hand")
        for label, path in pair.items():
            ours = path.samefile(own)
            sampler = self.sampler if ours else Sampler(*load(path), self.sampler.model.device)
            say(f"{label}, {printable(str(path))}:")
            print(self.show(sampler, self.ask(sampler, question)), flush=True)


def read_line() -> str:
    return input("> " if sys.stdout.isatty() else "").strip()


def say(text: str) -> None:
    """Only replies go to the output, which may be a file of JSON."""
    print(text, file=sys.stderr)
