"""Random words from WordNet. A tenth of them are kept for evaluation alone."""

import re
import zlib
from functools import cache

from ...capabilities.dictionary import PARTS_OF_SPEECH, lemmas
from ..writer import Writer, sections

# A word that decides a sum must stay, or the model could only know the answer by heart.
DECISIVE = "twice|thrice|doubl|tripl|hal[fv]|third|quarter|four|fifth|five|three|seven|dozen|times"
DECISIVE += "|more|less|fewer|each|second|minute|hour|days|week|month|year|gram|left|total"
BLURRED = re.compile(rf"(?<= )(?!{DECISIVE})[a-z]{{4,}}\b")


@cache
def _words(for_evaluation: bool) -> dict[str, list[str]]:
    """Most of WordNet is obscure, so the words seen in its tagged texts get their own list."""
    lists: dict[str, dict[str, None]] = {"common": {}, "rare": {}, "phrase": {}}
    for part in PARTS_OF_SPEECH:
        for lemma, entry in lemmas(part).items():
            held = zlib.crc32(lemma.encode()) % 10 == 0 and lemma not in sections()["maths word"]
            if held == for_evaluation and re.fullmatch("[a-z][-'_a-z]+[a-z]", lemma):
                fields = entry.split()
                tagged = fields[-int(fields[1]) - 1] != "0"
                name = "phrase" if "_" in lemma else "common" if tagged else "rare"
                lists[name][lemma.replace("_", " ")] = None
    return {name: list(words) for name, words in lists.items()}


def word(writer: Writer, common: float = 1, rare: float = 0, phrase: float = 0) -> str:
    name = writer.weighted({"common": common, "rare": rare, "phrase": phrase})
    return writer.choice(_words(writer.new_words)[name])


def blur(writer: Writer, wording: str) -> str:
    """The wording, at times with a few words changed, since a new question has unknown words."""
    if writer.held_out or not writer.chance(0.5):
        return wording
    return BLURRED.sub(lambda m: word(writer) if writer.chance(0.1) else m[0], wording)


def quoted(writer: Writer, wording: str) -> str:
    """The wording, at times with quotes around its words."""
    mark = writer.choice(['"', '"', "'"]) if writer.chance(0.25) else ""
    return re.sub(r"(?<![\"'])\{[wab]\}", lambda match: mark + match[0] + mark, wording)
