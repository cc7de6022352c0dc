"""Run under torchrun by test_distributed.py: each rank saves what it saw and what it computed."""

import sys
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parents[1]))
import train_grpo  # noqa: E402
import train_sft  # noqa: E402
from tinyreasoner import Sampler, load, transcript  # noqa: E402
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


if __name__ == "__main__":
    run = Run(train_grpo.Settings(out=sys.argv[1], tasks="operations,stories", device="cpu"))
    rank, examples = distributed.rank(), Batches(run.settings, "test", 2)[1]
    prompts = [example.prompt for example in examples]
    rollouts = Sampler(*load()).generate(prompts, 2, noise_std=0.1, generator=run.generator())
    advantages = torch.tensor([[1.0, -1, -1, 1], [rank, -rank, 0, 0]])  # second: rank 0 is all tied
    seen = examples, rollouts, advantages
    torch.save((*seen, gradients(*seen)), f"{sys.argv[1]}/{rank}.pt")
    distributed.leave()
