"""A payload's result as text. Run as a module, this is the worker: a line in, a line out."""

import json
import os
import queue
import re
import signal
import sys
import threading
from typing import Any

import sympy

from .functions import digits_end
from .limits import MathError
from .parser import parse

MAX_RESULT = 200
WANTS_DECIMAL = re.compile(r"[.%]|\de-\d|round|decimal|convert", re.IGNORECASE)


def evaluate(payload: str) -> str:
    try:
        result = _show(parse(payload), decimal=bool(WANTS_DECIMAL.search(payload)))
    except MathError as error:
        return f"error: {error}"
    except Exception:  # SymPy has many ways to decline, and the model needs only one
        return "error: cannot compute"
    return result if len(result) <= MAX_RESULT else "error: too large"


def _show(value: Any, decimal: bool) -> str:
    """Always exact: a decimal if the payload had one and the digits end, or else a fraction."""
    if isinstance(value, list):
        return ", ".join(_show(root, decimal) for root in value)
    if not isinstance(value, sympy.Rational):
        return str(value)
    if value.q > 10**MAX_RESULT:  # Python may refuse to print it
        raise MathError("too large")
    places = value.q.bit_length()  # enough for any denominator made of twos and fives
    if value.q == 1:
        return str(value.p)
    if not decimal or not digits_end(value):
        return f"{value.p}/{value.q}"
    whole, decimals = divmod(abs(value.p) * 10**places // value.q, 10**places)
    return f"{'-' * (value.p < 0)}{whole}.{decimals:0{places}}".rstrip("0")


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which saves first
    payloads: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            payloads.put(json.loads(line))
        os._exit(0)  # the parent has gone: stop, even in the middle of an integral

    threading.Thread(target=listen, daemon=True).start()
    print(json.dumps("ready"), flush=True)
    while True:
        print(json.dumps(evaluate(payloads.get())), flush=True)


if __name__ == "__main__":
    serve()
