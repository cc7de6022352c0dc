"""A new tool: Roman numerals. A tool takes the text of a call, and returns text."""

from tinyreasoner.capabilities import CAPABILITIES

SYMBOLS = {
    **{"M": 1000, "CM": 900, "D": 500, "CD": 400},
    **{"C": 100, "XC": 90, "L": 50, "XL": 40},
    **{"X": 10, "IX": 9, "V": 5, "IV": 4, "I": 1},
}


def roman(payload: str) -> str:
    # The model may write anything here. Failure is a result, which it can learn to react to.
    if not (payload.isascii() and payload.isdigit() and 0 < int(payload) < 4000):
        return "error: not a number from 1 to 3999"
    left, numeral = int(payload), ""
    for symbol, value in SYMBOLS.items():
        count, left = divmod(left, value)
        numeral += symbol * count
    return numeral


CAPABILITIES["TOOL_1"] = roman  # [TOOL_1] to [TOOL_4] are in every checkpoint's vocabulary
