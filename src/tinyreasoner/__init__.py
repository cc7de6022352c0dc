"""A character-level LSTM that learns to answer questions by calling tools."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .capabilities import dispatch_capability as dispatch_capability
    from .errors import InputError as InputError
    from .example import Example as Example
    from .model import TinyReasonerModel as TinyReasonerModel
    from .model.checkpoint import load as load
    from .policy import hidden_states as hidden_states
    from .policy import replay as replay
    from .rollout import Rollout as Rollout
    from .rollout import load_rollouts as load_rollouts
    from .rollout import save_rollouts as save_rollouts
    from .sampling.sampler import Sampler as Sampler
    from .tasks import Task as Task
    from .tokenizer import CharTokenizer as CharTokenizer

_MODULE_OF = {
    "CharTokenizer": "tokenizer",
    "Example": "example",
    "InputError": "errors",
    "Rollout": "rollout",
    "Sampler": "sampling.sampler",
    "Task": "tasks",
    "TinyReasonerModel": "model",
    "dispatch_capability": "capabilities",
    "load": "model.checkpoint",
    "hidden_states": "policy",
    "load_rollouts": "rollout",
    "replay": "policy",
    "save_rollouts": "rollout",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    """Import on first use, so that the SymPy worker process starts without loading torch."""
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULE_OF[name]}", __name__), name)
