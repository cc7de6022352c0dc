"""Train and evaluate many runs, a few at a time, and never redo a finished one."""

import contextlib
import io
import json
import multiprocessing
import os
import runpy
import shlex
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from tinyreasoner import InputError
from tinyreasoner.checkpoint import write_atomically
from tinyreasoner.paths import ROOT


class Job(NamedTuple):
    folder: Path
    train: list[str]  # a script and its flags, but for --out
    evaluate: list[str] | None = None  # evaluate.py's flags, but for --checkpoint

    @property
    def record(self) -> Path:
        return self.folder / "result.json"

    def previous(self) -> dict[str, object]:
        return json.loads(self.record.read_bytes()) if self.record.exists() else {}

    def is_finished(self) -> bool:
        same = self.previous().get("commands") == [self.train, self.evaluate]
        return same and (self.folder / "model.pt").exists()


def words(flags: str) -> list[str]:
    """Split flags as a shell would, but keep backslashes, which Windows paths hold."""
    try:
        return shlex.split(flags.replace("\\", "\\\\"))
    except ValueError as error:
        raise InputError(f"cannot read {flags!r}: {error}") from None


def run_all(jobs: list[Job], workers: int, threads: int) -> None:
    """Workers live on from job to job: starting Python and torch takes as long as a small run."""
    jobs = [job for job in jobs if not job.is_finished()]
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(workers, spawn, _exit_with_parent) as pool:
        try:
            for _ in tqdm(pool.map(_run, jobs, [threads] * len(jobs)), "runs", len(jobs)):
                pass
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.kill()  # checkpoints are atomic, so each run will resume from its last
            raise


def _exit_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _run(job: Job, threads: int) -> None:
    job.folder.mkdir(parents=True, exist_ok=True)
    resume = ["--resume"] if (job.folder / "resume.pt").exists() else []
    started, common = time.process_time(), ["--threads", str(threads)]
    _call(job, [*job.train, *common, "--out", str(job.folder), *resume])
    # A resumed run's time is known only if it had finished before.
    seconds = job.previous().get("cpu_seconds") if resume else time.process_time() - started
    record = {"commands": [job.train, job.evaluate], "cpu_seconds": seconds}
    if job.evaluate is not None:
        model = ["--checkpoint", str(job.folder / "model.pt")]
        record |= json.loads(_call(job, ["evaluate.py", *job.evaluate, *common, *model, "--json"]))
    write_atomically(job.record, json.dumps(record).encode())


def _call(job: Job, command: list[str]) -> str:
    """Run a script in this process, and return what it prints. Its progress goes to log.txt."""
    script = Path(command[0]) if Path(command[0]).exists() else ROOT / command[0]
    sys.argv, printed, log = command, io.StringIO(), job.folder / "log.txt"
    try:
        with (
            log.open("a", encoding="utf-8") as file,
            contextlib.redirect_stderr(file),
            contextlib.redirect_stdout(printed),
        ):
            runpy.run_path(str(script), run_name="__main__")
    except SystemExit as stop:
        cause = stop.code if isinstance(stop.code, str) else f"it stopped; see {log}"
        raise InputError(f"{job.folder}: {cause.removeprefix('error: ')}") from None
    return printed.getvalue()
