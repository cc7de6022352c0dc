"""A training run: its folder, its progress bar, and surviving whatever stops it.

    config.json     the settings
    metrics.jsonl   a line a step
    model.pt        the weights
    resume.pt       the weights, the step, the optimizers and whatever else the loop carries

No random state is saved. Each step seeds its own generators from (seed, step, rank), and finds
its rows from the step alone, so a resumed run cannot differ from an unbroken one.
"""

import hashlib
import json
import math
import os
import random
import signal
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm

from . import checkpoint, distributed
from .batches import QuestionSettings
from .datafiles.formats import read_bytes
from .errors import InputError
from .kernels import kernel_for
from .model import TinyReasonerModel
from .paths import SHIPPED_MODEL
from .settings import flag, option

FILES = ("resume.pt", "model.pt", "config.json", "metrics.jsonl")
# These leave the weights alone, so they may differ on resuming.
MAY_CHANGE = ("out", "resume", "overwrite", "save_every", "show_group", "eval_data")


@dataclass
class RunSettings(QuestionSettings):
    out: str = option("runs/run", "the run's folder")
    steps: int = option(100, "updates in all", low=1)
    init: str = option("", "the checkpoint to start from")
    save_every: int = option(50, "steps between checkpoints", low=1)
    resume: bool = option(False, "go on with the run in --out")
    overwrite: bool = option(False, "replace the run in --out")


