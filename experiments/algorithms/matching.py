"""BCO's distribution matching, for when good and bad replies answer different kinds of prompt."""

from functools import partial

from tinyreasoner import InputError, TinyReasonerModel
from tinyreasoner.model.reading import read_exactly
from tinyreasoner.tokenizer import PAD

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from .preferences import Reply

PROMPTS_A_LABEL = 1024


class PromptClassifier(nn.Linear):
    """Logistic regression on a prompt's embedding: is it one of those that had good replies?"""

    def __init__(self, reference: TinyReasonerModel) -> None:
        super().__init__(reference.lstm.hidden_size, 1, device=reference.device)
        self.read = partial(read_exactly, reference)

    @torch.no_grad()
    def embed(self, replies: list[Reply]) -> Tensor:
        """The mean of the reference's states over each prompt: (replies, width)."""
        prompts = [torch.tensor(r.row.ids[: r.row.mask.index(True) + 1]) for r in replies]
        ids = pad_sequence(prompts, batch_first=True).to(self.weight.device)
        real = (ids != PAD)[:, :, None]
        return (self.read(ids) * real).sum(dim=1) / real.sum(dim=1)

    def fit(self, replies: list[Reply]) -> None:
        """With balanced classes and a penalty of |w|^2 / 2, as scikit-learn would by default."""
        labels = [
            [r for r in replies if r.good == good][:PROMPTS_A_LABEL] for good in (True, False)
        ]
        if not all(labels):
            raise InputError("--udm needs both good and bad replies")
        good, bad = map(self.embed, labels)
        optimizer = torch.optim.LBFGS(
            self.parameters(), max_iter=200, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimizer.zero_grad()
            fit = F.softplus(-self(good)).mean() + F.softplus(self(bad)).mean()
            total = fit + self.weight.square().sum() / (len(good) + len(bad))
            total.backward()
            return total

        optimizer.step(loss)

    @torch.no_grad()
    def probability(self, replies: list[Reply]) -> Tensor:
        return self(self.embed(replies))[:, 0].sigmoid()
