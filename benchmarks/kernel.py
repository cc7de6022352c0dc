"""The CUDA paths against PyTorch's own. Each is checked, and then timed. Needs a GPU.

    python benchmarks/kernel.py

1. A step, which is a token's way through two layers, with noise and a mask.
2. A sequence of 200 such steps, forward and backward, beside cuDNN, which has no noise or mask.
3. A GRPO step of 16 x 8, beside the stepwise path (no sequence kernel, no graph) and the CPU.
"""

import argparse
import copy
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

from tinyreasoner import CharTokenizer, Sampler, TinyReasonerModel, kernels, load, tasks
from tinyreasoner.kernels.trust import FAST, what_ran
from tinyreasoner.model.reading import read_stepwise
from tinyreasoner.model.stepping import stepper
from tinyreasoner.paths import ROOT
from tinyreasoner.policy import choices
from tinyreasoner.rewards import score
from tinyreasoner.run.optimizers import make_optimizers, take_step
from tinyreasoner.sampling.graph import Graphs

import torch
from timing import side_by_side
from torch import Tensor

sys.path.append(str(ROOT))
import train_grpo  # noqa: E402

STEPS = 50  # in one timing, and in one graph
SEQUENCE = 200

# step(token, state, noise, active) -> (output, state), as `stepper` returns it
Step = Callable[..., tuple[Tensor, Any]]


def lstm_cell_stepper(model: TinyReasonerModel) -> Step:
    weights = model.lstm.all_weights

    def step(token: Tensor, state: Any, noise: Tensor) -> Any:
        x = model.embedding(token)
        states: list[Tensor] = []
        for layer, hidden in zip(weights, state):
            states += torch.lstm_cell(x, tuple(hidden), *layer)
            x = states[-2]
        new = torch.stack(states).view_as(noise) + noise  # stacked, to need the fewest launches
        return x, new

    return step


def cudnn_stepper(model: TinyReasonerModel) -> Step:
    def step(token: Tensor, state: Any, noise: Tensor) -> Any:
        state = stacked(state).transpose(0, 1)  # (2, layers, rows, width)
        output, new = model.lstm(model.embedding(token[:, None]), tuple(state.contiguous()))
        new = torch.stack(new).add_(noise.transpose(0, 1))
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


@torch.no_grad()
def time_steps(model: TinyReasonerModel, rows: int) -> dict[str, float]:
    """Microseconds a step. Each step starts from the state that the last one left."""
    shape = model.lstm.num_layers, 2, rows, model.lstm.hidden_size
    first, noise = torch.randn(shape).cuda(), 0.1 * torch.randn(STEPS, *shape, device="cuda")
    tokens = torch.randint(len(model.embedding.weight), (STEPS, rows), device="cuda")

    def run(step: Step, state: Any) -> Any:
        for token, epsilon in zip(tokens, noise):
            _, state = step(token, state, epsilon)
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
            assert error < 1e-5, f"{name} is off by {error}"
    return {name: 1e6 * seconds / STEPS for name, seconds in side_by_side(contestants, 20).items()}


@contextmanager
def stepwise() -> Iterator[None]:
    """As on a card where only the fused step passes its check."""
    with patch.object(kernels, "MAX_WIDTH", 0), patch.object(Graphs, "batch_for", lambda *_: None):
        yield


def time_sequences(width: int, rows: int, device: torch.device) -> dict[str, float]:
    """Milliseconds, forward and backward."""
    model = TinyReasonerModel(CharTokenizer.vocab_size, hidden_size=width).to(device)
    x = torch.randn(rows, SEQUENCE, model.lstm.input_size, device=device)
    noise = 0.1 * torch.randn(SEQUENCE, 2, 2, rows, width, device=device)
    active = torch.rand(SEQUENCE, rows, device=device) < 0.9

    def with_gradients(states: Tensor, model: TinyReasonerModel) -> list[Tensor]:
        return [states, *torch.autograd.grad(states.sin().sum(), list(model.lstm.parameters()))]

    def ours(model: TinyReasonerModel = model) -> list[Tensor]:
        like = model.norm.weight
        return with_gradients(
            read_stepwise(model, x.to(like), None, noise.to(like), active)[0], model
        )

    for found, exact in zip(ours(), ours(copy.deepcopy(model).double())):
        error = float((found.detach() - exact.detach()).norm() / exact.detach().norm())
        assert error < 1e-4, f"the sequence kernel is off by {error}"
    contestants: dict[str, Callable[[], object]] = {
        "sequence": ours,
        "stepwise": stepwise()(ours),
        "cuDNN": lambda: with_gradients(model.norm(model.lstm(x)[0]), model),
    }
    return {name: 1e3 * seconds for name, seconds in side_by_side(contestants, 10).items()}


def time_grpo(checkpoint: str | None, gpu: torch.device) -> dict[str, float]:
    """Milliseconds to sample, score and update, with every rollout replayed."""
    examples = [tasks.generate(str(seed), {"operations": 1}) for seed in range(16)]
    settings = train_grpo.Settings(noise_std=0.1)

    def step_on(device: torch.device) -> Callable[[], None]:
        model, tokenizer = load(checkpoint)
        sampler, start = (
            Sampler(model, tokenizer, device),
            copy.deepcopy(model).requires_grad_(False),
        )
        optimizers, checked = make_optimizers(model, settings.optimizer, settings.momentum), False

        def step() -> None:
            nonlocal checked
            generator = torch.Generator(device).manual_seed(0)
            rollouts = sampler.generate(
                examples, 8, noise_std=settings.noise_std, generator=generator
            )
            if not checked:  # in the warm-up, which is not timed
                recorded = torch.cat([rollout.log_probs for rollout in rollouts])
                error = float((choices(model, rollouts)[0].detach().cpu() - recorded).abs().max())
                assert error < 1e-4, f"replay is {error} from sampling"
                checked = True
            # A trained model ties most groups, which would leave the update little to do.
            train_grpo.backward(model, start, rollouts, score(rollouts) - 0.5, settings)
            take_step(model, optimizers, rate=0)

        return step

    contestants = {
        "GPU": step_on(gpu),
        "GPU, stepwise": stepwise()(step_on(gpu)),
        f"{torch.get_num_threads()} CPU threads": step_on(torch.device("cpu")),
    }
    return {name: 1e3 * seconds for name, seconds in side_by_side(contestants, 7).items()}


def report(title: str, times: dict[str, float]) -> None:
    """Each time, and its ratio to the first."""
    first = next(iter(times.values()))
    print(f"{title}:", "; ".join(f"{n} {t:.1f} ({t / first:.2f}x)" for n, t in times.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--checkpoint", help="the model for GRPO, if not the shipped one")
    arguments, gpu = parser.parse_args(), torch.device("cuda", 0)
    if not torch.cuda.is_available():
        sys.exit("error: this benchmark needs a CUDA GPU")
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.backends.cudnn.allow_tf32 = False  # float32 for all alike
    print(torch.cuda.get_device_name(), "torch", torch.__version__)
    model = TinyReasonerModel(CharTokenizer.vocab_size).to(gpu)
    for rows in (1, 128, 4096):
        report(f"a step of {rows} rows, us", time_steps(model, rows))
    for width, rows in [(128, 32), (128, 128), (128, 512), (192, 128), (192, 512), (256, 128)]:
        report(f"a sequence, width {width}, {rows} rows, ms", time_sequences(width, rows, gpu))
    report("a GRPO step, ms", time_grpo(arguments.checkpoint, gpu))
    if what_ran() != FAST:
        sys.exit(f"error: these are not the fast paths' times: {what_ran()}")


if __name__ == "__main__":
    main()
