"""train_rl.py's settings. An algorithm is one row of a table, and any cell can be overridden."""

import json
import sys
from dataclasses import asdict, dataclass
from typing import Any

from tinyreasoner import InputError
from tinyreasoner.cli.recipes import TYPED_ONLY
from tinyreasoner.cli.tables import aligned
from tinyreasoner.objectives import ADVANTAGES, LOSSES
from tinyreasoner.rewards import REWARDS
from tinyreasoner.run.optimizers import OPTIMIZERS
from tinyreasoner.run.settings import CommonSettings, flag, option

from .advantages import BY_GROUP
from .kl import ESTIMATES
from .losses import AGGREGATIONS

COLUMNS = "advantage policy_loss dual_clip aggregation kl kl_as kl_weight expert_weight"
ALGORITHMS = {
    "grpo": ("grpo", "clipped", 0, "token-mean", "k3-clamped", "loss", 0.02, 0),
    "dr-grpo": ("centred", "clipped", 0, "seq-mean-token-sum-norm", "k3-clamped", "loss", 0, 0),
    "rloo": ("rloo", "clipped", 0, "token-mean", "k2", "loss", 0.001, 0),
    "opmd": ("opmd", "opmd", 0, "token-mean", "k2", "loss", 0.001, 0),
    "ppo": ("gae", "clipped", 3, "token-mean", "k1", "reward", 0.001, 0),
    "reinforce++": ("reinforce++", "clipped", 3, "token-mean", "k1", "reward", 0.001, 0),
    "mix": ("grpo", "clipped", 3, "token-mean", "k3-clamped", "loss", 0, 0.1),
}
NEED_A_GROUP = *BY_GROUP, "reinforce++-baseline"
BY_TOKEN = "gae", "reinforce++"
WHITENED = *BY_TOKEN, "reinforce++-baseline"
BUILT_IN = *NEED_A_GROUP, *BY_TOKEN
POLICIES = "clipped", "opmd"


