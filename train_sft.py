"""Supervised fine-tuning: learn to call tools by imitating demonstrations.

    python train_sft.py --wordings basic

The loss is next-token cross-entropy on what the model is meant to write: its thoughts, its calls
and its answer. It reads questions and tool results, but is never taught to predict them.
"""

import random
from dataclasses import dataclass
from functools import partial

import torch

from tinyreasoner import CharTokenizer, InputError, TinyReasonerModel, demonstration, load
from tinyreasoner.batches import Batches, by_length
from tinyreasoner.demonstration import Demonstration
from tinyreasoner.distributed import average_gradients
from tinyreasoner.muon import Muon
from tinyreasoner.objectives import smoothed_cross_entropy
from tinyreasoner.run import Run, RunSettings
from tinyreasoner.settings import option, run_command


@dataclass
class Settings(RunSettings):
    out: str = option("runs/sft", "the run's folder")
    steps: int = option(400, "updates in all", low=1)
    batch_size: int = option(32, "demonstrations a step, in each process", low=1)
    learning_rate: float = option(4e-3, "the rate at its peak")
    weight_decay: float = option(0.0, "of the matrices that Muon trains")
    label_smoothing: float = option(0.01, "doubt that is left for GRPO to explore with", high=1)
    derail: float = option(0.1, "share of replies that show how to stop when lost", high=1)
    hidden_size: int = option(128, "the LSTM's width; --init has its own", low=1, high=4096)
    no_copy: bool = option(False, "a plain LSTM, with no copy head")


def main(settings: Settings) -> None:
    run, tokenizer = Run(settings), CharTokenizer()
    if run.start_from:
        model, _ = load(run.start_from)
    else:
        model = TinyReasonerModel(
            tokenizer.vocab_size, hidden_size=settings.hidden_size, copy=not settings.no_copy
        )
    if settings.no_copy and model.copy_head:
        raise InputError("--no-copy cannot remove the copy head of --init")
    model.to(run.device)
    optimizers = make_optimizers(model, settings)

    fault = partial(demonstration.fault, tokenizer=tokenizer, max_len=settings.max_len)
    batches = Batches(settings, "sft", settings.batch_size, fault)

    for step in run.steps(model, **optimizers):
        rows = []
        for example in batches[step]:
            row, rng = demonstration.encode(example, tokenizer), random.Random(f"{step} {example}")
            derailed = rng.random() < settings.derail and not example.is_text
            rows.append(demonstration.derail(row, tokenizer, rng) if derailed else row)
        loss, exact = backward(model, rows, settings.label_smoothing)
        gradient_norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)

        # Warm up for 20 steps, hold, and fall to zero over the last 40%.
        left = 1 - (step - 1) / settings.steps
        rate = settings.learning_rate * min(step / 20, 1, left / 0.4)
        for optimizer in optimizers.values():
            optimizer.param_groups[0]["lr"] = rate
            optimizer.step()
        run.log({"loss": loss, "exact": exact}, rate=rate, gradient_norm=float(gradient_norm))


def backward(
    model: TinyReasonerModel, rows: list[Demonstration], smoothing: float
) -> tuple[float, float]:
    """Set the gradient of the mean loss. Return it, and the share of rows with no wrong token."""
    model.zero_grad()
    total, tokens, exact = 0.0, 0, 0
    # Padding is wasted work on a CPU. A GPU would rather have everything at once.
    budget = 2048 if model.device.type == "cpu" else 1 << 17
    for group in by_length(rows, lambda row: len(row.ids), budget):
        ids, mask = demonstration.pad(group, model.device)
        inputs, targets = ids[:, :-1], ids[:, 1:][mask]
        log_probs = model.predict(inputs, model.read(inputs), mask)  # (targets, vocabulary)
        loss = smoothed_cross_entropy(log_probs, targets, smoothing).sum()
        loss.backward()

        wrong = mask.masked_scatter(mask, log_probs.argmax(dim=1) != targets)
        total, tokens = total + loss.item(), tokens + len(targets)
        exact += int((~wrong.any(dim=1)).sum())
    average_gradients(model, tokens)
    return total / tokens, exact / len(rows)


def make_optimizers(
    model: TinyReasonerModel, settings: Settings
) -> dict[str, torch.optim.Optimizer]:
    """Muon for the matrices inside the model; Adam for its two ends, and for vectors."""
    inner = {
        parameter: parameter.ndim == 2 and name.startswith(("lstm", "copy_head"))
        for name, parameter in model.named_parameters()
    }
    matrices, others = [p for p in inner if inner[p]], [p for p in inner if not inner[p]]
    return {
        "muon": Muon(matrices, settings.learning_rate, settings.weight_decay),
        "adam": torch.optim.Adam(others, settings.learning_rate, betas=(0.9, 0.95)),
    }


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
