"""The `tinyreasoner` command, which runs the scripts themselves."""

import argparse
import runpy
import sys

from tinyreasoner.paths import ROOT


def main() -> None:
    scripts = [*ROOT.glob("*.py"), *ROOT.glob("experiments/*.py")]
    commands = {script.stem.replace("_", "-"): script for script in sorted(scripts)}
    parser = argparse.ArgumentParser(prog="tinyreasoner", epilog="Each command has its own --help.")
    parser.add_argument("command", choices=commands)
    script = commands[parser.parse_args(sys.argv[1:2]).command]
    del sys.argv[1]
    sys.path.insert(0, str(script.parent))  # as `python script.py` does
    runpy.run_path(str(script), run_name="__main__")


if __name__ == "__main__":
    main()
