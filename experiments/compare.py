"""Run variants x seeds of a training command, then print one table and draw one figure.

    python experiments/compare.py --command "train_grpo.py --tasks operations --steps 40" \\
        --variant "quiet=--noise-std 0" --variant "noisy=--noise-std 0.1" \\
        --evaluate "--tasks operations --wordings held-out"

Finished runs are skipped, and stopped ones resumed. To compare runs that exist, name their folders:

    python experiments/compare.py runs/grpo runs/rl
"""

import argparse
import re
from pathlib import Path

from tinyreasoner.errors import InputError, one_line_errors

from lab import command, figures, results
from lab.jobs import Job, run_all, seeded, words


def main() -> None:
    flags = command.parser(__doc__, out="runs/compare", seeds=3)
    flags.add_argument("folders", nargs="*", type=Path, help="runs, or folders that hold runs")
    flags.add_argument("--command", help="a training script, with the flags of every variant")
    flags.add_argument("--variant", action="append", help="NAME=FLAGS; repeat it for each")
    flags.add_argument("--evaluate", help="evaluate.py's flags, to compare by accuracy")
    flags.add_argument("--metric", help="of metrics.jsonl (default: reward, margin or loss)")
    flags.add_argument("--figure", type=Path, help="where to draw (default: OUT/curves.png)")
    arguments = flags.parse_args()
    if not arguments.command and (arguments.variant or arguments.evaluate or not arguments.folders):
        raise InputError("give a --command to run, or only the folders of runs")

    variants = find_runs(arguments.folders) | (train(arguments) if arguments.command else {})
    logs = [set().union(*results.logged(runs[0])) for runs in variants.values()]
    usual = (name for name in ("reward", "margin") if all(name in names for names in logs))
    metric = arguments.metric or next(usual, "loss")
    print(table(variants, metric))
    figures.curves(variants, metric, arguments.figure or arguments.out / "curves.png")


def train(arguments: argparse.Namespace) -> dict[str, list[Path]]:
    script = words(arguments.command)
    script = script[1:] if script and Path(script[0]).stem.startswith("python") else script
    if not script or not script[0].endswith(".py"):
        raise InputError("--command must start with a script, such as train_grpo.py")
    evaluate = None if arguments.evaluate is None else words(arguments.evaluate)
    jobs: dict[str, list[Job]] = {}
    for variant in arguments.variant or ["default="]:
        name, _, own = variant.partition("=")
        if not re.fullmatch(r"\w[\w .+-]*", name) or "=" not in variant or name in jobs:
            raise InputError(f"--variant {variant!r} must be NAME=FLAGS, with a plain, new name")
        line = [*script, *words(own)]
        if taken := {word.partition("=")[0] for word in line} & {"--out", "--seed", "--overwrite"}:
            raise InputError(f"leave out {taken.pop()}: each run gets its own folder and seed")
        jobs[name] = seeded(Job(arguments.out / name, line, evaluate), range(arguments.seeds))
    return run_all(jobs, arguments)


def find_runs(folders: list[Path]) -> dict[str, list[Path]]:
    """Runs in `NAME/seed-N` are one variant, and any other run is its own."""
    variants: dict[str, list[Path]] = {}
    for folder in folders:
        if not (runs := sorted(log.parent for log in folder.rglob("metrics.jsonl"))):
            raise InputError(f"{folder} holds no run")
        for run in runs:
            variants.setdefault(str(run.parent if run.match("seed-*") else run), []).append(run)
    return variants


def table(variants: results.Variants, metric: str) -> str:
    """By accuracy if every run was evaluated, and else by the metric's last tenth."""
    evaluated = all(len(results.accuracies(runs)) == len(runs) for runs in variants.values())
    rows = []
    for name, runs in variants.items():
        curves = [results.curve(run, metric) for run in runs]
        ends = [curve[-max(1, len(curve) // 10) :].mean() for curve in curves]
        values, form = (results.accuracies(runs), ".1f") if evaluated else (ends, ".3f")
        steps = ", ".join(map(str, sorted(set(map(len, curves)))))  # shows a run that stopped early
        cells = *results.spread(values, form), steps, results.cpu_seconds(runs)
        rows.append([name, str(len(runs)), *cells])
    median = "median accuracy" if evaluated else f"median final {metric}"
    header = "variant", "seeds", median, "range", "95% interval", "steps", "CPU s"
    return results.markdown(header, rows)


if __name__ == "__main__":
    with one_line_errors():
        main()
