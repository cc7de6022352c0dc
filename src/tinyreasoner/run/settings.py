"""Each script's settings are a dataclass. This turns one into flags, and checks them early."""

import argparse
import os
import re
import runpy
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, TypeVar, get_args

import torch

from ..capabilities import CAPABILITIES, check_names
from ..capabilities.dictionary import wordnet_folder
from ..errors import InputError, blaming, one_line_errors

SAMPLING = "group_size", "max_len", "max_calls", "temperature", "top_k", "noise_std", "prefix"


def option(
    default: Any,
    help: str,
    low: float = 0,
    high: float = 1e9,
    choices: Sequence[str] = (),
    topic: str = "",
) -> Any:
    """A field with a line of help. A number must lie from `low` to `high`.

    `topic` is a heading of --help, for this field and those that follow it in its class.
    """
    about = {"help": help, "range": (low, high), "choices": choices, "topic": topic}
    return field(default=default, metadata=about)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def type_of(item: Field) -> Any:
    """A setting's type, apart from the None that some have by default."""
    return (get_args(item.type) or [item.type])[0]


@dataclass
class CommonSettings:
    MAIN: ClassVar[str] = ""  # the few settings that --help shows first

    data: str = option("", "a JSONL, JSON, CSV, TSV or text file of questions", topic="questions")
    prompt_column: str = option("", "the column of questions, if not `prompt` or `question`")
    answer_column: str = option("", "the column of answers, if not `answer`")
    encoding: str = option("utf-8", "the encoding of --data")
    decimal_mark: str = option(
        "", "in --data, if its numbers do not show it", choices=("", ".", ",")
    )
    extend: str = option("", "Python files that add tools, tasks or rewards, with commas between")

    max_len: int = option(512, "most tokens in a whole transcript", 4, 8192, topic="replies")
    max_calls: int | None = option(None, "most tool calls in a reply (default: its task's, or 8)")

    seed: int = option(0, "seed of all that is random", high=2**32 - 1, topic="seed and machine")
    device: str = option("auto", "cpu, cuda or cuda:N; auto is cuda if there is one")
    threads: int = option(0, "CPU threads; 0 leaves it to torch", high=1024)

    def __post_init__(self) -> None:
        for item in fields(self):
            value, (low, high) = getattr(self, item.name), item.metadata["range"]
            if (choices := item.metadata["choices"]) and value not in choices:
                raise InputError(f"{flag(item.name)} must be one of {', '.join(choices)}")
            if type(value) in (int, float) and not low <= value <= high:
                bounds = (
                    f"at least {low}"
                    if value < low and high >= 1e9
                    else f"from {low} to {high:.10g}"
                )
                raise InputError(f"{flag(item.name)} must be {bounds}, not {value}")

    @classmethod
    def from_flags(cls: type["Settings"], given: dict[str, Any]) -> "Settings":
        """Settings from just the flags that were typed."""
        return cls(**given)

    def sampling(self, **changes: Any) -> dict[str, Any]:
        """Those arguments of `Sampler.generate` that this script has flags for."""
        return {name: getattr(self, name) for name in SAMPLING if hasattr(self, name)} | changes

    def names(self) -> dict[str, Sequence[str]]:
        """The choices of those settings that --extend can add to."""
        return {}

    def set_up(self) -> torch.device:
        """Load extensions, check that this machine can do the work, and return its device."""
        wordnet_folder()
        for path in filter(None, self.extend.split(",")):
            with blaming(f"--extend {path}", OSError):
                runpy.run_path(path)
        check_names(CAPABILITIES)
        for name, known in self.names().items():
            if len(set(known)) < len(known):
                raise InputError(f"--extend takes a name that {flag(name)} has: choose a new one")
            if getattr(self, name) not in known:
                raise InputError(f"{flag(name)} must be one of {', '.join(known)}, or --extend's")
        torch.manual_seed(self.seed)
        torch.set_flush_denormal(True)  # a sure model's softmax is full of them, and they are slow
        # The CPU's LSTM keeps buffers for each shape of batch that it has met: gigabytes, in time.
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "16")
        if self.threads:
            torch.set_num_threads(self.threads)
        gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
        present = [*(["cuda"] if gpus else []), "cpu", *gpus]
        if self.device not in ["auto", *present]:
            raise InputError(f"--device {self.device} is not here; there is {', '.join(present)}")
        device = torch.device(present[0] if self.device == "auto" else self.device)
        if device.type == "cuda" and (cause := _why_unusable(device)):
            if self.device != "auto":
                raise InputError(
                    f"--device {self.device} does not work ({cause}): try --device cpu"
                )
            print(f"using the CPU, since the GPU does not work ({cause})", file=sys.stderr)
            return torch.device("cpu")
        return device


def _why_unusable(gpu: torch.device) -> str | None:
    """Torch counts a card even if it, or its driver, is too old for this build. So try it."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the error says it again
            layer = torch.nn.LSTM(1, 1, device="meta").to_empty(device=gpu)
            layer(torch.zeros(1, 1, device=gpu))[0].cpu()
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0][:160]
    return None


Settings = TypeVar("Settings", bound=CommonSettings)


def by_topic(settings: type[CommonSettings]) -> dict[str, list[Field]]:
    """The main settings, the script's own topics, and then those that it inherits."""
    topic_of = {}
    for owner in settings.__mro__[:-1]:  # a base comes later, and so has the last word
        topic = "more"
        for item in (item for item in fields(owner) if item.name in owner.__annotations__):
            topic_of[item.name] = topic = item.metadata["topic"] or topic
    left = {item.name: item for item in fields(settings)}
    topics = {"most used": [left.pop(name) for name in settings.MAIN.split()]}
    for name in (name for name in topic_of if name in left):
        topics.setdefault(topic_of[name], []).append(left[name])
    return topics


def run_command(
    main: Callable[[Settings], None], settings: type[Settings], doc: str | None
) -> None:
    """Call `main` with settings from the command line."""
    parser = argparse.ArgumentParser(
        usage="%(prog)s [options]",
        description=doc,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    for topic, items in by_topic(settings).items():
        add = parser.add_argument_group(topic).add_argument
        for item in items:
            about, choices = item.metadata["help"], item.metadata["choices"] or None
            if item.type is bool:
                add(flag(item.name), action="store_true", help=about)
            elif isinstance(item.default, tuple):
                add(
                    item.name,
                    nargs="*",
                    default=(),
                    help=about,
                    type=lambda text: text.lstrip("\0"),
                )
            else:
                about += "" if item.default in ("", None) else f" (default: {item.default})"
                add(flag(item.name), type=type_of(item), choices=choices, help=about)
    words = sys.argv[1:]
    if hasattr(settings, "question"):
        words = list(
            _questions_marked(words, {flag(f.name) for f in fields(settings) if f.type is not bool})
        )
    with one_line_errors():
        main(settings.from_flags(vars(parser.parse_intermixed_args(words))))


def _questions_marked(words: list[str], flags_with_values: set[str]) -> Iterator[str]:
    """To argparse `-5+3` is an unknown flag, even after `--`. A NUL in front hides its dash."""
    for at, word in enumerate(words):
        if word == "--":
            yield from ("\0" + text for text in words[at + 1 :])
            return
        is_value = at and words[at - 1] in flags_with_values
        yield "\0" + word if re.match(r"-(?!h$|-[a-z])", word) and not is_value else word
