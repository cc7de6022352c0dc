"""A character-level LSTM that learns to answer questions by calling tools.

Start at reference.py. docs/design.md gives the layers, and what each may import.
"""

from .errors import interrupt_put_off

with interrupt_put_off():  # torch takes seconds to load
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
