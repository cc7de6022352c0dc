"""Run under torchrun by test_distributed.py: each rank saves what it saw and what it computed."""

import sys
from pathlib import Path
from unittest.mock import patch

import torch

sys.path.append(str(Path(__file__).parents[1]))
import train_grpo  # noqa: E402
import train_sft  # noqa: E402
from tinyreasoner import Sampler, load, transcript  # noqa: E402
from tinyreasoner.paths import SHIPPED_MODEL  # noqa: E402
from tinyreasoner.run import distributed  # noqa: E402
from tinyreasoner.run.batches import Batches  # noqa: E402
from tinyreasoner.run.folder import Run  # noqa: E402


def gradient(model):
    return torch.cat([parameter.grad.flatten() for parameter in model.parameters()])


def gradients(examples, rollouts, advantages):
    """SFT's, and GRPO's for each row of `advantages`."""
    model, tokenizer = load()
    rows = [transcript.encode(example, tokenizer) for example in examples]
    train_sft.backward(model, rows, train_sft.Settings(), None)
    found = [gradient(model)]
    for row in advantages:
        train_grpo.backward(model, model, rollouts, row, train_grpo.Settings())
        found.append(gradient(model))
    return found


def train(out, batch_size):
    """Two real steps of GRPO. Each question has its own randomness, whichever rank it goes to."""

    def generate(sampler, examples, generator, **options):
        seeds = [torch.Generator().manual_seed(len(example.prompt)) for example in examples]
        groups = [real(sampler, [e], generator=seed, **options) for e, seed in zip(examples, seeds)]
        return [rollout for group in groups for rollout in group]

    real, flags = Sampler.generate, {"steps": 2, "group_size": 4, "max_len": 160, "noise_std": 0.15}
    start = {"init": str(SHIPPED_MODEL), "tasks": "operations", "device": "cpu", "warm_up": 0}
    with patch.object(Sampler, "generate", generate):
        train_grpo.main(train_grpo.Settings(out=out, batch_size=batch_size, **flags, **start))


if __name__ == "__main__":
    run = Run(train_grpo.Settings(out=sys.argv[1], tasks="operations,stories", device="cpu"))
    rank, examples = distributed.rank(), Batches(run.settings, "test", 2)[1]
    prompts = [example.prompt for example in examples]
    rollouts = Sampler(*load()).generate(prompts, 2, noise_std=0.1, generator=run.generator())
    advantages = torch.tensor([[1.0, -1, -1, 1], [rank, -rank, 0, 0]])  # second: rank 0 is all tied
    seen = examples, rollouts, advantages
    torch.save((*seen, gradients(*seen)), f"{sys.argv[1]}/{rank}.pt")
    with patch.object(distributed, "join", lambda device: device):  # the ranks have met already
        train(f"{sys.argv[1]}/two", batch_size=2)
