"""A rollout for people to read: briefly, or token by token."""

import torch
from torch import Tensor

from .model import TinyReasonerModel
from .policy import replay
from .rollout import Rollout
from .tokenizer import EOS, STOP, TOOL_OF, CharTokenizer

CALL, RESULT, PLAIN = "\033[36m", "\033[33m", "\033[0m"  # cyan, yellow
UNFINISHED = {
    "max_len": "(out of room: try a larger --max-len)",
    "max_calls": "(stopped after too many calls)",
    "prompt_too_long": "(the question leaves no room for a reply: try a larger --max-len)",
}
CONTEXT = 6  # tokens shown on each side of a copied one


def render(rollout: Rollout, tokenizer: CharTokenizer, colour: bool) -> str:
    """The reply, with a line for each call: `[SYMPY] 6*7 -> 42`."""
    call, result, plain = (CALL, RESULT, PLAIN) if colour else ("", "", "")
    start = rollout.reply_start
    text, in_call = "", False
    for token, chosen in zip(rollout.ids[start + 1 :].tolist(), rollout.mask[start:].tolist()):
        if token in TOOL_OF and not in_call:
            text, in_call = f"{text}{call}{tokenizer.itos[token]} ", True
        elif token == STOP and in_call:
            text, in_call = f"{text}{plain} -> {result}", False
        elif token == STOP and not chosen:
            text += f"{plain}\n"
        elif token != EOS:
            text += tokenizer.itos[token]
    return f"{text}{plain}\n{UNFINISHED.get(rollout.finish, '')}".strip()


def explain(
    model: TinyReasonerModel, tokenizer: CharTokenizer, rollout: Rollout, colour: bool
) -> str:
    """A line a token: who wrote it, how likely it was, and where it was copied from."""
    ids, start = rollout.ids.tolist(), rollout.reply_start
    chosen = [False, *rollout.mask.tolist()]
    log_probs, shares = iter(rollout.log_probs.tolist()), iter(pointer_shares(model, rollout))
    lines = [f"{'at':>4}  {'token':<21}{'writer':<10}mask  probability  copied from"]
    for at, token in enumerate(ids):
        writer = "question" if at <= start else "model" if chosen[at] else "tool"
        line = f"{at:>4}  {tokenizer.itos[token]!r:<21}{writer:<10}{int(chosen[at]):>4}"
        if chosen[at]:
            line += f"{torch.e ** next(log_probs):>13.3f}"
            if (row := next(shares, None)) is not None:
                line += describe_source(row, rollout.ids[: at + 1], tokenizer)
        tint = {"model": CALL, "tool": RESULT}.get(writer) if colour else None
        lines.append(f"{tint}{line}{PLAIN}" if tint else line)
    return "\n".join([*lines, UNFINISHED.get(rollout.finish, ""), rollout.text])


@torch.no_grad()
def pointer_shares(model: TinyReasonerModel, rollout: Rollout) -> list[Tensor]:
    """For each chosen token, the copy head's one softmax: (vocabulary + positions,)."""
    shares: list[Tensor] = []
    if model.copy_head:
        head = model.copy_head.share_out
        with head.register_forward_hook(lambda _, __, output: shares.extend(output[0].cpu())):
            replay(model, [rollout])
    return shares


def describe_source(shares: Tensor, ids: Tensor, tokenizer: CharTokenizer) -> str:
    """Where the last of `ids` mostly came from, or nothing if it was mostly written afresh."""
    token, earlier = int(ids[-1]), ids[:-1]
    written, copied = shares[token], shares[tokenizer.vocab_size :][: len(earlier)]
    copied = copied * (earlier == token)
    if copied.sum() <= written:
        return ""
    at = int(copied.argmax())
    before, after = earlier[max(0, at - CONTEXT) : at], earlier[at + 1 : at + 1 + CONTEXT]
    context = f"{tokenizer.decode(before)}{{{tokenizer.decode([token])}}}{tokenizer.decode(after)}"
    return f"  {at:>3}, {copied[at] / (copied.sum() + written):>4.0%}: {context!r}"
