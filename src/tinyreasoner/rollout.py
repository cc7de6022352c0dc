"""A finished reply, with all that is needed to score it, replay it and store it."""

import io
import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .errors import InputError
from .example import Example
from .model import checkpoint
from .model.network import SURE_FROM
from .tokenizer import REPLY

FINISHES = "eos", "max_len", "max_calls", "prompt_too_long", "unreadable"


class Call(NamedTuple):
    tool: str
    payload: str
    result: str


@dataclass(eq=False)
class Rollout:
    ids: Tensor  # (length,): the whole transcript
    mask: Tensor  # (length - 1,) bool: True where the model chose ids[1:]
    log_probs: Tensor  # (mask.sum(),): of the chosen tokens, at `temperature` and before top-k
    temperature: float
    noise: Tensor | None  # (steps + 1, layers, 2, width): noise[t] precedes reply step t
    calls: list[Call]
    text: str
    answer: str | None  # what the model wrote between its one marker and [EOS]
    refused: bool  # it ended with an apology, and wrote no marker
    finish: str  # one of FINISHES
    example: Example  # what was asked
    confidence: float  # the probability, at temperature 1, of the least likely token chosen
    sure_from: float = SURE_FROM  # the threshold of the model that wrote it

    @property
    def reply_start(self) -> int:
        """The position of `[REPLY]`, which is read by the reply's first step."""
        return self.ids.tolist().index(REPLY)

    @property
    def unsure(self) -> bool:
        return self.confidence < self.sure_from or (self.answer is None and not self.refused)

    @property
    def looped(self) -> bool:
        """It ran out of room while repeating itself, so that more room would not have helped."""
        reply = "".join(map(chr, self.ids[self.reply_start :].tolist()))
        return self.finish == "max_len" and reply.count(reply[-12:]) > 3

    def to_json(self) -> dict[str, Any]:
        calls = [call._asdict() for call in self.calls]
        reply = {"answer": self.answer, "calls": calls, "text": self.text, "finish": self.finish}
        doubt = {"confidence": round(self.confidence, 4), "unsure": self.unsure}
        return {"prompt": self.example.prompt} | reply | doubt | {"refused": self.refused}


def save_rollouts(path: str | Path, rollouts: Iterable[Rollout]) -> None:
    """As tensors and plain data, so that reading them back never runs code."""
    rows = [
        vars(r) | {"calls": list(map(tuple, r.calls)), "example": r.example._asdict()}
        for r in rollouts
    ]
    try:
        saved = checkpoint.to_bytes({"format_version": checkpoint.FORMAT_VERSION, "rollouts": rows})
        torch.load(io.BytesIO(saved), weights_only=True)
    except (pickle.PickleError, AttributeError, TypeError) as error:
        raise InputError("cannot save an example whose info is more than plain data") from error
    checkpoint.write_atomically(Path(path), saved)


def load_rollouts(path: str | Path) -> list[Rollout]:
    if (rows := checkpoint.read(path).get("rollouts")) is None:
        raise InputError(f"{path} holds no rollouts")
    for row in rows:
        # Format 2 stored no confidence, and took it from the log-probabilities.
        row.setdefault("confidence", min(row["log_probs"].exp().tolist(), default=0.0))
        row.update(calls=[Call(*call) for call in row["calls"]], example=Example(**row["example"]))
    return [Rollout(**row) for row in rows]
