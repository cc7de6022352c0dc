"""Log-probabilities of fixed replies, at temperature 1 and with no noise."""

from collections.abc import Sequence

from tinyreasoner import TinyReasonerModel, transcript
from tinyreasoner.model.reading import predict, read
from tinyreasoner.run.batches import by_length
from tinyreasoner.transcript import Demonstration

import torch
from torch import Tensor


def token_log_probs(
    model: TinyReasonerModel, rows: Sequence[Demonstration]
) -> tuple[Tensor, Tensor]:
    """Log-probabilities (rows, longest - 1), and their mask. Tool results score 0."""
    ids, mask = transcript.pad(list(rows), model.device)
    log_probs = predict(model, ids[:, :-1], read(model, ids[:, :-1]), mask)
    chosen = log_probs.gather(1, ids[:, 1:][mask][:, None])
    return chosen.new_zeros(mask.shape).masked_scatter(mask, chosen), mask


def reply_log_probs(model: TinyReasonerModel, rows: Sequence[Demonstration]) -> Tensor:
    """The sum over each reply: (rows,)."""
    sums = torch.zeros(len(rows), device=model.device)
    for piece in by_length(range(len(rows)), lambda index: len(rows[index].ids), 4096):
        sums[piece] = token_log_probs(model, [rows[index] for index in piece])[0].sum(dim=1)
    return sums
