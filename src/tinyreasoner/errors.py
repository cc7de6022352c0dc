"""What a user can mend is shown as one line, instead of a traceback."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Something the user can mend. The message names the cause."""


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
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
