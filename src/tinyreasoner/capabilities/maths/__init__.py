"""From the text of a SYMPY call to its result.

It imports nothing from the rest of the project, so that the worker can start without torch.
"""
