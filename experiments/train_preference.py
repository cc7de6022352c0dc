"""DPO and BCO: learn from replies that are marked better or worse, with no reward at all.

    python experiments/train_preference.py --algorithm dpo --tasks operations
    python experiments/train_preference.py --algorithm bco --data data/examples/preferences.jsonl

With no file of preferences, each step samples replies and marks them by the answer checker.
Watch `margin` grow: how much more the good replies have gained on the reference than the bad.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from tinyreasoner import Example, InputError, Rollout, Sampler, TinyReasonerModel, evaluation, load
from tinyreasoner.cli.flags import run_command
from tinyreasoner.model.lora import with_reference
from tinyreasoner.rewards import measure
from tinyreasoner.run.batches import Batches, pick
from tinyreasoner.run.display import render
from tinyreasoner.run.folder import Run
from tinyreasoner.run.optimizers import OPTIMIZERS, make_optimizers, rate_at, take_step
from tinyreasoner.run.progress import Progress, go_unevaluated
from tinyreasoner.run.settings import CommonSettings, flag, option

import torch
from algorithms.matching import PromptClassifier
from algorithms.preference_files import read_preferences
from algorithms.preference_losses import RewardShift, bco_loss, dpo_loss, matching_weights
from algorithms.preferences import Preference, Reply, from_group
from algorithms.scoring import reply_log_probs
from torch import Tensor

EVALUATED_ROWS = 256


@dataclass
class Settings(CommonSettings):
    init: str = option("runs/sft/model.pt", "the checkpoint to start from")
    steps: int = option(120, "updates in all", low=1)
    out: str = option("runs/preference", "the run's folder")
    eval_data: str = option("", "a file to evaluate on: questions, or preferences for the end")

    algorithm: str = option("dpo", "dpo needs pairs, and bco only labels", choices=("dpo", "bco"))
    batch_size: int = option(16, "preferences a step, or questions", low=1)
    group_size: int = option(8, "replies to sample for each question", low=2)
    lora: int = option(0, "train only adapters of this rank; 0 trains all", high=256)
    beta: float = option(0.1, "the scale of rewards: higher stays nearer the reference", low=1e-6)
    label_smoothing: float = option(0.0, "DPO: share of pairs thought to be mislabelled", high=0.5)
    udm: bool = option(False, "BCO: weight bad replies by how like the good ones' their prompt is")
    reference: str = option("", "the reference's checkpoint, if not the start")
    precompute: bool = option(False, "score --data with the reference once, before training")

    learning_rate: float = option(2e-3, "at its peak; adam wants about a quarter", high=1e30)
    warm_up: int = option(10, "steps over which the rate rises to its peak")
    optimizer: str = option("muon", "for the inner matrices", choices=OPTIMIZERS)
    momentum: float = option(0.8, "Muon's; RL wants less than SFT, as its data moves", high=0.99)

    @classmethod
    def from_flags(cls, typed: dict[str, Any], stored: dict[str, Any]) -> "Settings":
        settings = cls(**stored | typed)
        unused = "udm" if settings.algorithm == "dpo" else "label_smoothing"
        if unused in typed or stored.get(unused):
            raise InputError(f"{flag(unused)} does nothing in {settings.algorithm}")
        return settings


def main(settings: Settings) -> None:
    run = Run(settings, one_process=True)  # BCO's shift spans a batch
    model, tokenizer = load(run.start_from)
    sampler, paired = Sampler(model, tokenizer, run.device), settings.algorithm == "dpo"
    parts, name = with_reference(model, settings.lora), "reference"
    if settings.reference:
        name = "given_reference"
        parts[name] = load(settings.reference)[0].requires_grad_(False).to(run.device)
    reference = parts[name]
    if run.saved:  # it is needed before the loop would restore it
        reference.load_state_dict(run.saved[name])

    stored = read(settings.data, settings, [])
    trained_on = [reply.example for reply in flatten(stored)]
    try:
        held_out = read(settings.eval_data, settings, trained_on)
        watched = replace(settings, eval_data="") if held_out else settings
    except InputError as error:
        go_unevaluated(run, settings, error)
        held_out, watched = [], replace(settings, eval_data="")
    if settings.precompute:
        if not stored:
            raise InputError("--precompute needs a file of preferences as --data")
        stored = precomputed(stored, reference)
    if not stored:
        questions = Batches(settings, "grpo", settings.batch_size)
        trained_on = questions.rows
        run.say("the preferences will be the model's own replies, marked by the answer checker")
    progress = Progress(run, model, watched, trained_on)

    def preferences(step: int) -> tuple[list[Preference], list[Rollout]]:
        """A step's rows, and any replies that were sampled to make them."""
        if stored:
            places = range((step - 1) * settings.batch_size, step * settings.batch_size)
            return [pick(stored, place, f"preference {settings.seed}") for place in places], []
        sampling: dict[str, Any] = settings.limits() | {"generator": run.generator()}
        groups = evaluation.answer_all(sampler, questions[step], settings.group_size, **sampling)
        if step == 1:
            evaluation.require_tools(sampler, flatten(groups))
        return flatten([from_group(group, paired) for group in groups]), flatten(groups)

    def spare(steps: int) -> list[Preference]:
        """Shuffled rows of the file, or those of steps that training never takes."""
        rows = stored or [row for step in range(steps) for row in preferences(-step)[0]]
        return random.Random(settings.seed).sample(rows, len(rows))

    shift = RewardShift()
    optimizers = make_optimizers(model, settings.optimizer, settings.momentum)
    if settings.udm:
        parts["classifier"] = classifier = PromptClassifier(reference)
        if not run.saved:
            classifier.fit(flatten(spare(16)))

    run.begin(model, shift=shift, **optimizers, **parts)
    progress.evaluate_the_start()
    for step in run.steps():
        rows, rollouts = preferences(step)
        replies = flatten(rows)
        rewards, good = score(model, reference, replies, settings.beta)
        loss, gradient_norm = None, 0.0
        if replies:  # there are none when every group is tied
            if paired:
                loss = dpo_loss(rewards[good], rewards[~good], settings.label_smoothing)
            else:
                shift.add(rewards)
                weights = matching_weights(classifier.probability(replies)) if settings.udm else 1
                loss = bco_loss(rewards, good, shift(), weights)
            model.zero_grad()
            loss.backward()
            rate = rate_at(step, settings.steps, settings.learning_rate, settings.warm_up)
            gradient_norm = take_step(model, optimizers, rate)
        figures = {"loss": None if loss is None else loss.item(), **summarize(rewards, good)}
        figures |= {"replies": len(replies), "gradient_norm": gradient_norm}
        figures |= {} if paired else {"shift": float(shift())}
        run.log(measure(rollouts, figures), shown=("loss", "margin"))
        run.warn_of_ties(bool(replies))
        progress.evaluate_if_due()
        run.save_if_due()
    run.save_and_exit_if_stopped()

    source = "--eval-data" if held_out else "training rows" if stored else "fresh samples"
    report(sampler, reference, flatten(held_out or spare(4)[:EVALUATED_ROWS]), source, settings)


