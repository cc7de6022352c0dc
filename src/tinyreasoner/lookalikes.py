"""Spell typographic characters in ASCII without changing what they mean.

Unicode's own compatibility mapping cannot be used alone: it turns x² into x2 and 1½ into 11/2.
"""

import re
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable

_SPELLINGS = {
    "*": "×·⋅∙∗✕✖•",
    "/": "÷⁄∕",
    "-": "−–—‐‑‒―",
    "'": "‘’‚′´",
    '"': "“”„«»″",
    " ": "\t",
    "$": "€£¥₹",  # the model knows one currency
    "sqrt": "√",
    "pi": "π",
    "": "\r\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff",  # invisible
}
_TABLE = {ord(old): new for new, olds in _SPELLINGS.items() for old in olds}
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ]+")
_FRACTION = re.compile(r"(?:(?<!\d)(\d+) ?)?([¼-¾⅐-⅞])")
_ACCENT = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
_UNKNOWN = re.compile("[^\n -~]")


def to_ascii(text: str) -> str:
    """Map look-alikes (`×`, `²`, `é`, `“`). Characters that have none are left as they are."""
    if not _UNKNOWN.search(text):
        return text
    text = _SUPERSCRIPTS.sub(_power, text)
    text = re.sub(r"√(\d+(?:\.\d+)?|[A-Za-z])", r"sqrt(\1)", text)
    text = re.sub("π(?=[A-Za-z])", "pi*", text)
    text = _FRACTION.sub(lambda m: f"({m[1]}+{m[2]})" if m[1] else f"({m[2]})", text)
    plain = "".join(map(_plain, text.translate(_TABLE)))
    return _ACCENT.sub("", plain)


def _power(match: re.Match[str]) -> str:
    exponent = unicodedata.normalize("NFKD", match[0]).translate(_TABLE)
    return f"^{exponent}" if re.fullmatch(r"-?(\d+|\w)", exponent) else f"^({exponent})"


def _plain(character: str) -> str:
    """é to e and a full-width digit to a digit; but ≠ must not become =, nor ₂ 2, nor ㎡ m2."""
    misleading = "<sub>", "<super>", "<circle>", "<square>"
    if unicodedata.decomposition(character).startswith(misleading):
        return character
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", character).translate(_TABLE))
    return plain if plain.isascii() else character


def warn_of_unknown(texts: Iterable[str]) -> None:
    """One line that counts the characters which the model will read as `[UNK]`."""
    counts = Counter(found for text in texts for found in _UNKNOWN.findall(to_ascii(text)))
    if counts:
        commonest = " ".join(repr(character) for character, _ in counts.most_common(8))
        message = f"characters outside the vocabulary, read as [UNK]: {counts.total()}"
        print(f"warning: {message} ({commonest})", file=sys.stderr)
