"""One loop for GRPO, Dr. GRPO, RLOO, OPMD, PPO, REINFORCE++ and MIX.

    python experiments/train_rl.py --list
    python experiments/train_rl.py --algorithm rloo --tasks operations

Read train_grpo.py first: this is that loop, with each of its choices turned into a setting.
"""

import math
import time

import torch
from shelf import advantages, algorithms, kl, losses
from shelf.algorithms import Settings
from shelf.critic import Critic
from shelf.exploration import NOISE_SHAPES, adapted_std
from shelf.scoring import token_log_probs
from shelf.start import single_process_run, with_reference
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tinyreasoner import InputError, Rollout, Sampler, TinyReasonerModel, demonstration, load
from tinyreasoner.batches import Batches, QuestionSettings, by_length
from tinyreasoner.demonstration import Demonstration
from tinyreasoner.distributed import average_gradients
from tinyreasoner.group_report import TieAlarm, describe
from tinyreasoner.optimizers import make_optimizers, take_step
from tinyreasoner.policy import TOKENS_AT_ONCE, choices
from tinyreasoner.progress import Progress
from tinyreasoner.rewards import require_reward, score
from tinyreasoner.rollout import require_tools
from tinyreasoner.settings import run_command

Figures = dict[str, float | None]


def main(settings: Settings) -> None:
    if settings.list or settings.print_config:
        print(algorithms.table() if settings.list else settings.to_json())
        return
    run = single_process_run(settings)
    model, tokenizer = load(run.start_from or settings.init)
    sampler = Sampler(model, tokenizer, run.device)
    sampler.noise_source = NOISE_SHAPES[settings.noise_shape]
    critic = Critic(model).to(run.device) if settings.advantage == "gae" else None
    parts = with_reference(model, settings.lora)
    reference, optimizers = parts["reference"], make_optimizers(model, settings.optimizer)
    if critic:
        critic_optimizer = torch.optim.Adam(critic.parameters(), settings.critic_learning_rate)
        parts |= {"critic": critic, "critic_optimizer": critic_optimizer}
    dials, progress, alarm = Dials(settings), Progress(run, model, settings), TieAlarm(run.say)
    batches = Batches(settings, "grpo", settings.batch_size)
    experts = Batches(expert_source(settings), "expert", expert_count(settings), demonstrated=True)
    require_reward(settings.reward)

    run.begin(model, dials=dials, **optimizers, **parts)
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
            noise_std=dials.noise_std,
            generator=run.generator(),
        )
        if step == 1:
            require_tools(rollouts)
        for rollout in rollouts if settings.clean_replay else ():
            rollout.noise = None
        sampled = time.perf_counter()

        # Score. The outcome lands on a reply's last token.
        outcomes = score(rollouts, settings.reward)
        mask = pad_sequence([rollout.mask for rollout in rollouts], batch_first=True)
        rewards = outcomes[:, None] * (mask & (mask.cumsum(dim=1) == mask.sum(dim=1, keepdim=True)))
        # As in train_grpo.py, a loop is not replayed. So it must not sway whitening or the critic.
        mask &= torch.tensor([[rollout.finish != "max_len"] for rollout in rollouts])
        figures: Figures = {"kl": None, "kl_weight": dials.kl_weight, "noise_std": dials.noise_std}
        if settings.kl_weight and settings.kl_as == "reward":
            rewards, figures["kl"] = penalize(rewards, mask, rollouts, reference, dials, settings)
        with torch.no_grad():
            values = critic(rollouts).cpu() if critic else torch.zeros_like(rewards)
        advantage, returns = estimate(rewards, values, mask, settings)

        # Update.
        shown = [demonstration.encode(example, tokenizer) for example in experts[step]]
        for _ in range(settings.epochs):
            figures |= backward(model, reference, rollouts, advantage, shown, settings)
            figures["gradient_norm"] = take_step(model, optimizers, run.rate())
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
        untied = float((groups != groups[:, :1]).any(dim=1).float().mean())
        if settings.untied_target:
            dials.noise_std = adapted_std(dials.noise_std, untied, settings.untied_target)
        run.log(
            {"reward": float(outcomes.mean()), "untied": untied, "kl": figures.pop("kl")},
            **figures,
            **describe(rollouts),
            rollout_seconds=sampled - started - sampler.tool_seconds,
            tool_seconds=sampler.tool_seconds,
            update_seconds=time.perf_counter() - sampled,
        )
        alarm.note(untied > 0 or settings.group_size == 1)
        progress.evaluate_if_due()
        run.save_if_due()
    run.save_and_exit_if_stopped()