class Run:
    def __init__(self, settings: RunSettings) -> None:
        """Refuse what cannot work. Nothing is written until `steps` begins."""
        self.settings, self.folder = settings, Path(settings.out)
        self.device = distributed.join(settings.set_up())
        self.writes = distributed.rank() == 0
        self.start_from = settings.init  # the checkpoint that holds the first weights, if any
        self.step = self.signal = 0
        self.saved: dict[str, Any] = {}
        # What must be the same on resuming.
        self.identity = {flag(k): v for k, v in asdict(settings).items() if k not in MAY_CHANGE}
        self.identity["processes"] = distributed.world_size()
        for name, value in list(self.identity.items()):
            if name.endswith("data") and Path(value).is_file():
                self.identity[f"checksum of {name}"] = checksum(Path(value))

        if settings.resume and settings.overwrite:
            raise InputError("choose one of --resume and --overwrite")
        if self.folder.resolve().is_relative_to(SHIPPED_MODEL.parent):
            raise InputError("--out may not be in models/, which holds the shipped models")
        if settings.resume:
            self._find_saved_state()
        elif not settings.overwrite and any((self.folder / name).exists() for name in FILES):
            raise InputError(f"{self.folder} holds a run: add --resume, --overwrite or a new --out")
        distributed.total(torch.zeros(1))  # no rank writes until all have looked

    def _find_saved_state(self) -> None:
        self.start_from = str(self.folder / "resume.pt")
        if not Path(self.start_from).exists():
            raise InputError(f"nothing to resume: there is no {self.start_from}")
        training = checkpoint.read(self.start_from).get("training")
        if not training:
            raise InputError(f"{self.start_from} holds weights alone, and no run to resume")
        self.step, self.saved = training["step"], training["parts"]
        # A setting that is newer than the run was, in effect, at its default.
        defaults = {flag(item.name): item.default for item in fields(self.settings)}
        defaults = {name: value for name, value in defaults.items() if name in self.identity}
        changes = [
            f"{name} was {old!r} and is now {self.identity.get(name)!r}"
            for name, old in (defaults | training["identity"]).items()
            if old != self.identity.get(name)
        ]
        if changes:
            raise InputError(f"cannot resume {self.folder}: {'; '.join(changes)}")

    def steps(self, model: TinyReasonerModel, **parts: Any) -> Iterator[int]:
        """Yield each step still to do, from 1. `parts` have `state_dict`s to save and restore."""
        self.model, self.parts, total = model, parts, self.settings.steps
        for name, state in self.saved.items():
            parts[name].load_state_dict(state)
        if self.writes:
            self._open_folder()
        self.bar = tqdm(total=total, initial=self.step, disable=not self.writes, mininterval=1)
        # A signal only leaves a note: the step in hand finishes, so what is saved is whole.
        handlers = {s: signal.signal(s, self._note_signal) for s in (signal.SIGINT, signal.SIGTERM)}
        self.stopping = False
        try:
            while self.step < total and not self.stopping:
                self.step += 1
                yield self.step
                if self.step % self.settings.save_every == 0:
                    self._save()
            self._save()
        finally:
            self.bar.close()
            for number, handler in handlers.items():
                signal.signal(number, handler)
        self.say(f"saved step {self.step} of {total} to {self.folder / 'model.pt'}")
        distributed.leave()
        if self.step < total:
            self.say("stopped early: add --resume to the same command to go on")
            sys.exit(128 + self.signal)

    def cool_down(self) -> float:
        """A factor for the learning rate: 1, and then a fall to zero over the last 40% of steps."""
        return min(1, (1 - (self.step - 1) / self.settings.steps) / 0.4)

    def generator(self) -> torch.Generator:
        """This step's and this rank's own source of randomness."""
        seed = random.Random(f"{self.settings.seed} {self.step} {distributed.rank()}")
        return torch.Generator(self.device).manual_seed(seed.getrandbits(63))

    def log(self, shown: dict[str, float], **others: float) -> dict[str, float]:
        """End a step: average its figures over ranks, and write them. `shown` go on the bar too."""
        figures = shown | others
        own = torch.tensor([*figures.values(), self.signal])
        *sums, signalled = distributed.total(own).tolist()
        self.stopping = signalled > 0  # all ranks stop together
        figures = {name: value / distributed.world_size() for name, value in zip(figures, sums)}
        if broken := [name for name, value in figures.items() if not math.isfinite(value)]:
            raise self._diverged(broken[0])
        if self.writes:
            line = {"step": self.step} | {k: float(f"{v:.5g}") for k, v in figures.items()}
            with (self.folder / "metrics.jsonl").open("a", encoding="utf-8") as file:
                print(json.dumps(line), file=file)
        self.bar.set_postfix({name: figures[name] for name in shown}, refresh=False)
        self.bar.update()
        return figures

    def say(self, message: str) -> None:
        if self.writes:
            tqdm.write(("\n" if self.signal else "") + message, file=sys.stderr)

    def _open_folder(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._save()
        config = asdict(self.settings) | {
            "model": self.model.settings,
            "processes": distributed.world_size(),
            "recurrent_step": "fused CUDA" if kernel_for(self.model.device) else "plain PyTorch",
        }
        text = json.dumps(config, indent=2)
        checkpoint.write_atomically(self.folder / "config.json", text.encode())
        with (self.folder / "metrics.jsonl").open("ab+") as file:
            file.seek(0)  # steps after the checkpoint will be done, and logged, again
            file.truncate(sum(map(len, file.readlines()[: self.step])))

    def _save(self) -> None:
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise self._diverged("a weight")
        if self.writes:
            if self.step:
                with (self.folder / "metrics.jsonl").open("ab") as file:
                    os.fsync(file.fileno())  # the log is never behind the checkpoint
            parts = {name: part.state_dict() for name, part in self.parts.items()}
            training = {"step": self.step, "identity": self.identity, "parts": parts}
            checkpoint.save(self.folder / "resume.pt", self.model, training=training)
            checkpoint.save(self.folder / "model.pt", self.model)

    def _note_signal(self, number: int, frame: object) -> None:
        self.signal = number
        self.bar.disable = True  # Ctrl-C may have closed the pipe that it draws to

    def _diverged(self, what: str) -> InputError:
        return InputError(
            f"{what} is not finite at step {self.step}; {self.folder} keeps the last good "
            "checkpoint. Try a lower --learning-rate"
        )


def checksum(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()[:12]
