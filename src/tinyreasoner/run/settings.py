"""Each script's settings are a dataclass. These are the ones that all share, checked early."""

import os
import runpy
from collections.abc import Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, ClassVar, TypeVar, get_args

import torch

from ..capabilities import CAPABILITIES, check_names
from ..capabilities.dictionary import wordnet_folder
from ..errors import InputError, blaming
from .devices import find_device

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
    decimal_mark: str = option("", "of --data, if its numbers leave doubt", choices=("", ".", ","))
    extend: str = option("", "Python files that add tools, tasks or rewards, with commas between")

    max_len: int = option(512, "most tokens in a whole transcript", 4, 8192, topic="replies")
    max_calls: int | None = option(None, "most tool calls in a reply (default: its task's, or 8)")

    seed: int = option(0, "seed of all that is random", high=2**32 - 1, topic="seed and machine")
    device: str = option("auto", "cpu, cuda or cuda:N; auto is cuda if there is one")
    threads: int = option(1, "CPU threads, which seldom help; 0 leaves it to torch", high=1024)

    def __post_init__(self) -> None:
        for item in fields(self):
            value, (low, high) = getattr(self, item.name), item.metadata["range"]
            if (choices := item.metadata["choices"]) and value not in choices:
                raise InputError(f"{flag(item.name)} must be one of {', '.join(choices)}")
            if type(value) in (int, float) and not low <= value <= high:
                only_low = value < low and high >= 1e9
                bounds = f"at least {low}" if only_low else f"from {low} to {high:.10g}"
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
        return find_device(self.device)


Settings = TypeVar("Settings", bound=CommonSettings)
