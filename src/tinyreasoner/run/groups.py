"""What the loops that learn from rewards share: their flags, and the log of what a step did."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..evaluation import require_tools
from ..model import TinyReasonerModel
from ..policy import replay
from ..rewards import REWARDS, measure
from ..rollout import Rollout
from ..sampling.sampler import Sampler
from .folder import Run
from .progress import EvaluatedSettings
from .settings import option


@dataclass
class GroupSettings(EvaluatedSettings):
    batch_size: int = option(16, "questions a step, in each process", low=1, topic="replies")
    group_size: int = option(8, "replies to each question", low=1)
    temperature: float = option(1.0, "of sampling", low=0.01, high=100)
    noise_std: float = option(0.0, "of the noise added to the hidden state at each reply token")

    reward: str = option("right", "what a reply earns: --extend adds others", topic="the update")
    kl_weight: float = option(0.02, "of the pull back to the start; 0 also skips measuring it")
    clip: float = option(0.2, "how far from 1 a ratio may earn; it acts from a second epoch on")
    epochs: int = option(1, "updates on each batch", low=1)

    show_group: int = option(0, "print a group every this many steps", topic="watching it learn")

    def names(self) -> dict[str, Sequence[str]]:
        return {"reward": list(REWARDS)}


class GroupLog:
    def __init__(self, run: Run, sampler: Sampler, settings: GroupSettings) -> None:
        self.run, self.sampler, self.settings = run, sampler, settings

    def write(
        self, rollouts: list[Rollout], rewards: Tensor, advantages: Tensor, **figures: float | None
    ) -> None:
        """Log a step, after its update. Both tensors are (questions, group)."""
        run, sampler, every = self.run, self.sampler, self.settings.show_group
        log_probs = torch.cat([rollout.log_probs for rollout in rollouts])
        own = {"reward": float(rewards.mean()), "untied": untied(rewards), "kl": None} | figures
        own |= {
            "entropy": float(-log_probs.sum()) / max(1, len(log_probs)),  # nats a sampled token
            "rollout_seconds": sampler.ended - sampler.began - sampler.tool_seconds,
            "tool_seconds": sampler.tool_seconds,
            "update_seconds": time.perf_counter() - sampler.ended,
        }
        logged = run.log(measure(rollouts, own), shown=("reward", "untied", "kl"))
        if run.step == 1:
            require_tools(sampler, rollouts)
        if every and run.step % every == 0:
            run.say(
                f"\nstep {run.step}: {show_group(sampler.model, rollouts, rewards, advantages)}"
            )
        run.warn_of_ties(logged["untied"] > 0 or rewards.shape[1] == 1)


def untied(rewards: Tensor) -> float:
    """The share of groups whose replies did not all earn the same."""
    return float((rewards != rewards[:, :1]).any(dim=1).float().mean())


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
