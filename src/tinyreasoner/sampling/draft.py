"""A rollout while it is being written: it takes the model's tokens, and runs its calls."""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ..capabilities import Tools
from ..example import Example
from ..lookalikes import unreadable
from ..rollout import Call, Rollout
from ..tasks import call_limit, tools_for
from ..tasks.reply import apologies
from ..tokenizer import ANSWER_MARKER, EOS, PAD, STOP, TOOL_OF, UNK, CharTokenizer
from ..transcript import CALL, RESULT, WORDS, place_after, places


class Rules(NamedTuple):
    """What all the drafts of a batch share."""

    tokenizer: CharTokenizer
    dispatch: Callable[[str, str, Tools], str]
    max_len: int
    max_calls: int | None  # None leaves it to each task
    stop_at_eos: bool
    prefix: list[int]


class Draft:
    def __init__(self, example: Example, rules: Rules) -> None:
        self.example, self.rules, self.tools = example, rules, tools_for(example)
        self.max_calls = call_limit(example, rules.max_calls)
        self.ids = rules.tokenizer.encode_prompt(example.prompt)
        self.start = len(self.ids)  # of the reply
        self.chosen: list[int] = []  # positions in ids
        self.log_probs: list[float] = []
        self.weakest = 0.0  # the lowest log-probability of a chosen token, at temperature 1
        self.calls: list[Call] = []
        self.waiting = deque(rules.prefix)  # tokens to read in place of sampled ones
        self.place, self.call_start = WORDS, 0
        self.finish = "prompt_too_long" if self.start >= rules.max_len else ""
        if UNK in self.ids and unreadable(example.prompt):
            self.finish = "unreadable"

    def advance(self, sampled: int, log_prob: float, untempered: float) -> int:
        """Add one token and return it: the sampled one, unless a result or a prefix is waiting."""
        if self.finish:
            return PAD
        if not self.waiting:
            self.chosen.append(len(self.ids))
            self.log_probs.append(log_prob)
            self.weakest = min(self.weakest, untempered)
        self.ids.append(token := self.waiting.popleft() if self.waiting else sampled)

        before, self.place = self.place, place_after(self.place, token)
        if token == EOS and self.rules.stop_at_eos:
            self.finish = "eos"
        elif (before, self.place) == (WORDS, CALL):
            self.call_start = len(self.ids) - 1
            self.finish = "max_calls" if len(self.calls) == self.max_calls else ""
        elif (before, self.place) == (CALL, RESULT):
            self._call()
        if len(self.ids) == self.rules.max_len:
            self.finish = self.finish or "max_len"
        return token

    def _call(self) -> None:
        tool = TOOL_OF[self.ids[self.call_start]]
        payload = self.rules.tokenizer.decode(self.ids[self.call_start + 1 : -1])
        # A prefix gives this call's result if it reaches a stop before it opens another call.
        marks = [token for token in self.waiting if token in (STOP, EOS, *TOOL_OF)]
        if marks[:1] == [STOP]:
            result = self.rules.tokenizer.decode(list(self.waiting)[: self.waiting.index(STOP)])
        else:
            result = self.rules.dispatch(tool, payload, self.tools)
            self.waiting.extendleft(reversed([*self.rules.tokenizer.encode_text(result), STOP]))
        self.calls.append(Call(tool, payload, result))

    def close(self, temperature: float, noise: Tensor | None, sure_from: float) -> Rollout:
        mask = torch.zeros(len(self.ids), dtype=torch.bool)
        mask[self.chosen] = True
        # A marker in the question or in a result is none.
        reply = self.ids[self.start : -1]
        own = [token for token, place in zip(reply, places(reply)) if place != RESULT]
        words, *answers = self.rules.tokenizer.decode(own).split(ANSWER_MARKER)
        ended = self.finish == "eos"
        apologised = self.place == WORDS and words.rstrip().endswith(apologies())
        return Rollout(
            ids=torch.tensor(self.ids),
            mask=mask[1:],
            log_probs=torch.tensor(self.log_probs),
            temperature=temperature,
            noise=noise,
            calls=self.calls,
            text=self.rules.tokenizer.decode(self.ids),
            answer=answers[0].strip() if ended and len(answers) == 1 else None,
            refused=ended and apologised and not answers,
            finish=self.finish,
            example=self.example,
            confidence=math.exp(self.weakest) if self.chosen else 0.0,
            sure_from=sure_from,
        )
