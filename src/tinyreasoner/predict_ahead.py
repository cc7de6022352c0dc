"""Multi-token prediction by parallel heads (Gloeckle et al. 2024, arXiv:2404.19737).

Each extra head reads the state at t and guesses a token beyond the next, through the model's own
output layer. That presses the state to plan. The heads serve only training, so model.pt has none.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from .model import TinyReasonerModel


class AheadHeads(nn.Module):
    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.heads = nn.ModuleList(nn.Linear(width, width) for _ in range(count))

    def forward(
        self,
        model: TinyReasonerModel,
        states: Tensor,  # (rows, length - 1, width)
        ids: Tensor,  # (rows, length)
        mask: Tensor,  # (rows, length - 1): True where ids[:, 1:] is to be learnt
    ) -> Tensor:
        """The cross-entropies of all heads, summed over their targets."""
        loss, unbroken = states.new_zeros(()), mask
        for skip, head in enumerate(self.heads, start=1):
            # Only across a run of the model's own tokens, or it would guess what a tool returns.
            unbroken = unbroken[:, :-1] & mask[:, skip:]
            logits = model.logits(head(states[:, :-skip][unbroken]))
            loss = loss + F.cross_entropy(logits, ids[:, 1 + skip :][unbroken], reduction="sum")
        return loss
