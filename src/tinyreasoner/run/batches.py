"""Which questions a step sees, and how to split them so that little of the work is padding."""

import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import TypeVar

import torch
from torch import Tensor

from .. import rewards, tasks
from ..datafiles import keep_usable, read_examples
from ..errors import InputError
from ..example import Example
from ..lookalikes import to_ascii
from ..rollout import Rollout
from . import completions, distributed
from .settings import CommonSettings

Row = TypeVar("Row")
# To replay in one piece. A CPU is fastest on what fits its cache, and a GPU on a lot at once.
TOKENS_AT_ONCE = {"cpu": 4096, "cuda": 12288}


class Batches:
    """`batches[step]` is this rank's examples for a step, whatever was asked for before."""

    def __init__(
        self,
        settings: CommonSettings,
        stream: str,  # its name, so that SFT and GRPO see different questions from the same seed
        size: int,
        demonstrated: bool = False,  # to imitate, and not to answer
    ) -> None:
        self.settings, self.seed, self.size = settings, f"{stream} {settings.seed}", size
        self.rank, self.ranks = distributed.rank(), distributed.world_size()
        self.weights = tasks.parse_weights(settings.tasks, settings.wordings)
        self.demonstrated = demonstrated
        mend = completions.mended if demonstrated else list
        self.rows = read_usable(settings, self._fault, mend)[0] if settings.data else []
        if size:  # what cannot be drawn must fail now, before a run's folder is replaced
            self._example(0)

    def __getitem__(self, step: int) -> list[Example]:
        return list(map(self._example, self.indices(step)))

    def indices(self, step: int) -> range:
        """Places in the stream. Two ranks share out what one would take with twice the size."""
        first = ((step - 1) * self.ranks + self.rank) * self.size
        return range(first, first + self.size)

    def _example(self, index: int) -> Example:
        if self.rows:
            return pick(self.rows, index, self.seed)
        settings = self.settings
        example = tasks.generate(
            f"{self.seed} {index}",
            self.weights,
            settings.wordings,
            max_len=settings.max_len,
            max_calls=settings.max_calls if self.demonstrated else None,
            demonstrating=self.demonstrated,
        )
        if cause := self._fault(example):
            raise InputError(f"the task {example.kind} made an example with {cause}")
        return example

    def _fault(self, example: Example) -> str | None:
        settings = self.settings
        if not self.demonstrated:
            return rewards.fault(example, settings.max_len)
        cause = tasks.demonstration_fault(example, settings.max_len, settings.max_calls)
        return cause or (completions.fault(example) if settings.data else None)


def among(trained_on: Iterable[Example]) -> Callable[[Example], str | None]:
    """A fault for any example that asks one of these questions, whatever its case and spacing."""

    def key(example: Example) -> str:
        prompt = to_ascii(example.prompt).strip().lower()
        return re.sub(r"\s|[.?]+$", "", prompt) + repr(example.info)

    known = set(map(key, trained_on))
    return lambda example: "a question that is trained on" if key(example) in known else None


def read_usable(
    settings: CommonSettings,
    fault: Callable[[Example], str | None],
    mend: Callable[[list[Example]], list[Example]] = list,
) -> tuple[list[Example], dict[str, int]]:
    """The rows of --data in which `fault` finds none, and a count of the others by cause."""
    names = settings.prompt_column, settings.answer_column
    rows, columns = read_examples(settings.data, *names, settings.encoding, settings.decimal_mark)
    return keep_usable(
        settings.data,
        mend(rows),
        lambda row: fault(row) if row.prompt else row.fault or "no prompt",
        about=columns.describe(),
        quiet=distributed.rank() > 0,
    )


def questions_to_score(
    settings: CommonSettings, count: int, trained_on: Iterable[Example] = ()
) -> tuple[list[Example], dict[str, int]]:
    """Like `read_usable`. Without --data, `count` new ones, with words never trained on."""
    fault = partial(rewards.fault, max_len=settings.max_len)
    if settings.data:
        seen = among(trained_on)
        return read_usable(settings, lambda row: fault(row) or seen(row))
    weights = tasks.parse_weights(settings.tasks, settings.wordings)
    seeds = [f"evaluate {settings.seed} {index}" for index in range(count)]
    examples = [tasks.generate(seed, weights, settings.wordings, new_words=True) for seed in seeds]
    for example in filter(rewards.ungradable, examples):
        raise InputError(f"the task {example.kind} needs an answer or a verifier")
    return keep_usable("the generated set", examples, fault)


def not_held_out(examples: Iterable[Example]) -> list[str]:
    """Those of their tasks that draw for an evaluation just what they draw for training."""

    def same(kind: str, seed: str) -> bool:
        trained_on = among([tasks.generate(seed, {kind: 1})])
        return bool(trained_on(tasks.generate(seed, {kind: 1}, "held-out", new_words=True)))

    kinds = sorted({example.kind for example in examples})
    return [kind for kind in kinds if all(same(kind, str(seed)) for seed in range(20))]


def pick(rows: Sequence[Row], index: int, seed: str) -> Row:
    """Item `index` of an endless stream that goes through `rows` in a new order each epoch."""
    epoch, place = divmod(index, len(rows))
    return rows[_shuffled(len(rows), f"{seed} {epoch}")[place]]


@lru_cache(maxsize=1)
def _shuffled(count: int, seed: str) -> list[int]:
    return random.Random(seed).sample(range(count), count)


def to_replay(rollouts: list[Rollout], wanted: Tensor, device: torch.device) -> Iterator[list[int]]:
    """The wanted rollouts' indices, a few at a time.

    A reply that ran out of room is left out: it is a loop that costs as much as all the rest.
    """
    rows = [row for row, r in enumerate(rollouts) if wanted[row] and r.finish != "max_len"]
    return by_length(rows, lambda row: len(rollouts[row].ids), TOKENS_AT_ONCE[device.type])


def by_length(
    rows: Sequence[Row], length: Callable[[Row], int], tokens: int
) -> Iterator[list[Row]]:
    """Split rows into groups of like length, each of at most `tokens` once padded."""
    rows = sorted(rows, key=length, reverse=True)
    while rows:
        longest = length(rows[0])
        alike = sum(3 * length(row) > longest for row in rows)  # one runaway must not pad them all
        count = max(1, min(alike, tokens // longest))
        yield rows[:count]
        rows = rows[count:]
