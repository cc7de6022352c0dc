"""The flags that compare.py and the studies share."""

import argparse
from pathlib import Path


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parser(doc: str | None, out: str, seeds: int) -> argparse.ArgumentParser:
    flags = argparse.ArgumentParser(description=doc, formatter_class=argparse.RawTextHelpFormatter)
    flags.add_argument(
        "--out", type=Path, default=Path(out), help=f"for every run (default: {out})"
    )
    flags.add_argument("--seeds", type=count, default=seeds, help=f"how many (default: {seeds})")
    flags.add_argument("--threads", type=count, default=1, help="for each run (default: 1)")
    flags.add_argument("--jobs", type=count, help="runs at once (default: cores / threads)")
    return flags
