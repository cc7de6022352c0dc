"""Checkpoints: a plain dict of format version, model settings, vocabulary and weights."""

import contextlib
import io
import os
import time
import warnings
import zipfile
from pathlib import Path
from typing import Any

import torch

from ..errors import InputError, lacks_memory, naming
from ..paths import SHIPPED_MODEL
from ..tokenizer import CharTokenizer
from .network import TinyReasonerModel

FORMAT_VERSION = 3  # format 2 has no `sure_from`, and format 1 no `two_way` either


def save(path: str | Path, model: TinyReasonerModel, **extra: Any) -> None:
    contents = {
        "format_version": FORMAT_VERSION,
        "settings": model.settings,
        "sure_from": model.sure_from,
        "vocabulary": list(CharTokenizer().stoi),
        "weights": {name: weight.cpu() for name, weight in model.state_dict().items()},
    }
    write_atomically(Path(path), to_bytes(contents | extra))


def to_bytes(contents: dict[str, Any]) -> bytes:
    torch.save(contents, buffer := io.BytesIO())
    return buffer.getvalue()


def write_atomically(path: Path, contents: bytes) -> None:
    """Whenever this is killed, and however full the disk, `path` is the old file or the new."""
    partial = path.with_name(path.name + ".partial")
    try:
        with naming(path):
            with partial.open("wb") as file:
                file.write(contents)
                file.flush()
                os.fsync(file.fileno())
            for _ in range(20):  # Windows refuses for as long as a reader or a scanner has it open
                with contextlib.suppress(PermissionError):
                    partial.replace(path)
                    return
                time.sleep(0.1)
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def load(path: str | Path | None = None) -> tuple[TinyReasonerModel, CharTokenizer]:
    """A model, on the CPU, and its tokenizer. With no path, the shipped model."""
    contents, tokenizer = read(path or SHIPPED_MODEL), CharTokenizer()
    try:
        if contents["vocabulary"] != list(tokenizer.stoi):
            raise InputError(f"{path} was trained with another vocabulary")
        with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random state alone
            model = TinyReasonerModel(**contents["settings"])
        model.load_state_dict(contents["weights"])
        model.sure_from = contents.get("sure_from", model.sure_from)
    except (KeyError, TypeError, RuntimeError) as error:
        if lacks_memory(error):
            raise
        raise InputError(f"{path} is damaged: its weights do not fit its settings") from error
    return model, tokenizer


def read(path: str | Path) -> dict[str, Any]:
    """A checkpoint's dict. `weights_only` admits tensors and plain data, and never code."""
    if not Path(path).is_file():
        raise InputError(f"no checkpoint file at {path}")
    if torch.__version__ < "2.10":
        raise InputError("before torch 2.10 a checkpoint can run code (CVE-2026-24747): upgrade it")
    with Path(path).open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch warns about foreign pickles before refusing them
        try:
            if zipfile.ZipFile(file).testzip():  # torch writes checksums, but never reads them
                raise zipfile.BadZipFile
            file.seek(0)
            contents = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:  # a damaged file can fail in any way
            if lacks_memory(error):
                raise
            raise InputError(f"{path} is cut short, damaged or not a checkpoint") from error
    version = contents.get("format_version") if isinstance(contents, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} is not a tinyreasoner checkpoint")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has the newer format {version}: upgrade tinyreasoner to read it")
    return contents
