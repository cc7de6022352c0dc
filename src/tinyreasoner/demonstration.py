"""A demonstration as tokens, with the mask that the sampler would have given it."""

import random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .capabilities import CAPABILITIES, missing_tool
from .example import Example
from .tasks import tools_for
from .tokenizer import BOS, EOS, FIRST_WRITABLE, STOP, TOOL_OF, CharTokenizer


class Demonstration(NamedTuple):
    ids: list[int]
    mask: list[bool]  # aligned with ids[1:]: True for the tokens to learn


def encode(example: Example, tokenizer: CharTokenizer) -> Demonstration:
    if example.is_text:
        ids = [BOS, *tokenizer.encode_text(example.prompt), EOS]
        return Demonstration(ids, [True] * (len(ids) - 1))
    prompt = tokenizer.encode_prompt(example.prompt)
    reply = tokenizer.encode(example.completion.removesuffix("[EOS]")) + [EOS]
    mask, place = [False] * (len(prompt) - 1), "reply"
    for token in reply:
        mask.append(place != "result")
        if place == "reply" and token in TOOL_OF:
            place = "call"
        elif token == STOP:
            place = "result" if place == "call" else "reply"
    return Demonstration(prompt + reply, mask)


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


def fault(example: Example, max_len: int, max_calls: int | None = None) -> str | None:
    """Why SFT cannot learn from an example, if it cannot."""
    if not example.is_text and not example.completion:
        return "no completion"
    ids, mask = encode(example, CharTokenizer())
    called = [TOOL_OF[token] for token in ids if token in TOOL_OF]
    if missing := set(called) - {*CAPABILITIES, *tools_for(example)}:
        raise missing_tool(min(missing), f"the demonstration of {example.place or example.kind}")
    if max_calls is not None and len(called) > max_calls:
        return f"more calls than --max-calls {max_calls}"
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
