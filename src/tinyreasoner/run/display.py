"""A rollout for people to read: briefly, or token by token."""

import decimal
import re

import torch
from torch import Tensor

from ..lookalikes import unreadable
from ..model import TinyReasonerModel
from ..policy import replay
from ..rollout import Rollout
from ..tokenizer import EOS, CharTokenizer
from ..transcript import CALL, RESULT, WORDS, place_after, places

CYAN, YELLOW, PLAIN = "\033[36m", "\033[33m", "\033[0m"
UNFINISHED = {
    "max_len": "(out of room: try a larger --max-len)",
    "max_calls": "(stopped after too many calls)",
    "prompt_too_long": "(the question leaves no room for a reply: try a larger --max-len)",
}
CONTEXT = 6  # tokens shown on each side of a copied one


def unfinished(rollout: Rollout) -> str:
    """Why a reply has no end, if it has none."""
    if rollout.finish == "unreadable":
        return f"(the question has {unreadable(rollout.example.prompt)}: spell it out)"
    return "(stuck in a loop)" if rollout.looped else UNFINISHED.get(rollout.finish, "")


def render(rollout: Rollout, tokenizer: CharTokenizer, colour: bool) -> str:
    """The reply, with a line for each call: `[SYMPY] 6*7 -> 42`."""
    cyan, yellow, plain = (CYAN, YELLOW, PLAIN) if colour else ("", "", "")
    reply, text = rollout.ids[rollout.reply_start + 1 :].tolist(), ""
    for token, place in zip(reply, places(reply)):
        spelt = "" if token == EOS else tokenizer.itos[token]
        openings = {CALL: f"{cyan}{spelt} ", RESULT: f"{plain} -> {yellow}", WORDS: f"{plain}\n"}
        text += spelt if (after := place_after(place, token)) == place else openings[after]
    if fraction := re.fullmatch(r"(-?\d+)/([1-9]\d*)", rollout.answer or ""):
        digits = decimal.Context(prec=6)
        value = digits.divide(*map(decimal.Decimal, fraction.groups()))
        text += f"  ({'about' if digits.flags[decimal.Inexact] else '='} {value:g})"
    if rollout.unsure and rollout.answer is not None:
        text += f"  (unsure: confidence {rollout.confidence:.0%})"
    return f"{text}{plain}\n{unfinished(rollout)}".strip()


def explain(
    model: TinyReasonerModel, tokenizer: CharTokenizer, rollout: Rollout, colour: bool
) -> str:
    """A line a token: who wrote it, how likely it was, and where it was copied from."""
    ids, start = rollout.ids.tolist(), rollout.reply_start
    chosen = [False, *rollout.mask.tolist()]
    log_probs, shares = iter(rollout.log_probs.tolist()), iter(pointer_shares(model, rollout))
    lines = [f"{'at':>4}  {'token':<21}{'writer':<10}mask  probability  copied from"]
    others = ["tool" if place == RESULT else "prefix" for place in places(ids[start + 1 :])]
    for at, (token, other) in enumerate(zip(ids, ["question"] * (start + 1) + others)):
        writer = "model" if chosen[at] else other
        line = f"{at:>4}  {tokenizer.itos[token]!r:<21}{writer:<10}{int(chosen[at]):>4}"
        if chosen[at]:
            line += f"{torch.e ** next(log_probs):>13.3f}"
            if (row := next(shares, None)) is not None:
                line += describe_source(row, rollout.ids[: at + 1], tokenizer)
        tint = {"model": CYAN, "tool": YELLOW}.get(writer) if colour else None
        lines.append(f"{tint}{line}{PLAIN}" if tint else line)
    return "\n".join([*lines, unfinished(rollout), rollout.text])


@torch.no_grad()
def pointer_shares(model: TinyReasonerModel, rollout: Rollout) -> list[Tensor]:
    """For each chosen token, the copy head's one softmax: (vocabulary + positions,)."""
    shares: list[Tensor] = []
    if model.copy_head:
        head = model.copy_head.share_out
        with head.register_forward_hook(lambda _, __, output: shares.extend(output[0].cpu())):
            replay(model, [rollout])
    return shares


def sources(shares: Tensor, ids: Tensor, tokenizer: CharTokenizer) -> Tensor:
    """How much of the last of `ids` came from each earlier position. The rest is fresh."""
    token, earlier = int(ids[-1]), ids[:-1]
    copied = shares[tokenizer.vocab_size :][: len(earlier)] * (earlier == token)
    return copied / (copied.sum() + shares[token])


def describe_source(shares: Tensor, ids: Tensor, tokenizer: CharTokenizer) -> str:
    """Where the last of `ids` mostly came from, or nothing if it was mostly written afresh."""
    if not (copied := sources(shares, ids, tokenizer)).sum() > 0.5:
        return ""
    at = int(copied.argmax())
    before, after = ids[max(0, at - CONTEXT) : at], ids[:-1][at + 1 : at + 1 + CONTEXT]
    context = f"{tokenizer.decode(before)}{{{tokenizer.decode(ids[-1:])}}}{tokenizer.decode(after)}"
    return f"  {at:>3}, {copied[at]:>4.0%}: {context!r}"


def copies(model: TinyReasonerModel, tokenizer: CharTokenizer, rollout: Rollout) -> list[tuple]:
    """(position, source, per cent), for each source of at least a twentieth of a chosen token.

    The source None is the share written afresh. Small sources are left out, so it is not the rest.
    """
    found = []
    chosen = (rollout.mask.nonzero()[:, 0] + 1).tolist()
    for at, shares in zip(chosen, pointer_shares(model, rollout)):
        copied = sources(shares, rollout.ids[: at + 1], tokenizer).tolist()
        origins = [(None, 1 - sum(copied)), *enumerate(copied)]
        found += [(at, source, round(100 * p)) for source, p in origins if p >= 0.05]
    return found
