"""Recipes: files of settings, with a table for each stage of training.

    tasks = "signs"     # settings above the tables are for every stage

    [sft]               # train_sft.py --config FILE
    steps = 250

    [longer]            # train_sft.py --config FILE --stage longer
    steps = 500

A file with no tables serves any stage. So does JSON, such as a run's own config.json.
"""

import json
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..kernels.trust import FAST
from ..paths import ROOT
from ..run.resuming import in_todays_terms, stored_settings
from ..run.settings import CommonSettings, Settings, flag, type_of

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

SHIPPED = {path.stem: path for path in sorted(ROOT.glob("recipes/*.toml"))}
# A file of settings may neither run code nor replace a run.
TYPED_ONLY = "extend", "overwrite", "resume", "list", "print_config"
ADDED_BY_A_RUN = "model", "processes", "metrics", *FAST, "commit", "edited", "init_checksum"


def resolve(settings: type[Settings], flags: dict[str, Any], stage: str = "") -> Settings:
    """Typed flags win over a recipe, and a recipe over the defaults. A resumed run has its own."""
    if "stage" in flags and "config" not in flags:
        raise InputError("--stage chooses a stage of a recipe: name the recipe with --config")
    typed = dict(flags)
    name, stage = typed.pop("config", None), typed.pop("stage", stage)
    recipe = {} if name is None else read_recipe(settings, name, stage)
    if not typed.get("resume"):
        return settings.from_flags(typed, recipe)
    out = (recipe | typed).get("out", settings.out)
    stored = stored_settings(Path(out)) | {"out": out}
    stored = {item.name: stored[item.name] for item in fields(settings) if item.name in stored}
    if changed := [flag(k) for k in recipe if k not in typed and recipe[k] != stored.get(k)]:
        print(f"note: the run keeps its own {', '.join(changed)}, not {name}'s", file=sys.stderr)
    return settings.from_flags(typed, stored)


def read_recipe(settings: type[CommonSettings], name: str, stage: str) -> dict[str, Any]:
    """One stage of a shipped recipe or of a file, checked against a script's `settings`."""
    if not (path := SHIPPED.get(name, Path(name))).exists():
        raise InputError(f"--config {name} is no file, and no recipe: try {', '.join(SHIPPED)}")
    text, is_toml = path.read_bytes(), path.suffix.lower() == ".toml"
    try:
        found = tomllib.loads(text.decode("utf-8-sig")) if is_toml else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid {'TOML' if is_toml else 'JSON'}: {error}") from None
    recipe = _stage_of(found, stage, path) if is_toml else _from_json(found, path)

    types = {item.name: type_of(item) for item in fields(settings)}
    for key, value in recipe.items():
        if key in TYPED_ONLY:
            raise InputError(f"{path}: a recipe may not set {key}: type {flag(key)} instead")
        if key not in types:
            raise InputError(f"{path}: this script has no setting called {key!r}")
        if types[key] is int and type(value) is float and value.is_integer():
            recipe[key] = int(value)
        elif type(value) is not types[key] and (type(value), types[key]) != (int, float):
            raise InputError(f"{path}: {key} must be of type {types[key].__name__}: {value!r}")
    return recipe


def _stage_of(found: dict[str, Any], stage: str, path: Path) -> dict[str, Any]:
    stages = {key: value for key, value in found.items() if isinstance(value, dict)}
    if stages and stage not in stages:
        raise InputError(f"{path} has no [{stage}]: give --stage one of {', '.join(stages)}")
    return {key: value for key, value in found.items() if key not in stages} | stages.get(stage, {})


def _from_json(found: Any, path: Path) -> dict[str, Any]:
    """Our own files of JSON hold more than a recipe may, and may be of an earlier version."""
    if not isinstance(found, dict):
        raise InputError(f"{path} must hold one JSON object of settings")
    kept = {k: v for k, v in found.items() if k not in (*TYPED_ONLY, *ADDED_BY_A_RUN, "config")}
    ours = kept.keys() >= {"save_every", "encoding", "threads"}  # and not written by hand
    kept = in_todays_terms(kept, f"cannot use {path}", complete=ours)
    return {k: v for k, v in kept.items() if (k, v) != ("max_calls", None)}
