"""The copy head: the next character may be written afresh, or copied from any position read so far.

Tool use is mostly copying: operands into a call, results into the answer. A small LSTM cannot
hold a long string in its state, but it can point at one. One softmax covers the vocabulary and
the positions, and a character's probability is its own entry plus those of the positions that
hold it (a pointer mixture, as in Merity et al. 2016, arXiv:1609.07843). Position j scores

    query(h_t) . key(h_j, h_j-1)  +  query'(h_t) . key'(h_j+10, h_j+9)  +  bonus(h_t)[m]

The first two terms find where a copy starts: by what led up to j, and, once it has been read, by
what follows, since "5 apples" and "5 pears" are alike at the 5. The third carries a copy on. m
counts the characters before j that equal the last ones read: after "12" of "1234", "3" has m = 2.

Before it points, the head looks back: one ordinary attention over the same keys, whose result
joins h_t and the vocabulary's scores. That carries what cannot be copied, such as "times" to `*`
or "third" to `3`, which the LSTM alone learns far more slowly.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..tokenizer import FIRST_WRITABLE, PAD

HERE, AHEAD = KEY_PARTS = 64, 32  # sizes of key and key'
KEY_SIZE = HERE + AHEAD
LOOK_AHEAD = 10
MAX_MATCH = 12
NEVER = -1e9  # a log-probability of zero that, unlike -inf, is safe to multiply by 0


def rule_out(scores: Tensor) -> Tensor:
    """Forbid `[PAD]`, `[BOS]` and `[REPLY]` in the model itself, so sampling and replay agree."""
    scores[..., :FIRST_WRITABLE] = NEVER
    return scores


class CopyHead(nn.Module):
    def __init__(self, hidden_size: int, vocab_size: int) -> None:
        super().__init__()
        self.query = nn.Linear(hidden_size, KEY_SIZE)
        self.key = nn.Linear(2 * hidden_size, KEY_SIZE)
        self.bonus = nn.Linear(hidden_size, MAX_MATCH + 1)
        self.recall_query = nn.Linear(hidden_size, HERE)
        self.recall_to_state = nn.Linear(KEY_SIZE, hidden_size)
        self.recall_to_logits = nn.Linear(KEY_SIZE, vocab_size)
        self.share_out = nn.Softmax(dim=2)  # a module, so that `--explain` can watch it
        with torch.no_grad():  # from the start, longer matches are better
            self.bonus.bias.copy_(0.7 * torch.arange(MAX_MATCH + 1))

    def keys(self, states: Tensor) -> Tensor:  # (rows, length, width) -> (rows, length, KEY_SIZE)
        return self.key(torch.cat([states, F.pad(states, (0, 0, 1, -1))], dim=2))

    def forward(
        self,
        logits: Tensor,  # (rows, queries, vocabulary): scores for writing afresh
        states: Tensor,  # (rows, queries, width)
        ids: Tensor,  # (rows, length): what has been read
        keys: Tensor,  # (rows, length, KEY_SIZE)
        matches: Tensor,  # (rows, queries, length): m
        future: Tensor,  # like matches: True where a position has not been read yet
    ) -> Tensor:
        """Merged log-probabilities, shaped like `logits`."""
        key, key_ahead = keys[..., :HERE].mT, keys[..., HERE:].mT

        # Look back.
        relevance = self.recall_query(states) * HERE**-0.5 @ key
        relevance.masked_fill_(future | (ids == PAD)[:, None], NEVER)
        recalled = relevance.softmax(dim=2) @ keys  # (rows, queries, KEY_SIZE)
        states = states + self.recall_to_state(recalled)
        logits = logits + self.recall_to_logits(recalled)

        # Score the positions.
        query, query_ahead = self.query(states).split(KEY_PARTS, dim=2)
        ahead = (query_ahead * AHEAD**-0.5 @ key_ahead).masked_fill_(future, 0)
        ahead = F.pad(ahead, (0, LOOK_AHEAD))[:, :, LOOK_AHEAD:]  # j gets the score of j + 10
        bonus = self.bonus(states).gather(2, matches)
        scores = query * HERE**-0.5 @ key + ahead + bonus

        # Merge them with the vocabulary.
        scores.masked_fill_(future | (ids < FIRST_WRITABLE)[:, None], NEVER)
        shares = self.share_out(torch.cat([logits, scores], dim=2))
        written, copied = shares.split([logits.shape[2], ids.shape[1]], dim=2)
        merged = written.scatter_add(2, ids[:, None].expand_as(copied), copied)
        return rule_out(merged.clamp_min(1e-30).log())


def match_lengths(ids: Tensor, at: Tensor) -> Tensor:
    """m for every query position in `at` and every j: (rows, queries, length)."""
    length = ids.shape[1]
    padded = F.pad(ids, (MAX_MATCH, 0), value=PAD).to(torch.uint8)  # bytes compare fastest
    matches = padded.new_zeros(*at.shape, length)
    unbroken = torch.ones_like(matches)
    for back in range(MAX_MATCH):
        recent = padded.gather(1, at + MAX_MATCH - back)  # x[t - back]
        earlier = padded.narrow(1, MAX_MATCH - back - 1, length)  # x[j - 1 - back]
        unbroken &= (recent[:, :, None] ^ earlier[:, None]).eq_(0)  # ==, ten times faster
        matches += unbroken
    return matches.long()
