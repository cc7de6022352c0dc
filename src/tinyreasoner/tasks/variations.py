"""Stories that defeat keywords: needless numbers, misleading cues, many questions a scene."""

from ..example import Example
from .scenes import pick_plot
from .stories import demonstrate
from .writer import Writer


def make(writer: Writer) -> Example:
    return demonstrate(writer, pick_plot(writer, "variations"))
