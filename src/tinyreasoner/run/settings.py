"""The settings that all scripts share: the data, the run's folder and the machine.

What decides learning is not here. Each script lists that in its own `Settings`.
"""

import os
import runpy
from collections.abc import Collection, Sequence
from dataclasses import Field, dataclass, field, fields
from typing import Any, TypeVar, get_args

import torch

from ..capabilities import CAPABILITIES, check_names
from ..capabilities.dictionary import wordnet_folder
from ..errors import InputError, blaming
from ..tasks import NAMES
from .devices import find_device

WORDINGS = {
    "basic": "the dozen basic wordings, which training uses too",
    "all": "the wordings that training uses",
    "held-out": "held-out wordings, which training never uses",
}
OF_A_RUN = "init", "steps", "out", "save_every", "resume", "overwrite", "eval_every", "eval_data"
Settings = TypeVar("Settings", bound="CommonSettings")


def option(
    default: Any,
    help: str,
    low: float = 0,
    high: float = 1e9,
    choices: Sequence[str] = (),
    registry: Collection[str] | None = None,
) -> Any:
    """A field with a line of help. A number must lie from `low` to `high`.

    A name must be among the `choices`, or in the `registry` once --extend has added to it.
    """
    about = {"help": help, "range": (low, high), "choices": choices, "registry": registry}
    return field(default=default, metadata=about)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def type_of(item: Field) -> Any:
    """A setting's type, apart from the None that some have by default."""
    return (get_args(item.type) or [item.type])[0]


@dataclass
class CommonSettings:
    # The data.
    tasks: str = option("", f"families of questions to generate, as `algebra,stories=3`: {NAMES}")
    wordings: str = option("all", "of generated questions", choices=tuple(WORDINGS))
    data: str = option("", "a JSONL, JSON, CSV, TSV or text file of questions")
    prompt_column: str = option("", "the column of questions, if not `prompt` or `question`")
    answer_column: str = option("", "the column of answers, if not `answer`")
    encoding: str = option("utf-8", "the encoding of --data")
    decimal_mark: str = option("", "of --data, if its numbers leave doubt", choices=("", ".", ","))
    extend: str = option("", "Python files that add tools, tasks or rewards, with commas between")
    max_len: int = option(512, "most tokens in a whole transcript", 4, 8192)
    max_calls: int | None = option(None, "most tool calls in a reply (default: its task's, or 8)")

    # The run and its folder. Only the trainers have flags for these, and each sets the first three.
    init: str = option("", "the checkpoint to start from")
    steps: int = option(1, "updates in all", low=1)
    out: str = option("runs/run", "the run's folder")
    save_every: int = option(50, "steps between checkpoints", low=1)
    resume: bool = option(False, "go on with the run in --out, with the settings that it had")
    overwrite: bool = option(False, "replace the run in --out")
    eval_every: int = option(0, "steps between evaluations; 0 leaves the first and the last")
    eval_data: str = option("", "a file to evaluate on, if not held-out questions of --tasks")

    # The machine.
    seed: int = option(0, "seed of all that is random", high=2**32 - 1)
    device: str = option("auto", "cpu, cuda or cuda:N; auto is cuda if there is one")
    threads: int = option(1, "CPU threads, which seldom help; 0 leaves it to torch", high=1024)

    def __post_init__(self) -> None:
        for item in fields(self):
            value, (low, high) = getattr(self, item.name), item.metadata["range"]
            if item.metadata["registry"] is None:
                _check_choice(item, value)
            if type(value) in (int, float) and not low <= value <= high:
                only_low = value < low and high >= 1e9
                bounds = f"at least {low}" if only_low else f"from {low} to {high:.10g}"
                raise InputError(f"{flag(item.name)} must be {bounds}, not {value}")
        if self.data and (self.tasks or self.wordings != "all"):
            raise InputError("--tasks and --wordings are for generated questions, not --data")

    @classmethod
    def from_flags(cls: type[Settings], typed: dict[str, Any], stored: dict[str, Any]) -> Settings:
        """The flags that were typed win over the `stored` settings of a recipe or a resumed run."""
        return cls(**stored | typed)

    def limits(self) -> dict[str, Any]:
        """The limits on a reply, as arguments of `Sampler.generate`."""
        return {"max_len": self.max_len, "max_calls": self.max_calls}

    def set_up(self) -> torch.device:
        """Load extensions, check that this machine can do the work, and return its device."""
        wordnet_folder()
        for path in filter(None, self.extend.split(",")):
            with blaming(f"--extend {path}", OSError):
                runpy.run_path(path)
        check_names(CAPABILITIES)
        for item in fields(self):
            _check_choice(item, getattr(self, item.name))
        torch.manual_seed(self.seed)
        torch.set_flush_denormal(True)  # a sure model's softmax is full of them, and they are slow
        # The CPU's LSTM keeps buffers for each shape of batch that it has met: gigabytes, in time.
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "16")
        if self.threads:
            torch.set_num_threads(self.threads)
        return find_device(self.device)


def _check_choice(item: Field, value: Any) -> None:
    known = [*item.metadata["choices"], *(item.metadata["registry"] or ())]
    if len(set(known)) < len(known):
        raise InputError(f"--extend takes a name that {flag(item.name)} has: choose a new one")
    if known and value not in known:
        raise InputError(f"{flag(item.name)} must be one of {', '.join(known)}")
