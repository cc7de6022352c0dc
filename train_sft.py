"""Supervised fine-tuning: learn to call tools by imitating demonstrations.

    python train_sft.py --wordings basic

The loss is next-token cross-entropy on what the model is meant to write: its thoughts, its calls
and its answer. It reads questions and tool results, but is never taught to predict them.
"""

import random
from dataclasses import dataclass

import torch
from torch import nn

from tinyreasoner import CharTokenizer, InputError, TinyReasonerModel, demonstration, load, lora
from tinyreasoner.batches import Batches, by_length
from tinyreasoner.demonstration import Demonstration
from tinyreasoner.distributed import average_gradients
from tinyreasoner.noise import read_noisily
from tinyreasoner.objectives import smoothed_cross_entropy
from tinyreasoner.optimizers import make_optimizers, take_step
from tinyreasoner.predict_ahead import AheadHeads
from tinyreasoner.progress import EvaluatedSettings, Progress
from tinyreasoner.run import Run
from tinyreasoner.settings import option, run_command


@dataclass
class Settings(EvaluatedSettings):
    out: str = option("runs/sft", "the run's folder")
    steps: int = option(400, "updates in all", low=1)
    batch_size: int = option(32, "demonstrations a step, in each process", low=1)
    learning_rate: float = option(4e-3, "the rate at its peak")
    warm_up: int = option(20, "steps over which the rate rises to its peak")
    weight_decay: float = option(0.0, "of the matrices that Muon trains")
    label_smoothing: float = option(0.01, "doubt that is left for GRPO to explore with", high=1)
    derail: float = option(0.1, "share of replies that show how to stop when lost", high=1)
    hidden_size: int = option(128, "the LSTM's width; --init has its own", low=1, high=4096)
    no_copy: bool = option(False, "a plain LSTM, with no copy head")
    noise_std: float = option(0.0, "of hidden-state noise to learn under, as in GRPO")
    lora: int = option(0, "train only adapters of this rank on --init; 0 trains all", high=256)
    predict_ahead: int = option(0, "extra heads, each to guess one token further on", high=16)
    ahead_weight: float = option(0.1, "of the extra heads' losses")


def main(settings: Settings) -> None:
    if settings.lora and not settings.init:
        raise InputError("--lora adapts a trained model: name one with --init")
    if settings.weight_decay and settings.optimizer != "muon":
        raise InputError("--weight-decay needs --optimizer muon")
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
    extras = lora.attach(model, settings.lora) if settings.lora else {}
    ahead = AheadHeads(settings.predict_ahead, model.lstm.hidden_size).to(run.device)
    trained = nn.ModuleList([model, ahead])
    optimizers = make_optimizers(trained, settings.optimizer, settings.weight_decay)

    batches = Batches(settings, "sft", settings.batch_size, demonstrated=True)
    progress = Progress(run, model, settings)

    run.begin(model, ahead=ahead, **optimizers, **extras)  # with --resume, this restores them
    progress.evaluate_the_start()
    for step in run.steps():
        rows = []
        for index, example in zip(batches.indices(step), batches[step]):
            row, rng = (
                demonstration.encode(example, tokenizer),
                random.Random(f"{settings.seed} {index}"),
            )
            derailed = rng.random() < settings.derail and not example.is_text
            rows.append(demonstration.derail(row, tokenizer, rng) if derailed else row)
        loss, exact = backward(model, ahead, rows, settings, run.generator())
        gradient_norm = take_step(trained, optimizers, run.rate())

        run.log({"loss": loss, "exact": exact}, rate=run.rate(), gradient_norm=gradient_norm)
        progress.evaluate_if_due()
        run.save_if_due()
    run.save_and_exit_if_stopped()


def backward(
    model: TinyReasonerModel,
    ahead: AheadHeads,
    rows: list[Demonstration],
    settings: Settings,
    generator: torch.Generator,
) -> tuple[float, float]:
    """Set the gradient of the mean loss. Return it, and the share of rows with no wrong token."""
    trained = nn.ModuleList([model, ahead])
    trained.zero_grad()
    total, tokens, exact = 0.0, 0, 0
    # Padding is wasted work on a CPU. A GPU would rather have everything at once.
    budget = 2048 if model.device.type == "cpu" else 1 << 17
    for group in by_length(rows, lambda row: len(row.ids), budget):
        ids, mask = demonstration.pad(group, model.device)
        inputs, targets = ids[:, :-1], ids[:, 1:][mask]
        states = read_noisily(model, inputs, settings.noise_std, generator)
        log_probs = model.predict(inputs, states, mask)  # (targets, vocabulary)
        loss = smoothed_cross_entropy(log_probs, targets, settings.label_smoothing).sum()
        (loss + settings.ahead_weight * ahead(model, states, ids, mask)).backward()

        wrong = mask.masked_scatter(mask, log_probs.argmax(dim=1) != targets)
        total, tokens = total + loss.item(), tokens + len(targets)
        exact += int((~wrong.any(dim=1)).sum())
    average_gradients(trained, tokens)  # from the gradient of a sum to that of the mean
    return total / tokens, exact / len(rows)


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
