"""One token per character, plus a few control tokens that give a transcript its shape:

    [BOS]What is 6 times 7?[REPLY][SYMPY]6*7[CAPABILITY_STOP]42[CAPABILITY_STOP]Answer: 42[EOS]

There are two ways in. `encode` reads control tokens and is for transcripts. `encode_text` does
not, and is for questions and tool results, where "[EOS]" is just five characters.
"""

import re
from collections.abc import Iterable

from .lookalikes import to_ascii

TOOLS = "DEFINE", "SYMPY", "TOOL_1", "TOOL_2", "TOOL_3", "TOOL_4"  # four are spare, for your own
CONTROL_TOKENS = [
    *("[PAD]", "[BOS]", "[REPLY]"),  # never written by the model
    *("[EOS]", "[UNK]", "[CAPABILITY_STOP]"),
    *(f"[{tool}]" for tool in TOOLS),
]
PAD, BOS, REPLY, EOS, UNK, STOP = range(6)
TOOL_OF = dict(enumerate(TOOLS, start=STOP + 1))  # by the id of its token
FIRST_WRITABLE = EOS
ANSWER_MARKER = "Answer:"  # plain characters, which the model spells out
CHARACTERS = ["\n", *map(chr, range(ord(" "), ord("~") + 1))]

_CONTROL_PATTERN = re.compile("(" + "|".join(map(re.escape, CONTROL_TOKENS)) + ")")


class CharTokenizer:
    itos = dict(enumerate(CONTROL_TOKENS + CHARACTERS))
    stoi = {token: index for index, token in itos.items()}
    vocab_size = len(itos)

    def encode(self, text: str) -> list[int]:
        """Ids of a transcript, in which `[SYMPY]` and its kin are single tokens."""
        ids = []
        for piece in _CONTROL_PATTERN.split(text):
            ids += [self.stoi[piece]] if piece in CONTROL_TOKENS else self.encode_text(piece)
        return ids

    def encode_text(self, text: str) -> list[int]:
        """Ids of untrusted text. Look-alikes become ASCII and other characters `[UNK]`."""
        return [self.stoi.get(character, UNK) for character in to_ascii(text)]

    def encode_prompt(self, prompt: str) -> list[int]:
        """`[BOS]question[REPLY]`: all that the model reads before it writes."""
        return [BOS, *self.encode_text(to_ascii(prompt.removeprefix("[BOS]")).strip()), REPLY]

    def decode(self, ids: Iterable[int]) -> str:
        return "".join([self.itos[int(index)] for index in ids])
