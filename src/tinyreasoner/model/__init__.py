"""The model. network.py is all of it, with copy_head.py; reading.py computes the same, faster."""

from .network import TinyReasonerModel as TinyReasonerModel
