"""Stories that defeat keywords: needless numbers, misleading cues, many questions a scene."""

from ..example import Example
from .scenes import plots
from .stories import demonstrate
from .writer import Writer


def make(writer: Writer) -> Example:
    return demonstrate(writer, writer.choice(plots("variations", writer.held_out)))
