"""A character-level LSTM that learns to answer questions by calling tools."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .capabilities import dispatch_capability as dispatch_capability
    from .checkpoint import load as load
    from .errors import InputError as InputError
    from .example import Example as Example
    from .model import TinyReasonerModel as TinyReasonerModel
    from .policy import replay as replay
    from .rollout import Rollout as Rollout
    from .sampler import Sampler as Sampler
    from .tasks import Task as Task
    from .tokenizer import CharTokenizer as CharTokenizer

_MODULE_OF = {
    "CharTokenizer": "tokenizer",
    "Example": "example",
    "InputError": "errors",
    "Rollout": "rollout",
    "Sampler": "sampler",
    "Task": "tasks",
    "TinyReasonerModel": "model",
    "dispatch_capability": "capabilities",
    "load": "checkpoint",
    "replay": "policy",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    """Import on first use, so that the SymPy worker process starts without loading torch."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
