"""train_rl.py's settings. An algorithm is one row of a table, and any cell can be overridden."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from tinyreasoner import InputError
from tinyreasoner.cli.tables import aligned
from tinyreasoner.kernels.trust import FAST
from tinyreasoner.objectives import ADVANTAGES, LOSSES
from tinyreasoner.run.groups import GroupSettings
from tinyreasoner.run.resuming import OLDER_RL, without_retired
from tinyreasoner.run.settings import flag, option, type_of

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
BUILT_IN = *NEED_A_GROUP, *BY_TOKEN
# A file of settings may neither replace a run nor run code.
NOT_IN_A_CONFIG = "config", "list", "print_config", "resume", "overwrite", "extend"
# What a run adds to its config.json.
ADDED_BY_A_RUN = "model", "processes", "metrics", *FAST, "commit", "edited", "init_checksum"


@dataclass
class Settings(GroupSettings):
    MAIN = f"algorithm list {GroupSettings.MAIN}"

    out: str = option("runs/rl", "the run's folder")
    algorithm: str = option("grpo", "sets defaults: see --list", choices=tuple(ALGORITHMS))
    list: bool = option(False, "print the table of algorithms, and stop")

    advantage: str = option("grpo", f"{', '.join(BUILT_IN)}, or your own", topic="advantage")
    opmd_baseline: str = option("mean", "of OPMD's advantage", choices=("mean", "logavgexp"))
    baseline_tau: float = option(1.0, "of the logavgexp baseline", low=1e-6)
    gamma: float = option(1.0, "the discount for each token", high=1)
    lam: float = option(1.0, "GAE's lambda: lower trusts the critic more", high=1)
    critic_learning_rate: float = option(1e-3, "Adam's rate for the critic")
    value_clip: float = option(0.5, "how far a value may move on one batch")

    policy_loss: str = option("clipped", "clipped, opmd, or your own", topic="loss")
    clip_high: float = option(0.0, "another --clip for rises alone; DAPO's is 0.28")
    dual_clip: float = option(0.0, "a cap above 1 on a bad token's ratio; 0 is none")
    tau: float = option(1.0, "of OPMD's loss")
    aggregation: str = option("token-mean", "of token losses", choices=AGGREGATIONS)
    norm_length: int = option(32, "the constant of seq-mean-token-sum-norm", low=1)
    entropy_weight: float = option(0.0, "of a bonus for doubt")
    lora: int = option(0, "train only adapters of this rank; 0 trains all", high=256)

    kl: str = option("k3-clamped", "the estimate of KL", choices=tuple(ESTIMATES), topic="KL")
    kl_as: str = option("loss", "where KL acts", choices=("loss", "reward"))
    kl_times_ratio: bool = option(False, "weight the KL loss by the probability ratio")
    kl_target: float = option(0.0, "adapt --kl-weight to hold KL here; 0 leaves it fixed")
    kl_horizon: int = option(2000, "replies over which --kl-weight adapts", low=1)

    expert_weight: float = option(0.0, "mu: the share of the loss that is SFT", high=1, topic="MIX")
    expert_ratio: float = option(0.1, "share of a batch that is demonstrations", 0.001, 0.99)
    expert_data: str = option("", "a file of demonstrations, if not generated ones")
    expert_tasks: str = option("", "families to demonstrate, if not those of --tasks")

    clean_replay: bool = option(False, "leave the noise out of the update: a bias", topic="noise")

    config: str = option("", "a JSON file of settings, which flags override", topic="the run")
    print_config: bool = option(False, "print the resolved settings as JSON, and stop")

    @classmethod
    def from_flags(cls, given: dict[str, Any]) -> "Settings":
        """Flags override the config file, then a resumed run, and then the algorithm's row."""
        stored = read_config(given.pop("config")) if "config" in given else {}
        resumed = cls.stored(stored | given)
        name = (resumed | given | stored).get("algorithm", cls.algorithm)
        if given.get("algorithm", name) != name:
            raise InputError(f"--config is for --algorithm {name}, not {given['algorithm']}")
        row: dict[str, Any] = dict(zip(COLUMNS.split(), ALGORITHMS.get(name, ())))
        settings = cls(**row | resumed | stored | given)
        for unused, needs in settings.unused().items():
            default = row.get(unused, getattr(cls, unused))
            if unused in given or stored.get(unused, default) != default:
                raise InputError(f"{flag(unused)} does nothing in {name} here: it needs {needs}")
        if changed := [flag(cell) for cell in row if stored.get(cell, row[cell]) != row[cell]]:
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

    def names(self) -> dict[str, Sequence[str]]:
        own: dict[str, Sequence[str]] = {
            "advantage": [*BUILT_IN, *ADVANTAGES],
            "policy_loss": ["clipped", "opmd", *LOSSES],
        }
        return super().names() | own

    def unused(self) -> dict[str, str]:
        """The settings that have no effect beside the others, and what each would need."""
        gae, opmd, kl = self.advantage == "gae", self.advantage == "opmd", self.kl_weight > 0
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
            (
                "expert_ratio expert_data expert_tasks",
                self.expert_weight > 0,
                "--expert-weight above 0",
            ),
            ("clean_replay", self.noise_std > 0, "--noise-std above 0"),
        ]
        return {name: needs for names, used, needs in rules if not used for name in names.split()}

    def to_json(self) -> str:
        left_out = {*self.unused(), *NOT_IN_A_CONFIG}
        return json.dumps({k: v for k, v in asdict(self).items() if k not in left_out}, indent=2)


def read_config(path: str) -> dict[str, Any]:
    try:
        stored = json.loads(Path(path).read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(stored, dict):
        raise InputError(f"{path} must hold one JSON object of settings")
    types: dict[str, Any] = {item.name: type_of(item) for item in fields(Settings)}
    stored = {k: v for k, v in stored.items() if k not in NOT_IN_A_CONFIG + ADDED_BY_A_RUN}
    stored = without_retired(stored, f"cannot use {path}")
    for name, value in stored.items():
        if name not in types:
            raise InputError(f"{path}: there is no setting called {name!r}")
        if value is None and getattr(Settings, name) is None:
            continue
        if types[name] is int and type(value) is float and value.is_integer():
            stored[name] = int(value)
        elif type(value) is not types[name] and (type(value), types[name]) != (int, float):
            raise InputError(f"{path}: {name} must be of type {types[name].__name__}: {value!r}")
    # A file that this project wrote names every setting of its day.
    return OLDER_RL | stored if stored.keys() >= {"save_every", "encoding", "threads"} else stored


def table() -> str:
    rows = [[name, *map(str, cells)] for name, cells in ALGORITHMS.items()]
    return "\n".join(aligned([["--algorithm", *map(flag, COLUMNS.split())], *rows]))
