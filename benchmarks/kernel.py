"""The fused step against PyTorch's own ways to take a noisy, masked step. Needs a GPU.

    python benchmarks/kernel.py

A step is a token's way through both layers, matrix products included. Values are checked first.
"""

import argparse
import copy
import sys
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import torch
from timing import side_by_side
from torch import Tensor

from tinyreasoner import CharTokenizer, Sampler, TinyReasonerModel, load, tasks
from tinyreasoner.kernels import kernel_for
from tinyreasoner.model.stepping import stepper

STEPS = 50  # in one timing, and in one graph

# step(token, state, noise, active) -> (output, state), as `stepper` returns it
Step = Callable[..., tuple[Tensor, Any]]


def lstm_cell_stepper(model: TinyReasonerModel) -> Step:
    weights = model.lstm.all_weights

    def step(token: Tensor, state: Any, noise: Tensor, active: Tensor | None = None) -> Any:
        x = model.embedding(token)
        states: list[Tensor] = []
        for layer, hidden in zip(weights, state):
            states += torch.lstm_cell(x, tuple(hidden), *layer)
            x = states[-2]
        new = torch.stack(states).view_as(noise) + noise  # stacked, to need the fewest launches
        return x, new if active is None else new.where(active[:, None], state)

    return step


def cudnn_stepper(model: TinyReasonerModel) -> Step:
    def step(token: Tensor, state: Any, noise: Tensor, active: Tensor | None = None) -> Any:
        state = stacked(state).transpose(0, 1)  # (2, layers, rows, width)
        output, new = model.lstm(model.embedding(token[:, None]), tuple(state.contiguous()))
        new = torch.stack(new).add_(noise.transpose(0, 1))
        new = new if active is None else new.where(active[:, None], state)
        return output[:, 0], new.transpose(0, 1)

    return step


def stacked(state: Any) -> Tensor:  # -> (layers, 2, rows, width)
    if isinstance(state, Tensor):
        return state
    return torch.stack([part for layer in state for part in layer]).unflatten(0, (-1, 2))


STEPPERS = {
    "fused": stepper,
    "lstm_cell": lstm_cell_stepper,
    "cuDNN": cudnn_stepper,
}


def captured(work: Callable[[], Any]) -> tuple[torch.cuda.CUDAGraph, Any]:
    graph = torch.cuda.CUDAGraph()
    work()  # libraries set themselves up on a first call, which a graph may not hold
    with torch.cuda.graph(graph):
        result = work()
    return graph, result


def time_steps(model: TinyReasonerModel, rows: int) -> dict[str, float]:
    """Microseconds a step. Each step starts from the state that the last one left."""
    shape = model.lstm.num_layers, 2, rows, model.lstm.hidden_size
    first, noise = torch.randn(shape).cuda(), 0.1 * torch.randn(STEPS, *shape, device="cuda")
    tokens = torch.randint(len(model.embedding.weight), (STEPS, rows), device="cuda")
    inputs = list(zip(tokens, noise, torch.rand(STEPS, rows, device="cuda") < 0.9))

    def run(step: Step, state: Any) -> Any:
        for token, epsilon, active in inputs:
            _, state = step(token, state, epsilon, active)
        return state

    exact = run(lstm_cell_stepper(copy.deepcopy(model).double()), first.double())
    contestants: dict[str, Callable[[], object]] = {}
    for name, make in STEPPERS.items():
        work = contestants[name] = partial(run, make(model), first)
        graph, from_graph = captured(work)
        contestants[f"{name}, graph"] = graph.replay
        graph.replay()
        for state in (work(), from_graph):
            error = float((stacked(state) - exact).norm() / exact.norm())
            tf32 = torch.backends.cudnn.allow_tf32
            assert error < (2e-3 if tf32 else 1e-5), f"{name} is off by {error}"
    return {name: 1e6 * seconds / STEPS for name, seconds in side_by_side(contestants, 20).items()}


def in_graphs(step: Step) -> Step:
    """`step` through a CUDA graph for each number of rows. Graphs read and write fixed buffers."""
    graphs: dict[int, Any] = {}

    def replayed(token: Tensor, state: Any, noise: Tensor) -> Any:
        inputs = token, stacked(state), noise
        if len(token) not in graphs:
            buffers = [tensor.clone() for tensor in inputs]
            graphs[len(token)] = buffers, *captured(lambda: step(*buffers))
        buffers, graph, result = graphs[len(token)]
        for buffer, tensor in zip(buffers, inputs):
            buffer.copy_(tensor)
        graph.replay()
        return result

    return replayed


def time_rollouts(model: TinyReasonerModel) -> dict[str, float]:
    """Milliseconds for 16 questions x 8 noisy rollouts, with each step in the real sampler."""
    prompts = [tasks.generate(str(seed), {"operations": 1}).prompt for seed in range(16)]

    def generate(step: Step) -> None:
        generator = torch.Generator("cuda").manual_seed(0)
        sampler = Sampler(model, CharTokenizer(), "cuda")
        with patch("tinyreasoner.sampling.sampler.stepper", lambda _: step):
            sampler.generate(prompts, 8, noise_std=0.1, generator=generator)

    contestants = {}
    for name, make in STEPPERS.items():
        contestants[name] = partial(generate, make(model))
        contestants[f"{name}, graph"] = partial(generate, in_graphs(make(model)))
    return {name: 1e3 * seconds for name, seconds in side_by_side(contestants, 7).items()}


def report(title: str, times: dict[str, float]) -> None:
    def ratio(graph: bool | None) -> float:
        kept = {n: t for n, t in times.items() if graph in (None, "graph" in n)}
        ours = min(t for n, t in kept.items() if "fused" in n)
        return min(t for n, t in kept.items() if "fused" not in n) / ours

    figures = "".join(f"{time:18.1f}" for time in times.values())
    print(f"{title:<22}{figures}{ratio(False):9.2f}x{ratio(None):9.2f}x")


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", help="the model for whole rollouts, if not the shipped one")
    arguments = parser.parse_args()
    if not torch.cuda.is_available() or not kernel_for(torch.device("cuda", 0)):
        sys.exit("error: this benchmark needs a CUDA GPU on which the kernel loads")
    torch.manual_seed(0)
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    names = "".join(f"{name:>18}{name + ', graph':>18}" for name in STEPPERS)
    print(f"{'':<22}{names}{'no graph':>10}{'best':>10}")
    model = TinyReasonerModel(CharTokenizer().vocab_size).cuda()
    for precision in ("TF32", "float32"):  # of the products, for all alike
        torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = (
            precision == "TF32"
        )
        for rows in (1, 128, 4096):
            report(f"{precision}, {rows} rows, us", time_steps(model, rows))
    report("float32, rollouts, ms", time_rollouts(load(arguments.checkpoint)[0].cuda()))


if __name__ == "__main__":
    main()
