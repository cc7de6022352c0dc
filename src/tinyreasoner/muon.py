"""Muon (Jordan et al. 2024): momentum, with each matrix's update made nearly orthogonal.

A gradient is dominated by a few directions. Giving all directions the same size lets the rare
ones learn too, which matters when a run has only a few hundred steps. `torch.optim.Muon` does this
in bfloat16, which is many times slower on a CPU that lacks it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], lr: float, weight_decay: float = 0.0) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay, "momentum": 0.95})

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
