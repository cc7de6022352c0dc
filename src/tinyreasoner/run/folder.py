"""A training run: its folder, its progress bar, and surviving whatever stops it.

    config.json         the settings, and which kernels have run
    metrics.jsonl       a line a step
    evaluations.jsonl   a line an evaluation, and in replies.jsonl a few of its replies
    model.pt            the weights
    resume.pt           the weights, the step, the optimizers and whatever else the loop carries

No random state is saved. Each step seeds its own generators from (seed, step, rank), and finds
its rows from the step alone, so a resumed run cannot differ from an unbroken one.
"""

import json
import math
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout
from tqdm import tqdm

from ..errors import InputError, naming
from ..kernels.trust import what_ran
from ..model import TinyReasonerModel, checkpoint
from ..paths import ROOT, SHIPPED_MODEL
from ..rewards import METRICS
from . import distributed
from .resuming import checksum, identity_of, never_began, read_training, refuse_changes
from .settings import CommonSettings

LOGS = "metrics.jsonl", "evaluations.jsonl", "replies.jsonl"
FILES = "resume.pt", "model.pt", "config.json", *LOGS
MADE_FROM_A_RUN = "report.html", "result.json"
TIED_STEPS_TO_WARN = 20


class Run:
    def __init__(self, settings: CommonSettings, one_process: bool = False) -> None:
        """Refuse what cannot work. Nothing is written until `begin`."""
        self.settings, self.folder = settings, Path(settings.out)
        self.device = settings.set_up()
        distributed.join(self.device)
        self.writes = distributed.rank() == 0
        self.start_from = settings.init  # the checkpoint that holds the first weights, if any
        self.step = self.signal = self.tied_steps = 0
        self.signalled = 0.0
        self.lock = FileLock(self.folder / ".lock", is_singleton=True)
        self.saved: dict[str, Any] = {}
        self.identity, self.source = identity_of(asdict(settings)), source_version()
        start = Path(settings.init)
        self.source["init_checksum"] = checksum(start) if start.is_file() else None

        if one_process and distributed.world_size() > 1:
            raise InputError("this algorithm trains in one process: start it without torchrun")
        if settings.resume and settings.overwrite:
            raise InputError("choose one of --resume and --overwrite")
        if self.folder.resolve().is_relative_to(SHIPPED_MODEL.parent):
            raise InputError("--out may not be in models/, which holds the shipped models")
        if settings.resume:
            training = read_training(self.folder)
            defaults = {item.name: item.default for item in fields(settings)}
            refuse_changes(self.folder, defaults, self.identity)
            self.start_from = str(self.folder / "resume.pt")
            self.step, self.saved = training["step"], training["parts"]
            self.source = training.get("source", dict.fromkeys(self.source))  # that began the run
        self._refuse_to_replace()
        distributed.total(torch.zeros(1))  # no rank writes until all have looked

    def begin(self, model: TinyReasonerModel, **parts: Any) -> None:
        """Open the folder. `parts` are saved beside the model, and on --resume restored here."""
        self.model, self.parts = model, parts
        for name, state in self.saved.items():
            parts[name].load_state_dict(state)
        if self.writes:
            self._open_folder()

    def steps(self) -> Iterator[int]:
        """Each step still to do, from 1. They end early if any rank is told to stop."""
        total = self.settings.steps
        self.bar = tqdm(total=total, initial=self.step, disable=not self.writes, mininterval=1)
        # A signal only leaves a note: the step in hand finishes, so what is saved is whole.
        handlers = {s: signal.signal(s, self._note_signal) for s in (signal.SIGINT, signal.SIGTERM)}
        try:
            while self.step < total and not distributed.total(torch.tensor([self.signal])):
                self.step += 1
                yield self.step
                self.bar.update()
        finally:
            self.bar.close()
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def save_if_due(self) -> None:
        if self.step % self.settings.save_every == 0:
            try:
                self._save()
            except PermissionError as error:  # on Windows, while another program has the file open
                self.say(f"step {self.step} is not saved, but the run goes on: {error}")

    def save_and_exit_if_stopped(self) -> None:
        """The end of a run. One that was stopped early leaves with its signal's status."""
        self._save()
        self.say(f"saved step {self.step} of {self.settings.steps} to {self.folder / 'model.pt'}")
        self.lock.release(force=True)
        distributed.leave()
        if self.step < self.settings.steps:
            self.say("stopped early: to go on, add --resume to the same command, or rerun ./run.sh")
            sys.exit(128 + self.signal)

    def generator(self) -> torch.Generator:
        """This step's and this rank's own source of randomness."""
        seed = random.Random(f"{self.settings.seed} {self.step} {distributed.rank()}")
        return torch.Generator(self.device).manual_seed(seed.getrandbits(63))

    def log(self, own: Mapping[str, float | None], shown: Sequence[str]) -> dict[str, float]:
        """Write a step's figures, as means over the ranks. Those `shown` go on the bar too.

        None stands for a figure that was not measured, which is left out and never logged as 0.
        """
        sums = distributed.total(torch.tensor([[v or 0.0, v is not None] for v in own.values()]))
        figures = {name: v / ranks for name, (v, ranks) in zip(own, sums.tolist()) if ranks}
        if broken := [name for name, value in figures.items() if not math.isfinite(value)]:
            raise self._diverged(broken[0])
        self.append("metrics.jsonl", {name: float(f"{v:.5g}") for name, v in figures.items()})
        self.bar.set_postfix({k: v for k, v in figures.items() if k in shown}, refresh=False)
        return figures

    def append(self, log: str, line: dict[str, Any]) -> None:
        if self.writes:
            with naming(path := self.folder / log), path.open("a", encoding="utf-8") as file:
                print(json.dumps({"step": self.step} | line), file=file)

    def say(self, message: str) -> None:
        if self.writes:
            tqdm.write(("\n" if self.signal else "") + message, file=sys.stderr)

    def warn_of_ties(self, any_untied: bool) -> None:
        """Once for each long stretch of steps in which every group is tied."""
        self.tied_steps = 0 if any_untied else self.tied_steps + 1
        if self.tied_steps == TIED_STEPS_TO_WARN:
            self.say(
                f"warning: every group has been tied for {self.tied_steps} steps, so nothing is "
                "being learnt. If the reward is near 1, try harder questions. If not, try more SFT "
                "on such questions, a higher --group-size, or in RL --temperature or --noise-std."
            )

    def _refuse_to_replace(self) -> None:
        if self.settings.resume or self.settings.overwrite or never_began(self.folder):
            return
        if any((self.folder / name).exists() for name in FILES):
            raise InputError(f"{self.folder} holds a run: add --resume, --overwrite or a new --out")

    def _open_folder(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:  # the system lets go of it if we die
            self.lock.acquire(timeout=0)
        except Timeout:
            raise InputError(
                f"another run is writing to {self.folder}: choose a new --out"
            ) from None
        self._refuse_to_replace()  # another may have come and gone since we looked
        for name in MADE_FROM_A_RUN if self.settings.overwrite else ():
            (self.folder / name).unlink(missing_ok=True)
        self._save()
        for path in self._logs():  # steps after the checkpoint will be done, and logged, again
            with path.open("rb+") as file:
                file.truncate(sum(map(len, takewhile(self._was_saved, file.readlines()))))

    def _was_saved(self, line: bytes) -> bool:
        step = re.match(rb'{"step": ?(\d+),', line)
        return bool(self.step and step and int(step[1]) <= self.step)

    def _logs(self) -> list[Path]:
        return [self.folder / name for name in LOGS if (self.folder / name).exists()]

    def _save(self) -> None:
        if not all(parameter.isfinite().all() for parameter in self.model.parameters()):
            raise self._diverged("a weight")
        if self.writes:
            for path in self._logs():
                with path.open("ab") as file:
                    os.fsync(file.fileno())  # a log is never behind the checkpoint
            parts = {name: _on_cpu(part.state_dict()) for name, part in self.parts.items()}
            training = {
                "step": self.step,
                "identity": self.identity,
                "source": self.source,
                "parts": parts,
            }
            try:
                checkpoint.save(self.folder / "resume.pt", self.model, training=training)
            finally:  # a file that cannot be replaced must not cost us the other
                checkpoint.save(self.folder / "model.pt", self.model)
            config = asdict(self.settings) | {"model": self.model.settings}
            config |= {"processes": distributed.world_size(), "metrics": list(METRICS)}
            config |= what_ran(self.model.norm.weight.is_cuda) | self.source
            text = json.dumps(config, indent=2)
            checkpoint.write_atomically(self.folder / "config.json", text.encode())

    def _note_signal(self, number: int, frame: object) -> None:
        # A second Ctrl-C stops the step in hand. A launcher's echo of the first comes sooner.
        if self.signal and number == signal.SIGINT and time.monotonic() > self.signalled + 0.2:
            raise KeyboardInterrupt
        self.signal, self.signalled = number, time.monotonic()
        self.bar.disable = True  # Ctrl-C may have closed the pipe that it draws to

    def _diverged(self, what: str) -> InputError:
        return InputError(
            f"{what} is not finite at step {self.step}; {self.folder} keeps the last good "
            "checkpoint. Try a lower --learning-rate"
        )


def _on_cpu(state: Any) -> Any:
    """So that a plain `torch.load` opens it on a machine with no GPU."""
    if isinstance(state, dict):
        return {key: _on_cpu(value) for key, value in state.items()}
    return state.cpu() if isinstance(state, torch.Tensor) else state


def source_version() -> dict[str, Any]:
    """The checkout's commit, and whether a tracked file differs from it. A wheel knows neither."""
    described = ""
    if (ROOT / ".git").exists() and shutil.which("git"):
        command = ["git", "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*"]
        described = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()
    commit, _, edits = described.partition("-")
    return {"commit": commit or None, "edited": bool(edits) if commit else None}
