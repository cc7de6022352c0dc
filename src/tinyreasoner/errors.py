"""What a user can mend is shown as one line, instead of a traceback."""

import io
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from .paths import PACKAGE

NO_MEMORY = "allocate memory|not enough memory|out of memory|bad_alloc"


class InputError(ValueError):
    """Something the user can mend. The message names the cause."""


def printable(text: str) -> str:
    """Users' text, with no control code left for a terminal to obey."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def lacks_memory(error: Exception) -> bool:
    """torch's allocators raise a plain RuntimeError."""
    from_torch = isinstance(error, RuntimeError) and re.search(NO_MEMORY, str(error))
    return bool(from_torch) or isinstance(error, MemoryError)


@contextmanager
def blaming(culprit: str, expected: type[Exception] = InputError) -> Iterator[None]:
    """Wraps a call of the user's own code, such as a reward, to say which failed and where."""
    try:
        yield
    except (InputError, MemoryError, expected):
        raise
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        ours = str(PACKAGE), "<", sys.prefix, sys.base_prefix
        theirs = [frame for frame in frames if not frame.filename.startswith(ours)]
        place = f" ({theirs[-1].filename}, line {theirs[-1].lineno})" if theirs else ""
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise InputError(f"{culprit} raised {cause}{place}") from error


@contextmanager
def naming(path: os.PathLike) -> Iterator[None]:
    """A full disk's error does not say which file was being written."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


@contextmanager
def interrupt_put_off() -> Iterator[None]:
    """Ctrl-C while torch is imported gives a page of traceback, or a crash. Obey it afterwards."""
    pressed: list[int] = []
    usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours := usual and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if pressed:
        raise SystemExit(130)


@contextmanager
def one_line_errors() -> Iterator[None]:
    """Wraps a whole command."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a user's text must print in any locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    except BrokenPipeError:  # as in `sample.py | head`; Python would flush again on the way out
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (InputError, OSError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except (MemoryError, RuntimeError) as error:
        if not lacks_memory(error):
            raise
        traceback.clear_frames(error.__traceback__)  # or there may be no room to say so
        sys.exit("error: out of memory: try a smaller model, batch, --count or file")
    except KeyboardInterrupt:
        sys.exit(130)
