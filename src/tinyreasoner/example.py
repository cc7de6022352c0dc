"""One question, whether it was generated or read from a file."""

from typing import Any, NamedTuple


class Example(NamedTuple):
    prompt: str
    answer: str | None = ""  # None asks for a refusal; "" is none, which only a verifier allows
    completion: str = ""  # a demonstration: the transcript after [REPLY]
    kind: str = "all"  # where this names a family, its rules apply
    is_text: bool = False  # a line of plain text, which SFT learns whole
    place: str = ""  # in its file, such as "line 7"
    info: Any = None  # what the prompt does not show, for the family's tools and verifier
    fault: str = ""  # why a file's row has no prompt or no answer, though its cells were filled
    wording: str = ""  # the line or scene that it was generated from

    @property
    def origin(self) -> str:
        return f"{self.kind}, {self.place}" if self.place else self.kind
