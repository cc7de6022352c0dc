"""Log-probabilities of fixed replies, at temperature 1 and with no noise."""

from collections.abc import Sequence

from tinyreasoner import TinyReasonerModel, transcript
from tinyreasoner.model.reading import predict, read_exactly
from tinyreasoner.run.batches import by_length
from tinyreasoner.transcript import Demonstration

import torch
from torch import Tensor


def token_log_probs(
    model: TinyReasonerModel, rows: Sequence[Demonstration]
) -> tuple[Tensor, Tensor]:
    """Log-probabilities (rows, longest - 1), and their mask. Tool results score 0."""
    _, mask = transcript.pad(list(rows), model.device)
    aligned = torch.zeros(mask.shape, device=model.device)
    for piece in by_length(range(len(rows)), lambda index: len(rows[index].ids), 2048):
        ids, own = transcript.pad([rows[index] for index in piece], model.device)
        inputs = ids[:, :-1]
        log_probs = predict(model, inputs, read_exactly(model, inputs), own)
        chosen = log_probs.gather(1, ids[:, 1:][own][:, None])
        aligned[piece, : own.shape[1]] = chosen.new_zeros(own.shape).masked_scatter(own, chosen)
    return aligned, mask


def reply_log_probs(model: TinyReasonerModel, rows: Sequence[Demonstration]) -> Tensor:
    """The sum over each reply: (rows,)."""
    if not rows:
        return torch.zeros(0, device=model.device)
    return token_log_probs(model, rows)[0].sum(dim=1)
