"""A stored run goes on with the settings that it was trained with, and with no others."""

import hashlib
import re
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..model import checkpoint
from . import distributed
from .settings import flag

NOT_STORED = "--out", "--resume", "--overwrite"
# These leave the weights alone, so they may differ on resuming.
MAY_CHANGE = "--save-every", "--show-group", "--eval-every", "--eval-data"
# What runs did before these settings existed. Other new settings were as their defaults are.
OLDER_SFT = {"optimizer": "muon", "momentum": 0.95, "warm_up": 20}
OLDER_RL = {"optimizer": "adam", "warm_up": 0}
# Settings that are gone, each with the value at which it did nothing.
RETIRED = {"--noise-shape": "even", "--untied-target": 0}


def identity_of(settings: dict[str, Any]) -> dict[str, Any]:
    """All that decides a run's weights: its flags, its processes and its files' contents."""
    identity = {flag(k): v for k, v in settings.items() if flag(k) not in NOT_STORED}
    identity["processes"] = distributed.world_size()
    for name in ("--data", "--expert-data", "--extend"):
        paths = (
            identity.get(name, "").split(",") if name == "--extend" else [identity.get(name, "")]
        )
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
    older = OLDER_SFT if "--derail" in training["identity"] else OLDER_RL
    identity = {flag(k): v for k, v in older.items()} | training["identity"]
    return training | {"identity": {name: renamed(name, value) for name, value in identity.items()}}


def renamed(name: str, value: Any) -> Any:
    """Format 2 kept some wordings in `reserve` and `oddments`, which are now ordinary ones."""
    if flag(name.removeprefix("--")) in ("--tasks", "--expert-tasks", "--wordings"):
        return re.sub(r"\boddments\b", "everyday", "all" if value == "reserve" else value)
    return value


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


def without_retired(stored: dict[str, Any], refusal: str) -> dict[str, Any]:
    """Stored settings, by name or by flag, less those that are gone. None may have been in use."""
    flags = {name: flag(name.removeprefix("--")) for name in stored}
    gone = {flags[name]: value for name, value in stored.items() if flags[name] in RETIRED}
    if used := [f"{name} {value}" for name, value in gone.items() if value != RETIRED[name]]:
        raise InputError(
            f"{refusal}: this version has no {' and no '.join(used)}. "
            "A run's model.pt still serves as --checkpoint or --init"
        )
    return {name: renamed(name, stored[name]) for name in stored if flags[name] not in gone}


def refuse_changes(folder: Path, stored: dict[str, Any], now: dict[str, Any]) -> None:
    stored = without_retired(stored, f"cannot resume {folder}")
    if stored["--extend"] and not now["--extend"]:
        raise InputError(
            f"cannot resume {folder} without --extend {stored['--extend']!r}: "
            "a stored run may not choose the code that runs, so name it again"
        )
    if "checksum of --extend" in stored:  # the contents count, however the paths are spelt
        stored = stored | {"--extend": now["--extend"]}
    changes = [
        f"{name} was {old!r} and is now {now.get(name)!r}"
        for name, old in stored.items()
        if old != now.get(name) and name not in MAY_CHANGE
    ]
    if changes:
        raise InputError(f"cannot resume {folder}: {'; '.join(changes)}")


def checksum(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            while piece := file.read(1 << 20):
                digest.update(piece)
    return digest.hexdigest()[:12]
