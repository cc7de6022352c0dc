"""How fast the sampler is on a CPU, how it scales, and how soon sample.py answers.

python benchmarks/rollouts.py runs/quick/grpo/model.pt
"""

import argparse
from functools import partial

import torch
from timing import run_python, side_by_side
from torch import nn

from tinyreasoner import Sampler, load, tasks
from tinyreasoner.capabilities import calculator

PLAIN_TOKENS = 300


def batched(sampler: Sampler, rollouts: int) -> int:
    """Noisy rollouts in groups of eight, with real tool calls. Returns the tokens sampled."""
    prompts = [
        tasks.generate(str(n), {"operations": 1}, "basic").prompt for n in range(rollouts // 8)
    ]
    calculator._calculate.cache_clear()  # no call is answered from an earlier round
    generator = torch.Generator().manual_seed(0)
    made = sampler.generate(prompts, 8, noise_std=0.1, generator=generator)
    return sum(len(rollout.log_probs) for rollout in made)


@torch.no_grad()
def one_at_a_time(embedding: nn.Embedding, lstm: nn.LSTM, output: nn.Linear) -> None:
    """The plain method. It is spared prompts, tools and noise: every step is a sampled token."""
    token, hidden = torch.tensor([[1]]), None
    for _ in range(PLAIN_TOKENS):
        state, hidden = lstm(embedding(token), hidden)
        token = torch.multinomial(output(state[0]).softmax(dim=1), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("--only", type=int, help="make this many rollouts and stop")
    arguments = parser.parse_args()
    torch.set_flush_denormal(True)
    sampler = Sampler(*load(arguments.checkpoint))
    if arguments.only is not None:
        batched(sampler, arguments.only)
        return

    size = sampler.tokenizer.vocab_size
    plain = partial(
        one_at_a_time, nn.Embedding(size, 64), nn.LSTM(64, 256, 2), nn.Linear(256, size)
    )
    times = side_by_side(
        {"plain": plain} | {str(n): partial(batched, sampler, n) for n in (256, 2560)}, rounds=7
    )
    ours, theirs = batched(sampler, 256) / times["256"], PLAIN_TOKENS / times["plain"]
    print(f"sampled tokens a second: {ours:,.0f} against {theirs:,.0f}, {ours / theirs:.1f}x")
    print(f"10x the rollouts: {times['2560'] / times['256']:.1f}x the time")
    idle, few, many = (
        run_python(__file__, arguments.checkpoint, "--only", n) for n in (8, 256, 2560)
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
