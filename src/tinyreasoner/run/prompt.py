"""sample.py's prompt: questions, and a few commands for looking into the replies."""

import contextlib
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import InputError, printable
from ..evaluation import require_tools
from ..model.checkpoint import load
from ..paths import SHIPPED_MODEL
from ..rollout import Rollout
from ..sampling.sampler import Sampler
from .resuming import started_from
from .settings import CommonSettings, option

HELP = """\
/explain [QUESTION]   a reply token by token: its writer, probability and source
/compare [QUESTION]   the model before GRPO and after it
/temperature [T]      0 is greedy
/noise [STD]          of the noise in the hidden state
/help                 this list
/quit                 or quit, exit or Ctrl-C
With no QUESTION, a command takes the last one."""
KNOBS = {"/temperature": "temperature", "/noise": "noise_std"}
SHIPPED = {"SFT": SHIPPED_MODEL.with_name("sft_model.pt"), "GRPO": SHIPPED_MODEL}


@dataclass
class ReplySettings(CommonSettings):
    checkpoint: str = option("", "the model to ask, if not the shipped one")
    temperature: float = option(0.0, "0 is greedy", topic="replies")
    top_k: int = option(0, "sample among only this many tokens; 0 is all")
    noise_std: float = option(0.0, "of the noise added to the hidden state at each reply token")
    prefix: str = option("", "force the reply to start so, as in `[SYMPY]6*7[CAPABILITY_STOP]`")


class Prompt:
    def __init__(self, sampler: Sampler, settings: ReplySettings, show: Callable[..., str]) -> None:
        self.sampler, self.settings, self.show = sampler, settings, show
        self.last: Rollout | None = None

    def run(self) -> None:
        with contextlib.suppress(ImportError):  # Windows has none, and its console keeps a history
            import readline  # noqa: F401  (importing it gives input() a history)
        say("Ask a question. /help lists the commands, and /quit leaves.")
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
        if command == "/help":
            say(HELP)
        elif command in KNOBS:
            self.set(KNOBS[command], rest)
        elif command == "/explain":
            reply = self.ask(self.sampler, rest) if rest else self.last_reply()
            print(self.show(self.sampler, reply, in_detail=True), flush=True)
        elif command == "/compare":
            self.compare(rest or self.last_reply().example.prompt)
        elif command.startswith("/"):
            raise InputError(f"there is no command {command}: /help lists them")
        elif line:
            print(self.show(self.sampler, self.ask(self.sampler, line)), flush=True)

    def ask(self, sampler: Sampler, question: str) -> Rollout:
        (reply,) = sampler.generate([question], **self.settings.sampling())
        require_tools(sampler, [reply])
        self.last = reply if sampler is self.sampler else self.last
        return reply

    def last_reply(self) -> Rollout:
        if not self.last:
            raise InputError("ask a question first, or put one after the command")
        return self.last

    def set(self, name: str, text: str) -> None:
        try:
            change: dict[str, Any] = {name: float(text or getattr(self.settings, name))}
        except ValueError:
            raise InputError(f"{text!r} is not a number") from None
        if not 0 <= change[name] <= 100:
            raise InputError(f"choose a number from 0 to 100, not {text}")
        self.settings = replace(self.settings, **change)
        say(f"temperature {self.settings.temperature:g}, noise {self.settings.noise_std:g}")

    def compare(self, question: str) -> None:
        """The shipped pair, or a run's model and the one that the run started from."""
        own = Path(self.settings.checkpoint or SHIPPED_MODEL)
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
