"""Supervised fine-tuning: learn to call tools by imitating demonstrations.

    python train_sft.py --config signs

The loss is next-token cross-entropy on what the model is meant to write: its thoughts, its calls
and its answer. It reads questions and tool results, but is never taught to predict them.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass

from tinyreasoner import CharTokenizer, InputError, TinyReasonerModel, load, transcript
from tinyreasoner.cli.flags import run_command
from tinyreasoner.model import lora
from tinyreasoner.model.predict_ahead import AheadHeads
from tinyreasoner.model.reading import predict
from tinyreasoner.objectives import smoothed_cross_entropy
from tinyreasoner.run.batches import Batches, by_length
from tinyreasoner.run.distributed import average_gradients
from tinyreasoner.run.folder import Run
from tinyreasoner.run.optimizers import OPTIMIZERS, make_optimizers, rate_at, take_step
from tinyreasoner.run.progress import Progress
from tinyreasoner.run.settings import CommonSettings, option
from tinyreasoner.sampling.noise import read_noisily

import torch


@dataclass
class Settings(CommonSettings):
    """The defaults. A recipe, such as recipes/signs.toml, overrides them, and so does a flag."""

    init: str = option("", "the checkpoint to start from, if not random weights")
    steps: int = option(400, "updates in all", low=1)
    out: str = option("runs/sft", "the run's folder")

    hidden_size: int = option(128, "the LSTM's width; --init has its own", 1, 4096)
    layers: int = option(2, "of the LSTM; --init has its own", 1, 16)
    no_copy: bool = option(False, "a plain LSTM, with no copy head")
    two_way: bool = option(False, "also read the question backwards, and attend before writing")

    batch_size: int = option(32, "demonstrations a step, in each process", low=1)
    label_smoothing: float = option(0.01, "doubt that is left for GRPO to explore with", high=1)
    derail: float = option(0.1, "share of replies that show how to stop when lost", high=1)
    noise_std: float = option(0.0, "of hidden-state noise to learn under, as in GRPO")

    learning_rate: float = option(4e-3, "the rate at its peak", high=1e30)
    warm_up: int = option(20, "steps over which the rate rises to its peak")
    optimizer: str = option("muon", "for the inner matrices", choices=OPTIMIZERS)
    momentum: float = option(0.95, "Muon's", high=0.99)
    weight_decay: float = option(0.0, "of the matrices that Muon trains")

    # Two variations, both off by default: see docs/algorithms.md.
    lora: int = option(0, "train only adapters of this rank on --init", high=256)
    predict_ahead: int = option(0, "extra heads, each to guess one token further on", high=16)
    ahead_weight: float = option(0.1, "of the extra heads' losses")


def main(settings: Settings) -> None:
    run, tokenizer = Run(settings), CharTokenizer()
    model = starting_model(run.start_from, settings).to(run.device)
    adapters = lora.attach(model, settings.lora) if settings.lora else {}
    ahead = AheadHeads(model, settings.predict_ahead, settings.ahead_weight)  # none by default
    optimizers = make_optimizers(
        model, settings.optimizer, settings.momentum, settings.weight_decay
    )
    batches = Batches(settings, "sft", settings.batch_size, demonstrated=True)
    progress = Progress(run, model, settings, batches.rows)

    run.begin(model, ahead=ahead, **optimizers, **adapters)  # with --resume, this restores them
    progress.evaluate_the_start()
    for step in run.steps():
        rows = []
        for index, example in zip(batches.indices(step), batches[step]):
            row = transcript.encode(example, tokenizer)
            rng = random.Random(f"{settings.seed} {index}")
            derailed = rng.random() < settings.derail and not example.is_text
            rows.append(transcript.derail(row, tokenizer, rng) if derailed else row)
        loss, exact = backward(model, rows, settings, run.generator(), ahead)
        rate = rate_at(step, settings.steps, settings.learning_rate, settings.warm_up)
        gradient_norm = take_step(model, optimizers, rate)

        figures = {"loss": loss, "exact": exact, "rate": rate, "gradient_norm": gradient_norm}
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
    if settings.lora and not settings.init:
        raise InputError("--lora adapts a trained model: name one with --init")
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
    run_command(main, Settings, __doc__, stage="sft")
