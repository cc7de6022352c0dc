"""Turns a script's settings into flags, and runs it."""

import argparse
import re
import sys
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields

from ..errors import one_line_errors
from ..run.settings import CommonSettings, Settings, flag, type_of
from .recipes import SHIPPED, resolve


def run_command(
    main: Callable[[Settings], None],
    settings: type[Settings],
    doc: str | None,
    stage: str = "",  # of a trainer: the table of a recipe that it reads
    without: Collection[str] = (),  # shared settings that this script has no use for
) -> None:
    """Call `main` with settings from the command line."""
    parser = argparse.ArgumentParser(
        usage="%(prog)s [options]",
        description=doc,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    if stage:
        parser.add_argument("--config", help=f"a recipe: {', '.join(SHIPPED)}, or a file")
        parser.add_argument("--stage", help=f"which of the recipe's stages (default: {stage})")
    own, shared = map(parser.add_argument_group, ["this script", "data, folder and machine"])
    for item in (item for item in fields(settings) if item.name not in without):
        add = (own if item.name in settings.__annotations__ else shared).add_argument
        about = item.metadata["help"]
        if item.type is bool:
            add(flag(item.name), action="store_true", help=about)
        elif item.name == "question":
            add(item.name, nargs="*", default=(), help=about, type=lambda word: word.lstrip("\0"))
        elif isinstance(item.default, tuple):
            add(flag(item.name), nargs="+", action="extend", help=about)
        else:
            about += "" if item.default in ("", None) else f" (default: {item.default})"
            choices = "|".join(item.metadata["choices"]) or None
            add(flag(item.name), type=type_of(item), metavar=choices, help=about)
    words = list(_marked(sys.argv[1:], settings)) if hasattr(settings, "question") else None
    with one_line_errors():
        main(resolve(settings, vars(parser.parse_intermixed_args(words)), stage))


def _marked(words: list[str], settings: type[CommonSettings]) -> Iterator[str]:
    """To argparse `-5+3` is an unknown flag, even after `--`. A NUL in front hides its dash."""
    flags_with_values = {flag(item.name) for item in fields(settings) if item.type is not bool}
    for at, word in enumerate(words):
        if word == "--":
            yield from ("\0" + text for text in words[at + 1 :])
            return
        is_value = at and words[at - 1] in flags_with_values
        yield "\0" + word if re.match(r"-(?!h$|-[a-z])", word) and not is_value else word
