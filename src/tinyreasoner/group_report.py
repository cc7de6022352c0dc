"""What a GRPO step did: figures for the log, one real group to look at, and an alarm."""

from collections.abc import Callable

import torch
from torch import Tensor

from .model import TinyReasonerModel
from .policy import replay
from .rewards import score
from .rollout import Rollout

TIED_STEPS_TO_WARN = 20


def describe(rollouts: list[Rollout]) -> dict[str, float]:
    """Figures that explain a run: is it still exploring, calling tools well, and finishing?"""
    log_probs = torch.cat([rollout.log_probs for rollout in rollouts])
    results = [call.result for rollout in rollouts for call in rollout.calls]
    return {
        "accuracy": float(score(rollouts).mean()),  # whatever the reward
        "entropy": float(-log_probs.sum()) / max(1, len(log_probs)),  # as sampled, nats a token
        "reply_tokens": len(log_probs) / len(rollouts),
        "calls": len(results) / len(rollouts),
        "call_errors": sum(result.startswith("error") for result in results) / max(1, len(results)),
        "unfinished": sum(rollout.finish != "eos" for rollout in rollouts) / len(rollouts),
    }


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


class TieAlarm:
    """Warns once for each long stretch of steps in which every group is tied."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self.say, self.tied_steps = say, 0

    def note(self, any_untied: bool) -> None:
        self.tied_steps = 0 if any_untied else self.tied_steps + 1
        if self.tied_steps == TIED_STEPS_TO_WARN:
            self.say(
                f"warning: every group has been tied for {self.tied_steps} steps, so nothing is "
                "being learnt. If the reward is near 1, try harder questions. If not, try more SFT "
                "on such questions, a higher --group-size, or in RL --temperature or --noise-std."
            )
