"""What a step of learning from rewards did: in the log, and on the terminal."""

import time

import torch
from torch import Tensor

from ..evaluation import require_tools
from ..model import TinyReasonerModel
from ..policy import replay
from ..rewards import measure
from ..rollout import Rollout
from ..sampling.sampler import Sampler
from .folder import Run


def log_groups(
    run: Run, sampler: Sampler, rollouts: list[Rollout], rewards: Tensor, **figures: float | None
) -> None:
    """Log a step, after its update. `rewards` is (questions, group)."""
    log_probs = torch.cat([rollout.log_probs for rollout in rollouts])
    untied = (rewards != rewards[:, :1]).any(dim=1)  # the groups whose replies earned differently
    own = {"reward": float(rewards.mean()), "untied": float(untied.float().mean()), "kl": None}
    own |= figures | {
        "entropy": float(-log_probs.sum()) / max(1, len(log_probs)),  # nats a sampled token
        "rollout_seconds": sampler.ended - sampler.began - sampler.tool_seconds,
        "tool_seconds": sampler.tool_seconds,
        "update_seconds": time.perf_counter() - sampler.ended,
    }
    logged = run.log(measure(rollouts, own), shown=("reward", "untied", "kl"))
    if run.step == 1:
        require_tools(sampler, rollouts)
    run.warn_of_ties(logged["untied"] > 0 or rewards.shape[1] == 1)


@torch.no_grad()
def show_group(
    updated: TinyReasonerModel, rollouts: list[Rollout], rewards: Tensor, advantages: Tensor
) -> str:
    """The first untied group, or the first of all. Both tensors are (questions, group)."""
    index, size = int(advantages.any(dim=1).int().argmax()), advantages.shape[1]
    group = rollouts[index * size : (index + 1) * size]
    after = replay(updated, group).sum(dim=1).double().exp()  # each under its own noise, as before
    question = group[0].text.removeprefix("[BOS]").rpartition("[REPLY]")[0]
    lines = [question, "reward  advantage  probability before -> after    reply"]
    for rollout, reward, advantage, new in zip(group, rewards[index], advantages[index], after):
        old, reply = rollout.log_probs.sum().double().exp(), rollout.text.rpartition("[REPLY]")[2]
        reply = reply.replace("[CAPABILITY_STOP]", "|").replace("\n", "\\n")
        lines.append(f"{reward:>6.3g}{advantage:>+11.2f}{old:>20.3g} -> {new:<8.3g} {reply}")
    return "\n".join(lines)
