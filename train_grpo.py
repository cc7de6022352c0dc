"""GRPO: learn from right-or-wrong rewards alone, with no demonstrations.

    python train_sft.py --config signs
    python train_grpo.py --config signs

Each step samples a group of replies to each question, checks their answers, and makes the replies
that beat their group more likely. Watch `reward` rise, and `untied`, the share of groups with both
right and wrong replies: only those teach anything. The loss stays near 0, and that is normal.

That run's settings are in recipes/signs.toml. In src/tinyreasoner/, rewards.py has the reward,
objectives.py the loss, and reference.py the same step with no batching.
"""

import copy
from dataclasses import dataclass

from tinyreasoner import Rollout, Sampler, TinyReasonerModel, load
from tinyreasoner.cli.flags import run_command
from tinyreasoner.objectives import clipped_policy_loss, group_advantages, kl_estimate
from tinyreasoner.policy import choices
from tinyreasoner.rewards import REWARDS, score
from tinyreasoner.run.batches import Batches, to_replay
from tinyreasoner.run.distributed import average_gradients
from tinyreasoner.run.folder import Run
from tinyreasoner.run.groups import log_groups, show_group
from tinyreasoner.run.optimizers import OPTIMIZERS, make_optimizers, rate_at, take_step
from tinyreasoner.run.progress import Progress
from tinyreasoner.run.settings import CommonSettings, option

import torch
from torch import Tensor


@dataclass
class Settings(CommonSettings):
    """The defaults. A recipe, such as recipes/signs.toml, overrides them, and so does a flag."""

    init: str = option("runs/sft/model.pt", "the checkpoint to start from")
    steps: int = option(120, "updates in all", low=1)
    out: str = option("runs/grpo", "the run's folder")
    show_group: int = option(0, "print a group every this many steps")

    batch_size: int = option(16, "questions a step, in each process", low=1)
    group_size: int = option(8, "replies to each question", low=2)
    temperature: float = option(1.0, "of sampling", low=0.01, high=100)
    noise_std: float = option(0.0, "of the noise added to the hidden state at each reply token")
    reward: str = option("right", "what a reply earns: see rewards.py", registry=REWARDS)

    kl_weight: float = option(0.02, "of the pull back to the start; 0 also skips measuring it")
    clip: float = option(0.2, "how far from 1 a ratio may earn; it acts from a second epoch on")
    epochs: int = option(1, "updates on each batch", low=1)

    learning_rate: float = option(2e-3, "at its peak; adam wants about a quarter", high=1e30)
    warm_up: int = option(10, "steps over which the rate rises to its peak")
    optimizer: str = option("muon", "for the inner matrices", choices=OPTIMIZERS)
    momentum: float = option(0.8, "Muon's; RL wants less than SFT, as its data moves", high=0.99)


def main(settings: Settings) -> None:
    run = Run(settings)
    model, tokenizer = load(run.start_from)
    reference = copy.deepcopy(model).requires_grad_(False).to(run.device)  # the frozen start
    sampler = Sampler(model, tokenizer, run.device)
    optimizers = make_optimizers(model, settings.optimizer, settings.momentum)
    batches = Batches(settings, "grpo", settings.batch_size)
    progress = Progress(run, model, settings, batches.rows)

    run.begin(model, reference=reference, **optimizers)  # with --resume, this restores them
    progress.evaluate_the_start()
    for step in run.steps():
        # Sample a group of replies to each question, at a temperature and with any noise.
        rollouts = sampler.generate(
            batches[step],
            group_size=settings.group_size,
            temperature=settings.temperature,
            noise_std=settings.noise_std,
            generator=run.generator(),
            **settings.limits(),
        )

        # Score each reply against its own group. Both are (questions, group).
        rewards = score(rollouts, settings.reward).view(-1, settings.group_size)
        advantages = group_advantages(rewards)

        # Update: make the replies that beat their group more likely.
        rate = rate_at(step, settings.steps, settings.learning_rate, settings.warm_up)
        for _ in range(settings.epochs):
            loss, kl = backward(model, reference, rollouts, advantages.flatten(), settings)
            gradient_norm = take_step(model, optimizers, rate)

        log_groups(run, sampler, rollouts, rewards, kl=kl, loss=loss, gradient_norm=gradient_norm)
        if settings.show_group and step % settings.show_group == 0:
            run.say(f"\nstep {step}: {show_group(model, rollouts, rewards, advantages)}")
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
        new, _ = choices(model, piece)  # each token's log-probability now, with gradient
        old = torch.cat([rollout.log_probs for rollout in piece]).to(new)  # and when sampled
        advantage = advantages[rows].repeat_interleave(lengths[rows]).to(new)  # that of its reply
        anchor = choices(reference, piece)[0] if settings.kl_weight else new  # and at the start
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
    run_command(main, Settings, __doc__, stage="grpo")
