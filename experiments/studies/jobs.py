"""Train and evaluate many runs, a few at a time, and never redo a finished one."""

import contextlib
import io
import json
import multiprocessing
import os
import re
import runpy
import shlex
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from unittest.mock import patch

from tinyreasoner import InputError
from tinyreasoner.capabilities import CAPABILITIES
from tinyreasoner.model.checkpoint import write_atomically
from tinyreasoner.objectives import ADVANTAGES, LOSSES
from tinyreasoner.paths import DATA, PACKAGE, ROOT
from tinyreasoner.rewards import METRICS, REWARDS
from tinyreasoner.run.resuming import checksum
from tinyreasoner.tasks import FAMILIES

import torch
from reporting.results import record
from tqdm import tqdm

Name = TypeVar("Name")


class Job(NamedTuple):
    folder: Path
    train: list[str]  # a script and its flags, but for --out
    evaluate: list[str] | None = None  # evaluate.py's flags, but for --checkpoint
    result: str = "result.json"  # a control needs its own, or it would pass for the run's score


def seeded(job: Job, seeds: Iterable[int]) -> list[Job]:
    """A copy for each seed, in a folder of its own."""
    return [
        Job(job.folder / f"seed-{s}", [*job.train, "--seed", str(s)], job.evaluate) for s in seeds
    ]


def starting_from(starts: list[Job], jobs: list[Job]) -> list[Job]:
    """Each job, with the model of its own start as --init."""
    return [
        job._replace(train=[*job.train, "--init", str(start.folder / "model.pt")])
        for start, job in zip(starts, jobs)
    ]


def words(flags: str) -> list[str]:
    """Split flags as a shell would, but keep backslashes, which Windows paths hold."""
    try:
        return shlex.split(flags.replace("\\", "\\\\"))
    except ValueError as error:
        raise InputError(f"cannot read {flags!r}: {error}") from None


def run_all(variants: Mapping[Name, list[Job]], flags: Namespace) -> dict[Name, list[Path]]:
    """Finish every job, as `--jobs` and `--threads` say, and return each variant's folders."""
    code = _checksum_of_code()
    jobs = [job for seeds in variants.values() for job in seeds if not _is_finished(job, code)]
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    workers = flags.jobs or min(32, max(1, cores // flags.threads))
    # Workers live on from job to job: starting Python and torch takes as long as a small run.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start) as pool:
        try:
            finished = pool.map(partial(_run, code=code, threads=flags.threads), jobs)
            list(tqdm(finished, "runs", len(jobs)))
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()  # which lets its run save the step in hand
                worker.join(3)
                worker.kill()
            raise
    return {name: [job.folder for job in seeds] for name, seeds in variants.items()}


def _checksum_of_code() -> str:
    """Of all that a script may import or draw its questions from."""
    shared = *PACKAGE.rglob("*.py"), *ROOT.glob("experiments/algorithms/*.py"), *DATA.rglob("*.txt")
    return checksum(*sorted(shared))


def _is_finished(job: Job, code: str) -> bool:
    previous = record(job.folder, job.result)
    if not previous or not any((job.folder / name).exists() for name in ("resume.pt", "model.pt")):
        return False
    if previous.get("train", job.train) != job.train:  # resuming would keep a dropped flag
        raise InputError(f"cannot resume {job.folder} with other flags: choose a new --out")
    if previous.get("code") != code:
        raise InputError(f"the project has changed since {job.folder} ran: choose a new --out")
    for path, known in previous.get("inputs", {}).items():
        if Path(path).is_file() and checksum(Path(path)) != known:
            raise InputError(f"{path} has changed since {job.folder} ran: choose a new --out")
    return "evaluate" in previous and previous["evaluate"] == job.evaluate


def _start() -> None:
    def exit_with_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    torch.optim.Adam([torch.zeros(1)])  # its slow import must not count in the first run's time


def _run(job: Job, code: str, threads: int) -> None:
    job.folder.mkdir(parents=True, exist_ok=True)
    resume = ["--resume"] if (job.folder / "resume.pt").exists() else []
    scripts = [job.train[0]] if job.evaluate is None else [job.train[0], "evaluate.py"]
    named = re.split("[=,\n]", "\n".join([*job.train[1:], *(job.evaluate or [])]))
    result: dict[str, Any] = {"code": code, "inputs": _checksums(*map(_script, scripts), *named)}
    result["train"], earlier, path = job.train, record(job.folder), job.folder / job.result
    trained = "evaluate" in earlier and (job.folder / "model.pt").exists()
    if not (resume or trained):  # so that an edit is noticed even if this run is stopped half way
        write_atomically(path, json.dumps(result).encode())

    started, common = time.process_time(), ["--threads", str(threads)]
    if not trained:
        _call(job, [*job.train, *common, "--out", str(job.folder), *resume])
    # A resumed run's time is known only if it had finished before.
    seconds = earlier.get("cpu_seconds") if resume or trained else time.process_time() - started
    result["inputs"] |= _checksums(json.loads((job.folder / "config.json").read_bytes())["init"])
    result |= {"evaluate": job.evaluate, "cpu_seconds": seconds}
    if job.evaluate is not None:
        model = ["--checkpoint", str(job.folder / "model.pt")]
        result |= json.loads(_call(job, ["evaluate.py", *job.evaluate, *common, *model, "--json"]))
    write_atomically(path, json.dumps(result).encode())


def _checksums(*paths: str) -> dict[str, str]:
    return {path: checksum(Path(path)) for path in paths if Path(path).is_file()}


def _script(name: str) -> str:
    return name if Path(name).exists() else str(ROOT / name)


def _call(job: Job, command: list[str]) -> str:
    """Run a script in this process, and return what it prints. Its progress goes to log.txt."""
    sys.argv, printed, log = command, io.StringIO(), job.folder / "log.txt"
    try:
        with (
            log.open("a", encoding="utf-8") as file,
            contextlib.redirect_stderr(file),
            contextlib.redirect_stdout(printed),
            undoing_extensions(),
        ):
            runpy.run_path(_script(command[0]), run_name="__main__")
    except SystemExit as stop:
        cause = stop.code if isinstance(stop.code, str) else f"it stopped; see {log}"
        raise InputError(f"{job.folder}: {cause.removeprefix('error: ')}") from None
    return printed.getvalue()


@contextlib.contextmanager
def undoing_extensions() -> Iterator[None]:
    """What one run's `--extend` registers must not reach the next."""
    with contextlib.ExitStack() as stack:
        for registry in (CAPABILITIES, FAMILIES, REWARDS, METRICS, ADVANTAGES, LOSSES):
            stack.enter_context(patch.dict(registry))
        yield
