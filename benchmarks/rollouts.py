"""How fast the sampler is on a CPU, how it scales, and how soon sample.py answers.

python benchmarks/rollouts.py runs/quick/grpo/model.pt
"""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tinyreasoner import Rollout, Sampler, load, tasks
from tinyreasoner.capabilities import calculator

import torch
from timing import peak_megabytes, run_python, side_by_side
from torch import nn

PLAIN_ROLLOUTS = 8  # enough to time, and its cost is the same for each


def batched(sampler: Sampler, prompts: list[str]) -> list[Rollout]:
    """Noisy rollouts in groups of eight, with real tool calls."""
    calculator._calculate.cache_clear()  # no call is answered from an earlier round
    return sampler.generate(prompts, 8, noise_std=0.1, generator=torch.Generator().manual_seed(0))


@torch.no_grad()
def one_at_a_time(layers: Sequence[nn.Module], rollouts: list[Rollout]) -> None:
    """The same LSTM on the same transcripts. It is spared tools, noise and the copy head."""
    embedding, lstm, output = layers
    for rollout in rollouts:
        hidden = None
        for token, chosen in zip(rollout.ids.view(-1, 1, 1), rollout.mask):
            state, hidden = lstm(embedding(token), hidden)
            if chosen:
                torch.multinomial(output(state[0]).softmax(dim=1), 1)


def questions(rollouts: int) -> list[str]:
    return [tasks.generate(str(n), {"operations": 1}, "basic").prompt for n in range(rollouts // 8)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=lambda path: Path(path).resolve())
    parser.add_argument(
        "--only", type=int, help="make this many rollouts, and print the peak memory"
    )
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    sampler = Sampler(*load(arguments.checkpoint))
    if arguments.only is not None:
        batched(sampler, questions(arguments.only))
        print(peak_megabytes())
        return

    model, made = sampler.model, batched(sampler, questions(256))
    output = nn.Linear(model.lstm.hidden_size, sampler.tokenizer.vocab_size)
    layers = model.embedding, model.lstm, output
    some = made[:: len(made) // PLAIN_ROLLOUTS]
    work = {str(n): partial(batched, sampler, questions(n)) for n in (256, 2560)}
    times = side_by_side({"plain": partial(one_at_a_time, layers, some), **work}, rounds=5)
    ours = sum(len(rollout.log_probs) for rollout in made) / times["256"]
    theirs = sum(len(rollout.log_probs) for rollout in some) / times["plain"]
    print(f"sampled tokens a second: {ours:,.0f} against {theirs:,.0f}, {ours / theirs:.1f}x")
    every_call = sum(len(rollout.mask) for rollout in some) / times["plain"]
    print(f"  if the plain method read questions and results for free: {ours / every_call:.1f}x")
    print(f"10x the rollouts: {times['2560'] / times['256']:.1f}x the time")
    idle, few, many = (
        float(run_python(__file__, arguments.checkpoint, "--only", n)) for n in (8, 256, 2560)
    )
    few, many = few - idle, many - idle
    print(f"  and {many / few:.1f}x the memory ({few:.0f} MB, then {many:.0f} MB)")

    starts = {
        "import": partial(run_python, "-c", "import torch, sympy"),
        "sample": partial(run_python, "sample.py", "What is 2+2?"),
    }
    times = side_by_side(starts, rounds=3)
    print(f"sample.py: {times['sample']:.2f} s; importing torch and sympy: {times['import']:.2f} s")


if __name__ == "__main__":
    main()
