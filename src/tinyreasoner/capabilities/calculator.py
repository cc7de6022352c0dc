"""SYMPY: exact arithmetic, algebra and calculus, with a deadline.

Plain arithmetic takes time in proportion to its length, so it runs here. Anything else might run
for ever, and only a process can be stopped on every system and from every thread, so it goes to a
worker. `multiprocessing` would not do: it runs a user's unguarded script a second time.
"""

import atexit
import contextlib
import json
import os
import re
import subprocess
import sys
import threading
from functools import cache, lru_cache
from pathlib import Path

from .maths.evaluator import evaluate
from .maths.tokens import OF_TEXT, SCALE

DEADLINE_SECONDS = 2.0
TIMED_OUT = "error: timed out"
PLAIN_ARITHMETIC = re.compile(
    r"(?:[-+*/%().,<>\d ](?<!\*\*)|abs|gcd|lcm|mode?|mean|median|sum|product|min|max|floor|ceil"
    rf"|round|decimal|{SCALE}|{OF_TEXT})*"
)


def calculate(payload: str, seconds: float | None = None) -> str:
    try:
        return _calculate(payload, seconds or DEADLINE_SECONDS)
    except TimeoutError:  # raised through the cache, which therefore never remembers one
        return TIMED_OUT


@lru_cache(maxsize=1 << 14)  # a group's rollouts mostly make the same call
def _calculate(payload: str, seconds: float) -> str:
    if PLAIN_ARITHMETIC.fullmatch(payload):
        return evaluate(payload)
    return _worker_of(os.getpid()).ask(payload, seconds)


class Worker:
    """Runs evaluator.py, and replaces it when it has had to be killed."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[str] | None = None
        self.lock = threading.Lock()
        atexit.register(self.stop)

    def ask(self, payload: str, seconds: float) -> str:
        with self.lock:
            if self.process is None or self.process.poll() is not None:
                self.stop()
                self.process = self._start()
            process, late, reply = self.process, threading.Event(), ""
            assert process.stdin and process.stdout

            def give_up() -> None:
                late.set()
                process.kill()

            deadline = threading.Timer(seconds, give_up)
            deadline.start()
            try:
                with contextlib.suppress(OSError):  # a dead worker's pipe
                    print(json.dumps(payload), file=process.stdin, flush=True)
                    reply = process.stdout.readline()
            finally:
                deadline.cancel()
                deadline.join()
                if late.is_set() or not reply:  # it is dead; or we were interrupted, and it is busy
                    self.stop()
            if self.process is None:
                raise TimeoutError
            return json.loads(reply)

    @staticmethod
    def _start() -> subprocess.Popen[str]:
        process = subprocess.Popen(
            [sys.executable, "-m", "maths.evaluator"],
            cwd=Path(__file__).parent,  # -m imports from here, and so no file of the user's
            env=os.environ | {"PYTHONHASHSEED": "0"},  # SymPy's choices can follow set order
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="ascii",
            start_new_session=True,  # out of reach of signals meant for a training run
        )
        assert process.stdout
        if not process.stdout.readline():  # the deadline does not count the start
            raise RuntimeError("the SymPy worker did not start")
        return process

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            with contextlib.suppress(OSError), self.process:  # leaving this closes its pipes
                self.process.wait()
            self.process = None


@cache
def _worker_of(process_id: int) -> Worker:
    """A forked process must not share its parent's pipes."""
    return Worker()
