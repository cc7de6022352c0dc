"""Multi-token prediction by parallel heads (Gloeckle et al. 2024, arXiv:2404.19737).

Each extra head reads the state at t and guesses a token beyond the next, through the model's own
output layer. That presses the state to plan. The heads serve only training, so model.pt has none.
"""

from torch import Tensor, nn
from torch.nn import functional as F

from .copy_head import rule_out
from .network import TinyReasonerModel


class AheadHeads(nn.Module):
    def __init__(self, model: TinyReasonerModel, count: int, weight: float) -> None:
        """Join `model`, to be trained with it, but stay out of its checkpoint."""
        super().__init__()
        width, self.weight = model.lstm.hidden_size, weight
        self.heads = nn.ModuleList(nn.Linear(width, width) for _ in range(count))
        self.output = model.output.forward  # not the module, which would then be saved with ours
        model.add_module("ahead", self.to(model.device))
        model.register_state_dict_post_hook(_leave_out_heads)

    def forward(
        self,
        states: Tensor,  # (rows, length - 1, width)
        ids: Tensor,  # (rows, length)
        mask: Tensor,  # (rows, length - 1): True where ids[:, 1:] is to be learnt
    ) -> Tensor:
        """The weighted cross-entropies of all heads, summed over their targets."""
        loss, unbroken = states.new_zeros(()), mask
        for skip, head in enumerate(self.heads, start=1):
            # Only across a run of the model's own tokens, or it would guess what a tool returns.
            unbroken = unbroken[:, :-1] & mask[:, skip:]
            logits = rule_out(self.output(head(states[:, :-skip][unbroken])))
            loss = loss + F.cross_entropy(logits, ids[:, 1 + skip :][unbroken], reduction="sum")
        return self.weight * loss


def _leave_out_heads(model: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
    for path in [path for path in weights if path.startswith("ahead.")]:
        del weights[path]
