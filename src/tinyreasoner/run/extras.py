"""Two variations on SFT, both off by default: LoRA, and heads that predict further ahead."""

from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..model import TinyReasonerModel, lora
from ..model.predict_ahead import AheadHeads
from .progress import EvaluatedSettings
from .settings import option


@dataclass
class ExtraSettings(EvaluatedSettings):
    lora: int = option(0, "train only adapters of this rank on --init", high=256, topic="extras")
    predict_ahead: int = option(0, "extra heads, each to guess one token further on", high=16)
    ahead_weight: float = option(0.1, "of the extra heads' losses")


def add_extras(model: TinyReasonerModel, settings: ExtraSettings) -> dict[str, Any]:
    """Change `model` in place, and return the parts that a run must save to resume it."""
    if settings.lora and not settings.init:
        raise InputError("--lora adapts a trained model: name one with --init")
    parts = lora.attach(model, settings.lora) if settings.lora else {}
    return parts | {"ahead": AheadHeads(model, settings.predict_ahead, settings.ahead_weight)}
