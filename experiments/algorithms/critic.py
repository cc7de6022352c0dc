"""PPO's critic: a second LSTM, which predicts the reward still to come before each token."""

import copy

from tinyreasoner import Rollout, TinyReasonerModel
from tinyreasoner.run.batches import by_length

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence


class Critic(nn.Module):
    def __init__(self, start: TinyReasonerModel) -> None:
        """It begins as the policy's reader, whose states already show when a question is new."""
        super().__init__()
        self.reader = copy.deepcopy(nn.Sequential(start.embedding, start.lstm))
        self.norm, self.value = copy.deepcopy(start.norm), nn.Linear(start.lstm.hidden_size, 1)
        nn.init.zeros_(self.value.weight)
        nn.init.constant_(self.value.bias, 0.5)

    def forward(self, rollouts: list[Rollout]) -> Tensor:
        """Values (rows, longest - 1), aligned with each rollout's mask. It sees no noise."""
        ids = pad_sequence([r.ids[:-1] for r in rollouts], batch_first=True)
        ids = ids.to(self.value.weight.device)
        values = torch.zeros_like(ids, dtype=torch.float)
        for piece in by_length(range(len(ids)), lambda row: len(rollouts[row].mask), 4096):
            length = len(rollouts[piece[0]].mask)
            states, _ = self.reader(ids[piece, :length])
            values[piece, :length] = self.value(self.norm(states))[:, :, 0]
        return values
