"""`signs`, with a calculator that gives nothing away. All that is left is to guess well."""

from tinyreasoner.tasks import FAMILIES, task_named

FAMILIES["signs"] = task_named("signs")._replace(tools=lambda example: {"SYMPY": lambda _: "1"})
