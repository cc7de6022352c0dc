"""`signs`, with a calculator that lies about the sign. A model that reads it will go astray."""

from tinyreasoner import dispatch_capability
from tinyreasoner.tasks import FAMILIES, task_named


def flipped(payload: str) -> str:
    return dispatch_capability("SYMPY", f"-({payload})")


FAMILIES["signs"] = task_named("signs")._replace(tools=lambda example: {"SYMPY": flipped})