class Dials:
    """The settings that adapt as the run goes, and so are saved with it."""

    def __init__(self, settings: Settings) -> None:
        self.kl_weight, self.noise_std = settings.kl_weight, settings.noise_std

    def state_dict(self) -> dict[str, float]:
        return vars(self)

    def load_state_dict(self, state: dict[str, float]) -> None:
        vars(self).update(state)


@torch.no_grad()
def penalize(
    rewards: Tensor,
    mask: Tensor,
    rollouts: list[Rollout],
    reference: TinyReasonerModel,
    dials: Dials,
    settings: Settings,
) -> tuple[Tensor, float]:
    """Take KL out of the rewards, and only then adapt its weight. Return the KL too."""
    old, anchor = torch.zeros_like(rewards), torch.zeros_like(rewards)
    for rows in pieces(rollouts, mask.any(dim=1)):
        piece = [rollouts[row] for row in rows]
        old[rows] = old[rows].masked_scatter(mask[rows], torch.cat([r.log_probs for r in piece]))
        anchor[rows] = anchor[rows].masked_scatter(mask[rows], choices(reference, piece)[0].cpu())
    rewards, measured = kl.penalized(rewards, old, anchor, mask, settings.kl, dials.kl_weight)
    if settings.kl_target:
        dials.kl_weight = kl.adapted(
            dials.kl_weight, measured, settings.kl_target, len(mask), settings.kl_horizon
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
        case "grpo" | "grpo-batch-scale":
            by_reply = advantages.standardized(groups, over_batch=settings.advantage != "grpo")
        case "rloo":
            by_reply = advantages.leave_one_out(groups)
        case "opmd" if settings.opmd_baseline == "logavgexp":
            by_reply = advantages.log_avg_exp(groups, settings.baseline_tau)
        case "centred" | "opmd":
            by_reply = advantages.centred(groups)
        case name:
            raise InputError(f"--advantage {name} has no case in train_rl.py's `estimate`")
    return by_reply.view(-1, 1) * mask, rewards


def backward(
    model: TinyReasonerModel,
    reference: TinyReasonerModel,
    rollouts: list[Rollout],
    advantage: Tensor,  # (rollouts, longest - 1)
    shown: list[Demonstration],
    settings: Settings,
) -> Figures:
    """Set the gradient of (1 - mu) policy loss + mu SFT loss + beta KL - alpha entropy."""
    model.zero_grad()
    mask = pad_sequence([rollout.mask for rollout in rollouts], batch_first=True)
    weights, count = losses.row_weights(mask, settings.aggregation, settings.norm_length)
    mu, total, kl_sum, clipped, replayed = settings.expert_weight, 0.0, 0.0, 0, 0
    for rows in pieces(rollouts, advantage.any(dim=1) | (settings.entropy_weight > 0)):
        # From here on, every tensor is (sampled tokens,).
        piece = [rollouts[row] for row in rows]
        new, distributions = choices(model, piece)
        old, gain = (
            torch.cat([r.log_probs for r in piece]).to(new),
            advantage[rows][mask[rows]].to(new),
        )
        if settings.policy_loss == "opmd":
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
    average_gradients(model, count)

    figures: Figures = {"clipped": clipped / replayed if replayed else None}
    if settings.kl_weight and settings.kl_as == "loss" and replayed:
        figures["kl"] = kl_sum / replayed
    if shown:
        mode = settings.aggregation, settings.norm_length
        loss = losses.sft_loss(*token_log_probs(model, shown), *mode)
        (mu * loss).backward()
        total, figures["expert_loss"] = total + mu * loss.item(), loss.item()
    return figures | {"loss": total}


def pieces(rollouts: list[Rollout], wanted: Tensor) -> list[list[int]]:
    """The wanted rows, but for loops, a few at a time."""
    rows = [row for row, r in enumerate(rollouts) if wanted[row] and r.finish != "max_len"]
    return list(by_length(rows, lambda row: len(rollouts[row].ids), TOKENS_AT_ONCE))


def expert_source(settings: Settings) -> QuestionSettings:
    own = ("encoding", "prompt_column") if settings.expert_data else ("tasks", "wordings")
    given = {name: getattr(settings, name) for name in ("seed", "max_len", "max_calls", *own)}
    return QuestionSettings(data=settings.expert_data, **given)


def expert_count(settings: Settings) -> int:
    """How many demonstrations make up `expert_ratio` of a batch, beside its rollouts."""
    share = settings.expert_ratio / (1 - settings.expert_ratio) if settings.expert_weight else 0
    return math.ceil(share * settings.batch_size * settings.group_size)


if __name__ == "__main__":
    run_command(main, Settings, __doc__)
