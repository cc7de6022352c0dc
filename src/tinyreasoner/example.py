"""One question, whether it was generated or read from a file."""

from typing import NamedTuple


class Example(NamedTuple):
    prompt: str
    answer: str | None = ""  # None asks for a refusal; "" is a missing answer
    completion: str = ""  # a demonstration: the transcript after [REPLY]
    kind: str = "all"
    is_text: bool = False  # a line of plain text, which SFT learns whole
    place: str = ""  # in its file, such as "line 7"
