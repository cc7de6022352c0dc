"""How a gradient becomes a step: by Muon, or by Adam alone.

Muon (Jordan et al. 2024) is momentum, with each matrix's update made nearly orthogonal.

A gradient is dominated by a few directions. Giving all directions the same size lets the rare
ones learn too, which matters when a run has only a few hundred steps. `torch.optim.Muon` does this
in bfloat16, which is many times slower on a CPU that lacks it.
"""

from typing import Any

import torch
from torch import Tensor, nn

from ..errors import InputError

Optimizers = dict[str, torch.optim.Optimizer]  # by the names under which a run saves them
OPTIMIZERS = "muon", "adam"
INNER = "lstm", "copy_head", "back.project", "think"


def make_optimizers(
    trained: nn.Module, optimizer: str, momentum: float, weight_decay: float = 0.0
) -> Optimizers:
    """Muon takes the matrices inside the model, and leaves its two ends and vectors to Adam."""
    if optimizer == "adam":
        if weight_decay:
            raise InputError("--weight-decay needs --optimizer muon")
        return {"optimizer": torch.optim.Adam(trained.parameters())}
    inner = {
        parameter: parameter.ndim == 2 and any(part in path for part in INNER)
        for path, parameter in trained.named_parameters()
        if parameter.requires_grad
    }
    matrices, others = [p for p in inner if inner[p]], [p for p in inner if not inner[p]]
    return {
        "muon": Muon(matrices, {"momentum": momentum, "weight_decay": weight_decay}),
        "adam": torch.optim.Adam(others, betas=(0.9, 0.95)),
    }


def rate_at(step: int, steps: int, peak: float, warm_up: int) -> float:
    """The learning rate of a step, from 1: it warms up, holds, and falls over the last 40%.

    Adam's first steps move every weight by the full rate, however noisy its gradient. Without the
    warm-up they can ruin a trained model, and RL cannot recover from that: see docs/design.md.
    """
    rising = step / warm_up if warm_up else 1
    falling = (1 - (step - 1) / steps) / 0.4
    return peak * min(rising, 1, falling)


def take_step(trained: nn.Module, optimizers: Optimizers, rate: float) -> float:
    """Clip the gradient to a norm of 1 and follow it. Return the norm that it had."""
    norm = nn.utils.clip_grad_norm_(trained.parameters(), 1.0)
    # When every group is tied there is no gradient. Muon would scale what is left of its momentum
    # up to a full step, again and again, and walk the model off a cliff.
    if norm != 0:
        for optimizer in optimizers.values():
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
    return float(norm)


class Muon(torch.optim.Optimizer):
    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                average = self.state[matrix].setdefault("average", torch.zeros_like(matrix))
                average.lerp_(matrix.grad, 1 - group["momentum"])
                update = orthogonalize(matrix.grad.lerp(average, group["momentum"]))  # Nesterov
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                # This scale gives updates the size of Adam's, so one rate serves both.
                matrix.sub_(update, alpha=group["lr"] * 0.2 * max(matrix.shape) ** 0.5)


def orthogonalize(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which move every singular value close to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T  # the Gram matrix of the short side is the small one
    x = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.7750, alpha=2.0315)
        x = torch.addmm(x, polynomial, x, beta=3.4445)
    return x
