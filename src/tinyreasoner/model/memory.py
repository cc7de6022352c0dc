"""What attention needs of each position read, kept so that nothing is worked out twice.

Sampling reads all of it at every token, so its speed is set by how much there is. A group's replies
share their question, which is most of a transcript: its notes are kept once for the whole group.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


class Seats:
    """Where each row sits in a grid of (questions, group). A finished row leaves its seat empty."""

    def __init__(self, questions: int, group: int, device: torch.device) -> None:
        self.group = group
        self.of_row = torch.arange(questions * group, device=device)
        self.sitters = self.of_row.clone()  # each seat's row. An empty seat names any row

    def product(self, x: Tensor, table: Tensor) -> Tensor:
        """`x @ table`, each row of x (rows, ..., 1, n) with its question's (questions, ..., n, m).

        A group's rows become the rows of one matrix, so the table is read once for them all.
        """
        seated = x.index_select(0, self.sitters).unflatten(0, (-1, self.group))
        found = seated.transpose(1, -2).squeeze(1) @ table  # (questions, ..., group, m)
        return found.unsqueeze(1).transpose(1, -2).flatten(0, 1).index_select(0, self.of_row)


@dataclass
class Notes:
    """A vector for each position. Under `@` it acts as one tensor of (rows, ..., length, size)."""

    seats: Seats
    asked: Tensor  # (questions, ..., question's length, size)
    written: Tensor  # (rows, ..., reply's length, size)
    transposed: bool = False

    def __getitem__(self, index: Any) -> "Notes":
        return Notes(self.seats, self.asked[index], self.written[index])

    @property
    def mT(self) -> "Notes":
        return Notes(self.seats, self.asked.mT, self.written.mT, transposed=True)

    def __rmatmul__(self, x: Tensor) -> Tensor:
        if self.transposed:  # queries @ keys.mT: a score for each position
            return torch.cat([self.seats.product(x, self.asked), x @ self.written], dim=-1)
        # shares @ values: a weighted sum over the positions
        of_question, of_reply = x.tensor_split([self.asked.shape[-2]], dim=-1)
        return self.seats.product(of_question, self.asked) + of_reply @ self.written


class Memory:
    def __init__(
        self,
        ids: Tensor,  # (questions, length), padded on the left
        matches: Tensor,  # like ids: the copy head's m
        last: Tensor,  # (questions, 1, width): the newest state
        notes: list[Tensor],  # (questions, ..., length, size) each
        group: int,
    ) -> None:
        self.seats, self.question_length = Seats(len(ids), group, ids.device), ids.shape[1]
        # These are small, so each row has its own.
        self.ids, self.matches, self.last = (
            table.repeat_interleave(group, dim=0) for table in (ids, matches, last)
        )
        # Contiguous, each head's positions lie side by side, as attention reads them.
        self.asked = [table.contiguous() for table in notes]
        self.written = [table[..., :0, :].repeat_interleave(group, dim=0) for table in notes]

    @property
    def room(self) -> int:
        """For a reply's tokens."""
        return self.ids.shape[1] - self.question_length

    def grow(self, extra: int) -> None:
        self.ids, self.matches = F.pad(self.ids, (0, extra)), F.pad(self.matches, (0, extra))
        self.written = [F.pad(table, (0, 0, 0, extra)) for table in self.written]

    def notes(self, reply_length: int) -> list[Any]:
        """Each table as `Notes`, which stand in for tensors."""
        pairs = zip(self.asked, self.written)
        return [Notes(self.seats, asked, own[..., :reply_length, :]) for asked, own in pairs]

    def tensors(self) -> list[Tensor]:
        return [self.ids, self.matches, self.last, *self.asked, *self.written]

    def keep(self, rows: list[int]) -> None:
        """Keep these rows, in this order, and the questions that they answer."""
        self.ids, self.matches, self.last, *self.written = _move_up(
            [self.ids, self.matches, self.last, *self.written], rows
        )
        seats = self.seats
        taken = [divmod(seat, seats.group) for seat in seats.of_row[rows].tolist()]
        questions = fill_gaps(sorted({question for question, _ in taken}))
        self.asked = _move_up(self.asked, questions)
        first_seat = {question: seats.group * place for place, question in enumerate(questions)}
        seats.of_row = seats.of_row.new_tensor([first_seat[q] + member for q, member in taken])
        seats.sitters = seats.of_row.new_zeros(len(questions) * seats.group)
        seats.sitters[seats.of_row] = torch.arange(len(rows), device=seats.of_row.device)


def fill_gaps(kept: list[int]) -> list[int]:
    """The same rising indices, in an order that moves the fewest: the last ones fill the gaps."""
    last, staying = reversed(kept), set(kept)
    return [place if place in staying else next(last) for place in range(len(kept))]


def _move_up(tables: list[Tensor], order: list[int]) -> list[Tensor]:
    """`table[order]` of each, in place, for an order from `fill_gaps`."""
    gaps = [place for place, row in enumerate(order) if place != row]
    for table in tables if gaps else []:
        table[gaps] = table[[order[gap] for gap in gaps]]
    return [table[: len(order)] for table in tables]
