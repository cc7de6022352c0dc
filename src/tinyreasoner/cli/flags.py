"""Turns a script's settings into flags, and runs it."""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import Field, fields

from ..errors import one_line_errors
from ..run.settings import CommonSettings, Settings, flag, type_of


def by_topic(settings: type[CommonSettings]) -> dict[str, list[Field]]:
    """The main settings, the script's own topics, and then those that it inherits."""
    topic_of = {}
    for owner in settings.__mro__[:-1]:  # a base comes later, and so has the last word
        topic = "more"
        for item in (item for item in fields(owner) if item.name in owner.__annotations__):
            topic_of[item.name] = topic = item.metadata["topic"] or topic
    left = {item.name: item for item in fields(settings)}
    topics = {"most used": [left.pop(name) for name in settings.MAIN.split()]}
    for name in (name for name in topic_of if name in left):
        topics.setdefault(topic_of[name], []).append(left[name])
    return topics


def run_command(
    main: Callable[[Settings], None], settings: type[Settings], doc: str | None
) -> None:
    """Call `main` with settings from the command line."""
    parser = argparse.ArgumentParser(
        usage="%(prog)s [options]",
        description=doc,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )
    for topic, items in by_topic(settings).items():
        add = parser.add_argument_group(topic).add_argument
        for item in items:
            about, choices = item.metadata["help"], item.metadata["choices"] or None
            if item.type is bool:
                add(flag(item.name), action="store_true", help=about)
            elif item.name == "question":
                add(item.name, nargs="*", default=(), help=about, type=_unmarked)
            elif isinstance(item.default, tuple):
                add(flag(item.name), nargs="+", action="extend", help=about)
            else:
                about += "" if item.default in ("", None) else f" (default: {item.default})"
                add(flag(item.name), type=type_of(item), choices=choices, help=about)
    words = list(_marked(sys.argv[1:], settings)) if hasattr(settings, "question") else None
    with one_line_errors():
        main(settings.from_flags(vars(parser.parse_intermixed_args(words))))


def _marked(words: list[str], settings: type[CommonSettings]) -> Iterator[str]:
    """To argparse `-5+3` is an unknown flag, even after `--`. A NUL in front hides its dash."""
    flags_with_values = {flag(item.name) for item in fields(settings) if item.type is not bool}
    for at, word in enumerate(words):
        if word == "--":
            yield from ("\0" + text for text in words[at + 1 :])
            return
        is_value = at and words[at - 1] in flags_with_values
        yield "\0" + word if re.match(r"-(?!h$|-[a-z])", word) and not is_value else word


def _unmarked(word: str) -> str:
    return word.removeprefix("\0")
