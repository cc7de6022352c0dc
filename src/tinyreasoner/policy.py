"""The model as a policy: how likely were the tokens that it chose?

Sampling asks this a token at a time and with no gradient. `replay` asks again for whole rollouts,
with gradient, and must get the same numbers: same ids, same temperature, same noise.
`reference.replay` does that in a few lines, and this is the same for a batch.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from .model import TinyReasonerModel
from .model.copy_head import rule_out
from .model.reading import State, embed, predict, read_exactly, read_left_padded
from .rollout import Rollout
from .tokenizer import PAD, CharTokenizer


def replay(model: TinyReasonerModel, rollouts: Sequence[Rollout]) -> Tensor:
    """Log-probabilities (rows, longest - 1), aligned with each rollout's mask and 0 outside it."""
    mask = pad_sequence([rollout.mask for rollout in rollouts], batch_first=True).to(model.device)
    aligned = torch.zeros(mask.shape, device=model.device)
    rollouts = [rollout for rollout in rollouts if len(rollout.log_probs)]
    return aligned.masked_scatter(mask, choices(model, rollouts)[0]) if rollouts else aligned


def choices(model: TinyReasonerModel, rollouts: Sequence[Rollout]) -> tuple[Tensor, Tensor]:
    """Log-probabilities of what was chosen (tokens,), and of all else (tokens, vocabulary).

    `tokens` counts the chosen tokens of the first rollout, then those of the second, and so on.
    """
    # With no noise a group is often copies of a few replies, and each need be read only once.
    # A noisy rollout is like no other, so it is its own key.
    keys = [(*r.ids.tolist(), *r.mask.tolist()) if r.noise is None else r for r in rollouts]
    distinct = dict(zip(keys, rollouts))
    ids, states, chosen = reread(model, list(distinct.values()))
    logits = predict(model, ids, states, chosen)  # (the distinct rollouts' tokens, vocabulary)
    if len(distinct) < len(rollouts):  # give each copy the rows of its original
        lengths = [len(rollout.log_probs) for rollout in distinct.values()]
        by_key = dict(zip(distinct, logits.split(lengths)))
        logits = torch.cat([by_key[key] for key in keys])

    # Score each token at the temperature that it was drawn at. Both of these are (tokens,).
    temperatures = torch.cat([torch.full_like(r.log_probs, r.temperature or 1) for r in rollouts])
    tokens = torch.cat([r.ids[1:][r.mask] for r in rollouts]).to(model.device)
    log_probs = tempered(logits, temperatures.to(model.device)[:, None])
    return log_probs.gather(1, tokens[:, None])[:, 0], log_probs


def reread(model: TinyReasonerModel, rollouts: Sequence[Rollout]) -> tuple[Tensor, Tensor, Tensor]:
    """Ids (rows, length), their states (rows, length, width), and where a choice came next.

    As in the sampler, questions are padded on the left and replies on the right, so that every
    `[REPLY]` is in one column.
    """
    starts = [rollout.reply_start for rollout in rollouts]
    questions = [r.ids[:start].tolist() for r, start in zip(rollouts, starts)]
    replies = pad_sequence([r.ids[start:] for r, start in zip(rollouts, starts)], batch_first=True)
    chosen = pad_sequence([r.mask[start:] for r, start in zip(rollouts, starts)], batch_first=True)
    noise = stack_noise(model, rollouts, replies.shape[1])
    first_noise, later_noise = (None, None) if noise is None else (noise[0], noise[1:])

    ids, states, rows, state = read_questions(model, questions, first_noise)
    inputs = replies[:, :-1].to(model.device)  # nothing is predicted from the last token
    reply_states = read_exactly(model, inputs, state, later_noise)
    return (
        torch.cat([ids[rows], inputs], dim=1),
        torch.cat([states.index_select(0, rows), reply_states], dim=1),
        torch.nn.functional.pad(chosen.to(model.device), (ids.shape[1], 0)),  # none in a question
    )


def read_questions(
    model: TinyReasonerModel, questions: list[list[int]], noise: Tensor | None
) -> tuple[Tensor, Tensor, Tensor, State]:
    """Read each distinct question once, however many rollouts share it.

    Returns their ids and states, padded on the left; the index of each row's question among them;
    and each row's LSTM state with its first `noise` (layers, 2, rows, width) added.
    """
    distinct: dict[tuple[int, ...], int] = {}
    # A question is numbered when it is first met.
    indices = [distinct.setdefault(tuple(question), len(distinct)) for question in questions]
    longest = max(map(len, distinct))
    ids = torch.tensor([(PAD,) * (longest - len(q)) + q for q in distinct], device=model.device)
    states, state = read_left_padded(model, ids)
    states = states * (ids != PAD)[:, :, None]  # the first key looks back at zeros, padded or not
    rows = torch.tensor(indices, device=model.device)
    state = [(h.index_select(0, rows), c.index_select(0, rows)) for h, c in state]
    if noise is not None:
        state = [(h + first[0], c + first[1]) for (h, c), first in zip(state, noise)]
    return ids, states, rows, state


def stack_noise(
    model: TinyReasonerModel, rollouts: Sequence[Rollout], length: int
) -> Tensor | None:
    """The rollouts' noise as one tensor: (length, layers, 2, rows, width)."""
    if all(rollout.noise is None for rollout in rollouts):
        return None
    shape = length, model.lstm.num_layers, 2, len(rollouts), model.lstm.hidden_size
    noise = torch.zeros(shape, device=model.device)
    for row, rollout in enumerate(rollouts):
        if rollout.noise is not None:
            noise[: len(rollout.noise), :, :, row] = rollout.noise
    return noise


@torch.no_grad()
def hidden_states(model: TinyReasonerModel, transcript: Rollout | str) -> Tensor:
    """Each layer's output for each token: (layers, length, width). A rollout brings its noise."""
    noise: dict[int, Tensor] = {}  # by the position that it precedes
    if isinstance(transcript, str):
        ids = torch.tensor(CharTokenizer().encode(transcript), dtype=torch.long)
    else:
        ids = transcript.ids
        if transcript.noise is not None:
            noise = dict(enumerate(transcript.noise.to(model.device), transcript.reply_start))
    h = c = torch.zeros(model.lstm.num_layers, model.lstm.hidden_size, device=model.device)
    outputs = h.new_empty(len(h), len(ids), h.shape[1])
    for at, embedded in enumerate(embed(model, ids[None].to(model.device), all_question=True)[0]):
        if at in noise:
            h, c = h + noise[at][:, 0], c + noise[at][:, 1]
        with torch.backends.cudnn.flags(enabled=False):  # cuDNN would round to TF32
            _, (h, c) = model.lstm(embedded[None], (h, c))
        outputs[:, at] = h
    return outputs


def tempered(logits: Tensor, temperature: Tensor | float) -> Tensor:
    """Log-probabilities at a temperature. Greedy choices, at 0, are to be scored at 1."""
    coldest = 1e-6  # as good as greedy. Any colder, and the scores would sink below NEVER
    divisor = torch.as_tensor(temperature).clamp_min(coldest)
    return rule_out(logits / divisor).log_softmax(dim=-1)
