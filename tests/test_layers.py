"""Imports run one way: a layer uses only itself and those before it."""

import ast
from importlib.util import resolve_name

from tinyreasoner.paths import PACKAGE

LAYERS = [
    "errors paths lookalikes tokenizer example transcript",
    "capabilities datafiles objectives kernels",
    "model tasks",
    "reference rollout policy sampling rewards evaluation",
    "run",
    "cli",
    "__init__ __main__",
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names.split()}


def imported_parts(path):
    """The top-level parts of the package that a file imports, however late or conditionally."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            names = [f"{module}.{alias.name}" for alias in node.names]
        for top, part, *_ in (f"{name}.__init__".split(".") for name in names):
            if top == "tinyreasoner":
                yield part if part in LAYER_OF else "__init__"


def test_imports_run_one_way():
    edges = {
        (path.relative_to(PACKAGE).parts[0].removesuffix(".py"), part)
        for path in PACKAGE.rglob("*.py")
        for part in imported_parts(path)
    }
    assert ("run", "model") in edges
    assert [(user, used) for user, used in edges if LAYER_OF[used] > LAYER_OF[user]] == []
