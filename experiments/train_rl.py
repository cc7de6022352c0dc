"""One loop for GRPO, Dr. GRPO, RLOO, OPMD, PPO, REINFORCE++ and MIX.

    python experiments/train_rl.py --list
    python experiments/train_rl.py --algorithm rloo --tasks operations

Read train_grpo.py first: this is that loop, with each of its choices turned into a setting.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from tinyreasoner import InputError, Rollout, Sampler, TinyReasonerModel, load, transcript
from tinyreasoner.cli.flags import run_command
from tinyreasoner.errors import blaming
from tinyreasoner.model.lora import with_reference
from tinyreasoner.objectives import ADVANTAGES, LOSSES
from tinyreasoner.policy import choices
from tinyreasoner.rewards import score
from tinyreasoner.run import distributed
from tinyreasoner.run.batches import Batches, to_replay
from tinyreasoner.run.folder import Run
from tinyreasoner.run.groups import log_groups, show_group
from tinyreasoner.run.optimizers import make_optimizers, rate_at, take_step
from tinyreasoner.run.progress import Progress

import torch
from algorithms import advantages, kl, losses
from algorithms.critic import Critic
from algorithms.scoring import token_log_probs
from algorithms.settings import WHITENED, Settings, table
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

Figures = dict[str, float | None]


def main(settings: Settings) -> None:
    if settings.list or settings.print_config:
        print(table() if settings.list else settings.to_json())
        return
    # Whitening, the critic and adaptive KL each span a whole batch.
    run = Run(settings, one_process=settings.advantage in WHITENED or settings.kl_target > 0)
    model, tokenizer = load(run.start_from)
    sampler = Sampler(model, tokenizer, run.device)
    critic = Critic(model).to(run.device) if settings.advantage == "gae" else None
    parts = with_reference(model, settings.lora)
    reference = parts["reference"]
    optimizers = make_optimizers(model, settings.optimizer, settings.momentum)
    if critic:
        critic_optimizer = torch.optim.Adam(critic.parameters(), settings.critic_learning_rate)
        parts |= {"critic": critic, "critic_optimizer": critic_optimizer}
    kl_weight = KlWeight(settings.kl_weight)
    batches = Batches(settings, "grpo", settings.batch_size)
    experts = Batches(expert_source(settings), "expert", expert_count(settings), demonstrated=True)
    progress = Progress(run, model, settings, batches.rows + experts.rows)

    run.begin(model, dials=kl_weight, **optimizers, **parts)  # the name that stored runs use
    progress.evaluate_the_start()
    for step in run.steps():
        # Sample.
        rollouts = sampler.generate(
            batches[step],
            group_size=settings.group_size,
            temperature=settings.temperature,
            noise_std=settings.noise_std,
            generator=run.generator(),
            **settings.limits(),
        )
        for rollout in rollouts if settings.clean_replay else ():
            rollout.noise = None

        # Score. The outcome lands on a reply's last token.
        outcomes = score(rollouts, settings.reward)
        mask = pad_sequence([rollout.mask for rollout in rollouts], batch_first=True)
        rewards = outcomes[:, None] * (mask & (mask.cumsum(dim=1) == mask.sum(dim=1, keepdim=True)))
        # As in train_grpo.py, a loop is not replayed. So it must not sway whitening or the critic.
        mask &= torch.tensor([[rollout.finish != "max_len"] for rollout in rollouts])
        figures: Figures = {"kl_weight": kl_weight.value}
        if settings.kl_weight and settings.kl_as == "reward":
            rewards, figures["kl"] = penalize(
                rewards, mask, rollouts, reference, kl_weight, settings
            )
        with torch.no_grad():
            values = critic(rollouts).cpu() if critic else torch.zeros_like(rewards)
        advantage, returns = estimate(rewards, values, mask, settings)

        # Update.
        rate = rate_at(step, settings.steps, settings.learning_rate, settings.warm_up)
        shown = [transcript.encode(example, tokenizer) for example in experts[step]]
        for _ in range(settings.epochs):
            figures |= backward(model, reference, rollouts, advantage, shown, settings)
            figures["gradient_norm"] = take_step(model, optimizers, rate)
            if critic:
                errors = losses.value_loss(
                    critic(rollouts).cpu(), values, returns, settings.value_clip
                )
                loss = losses.aggregate(errors, mask, settings.aggregation, settings.norm_length)
                critic.zero_grad()
                loss.backward()
                critic_optimizer.step()
                figures["value_loss"] = loss.item()

        groups = outcomes.view(-1, settings.group_size)
        log_groups(run, sampler, rollouts, groups, **figures)
        if settings.show_group and step % settings.show_group == 0:
            by_reply = (advantage.sum(dim=1) / mask.sum(dim=1).clamp_min(1)).view_as(groups)
            run.say(f"\nstep {step}: {show_group(model, rollouts, groups, by_reply)}")
        progress.evaluate_if_due()
        run.save_if_due()
    run.save_and_exit_if_stopped()


class KlWeight:
    """It may adapt as the run goes, and so is saved with it."""

    def __init__(self, value: float) -> None:
        self.value = value

    def state_dict(self) -> dict[str, float]:
        return {"kl_weight": self.value}

    def load_state_dict(self, state: dict[str, float]) -> None:
        self.value = state["kl_weight"]


@torch.no_grad()
def penalize(
    rewards: Tensor,
    mask: Tensor,
    rollouts: list[Rollout],
    reference: TinyReasonerModel,
    weight: KlWeight,
    settings: Settings,
) -> tuple[Tensor, float]:
    """Take KL out of the rewards, and only then adapt its weight. Return the KL too."""
    old, anchor = torch.zeros_like(rewards), torch.zeros_like(rewards)
    for rows in to_replay(rollouts, mask.any(dim=1), reference.device):
        piece = [rollouts[row] for row in rows]
        old[rows] = old[rows].masked_scatter(mask[rows], torch.cat([r.log_probs for r in piece]))
        anchor[rows] = anchor[rows].masked_scatter(mask[rows], choices(reference, piece)[0].cpu())
    rewards, measured = kl.penalized(rewards, old, anchor, mask, settings.kl, weight.value)
    if settings.kl_target:
        weight.value = kl.adapted(
            weight.value, measured, settings.kl_target, len(mask), settings.kl_horizon
        )
    return rewards, measured


def estimate(
    rewards: Tensor, values: Tensor, mask: Tensor, settings: Settings
) -> tuple[Tensor, Tensor]:
    """An advantage for each token, and the returns, which only a critic needs."""
    groups = rewards.sum(dim=1).view(-1, settings.group_size)
    match settings.advantage:
        case "gae":
            return advantages.gae(rewards, values, mask, settings.gamma, settings.lam)
        case "reinforce++":
            return advantages.reinforce_pp(rewards, mask, settings.gamma)
        case "reinforce++-baseline":
            return advantages.whiten(advantages.centred(groups).view(-1, 1) * mask, mask), rewards
        case "opmd" if settings.opmd_baseline == "logavgexp":
            by_reply = advantages.log_avg_exp(groups, settings.baseline_tau)
        case name:
            by_reply = checked(
                f"the advantage {name}", (advantages.BY_GROUP | ADVANTAGES)[name], groups
            )
    return by_reply.view(-1, 1) * mask, rewards


def backward(
    model: TinyReasonerModel,
    reference: TinyReasonerModel,
    rollouts: list[Rollout],
    advantage: Tensor,  # (rollouts, longest - 1)
    shown: list[transcript.Demonstration],
    settings: Settings,
) -> Figures:
    """Set the gradient of (1 - mu) policy loss + mu SFT loss + beta KL - alpha entropy."""
    model.zero_grad()
    mask = pad_sequence([rollout.mask for rollout in rollouts], batch_first=True)
    weights, count = losses.row_weights(mask, settings.aggregation, settings.norm_length)
    mu, total, kl_sum, clipped, replayed = settings.expert_weight, 0.0, 0.0, 0, 0
    own_loss = LOSSES.get(settings.policy_loss)  # it may teach even where there is no advantage
    wanted = advantage.any(dim=1) | bool(settings.entropy_weight or own_loss)
    for rows in to_replay(rollouts, wanted, model.device):
        # From here on, every tensor is (sampled tokens,).
        piece = [rollouts[row] for row in rows]
        new, distributions = choices(model, piece)
        old = torch.cat([r.log_probs for r in piece]).to(new)
        gain = advantage[rows][mask[rows]].to(new)
        if own_loss:
            terms = checked(f"the loss {settings.policy_loss}", own_loss, new, old, gain)
        elif settings.policy_loss == "opmd":
            terms = losses.opmd_loss(new, gain, settings.tau)
        else:
            clips = settings.clip, settings.clip_high or settings.clip, settings.dual_clip
            terms, held = losses.clipped_loss(new, old, gain, *clips)
            clipped += int(held.sum())
        terms = (1 - mu) * terms
        if settings.kl_weight and settings.kl_as == "loss":
            anchor, _ = choices(reference, piece)
            drift = kl.kl_loss(settings.kl, new, anchor, old if settings.kl_times_ratio else None)
            terms, kl_sum = terms + settings.kl_weight * drift, kl_sum + drift.sum().item()
        if settings.entropy_weight:
            terms = terms - settings.entropy_weight * losses.entropy(distributions)
        loss = (weights[rows].repeat_interleave(mask[rows].sum(dim=1)).to(new) * terms).sum()
        loss.backward()
        total, replayed = total + loss.item() / count, replayed + len(new)

    figures: Figures = {"clipped": clipped / replayed if replayed else None}
    if settings.kl_weight and settings.kl_as == "loss" and replayed:
        figures["kl"] = kl_sum / replayed
    if shown:
        mode = settings.aggregation, settings.norm_length
        log_probs, taught = token_log_probs(model, shown)
        loss = losses.sft_loss(log_probs, taught, *mode)
        _, own = losses.row_weights(taught, *mode)
        # That is a mean over this rank's `own`, and below it is divided by all ranks' `count`.
        all_count, all_own = distributed.total(torch.tensor([count, own])).tolist()
        (mu * loss * own / all_own * all_count).backward()
        total, figures["expert_loss"] = total + mu * loss.item(), loss.item()
    distributed.average_gradients(model, count)
    return figures | {"loss": total}


def checked(name: str, objective: Callable[..., Tensor], *inputs: Tensor) -> Tensor:
    """Call what may be the user's own. A wrong shape would broadcast, and train in silence."""
    with blaming(name):
        found, shape = objective(*inputs), inputs[0].shape
    if not (isinstance(found, Tensor) and found.shape == shape and found.isfinite().all()):
        raise InputError(f"{name} must give a finite tensor of its input's shape, {tuple(shape)}")
    if inputs[0].requires_grad and not found.requires_grad:
        raise InputError(f"{name} must depend on its first argument, which carries the gradient")
    return found.contiguous()


def expert_source(settings: Settings) -> Settings:
    """The settings, but with the demonstrations in place of the questions."""
    if not settings.expert_data:
        return replace(settings, data="", tasks=settings.expert_tasks or settings.tasks)
    file, tasks = settings.expert_data, settings.expert_tasks  # to have both is refused
    return replace(settings, data=file, answer_column="", tasks=tasks, wordings="all")


def expert_count(settings: Settings) -> int:
    """How many demonstrations make up `expert_ratio` of a batch, beside its rollouts."""
    share = settings.expert_ratio / (1 - settings.expert_ratio) if settings.expert_weight else 0
    return math.ceil(share * settings.batch_size * settings.group_size)


if __name__ == "__main__":
    run_command(main, Settings, __doc__, stage="rl")
