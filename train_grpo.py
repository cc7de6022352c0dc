"""GRPO: learn from right-or-wrong rewards alone, with no demonstrations.

    python train_grpo.py --init runs/sft/model.pt --tasks operations

Each step samples a group of replies to each question, checks their answers, and makes the replies
that beat their group more likely. Watch `reward` rise, and `untied`, the share of groups with both
right and wrong replies: only those teach anything. The loss stays near 0, and that is normal.
`tinyreasoner/reference.py` has the same step with no batching.
"""

import copy
from dataclasses import dataclass

from tinyreasoner import Rollout, Sampler, TinyReasonerModel, load
from tinyreasoner.cli.flags import run_command
from tinyreasoner.objectives import clipped_policy_loss, group_advantages, kl_estimate
from tinyreasoner.policy import choices
from tinyreasoner.rewards import score
from tinyreasoner.run.batches import Batches, to_replay
from tinyreasoner.run.distributed import average_gradients
from tinyreasoner.run.folder import Run
from tinyreasoner.run.groups import GroupLog, GroupSettings
from tinyreasoner.run.optimizers import make_optimizers, take_step
from tinyreasoner.run.progress import Progress
from tinyreasoner.run.settings import option

import torch
from torch import Tensor


@dataclass
class Settings(GroupSettings):
    out: str = option("runs/grpo", "the run's folder")
    group_size: int = option(8, "replies to each question", low=2)


def main(settings: Settings) -> None:
    run = Run(settings)
    model, tokenizer = load(run.start_from or settings.init)
    reference = copy.deepcopy(model).requires_grad_(False).to(run.device)  # the frozen start
    sampler = Sampler(model, tokenizer, run.device)
    optimizers = make_optimizers(model, settings)
    batches = Batches(settings, "grpo", settings.batch_size)
    log, progress = GroupLog(run, sampler, settings), Progress(run, model, settings)

    run.begin(model, reference=reference, **optimizers)  # with --resume, this restores them
    progress.evaluate_the_start()
    for step in run.steps():
        # Sample a group of replies to each question, at a temperature and with any noise.
        rollouts = sampler.generate(batches[step], generator=run.generator(), **settings.sampling())

        # Score each reply against its own group. Both are (questions, group).
        rewards = score(rollouts, settings.reward).view(-1, settings.group_size)
        advantages = group_advantages(rewards)

        # Update.
        for _ in range(settings.epochs):
            loss, kl = backward(model, reference, rollouts, advantages.flatten(), settings)
            gradient_norm = take_step(model, optimizers, run.rate())

        log.write(rollouts, rewards, advantages, kl=kl, loss=loss, gradient_norm=gradient_norm)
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
    lengths = torch.tensor([len(rollout.log_probs) for rollout in rollouts])
    # Tied groups have no advantage, so they are not replayed, though their tokens still count.
    for rows in to_replay(rollouts, advantages != 0, model.device):
        # From here on, every tensor is (sampled tokens,).
        piece = [rollouts[row] for row in rows]
        new, _ = choices(model, piece)
        old = torch.cat([rollout.log_probs for rollout in piece]).to(new)
        advantage = advantages[rows].repeat_interleave(lengths[rows]).to(new)
        anchor = choices(reference, piece)[0] if settings.kl_weight else new
        kl = kl_estimate(new, anchor).sum()
        policy_loss = clipped_policy_loss(new, old, advantage, settings.clip).sum()
        loss = policy_loss + settings.kl_weight * kl
        loss.backward()
        total_loss, total_kl = total_loss + loss.item(), total_kl + kl.item()
        replayed += len(new)
    tokens = int(lengths.sum())
    average_gradients(model, tokens)  # from the gradient of a sum to that of the mean
    measured_kl = total_kl / replayed if replayed and settings.kl_weight else None
    return total_loss / max(1, tokens), measured_kl


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
