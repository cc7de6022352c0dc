"""The loss of supervised fine-tuning."""

from torch import Tensor

from ..tokenizer import FIRST_WRITABLE


def smoothed_cross_entropy(log_probs: Tensor, targets: Tensor, smoothing: float) -> Tensor:
    """-(1 - s) log p(target) - s mean(log p), for (tokens, vocabulary) and (tokens,).

    Smoothing keeps the model a little unsure. Without it most of GRPO's groups are eight copies of
    one reply. The mean leaves out the tokens that the model rules out.
    """
    right = log_probs.gather(1, targets[:, None])[:, 0]
    return -(1 - smoothing) * right - smoothing * log_probs[:, FIRST_WRITABLE:].mean(dim=1)