def read(path: str, settings: Settings, known: list[Example]) -> list[Preference]:
    rows = read_preferences(path, settings, known) if path else []
    if settings.algorithm == "dpo" and any(len(row) < 2 for row in rows):
        raise InputError(
            f"dpo needs chosen and rejected, but {path} has labels: use --algorithm bco"
        )
    if settings.reference and any(reply.reference is not None for reply in flatten(rows)):
        raise InputError(f"{path} has its own reference log-probabilities: drop --reference")
    return rows


def flatten(rows: Sequence[Sequence[Any]]) -> list[Any]:
    return [reply for row in rows for reply in row]


@torch.no_grad()
def reference_log_probs(reference: TinyReasonerModel, replies: list[Reply]) -> list[float]:
    unknown = [reply.row for reply in replies if reply.reference is None]
    computed = iter(reply_log_probs(reference, unknown).tolist())
    return [next(computed) if reply.reference is None else reply.reference for reply in replies]


def precomputed(rows: list[Preference], reference: TinyReasonerModel) -> list[Preference]:
    known = iter(reference_log_probs(reference, flatten(rows)))
    return [tuple(reply._replace(reference=next(known)) for reply in row) for row in rows]


def score(
    model: TinyReasonerModel, reference: TinyReasonerModel, replies: list[Reply], beta: float
) -> tuple[Tensor, Tensor]:
    """Each reply's reward, beta (log p - log p_reference), and whether it is a good one."""
    log_probs = reply_log_probs(model, [reply.row for reply in replies])
    rewards = beta * (log_probs - log_probs.new_tensor(reference_log_probs(reference, replies)))
    return rewards, log_probs.new_tensor([reply.good for reply in replies]).bool()


def summarize(rewards: Tensor, good: Tensor) -> dict[str, float]:
    """A side with no replies has no mean, and then there is no margin."""
    sides = {"chosen_reward": rewards[good], "rejected_reward": rewards[~good]}
    means = {name: side.mean().item() for name, side in sides.items() if len(side)}
    if len(means) == 2:
        means["margin"] = means["chosen_reward"] - means["rejected_reward"]
    return means


@torch.no_grad()
def report(
    sampler: Sampler,
    reference: TinyReasonerModel,
    replies: list[Reply],
    source: str,
    settings: Settings,
) -> None:
    figures = summarize(*score(sampler.model, reference, replies, settings.beta))
    print(f"On {len(replies)} replies of {source}:", *(f"{k} {v:+.3f}" for k, v in figures.items()))
    some = list({reply.example.prompt: reply.example for reply in replies}.values())[:3]
    for rollout in sampler.generate(some, temperature=0, **settings.limits()):
        print(f"\n> {rollout.example.prompt}\n{render(rollout, sampler.tokenizer, colour=False)}")


if __name__ == "__main__":
    run_command(main, Settings, __doc__, stage="preference")
