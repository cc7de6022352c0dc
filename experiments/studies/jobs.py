"""Train and evaluate many runs, a few at a time, and never redo a finished one."""

import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tinyreasoner import InputError
from tinyreasoner.model.checkpoint import write_atomically
from tinyreasoner.paths import DATA, PACKAGE, ROOT
from tinyreasoner.run.resuming import checksum

from reporting.results import config, record, score
from tqdm import tqdm


class Job(NamedTuple):
    folder: Path
    train: list[str]  # a script and its flags, but for --out
    evaluate: list[str] | None = None  # evaluate.py's flags, but for --checkpoint


def run_all(jobs: list[Job], at_once: int, threads: int) -> None:
    """Each script gets a process of its own, so one run's --extend cannot reach the next."""
    code = _checksum_of_code()
    jobs = [job for job in jobs if not _is_finished(job, code)]
    with ThreadPoolExecutor(at_once) as pool:  # after an error or Ctrl-C, no further job starts
        list(tqdm(pool.map(partial(_run, code=code, threads=threads), jobs), "runs", len(jobs)))


def _checksum_of_code() -> str:
    """Of all that a script may import, or take its settings or its questions from."""
    code = *PACKAGE.rglob("*.py"), *ROOT.glob("experiments/algorithms/*.py")
    return checksum(*sorted([*code, *ROOT.glob("recipes/*.toml"), *DATA.rglob("*.txt")]))


def _is_finished(job: Job, code: str) -> bool:
    previous = record(job.folder)
    if not previous or not any((job.folder / name).exists() for name in ("resume.pt", "model.pt")):
        return False
    if previous.get("train", job.train) != job.train:  # resuming would keep a dropped flag
        raise InputError(f"cannot resume {job.folder} with other flags: choose a new --out")
    if previous.get("code") != code:
        raise InputError(f"the project has changed since {job.folder} ran: choose a new --out")
    for path, known in previous.get("inputs", {}).items():
        if Path(path).is_file() and checksum(Path(path)) != known:
            raise InputError(f"{path} has changed since {job.folder} ran: choose a new --out")
    scored = score(job.folder, job.evaluate).get("evaluate")
    return "evaluate" in previous and job.evaluate in (None, scored)


def _run(job: Job, code: str, threads: int) -> None:
    job.folder.mkdir(parents=True, exist_ok=True)
    resume = ["--resume"] if (job.folder / "resume.pt").exists() else []
    scripts = [job.train[0]] if job.evaluate is None else [job.train[0], "evaluate.py"]
    named = re.split("[=,\n]", "\n".join([*job.train[1:], *(job.evaluate or [])]))
    result: dict[str, Any] = {"code": code, "inputs": _checksums(*map(_script, scripts), *named)}
    result["train"], earlier, path = job.train, record(job.folder), job.folder / "result.json"
    trained = "evaluate" in earlier and (job.folder / "model.pt").exists()
    if not (resume or trained):  # so that an edit is noticed even if this run is stopped half way
        write_atomically(path, json.dumps(earlier := result).encode())

    started, common = time.monotonic(), ["--threads", str(threads)]
    if not trained:
        _call(job, [*job.train, *common, "--out", str(job.folder), *resume])
    # A resumed run's time is known only if it had finished before.
    seconds = earlier.get("seconds") if resume or trained else time.monotonic() - started
    settings = config(job.folder)  # a recipe may name files that the command does not
    result["inputs"] |= _checksums(settings["init"], settings["data"]) | earlier.get("inputs", {})
    result = {"evaluate": None} | earlier | result | {"seconds": seconds}
    if job.evaluate is not None:
        model = ["--checkpoint", str(job.folder / "model.pt")]
        scored = json.loads(_call(job, ["evaluate.py", *job.evaluate, *common, *model, "--json"]))
        scored["evaluate"] = job.evaluate
        controls = {"controls": [*result.get("controls", []), scored]}
        result |= scored if result["evaluate"] is None else controls  # the first score stays
    write_atomically(path, json.dumps(result).encode())


def _checksums(*paths: str) -> dict[str, str]:
    return {path: checksum(Path(path)) for path in paths if Path(path).is_file()}


def _script(name: str) -> str:
    return name if Path(name).exists() else str(ROOT / name)


def _call(job: Job, command: list[str]) -> bytes:
    """Run a script, and return what it prints. Its progress goes to log.txt."""
    log, words = job.folder / "log.txt", [sys.executable, _script(command[0]), *command[1:]]
    with log.open("ab") as file:
        finished = subprocess.run(words, stdout=subprocess.PIPE, stderr=file)
    if finished.returncode:
        last_line = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        raise InputError(f"{job.folder}: {last_line.removeprefix('error: ')} (see {log})")
    return finished.stdout
