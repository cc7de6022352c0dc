"""Think: blocks of attention between the LSTM's state and the output, as in a transformer.

The LSTM meets a story's facts before it knows the question, and cannot keep them all. Each block
looks back over its states, so one can find what is asked and the next the number that goes with
it. They run only where the model writes, which is about one position in five.
"""

from torch import Tensor, nn

from .copy_head import NEVER

BLOCKS, HEADS, HEAD_SIZE, MLP_SIZE = 3, 4, 24, 256
INNER = HEADS * HEAD_SIZE
NOTE_SIZE = BLOCKS * 2 * INNER  # every block's key and value


def by_head(x: Tensor) -> Tensor:  # (rows, length, INNER) -> (rows, HEADS, length, HEAD_SIZE)
    return x.unflatten(2, (HEADS, HEAD_SIZE)).transpose(1, 2)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, INNER))
        self.found = nn.Linear(INNER, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, MLP_SIZE), nn.GELU(), nn.Linear(MLP_SIZE, width)
        )

    def forward(self, x: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
        queries = by_head(self.query(x) * HEAD_SIZE**-0.5)
        shares = (queries @ keys.mT + bias).softmax(dim=3)  # (rows, HEADS, queries, length)
        found = shares @ values  # (rows, HEADS, queries, HEAD_SIZE)
        x = x + self.found(found.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Thinker(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.notes = nn.Linear(width, NOTE_SIZE)  # of a state alone, so the sampler can keep them
        self.blocks = nn.ModuleList(Block(width) for _ in range(BLOCKS))
        self.norm = nn.LayerNorm(width)

    def take_notes(self, states: Tensor) -> list[Tensor]:
        """The first block's keys and values, then the second's, and so on, each by head."""
        return [by_head(part) for part in self.notes(states).split(INNER, dim=2)]

    def forward(
        self,
        x: Tensor,  # (rows, queries, width): the states to think about
        notes: list[Tensor],  # `take_notes` of every state
        unseen: Tensor,  # (rows, queries, length): True for padding, and what is not read yet
    ) -> Tensor:
        bias = unseen[:, None].to(x.dtype) * NEVER
        for block, keys, values in zip(self.blocks, notes[::2], notes[1::2]):
            x = block(x, keys, values, bias)
        return self.norm(x)
