"""A transcript: who wrote each token, which calls were made, and what the answer is.

    [BOS]What is 6 times 7?[REPLY]    the question      mask 0
    [SYMPY]6*7[CAPABILITY_STOP]       the model         mask 1
    42[CAPABILITY_STOP]               the tool          mask 0
    Answer: 42[EOS]                   the model         mask 1

Only tokens with mask 1 earn gradient: the model is not credited with what it was told.
"""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .capabilities import UNKNOWN_TOOL, missing_tool
from .example import Example
from .tasks.refusals import apologies
from .tokenizer import ANSWER_MARKER, EOS, PAD, REPLY, STOP, TOOL_OF, CharTokenizer

MAX_CALLS = 8  # unless a task or the caller says otherwise
FINISHES = "eos", "max_len", "max_calls", "prompt_too_long"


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

    @property
    def reply_start(self) -> int:
        """The position of `[REPLY]`, which is read by the reply's first step."""
        return self.ids.tolist().index(REPLY)

    def to_json(self) -> dict[str, Any]:
        calls = [call._asdict() for call in self.calls]
        reply = {"answer": self.answer, "calls": calls, "text": self.text, "finish": self.finish}
        return {"prompt": self.example.prompt} | reply


def require_tools(rollouts: Iterable[Rollout]) -> None:
    """Stop if the model meant to call a tool that is not loaded. A stray draw is let pass."""
    for rollout in rollouts:
        if missing := {call.tool for call in rollout.calls if call.result == UNKNOWN_TOOL}:
            likely = rollout.ids[1:][rollout.mask][rollout.log_probs.exp() > 0.5].tolist()
            if meant := missing.intersection(map(TOOL_OF.get, likely)):
                raise missing_tool(min(meant), "the model")


class Draft:
    """A rollout while it is being written."""

    def __init__(
        self,
        example: Example,
        tokenizer: CharTokenizer,
        dispatch: Callable[[str, str], str],
        max_len: int,
        max_calls: int,
        stop_at_eos: bool,
    ) -> None:
        self.example, self.tokenizer, self.dispatch = example, tokenizer, dispatch
        self.max_len, self.max_calls, self.stop_at_eos = max_len, max_calls, stop_at_eos
        self.ids = tokenizer.encode_prompt(example.prompt)
        self.chosen: list[int] = []  # positions in ids
        self.log_probs: list[float] = []
        self.calls: list[Call] = []
        self.call_start: int | None = None  # position of the open call's tool token
        self.injected: deque[int] = deque()  # the part of a tool's result not yet read
        self.finish = "prompt_too_long" if len(self.ids) >= max_len else ""

    @property
    def steps(self) -> int:
        """How many tokens follow `[REPLY]`."""
        return len(self.ids) - self.chosen[0]

    def advance(self, sampled: int, log_prob: float) -> int:
        """Add one token and return it: the sampled one, unless a tool's result is waiting."""
        if self.finish:
            return PAD
        if self.injected:
            self.ids.append(self.injected.popleft())
        else:
            self.chosen.append(len(self.ids))
            self.log_probs.append(log_prob)
            self.ids.append(sampled)
            self._react(sampled)
        if len(self.ids) == self.max_len:
            self.finish = self.finish or "max_len"
        return self.ids[-1]

    def _react(self, token: int) -> None:
        if token == EOS and self.stop_at_eos:
            self.finish = "eos"
        elif self.call_start is None and token in TOOL_OF:
            self.call_start = len(self.ids) - 1
            if len(self.calls) == self.max_calls:
                self.finish = "max_calls"
        elif self.call_start is not None and token == STOP:
            tool = TOOL_OF[self.ids[self.call_start]]
            payload = self.tokenizer.decode(self.ids[self.call_start + 1 : -1])
            result = self.dispatch(tool, payload)
            self.calls.append(Call(tool, payload, result))
            self.injected.extend([*self.tokenizer.encode_text(result), STOP])
            self.call_start = None

    def close(self, temperature: float, noise: Tensor | None) -> Rollout:
        mask = torch.zeros(len(self.ids), dtype=torch.bool)
        mask[self.chosen] = True
        # Only the model's own words count: a marker in the question or in a result is none.
        own_words = self.tokenizer.decode([self.ids[position] for position in self.chosen[:-1]])
        words, *answers = own_words.split(ANSWER_MARKER)
        ended = self.finish == "eos"
        apologised = self.call_start is None and words.rstrip().endswith(apologies())
        return Rollout(
            ids=torch.tensor(self.ids),
            mask=mask[1:],
            log_probs=torch.tensor(self.log_probs),
            temperature=temperature,
            noise=noise,
            calls=self.calls,
            text=self.tokenizer.decode(self.ids),
            answer=answers[0].strip() if ended and len(answers) == 1 else None,
            refused=ended and apologised and not answers,
            finish=self.finish,
            example=self.example,
        )
