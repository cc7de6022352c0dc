"""GRPO: learn from right-or-wrong rewards alone, with no demonstrations.

    python train_grpo.py --init runs/sft/model.pt --tasks operations

Each step samples a group of replies to each question, checks their answers, and makes the replies
that beat their group more likely. Watch `reward` rise, and `untied`, the share of groups with both
right and wrong replies: only those teach anything. The loss stays near 0, and that is normal.
"""

import copy
import time
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tinyreasoner import Rollout, Sampler, TinyReasonerModel, load, replay
from tinyreasoner.batches import Batches, by_length
from tinyreasoner.distributed import average_gradients
from tinyreasoner.group_report import TieAlarm, describe, show_group
from tinyreasoner.objectives import clipped_policy_loss, group_advantages, kl_estimate
from tinyreasoner.optimizers import make_optimizers, take_step
from tinyreasoner.policy import TOKENS_AT_ONCE
from tinyreasoner.progress import EvaluatedSettings, Progress
from tinyreasoner.rewards import require_reward, score
from tinyreasoner.rollout import require_tools
from tinyreasoner.run import Run
from tinyreasoner.settings import option, run_command


@dataclass
class Settings(EvaluatedSettings):
    out: str = option("runs/grpo", "the run's folder")
    init: str = option("runs/sft/model.pt", "the checkpoint to start from")
    steps: int = option(120, "batches in all", low=1)
    batch_size: int = option(16, "questions a step, in each process", low=1)
    group_size: int = option(8, "replies to each question", low=2)
    reward: str = option("right", "what a reply earns, if --extend has added another")
    temperature: float = option(1.0, "of sampling", low=0.01, high=100)
    noise_std: float = option(0.1, "of the noise added to the hidden state at each reply token")
    kl_weight: float = option(0.02, "of the pull back to the start; 0 also skips measuring it")
    clip: float = option(0.2, "how far from 1 a ratio may earn; it acts from a second epoch on")
    epochs: int = option(1, "updates on each batch", low=1)
    show_group: int = option(0, "every this many steps, print a group and what the update did")


def main(settings: Settings) -> None:
    run = Run(settings)
    model, tokenizer = load(run.start_from or settings.init)
    reference = copy.deepcopy(model).requires_grad_(False).to(run.device)  # the frozen start
    sampler = Sampler(model, tokenizer, run.device)
    optimizers = make_optimizers(model, settings.optimizer)
    batches = Batches(settings, "grpo", settings.batch_size)
    progress, alarm = Progress(run, model, settings), TieAlarm(run.say)
    require_reward(settings.reward)

    run.begin(model, reference=reference, **optimizers)  # with --resume, this restores them
    progress.evaluate_the_start()
    for step in run.steps():
        # Sample.
        started = time.perf_counter()
        rollouts = sampler.generate(
            batches[step],
            group_size=settings.group_size,
            max_len=settings.max_len,
            max_calls=settings.max_calls,
            temperature=settings.temperature,
            noise_std=settings.noise_std,
            generator=run.generator(),
        )
        if step == 1:
            require_tools(rollouts)
        sampled = time.perf_counter()

        # Score.
        rewards = score(rollouts, settings.reward).view(-1, settings.group_size)
        advantages = group_advantages(rewards)  # (questions, group)

        # Update.
        for _ in range(settings.epochs):
            loss, kl = backward(model, reference, rollouts, advantages.flatten(), settings)
            gradient_norm = take_step(model, optimizers, run.rate())

        untied = float(advantages.any(dim=1).float().mean())
        figures = run.log(
            {"reward": float(rewards.mean()), "untied": untied, "kl": kl},
            loss=loss,
            gradient_norm=gradient_norm,
            **describe(rollouts),
            rollout_seconds=sampled - started - sampler.tool_seconds,
            tool_seconds=sampler.tool_seconds,
            update_seconds=time.perf_counter() - sampled,
        )
        if settings.show_group and step % settings.show_group == 0:
            run.say(f"\nstep {step}: {show_group(model, rollouts, rewards, advantages)}")
        alarm.note(figures["untied"] > 0)
        progress.evaluate_if_due()
        run.save_if_due()
    run.save_and_exit_if_stopped()


def backward(
    model: TinyReasonerModel,
    reference: TinyReasonerModel,
    rollouts: list[Rollout],
    advantages: Tensor,  # (rollouts,)
    settings: Settings,
) -> tuple[float, float | None]:
    """Set the gradient of GRPO's loss, a mean over sampled tokens. Return the loss and the KL."""
    model.zero_grad()
    total_loss, total_kl, replayed = 0.0, 0.0, 0
    # Tied groups have no advantage, so they are not replayed, though their tokens still count. Nor
    # is a reply that ran out of room: it is a loop that costs as much as all the rest together.
    untied = [(r, a) for r, a in zip(rollouts, advantages.tolist()) if a and r.finish != "max_len"]
    for pairs in by_length(untied, lambda pair: len(pair[0].ids), TOKENS_AT_ONCE):
        rows, row_advantages = zip(*pairs)
        mask = pad_sequence([row.mask for row in rows], batch_first=True).to(model.device)
        # From here on, every tensor is (sampled tokens,).
        advantage = torch.tensor(row_advantages).to(model.device).repeat_interleave(mask.sum(dim=1))
        old = torch.cat([row.log_probs for row in rows]).to(model.device)
        new = replay(model, rows)[mask]
        anchor = replay(reference, rows)[mask] if settings.kl_weight else new
        kl = kl_estimate(new, anchor).sum()
        policy_loss = clipped_policy_loss(new, old, advantage, settings.clip).sum()
        loss = policy_loss + settings.kl_weight * kl
        loss.backward()
        total_loss, total_kl = total_loss + loss.item(), total_kl + kl.item()
        replayed += len(new)
    tokens = sum(len(rollout.log_probs) for rollout in rollouts)
    average_gradients(model, tokens)  # from the gradient of a sum to that of the mean
    measured_kl = total_kl / replayed if replayed and settings.kl_weight else None
    return total_loss / max(1, tokens), measured_kl


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
