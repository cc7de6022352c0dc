"""The one grammar of who writes what, for sampled replies and demonstrations alike.

    [BOS]What is 6 times 7?[REPLY]    the question          mask 0
    [SYMPY]                           words, by the model   mask 1
    6*7[CAPABILITY_STOP]              a call, by the model  mask 1
    42[CAPABILITY_STOP]               a result, by a tool   mask 0
    Answer: 42[EOS]                   words, by the model   mask 1

Only tokens with mask 1 earn gradient: the model is not credited with what it was told.
"""

import random
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .example import Example
from .lookalikes import unreadable
from .tokenizer import BOS, EOS, FIRST_WRITABLE, STOP, TOOL_OF, CharTokenizer

WORDS, CALL, RESULT = "words", "call", "result"  # the places in a reply, which starts in WORDS


def place_after(place: str, token: int) -> str:
    """A tool's token opens a call. A stop ends the call, and the next stop ends its result."""
    if place == WORDS and token in TOOL_OF:
        return CALL
    if token == STOP:
        return RESULT if place == CALL else WORDS
    return place


def places(reply: Sequence[int]) -> list[str]:
    """Where each token of a reply stands."""
    return list(accumulate(reply, place_after, initial=WORDS))[:-1]


class Demonstration(NamedTuple):
    ids: list[int]
    mask: list[bool]  # aligned with ids[1:]: True for the tokens to learn


def encode(example: Example, tokenizer: CharTokenizer) -> Demonstration:
    if example.is_text:
        ids = [BOS, *tokenizer.encode_text(example.prompt), EOS]
        return Demonstration(ids, [True] * (len(ids) - 1))
    prompt = tokenizer.encode_prompt(example.prompt)
    reply = tokenizer.encode(example.completion.removesuffix("[EOS]")) + [EOS]
    learnt = [place != RESULT for place in places(reply)]
    return Demonstration(prompt + reply, [False] * (len(prompt) - 1) + learnt)


def derail(row: Demonstration, tokenizer: CharTokenizer, rng: random.Random) -> Demonstration:
    """Break a reply off with junk, which is not learnt, and then end it.

    Sampling sometimes draws a stray token. A model that has only seen perfect replies is then
    lost, and babbles until `max_len` while its whole batch waits. This teaches it to stop.
    """
    cut = rng.choice([position for position, learnt in enumerate(row.mask) if learnt])
    junk = rng.choices(range(STOP + 1, tokenizer.vocab_size), k=rng.randint(1, 5))
    if rng.random() < 0.5:  # or a loop, like a copy that keeps jumping back
        junk = row.ids[max(row.mask.index(True) + 1, cut - rng.randint(1, 14)) : cut + 1] or junk
        junk = (junk * 40)[: rng.randint(24, 40)]
    mask = row.mask[:cut] + [False] * len(junk) + [True]
    return Demonstration(row.ids[: cut + 1] + junk + [EOS], mask)


def fault(example: Example, max_len: int) -> str | None:
    """Why SFT cannot learn from an example, if it cannot."""
    if not example.is_text and not example.completion:
        return "no completion"
    if cause := unreadable(example.prompt + example.completion):
        return cause
    ids, mask = encode(example, CharTokenizer())
    if len(ids) > max_len:
        return f"too long for --max-len {max_len}"
    if not mask[-1]:
        return "a tool result with no closing [CAPABILITY_STOP]"
    if any(token < FIRST_WRITABLE or token == EOS for token in ids[mask.index(True) + 1 : -1]):
        return "[PAD], [BOS], [REPLY] or [EOS] inside the completion"
    return None


def pad(rows: list[Demonstration], device: torch.device) -> tuple[Tensor, Tensor]:
    """Ids (rows, length) and mask (rows, length - 1), padded on the right."""
    ids, masks = ([torch.tensor(values) for values in column] for column in zip(*rows))
    return pad_sequence(ids, batch_first=True).to(device), pad_sequence(masks, True).to(device)
