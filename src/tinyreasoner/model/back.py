"""Back: a narrow LSTM reads the question from its end, before the main one reads it forwards.

Left to right, the 5 of "5 apples and 3 pears. How many apples?" is just a 5. This adds to each
character's embedding what comes after it. From `[REPLY]` on it adds nothing, so the sampler's step
and its noise are untouched. Beside each letter it is given two things that are slow to learn from
spelling alone: a vector for the word, and an echo, which tells where else that word occurs.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..kernels import lstm_sequence
from ..tokenizer import PAD, REPLY, CharTokenizer

WIDTH, WORD_SIZE = 96, 32
STEM = 4  # letters that stand for a word, so that "pear" and "pears" are one
BUCKETS = 8191  # stems are hashed, so there is no list of words
DISTANCES, STRIDE = 7, 12  # of a word's last use from the question's end, in characters
GAIN = 3  # an LSTM's output, and what Adam has learnt, are small beside an embedding
LETTERS = [ord(t.lower()) - 96 if len(t) == 1 and t.isalpha() else 0 for t in CharTokenizer.stoi]


class BackReader(nn.Module):
    def __init__(self, embed_size: int) -> None:
        super().__init__()
        self.words = nn.Embedding(BUCKETS, WORD_SIZE)
        self.echoes = nn.Embedding(2 * (DISTANCES + 1), embed_size)
        self.lstm = nn.LSTM(embed_size + WORD_SIZE, WIDTH)
        self.project = nn.Linear(WIDTH + WORD_SIZE, embed_size)
        nn.init.normal_(self.words.weight, std=0.2 / GAIN)  # so that an unknown word says little

    def forward(self, ids: Tensor, embedded: Tensor) -> Tensor:
        """`embedded` (rows, length, embed_size), changed wherever no `[REPLY]` has come yet."""
        asked = ((ids == REPLY).cumsum(dim=1) == 0) & (ids != PAD)
        if not asked.any():
            return embedded
        at = torch.arange(ids.shape[1], device=ids.device)
        end = (asked * at).amax(dim=1, keepdim=True)
        length = int(end.max()) + 1  # the replies need no work
        stem, start = stems((ids * asked)[:, :length])
        word, echo = GAIN * self.words(stem % BUCKETS), self.echoes(echoes(stem, start, end))
        x = torch.cat([embedded[:, :length] + echo, word], dim=2)

        mirror = (end - at[:length]).clamp_min(0)[:, :, None]  # turns each question round, or back
        after = self._read(x.gather(1, mirror.expand_as(x)))
        after = after.gather(1, mirror.expand_as(after))
        added = echo + self.project(torch.cat([GAIN * after, word], dim=2))
        return embedded + F.pad(added, (0, 0, 0, len(at) - length)) * asked[:, :, None]

    def _read(self, x: Tensor) -> Tensor:
        x = x.transpose(0, 1)  # (length, rows, size)
        if not x.is_cuda:
            return self.lstm(x)[0].transpose(0, 1)
        # cuDNN would round to TF32, and replay must match sampling closely.
        (w_ih, w_hh, b_ih, b_hh), zeros = self.lstm.all_weights[0], x.new_zeros(x.shape[1], WIDTH)
        return lstm_sequence(F.linear(x, w_ih, b_ih + b_hh), zeros, zeros, w_hh)[0].transpose(0, 1)


def stems(ids: Tensor) -> tuple[Tensor, Tensor]:
    """For each position, its word's first letters as one number (or 0), and where it starts."""
    letters = torch.tensor(LETTERS, device=ids.device)[ids]
    at, places = (torch.arange(n, device=ids.device) for n in (ids.shape[1], STEM))
    start = ((at + 1) * (letters == 0)).cummax(dim=1).values
    ahead = F.pad(letters, (0, STEM)).unfold(1, STEM, 1)  # (rows, length + 1, STEM)
    from_here = (ahead * (ahead > 0).cumprod(dim=2) * 27**places).sum(dim=2)
    return from_here.gather(1, start) * (letters > 0), start


def echoes(stem: Tensor, start: Tensor, end: Tensor) -> Tensor:
    """For each position: did its word come before, and how near the end does it come again?"""
    # A stable sort puts each stem's positions side by side, in the order of the text.
    ordered, where = stem.sort(dim=1, stable=True)
    first = where.gather(1, torch.searchsorted(ordered, stem))
    last = where.gather(1, torch.searchsorted(ordered, stem, right=True) - 1)
    distance = 1 + ((end - last) // STRIDE).clamp(0, DISTANCES - 1)
    again, before = start.gather(1, last) != start, first < start
    return (again * distance + before * (DISTANCES + 1)) * (stem > 0)
