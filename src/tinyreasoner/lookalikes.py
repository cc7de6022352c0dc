"""Spell typographic characters in ASCII without changing what they mean.

Unicode's own compatibility mapping cannot be used alone: it turns x² into x2 and 1½ into 11/2.
"""

import re
import unicodedata

_SPELLINGS = {
    "*": "×·⋅∙∗✕✖•",
    "/": "÷⁄∕➗",
    "+": "➕",
    "=": "🟰",
    "-": "−–—‐‑‒―➖",
    "'": "‘’‚′´",
    '"': "“”„«»″",
    " ": "\t\v\f\u2028",
    "$": "€£¥₹",  # the model knows one currency
    "sqrt": "√",
    "cbrt": "∛",
    "pi": "π",
    "infinity": "∞",
    "->": "→",
    " cents": "¢",
    "": "\r\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff\u20e3¿¡©®™",  # invisible, or idle
}
_TABLE = {ord(old): new for new, olds in _SPELLINGS.items() for old in olds}
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻ]+(?!√)")
_FRACTION = re.compile(r"(?:(?<!\d)(\d+) ?)?([¼-¾⅐-⅞])")
_ROOT = re.compile(r"([√∛]) ?(-?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+|[A-Za-zπ])")
_PICTURES = re.compile("[☹-☻♥✅✨❓❤⭐\U0001f300-\U0001faff]")
_MEANINGFUL = re.compile("^HEAVY.*SIGN|NUMBER|KEYCAP|HUNDRED")
_TAKES_RADIANS = re.compile(r"(?i)\b(sin|cos|tan)(e|ine|gent)?(?![a-z])")
_ACCENT = re.compile("(?<=[A-Za-z])[\u0300-\u036f]+")
_UNKNOWN = re.compile("[^\n -~]")


def to_ascii(text: str) -> str:
    """Map look-alikes (`×`, `²`, `é`, `“`). Characters that have none are left as they are."""
    if not _UNKNOWN.search(text):
        return text
    text = _PICTURES.sub(_picture, text.replace("\ufe0f", ""))  # which asks for a coloured one
    text = _SUPERSCRIPTS.sub(_power, re.sub(r"(?<![\w)])³√", "∛", text))
    text = _ROOT.sub(lambda m: f"{m[1]}({m[2].replace(',', '')})", text)
    if not _TAKES_RADIANS.search(text):
        text = re.sub(r" ?°(?: ?([CF])\b)?", lambda m: f" degrees {m[1] or ''}".rstrip(), text)
    text = re.sub("π(?=[A-Za-z])", "pi*", text)
    text = _FRACTION.sub(lambda m: f"({m[1]}+{m[2]})" if m[1] else f"({m[2]})", text)
    plain = "".join(map(_plain, text.translate(_TABLE)))
    return _ACCENT.sub("", plain)


def _picture(match: re.Match[str]) -> str:
    """A smiley goes. A number stays, and so does a picture that stands for a sign or a variable."""
    before, after = match.string[: match.start()][-3:], match.string[match.end() :][:3]
    sums = re.search(r"\d *@ *-?\d|@ *[-+*/=]|[-+*/=] *@", f"{before}@{after}")
    return match[0] if sums or _MEANINGFUL.search(unicodedata.name(match[0], "")) else ""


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


def unreadable(text: str) -> str | None:
    """Why the model must not be asked this: as `[UNK]`, a sign or a digit would change the sum."""
    for character in _UNKNOWN.findall(to_ascii(text)):
        if not unicodedata.name(character, "").startswith("LATIN"):  # the ø of a name does no harm
            return f"an unknown character, {character!r}"
    return None
