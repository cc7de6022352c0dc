"""Supervised fine-tuning: learn to call tools by imitating demonstrations.

    python train_sft.py --wordings basic

The loss is next-token cross-entropy on what the model is meant to write: its thoughts, its calls
and its answer. It reads questions and tool results, but is never taught to predict them.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from tinyreasoner import CharTokenizer, InputError, TinyReasonerModel, load, transcript
from tinyreasoner.cli.flags import run_command
from tinyreasoner.model.reading import predict
from tinyreasoner.objectives import smoothed_cross_entropy
from tinyreasoner.run.batches import Batches, by_length
from tinyreasoner.run.distributed import average_gradients
from tinyreasoner.run.extras import ExtraSettings, add_extras
from tinyreasoner.run.folder import Run
from tinyreasoner.run.optimizers import make_optimizers, take_step
from tinyreasoner.run.progress import Progress
from tinyreasoner.run.settings import option
from tinyreasoner.sampling.noise import read_noisily

import torch


@dataclass
class Settings(ExtraSettings):
    out: str = option("runs/sft", "the run's folder")
    init: str = option("", "the checkpoint to start from, if not random weights")
    steps: int = option(400, "updates in all", low=1)
    learning_rate: float = option(4e-3, "the rate at its peak", high=1e30)
    momentum: float = option(0.95, "Muon's", high=0.99)
    warm_up: int = option(20, "steps over which the rate rises to its peak")

    hidden_size: int = option(128, "the LSTM's width; --init has its own", 1, 4096, topic="model")
    layers: int = option(2, "of the LSTM; --init has its own", 1, 16)
    no_copy: bool = option(False, "a plain LSTM, with no copy head")
    two_way: bool = option(False, "also read the question backwards, and attend before writing")

    batch_size: int = option(32, "demonstrations a step, in each process", 1, topic="the update")
    weight_decay: float = option(0.0, "of the matrices that Muon trains")
    label_smoothing: float = option(0.01, "doubt that is left for GRPO to explore with", high=1)
    derail: float = option(0.1, "share of replies that show how to stop when lost", high=1)
    noise_std: float = option(0.0, "of hidden-state noise to learn under, as in GRPO")


def main(settings: Settings) -> None:
    run, tokenizer = Run(settings), CharTokenizer()
    model = starting_model(run.start_from, settings).to(run.device)
    extras = add_extras(model, settings)  # none by default
    optimizers = make_optimizers(model, settings, settings.weight_decay)
    batches = Batches(settings, "sft", settings.batch_size, demonstrated=True)
    progress = Progress(run, model, settings)

    run.begin(model, **optimizers, **extras)  # with --resume, this restores them
    progress.evaluate_the_start()
    for step in run.steps():
        rows = []
        for index, example in zip(batches.indices(step), batches[step]):
            row = transcript.encode(example, tokenizer)
            rng = random.Random(f"{settings.seed} {index}")
            derailed = rng.random() < settings.derail and not example.is_text
            rows.append(transcript.derail(row, tokenizer, rng) if derailed else row)
        loss, exact = backward(model, rows, settings, run.generator(), extras["ahead"])
        gradient_norm = take_step(model, optimizers, run.rate())

        figures = {"loss": loss, "exact": exact, "rate": run.rate(), "gradient_norm": gradient_norm}
        run.log(figures, shown=("loss", "exact"))
        progress.evaluate_if_due()
        run.save_if_due()
    run.save_and_exit_if_stopped()


def backward(
    model: TinyReasonerModel,
    rows: list[transcript.Demonstration],
    settings: Settings,
    generator: torch.Generator,
    extra_loss: Callable[..., torch.Tensor | float] = lambda *_: 0.0,
) -> tuple[float, float]:
    """Set the gradient of the mean loss. Return it, and the share of rows with no wrong token."""
    model.zero_grad()
    total, tokens, exact = 0.0, 0, 0
    # Padding is wasted work on a CPU. A GPU would rather have everything at once.
    budget = 1536 if model.device.type == "cpu" else 1 << 17
    for group in by_length(rows, lambda row: len(row.ids), budget):
        ids, mask = transcript.pad(group, model.device)
        inputs, targets = ids[:, :-1], ids[:, 1:][mask]
        states = read_noisily(model, inputs, settings.noise_std, generator)
        log_probs = predict(model, inputs, states, mask)  # (targets, vocabulary)
        loss = smoothed_cross_entropy(log_probs, targets, settings.label_smoothing).sum()
        (loss + extra_loss(states, ids, mask)).backward()

        wrong = mask.masked_scatter(mask, log_probs.argmax(dim=1) != targets)
        total, tokens = total + loss.item(), tokens + len(targets)
        exact += int((~wrong.any(dim=1)).sum())
    average_gradients(model, tokens)  # from the gradient of a sum to that of the mean
    return total / tokens, exact / len(rows)


def starting_model(path: str, settings: Settings) -> TinyReasonerModel:
    if not path:
        return TinyReasonerModel(
            CharTokenizer.vocab_size,
            hidden_size=settings.hidden_size,
            num_layers=settings.layers,
            copy=not settings.no_copy,
            two_way=settings.two_way,
        )
    model, _ = load(path)
    if settings.no_copy and model.copy_head:
        raise InputError("--no-copy cannot remove the copy head of --init")
    if settings.two_way and not model.back:
        raise InputError("--two-way cannot be added to --init")
    return model


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
