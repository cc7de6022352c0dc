"""A stored run goes on with the settings that it was trained with, and with no others."""

import hashlib
import re
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..model import checkpoint
from . import distributed
from .settings import flag

NOT_STORED = "out", "resume", "overwrite"
# These leave the weights alone, so they may differ on resuming.
MAY_CHANGE = "--save-every", "--show-group", "--eval-every", "--eval-data"
# What runs did before these settings existed. Other new settings were as their defaults are.
OLDER_SFT = {"optimizer": "muon", "momentum": 0.95, "warm_up": 20}
OLDER_RL = {"optimizer": "adam", "warm_up": 0}
# Settings that are gone, each with the value at which it did nothing.
RETIRED = {"noise_shape": "even", "untied_target": 0, "config": ""}


def identity_of(settings: dict[str, Any]) -> dict[str, Any]:
    """All that decides a run's weights: its flags, its processes and its files' contents."""
    identity = {flag(name): value for name, value in settings.items() if name not in NOT_STORED}
    identity["processes"] = distributed.world_size()
    files = {name: [identity.get(name, "")] for name in ("--data", "--expert-data")}
    for name, paths in (files | {"--extend": identity["--extend"].split(",")}).items():
        if sums := [checksum(Path(path)) for path in paths if Path(path).is_file()]:
            identity[f"checksum of {name}"] = ",".join(sums)
    return identity


def read_training(folder: Path) -> dict[str, Any]:
    """A stored run's `step`, `identity` and `parts`."""
    path = folder / "resume.pt"
    if not path.exists():
        raise InputError(f"nothing to resume: there is no {path}")
    if not (training := checkpoint.read(path).get("training")):
        raise InputError(f"{path} holds weights alone, and no run to resume")
    return training


def stored_settings(folder: Path) -> dict[str, Any]:
    """A run's own settings, by name. Not --extend: a stored file never runs code."""
    identity = read_training(folder)["identity"]
    stored = {key[2:].replace("-", "_"): identity[key] for key in identity if key.startswith("--")}
    return in_todays_terms(stored, f"cannot resume {folder}") | {"extend": ""}


def in_todays_terms(stored: dict[str, Any], refusal: str, complete: bool = True) -> dict[str, Any]:
    """Any version's settings as this version has them. `complete` ones name all of their day."""
    if used := [f"{flag(k)} {v}" for k, v in stored.items() if k in RETIRED and v != RETIRED[k]]:
        raise InputError(
            f"{refusal}: this version has no {' and no '.join(used)}. "
            "A run's model.pt still serves as --checkpoint or --init"
        )
    today = {name: value for name, value in stored.items() if name not in RETIRED}
    # Format 2 kept some wordings in `reserve` and `oddments`, which are now ordinary ones.
    for name in ("tasks", "expert_tasks", "wordings"):
        if isinstance(value := today.get(name), str):
            today[name] = re.sub(r"\boddments\b", "everyday", re.sub("^reserve$", "all", value))
    return (OLDER_SFT if "derail" in today else OLDER_RL) | today if complete else today


def refuse_changes(folder: Path, defaults: dict[str, Any], now: dict[str, Any]) -> None:
    """`now` is the identity of the run that would go on, and `defaults` are its script's."""
    identity = read_training(folder)["identity"]
    if (extended := identity.get("--extend", "")) and not now["--extend"]:
        raise InputError(
            f"cannot resume {folder} without --extend {extended!r}: "
            "a stored run may not choose the code that runs, so name it again"
        )
    settings = defaults | stored_settings(folder)
    stored = {flag(name): value for name, value in settings.items() if name not in NOT_STORED}
    stored |= {key: value for key, value in identity.items() if not key.startswith("--")}
    # Where they are known, the contents count, however the paths are spelt.
    stored["--extend"] = now["--extend"] if "checksum of --extend" in stored else extended
    changes = [
        f"{name} was {old!r} and is now {now.get(name)!r}"
        for name, old in stored.items()
        if old != now.get(name) and name not in MAY_CHANGE
    ]
    if changes:
        raise InputError(f"cannot resume {folder}: {'; '.join(changes)}")


def started_from(folder: Path) -> Path | None:
    """A run's --init, if that very file can still be found, from here or from around the run."""
    if not (folder / "resume.pt").exists():
        return None
    training = read_training(folder)
    known = training.get("source", {}).get("init_checksum")
    paths = [base / training["identity"]["--init"] for base in (Path(), *folder.resolve().parents)]
    return next((path for path in paths if path.is_file() and checksum(path) == known), None)


def never_began(folder: Path) -> bool:
    """Did its run stop in the first step? Then it has no weights that are not elsewhere too."""
    try:
        training = read_training(folder)
    except InputError:
        return False
    start = Path(training["identity"]["--init"])
    elsewhere = not start.name or (start.is_file() and start.resolve().parent != folder.resolve())
    return training["step"] == 0 and elsewhere


def checksum(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
    return digest.hexdigest()[:12]
