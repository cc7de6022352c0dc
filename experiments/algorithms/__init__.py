"""The parts of train_rl.py and train_preference.py. docs/algorithms.md is their manual.

Tensors are (rows, positions) unless a note says otherwise, and `mask` is True on the tokens that
the model chose. A loss outside the mask may be infinite, so it is selected away, not zeroed.
"""
