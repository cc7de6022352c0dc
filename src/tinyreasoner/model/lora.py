"""LoRA (Hu et al. 2021, arXiv:2106.09685): freeze every matrix W, and train W + BA of low rank."""

import copy
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .network import TinyReasonerModel


class Adapter(nn.Module):
    def __init__(self, weight: Tensor, rank: int) -> None:
        super().__init__()
        rows, columns = weight.shape
        # At this scale a step of B moves W as far as a step of W would, so one rate serves both.
        self.a = nn.Parameter(torch.randn(rank, columns).to(weight) / rank**0.5)
        self.b = nn.Parameter(weight.new_zeros(rows, rank))  # zero: training starts from W itself

    def forward(self, weight: Tensor) -> Tensor:
        return weight + self.b @ self.a


def with_reference(model: TinyReasonerModel, rank: int) -> dict[str, Any]:
    """Parts for an RL run to save, among them a frozen `reference`. At rank 0 there is no LoRA."""
    if rank:
        return attach(model, rank)
    return {"reference": copy.deepcopy(model).requires_grad_(False)}


def attach(model: TinyReasonerModel, rank: int) -> dict[str, Any]:
    """Adapt `model` in place, and return the two parts that a run must save to resume it.

    The `reference` is the model with its adapters off. It shares the frozen weights, so it costs
    no memory. The model's `state_dict` has W + BA merged, so its checkpoint loads like any other.
    """
    frozen = dict(model.requires_grad_(False).named_parameters())
    reference = copy.deepcopy(model, memo={id(weight): weight for weight in frozen.values()})
    adapters = nn.ModuleList()
    for path, weight in frozen.items():
        if weight.ndim == 2:
            owner, _, name = path.rpartition(".")
            adapters.append(Adapter(weight, rank))
            parametrize.register_parametrization(model.get_submodule(owner), name, adapters[-1])

    def merge(model: nn.Module, weights: dict[str, Tensor], *_: object) -> None:
        weights.clear()
        weights.update({path: attrgetter(path)(model).detach() for path in frozen})

    model.register_state_dict_post_hook(merge)
    return {"reference": reference, "adapters": adapters}