@dataclass
class Settings(CommonSettings):
    init: str = option("runs/sft/model.pt", "the checkpoint to start from")
    steps: int = option(120, "updates in all", low=1)
    out: str = option("runs/rl", "the run's folder")
    show_group: int = option(0, "print a group every this many steps")
    list: bool = option(False, "print the table of algorithms, and stop")
    print_config: bool = option(False, "print the resolved settings as JSON, and stop")

    # As in train_grpo.py.
    batch_size: int = option(16, "questions a step, in each process", low=1)
    group_size: int = option(8, "replies to each question", low=1)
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

    algorithm: str = option("grpo", "sets defaults: see --list", choices=tuple(ALGORITHMS))

    advantage: str = option("grpo", "or your own", choices=BUILT_IN, registry=ADVANTAGES)
    opmd_baseline: str = option("mean", "of OPMD's advantage", choices=("mean", "logavgexp"))
    baseline_tau: float = option(1.0, "of the logavgexp baseline", low=1e-6)
    gamma: float = option(1.0, "the discount for each token", high=1)
    lam: float = option(1.0, "GAE's lambda: lower trusts the critic more", high=1)
    critic_learning_rate: float = option(1e-3, "Adam's rate for the critic")
    value_clip: float = option(0.5, "how far a value may move on one batch")

    policy_loss: str = option("clipped", "or your own", choices=POLICIES, registry=LOSSES)
    clip_high: float = option(0.0, "another --clip for rises alone; DAPO's is 0.28")
    dual_clip: float = option(0.0, "a cap above 1 on a bad token's ratio; 0 is none")
    tau: float = option(1.0, "of OPMD's loss")
    aggregation: str = option("token-mean", "of token losses", choices=AGGREGATIONS)
    norm_length: int = option(32, "the constant of seq-mean-token-sum-norm", low=1)
    entropy_weight: float = option(0.0, "of a bonus for doubt")
    lora: int = option(0, "train only adapters of this rank; 0 trains all", high=256)

    kl: str = option("k3-clamped", "the estimate of KL", choices=tuple(ESTIMATES))
    kl_as: str = option("loss", "where KL acts", choices=("loss", "reward"))
    kl_times_ratio: bool = option(False, "weight the KL loss by the probability ratio")
    kl_target: float = option(0.0, "adapt --kl-weight to hold KL here; 0 leaves it fixed")
    kl_horizon: int = option(2000, "replies over which --kl-weight adapts", low=1)

    expert_weight: float = option(0.0, "mu: the share of the loss that is SFT", high=1)
    expert_ratio: float = option(0.1, "share of a batch that is demonstrations", 0.001, 0.99)
    expert_data: str = option("", "a file of demonstrations, if not generated ones")
    expert_tasks: str = option("", "families to demonstrate, if not those of --tasks")

    clean_replay: bool = option(False, "leave the noise out of the update: a bias")

    @classmethod
    def from_flags(cls, typed: dict[str, Any], stored: dict[str, Any]) -> "Settings":
        """The algorithm's row gives the defaults."""
        name = (stored | typed).get("algorithm", cls.algorithm)
        if "advantage" in stored and stored.get("algorithm", name) != name:  # it has another's row
            raise InputError(f"these settings are of --algorithm {stored['algorithm']}, not {name}")
        row: dict[str, Any] = dict(zip(COLUMNS.split(), ALGORITHMS.get(name, ())))
        settings, recipe = cls(**row | stored | typed), {} if typed.get("resume") else stored
        for unused, needs in settings.unused().items():
            default = row.get(unused, getattr(cls, unused))
            if unused in typed or recipe.get(unused, default) != default:
                raise InputError(f"{flag(unused)} does nothing in {name} here: it needs {needs}")
        if changed := [flag(cell) for cell in row if recipe.get(cell, row[cell]) != row[cell]]:
            print(f"note: --config overrides {name}'s {', '.join(changed)}", file=sys.stderr)
        return settings

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.group_size < 2 and self.advantage in NEED_A_GROUP:
            raise InputError(f"--group-size must be at least 2 for --advantage {self.advantage}")
        if 0 < self.dual_clip <= 1:
            raise InputError("--dual-clip must be above 1, or 0 for none")
        if self.kl_target and self.batch_size * self.group_size >= 5 * self.kl_horizon:
            raise InputError("--kl-horizon must be over a fifth of a batch's replies")

    def unused(self) -> dict[str, str]:
        """The settings that have no effect beside the others, and what each would need."""
        gae, opmd = self.advantage == "gae", self.advantage == "opmd"
        kl, mix = self.kl_weight > 0, self.expert_weight > 0
        rules = [
            ("momentum", self.optimizer == "muon", "--optimizer muon"),
            ("opmd_baseline", opmd, "--advantage opmd"),
            ("baseline_tau", opmd and self.opmd_baseline != "mean", "--opmd-baseline logavgexp"),
            ("gamma", self.advantage in BY_TOKEN, "--advantage gae or reinforce++"),
            ("lam critic_learning_rate value_clip", gae, "--advantage gae"),
            ("clip clip_high dual_clip", self.policy_loss == "clipped", "--policy-loss clipped"),
            ("tau", self.policy_loss == "opmd", "--policy-loss opmd"),
            ("norm_length", "norm" in self.aggregation, "--aggregation seq-mean-token-sum-norm"),
            ("kl kl_as kl_times_ratio kl_target", kl, "--kl-weight above 0"),
            ("kl_times_ratio", self.kl_as == "loss", "--kl-as loss"),
            ("kl_target", self.kl_as == "reward", "--kl-as reward"),
            ("kl_horizon", self.kl_target > 0, "--kl-target"),
            ("expert_ratio expert_data expert_tasks", mix, "--expert-weight above 0"),
            ("clean_replay", self.noise_std > 0, "--noise-std above 0"),
        ]
        return {name: needs for names, used, needs in rules if not used for name in names.split()}

    def to_json(self) -> str:
        left_out = {*self.unused(), *TYPED_ONLY}
        return json.dumps({k: v for k, v in asdict(self).items() if k not in left_out}, indent=2)


def table() -> str:
    rows = [[name, *map(str, cells)] for name, cells in ALGORITHMS.items()]
    return "\n".join(aligned([["--algorithm", *map(flag, COLUMNS.split())], *rows]))
