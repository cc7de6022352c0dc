"""The `tinyreasoner` command, which runs the top-level scripts themselves."""

import argparse
import runpy
import sys

from tinyreasoner.paths import ROOT


def main() -> None:
    parser = argparse.ArgumentParser(prog="tinyreasoner", epilog="Each command has its own --help.")
    parser.add_argument("command", choices=["sample", "train-sft", "train-grpo", "evaluate"])
    command = parser.parse_args(sys.argv[1:2]).command
    del sys.argv[1]
    runpy.run_path(str(ROOT / f"{command.replace('-', '_')}.py"), run_name="__main__")


if __name__ == "__main__":
    main()
