"""convert(3,feet,inches) and minutes(7:45,9:10).

Sizes are exact by definition, and cups and gallons are the US's. SymPy's own table of units has no
cups, ounces or Fahrenheit.
"""

import re

from sympy import Expr, Rational

from .functions import as_decimal
from .limits import MathError, checked

# Each unit's size, and its names. A name also stands for its plural in -s.
SIZES = {
    "length": "0.001 millimeter mm; 0.01 centimeter cm; 0.1 decimeter dm; 1 meter m;"
    "1000 kilometer km k; 0.0254 inch inches in; 0.3048 foot feet ft; 0.9144 yard yd;"
    "1609.344 mile mi",
    "area": "0.0001 sqcm; 1 sqm; 1000000 sqkm; 0.00064516 sqin; 0.09290304 sqft; 0.83612736 sqyd",
    "mass": "0.001 milligram mg; 1 gram g; 1000 kilogram kilo kg; 1000000 tonne;"
    "28.349523125 ounce oz; 453.59237 pound lb; 6350.29318 stone st",
    "volume": "1 milliliter ml; 10 centiliter cl; 100 deciliter dl; 1000 liter l;"
    "4.92892159375 teaspoon tsp; 14.78676478125 tablespoon tbsp;"
    "29.5735295625 fluidounce floz ounce oz; 236.5882365 cup; 473.176473 pint pt;"
    "946.352946 quart qt; 3785.411784 gallon gal",
    "time": "0.001 millisecond ms; 1 second sec s; 60 minute min; 3600 hour hr h; 86400 day;"
    "604800 week wk; 1209600 fortnight; 31536000 year yr",
    "months": "1 month; 12 year yr; 120 decade; 1200 century centuries",  # not a count of days
    "weeks": "1 week wk; 52 year yr",
    "speed": "1 km/h kph kmh; 1.609344 mph; 3.6 m/s",
    "money": "1 cent; 5 nickel; 10 dime; 25 quarter; 100 dollar",
    "temperature": "1 celsius c; 5/9 fahrenheit f; 1 kelvin k",
}
ZEROS = {"fahrenheit": 32, "kelvin": Rational("273.15")}  # where water freezes
UNITS = {
    kind: [(Rational(size), names) for size, *names in map(str.split, units.split(";"))]
    for kind, units in SIZES.items()
}


def convert(amount: Expr, unit: str, wanted: str, change: bool) -> Expr:
    """A `change` has no zero to allow for: 10 C is 50 F, but a rise of 10 C is one of 18 F."""
    if re.search(r"\b[MD](?i:[glms]s?)\b", f"{unit} {wanted}"):
        raise MathError("ambiguous")  # ML is a megalitre, unless it is a millilitre in capitals
    for kind in reversed(UNITS) if amount.is_number else ():  # so that a year is 52 weeks
        if (old := _find(unit, kind)) and (new := _find(wanted, kind)):
            start, end = (0, 0) if change else (old[1], new[1])
            value = checked((amount - start) * old[0] / new[0] + end)
            return value if not value.is_Rational or value.q <= 60 else as_decimal(value)
    raise MathError("cannot convert")


def _find(name: str, kind: str) -> tuple[Expr, Expr | int] | None:
    """The unit's size, and its zero."""
    name = re.sub(r"degrees?|\bus\b|[ .]", "", name.lower()).replace("tre", "ter")
    for size, names in UNITS[kind]:
        if name in names or (name != "ms" and name.removesuffix("s") in names):
            return size, ZEROS.get(names[0], 0)
    return None


def minutes(times: str) -> int:
    """From one time until the clock next shows the other."""
    if times.count(",") != 1:
        raise MathError("wrong arguments")
    (start, start_sure), (end, end_sure) = map(_clock, times.split(","))
    if start_sure and end_sure:
        return (end - start) % (24 * 60)
    on_24_hours = (start_sure or end_sure) and not re.search("[AaPp]", times)
    return (end - start) % ((24 if on_24_hours else 12) * 60)


def _clock(text: str) -> tuple[int, bool]:
    """Minutes since midnight, and whether the time says which half of the day it is in."""
    time = re.fullmatch(
        r"([01]?\d|2[0-4])(?::([0-5]\d))? ?(?:([ap])\.?m\.?)?", text.strip().lower()
    )
    if not time or (time[3] and not 1 <= int(time[1]) <= 12):
        raise MathError("not a time")
    hour = int(time[1]) % 12 + 12 * (time[3] == "p") if time[3] else int(time[1])
    return 60 * hour + int(time[2] or 0), bool(time[3]) or hour > 12 or time[1].startswith("0")
