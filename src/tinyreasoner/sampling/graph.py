"""The sampler's step on a GPU: recorded once as a CUDA graph, and then replayed for each token.

A step is about a hundred small kernels, and Python takes longer to launch each than the GPU to run
it. A graph launches them all at once. But it repeats them exactly, at the same addresses and sizes.
So here nothing shrinks, grows or moves: finished rows idle, unread positions are masked, and
whatever differs between calls is copied in, from the random numbers to the weights themselves.
"""

import gc
import math
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.nn import functional as F

from ..kernels.trust import attempt, require_close
from ..model import TinyReasonerModel
from ..model.memory import Memory
from ..model.stepping import predict_next, remember, stepper
from ..tokenizer import REPLY
from .batch import Start, choose

MAX_GRAPHS = 4  # each holds a Memory
STRIDE = 64  # tokens
STREAMS = 32  # torch has this many a device, and hands them out in turn
GRAPH_ON: WeakValueDictionary[torch.cuda.Stream, torch.cuda.CUDAGraph] = WeakValueDictionary()


class Sizes(NamedTuple):
    """Of a graph's buffers. They are rounded up, so that like calls share one graph."""

    questions: int
    group: int
    length: int  # of a question
    room: int  # for a reply

    @staticmethod
    def of(start: Start) -> "Sizes":
        questions, length = start.ids.shape
        length, room = (STRIDE * math.ceil(n / STRIDE) for n in (length, start.steps + 2))
        return Sizes(1 << (questions - 1).bit_length(), start.group, length, room)


class FixedBatch:
    """Does what ShrinkingBatch does, for any start of the same `Sizes`."""

    def __init__(self, model: TinyReasonerModel, start: Start) -> None:
        with torch.random.fork_rng(devices=[]):  # a plain model of our own: no LoRA, and no hooks
            self.model = TinyReasonerModel(**model.settings).to(model.norm.weight)
        self.model.requires_grad_(False)
        self.sizes = Sizes.of(start)
        zeros, rows = self.model.norm.weight.new_zeros, self.sizes.questions * start.group
        self.token, self.at = zeros(rows, dtype=torch.long), zeros(1, dtype=torch.long)
        self.state = zeros(model.lstm.num_layers, 2, rows, model.lstm.hidden_size)
        self.noise = torch.zeros_like(self.state)
        self.darts = None if start.greedy else zeros(rows, 1) + 0.5
        self.choices = zeros(3, rows)  # what `choose` gives
        self.memory = self._remember(start)
        self.temperature, self.top_k = start.temperature, start.top_k
        self.run: Callable[[], object] = self._advance

    def _remember(self, start: Start) -> Memory:
        """Of the questions, padded out to the full sizes."""
        questions, length = start.ids.shape
        padding = self.sizes.length - length, 0, 0, self.sizes.questions - questions
        ids, states = F.pad(start.ids, padding), F.pad(start.states, (0, 0, *padding))
        memory = remember(self.model, ids, states, start.group)
        memory.grow(self.sizes.room)
        return memory

    def begin(self, model: TinyReasonerModel, start: Start) -> None:
        self.model.load_state_dict(model.state_dict())  # a copy in place, so as they are now
        rows = len(start.ids) * start.group
        self.live = torch.arange(rows, device=model.device)
        for table in (self.token, self.at, self.state, self.noise):
            table.zero_()
        self.state[:, :, :rows] = torch.stack(list(map(torch.stack, start.state)))
        for table, given in zip(self.memory.tensors(), self._remember(start).tensors()):
            table.copy_(given)

    def _advance(self) -> None:
        """What the graph records. It may never ask the GPU for a value, as `if` or `int` would."""
        output, state = stepper(self.model)(self.token, self.state, self.noise)
        self.state.flatten(0, 1).copy_(torch.stack([part for layer in state for part in layer]))
        scores = predict_next(self.model, self.memory, self.token, output, self.at, self.sizes.room)
        self.choices.copy_(torch.stack(choose(scores, self.temperature, self.top_k, self.darts)))
        self.at.add_(1)

    def step(self, tokens: list[int], noise: Tensor | None, darts: Tensor | None) -> list[list]:
        self.token.index_copy_(0, self.live, torch.tensor(tokens, device=self.live.device))
        if noise is not None:
            self.noise.index_copy_(2, self.live, noise)
        if darts is not None and self.darts is not None:
            self.darts.index_copy_(0, self.live, darts)
        self.run()
        chosen, *log_probs = self.choices.index_select(1, self.live).tolist()
        return [list(map(int, chosen)), *log_probs]

    def keep(self, unfinished: list[int]) -> None:
        self.live = self.live[unfinished]


def free_stream(device: torch.device) -> torch.cuda.Stream:
    """One that no live graph was recorded on: a graph that dies frees its stream's workspace."""
    for _ in range(STREAMS):
        if (stream := torch.cuda.Stream(device)) not in GRAPH_ON:
            return stream
    raise RuntimeError("every stream holds a graph")


def record(work: Callable[[], object], device: torch.device) -> Callable[[], object]:
    """`work` as one launch. It must have run once, since libraries set up on a first call."""
    gc.collect()  # an old graph that was freed while this one records would spoil it
    stream = free_stream(device)
    graph = GRAPH_ON[stream] = torch.cuda.CUDAGraph()
    # The outer `with` gives the caller's stream back even after a failure. "thread_local" lets
    # another thread, such as NCCL's watchdog, use the GPU meanwhile.
    recording = torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local")
    spare = (generator := torch.cuda.default_generators[device.index]).clone_state()
    try:
        with torch.cuda.stream(stream), recording:
            work()
    except Exception as error:
        generator.graphsafe_set_state(spare)  # or it would think that it is still being recorded
        raise error.__context__ or error from None  # ending a failed capture fails too
    return graph.replay


class Graphs:
    """The few batches used last."""

    def __init__(self) -> None:
        self.batches: dict[tuple, FixedBatch] = {}
        self.failed = False

    def batch_for(self, model: TinyReasonerModel, start: Start) -> FixedBatch | None:
        """One that is ready for `start`, or None if graphs do not work here."""
        design = str(model.settings), model.device, model.norm.weight.dtype
        key = *design, Sizes.of(start), start.temperature, start.top_k
        if (batch := self.batches.pop(key, None)) is None and not self.failed:
            if len(self.batches) == MAX_GRAPHS:
                del self.batches[next(iter(self.batches))]
            batch = attempt("sampler_step", lambda: _recorded(model, start))
        if batch is None:
            self.failed = True
            return None
        self.batches[key] = batch
        batch.begin(model, start)
        return batch


@torch.no_grad()
def _recorded(model: TinyReasonerModel, start: Start) -> FixedBatch:
    """A batch whose graph has taken two steps as the plain code takes them."""
    batch = FixedBatch(model, start)

    def two_steps() -> list[Tensor]:
        batch.begin(model, start)
        for _ in range(2):
            batch.step([REPLY] * len(batch.live), None, None)
        return [batch.state.clone(), batch.choices[1].exp(), batch.at.float()]

    expected = two_steps()
    batch.run = record(batch.run, model.device)
    require_close(two_steps(), expected)
    return batch
